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
    assert {path.stem for path in abi.STORED.glob("*.abi")} == {path.stem for path in build.glob("lib/*.so")}
    assert abi.check(build) == []


@pytest.fixture
def edit_header(tmp_path, monkeypatch):
    """Replaces a text in the copy of the headers that the check then reads."""
    monkeypatch.setattr(abi, "HEADERS", shutil.copytree(abi.HEADERS, tmp_path / "slotwise"))

    def edit(header, old, new):
        path = abi.HEADERS / header
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    return edit


@on_recorded_machine
@pytest.mark.parametrize(
    ("library", "header", "old", "new", "noticed"),
    [
        ("slotwise", "graph.h", "bool explicit_edges;", "bool other;\nbool explicit_edges;", "offset changed"),
        ("slotwise_admission", "code.h", "bool leftover;", "uint32_t leftover;", "leftover"),
        ("slotwise_cuda", "cuda.h", "uint32_t ordinal;", "uint64_t ordinal;", "size changed"),
        ("slotwise_formats", "formats.h", "SW_FORMAT_SWG = 4", "SW_FORMAT_SWG = 5", "SW_FORMAT_SWG"),
        ("slotwise_onnx", "onnx.h", "sw_onnx_has_node", "sw_onnx_holds_node", "1 Removed function"),
        ("slotwise_sim", "allocator.h", "(*release)(void *context, ", "(*release)(", "release"),
        ("slotwise_witness", "witness.h", "reserved[2]", "reserved[3]", "size changed"),
    ],
)
def test_a_binary_break_is_noticed_in_each_library(build, edit_header, library, header, old, new, noticed):
    edit_header(header, old, new)
    assert noticed in abi.differences(abi.STORED / f"lib{library}.abi", build / f"lib/lib{library}.so")


@pytest.mark.parametrize(
    ("header", "old", "new", "noticed"),
    [
        ("api.h", "SW_NONE UINT32_MAX", "SW_NONE INT32_MAX", "SW_NONE"),
        ("plan.h", "SW_PLAN_REORDER = 1", "SW_PLAN_REORDER = 4", "SW_PLAN_REORDER"),
        ("version.h", "SW_VERSION_PATCH", "SW_VERSION_MICRO", "SW_VERSION_PATCH"),
        ("limits.h", "SW_MAX_RANK ", "SW_MAX_RANK -1 + ", "SW_MAX_RANK"),
        ("limits.h", "SW_MAX_RANK", "SW_MAX_AXES", "SW_MAX_RANK"),
        ("graph.h", "float f32;", "uint32_t f32;", "sw_arg: float f32"),
        ("graph.h", "} sw_sharing;", "} sw_share;", "typedef sw_sharing"),
        ("sim.h", "uint32_t workers;", "uint32_t threads;", "sw_sim_options: uint32_t workers"),
        ("cuda.h", "sw_cuda_context(const ", "sw_cuda_context(", "sw_cuda_context"),
        ("profile.h", "sw_profile_unknown", "sw_profile_blank", "sw_profile_unknown"),
        ("builder.h", "uint64_t offset, uint64_t bytes", "uint64_t bytes, uint64_t offset", "sw_arg_range"),
    ],
)
def test_a_break_that_abidiff_passes_is_noticed(edit_header, header, old, new, noticed):
    edit_header(header, old, new)
    [lost] = abi.lost_lines()
    assert noticed in lost


@on_recorded_machine
def test_the_interface_may_grow(build, edit_header):
    edit_header("limits.h", "SW_MAX_RANK ", "SW_MAX_RANK 1 + ")
    edit_header("version.h", "SW_VERSION_PATCH ", "SW_VERSION_PATCH 1")
    edit_header("graph.h", "SW_SHARING_NONE = 0,", "SW_SHARING_NONE = 0, SW_SHARING_MORE = 99,")
    edit_header("graph.h", "uint32_t reserved;", "uint32_t more;")
    assert abi.lost_lines() == []
    assert abi.differences(abi.STORED / "libslotwise.abi", build / "lib/libslotwise.so") == ""


@pytest.mark.parametrize("name", sorted(path.stem for path in FILES.glob("*.swg")))
def test_a_stored_file_opens_whole(cli, name):
    """These files are never written again. Later output may only add keys."""
    path = FILES / f"{name}.swg"
    expected = json.loads((FILES / f"{name}.json").read_text())
    assert json.loads(cli("dump", path).stdout) == expected["graph"]
    plan = cli.json("tensors", path)
    assert (plan["order"], plan["added_edges"]) == (expected["order"], expected["added_edges"])
    assert [[tensor[key] for key in ("name", "offset", "shares")] for tensor in plan["tensors"]] == expected["tensors"]
    sizes = cli.json("size", path)["graphs"][0]
    assert sizes["heap_bytes"] == expected["heap_bytes"]
    assert expected.get("sizes", {}).items() <= sizes.items()
