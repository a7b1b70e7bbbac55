"""Writes everything.onnx, which takes every path of lowering. Run it as `python3 -m tests.onnx.make_everything`."""

from pathlib import Path

from onnx import AttributeProto
from tests.onnx.models import BOOL, function, graph, model, node

inner = function("Inner", "a", "b", [node("Shape", "a", "s"), node("Reshape", "a s", "t"), node("Neg", "t", "b")])
noted = node("Neg", "u", "b")
noted.attribute.add(name="note", ref_attr_name="note", type=AttributeProto.STRING)
outer = function("Outer", "a", "b", [node("local.Inner", "a", "t"), node("local.Inner", "t", "u"), noted], ["note"])
branch = graph([node("Relu", "called", "positive")], "", "positive")
steady = graph([node("Add", "v chosen", "next")], "i go v", "go next v")
growing = graph([node("Concat", "v x", "next", axis=0)], "i go v", "go next")
collecting = graph([node("SequenceInsert", "v x", "next")], "i go v", "go next")
scanning = graph([node("Add", "sum slice", "next")], "sum slice", "next next")
nodes = [
    node("local.Outer", "late", "early", note="long " * 20),
    node("local.Outer", "early", "called", note="long " * 20),
    node("Mul", "x x", "late"),
    node("If", "c", "chosen", then_branch=branch, else_branch=graph([], "", "x")),
    node("Loop", "two - x", "summed stacked", body=steady),
    node("Loop", "two c summed", "grown", body=growing),
    node("SplitToSequence", "x", "rows"),
    node("Loop", "two c rows", "more", body=collecting),
    node("ConcatFromSequence", "more", "joined", axis=0),
    node("Scan", "x stacked", "scanned entries", body=scanning, num_scan_inputs=1),
    node("NonZero", "grown", "where"),
    node("Shape", "where", "dims"),
    node("Gather", "dims one", "found"),
    node("Range", "one found one", "counted"),
    node("Loop", "two - one", "doubled", body=graph([node("Add", "v v", "next")], "i go v", "go next")),
    node("Range", "one doubled one", "three"),
    node("TopK", "three two", "sides -"),
    node("ConstantOfShape", "sides", "block"),
    node("Sum", "block " * 9, "blocks"),
    node("Optional", "rows", "maybe"),
    node("SequenceMap", "rows", "mapped", body=graph([node("Neg", "row", "negated")], "row", "negated")),
    node("local.Mystery", "joined counted", "odd"),
]
made = model(
    nodes,
    {"x": ["batch", 4], "c": (BOOL, [])},
    "odd entries rows maybe mapped",
    {"one": 1, "two": 2},
    {"odd": ["batch"]},
    functions=[inner, outer],
)
Path(__file__).with_name("everything.onnx").write_bytes(made)
