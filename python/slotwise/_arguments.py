"""Checks arguments before they reach C, where ctypes would wrap a number or cut a string without a word."""

import operator
import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypedDict

from . import _abi
from ._errors import invalid

Effort = Literal["fast", "default", "max"]
Path = str | os.PathLike[str]


class PlanOptions(TypedDict, total=False):
    mode: Literal["tight", "balanced", "parallel"]
    alias: Literal["inplace", "views", "none"]
    effort: Effort
    align: int
    reorder: bool
    heap: int | Literal["slot"] | None


def integer(value: Any, what: str, least: int = 0, most: int = 2**64 - 1) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or getattr(value, "dtype", None) == "bool":
        raise TypeError(f"{what} must be an integer, not {value!r}")
    number = operator.index(value)
    if not least <= number <= most:
        raise invalid(f"{what} is {number}; it must be from {least} to {most}")
    return number


def power_of_two(value: Any, what: str) -> int:
    number = integer(value, what)
    if number.bit_count() != 1:
        raise invalid(f"{what} is {number}, which is not a power of two")
    return number


def boolean(value: Any, what: str) -> bool:
    if value not in (True, False):
        raise TypeError(f"{what} must be True or False, not {value!r}")
    return bool(value)


def choice(what: str, word: Any) -> int:
    words = _abi.WORDS[what]
    if word not in words:
        raise invalid(f"{what} is {word!r}; it must be one of {', '.join(words)}")
    return words.index(word)


def mapping(value: Mapping[str, Any] | None, what: str) -> Mapping[str, Any]:
    if value is not None and not isinstance(value, Mapping):
        raise TypeError(f"{what} must be a mapping from names, not {value!r}")
    return value or {}


def require_known(name: str, known: Iterable[str], complaint: str) -> None:
    names = list(dict.fromkeys(known))
    if name not in names:
        raise invalid(f'{complaint} "{name}" (there are: {", ".join(names) or "none"})')


def _terminable(text: bytes, what: str) -> bytes:
    if b"\0" in text:
        raise invalid(f"{what} {text!r} holds a NUL character")
    return text


def encode_name(name: str) -> bytes:
    if not isinstance(name, str):
        raise TypeError(f"a name must be a string, not {name!r}")
    return _terminable(name.encode(errors="surrogateescape"), "the name")


def encode_path(path: Path) -> bytes:
    return _terminable(os.fsencode(path), "the path")


def apply_plan_options(given: Mapping[str, Any], target: Any) -> Any:
    """Changes the fields of an sw_plan_options that `given` names, and returns it."""
    for name, value in given.items():
        if name in ("mode", "alias", "effort"):
            setattr(target, name, choice(name, value))
        elif name == "align":
            target.alignment = power_of_two(value, name)
        elif name == "reorder":
            target.flags |= _abi.SW_PLAN_REORDER if boolean(value, name) else 0
        elif name == "heap":
            if isinstance(value, str) and value != "slot":
                raise TypeError(f'heap must be a number of bytes or "slot", not {value!r}')
            if value is not None and not isinstance(value, str):
                target.heap_limit = integer(value, name)
                target.flags |= _abi.SW_PLAN_LIMIT_HEAP
        else:
            raise TypeError(f"unknown option {name!r}; planning takes {', '.join(PlanOptions.__annotations__)}")
    return target
