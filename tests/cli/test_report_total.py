"""The report's first screen, in a browser: the total, where it goes, and what would shrink it."""

import pytest

from tests.cli.pages import HOSTILE

MIB = 1 << 20
ROWS = """Array.from(document.querySelectorAll("#breakdown tr"), (row) =>
  [Number(row.dataset.depth), row.cells[0].textContent,
   Number(row.querySelector(".amount").title.replace(/\\D/g, ""))])"""
OPEN_ALL = """for (let row; row = document.querySelector('#breakdown [aria-expanded="false"], #breakdown .more');) {
  row.click();
}"""
SMOLLM = ["--dim=batch_size=1", "--dim=kv_cache_dim=64", "--dim=past_sequence_length=8192",
          "--dim=total_sequence_length=8192", "--bucket=sequence_length=512", "--bucket=sequence_length=1"]  # fmt: skip


def held(name, size, kind="weight", **more):
    return {"name": name, "bytes": size, "kind": kind, **more}


def graph_of(buffers, task_names=None, **more):
    """A task for each buffer."""
    uses = {"weight": "in", "input": "in", "state": "inout"}
    tasks = [
        {"name": (task_names or {}).get(one["name"], f"t{i}"), "kernel": "k",
         "args": [{uses.get(one["kind"], "out"): one["name"]}]}
        for i, one in enumerate(buffers)
    ]  # fmt: skip
    return {"slotwise": 1, "name": "net", "buffers": buffers, "tasks": tasks, **more}


def decoder(layers=12):
    parts = {"mlp.up.weight": 3, "mlp.down.weight": 3, "attn.qkv.weight": 2}
    weights = [held(f"layers.{i}.{name}", size * MIB) for i in range(layers) for name, size in parts.items()]
    cache = [held(f"cache/{i}/{name}", MIB, "state") for i in range(layers) for name in "kv"]
    return graph_of([held("embed.weight", 30 * MIB), *weights, *cache, held("x", 900, "temp")])


def under(page, part):
    """The rows directly under a part, with their sizes in MiB."""
    rows = page.evaluate(ROWS)
    start = [row[:2] for row in rows].index([0, part]) + 1
    end = next((at for at in range(start, len(rows)) if rows[at][0] == 0), len(rows))
    return [(name, size / MIB) for depth, name, size in rows[start:end] if depth == 1]


def assert_rows_add_up(page, total):
    rows = [[-1, "total", total], *page.evaluate(ROWS)]
    for at, (depth, name, size) in enumerate(rows):
        end = next((later for later in range(at + 1, len(rows)) if rows[later][0] <= depth), len(rows))
        inside = [row[2] for row in rows[at:end] if row[0] == depth + 1]
        assert not inside or sum(inside) == size, name


def verdict(page):
    return page.texts("#verdict")[0].replace("\xa0", " ")


def test_the_parts_are_those_of_size(cli, show, root, write):
    words = [root / "examples/model.onnx", write(decoder()), "--dim=batch=1,8", "--reserve=5MiB"]
    page, total = show(*words), cli.json("size", *words)["total"]
    assert page.texts("#total-note") == [f"{total['bytes']:,} bytes of device memory"]
    keys = {"weights": "weight", "folded constants": "folded", "inputs": "input", "outputs": "output"}
    shown = {f"{keys.get(name, name)}_bytes": size for depth, name, size in page.evaluate(ROWS) if depth == 0}
    assert shown == {key: size for key, size in total.items() if key != "bytes" and size > 0}
    assert shown["reserve_bytes"] == 5 * MIB and page.texts("#bindings code") == ["batch=1,8"]
    assert_rows_add_up(page, total["bytes"])
    page.evaluate(OPEN_ALL)
    assert "layers.7.mlp.up.weight" in page.texts("#breakdown .name")
    assert_rows_add_up(page, total["bytes"])


def test_repeated_layers_fold_into_one_row(show, write):
    page = show(write(decoder()))
    assert under(page, "weights") == [("layers.*.mlp", 72), ("embed", 30), ("layers.*.attn.qkv", 24)]
    assert under(page, "state") == [("cache/*/k", 12), ("cache/*/v", 12)]
    before = page.evaluate(ROWS)
    page.click("#breakdown tr:nth-child(2)")
    assert page.evaluate(ROWS)[2:4] == [[2, "layers.*.mlp.up", 36 * MIB], [2, "layers.*.mlp.down", 36 * MIB]]
    page.click("#breakdown tr:nth-child(2)")
    assert page.evaluate(ROWS) == before


def test_a_module_comes_before_the_name_and_the_name_before_the_reader(show, write):
    buffers = [held(f"misleading.{i}", 4 * MIB, module=f"blocks.{i}.ffn") for i in range(2)]
    buffers += [held("onnx::Conv_7", 7 * MIB), held("cos_cache", 6 * MIB), held("head.weight", 5 * MIB)]
    buffers += [held("logits", MIB, "output", module="head")]
    readers = {one["name"]: f"/stem/stem.0/conv/Conv_{i}" for i, one in enumerate(buffers)}
    page = show(write(graph_of(buffers, readers)))
    assert under(page, "weights") == [("blocks.*.ffn", 8), ("stem.0.conv", 7), ("cos_cache", 6), ("head", 5)]
    assert under(page, "outputs") == [("logits", 1)]


def test_stages_of_different_sizes_stay_apart_and_numbered_tensors_fold_by_size(show, write):
    buffers = [held(f"stage{i}.conv", (5 + i) * MIB) for i in (1, 2)]
    buffers += [held(f"val_{i}", size * MIB) for i, size in enumerate([1, 1, 1, 1, 1, 2, 2])]
    page = show(write(graph_of(buffers)))
    assert under(page, "weights") == [("stage2.conv", 7), ("stage1.conv", 6), ("val_*", 5), ("val_*", 4)]


def test_several_models_are_told_apart(show, write):
    files = [write(graph_of([held("both", 3 * MIB), held(own, size * MIB)], name=name), name)
             for name, own, size in [("draft", "a", 1), ("target", "b", 2)]]  # fmt: skip
    assert under(show(*files), "weights") == [("(shared).both", 3), ("target.b", 2), ("draft.a", 1)]


def test_no_option_matters_when_weights_and_state_dominate(show, write):
    page = show(write(decoder()))
    assert verdict(page).startswith("No planning option matters here. 100.0 % of the total is weights and state.")
    assert page.texts("#suggestions li") == [] and "--align 64" in page.texts("#other-options code")[0]


def test_an_option_that_matters_shows_its_total_and_whether_it_fits(cli, show, root):
    words = [root / "examples/model.onnx", "--dim=batch=8", "--align=1048576"]
    better = cli.json("size", *words[:2], "--align=64")["total"]["bytes"]
    for budget, fits in [(better, True), (better - 1, False)]:
        page = show(*words, f"--budget={budget}")
        assert verdict(page).startswith("Planning options can save")
        assert page.texts("#suggestions code")[0] == "--align 64"
        assert page.evaluate("document.querySelector('#suggestions .amount').title") == f"{better:,} bytes"
        assert ("Fits the budget." in page.texts("#suggestions li")[0]) == fits
        assert " over the budget of " in page.texts("#budget")[0]
    assert (
        show(*words[:2], "--align=64", f"--budget={better + 5}").texts("#budget")[0].startswith("5 B under the budget")
    )
    assert show(*words).texts("#budget") == [""]


def test_what_is_not_counted_is_named(show, write):
    graph = graph_of([held("w", 8)])
    page = show(write(graph))
    assert page.texts("#workspaces li") == [] and page.evaluate("byId('undersized').hidden")
    graph["tasks"][0]["undeclared_workspace"] = 512 * MIB
    page = show(write(graph | {"undersized": ["a task's size is unknown"]}))
    assert page.texts("#workspaces li") == ["k may take 512 MiBat t0"]
    assert page.evaluate("byId('undersized').innerText").split("\n") == [
        "The total is too low.",
        "net: a task's size is unknown",
    ]
    buckets = [write(graph | {"dims": {"batch": 1, "seq": seq}}, f"{seq}.json") for seq in (512, 1)]
    assert show(*buckets).texts("#workspaces .note") == ["at t0 of seq=512"]


@pytest.mark.parametrize("name", [*HOSTILE, "constructor", "./.", "W" * 250, "a." * 120 + "z"])
def test_hostile_names_stay_text_and_fit_a_phone(cli, show, write, name):
    def hostile(value):
        buffers = [held(name, MIB), held("w", MIB, "state", module=name), held("x", value * MIB, "temp", module=name)]
        graph = graph_of(buffers, {name: name}, name=name, dims={name: value}, undersized=[name])
        graph["tasks"][0] |= {"kernel": name, "undeclared_workspace": MIB}
        return write(graph, f"{value}.json")

    files = [hostile(1), hostile(2)]
    page = show(*files, width=360)
    page.evaluate(OPEN_ALL)
    for place in ["#title", "#bindings", "#undersized", "#workspaces", "#suggestions", "#breakdown", "#list"]:
        assert name in page.texts(place)[0], place
    assert page.evaluate("[typeof hacked, document.images.length]") == ["undefined", 0]
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert_rows_add_up(page, cli.json("size", *files)["total"]["bytes"])


def test_100000_tasks_and_weights_make_no_larger_document(cli, show, write):
    path = write(graph_of([held(f"w{i}", 1000 + i) for i in range(100_000)]))
    page = show(path)
    page.click("#breakdown .more")
    assert page.evaluate("document.querySelectorAll('*').length") < 1000
    assert_rows_add_up(page, cli.json("size", path)["total"]["bytes"])


def test_the_first_screen_explains_a_language_model(show, corpus):
    page = show(corpus / "stateful/smollm2_gqa.onnx", *SMOLLM)
    assert under(page, "weights")[0][0] == "model.layers.*.mlp"
    assert "past_key_values.*.key" in page.texts("#breakdown .name")
    assert verdict(page).startswith("No planning option matters here.")
    assert page.evaluate("document.querySelector('.columns').getBoundingClientRect().bottom") < 900
