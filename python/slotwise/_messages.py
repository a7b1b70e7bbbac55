"""The library's warnings as Python's, and its settings as keywords."""

import ctypes
import sys
import warnings
from types import FrameType

from . import _abi
from ._errors import InputWarning, printable
from ._library import decode

_KEYWORDS = {b"sweeps": b"dims", b"inputs_directory": b"inputs", b"alignment": b"align"}


def _spell(_: int, field: bytes, name: bytes | None, value: bytes | None, out_text: int, room: int) -> None:
    if field == b"reorder":
        value = b"True"
    elif value is not None and field.decode() in _abi.WORDS:
        value = b'"%s"' % value
    text = _KEYWORDS.get(field, field)
    text += b'["%s"]' % name if name is not None else b""
    value = b'"%s"' % value if field in (b"state", b"kernels") and value is not None else value
    text += b"=%s" % value if value is not None else b""
    text = text[: room - 1] + b"\0"
    ctypes.memmove(out_text, text, len(text))


SPELLER = _abi.sw_speller(_abi.spell_function(_spell))


def _warn_caller(message: str) -> None:
    """Blames the nearest line outside this package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").partition(".")[0] in (__package__, "contextlib"):
        frame, level = frame.f_back, level + 1
    warnings.warn(printable(message), InputWarning, stacklevel=level)


class Listener:
    """Warnings wait until the `with` block ends, since one that is raised could not cross the C library."""

    def __init__(self) -> None:
        heard: list[bytes] = []
        self._heard = heard
        self.warnings = _abi.sw_warnings(_abi.notify_function(lambda _, message: heard.append(message)))

    def __enter__(self) -> "Listener":
        return self

    def __exit__(self, *_: object) -> None:
        for message in dict.fromkeys(self._heard):
            _warn_caller(decode(message))
