import numpy as np
import pytest

from onnx import TensorProto, helper, numpy_helper


@pytest.fixture
def model(write):
    def save(nodes, inputs, **constants):
        declared = [helper.make_tensor_value_info(name, TensorProto.FLOAT, dims) for name, dims in inputs.items()]
        stored = [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()]
        steps = [helper.make_node(op, sources.split(), [result], **more) for op, sources, result, more in nodes]
        graph = helper.make_graph(steps, "m", declared, [helper.make_empty_tensor_value_info("y")], stored)
        return write(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)]).SerializeToString())

    return save


@pytest.fixture
def example(root):
    return root / "examples/model.onnx"


@pytest.fixture
def cache(model):
    """Takes only total = past + seq."""
    nodes = [("Concat", "old new", "all", {"axis": 0}), ("Mul", "all mask", "y", {})]
    return model(nodes, {"old": ["past", 8], "new": ["seq", 8], "mask": ["total", 8]})


def required(cli, write, path, *bindings):
    device = write({"name": "none", "memory_bytes": 1}, "device.json")
    unmet = cli.json("admit", path, *bindings, "--device", device, expect=1)["unmet"]
    return next(axis["required"] for axis in unmet if axis["axis"] == "memory")


@pytest.mark.parametrize("options", [[], ["--mode", "parallel"], ["--reorder", "--alias", "none"]])
def test_an_exact_fit_passes_and_a_byte_less_does_not(cli, write, example, options):
    needed = required(cli, write, example, "--dim=batch=37", *options)
    exact = cli.json("fit", example, "--vary=batch", "--budget", needed, *options)
    assert (exact["dim"], exact["value"], exact["bytes"], exact["limited_by"]) == ("batch", 37, needed, "budget")
    short = cli.json("fit", example, "--vary=batch", "--budget", needed - 1, *options)
    assert (short["value"], short["next"]) == (36, {"value": 37, "bytes": needed})


def test_nothing_fits(cli, example):
    assert "even batch=1 needs" in cli.refusal("fit", example, "--vary=batch", "--budget=1KiB", expect=1)
    assert cli.json("fit", example, "--vary=batch", "--budget=1KiB", expect=1)["value"] is None


def test_min_max_and_step(cli, example):
    def fit(*options):
        return cli.json("fit", example, "--vary=batch", "--budget=64MiB", *options)

    largest = fit()["value"]
    assert fit("--step=64")["value"] == largest // 64 * 64 < largest
    assert fit("--min=0")["value"] == largest
    capped = fit("--max=100")
    assert (capped["value"], capped["limited_by"], capped["next"]) == (100, "max", None)


def test_a_table_that_ends(cli, model):
    nodes = [("Shape", "x", "length", {}), ("Slice", "table zero length", "rows", {}), ("Add", "x rows", "y", {})]
    path = model(nodes, {"x": ["seq"]}, table=np.zeros(777, np.float32), zero=[0])
    result = cli.json("fit", path, "--vary=seq", "--budget=1GiB")
    assert (result["value"], result["limited_by"], result["next"]["value"]) == (777, "model", 778)
    assert "Limited by the model" in cli("fit", path, "--vary=seq", "--budget=1GiB").stdout


def test_a_reshape_that_needs_a_multiple(cli, write, model):
    path = model([("Reshape", "x shape", "t", {}), ("Relu", "t", "y", {})], {"x": ["n"]}, shape=[-1, 98])
    result = cli.json("fit", path, "--vary=n", "--budget", required(cli, write, path, "--dim=n=98000") + 1)
    assert (result["value"], result["next"]["value"]) == (98000, 98098)


def test_small_images_fail(cli, write, model):
    path = model([("MaxPool", "x", "y", {"kernel_shape": [75, 75]})], {"x": [1, 1, "h", "w"]})
    result = cli.json("fit", path, "--vary=h,w", "--budget", required(cli, write, path, "--dim=h=80,w=80"))
    assert (result["dim"], result["value"]) == ("h,w", 80)
    assert "takes none" in cli.refusal("fit", path, "--vary=h,w", "--budget=1GB", "--max=74")


@pytest.mark.parametrize("formula", ["past+seq", " 2 * past/2 + 4 - seq*1 "])
def test_a_tied_dimension(cli, write, cache, formula):
    budget = required(cli, write, cache, "--dim=past=5000,seq=2,total=5002")
    result = cli.json("fit", cache, "--vary=past", "--dim=seq=2", f"--tie=total={formula}", "--budget", budget)
    assert (result["value"], result["bytes"]) == (5000, budget)


def test_a_bucket_that_fixes_the_dimension_shares_the_slot(cli, write, cache):
    budget = required(cli, write, cache, "--bucket=seq=512,past=0,total=512", "--bucket=seq=1,past=900,total=901")
    buckets = ["--bucket=seq=512,past=0", "--bucket=seq=1"]
    assert cli.json("fit", cache, *buckets, "--vary=past", "--tie=total=past+seq", "--budget", budget)["value"] == 900


def test_a_dimension_that_changes_nothing(cli, model):
    words = ["fit", model([("Relu", "x", "y", {})], {"x": [0, "n"]}), "--vary=n", "--budget=1MiB"]
    assert "does not change the memory" in cli.refusal(*words)
    assert cli.json(*words, "--max=9")["value"] == 9


def test_the_largest_budget_overflows_nothing(cli, example):
    assert cli.json("fit", example, "--vary=batch", "--budget", 2**64 - 1)["value"] > 2**40


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--vary pats", 'did you mean "past"'),
        ("--vary past --dim seq=1", "--tie total=FORMULA"),
        ("--vary past --dim past=1", "already gives"),
        ("--vary past --tie total=past+seq", '"seq" is neither'),
        ("--vary past --dim seq=1 --tie total=past+", '"" is neither'),
        ("--vary past --dim seq=1 --tie total", "expected NAME=FORMULA"),
        ("--vary past --dim seq=1 --tie total=past/0", "divides by 0"),
        ("--vary past --dim seq=1 --tie total=0-past", "negative"),
        ("--vary past --step 0", "--step"),
        ("--vary past,seq,total --min 5 --max 4", "no value"),
    ],
)
def test_bad_usage(cli, cache, words, message):
    assert message in cli.refusal("fit", cache, "--budget=1GB", *words.split())


def test_only_a_model_can_vary(cli, write):
    assert "only an ONNX model" in cli.refusal("fit", write("id,lower,upper,size\n"), "--budget=1GB", "--vary=n")


def test_a_decoders_context(cli, write, corpus):
    path = corpus / "onnx/llama_kv.onnx"
    result = cli.json("fit", path, "--budget=2GiB", "--vary=past", "--dim=batch=1,seq=1", "--tie=total=past+seq")
    past = result["value"]
    here, above = (required(cli, write, path, f"--dim=batch=1,seq=1,past={n},total={n + 1}") for n in (past, past + 1))
    assert result["bytes"] == here <= 2 << 30 < above


@pytest.mark.parametrize(("name", "positions"), [("gpt2", 1024), ("bert_base", 512)])
def test_a_real_position_table(cli, corpus, name, positions):
    result = cli.json("fit", corpus / f"onnx/{name}.onnx", "--budget=8GiB", "--vary=seq", "--dim=batch=1")
    assert (result["value"], result["limited_by"]) == (positions, "model")


def test_a_dimension_named_by_a_formula_follows(cli, model):
    nodes = [("Concat", "old new", "all", {"axis": 0}), ("Mul", "all mask", "y", {})]
    path = model(nodes, {"old": ["past", 8], "new": ["seq", 8], "mask": ["past + seq", 8]})
    budget = cli.json("size", path, "--dim=past=900,seq=4")["total"]["bytes"]
    assert cli.json("fit", path, "--dim=seq=4", "--vary=past", "--budget", budget)["value"] == 900
    assert "--tie seq=FORMULA" in cli.refusal("fit", path, "--vary=past", "--budget", budget)


def test_several_files_share_the_budget(cli, example, cache):
    words = [example, cache, "--dim=past=3,seq=1,total=4"]
    budget = cli.json("size", *words, "--dim=batch=7")["total"]["bytes"]
    assert cli.json("fit", *words, "--vary=batch", "--budget", budget)["value"] == 7
