"""`fit` stops at the end of a model's table of positions, and nowhere else."""

import numpy as np
import pytest

from tests.onnx.models import INT64, model, node

ROWS = 40
MOST = 200
CONSTANTS = {"table": np.ones((ROWS, 4), np.float32), "zero": 0, "one": 1, "two": 2, "first": [0], "last": ROWS - 1}
IDS = (INT64, [1, "seq"])
CACHE = [1, 1, "past", 4]
LOOK_UP = node("Gather", "table at", "y")


def length(name, axis):
    return [node("Shape", name, f"{name}.list", start=axis, end=axis + 1), node("Squeeze", f"{name}.list", f"{name}.n")]


def cached(ids):
    nodes = [node("Gather", f"table {ids}", "e"), node("Unsqueeze", "e first", "k")]
    return [*nodes, node("Concat", "cache k", "y", axis=2)]


def rotated(op, operands):
    return [node(op, operands, "k"), node("Concat", "cache k", "y", axis=2)]


# The nodes, the inputs, and the largest seq, or the largest past beside 3 new tokens. None stands for no limit.
CASES = {
    "position ids": ([node("Gather", "table position_ids", "y")], {"position_ids": IDS}, ROWS),
    "with an offset": ([node("Add", "position_ids two", "at"), LOOK_UP], {"position_ids": IDS}, ROWS - 2),
    "a range after a cache": (
        [
            *length("x", 1),
            *length("cache", 2),
            node("Range", "zero x.n one", "r"),
            node("Add", "r cache.n", "at"),
            LOOK_UP,
        ],
        {"x": IDS, "cache": CACHE},
        ROWS - 3,
    ),
    "a counted mask": (
        [node("CumSum", "mask one", "c"), node("Mul", "c mask", "m"), node("Add", "m one", "at"), LOOK_UP],
        {"mask": IDS},
        ROWS - 2,
    ),
    "a slice after a cache": (
        [
            *length("x", 0),
            *length("cache", 2),
            node("Add", "cache.list x.list", "end"),
            node("Slice", "table cache.list end", "s"),
            node("Add", "x s", "y"),
        ],
        {"x": ["seq", 4], "cache": CACHE},
        ROWS - 3,
    ),
    "a growing cache": (cached("position_ids"), {"position_ids": IDS, "cache": CACHE}, ROWS - 3),
    "rotation": (
        [node("RotaryEmbedding", "x table table ids", "y")],
        {"x": [1, 1, "seq", 8], "ids": IDS},
        ROWS,
    ),
    "rotation from an offset": (
        rotated("com.microsoft.RotaryEmbedding", "x start table table"),
        {"x": [1, 1, "seq", 8], "start": (INT64, [1]), "cache": [1, 1, "past", 8]},
        ROWS - 3,
    ),
    "a cache of fixed length": (
        [node("RotaryEmbedding", "x table table ids", "k"), node("TensorScatter", "cache k", "y")],
        {"x": [1, 1, "seq", 8], "ids": IDS, "cache": [1, 1, "past", 8]},
        ROWS,
    ),
    "token ids": (cached("input_ids"), {"input_ids": IDS, "cache": CACHE}, None),
    "relative positions": ([node("Gather", "table rel_pos", "y")], {"rel_pos": IDS}, None),
    "clamped positions": ([node("Min", "position_ids last", "at"), LOOK_UP], {"position_ids": IDS}, None),
    "positions that wrap": (
        [*length("x", 1), node("Range", "zero x.n one", "r"), node("Mod", "r last", "at"), LOOK_UP],
        {"x": IDS},
        None,
    ),
    "a prefix that has no positions": (
        [
            node("Gather", "table position_ids", "e"),
            node("Concat", "prefix e", "c", axis=1),
            node("Relu", "c", "y"),
        ],
        {"position_ids": IDS, "prefix": [1, "past", 4]},
        None,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_limit_is_the_tables(cli, sizer, case):
    nodes, inputs, limit = CASES[case]
    path = sizer.path(model(nodes, inputs, "y", CONSTANTS, opset=24))
    varied = ["--vary=past", "--dim=seq=3"] if "past" in str(inputs.values()) else ["--vary=seq"]
    found = cli.json("fit", path, "--budget=1GiB", "--max", MOST, *varied)
    assert (found["value"], found["limited_by"]) == ((limit, "model") if limit else (MOST, "max"))


def test_a_position_for_each_sequence_does_not_limit_the_batch(cli, sizer):
    made = model([node("Gather", "table input_pos", "y")], {"input_pos": (INT64, ["batch"])}, "y", CONSTANTS)
    assert cli.json("fit", sizer.path(made), "--budget=1GiB", "--max", MOST, "--vary=batch")["value"] == MOST


def test_a_rotary_table_limits_fit_but_not_size(cli, root):
    path = root / "tests/onnx/files/rotary_table.onnx"
    found = cli.json("fit", path, "--budget=1MiB", "--vary=ctx")
    assert (found["value"], found["limited_by"]) == (16, "model")
    assert 'it needs 17 positions, and the model\'s table "cos" has 16' in found["next"]["error"]
    assert cli.json("size", path, "--dim=ctx=17")["total"]["bytes"] > found["bytes"]


def test_a_formula_follows_the_varied_dimension(cli, root):
    path = root / "tests/onnx/files/formula_dim.onnx"
    found = cli.json("fit", path, "--dim=seq=4", "--vary=past", "--budget=1MiB")
    assert found["bytes"] == cli.json("size", path, "--dim=seq=4", f"--dim=past={found['value']}")["total"]["bytes"]
    assert found["bytes"] <= 1 << 20 < found["next"]["bytes"]


GQA = "--dim=batch_size=1 --dim=sequence_length=1 --dim=kv_cache_dim=64"


@pytest.mark.parametrize(
    ("file", "options", "limit"),
    [
        ("stateful/smollm2_gqa.onnx", f"--vary=past_sequence_length,total_sequence_length {GQA}", 8192),
        ("stateful/smollm2_scatter.onnx", "--vary=ctx --dim=seq=1", 8192),
        ("onnx/gpt2.onnx", "--vary=seq --dim=batch=1", 1024),
        ("onnx/bert_base.onnx", "--vary=seq --dim=batch=1", 512),
        ("onnx/llama_kv.onnx", "--vary=past --tie=total=past+seq --dim=batch=1 --dim=seq=1 --min=99999", 100000),
    ],
)
def test_real_models(cli, corpus, file, options, limit):
    found = cli.json("fit", corpus / file, "--budget=64GiB", "--max=100000", *options.split())
    assert (found["value"], found["limited_by"]) == (limit, "model" if limit < 100000 else "max")
