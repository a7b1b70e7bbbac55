"""The devices that graphs can run on here."""

from __future__ import annotations

import ctypes
from dataclasses import dataclass
from typing import Any

from . import _abi
from ._arguments import encode_name
from ._library import Handle, call, decode, lib, options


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


def is_device(device: str) -> bool:
    return bool(lib.sw_chooser_knows(encode_name(device)))


def open_device(device: str, seed: int = 0, workers: int = 0) -> tuple[Handle, ctypes.c_void_p]:
    """The device, and what launches the witness on it."""
    opened, launcher = Handle(None, lib.sw_device_release), ctypes.c_void_p()
    chosen = options(_abi.sw_chooser_options, seed=seed, workers=workers)
    call(lib.sw_chooser_open, encode_name(device), chosen, ctypes.byref(opened.pointer), ctypes.byref(launcher))
    return opened, launcher


def devices() -> tuple[Device, ...]:
    """The simulator, the CUDA GPU and each OpenCL device, including those that cannot be used."""
    found = []

    def visit(_context: Any, pointer: Any) -> None:
        listed = pointer.contents
        name, kind, platform, driver, obstacle = (
            None if text is None else decode(text)
            for text in (listed.name, listed.type, listed.platform, listed.driver, listed.obstacle)
        )
        sizes = listed.memory_bytes, listed.largest_allocation
        found.append(Device(decode(listed.device), name, kind, platform, driver, *sizes, obstacle))

    lib.sw_chooser_list(ctypes.cast(_abi.device_visitor(visit), ctypes.c_void_p), None)
    return tuple(found)
