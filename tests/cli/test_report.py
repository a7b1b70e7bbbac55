"""The report's heap chart and tables. test_report_total.py has its first screen."""

import json

import pytest

from tests.cli.pages import HOSTILE, page_data

# Pinned, so that the tests know where each is drawn. The peak is while "left", "wide" and "tall" are alive.
PINS = [("left", 0, 1024), ("wide", 1024, 2048), ("tall", 3072, 5120), ("right", 0, 512)]
USES = [["out left", "out wide"], ["in left", "out tall"], ["in tall", "inout wide"], ["in wide", "out right"]]
GRAPH = json.dumps(
    {
        "slotwise": 1,
        "buffers": [{"name": name, "offset": offset, "bytes": size} for name, offset, size in PINS],
        "tasks": [
            {"name": f"t{i}", "kernel": "k", "args": [dict([use.split()]) for use in uses]}
            for i, uses in enumerate(USES)
        ],
    }
)


def on_canvas(step, offset):
    return f"MARGIN.left + report.chart.x({step}), MARGIN.top + report.chart.y({offset})"


def point(page, step, offset):
    page.evaluate("byId('heap').scrollIntoView({block: 'nearest'})")
    x, y, box = page.evaluate(f"[{on_canvas(step, offset)}, byId('heap').getBoundingClientRect().toJSON()]")
    return box["left"] + x, box["top"] + y


def colour_at(page, step, offset):
    place = on_canvas(step, offset)
    return "#" + bytes(page.evaluate(f"[...report.chart.context.getImageData({place}, 1, 1).data]")[:3]).hex()


def theme(page, name):
    return page.evaluate(f"getComputedStyle(document.body).getPropertyValue('--{name}').trim()")


def listed(page):
    return page.texts("#list td:first-child")


def hovered(page, where):
    page.mouse("mouseMoved", where)
    return page.texts("#tip div")


def test_the_heap_is_drawn_and_the_peak_listed_by_size(show, write):
    page = show(write(GRAPH))
    assert listed(page) == ["tall", "wide", "left"]
    assert colour_at(page, 2.8, 4000) == theme(page, "alive")
    assert colour_at(page, 0.5, 6000) == theme(page, "card")
    assert colour_at(page, 3.2, 100) not in (theme(page, "card"), theme(page, "alive"))
    bound = [colour_at(page, 3 + i / 100, 8192 + above) for i in range(10) for above in (0, 15)]
    assert any(int(colour[1:3], 16) > int(colour[3:5], 16) + 50 for colour in bound)


def test_bytes_that_an_output_shares_with_its_input_are_live_once(show, write):
    uses = [[{"out": "t"}], [{"in": "t"}, {"out": "u", "may_overlap": "t", "distance": 1024}], [{"in": "u"}]]
    tasks = [{"name": f"t{i}", "kernel": "k", "args": args} for i, args in enumerate(uses)]
    page = show(write({"slotwise": 1, "buffers": [{"name": name, "bytes": 4096} for name in "tu"], "tasks": tasks}))
    assert page.evaluate("[...report.chart.heap.live.subarray(0, 3)]") == [4096, 5120, 4096]


@pytest.mark.parametrize("scale", [1, 2])
def test_hover_and_click(show, write, scale):
    page = show(write(GRAPH), scale=scale)
    assert hovered(page, point(page, 2.5, 5000))[:2] == ["tall", "5,120 bytes (5.00 KiB) at offset 3,072"]
    assert hovered(page, point(page, 0.5, 6000))[1] == "3.00 KiB live"
    page.drag(*[point(page, 3.5, 6000)] * 2)
    assert (page.texts("#list-title"), listed(page)) == (["Alive at task 3"], ["wide", "right"])


def test_zoom_drag_and_reset(show, write):
    page = show(write("id,lower,upper,size\n" + "".join(f"b{i},{i},{i + 1},64\n" for i in range(100))))
    anchor, beside = point(page, 50.5, 32), point(page, 60.5, 32)
    page.mouse("mouseWheel", anchor, deltaX=0, deltaY=-240)
    assert (hovered(page, anchor)[0], hovered(page, beside)[0]) == ("b50", "b55")
    page.drag(anchor, beside)
    assert hovered(page, beside)[0] == "b50"
    page.click("#reset")
    assert hovered(page, beside)[0] == "b60"


def test_the_wheel_scrolls_the_page_when_all_is_in_view(show, write):
    page = show(write(GRAPH))
    where, before = point(page, 1, 100), page.evaluate("scrollY")
    scrolled = "new Promise((done) => addEventListener('scroll', done))"
    page.settle()
    page.evaluate(f"void (window.scrolled = {scrolled})")
    page.mouse("mouseWheel", where, deltaX=0, deltaY=120)
    assert page.evaluate("scrolled.then(() => scrollY)") > before


def test_tensors_at_the_peak_name_their_module_or_else_their_task(show, write):
    graph = json.loads(GRAPH)
    graph["buffers"][2]["module"] = "layers.3.mlp"
    page = show(write(graph))
    assert page.texts("#list td:nth-child(2)") == ["layers.3.mlp (k)", "t0 (k)", "t0 (k)"]
    assert "in layers.3.mlp" in hovered(page, point(page, 2.5, 5000))
    assert show(write("id,lower,upper,size\na,0,1,8\n")).texts("#list td:nth-child(2)") == [""]


def test_search_finds_views_too(show, root):
    page = show(root / "examples/model.onnx", "--dim=batch=1")
    page.type("#search", "FLAT")
    assert listed(page) == ["flat (in pooled)"]
    page.type("#search", "no such tensor")
    assert page.texts("#list-title") == ["0 tensors found"]


def test_the_slot_graph_by_graph(cli, show, root):
    words = [root / "examples/model.onnx", "--dim=batch=1,8,4"]
    page, sized = show(*words), cli.json("size", *words)
    for row, graph in enumerate(sized["graphs"], 1):
        sizes = [f"{graph[f'{name}_bytes']:,}" for name in ["heap", "image", "definition", "scheduler"]]
        assert page.texts(f"#regions tr:nth-child({row}) td")[1:5] == sizes
    assert page.texts("#graph :checked") == ["model batch=8"]
    page.click("#regions tbody tr")
    assert page.texts("#graph :checked") == ["model batch=1"]


def test_light_and_dark(show, write):
    page = show(write(GRAPH), scheme="dark")
    dark = colour_at(page, 0.5, 6000)
    page.click("#theme")
    assert dark < "#404040" and colour_at(page, 0.5, 6000) == "#ffffff"


def test_hostile_names_stay_text(show, write):
    names = [*HOSTILE, "a\u202eb\x1b\u2028"]
    buffers = [{"name": name, "bytes": 4096 * (20 - i)} for i, name in enumerate(names)]
    task = {"name": HOSTILE[2], "kernel": "k", "args": [{"out": name} for name in names]}
    graph = {"slotwise": 1, "name": "</title>" + HOSTILE[0], "buffers": buffers, "tasks": [task]}
    page = show(write(graph))
    assert listed(page) == [*HOSTILE, r"a\u202eb\u001b\u2028"]
    assert page.texts("#title") == [graph["name"]]
    for name in HOSTILE:
        page.type("#search", name)
        assert name in listed(page)
    assert HOSTILE[2] in "".join(hovered(page, point(page, 0.3, 100)))
    assert page.evaluate("[typeof hacked, document.images.length]") == ["undefined", 0]


def test_bytes_that_are_not_utf8_and_sizes_past_53_bits(show, write):
    page = show(write(b"id,lower,upper,size\ncaf\xe9,0,1,%d\n" % (2**62 + 1)))
    assert listed(page) == ["caf\ufffd"]
    assert f"{2**62 + 1:,}" in page.texts("#list td")


@pytest.mark.parametrize("rows", ["", "nothing,0,1,0\n"])
def test_an_empty_heap(show, write, rows):
    page = show(write("id,lower,upper,size\n" + rows))
    assert listed(page) == []
    assert hovered(page, point(page, 0.5, 0.5))[1] == "0 B live"


def test_100000_buffers_make_no_larger_document(show, write):
    rows = "".join(f"b{i},{i},{i + 1 + i % 7},{256 * (1 + i % 13)}\n" for i in range(100_000))
    page = show(write("id,lower,upper,size\n" + rows), "--effort=fast")
    page.type("#search", "b")
    assert page.texts("#list-title") == ["100,000 tensors found"]
    assert page.evaluate("document.querySelectorAll('*').length") < 500
    page.type("#search", "b76543")
    page.click("#list tbody tr")
    middle = "((h, row) => [h.lower[row] + 0.5, h.offset[row] + h.bytes[row] / 2])(report.heap, report.found[0])"
    assert hovered(page, point(page, *page.evaluate(middle)))[0] == "b76543"


def test_the_page_is_written_only_on_success(cli, write):
    good, output = write(GRAPH), write("earlier", "report.html")
    cli.refusal("report", good, write("{", "bad.json"), "-o", output)
    assert "would replace the input" in cli.refusal("report", output, good, "-o", good)
    assert (output.read_text(), good.read_text()) == ("earlier", GRAPH)
    cli("report", good, "-o", output)
    assert output.read_text() == cli("report", good, "-o", "-").stdout
    assert page_data(output.read_text())["graphs"][0]["sizes"]["heap"] == 8192
