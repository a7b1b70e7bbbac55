"""Operators whose usual kernels take memory that the graph does not declare."""

import pytest

from tests.onnx.models import INT32, UINT8, model, node

MIB = 1 << 20
TOKENS = [2, 512, 64]
CACHE = [2, 4, 1536, 16]
IMAGE = [3, 16, 128, 128]
CASES = [
    (node("Attention", "x x x - p p", "y", q_num_heads=4, kv_num_heads=4), {"x": TOKENS, "p": CACHE}, 32 * MIB),
    (node("com.microsoft.MultiHeadAttention", "x x x", "y", num_heads=4), {"x": TOKENS}, 8 * MIB),
    (node("com.microsoft.Attention", "x w", "y", num_heads=4), {"x": TOKENS, "w": [64, 192]}, 8.75 * MIB),
    (
        node("com.microsoft.GroupQueryAttention", "x x x p p n total", "y", num_heads=4, kv_num_heads=4),
        {"x": TOKENS, "p": CACHE, "n": (INT32, [2]), "total": (INT32, [])},
        24 * MIB,
    ),
    (node("Conv", "x w", "y", pads=[1] * 4), {"x": IMAGE, "w": [8, 16, 3, 3]}, 9 * MIB),
    (node("Conv", "x w", "y"), {"x": IMAGE, "w": [8, 16, 1, 1]}, 0),
    (node("ConvTranspose", "x w", "y", strides=[2, 2]), {"x": IMAGE, "w": [16, 8, 2, 2]}, 2 * MIB),
    (node("Einsum", "x x", "y", equation="bik,bjk->bij"), {"x": TOKENS}, 2.5 * MIB),
    (node("LSTM", "x w w", "y", hidden_size=64), {"x": TOKENS, "w": [1, 256, 64]}, MIB),
    (
        node("com.microsoft.MatMulNBits", "x w s", "y", K=64, N=8192, bits=4, block_size=64),
        {"x": TOKENS, "w": (UINT8, [8192, 1, 32]), "s": [8192]},
        2 * MIB,
    ),
    (node("MatMul", "x w", "y"), {"x": TOKENS, "w": [64, 8192]}, 0),
]


@pytest.mark.parametrize(("step", "inputs", "expected"), CASES, ids=[case[0].op_type for case in CASES])
def test_each_is_named_with_its_size(cli, sizer, step, inputs, expected):
    named = cli.json("size", sizer.path(model([step], inputs, "y", opset=23)))["undeclared_workspace"]
    assert [(entry["task"], entry["bytes"]) for entry in named] == ([("y", expected)] if expected else [])


def test_attention_is_named_though_the_heap_is_empty(cli, root):
    printed = cli("size", root / "tests/onnx/files/attention.onnx", "--dim=seq=4096").stdout
    assert "Attention may take 512 MiB" in printed
