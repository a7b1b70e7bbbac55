"""Random operators, alone and as networks."""

import math

from tests.tflite.models import SAME, VALID, Model, Subgraph, ints


def between(net: Subgraph, low: int, high: int) -> int:
    return int(net.model.random.integers(low, high + 1))


def one_of(net: Subgraph, choices):
    return choices[between(net, 0, len(choices) - 1)]


def window_for(net: Subgraph, x: int, dilation: int = 1) -> dict:
    window = [between(net, 1, 5), between(net, 1, 5)]
    fits = all((length - 1) * dilation < limit for length, limit in zip(window, net.shapes[x][1:3], strict=True))
    strides = [one_of(net, [1, 1, 2, 3]), one_of(net, [1, 1, 2, 3])]
    return {"window": window, "strides": strides, "padding": one_of(net, [SAME, VALID]) if fits else SAME}


def operand_for(net: Subgraph, x: int) -> int:
    """A constant that broadcasts to the tensor, or has its shape."""
    shape = [one_of(net, [length, length, 1]) for length in net.shapes[x]]
    return net.noise(shape[between(net, 0, len(shape) - 1) :], net.types[x])


def binary(name: str):
    return lambda net, x: net.combine(name, *[x, one_of(net, [x, operand_for(net, x)])][:: one_of(net, [1, -1])])


def logistic(net: Subgraph, x: int) -> int:
    quantisation = {"int8": {"scale": 1 / 256, "zero": -128}, "int16": {"scale": 2**-15}}
    return net.apply("LOGISTIC", x, **quantisation.get(net.types[x], {}))


def pad(net: Subgraph, x: int) -> int:
    return net.pad(x, [[0, 0], *([between(net, 0, most), between(net, 0, most)] for most in (2, 2, 1))])


# Each of these may overlap its input.
OVERLAPPING = {
    "conv": lambda net, x: net.conv(x, between(net, 1, 12), **window_for(net, x)),
    "depthwise": lambda net, x: net.depthwise(x, one_of(net, [1, 1, 2, 3]), **window_for(net, x)),
    "average_pool": lambda net, x: net.pool("AVERAGE_POOL_2D", x, **window_for(net, x)),
    "max_pool": lambda net, x: net.pool("MAX_POOL_2D", x, **window_for(net, x)),
    "add": binary("ADD"),
    "mul": binary("MUL"),
    "prelu": lambda net, x: net.apply("PRELU", x, operand_for(net, x)),
    "logistic": logistic,
    "pad": pad,
}


def single(kind: str, dtype: str, seed: int) -> Model:
    """The input is tensor 0, and the output is the last."""
    model = Model(seed)
    net = model.main
    x = net.input([1, between(net, 1, 12), between(net, 1, 12), between(net, 1, 9)], dtype)
    conversions = {"quantize": ("QUANTIZE", "uint8" if seed % 2 and dtype == "int8" else "int8")}
    conversions["dequantize"] = ("DEQUANTIZE", "float32")
    if kind in conversions:
        net.outputs = [net.apply(conversions[kind][0], x, dtype=conversions[kind][1], scale=0.05)]
    else:
        net.outputs = [OVERLAPPING[kind](net, x)]
    return model


def partner_of(net: Subgraph, x: int, made: list[int]) -> int:
    return one_of(net, [other for other in made if net.shapes[other] == net.shapes[x]])


def mean(net: Subgraph, x: int) -> int:
    batch, _, _, channels = net.shapes[x]
    return net.apply("MEAN", x, net.constant(ints([1, 2])), shape=[batch, 1, 1, channels], options={0: 1})


def grow(net: Subgraph, x: int, made: list[int]) -> int:
    batch, height, width, channels = net.shapes[x]
    dtype = net.types[x]
    steps = [
        *[lambda kind=kind: OVERLAPPING[kind](net, x) for kind in ("conv", "average_pool", "max_pool", "add", "mul")],
        *[lambda: net.conv(x, channels), lambda: net.depthwise(x), lambda: net.conv(x, between(net, 1, 12), (1, 1))]
        * 2,
        *[lambda: net.combine("ADD", x, partner_of(net, x, made))] * 3,
        lambda: net.conv(x, channels, dilation=2, **window_for(net, x, 2)),
        lambda: net.depthwise(x, dilation=2, **window_for(net, x, 2)),
        lambda: net.conv(x, channels, groups=channels),
        lambda: net.reshape(x, [batch, width, height, channels]),
        lambda: net.combine("ADD", net.reshape(x, net.shapes[x]), x),
        lambda: net.combine("MUL", mean(net, x), x),
        lambda: net.apply("TRANSPOSE", x, net.constant(ints([0, 2, 1, 3])), shape=[batch, width, height, channels]),
        lambda: net.apply("RELU", x),
    ]
    if dtype == "int8":
        steps.append(lambda: net.apply("QUANTIZE", net.apply("DEQUANTIZE", x, dtype="float32"), dtype="int8"))
        steps.append(lambda: net.apply("QUANTIZE", logistic(net, x)))
    if math.prod(net.shapes[x]) < 2000:
        doubled = [batch, height, width, 2 * channels]
        steps.append(lambda: net.apply("CONCATENATION", x, partner_of(net, x, made), shape=doubled, options={0: 3}))
        steps += [lambda: pad(net, x), lambda: OVERLAPPING["depthwise"](net, x)]
    return one_of(net, steps)()


def network(seed: int) -> Model:
    """Whatever nothing reads is an output, so every operator's result shows."""
    model = Model(seed)
    net = model.main
    shape = [2 if seed % 11 == 10 else 1, between(net, 6, 20), between(net, 6, 20), between(net, 1, 8)]
    dtype = ["int8", "float32", "int8", "float32", "int8", "int16"][seed % 6]
    made = [net.input(shape, dtype) for _ in range(between(net, 1, 2))]
    for _ in range(between(net, 3, 25)):
        made.append(grow(net, one_of(net, made[-1:] * 5 + made[-4:]), made))
    read = {int(tensor) for operator in net.operators for tensor in operator[1]}
    net.outputs = [tensor for tensor in made if tensor not in read or between(net, 0, 30) == 0]
    return model
