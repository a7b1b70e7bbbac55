"""A real decoder from one slot, beside ONNX Runtime: its tokens, its memory and the time of a decode step.

Each FOLDER is an export of onnxruntime-genai's builder, as examples/generate.py makes them.
"""

import itertools
import json
import multiprocessing
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from common import ROOT, make_parser, print_header, print_row

sys.path.append(str(ROOT / "build/python"))
sys.path.append(str(ROOT / "examples"))
import generate
import slotwise

PROMPT = "Explain in a few sentences why the sky is blue, and why sunsets are red."
TOKENS, CHUNK, MEBIBYTE = 32, 32, 1 << 20


class Peer:
    """ONNX Runtime on one thread, as its generation library runs it: each present is bound to its past."""

    def __init__(self, model: Path, decoder: Mapping[str, Any], context: int) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self.session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self.binding = self.session.io_binding()
        self.binding.bind_output("logits")
        shape = (1, decoder["num_key_value_heads"], context, decoder["head_size"])
        self.cache = {}
        for name in (one.name for one in self.session.get_inputs() if one.name.startswith("past_key_values")):
            self.cache[name] = onnxruntime.OrtValue.ortvalue_from_numpy(np.full(shape, 0, np.float32))
            self.binding.bind_ortvalue_input(name, self.cache[name])
            self.binding.bind_ortvalue_output(name.replace("past_key_values", "present"), self.cache[name])

    def run(self, feeds: Mapping[str, Any]) -> dict[str, Any]:
        for name, array in feeds.items():
            self.binding.bind_cpu_input(name, array)
        self.binding.bind_output("logits")
        self.session.run_with_iobinding(self.binding)
        return {"logits": self.binding.get_outputs()[0].numpy()}


def read_folder(folder: Path) -> tuple[dict[str, Any], list[int]]:
    from tokenizers import Tokenizer

    prompt = Tokenizer.from_file(str(folder / "tokenizer.json")).encode(generate.CHAT.format(PROMPT)).ids
    return json.loads((folder / "genai_config.json").read_text())["model"]["decoder"], prompt


def open_runner(peer: bool, model: Path, decoder: Mapping[str, Any], context: int) -> Any:
    if peer:
        return Peer(model, decoder, context)
    return slotwise.Session(generate.plan(model, decoder["head_size"], context, CHUNK), workers=1)


def tokens_of(runner: Any, prompt: list[int], context: int) -> Iterator[int]:
    return itertools.islice(generate.generate(runner, prompt, context, CHUNK), TOKENS)


def resident(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) << 10 for line in lines if line.startswith(field))


def peak_growth(peer: bool, model: Path, decoder: Mapping[str, Any], prompt: list[int], context: int) -> int:
    """Over what the interpreter held after its imports. It runs in a process of its own."""
    if peer:
        import onnxruntime  # noqa: F401
    before = resident("VmRSS")
    list(tokens_of(open_runner(peer, model, decoder, context), prompt, context))
    return resident("VmHWM") - before


def tokens_in_float(model: Path, decoder: Mapping[str, Any], prompt: list[int], context: int) -> list[int]:
    """The peer's, with MatMulNBits told not to round its activations to 8 bits, which Slotwise never does."""
    import onnx

    loaded = onnx.load(model)
    for attribute in (one for node in loaded.graph.node for one in node.attribute if one.name == "accuracy_level"):
        attribute.i = 1
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(loaded, copy := Path(folder) / "model.onnx")
        return list(tokens_of(Peer(copy, decoder, context), prompt, context))


def step_times(runners: list[Any], prompt: list[int], context: int) -> list[float]:
    """The median CPU milliseconds of each runner's decode steps, which take turns."""
    streams = [tokens_of(runner, prompt, context) for runner in runners]
    times: list[list[float]] = [[] for _ in runners]
    for _ in range(TOKENS):
        for stream, taken in zip(streams, times, strict=True):
            start = time.process_time()
            next(stream)
            taken.append(time.process_time() - start)
    return [1000 * statistics.median(taken[1:]) for taken in times]


def measure(folder: Path, context: int) -> bool:
    model, (decoder, prompt) = folder / "model.onnx", read_folder(folder)
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        peaks = [pool.apply(peak_growth, (peer, model, decoder, prompt, context)) for peer in (False, True)]
    with open_runner(False, model, decoder, context) as session:
        tokens = list(tokens_of(session, prompt, context))
        ours, theirs = step_times([session, Peer(model, decoder, context)], prompt, context)
        total, allocated = session.total.bytes, session.device_bytes
    same = sum(a == b for a, b in zip(tokens, tokens_in_float(model, decoder, prompt, context), strict=True))
    memory = [f"{peaks[0] / MEBIBYTE:,.0f} ({peaks[0] / total - 1:+.1%})", f"{peaks[1] / MEBIBYTE:,.0f}"]
    times = [f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.2f}"]
    print_row(folder.name, context, f"{same} of {TOKENS}", total, allocated, *memory, *times)
    return same == TOKENS and total == allocated


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--contexts", nargs="+", type=int, default=[1024, 8192])
    arguments = parser.parse_args()
    memory = ["total", "device's bytes", "resident MiB", "ONNX Runtime"]
    print_header("export", "context", "same tokens", *memory, "decode ms", "ONNX Runtime", "ratio")
    results = [measure(folder, context) for folder in arguments.folders for context in arguments.contexts]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
