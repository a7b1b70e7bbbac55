"""Runs whole networks with `check` against ONNX Runtime's outputs, and compares CPU times. Fails on any mismatch,
but a quantised network is judged in pieces.

`hub` takes MiniLM from the Hugging Face hub, and `corpus` gives the corpus's architectures random weights.
Needs onnx, onnxruntime and huggingface_hub.
"""

import json
import math
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnxruntime
from common import find_corpus, make_parser, print_header, print_row, read_tsv
from huggingface_hub import hf_hub_download
from onnx_hub import MINILM, Feeds, observe

import onnx
from onnx import helper, numpy_helper

Network = tuple[str, onnx.ModelProto, Feeds]
FLOAT = onnx.TensorProto.FLOAT
QUANTISERS = ("QuantizeLinear", "DynamicQuantizeLinear")
DIMS = {"batch": 1, "seq": 64, "past": 32, "total": 96, "height": 224, "width": 224}


def record(model: onnx.ModelProto, feeds: Feeds, folder: Path) -> float:
    """Writes a folder for `check`. Gives the CPU seconds that ONNX Runtime takes to load the model and run it twice."""
    data = folder / "test_data_set_0"
    data.mkdir(parents=True)
    onnx.save(model, folder / "model.onnx")
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    start = time.process_time()
    session = onnxruntime.InferenceSession(folder / "model.onnx", options, providers=["CPUExecutionProvider"])
    for _ in range(2):
        outputs = session.run(None, feeds)
    seconds = time.process_time() - start
    for side, values in (("input", [feeds[given.name] for given in session.get_inputs()]), ("output", outputs)):
        for index, value in enumerate(values):
            onnx.save_tensor(numpy_helper.from_array(np.asarray(value)), data / f"{side}_{index}.pb")
    return seconds


def hub_networks() -> Iterator[Network]:
    rng = np.random.default_rng(0)
    for name in ("model.onnx", "model_quantized.onnx"):
        model = onnx.load(hf_hub_download(MINILM, f"onnx/{name}"))
        for batch, tokens in ((1, 128), (3, 37)):
            mask = np.arange(tokens) < tokens - 5 * np.arange(batch)[:, None]
            ids = rng.integers(1000, 30000, (batch, tokens))
            feeds = {"input_ids": ids, "attention_mask": mask.astype(np.int64), "token_type_ids": ids * 0}
            yield f"MiniLM {name}, {batch} x {tokens}", model, feeds


def make_up_weights(model: onnx.ModelProto, rng: np.random.Generator) -> None:
    """Scaled so that activations stay near 1. A vector may be a variance, so it is positive."""
    transposed = {node.input[1] for node in model.graph.node if node.op_type == "MatMul"}
    scales = {node.input[1] for node in model.graph.node if node.op_type == "DequantizeLinear"}
    for tensor in model.graph.initializer:
        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            shape = tuple(tensor.dims)
            dtype = helper.tensor_dtype_to_np_dtype(tensor.data_type)
            fan_in = shape[0] if tensor.name in transposed else math.prod(shape[1:])
            values = rng.random(shape, np.float32)
            values = values * 0.2 + 0.4 if len(shape) == 1 else (values - 0.5) * math.sqrt(12 / fan_in)
            values *= 0.001 if tensor.name in scales else 1
            chosen = values if dtype.kind == "f" else rng.integers(-100, 100, shape)
            tensor.CopyFrom(numpy_helper.from_array(chosen.astype(dtype), tensor.name))


def corpus_networks() -> Iterator[Network]:
    folder = find_corpus() / "onnx"
    for row in read_tsv(folder / "models.tsv"):
        rng = np.random.default_rng(0)
        model = onnx.load(folder / row["model"], load_external_data=False)
        make_up_weights(model, rng)
        feeds: Feeds = {}
        for given in model.graph.input:
            shape = [dim.dim_value or DIMS[dim.dim_param] for dim in given.type.tensor_type.shape.dim]
            dtype = helper.tensor_dtype_to_np_dtype(given.type.tensor_type.elem_type)
            most = 1 if "mask" in given.name or "type" in given.name else 50
            values = rng.standard_normal(shape) if dtype.kind == "f" else rng.integers(1, most + 1, shape)
            feeds[given.name] = values.astype(dtype)
        yield Path(row["model"]).stem, model, feeds


def cut_at_quantisers(network: Network, folder: Path) -> Network:
    """A rounding that falls the other way moves an activation by a whole step, and the layers after it amplify that.

    So each quantiser is given ONNX Runtime's own input, and what would have fed it becomes an output.
    """
    title, whole, feeds = network
    observed = observe(folder / "model.onnx", feeds)
    model = onnx.ModelProto()
    model.CopyFrom(whole)
    given = dict(feeds)
    for node in model.graph.node:
        if node.op_type in QUANTISERS and (source := node.input[0]) in observed:
            node.input[0] = f"{source}, as observed"
            if node.input[0] not in given:
                value = given[node.input[0]] = observed[source]
                model.graph.input.append(helper.make_tensor_value_info(node.input[0], FLOAT, value.shape))
                model.graph.output.append(onnx.ValueInfoProto(name=source))
    return f"{title}, cut at each quantiser", model, given


def compare(slotwise: Path, network: Network, folder: Path) -> bool:
    title, model, feeds = network
    peer_seconds = record(model, feeds, folder)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run([str(slotwise), "check", str(folder), "--json"], stdout=subprocess.PIPE, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if not done.stdout:
        print_row(title, "refused")
        return False
    result = json.loads(done.stdout)
    error = max(
        math.inf if output["max_abs_error"] is None else output["max_abs_error"] for output in result["outputs"]
    )
    largest = np.abs(numpy_helper.to_array(onnx.load_tensor(folder / "test_data_set_0/output_0.pb"))).max()
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    verdict = "ok" if result["ok"] else "differs"
    print_row(title, verdict, f"{error:.1e}", f"{largest:.3g}", f"{seconds:.2f}", f"{peer_seconds:.2f}")
    return bool(result["ok"])


def main() -> int:
    parser = make_parser(__doc__)
    parser.add_argument("source", choices=["hub", "corpus"])
    parser.add_argument("--keep", type=Path, help="leave each network's folder here")
    arguments = parser.parse_args()
    print_header("network", "result", "max abs error", "largest output", "`check`, CPU s", "ONNX Runtime, CPU s")
    passed = True
    for index, network in enumerate(hub_networks() if arguments.source == "hub" else corpus_networks()):
        with tempfile.TemporaryDirectory() as folder:
            place = (arguments.keep or Path(folder)) / str(index)
            matched = compare(arguments.slotwise, network, place)
            if any(node.op_type in QUANTISERS for node in network[1].graph.node):
                matched = compare(arguments.slotwise, cut_at_quantisers(network, place), place / "cut")
            passed &= matched
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
