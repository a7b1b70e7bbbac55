"""A branch that cannot run at the given shapes is left out, and nothing else is."""

import numpy as np
import pytest

from tests.onnx.models import BOOL, INT64, graph, model, node, shape_of

CONSTANTS = {"five": [5], "twice": [2], "zero": 0, "one": 1, "yes": True}


def either(result, first, second, condition="c"):
    then_branch, else_branch = (
        part if not isinstance(part, list) else graph(part, "", part[-1].output[0]) for part in (first, second)
    )
    return node("If", condition, result, then_branch=then_branch, else_branch=else_branch)


def build(*nodes, condition=None):
    """`condition` makes "c" a constant."""
    inputs = {"x": [6], "k": (INT64, [])} | ({"c": (BOOL, [])} if condition is None else {})
    return model(
        [*nodes, node("Neg", "r", "y")], inputs, "y", CONSTANTS | ({} if condition is None else {"c": condition})
    )


def dead(name):
    return [node("Reshape", "x five", name)]


def live(name):
    return [node("Tile", "x twice", name)]


def test_a_merged_decoder_is_sized_by_the_branch_that_can_run(cli, root):
    path = root / "tests/onnx/files/dead_branch.onnx"
    assert shape_of(cli.json("tensors", path, "--dim=s=5", "--dim=p=0")["tensors"][-1]) == [1, 5, 8]
    assert 'the then_branch of "m" cannot run' in cli("size", path, "--dim=s=5", "--dim=p=0").stderr
    assert shape_of(cli.json("tensors", path, "--dim=s=1", "--dim=p=7")["tensors"][-1]) == ("<=", [1, 8, 8])


DEAD_ENDS = {
    "shapes": dead("a"),
    "an index into a shape": [node("Shape", "x", "s"), node("Gather", "s five", "n"), node("Expand", "x n", "a")],
    "a sequence": [node("SequenceConstruct", "x", "s"), node("SequenceAt", "s one", "a")],
    "a loop's first trip": [node("Loop", "one yes", "a", body=graph(dead("item"), "i on", "on item"))],
    "both inner branches": [either("a", dead("p"), dead("q"))],
    "with a weight": graph([node("Add", "x w", "a")], "", "a", {"w": np.ones(1000, np.float32)}),
}


@pytest.mark.parametrize("first_is_dead", [True, False])
@pytest.mark.parametrize("case", DEAD_ENDS)
def test_the_other_branch_is_sized_as_if_it_were_chosen(sizer, case, first_is_dead):
    choice = either("r", *[DEAD_ENDS[case], live("b")][:: 1 if first_is_dead else -1])
    sized, chosen = (sizer.tensors(build(choice, condition=known)) for known in (None, not first_is_dead))
    assert sized["y"]["shape"] == [12]
    assert sized | {"c": None} == chosen | {"c": None}
    assert sizer.warnings(build(choice)).count("warning") == 1
    assert "(If, opset 17)" in sizer.refusal(build(choice, condition=first_is_dead))


def test_a_dead_branch_within_an_open_one(cli, sizer):
    made = build(either("r", [either("inner", live("a"), dead("b"))], [either("other", dead("p"), graph([], "", "x"))]))
    assert shape_of(sizer.tensors(made)["y"]) == ("<=", [12])
    assert cli.json("run", sizer.path(made), "--mode=parallel")["ok"]


def test_deep_nesting_does_not_multiply_the_work(sizer):
    nodes = live("a0")
    for level in range(1, 30):
        nodes = [either(f"a{level}", nodes, dead(f"b{level}"))]
    assert sizer.sizes(build(*nodes, node("Neg", "a29", "r")))["tasks"] == 3


def test_if_neither_branch_can_run_both_causes_are_given(sizer):
    message = sizer.refusal(build(either("r", dead("a"), dead("b"))))
    assert all(part in message for part in ("neither branch can run", 'node "a"', 'node "b"'))


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ([node("Range", "zero k one", "a")], "no upper bound"),
        ([node("local.Mystery", "x", "a")], "is unknown"),
        ([node("Concat", "x x", "a")], 'attribute "axis" is missing'),
        ([node("Add", "x five", "a")], "is int64, and input 0 is float"),
        ([node("Loop", "k yes x", "a", body=graph(dead("item"), "i on v", "on item"))], "cannot become"),
        ([node("NonZero", "x", "n"), node("Squeeze", "n", "s"), node("Concat", "s k", "a", axis=0)], "axes"),
    ],
    ids=["no bound", "unknown operator", "no attribute", "wrong type", "a loop that may not start", "a guessed rank"],
)
def test_a_branch_that_is_not_shown_to_be_dead_is_refused(sizer, nodes, cause):
    assert cause in sizer.refusal(build(either("r", nodes, live("b"))))
    assert sizer.tensors(build(either("r", nodes, live("b")), condition=False))["y"]["shape"] == [12]
