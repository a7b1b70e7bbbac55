"""What ten times the input costs: `slotwise size` on generated JSON, deps.json and ONNX files.

The limit is 15 times the time and 12 times the memory. Seconds and MiB are the default mode's, and the memory ratio is
the highest of the three modes'.
"""

import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from common import Cost, make_parser, print_header, print_row, run_measured
from deps_shapes import DEPS_SHAPES, write_deps
from graph_shapes import GRAPH_SHAPES, write_graph
from onnx_shapes import ONNX_SHAPES, write_onnx

MODES = ("tight", "balanced", "parallel")
FILES: list[tuple[Callable[[int], Any], Callable[[Path, Any, int], None]]] = [
    *((shape, write_graph) for shape in GRAPH_SHAPES),
    *((shape, write_deps) for shape in DEPS_SHAPES),
    *((shape, write_onnx) for shape in ONNX_SHAPES),
]


def measure(slotwise: Path, paths: list[Path], mode: str, runs: int) -> list[Cost]:
    """The fastest run on each file. They take turns, so that a slow spell of the machine meets both."""
    rounds = [[run_measured(slotwise, "size", path, f"--mode={mode}") for path in paths] for _ in range(runs)]
    return [min(costs, key=lambda cost: cost.cpu) for costs in zip(*rounds, strict=True)]


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("shapes", nargs="*", help="such as wide_fan; by default all")
    parser.add_argument("--tasks", type=int, default=100_000, help="in the smaller graph")
    parser.add_argument("--runs", type=int, default=3, help="of which the fastest counts")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the graphs for the next run")
    options = parser.parse_args()
    if unknown := set(options.shapes) - {shape.__name__ for shape, _ in FILES}:
        parser.error(f"unknown shapes: {', '.join(sorted(unknown))}")
    ratios = (f"time ratio, {mode}" for mode in MODES)
    print_header("shape", "CPU s", "MiB", "CPU s at 10x", "MiB at 10x", *ratios, "memory ratio")
    with tempfile.TemporaryDirectory() as folder:
        for shape, write in FILES:
            if options.shapes and shape.__name__ not in options.shapes:
                continue
            paths = []
            for count in options.tasks, 10 * options.tasks:
                paths.append(Path(options.keep or folder, f"{shape.__name__}{count}"))
                if not paths[-1].exists():
                    # In a child, so that this process stays small; its size would show in every measurement.
                    with ProcessPoolExecutor(1) as child:
                        child.submit(write, paths[-1], shape, count).result()
            pairs = [measure(options.slotwise, paths, mode, options.runs) for mode in MODES]
            print_row(
                shape.__name__.replace("_", " "),
                *(cell for cost in pairs[0] for cell in (f"{cost.cpu:.2f}", round(cost.mebibytes))),
                *(f"{large.cpu / small.cpu:.1f}" for small, large in pairs),
                f"{max(large.mebibytes / small.mebibytes for small, large in pairs):.1f}",
            )


if __name__ == "__main__":
    main()
