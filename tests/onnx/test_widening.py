"""A fold that widens a weight is a task just before its first reader, so the weight stays narrow."""

import json

import numpy as np
import pytest

from tests.onnx.models import BOOL, INT64, function, graph, model, node, tensor

WIDTH = 128
WIDE_BYTES = 4 * WIDTH * WIDTH
LAYERS = 6
RANDOM = np.random.default_rng(0)
CODES = {f"q{i}": RANDOM.integers(-9, 9, (WIDTH, WIDTH), np.int8) for i in range(LAYERS)} | {"scale": 0.01}
X = {"h0": [1, WIDTH]}


def dequantise(i):
    return [node("DequantizeLinear", f"q{i} scale", f"w{i}")]


def cast_and_scale(i):
    return [
        node("Transpose", f"q{i}", f"t{i}"),
        node("Cast", f"t{i}", f"c{i}", to=1),
        node("Mul", f"c{i} scale", f"m{i}"),
        node("Transpose", f"m{i}", f"w{i}"),
    ]


def widened(widen=dequantise):
    return [each for i in range(LAYERS) for each in widen(i)]


def layers(op="MatMul", prefix="h"):
    return [node(op, f"{prefix if i else 'h'}{i} w{i}", f"{prefix}{i + 1}") for i in range(LAYERS)]


def total(cli, sizer, made, *options):
    return cli.json("size", sizer.path(made), *options)["total"]


def save_run(write, made):
    x = RANDOM.standard_normal((1, WIDTH)).astype(np.float32)
    y = x
    for i in range(LAYERS):
        y = y @ (CODES[f"q{i}"].astype(np.float32) * np.float32(0.01))
    folder = write(made, "model.onnx").parent
    (folder / "test_data_set_0").mkdir()
    write(tensor("h0", x).SerializeToString(), "test_data_set_0/input_0.pb")
    write(tensor(f"h{LAYERS}", y).SerializeToString(), "test_data_set_0/output_0.pb")
    return folder


@pytest.mark.parametrize("options", [[], ["--mode=balanced"], ["--mode=parallel"], ["--reorder"]])
def test_sixteen_mebibytes_of_codes_take_twenty(cli, root, options):
    sized = cli.json("size", root / "tests/onnx/files/quantised.onnx", *options)["total"]
    assert sized["weight_bytes"] == (16 << 20) + 4 and sized["folded_bytes"] == 0
    assert 20 << 20 < sized["bytes"] <= 21 << 20


@pytest.mark.parametrize("widen", [dequantise, cast_and_scale])
def test_one_weight_is_wide_at_a_time_and_the_result_is_right(cli, sizer, write, widen):
    made = model(widened(widen) + layers(), X, f"h{LAYERS}", CODES)
    sized = total(cli, sizer, made)
    assert sized["weight_bytes"] + sized["folded_bytes"] == LAYERS * WIDTH * WIDTH + 4
    assert sizer.sizes(made)["heap_bytes"] < 2.1 * WIDE_BYTES
    tasks = [task["name"] for task in json.loads(cli("dump", sizer.path(made)).stdout)["tasks"]]
    assert all(tasks.index(f"w{i}") + 1 == tasks.index(f"h{i + 1}") for i in range(LAYERS))
    assert cli.json("check", save_run(write, made))["ok"]


@pytest.mark.parametrize("inside", [False, True])
def test_a_call_widens_its_own_weights(cli, sizer, write, inside):
    names = " ".join(CODES if inside else (f"w{i}" for i in range(LAYERS)))
    product = function("Product", "a b", "c", [node("MatMul", "a b", "p"), node("Identity", "p", "c")])
    whole = function("Whole", f"h0 {names}", f"h{LAYERS}", (widened() if inside else []) + layers("local.Product"))
    nodes = ([] if inside else widened()) + [node("local.Whole", f"h0 {names}", f"h{LAYERS}")]
    made = model(nodes, X, f"h{LAYERS}", CODES, functions=[product, whole])
    for mode in ("tight", "parallel"):
        assert WIDE_BYTES < sizer.sizes(made, "--mode", mode)["heap_bytes"] < 1.1 * WIDE_BYTES
    assert cli.json("check", save_run(write, made))["ok"]


def test_two_calls_may_read_one_wide_weight(cli, sizer):
    product = function("Product", "a b", "c", [node("MatMul", "a b", "c")])
    nodes = [*dequantise(0), node("local.Product", "h0 w0", "h1"), node("local.Product", "h1 w0", "y")]
    made = model(nodes, X, "y", CODES, functions=[product])
    assert sizer.sizes(made)["tasks"] == 3
    assert cli.json("verify", sizer.path(made))["safe"]


def test_each_branch_widens_for_itself(cli, sizer):
    branches = {f"{name}_branch": graph(layers(prefix=name), {}, f"{name}{LAYERS}") for name in ("then", "else")}
    made = model([*widened(), node("If", "c", "y", **branches)], X | {"c": (BOOL, [])}, "y", CODES)
    sized = sizer.sizes(made)
    assert sized["tasks"] == 3 + 4 * LAYERS and WIDE_BYTES < sized["heap_bytes"] < 1.1 * WIDE_BYTES
    assert total(cli, sizer, made)["folded_bytes"] == 0


def test_a_loop_body_widens_on_every_trip(cli, sizer):
    body = graph([node("Identity", "go", "on"), node("MatMul", "h w0", "next")], "i go h", "on next")
    nodes = [*dequantise(0), node("MatMul", "h0 w0", "h1"), node("Loop", "n - h1", "y", body=body)]
    made = model(nodes, X | {"n": (INT64, [])}, "y", CODES)
    kernels = [task["kernel"] for task in json.loads(cli("dump", sizer.path(made)).stdout)["tasks"]]
    assert kernels.count("DequantizeLinear") == 2
    assert kernels.index("Loop") < kernels.index("DequantizeLinear", 1)


@pytest.mark.parametrize(
    ("nodes", "weight", "kind"),
    [
        ([node("Cast", "k", "w", to=1)], np.ones((WIDTH, WIDTH), np.float16), "temp"),
        ([node("Tile", "k twice", "w")], np.ones((WIDTH, WIDTH), np.float32), "temp"),
        ([node("Expand", "k many", "w")], np.ones((WIDTH, WIDTH), np.float32), "temp"),
        ([node("Transpose", "k", "w")], np.ones((WIDTH, WIDTH), np.float32), "folded"),
        ([node("Cast", "k", "w", to=1)], np.ones(8, np.int8), "folded"),
        ([node("Tile", "k twice", "w")], np.ones((1, WIDTH), np.float32), "folded"),
        ([node("Cast", "k", "c", to=1), node("ReduceSum", "c", "w")], np.ones((WIDTH, WIDTH), np.int8), "folded"),
        ([node("Cast", "k", "c", to=11), node("Cast", "c", "w", to=1)], np.ones((WIDTH, WIDTH), np.float32), "folded"),
        ([node("ConstantOfShape", "many", "c"), node("Cast", "c", "w", to=1)], 0.0, "folded"),
    ],
)
def test_only_what_leaves_a_large_weight_wider_is_a_task(sizer, nodes, weight, kind):
    constants = {"k": weight, "twice": [2, 1], "many": [3, WIDTH, WIDTH]}
    made = model([*nodes, node("Add", "x w", "y")], {"x": [1]}, "y", constants)
    assert sizer.tensors(made)["w"]["kind"] == kind


def test_a_weight_that_only_its_transposed_copy_stands_for_does_not_count(cli, sizer):
    nodes = [node("Transpose", "w", "t"), node("MatMul", "x t", "y")]
    sized = total(cli, sizer, model(nodes, {"x": [1, 256]}, "y", {"w": np.ones((1024, 256), np.float32)}))
    assert (sized["weight_bytes"], sized["folded_bytes"]) == (0, 1 << 20)
