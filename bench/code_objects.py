"""Times `slotwise kernels` and `slotwise admit --code` beside `cuobjdump -res-usage`, and compares their figures."""

import json
import re
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from common import Cost, make_parser, output_of, print_header, print_row, run_measured

# Only a kernel has constant bank 0; the peer also lists device functions.
PEER_LINE = re.compile(r"arch = (\S+)| Function (\S+):\n\s+REG:(\d+) STACK:\S+ SHARED:(\d+) .*CONSTANT\[0\]")

Kernels = Counter[tuple[str, str, int, int]]


@dataclass
class Case:
    label: str
    command: list[str]


def measure(cases: list[Case], runs: int) -> list[Cost]:
    """Takes turns, so that other load on the machine falls on every case alike."""
    rounds = [[run_measured(*case.command) for case in cases] for _ in range(runs)]
    return [
        Cost(min(c.wall for c in costs), min(c.cpu for c in costs), max(c.mebibytes for c in costs))
        for costs in zip(*rounds, strict=True)
    ]


def report(cases: list[Case], costs: list[Cost]) -> None:
    print_header("command", "wall s", "CPU s", "peak MiB", "times as fast", "by CPU time", "times less memory")
    peer = costs[0]
    for case, cost in zip(cases, costs, strict=True):
        speed, memory = peer.wall / cost.wall, peer.mebibytes / cost.mebibytes
        spent = f"{cost.wall:.2f}", f"{cost.cpu:.2f}", round(cost.mebibytes)
        print_row(f"`{case.label}`", *spent, f"{speed:.1f}", f"{peer.cpu / cost.cpu:.1f}", round(memory))


def our_kernels(slotwise: str, library: str) -> Kernels:
    return Counter(
        (code["arch"], kernel["name"], kernel["registers"], kernel["shared_bytes"])
        for code in json.loads(output_of(slotwise, "kernels", library, "--json"))["code_objects"]
        if code["kind"] == "cubin" and not code["leftover"]
        for kernel in code["kernels"]
    )


def peer_kernels(cuobjdump: str, library: str) -> Kernels:
    kernels: Kernels = Counter()
    arch = ""
    for match in PEER_LINE.finditer(output_of(cuobjdump, "-res-usage", library)):
        if match[1]:
            arch = match[1]
        else:
            kernels[arch, match[2], int(match[3]), int(match[4])] += 1
    return kernels


def compare(slotwise: str, cuobjdump: str, libraries: list[str]) -> bool:
    print_header("library", "cubin kernels", "only in Slotwise", "only in cuobjdump")
    agree = True
    for library in libraries:
        ours, theirs = our_kernels(slotwise, library), peer_kernels(cuobjdump, library)
        agree &= ours == theirs
        print_row(Path(library).name, theirs.total(), (ours - theirs).total(), (theirs - ours).total())
    return agree


def main() -> int:
    parser = make_parser(__doc__)
    parser.add_argument("libraries", nargs="+", metavar="LIBRARY", help="the first is timed; all are compared")
    parser.add_argument("--cuobjdump", default="cuobjdump", help="the peer's path")
    parser.add_argument("--devices", default="t4,a10,l4,h100,b200,rtx5090")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()

    def ours(label: str) -> Case:
        return Case(label, [str(args.slotwise), *label.split(), args.libraries[0]])

    cases = [
        Case("cuobjdump -res-usage", [args.cuobjdump, "-res-usage", args.libraries[0]]),
        ours("kernels"),
        ours("kernels --json"),
        ours("kernels --threads 1"),
        *(ours(f"admit --device {device} --code") for device in args.devices.split(",")),
    ]
    # Timing comes first: a child's peak memory is never below this process's, which comparing raises.
    report(cases, measure(cases, args.runs))
    print()
    return 0 if compare(str(args.slotwise), args.cuobjdump, args.libraries) else 1


if __name__ == "__main__":
    sys.exit(main())
