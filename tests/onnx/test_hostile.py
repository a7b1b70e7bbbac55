"""Each limit on a model, and each way round one. A case gives the harmless model, or with `past` the hostile one.

bench/hostile_inputs.py has the cases whose refusal is timed.
"""

import json
import resource

import numpy as np
import pytest

import onnx
from bench.hostile_inputs import cap_memory, field
from tests.onnx.models import BOOL, FLOAT, INT64, function, graph, model, node, raw_model

CPU_SECONDS = 20  # far above any case; one that runs away takes hours
CASES = {}


def refused_for(cause):
    return lambda make: CASES.setdefault(make.__name__, (make, cause))[0]


def cap():
    cap_memory()
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


def repeated(op, name, count, output):
    return onnx.NodeProto(op_type=op, input=[name] * count, output=[output])


def tower(height, calls, leaf=None, wrappers=0, shape=(1,)):
    """Each function calls the one below it so many times, and each of the wrappers above them calls it once."""
    levels = [function("F0", "v0", "v1", leaf or [node("Neg", "v0", "v1")])]
    for level in range(1, height + wrappers):
        count = calls if level < height else 1
        nodes = [node(f"local.F{level - 1}", f"v{index}", f"v{index + 1}") for index in range(count)]
        levels.append(function(f"F{level}", "v0", f"v{count}", nodes))
    return model([node(f"local.F{len(levels) - 1}", "x", "y")], {"x": list(shape)}, "y", functions=levels)


def with_graph_fields(more, rest=b""):
    return raw_model(graph([node("Neg", "x", "y")], {"x": [1]}, "y").SerializeToString() + more, rest)


@refused_for("SW_MAX_ONNX_NESTING")
def deep_functions(past):
    return tower(200 if past else 47, 1)


@refused_for('"F2" is recursive')
def functions_that_call_each_other(past):
    return tower(3, 1, [node("local.F2" if past else "Neg", "v0", "v1")])


@refused_for("SW_MAX_ONNX_OPERANDS")
def wide_nodes_in_exponential_functions(past):
    return tower(18 if past else 2, 2, [repeated("Sum", "v0", 1000, "v1")])


@refused_for("SW_MAX_ONNX_TENSORS")
def many_results_in_exponential_functions(past):
    split = node("Split", "v0", " ".join(f"p{i}" for i in range(100)))
    return tower(17 if past else 2, 2, [split, node("Neg", "v0", "v1")], shape=[100])


@refused_for("SW_MAX_ONNX_OPERANDS")
def long_attribute_in_exponential_functions(past):
    return tower(16 if past else 2, 2, [node("TfIdfVectorizer", "v0", "v1", ngram_indexes=[0] * 10_000)])


def nested(op, attribute, depth):
    """An If or a Loop within another."""
    formals, results = ("", "{}") if op == "If" else ("i go", "go {}")
    inner = graph([], formals, results.format("x")).SerializeToString()
    for level in range(depth):
        more = {"else_branch": graph([], "", "x")} if op == "If" else {}
        holder = node(op, "c" if op == "If" else "one c", f"y{level}", **more).SerializeToString()
        holder += field(5, field(1, attribute) + field(6, inner))
        rest = graph([], formals, results.format(f"y{level}"))
        if level == depth - 1:
            rest = graph([], {"x": [1]}, f"y{level}", {"c": True, "one": 1})
        inner = field(1, holder) + rest.SerializeToString()
    return raw_model(inner)


@refused_for("SW_MAX_ONNX_NESTING")
def deep_branches(past):
    return nested("If", b"then_branch", 2000 if past else 47)


@refused_for("SW_MAX_ONNX_NESTING")
def deep_loops(past):
    return nested("Loop", b"body", 2000 if past else 47)


@refused_for("SW_MAX_ONNX_ATTRIBUTES")
def many_attributes(past):
    return model([node("Neg", "x", "y", **{f"a{i}": i for i in range(256 + past)})], {"x": [1]}, "y")


@refused_for("SW_MAX_NAME_BYTES")
def long_name(past):
    return model([node("Neg", "x", "y", name="n" * (4096 + past))], {"x": [1]}, "y")


@refused_for("SW_MAX_ONNX_NODES")
def millions_of_value_infos(past):
    return with_graph_fields(field(13, b"") * (3_000_000 if past else 3))


@refused_for("SW_MAX_ONNX_NODES")
def millions_of_opset_imports(past):
    return with_graph_fields(b"", field(8, field(1, b"other")) * (3_000_000 if past else 3))


@refused_for("SW_MAX_ONNX_NODES")
def millions_of_functions(past):
    return with_graph_fields(b"", field(25, b"") * (3_000_000 if past else 1))


@refused_for("SW_MAX_ONNX_NODES")
def millions_of_inputs(past):
    return with_graph_fields(field(11, b"") * 3_000_000 * past)


@refused_for("SW_MAX_ONNX_TENSORS")
def millions_of_initializers(past):
    return with_graph_fields(field(5, b"\x10\x01" + field(8, b"w")) * (5_000_000 if past else 1))


def shaped_by(nodes, **constants):
    """The nodes give the floats "big", on which a shape depends."""
    tail = [
        node("ReduceMax", "big", "top", keepdims=0),
        node("Cast", "top", "n", to=INT64),
        node("Range", "zero n one", "range"),
        node("Cast", "range", "y", to=FLOAT),
    ]
    return model([*nodes, *tail], {}, "y", {"zero": 0, "one": 1, **constants})


def zeros_through(op, inputs, *shapes, constants=None, **attributes):
    """Its inputs "a", "b" and "c" are zeros of these shapes."""
    sides = {f"{name}_shape": shape for name, shape in zip("abc", shapes, strict=False)}
    nodes = [node("ConstantOfShape", side, side[0]) for side in sides]
    return shaped_by([*nodes, node(op, inputs, "big", **attributes)], **sides, **(constants or {}))


WORK = "SW_MAX_ONNX_FOLDING_WORK"


@refused_for(WORK)
def huge_range(past):
    return shaped_by([node("Range", "start end step", "big")], start=0.0, end=1e12 if past else 9.0, step=1.0)


@refused_for(WORK)
def huge_expand(past):
    return zeros_through("Expand", "a to", [1], constants={"to": [1 << 40 if past else 9]})


@refused_for(WORK)
def huge_tile(past):
    return zeros_through("Tile", "a by", [2], constants={"by": [1 << 40 if past else 9]})


@refused_for(WORK)
def doubling_concat(past):
    count = 50 if past else 5
    nodes = [node("Concat", f"v{i} v{i}", f"v{i + 1}", axis=0) for i in range(count)]
    return shaped_by([*nodes, node("Neg", f"v{count}", "big")], v0=[0.0])


@refused_for(WORK)
def many_medium_folds(past):
    count = 1000 if past else 2
    nodes = [node("ConstantOfShape", "side", "v0"), *(node("Neg", f"v{i}", f"v{i + 1}") for i in range(count))]
    return shaped_by([*nodes, node("Neg", f"v{count}", "big")], side=[100_000])


@refused_for("SW_MAX_ONNX_FOLDED_BYTES")
def huge_stored_constant(past):
    stored = onnx.TensorProto(name="big", data_type=FLOAT, dims=[1 << 30]) if past else [1.0]
    return shaped_by([], big=stored)


@refused_for(WORK)
def huge_product(past):
    return zeros_through("MatMul", "a a", [2000 if past else 9] * 2)


@refused_for(WORK)
def huge_convolution(past):
    return zeros_through("Conv", "a b", [1, 1, 2_000_000 if past else 9], [1, 1, 1_000_000 if past else 3])


@refused_for(WORK)
def einsum_of_three(past):
    return zeros_through("Einsum", "a a a", [3000 if past else 9], equation="i,j,k->")


@refused_for(WORK)
def sum_that_broadcasts_many(past):
    return zeros_through("Sum", "a" + " b" * (50_000 if past else 5), [4_000_000 if past else 9], [1])


@refused_for(WORK)
def pool_that_is_mostly_padding(past):
    side = 40_000 if past else 4
    return zeros_through("AveragePool", "a", [1] * 4, kernel_shape=[side] * 2, pads=[side // 2 + 50] * 4)


@refused_for(WORK)
def wide_response_normalisation(past):
    return zeros_through("LRN", "a", [1, 2_000_000 if past else 9, 1], size=2_000_001)


@refused_for(WORK)
def resize_that_blends_many_axes(past):
    rank = 20 if past else 3
    return zeros_through("Resize", "a - by", [2] * rank, constants={"by": [1.25] * rank}, mode="linear")


@refused_for(WORK)
def samples_of_many_taps(past):
    return zeros_through("GridSample", "a b", [1, 64, 4, 4, 4], [1, 4, 4, 8192 if past else 4, 3], mode="bicubic")


@refused_for(WORK)
def recurrence_over_an_empty_tensor(past):
    shapes = {"a": [1 << 40 if past else 9, 1, 0], "b": [1, 1, 0], "c": [1, 1, 1]}
    nodes = [node("ConstantOfShape", f"{name}_shape", name) for name in shapes]
    sides = {f"{name}_shape": shape for name, shape in shapes.items()}
    return shaped_by([*nodes, node("RNN", "a b c", "- big", hidden_size=1)], **sides)


@refused_for(WORK)
def long_sort(past):
    count = 2_000_000 if past else 9
    nodes = [node("ConstantOfShape", "count", "a"), node("TopK", "a count", "big order")]
    return shaped_by(nodes, count=[count])


def looping(body, trips, constants=None):
    """Carrying a sequence makes the loop be followed trip by trip."""
    nodes = [node("SequenceEmpty", "", "none"), node("Loop", "m yes none", "last", body=graph(body, "i go v", "go v"))]
    return model([*nodes, node("Neg", "x", "y")], {"x": [1]}, "y", {"m": trips, "yes": True, **(constants or {})})


@refused_for("SW_MAX_ONNX_OPERANDS")
def wide_node_in_a_loop(past):
    return looping([repeated("Sum", "x", 10_000, "t")], 1 << 62 if past else 9)


@refused_for("SW_MAX_ONNX_OPERANDS")
def many_initializers_in_a_branch_in_a_loop(past):
    branch = graph([], "", "x", {f"w{i}": onnx.TensorProto(name=f"w{i}", data_type=FLOAT) for i in range(10_000)})
    return looping([node("If", "yes", "t", then_branch=branch, else_branch=graph([], "", "x"))], 1 << 62 if past else 9)


@refused_for("SW_MAX_ONNX_SEQUENCE_ITEMS")
def ever_longer_sequence(past):
    body = graph([node("SequenceInsert", "v x", "next")], "i go v", "go next")
    nodes = [node("SequenceEmpty", "", "none"), node("Loop", "m yes none", "y", body=body)]
    return model(nodes, {"x": [1]}, "y", {"m": 100_000 if past else 9, "yes": True})


@refused_for("SW_MAX_ONNX_TENSORS")
def many_results_in_a_loop(past):
    split = node("Split", "w", " ".join(f"p{index}" for index in range(1000)))
    return looping([split], 1 << 62 if past else 9, {"w": np.zeros(1000, np.float32)})


@refused_for("SW_MAX_ONNX_STRUCTURE_BYTES")
def many_long_sequences(past):
    nodes = [node("SplitToSequence", "x", f"s{index}") for index in range(8)]
    return model(nodes, {"x": [2_000_000 if past else 9]}, "s0")


@refused_for("SW_MAX_ONNX_NODES")
def split_into_billions(past):
    return model([node("SplitToSequence", "x", "y")], {"x": [1 << 40 if past else 9]}, "y")


@refused_for("SW_MAX_ONNX_TENSORS")
def one_long_sequence_as_every_output(past):
    count = 30_000 if past else 9
    results = " ".join(f"y{i}" for i in range(count))
    split = function("Split", "a", "parts " * count, [node("SplitToSequence", "a", "parts")])
    return model([node("local.Split", "x", results)], {"x": [count]}, results, functions=[split])


@refused_for("SW_MAX_RANK")
def long_list_of_axes(past):
    return model([node("DFT", "x - axis", "y")], {"x": [1, 4, 1]}, "y", {"axis": np.ones(65 if past else 1, np.int64)})


@refused_for("far longer than its operands need")
def equation_of_blanks(past):
    return model([node("Einsum", "x", "y", equation="i" + " " * (10_000 if past else 9))], {"x": [1]}, "y")


@pytest.mark.parametrize("name", CASES)
def test_a_hostile_model_is_refused_for_its_cause(cli, write, name):
    make, cause = CASES[name]
    cli("size", write(make(False)), preexec_fn=cap)
    assert cause in cli("size", write(make(True)), expect=2, preexec_fn=cap).stderr


def half_mask_summed():
    one = onnx.helper.make_tensor("one", onnx.TensorProto.FLOAT16, [1], [1])
    mask = [node("ConstantOfShape", "sides", "ones", value=one), node("Trilu", "ones", "mask")]
    return shaped_by([*mask, node("ReduceSum", "mask axes", "big")], sides=[2048, 2048], axes=[1])


def few_best_of_many():
    return shaped_by([node("ConstantOfShape", "sides", "a"), node("TopK", "a k", "big i")], sides=[2048, 2048], k=[8])


LARGE_FOLDS = {
    "float16": half_mask_summed,
    "TopK": few_best_of_many,
    "Min": lambda: zeros_through("Min", "a b", [3600, 1], [1, 3600]),
    "Resize": lambda: zeros_through(
        "Resize", "a - by", [1, 768, 14, 14], constants={"by": [1, 1, 4, 4.0]}, mode="cubic"
    ),
    "GridSample": lambda: zeros_through("GridSample", "a b", [1, 8, 64, 64], [1, 512, 512, 2]),
    "LRN": lambda: zeros_through("LRN", "a", [1, 64, 56, 56], size=5),
    "Einsum": lambda: zeros_through("Einsum", "a a a", [32, 32], equation="ij,jk,kl->il"),
}


@pytest.mark.parametrize("name", LARGE_FOLDS)
def test_a_large_fold_that_is_quick_is_not_refused(sizer, name):
    assert sizer.tensors(LARGE_FOLDS[name]())["y"]["shape"] == [2048 if name == "float16" else 0]


def calls_deep_within_calls():
    return tower(16, 2, wrappers=31, shape=[1] * 32), 1 << 15


def large_attribute_passed_to_many_nodes():
    nodes = [node("Neg", f"v{i}", f"v{i + 1}") for i in range(2000)]
    for passing in nodes:
        passing.attribute.add(name="note", ref_attr_name="note", type=onnx.AttributeProto.STRING)
    called = function("Chain", "v0", "v2000", nodes, ["note"])
    return model([node("local.Chain", "x", "y", note="n" * (1 << 20))], {"x": [1]}, "y", functions=[called]), 2000


def shape_from_a_sum_of_many_unknowns():
    nodes = [node("Cast", "c", "n", to=INT64), repeated("Max", "n", 200_000, "most"), node("Expand", "x most", "y")]
    return model(nodes, {"x": [1], "c": (BOOL, [1])}, "y"), 3


@pytest.mark.parametrize(
    "make", [calls_deep_within_calls, large_attribute_passed_to_many_nodes, shape_from_a_sum_of_many_unknowns]
)
def test_a_small_model_within_the_limits_is_cheap(cli, write, make):
    made, tasks = make()
    assert json.loads(cli("size", write(made), "--json", preexec_fn=cap).stdout)["graphs"][0]["tasks"] == tasks
