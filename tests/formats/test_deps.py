import csv
import json
from pathlib import Path

import pytest

RING = Path(__file__).with_name("ring.json")


def test_an_address_that_is_used_again_is_a_new_buffer(cli):
    graph = json.loads(cli("dump", RING).stdout)
    assert (graph["edges"], graph["align"]) == ("explicit", 1024)
    assert {b["name"]: (b.get("kind", "temp"), b["bytes"]) for b in graph["buffers"]} == {
        "1": ("input", 400),
        "4": ("output", 40),
        "2": ("temp", 2048),
        "3": ("temp", 1024),
        "2#2": ("temp", 3072),
    }
    first, second, third, _ = graph["tasks"]
    assert first["args"][1]["out"] == "2"
    assert second["args"][1] == {"inout": "3", "offset": 8, "bytes": 48}
    assert (second["after"], third["after"]) == (["9223372036854775809"], ["5"])


def test_guessed_temps_and_hidden_calls_are_warned_of(cli, write):
    assert cli("size", RING).stderr == ""
    deps = json.loads(RING.read_text())
    deps["edges"] = []
    deps["tasks"][1]["kernel_ids"] = [-1, -1, -1]
    warnings = cli("size", write(deps)).stderr
    assert "guess" in warnings
    assert "too low" in warnings


def with_hidden_call():
    deps = json.loads(RING.read_text())
    deps["tasks"][1]["kernel_ids"] = [-1, -1, -1]
    return deps


def test_hidden_calls_mark_the_graph_in_every_output(cli, write):
    path = write(with_hidden_call())
    [reason] = cli.json("size", path)["graphs"][0]["undersized"]
    assert "(1) may be Definition calls" in reason
    assert cli.json("tensors", path)["undersized"] == [reason]
    assert "undersized" not in cli.json("size", RING)["graphs"][0]
    for command in ("size", "tensors"):
        assert f"too low: {reason}" in cli(command, path).stdout
        assert "too low" not in cli(command, RING).stdout
    cli("report", path, "-o", path.with_name("report.html"))
    assert reason in path.with_name("report.html").read_text()


def test_the_mark_survives_dump_build_and_planning_again(cli, write, tmp_path):
    source = write(with_hidden_call())
    reasons = cli.json("size", source)["graphs"][0]["undersized"]
    dumped = write(cli("dump", source).stdout, "dumped.json")
    cli("build", dumped, "-o", tmp_path / "first.swg")
    cli("build", tmp_path / "first.swg", "--mode", "parallel", "-o", tmp_path / "second.swg")
    for path in (dumped, tmp_path / "first.swg", tmp_path / "second.swg"):
        assert cli.json("size", path)["graphs"][0]["undersized"] == reasons
        assert cli("plan", path).stderr.count("too low") == 1


@pytest.mark.parametrize(("position", "marked"), [(-1, False), (31, False), (32, True)])
def test_an_edge_past_a_cut_argument_list_marks_the_graph(cli, write, position, marked):
    deps = json.loads(RING.read_text())
    edge = deps["edges"][3]
    edge["arg"] = position
    [task] = [task for task in deps["tasks"] if task["task_id"] == edge["succ"]]
    task["args"] += deps["tasks"][0]["args"][:1] * (32 - len(task["args"]))
    reasons = cli.json("size", write(deps))["graphs"][0].get("undersized", [])
    assert any("cut short" in reason for reason in reasons) == marked


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.update(version=2), "older form"),
        (lambda d: d.update(edges=[["5", "6"]]), "older form"),
        (lambda d: d["tasks"][0]["args"][0].pop("strides"), "older form"),
        (lambda d: d["tasks"][1].update(task_id="6"), "(tasks[2].task_id): duplicate id 6"),
        (lambda d: d["tasks"][0]["args"][0].update(tensor_id="8"), '8 is not in "tensors"'),
        (lambda d: d["tasks"][0]["args"][0].update(strides=[2**63]), "overflow"),
        (lambda d: d["tensors"][0].update(dtype="FLOAT23"), "did you mean"),
        (lambda d: d["edges"][3].update(pred="7"), '(edges[3]): "succ" must be'),
    ],
)
def test_refusals(cli, write, change, message):
    deps = json.loads(RING.read_text())
    change(deps)
    assert message in cli.refusal("size", write(deps))


def test_recorded_dumps(cli, corpus):
    with (corpus / "deps/cases.tsv").open() as table:
        cases = list(csv.DictReader(table, delimiter="\t"))
    assert cases
    for case in cases:
        path = corpus / "deps" / case["file"]
        graph = cli.json("size", path, "--effort", "fast")["graphs"][0]
        assert ("undersized" in graph) == path.name.endswith("_graph.json")
        temps = [b for b in json.loads(cli("dump", path).stdout)["buffers"] if "kind" not in b]
        found = {
            "tasks": graph["tasks"],
            "temps": len(temps),
            "no_reuse": graph["heap_no_reuse"],
            "live_peak": graph["heap_lower_bound"],
            "depth": graph["depth"],
        }
        assert {key: str(value) if case[key] else "" for key, value in found.items()} == {
            key: case[key] or "" for key in found
        }, path.name
