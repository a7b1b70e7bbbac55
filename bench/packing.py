"""The heap planner beside greedy by size, MiniMalloc and omnimalloc's SuperMalloc. Every plan is verified.

python3 bench/packing.py [SUITE...] [--minimalloc BINARY] [--omnimalloc PYTHON] [--seconds 10]

The suites are capacity, challenging, traces, dense and large; the default is all. PYTHON is an interpreter that has
omnimalloc, whose greedy by size is the one measured. A peer that is not given is left out. A cell holds the heap's
excess over the lower bound, CPU seconds and peak memory. omnimalloc's seconds leave out Python's start, reading and
writing; the others are of the whole command.
"""

import argparse
import csv
import math
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from common import ROOT, find_corpus, make_parser, print_header, print_row, size_of

CAPACITY = 1 << 20
PEER_MEMORY = 4 << 30


@dataclass
class Run:
    cpu: float
    mebibytes: float
    printed: str
    finished: bool


@dataclass
class Case:
    file: Path
    effort: str
    capacity: int | None = None


def run(command: list[str | Path], cpu_limit: float) -> Run:
    """A command that fails, or passes the limits on CPU time or memory, has not finished."""

    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (math.ceil(cpu_limit),) * 2)
        resource.setrlimit(resource.RLIMIT_AS, (PEER_MEMORY,) * 2)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, preexec_fn=limit) as process:
        printed = process.stdout.read().decode() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    return Run(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, printed, process.returncode == 0)


def fingerprint(file: Path) -> int:
    """Of a CSV's lifetimes and sizes, in any order. It reads line by line, since a child inherits our peak memory."""
    with file.open() as stream:
        return sum(hash((row["lower"], row["upper"], row["size"])) for row in csv.DictReader(stream))


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options = options
        self.folder = folder
        self.plan = folder / "plan.csv"
        self.planners: dict[str, Callable[[Case], Run]] = {"Slotwise": self.slotwise}
        if options.omnimalloc:
            self.planners["greedy by size"] = lambda case: self.omnimalloc("greedy_by_size", case)
            self.planners["SuperMalloc"] = lambda case: self.omnimalloc("supermalloc", case)
        if options.minimalloc:
            self.planners["MiniMalloc"] = self.minimalloc

    def slotwise(self, case: Case) -> Run:
        capacity = [f"--capacity={case.capacity}"] if case.capacity else []
        return run(
            [self.options.slotwise, "plan", case.file, f"--effort={case.effort}", *capacity, "-o", self.plan], 300
        )

    def omnimalloc(self, allocator: str, case: Case) -> Run:
        """SuperMalloc takes no capacity, and its limit is on wall time."""
        script = ROOT / "bench/omnimalloc_plan.py"
        seconds = self.options.seconds
        cpu_limit = 2 * seconds + 2 if allocator == "supermalloc" else 30
        done = run([self.options.omnimalloc, script, allocator, str(seconds), case.file, self.plan], cpu_limit)
        done.cpu = float(done.printed) if done.finished else done.cpu
        return done

    def minimalloc(self, case: Case) -> Run:
        """It answers only whether a capacity can be met, so without one it is asked for the lower bound."""
        capacity = case.capacity or self.size(case.file)["heap_lower_bound"]
        arguments = [f"--capacity={capacity}", f"--input={case.file}", f"--output={self.plan}"]
        return run([self.options.minimalloc, *arguments], 60 if case.capacity else self.options.seconds)

    def size(self, file: Path) -> dict[str, int]:
        """Of a plan, this fails unless the offsets are safe."""
        return size_of(self.options.slotwise, file, "--effort=fast")

    def verified_excess(self, case: Case) -> float:
        subprocess.run([self.options.slotwise, "verify", self.plan], capture_output=True, check=True)
        if fingerprint(self.plan) != fingerprint(case.file):
            sys.exit(f"a plan for {case.file} has other buffers")
        figures = self.size(self.plan)
        return max(figures["heap_bytes"] / (case.capacity or figures["heap_lower_bound"]) - 1, 0)

    def table(self, title: str, cases: Iterator[Case]) -> None:
        print(f"\n## {title}\n")
        print_header("instance", *self.planners)
        seconds = dict.fromkeys(self.planners, 0.0)
        reached = dict.fromkeys(self.planners, 0)
        for case in cases:
            cells = []
            for name, planner in self.planners.items():
                self.plan.unlink(missing_ok=True)
                done = planner(case)
                excess = self.verified_excess(case) if done.finished else None
                heap = "no plan" if excess is None else f"{100 * excess:.3g} %"
                cells.append(f"{heap}, {done.cpu:.3f} s, {done.mebibytes:.0f} MiB")
                seconds[name] += done.cpu
                reached[name] += excess == 0
            print_row(case.file.stem, *cells)
        print_row("all", *(f"{reached[name]} at 0 %, {seconds[name]:.3f} s" for name in self.planners))

    def generate(self, *arguments: str) -> Path:
        file = self.folder / f"{' '.join(arguments)}.csv"
        with file.open("w") as stream:
            command: list[str | Path] = [sys.executable, ROOT / "bench/gen.py", *arguments]
            subprocess.run(command, stdout=stream, stderr=subprocess.DEVNULL, check=True)
        return file


def corpus_files(challenging: bool) -> list[Path]:
    files = sorted((find_corpus() / "planning/corpus").glob("*.csv"))
    return [file for file in files if file.name.startswith("minimalloc") == challenging]


def dense_cases(bench: Bench, seed: int) -> Iterator[Case]:
    for kind in ("cut", "tile"):
        for count in ("175", "350", "500"):
            for drop in ("0", "0.04", "0.1"):
                yield Case(bench.generate(kind, count, str(seed), "--drop", drop), "max")


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE")
    parser.add_argument("--minimalloc", type=Path, metavar="BINARY")
    parser.add_argument("--omnimalloc", type=Path, metavar="PYTHON")
    parser.add_argument("--seconds", type=float, default=10, help="for a peer to search without a capacity")
    parser.add_argument("--seed", type=int, default=1, help="of the generated instances")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options, Path(folder))
        suites: dict[str, Callable[[], Iterator[Case]]] = {
            "capacity": lambda: (Case(file, "default", CAPACITY) for file in corpus_files(challenging=True)),
            "challenging": lambda: (Case(file, "max") for file in corpus_files(challenging=True)),
            "traces": lambda: (Case(file, "default") for file in corpus_files(challenging=False)),
            "dense": lambda: dense_cases(bench, options.seed),
            "large": lambda: (
                Case(bench.generate("train", count, str(options.seed)), "default") for count in ("100000", "1000000")
            ),
        }
        if unknown := set(options.suites) - set(suites):
            parser.error(f"no suite {', '.join(sorted(unknown))}")
        for name in options.suites or suites:
            bench.table(name, suites[name]())


if __name__ == "__main__":
    main()
