"""JSON graphs of any number of tasks, for the scaling benchmark."""

import json
import random
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

Entry = dict[str, Any]
# A shape yields buffers, which have "bytes", and tasks.
Shape = Callable[[int], Iterator[Entry]]
LAYER = {
    "name": "layer",
    "params": ["a", "b"],
    "buffers": [{"name": "t", "bytes": 16384}],
    "tasks": [
        {"name": "up", "kernel": "k", "args": [{"in": "a"}, {"out": "t"}]},
        {"name": "down", "kernel": "k", "args": [{"in": "t"}, {"out": "b"}]},
    ],
}


def producer(name: str, inputs: list[str], size: int) -> Iterator[Entry]:
    yield {"name": name, "bytes": size}
    yield {"name": name, "kernel": "k", "args": [*({"in": source} for source in inputs), {"out": name}]}


def varied(index: int) -> int:
    return 256 * (1 + index * 2654435761 % 61)


def chain(count: int) -> Iterator[Entry]:
    for i in range(count):
        yield from producer(f"b{i}", [f"b{i - 1}"] if i else [], 4096)


def wide_fan(count: int) -> Iterator[Entry]:
    yield from producer("root", [], 4096)
    for i in range(count // 2):
        yield from producer(f"a{i}", ["root"], varied(i))
        yield from producer(f"b{i}", [f"a{i}"], 256)
    yield from producer("join", [f"b{i}" for i in range(count // 2)], 256)


def all_live_at_once(count: int) -> Iterator[Entry]:
    for i in range(count):
        yield from producer(f"b{i}", [], varied(i))
    yield from producer("join", [f"b{i}" for i in range(count)], 256)


def ranges_of_one_buffer(count: int) -> Iterator[Entry]:
    pieces = count // 4
    for buffer in "pq":
        yield {"name": buffer, "bytes": 64 * pieces + 32}
        for access, shift in ("out", 0), ("in", 32):
            for i in range(pieces):
                argument = {access: buffer, "offset": 64 * i + shift, "bytes": 64 if i + 1 < pieces else 64 - shift}
                yield {"name": f"{access}-{buffer}{i}", "kernel": "k", "args": [argument]}


def tangle(count: int) -> Iterator[Entry]:
    generator = random.Random(1)
    for i in range(count):
        yield from producer(f"b{i}", [f"b{generator.randrange(max(0, i - 200), i)}" for _ in range(min(i, 2))], 4096)


def eight_chains(count: int) -> Iterator[Entry]:
    for i in range(count):
        yield from producer(f"b{i}", [f"b{i - 8}"] if i >= 8 else [], 4096)


def growing_cache(count: int) -> Iterator[Entry]:
    """Each step writes one more slice, and reads all so far."""
    yield {"name": "cache", "bytes": 64 * count, "kind": "state"}
    yield from producer("b0", [], 256)
    for i in range(count // 2):
        piece = {"out": "cache", "offset": 128 * i, "bytes": 128}
        yield {"name": f"write{i}", "kernel": "k", "args": [{"in": f"b{i}"}, piece]}
        yield {"name": f"b{i + 1}", "bytes": 256}
        yield {
            "name": f"read{i}",
            "kernel": "k",
            "args": [{"in": "cache", "bytes": 128 * (i + 1)}, {"out": f"b{i + 1}"}],
        }


def paged_cache(count: int) -> Iterator[Entry]:
    """Independent tasks fill a third of the pages. Then each step writes some page, and reads all."""
    generator = random.Random(1)
    yield {"name": "cache", "bytes": 64 * count, "kind": "state"}
    for i in range(count // 3):
        yield {"name": f"fill{i}", "kernel": "k", "args": [{"out": "cache", "offset": 64 * i, "bytes": 64}]}
    for i in range(count // 3):
        page = {"out": "cache", "offset": 64 * generator.randrange(count), "bytes": 64}
        yield {"name": f"write{i}", "kernel": "k", "args": [page]}
        yield from producer(f"b{i}", ["cache"], 256)


def tiles_read_by_eight_chains(count: int) -> Iterator[Entry]:
    yield {"name": "tiles", "bytes": 32 * count}
    for i in range(count // 2):
        yield {"name": f"write{i}", "kernel": "k", "args": [{"out": "tiles", "offset": 64 * i, "bytes": 64}]}
    for i in range(count // 2):
        yield from producer(f"b{i}", ["tiles", f"b{i - 8}"] if i >= 8 else ["tiles"], 256)


def all_to_all(count: int) -> Iterator[Entry]:
    """Four layers of independent tasks. Each reads all of the layer before, and writes one tile of its own."""
    width = count // 4
    for layer in range(4):
        yield {"name": f"layer{layer}", "bytes": 64 * width}
        inputs = [{"in": f"layer{layer - 1}"}] if layer else []
        for i in range(width):
            tile = {"out": f"layer{layer}", "offset": 64 * i, "bytes": 64}
            yield {"name": f"t{layer}-{i}", "kernel": "k", "args": [*inputs, tile]}


def sliding_windows(count: int) -> Iterator[Entry]:
    """Independent tasks write tiles, others read half of them each, and the tiles are written again."""
    width = count // 3
    yield {"name": "tiles", "bytes": 128 * width}
    for name, access, stride, size in ("a", "out", 128, 128), ("b", "in", 64, 64 * width), ("c", "out", 128, 128):
        for i in range(width):
            yield {
                "name": f"{name}{i}",
                "kernel": "k",
                "args": [{access: "tiles", "offset": stride * i, "bytes": size}],
            }


def random_ranges(count: int) -> Iterator[Entry]:
    generator = random.Random(1)
    yield from producer("all", [], 64 * count)
    for i in range(count):
        first, end = sorted(generator.sample(range(count + 1), 2))
        argument = {generator.choice(("in", "out", "inout")): "all", "offset": 64 * first, "bytes": 64 * (end - first)}
        yield {"name": f"t{i}", "kernel": "k", "args": [argument]}


def calls(count: int) -> Iterator[Entry]:
    yield from producer("b0", [], 4096)
    for i in range(1, count // 2):
        yield {"name": f"b{i}", "bytes": 4096}
        yield {"name": f"l{i}", "call": "layer", "args": [{"in": f"b{i - 1}"}, {"out": f"b{i}"}]}


GRAPH_SHAPES: list[Shape] = [
    chain,
    wide_fan,
    all_live_at_once,
    ranges_of_one_buffer,
    random_ranges,
    growing_cache,
    paged_cache,
    tiles_read_by_eight_chains,
    all_to_all,
    sliding_windows,
    eight_chains,
    tangle,
    calls,
]


def write_graph(path: Path, shape: Shape, count: int) -> None:
    with path.open("w") as file:
        file.write(f'{{"slotwise": 1, "definitions": [{json.dumps(LAYER)}]')
        for key in "buffers", "tasks":
            entries = (entry for entry in shape(count) if ("bytes" in entry) == (key == "buffers"))
            file.write(f', "{key}": [')
            file.writelines(("," if i else "") + json.dumps(entry) + "\n" for i, entry in enumerate(entries))
            file.write("]")
        file.write("}")
