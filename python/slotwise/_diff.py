"""What grew between two versions."""

from __future__ import annotations

import ctypes
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from . import _abi
from ._library import create, decode, lib
from ._messages import Listener
from ._request import Input, Options, flatten, make_request
from ._slot import Layout, read_deployment

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True, slots=True)
class Change:
    """The buffers of one name and kind. A side that has none counts 0."""

    name: str
    kind: str
    old_bytes: int
    new_bytes: int


@dataclass(frozen=True)
class Diff:
    grew: bool  # the total, by more than the tolerance
    old_bytes: int
    new_bytes: int
    old: Layout
    new: Layout
    buffers: tuple[Change, ...]  # from the greatest growth to the greatest fall


def diff(
    old: Input | Sequence[Input], new: Input | Sequence[Input], *, tolerance: float = 0, **options: Unpack[Options]
) -> Diff:
    """Compares two totals. `tolerance` is the growth, in percent, that still passes.

    The other keywords are those of `size`, and a binding applies to whichever side has its name.
    """
    if isinstance(tolerance, bool) or not isinstance(tolerance, numbers.Real):
        raise TypeError(f"tolerance must be a number, not {tolerance!r}")
    with Listener() as listener:
        request = make_request([old, new], options, listener)
        handle = create(lib.sw_diff_create, request, len(flatten([old])), float(tolerance), release=lib.sw_diff_destroy)
    try:
        found = ctypes.cast(handle.pointer, ctypes.POINTER(_abi.sw_diff)).contents
        sides = read_deployment(found.before.contents), read_deployment(found.after.contents)
        changes = tuple(
            Change(decode(change.name), _abi.WORDS["buffer"][change.kind], change.old_bytes, change.new_bytes)
            for change in found.changes[: found.change_count]
        )
        return Diff(found.grew, sides[0].total.bytes, sides[1].total.bytes, *sides, changes)
    finally:
        handle.close()
