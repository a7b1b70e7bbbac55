"""The heap of every corpus graph under each planning option, beside the corpus's recorded figures.

python3 bench/graph_heaps.py [--slotwise build/slotwise]
"""

from pathlib import Path

from common import find_corpus, make_parser, print_header, print_row, read_tsv, size_of


def recorded(cell: str) -> int | str:
    return int(cell) if cell else ""


def print_models(slotwise: Path, folder: Path) -> None:
    options = [["--alias=none"], [], ["--reorder"], ["--mode=balanced"], ["--mode=parallel"]]
    titles = (" ".join(option) or "default" for option in options)
    print_header("case", "greedy by size", "live peak", "in-place peak", *titles, "depth", "default's depth")
    for case in read_tsv(folder / "cases.tsv"):
        model = [str(folder / case["model"]), "--align=64", *(f"--dim={dim}" for dim in case["dims"].split())]
        figures = [recorded(case[column]) for column in ("greedy_by_size", "live_peak", "inplace_peak")]
        plans = [size_of(slotwise, *model, *option) for option in options]
        default = plans[options.index([])]
        heaps = (plan["heap_bytes"] for plan in plans)
        print_row(case["case"], *figures, *heaps, default["depth"], default["planned_depth"])


def print_task_graphs(slotwise: Path, folder: Path) -> None:
    print_header(
        "file",
        "no reuse",
        "live peak",
        "level peak",
        "depth",
        "tight",
        "its depth",
        "balanced",
        "parallel",
        "its bound",
    )
    for case in read_tsv(folder / "cases.tsv"):
        tight, balanced, parallel = (
            size_of(slotwise, folder / case["file"], f"--mode={mode}") for mode in ("tight", "balanced", "parallel")
        )
        print_row(
            case["file"],
            tight["heap_no_reuse"],
            recorded(case["live_peak"]),
            recorded(case["level_peak"]),
            tight["depth"],
            tight["heap_bytes"],
            tight["planned_depth"],
            balanced["heap_bytes"],
            parallel["heap_bytes"],
            parallel["heap_lower_bound"],
        )


def main() -> None:
    slotwise = make_parser(__doc__).parse_args().slotwise
    print_models(slotwise, find_corpus() / "onnx")
    print()
    print_task_graphs(slotwise, find_corpus() / "deps")


if __name__ == "__main__":
    main()
