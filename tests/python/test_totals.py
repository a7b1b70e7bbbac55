"""Python's total, fit and diff are the command's."""

import dataclasses

import pytest
import slotwise


@pytest.fixture
def model(root):
    return root / "examples/model.onnx"


def cache(size, name="kv"):
    return slotwise.Graph(
        {
            "buffers": [{"name": name, "bytes": size, "kind": "state"}],
            "tasks": [{"name": "t", "kernel": "k", "args": [{"inout": name}], "undeclared_workspace": 1 << 20}],
        }
    )


EMPTY = slotwise.size(cache(0)).total.bytes


def test_the_total_is_the_commands(cli, model):
    layout = slotwise.size(model, dims={"batch": [1, 8]}, reserve=77)
    assert dataclasses.asdict(layout.total) == cli.json("size", model, "--dim=batch=1,8", "--reserve=77")["total"]
    assert layout.total.slot_bytes == layout.total_bytes
    assert slotwise.aggregate(layout.plans, reserve=77).total == layout.total == slotwise.size([layout]).total
    assert slotwise.size(layout, reserve=0).total.bytes == layout.total.bytes - 77


def test_a_budget(model):
    total = slotwise.size(model, dims={"batch": 2}).total.bytes
    assert slotwise.size(model, dims={"batch": 2}, budget=total).total.bytes == total
    with pytest.raises(slotwise.DoesNotFitError, match=f"{total:,} bytes is over"):
        slotwise.size(model, dims={"batch": 2}, budget=total - 1)


def test_files_graphs_and_plans_mix(model):
    plan = slotwise.load(model, dims={"batch": 2}, alias="none")
    layout = slotwise.size([cache(100), plan], model.read_bytes(), dims={"batch": 1})
    assert layout.total.state_bytes == 100
    assert layout.plans[1].heap_bytes == plan.heap_bytes
    assert layout.undeclared_workspace == (slotwise.Workspace("k", "t", layout.plans[0], 1 << 20),)
    assert slotwise.size(plan, align=4096).plans[0].tensors["stem"].shares is None
    with pytest.raises(TypeError, match="expected a path"):
        slotwise.size(7)


def test_fit_is_the_commands(cli, model):
    found = slotwise.fit(model, budget=20 << 20, vary="batch", step=4, reserve=1 << 20)
    typed = cli.json("fit", model, "--budget=20MiB", "--vary=batch", "--step=4", "--reserve=1MiB")
    assert (found.value, dataclasses.asdict(found.total)) == (typed["value"], typed["total"])
    assert {"value": found.next_value, "bytes": found.next_bytes} == typed["next"]
    assert (found.limited_by, found.checked_to, found.trials) == (
        typed["limited_by"],
        typed["checked_to"],
        typed["trials"],
    )
    assert found.layout.plans[0].graph.dims == {"batch": found.value}
    capped = slotwise.fit(model, budget=20 << 20, vary=["batch"], max=9)
    assert (capped.value, capped.limited_by, capped.next_value) == (9, "max", None)


def test_fit_words_its_refusals_in_keywords(model):
    with pytest.raises(slotwise.DoesNotFitError, match="even 1 needs"):
        slotwise.fit(model, budget=1, vary="batch")
    with pytest.raises(ValueError, match=r"^vary: no model has .*did you mean"):
        slotwise.fit(model, budget=1 << 30, vary="bach")
    with pytest.raises(ValueError, match=r"^min, max and step leave no value"):
        slotwise.fit(model, budget=1 << 30, vary="batch", min=5, max=4)
    with pytest.raises(ValueError, match="vary names no dimension"):
        slotwise.fit(model, budget=1 << 30)


def test_fit_over_a_function():
    found = slotwise.fit(lambda n: [cache(10 * n), cache(n, "other").plan()], budget=EMPTY + 11 * 1234 + 10)
    assert (found.value, found.total.state_bytes, found.limited_by) == (1234, 11 * 1234, "budget")


def test_a_function_may_give_files(model):
    found = slotwise.fit(lambda n: [model.read_bytes(), cache(n)], budget=1 << 20, dims={"batch": 1})
    assert found.total.bytes == 1 << 20


def test_a_function_refuses_values():
    def blocks(tokens):
        if tokens % 16 or tokens > 4096:
            raise ValueError("no such cache")
        return cache(tokens)

    found = slotwise.fit(blocks, budget=1 << 30)
    assert (found.value, found.limited_by, found.next_error) == (4096, "model", "at 4097: no such cache")
    assert slotwise.fit(blocks, budget=EMPTY + 1000).value == 992
    with pytest.raises(ValueError, match=r"takes none.*no such cache") as refused:
        slotwise.fit(blocks, budget=1 << 30, max=15)
    assert str(refused.value.__cause__) == "no such cache"


@pytest.mark.parametrize("kind", [ZeroDivisionError, KeyboardInterrupt])
def test_any_other_exception_ends_the_search(kind):
    calls = []

    def broken(size):
        calls.append(size)
        if len(calls) == 2:
            raise kind
        return cache(size)

    with pytest.raises(kind):
        slotwise.fit(broken, budget=1 << 30)
    assert len(calls) == 2
    with pytest.raises(TypeError, match="not NoneType"):
        slotwise.fit(lambda _: None, budget=1 << 30)


def test_diff_is_the_commands(cli, model, tmp_path):
    slotwise.load(model, dims={"batch": 2}).save(tmp_path / "old.swg")
    found = slotwise.diff(tmp_path / "old.swg", model, dims={"batch": 3})
    typed = cli.json("diff", tmp_path / "old.swg", model, "--dim=batch=3", expect=1)
    assert (found.grew, found.old_bytes, found.new_bytes) == (True, typed["old_bytes"], typed["new_bytes"])
    assert [dataclasses.asdict(change) for change in found.buffers] == typed["buffers"]
    assert not slotwise.diff(found.old, found.new, tolerance=100).grew


def test_each_side_of_a_diff_may_be_several():
    found = slotwise.diff([cache(5), cache(7, "b")], [cache(9), cache(1)])
    assert (found.grew, found.old.total.state_bytes, found.new.total.state_bytes) == (False, 12, 9)
    with pytest.raises(ValueError, match="one old input and one new"):
        slotwise.diff([], cache(1))
    with pytest.raises(ValueError, match="tolerance"):
        slotwise.diff(cache(1), cache(1), tolerance=float("nan"))
