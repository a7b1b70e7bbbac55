"""What a larger heap buys: in depth, and in run time on the simulator with kernels that wait.

python3 bench/heap_depth.py [--slotwise build/slotwise] [--microseconds 1000]
"""

import tempfile
from pathlib import Path

from common import find_corpus, make_parser, output_of, print_header, print_row, run_measured, size_of

BALANCED = "--mode=balanced"
DEPTHS = {
    "deps/paged_attention_64k.json.gz": ["", "--heap=1MiB", "--heap=4MiB", BALANCED],
    "deps/deepseek_v4_decode.json.gz": ["", "--heap=10MiB", "--heap=12MiB", BALANCED],
}
RUNS = {
    "deps/paged_attention_ring.json": ["", "--heap=48KiB", "--heap=64KiB", "--heap=96KiB", BALANCED],
    "deps/paged_attention_manual.json": ["", "--heap=12KiB", "--heap=20KiB", BALANCED],
}
WORKERS = (1, 4, 16)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--microseconds", type=int, default=1000, help="that each task waits")
    arguments = parser.parse_args()
    slotwise, corpus = arguments.slotwise, find_corpus()
    with tempfile.TemporaryDirectory() as folder:
        stored = Path(folder, "plan.swg")

        def build(file: str, option: str) -> tuple[list[object], float]:
            cost = run_measured(slotwise, "build", corpus / file, *option.split(), "-o", stored)
            plan = size_of(slotwise, stored)
            return [Path(file).name, option or "default", plan["heap_bytes"], plan["planned_depth"]], cost.cpu

        print_header("file", "option", "heap", "depth", "CPU s")
        for file, options in DEPTHS.items():
            for option in options:
                cells, seconds = build(file, option)
                print_row(*cells, f"{seconds:.1f}")
        print()
        print_header("file", "option", "heap", "depth", *(f"ms, workers: {count}" for count in WORKERS))
        runner = slotwise.parent / "bench/waiting_run"
        for file, options in RUNS.items():
            for option in options:
                cells, _ = build(file, option)
                times = (output_of(runner, stored, str(count), str(arguments.microseconds)) for count in WORKERS)
                print_row(*cells, *(round(float(time)) for time in times))


if __name__ == "__main__":
    main()
