"""size, tensors, plan, build, dump and verify, on JSON graphs and CSVs."""

import json

import pytest

from tests.cli.graphs import task

GRAPH_KEYS = [
    "name",
    "dims",
    "tasks",
    "buffers",
    "depth",
    "planned_depth",
    "heap_bytes",
    "image_bytes",
    "definition_bytes",
    "scheduler_bytes",
    "heap_lower_bound",
    "heap_no_reuse",
    "weight_bytes",
    "folded_bytes",
    "state_bytes",
    "input_bytes",
    "output_bytes",
    "sealed_bytes",
]


def branches(pins=(), **top):
    """Two branches that can run at once, each through a temp of its own."""
    temps = [{"name": name, "bytes": 1000} for name in ("left", "right")]
    for temp, offset in zip(temps, pins, strict=False):
        temp["offset"] = offset
    return {
        "slotwise": 1,
        "buffers": [*temps, *({"name": name, "bytes": 8, "kind": "output"} for name in "yz")],
        "tasks": [
            task("a", {"out": "left"}),
            task("b", {"in": "left"}, {"out": "y"}),
            task("c", {"out": "right"}),
            task("d", {"in": "right"}, {"out": "z"}),
        ],
        **top,
    }


ALIASED = {
    "slotwise": 1,
    "buffers": [
        {"name": "x", "bytes": 512, "kind": "input", "dtype": "float", "shape": [2, 64]},
        {"name": "flat", "bytes": 512},
        {"name": "t", "bytes": 512, "upper_bound": True},
        {"name": "u", "bytes": 512},
        {"name": "y", "bytes": 512, "kind": "output"},
    ],
    "tasks": [
        task("reshape", {"in": "x"}, {"out": "flat", "view_of": "x"}),
        task("first", {"in": "flat"}, {"out": "t"}),
        task("second", {"in": "t"}, {"out": "u", "may_overwrite": "t"}),
        task("last", {"in": "u"}, {"out": "y"}),
    ],
}


def heap(cli, *args):
    return cli.json("size", *args)["slot"]["heap_bytes"]


def test_size_has_the_contracts_keys(cli, write):
    result = cli.json("size", write(branches(), "two.json"))
    (graph,) = result["graphs"]
    assert list(graph) == GRAPH_KEYS
    assert [graph[key] for key in GRAPH_KEYS[:7]] == ["two", {}, 4, 4, 2, 4, 1024]
    slot = result["slot"]
    assert list(slot) == ["heap_bytes", "arena_bytes", "total_bytes", "alignment", "regions"]
    assert [region["name"] for region in slot["regions"]] == ["image", "scheduler", "registry"]
    assert slot["arena_bytes"] == slot["regions"][-1]["offset"] + slot["regions"][-1]["bytes"]


def test_size_for_people(cli, write):
    text = cli("size", write(ALIASED)).stdout
    for part in ["512*", "registry", "at its lower bound", "planned depth", "512 B  t\n", "upper bound", "Not counted"]:
        assert part in text


def test_planning_options(cli, write):
    path = write(branches())
    assert [heap(cli, path, "--mode", mode) for mode in ("tight", "balanced", "parallel")] == [1024, 2048, 2048]
    assert heap(cli, path, "--align", 1) == 1000
    assert "power of two" in cli.refusal("size", path, "--align", 0)
    path = write(ALIASED)
    assert [heap(cli, path, "--alias", alias) for alias in ("none", "views", "inplace")] == [1024, 1024, 512]


def test_graphs_for_different_devices_are_refused_by_name(cli, write):
    hopper, ampere = (write(branches(target={"arch": a}), f"{a}.json") for a in ("sm_90", "sm_80"))
    neutral = write(branches())
    cli("size", neutral, hopper, hopper)
    message = cli.refusal("size", neutral, hopper, ampere)
    assert all(str(part) in message for part in (hopper, ampere, "arch"))


def test_tensors(cli, write):
    result = cli.json("tensors", write(ALIASED))
    assert [(t["name"], t["offset"], t["shares"]) for t in result["tensors"]] == [
        ("x", None, None),
        ("flat", None, "x"),
        ("t", 0, None),
        ("u", 0, "t"),
        ("y", None, None),
    ]
    assert [(t["dtype"], t["shape"]) for t in result["tensors"][:2]] == [("float", [2, 64]), (None, None)]
    assert "float[2,64]" in cli("tensors", write(ALIASED)).stdout
    result = cli.json("tensors", write(branches()))
    assert (result["order"], result["added_edges"]) == (list("abcd"), [["b", "c"]])


def test_plan_writes_a_row_for_each_storage(cli, write):
    text = cli("plan", write(ALIASED)).stdout
    assert text == "id,lower,upper,size,offset\nt,1,4,512,0\n"
    assert cli.json("verify", write(text)) == {"safe": True}


def test_a_row_is_as_large_as_the_largest_buffer_that_shares_it(cli, write):
    buffers = [{"name": "t", "bytes": 256}, {"name": "u", "bytes": 1024}]
    tasks = [task("a", {"out": "t"}), task("b", {"in": "t"}, {"out": "u", "may_overwrite": "t"})]
    path = write({"slotwise": 1, "buffers": buffers, "tasks": tasks})
    assert cli("plan", path).stdout.splitlines()[1:] == ["t,0,2,1024,0"]


def test_bytes_that_an_output_and_its_input_share_are_live_once(cli, write):
    buffers = [{"name": "t", "bytes": 2048}, {"name": "u", "bytes": 2048}]
    tasks = [task("a", {"out": "t"}), task("b", {"in": "t"}, {"out": "u", "may_overlap": "t", "distance": 1000})]
    path = write({"slotwise": 1, "buffers": buffers, "tasks": tasks})
    assert heap(cli, path) == 3072
    assert "KiB live at task b, whose output overlaps its input" in cli("size", path).stdout.split(": 3")[-1]
    planned = cli("plan", path)
    assert planned.stdout.splitlines()[1:] == ["t,0,2,2048,1024", "u,1,2,2048,0"]
    assert "a CSV cannot say so" in planned.stderr
    assert "a CSV cannot say so" not in cli("plan", path, "--alias", "views").stderr
    cli("run", path)


def test_a_temp_that_no_task_uses_has_no_offset(cli, write):
    buffers = [{"name": "idle", "bytes": 999}, {"name": "empty", "bytes": 0}, {"name": "pin", "bytes": 8, "offset": 0}]
    path = write({"slotwise": 1, "buffers": buffers, "tasks": []})
    assert [t["offset"] for t in cli.json("tensors", path)["tensors"]] == [None, 0, 0]
    assert cli("plan", path).stdout.splitlines()[1:] == ["idle,0,0,999,0", "empty,0,0,0,0", "pin,0,0,8,0"]


def test_dump_takes_the_options_of_the_commands_that_plan(cli, write):
    path = write(branches())
    assert cli("dump", path, "--align=64", "--mode=parallel").stdout == cli("dump", path).stdout


def test_a_plan_that_does_not_fit_leaves_the_earlier_file(cli, write):
    output = write("earlier", "out.csv")
    for path in (write(branches()), write("id,lower,upper,size\na,0,1,1024\n", "rows.csv")):
        output.write_text("earlier")
        cli.refusal("plan", path, "--capacity", 1023, "-o", output, expect=1)
        assert output.read_text() == "earlier"
        cli("plan", path, "--capacity", 1024, "-o", output)
        assert output.read_text().startswith("id,")


def test_a_stored_plan_is_kept_unless_options_change_it(cli, write, tmp_path):
    path, stored = write(branches()), tmp_path / "stored.swg"
    cli("build", path, "--mode", "parallel", "--align", 8, "-o", stored)
    assert cli.json("size", stored) == cli.json("size", path, "--mode", "parallel", "--align", 8)
    assert heap(cli, stored, "--mode", "tight") == 1000
    assert cli.json("verify", stored) == {"safe": True}
    assert str(stored) in cli.refusal("verify", write(stored.read_bytes()[:-1], stored.name))


@pytest.mark.parametrize(
    ("safe", "unsafe", "names"),
    [
        (branches(pins=(0, 1024)), branches(pins=(0, 768)), ["left", "right"]),
        (
            "id,lower,upper,size,offset\nfirst,0,2,8,0\nsecond,1,3,8,8\nthird,2,4,8,0\n",
            "id,lower,upper,size,offset\nfirst,0,2,8,0\nsecond,1,3,8,8\nthird,2,4,9,0\n",
            ['"second" and "third"', "[2, 3)", "[8, 9)"],
        ),
        (
            "id,lower,upper,size,alignment,offset\nodd,0,1,8,3,6\n",
            "id,lower,upper,size,alignment,offset\nodd,0,1,8,4,6\n",
            ["odd", "alignment"],
        ),
    ],
    ids=["pins", "rows", "alignment"],
)
def test_verify(cli, write, safe, unsafe, names):
    assert cli("verify", write(safe)).stdout.startswith("safe")
    done = cli("verify", write(unsafe), "--json", expect=1)
    assert json.loads(done.stdout) == {"safe": False}
    assert all(name in done.stderr for name in names)


def test_verify_names_a_data_race_that_explicit_edges_leave(cli, write):
    buffers = [{"name": "t", "bytes": 256}, {"name": "y", "bytes": 256, "kind": "output"}]
    reader = {"name": "r", "kernel": "k", "args": [{"in": "t"}, {"out": "y"}]}
    tasks = [{"name": "w", "kernel": "k", "args": [{"out": "t"}]}, reader]
    graph = {"slotwise": 1, "edges": "explicit", "buffers": buffers, "tasks": tasks}
    racy = write(json.dumps(graph))
    assert 'the read of "t" by task "r" unordered with its write by task "w"' in cli("verify", racy).stdout
    race = {"buffer": "t", "first_task": "w", "first_kind": "out", "second_task": "r", "second_kind": "in"}
    assert cli.json("verify", racy) == {"safe": True, "data_race": race}
    reader["after"] = ["w"]
    assert cli.json("verify", write(json.dumps(graph))) == {"safe": True}
