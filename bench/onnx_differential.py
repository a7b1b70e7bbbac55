"""Compares operators with ONNX Runtime on random shapes and attributes. Fails on any difference.

Each operator sits between two copies, so that its tensors lie in the heap and may be overwritten in place.
"""

import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import onnxruntime
from common import make_parser, print_header, print_row
from numpy.typing import NDArray
from onnx_networks import record

import onnx
from onnx import helper, numpy_helper

Array = NDArray[Any]
# The operator, its inputs (None for one that is left out), and its attributes.
Case = tuple[str, list[Array | None], dict[str, Any]]
VERDICTS = ["equal", "refused by ONNX Runtime", "refused", "different"]


def floats(rng: Random, *shape: int) -> Array:
    return np.asarray(np.random.default_rng(rng.getrandbits(32)).standard_normal(shape), np.float32)


def codes(rng: Random, *shape: int) -> Array:
    return np.asarray(np.random.default_rng(rng.getrandbits(32)).integers(0, 256, shape), np.uint8)


def numbers(rng: Random, count: int, least: int, most: int) -> list[int]:
    return [rng.randint(least, most) for _ in range(count)]


def window(rng: Random, dilated: bool = True) -> tuple[list[int], dict[str, Any]]:
    axes = rng.randint(1, 3)
    kernel = numbers(rng, axes, 1, 4)
    attributes: dict[str, Any] = {"kernel_shape": kernel, "strides": numbers(rng, axes, 1, 3)}
    if rng.random() < 0.25:
        attributes["auto_pad"] = rng.choice(["SAME_UPPER", "SAME_LOWER"])
        attributes["strides"] = [rng.randint(1, side) for side in kernel]
    else:
        attributes["pads"] = [rng.randrange(side) for side in kernel * 2]
        attributes |= {"dilations": numbers(rng, axes, 1, 2)} if dilated else {}
    return numbers(rng, axes, 7, [700, 30, 10][axes - 1]), attributes


def convolution(rng: Random) -> Case:
    image, attributes = window(rng)
    op = rng.choice(["Conv", "Conv", "ConvTranspose", "ConvInteger"])
    groups, channels, filters = rng.choice([1, 1, 2, 35]), rng.choice([1, 1, 3, 34]), rng.choice([1, 1, 4])
    x = [rng.randint(1, 2), groups * channels, *image]
    w = [groups * filters, channels, *attributes["kernel_shape"]]
    attributes["group"] = groups
    if op == "ConvInteger":
        return op, [codes(rng, *x), codes(rng, *w), codes(rng), codes(rng)], attributes
    if op == "ConvTranspose":
        w[:2] = groups * channels, filters
        if "pads" in attributes:
            attributes["output_padding"] = [rng.randrange(stride) for stride in attributes["strides"]]
    return op, [floats(rng, *x), floats(rng, *w) / 8, rng.choice([None, floats(rng, groups * filters)])], attributes


def pooling(rng: Random) -> Case:
    image, attributes = window(rng)
    op = rng.choice(["MaxPool", "AveragePool", "LpPool"])
    attributes |= {"ceil_mode": rng.randint(0, 1)} if "pads" in attributes else {}
    attributes |= {"count_include_pad": rng.randint(0, 1)} if op == "AveragePool" else {}
    return op, [floats(rng, rng.randint(1, 2), rng.choice([1, 20]), *image)], attributes


def resize(rng: Random) -> Case:
    x = floats(rng, 1, 2, *numbers(rng, 2, 2, 17))
    mode = rng.choice(["nearest", "linear", "cubic"])
    transformations = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric", "half_pixel_symmetric"]
    attributes: dict[str, Any] = {"mode": mode, "coordinate_transformation_mode": rng.choice(transformations)}
    if mode == "nearest":
        attributes["nearest_mode"] = rng.choice(["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"])
    else:
        attributes |= {
            "antialias": int(rng.random() < 0.25),
            "exclude_outside": int(mode == "cubic") * rng.randint(0, 1),
        }
    if rng.random() < 0.5:
        return "Resize", [x, None, None, np.array([1, 2, *numbers(rng, 2, 1, 24)])], attributes
    scales = [1, 1, *rng.choices([0.5, 0.7, 1.5, 2, 3], k=2)]
    return "Resize", [x, None, np.array(scales, np.float32)], attributes


def pad(rng: Random) -> Case:
    shape = numbers(rng, rng.randint(1, 4), 5, 8)
    mode = rng.choice(["constant", "reflect", "edge", "wrap"])
    pads = numbers(rng, 2 * len(shape), 0 if mode == "wrap" else -1, 2)
    return "Pad", [floats(rng, *shape), np.array(pads), floats(rng)], {"mode": mode}


def slicing(rng: Random) -> Case:
    shape = numbers(rng, rng.randint(1, 4), 1, 9)
    axes = rng.sample(range(-len(shape), 0), rng.randint(1, len(shape)))
    steps = rng.choices([1, 1, 2, 3, -1, -2], k=len(axes))
    ends = [(rng.randint(-11, 11), rng.choice([rng.randint(-11, 11), step * 2**40])) for step in steps]
    return "Slice", [floats(rng, *shape), *np.array(ends).T, np.array(axes), np.array(steps)], {}


def broadcast(rng: Random) -> Case:
    shape = numbers(rng, rng.randint(0, 5), 1, 6)
    op = rng.choice(["Add", "Sub", "Mul", "Div", "Max", "Min", "Sum", "Mean", "Less", "Where", "MatMul"])
    count = 3 if op == "Where" else rng.randint(1, 4) if op in ("Max", "Min", "Sum") else 2
    shapes = [
        [rng.choice([1, n, n]) for n in shape[rng.choice([0, rng.randint(0, len(shape))]) :]] for _ in range(count)
    ]
    if op == "MatMul":
        rows, depth, columns = numbers(rng, 3, 1, 9)
        shapes = [[*shapes[0], rows, depth], rng.choice([[depth], [*shapes[1], depth, columns]])]
    inputs = [floats(rng, *one) for one in shapes]
    return op, [np.asarray(inputs[0] > 0) if op == "Where" else inputs[0], *inputs[1:]], {}


def along_axes(rng: Random) -> Case:
    shape = numbers(rng, rng.randint(1, 4), 1, 11)
    x = floats(rng, *shape)
    axes = rng.sample(range(len(shape)), rng.randint(1, len(shape)))
    axis = {"axis": axes[0]}
    cases: list[Case] = [
        (f"Reduce{rng.choice(['Sum', 'Mean', 'Max', 'Min', 'L1', 'L2', 'LogSumExp'])}", [x, np.array(axes)], {}),
        (rng.choice(["Softmax", "LogSoftmax", "ArgMax", "ArgMin", "LpNormalization"]), [x], axis),
        ("LayerNormalization", [x, floats(rng, *shape[axes[0] :]), floats(rng, *shape[axes[0] :])], axis),
        ("CumSum", [x, np.array(axes[0])], {"exclusive": rng.randint(0, 1), "reverse": rng.randint(0, 1)}),
        ("Transpose", [x], {"perm": rng.sample(range(len(shape)), len(shape))}),
        ("Tile", [x, np.array(numbers(rng, len(shape), 1, 3))], {}),
    ]
    return rng.choice(cases)


def einsum(rng: Random) -> Case:
    lengths = dict(zip("abcde", numbers(rng, 5, 1, 5), strict=True))
    terms = ["".join(rng.sample("abcde", rng.randint(1, 4))) for _ in range(rng.choice([1, 2, 2, 2, 3]))]
    labels = sorted(set("".join(terms)))
    equation = f"{','.join(terms)}->{''.join(rng.sample(labels, rng.randint(max(len(labels) - 2, 0), len(labels))))}"
    return "Einsum", [floats(rng, *(lengths[label] for label in term)) for term in terms], {"equation": equation}


def recurrent(rng: Random) -> Case:
    op, gates = rng.choice([("RNN", 1), ("GRU", 3), ("LSTM", 4)])
    direction = rng.choice(["forward", "reverse", "bidirectional"])
    ways = 1 + (direction == "bidirectional")
    steps, batch, width, hidden = numbers(rng, 4, 1, 5)
    rows = gates * hidden
    shapes = [(steps, batch, width), (ways, rows, width), (ways, rows, hidden), (ways, 2 * rows)]
    later = [(ways, batch, hidden)] + ([(ways, batch, hidden), (ways, 3 * hidden)] if op == "LSTM" else [])
    lengths = np.array(numbers(rng, batch, 1, steps), np.int32)
    attributes: dict[str, Any] = {"direction": direction, "hidden_size": hidden}
    attributes |= {"linear_before_reset": rng.randint(0, 1)} if op == "GRU" else {}
    attributes |= {"input_forget": rng.randint(0, 1)} if op == "LSTM" else {}
    attributes |= {"clip": 0.8} if rng.random() < 0.3 else {}
    return op, [*(floats(rng, *one) for one in shapes), lengths, *(floats(rng, *one) for one in later)], attributes


def fused(rng: Random) -> Case:
    shape = numbers(rng, 3, 2, 9)
    x, skip, vectors = floats(rng, *shape), floats(rng, *shape), [floats(rng, shape[2]) for _ in range(3)]
    cases: list[Case] = [
        (rng.choice(["Gelu", "QuickGelu", "FastGelu"]), [x], {}),
        (rng.choice(["BiasGelu", "FastGelu"]), [x, vectors[0]], {}),
        ("SkipLayerNormalization", [x, skip, *vectors[: rng.randint(1, 3)]], {}),
        ("SkipSimplifiedLayerNormalization", [x, skip, *vectors[: rng.randint(1, 2)]], {}),
    ]
    op, inputs, attributes = rng.choice(cases)
    return f"com.microsoft.{op}", inputs, attributes


def sampling(rng: Random) -> Case:
    attributes = {
        "mode": rng.choice(["linear", "nearest"]),
        "padding_mode": rng.choice(["zeros", "border", "reflection"]),
        "align_corners": rng.randint(0, 1),
    }
    axes = rng.randint(2, 3)
    grid = floats(rng, 2, *numbers(rng, axes, 1, 6), axes)
    return "GridSample", [floats(rng, 2, 3, *numbers(rng, axes, 2, 7)), grid], attributes


FAMILIES: list[Callable[[Random], Case]] = [
    *(convolution, pooling, resize, pad, slicing, broadcast, along_axes, einsum, recurrent, fused, sampling),
]


def write_case(case: Case, folder: Path) -> None:
    """Lists of integers and scales are initializers, since shapes depend on them."""
    op, inputs, attributes = case
    given = {f"x{i}": value for i, value in enumerate(inputs) if value is not None}
    fed = {name: value for name, value in given.items() if value.dtype != np.int64 and (op, name) != ("Resize", "x2")}
    names = [f"x{i}{'c' if f'x{i}' in fed else ''}" if f"x{i}" in given else "" for i in range(len(inputs))]
    domain, _, op = op.rpartition(".")
    nodes = [helper.make_node("Neg" if x.dtype == np.float32 else "Identity", [n], [f"{n}c"]) for n, x in fed.items()]
    nodes += [
        helper.make_node(op, names, ["r"], domain=domain, **attributes),
        helper.make_node("Identity", ["r"], ["y"]),
    ]
    declared = [
        helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape) for n, x in fed.items()
    ]
    constants = [numpy_helper.from_array(value, name) for name, value in given.items() if name not in fed]
    graph = helper.make_graph(nodes, "case", declared, [onnx.ValueInfoProto(name="y")], constants)
    imports = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    record(helper.make_model(graph, ir_version=10, opset_imports=imports), fed, folder)


def judge(slotwise: Path, case: Case, folder: Path) -> str:
    shutil.rmtree(folder, ignore_errors=True)
    try:
        write_case(case, folder)
    except Exception:  # Its errors share no other base class.
        return VERDICTS[1]
    done = subprocess.run([str(slotwise), "check", str(folder)], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        shown = [x if x is None else x.tolist() if x.ndim == 1 and x.size < 9 else x.shape for x in case[1]]
        print(case[0], shown, case[2], done.stderr.strip(), file=sys.stderr)
    return {0: "equal", 2: "refused"}.get(done.returncode, "different")


def main() -> int:
    parser = make_parser(__doc__)
    parser.add_argument("--cases", type=int, default=200, help="of each family")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    onnxruntime.set_default_logger_severity(4)
    print_header("family", *VERDICTS)
    failed = False
    with tempfile.TemporaryDirectory() as folder:
        for family in FAMILIES:
            rng = Random(arguments.seed)
            cases = (family(rng) for _ in range(arguments.cases))
            counts = Counter(judge(arguments.slotwise, case, Path(folder, "case")) for case in cases)
            print_row(family.__name__, *(counts[verdict] for verdict in VERDICTS))
            failed |= counts["different"] > 0 or counts["equal"] == 0
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
