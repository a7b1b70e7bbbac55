"""Sample inputs steer sizes, and never shrink one that depends on data."""

import numpy as np
import pytest

from tests.onnx.models import BOOL, FLOAT, INT64, function, graph, model, node, shape_of, tensor

X = np.array([1, 3, 2, 0, 0, 0], np.float32)
CONSTANTS = {"zero": 0, "one": 1, "front": [0], "half": 0.5, "yes": True, "ten": [10]}
# Both give 3 on these samples.
FROM_DATA = [node("ReduceMax", "x", "top", keepdims=0), node("Cast", "top", "n", to=INT64)]
FROM_INTEGER = [node("Identity", "k", "n")]
LISTED = node("Unsqueeze", "n front", "ns")


def build(nodes, outputs="y", constants=None, **more):
    return model(nodes, {"x": [6], "k": (INT64, [])}, outputs, {**CONSTANTS, **(constants or {})}, **more)


def either(condition, result, first, second):
    branches = {
        "then_branch": graph(first, "", first[-1].output[0]),
        "else_branch": graph(second, "", second[-1].output[0]),
    }
    return node("If", condition, result, **branches)


def counting(trips, condition, limit):
    """Stacks "x" once for each trip, while the trip's number plus one is below the limit."""
    body = [node("Add", "i one", "next"), node("Less", f"next {limit}", "more"), node("Neg", "x", "item")]
    return node("Loop", f"{trips} {condition}", "y", body=graph(body, "i on", "more item"))


@pytest.fixture
def given(samples):
    return samples(x=X, k=3)


def test_data_does_not_choose_a_branch(cli, root, samples):
    sized = cli.json(
        "tensors", root / "tests/onnx/files/sample_decides.onnx", *samples(x=np.zeros((4, 16), np.float32))
    )
    assert (sized["tensors"][-1]["bytes"], sized["tensors"][-1]["upper_bound"]) == (16384, True)
    assert "undersized" not in sized


def test_a_network_is_not_computed_to_choose_a_branch(cli, root, samples):
    path = root / "tests/onnx/files/folding_limit.onnx"
    given = samples(x=np.ones((128, 512), np.float32))
    assert cli.json("tensors", path, *given)["tensors"] == cli.json("tensors", path, "--dim=n=128")["tensors"]


# The nodes that read "n", the shape when it is 3, and the shape for any value.
BOUNDED = {
    "TopK": ([LISTED, node("TopK", "x ns", "y where")], [3], [6]),
    "Slice": ([LISTED, node("Slice", "x front ns", "y")], [3], [6]),
    "If": (
        [node("Less", "n one", "c"), either("c", "y", [node("Tile", "x ten", "a")], [node("Neg", "x", "b")])],
        [6],
        [60],
    ),
    "function": ([node("local.Take", "x n", "y")], [3], [6]),
}
TAKE = function(
    "Take",
    "data n",
    "out",
    [node("Constant", "", "front", value_ints=[0]), LISTED, node("Slice", "data front ns", "out")],
)


@pytest.mark.parametrize("case", BOUNDED)
def test_an_integer_steers_and_float_data_is_bounded_as_without_the_sample(sizer, given, case):
    nodes, steered, most = BOUNDED[case]
    assert shape_of(sizer.tensors(build(FROM_INTEGER + nodes, functions=[TAKE]), *given)["y"]) == steered
    made = build(FROM_DATA + nodes, functions=[TAKE])
    assert shape_of(sizer.tensors(made, *given)["y"]) == ("<=", most)
    assert sizer.tensors(made, *given) == sizer.tensors(made)
    assert sizer.warnings(made, *given) == ""


def test_data_does_not_end_a_counted_loop_early(sizer, given):
    made = build([*FROM_DATA, counting("twenty", "yes", "n")], constants={"twenty": 20})
    assert shape_of(sizer.tensors(made, *given)["y"]) == ("<=", [20, 6])


@pytest.mark.parametrize(
    "selecting",
    [
        node("NonZero", "x", "y"),
        node("Unique", "x", "y"),
        node("Compress", "x set", "y"),
        node("NonMaxSuppression", "boxes scores ten", "y"),
    ],
    ids=lambda selecting: selecting.op_type,
)
def test_what_is_selected_by_value_is_not_counted_in_the_sample(sizer, given, selecting):
    nodes = [node("Greater", "x half", "set"), node("Reshape", "x cube", "scores"), selecting]
    made = build(nodes, constants={"cube": [1, 1, 6], "boxes": np.zeros((1, 6, 4), np.float32)})
    sized = sizer.tensors(made, *given)["y"]
    assert sized["upper_bound"]
    assert 6 in sized["shape"]


@pytest.mark.parametrize(
    ("reading", "expected"),
    [
        ([node("Gather", "table k", "f")], ("<=", [6])),
        ([node("Cast", "k", "real", to=FLOAT), node("Mul", "real matrix", "f")], ("<=", [6])),
        ([node("Cast", "k", "real", to=FLOAT), node("Mul", "real half", "f")], [1]),
    ],
    ids=["embedding", "weights", "arithmetic"],
)
def test_what_a_network_makes_of_integers_is_data(sizer, given, reading, expected):
    nodes = [*reading, node("ReduceMax", "f", "top", keepdims=0), FROM_DATA[1], *BOUNDED["Slice"][0]]
    made = build(nodes, constants={"table": [1.0] * 4, "matrix": np.ones((2, 2), np.float32)})
    assert shape_of(sizer.tensors(made, *given)["y"]) == expected


def test_an_integer_that_takes_too_much_work_is_left_open(sizer, given):
    wide = [node("Expand", "k huge", "many"), node("ReduceMax", "many", "n", keepdims=0), *BOUNDED["Slice"][0]]
    assert shape_of(sizer.tensors(build(wide, constants={"huge": [9]}), *given)["y"]) == [3]
    assert shape_of(sizer.tensors(build(wide, constants={"huge": [1 << 30]}), *given)["y"]) == ("<=", [6])


@pytest.mark.parametrize(
    ("nodes", "value", "expected"),
    [
        ([node("Resize", "x - f", "y")], [2.5], [15]),
        ([node("Identity", "f", "g"), node("Resize", "x - g", "y")], [2.5], [15]),
        ([node("Range", "half f half", "y")], 3.0, [5]),
        ([node("OneHot", "front f pair", "y")], 7.0, [1, 7]),
    ],
    ids=["Resize", "copied", "Range", "OneHot"],
)
def test_floats_that_an_operator_takes_directly_steer(sizer, samples, nodes, value, expected):
    made = model(nodes, {"x": [6], "f": list(np.shape(value))}, "y", {**CONSTANTS, "pair": [0, 1]})
    given = samples(f=value)
    assert shape_of(sizer.tensors(made, *given)["y"]) == expected
    assert sizer.warnings(made, *given) == ""
    assert shape_of(sizer.tensors(made, *given, "--bound=y=40")["y"]) == ("<=", [*expected[:-1], 40])


# The nodes that read "n", the shape when it is 3, and the shape under a bound of 9.
UNBOUNDED = {
    "Range": ([node("Range", "zero n one", "y")], [3], [9]),
    "ConstantOfShape": (
        [LISTED, node("Concat", "ten ns", "both", axis=0), node("ConstantOfShape", "both", "y")],
        [10, 3],
        [10, 9],
    ),
    "trip count": ([counting("n", "yes", "hundred")], [3, 6], [9, 6]),
    "condition": ([counting("-", "yes", "n")], [3, 6], [9, 6]),
}


@pytest.mark.parametrize("case", UNBOUNDED)
def test_with_no_bound_the_sample_is_used_marked_and_named(cli, sizer, given, case):
    nodes, sampled, _ = UNBOUNDED[case]
    made = build([*FROM_DATA, *nodes, node("Neg", "y", "z"), node("Neg", "x", "other")], "z other", {"hundred": 100})
    sized = sizer.tensors(made, *given)
    assert [shape_of(sized[name]) for name in ("z", "other")] == [("<=", sampled), [6]]
    (reason,) = sizer.sizes(made, *given)["undersized"]
    assert 'this sample of input "x"' in reason
    assert 'node "y"' in reason
    assert reason in sizer.warnings(made, *given)
    assert not cli.json("admit", sizer.path(made), *given, "--device=t4", expect=1)["admitted"]
    assert cli.json("admit", sizer.path(made), *given, "--device=t4", "--bound=y=9")["admitted"]


@pytest.mark.parametrize("source", [FROM_DATA, FROM_INTEGER], ids=["data", "integer"])
@pytest.mark.parametrize("case", UNBOUNDED)
def test_a_bound_wins_over_any_sample(sizer, given, case, source):
    nodes, _, bounded = UNBOUNDED[case]
    made = build(source + nodes, constants={"hundred": 100})
    assert shape_of(sizer.tensors(made, *given, "--bound=y=9")["y"]) == ("<=", bounded)
    assert shape_of(sizer.tensors(made, *given, "--bound=y=2")["y"]) == ("<=", [2 if n == 9 else n for n in bounded])
    assert sizer.warnings(made, *given, "--bound=y=9") == ""


def test_a_bound_on_a_later_node_is_not_dropped_in_silence(sizer, given):
    made = build([*FROM_INTEGER, node("Range", "zero n one", "r"), node("Neg", "r", "y")])
    assert 'the bound on node "y" is not used' in sizer.warnings(made, *given, "--bound=y=9")


def test_only_the_axis_with_no_bound_takes_the_samples_length(sizer, given):
    capped = [node("Slice", "x front ns", "part"), node("Shape", "part", "length")]
    nodes = [
        *FROM_DATA,
        LISTED,
        *capped,
        node("Concat", "length ns", "both", axis=0),
        node("ConstantOfShape", "both", "y"),
    ]
    assert shape_of(sizer.tensors(build(nodes), *given)["y"]) == ("<=", [6, 3])


@pytest.mark.parametrize(
    "passing",
    [
        [node("Greater", "top half", "c"), either("c", "m", [node("Add", "n n", "a")], [node("Neg", "n", "b")])],
        [node("Loop", "one yes n", "m", body=graph([node("Add", "v n", "sum")], "i on v", "on sum"))],
        [node("Range", "zero n one", "r"), node("ReduceSum", "r", "total", keepdims=0), node("Add", "total n", "m")],
        [node("NonZero", "x", "r"), node("ReduceSum", "r", "total", keepdims=0), node("Add", "total n", "m")],
    ],
    ids=["If", "Loop", "another such size", "NonZero"],
)
def test_the_sample_is_followed_through(sizer, given, passing):
    made = build([*FROM_DATA, *passing, node("Range", "zero m one", "y")])
    assert shape_of(sizer.tensors(made, *given)["y"]) == ("<=", [6])
    assert 'input "x"' in sizer.warnings(made, *given)


def test_each_call_of_a_function_has_its_own_length(sizer, given):
    count = function("Count", "zero n one", "r", [node("Range", "zero n one", "r")])
    nodes = [
        *FROM_DATA,
        node("local.Count", "zero n one", "y"),
        node("Add", "n n", "m"),
        node("local.Count", "zero m one", "z"),
    ]
    sized = sizer.tensors(build(nodes, "y z", functions=[count]), *given)
    assert [shape_of(sized[name]) for name in "yz"] == [("<=", [3]), ("<=", [6])]


def test_where_no_bound_can_help_the_whole_model_is_sized_for_the_sample(sizer, samples):
    made = build([*FROM_DATA, LISTED, node("Unsqueeze", "x ns", "y")])
    given = samples(x=X / 3)
    assert shape_of(sizer.tensors(made, *given)["y"]) == ("<=", [6, 1])
    assert 'input "x"' in sizer.sizes(made, *given)["undersized"][0]


def test_a_sample_that_cannot_be_computed_still_asks_for_a_bound(sizer, given):
    made = build(
        [
            node("RandomUniformLike", "x", "r"),
            node("ReduceMax", "r", "top", keepdims=0),
            FROM_DATA[1],
            *UNBOUNDED["Range"][0],
        ]
    )
    assert "--bound" in sizer.refusal(made, *given)
    assert shape_of(sizer.tensors(made, *given, "--bound=y=4")["y"]) == ("<=", [4])


def test_a_boolean_chooses_its_branch(sizer, samples):
    made = model(
        [either("c", "y", [node("Tile", "x ten", "a")], [node("Neg", "x", "b")])],
        {"x": [6], "c": (BOOL, [])},
        "y",
        CONSTANTS,
    )
    assert shape_of(sizer.tensors(made, *samples(c=False))["y"]) == [6]
    assert shape_of(sizer.tensors(made, *samples(c=True))["y"]) == [60]


def test_a_run_follows_its_data(cli, write, tmp_path):
    choosing = [
        node("Greater", "top half", "c"),
        either("c", "y", [node("Range", "zero n one", "a")], [node("Neg", "ten", "b")]),
    ]
    write(build(FROM_DATA + choosing), "model.onnx")
    (tmp_path / "test_data_set_0").mkdir()
    for file, name, value in [("input_0", "x", X), ("input_1", "k", 0), ("output_0", "y", [0, 1, 2])]:
        write(tensor(name, value).SerializeToString(), f"test_data_set_0/{file}.pb")
    assert cli.json("check", tmp_path)["ok"]


@pytest.mark.parametrize(
    "last", [UNBOUNDED["condition"][0], [LISTED, node("Unsqueeze", "x ns", "y")]], ids=["bound", "whole"]
)
def test_every_allocation_may_fail_while_the_sample_stands_in(cli, sizer, samples, faults, tmp_path, last):
    choice = either("c", "r", [node("Range", "zero n one", "a")], [node("Reshape", "k ten", "b")])
    words = [
        "size",
        sizer.path(build([*FROM_DATA, node("Greater", "top half", "c"), choice, *last])),
        *samples(x=X / 3),
    ]
    whole = cli(*words, env=faults(count_file=tmp_path / "count"))
    assert "this sample" in whole.stdout
    for n in range(1, int((tmp_path / "count").read_text()) + 1):
        done = cli(*words, env=faults(allocation=n), expect=None)
        assert done.returncode == 2 or done.stdout == whole.stdout
