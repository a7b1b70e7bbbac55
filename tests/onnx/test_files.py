"""Reading files, folding, functions, and the limits on each."""

import json

import numpy as np
import pytest

import onnx
from onnx import helper
from tests.onnx.models import FLOAT, INT64, external, function, graph, model, node

SHAPE_BYTES = np.array([3, 2]).tobytes()


def reshaped_by(stored):
    return model([node("Reshape", "x shape", "y")], {"x": [6]}, "y", {"shape": stored})


def test_the_example_is_sized_for_three_batches(cli, root):
    graphs = cli.json("size", root / "examples/model.onnx", "--dim=batch=1,4,8")["graphs"]
    assert [entry["heap_bytes"] for entry in graphs] == [batch * 3 * 8 * 32 * 32 * 4 for batch in (1, 4, 8)]


def test_weights_need_not_be_there(sizer):
    made = model(
        [node("MatMul", "x w", "y")], {"x": [2, 1 << 16]}, "y", {"w": external("w", "gone", [1 << 16] * 2, FLOAT)}
    )
    assert sizer.sizes(made)["weight_bytes"] == 1 << 34


def test_external_data_is_read_where_a_shape_needs_it(sizer, write):
    made = reshaped_by(external("shape", "data.bin", [2], offset=3))
    assert 'tensor "shape" has its data in "data.bin": No such file' in sizer.refusal(made)
    write(b"abc" + SHAPE_BYTES[:-1], "data.bin")
    assert "it ends before the 16 bytes at offset 3" in sizer.refusal(made)
    write(b"abc" + SHAPE_BYTES, "data.bin")
    assert sizer.tensors(made)["y"]["shape"] == [3, 2]


def test_external_data_stays_in_the_models_folder(cli, write, tmp_path):
    (tmp_path / "model/sub").mkdir(parents=True)
    outside = write(SHAPE_BYTES, "outside.bin")
    write(SHAPE_BYTES, "model/sub/inside.bin")
    (tmp_path / "model/out.bin").symlink_to(outside)
    (tmp_path / "model/up").symlink_to(tmp_path)
    (tmp_path / "model/in.bin").symlink_to("sub/inside.bin")

    def saved(location):
        return write(reshaped_by(external("shape", location, [2])), "model/model.onnx")

    for location in ("../outside.bin", "sub/../../outside.bin", outside, "out.bin", "up/outside.bin"):
        assert "leaves the model's folder" in cli.refusal("size", saved(location))
    for location in ("sub/inside.bin", "in.bin"):
        cli("size", saved(location))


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


def tower(height, calls):
    """Each function calls the one below it so many times."""
    levels = [function("F0", "v0", "v1", [node("Neg", "v0", "v1")])]
    for level in range(1, height):
        nodes = [node(f"local.F{level - 1}", f"v{index}", f"v{index + 1}") for index in range(calls)]
        levels.append(function(f"F{level}", "v0", f"v{calls}", nodes))
    return model([node(f"local.F{height - 1}", "x", "y")], {"x": [1]}, "y", functions=levels)


def test_functions_are_limited(sizer):
    assert sizer.sizes(tower(8, 2))["tasks"] == 128
    assert "more than 2097152 nodes" in sizer.refusal(tower(40, 2))
    assert "nested more than 48 deep" in sizer.refusal(tower(200, 1))
    looping = function("F", "a", "b", [node("local.F", "a", "b")])
    assert '"F" is recursive' in sizer.refusal(model([node("local.F", "x", "y")], {"x": [1]}, "y", functions=[looping]))


def field(number, content):
    size, length = len(content), b""
    while size > 127:
        length, size = length + bytes([size & 127 | 128]), size >> 7
    return bytes([number << 3 | 2]) + length + bytes([size]) + content


@pytest.mark.parametrize(("depth", "refused"), [(40, False), (2000, True)])
def test_nested_graphs_are_limited(sizer, depth, refused):
    # By hand, as protobuf's own limit on nesting is lower.
    leaf = graph([], "", "x")
    inner = leaf.SerializeToString()
    for level in range(depth):
        branch = field(5, field(1, b"then_branch") + field(6, inner))
        choice = node("If", "c", f"y{level}", else_branch=leaf).SerializeToString() + branch
        top = level == depth - 1
        rest = graph([], {"x": [1]}, f"y{level}", {"c": True}) if top else graph([], "", f"y{level}")
        inner = field(1, choice) + rest.SerializeToString()
    made = b"\x08\x08" + field(7, inner) + field(8, helper.make_opsetid("", 17).SerializeToString())
    if refused:
        assert "nested more than 48 deep" in sizer.refusal(made)
    else:
        assert sizer.sizes(made)["output_bytes"] == 4
