"""Early operators and ai.onnx.ml. The shapes are ONNX Runtime's, as bench/onnx_classical.py checks."""

import pytest

import onnx
from onnx import TensorProto
from tests.onnx.classical_cases import CASES, build, linear, ml
from tests.onnx.models import FLOAT, INT64, model, node, shape_of


@pytest.mark.parametrize("name", CASES)
def test_shapes_are_onnx_runtimes(sizer, name):
    made = build(CASES[name])
    assert shape_of(sizer.tensors(made)["y"]) == CASES[name].shape
    assert "unknown" not in sizer.warnings(made)


@pytest.mark.parametrize(
    ("file", "shapes"),
    [
        ("legacy_operator", {"y": [1, 3, 8, 8]}),
        ("ml_operator", {"label": [1], "s": [1, 2]}),
        ("zipmap", {"label": [1], "s": [1, 3]}),
    ],
)
def test_files_as_converters_write_them(cli, root, file, shapes):
    sized = cli.json("tensors", root / f"tests/onnx/files/{file}.onnx", "--dim=n=1")["tensors"]
    assert {entry["name"]: entry["shape"] for entry in sized if entry["name"] in shapes} == shapes


@pytest.mark.parametrize(("labels", "label_bytes"), [([0, 1, 2], 40), (["a", "b", "c"], 0)])
def test_maps_and_strings_are_named_as_not_counted(cli, sizer, labels, label_bytes):
    zipped = ml("ZipMap", "y", "maps", **{"classlabels_strings" if label_bytes == 0 else "classlabels_int64s": labels})
    made = model([linear(labels, 3), node("Identity", "label", "chosen"), zipped], {"x": [5, 2]}, "chosen maps")
    sized = sizer.tensors(made)
    assert (sized["chosen"]["bytes"], sized["y"]["bytes"], "maps" in sized) == (label_bytes, 60, False)
    warnings = sizer.warnings(made)
    assert 'the map "maps" has no fixed size, and is not counted' in warnings
    assert ('the strings of "chosen"' in warnings) == (label_bytes == 0)
    assert cli.json("run", sizer.path(made))["ok"]


def test_an_input_of_strings_is_still_refused(sizer):
    nodes = [ml("OneHotEncoder", "x", "y", cats_int64s=[1, 2])]
    assert sizer.tensors(model(nodes, {"x": (INT64, [5])}, "y"))["y"]["shape"] == [5, 2]
    assert "holds strings" in sizer.refusal(model(nodes, {"x": (TensorProto.STRING, [5])}, "y"))


def from_map(op, **attributes):
    made = onnx.load_from_string(model([ml(op, "x", "y", **attributes)], {"x": [1]}, "y"))
    entries = made.graph.input[0].type.map_type
    entries.key_type, entries.value_type.tensor_type.elem_type = INT64, FLOAT
    return made.SerializeToString()


def test_a_map_becomes_one_row(sizer):
    vectorised = from_map("DictVectorizer", int64_vocabulary=[4, 5, 9])
    assert (sizer.tensors(vectorised)["y"]["shape"], sizer.tensors(vectorised)["y"]["dtype"]) == ([1, 3], "float")
    assert 'the map "x"' in sizer.warnings(vectorised)
    assert sizer.tensors(from_map("CastMap", map_form="SPARSE", max_map=7, cast_to="TO_INT64"))["y"]["bytes"] == 56
    assert "--bound" in sizer.refusal(from_map("CastMap"))
    assert shape_of(sizer.tensors(from_map("CastMap"), "--bound=y=4")["y"]) == ("<=", [1, 4])


def test_a_crop_must_lie_within_its_image(sizer):
    def cropping(**attributes):
        return model([node("Crop", "x", "y", **attributes)], {"x": [1, 1, 4, 4]}, "y", opset=8)

    assert sizer.tensors(cropping(border=[1, 1, 0, 0], scale=[3, 3]))["y"]["shape"] == [1, 1, 3, 3]
    assert "it keeps 4 of the 3" in sizer.refusal(cropping(border=[1, 1, 0, 0], scale=[4, 3]))
    assert "border of 4 entries" in sizer.refusal(cropping(border=[1]))
