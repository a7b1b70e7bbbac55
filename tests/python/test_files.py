"""load, size, aggregate and run give what the command line gives."""

import copy
import gc
import gzip
import itertools
import json
import os
import pickle
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import slotwise

CSV = "id,lower,upper,size\na,0,2,100\nb,1,3,50\nc,2,4,100\n"
CHAIN = {
    "name": "chain",
    "buffers": [
        {"name": "x", "bytes": 1024, "kind": "input"},
        {"name": "a", "bytes": 1024, "dtype": "float", "shape": [256]},
        {"name": "b", "bytes": 1024},
        {"name": "y", "bytes": 1024, "kind": "output"},
    ],
    "tasks": [
        {"name": "first", "kernel": "k", "args": [{"in": "x"}, {"out": "a"}]},
        {"name": "second", "kernel": "k", "args": [{"in": "a"}, {"out": "b", "may_overwrite": "a"}]},
        {"name": "third", "kernel": "k", "args": [{"in": "b"}, {"out": "y"}]},
    ],
}


@pytest.fixture
def model(root):
    return root / "examples/model.onnx"


def assert_same(slot, answer):
    for plan, expected in zip(slot.plans, answer["graphs"], strict=True):
        expected.pop("upper_bound", None)
        counts = {"tasks": "task_count", "buffers": "buffer_count"}
        for key, value in expected.items():
            assert getattr(plan if hasattr(plan, key) else plan.graph, counts.get(key, key)) == value, key
    regions = {one["name"]: slotwise.Region(one["offset"], one["bytes"]) for one in answer["slot"].pop("regions")}
    assert slot.regions == regions
    assert {key: getattr(slot, key) for key in answer["slot"]} == answer["slot"]


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({"dims": {"batch": [1, 4, 0]}}, "--dim batch=1,4,0"),
        ({"dims": {"batch": np.arange(1, 3)}, "alias": "none"}, "--dim batch=1,2 --alias none"),
        ({"buckets": [{"batch": 2}, {"batch": 3}], "align": 4096}, "--bucket batch=2 --bucket batch=3 --align 4096"),
        ({"shapes": {"image": (5, 3, 32, 32)}, "mode": "parallel"}, "--shape image=5x3x32x32 --mode parallel"),
        ({"dims": {"batch": 1}, "reorder": True, "effort": "fast"}, "--dim batch=1 --reorder --effort fast"),
    ],
)
def test_size_of_a_model(cli, model, options, flags):
    assert_same(slotwise.size(model, **options), cli.json("size", model, *flags.split()))


def test_formats_share_a_slot(cli, model, root, write):
    files = [model, write(CSV, "rows.csv"), write(gzip.compress(json.dumps({"slotwise": 1, **CHAIN}).encode()))]
    files.append(root / "tests/formats/everything.json")
    slot = slotwise.size(*files, dims={"batch": [1, 2]})
    assert len(slot.plans) == 5
    assert_same(slot, cli.json("size", *files, "--dim", "batch=1,2"))
    assert slotwise.aggregate(iter(slot.plans)) == slot


def test_corpus(cli, corpus):
    llama = corpus / "onnx/llama_kv.onnx"
    slot = slotwise.size(
        llama, dims={"batch": 1, "total": 64}, buckets=[{"seq": 64, "past": 0}, {"seq": 1, "past": 63}]
    )
    assert_same(
        slot, cli.json("size", llama, "--dim=batch=1,total=64", "--bucket=seq=64,past=0", "--bucket=seq=1,past=63")
    )
    trace = min((corpus / "deps").glob("*.json.gz"), key=os.path.getsize)
    assert_same(slotwise.size(trace, mode="balanced"), cli.json("size", trace, "--mode", "balanced"))


def test_tensors(cli, model):
    plan = slotwise.load(model.read_bytes(), dims={"batch": 2})
    expected = cli.json("tensors", model, "--dim", "batch=2")
    for tensor, row in zip(plan.tensors.values(), expected["tensors"], strict=True):
        assert {key: getattr(tensor, key) for key in row} == row | {"shape": tuple(row["shape"])}
    assert list(plan.order) == expected["order"]
    assert list(map(list, plan.added_edges)) == expected["added_edges"]


def test_a_temp_that_no_task_uses_has_no_offset():
    buffers = [{"name": "idle", "bytes": 999}, {"name": "empty", "bytes": 0}, {"name": "pin", "bytes": 8, "offset": 0}]
    tensors = slotwise.Graph({"buffers": buffers, "tasks": []}).plan().tensors
    assert [tensor.offset for tensor in tensors.values()] == [None, 0, 0]


def test_a_name_cannot_steer_a_terminal_through_repr():
    graph = slotwise.Graph(CHAIN | {"name": "a\x1bb", "dims": {"c\u202ed": 1}})
    assert all(r"'a\x1bb' c\u202ed=1" in repr(shown) for shown in (graph, graph.plan()))


def test_run(cli, model):
    slot = slotwise.size(model, dims={"batch": [1, 2]})
    report = slotwise.run(slot.plans, seed=7, replays=3)
    expected = cli.json("run", model, "--dim", "batch=1,2", "--replays", 3)["graphs"]
    assert [f"{checksum:016x}" for checksum in report.checksums] == [graph["checksum"] for graph in expected]
    assert list(report.launches) == [graph["launches"] for graph in expected]
    assert (report.device_allocations, report.allocated_bytes, report.launch_allocations) == (2, slot.total_bytes, 0)


def test_a_saved_plan_keeps_its_options(model, tmp_path):
    plan = slotwise.load(model, dims={"batch": 1}, alias="none", align=4096)
    plan.save(tmp_path / "a.swg")
    assert slotwise.load(tmp_path / "a.swg").tensors == plan.tensors
    again = slotwise.load(tmp_path / "a.swg", alias="inplace")
    assert again.alignment == 4096
    assert any(tensor.shares for tensor in again.tensors.values())
    with pytest.raises(OSError, match="missing"):
        plan.save(tmp_path / "missing/a.swg")


def test_building_a_graph():
    graph = slotwise.Graph(CHAIN)
    plan = graph.plan()
    assert plan.tensors["a"] == slotwise.Tensor("a", "temp", 1024, 0, None, range(2), "float", (256,), False)
    assert (plan.heap_bytes, plan.tensors["b"].shares, plan.tensors["x"].offset) == (1024, "a", None)
    assert graph.plan(alias="none").heap_bytes == 2048
    assert slotwise.Graph(graph.to_dict()).plan().tensors == plan.tensors


def test_a_graph_takes_python_values():
    args = ({"i64": np.int64(3)}, {"f32": float("-inf")}, {"blob": b"\x00\xff"})
    graph = slotwise.Graph({"tasks": [{"name": "t", "kernel": "k", "args": args}]})
    assert graph.to_dict()["tasks"][0]["args"] == [{"i64": 3}, {"f32": "-inf"}, {"blob": "00ff"}]
    with pytest.raises(ValueError, match=r"^buffers\[0\]\.bytes: -1 is negative"):
        slotwise.Graph({"buffers": [{"name": "x", "bytes": -1}], "tasks": []})


@pytest.mark.parametrize(
    ("options", "kind", "words"),
    [
        ({}, ValueError, r'bind it with dims\["batch"\]=N'),
        ({"dims": {"bach": 1}}, ValueError, r'"bach" \(there are: batch\)'),
        ({"dims": {"batch": -1}}, ValueError, "is -1"),
        ({"dims": {"batch": 2**64 + 1}}, ValueError, "must be from 0"),
        ({"dims": {"batch": 2**62}}, ValueError, "with batch="),
        ({"dims": {"batch": 1.0}}, TypeError, "integer"),
        ({"dims": {"batch": True}}, TypeError, "integer"),
        ({"dims": {"batch": b"1"}}, TypeError, "integer"),
        ({"dims": {"batch": []}}, ValueError, "no graph"),
        ({"dims": {"batch": range(2**40)}}, ValueError, "more than 4096"),
        ({"buckets": itertools.repeat({"batch": 1})}, ValueError, "more than 4096"),
        ({"dims": {"batch": 1}, "buckets": [{"batch": 2}]}, ValueError, "both"),
        ({"shapes": {"picture": [1]}}, ValueError, "there are: image"),
        ({"dims": {"batch": 1}, "bounds": {"nobody": 1}}, ValueError, "nobody"),
        ({"dims": {"batch": 1}, "bounds": {"stem\0": 1}}, ValueError, "NUL"),
        ({"mode": "loose"}, ValueError, "tight, balanced, parallel"),
        ({"align": 0}, ValueError, "power of two"),
        ({"reorder": "no"}, TypeError, "True or False"),
        ({"alignment": 64}, TypeError, "planning takes"),
    ],
)
def test_bad_options(model, options, kind, words):
    with pytest.raises(kind, match=words):
        slotwise.size(model, **options)


def test_failures_carry_their_status(write, tmp_path):
    with pytest.raises(slotwise.FileError) as missing:
        slotwise.load(tmp_path / "no\x1b[2Jfile")
    assert missing.value.status is slotwise.Status.IO_ERROR
    assert "\x1b" in missing.value.message
    assert "\x1b" not in str(missing.value)
    revived = pickle.loads(pickle.dumps(missing.value))
    assert (type(revived), revived.status, str(revived)) == (slotwise.FileError, 7, str(missing.value))

    pinned = "id,lower,upper,size,offset\na,0,2,8,0\nb,1,3,8,{}\n"
    assert slotwise.load(write(pinned.format(8))).heap_bytes == 16
    with pytest.raises(slotwise.UnsafePlanError, match=r'"a".*"b"'):
        slotwise.load(write(pinned.format(4)))
    with pytest.raises(slotwise.InvalidInputError, match="only an ONNX model"):
        slotwise.load(write(CSV), dims={"batch": 1})
    with pytest.raises(slotwise.InvalidInputError, match="sm_80") as mixed:
        slotwise.aggregate(slotwise.Graph(CHAIN | {"target": {"arch": arch}}).plan() for arch in ("sm_80", "sm_90"))
    assert mixed.value.status is slotwise.Status.INCOMPATIBLE


def test_warnings_blame_the_caller(write):
    path = write("id,lower,upper,size,colour\na,0,2,8,red\n")
    with pytest.warns(slotwise.InputWarning, match="colour") as heard:
        slotwise.load(path)
    assert [warning.filename for warning in heard] == [__file__]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        slotwise.load(write(CSV, "plain"))
        with pytest.raises(slotwise.InputWarning):
            slotwise.load(path)


def test_objects_free_themselves_and_not_before():
    plan = slotwise.Graph(CHAIN).plan()
    closers = [plan._handle.close, plan.graph._handle.close]
    twin, graph = copy.deepcopy(plan), plan.graph
    del plan
    gc.collect()
    assert twin.order == ("first", "second", "third")
    with pytest.raises(TypeError, match=r"Plan\.save"):
        pickle.dumps(twin)
    del twin
    gc.collect()
    assert [closer.alive for closer in closers] == [False, True]
    assert graph.plan().heap_bytes == 1024
    del graph
    assert not closers[1].alive


def test_other_threads_run_during_a_call(build, tmp_path):
    """The library waits on a pipe that only another Python thread can fill. A held lock would hang, hence the child."""
    os.mkfifo(tmp_path / "pipe")
    script = f"""
import pathlib, slotwise, sys, threading
threading.Timer(0.05, pathlib.Path("pipe").write_text, [{CSV!r}]).start()
print(slotwise.load("pipe").heap_bytes, sorted({{"torch", "numpy", "executorch"}} & set(sys.modules)))"""
    environment = os.environ | {"PYTHONPATH": str(build / "python")}
    assert (
        subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment, timeout=60)
        == b"150 []\n"
    )


def test_threads_share_a_graph(model):
    plan = slotwise.load(model, dims={"batch": 1})
    barrier = threading.Barrier(4)

    def work(_):
        barrier.wait()
        return slotwise.run(plan.graph.plan())

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(work, range(4))) == {slotwise.run(plan)}


def test_the_module_is_the_command(cli, build):
    environment = os.environ | {"PYTHONPATH": str(build / "python")}
    for args in (["--version"], ["size", "missing"]):
        done = subprocess.run(
            [sys.executable, "-m", "slotwise", *args], env=environment, capture_output=True, text=True
        )
        expected = cli(*args, expect=None)
        assert (done.returncode, done.stdout, done.stderr) == (expected.returncode, expected.stdout, expected.stderr)
    assert slotwise.__version__ in cli("--version").stdout


def test_an_undersized_graph_says_so_without_the_warning(tmp_path):
    assert slotwise.Graph(CHAIN).plan().undersized == ()
    with pytest.warns(slotwise.InputWarning, match="too low: a part is missing"):
        graph = slotwise.Graph({**CHAIN, "undersized": ["a part is missing"]})
    assert graph.to_dict()["undersized"] == ["a part is missing"]
    graph.plan().save(tmp_path / "chain.swg")
    with pytest.warns(slotwise.InputWarning, match="too low"):
        plan = slotwise.load(tmp_path / "chain.swg")
    assert plan.undersized == plan.graph.undersized == ("a part is missing",)


def test_joins_are_numbers_in_added_edges_and_count_in_nothing(cli, tmp_path):
    width = 40
    tasks = [{"name": "fill", "kernel": "k", "args": [{"out": "a"}]}]
    tasks += [{"name": f"r{i}", "kernel": "k", "args": [{"in": "a"}]} for i in range(width)]
    tasks += [
        {"name": f"w{i}", "kernel": "k", "args": [{"out": "b", "offset": i, "bytes": 1}], "after": [f"r{i}"]}
        for i in range(width)
    ]
    plan = slotwise.Graph({"buffers": [{"name": name, "bytes": 256} for name in "ab"], "tasks": tasks}).plan()
    assert (plan.heap_bytes, plan.graph.task_count, plan.planned_depth) == (256, 2 * width + 1, 3)
    assert {end for edge in plan.added_edges for end in edge if isinstance(end, int)} == {0, 1}
    plan.save(tmp_path / "joins.swg")
    assert cli.json("tensors", tmp_path / "joins.swg")["added_edges"] == list(map(list, plan.added_edges))


def test_a_data_race_is_named():
    tasks = [{"name": "w", "kernel": "k", "args": [{"out": "t"}]}, {"name": "r", "kernel": "k", "args": [{"in": "t"}]}]
    description = {"buffers": [{"name": "t", "bytes": 8}], "tasks": tasks}
    assert slotwise.Graph(description | {"edges": "explicit"}).find_data_race() == ("t", "w", "r")
    assert slotwise.Graph(description).find_data_race() is None
