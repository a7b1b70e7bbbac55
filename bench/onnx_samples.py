"""Sizes random models whose shapes follow their data with one sample, and runs them in ONNX Runtime on many.

Needs onnx and onnxruntime. A size must cover every run, or the sample's run if the graph is marked as undersized.
"""

import json
import random
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from common import make_parser, print_header, print_row
from onnx_node_tests import judge_output

import onnx
from onnx import TensorProto, helper, numpy_helper

LENGTH = 6
RUNS = 12
CONSTANTS = {"zero": 0, "one": 1, "two": 2, "five": 5, "front": [0], "twice": [2], "six": [LENGTH], "yes": True}


class Writer:
    """Writes the nodes of one graph. Its vectors are floats, and its numbers are small integers."""

    def __init__(
        self, rng: random.Random, names: list[int], vectors: list[str], numbers: list[str], depth: int
    ) -> None:
        self.rng, self.names, self.vectors, self.numbers, self.depth = rng, names, list(vectors), list(numbers), depth
        self.nodes: list[onnx.NodeProto] = []

    def name(self) -> str:
        self.names[0] += 1
        return f"v{self.names[0]}"

    def add(self, op: str, *inputs: str, outputs: int = 1, **attributes: Any) -> str:
        names = [self.name() for _ in range(outputs)]
        self.nodes.append(helper.make_node(op, inputs, names, **attributes))
        return names[0]

    def number(self) -> str:
        vector = self.rng.choice(self.vectors)
        kind = self.rng.randrange(4)
        if kind == 0:
            total = self.add("Cast", self.add("ReduceSum", vector, keepdims=0), to=TensorProto.INT64)
            self.numbers.append(self.add("Mod", total, "five"))
        elif kind == 1:
            self.numbers.append(self.add("Size", vector))
        return self.rng.choice(self.numbers[-3:])

    def subgraph(self, inputs: list[tuple[str, Any]], vectors: list[str], before: list[str]) -> onnx.GraphProto:
        inner = Writer(self.rng, self.names, self.vectors + vectors, self.numbers, self.depth + 1)
        for _ in range(self.rng.randint(1, 2)):
            inner.grow()
        outputs = [inner.add("Identity", name) for name in [*before, inner.vectors[-1]]]
        formals = [helper.make_tensor_value_info(name, kind, None if name in vectors else []) for name, kind in inputs]
        return helper.make_graph(inner.nodes, "g", formals, [onnx.ValueInfoProto(name=name) for name in outputs])

    def loop(self, vector: str) -> str:
        trip, going, carried = self.name(), self.name(), self.name()
        formals = [(trip, TensorProto.INT64), (going, TensorProto.BOOL), (carried, TensorProto.FLOAT)]
        trips = (
            self.add("Min", self.number(), "two") if self.rng.random() < 0.7 else self.add("Mod", self.number(), "two")
        )
        return self.add("Loop", trips, "yes", vector, body=self.subgraph(formals, [carried], [going]))

    def grow(self) -> None:
        vector = self.rng.choice(self.vectors[-2:])
        makers = [
            lambda: self.add("Slice", vector, "front", self.add("Unsqueeze", self.number(), "front")),
            lambda: self.add("Cast", self.add("Range", "zero", self.number(), "one"), to=TensorProto.FLOAT),
            lambda: self.add("Tile", vector, "twice"),
            lambda: self.add("Concat", vector, self.rng.choice(self.vectors), axis=0),
            lambda: self.add("Compress", vector, self.add("Cast", self.add("Floor", vector), to=TensorProto.BOOL)),
            lambda: self.add("Unique", vector),
        ]
        if self.depth > 0:
            makers.append(lambda: self.add("Reshape", vector, "six"))
        if self.depth < 2:
            makers += [lambda: self.choose(), lambda: self.choose(), lambda: self.loop(vector)]
        self.vectors.append(self.rng.choice(makers)())

    def choose(self) -> str:
        condition = self.add("Less", self.number(), "two")
        return self.add("If", condition, then_branch=self.subgraph([], [], []), else_branch=self.subgraph([], [], []))


def make_model(seed: int) -> onnx.ModelProto:
    writer = Writer(random.Random(seed), [0], ["x"], ["k"], 0)
    for _ in range(3):
        writer.grow()
    inputs = [
        helper.make_tensor_value_info("x", TensorProto.FLOAT, [LENGTH]),
        helper.make_tensor_value_info("k", TensorProto.INT64, []),
    ]
    outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in writer.vectors[1:]]
    constants = [numpy_helper.from_array(np.array(value), name) for name, value in CONSTANTS.items()]
    graph = helper.make_graph(writer.nodes, "g", inputs, outputs, constants)
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def run_all(model: onnx.ModelProto, samples: list[dict[str, Any]]) -> list[Any]:
    """None for a run that fails."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    results: list[Any] = [None] * len(samples)
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    except Exception:  # its errors share no other base
        return results
    for index, feeds in enumerate(samples):
        try:
            results[index] = session.run(None, feeds)
        except Exception:
            continue
    return results


def judge(slotwise: Path, seed: int, folder: Path) -> str:
    model, rng = make_model(seed), np.random.default_rng(seed)
    steering = np.array(rng.integers(4))
    samples: list[dict[str, Any]] = [
        {"x": rng.uniform(0, 3, LENGTH).astype(np.float32), "k": steering} for _ in range(RUNS)
    ]
    results = run_all(model, samples)
    if results[0] is None:
        return "does not run"
    onnx.save(model, folder / "model.onnx")
    for index, (name, value) in enumerate(samples[0].items()):
        (folder / f"input_{index}.pb").write_bytes(numpy_helper.from_array(value, name).SerializeToString())
    command = [slotwise, "tensors", folder / "model.onnx", "--inputs", folder, "--effort=fast", "--json"]
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(f"seed {seed}: {done.stderr.strip()}", file=sys.stderr)
        return "refused" if done.returncode == 2 else "wrong"
    answer = json.loads(done.stdout)
    sized = {tensor["name"]: tensor for tensor in answer["tensors"]}
    for result in filter(None, results[:1] if "undersized" in answer else results):
        for output, value in zip(model.graph.output, result, strict=True):
            if judge_output(sized[output.name], "float", list(value.shape)) == "wrong":
                print(f"seed {seed}: {output.name} is {value.shape}, sized as {sized[output.name]}", file=sys.stderr)
                return "wrong"
    return "marked" if "undersized" in answer else "holds for all"


def main() -> int:
    parser = make_parser(__doc__)
    parser.add_argument("--count", type=int, default=2000)
    arguments = parser.parse_args()
    onnxruntime.set_default_logger_severity(4)
    with tempfile.TemporaryDirectory() as folder:
        counts = Counter(judge(arguments.slotwise, seed, Path(folder)) for seed in range(arguments.count))
    verdicts = ["does not run", "holds for all", "marked", "refused", "wrong"]
    print_header("models", *verdicts)
    print_row(counts.total(), *(counts[verdict] for verdict in verdicts))
    return 1 if counts["wrong"] else 0


if __name__ == "__main__":
    sys.exit(main())
