"""Real data through one slot: models, stored plans and a user's kernels."""

import itertools
import os
import random
import shutil
import subprocess
import threading

import numpy as np
import pytest
import slotwise

import onnx
from examples import generate
from onnx import numpy_helper
from tests.conftest import ROOT
from tests.onnx.models import FLOAT, INT64, model, node

GQA = ROOT / "tests/onnx/golden/gqa"
DIMS = {"batch_size": 1, "past_sequence_length": 16, "total_sequence_length": 16, "kv_cache_dim": 16}
BUCKETS = [{"sequence_length": 5}, {"sequence_length": 1}]
SUM = model([node("Add", "sum x", "next"), node("Neg", "sum", "y")], {"sum": [2], "x": ["n"]}, "next y")


def floats(*values):
    return np.array(values, np.float32)


def recorded(step):
    tensors = [onnx.load_tensor(path) for path in sorted((GQA / f"test_data_set_{step}").glob("*.pb"))]
    arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in tensors}
    return arrays, arrays.pop("logits")


def assert_decodes(session):
    for step in range(5):
        feeds, logits = recorded(step)
        np.testing.assert_allclose(session.run(feeds)["logits"], logits, atol=1e-4)


def test_a_decoder_runs_in_exactly_its_total():
    total = slotwise.size(GQA / "model.onnx", dims=DIMS, buckets=BUCKETS, kernels="builtin").total
    with slotwise.Session(GQA / "model.onnx", dims=DIMS, buckets=BUCKETS) as session:
        assert session.device_bytes == session.total.bytes == total.bytes
        assert_decodes(session)
        assert session.device_bytes == total.bytes
        assert len(session.state) == 4


def test_state_can_be_read_written_and_reset():
    with slotwise.Session(SUM, dims={"n": [1, 2]}, state={"sum": "next"}) as session:
        kept = session.run({"x": floats(1, 2)})
        assert session.run({"x": [10]})["y"].tolist() == [-1, -2]
        assert {name: value.tolist() for name, value in session.state.items()} == {"sum": [11, 12]}
        session.state["sum"] = floats(5, 6)
        assert session.run({"x": [0]}, outputs=["sum"])["sum"].tolist() == [5, 6]
        session.reset()
        assert session.state["sum"].tolist() == [0, 0]
    assert {name: value.tolist() for name, value in kept.items()} == {"y": [0, 0]}
    with pytest.raises(slotwise.Error, match="closed"):
        session.run({"x": [1]})


@pytest.mark.parametrize(
    ("feeds", "options", "cause"),
    [
        ({}, {}, '"x" is not given'),
        ({"z": floats(1)}, {}, r'no graph has an input or state "z" \(there are: sum, x\)'),
        ({"x": floats(1), "y": floats(1, 2)}, {}, 'input or state "y"'),
        ({"x": floats(1, 2, 3)}, {}, r'n=2: "x" is float32 \[2\], and is given \[3\]'),
        ({"x": floats([1, 2])}, {}, r"is given \[1, 2\]"),
        ({"x": np.ones(2)}, {}, '"x" is float32, and is given float64'),
        ({"x": np.ones(2, ">f4")}, {}, "is given >f4"),
        ({"x": "12"}, {}, "is given str"),
        ({"x": [[1], [1, 2]]}, {}, "is no array"),
        ({"x": floats(1)}, {"outputs": ["next"]}, 'no output or state "next"'),
        ({"x": floats(1)}, {"graph": 1}, r"is given \[1\]"),
        ({"x": floats(1)}, {"graph": 2}, "from 0 to 1"),
    ],
)
def test_wrong_feeds_leave_the_state_as_it_was(feeds, options, cause):
    with slotwise.Session(SUM, dims={"n": [1, 2]}, state="sum=next") as session:
        session.run({"x": floats(3, 4)})
        with pytest.raises(slotwise.InvalidInputError, match=cause):
            session.run({"sum": floats(9, 9), **feeds}, **options)
        assert session.run({"x": floats(0, 9, 0)[::2]})["y"].tolist() == [-3, -4]


def test_a_list_is_not_rounded_to_the_inputs_type():
    with slotwise.Session(model([node("Neg", "x", "y")], {"x": (INT64, [1])}, "y")) as session:
        with pytest.raises(slotwise.InvalidInputError, match="is given float64"):
            session.run({"x": [1.5]})
        assert session.run({"x": [2]})["y"].tolist() == [-2]


def test_state_is_not_read_in_another_layout():
    made = model([node("Add", "h x", "next")], {"h": [2, "n"], "x": ["n"]}, "next")
    with slotwise.Session(made, dims={"n": [1, 2]}, state="h=next") as session:
        session.run({"x": [1]})
        with pytest.raises(slotwise.Error, match="reset the state"):
            session.run({"x": [1, 2]})
        session.reset()
        session.run({"x": [1, 2]})
        assert session.state["h"].tolist() == [[1, 2], [1, 2]]


def test_each_bucket_gives_its_own_folded_output():
    made = model([node("Shape", "x", "y")], {"x": ["n"]}, "y")
    with slotwise.Session(made, dims={"n": [2, 3]}) as session:
        assert [session.run({"x": [0] * n})["y"].tolist() for n in (2, 3, 2)] == [[2], [3], [2]]


def test_a_failed_kernel_is_named_and_the_session_goes_on():
    made = model([node("Gather", "table i", "y", name="look")], {"i": (INT64, [])}, "y", {"table": floats(5, 6)})
    with slotwise.Session(made) as session:
        with pytest.raises(slotwise.Error, match=r"look.*index 2"):
            session.run({"i": 2})
        assert session.run({"i": 1})["y"] == 6


def test_threads_take_turns():
    with slotwise.Session(SUM, dims={"n": 1}, state="sum=next") as session:
        threads = [threading.Thread(target=lambda: [session.run({"x": [1]}) for _ in range(50)]) for _ in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        assert session.state["sum"].tolist() == [200, 200]


def random_cell(seed):
    """Nodes over three states and an input, in any order of reading and writing, with NumPy's meaning beside each."""
    choose = random.Random(seed)
    scatter = lambda a, b: np.concatenate([b[:, :1], a[:, 1:]], 1)  # noqa: E731
    names, nodes, meanings = ["a", "b", "c", "x"], [], []
    for index in range(choose.randint(3, 10)):
        p, q, out = choose.choice(names), choose.choice(names[-3:]), f"v{index}"
        made, meaning = choose.choice(
            [
                ([node("Sub", f"{p} {q}", out)], np.subtract),
                ([node("Identity", p, out)], lambda a, _: a),
                ([node("Reshape", f"{p} shape", out)], lambda a, _: a),
                ([node("Transpose", p, out, perm=[0, 2, 1])], lambda a, _: a.swapaxes(1, 2)),
                ([node("TensorScatter", f"{p} {q}", out)], lambda _, b: b),
                (
                    [node("Slice", f"{q} zero one one", f"r{index}"), node("TensorScatter", f"{p} r{index}", out)],
                    scatter,
                ),
                ([node("Neg", "ones", out)], lambda a, _: -np.ones_like(a)),
            ]
        )
        nodes += made
        meanings.append((out, meaning, p, q))
        names.append(out)
    results = choose.sample(names[4:], 3)
    constants = {"shape": [1, 2, 2], "zero": [0], "one": [1], "ones": np.ones((1, 2, 2), np.float32)}
    outputs = list(dict.fromkeys([*results, choose.choice(names[4:]), names[-1]]))
    made = model(nodes, dict.fromkeys("abcx", (FLOAT, [1, 2, 2])), " ".join(outputs), constants, opset=24)
    return made, dict(zip("abc", results, strict=True)), meanings


@pytest.mark.parametrize("mode", ["tight", "parallel"])
def test_random_cells_carry_their_state(mode):
    numbers = np.random.default_rng(0)
    for seed in range(300):
        made, pairs, meanings = random_cell(seed)
        values = {name: numbers.normal(size=(1, 2, 2)).astype(np.float32) for name in "abc"}
        with slotwise.Session(made, state=["none", *map("=".join, pairs.items())], mode=mode, seed=seed) as session:
            for step in range(3):
                values["x"] = numbers.normal(size=(1, 2, 2)).astype(np.float32)
                outputs = session.run({name: values[name] for name in ("abcx" if step == 0 else "x")})
                for out, meaning, p, q in meanings:
                    values[out] = meaning(values[p], values[q])
                values |= {state: values[out] for state, out in pairs.items()}
                for name, got in [*outputs.items(), *session.state.items()]:
                    assert np.array_equal(got, values[name]), (seed, step, name)


@pytest.mark.parametrize(("device", "kernels"), [("sim", "k.so"), ("opencl", "k.cl")])
def test_a_graph_runs_with_the_users_kernels(tmp_path, device, kernels):
    if not any(one.usable and one.device.startswith(device) for one in slotwise.devices()):
        pytest.skip("no OpenCL driver is installed")
    parameters = "global const float *x, global const float *w, float f, global float *y"
    (tmp_path / "k.cl").write_text(f"kernel void scale({parameters}) {{ *y = *x * *w * f; }}")
    (tmp_path / "k.c").write_text("void scale(const float *x, const float *w, float f, float *y) { *y = *x * *w * f; }")
    subprocess.run(["cc", "-shared", "-fPIC", "k.c", "-o", "k.so"], cwd=tmp_path, check=True)
    buffers = [
        {"name": "x", "bytes": 4, "kind": "input"},
        {"name": "w", "bytes": 4, "kind": "weight"},
        {"name": "y", "bytes": 4, "kind": "output", "dtype": "float", "shape": [1]},
    ]
    task = {"name": "t", "kernel": "scale", "args": [{"in": "x"}, {"in": "w"}, {"scalar": "f"}, {"out": "y"}]}
    task["launch"] = {"grid": [1, 1, 1], "block": [1, 1, 1]}
    graph = slotwise.Graph({"scalars": [{"name": "f", "type": "f32"}], "buffers": buffers, "tasks": [task]})
    with slotwise.Session(graph, kernels=tmp_path / kernels, device=device) as session:
        with pytest.raises(slotwise.Error, match='weight "w" has not been given'):
            session.run({"x": floats(2), "f": 1})
        assert session.run({"x": floats(2), "w": floats(3), "f": 0.5})["y"] == 3
        assert session.run({"x": floats(4), "f": 2})["y"] == 24
    with pytest.raises(slotwise.InvalidInputError, match="kernels"):
        slotwise.Session(graph)


@pytest.fixture(params=["external", "raw", "listed"])
def tied(request, tmp_path):
    """A model whose large weight is read as it is and through folds, with its input and its result."""
    weight = np.random.default_rng(0).normal(size=(64, 48)).astype(np.float32)
    stored = onnx.helper.make_tensor("w", FLOAT, weight.shape, weight.ravel()) if request.param == "listed" else weight
    nodes = [
        node("Transpose", "w", "t"),
        node("Mul", "t half", "u"),
        node("MatMul", "x w", "h"),
        node("MatMul", "h u", "y"),
    ]
    made = onnx.load_from_string(model(nodes, {"x": [1, 64]}, "y", {"w": stored, "half": 0.5}))
    (tmp_path / "export").mkdir()
    path = tmp_path / "export/model.onnx"
    onnx.save(made, str(path), save_as_external_data=request.param == "external", location="weights.bin")
    x = weight[:, :1].T.copy()
    return path, path.with_name("weights.bin") if request.param == "external" else path, x, x @ weight @ (weight.T / 2)


def assert_gives(stored, x, y, **options):
    with slotwise.Session(stored, **options) as session:
        np.testing.assert_allclose(session.run({"x": x})["y"], y, rtol=1e-4, atol=1e-3)


def test_a_stored_plan_runs_from_the_weight_files_alone(cli, tmp_path, tied):
    path, weights, x, y = tied
    stored = tmp_path / "model.swg"
    cli("build", path, "--kernels", "builtin", "-o", stored)
    assert stored.stat().st_size < 2000
    assert cli.json("size", stored)["total"] == cli.json("size", path, "--kernels", "builtin")["total"]
    assert_gives(stored, x, y)
    (elsewhere := tmp_path / "elsewhere").mkdir()
    shutil.copy(weights, elsewhere)
    shutil.rmtree(path.parent)
    with pytest.raises(slotwise.FileError, match=f"{weights.name}: cannot open"):
        slotwise.Session(stored)
    assert_gives(stored, x, y, weights=elsewhere)
    assert_gives(shutil.move(stored, elsewhere), x, y)


def test_a_stored_plan_survives_json_and_a_new_plan(cli, tmp_path, tied):
    path, _, x, y = tied
    slotwise.load(path, kernels="builtin").save(tmp_path / "model.swg")
    cli("dump", tmp_path / "model.swg", "-o", tmp_path / "graph.json")
    assert_gives(tmp_path / "graph.json", x, y, mode="parallel")
    data = ["--kernels", "builtin", "--data", tmp_path / "data"]
    cli("check", path, *data, "--record")
    cli("check", tmp_path / "model.swg", *data)


@pytest.mark.parametrize("stored", [False, True])
def test_other_weights_than_the_plans_are_refused(tied, stored):
    path, weights, x, y = tied
    planned = slotwise.load(path, kernels="builtin") if stored else slotwise.size(path, kernels="builtin")
    assert_gives(planned, x, y)
    content = bytearray(weights.read_bytes())
    content[len(content) // 2] ^= 1
    times = weights.stat()
    weights.write_bytes(content)
    os.utime(weights, ns=(times.st_atime_ns, times.st_mtime_ns))
    with pytest.raises(slotwise.FileError, match="not the file that the plan was made from"):
        slotwise.Session(planned)


def test_a_model_without_its_weights_is_sized_but_not_loaded(cli, tmp_path, tied):
    path, weights, *_ = tied
    total = slotwise.size(path, kernels="builtin").total
    stripped = onnx.load(str(path), load_external_data=False)
    for field in ("raw_data", "float_data"):
        stripped.graph.initializer[0].ClearField(field)
    weights.unlink()
    path.write_bytes(stripped.SerializeToString())
    assert slotwise.size(path, kernels="builtin").total == total
    assert "cannot load" in cli("build", path, "--kernels", "builtin", "-o", tmp_path / "a.swg").stderr
    with pytest.raises(slotwise.FileError, match=r'could not be read.*"w"'):
        slotwise.Session(path)


def test_a_plan_for_other_kernels_is_refused_with_the_way_out(cli, tmp_path):
    cli("build", ROOT / "examples/model.onnx", "--dim", "batch=1", "-o", tmp_path / "a.swg")
    with pytest.raises(slotwise.InvalidInputError, match='from its model, with kernels="builtin"'):
        slotwise.Session(tmp_path / "a.swg")


def test_stored_buckets_share_their_weights_and_their_cache(tmp_path):
    paths = [tmp_path / "prefill.swg", tmp_path / "decode.swg"]
    for path, bucket in zip(paths, BUCKETS, strict=True):
        slotwise.load(GQA / "model.onnx", dims=DIMS | bucket, kernels="builtin").save(path)
    with slotwise.Session(paths) as session:
        assert session.total == slotwise.size(GQA / "model.onnx", dims=DIMS, buckets=BUCKETS, kernels="builtin").total
        assert_decodes(session)


def test_the_examples_generate_the_same_tokens_at_any_chunk(build):
    printed = subprocess.run([build / "examples/example_load", GQA / "model.onnx"], capture_output=True, check=True)
    tokens = [int(line) for line in printed.stdout.split()]
    assert len(tokens) == 12
    for chunk in (1, 2, 5, 8):
        with slotwise.Session(generate.plan(GQA / "model.onnx", 16, 16, chunk)) as session:
            assert list(itertools.islice(generate.generate(session, [1, 2, 3, 4, 5], 16, chunk), 99)) == tokens


def test_advice_declares_a_cache_with_the_total_that_it_gives():
    path, dims = ROOT / "tests/onnx/golden/stock/model.onnx", {"batch": 1, "seq": 1, "past": 4000, "total": 4001}
    pairs = slotwise.size(path, dims=dims).undeclared_state
    assert pairs == {"past_key_values.*": "present.*"}
    (advised,) = [one for one in slotwise.advise(path, dims=dims).suggestions if "state" in one.options]
    totals = {slotwise.size(path, dims=dims, state=state).total.bytes for state in (pairs, advised.options["state"])}
    assert totals == {advised.total_bytes}
