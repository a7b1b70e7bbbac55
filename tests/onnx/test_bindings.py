"""Binding inputs, and what the file declares."""

import numpy as np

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
    assert "is n=2, and is given 5" in sizer.refusal(made, "--shape=a=5x1", "--dim=n=2")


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
