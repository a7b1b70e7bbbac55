"""Builds TFLite models with random weights. Tensors are numbers within their subgraph."""

from __future__ import annotations

import math

import numpy as np

from tests.tflite.flatbuffer import serialise

RULES = [None, "tflm-reference", "tflm-cmsis-nn"]
REFERENCE, CMSIS_NN = RULES[1:]
SAME, VALID = 0, 1
SCALE = 1 / 32  # of every quantised activation

# fmt: off
TYPES = {"float32": 0, "int32": 2, "uint8": 3, "int64": 4, "string": 5, "bool": 6, "int16": 7, "int8": 9,
         "resource": 13, "int4": 17}
# The operator's code, and the type of its options.
OPERATORS = {
    "ADD": (0, 11), "AVERAGE_POOL_2D": (1, 5), "CONCATENATION": (2, 10), "CONV_2D": (3, 1), "DEPTHWISE_CONV_2D": (4, 2),
    "DEQUANTIZE": (6, 0), "LOGISTIC": (14, 0), "MAX_POOL_2D": (17, 5), "MUL": (18, 21), "RELU": (19, 0),
    "RESHAPE": (22, 0), "SPACE_TO_DEPTH": (26, 19), "SVDF": (27, 6), "PAD": (34, 0), "TRANSPOSE": (39, 0),
    "MEAN": (40, 27), "PRELU": (54, 0), "LESS": (58, 0), "QUANTIZE": (114, 0), "IF": (118, 92), "WHILE": (119, 93),
    "CALL_ONCE": (129, 103), "VAR_HANDLE": (142, 111), "READ_VARIABLE": (143, 0), "ASSIGN_VARIABLE": (144, 0)}
# fmt: on
CUSTOM = 32


def ints(values) -> np.ndarray:
    return np.array(values, np.int32)


def random_values(random: np.random.Generator, shape, dtype) -> np.ndarray:
    if np.dtype(dtype).kind in "iu":
        return random.integers(np.iinfo(dtype).min + 1, np.iinfo(dtype).max, shape).astype(dtype)
    return random.random(shape) < 0.5 if dtype == "bool" else random.standard_normal(shape).astype(dtype)


def length_after(length: int, window: int, stride: int, padding: int) -> int:
    return (length - (window if padding == VALID else 1)) // stride + 1


class Model:
    def __init__(self, seed: int = 0) -> None:
        self.random = np.random.default_rng(seed)
        self.buffers: list[dict] = [{}]
        self.codes: list[str] = []
        self.subgraphs: list[Subgraph] = []
        self.main = Subgraph(self)

    def bytes(self, plan: list[int] | None = None, root: dict | None = None) -> bytes:
        """`plan` is an offset for each tensor, as another tool would embed it. `root` replaces fields."""
        codes = [(OPERATORS[name][0], None) if name in OPERATORS else (CUSTOM, name) for name in self.codes]
        fields = {
            0: 3,
            1: [{0: min(code, 127), 1: custom, 3: code} for code, custom in codes],
            2: [subgraph.table() for subgraph in self.subgraphs],
            4: self.buffers,
        }
        if plan is not None:
            fields[4] = [*self.buffers, {0: ints([0, 0, len(plan), *plan]).tobytes()}]
            fields[6] = [{0: "OfflineMemoryAllocation", 1: len(self.buffers)}]
        return serialise(fields | (root or {}), b"TFL3")

    def plan(self, offsets: dict[int, int]) -> list[int]:
        """The tensors that have no offset are left to the runtime."""
        return [offsets.get(t, -1) for t in range(sum(len(subgraph.tensors) for subgraph in self.subgraphs))]


class Subgraph:
    def __init__(self, model: Model) -> None:
        self.model, self.index = model, len(model.subgraphs)
        model.subgraphs.append(self)
        self.tensors: list[dict] = []
        self.shapes: list[tuple[int, ...]] = []
        self.types: list[str] = []
        self.operators: list[dict] = []
        self.inputs: list[int] = []
        self.outputs: list[int] = []

    def table(self) -> dict:
        return {0: self.tensors, 1: ints(self.inputs), 2: ints(self.outputs), 3: self.operators}

    def tensor(self, shape, dtype, *, scale=None, zero=0, buffer=0, variable=False) -> int:
        scale = scale or {"int8": SCALE, "uint8": SCALE, "int16": SCALE / 256}.get(dtype)
        quantisation = scale and {2: np.array([scale], np.float32), 3: np.array([zero], np.int64)}
        name = f"t{len(self.tensors)}"
        self.tensors.append({0: ints(shape), 1: TYPES[dtype], 2: buffer, 3: name, 4: quantisation, 5: int(variable)})
        self.shapes.append(tuple(shape))
        self.types.append(dtype)
        return len(self.tensors) - 1

    def input(self, shape, dtype="int8") -> int:
        self.inputs.append(self.tensor(shape, dtype))
        return self.inputs[-1]

    def constant(self, values: np.ndarray, scale=None) -> int:
        self.model.buffers.append({0: values.tobytes()})
        return self.tensor(values.shape, values.dtype.name, scale=scale, buffer=len(self.model.buffers) - 1)

    def noise(self, shape, dtype, scale=None) -> int:
        return self.constant(random_values(self.model.random, shape, dtype), scale)

    def run(self, name: str, inputs, outputs, options: dict | None = None) -> None:
        """A name that is not a builtin's is a custom operator's."""
        codes = self.model.codes
        codes += [name] * (name not in codes)
        kind = OPERATORS.get(name, (0, 0))[1]
        options = (options or {}) if kind else None
        self.operators.append({0: codes.index(name), 1: ints(inputs), 2: ints(outputs), 3: kind, 4: options})

    def apply(self, name: str, *inputs: int, shape=None, dtype=None, options=None, **quantisation) -> int:
        """The output is like the first input, unless it is told otherwise."""
        shape = self.shapes[inputs[0]] if shape is None else shape
        output = self.tensor(shape, dtype or self.types[inputs[0]], **quantisation)
        self.run(name, inputs, [output], options)
        return output

    def weights(self, x: int, shape, terms: int, channels: int) -> tuple[int, int]:
        """A filter and a bias, under which a sum of so many terms keeps the input's spread."""
        if self.types[x] == "float32":
            values = random_values(self.model.random, shape, "float32") / np.float32(math.sqrt(terms))
            return self.constant(values), self.noise([channels], "float32")
        scale = 1 / (80 * math.sqrt(terms))
        wide = self.types[x] == "int16"
        bias = np.zeros(channels, np.int64 if wide else np.int32)
        return self.noise(shape, "int8", scale), self.constant(bias, scale * SCALE / (256 if wide else 1))

    def slide(self, name, inputs, channels, window, strides, padding, options) -> int:
        batch, *lengths, _ = self.shapes[inputs[0]]
        lengths = [length_after(*axis, padding) for axis in zip(lengths, window, strides, strict=True)]
        options = {0: padding, 1: strides[1], 2: strides[0], **options}
        return self.apply(name, *inputs, shape=[batch, *lengths, channels], options=options)

    def conv(self, x, channels, window=(3, 3), strides=(1, 1), padding=SAME, dilation=1, groups=1) -> int:
        shape = [channels, *window, self.shapes[x][3] // groups]
        inputs = [x, *self.weights(x, shape, math.prod(shape[1:]), channels)]
        reach = [(length - 1) * dilation + 1 for length in window]
        return self.slide("CONV_2D", inputs, channels, reach, strides, padding, {4: dilation, 5: dilation})

    def depthwise(self, x, multiplier=1, window=(3, 3), strides=(1, 1), padding=SAME, dilation=1) -> int:
        channels = self.shapes[x][3] * multiplier
        inputs = [x, *self.weights(x, [1, *window, channels], math.prod(window), channels)]
        reach = [(length - 1) * dilation + 1 for length in window]
        options = {3: multiplier, 5: dilation, 6: dilation}
        return self.slide("DEPTHWISE_CONV_2D", inputs, channels, reach, strides, padding, options)

    def pool(self, name, x, window=(2, 2), strides=(2, 2), padding=SAME) -> int:
        return self.slide(name, [x], self.shapes[x][3], window, strides, padding, {3: window[1], 4: window[0]})

    def pad(self, x, paddings) -> int:
        shape = [length + sum(ends) for length, ends in zip(self.shapes[x], paddings, strict=True)]
        return self.apply("PAD", x, self.constant(ints(paddings)), shape=shape)

    def reshape(self, x, shape) -> int:
        return self.apply("RESHAPE", x, self.constant(ints(shape)), shape=shape)

    def combine(self, name, a, b) -> int:
        return self.apply(name, a, b, shape=np.broadcast_shapes(self.shapes[a], self.shapes[b]))
