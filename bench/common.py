"""What the benchmarks share: finding the tool and the corpus, measuring a command, printing a table."""

import argparse
import csv
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


@dataclass
class Cost:
    wall: float
    cpu: float
    mebibytes: float


def make_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--slotwise", type=Path, default=ROOT / "build/slotwise")
    return parser


def find_corpus() -> Path:
    """Ends the benchmark as skipped if there is none."""
    corpus = Path(os.environ.get("SLOTWISE_CORPUS", ROOT.parent / "shared"))
    if not corpus.is_dir():
        print("skipped: the corpus is missing; set SLOTWISE_CORPUS")
        sys.exit(0)
    return corpus


def read_tsv(path: Path) -> list[dict[str, str]]:
    with path.open() as stream:
        return list(csv.DictReader(stream, delimiter="\t"))


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def size_of(slotwise: Path, *arguments: str | Path) -> dict[str, int]:
    """The figures that `size` gives for one graph."""
    graph: dict[str, int] = json.loads(output_of(slotwise, "size", "--json", *arguments))["graphs"][0]
    return graph


def run_measured(*command: str | Path) -> Cost:
    """Discards the output. The peak memory never reads below this process's own, which Linux passes on to a child."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} ended with {process.returncode}")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def print_row(*cells: object) -> None:
    print("| " + " | ".join(f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in cells) + " |", flush=True)


def print_header(*titles: str) -> None:
    print_row(*titles)
    print_row("---", *["---:"] * (len(titles) - 1))
