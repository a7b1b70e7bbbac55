"""The devices that graphs can run on here."""

from __future__ import annotations

import ctypes
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from . import _abi
from ._arguments import encode_name
from ._errors import Error, Status, invalid
from ._library import Handle, call, create, decode, lib, options


@dataclass(frozen=True)
class Device:
    """A device, or with no name, a runtime that has none."""

    device: str  # the value for `device=`
    name: str | None = None
    type: str | None = None  # gpu, cpu or accelerator
    platform: str | None = None
    driver: str | None = None
    memory_bytes: int = 0
    largest_allocation: int = 0
    obstacle: str | None = None  # why it cannot be used

    @property
    def usable(self) -> bool:
        return self.obstacle is None


def is_device(device: object) -> bool:
    return isinstance(device, str) and (device in ("sim", "cuda") or device.partition(":")[0] == "opencl")


def open_device(device: str, seed: int = 0, workers: int = 0) -> Handle:
    if not is_device(device):
        raise invalid(f'device must be "sim", "cuda", "opencl" or "opencl:WHICH", not {device!r}')
    if device == "sim":
        simulator = options(_abi.sw_sim_options, seed=seed, workers=workers)
        return create(lib.sw_sim_create, simulator, release=lib.sw_device_release)
    if device == "cuda":
        return create(lib.sw_cuda_create, None, release=lib.sw_device_release)
    _, colon, choice = device.partition(":")
    chosen = options(_abi.sw_opencl_options, choice=encode_name(choice) if colon else None)
    return create(lib.sw_opencl_create, chosen, release=lib.sw_device_release)


def witness_launcher(device: str) -> ctypes.c_void_p | None:
    if device == "sim":
        return None
    return ctypes.cast(
        lib.sw_cuda_launch_witness if device == "cuda" else lib.sw_opencl_launch_witness, ctypes.c_void_p
    )


def _opened(device: str, kind: str) -> Device:
    try:
        opened = open_device(device)
    except Error as error:
        return Device(device, obstacle=str(error))
    profile = lib.sw_profile_of_device(opened)
    opened.close()
    return Device(device, decode(profile.name), kind, None, None, profile.memory_bytes, profile.largest_allocation)


def _opencl() -> Iterator[Device]:
    for index in itertools.count():
        found = _abi.sw_opencl_listing()
        try:
            call(lib.sw_opencl_list, None, index, found)
        except Error as error:
            if error.status is not Status.NOT_FOUND:
                yield Device("opencl", obstacle=str(error))
            return
        texts = decode(found.name), decode(found.type), decode(found.platform), decode(found.driver)
        obstacle = None if found.obstacle is None else decode(found.obstacle)
        yield Device(f"opencl:{index}", *texts, found.memory_bytes, found.largest_allocation, obstacle)


def devices() -> tuple[Device, ...]:
    """The simulator, the CUDA GPU and each OpenCL device, including those that cannot be used."""
    return (_opened("sim", "cpu"), _opened("cuda", "gpu"), *_opencl())
