"""The heap planner on plain arrays. NumPy is imported at first use, since the command line starts without it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import _abi
from ._arguments import Effort, choice, integer, power_of_two
from ._errors import invalid
from ._library import call, lib, options

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

TIMES = (-(2**63), 2**63 - 1)
COUNTS = (0, 2**64 - 1)
COLUMNS = {"lower": TIMES, "upper": TIMES, "size": COUNTS}


@dataclass(frozen=True, eq=False)
class Packing:
    offsets: NDArray[np.uint64]  # one for each row
    heap_bytes: int
    lower_bound: int  # the peak of live bytes
    no_reuse: int  # the sum of all sizes


def _as_array(values: Any, what: str) -> Any:
    import numpy as np

    if np.ma.is_masked(values):
        raise invalid(f"{what} has masked entries")
    # Left to itself NumPy turns a list's booleans into integers, and its largest integers into floats.
    return np.asarray(values, dtype=None if hasattr(values, "__array__") else object)


def _column(values: Any, what: str, limits: tuple[int, int], count: int | None) -> Any:
    """A vector of integers within the limits, which therefore convert without loss."""
    column = _as_array(values, what)
    if column.ndim != 1 or count not in (None, len(column)):
        raise invalid(f"{what} has shape {column.shape}; it needs one value for each row")
    if column.dtype.kind not in "iuO" and len(column) > 0:
        raise TypeError(f"{what} must hold integers, not {column.dtype}")
    suspects = (
        range(len(column)) if column.dtype.kind == "O" or len(column) == 0 else (column.argmin(), column.argmax())
    )
    for row in suspects:
        integer(column[row], f"{what} of row {row}", *limits)
    return column


def _split(lifetimes: Any) -> list[Any]:
    names = getattr(getattr(lifetimes, "dtype", None), "names", None)
    if names is None and not hasattr(lifetimes, "keys"):
        table = _as_array(lifetimes, "lifetimes")
        if table.shape != (0,) and (table.ndim != 2 or table.shape[1] != len(COLUMNS)):
            raise invalid(f"lifetimes has shape {table.shape}; each row must be (lower, upper, size)")
        return list(table.reshape(-1, len(COLUMNS)).T)
    names = list(names or lifetimes.keys())
    for name in COLUMNS:
        if name not in names:
            raise invalid(f'lifetimes has no column "{name}"')
    # The lifetime CSV's other columns would change the answer, so they are not passed over.
    for name in ("alignment", "offset", "hint", "gaps"):
        if name in names:
            raise invalid(f'lifetimes has a column "{name}"; leave it out, and use the arguments alignments and pins')
    return [lifetimes[name] for name in COLUMNS]


def _items(lifetimes: Any, alignments: Any) -> Any:
    import numpy as np

    columns: list[Any] = []
    for values, (name, limits) in zip(_split(lifetimes), COLUMNS.items(), strict=True):
        columns.append(_column(values, name, limits, len(columns[0]) if columns else None))
    items = np.zeros(len(columns[0]), np.dtype(_abi.sw_item))
    items["lower"], items["upper"], items["bytes"] = columns
    for row in np.flatnonzero(items["upper"] < items["lower"])[:1]:
        raise invalid(f"row {row} ends at {items['upper'][row]}, before it starts at {items['lower'][row]}")
    if alignments is not None:
        items["alignment"] = _column(alignments, "alignments", COUNTS, len(items))
    return items


def _pin(items: Any, pins: Any) -> None:
    if isinstance(pins, Mapping):
        rows = [integer(row, "a pinned row", most=len(items) - 1) for row in pins]
        offsets = [integer(offset, f"the pin of row {row}") for row, offset in pins.items()]
    else:
        column = _column(pins, "pins", (-1, COUNTS[1]), len(items))
        rows = column >= 0
        offsets = column[rows]
    items["offset"][rows] = offsets
    items["flags"][rows] = _abi.SW_ITEM_PINNED


def _verify(items: Any, offsets: Any) -> None:
    call(lib.sw_pack_verify, items.ctypes.data, len(items), offsets.ctypes.data, None, None)


def plan(
    lifetimes: ArrayLike | Mapping[str, ArrayLike],
    *,
    pins: Mapping[int, int] | ArrayLike | None = None,
    alignments: ArrayLike | None = None,
    align: int = 1,
    capacity: int | None = None,
    effort: Effort = "default",
) -> Packing:
    """Gives each buffer an offset so that those live together share no byte, and verifies the result.

    `lifetimes` has rows of integers (lower, upper, size), each live over [lower, upper), or columns of those names.
    `pins` fixes offsets: {row: offset}, or one for each row with -1 for none. `alignments` has a number for each row
    that its offset is a multiple of. `align` is a power of two to which every offset and size is rounded up. With
    `capacity` the search stops at the first heap within it, and raises DoesNotFitError if it finds none.
    """
    import numpy as np

    packing = options(_abi.sw_pack_options, effort=choice("effort", effort), alignment=power_of_two(align, "align"))
    if capacity is not None:
        packing.capacity, packing.flags = integer(capacity, "capacity"), _abi.SW_PACK_HAS_CAPACITY
    items = _items(lifetimes, alignments)
    if pins is not None:
        _pin(items, pins)
    offsets, result = np.zeros(len(items), np.uint64), _abi.sw_pack_result()
    call(lib.sw_pack, items.ctypes.data, len(items), packing, offsets.ctypes.data, result)
    _verify(items, offsets)
    return Packing(offsets, result.heap_bytes, result.lower_bound, result.no_reuse)


def verify(
    lifetimes: ArrayLike | Mapping[str, ArrayLike], offsets: ArrayLike, *, alignments: ArrayLike | None = None
) -> None:
    """Checks anyone's offsets. Raises UnsafePlanError, naming two rows, if buffers that are live together overlap."""
    items = _items(lifetimes, alignments)
    _verify(items, _column(offsets, "offsets", COUNTS, len(items)).astype("uint64"))
