"""Will it run there?"""

from __future__ import annotations

import ctypes
import json
import os
import pathlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import _abi
from ._arguments import Path, encode_name, encode_path
from ._devices import is_device, open_device
from ._errors import Error, Status, invalid
from ._library import Handle, array, call, create, decode, lib
from ._library import options as make_options
from ._request import Input, Options
from ._size import deploy
from ._slot import Layout

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class Finding:
    verdict: str  # met, unmet or unchecked
    refuses: bool  # it is unmet, or it is unchecked though it must be shown
    required: int | str | None
    offered: int | str | None
    detail: str


@dataclass(frozen=True)
class Obstacle:
    """A kernel that cannot run."""

    kernel: str
    axis: str
    cause: str


@dataclass(frozen=True)
class Admission:
    """True if it is admitted."""

    admitted: bool
    device: str
    axes: Mapping[str, Finding]
    cannot_run: tuple[Obstacle, ...]
    runnable_kernels: int
    unread: tuple[str, ...]  # the first parts of the binary that might suit the device but could not be read
    layout: Layout | None  # None without a graph

    def __bool__(self) -> bool:
        return self.admitted


def _find_profile(device: Path | Mapping[str, Any]) -> Any:
    profile = _abi.sw_profile()
    if isinstance(device, Mapping):
        text = json.dumps(dict(device)).encode()
        call(lib.sw_profile_load_memory, text, len(text), None, profile)
    elif isinstance(device, str) and is_device(device):
        opened, _ = open_device(device)
        profile = lib.sw_profile_of_device(opened)
        opened.close()
    elif not isinstance(device, str):
        call(lib.sw_profile_load, encode_path(device), profile)
    else:
        try:
            call(lib.sw_profile_find, encode_name(device), profile)
        except Error as error:
            if error.status is not Status.NOT_FOUND or not ("/" in device or "." in device or os.path.exists(device)):
                raise
            return _find_profile(pathlib.Path(device))
    return profile


def _amount(amount: Any) -> int | str | None:
    if amount.number != _abi.SW_UNKNOWN:
        return int(amount.number)
    return None if amount.text is None else decode(amount.text)


def _read(admission: Handle, device: str, layout: Layout | None) -> Admission:
    info = lib.sw_admission_get_info(admission).contents
    axes: dict[str, Finding] = {}
    while axis := lib.sw_axis_name(len(axes)):
        found = lib.sw_admission_finding(admission, len(axes)).contents
        verdict = _abi.WORDS["verdict"][found.verdict]
        amounts = _amount(found.required), _amount(found.offered)
        axes[decode(axis)] = Finding(verdict, found.refuses, *amounts, decode(found.detail))
    listed = (lib.sw_admission_obstacle(admission, i).contents for i in range(info.obstacle_count))
    obstacles = tuple(Obstacle(decode(one.kernel), list(axes)[one.axis], decode(one.cause)) for one in listed)
    unread = tuple(decode(info.reasons[i]) for i in range(info.reason_count))
    return Admission(info.admitted, device, axes, obstacles, info.runnable_count, unread, layout)


def admit(
    *files: Input,
    device: Path | Mapping[str, Any] = "host",
    code: Path | bytes | None = None,
    driver: str | None = None,
    search: bool = False,
    list_all: bool = False,
    program_mode: bool = False,
    **options: Unpack[Options],
) -> Admission:
    """Compares what the graphs and their GPU code require with what a device offers. A refusal is a result.

    `device` is a built-in card, "host", one that `run` takes, or a JSON profile as a path or a mapping. `code` is the
    binary that holds the kernels, and `driver` a CUDA version such as "12.4". The other keywords are those of `size`.
    """
    profile = _find_profile(device)
    if driver is not None:
        version = ctypes.c_uint32()
        call(lib.sw_profile_read_driver_version, encode_name(driver), ctypes.byref(version))
        profile.driver_version = version.value
    if options and not files:
        raise invalid(f"{next(iter(options))} needs a graph")
    layout = deploy(files, options, _abi.SW_BINDINGS_MUST_RUN) if files else None
    plans = [plan._handle.pointer for plan in layout.plans] if layout else []
    request = make_options(
        _abi.sw_admission_request,
        flags=_abi.SW_ADMISSION_LIST_ALL * bool(list_all) | _abi.SW_ADMISSION_PROGRAM_MODE * bool(program_mode),
        device=ctypes.pointer(profile),
        plans=array(ctypes.c_void_p, plans),
        plan_count=len(plans),
        code_options=ctypes.pointer(make_options(_abi.sw_code_options, flags=_abi.SW_CODE_SEARCH_DATA * bool(search))),
        reserve_bytes=layout.total.reserve_bytes if layout else 0,
    )
    if isinstance(code, bytes):
        request.code, request.code_bytes = code, len(code)
    elif code is not None:
        request.code_path = encode_path(code)
    admission = create(lib.sw_admit, request, release=lib.sw_admission_release)
    try:
        return _read(admission, decode(profile.name), layout)
    finally:
        admission.close()
