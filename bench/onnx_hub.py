"""Sizes real files from the Hugging Face hub, and compares every node output with what ONNX Runtime produces.

Needs onnx, onnxruntime and huggingface_hub. A size must be equal, or an upper bound that is marked as one.
"""

import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from common import make_parser, output_of, print_header, print_row
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnx_node_tests import judge_output

import onnx

Feeds = dict[str, NDArray[Any]]
MINILM = "Xenova/all-MiniLM-L6-v2"
PIPER = ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
PIPER_FRAMES = 1000


def observe(path: Path, feeds: Feeds) -> Feeds:
    """Runs the model with no optimisation, and with every node output exposed."""
    model = onnx.load(str(path))
    exposed = {output.name for output in model.graph.output}
    names = [name for node in model.graph.node for name in node.output if name]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names if name not in exposed)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    return dict(zip(names, session.run(names, feeds), strict=True))


def slotwise_json(slotwise: Path, command: str, path: Path, feeds: Feeds, extra: list[str]) -> Any:
    shapes = [f"--shape={name}={'x'.join(map(str, value.shape))}" for name, value in feeds.items()]
    return json.loads(output_of(slotwise, command, path, *shapes, *extra, "--json"))


def compare(slotwise: Path, title: str, path: Path, feeds: Feeds, extra: list[str]) -> bool:
    sized = {tensor["name"]: tensor for tensor in slotwise_json(slotwise, "tensors", path, feeds, extra)["tensors"]}
    counts: Counter[str] = Counter()
    for name, value in observe(path, feeds).items():
        dtype = onnx.TensorProto.DataType.Name(onnx.helper.np_dtype_to_tensor_dtype(value.dtype)).lower()
        verdict = judge_output(sized[name], dtype, list(value.shape))
        counts[verdict] += 1
        if verdict == "wrong":
            print(f"{name} is {dtype} {list(value.shape)}, sized as {sized[name]}", file=sys.stderr)
    heap = slotwise_json(slotwise, "size", path, feeds, extra)["graphs"][0]["heap_bytes"]
    print_row(title, counts.total(), counts["exact"], counts["upper bound"], counts["wrong"], heap)
    return counts["wrong"] == 0


def sentence_feeds(batch: int, tokens: int) -> Feeds:
    return {name: np.ones((batch, tokens), np.int64) for name in ("input_ids", "attention_mask", "token_type_ids")}


def compare_piper(slotwise: Path) -> bool:
    """The bound is given to the node that the refusal names, as a user would."""
    path = Path(hf_hub_download(*PIPER))
    feeds: Feeds = {
        "input": np.random.default_rng(0).integers(1, 100, (1, 50)),
        "input_lengths": np.array([50]),
        "scales": np.array([0.667, 1, 0.8], np.float32),
    }
    try:
        slotwise_json(slotwise, "size", path, feeds, [])
    except subprocess.CalledProcessError as refusal:
        (node,) = re.findall(r"--bound '(.*)=N'", refusal.stderr)
        bound = f"--bound={node}={PIPER_FRAMES}"
        return compare(slotwise, f"Piper ljspeech-medium, 50 phonemes, `{bound}`", path, feeds, [bound])
    print("Piper was sized without a bound", file=sys.stderr)
    return False


def main() -> int:
    slotwise = make_parser(__doc__).parse_args().slotwise
    print_header("model", "node outputs", "equal", "upper bound", "wrong", "heap bytes")
    passed = True
    for name in ("model.onnx", "model_quantized.onnx"):
        path = Path(hf_hub_download(MINILM, f"onnx/{name}"))
        for batch, tokens in ((1, 128), (3, 37)):
            passed &= compare(slotwise, f"MiniLM {name}, {batch} x {tokens}", path, sentence_feeds(batch, tokens), [])
    passed &= compare_piper(slotwise)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
