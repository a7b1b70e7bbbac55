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
