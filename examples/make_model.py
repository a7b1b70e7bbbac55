"""Writes model.onnx, the README's example: a small residual image classifier with a symbolic batch."""

from pathlib import Path

import numpy as np

import onnx
from onnx import TensorProto, helper, numpy_helper

CHANNELS, SIDE, CLASSES = 8, 32, 10
WEIGHTS = {
    "stem.weight": (CHANNELS, 3, 3, 3),
    "conv1.weight": (CHANNELS, CHANNELS, 3, 3),
    "conv2.weight": (CHANNELS, CHANNELS, 3, 3),
    "head.weight": (CLASSES, CHANNELS * 4 * 4),
    "head.bias": (CLASSES,),
}


def node(op: str, inputs: list[str], output: str, **attributes: int | list[int]) -> onnx.NodeProto:
    made = helper.make_node(op, inputs, [output], name=f"{op}_{output}")
    made.attribute.extend(helper.make_attribute(name, value) for name, value in attributes.items())
    return made


def build() -> onnx.ModelProto:
    random = np.random.default_rng(0)
    weights = [
        numpy_helper.from_array(random.normal(0, 0.1, shape).astype(np.float32), name)
        for name, shape in WEIGHTS.items()
    ]
    nodes = [
        node("Conv", ["image", "stem.weight"], "stem", pads=[1] * 4),
        node("Relu", ["stem"], "features"),
        node("Conv", ["features", "conv1.weight"], "conv1", pads=[1] * 4),
        node("Relu", ["conv1"], "hidden"),
        node("Conv", ["hidden", "conv2.weight"], "conv2", pads=[1] * 4),
        node("Add", ["features", "conv2"], "residual"),
        node("MaxPool", ["residual"], "pooled", kernel_shape=[SIDE // 4] * 2, strides=[SIDE // 4] * 2),
        node("Flatten", ["pooled"], "flat"),
        node("Gemm", ["flat", "head.weight", "head.bias"], "logits", transB=1),
        node("Softmax", ["logits"], "probabilities"),
    ]
    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, ["batch", 3, SIDE, SIDE])
    result = helper.make_tensor_value_info("probabilities", TensorProto.FLOAT, ["batch", CLASSES])
    graph = helper.make_graph(nodes, "classifier", [image], [result], weights)
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


if __name__ == "__main__":
    model = build()
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, Path(__file__).with_name("model.onnx"))
