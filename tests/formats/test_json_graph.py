import json
import random
import struct
from pathlib import Path

import pytest

EVERYTHING = Path(__file__).with_name("everything.json")


def graph(args=({"out": "t"},), buffer=(), task=(), **top):
    return {
        "slotwise": 1,
        "buffers": [{"name": "t", "bytes": 64, **dict(buffer)}, {"name": "input", "bytes": 64, "kind": "input"}],
        "tasks": [{"name": "a", "kernel": "k", "args": list(args), **dict(task)}],
        **top,
    }


def test_the_base_of_the_refusals_is_accepted(cli, write):
    assert cli.json("size", write(graph()))["graphs"][0]["heap_bytes"] == 256


def test_every_key_survives_a_stored_file(cli, tmp_path):
    cli("build", EVERYTHING, "-o", tmp_path / "stored.swg")
    assert cli("dump", tmp_path / "stored.swg").stdout == EVERYTHING.read_text()


def test_keys_may_come_in_any_order(cli, write):
    original = json.loads(EVERYTHING.read_text())
    backwards = json.loads(EVERYTHING.read_text(), object_pairs_hook=lambda pairs: dict(reversed(pairs)))
    assert json.loads(cli("dump", write(backwards)).stdout) == original


@pytest.mark.parametrize(("kind", "code"), [("f32", "f"), ("f64", "d")])
def test_floats_keep_every_bit(cli, write, kind, code):
    generator = random.Random(1)
    patterns = [generator.randbytes(struct.calcsize(code)) for _ in range(200)]
    text = cli("dump", write(graph([{kind: "0x" + bits.hex()} for bits in patterns]))).stdout
    values = [arg[kind] for arg in json.loads(text)["tasks"][0]["args"]]
    assert [bytes.fromhex(v[2:]) if isinstance(v, str) else struct.pack(">" + code, v) for v in values] == patterns
    assert cli("dump", write(text)).stdout == text


@pytest.mark.parametrize("spelling", ["1024.0", "1.024e3", '"1024"', "102400E-2"])
def test_whole_numbers_in_other_spellings(cli, write, spelling):
    text = json.dumps(graph()).replace("64", spelling, 1)
    assert cli.json("tensors", write(text))["tensors"][0]["bytes"] == 1024


@pytest.mark.parametrize(("item", "values"), [("0", 1), ('{"a":[0,null]}', 5), (r'"\n"', 4)])
def test_a_list_of_short_values_has_a_limit(cli, write, item, values):
    def dump_with(count):
        return write('{"tasks": [], "tensors": [], "edges": [], "notes": [' + ",".join([item] * count) + "]}")

    cli("size", dump_with(2**24 // values))
    assert "SW_MAX_JSON_SHORT_VALUES" in cli.refusal("size", dump_with(2**24 // values + 1))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (graph(buffer={"algin": 4}), '(buffers[0]): unknown key "algin"; did you mean "align"?'),
        (graph(buffer={"kind": "wieght"}), 'did you mean "weight"?'),
        (graph(buffer={"bytes": -1}), "(buffers[0].bytes): -1 is negative"),
        (graph(buffer={"bytes": 1.5}), "1.5 is not a whole number"),
        (graph(buffer={"bytes": 2**64}), "overflows 64 bits"),
        (graph(buffer={"bytes": [1]}), "expected a number, not an array"),
        (graph(buffer={"bytes": None}), '"bytes" is missing'),
        (graph(buffer={"align": 0}), "not a power of two"),
        (graph(buffer={"shape": [16]}), '"dtype" and "shape" go together'),
        (graph(buffer={"name": "a\0b"}), r"\u0000"),
        (graph([{"in": "inptu"}]), '(tasks[0].args[0].in): unknown buffer "inptu"; did you mean "input"?'),
        (graph([{"scalar": "n"}]), 'unknown scalar "n"'),
        (graph([{"in": "input", "out": "t"}]), "exactly one of"),
        (graph([{"i32": 2**31}]), "is not from -2147483648 to 2147483647"),
        (graph([{"i32": 1, "offset": 4}]), '"offset" does not go with "i32"'),
        (graph([{"f32": 1e39}]), "an f32 can hold"),
        (graph([{"f32": float("nan")}]), "JSON has no NaN"),
        (graph([{"blob": "abc"}]), "pairs of hexadecimal digits"),
        (graph([{"blob": "zz"}]), "pairs of hexadecimal digits"),
        (graph([{"out": "t", "bytes": 2**64 - 1}]), "passes the end"),
        (graph([{"out": "t", "may_overwrite": "input"}]), '"input" is not an input'),
        (graph([{"in": "input"}, {"out": "t", "may_overlap": "input"}]), '"may_overlap" and "distance" go together'),
        (graph([{"out": "t", "distance": 16}]), '"may_overlap" and "distance" go together'),
        (graph([{"in": "input"}, {"out": "t", "may_overlap": 0, "distance": 2**32}]), "4294967295"),
        (graph([{"in": "input"}, {"out": "t", "may_overlap": 0, "view_of": 0}]), "not both"),
        (graph(task={"call": "layer"}), 'exactly one of "kernel" and "call"'),
        (graph(task={"launch": {"grid": [1, 1, 1, 1]}}), "one to three numbers"),
        (graph(slotwise=2, novelty=1), "version 2"),
        ({"buffers": [], "tasks": []}, '"slotwise" is missing'),
        ({"model_type": "llama"}, "neither a graph"),
        ('{"slotwise": 1,\n "tasks": [],\n "tasks": []}', 'line 3, column 2: duplicate key "tasks"'),
        ('{"slotwise": 1, "tasks": [], "dims": {"n": 1, "n": 2}}', 'duplicate key "n"'),
        ('{"slotwise": 1,\r\n "tasks": [],\r\n}', "line 3, column 1: JSON allows no comma"),
        ('{"slotwise": 1, // one\n "tasks": []}', "line 1, column 17: JSON has no comments"),
        ('{"slotwise": 1, "tasks": [{"na', "ends too early"),
        ('{"slotwise": 1, "tasks": []} {}', "trailing garbage"),
        pytest.param('{"slotwise": ' + "[" * 100000, "nest at most 64", id="deep"),
    ],
)
def test_refusals(cli, write, content, message):
    path = write(content)
    refusal = cli.refusal("size", path)
    assert f"{path}: " in refusal
    assert message in refusal
