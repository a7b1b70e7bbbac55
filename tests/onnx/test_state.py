"""Inputs and outputs that are one state buffer, and `check` as a run of steps."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from onnx import helper
from tests.onnx.models import BOOL, INT64, function, graph, model, node, tensor

HERE = Path(__file__).parent
GROWING = ["--state", "past_key_values.*=present.*"]
DECODERS = {"gqa": [], "scatter": [], "stock": GROWING}
CACHE = {"cache": [1, 8, 4], "row": [1, 1, 4], "at": (INT64, [1])}


def kinds(sizer, made, *options):
    return {name: entry["kind"] for name, entry in sizer.tensors(made, *options).items()}


def steps_folder(path, made, steps):
    """Each step is its inputs and its outputs, by name."""
    path.mkdir()
    (path / "model.onnx").write_bytes(made)
    for index, sides in enumerate(steps):
        (folder := path / f"test_data_set_{index}").mkdir()
        for word, values in zip(("input", "output"), sides, strict=True):
            for number, (name, value) in enumerate(values.items()):
                (folder / f"{word}_{number}.pb").write_bytes(tensor(name, value).SerializeToString())
    return path


def test_a_cache_that_is_updated_in_place_is_state_by_default(sizer):
    made = model([node("TensorScatter", "cache row at", "next")], CACHE, "next", opset=24)
    assert kinds(sizer, made) == {"cache": "state", "row": "input", "at": "input"}
    assert sizer.sizes(made)["heap_bytes"] == 0
    assert kinds(sizer, made, "--state", "none") == {"cache": "input", "row": "input", "at": "input", "next": "output"}


@pytest.mark.parametrize(
    "nodes",
    [
        [node("TensorScatter", "cache row at", "a"), node("Identity", "a", "next")],
        [node("Identity", "cache", "a"), node("TensorScatter", "a row at", "next")],
        [node("TensorScatter", "cache row at", "a"), node("TensorScatter", "a row", "next")],
        [node("local.update", "cache row at", "next")],
    ],
)
def test_copies_calls_and_further_updates_need_no_second_cache(sizer, nodes):
    update = function("update", "c r i", "n", [node("TensorScatter", "c r i", "n")])
    update.opset_import[0].version = 24
    sized = sizer.sizes(model(nodes, CACHE, "next", opset=24, functions=[update]))
    assert (sized["state_bytes"], sized["output_bytes"], sized["heap_bytes"]) == (128, 0, 0)


def test_other_pairs_are_state_only_when_declared(sizer):
    made = model([node("Relu", "h", "next")], {"h": [4]}, "next")
    assert kinds(sizer, made) == {"h": "input", "next": "output"}
    assert kinds(sizer, made, "--state", "h=next")["h"] == "state"
    assert kinds(sizer, made, "--state", "none", "--state", "h=next")["h"] == "state"


def test_a_pattern_passes_over_an_input_that_has_no_output(sizer):
    made = model([node("Add", "in.a.x in.b.x", "out.a.y")], {"in.a.x": [4], "in.b.x": [4]}, "out.a.y")
    found = kinds(sizer, made, "--state", "in.*.x=out.*.y")
    assert (found["in.a.x"], found["in.b.x"]) == ("state", "input")


@pytest.mark.parametrize(
    ("pairs", "cause"),
    [
        (["h"], "expected IN=OUT|none"),
        (["h=same,g=long"], "repeat the option"),
        (["=same"], "needs the names"),
        (["hh=same"], 'no model has an input "hh"'),
        (["h=sane"], 'did you mean "same"'),
        (["x*=y*"], 'no model has an input "x*"'),
        (["h*=same"], "one * on each side"),
        (["*h*=*same*"], "one * on each side"),
        (["h=short"], 'input "h" is float [2, 4], and output "short" is float [1, 4]'),
        (["h=whole"], "is int64 [2, 4]"),
        (["h=both"], "one longer axis"),
        (["h=same", "h=long"], '"h" is paired twice'),
        (["h=same", "g=same"], '"same" is paired twice'),
        (["g=same"], "also an output"),
        (["empty=long"], "could keep nothing"),
    ],
)
def test_a_pair_that_cannot_be_state_is_refused(sizer, pairs, cause):
    nodes = [
        node("Add", "h g", "same"),
        node("ReduceMax", "h", "short", axes=[0]),
        node("Cast", "h", "whole", to=INT64),
        node("Concat", "empty h h", "long", axis=0),
        node("Concat", "long long", "both", axis=1),
    ]
    made = model(nodes, {"h": [2, 4], "g": [2, 4], "empty": [0, 4]}, "same short whole long both g")
    assert cause in sizer.refusal(made, *(word for pair in pairs for word in ("--state", pair)))
    assert kinds(sizer, made, "--state", "h=long")["h"] == "state"


def test_state_that_a_branch_reads_and_writes_is_copied_after_the_branch(cli, sizer):
    arms = {
        f"{arm}_branch": graph([node(op, "h", "t"), node("Add", "t h", "r")], "", "r")
        for arm, op in (("then", "Relu"), ("else", "Neg"))
    }
    made = model([helper.make_node("If", ["c"], ["next"], **arms)], {"h": [64], "c": (BOOL, [])}, "next")
    tasks = cli.json("dump", sizer.path(made), "--state", "h=next")["tasks"]
    assert [task["name"] for task in tasks if any(arg.get("out") == "h" for arg in task["args"])] == ["next#keep"]
    assert tasks[-1]["name"] == "next#keep"
    cli("run", sizer.path(made), "--state", "h=next", "--mode", "parallel")


def test_fit_counts_one_cache(cli):
    search = ["fit", HERE / "files/cache_twice.onnx", "--budget", "2MiB", "--vary", "ctx"]
    assert 2000 <= cli.json(*search)["value"] <= 2048
    assert cli.json(*search, "--state", "none")["value"] <= 1024


def test_smollm2_has_one_cache_for_prefill_and_decode(cli, corpus):
    dims = "batch_size=1,past_sequence_length=8192,total_sequence_length=8192,kv_cache_dim=64,sequence_length=512,1"
    done = cli("size", corpus / "stateful/smollm2_gqa.onnx", "--dim", dims)
    total = cli.json("size", corpus / "stateful/smollm2_gqa.onnx", "--dim", dims)["total"]
    assert (total["state_bytes"], total["bytes"] >> 20, done.stderr) == (377_487_360, 1089, "")


def test_graphs_are_labelled_by_the_dimensions_that_differ(cli):
    fixed = "batch_size=1,kv_cache_dim=16,past_sequence_length=16,total_sequence_length=16"
    model = [HERE / "golden/gqa/model.onnx", "--dim", fixed]
    several = cli("size", *model, "--dim", "sequence_length=5,1").stdout
    assert "model sequence_length=5 " in several and "batch_size" not in several
    assert "batch_size=1" in cli("size", *model, "--dim", "sequence_length=5").stdout


def test_a_cache_that_the_attention_could_not_use_is_refused(cli):
    def dims(width=16, tokens=5, length=16):
        lengths = f"past_sequence_length={length},total_sequence_length={length}"
        return [
            HERE / "golden/gqa/model.onnx",
            "--dim",
            f"batch_size=1,kv_cache_dim={width},sequence_length={tokens},{lengths}",
        ]

    cli("admit", *dims(), "--device", "t4")
    assert "is 8, and must be the size of a head, 16" in cli.refusal("size", *dims(width=8))
    assert "total length of 16 is less than its 17 new tokens" in cli.refusal("size", *dims(tokens=17))
    cli("size", *dims(length=100_000))
    assert "100000" in cli.refusal("admit", *dims(length=100_000), "--device", "t4")


def test_fit_names_a_cache_that_counts_twice(cli):
    search = ["fit", HERE / "golden/stock/model.onnx", "--budget", "4MiB", "--dim", "batch=1,seq=1", "--vary", "past"]
    search += ["--tie", "total=past+seq"]
    assert "--state 'past_key_values.*=present.*'" in cli(*search).stdout
    assert cli.json(*search, *GROWING)["value"] > cli.json(*search)["value"]


def test_size_names_a_cache_that_is_not_declared(cli):
    size = ["size", HERE / "golden/stock/model.onnx", "--dim", "batch=1,seq=1,past=1000,total=1001"]
    before, after = cli.json(*size), cli.json(*size, *GROWING)
    assert before["undeclared_state"] == {
        "output_bytes": 4 * 2 * 1001 * 16 * 4,
        "pairs": [{"input": "past_key_values.*", "output": "present.*"}],
    }
    assert 0 < before["total"]["bytes"] - after["total"]["bytes"] <= before["undeclared_state"]["output_bytes"]
    assert "--state 'past_key_values.*=present.*'" in cli(*size).stdout
    for options in (GROWING, ["--state", "none"]):
        assert "seems to hold" not in cli(*size, *options).stdout


def test_size_knows_a_cache_by_its_operator_or_its_name_and_not_by_its_shape(cli, sizer):
    def pairs(*parts):
        found = cli.json("size", sizer.path(model(*parts)))["undeclared_state"]["pairs"]
        return [(pair["input"], pair["output"]) for pair in found]

    weights = {"w": np.zeros((1, 12, 3), np.float32), "r": np.zeros((1, 12, 3), np.float32)}
    lstm = node("LSTM", "x w r - - a b", "- p q", hidden_size=3)
    assert pairs([lstm], {"x": [1, 1, 3], "a": [1, 1, 3], "b": [1, 1, 3]}, "p q", weights) == [("a", "p"), ("b", "q")]
    assert pairs([node("Relu", "state_in", "state_out")], {"state_in": [4]}, "state_out") == [("state_in", "state_out")]
    assert pairs([node("Relu", "input", "output")], {"input": [1, 4, 4]}, "output") == []


@pytest.mark.parametrize("name", DECODERS)
def test_a_decoder_gives_the_same_bits_under_every_mode_and_seed(cli, name):
    plans = [
        ["--mode", mode, "--alias", alias]
        for mode in ("tight", "balanced", "parallel")
        for alias in ("none", "inplace")
    ]
    results = [
        cli.json("check", HERE / "golden" / name, *DECODERS[name], *options, "--seed", seed)
        for seed, options in enumerate([*plans, ["--reorder"]])
    ]
    assert all(result["ok"] for result in results)
    assert len({result["outputs"][0]["checksum"] for result in results}) == 1


@pytest.mark.parametrize("name", DECODERS)
def test_a_decoder_fails_if_two_steps_are_swapped(cli, tmp_path, name):
    folder = shutil.copytree(HERE / "golden" / name, tmp_path / name)
    (folder / "test_data_set_2").rename(folder / "other")
    (folder / "test_data_set_3").rename(folder / "test_data_set_2")
    (folder / "other").rename(folder / "test_data_set_3")
    assert "test_data_set_2" in cli("check", folder, *DECODERS[name], expect=1).stderr


@pytest.mark.parametrize(
    ("name", "bindings"),
    [
        (
            "gqa",
            "--dim batch_size=1,past_sequence_length=16,total_sequence_length=16,kv_cache_dim=16,sequence_length=5,1",
        ),
        ("scatter", "--dim ctx=16,seq=5,1"),
        ("stock", "--dim batch=1,past=16 --bucket seq=5,total=21 --bucket seq=1,total=17"),
    ],
)
def test_the_device_holds_exactly_the_total(cli, name, bindings):
    folder = HERE / "golden" / name
    total = cli.json("size", folder / "model.onnx", "--kernels", "builtin", *bindings.split(), *DECODERS[name])["total"]
    assert cli.json("check", folder, *DECODERS[name])["device_bytes"] == total["bytes"]


def test_a_cache_without_a_file_must_be_state(cli):
    assert "--state past_key_values.0.key=OUTPUT" in cli.refusal("check", HERE / "golden/stock")
    assert "has no file for input" in cli.refusal("check", HERE / "golden/scatter", "--state", "none")


def recurrent_steps(count):
    """A cell that reads its old value after it has made the new one, and a window of its last three inputs."""
    random = np.random.default_rng(1)
    weight, h, window = (random.normal(size=shape).astype(np.float32) for shape in [(4, 4), (1, 4), (3, 4)])
    nodes = [
        node("MatMul", "h w", "mixed"),
        node("Add", "mixed x", "sum"),
        node("Tanh", "sum", "h_next"),
        node("Concat", "window x", "window_next", axis=0),
        node("Sub", "h_next h", "change"),
        node("Add", "change window", "y"),
    ]
    made = model(nodes, {"x": [1, 4], "h": [1, 4], "window": [3, 4]}, "y h_next window_next", {"w": weight})
    steps = []
    for index in range(count):
        x = random.normal(size=(1, 4)).astype(np.float32)
        h_next, window_next = np.tanh(h @ weight + x), np.concatenate([window, x])
        first = {"h": h, "window": window} if index == 0 else {}
        steps.append(({"x": x, **first}, {"y": h_next - h + window, "h_next": h_next, "window_next": window_next}))
        h, window = h_next, window_next[1:]
    return made, steps


@pytest.mark.parametrize("mode", ["tight", "balanced", "parallel"])
def test_a_recurrent_model_reads_the_old_value_after_the_new_is_made(cli, tmp_path, mode):
    folder = steps_folder(tmp_path / "cell", *recurrent_steps(12))
    for seed in range(3):
        result = cli.json("check", folder, "--state", "*=*_next", "--mode", mode, "--seed", seed)
        assert [(output["name"], output["ok"]) for output in result["outputs"]] == [
            (name, True) for name in ("y", "h_next", "window_next")
        ]


def test_only_outputs_with_files_are_compared_and_a_set_needs_one(cli, tmp_path):
    made, steps = recurrent_steps(3)
    steps[1] = (steps[1][0], {"h_next": steps[1][1]["h_next"]})
    assert cli.json("check", steps_folder(tmp_path / "some", made, steps), "--state", "*=*_next")["ok"]
    steps[2] = (steps[2][0], {"window_next": steps[2][1]["window_next"][::-1].copy()})
    assert (
        '"window_next"'
        in cli("check", steps_folder(tmp_path / "bad", made, steps), "--state", "*=*_next", expect=1).stderr
    )
    steps[1] = (steps[1][0], {})
    message = cli.refusal("check", steps_folder(tmp_path / "none", made, steps), "--state", "*=*_next")
    assert "test_data_set_1 has nothing to compare" in message


def test_sets_without_state_may_have_more_shapes_than_a_slot_has_graphs(cli, tmp_path):
    steps = [({"x": np.ones(n, np.float32)}, {"y": -np.ones(n, np.float32)}) for n in range(1, 260)]
    assert cli.json("check", steps_folder(tmp_path / "many", model([node("Neg", "x", "y")], {"x": ["n"]}, "y"), steps))[
        "ok"
    ]
