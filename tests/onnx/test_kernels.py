"""What the standard's small tests leave out: tiles and blocks, work in place, bad data and refusals."""

import itertools
import math

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from onnx import mapping, numpy_helper
from tests.onnx.models import model, node, tensor

RANDOM = np.random.default_rng(0)


def floats(*shape):
    return RANDOM.standard_normal(shape).astype(np.float32)


@pytest.fixture
def check(cli, tmp_path):
    """Runs nodes on the named arrays, and compares "y"."""

    def run(nodes, inputs, y, *options, expect=0, **more):
        data = tmp_path / "test_data_set_0"
        data.mkdir(exist_ok=True)
        arrays = {name: numpy_helper.to_array(tensor(name, value)) for name, value in inputs.items()}
        specs = {name: (mapping.NP_TYPE_TO_TENSOR_TYPE[x.dtype], list(x.shape)) for name, x in arrays.items()}
        (tmp_path / "model.onnx").write_bytes(model(nodes, specs, "y", **more))
        for index, (name, value) in enumerate(arrays.items()):
            (data / f"input_{index}.pb").write_bytes(tensor(name, value).SerializeToString())
        (data / "output_0.pb").write_bytes(tensor("y", y).SerializeToString())
        return cli("check", tmp_path, *options, expect=expect).stderr

    return run


def convolve(x, w, pad, stride):
    padded = np.pad(x, [(0, 0), (0, 0), (pad, pad), (pad, pad)])
    patches = sliding_window_view(padded, w.shape[2:], (2, 3))[:, :, ::stride, ::stride]
    return np.einsum("ncyxij,fcij->nfyx", patches, w)


@pytest.mark.parametrize("stride", [1, 2])
def test_a_convolution_of_several_tiles(check, stride):
    x, w = floats(2, 40, 47, 43), floats(3, 40, 3, 3)
    check([node("Conv", "x w", "y", pads=[1] * 4, strides=[stride] * 2)], {"x": x, "w": w}, convolve(x, w, 1, stride))


def test_a_transposed_convolution_of_several_tiles(check):
    x, w = floats(1, 3, 30, 31), floats(3, 40, 3, 3)
    check([node("ConvTranspose", "x w", "y")], {"x": x, "w": w}, convolve(x, w.swapaxes(0, 1)[..., ::-1, ::-1], 2, 1))


@pytest.mark.parametrize(
    ("attributes", "activate"),
    [
        ({}, lambda y: y),
        ({"activation": "Relu"}, lambda y: y.clip(0)),
        ({"activation": "Clip", "activation_params": [-1.0, 2.0]}, lambda y: y.clip(-1, 2)),
        ({"activation": "HardSigmoid", "activation_params": [0.125, 0.25]}, lambda y: (y / 8 + 0.25).clip(0, 1)),
    ],
)
def test_a_fused_convolution_adds_and_then_activates(check, attributes, activate):
    x, w, z = floats(2, 3, 6, 5), floats(4, 3, 3, 3), floats(2, 4, 4, 3)
    fused = node("com.microsoft.FusedConv", "x w - z", "y", **attributes)
    check([fused], {"x": x, "w": w, "z": z}, activate(convolve(x, w, 0, 1) + z))
    assert "must broadcast" in check([fused], {"x": x, "w": w, "z": x}, z, expect=2)


@pytest.mark.parametrize("dilation", [1, 2, 7])
@pytest.mark.parametrize("stride", [1, 3, 8])
def test_a_pool_that_lies_mostly_in_its_padding_meets_every_element(check, stride, dilation):
    x, reach = floats(1, 2, 3, 2, 4), 3 * dilation + 1
    padded = np.pad(x, [(0, 0)] * 2 + [(reach - 1, reach - 2)] * 3)
    windows = sliding_window_view(padded, [reach] * 3, (2, 3, 4))
    y = windows[:, :, ::stride, ::stride, ::stride, ::dilation, ::dilation, ::dilation].mean((5, 6, 7))
    window = {"kernel_shape": [4] * 3, "strides": [stride] * 3, "dilations": [dilation] * 3}
    pool = node("AveragePool", "x", "y", pads=[reach - 1] * 3 + [reach - 2] * 3, count_include_pad=1, **window)
    check([pool], {"x": x}, y, opset=19)


def test_a_pool_of_billions_of_taps_visits_only_those_in_its_image(check):
    x = floats(1, 1, 300, 4)
    pool = node("MaxPool", "x", "y", kernel_shape=[46340, 46340], auto_pad="SAME_UPPER")
    check([pool], {"x": x}, np.full_like(x, x.max()))


def test_a_fused_gemm_activates(check):
    def fused(activation):
        return [node("com.microsoft.FusedGemm", "a b", "y", activation=activation, activation_alpha=0.5)]

    inputs = {"a": floats(3, 4), "b": floats(4, 5)}
    y = inputs["a"] @ inputs["b"]
    check(fused("LeakyRelu"), inputs, np.maximum(y, y / 2))
    assert 'activation "ScaledTanh"' in check(fused("ScaledTanh"), inputs, y, expect=2)


@pytest.mark.parametrize("rows", [1, 4])
@pytest.mark.parametrize("flags", ["", "transA", "transB", "transBatchA transB", "transA transBatchA transBatchB"])
def test_a_fused_product_reads_its_operands_in_any_order(check, flags, rows):
    def stored(matrices, side):
        turned = matrices.swapaxes(-1, -2) if f"trans{side}" in flags.split() else matrices
        return np.moveaxis(turned, -2, 0) if f"transBatch{side}" in flags.split() else turned

    a, b = floats(2, 3, rows, 5), floats(2, 1, 5, 6)
    fused = node("com.microsoft.FusedMatMul", "a b", "y", alpha=0.5, **dict.fromkeys(flags.split(), 1))
    check([fused], {"a": stored(a, "A"), "b": stored(b, "B")}, a @ b / 2)


def test_a_quantised_product_gives_floats(check):
    a, b = RANDOM.integers(0, 256, (2, 3, 4), np.uint8), RANDOM.integers(-128, 128, (4, 5), np.int8)
    a[0, 0, :2] = 0, 255
    x = (a.astype(np.float32) - 100) / 64
    inputs = {"x": x, "a": a, "b": b, "s": 1 / 64, "z": np.uint8(100), "t": floats(5), "u": b[0], "c": floats(5)}
    y = x @ (b.astype(np.float32) - b[0]) * inputs["t"] + inputs["c"]
    check([node("com.microsoft.MatMulIntegerToFloat", "a b s t z u c", "y")], inputs, y)
    dynamic = [node("com.microsoft.DynamicQuantizeMatMul", "x b t u c", "y")]
    check(dynamic, inputs, y)
    assert "scales or biases" in check(dynamic, {**inputs, "c": floats(4)}, y, expect=2)


@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize("zero_points", ["-", "packed", "real"])
def test_a_product_with_packed_weights(check, bits, zero_points):
    def pack(codes):
        digits = np.unpackbits(codes[..., None], -1, bits, "little")
        return np.packbits(digits.reshape(len(codes), -1), -1, "little")

    codes, zeros = (RANDOM.integers(0, 2**bits, (70, length), np.uint8) for length in (48, 3))
    a, scales, bias = floats(2, 3, 40), floats(70, 3) / 2**bits, floats(70)
    centres = 2 ** (bits - 1) if zero_points == "-" else zeros.repeat(16, 1)
    y = a @ ((codes.astype(np.float32) - centres) * scales.repeat(16, 1))[:, :40].T + bias
    inputs = {"a": a, "b": pack(codes), "s": scales, "packed": pack(zeros), "real": zeros.astype(np.float32), "c": bias}
    nodes = [node("com.microsoft.MatMulNBits", f"a b s {zero_points} - c", "y", K=40, N=70, bits=bits, block_size=16)]
    check(nodes, inputs, y)
    assert "do not fit" in check(nodes, {**inputs, "s": scales[1:]}, y, expect=2)


@pytest.mark.parametrize(
    ("corners", "xs", "ys"), [(0, [-0.75, -0.25, 0.25, 0.75], [-0.5, 0.5]), (1, [-1, -1 / 3, 1 / 3, 1], [-1, 1])]
)
def test_an_affine_grid(check, corners, xs, ys):
    theta = floats(2, 2, 3)
    y = np.einsum("nij,yxj->nyxi", theta, [[(x, y, 1) for x in xs] for y in ys]).astype(np.float32)
    nodes = [node("AffineGrid", "theta size", "y", align_corners=corners)]
    check(nodes, {"theta": theta, "size": [2, 1, 2, 4]}, y, opset=20)
    assert "must be [2, 2, 3]" in check(nodes, {"theta": floats(2, 2, 2), "size": [2, 1, 2, 4]}, y, expect=2, opset=20)


def test_patches_are_added_back_into_their_image(check):
    patches = floats(2, 3, 2, 3, 4, 3)
    padded = np.zeros((2, 3, 6, 7), np.float32)
    for i, j in np.ndindex(2, 3):
        padded[..., 2 * i : 2 * i + 4, j : j + 5 : 2] += patches[:, :, i, j]
    nodes = [node("Col2Im", "x image block", "y", dilations=[2, 1], strides=[1, 2], pads=[1, 0, 0, 1])]
    inputs = {"x": patches.reshape(2, 18, 12), "image": [5, 6], "block": [2, 3]}
    check(nodes, inputs, padded[..., 1:, :-1], opset=18)
    assert "not the patches" in check(
        nodes, {**inputs, "x": floats(2, 18, 11)}, padded[..., 1:, :-1], expect=1, opset=18
    )


@pytest.mark.parametrize(("parts", "bins", "operands"), [(1, 4, "window"), (1, 7, "- frame"), (2, 7, "window frame")])
def test_a_short_time_fourier_transform(check, parts, bins, operands):
    x, window = floats(2, 20, parts), floats(7)
    frames = sliding_window_view(x @ np.array([1, 1j])[:parts], 7, 1)[:, ::3] * (window if "window" in operands else 1)
    spectra = np.fft.fft(frames)[..., :bins]
    y = np.stack([spectra.real, spectra.imag], -1).astype(np.float32)
    nodes = [node("STFT", f"x step {operands}", "y", onesided=int(bins < 7))]
    check(nodes, {"x": x, "step": 3, "window": window, "frame": 7}, y)


def test_integer_products_are_exact_past_the_precision_of_float(check):
    a, b = RANDOM.integers(200, 256, (260, 1100), np.uint8), RANDOM.integers(100, 128, (1100, 300), np.int8)
    zeros = RANDOM.integers(-128, -100, 300, np.int8)
    y = a.astype(np.float64) @ (b.astype(np.float64) - zeros)
    assert y.min() > 2**24
    check([node("MatMulInteger", "a b - z", "y")], {"a": a, "b": b, "z": zeros}, y.astype(np.int32))


def softmax(x, axis=-1):
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def test_attention_over_several_tiles_with_a_cache_and_shared_heads(check):
    q, k, v, old_k, old_v = floats(1, 4, 150, 8), *floats(2, 1, 2, 150, 8), *floats(2, 1, 2, 9, 8)
    keys, values = (np.concatenate(pair, 2).repeat(2, 1) for pair in [(old_k, k), (old_v, v)])
    scores = np.where(np.tri(150, 159, 9), q @ keys.swapaxes(2, 3) / math.sqrt(8), -np.inf)
    inputs = {"q": q, "k": k, "v": v, "pk": old_k, "pv": old_v}
    check([node("Attention", "q k v - pk pv", "y", is_causal=1)], inputs, softmax(scores) @ values, opset=23)


X, SCALE = floats(3, 4, 22), floats(22)
ERF = np.vectorize(math.erf, otypes=[np.float32])


def standardise(x, epsilon):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + epsilon)


@pytest.mark.parametrize(
    ("step", "y"),
    [
        (node("Softmax", "t", "r", axis=1), softmax(X, 1)),
        (node("LogSoftmax", "t", "r"), np.log(softmax(X))),
        (node("LayerNormalization", "t s", "r"), standardise(X, 1e-5) * SCALE),
        (node("CumSum", "t one", "r", exclusive=1), X.cumsum(1) - X),
        (node("Trilu", "t one", "r"), np.triu(X, 1)),
        (node("Sum", "s x t", "r"), SCALE + 2 * X),
        (node("Div", "s t", "r"), SCALE / X),
        (node("SwiGLU", "x t", "r"), X * X / (1 + np.exp(-X))),
        (node("com.microsoft.BiasGelu", "t s", "r"), (X + SCALE) / 2 * (1 + ERF((X + SCALE) / math.sqrt(2)))),
        (node("com.microsoft.SkipLayerNormalization", "x t s s s", "r"), (standardise(2 * X + SCALE, 0) + 1) * SCALE),
    ],
    ids=lambda value: getattr(value, "op_type", ""),
)
def test_an_output_may_lie_on_its_input(cli, tmp_path, check, step, y):
    nodes = [node("Abs", "x", "a"), node("Min", "a x", "t"), step, node("Neg", "r", "y")]
    check(nodes, {"x": X, "s": SCALE}, -y, constants={"one": 1})
    placed = {entry["name"]: entry["offset"] for entry in cli.json("tensors", tmp_path / "model.onnx")["tensors"]}
    assert placed["r"] == placed["t"]


@pytest.mark.parametrize(
    ("op", "exact"), [("Exp", np.exp), ("Tanh", np.tanh), ("Erf", ERF), ("Sigmoid", lambda x: 1 / (1 + np.exp(-x)))]
)
def test_the_vectorised_functions_are_accurate_everywhere(check, op, exact):
    sizes = np.concatenate([np.geomspace(1e-20, 200, 3000), np.linspace(0, 90, 9000), [1e38, np.inf, np.nan]])
    x = np.concatenate([sizes, -sizes]).astype(np.float32)
    with np.errstate(over="ignore"):
        y = exact(x.astype(np.float64)).astype(np.float32)
    check([node(op, "x", "y")], {"x": x}, y, "--rtol", "2e-6", "--atol", "3e-38")


def test_half_floats_are_widened(check):
    a, b = floats(5, 40).astype(np.float16), floats(40, 3).astype(np.float16)
    check([node("MatMul", "a b", "y")], {"a": a, "b": b}, (a.astype(np.float32) @ b).astype(np.float16))


def test_a_call_too_large_for_the_stack(check):
    check([node("Concat", "x " * 300, "y", axis=1)], {"x": X}, np.tile(X, (1, 300, 1)))


def test_large_integers_are_computed_and_compared_exactly(check):
    x = np.array([2**63, 2**62], np.uint64)
    mean = np.array([3 * 2**61], np.uint64)
    check([node("ReduceMean", "x", "y")], {"x": x}, mean)
    message = check([node("ReduceMean", "x", "y")], {"x": x}, mean + np.uint64(1), expect=1)
    assert f"is {3 * 2**61}, not {3 * 2**61 + 1}," in message


def test_a_task_needs_a_kernel_even_if_its_result_is_empty(check):
    nodes, y = [node("NonZero", "x", "y")], np.zeros((2, 0), np.int64)
    check(nodes, {}, y, constants={"x": floats(0, 3)})
    assert "cannot run: NonZero" in check(nodes, {"x": floats(0, 3)}, y, expect=2)


def test_empty_tensors(check):
    check([node("MatMul", "a b", "y")], {"a": floats(2, 0), "b": floats(0, 3)}, np.zeros((2, 3), np.float32))
    check([node("Softmax", "a", "y")], {"a": floats(2, 0)}, floats(2, 0))


def test_an_output_that_is_folded_or_an_input_is_compared_too(check):
    assert "is 22, not 21" in check([node("Shape", "x", "y")], {"x": X}, [3, 4, 21], expect=1)
    check([node("Shape", "x", "y")], {"x": X}, [3, 4, 22])
    check([], {"y": X}, -X, expect=1)
    check([], {"y": X}, X)


ROWS = np.arange(6, dtype=np.float32).reshape(3, 2)


@pytest.mark.parametrize(
    ("step", "good", "y", "bad"),
    [
        (node("Gather", "x i", "y"), [-3], ROWS[:1], [3]),
        (node("Gather", "x i", "y"), [2], ROWS[2:], [-(2**63)]),
        (node("GatherElements", "x i", "y"), [[2, 0]], [[4.0, 1.0]], [[0, -4]]),
        (node("GatherND", "x i", "y"), [[2, 1]], [5.0], [[2, 2]]),
        (node("ScatterND", "x i x", "y"), [[2], [1], [0]], ROWS[::-1], [[0], [1], [2**40]]),
        (node("ScatterElements", "x i x", "y", axis=1), [[1, 0]] * 3, ROWS[:, ::-1], [[1, 2]] * 3),
        (node("CumSum", "x i", "y"), 0, ROWS.cumsum(0), 2),
        (node("ReverseSequence", "x i", "y"), [3, 3], ROWS[::-1], [3, 4]),
        (node("Div", "i i", "y"), [7], [1], [0]),
    ],
    ids=lambda value: getattr(value, "op_type", ""),
)
def test_a_bad_value_is_a_failure_of_its_kernel(check, step, good, y, bad):
    check([step], {"x": ROWS, "i": good}, y)
    assert f'task "y" failed in kernel "{step.op_type}"' in check([step], {"x": ROWS, "i": bad}, y, expect=1)


def test_all_that_cannot_run_is_listed_before_anything_runs(check):
    inputs = {"x": floats(2, 2), "d": np.ones((2, 2)), "i": [9]}
    failing = [node("Gather", "x i", "y")]
    assert "failed in kernel" in check(failing, inputs, floats(1, 2), expect=1)
    others = [
        node("Det", "x", "a"),
        node("Softmax", "d", "b"),
        node("LpNormalization", "x", "c", p=3),
        node("NonZero", "x", "e"),
        node("Neg", "e", "f"),
        node("local.Strange", "x", "g"),
    ]
    message = check(failing + others, inputs, floats(1, 2), expect=2, declared={"g": [2]})
    assert "cannot run: Det, Softmax, LpNormalization, NonZero, local.Strange;" in message
    assert all(cause in message for cause in ["no kernel", "on double", "p = 3", "depends on data", "unknown"])
    assert "failed in kernel" not in message


def test_a_constant_needs_a_kernel_only_if_it_is_read(check):
    constants = {"w": floats(2, 2)}
    check([node("Det", "w", "d"), node("Neg", "x", "y")], {"x": X}, -X, constants=constants)
    nodes = [node("Det", "w", "d"), node("Add", "x d", "y")]
    assert "cannot run: Det" in check(nodes, {"x": X}, X, expect=2, constants=constants)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize(
    ("rows", "depth", "columns"), [(1, 2055, 7), (3, 9, 2055), (4, 0, 3), (5, 1, 1), (260, 259, 258)]
)
@pytest.mark.parametrize("turned", ["", "transA", "transB", "transA transB"])
def test_products_of_few_rows_and_of_several_tiles(check, dtype, rows, depth, columns, turned):
    a, b, c = (x.astype(dtype) / 4 for x in (floats(rows, depth), floats(depth, columns), floats(columns)))
    y = a.astype(np.float64) @ b
    inputs = {"a": a.T if "A" in turned else a, "b": b.T if "B" in turned else b, "c": c}
    gemm = node("Gemm", "a b c", "y", alpha=0.5, beta=2.0, **dict.fromkeys(turned.split(), 1))
    check([gemm], inputs, (y / 2 + 2 * c).astype(dtype))
    if not turned:
        check([node("MatMul", "a b", "y")], inputs, y.astype(dtype))


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_a_transposition_of_several_tiles(check, order):
    x = RANDOM.integers(0, 30000, (3, 35, 261), np.int16)
    check([node("Transpose", "x", "y", perm=order)], {"x": x}, x.transpose(order))
