"""A graph's buffers as NumPy arrays. NumPy is imported at first use, as nothing else needs it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from . import _abi
from ._errors import invalid
from ._library import decode

_SPELLINGS = {"float": "float32", "double": "float64", "f16": "float16", "f32": "float32", "f64": "float64"}
_NUMPY_TYPES = frozenset(
    ["bool", "float16", "float32", "float64", "complex64", "complex128"]
    + [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
)


@dataclass(frozen=True)
class Buffer:
    """What a graph takes from its caller or gives it. `dtype` and `shape` are None if it declares only bytes."""

    name: str
    kind: str
    bytes: int
    dtype: str | None
    shape: tuple[int, ...] | None

    def __str__(self) -> str:
        return f"{self.bytes:,} bytes" if self.shape is None else f"{self.dtype} {list(self.shape)}"


def read_buffer(buffer: Any) -> Buffer:
    dtype = None if buffer.dtype is None else decode(buffer.dtype)
    shape = None if dtype is None else tuple(buffer.shape[: buffer.rank])
    kind = _abi.WORDS["buffer"][buffer.kind]
    return Buffer(decode(buffer.name), kind, buffer.bytes, dtype and _SPELLINGS.get(dtype, dtype), shape)


def _form(buffer: Buffer) -> tuple[str, tuple[int, ...]] | None:
    """The array that holds it. A type that NumPy lacks goes as unsigned integers of its width, if there are any."""
    import numpy

    if buffer.dtype is None or buffer.shape is None:
        return None
    count = math.prod(buffer.shape)
    for dtype in [buffer.dtype] if buffer.dtype in _NUMPY_TYPES else ["uint8", "uint16", "uint32", "uint64"]:
        if count * numpy.dtype(dtype).itemsize == buffer.bytes:
            return dtype, buffer.shape
    return None


def empty_array(buffer: Buffer) -> Any:
    import numpy

    dtype, shape = _form(buffer) or ("uint8", (buffer.bytes,))
    return numpy.empty(shape, dtype)


def as_array(buffer: Buffer, given: Any) -> Any:
    """An array keeps its type, which must be the buffer's. Python's own numbers and lists take that type."""
    import numpy

    try:
        array = numpy.asarray(given)
    except ValueError as error:
        raise invalid(f'{buffer.kind} "{buffer.name}" is no array: {error}') from None
    form = _form(buffer)
    if array.dtype.kind in "OSU":
        raise invalid(f'{buffer.kind} "{buffer.name}" is {buffer}, and is given {type(given).__name__}')
    if form is None or (array.dtype.name == buffer.dtype and array.dtype.isnative):
        return array
    if buffer.dtype in _NUMPY_TYPES and isinstance(given, list | tuple | int | float):
        with numpy.errstate(all="ignore"):
            converted = array.astype(form[0])
        if (converted.dtype.kind in "fc" and array.dtype.kind != "c") or numpy.array_equal(converted, array):
            return converted
    if array.dtype != numpy.dtype(form[0]):
        raise invalid(f'{buffer.kind} "{buffer.name}" is {buffer.dtype}, and is given {array.dtype}')
    return array


def fits(buffer: Buffer, array: Any) -> bool:
    return bool(array.nbytes == buffer.bytes and (_form(buffer) is None or array.shape == buffer.shape))
