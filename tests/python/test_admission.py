"""Python's admission is the command's."""

import pytest
import slotwise


@pytest.fixture
def fixtures(root):
    return root / "tests/admission/fixtures"


def assert_alike(admission, typed):
    assert (admission.admitted, bool(admission), admission.device) == (
        typed["admitted"],
        typed["admitted"],
        typed["device"],
    )
    for verdict in ("met", "unmet"):
        found = [(name, a.required, a.offered, a.detail) for name, a in admission.axes.items() if a.verdict == verdict]
        assert found == [tuple(axis.values()) for axis in typed[verdict]]
    assert [name for name, axis in admission.axes.items() if axis.verdict == "unchecked"] == typed["unchecked"]
    assert [vars(obstacle) for obstacle in admission.cannot_run] == typed.get("cannot_run", [])


@pytest.mark.parametrize(("reserve", "admitted"), [(1 << 30, True), (16 << 30, False)])
def test_a_model_on_a_card(cli, root, reserve, admitted):
    model = root / "examples/model.onnx"
    admission = slotwise.admit(model, dims={"batch": [1, 8]}, device="t4", reserve=reserve)
    assert_alike(
        admission,
        cli.json("admit", model, "--dim=batch=1,8", "--device=t4", "--reserve", reserve, expect=int(not admitted)),
    )
    assert admission.axes["memory"].required == admission.layout.total.bytes


@pytest.mark.parametrize(("card", "admitted"), [("t4", False), ("a100-80gb", True)])
def test_a_binary_alone(cli, fixtures, card, admitted):
    binary = fixtures / "no_sm75.so"
    typed = cli.json("admit", "--code", binary, "--device", card, "--driver=13.0", expect=int(not admitted))
    for code in (binary, binary.read_bytes()):
        admission = slotwise.admit(code=code, device=card, driver="13.0")
        assert_alike(admission, typed)
        assert (admission.layout, admission.runnable_kernels) == (None, typed["runnable_kernels"])


def test_every_way_to_name_a_device(write):
    graph = slotwise.Graph({"requires": {"runtimes": ["sim"]}, "tasks": [{"name": "t", "kernel": "k"}]})
    profile = {"name": "mine", "runtime": "sim"}
    for device in (profile, write(profile, "p.json"), str(write(profile, "p.json")), "sim"):
        assert slotwise.admit(graph, device=device)
    silent = slotwise.admit(graph, device={"name": "silent"})
    assert (silent.admitted, silent.axes["runtime"].verdict, silent.axes["runtime"].refuses) == (
        False,
        "unchecked",
        True,
    )
    with pytest.raises(ValueError, match="did you mean"):
        slotwise.admit(graph, device="h10")
    with pytest.raises(slotwise.FileError):
        slotwise.admit(graph, device="missing.json")


def test_a_request_that_makes_no_sense(fixtures):
    with pytest.raises(ValueError, match="nothing to admit"):
        slotwise.admit()
    with pytest.raises(ValueError, match="dims needs a graph"):
        slotwise.admit(code=fixtures / "no_sm75.so", dims={"n": 1})
