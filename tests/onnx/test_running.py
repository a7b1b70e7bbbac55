"""`check DIR` and `ops`, on whole models."""

import itertools
import json
import re
import resource
import shutil
from pathlib import Path

import pytest

import onnx
from onnx import numpy_helper
from scripts.operators_page import make_page

GOLDEN = Path(__file__).parent / "golden"


def checksums(cli, folder, *options):
    result = cli.json("check", folder, *options)
    assert result["ok"]
    assert all(output["max_abs_error"] < 1e-4 for output in result["outputs"])
    return tuple((output["name"], output["checksum"]) for output in result["outputs"])


def check_every_plan(cli, folder):
    plans = enumerate(itertools.product(["none", "views", "inplace"], ["tight", "balanced", "parallel"]))
    results = {checksums(cli, folder, "--alias", alias, "--mode", mode, "--seed", i) for i, (alias, mode) in plans}
    results.add(checksums(cli, folder, "--align", 1, "--reorder"))
    (result,) = results
    assert [name for name, _ in result] == [output.name for output in onnx.load(folder / "model.onnx").graph.output]


@pytest.mark.parametrize("name", ["resnet", "llama"])
def test_every_plan_and_schedule_gives_the_same_bits(cli, name):
    check_every_plan(cli, GOLDEN / name)


@pytest.mark.parametrize("name", ["bert", "mobilenet", "unet"])
def test_so_do_the_other_golden_models(cli, corpus, name):
    check_every_plan(cli, corpus / "onnx/golden" / name)


@pytest.fixture
def resnet(tmp_path):
    return shutil.copytree(GOLDEN / "resnet", tmp_path / "resnet")


def change(tensor, edit):
    tensor.CopyFrom(numpy_helper.from_array(edit(numpy_helper.to_array(tensor).copy()), tensor.name))


def change_output(folder, edit):
    tensor = onnx.load_tensor(str(folder / "output_0.pb"))
    change(tensor, edit)
    onnx.save_tensor(tensor, str(folder / "output_0.pb"))


def with_first(value):
    def edit(array):
        array.flat[0] += value
        return array

    return edit


def test_one_altered_weight_fails(cli, resnet):
    before = checksums(cli, resnet)
    model = onnx.load(resnet / "model.onnx")
    change(next(tensor for tensor in model.graph.initializer if len(tensor.dims) == 4), with_first(0.5))
    onnx.save(model, str(resnet / "model.onnx"))
    result = cli.json("check", resnet, expect=1)
    assert not result["ok"]
    assert result["outputs"][0]["max_abs_error"] > 1e-4
    assert result["outputs"][0]["checksum"] != before[0][1]
    cli("check", resnet, "--atol", 100)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (with_first(float("nan")), "not nan, in kernel mode on test_data_set_1"),
        (lambda array: array.reshape(-1), "not float ["),
        (lambda array: array.view("int32"), "not int32 ["),
    ],
)
def test_a_mismatch_in_any_data_set_fails_at_any_tolerance(cli, resnet, edit, message):
    second = shutil.copytree(resnet / "test_data_set_0", resnet / "test_data_set_1")
    cli("check", resnet)
    change_output(second, edit)
    done = cli("check", resnet, "--atol", "1e30", "--json", expect=1)
    assert message in done.stderr
    assert json.loads(done.stdout)["outputs"][0]["max_abs_error"] is None


def test_an_output_that_is_listed_twice_must_match_both_files(cli, resnet):
    model = onnx.load(resnet / "model.onnx")
    model.graph.output.append(model.graph.output[0])
    onnx.save(model, str(resnet / "model.onnx"))
    data = resnet / "test_data_set_0"
    shutil.copy(data / "output_0.pb", data / "output_1.pb")
    cli("check", resnet)
    change_output(data, with_first(1))
    cli("check", resnet, expect=1)


def test_a_folder_that_lacks_something_is_refused(cli, resnet):
    data = resnet / "test_data_set_0"
    assert "takes no --dim" in cli.refusal("check", resnet, "--dim", "batch=1")
    assert "go with a FILE" in cli.refusal("check", resnet, "--record")
    assert "is not a folder" in cli.refusal("check", resnet / "model.onnx")
    shutil.copy(data / "output_0.pb", data / "output_1.pb")
    assert "has no output 1" in cli.refusal("check", resnet)
    (data / "output_1.pb").unlink()
    for name, message in [("output_0.pb", "nothing to compare"), ("input_0.pb", "no file for input")]:
        (data / name).rename(resnet / name)
        assert message in cli.refusal("check", resnet)
        (resnet / name).rename(data / name)
    cli("check", resnet)
    shutil.rmtree(data)
    assert "no test_data_set_N" in cli.refusal("check", resnet)


def test_the_standards_tests_have_no_wrong_result(cli, run_standard_tests):
    output = run_standard_tests("onnx_node_results.py")
    runnable = set(cli.json("ops")["runnable"])
    causes = re.findall(r'; ([\w.]+) \(node "[^"]*"[^)]*\): ([^;\n]*)', output)
    assert {name for name, cause in causes if cause == "it has no kernel"}.isdisjoint(runnable)
    assert {name for name, _ in causes} & runnable == {"MaxUnpool"}


def test_every_operator_of_the_corpus_runs(cli, corpus):
    runnable = set(cli.json("ops")["runnable"])
    for path in corpus.glob("onnx/*.onnx"):
        model = onnx.load(path, load_external_data=False)
        nodes = [*model.graph.node, *(node for function in model.functions for node in function.node)]
        assert {node.op_type for node in nodes if node.domain == ""} <= runnable


def test_ops_lists_what_is_sized_and_what_runs(cli):
    result = cli.json("ops")
    assert {"Conv", "Constant", "LSTM", "com.microsoft.Gelu"} <= set(result["runnable"]) < set(result["sized"])
    assert "Unique" in set(result["sized"]) - set(result["runnable"])
    (conv,) = [entry for entry in result["operators"] if entry["name"] == "Conv"]
    assert conv == {"name": "Conv", "types": ["float", "float16", "bfloat16"], "view": False, "overwrites": 0}


def test_the_page_of_operators_is_current(cli, root):
    advice = "run: python3 scripts/operators_page.py build/slotwise > docs/reference/operators.md"
    assert (root / "docs/reference/operators.md").read_text() == make_page(cli.path), advice


def test_sizing_does_not_load_blas(cli):
    def loads_blas(*words):
        return "openblas" in cli(*words, env={"LD_DEBUG": "files"}).stderr

    assert loads_blas("check", GOLDEN / "resnet")
    assert not loads_blas("size", GOLDEN / "resnet/model.onnx", "--inputs", GOLDEN / "resnet/test_data_set_0")


def test_a_memory_limit_gives_a_refusal_where_blas_would_wait_for_ever(cli):
    def check_within(mib):
        limit = (mib << 20, mib << 20)
        return cli(
            "check", GOLDEN / "resnet", expect=None, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, limit)
        )

    results = [check_within(mib) for mib in range(64, 512, 16)] + [check_within(64 << 10)]
    assert {done.returncode for done in results} == {0, 2}
    assert any("OpenBLAS needs 129 MiB" in done.stderr for done in results)
