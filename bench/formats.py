"""Times the text readers and writers on a million rows or tasks, beside Python's own parsers on the same files.

python3 bench/formats.py [--slotwise build/slotwise] [--count 1000000]
"""

import random
import sys
import tempfile
from pathlib import Path

from common import make_parser, run_measured

LOAD_JSON = "import json, sys; json.load(open(sys.argv[1]))"
COPY_CSV = "import csv, sys; csv.writer(sys.stdout).writerows(list(csv.reader(open(sys.argv[1]))))"


def write_rows(path: Path, count: int) -> None:
    """Lifetimes that never overlap, so that the planner has little to do, under ids that are not in order."""
    generator = random.Random(1)
    with path.open("w") as file:
        file.write("id,lower,upper,size\n")
        for i in range(count):
            file.write(f"b{i * 2654435761 % 2**32},{i},{i + 1},{generator.randrange(1 << 20)}\n")


def write_chain(path: Path, count: int) -> None:
    with path.open("w") as file:
        file.write('{"slotwise": 1, "buffers": [{"name": "b0", "bytes": 4096, "kind": "input"}')
        file.writelines(f',\n{{"name": "b{i + 1}", "bytes": 4096}}' for i in range(count))
        file.write('], "tasks": [')
        for i in range(count):
            args = f'[{{"in": "b{i}"}}, {{"out": "b{i + 1}"}}]'
            file.write(f'{"," if i else ""}\n{{"name": "t{i}", "kernel": "relu", "args": {args}}}')
        file.write("]}\n")


def measure(label: str, *command: str | Path) -> None:
    cost = run_measured(*command)
    print(f"  {label:44}{cost.cpu:6.2f} s CPU{cost.mebibytes:7.0f} MiB")


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--count", type=int, default=1_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rows, chain = Path(folder, "rows.csv"), Path(folder, "chain.json")
        write_rows(rows, options.count)
        print(f"lifetime CSV, {rows.stat().st_size / 1e6:.0f} MB")
        measure("slotwise plan: read, pack, verify, write", options.slotwise, "plan", rows)
        measure("Python csv: read and write, as text", sys.executable, "-c", COPY_CSV, rows)
        write_chain(chain, options.count)
        print(f"JSON graph, {chain.stat().st_size / 1e6:.0f} MB")
        measure("slotwise dump: read, build, write", options.slotwise, "dump", chain)
        measure("slotwise size: read, build, plan, verify", options.slotwise, "size", chain)
        measure("Python json: read", sys.executable, "-c", LOAD_JSON, chain)


if __name__ == "__main__":
    main()
