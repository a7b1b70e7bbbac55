"""Writes corpus/onnx_run. Run it as `python3 -m tests.fuzz.make_onnx_run_corpus`.

The seeds favour the operators that ONNX's backend tests lack. The faults are cut down from inputs that showed one."""

from pathlib import Path

import numpy as np

from onnx import TensorProto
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


def grouped(inputs, total, last, outputs="y k v", **attributes):
    """A GroupQueryAttention whose lengths are constants, as few random ones would fit."""
    names = [
        "q",
        "k",
        "v",
        "past_k",
        "past_v",
        "last",
        "total",
        "cos",
        "sin",
        "positions",
        "bias",
        "sinks",
        "-",
        "-",
        "q_norm",
        "k_norm",
        "valid",
    ]
    constants = {"last": np.int32(last), "total": np.array(total, np.int32)}
    given = " ".join(name if name in inputs | constants else "-" for name in names)
    made = node("com.microsoft.GroupQueryAttention", given, outputs, num_heads=2, kv_num_heads=1, **attributes)
    return model([made], inputs, outputs, constants)


CACHES, ANGLES = {"past_k": [2, 1, 5, 4], "past_v": [2, 1, 5, 4]}, {"cos": [9, 2], "sin": [9, 2]}
HALF, INT4 = TensorProto.FLOAT16, 22

SEEDS = {
    "block-gather": microsoft(
        "GatherBlockQuantized",
        [(UINT8, [3, 16]), (INT64, [2]), [3, 2], (UINT8, [3, 1])],
        bits=4,
        block_size=16,
        quantize_axis=1,
    ),
    "block-gather-int4": microsoft(
        "GatherBlockQuantized", [(INT4, [3, 20]), (INT32, [2]), [3, 2]], block_size=16, gather_axis=1
    ),
    "embedding": microsoft(
        "EmbedLayerNormalization",
        [(INT32, [2, 3])] * 2 + [[9, 4]] * 3 + [[4], [4]] + [(INT32, [2, 3])] * 2,
        outputs="y m s",
    ),
    "grouped-borrowed": grouped({"q": [2, 2, 8], "k": [2, 0, 4], "v": [2, 0, 4]} | CACHES, 5, [1, 4], "y", causal=0),
    "grouped-evicting": grouped({"q": [2, 7, 16]} | CACHES, 20, [6, 19], sliding_window_cache=1, local_window_size=3),
    "grouped-growing": grouped(
        {"q": [2, 1, 8], "k": [2, 1, 4], "v": [2, 1, 4], "bias": [1, 2, 1, 6], "sinks": [2]} | CACHES,
        6,
        [5, 2],
        "y k v s",
        qk_output=2,
        softcap=2.0,
    ),
    "grouped-padded": grouped(
        {"q": [2, 3, 16], "valid": (INT32, [2]), "positions": (INT64, [2, 3]), "q_norm": [4], "k_norm": [4]}
        | CACHES
        | ANGLES,
        5,
        [4, 2],
        do_rotary=1,
    ),
    "grouped-prompt": grouped(
        {name: (HALF, shape) for name, shape in ({"q": [2, 3, 16]} | ANGLES).items()}, 3, [2, 0], do_rotary=1
    ),
    "half-product": one("Gemm", [(HALF, [3, 5]), (HALF, [6, 5]), (HALF, [6])], transA=0, transB=1),
    "multi-head": microsoft(
        "MultiHeadAttention",
        [ROWS] * 3 + [[12], (INT32, [2, 4]), [1, 2, 3, 4]] + [[2, 2, 1, 2]] * 2,
        outputs="y k v",
        num_heads=2,
        unidirectional=1,
    ),
    "packed-row": microsoft("MatMulNBits", [[1, 90], (UINT8, [2, 3, 16]), [2, 3]], K=90, N=2, bits=4, block_size=32),
    "projected-attention": microsoft(
        "Attention", [ROWS, [4, 12], [12], (INT32, [4]), [2, 2, 2, 1, 2]], outputs="y p", num_heads=2
    ),
    "rotary": microsoft("RotaryEmbedding", [ROWS, (INT64, [1]), [9, 1], [9, 1]], num_heads=2, rotary_embedding_dim=2),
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
