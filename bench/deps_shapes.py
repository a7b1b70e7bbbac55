"""Generated deps.json files for scaling.py. Each shape has about `count` rows: tasks, tensors and edges together."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

# The list that a row belongs in, and the row.
Row = tuple[str, dict[str, Any]]
Shape = Callable[[int], Iterator[Row]]
PIECE = 1024


def tensor(index: int, pieces: int = 1) -> Row:
    address = (1 << 30) + PIECE * index
    return "tensors", {"tensor_id": index, "buffer_addr": address, "dtype": "INT8", "buffer_numel": PIECE * pieces}


def view(kind: str, index: int, piece: int = 0) -> dict[str, Any]:
    layout = {"dtype": "INT8", "shape": [PIECE], "strides": [1], "start_offset": PIECE * piece}
    return {"type": kind, "tensor_id": index, **layout}


def task(index: int, *args: dict[str, Any]) -> Row:
    return "tasks", {"task_id": index, "kernel_ids": [0, -1, -1], "args": args}


def edge(before: int, after: int, source: str = "creator") -> Row:
    return "edges", {"pred": before, "succ": after, "source": source, "tensor_id": before}


def producer(index: int, inputs: range) -> Iterator[Row]:
    """Task N allocates tensor N."""
    yield tensor(index)
    yield task(index, *(view("INPUT", source) for source in inputs), {"type": "OUTPUT"})
    yield from (edge(source, index) for source in inputs)


def deps_chain(count: int) -> Iterator[Row]:
    for i in range(count // 3):
        yield from producer(i, range(max(i - 1, 0), i))


def deps_wide_fan(count: int) -> Iterator[Row]:
    join = count // 4
    for i in range(join):
        yield from producer(i, range(min(i, 1)))
    yield from producer(join, range(1, join))


def deps_ranges_of_one_buffer(count: int) -> Iterator[Row]:
    pieces = count // 5
    yield tensor(0, pieces)
    yield task(0, {"type": "OUTPUT"})
    for piece in range(pieces):
        writer, reader = 1 + 2 * piece, 2 + 2 * piece
        yield task(writer, view("OUTPUT_EXISTING", 0, piece))
        yield task(reader, view("INPUT", 0, piece))
        yield from (edge(0, writer), edge(0, reader), edge(writer, reader, "tensormap"))


DEPS_SHAPES: list[Shape] = [deps_chain, deps_wide_fan, deps_ranges_of_one_buffer]


def write_deps(path: Path, shape: Shape, count: int) -> None:
    lists: dict[str, list[dict[str, Any]]] = {"tasks": [], "tensors": [], "edges": []}
    for key, row in shape(count):
        lists[key].append(row)
    path.write_text(json.dumps(lists))
