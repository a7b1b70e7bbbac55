"""Binding inputs, and what the file declares."""

import numpy as np
import pytest

from tests.onnx.models import INT64, model, node, shape_of, tensor

ADD = [node("Add", "a b", "y")]


def test_free_dimensions_are_named_with_their_flags(sizer):
    made = model(ADD, {"a": ["batch", "seq len"], "b": ["batch", 1]}, "y")
    assert "--dim batch=N --dim 'seq len=N'" in sizer.refusal(made)
    assert "--dim batch=N" not in sizer.refusal(made, "--dim=batch=2")
    assert sizer.tensors(made, "--dim=batch=0", "--dim=seq len=3")["y"]["shape"] == [0, 3]


def test_an_unnamed_dimension_asks_for_the_shape(sizer):
    made = model(ADD, {"a": [None, 3, -1], "b": [1]}, "y")
    assert "--shape a=Nx3xN" in sizer.refusal(made)
    assert 'axis 1 of input "a" is 3, and is given 4' in sizer.refusal(made, "--shape=a=2x4x5")
    assert "has 3 axes, and is given 2" in sizer.refusal(made, "--shape=a=2x3")
    assert sizer.tensors(made, "--shape=a=2x3x5")["y"]["shape"] == [2, 3, 5]


def test_a_shape_binds_names_for_the_other_inputs(sizer):
    made = model(ADD, {"a": ["n", 1], "b": ["n", 4]}, "y")
    assert sizer.sizes(made, "--shape=a=5x1")["dims"] == {"n": 5}
    assert "is n=2, and is given 5" in sizer.refusal(made, "--shape=a=5x1", "--shape=b=5x4", "--dim=n=2")


def test_one_name_may_stand_for_different_lengths_of_an_input(cli, root):
    sized = cli.json("tensors", root / "tests/onnx/files/reused_name.onnx", "--shape=x=1x3x32x48")
    assert sized["tensors"][-1]["shape"] == [1, 3, 16, 24]


def test_a_given_shape_wins_over_a_name_that_other_inputs_share(sizer, samples):
    made = model(
        [node("Concat", "a b c", "y", axis=0)], {name: ["n", "w"] for name in "abc"}, "y", declared={"y": ["n", "w"]}
    )
    shapes = ["--shape=a=2x7", "--shape=b=3x7"]
    assert sizer.tensors(made, *shapes, "--shape=c=4x7")["y"]["shape"] == [9, 7]
    assert sizer.sizes(made, *shapes, "--shape=c=4x7")["dims"] == {"w": 7}
    assert sizer.warnings(made, *shapes, "--shape=c=4x7") == ""
    assert 'dimension "n" of input "c" has different lengths' in sizer.refusal(made, *shapes)
    assert sizer.tensors(made, *shapes, "--dim=n=10")["y"]["shape"] == [15, 7]
    assert "is n=10, and is given 2; the given shape wins" in sizer.warnings(made, *shapes, "--dim=n=10")
    files = samples(a=np.zeros((1, 7), np.float32), b=np.zeros((5, 7), np.float32))
    assert sizer.tensors(made, *files, "--shape=c=4x7")["y"]["shape"] == [10, 7]


@pytest.mark.parametrize("name", ["n", "learnt"])
def test_a_name_that_has_stood_for_two_lengths_does_not_size_an_unknown_operator(sizer, name):
    def with_copies(copies):
        nodes = [node("Neg", "x", "t"), node("Tile", "t copies", "u"), node("local.Mystery", "u", "y")]
        return model(nodes, {"x": ["n"]}, "y", {"copies": [copies]}, declared={key: [name] for key in "tuy"})

    assert sizer.tensors(with_copies(1), "--dim=n=3")["y"]["shape"] == [3]
    assert "leaves axis 0" in sizer.refusal(with_copies(2), "--dim=n=3")


def test_a_formula_follows_from_its_names(sizer):
    made = model([node("Concat", "a b c", "y", axis=0)], {"a": ["past"], "b": ["seq"], "c": ["2*past + seq - 1"]}, "y")
    assert sizer.tensors(made, "--dim=past=5", "--dim=seq=3")["c"]["shape"] == [12]


def test_input_files_give_shapes_and_values(sizer, write, tmp_path):
    made = model([node("Reshape", "x shape", "y")], {"x": ["n"], "shape": (INT64, [2])}, "y")
    assert 'the values of input "shape" with --inputs DIR' in sizer.refusal(made, "--dim=n=6")
    assert "holds no input_N.pb" in sizer.refusal(made, "--inputs", tmp_path)
    # Names decide over numbers.
    write(tensor("shape", [2, -1]).SerializeToString(), "input_0.pb")
    write(tensor("x", np.zeros(6, np.float32)).SerializeToString(), "input_1.pb")
    assert shape_of(sizer.tensors(made, "--inputs", tmp_path)["y"]) == [2, 3]
    write(tensor("x", np.zeros(6, np.int32)).SerializeToString(), "input_1.pb")
    assert "is float, and its file holds int32" in sizer.refusal(made, "--inputs", tmp_path)


def test_a_declared_shape_that_is_too_small_is_overruled(sizer):
    nodes = [node("Neg", "x", "t"), node("Neg", "t", "y")]
    made = model(nodes, {"x": ["n", 100]}, "y", declared={"t": [1, 100]})
    assert sizer.tensors(made, "--dim=n=8")["t"]["bytes"] == 3200
    assert '"t" is declared as float [1, 100], but inferred and sized as float [8, 100]' in sizer.warnings(
        made, "--dim=n=8"
    )
    assert sizer.warnings(made, "--dim=n=1") == ""


def test_an_unknown_operator_falls_back_on_value_info(sizer):
    def with_declared(declared):
        return model(
            [node("local.Mystery", "x", "t", name="odd"), node("Neg", "t", "y")], {"x": ["n"]}, "y", declared=declared
        )

    assert 'node "odd" (local.Mystery, opset 1): the operator is unknown' in sizer.refusal(
        with_declared({}), "--dim=n=3"
    )
    assert sizer.tensors(with_declared({"t": ["n", 7]}), "--dim=n=3")["y"]["shape"] == [3, 7]
    assert "local.Mystery (opset 1) is unknown" in sizer.warnings(with_declared({"t": ["n", 7]}), "--dim=n=3")
    open_ended = with_declared({"t": ["n", "found"]})
    assert "--bound 'odd=N'" in sizer.refusal(open_ended, "--dim=n=3")
    assert shape_of(sizer.tensors(open_ended, "--dim=n=3", "--bound=odd=9")["y"]) == ("<=", [3, 9])


def test_a_newer_opset_is_sized_with_a_warning(sizer):
    assert "opset 99" in sizer.warnings(model(ADD, {"a": [1], "b": [1]}, "y", opset=99))


def test_a_sequence_longer_than_the_table_of_positions_is_refused(sizer):
    nodes = [
        node("Size", "x", "n"),
        node("Range", "zero n one", "positions"),
        node("Unsqueeze", "positions front", "row"),
        node("Gather", "table row", "y"),
    ]
    made = model(
        nodes, {"x": ["seq"]}, "y", {"zero": 0, "one": 1, "front": [0], "table": np.zeros((16, 2), np.float32)}
    )
    assert sizer.tensors(made, "--dim=seq=16")["y"]["shape"] == [1, 16, 2]
    assert "indices run from 0 to 16, outside an axis of 16" in sizer.refusal(made, "--dim=seq=17")
    assert "outside an axis of 16" in sizer.refusal(made, f"--dim=seq={10**12}")
