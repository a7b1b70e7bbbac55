"""What a release promises: programs built against it keep working, and its files keep opening."""

import json
import platform
import shutil
from pathlib import Path

import pytest

from scripts import abi

FILES = Path(__file__).parent / "swg"
on_recorded_machine = pytest.mark.skipif(platform.machine() != "x86_64", reason="the ABI is recorded for x86-64")


@on_recorded_machine
def test_the_libraries_keep_the_stored_abi(build):
    assert (abi.STORED / "libslotwise.abi").exists()
    assert abi.check(build) == []


@on_recorded_machine
def test_a_moved_field_or_changed_constant_is_noticed(build, tmp_path):
    shutil.copy(abi.STORED / "libslotwise_witness.abi", tmp_path)
    (tmp_path / "constants.txt").write_text("SW_BUSY 13\n")
    assert abi.check(build, tmp_path) == []
    description = tmp_path / "libslotwise_witness.abi"
    description.write_text(description.read_text().replace("layout-offset-in-bits='32'", "layout-offset-in-bits='40'"))
    (tmp_path / "constants.txt").write_text("SW_BUSY 12\n")
    moved, changed = abi.check(build, tmp_path)
    assert "offset changed" in moved
    assert "SW_BUSY" in changed


@pytest.mark.parametrize("name", ["v1-everything", "v1-model"])
def test_a_stored_file_opens_whole(cli, name):
    """These files are never written again. Later output may only add keys."""
    path = FILES / f"{name}.swg"
    expected = json.loads((FILES / f"{name}.json").read_text())
    assert json.loads(cli("dump", path).stdout) == expected["graph"]
    plan = cli.json("tensors", path)
    assert (plan["order"], plan["added_edges"]) == (expected["order"], expected["added_edges"])
    assert [[tensor[key] for key in ("name", "offset", "shares")] for tensor in plan["tensors"]] == expected["tensors"]
    assert cli.json("size", path)["graphs"][0]["heap_bytes"] == expected["heap_bytes"]
