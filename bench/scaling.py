"""What ten times the input costs: `slotwise size` on generated JSON, deps.json and ONNX files, in each mode.

The limit is 15 times the time and 12 times the memory.
"""

import json
import random
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from common import make_parser, print_header, print_row, run_measured
from deps_shapes import DEPS_SHAPES, write_deps
from onnx_shapes import ONNX_SHAPES, write_onnx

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


def calls(count: int) -> Iterator[Entry]:
    yield from producer("b0", [], 4096)
    for i in range(1, count // 2):
        yield {"name": f"b{i}", "bytes": 4096}
        yield {"name": f"l{i}", "call": "layer", "args": [{"in": f"b{i - 1}"}, {"out": f"b{i}"}]}


SHAPES: list[Shape] = [
    chain,
    wide_fan,
    all_live_at_once,
    ranges_of_one_buffer,
    growing_cache,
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


FILES: list[tuple[Callable[[int], Any], Callable[[Path, Any, int], None]]] = [
    *((shape, write_graph) for shape in SHAPES),
    *((shape, write_deps) for shape in DEPS_SHAPES),
    *((shape, write_onnx) for shape in ONNX_SHAPES),
]


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--tasks", type=int, default=100_000, help="in the smaller graph")
    parser.add_argument("--runs", type=int, default=3, help="of which the fastest counts")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the graphs for the next run")
    options = parser.parse_args()
    print_header("shape, mode", "CPU s", "MiB", "CPU s at 10x", "MiB at 10x", "time ratio", "memory ratio")
    with tempfile.TemporaryDirectory() as folder:
        for shape, write in FILES:
            paths = {
                n: Path(options.keep or folder, f"{shape.__name__}{n}.json")
                for n in (options.tasks, 10 * options.tasks)
            }
            for count, path in paths.items():
                if not path.exists():
                    # In a child, so that this process stays small; its size would show in every measurement.
                    with ProcessPoolExecutor(1) as child:
                        child.submit(write, path, shape, count).result()
            for mode in "tight", "balanced", "parallel":
                small, large = (
                    min(
                        (run_measured(options.slotwise, "size", path, f"--mode={mode}") for _ in range(options.runs)),
                        key=lambda cost: cost.cpu,
                    )
                    for path in paths.values()
                )
                print_row(
                    f"{shape.__name__.replace('_', ' ')}, {mode}",
                    *(cell for cost in (small, large) for cell in (f"{cost.cpu:.2f}", round(cost.mebibytes))),
                    f"{large.cpu / small.cpu:.1f}",
                    f"{large.mebibytes / small.mebibytes:.1f}",
                )


if __name__ == "__main__":
    main()
