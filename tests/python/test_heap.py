"""heap=, as a size and as "slot"."""

import pytest
import slotwise

from tests.cli.graphs import chains


def test_a_limit_gives_the_shallowest_plan_within_it():
    graph = slotwise.Graph(chains(8, 5))
    plan = graph.plan(heap=8192, reorder=True)
    assert (plan.heap_bytes, plan.planned_depth, plan.heap_limit) == (8192, 10, 8192)
    assert graph.plan(heap=None).heap_limit is None
    assert graph.plan(heap="slot").heap_bytes == 2048
    with pytest.raises(slotwise.DoesNotFitError, match="the smallest takes 2048"):
        graph.plan(heap=2047)


def test_slot_shares_the_largest_heap():
    graphs = slotwise.Graph(chains(8, 5)), slotwise.Graph(chains(1, 3, size=4096))
    layout = slotwise.size(*graphs, heap="slot")
    assert layout.heap_bytes == slotwise.size(*graphs).heap_bytes == 8192
    assert [plan.planned_depth for plan in layout.plans] == [10, 3]


def test_a_stored_plan_keeps_its_limit(tmp_path):
    slotwise.Graph(chains(8, 5)).plan(heap=8192).save(tmp_path / "plan.swg")
    assert slotwise.load(tmp_path / "plan.swg", align=64).heap_limit == 8192
    assert slotwise.load(tmp_path / "plan.swg", heap=16384).planned_depth == 5


def test_the_advice_is_options_that_size_takes():
    graph = slotwise.Graph(chains(8, 5))
    (suggestion,) = slotwise.advise(graph, heap=8192).suggestions
    assert slotwise.size(graph, **{"heap": 8192, **suggestion.options}).total.bytes == suggestion.total_bytes


@pytest.mark.parametrize(
    ("heap", "error"), [("1MiB", TypeError), (1.5, TypeError), (True, TypeError), (-1, ValueError)]
)
def test_heap_is_bytes_or_slot(heap, error):
    with pytest.raises(error, match="heap"):
        slotwise.Graph(chains(1, 1)).plan(heap=heap)


def test_the_curve_runs_from_the_smallest_heap_to_the_graphs_own_depth():
    graph = slotwise.Graph(chains(8, 5))
    curve = graph.heap_curve()
    assert (curve[0][0], curve[-1]) == (2048, (16384, 5))
    assert len(curve) > 3
    assert all(graph.plan(heap=heap).planned_depth <= depth for heap, depth in curve)


@pytest.mark.parametrize("width", [2, 40])
def test_a_graphs_edges_order_every_writer_before_every_reader(width):
    writers = [{"name": f"w{i}", "kernel": "k", "args": [{"out": "t", "offset": i, "bytes": 1}]} for i in range(width)]
    readers = [{"name": f"r{i}", "kernel": "k", "args": [{"in": "t"}]} for i in range(width)]
    edges = slotwise.Graph({"buffers": [{"name": "t", "bytes": width}], "tasks": writers + readers}).edges
    direct = {(a, b) for a, b in edges if isinstance(a, str) and isinstance(b, str)}
    joined = {(a, d) for a, b in edges for c, d in edges if isinstance(b, int) and b == c}
    assert direct | joined == {(w["name"], r["name"]) for w in writers for r in readers}
    assert len(edges) == 2 * width
