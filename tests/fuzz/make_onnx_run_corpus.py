"""Writes corpus/onnx_run. Run it as `python3 -m tests.fuzz.make_onnx_run_corpus`.

The seeds favour the operators that ONNX's backend tests lack. The faults are cut down from inputs that showed one."""

from pathlib import Path

import numpy as np

from tests.fuzz.make_onnx_run_seeds import with_choices
from tests.onnx.models import INT8, INT32, INT64, UINT8, model, node, tensor

IMAGE, ROWS, VAST = [1, 2, 5, 4], [2, 3, 4], 2**56


def one(op, shapes, constants=None, outputs="y", opset=23, **attributes):
    """A node whose inputs have the shapes, or are left out where one is None; the constants follow them."""
    inputs = {f"x{i}": shape for i, shape in enumerate(shapes) if shape is not None}
    names = [f"x{i}" if shape is not None else "-" for i, shape in enumerate(shapes)] + list(constants or {})
    return model([node(op, " ".join(names), outputs, **attributes)], inputs, outputs, constants, opset=opset)


def microsoft(op, *parts, **more):
    return one(f"com.microsoft.{op}", *parts, **more)


SEEDS = {
    "attention": one("Attention", [[1, 2, 3, 4]] * 3 + [[3, 3]], is_causal=1),
    "bias-gelu": microsoft("BiasGelu", [ROWS, [4]]),
    "dynamic-product": microsoft("DynamicQuantizeMatMul", [ROWS, (INT8, [4, 5]), [5], (INT8, [5]), [5]]),
    "fast-gelu": microsoft("FastGelu", [ROWS, [4]]),
    "folded-weights": model(
        [node("Softmax", "w", "s", axis=0), node("MatMul", "x s", "p"), node("Softmax", "p", "y", axis=1)],
        {"x": ROWS},
        "y",
        {"w": np.eye(4, dtype=np.float32)},
    ),
    "fused-conv": microsoft("FusedConv", [IMAGE, [3, 2, 3, 3], [3], [1, 3, 3, 2]], activation="Relu", strides=[1, 1]),
    "fused-gemm": microsoft("FusedGemm", [[3, 4], [4, 5], [5]], activation="LeakyRelu", activation_alpha=0.5),
    "fused-product": microsoft("FusedMatMul", [ROWS, [2, 5, 4]], transA=0, transB=1, transBatchA=0, transBatchB=0),
    "gather": one("Gather", [ROWS, (INT64, [2])], axis=1),
    "integer-product": microsoft("MatMulIntegerToFloat", [(UINT8, ROWS), (INT8, [4, 5]), [], [5], (UINT8, [])]),
    "packed-product": microsoft(
        "MatMulNBits", [[2, 20], (UINT8, [3, 2, 8]), [3, 2], (UINT8, [3]), None, [3]], K=20, N=3, bits=4, block_size=16
    ),
    "quick-gelu": microsoft("QuickGelu", [ROWS], alpha=1.5),
    "recurrent": one("LSTM", [[3, 2, 5], [1, 16, 5], [1, 16, 4], None, (INT32, [2])], outputs="y h c", clip=2.0),
    "resize": one("Resize", [IMAGE, None], {"scales": [1.0, 1.0, 2.0, 0.5]}, mode="cubic", antialias=1),
    "skip-normalization": microsoft("SkipLayerNormalization", [ROWS, ROWS, [4], [4], [4]], outputs="y m d s"),
    "skip-simplified": microsoft("SkipSimplifiedLayerNormalization", [ROWS, ROWS, [4], [4]], outputs="y m d s"),
    "slice": one("Slice", [ROWS], {"starts": [2], "ends": [0], "axes": [1], "steps": [-1]}),
    "tensor": tensor("x", np.arange(6, dtype=np.int16).reshape(2, 3)).SerializeToString(),
}

FAULTS = {
    "task-without-a-kernel": one("NonZero", [[0, 3]]),
    "unwritten-output": one("RMSNormalization", [ROWS, [4]], outputs="y d extra"),
    "vast-pool": one("AveragePool", [IMAGE], kernel_shape=[46340, 46340], auto_pad="SAME_UPPER"),
    "vast-empty-batch": one("BatchNormalization", [[VAST, 2, 0]] + [[2]] * 4, outputs="y m v", training_mode=1),
    "vast-empty-grid": one("ConvTranspose", [[1, 0, VAST], [0, 1, 1]], output_shape=[3]),
    "vast-empty-queries": one("Attention", [[1, VAST, 0, 4], [1, 1, 2, 4], [1, 1, 2, 4]], outputs="y k v"),
}

if __name__ == "__main__":
    folder = Path(__file__).parent / "corpus" / "onnx_run"
    folder.mkdir(exist_ok=True)
    for name, content in (SEEDS | FAULTS).items():
        (folder / name).write_bytes(with_choices(content))
