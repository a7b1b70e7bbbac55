"""--heap, the depth of the default plan, and inputs on which a stronger option was once worse."""

import csv
import itertools

import pytest

from tests.cli.graphs import chains
from tests.cli.pages import page_data

CHAIN = 2048


def figures(cli, *args):
    graph = cli.json("size", *args)["graphs"][0]
    return graph["heap_bytes"], graph["planned_depth"]


def test_heap_trades_bytes_for_depth(cli, write):
    path = write(chains(8, 5))
    assert figures(cli, path)[0] == CHAIN
    assert figures(cli, path, "--heap", "8KiB") == (4 * CHAIN, 10)
    assert figures(cli, path, "--heap", "1GiB") == (8 * CHAIN, 5)
    assert cli.json("size", path, "--heap", "9000")["graphs"][0]["heap_limit"] == 9000
    assert "lower bound for this order" in cli("size", path).stdout
    assert "for this order" not in cli("size", path, "--mode", "parallel").stdout


@pytest.mark.parametrize("command", ["size", "tensors", "plan", "verify", "run", "build", "report"])
def test_a_heap_too_small_is_status_1(cli, write, tmp_path, command):
    args = [command, write(chains(8, 5)), *(["-o", tmp_path / "out"] if command in ("build", "report") else [])]
    message = cli.refusal(*args, "--heap", CHAIN - 1, expect=1)
    assert f"within a heap of {CHAIN - 1} bytes: the smallest takes {CHAIN}" in message
    for heap in CHAIN, "slot":
        cli(*args, "--heap", heap)


def test_heap_takes_a_size_or_slot(cli, write):
    assert '--heap takes a size or "slot"' in cli.refusal("size", write(chains(2, 2)), "--heap", "slots")


def test_heap_limits_a_file_of_lifetimes(cli, write):
    path = write("id,lower,upper,size\na,0,2,100\nb,1,3,50\n")
    for command in "plan", "size":
        assert "149" in cli.refusal(command, path, "--heap", 149, expect=1)
        cli(command, path, "--heap", 150)


def test_slot_lends_the_largest_heap_to_the_other_graphs(cli, write):
    paths = write(chains(8, 5), "narrow"), write(chains(1, 3, size=4096), "large")
    before, after = cli.json("size", *paths), cli.json("size", *paths, "--heap", "slot")
    assert after["slot"]["heap_bytes"] == before["slot"]["heap_bytes"] == 4 * CHAIN
    assert before["graphs"][0]["planned_depth"] > 30
    assert [graph["planned_depth"] for graph in after["graphs"]] == [10, 3]


def test_the_slot_keeps_its_size_when_another_order_needs_less(cli, write):
    graph = chains(3, 2)
    graph["tasks"].sort(key=lambda task: task["name"].split("_")[1])
    graph["buffers"].append({"name": "late", "bytes": 16384})
    graph["tasks"][:0] = [{"name": "early", "kernel": "k", "args": [{"out": "late"}]}]
    graph["tasks"] += [{"name": f"wait{i}", "kernel": "k", "after": [f"wait{i - 1}"] * (i > 0)} for i in range(8)]
    graph["tasks"].append({"name": "read", "kernel": "k", "args": [{"in": "late"}], "after": ["wait7"]})
    graph["tasks"].append({"name": "free", "kernel": "k", "args": [{"scratch": 16384}]})
    path = write(graph)
    heap, depth = figures(cli, path)
    smaller, shallower = figures(cli, path, "--heap", heap)
    assert smaller < heap
    assert shallower < depth
    assert figures(cli, path, "--heap", "slot") == (heap, shallower)


def test_a_stored_plan_keeps_its_limit(cli, write, tmp_path):
    stored = tmp_path / "chains.swg"
    cli("build", write(chains(8, 5)), "--heap", "8KiB", "-o", stored)
    assert cli.json("size", stored)["graphs"][0]["heap_limit"] == 8192
    assert figures(cli, stored) == figures(cli, stored, "--align", 64) == (4 * CHAIN, 10)
    assert figures(cli, stored, "--heap", "16KiB") == (8 * CHAIN, 5)
    assert figures(cli, stored, "--mode", "tight")[0] == CHAIN


def test_fit_stops_where_the_heap_passes_its_limit(cli, root):
    model = root / "examples/model.onnx"
    limit = figures(cli, model, "--dim", "batch=5", "--reorder")[0]
    assert cli.json("fit", model, "--vary", "batch", "--budget", "1GiB", "--heap", limit)["value"] == 5


@pytest.mark.parametrize(
    ("name", "common", "stronger", "weaker", "most"),
    [
        ("effort_worse", "--mode balanced --align 1", "--effort default", "--effort fast", 4),
        ("inplace_worse", "--mode balanced", "--alias inplace", "--alias views", 10752),
        ("views_worse", "--align 64", "--alias views", "--alias none", 1088),
    ],
)
def test_the_stronger_option_is_no_worse(cli, root, name, common, stronger, weaker, most):
    args = root / f"tests/cli/data/{name}.json", *common.split()
    assert figures(cli, *args, *stronger.split())[0] <= figures(cli, *args, *weaker.split())[0] <= most


def test_an_empty_buffer_takes_no_heap_even_if_pinned(cli, write):
    buffers = [{"name": "a", "bytes": 256}, {"name": "z", "bytes": 0, "offset": 12288}]
    graph = {
        "slotwise": 1,
        "buffers": buffers,
        "tasks": [{"name": "t", "kernel": "k", "args": [{"out": "a"}, {"out": "z"}]}],
    }
    rows = write(cli("plan", write(graph)).stdout, "rows.csv")
    assert "a heap of 256 bytes" in cli("verify", rows).stdout
    assert figures(cli, rows)[0] == 256


def test_the_corpus_keeps_its_own_depth_wherever_parallel_mode_is_as_small(cli, corpus):
    with (corpus / "onnx/cases.tsv").open() as stream:
        cases = list(csv.DictReader(stream, delimiter="\t"))
    as_small = 0
    for case in cases:
        args = corpus / "onnx" / case["model"], "--align=64", *(f"--dim={dim}" for dim in case["dims"].split())
        tight, parallel = figures(cli, *args), figures(cli, *args, "--mode=parallel")
        assert tight <= parallel, case["case"]
        as_small += tight == parallel
    assert as_small >= 10


@pytest.mark.parametrize(
    ("name", "mebibytes", "depth"),
    [("paged_attention_64k", 1, 1005), ("paged_attention_64k", 4, 268), ("deepseek_v4_decode", 10, 2100)],
)
def test_task_graphs_within_a_heap(cli, corpus, tmp_path, name, mebibytes, depth):
    stored = tmp_path / "plan.swg"
    cli("build", corpus / f"deps/{name}.json.gz", "--heap", f"{mebibytes}MiB", "-o", stored)
    heap, planned_depth = figures(cli, stored)
    assert heap <= mebibytes << 20
    assert planned_depth <= depth


def test_decode_runs_at_its_own_depth_in_the_heap_of_prefill(cli, corpus):
    buckets = "--bucket=batch=1,seq=128,past=0,total=128", "--bucket=batch=1,seq=1,past=127,total=128"
    before, after = (cli.json("size", corpus / "onnx/llama_kv.onnx", *buckets, *more) for more in ([], ["--heap=slot"]))
    assert after["slot"]["heap_bytes"] == before["slot"]["heap_bytes"]
    assert after["graphs"][1]["planned_depth"] == after["graphs"][1]["depth"]


def test_the_advice_for_a_limit_is_to_do_without_it(cli, write):
    path = write(chains(8, 5))
    (suggestion,) = page_data(cli("report", path, "--heap", "8KiB", "-o", "-").stdout)["advice"]
    assert suggestion["text"] == "without --heap"
    assert suggestion["total"] == cli.json("size", path)["total"]["bytes"]


def test_the_advice_for_a_shared_heap_gives_the_totals_of_size(cli, write):
    args = write(chains(8, 5, size=1100), "narrow"), write(chains(1, 3, size=4100), "large"), "--heap", "slot"
    smaller = [
        one for one in page_data(cli("report", *args, "-o", "-").stdout)["advice"] if one["outcome"] == "smaller"
    ]
    assert smaller
    for suggestion in smaller:
        assert suggestion["total"] == cli.json("size", *args, *suggestion["text"].split())["total"]["bytes"]


def test_the_report_draws_heap_against_depth(cli, show, write):
    path = write(chains(8, 5))
    page = show(path)
    rows = list(
        zip(page.texts("#depth-points td:nth-child(2)"), page.texts("#depth-points td:last-child"), strict=True)
    )
    assert rows[-1] == ("16,384", "5")
    for heap, depth in rows:
        assert figures(cli, path, "--heap", heap.replace(",", ""))[1] <= int(depth)
    places = page.evaluate(
        "[...document.querySelectorAll('#depth-chart .point')].map((p) => [p.cx.baseVal.value, p.cy.baseVal.value])"
    )
    assert len(places) == len(rows) > 3
    assert all(a[0] < b[0] and a[1] < b[1] for a, b in itertools.pairwise(places))


def test_the_report_says_when_more_heap_buys_nothing(show, write):
    page = show(write(chains(1, 5)))
    assert "buys nothing" in page.texts("#depth-note")[0]
    assert page.evaluate("byId('depth-body').hidden")
