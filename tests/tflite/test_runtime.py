"""Planned models in TFLite Micro itself, with its reference kernels. SLOTWISE_SEEDS asks for more random models."""

import csv
import os
import re

import numpy as np
import pytest
import slotwise
from tflite_micro.python.tflite_micro import runtime
from tflite_micro.tensorflow.lite.micro.python import schema_py_generated as schema

from tests.tflite import networks
from tests.tflite.models import CMSIS_NN, REFERENCE, RULES, random_values
from tests.tflite.random_models import OVERLAPPING, network, single

pytestmark = pytest.mark.frameworks

SEEDS = range(int(os.environ.get("SLOTWISE_SEEDS", "40")))
SINGLES = [(kind, dtype) for kind in OVERLAPPING for dtype in ("int8", "float32")]
SINGLES += [("quantize", dtype) for dtype in ("float32", "int32", "int16", "int8", "uint8")]
SINGLES += [("dequantize", dtype) for dtype in ("int8", "uint8")]


@pytest.fixture
def run(capfd):
    """Gives a model's outputs over several runs on random inputs, and the head of its arena."""

    def run_model(data, runs=2):
        interpreter = runtime.Interpreter.from_bytes(data, arena_size=4 << 20)
        subgraph = schema.Model.GetRootAs(data).Subgraphs(0)
        random = np.random.default_rng(1)
        outputs = []
        for _ in range(runs):
            for index in range(subgraph.InputsLength()):
                details = interpreter.get_input_details(index)
                interpreter.set_input(random_values(random, details["shape"], np.dtype(details["dtype"])), index)
            interpreter.invoke()
            outputs += [interpreter.get_output(index).tobytes() for index in range(subgraph.OutputsLength())]
        interpreter.print_allocations()
        return outputs, int(re.search(r"head (\d+) bytes", "".join(capfd.readouterr()))[1])

    return run_model


def distance_of(model, kernels):
    """None if the operator's output may not overlap."""
    operator = slotwise.load(model.bytes(), kernels=kernels).graph.to_dict()["tasks"][1]
    return operator["args"][-1].get("distance")


def at_distance(model, distance):
    return model.bytes(model.plan({0: distance, model.main.outputs[0]: 0}))


@pytest.mark.parametrize(("kind", "dtype"), SINGLES)
def test_an_operator_is_right_from_its_distance_on_and_cmsis_nn_is_never_closer(run, kind, dtype):
    overlapped = 0
    for seed in SEEDS:
        model = single(kind, dtype, seed)
        distance, careful = distance_of(model, REFERENCE), distance_of(model, CMSIS_NN)
        assert distance_of(model, None) is None
        assert careful is None or careful >= distance
        if distance is None:
            continue
        overlapped += 1
        expected, _ = run(model.bytes())
        element = np.dtype(dtype).itemsize
        for gap in {distance, distance + element, distance + 16, careful or distance}:
            slotwise.load(at_distance(model, gap), kernels=REFERENCE)
            assert run(at_distance(model, gap))[0] == expected, (seed, gap)
    assert overlapped > len(SEEDS) * 0.8


@pytest.mark.parametrize("dtype", ["int8", "float32"])
@pytest.mark.parametrize("kind", ["conv", "depthwise", "average_pool", "max_pool", "pad"])
def test_a_distance_that_is_too_short_is_refused_and_gives_wrong_numbers(run, kind, dtype):
    tried = wrong = 0
    for seed in SEEDS:
        model = single(kind, dtype, seed)
        distance, element = distance_of(model, REFERENCE), np.dtype(dtype).itemsize
        if not distance:
            continue
        with pytest.raises(slotwise.UnsafePlanError, match=f'"t0".*"t{model.main.outputs[0]}".*"0:.*{distance} bytes'):
            slotwise.load(at_distance(model, distance - element), kernels=REFERENCE)
        # The distance of a pad has slack, and one wrong element seldom changes a maximum.
        short = distance - element if kind in ("conv", "depthwise") else 0
        tried += 1
        wrong += run(at_distance(model, short), 4)[0] != run(model.bytes(), 4)[0]
    assert wrong > tried / 2 > 0


def check_every_rule(run, data, runs=2):
    """Gives the runtime's head under each rule, with reordering."""
    expected, before = run(data, runs)
    heads = {}
    for kernels in RULES:
        for reorder in (False, True):
            made = slotwise.embed(data, kernels=kernels, reorder=reorder)
            slotwise.load(made.model)
            outputs, heads[kernels] = (expected, before) if made.model == data else run(made.model, runs)
            assert outputs == expected, (kernels, reorder)
            assert made.after_bytes <= heads[kernels] <= before - (made.outcome == "written")
            if made.outcome == "written":
                lost = slotwise.diff(made.model, data)
                assert lost.new.heap_bytes == made.before_bytes
    return before, heads


def test_a_random_network_keeps_its_bits_and_its_arena_never_grows(run):
    shrunk = 0
    for seed in range(3 * len(SEEDS)):
        before, heads = check_every_rule(run, network(seed).bytes())
        shrunk += heads[REFERENCE] < before
    assert shrunk > len(SEEDS)


@pytest.mark.filterwarnings("ignore::slotwise.InputWarning")
@pytest.mark.parametrize("name", networks.UNUSUAL)
def test_state_control_flow_and_oddities_keep_their_bits_over_many_runs(run, name):
    before, heads = check_every_rule(run, networks.UNUSUAL[name]().bytes(), runs=8)
    assert heads[REFERENCE] < before


@pytest.mark.parametrize("make", [networks.residual, networks.looping, networks.remembering])
def test_the_printed_sizes_are_the_runtimes_own_where_no_kernel_takes_scratch(run, make):
    data = make().bytes()
    made = slotwise.embed(data, kernels=REFERENCE)
    assert (made.before_bytes, made.after_bytes) == (run(data)[1], run(made.model)[1])


def test_the_schemas_own_reader_finds_the_rest_of_the_model_unchanged():
    data = networks.residual().bytes(root={3: "a description"})
    old, new = (schema.ModelT.InitFromPackedBuf(one) for one in (data, slotwise.embed(data, kernels=CMSIS_NN).model))
    assert [entry.name for entry in new.metadata] == [b"OfflineMemoryAllocation", b"SlotwiseKernels"]
    assert bytes(new.buffers[-1].data).startswith(b"tflm-cmsis-nn ")
    assert (new.description, new.subgraphs[0].outputs) == (old.description, old.subgraphs[0].outputs)
    assert [bytes(one.data) for one in new.buffers[1:-2]] == [bytes(one.data) for one in old.buffers[1:]]


def test_the_public_models_reach_the_best_known_heads(run, corpus):
    for case in csv.DictReader((corpus / "tflite/cases.tsv").open(), delimiter="\t"):
        if int(case["arena_head"]) < 200_000:  # the rest are slow, and bench/tflite_arena.py runs them
            before, heads = check_every_rule(run, (corpus / "tflite" / case["file"]).read_bytes(), runs=1)
            assert before == int(case["arena_head"])
            assert heads[REFERENCE] <= 1.02 * int(case["best_verified_head"]), case["file"]
            assert heads[CMSIS_NN] <= 1.02 * int(case["best_verified_head_portable"]), case["file"]
