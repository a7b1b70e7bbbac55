"""One total, from size, admit and fit."""

import subprocess

import pytest

PARTS = ["slot_bytes", "weight_bytes", "folded_bytes", "state_bytes", "input_bytes", "output_bytes", "reserve_bytes"]


def graph_of(*buffers, unused=(), **task):
    arguments = [{"out" if b.get("kind", "temp") in ("temp", "output") else "in": b["name"]} for b in buffers]
    return {
        "slotwise": 1,
        "buffers": [*buffers, *unused],
        "tasks": [{"name": "t", "kernel": "k", "args": arguments, **task}],
    }


def buffer(name, kind, size, **more):
    return {"name": name, "kind": kind, "bytes": size, **more}


@pytest.fixture
def every_kind(write):
    kinds = {"weight": 1 << 30, "folded": 7, "state": 900 << 20, "input": 100, "output": 40, "temp": 512}
    used = [buffer(kind, kind, size) for kind, size in kinds.items()]
    return write(graph_of(*used, unused=[buffer("unread", "weight", 5 << 30)]), "model.json")


def test_the_total_is_the_sum_of_what_a_launch_needs(cli, every_kind):
    sized = cli.json("size", every_kind, "--reserve=1000")
    total = sized["total"]
    assert list(total) == ["bytes", *PARTS]
    assert [total[part] for part in PARTS] == [sized["slot"]["total_bytes"], 1 << 30, 7, 900 << 20, 100, 40, 1000]
    assert total["bytes"] == sum(total[part] for part in PARTS)


def test_the_text_leads_with_the_total(cli, every_kind):
    lines = cli("size", every_kind).stdout.splitlines()
    assert lines[0].split() == ["Total", f"{cli.json('size', every_kind)['total']['bytes']:,}", "1.88", "GiB"]
    assert [line.split()[0] for line in lines[1:7]] == ["slot", "weights", "folded", "state", "inputs", "outputs"]


@pytest.mark.parametrize("reserve", [0, 3 << 20])
def test_admit_and_fit_use_the_same_figure(cli, root, write, reserve):
    words = [root / "examples/model.onnx", f"--reserve={reserve}"]
    total = cli.json("size", *words, "--dim=batch=40")["total"]
    for budget, fits in ((total["bytes"], True), (total["bytes"] - 1, False)):
        admission = cli.json(
            "admit", *words, "--dim=batch=40", "--device", write({"memory_bytes": budget}), expect=int(not fits)
        )
        assert [a["required"] for a in admission["met" if fits else "unmet"] if a["axis"] == "memory"] == [
            total["bytes"]
        ]
        found = cli.json("fit", *words, "--vary=batch", "--budget", budget)
        assert found["value"] == (40 if fits else 39)
        assert (found["total"] == total) == fits
        sized = cli.json("size", *words, "--dim=batch=40", "--budget", budget, expect=int(not fits))
        assert (sized["total"], sized["budget"], sized["over_budget"]) == (total, budget, not fits)


def test_a_total_over_the_budget_says_by_how_much(cli, every_kind):
    total = cli.json("size", every_kind)["total"]["bytes"]
    assert "over the budget of" in (done := cli("size", every_kind, "--budget", total - 5, expect=1)).stderr
    assert done.stderr.endswith("by 5 bytes\n")
    assert done.stdout.startswith("Total")
    assert cli("size", every_kind, "--budget=0", expect=1).stdout == done.stdout


def test_a_reserve_that_overflows_is_refused(cli, every_kind):
    assert cli.json("size", every_kind, "--reserve", 2**63)["total"]["bytes"] > 2**63
    assert "overflows" in cli.refusal("size", every_kind, "--reserve", 2**64 - 1)


def test_identities_decide_what_is_shared_in_every_format(cli, write, tmp_path):
    def weights(*identities):
        files = [
            write(graph_of(buffer("w", "weight", 64, identity=one)), f"{i}.json") for i, one in enumerate(identities)
        ]
        cli("build", files[0], "-o", tmp_path / "first.swg")
        dumped = write(cli("dump", tmp_path / "first.swg").stdout, "dumped.json")
        return {
            cli.json("size", first, files[1])["total"]["weight_bytes"]
            for first in (files[0], tmp_path / "first.swg", dumped)
        }

    assert weights(None, None) == weights("18446744073709551615", 2**64 - 1) == {64}
    assert weights(2**64 - 2, 2**64 - 1) == weights(1, None) == {128}


def test_undeclared_workspace_is_named(cli, write):
    quiet = write(graph_of(buffer("y", "output", 4)), "quiet.json")
    hungry = write(graph_of(buffer("y", "output", 4), undeclared_workspace=512 << 20), "hungry.json")
    assert cli.json("size", quiet)["undeclared_workspace"] == []
    sized = cli.json("size", quiet, hungry)
    assert sized["undeclared_workspace"] == [{"kernel": "k", "task": "t", "graph": 1, "bytes": 512 << 20}]
    assert sized["total"] == cli.json("size", quiet)["total"]
    assert "k may take 512 MiB of workspace, at task t of hungry" in cli("size", quiet, hungry).stdout


def test_the_c_example_gets_the_commands_figures(cli, build, corpus):
    model = corpus / "onnx/llama_kv.onnx"
    prefill = ["--dim=batch=1", "--bucket=seq=64,past=0,total=64"]
    total = cli.json("size", model, *prefill, "--bucket=seq=1,past=511,total=512")["total"]["bytes"]
    found = cli.json("fit", model, *prefill, "--bucket=seq=1", "--vary=past", "--tie=total=past+seq", "--budget=1GiB")
    printed = subprocess.check_output([build / "examples/example_total", model], text=True)
    assert printed == f"past=511 needs {total} bytes\npast={found['value']} needs {found['bytes']} bytes\n"
