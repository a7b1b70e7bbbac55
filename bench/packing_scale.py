"""What ten times the rows cost: `slotwise plan` on generated lifetime CSVs of each shape, at the default effort.

A cell holds the larger file's CPU seconds and peak memory, each with its ratio to the smaller one's. The limit is 15
times the time and 12 times the memory.
"""

import csv
import random
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path

from common import Cost, make_parser, print_header, print_row, run_measured


@dataclass
class Row:
    lower: int
    upper: int
    size: int
    alignment: int = 1
    offset: int | None = None


Shape = Callable[[int, random.Random], Iterator[Row]]


def varied(generator: random.Random) -> int:
    return generator.randint(1, 1 << 16)


def chain(count: int, generator: random.Random) -> Iterator[Row]:
    return (Row(i, i + 2, varied(generator)) for i in range(count))


def braid(count: int, generator: random.Random) -> Iterator[Row]:
    """Six chains that take turns."""
    return (Row(i, i + 6, varied(generator)) for i in range(count))


def fan(count: int, generator: random.Random) -> Iterator[Row]:
    """Each branch has a temp, and a result that lives until they all join."""
    yield Row(0, count, 4096)
    for i in range(1, count, 2):
        yield Row(i, i + 2, varied(generator))
        yield Row(i + 1, count + 2, varied(generator))


def equal_crowd(count: int, _: random.Random) -> Iterator[Row]:
    return (Row(0, 1, 4096) for _ in range(count))


def crowd(count: int, generator: random.Random) -> Iterator[Row]:
    return (Row(i, count + generator.randrange(count), varied(generator)) for i in range(count))


def nest(count: int, generator: random.Random) -> Iterator[Row]:
    """A forward and a backward pass, with a temp at every step."""
    for i in range(count // 3):
        yield Row(i, count - i, varied(generator))
        yield Row(i, i + 1, varied(generator))
        yield Row(count - i - 1, count - i, varied(generator))


def staircase(count: int, generator: random.Random) -> Iterator[Row]:
    return (Row(i, i + count // 10, varied(generator)) for i in range(count))


def long_lives(count: int, generator: random.Random) -> Iterator[Row]:
    for _ in range(count):
        lower, upper = sorted(generator.sample(range(2 * count), 2))
        yield Row(lower, upper, varied(generator))


def aligned(rows: Iterator[Row], generator: random.Random) -> Iterator[Row]:
    return (replace(row, alignment=generator.choice([1, 16, 64, 256, 4096])) for row in rows)


def pin(rows: Iterator[Row], one_in: int, holes: bool = False) -> Iterator[Row]:
    """Stacks the pins apart, so that no two merge; with `holes`, so far that the other rows fit between them."""
    top = 0
    for i, row in enumerate(rows):
        yield replace(row, offset=top) if i % one_in == 0 else row
        top += 2 * row.size if holes else row.size + 4096 if i % one_in == 0 else 0


def extreme(rows: Iterator[Row], generator: random.Random) -> Iterator[Row]:
    """Rows of 0 bytes and of over 4 GiB, beside one that brings the heap close to 2^64."""
    yield Row(0, 1 << 40, (1 << 64) - (1 << 57))
    yield from (replace(row, size=generator.choice([0, row.size, (row.size << 20) + (1 << 32)])) for row in rows)


SHAPES: list[Shape] = [chain, braid, fan, equal_crowd, crowd, nest, staircase, long_lives]
VARIANTS: dict[str, Callable[[Iterator[Row], random.Random], Iterator[Row]]] = {
    "plain": lambda rows, _: rows,
    "capacity": lambda rows, _: rows,
    "aligned": aligned,
    "some-pinned": lambda rows, _: pin(rows, 10),
    "holes": lambda rows, _: pin(rows, 2, holes=True),
    "all-pinned": lambda rows, _: pin(rows, 1),
    "extreme": extreme,
}


def write_rows(path: Path, shape: Shape, variant: str, count: int) -> int:
    """Answers the peak of live bytes."""
    generator = random.Random(1)
    changes = []
    with path.open("w") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "lower", "upper", "size", "alignment", "offset"])
        for i, row in enumerate(VARIANTS[variant](shape(count, generator), generator)):
            writer.writerow([f"b{i}", row.lower, row.upper, row.size, row.alignment, row.offset])
            changes += [(row.lower, row.size), (row.upper, -row.size)]
    return max(accumulate(change for _, change in sorted(changes)))


def measure(slotwise: Path, path: Path, shape: Shape, variant: str, count: int) -> Cost:
    # In a child, so that this process stays small; its size would show in every measurement.
    with ProcessPoolExecutor(1) as child:
        peak = child.submit(write_rows, path, shape, variant, count).result()
    capacity = [f"--capacity={peak + peak // 2}"] if variant == "capacity" else []
    costs = [run_measured(slotwise, "plan", path, *capacity)]
    while sum(cost.cpu for cost in costs) < 0.2:
        costs.append(run_measured(slotwise, "plan", path, *capacity))
    return min(costs, key=lambda cost: cost.cpu)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--rows", type=int, default=10_000, help="in the smaller file")
    parser.add_argument("--shapes", nargs="+", choices=[shape.__name__ for shape in SHAPES])
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=VARIANTS)
    options = parser.parse_args()
    print_header("shape", *options.variants)
    with tempfile.TemporaryDirectory() as folder:
        for shape in (shape for shape in SHAPES if not options.shapes or shape.__name__ in options.shapes):
            cells = []
            for variant in options.variants:
                small, large = (
                    measure(options.slotwise, Path(folder, "rows.csv"), shape, variant, count)
                    for count in (options.rows, 10 * options.rows)
                )
                time = f"{large.cpu:.2f} s ({large.cpu / small.cpu:.1f})"
                cells.append(f"{time}, {large.mebibytes:.0f} MiB ({large.mebibytes / small.mebibytes:.1f})")
            print_row(shape.__name__.replace("_", " "), *cells)


if __name__ == "__main__":
    main()
