"""Runs every graph of the corpus in every mode, on the simulator and on OpenCL, launched and replayed.

The two reports must be equal, checksums included, with two allocations for the slot and none at a launch.
"""

import json
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from common import find_corpus, make_parser, output_of, print_header, print_row, read_tsv

MODES = ["tight", "balanced", "parallel"]
OUTCOMES = ["equal", "too large", "wrong"]
DECODERS = {
    "smollm2_gqa.onnx": "batch_size=1,sequence_length=8,kv_cache_dim=64,"
    "past_sequence_length=256,total_sequence_length=256",
    "smollm2_scatter.onnx": "seq=8,ctx=256",
}


def graphs(corpus: Path) -> Iterator[tuple[str, list[str]]]:
    """Each graph's folder, and the words that name it."""
    for case in read_tsv(corpus / "onnx/cases.tsv"):
        yield "onnx", [str(corpus / "onnx" / case["model"]), "--bucket", ",".join(case["dims"].split())]
    for model, dims in DECODERS.items():
        yield "stateful", [str(corpus / "stateful" / model), "--bucket", dims]
    for pattern in ["tflite/*.tflite", "deps/*.json*", "planning/corpus/*.csv"]:
        for path in sorted(corpus.glob(pattern)):
            yield pattern.partition("/")[0], [str(path)]


def run(slotwise: Path, *words: str) -> Any:
    done = subprocess.run([slotwise, "run", "--json", *words], capture_output=True, text=True, check=False)
    print(done.stderr if done.returncode != 0 else "", end="", file=sys.stderr)
    return json.loads(done.stdout) if done.returncode == 0 else None


def agrees(slotwise: Path, words: list[str], device: str) -> bool:
    expected = run(slotwise, *words)
    if expected is None or (expected["device_allocations"], expected["launch_allocations"]) != (2, 0):
        return False
    return bool(run(slotwise, *words, "--device", device) == expected)


def main() -> int:
    parser = make_parser(__doc__)
    parser.add_argument("--device", default="opencl")
    parser.add_argument("--gib", type=float, default=8, help="leave out a run whose total is larger")
    parser.add_argument("--only", default="", help="the graphs whose paths contain this")
    given = parser.parse_args()
    counts: dict[str, Counter[str]] = {}
    for folder, graph in graphs(find_corpus()):
        for mode in MODES if given.only in graph[0] else []:
            words = [*graph, "--mode", mode]
            total = json.loads(output_of(given.slotwise, "size", "--json", *words))["total"]["bytes"]
            if total > given.gib * 2**30:
                outcome = "too large"
            elif all(agrees(given.slotwise, [*words, "--replays", replays], given.device) for replays in "02"):
                outcome = "equal"
            else:
                outcome = "wrong"
            counts.setdefault(folder, Counter())[outcome] += 1
            print(f"{outcome}: {' '.join(words)}, {total:,} bytes", file=sys.stderr)
    print_header("corpus", "graphs", "plans", *OUTCOMES)
    for folder, count in counts.items():
        print_row(folder, count.total() // len(MODES), count.total(), *(count[outcome] for outcome in OUTCOMES))
    return any(count["wrong"] for count in counts.values())


if __name__ == "__main__":
    sys.exit(main())
