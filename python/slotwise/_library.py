"""Loads the C library, and turns its statuses into exceptions and its objects into ones that free themselves."""

import ctypes
import os
import weakref
from collections.abc import Callable
from typing import Any, NoReturn

from . import _abi
from ._errors import Status, failure

FOLDER = os.path.join(os.path.dirname(__file__), "_bin")

try:
    # A CDLL releases the interpreter's lock for each call.
    lib = ctypes.CDLL(os.path.join(FOLDER, "libslotwise_python.so"))
except OSError as error:
    raise ImportError(
        f"cannot load Slotwise's library: {error}. Install the package with pip, or put build/python on PYTHONPATH"
    ) from error

for _name, (_result, *_parameters) in _abi.FUNCTIONS.items():
    getattr(lib, _name).restype = _result
    getattr(lib, _name).argtypes = _parameters


def decode(text: bytes) -> str:
    return text.decode(errors="surrogateescape")


def version() -> str:
    return decode(lib.sw_version())


def options(struct: Any, **fields: Any) -> Any:
    return struct(struct_size=ctypes.sizeof(struct), **fields)


def array(element: Any, values: list[Any]) -> Any:
    return (element * len(values))(*values)


def call(function: Callable[..., int], *args: Any) -> None:
    """Calls a function whose last parameter is its error. Structs are passed by address."""
    error = _abi.sw_error()
    status = function(*(ctypes.byref(arg) if isinstance(arg, ctypes.Structure) else arg for arg in (*args, error)))
    if status != Status.OK:
        raise failure(Status(status), decode(error.message))


def collect_text(function: Callable[..., int], *args: Any) -> bytes:
    """Calls a function whose last two parameters are a text sink and its error, and gives what it wrote."""
    pieces: list[bytes] = []

    def write(_: int, text: int, length: int) -> bool:
        pieces.append(ctypes.string_at(text, length))
        return True

    call(function, *args, _abi.sw_text_sink(_abi.write_function(write)))
    return b"".join(pieces)


class Handle:
    """One reference to a C object. ctypes takes it as a pointer, which keeps it alive for the call."""

    def __init__(self, address: int | None, release: Callable[[Any], None]) -> None:
        self._as_parameter_ = self.pointer = ctypes.c_void_p(address)
        self.close = weakref.finalize(self, release, self.pointer)
        self.close.atexit = False  # another thread may still be inside a call

    def __deepcopy__(self, memo: object) -> "Handle":
        return self  # graphs and plans are immutable

    def __reduce__(self) -> NoReturn:
        raise TypeError("a graph or a plan cannot be pickled; use Graph.to_dict or Plan.save")


def create(function: Callable[..., int], *args: Any, release: Callable[[Any], None]) -> Handle:
    """Calls a function whose last two parameters are the object that it makes and its error."""
    # The handle comes first, so that a KeyboardInterrupt on the way back from the call leaks nothing.
    handle = Handle(None, release)
    call(function, *args, ctypes.byref(handle.pointer))
    return handle
