"""TFLite models through the command and the Python package. test_runtime.py runs them."""

import csv
import struct

import numpy as np
import pytest
import slotwise

from tests.cli.pages import page_data
from tests.tflite import networks
from tests.tflite.models import CMSIS_NN, REFERENCE, RULES, Model, Subgraph, ints
from tests.tflite.random_models import network

ON_TOP = "own data and its kernels' scratch come on top"
RESIDUAL = networks.residual().bytes()


def offsets_in(data):
    """Reads the plan that Slotwise embedded, which is the first buffer after its entries' names."""
    start = (data.index(b"SlotwiseKernels") + 32 + 15) // 16 * 16
    while struct.unpack_from("<2i", data, start) != (0, 0) or struct.unpack_from("<i", data, start + 8)[0] == 0:
        start += 16
    (count,) = struct.unpack_from("<i", data, start + 8)
    return start + 12, list(struct.unpack_from(f"<{count}i", data, start + 12))


def one_convolution():
    """Its distance for the reference kernels is 39: a row, a pixel and three channels."""
    net = Model().main
    net.outputs = [net.conv(net.input([1, 8, 8, 4]), 4)]
    return net.model


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.tflite"


def test_embed_prints_both_sizes_and_the_other_commands_follow_the_plan(cli, write, out):
    model = write(RESIDUAL)
    said = cli("embed", model, "--kernels", REFERENCE, "-o", out).stdout
    assert "14,224 bytes before, 9,424 after" in said
    assert ON_TOP in said
    assert "wrong numbers" in said
    assert cli.json("embed", model, "--kernels", REFERENCE, "-o", out) == {
        "outcome": "written",
        "kernels": REFERENCE,
        "reordered": False,
        "before_bytes": 14224,
        "after_bytes": 9424,
    }
    (sized,) = cli.json("size", out)["graphs"]
    assert sized["heap_bytes"] == cli.json("size", model, "--kernels", REFERENCE)["graphs"][0]["heap_bytes"] == 9424
    assert f"right only for the kernels {REFERENCE}" in sized["note"]
    listed = [-1 if tensor["offset"] is None else tensor["offset"] for tensor in cli.json("tensors", out)["tensors"]]
    assert listed == offsets_in(out.read_bytes())[1]
    assert "fell by 4,800 bytes" in cli("diff", model, out).stdout
    assert "uses both" in cli("verify", out, "--kernels", "tflm-any", expect=1).stderr
    assert ON_TOP in cli("verify", out).stdout
    cli("run", out)


def test_sizes_say_what_the_runtime_takes_without_a_plan_and_what_comes_on_top(cli, write, tmp_path):
    model = write(RESIDUAL)
    cli("report", model, "--kernels", REFERENCE, "-o", tmp_path / "page.html")
    (graph,) = page_data((tmp_path / "page.html").read_text())["graphs"]
    assert graph["overlaps"]
    for text in (cli("size", model, "--kernels", REFERENCE).stdout, graph["note"], *slotwise.size(model).notes):
        assert "holds no plan" in text
        assert "14224 bytes" in text
        assert ON_TOP in text


def test_python_gives_the_commands_bytes(cli, write, out, tmp_path):
    cli("embed", write(RESIDUAL), "--kernels", CMSIS_NN, "--reorder", "-o", out)
    made = slotwise.embed(RESIDUAL, tmp_path / "saved", kernels=CMSIS_NN, reorder=True)
    assert made.model == out.read_bytes() == (tmp_path / "saved").read_bytes()
    assert (made.outcome, made.before_bytes) == ("written", 14224)
    assert slotwise.load(made.model).heap_bytes == made.after_bytes
    with pytest.raises(slotwise.InvalidInputError, match="tflm-cmsis-nn"):
        slotwise.embed(RESIDUAL, kernels="cmsis")
    with pytest.raises(TypeError, match="path or bytes"):
        slotwise.embed([RESIDUAL])


def test_without_kernels_no_two_live_tensors_share_a_byte():
    def sharers(data, kernels):
        plan = slotwise.load(slotwise.embed(data, kernels=kernels, reorder=True).model)
        placed = [tensor for tensor in plan.tensors.values() if tensor.offset is not None]
        return sum(
            a.offset < b.offset + b.bytes and b.offset < a.offset + a.bytes and bool({*a.lifetime} & {*b.lifetime})
            for i, a in enumerate(placed)
            for b in placed[:i]
        )

    models = [network(seed).bytes() for seed in range(10)]
    assert sum(sharers(data, None) for data in models) == 0 < sum(sharers(data, REFERENCE) for data in models)


def test_operators_move_only_when_asked(cli, write, out):
    model = write(networks.side_by_side().bytes())
    assert cli.json("embed", model, "-o", out)["outcome"] == "no_gain"
    made = cli.json("embed", model, "--reorder", "-o", out)
    assert (made["reordered"], made["before_bytes"], made["after_bytes"]) == (True, 2176, 1280)


def test_a_model_that_gains_nothing_or_has_another_tools_plan_is_written_unchanged(cli, write, out):
    model = one_convolution()
    assert "Nothing is gained" in cli("embed", write(model.bytes()), "-o", out).stdout
    assert out.read_bytes() == model.bytes()
    planned = model.bytes(model.plan({0: 0, 3: 1024}))
    assert "another tool's plan" in cli("embed", write(planned), "--kernels", REFERENCE, "-o", out).stdout
    assert out.read_bytes() == planned
    assert slotwise.embed(model.bytes(), kernels=REFERENCE).after_bytes == 48 + 256


def test_an_earlier_plan_of_ours_is_replaced_and_never_left_behind():
    first = slotwise.embed(RESIDUAL, kernels=REFERENCE).model
    again = slotwise.embed(first, kernels=CMSIS_NN)
    assert offsets_in(again.model)[1] == offsets_in(slotwise.embed(RESIDUAL, kernels=CMSIS_NN).model)[1]
    assert CMSIS_NN in slotwise.size(again.model).notes[0]
    removed = slotwise.embed(slotwise.embed(one_convolution().bytes(), kernels=REFERENCE).model)
    assert removed.outcome == "plan_removed"
    assert "holds no plan" in slotwise.size(removed.model).notes[0]


def test_embed_keeps_its_input_and_takes_only_tflite(cli, write, out, root):
    model = write(RESIDUAL)
    cli.refusal("embed", model, "--kernels", REFERENCE, "-o", model)
    assert model.read_bytes() == RESIDUAL
    assert "only a TFLite model" in cli.refusal("embed", root / "examples/mlp.json", "-o", out)
    assert not out.exists()
    assert "tflm-reference" in cli.refusal("size", model, "--kernels", "builtin")
    assert "only an ONNX model" in cli.refusal("size", model, "--dim", "batch=1")


def verdict(cli, path, *args):
    done = cli("verify", path, *args, expect=None)
    assert done.returncode in (0, 1)
    return done.stderr if done.returncode else ""


def test_verify_judges_a_plan_by_its_recorded_kernels_unless_others_are_named(cli, write):
    data = slotwise.embed(one_convolution().bytes(), kernels=REFERENCE).model
    assert verdict(cli, write(data)) == ""
    assert "at least 52 bytes below" in verdict(cli, write(data), "--kernels", CMSIS_NN)
    at, offsets = offsets_in(data)
    assert offsets == [48, -1, -1, 0]
    said = verdict(cli, write(data[:at] + struct.pack("<i", 32) + data[at + 4 :]))
    assert "has been changed" in said
    assert '"t0" [32, 288) and "t3" [0, 256)' in said
    assert 'task "0:CONV_2D" uses both, and its output must start at least 39 bytes below' in said


def test_verify_checks_another_tools_plan(cli, write):
    model = one_convolution()
    assert verdict(cli, write(model.bytes([256, -1, -1, 0]))) == ""
    assert verdict(cli, write(model.bytes([0, 0, 0, -1]))) == ""
    assert verdict(cli, write(model.bytes([39, -1, -1, 0])), "--kernels", REFERENCE) == ""
    assert 'task "0:CONV_2D" uses both' in verdict(cli, write(model.bytes([255, -1, -1, 0])))
    assert "below the arena" in verdict(cli, write(model.bytes([-16, -1, -1, 256])))
    assert "each of the 4 tensors" in verdict(cli, write(model.bytes([256, -1, 0])))


def test_verify_follows_lifetimes_through_subgraphs_and_to_the_end(cli, write):
    model = networks.branching()
    kept, inside = int(model.main.operators[-1][1][1]), len(model.main.tensors)
    assert verdict(cli, write(model.bytes(model.plan({kept: 0, inside: 400})))) == ""
    assert "subgraph 1" in verdict(cli, write(model.bytes(model.plan({kept: 0, inside: 384}))))
    net = Model().main
    first = net.apply("RELU", net.input([4], "float32"))
    net.outputs = [net.apply("RELU", net.apply("RELU", first))]
    assert verdict(cli, write(net.model.bytes([16, 0, 16, 0]))) == ""
    assert "misaligned" in verdict(cli, write(net.model.bytes([18, 0, 16, 0])))
    net.outputs.append(first)
    assert '"outputs"' in verdict(cli, write(net.model.bytes([16, 0, 16, 0])))


def test_verify_knows_how_the_runtime_treats_variables(cli, write):
    model = networks.recurrent(nested=True)
    assert verdict(cli, write(model.bytes(model.plan({0: 0})))) == ""
    assert "gives it no memory" in verdict(cli, write(model.bytes(model.plan({1: 0}))))
    model = networks.recurrent()
    state = next(t for t, tensor in enumerate(model.main.tensors) if tensor[5])
    assert verdict(cli, write(model.bytes(model.plan({0: 160, state: 0})))) == ""
    assert "overlap in the heap" in verdict(cli, write(model.bytes(model.plan({0: 0, state: 0}))))


def promise_of(build, kernels, shape=(1, 8, 8, 4), dtype="int8"):
    net = Model().main
    net.outputs = [build(net, net.input(shape, dtype))]
    return slotwise.load(net.model.bytes(), kernels=kernels).graph.to_dict()["tasks"][-2]["args"][-1].get("distance")


@pytest.mark.parametrize(
    ("build", "given", "reference", "cmsis_nn"),
    [
        (lambda net, x: net.conv(x, 4), {}, 39, 52),
        (lambda net, x: net.conv(x, 4), {"dtype": "float32"}, 156, 208),
        (lambda net, x: net.conv(x, 4, (1, 1)), {}, 3, None),
        (lambda net, x: net.conv(x, 4), {"shape": (1, 1, 64, 4)}, 7, None),
        (lambda net, x: net.depthwise(x), {"shape": (1, 8, 8, 124)}, 9 * 124, 13 * 124),
        (lambda net, x: net.depthwise(x), {"shape": (1, 8, 8, 125)}, 9 * 125, None),
        (lambda net, x: net.pool("MAX_POOL_2D", x), {}, 0, 16),
        (lambda net, x: net.pad(x, [[0, 0], [1, 1], [0, 0], [0, 0]]), {}, 64, 96),
        (lambda net, x: net.apply("DEQUANTIZE", x, dtype="float32"), {}, 768, 768),
        (lambda net, x: net.combine("ADD", x, net.noise([4], "int8")), {}, 0, 0),
        (lambda net, x: net.combine("ADD", x, net.noise([2, 1, 1, 4], "int8")), {}, None, None),
        (lambda net, x: net.conv(x, 4), {"shape": (2, 8, 8, 4)}, None, None),
        (lambda net, x: net.conv(x, 4), {"dtype": "int16"}, None, None),
        (lambda net, x: net.conv(x, 4, dilation=2), {}, None, None),
        (lambda net, x: net.depthwise(x, dilation=2), {}, None, None),
        (lambda net, x: net.conv(x, 4, groups=2), {}, None, None),
        (lambda net, x: net.pad(x, [[0, 0], [0, 0], [-1, 1], [0, 0]]), {}, None, None),
        (lambda net, x: net.apply("QUANTIZE", x, dtype="int16"), {}, None, None),
        (lambda net, x: net.apply("MAX_POOL_2D", x, options={1: 2, 2: 2, 3: 2, 4: 2}), {}, None, None),
        (lambda net, x: net.apply("RELU", x), {}, None, None),
        (lambda net, x: net.apply("MINE", x), {}, None, None),
        (lambda net, x: net.conv(net.apply("MINE", x), 4), {}, None, None),
    ],
)
def test_the_rules_promise_only_what_was_shown_safe(build, given, reference, cmsis_nn):
    assert [promise_of(build, kernels, **given) for kernels in RULES] == [None, reference, cmsis_nn]


@pytest.mark.filterwarnings("ignore:.*scratch of custom operators")
def test_nothing_moves_past_a_custom_operator():
    def reordered(name):
        model = networks.side_by_side()
        model.main.run(name, [0], [model.main.tensor([1], "int8")])
        model.main.operators.insert(2, model.main.operators.pop())
        return slotwise.embed(model.bytes(), reorder=True).reordered

    assert reordered("RELU")
    assert not reordered("MINE")


def test_embed_warns_that_a_custom_operators_scratch_is_not_known(cli, write, out):
    options = ["--kernels", REFERENCE, "-o", out]
    assert (
        "scratch of custom operators" in cli("embed", write(networks.with_custom_operator().bytes()), *options).stderr
    )
    assert cli("embed", write(RESIDUAL), *options).stderr == ""


def test_what_the_runtime_must_place_gets_no_offset():
    model = networks.with_leftovers()
    with pytest.warns(slotwise.InputWarning, match="no operator calls subgraph 1"):
        _, offsets = offsets_in(slotwise.embed(model.bytes(), kernels=REFERENCE).model)
    assert {*offsets[len(model.main.tensors) :]} == {-1}
    assert offsets[:2] == [0, -1]
    model = networks.remembering()
    _, offsets = offsets_in(slotwise.embed(model.bytes(), kernels=REFERENCE).model)
    assert offsets[0] >= 0
    assert offsets[model.main.types.index("resource")] == -1


def damaged(change):
    model = one_convolution()
    return model.bytes(root=change(model, model.main) or None)


def calls_itself(model, net):
    for caller in (net, Subgraph(model)):
        caller.run("CALL_ONCE", [], [], {0: 1})


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda model, net: {0: 4}, "schema version 4"),
        (lambda model, net: {2: []}, "no subgraph"),
        (lambda model, net: {1: []}, "subgraph 0: operator 0: it names operator code 0, of 0"),
        (lambda model, net: {6: [{0: "OfflineMemoryAllocation", 1: 9}]}, "metadata 0: it names buffer 9"),
        (lambda model, net: {12: "new"}, "field 12, of a newer schema"),
        (lambda model, net: net.tensors[0].update({0: ints([1, -1])}), "tensor 0: its axis 1 has the length -1"),
        (lambda model, net: net.tensors[0].update({1: 5}), "(string), has no size"),
        (lambda model, net: net.tensors[0].update({2: 77}), "it names buffer 77"),
        (lambda model, net: net.tensors[1].update({10: 1}), "lies outside the FlatBuffer"),
        (lambda model, net: model.buffers[1].update({1: 4096, 2: 144}), "lies outside the FlatBuffer"),
        (lambda model, net: net.operators[0].update({9: 4096}), "by its position in the file"),
        (lambda model, net: net.operators[0].update({1: ints([0, 1, 4])}), "it names tensor 4, of 4"),
        (lambda model, net: net.operators[0].update({2: ints([1])}), "which is a constant"),
        (lambda model, net: net.run("CALL_ONCE", [], [], {0: 5}), "it names subgraph 5"),
        (lambda model, net: net.inputs.clear(), "tensor 0 is read before anything writes it"),
        (calls_itself, "calls itself"),
    ],
)
def test_a_model_that_cannot_be_planned_is_refused_with_the_cause(cli, write, out, change, cause):
    path = write(damaged(change))
    refusal = cli.refusal("embed", path, "--kernels", REFERENCE, "-o", out)
    assert f"{path}: " in refusal
    assert cause in refusal
    assert not out.exists()


def test_a_truncated_model_is_refused_wherever_it_ends():
    data = damaged(lambda model, net: None)
    assert slotwise.embed(data, kernels=REFERENCE).outcome == "written"
    for length in range(8, len(data) - 1):
        with pytest.raises(slotwise.InvalidInputError, match="truncated or damaged TFLite model"):
            slotwise.embed(data[:length], kernels=REFERENCE)


def test_names_may_repeat_be_missing_or_hold_anything(cli, write):
    net = Model().main
    net.outputs = [net.apply("RELU", net.apply("\x1b[2J", net.apply("RELU", net.input([4]))))]
    for tensor, name in zip(net.tensors, ["same", "same", None, np.frombuffer(b"\xff\0a", np.uint8)], strict=True):
        tensor[3] = name
    listed = cli.json("tensors", write(net.model.bytes()))
    assert [tensor["name"] for tensor in listed["tensors"]] == ["same", "same#1", "#2", "??a"]
    assert "1:?[2J" in listed["order"]


def test_the_public_models_reach_the_best_known_sizes(corpus):
    for case in csv.DictReader((corpus / "tflite/cases.tsv").open(), delimiter="\t"):
        for kernels, best in ((REFERENCE, "best_verified_head"), (CMSIS_NN, "best_verified_head_portable")):
            made = slotwise.embed(corpus / "tflite" / case["file"], kernels=kernels, reorder=True)
            assert made.before_bytes <= int(case["arena_head"])
            assert made.after_bytes <= int(case[best]), (case["file"], kernels)


def test_diff_notices_a_lost_plan_on_every_corpus_model(cli, corpus, tmp_path):
    out, gains = tmp_path / "planned.tflite", 0
    for model in sorted((corpus / "tflite").glob("*.tflite")):
        made = cli.json("embed", model, "--kernels", "tflm-any", "-o", out)
        cli("verify", out, "--kernels", "tflm-any")
        gain = made["before_bytes"] - made["after_bytes"]
        found = cli.json("diff", out, model, expect=int(gain > 0))
        assert found["new_bytes"] - found["old_bytes"] == gain
        gains += gain > 0
    assert gains > 0
