"""The head of TFLite Micro's arena with its own planner, and with each kind of embedded plan.

    python3 bench/tflite_arena.py [MODEL.tflite...]     default: the corpus

Needs the tflite-micro wheel. Every model runs in it, and must give the original's output bits.
"""

import contextlib
import io
import os
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from common import find_corpus, make_parser, print_header, print_row, read_tsv, run_measured
from tflite_micro.python.tflite_micro import runtime
from tflite_micro.tensorflow.lite.micro.python import schema_py_generated as schema

RULES = [[], ["--kernels", "tflm-cmsis-nn"], ["--kernels", "tflm-reference"]]
RUNS = 3


def head_and_tail(interpreter: Any) -> list[int]:
    """The runtime only prints them."""
    with tempfile.TemporaryFile("w+") as log:
        saved = os.dup(2)
        os.dup2(log.fileno(), 2)
        interpreter.print_allocations()
        os.dup2(saved, 2)
        os.close(saved)
        log.seek(0)
        return [int(size) for size in re.findall(r"allocation (?:head|tail) (\d+) bytes", log.read())]


def run(path: Path) -> tuple[list[bytes], int, int]:
    """The outputs of consecutive runs on random inputs, and the arena's head and tail."""
    data = path.read_bytes()
    with contextlib.redirect_stdout(io.StringIO()):
        interpreter = runtime.Interpreter.from_bytes(data, arena_size=64 << 20)
    subgraph = schema.Model.GetRootAs(data).Subgraphs(0)
    random = np.random.default_rng(0)
    outputs = []
    for _ in range(RUNS):
        for index in range(subgraph.InputsLength()):
            details = interpreter.get_input_details(index)
            values = random.integers(-128, 128, details["shape"]).astype(details["dtype"])
            interpreter.set_input(values, index)
        interpreter.invoke()
        outputs += [interpreter.get_output(index).tobytes() for index in range(subgraph.OutputsLength())]
    head, tail = head_and_tail(interpreter)
    return outputs, head, tail


def compare(slotwise: Path, model: Path, best: dict[str, str], planned: Path) -> bool:
    """Prints the model's row. True if every plan kept the bits."""
    expected, head, tail = run(model)
    heads, seconds, same = [], [], True
    for rule in RULES:
        seconds.append(run_measured(slotwise, "embed", model, *rule, "--reorder", "-o", planned).cpu)
        outputs, planned_head, _ = run(planned)
        heads.append(planned_head)
        same &= outputs == expected
    known = [int(best[key]) if best else "" for key in ("best_verified_head_portable", "best_verified_head")]
    saved = " / ".join(f"{100 * (head - one) / (head + tail):.0f}" for one in heads[1:])
    sizes = [tail, head, heads[0], heads[1], known[0], heads[2], known[1]]
    print_row(model.stem, *sizes, saved, "yes" if same else "NO", f"{1000 * max(seconds):.0f}")
    return same


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("models", nargs="*", type=Path)
    arguments = parser.parse_args()
    cases: dict[Path, dict[str, str]] = {model: {} for model in arguments.models}
    if not cases:
        folder = find_corpus() / "tflite"
        cases = {folder / case["file"]: case for case in read_tsv(folder / "cases.tsv")}
    heads = ["own planner", "any kernels", "CMSIS-NN", "best known", "reference", "best known"]
    print_header("model", "tail", *heads, "arena saved, %", "same bits", "ms")
    with tempfile.TemporaryDirectory() as scratch:
        same = [compare(arguments.slotwise, model, best, Path(scratch) / "planned") for model, best in cases.items()]
    sys.exit(0 if all(same) else 1)


if __name__ == "__main__":
    main()
