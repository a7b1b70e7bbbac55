"""Each figure that the report advises is what `size` prints with that change."""

import random

import pytest

from tests.cli.pages import page_data


def branches(count=40, seed=1):
    """Independent chains, declared level by level, so that mode, order, aliasing and alignment all matter."""
    draw = random.Random(seed).randrange
    sizes = [70 + 64 * draw(20) for _ in range(count)]
    buffers = [{"name": f"{level}{i}", "bytes": size} for level in "ab" for i, size in enumerate(sizes)]
    levels = [[{"out": "a"}], [{"in": "a"}, {"out": "b"}], [{"in": "b"}]]
    tasks = [
        {
            "name": f"t{level}_{i}",
            "kernel": "k",
            "args": [{use: f"{name}{i}" for use, name in arg.items()} for arg in args],
        }
        for level, args in enumerate(levels)
        for i in range(count)
    ]
    return {"slotwise": 1, "buffers": buffers, "tasks": tasks}


def advise(cli, *words):
    return page_data(cli("report", *words, "-o", "-").stdout)


def checked_advice(cli, words, **options):
    """The outcome of each option, after comparing it with `size`."""

    def spelled(chosen):
        return [*words, *(f"--{key}={value}" if value else f"--{key}" for key, value in chosen.items())]

    data = advise(cli, *spelled(options))
    asked = cli.json("size", *spelled(options))["total"]["bytes"]
    assert data["total"]["bytes"] == asked
    outcomes = {}
    for one in (one for one in data["advice"] if one["isOption"]):
        outcomes[one["text"]] = one["outcome"]
        if one["outcome"] != "not tried":
            change = dict(flag.strip().partition(" ")[::2] for flag in one["text"].split("--")[1:])
            real = cli.json("size", *spelled(options | change))["total"]["bytes"]
            if one["outcome"] == "smaller":
                assert (one["total"], one["saved"]) == (real, asked - real) and real < asked, one
            else:
                assert real >= asked, one
    return outcomes


def smaller(outcomes):
    return [text for text, outcome in outcomes.items() if outcome == "smaller"]


def test_options_alone_and_together(cli, write):
    path = write(branches())
    assert set(smaller(checked_advice(cli, [path, "--reserve=1MiB"]))) == {
        "--reorder",
        "--align 64",
        "--reorder --align 64",
    }
    loose = smaller(checked_advice(cli, [path], mode="parallel", align=64))
    assert loose[0] == "--mode tight --reorder --align 16" and "--mode tight" in loose


def test_several_graphs_share_the_advice(cli, root, write):
    words = [root / "examples/model.onnx", write(branches(400)), "--dim=batch=1,4"]
    assert smaller(checked_advice(cli, words, alias="none", mode="parallel"))


def test_a_stored_plan_is_advised_from_its_own_options(cli, write, tmp_path):
    stored = tmp_path / "stored.swg"
    cli("build", write(branches()), "--mode=parallel", "--align=64", "-o", stored)
    assert "--align 16" in smaller(checked_advice(cli, [stored]))


def test_lifetimes_have_only_alignment_and_effort(cli, write):
    path = write("id,lower,upper,size\na,0,2,1000\nb,1,3,3000\nc,1,2,70\n")
    assert checked_advice(cli, [path], align=4096) == {"--align 64": "smaller", "--effort max": "no gain"}


def test_what_the_largest_bucket_costs(cli, root):
    model = root / "examples/model.onnx"
    (one,) = [one for one in advise(cli, model, "--dim=batch=1,8,4")["advice"] if not one["isOption"]]
    assert (one["text"], one["total"]) == (
        "without batch=8",
        cli.json("size", model, "--dim=batch=1,4")["total"]["bytes"],
    )
    assert all(one["isOption"] for one in advise(cli, model, "--dim=batch=8")["advice"])


def test_a_huge_graph_is_planned_again_only_for_a_saving_that_matters(cli, write):
    graph = branches(12_000)
    assert "--reorder" in smaller(checked_advice(cli, [write(graph)], effort="fast"))
    outcomes = checked_advice(cli, [write(graph), "--reserve=100GiB"], effort="fast")
    assert outcomes["--reorder"] == "not tried" and smaller(outcomes) == []


@pytest.mark.parametrize(
    ("case", "options"),
    [
        ("onnx/vit_b_16.onnx --dim=batch=16", {"mode": "parallel", "alias": "none"}),
        ("onnx/gpt2.onnx --dim=batch=1 --dim=seq=37,128", {}),
        ("deps/paged_attention_ring.json", {"mode": "parallel"}),
        ("deps/qwen3_14b_decode.json.gz", {"mode": "parallel"}),
        ("planning/corpus/iopddl_S.csv", {"effort": "fast"}),
    ],
)
def test_real_graphs(cli, corpus, case, options):
    name, *words = case.split()
    assert smaller(checked_advice(cli, [corpus / name, *words], **options))
