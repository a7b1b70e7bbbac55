import csv
import os
import subprocess

import pytest

from tests.cli.graphs import task


def pinned(offset, after=()):
    """Buffers a and b, which live one after the other in the list."""
    return {
        "slotwise": 1,
        "buffers": [
            {"name": "a", "bytes": 256, "offset": 0},
            {"name": "b", "bytes": 256, "offset": offset},
            {"name": "y", "bytes": 4, "kind": "output"},
        ],
        "tasks": [
            task("make_a", {"out": "a"}),
            task("use_a", {"in": "a"}, {"out": "y"}),
            task("make_b", {"out": "b"}, after=["make_a", *after]),
        ],
    }


def checksums(result):
    return [graph["checksum"] for graph in result["graphs"]]


def check_exact(cli, *words):
    """Runs in exactly the slot that `size` reports, with one checksum."""
    plain = cli.json("run", *words, "--seed", 0)
    replayed = cli.json("run", *words, "--seed", 7, "--replays", 3)
    for result in plain, replayed:
        assert (result["ok"], result["device_allocations"], result["launch_allocations"]) == (True, 2, 0)
        assert result["allocated_bytes"] == cli.json("size", *words)["slot"]["total_bytes"]
    assert checksums(plain) == checksums(replayed)
    return checksums(plain)


def test_graphs_alternate_for_a_thousand_replays(cli, root):
    model, mlp = root / "examples/model.onnx", root / "examples/mlp.json"
    together = cli.json("run", model, mlp, "--dim", "batch=1,4", "--replays", 1000)
    assert [graph["launches"] for graph in together["graphs"]] == [1000] * 3
    assert together["device_allocations"] == 2
    assert checksums(together) == check_exact(cli, model, "--dim", "batch=1,4") + check_exact(cli, mlp)
    assert len(set(checksums(together))) == 3


def test_the_checksum_is_the_graphs_alone(cli, root, tmp_path):
    words = (root / "examples/model.onnx", "--dim", "batch=2")
    expected = checksums(cli.json("run", *words))
    for options in "--mode parallel", "--mode balanced --reorder", "--alias none", "--alias views --align 1":
        assert checksums(cli.json("run", *words, *options.split())) == expected
    for command in "build", "dump":
        cli(command, *words, "-o", tmp_path / command)
        assert checksums(cli.json("run", tmp_path / command)) == expected
    assert expected[0] in cli("run", *words).stdout


def test_every_onnx_case(cli, corpus):
    with (corpus / "onnx/cases.tsv").open() as file:
        cases = list(csv.DictReader(file, delimiter="\t"))
    assert cases
    for case in cases:
        words = (corpus / "onnx" / case["model"], "--bucket", ",".join(case["dims"].split()))
        apart = cli.json("run", *words, "--alias", "none", "--mode", "parallel", "--effort", "fast")
        assert check_exact(cli, *words) == checksums(apart), case["case"]


@pytest.mark.parametrize("name", ["paged_attention_ring.json", "qwen3_14b_decode.json.gz"])
def test_a_trace_whose_tasks_race(cli, corpus, name):
    path = corpus / "deps" / name
    assert check_exact(cli, path) == checksums(cli.json("run", path, "--mode", "parallel"))


@pytest.mark.parametrize("seed", range(4))
def test_a_plan_safe_only_in_list_order(cli, write, seed):
    unsafe = write(pinned(0))
    assert '"a"' in cli.refusal("run", unsafe, expect=1)
    refused = cli.json("run", unsafe, expect=1)
    assert (refused["ok"], refused["device_allocations"], refused["graphs"]) == (False, 0, [])
    assert "unsafe plan" in refused["error"]
    assert 'task "use_a" found buffer "a"' in cli.refusal("run", unsafe, "--unverified", "--seed", seed, expect=1)
    result = cli.json("run", unsafe, "--unverified", "--seed", seed, expect=1)
    assert result["ok"] is False
    assert "use_a" in result["error"]
    for safe in pinned(256), pinned(0, after=["use_a"]):
        assert cli.json("run", write(safe), "--unverified", "--seed", seed)["ok"]


def test_buffers_that_cut_each_other_into_very_many_cells(cli, write):
    count = 5000
    buffers = [{"name": f"b{i}", "bytes": 100_000 + i, "offset": i} for i in range(count)]
    tasks = []
    for i in range(count):
        tasks.append(task(f"make{i}", {"out": f"b{i}"}, {"inout": "y"}))
        tasks.append(task(f"use{i}", {"in": f"b{i}", "offset": 7}, {"inout": "y"}))
    graph = {"slotwise": 1, "buffers": [*buffers, {"name": "y", "bytes": 8, "kind": "state"}], "tasks": tasks}
    assert cli.json("run", write(graph), "--align", 1)["ok"]
    tasks[5001], tasks[5002] = tasks[5002], tasks[5001]
    assert 'task "use2500" found buffer "b2500"' in cli.refusal(
        "run", write(graph), "--align", 1, "--unverified", expect=1
    )


def test_the_callers_buffers_are_not_resident(cli, write):
    kinds = ["input", "weight", "state", "output"]
    buffers = [{"name": kind, "bytes": 16 << 30, "kind": kind} for kind in kinds]
    tasks = [task("t", {"in": "input"}, {"in": "weight"}, {"inout": "state"}, {"out": "output"})]
    path = write({"slotwise": 1, "buffers": buffers, "tasks": tasks})
    with subprocess.Popen([cli.path, "run", path], stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    assert usage.ru_maxrss < 1 << 20  # KiB; a child starts out with the size of pytest


def test_a_slot_too_large_for_the_host_is_refused(cli, write):
    def graph(size):
        return write({"slotwise": 1, "buffers": [], "tasks": [task("t", {"scratch": size})]})

    assert "too large for the host" in cli.refusal("run", graph(1 << 45))
    assert cli.json("run", graph(1 << 20))["ok"]
