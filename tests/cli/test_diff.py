import pytest

from tests.cli.test_total import buffer, graph_of


@pytest.fixture
def version(write):
    def save(name, **sizes):
        kinds = {"w": "weight", "s": "state", "t": "temp", "y": "output"}
        return write(graph_of(*(buffer(n, kinds[n[0]], size) for n, size in sizes.items())), f"{name}.json")

    return save


def test_growth_is_shown_by_part_and_by_buffer(cli, version):
    old = version("old", w_same=64, w_grew=100, w_went=30, s=500, t=256)
    new = version("new", w_same=64, w_grew=1100, w_came=8, s=400, t=512)
    found = cli.json("diff", old, new, expect=1)
    totals = [cli.json("size", path)["total"] for path in (old, new)]
    assert (found["grew"], found["old_bytes"], found["new_bytes"]) == (True, totals[0]["bytes"], totals[1]["bytes"])
    assert [found["old"]["total"], found["new"]["total"]] == totals
    growth = {part["name"]: part["new_bytes"] - part["old_bytes"] for part in found["parts"]}
    assert growth == {"slot": 256, "weight": 978, "folded": 0, "state": -100, "input": 0, "output": 0, "reserve": 0}
    assert [tuple(change.values()) for change in found["buffers"]] == [
        ("w_grew", "weight", 100, 1100),
        ("t", "temp", 256, 512),
        ("w_came", "weight", 0, 8),
        ("w_went", "weight", 30, 0),
        ("s", "state", 500, 400),
    ]
    rows = [line.split() for line in cli("diff", old, new, expect=1).stdout.splitlines()]
    assert rows[0][:5] == ["The", "total", "grew", "by", "1,134"]
    assert ["w_grew", "weight", "100", "1,100", "+1000", "B"] in rows
    assert not any("w_same" in row for row in rows)


def test_only_the_total_decides(cli, version):
    old = version("old", w=100, s=100)
    assert "unchanged" in cli("diff", old, version("moved", w=150, s=50)).stdout
    assert "fell by 1 byte" in cli("diff", old, version("less", w=150, s=49)).stdout
    assert "grew by 1 byte" in cli("diff", old, version("more", w=150, s=51), expect=1).stdout


@pytest.mark.parametrize(("tolerance", "allowed"), [("0.3", 3000), ("0.1%", 1000), ("25", 250000), ("0", 0)])
def test_growth_of_exactly_the_tolerance_passes(cli, version, tolerance, allowed):
    size = 10**6 - cli.json("size", version("old", w=0))["total"]["bytes"]
    old = version("old", w=size)
    assert not cli.json("diff", old, version("new", w=size + allowed), "--tolerance", tolerance)["grew"]
    assert cli.json("diff", old, version("new", w=size + allowed + 1), "--tolerance", tolerance, expect=1)["grew"]


def test_a_binding_applies_to_the_side_that_has_it(cli, root, tmp_path):
    model, baseline = root / "examples/model.onnx", tmp_path / "baseline.swg"
    cli("build", model, "--dim=batch=4", "-o", baseline)
    for pair in ((baseline, model), (model, baseline), (model, model)):
        same = cli.json("diff", *pair, "--dim=batch=4")
        assert (same["old_bytes"], same["buffers"]) == (same["new_bytes"], [])
    assert cli.json("diff", baseline, model, "--dim=batch=1,5", expect=1)["new"]["graphs"] == [
        {"label": "model batch=1"},
        {"label": "model batch=5"},
    ]
    assert not cli.json("diff", model, baseline, "--dim=batch=5")["grew"]
    assert 'did you mean "batch"' in cli.refusal("diff", baseline, model, "--dim=bach=4")
    assert "--dim batch=N" in cli.refusal("diff", baseline, model)


def test_a_long_list_shows_both_ends(cli, version):
    old = version("old", **{f"w{i}": 1000 for i in range(50)})
    new = version("new", **{f"w{i}": 1000 + (i - 25) * 8 for i in range(50)})
    text = cli("diff", old, new).stdout
    names = [line.split()[0] for line in text.splitlines() if " weight " in line]
    assert names == [f"w{i}" for i in (*range(49, 39, -1), *range(9, -1, -1))]
    assert "and 29 more" in text


@pytest.mark.parametrize("tolerance", ["-1", "nan", "%", "5%%", "few"])
def test_a_bad_tolerance(cli, version, tolerance):
    path = version("old", w=1)
    assert "--tolerance" in cli.refusal("diff", path, path, f"--tolerance={tolerance}")


def test_trouble_is_not_growth(cli, version, tmp_path):
    assert "missing.swg" in cli.refusal("diff", tmp_path / "missing.swg", version("new", w=1))
