"""Listing and choosing devices."""

import dataclasses

import pytest
import slotwise

POCL = "opencl:portable computing"


@pytest.fixture(scope="module")
def layout(root):
    return slotwise.size(root / "examples/model.onnx", dims={"batch": [1, 4]})


def test_devices_are_the_commands(cli):
    listed = [dataclasses.asdict(device) | {"usable": device.usable} for device in slotwise.devices()]
    shown = cli.json("devices")["devices"]
    for row in listed + shown:
        # On the host these follow what is free.
        assert (row.pop("memory_bytes") >= row.pop("largest_allocation") > 0) == (row["name"] is not None)
    assert listed == shown
    assert any(row["platform"] == "Portable Computing Language" for row in listed)


@pytest.mark.parametrize("replays", [0, 3])
def test_run_on_opencl_gives_the_simulators_report(layout, replays):
    assert slotwise.run(layout.plans, device=POCL, replays=replays) == slotwise.run(layout.plans, replays=replays)


def test_admit_asks_the_chosen_device(layout):
    device = next(device for device in slotwise.devices() if device.platform == "Portable Computing Language")
    verdict = slotwise.admit(layout, device=device.device)
    assert verdict.admitted and device.name.startswith(verdict.device)


def test_a_wrong_choice_is_refused(layout):
    with pytest.raises(slotwise.Error, match='no OpenCL device "nothing"; the devices are 0'):
        slotwise.run(layout.plans, device="opencl:nothing")
    with pytest.raises(slotwise.InvalidInputError, match='no device "vulkan"'):
        slotwise.run(layout.plans, device="vulkan")
