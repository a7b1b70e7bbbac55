"""Python's report is the command's, and its advice gives what `size` gives."""

import pytest
import slotwise

from tests.cli.pages import page_data


@pytest.fixture
def model(root):
    return root / "examples/model.onnx"


def test_the_page_is_the_commands(cli, model, tmp_path):
    asked = {"dims": {"batch": [1, 8]}, "alias": "none", "reserve": 1000, "budget": 5}
    page = cli("report", model, "--dim=batch=1,8", "--alias=none", "--reserve=1000", "--budget=5", "-o", "-").stdout
    assert slotwise.report(model, **asked) == page
    assert slotwise.report(model, path=tmp_path / "page.html", **asked) is None
    assert (tmp_path / "page.html").read_text() == page


def test_it_takes_what_size_takes(model):
    layout = slotwise.size(model, buckets=[{"batch": 1}, {"batch": 2}], reserve=77)
    for given in [layout, layout.plans, layout.plans[1].graph, layout.plans[1]]:
        assert page_data(slotwise.report(given))["total"]["bytes"] == slotwise.size(given).total.bytes
    assert page_data(slotwise.report(model.read_bytes(), shapes={"image": (2, 3, 32, 32)}))["budget"] is None
    with pytest.raises(TypeError, match="bach"):
        slotwise.report(layout, bach=1)


def test_a_failure_loses_no_file(model, write, tmp_path):
    copy, earlier = write(model.read_bytes(), "copy.onnx"), write("earlier", "page.html")
    with pytest.raises(slotwise.Error, match="would replace the input"):
        slotwise.report(copy, dims={"batch": 1}, path=copy)
    with pytest.raises(slotwise.Error, match=r'dims\["batch"\]'):
        slotwise.report(copy, path=earlier)
    with pytest.raises(OSError, match="missing"):
        slotwise.report(copy, dims={"batch": 1}, path=tmp_path / "missing/page.html")
    assert (copy.read_bytes(), earlier.read_text()) == (model.read_bytes(), "earlier")
    slotwise.report(copy, dims={"batch": 1}, path=earlier)
    assert earlier.read_text().startswith("<!DOCTYPE html>")


def test_advice_is_keywords_for_size(model):
    asked = {"dims": {"batch": [1, 3]}, "align": 1 << 16}
    advice = slotwise.advise(model, **asked)
    *options, fewer = advice.suggestions
    assert advice.layout.total == slotwise.size(model, **asked).total
    assert options[0].text == "align=64"
    for one in options:
        assert one.total_bytes == slotwise.size(model, **asked | one.options).total.bytes
        assert one.saved_bytes == advice.layout.total.bytes - one.total_bytes > 0
    assert (fewer.without, fewer.options) == ({"batch": 3}, {})
    assert fewer.total_bytes == slotwise.size(model, **asked | {"dims": {"batch": 1}}).total.bytes
    assert advice.no_gain['effort="max"'] == "the heap is at its lower bound" and advice.not_tried == {}
