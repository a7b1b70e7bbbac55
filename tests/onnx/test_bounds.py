"""Sizes that depend on data, and how their upper bounds travel."""

import pytest

from tests.onnx.models import FLOAT, INT64, model, node, shape_of

CONSTANTS = {"zero": 0, "one": 1, "two": 2, "front": [0], "second": [1], "end": [99], "any": [-1], "four": [4]}
# "found" is [<=10, 1], "rows" is [<=10, 4], and "n" and "ns" hold their length.
SELECT = [
    node("NonZero", "mask", "where"),
    node("Transpose", "where", "found"),
    node("GatherND", "x found", "rows"),
    node("Shape", "rows", "dims"),
    node("Gather", "dims zero", "n"),
    node("Unsqueeze", "n front", "ns"),
]
FOLLOWERS = [
    ([node("Relu", "rows", "y")], ("<=", [10, 4])),
    ([node("ReduceSum", "rows front", "y")], [1, 4]),
    ([node("Add", "rows x", "y")], [10, 4]),
    ([node("Concat", "rows x", "y", axis=0)], ("<=", [20, 4])),
    ([node("Slice", "rows second end", "y")], ("<=", [9, 4])),
    ([node("Slice", "x front ns", "y")], ("<=", [10, 4])),
    # The fewer rows there are, the more is left: bounds cannot simply be put in for lengths.
    ([node("Slice", "x ns end", "y")], ("<=", [10, 4])),
    ([node("Sub", "end ns", "rest"), node("ConstantOfShape", "rest", "y")], ("<=", [99])),
    ([node("Concat", "ns any", "to", axis=0), node("Reshape", "x to", "y")], ("<=", [10, 40])),
    # With no rows, the 0 in the shape stands for the input's 20.
    (
        [node("Concat", "x x", "xx", axis=0), node("Concat", "ns any", "to", axis=0), node("Reshape", "xx to", "y")],
        ("<=", [20, 80]),
    ),
    # The same length on both sides cancels.
    ([node("Concat", "ns any", "to", axis=0), node("Reshape", "rows to", "y")], ("<=", [10, 4])),
    ([node("Reshape", "rows any", "y")], ("<=", [40])),
    ([node("Mul", "n two", "limit"), node("Range", "one limit two", "y")], ("<=", [10])),
    ([node("Slice", "dims second end", "width"), node("ConstantOfShape", "width", "y")], [4]),
    (
        [node("Equal", "dims any", "keep"), node("Where", "keep second dims", "to"), node("Expand", "one to", "y")],
        ("<=", [10, 4]),
    ),
    ([node("TopK", "x ns", "y order", axis=0)], ("<=", [10, 4])),
]


def selection(followers):
    return model(SELECT + followers, {"x": [10, 4], "mask": [10]}, "y", CONSTANTS)


@pytest.mark.parametrize(("followers", "shape"), FOLLOWERS)
def test_an_upper_bound_travels(sizer, followers, shape):
    assert shape_of(sizer.tensors(selection(followers))["y"]) == shape


def test_the_shape_of_a_bounded_tensor_is_no_constant(sizer):
    assert sizer.tensors(selection([node("Relu", "rows", "y")]))["dims"]["kind"] == "temp"


def test_the_user_may_tighten_a_bound(sizer):
    made = selection([node("Relu", "rows", "y")])
    assert shape_of(sizer.tensors(made, "--bound=where=3")["y"]) == ("<=", [3, 4])
    assert shape_of(sizer.tensors(made, "--bound=where=300")["y"]) == ("<=", [10, 4])
    assert 'named "wher"' in sizer.refusal(made, "--bound=wher=3")


def test_a_real_fraction_of_a_length_is_not_rounded_down(sizer):
    halves = [
        node("Cast", "n", "real", to=FLOAT),
        node("Div", "real three", "third"),
        node("Mul", "third three", "again"),
        node("Cast", "again", "limit", to=INT64),
        node("Range", "zero limit one", "y"),
    ]
    made = model(SELECT + halves, {"x": [10, 4], "mask": [10]}, "y", {**CONSTANTS, "three": 3.0})
    assert "--bound 'y=N'" in sizer.refusal(made)


def test_a_length_from_data_asks_for_its_bound(sizer):
    nodes = [
        node("ReduceSum", "durations", "total", keepdims=0),
        node("Range", "zero total one", "frames", name="clock"),
        node("Shape", "frames", "length"),
        node("Concat", "four length", "to", axis=0),
        node("ConstantOfShape", "to", "y"),
    ]
    made = model(nodes, {"durations": (INT64, [5])}, "y", CONSTANTS)
    message = sizer.refusal(made)
    assert 'node "clock" (Range, opset 17)' in message
    assert "--bound 'clock=N'" in message
    assert shape_of(sizer.tensors(made, "--bound=clock=700")["y"]) == ("<=", [4, 700])


def test_a_missing_bound_does_not_shrink_another_axis(sizer):
    nodes = [*SELECT, node("Concat", "ns width", "to", axis=0), node("ConstantOfShape", "to", "y")]
    made = model(nodes, {"x": [10, 4], "mask": [10], "width": (INT64, [1])}, "y", CONSTANTS)
    assert "axis 1 of the result" in sizer.refusal(made)
    assert shape_of(sizer.tensors(made, "--bound=y=3")["y"]) == ("<=", [10, 3])


@pytest.mark.parametrize(("source", "advised"), [("steps", True), ("found", False)])
def test_inputs_are_advised_only_where_they_would_help(sizer, source, advised):
    nodes = [
        *SELECT,
        node("ReduceSum", source, "total", keepdims=0),
        node("Add", "start total", "limit"),
        node("Range", "zero limit one", "y"),
    ]
    inputs = {"x": [10, 4], "mask": [10], "start": (INT64, []), "steps": (INT64, [3])}
    message = sizer.refusal(model(nodes, inputs, "y", CONSTANTS))
    assert "--bound 'y=N'" in message
    assert ("--inputs" in message) == advised
