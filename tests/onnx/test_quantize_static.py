"""Models from ONNX Runtime's own quantiser total less than their float originals, and still give its results."""

import numpy as np
import pytest

from tests.onnx.models import model, node, tensor

pytestmark = pytest.mark.frameworks

RANDOM = np.random.default_rng(0)


def weight(*shape, fan_in):
    return (RANDOM.standard_normal(shape) / fan_in**0.5).astype(np.float32)


def convolutions(layers=4, channels=32):
    nodes, constants = [], {}
    for i in range(layers):
        nodes += [node("Conv", f"x{i} w{i} b{i}", f"c{i}", pads=[1] * 4), node("Relu", f"c{i}", f"x{i + 1}")]
        constants[f"w{i}"] = weight(channels, channels, 3, 3, fan_in=9 * channels)
        constants[f"b{i}"] = weight(channels, fan_in=channels)
    return nodes, [1, channels, 8, 8], f"x{layers}", constants


def transformer(layers=2, width=64):
    nodes, constants = [], {"gain": np.ones(width, np.float32)}
    for i in range(layers):
        nodes += [
            node("LayerNormalization", f"x{i} gain", f"n{i}"),
            *(node("MatMul", f"n{i} w{part}{i}", f"{part}{i}") for part in "qkv"),
            node("Transpose", f"k{i}", f"t{i}", perm=[0, 2, 1]),
            node("MatMul", f"q{i} t{i}", f"s{i}"),
            node("Softmax", f"s{i}", f"p{i}"),
            node("MatMul", f"p{i} v{i}", f"a{i}"),
            node("MatMul", f"a{i} wu{i}", f"u{i}"),
            node("Relu", f"u{i}", f"r{i}"),
            node("MatMul", f"r{i} wd{i}", f"d{i}"),
            node("Add", f"x{i} d{i}", f"x{i + 1}"),
        ]
        constants |= {f"w{part}{i}": weight(width, width, fan_in=4 * width) for part in "qkv"}
        constants[f"wu{i}"] = weight(width, 4 * width, fan_in=width)
        constants[f"wd{i}"] = weight(4 * width, width, fan_in=4 * width)
    return nodes, [1, 8, width], f"x{layers}", constants


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("make", [convolutions, transformer])
def test_it_totals_less_and_passes_check(cli, write, tmp_path, make, per_channel):
    import onnxruntime
    from onnxruntime.quantization import CalibrationDataReader, quantize_static

    import onnx

    nodes, shape, output, constants = make()
    made = onnx.load_from_string(model(nodes, {"x0": shape}, output, constants))
    del made.opset_import[1:]
    made.graph.output[0].type.CopyFrom(made.graph.input[0].type)
    original = write(made.SerializeToString(), "float.onnx")
    x = weight(*shape, fan_in=1)
    feeds = iter([{"x0": x}])

    class Calibration(CalibrationDataReader):
        def get_next(self):
            return next(feeds, None)

    quantised = tmp_path / "model.onnx"
    quantize_static(original, quantised, Calibration(), per_channel=per_channel)
    before, after = (cli.json("size", path)["total"]["bytes"] for path in (original, quantised))
    print(f"{make.__name__}: {before} bytes in float, {after} quantised")
    assert after < before

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    (y,) = onnxruntime.InferenceSession(quantised, options).run(None, {"x0": x})
    (tmp_path / "test_data_set_0").mkdir()
    write(tensor("x0", x).SerializeToString(), "test_data_set_0/input_0.pb")
    write(tensor(output, y).SerializeToString(), "test_data_set_0/output_0.pb")
    assert cli.json("check", tmp_path)["ok"]
