"""An open input of any format."""

import ctypes
import os
import sys
import warnings
from types import FrameType
from typing import Any

from . import _abi
from ._arguments import Path, encode_name, encode_path
from ._errors import InputWarning, printable
from ._library import Handle, create, decode, lib, options


def _warn_caller(message: str) -> None:
    """Blames the nearest line outside this package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").partition(".")[0] in (__package__, "contextlib"):
        frame, level = frame.f_back, level + 1
    warnings.warn(printable(message), InputWarning, stacklevel=level)


class Source:
    """Warnings wait until it closes, since one that is raised could not cross the C library."""

    def __init__(self, file: Path | bytes) -> None:
        heard: list[bytes] = []
        self._heard = heard
        self._notify = _abi.notify_function(lambda _, message: heard.append(message))
        listening = options(_abi.sw_source_options, warnings=_abi.sw_warnings(self._notify))
        self._file = file  # content must outlive the source
        if isinstance(file, bytes):
            self.name = "<bytes>"
            function, args = lib.sw_source_open_memory, [file, len(file), self.name.encode()]
        else:
            self.name = os.fsdecode(file)
            function, args = lib.sw_source_open, [encode_path(file)]
        self.handle = create(function, *args, listening, release=lib.sw_source_close)
        self.is_model = lib.sw_source_model(self.handle) is not None
        self.dim_names = self._names(lib.sw_onnx_dim_names)
        self.input_names = self._names(lib.sw_onnx_input_names)

    def _names(self, list_names: Any) -> list[str]:
        if not self.is_model:
            return []
        count = ctypes.c_uint32()
        names = list_names(lib.sw_source_model(self.handle), ctypes.byref(count))
        return [decode(names[i]) for i in range(count.value)]

    def has_node(self, name: str) -> bool:
        return self.is_model and bool(lib.sw_onnx_has_node(lib.sw_source_model(self.handle), encode_name(name)))

    def graph(self) -> Handle:
        return create(lib.sw_source_graph, self.handle, None, release=lib.sw_graph_release)

    def close(self) -> None:
        self.handle.close()
        for message in dict.fromkeys(self._heard):
            _warn_caller(decode(message))
