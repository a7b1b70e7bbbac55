"""Single operators: what the standard's tests leave out, and malformed nodes."""

import numpy as np
import pytest

from tests.onnx.models import BOOL, FLOAT, INT8, INT32, INT64, UINT8, model, node, shape_of

ONE, ZERO = np.float32(1), np.uint8(0)
MOST = 2**63 - 1


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


def single(op, operands, attributes, outputs=1, opset=17):
    """An operand is an input's spec, a constant as a NumPy value, or None if it is left out."""
    names = {f"x{index}": operand for index, operand in enumerate(operands)}
    constants = {name: value for name, value in names.items() if isinstance(value, np.ndarray | np.generic)}
    inputs = {name: value for name, value in names.items() if value is not None and name not in constants}
    results = " ".join(f"y{index}" for index in range(outputs))
    used = " ".join("-" if value is None else name for name, value in names.items())
    return model([node(op, used, results, **attributes)], inputs, results, constants, opset=opset)


def ints(*values):
    return np.array(values, np.int64)


def reals(*values):
    return np.array(values, np.float32)


# The operator, its operands, its attributes and the shape of each output, as ONNX Runtime gives them. It
# differs on two: it loses an element of the long Resize, and refuses the empty Reshape.
STANDARD = [
    ("MaxPool", [[1, 1, 12, 12]], {"kernel_shape": [1, 1], "strides": [2, 2], "ceil_mode": 1}, [[1, 1, 6, 6]]),
    ("MaxPool", [[1, 1, 11, 12]], {"kernel_shape": [2, 3], "strides": [2, 2], "ceil_mode": 1}, [[1, 1, 6, 6]] * 2),
    ("MaxPool", [[1, 1, 2]], {"kernel_shape": [3], "strides": [2]}, [[1, 1, 1]]),
    ("Slice", [[10], ints(3), ints(MOST), ints(0), ints(-1)], {}, [[4]]),
    ("Resize", [[16777217], None, reals(1)], {}, [[16777217]]),
    ("Resize", [[10, 3], None, reals(0.7, 1.5)], {}, [[7, 4]]),
    ("Slice", [[10], ints(-1), ints(-MOST), ints(0), ints(-3)], {}, [[4]]),
    ("Slice", [[10], ints(7), ints(3)], {}, [[0]]),
    ("Slice", [[10], ints(1), ints(MOST), ints(0), ints(MOST - 1)], {}, [[1]]),
    ("Reshape", [[0, 4, 6], ints(0, -1, 2)], {}, [[0, 12, 2]]),
    ("Conv", [[0, 4, 8, 8], ones(6, 2, 3, 3)], {"group": 2, "dilations": [2, 1]}, [[0, 6, 4, 6]]),
    ("ConvTranspose", [[1, 4, 5], ones(4, 3, 4)], {"strides": [3], "auto_pad": "SAME_UPPER"}, [[1, 3, 15]]),
    ("MatMul", [[5], [2, 3, 5, 7]], {}, [[2, 3, 7]]),
    ("Einsum", [[2, 1, 3, 4], [1, 5, 4, 6]], {"equation": "...ij, ...jk -> k...i"}, [[6, 2, 5, 3]]),
    ("Pad", [[4, 5], ints(-1, 2, 0, -3)], {}, [[3, 4]]),
    ("Range", [np.float32(0), np.float32(1), np.float32(0.3)], {}, [[4]]),
    ("NonZero", [ints(3, 0, 4)], {}, [[1, 2]]),
    ("MaxRoiPool", [[1, 3, 8, 8], ones(2, 5) * 0], {"pooled_shape": [2, 4]}, [[2, 3, 2, 4]]),
    ("Multinomial", [[2, 5]], {"sample_size": 3}, [[2, 3]]),
    ("RandomNormal", [], {"shape": [2, 3]}, [[2, 3]]),
]
BYTES = (UINT8, [1, 4, 6, 8])
QUANTISED = [BYTES, ONE, ZERO]
CACHE = [2, 2, 5, 8]
MICROSOFT = [
    (
        "Attention",
        [[2, 3, 16], ones(16, 48), ones(48), None, [2, 2, 4, 5, 4]],
        {"num_heads": 4, "unidirectional": 1},
        [[2, 3, 16], [2, 2, 4, 8, 4]],
    ),
    ("Attention", [[2, 3, 16], ones(16, 40), ones(40)], {"num_heads": 4, "qkv_hidden_sizes": [16, 16, 8]}, [[2, 3, 8]]),
    (
        "QAttention",
        [(UINT8, [2, 3, 16]), ones(16, 48, dtype=np.int8), ones(48), ONE, ONE],
        {"num_heads": 4},
        [[2, 3, 16]],
    ),
    ("MultiHeadAttention", [[2, 3, 16], [2, 7, 16], [2, 7, 24]], {"num_heads": 2}, [[2, 3, 24]]),
    ("MultiHeadAttention", [[2, 3, 16], CACHE, CACHE], {"num_heads": 2}, [[2, 3, 16]]),
    (
        "MultiHeadAttention",
        [[2, 3, 16]] * 3 + [None] * 3 + [CACHE] * 2,
        {"num_heads": 2},
        [[2, 3, 16], [2, 2, 8, 8], [2, 2, 8, 8]],
    ),
    (
        "GroupQueryAttention",
        [[2, 1, 32], [2, 1, 16], [2, 1, 16], CACHE, CACHE, np.int32([5, 5]), np.int32(6)],
        {"num_heads": 4, "kv_num_heads": 2},
        [[2, 1, 32], [2, 2, 6, 8], [2, 2, 6, 8]],
    ),
    (
        "GroupQueryAttention",
        [[2, 1, 64], None, None, CACHE, CACHE, np.int32([2, 2]), np.int32(3)],
        {"num_heads": 4, "kv_num_heads": 2},
        [[2, 1, 32], CACHE, CACHE],
    ),
    ("RotaryEmbedding", [[2, 4, 3, 8], ints(0), ones(16, 4), ones(16, 4)], {}, [[2, 4, 3, 8]]),
    ("SkipLayerNormalization", [[2, 3, 8], [1, 3, 8], ones(8)], {}, [[2, 3, 8], [2, 3, 1], [2, 3, 1], [2, 3, 8]]),
    ("SkipSimplifiedLayerNormalization", [[2, 3, 8], [2, 3, 8], ones(8)], {}, [[2, 3, 8]]),
    (
        "EmbedLayerNormalization",
        [(INT32, [2, 3]), None, ones(9, 8), ones(9, 8), None, ones(8), ones(8)],
        {},
        [[2, 3, 8], [2], [2, 3, 8]],
    ),
    ("BiasGelu", [[2, 8], ones(8)], {}, [[2, 8]]),
    (
        "MatMulNBits",
        [[2, 3, 32], ones(5, 1, 16, dtype=np.uint8), ones(5)],
        {"K": 32, "N": 5, "bits": 4, "block_size": 32},
        [[2, 3, 5]],
    ),
    (
        "GatherBlockQuantized",
        [ones(9, 16, dtype=np.uint8), (INT64, [2, 3]), ones(9, 1)],
        {"block_size": 32},
        [[2, 3, 32]],
    ),
    ("FusedMatMul", [[2, 4, 3], [2, 5, 4]], {"transA": 1, "transB": 1}, [[2, 3, 5]]),
    ("FusedMatMul", [[3, 2, 6, 4], [2, 6, 4, 5]], {"transBatchA": 1}, [[2, 6, 3, 5]]),
    ("FusedMatMul", [[4, 2, 6, 3], [2, 6, 4, 5]], {"transBatchA": 1, "transA": 1}, [[2, 6, 3, 5]]),
    ("MatMulIntegerToFloat", [(UINT8, [2, 4]), (INT8, [4, 5]), ONE, ONE], {}, [[2, 5]]),
    ("QGemm", [(UINT8, [2, 4]), ONE, ZERO, (UINT8, [5, 4]), ONE, ZERO], {"transB": 1}, [[2, 5]]),
    ("QLinearAdd", [*QUANTISED, (UINT8, [3, 1, 1, 1]), ONE, ZERO, ONE, ZERO], {}, [[3, 4, 6, 8]]),
    ("QLinearConcat", [ONE, ZERO, *QUANTISED, *QUANTISED], {"axis": 2}, [[1, 4, 12, 8]]),
    ("QLinearGlobalAveragePool", [*QUANTISED, ONE, ZERO], {"channels_last": 1}, [[1, 1, 1, 8]]),
    ("QLinearAveragePool", [*QUANTISED, ONE, ZERO], {"kernel_shape": [2, 3]}, [[1, 4, 5, 6]]),
    ("NhwcMaxPool", [BYTES], {"kernel_shape": [2, 3]}, [[1, 3, 4, 8]]),
]
SHAPES = STANDARD + [(f"com.microsoft.{op}", *rest) for op, *rest in MICROSOFT]


@pytest.mark.parametrize(("op", "operands", "attributes", "shapes"), SHAPES)
def test_shape(sizer, op, operands, attributes, shapes):
    sized = sizer.tensors(single(op, operands, attributes, len(shapes)), "--state", "none")
    assert [shape_of(sized[f"y{index}"]) for index in range(len(shapes))] == shapes


@pytest.mark.parametrize(
    ("to", "dtype", "size"), [(22, "int4", 8), (26, "int2", 4), (27, "float6e2m3", 12), (17, "float8e4m3fn", 15)]
)
def test_narrow_types_are_packed(sizer, to, dtype, size):
    sized = sizer.tensors(single("Cast", [[3, 5]], {"to": to}, opset=28))["y0"]
    assert (sized["dtype"], sized["bytes"]) == (dtype, size)


MALFORMED = [
    ("Add", [[2, 3], [4]], {}, "cannot be broadcast differ: 3 and 4"),
    ("Add", [[2], (INT64, [2])], {}, "is int64, and input 0 is float"),
    ("Add", [[2]], {}, "input 1 is missing"),
    ("Cast", [[2]], {"to": 99}, "unknown element type 99"),
    ("Concat", [[2], [2]], {}, '"axis" is missing'),
    ("Concat", [[2], [2]], {"axis": 0.5}, '"axis" must be one integer'),
    ("Concat", [[2], [2, 2]], {"axis": 0}, "has 2 axes, and needs 1"),
    ("Conv", [[1, 3, 8, 8], ones(4, 3, 3, 3)], {"strides": [0, 1]}, '"strides" holds 0'),
    ("Conv", [[1, 3, 8, 8], ones(4, 3, 3, 3)], {"pads": [1]}, '"pads" has 1 entries, not 4'),
    ("Conv", [[1, 3, 2, 2], ones(4, 3, 3, 3)], {}, "window is larger"),
    ("Conv", [[1, 5, 8, 8], ones(4, 3, 3, 3)], {}, "channels of input and weights differ: 5 and 3"),
    ("Conv", [[1, 3, 8, 8], ones(4, 3, 3, 3)], {"auto_pad": "SAME"}, 'cannot be "SAME"'),
    ("ConstantOfShape", [ints(2**40, 2**40)], {}, "overflows 64 bits"),
    ("ConstantOfShape", [ints(*[1] * 65)], {}, "more than 64 axes"),
    ("Einsum", [[2, 3]], {"equation": "ij->ik"}, "invents 'k'"),
    ("Expand", [[2], ints(-3)], {}, "the length -3"),
    ("Gather", [[], ints(0)], {}, "axis 0 is out of range for 0 axes"),
    ("GatherND", [[2], (INT64, [1, 3])], {}, "index tuple is too long"),
    ("MatMul", [[2, 3], [4, 5]], {}, "inner dimensions differ: 3 and 4; its inputs are [2, 3], [4, 5]"),
    ("Range", [np.int64(0), np.int64(5), np.int64(0)], {}, "its step is 0"),
    ("Reshape", [[2, 3], ints(4, -1)], {}, "not a multiple of 4"),
    ("Reshape", [[2, 3], ints(-1, -1)], {}, "-1 twice"),
    ("Reshape", [[2, 3], ints(7)], {}, "6 elements cannot become [7]"),
    ("Resize", [[2], None, reals(float("nan"))], {}, "a scale is nan"),
    ("Slice", [[4], ints(0), ints(2), ints(0), ints(0)], {}, "a step is 0"),
    ("Softmax", [[4]], {"axis": -MOST}, "out of range"),
    ("Squeeze", [[2, 1], ints(0)], {}, "has the length 2, not 1"),
    ("Tile", [[2**40], ints(2**40)], {}, "overflows 64 bits"),
    ("Transpose", [[2, 3]], {"perm": [1, 1]}, "axis 1 is named twice"),
    ("Where", [(BOOL, [2]), [2], (INT64, [2])], {}, "is int64"),
]


@pytest.mark.parametrize(("op", "operands", "attributes", "cause"), MALFORMED)
def test_a_malformed_node_is_named_with_its_fault(sizer, op, operands, attributes, cause):
    message = sizer.refusal(single(op, operands, attributes))
    assert f'node "y0" ({op}, opset 17)' in message
    assert cause in message


SHARING = [
    ("Reshape", [ints(-1)], {}, "views"),
    ("Cast", [], {"to": FLOAT}, "views"),
    ("Dropout", [], {}, "views"),
    ("Transpose", [], {"perm": [1, 0, 2]}, "views"),
    ("Expand", [ints(1, 1, 1, 1)], {}, "views"),
    ("Slice", [ints(0), ints(MOST), ints(1)], {}, "views"),
    ("Concat", [ones(1, 0, 64)], {"axis": 1}, "views"),
    ("Cast", [], {"to": INT32}, "inplace"),
    ("Dropout", [ONE / 2, np.bool_(True)], {}, "inplace"),
    ("Mul", [ones(64)], {}, "inplace"),
    ("Softmax", [], {}, "inplace"),
    ("LayerNormalization", [ones(64)], {}, "inplace"),
    ("Transpose", [], {"perm": [0, 2, 1]}, None),
    ("Slice", [ints(-1), ints(-MOST), ints(1), ints(-1)], {}, None),
    ("Pad", [ints(0, 1, 0, 0, -1, 0)], {}, None),
    ("Cast", [], {"to": INT64}, None),
    ("Mul", [ones(2, 1, 1)], {}, None),
    ("MatMul", [ones(64, 64)], {}, None),
]


@pytest.mark.parametrize(("op", "constants", "attributes", "least_alias"), SHARING)
def test_what_may_share_its_input(sizer, op, constants, attributes, least_alias):
    named = {f"c{index}": value for index, value in enumerate(constants)}
    nodes = [node("Neg", "x", "a"), node(op, " ".join(["a", *named]), "b", **attributes), node("ReduceMax", "b", "y")]
    made = model(nodes, {"x": [1, 64, 64]}, "y", named)
    sharing = [alias for alias in ("views", "inplace") if sizer.tensors(made, "--alias", alias)["b"]["shares"] == "a"]
    assert next(iter(sharing), None) == least_alias
