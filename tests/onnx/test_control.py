"""If, Loop, Scan and sequences."""

import pytest

from tests.onnx.models import BOOL, INT64, function, graph, model, node, shape_of

ROW = 4096  # the bytes of "x"
CONSTANTS = {"zero": 0, "one": 1, "front": [0], "yes": True}


def branch(name, copies, result=None):
    """Makes so many copies of "a" in a temp, and gives their maximum."""
    nodes = [node("Tile", f"a {name}_n", f"{name}_wide"), node("ReduceMax", f"{name}_wide", f"{name}_top", axes=[0])]
    return graph(nodes, "", result or f"{name}_top", {f"{name}_n": [copies, 1]})


def choice(first, second, constants=None, **more):
    nodes = [node("Neg", "x", "a"), node("If", "c", "r", then_branch=first, else_branch=second), node("Neg", "r", "y")]
    return model(nodes, {"x": [1, 1024], **({} if constants else {"c": (BOOL, [])})}, "y", constants, **more)


def overlap(sized, first, second):
    a, b = sized[first], sized[second]
    return a["offset"] < b["offset"] + b["bytes"] and b["offset"] < a["offset"] + a["bytes"]


def runs_safely(cli, path, *options):
    runs = [
        cli.json("run", path, "--mode", mode, "--seed", seed, *options)
        for seed, mode in enumerate(("tight", "parallel"))
    ]
    return all(run["ok"] for run in runs) and runs[0]["graphs"][0]["checksum"] == runs[1]["graphs"][0]["checksum"]


@pytest.mark.parametrize(("condition", "copies"), [(True, 10), (False, 50)])
def test_a_known_condition_leaves_one_branch(sizer, condition, copies):
    sizes = sizer.sizes(choice(branch("t", 10), branch("e", 50), {"c": condition}))
    assert (sizes["tasks"], sizes["heap_bytes"]) == (4, (copies + 1) * ROW)


@pytest.mark.parametrize("mode", ["tight", "parallel"])
@pytest.mark.parametrize("copies", [(10, 50), (50, 10)])
def test_open_branches_share_their_bytes_and_the_result_outlives_them(cli, sizer, copies, mode):
    made = choice(branch("t", copies[0]), branch("e", copies[1]))
    assert sizer.sizes(made, "--mode", mode)["heap_bytes"] == 52 * ROW
    sized = sizer.tensors(made, "--mode", mode)
    assert not any(overlap(sized, "r", name) for name in ("t_wide", "e_wide"))
    assert runs_safely(cli, sizer.path(made))


def test_branches_of_different_shapes_give_an_upper_bound(cli, sizer):
    made = choice(branch("t", 10, "t_wide"), graph([], "", "a"))
    assert shape_of(sizer.tensors(made)["y"]) == ("<=", [10, 1024])
    assert runs_safely(cli, sizer.path(made))


def test_an_open_if_nests_and_lies_in_a_function(cli, sizer):
    inner = node("If", "c", "inner", then_branch=branch("t", 3), else_branch=branch("e", 7))
    outer = node("If", "c", "b", then_branch=graph([inner], "", "inner"), else_branch=branch("o", 5))
    nodes = [node("local.Pick", "x c", "p"), node("local.Pick", "p c", "y")]
    made = model(nodes, {"x": [1, 1024], "c": (BOOL, [])}, "y", functions=[function("Pick", "a c", "b", [outer])])
    assert sizer.sizes(made)["heap_bytes"] == 8 * ROW
    assert runs_safely(cli, sizer.path(made))


def loop(body, results, outputs, trips, start="x", before=(), after=()):
    """The body reads "i" and "v", and goes on for so many trips; with None, for as many as the input "m" says."""
    inner = graph([node("Identity", "go", "more"), *body], "i go v", f"more {results}")
    nodes = [*before, node("Loop", f"m yes {start}", outputs, name="repeat", body=inner), *after]
    inputs = {"x": [1, 1024], **({"m": (INT64, [])} if trips is None else {})}
    return model(nodes, inputs, "y", {**CONSTANTS, **({} if trips is None else {"m": trips})})


@pytest.mark.parametrize("trips", [3, 10**12, None])
def test_a_steady_body_is_sized_once(cli, sizer, trips):
    body = [
        node("Add", "v outer", "sum"),
        node("Transpose", "sum", "column"),
        node("MatMul", "sum column", "dot"),
        node("Mul", "v dot", "next"),
    ]
    made = loop(body, "next", "last", trips, before=[node("Neg", "x", "outer")], after=[node("Neg", "last", "y")])
    assert sizer.sizes(made)["tasks"] == 8
    sized = sizer.tensors(made)
    assert shape_of(sized["y"]) == [1, 1024]
    # The next trip reads both again.
    assert not any(overlap(sized, kept, name) for kept in ("outer", "last") for name in ("sum", "dot", "next"))
    assert runs_safely(cli, sizer.path(made))


def test_a_stacked_output_needs_a_trip_bound(sizer):
    body = [node("Neg", "v", "next")]
    assert shape_of(sizer.tensors(loop(body, "next v", "last y", 7))["y"]) == [7, 1, 1024]
    assert shape_of(sizer.tensors(loop(body, "next v", "last y", 0))["y"]) == [0, 1, 1024]
    unknown = loop(body, "next v", "last y", None)
    message = sizer.refusal(unknown)
    assert '"y" grows with each trip' in message
    assert "--bound 'repeat=N'" in message
    assert shape_of(sizer.tensors(unknown, "--bound=repeat=20")["y"]) == ("<=", [20, 1, 1024])


def test_a_carried_value_that_grows(cli, sizer):
    body = [node("Concat", "v x", "next", axis=0)]
    assert shape_of(sizer.tensors(loop(body, "next", "y", 6))["y"]) == [7, 1024]
    unknown = loop(body, "next", "y", None)
    assert '"v" grows with each trip' in sizer.refusal(unknown)
    assert shape_of(sizer.tensors(unknown, "--bound=repeat=200")["y"]) == ("<=", [201, 1024])
    assert sizer.sizes(unknown, "--bound=repeat=200")["tasks"] == 3
    assert runs_safely(cli, sizer.path(unknown), "--bound=repeat=5")
    assert "visits more than" in sizer.refusal(unknown, "--bound=repeat=1000000000")


def test_a_constant_loop_folds_away(sizer):
    after = [
        node("Unsqueeze", "total front", "n"),
        node("Concat", "n n", "repeats", axis=0),
        node("Tile", "x repeats", "y"),
    ]
    made = loop([node("Add", "v i", "next")], "next", "total", 4, start="zero", after=after)
    assert sizer.sizes(made)["tasks"] == 1
    assert sizer.tensors(made)["y"]["shape"] == [6, 6 * 1024]


def test_a_loop_builds_a_sequence(sizer):
    def collecting(trips):
        body = [node("Neg", "x", "item"), node("SequenceInsert", "v item", "next")]
        after = [node("ConcatFromSequence", "all", "y", axis=1, new_axis=1)]
        return loop(body, "next", "all", trips, start="empty", before=[node("SequenceEmpty", "", "empty")], after=after)

    assert shape_of(sizer.tensors(collecting(3))["y"]) == [1, 3, 1024]
    assert "--bound 'repeat=N'" in sizer.refusal(collecting(None))
    assert shape_of(sizer.tensors(collecting(None), "--bound=repeat=5")["y"]) == ("<=", [1, 5, 1024])


def test_a_split_sequence_costs_what_a_split_does(sizer):
    picks = [node("SequenceAt", "parts zero", "a"), node("SequenceAt", "parts one", "b")]
    rest = ({"x": [4, 1000]}, "y", {**CONSTANTS, "half": 500})
    through = model([node("SplitToSequence", "x half", "parts", axis=1), *picks, node("Add", "a b", "y")], *rest)
    direct = model([node("Split", "x", "a b", axis=1), node("Add", "a b", "y")], *rest)
    assert sizer.tensors(through) == sizer.tensors(direct)


def test_an_open_position_takes_the_largest_item(sizer):
    nodes = [node("SequenceConstruct", "a b", "both"), node("SequenceAt", "both at", "y")]
    inputs = {"a": [2, 9], "b": [5, 3]}
    assert shape_of(sizer.tensors(model(nodes, {**inputs, "at": (INT64, [])}, "y"))["y"]) == ("<=", [5, 9])
    assert shape_of(sizer.tensors(model(nodes, inputs, "y", {"at": -1}))["y"]) == [5, 3]
    assert "position 2 is outside a sequence of 2" in sizer.refusal(model(nodes, inputs, "y", {"at": 2}))


def test_a_sequence_is_mapped_and_given_item_by_item(sizer):
    body = graph([node("Concat", "item item", "twice", axis=0)], "item", "twice")
    nodes = [node("SequenceConstruct", "a b", "both"), node("SequenceMap", "both", "y", body=body)]
    sized = sizer.tensors(model(nodes, {"a": [2], "b": [5]}, "y"))
    assert [(sized[name]["kind"], sized[name]["shape"]) for name in ("y[0]", "y[1]")] == [
        ("output", [4]),
        ("output", [10]),
    ]


def test_an_optional_decides_a_branch(sizer):
    present = graph([node("OptionalGetElement", "maybe", "got"), node("Concat", "got got", "t", axis=0)], "", "t")
    choose = [
        node("OptionalHasElement", "maybe", "c"),
        node("If", "c", "y", then_branch=present, else_branch=graph([], "", "x")),
    ]
    for content, shape in (("x", [6]), ("", [3])):
        assert (
            shape_of(sizer.tensors(model([node("Optional", content, "maybe"), *choose], {"x": [3]}, "y"))["y"]) == shape
        )


def test_scan_slices_and_stacks_along_its_axes(cli, sizer):
    body = graph([node("Add", "sum slice", "next"), node("Neg", "next", "entry")], "sum slice", "next entry")
    scan = node(
        "Scan", "start steps", "last y", body=body, num_scan_inputs=1, scan_input_axes=[1], scan_output_axes=[-1]
    )
    made = model([node("Neg", "x", "steps"), scan], {"start": [64, 3], "x": [64, 500, 3]}, "y")
    sized = sizer.tensors(made)
    assert [shape_of(sized[name]) for name in ("slice", "last", "y")] == [[64, 3], [64, 3], [64, 3, 500]]
    assert not any(overlap(sized, "steps", name) for name in ("slice", "next", "entry"))
    assert runs_safely(cli, sizer.path(made))


def test_a_result_may_be_larger_than_either_branch(sizer):
    made = choice(graph([node("Transpose", "a", "column")], "", "column"), graph([], "", "a"))
    assert shape_of(sizer.tensors(made)["r"]) == ("<=", [1024, 1024])


def test_a_trip_bound_leaves_the_items_alone(sizer):
    body = [node("NonZero", "x", "item"), node("SequenceInsert", "v item", "next")]
    made = loop(body, "next item", "all y", None, start="empty", before=[node("SequenceEmpty", "", "empty")])
    assert shape_of(sizer.tensors(made, "--bound=repeat=3")["y"]) == ("<=", [3, 2, 1024])
