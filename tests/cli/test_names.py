"""Whatever a name holds, it stays text. test_report.py shows the same in a browser."""

import csv
import io
import json
import os

import pytest

from onnx import TensorProto, helper
from tests.cli.graphs import task
from tests.cli.terminal import on_terminal

NAME = '=1+1,"\x1b]0;x\x07\u009b\u202e\u2066</script>\tmark\x7f'
NOT_UTF8 = b"caf\xe9\x9b\xff"
STEERING = set("\x1b\x07\u009b\u202e\u2066\t\x7f")


def graph(pins=False):
    """The name is the graph's, a dimension's, a type's, a kernel's, a task's and a buffer's."""
    place = {"offset": 0} if pins else {}
    buffers = [{"name": name, "bytes": 8, "dtype": NAME, "shape": [2], **place} for name in (NAME, "other")]
    tasks = [task(NAME, {"out": NAME}, {"out": "other"}, kernel=NAME)]
    return {"slotwise": 1, "name": NAME, "dims": {NAME: 1}, "buffers": buffers, "tasks": tasks}


def check_inert(shown):
    assert "]0;x" in shown
    assert not set(shown) & STEERING


@pytest.mark.parametrize(
    "words",
    ["size", "size --json", "tensors", "tensors --json", "plan", "dump", "run", "build -o /dev/null", "report -o -"],
)
def test_a_graphs_names_on_a_terminal(cli, write, words):
    check_inert(on_terminal(cli, *words.split(), write(graph())))


def test_names_in_messages_on_a_terminal(cli, write, root, tmp_path):
    check_inert(on_terminal(cli, "verify", write(graph(pins=True))))
    check_inert(on_terminal(cli, "size", write(graph() | {NAME: 1})))
    check_inert(on_terminal(cli, "size", write('id,lower,upper,size,"\x1b]0;x\x07"\n')))
    check_inert(on_terminal(cli, "size", tmp_path / NAME))
    check_inert(on_terminal(cli, "size", write(graph()), f"--{NAME[1:]}"))
    check_inert(on_terminal(cli, "admit", write(graph()), "--device", write({"name": NAME}, "device.json")))
    binary = root / "tests/admission/fixtures/basic.ptx"
    check_inert(on_terminal(cli, "admit", write(graph()), "--device=h100", "--code", binary))


def test_a_models_dimension_on_a_terminal(cli, write):
    name = NAME.replace(",", "").replace("=", "")
    x, y = (helper.make_tensor_value_info(tensor, TensorProto.FLOAT, [name]) for tensor in "xy")
    model = helper.make_model(helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "g", [x], [y]))
    path = write(model.SerializeToString())
    for words in (["size"], ["size", f"--dim={name}=1"], ["fit", "--vary", name, "--budget=1MiB"]):
        check_inert(on_terminal(cli, *words, path))


def test_json_holds_the_name_itself(cli, write):
    path = write(graph())
    (sized,) = cli.json("size", path)["graphs"]
    assert (sized["name"], sized["dims"]) == (NAME, {NAME: 1})
    assert cli.json("tensors", path)["tensors"][0]["name"] == cli.json("dump", path)["tasks"][0]["name"] == NAME
    data = cli("report", path, "-o", "-").stdout.split('type="application/json">')[1].split("</script>")[0]
    assert "<" not in data and json.loads(data)["graphs"][0]["rows"][0][0] == NAME


def test_a_csv_holds_no_formula_and_reads_back(cli, write):
    text = cli("plan", write(graph())).stdout
    assert next(csv.DictReader(io.StringIO(text)))["id"] == "'" + NAME
    assert cli.json("tensors", write(text))["tensors"][0]["name"] == NAME


def test_bytes_that_are_not_utf8(cli, write):
    path = write(b"id,lower,upper,size\n%b,0,1,%d\n" % (NOT_UTF8, 2**64 - 2))
    (tensor,) = cli.json("tensors", path)["tensors"]
    assert (tensor["name"], tensor["bytes"]) == ("caf\ufffd\ufffd\ufffd", 2**64 - 2)
    path = write(b"id,lower,upper,size\n%b,0,1,1\n" % NOT_UTF8, os.fsdecode(NOT_UTF8))
    assert cli.json("size", path)["graphs"][0]["name"] == tensor["name"]
    assert r"caf\xe9\x9b\xff" in on_terminal(cli, "size", path)
    assert r"caf\u00e9\u009b\u00ff" in on_terminal(cli, "plan", path)
    assert "UTF-8" in cli.refusal("dump", path)
