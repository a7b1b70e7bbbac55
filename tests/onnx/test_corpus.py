"""Real architectures and the standard's own tests, against recorded sizes."""

import csv
import json


def read_tsv(path):
    with path.open() as stream:
        return list(csv.DictReader(stream, delimiter="\t"))


def cases(corpus):
    for case in read_tsv(corpus / "onnx/cases.tsv"):
        dims = [f"--dim={binding}" for binding in case["dims"].split()]
        yield case, [corpus / "onnx" / case["model"], *dims, "--align=64", "--effort=fast"]


def dequantised_weights(case, rows):
    """The corpus recorded these as folded. They are temps, each written by a task just before its first reader."""
    if case["model"] != "resnet18_qdq.onnx":
        return []
    found = [r for r in rows if r["class"] == "folded" and len(json.loads(r["shape"])) > 1]
    assert len(found) == 21 and all(r["name"].endswith("_DequantizeLinear_Output") for r in found)
    return found


def test_every_tensor_is_as_observed(cli, corpus):
    compared = 0
    for case, arguments in cases(corpus):
        recorded = corpus / f"onnx/{case['case']}.tensors.tsv"
        if recorded.exists():
            tensors = cli.json("tensors", *arguments)["tensors"]
            sized = [
                (t["name"], t["dtype"], t["shape"], t["bytes"], t["kind"])
                for t in tensors
                if t["kind"] not in ("input", "weight")
            ]
            rows = read_tsv(recorded)
            moved = dequantised_weights(case, rows)
            for row in moved:
                row["class"] = "temp"
            wanted = [(r["name"], r["dtype"], json.loads(r["shape"]), int(r["bytes"]), r["class"]) for r in rows]
            assert sorted(sized) == sorted(wanted) if moved else sized == wanted
            compared += len(rows)
    assert compared > 20000


def test_tasks_and_peaks_are_as_recorded(cli, corpus):
    for case, arguments in cases(corpus):
        plain, views, inplace = (
            cli.json("size", *arguments, "--alias", alias)["graphs"][0] for alias in ("none", "views", "inplace")
        )
        if case["model"] == "resnet18_qdq.onnx":
            rows = read_tsv(corpus / f"onnx/{case['case']}.tensors.tsv")
            moved = [int(row["bytes"]) for row in dequantised_weights(case, rows)]
            assert plain["tasks"] == int(case["tasks"]) + len(moved)
            assert plain["heap_no_reuse"] == int(case["no_reuse"]) + sum(moved)
            assert max(moved) < plain["heap_bytes"] <= int(case["live_peak"]) + max(moved)
            continue
        figures = [plain["tasks"], plain["heap_no_reuse"], plain["heap_lower_bound"]]
        assert figures == [int(case[column]) for column in ("tasks", "no_reuse", "live_peak")], case["case"]
        assert plain["heap_bytes"] <= int(case["greedy_by_size"]), case["case"]
        assert views["heap_lower_bound"] <= int(case["view_peak"]), case["case"]
        assert inplace["heap_lower_bound"] <= int(case["inplace_peak"] or case["view_peak"]), case["case"]


def test_twelve_layers_share_their_definitions(cli, corpus):
    dumped = json.loads(cli("dump", corpus / "onnx/vit_functions.onnx", "--dim=batch=1").stdout)
    assert sorted(definition["name"] for definition in dumped["definitions"]) == ["EncoderBlock", "MLPBlock"]
    assert sum(task.get("call") == "EncoderBlock" for task in dumped["tasks"]) == 12


def test_prefill_and_decode_share_a_slot(cli, corpus):
    buckets = ["--bucket=batch=1,seq=64,past=0,total=64", "--bucket=batch=2,seq=1,past=95,total=96"]
    sized = cli.json("size", corpus / "onnx/llama_kv.onnx", *buckets, "--effort=fast")
    assert [graph["dims"]["past"] for graph in sized["graphs"]] == [0, 95]
    assert sized["slot"]["heap_bytes"] == max(graph["heap_bytes"] for graph in sized["graphs"])


def test_the_standards_tests_have_no_wrong_size(run_standard_tests):
    output = run_standard_tests("onnx_node_tests.py")
    refusals = [line for line in output.splitlines() if line.startswith("refused")]
    # Four CastLike tests record an input whose rank is not the one that their model declares.
    assert [line for line in refusals if "strings" not in line and '"like" has 2 axes' not in line] == []
