"""Reading files, folding and functions."""

import json

import numpy as np
import pytest

import onnx
from onnx import helper
from tests.onnx.models import FLOAT, INT64, external, function, model, node, reshaped_by


def test_the_example_is_sized_for_three_batches(cli, root):
    graphs = cli.json("size", root / "examples/model.onnx", "--dim=batch=1,4,8")["graphs"]
    assert [entry["heap_bytes"] for entry in graphs] == [batch * 3 * 8 * 32 * 32 * 4 for batch in (1, 4, 8)]


def test_weights_need_not_be_there(sizer):
    made = model(
        [node("MatMul", "x w", "y")], {"x": [2, 1 << 16]}, "y", {"w": external("w", "gone", [1 << 16] * 2, FLOAT)}
    )
    assert sizer.sizes(made)["weight_bytes"] == 1 << 34


def test_shapes_are_found_between_large_embedded_weights(sizer):
    constants, nodes = {}, []
    for layer in range(8):
        constants |= {f"w{layer}": np.zeros(1 << 19, np.float32), f"s{layer}": [1 << layer, -1]}
        nodes += [node("Add", f"x w{layer}", f"a{layer}"), node("Reshape", f"a{layer} s{layer}", f"y{layer}")]
    sized = sizer.tensors(model(nodes, {"x": [1]}, "y7", constants))
    assert [sized[f"y{layer}"]["shape"][0] for layer in range(8)] == [1 << layer for layer in range(8)]


def test_a_tensor_must_hold_what_its_shape_says(sizer):
    assert sizer.tensors(reshaped_by(helper.make_tensor("shape", INT64, [2], [-1, 2])))["y"]["shape"] == [3, 2]
    short = onnx.TensorProto(name="shape", data_type=INT64, dims=[2], int64_data=[6])
    assert "holds 8 bytes, and its shape needs 16" in sizer.refusal(reshaped_by(short))


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ({"dims": [2], "raw_data": bytes(8)}, None),
        ({"dims": [2], "float_data": [1, 2]}, None),
        ({"dims": [1 << 40]}, None),
        ({"dims": [1 << 40], "raw_data": bytes(8)}, "holds 8 bytes, and its shape needs 4398046511104"),
        ({"dims": [1 << 29], "float_data": [1, 2]}, "holds 8 bytes, and its shape needs 2147483648"),
        ({"dims": [-2]}, "negative dimension"),
        ({"dims": [1 << 32, 1 << 32]}, "overflows 64 bits"),
        ({"dims": [1 << 32, 0, 1 << 32]}, "overflows 64 bits"),
        ({"dims": [1 << 62]}, "overflows 64 bits"),
        ({"dims": [1] * 65}, "SW_MAX_RANK"),
    ],
)
def test_a_weight_that_no_shape_needs_may_lack_its_data_but_not_lie(sizer, contents, cause):
    made = model(
        [node("Add", "x w", "y")], {"x": [1]}, "y", {"w": onnx.TensorProto(name="w", data_type=FLOAT, **contents)}
    )
    if cause is None:
        assert sizer.sizes(made)["weight_bytes"] == 4 * contents["dims"][0]
    else:
        assert cause in sizer.refusal(made)


@pytest.mark.parametrize("placeholder", [{"raw_data": b"0"}, {"float_data": [0]}])
def test_weights_that_are_stripped_to_a_placeholder_are_sized_with_one_warning(sizer, placeholder):
    def stripped(**contents):
        weights = {name: onnx.TensorProto(name=name, data_type=FLOAT, dims=[4096, 4096], **contents) for name in "vw"}
        return model([node("Sum", "x v w", "y")], {"x": [1]}, "y", weights)

    assert sizer.sizes(stripped(**placeholder)) == sizer.sizes(stripped())
    assert sizer.warnings(stripped(**placeholder)).count("holds less data than its shape needs") == 1
    assert sizer.warnings(stripped()) == ""


def test_a_sparse_tensor_counts_at_its_dense_size_and_is_never_read(sizer):
    def reading(op, dims):
        made = onnx.load_from_string(model([node(op, "x w", "y")], {"x": (INT64, [1])}, "y"))
        made.graph.sparse_initializer.add(values=helper.make_tensor("w", INT64, [1], [1]), dims=dims)
        return made.SerializeToString()

    assert sizer.sizes(reading("Add", [1 << 40]))["weight_bytes"] == 8 << 40
    assert "overflows 64 bits" in sizer.refusal(reading("Add", [1 << 40, 1 << 40]))
    assert "it is sparse" in sizer.refusal(reading("Expand", [1]))


@pytest.mark.parametrize("length", [0, 5 << 28])
def test_empty_and_huge_tensors_are_sized(sizer, length):
    nodes = [node("Neg", "x", "a"), node("Concat", "a a", "b", axis=0), node("Add", "b w", "y")]
    made = model(nodes, {"x": [length]}, "y", {"w": external("w", "gone", [2 * length], FLOAT)})
    sizes = sizer.sizes(made)
    assert [sizes[f"{part}_bytes"] for part in ("heap", "weight", "output")] == [12 * length, 8 * length, 8 * length]


def test_a_cut_file_is_refused(sizer, root):
    whole = (root / "examples/model.onnx").read_bytes()
    assert "truncated" in sizer.refusal(whole[: len(whole) // 2], "--dim=batch=1")


def test_nodes_out_of_order_are_sorted_and_cycles_refused(cli, sizer):
    late = model([node("Neg", "b", "y"), node("Neg", "x", "a"), node("Neg", "a", "b")], {"x": [1]}, "y")
    assert cli.json("tensors", sizer.path(late))["order"] == ["a", "b", "y"]
    assert "a cycle" in sizer.refusal(model([node("Neg", "b", "a"), node("Neg", "a", "b")], {"x": [1]}, "b"))
    assert 'reads "q", which nothing defines' in sizer.refusal(model([node("Neg", "q", "y")], {"x": [1]}, "y"))
    assert '"y" is defined twice' in sizer.refusal(model([node("Neg", "x", "y")] * 2, {"x": [1]}, "y"))


def test_repeated_node_names_become_unique(cli, sizer):
    nodes = [node("Neg", "x", "a", name="n"), node("Neg", "a", "b", name="n"), node("Neg", "b", "n")]
    assert len(set(cli.json("tensors", sizer.path(model(nodes, {"x": [1]}, "n")))["order"])) == 3


def mask_model(*readers):
    nodes = [node("ConstantOfShape", "side", "ones"), node("Trilu", "ones", "mask"), *readers]
    return model(nodes, {"x": [1]}, "y", {"side": [32768, 32768], "first": [0]})


def test_a_huge_folded_mask_is_counted_and_never_computed(sizer):
    sizes = sizer.sizes(mask_model(node("Add", "x mask", "y")))
    assert (sizes["folded_bytes"], sizes["tasks"]) == (4 << 30, 1)


def test_a_shape_that_needs_a_huge_constant_passes_the_limit(sizer):
    readers = [
        node("ReduceSum", "ones first", "sum"),
        node("ReduceMax", "sum", "top"),
        node("Cast", "top", "n", to=INT64),
        node("Expand", "x n", "y"),
    ]
    assert "take folding past its limit" in sizer.refusal(mask_model(*readers))


def test_a_long_chain_folds_without_recursion(sizer):
    length = 30000
    chain = [node("Add", f"n{index} one", f"n{index + 1}") for index in range(length)]
    made = model([node("Shape", "x", "n0"), *chain, node("Tile", f"x n{length}", "y")], {"x": [1]}, "y", {"one": [1]})
    assert sizer.sizes(made)["output_bytes"] == 4 * (length + 1)


def test_random_numbers_are_not_folded(sizer):
    made = model(
        [node("RandomUniformLike", "w", "noise"), node("Add", "x noise", "y")], {"x": [2]}, "y", {"w": [1.0, 2.0]}
    )
    assert sizer.tensors(made)["noise"]["kind"] == "temp"


def activation():
    leaky = node("LeakyRelu", "a", "t")
    leaky.attribute.add(name="alpha", ref_attr_name="slope", type=onnx.AttributeProto.FLOAT)
    return function("Act", "a", "b", [leaky, node("Mul", "t t", "b")], ["slope"])


def test_a_function_has_one_definition_for_each_way_it_is_called(cli, sizer):
    calls = [("x", "p", 0.1), ("p", "q", 0.1), ("q", "r", 0.2), ("wide", "y", 0.1)]
    nodes = [node("local.Act", source, result, slope=slope) for source, result, slope in calls]
    made = model(nodes, {"x": [4], "wide": [8]}, "r y", functions=[activation()])
    called = [task["call"] for task in json.loads(cli("dump", sizer.path(made)).stdout)["tasks"]]
    assert called[0] == called[1]
    assert len(set(called)) == 3
    assert sizer.tensors(made)["y/t"]["shape"] == [8]


def test_a_function_may_fold_and_hand_its_input_on(sizer):
    both = function("Both", "a", "a s", [node("Shape", "a", "s")])
    nodes = [node("local.Both", "x", "same size"), node("Expand", "same size", "y")]
    sized = sizer.tensors(model(nodes, {"x": [4]}, "same y", functions=[both]))
    assert [sized[name]["kind"] for name in ("x", "same", "size", "y")] == ["input", "output", "folded", "output"]


def test_calls_within_calls_are_alike_only_if_all_within_them_is(cli, sizer):
    inner = [node("local.Act", "a", "t"), node("local.Act", "t", "b", slope=0.5)]
    inner[0].attribute.add(name="slope", ref_attr_name="first", type=onnx.AttributeProto.FLOAT)
    calls = [("x", "p", 0.1), ("p", "q", 0.1), ("q", "y", 0.5)]
    nodes = [node("local.Twice", source, result, first=first) for source, result, first in calls]
    made = model(nodes, {"x": [4]}, "y", functions=[activation(), function("Twice", "a", "b", inner, ["first"])])
    dumped = json.loads(cli("dump", sizer.path(made)).stdout)
    called = {entry["name"]: [task.get("call") for task in entry["tasks"]] for entry in dumped["definitions"]}
    first, second, third = (task["call"] for task in dumped["tasks"])
    assert first == second != third
    assert called[first][0] != called[first][1]
    assert called[third] == [called[first][1]] * 2
