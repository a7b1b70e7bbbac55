"""The options that bind an ONNX model's dimensions."""

import pytest

from onnx import TensorProto, helper


@pytest.fixture
def model(write):
    def save(*dims, name="model.onnx"):
        nodes = [helper.make_node("Relu", ["x"], ["t"]), helper.make_node("Relu", ["t"], ["y"])]
        x, y = (helper.make_tensor_value_info(tensor, TensorProto.FLOAT, dims) for tensor in "xy")
        graph = helper.make_graph(nodes, "twice", [x], [y])
        return write(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)]).SerializeToString(), name)

    return save


def bindings(cli, *args):
    return [(graph["dims"], graph["input_bytes"] // 4) for graph in cli.json("size", *args)["graphs"]]


def test_dims_multiply(cli, model):
    assert bindings(cli, model("batch", "seq"), "--dim", "batch=1,2", "--dim=seq=0,5") == [
        ({"batch": batch, "seq": seq}, batch * seq) for batch in (1, 2) for seq in (0, 5)
    ]


def test_buckets_are_listed_and_multiply_with_dims(cli, model):
    found = bindings(
        cli, model("batch", "seq", "past"), "--bucket=seq=9,past=1", "--bucket=seq=1,past=7", "--dim=batch=2"
    )
    assert [elements for _, elements in found] == [18, 14]


def test_a_model_is_not_repeated_for_dimensions_that_it_lacks(cli, model):
    files = model("batch", "seq"), model("batch", name="other.onnx")
    assert [n for _, n in bindings(cli, *files, "--dim", "batch=3", "--dim", "seq=2,4")] == [6, 12, 3]


def test_shape_binds_unnamed_dimensions(cli, model):
    assert bindings(cli, model(None, 3, None), "--shape", "x=2x3x5")[0][1] == 30


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("size", "--dim batch="),
        ("size --dim btach=1", 'did you mean "batch"?'),
        ("size --dim batch", "expected NAME=N"),
        ("size --dim batch=1,", "not a whole number"),
        ("size --dim batch=-1", "not a whole number"),
        ("size --dim batch=1 --dim batch=2", "given twice"),
        ("size --bucket batch=1,2", "expected NAME=N"),
        ("size --shape xx=1", 'did you mean "x"?'),
        ("tensors --dim batch=1,2", "takes one graph"),
    ],
)
def test_refusals(cli, model, words, message):
    assert message in cli.refusal(*words.split(), model("batch"))


def test_only_a_model_takes_dimensions(cli, write):
    assert "only an ONNX model" in cli.refusal("size", write("id,lower,upper,size\n"), "--dim", "batch=1")


def test_prefill_and_decode_share_a_slot(cli, corpus):
    buckets = ["--bucket", "seq=64,past=0,total=64", "--bucket", "seq=1,past=511,total=512", "--dim", "batch=1"]
    result = cli.json("size", corpus / "onnx/llama_kv.onnx", *buckets)
    prefill, decode = result["graphs"]
    assert (prefill["dims"]["seq"], decode["dims"]["past"]) == (64, 511)
    slot = {region["name"]: region["bytes"] for region in result["slot"]["regions"]}
    slot["heap"] = result["slot"]["heap_bytes"]
    for name in ("heap", "image", "scheduler"):
        assert slot[name] == max(prefill[f"{name}_bytes"], decode[f"{name}_bytes"])


def test_a_dumped_model_has_the_models_sizes(cli, corpus, tmp_path):
    for name, dims in [("vit_functions", ["--dim", "batch=1"]), ("gpt2", ["--dim", "batch=1,seq=16"])]:
        path, dumped = corpus / f"onnx/{name}.onnx", tmp_path / "dumped.json"
        cli("dump", path, *dims, "-o", dumped)
        assert cli.json("size", dumped) == cli.json("size", path, *dims)
        assert cli("dump", dumped).stdout == dumped.read_text()
