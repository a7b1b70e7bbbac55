"""Whole models. Run as a module, it writes examples/model.tflite and the fuzzer's seeds."""

from pathlib import Path

import numpy as np

from tests.tflite.models import Model, Subgraph, ints


def residual() -> Model:
    model = Model()
    net = model.main
    x = net.conv(net.input([1, 24, 24, 3]), 8)
    x = net.combine("ADD", x, net.conv(net.conv(x, 8), 8))
    x = net.conv(net.depthwise(net.pad(x, [[0, 0], [0, 1], [0, 1], [0, 0]]), strides=(2, 2), padding=1), 10, (1, 1))
    net.outputs = [net.reshape(net.pool("AVERAGE_POOL_2D", x, (12, 12), (12, 12)), [1, 10])]
    return model


def convolutions(net: Subgraph, x: int, count: int = 2) -> int:
    for _ in range(count):
        x = net.conv(x, net.shapes[x][3])
    return x


def side_by_side() -> Model:
    """Two wide branches, listed so that both are live at once."""
    model = Model()
    net = model.main
    x = net.input([1, 8, 8, 2])
    wide = [net.conv(x, 16, (1, 1)) for _ in range(2)]
    net.outputs = [net.combine("ADD", *[net.conv(one, 2, (1, 1)) for one in wide])]
    return model


IMAGE = [1, 10, 10, 4]


def branching() -> Model:
    """Two IFs that share their subgraphs, and a tensor that lives across both."""
    model = Model()
    net = model.main
    branches = [Subgraph(model), Subgraph(model)]
    for count, branch in enumerate(branches):
        branch.outputs = [convolutions(branch, branch.input(IMAGE), 2 + count)]
    x = kept = convolutions(net, net.conv(net.conv(net.input([1, 10, 10, 40]), 40), 4))
    for _ in range(2):
        x = net.apply("IF", net.input([1], "bool"), x, shape=IMAGE, dtype="int8", options={0: 1, 1: 2})
    net.outputs = [net.combine("ADD", x, kept)]
    return model


def looping() -> Model:
    """Three trips, whose body also hands one tensor on untouched."""
    model = Model()
    net, condition, body = model.main, Subgraph(model), Subgraph(model)
    count, *_ = condition.input([1], "int32"), condition.input(IMAGE), condition.input(IMAGE)
    condition.outputs = [condition.apply("LESS", count, condition.constant(ints([3])), dtype="bool")]
    count, x, kept = body.input([1], "int32"), body.input(IMAGE), body.input(IMAGE)
    x = body.conv(body.conv(body.conv(x, 24), 24), 4)
    body.outputs = [body.apply("ADD", count, body.constant(ints([1]))), body.combine("ADD", x, kept), kept]
    x = net.input(IMAGE)
    results = [net.tensor([1], "int32"), net.tensor(IMAGE, "int8"), net.tensor(IMAGE, "int8")]
    net.run("WHILE", [net.constant(ints([0])), convolutions(net, x), x], results, {0: 1, 1: 2})
    net.outputs = [convolutions(net, results[1]), results[2]]
    return model


def handle(net: Subgraph) -> int:
    return net.apply("VAR_HANDLE", shape=[], dtype="resource", options={0: "", 1: "memory"})


def remembering() -> Model:
    """A resource variable that is read, assigned and read again. Only the file's order says which comes first."""
    model = Model()
    net, start = model.main, Subgraph(model)
    start.run("ASSIGN_VARIABLE", [handle(start), start.noise(IMAGE, "int8")], [])
    net.run("CALL_ONCE", [], [], {0: 1})
    x, memory = net.input(IMAGE), handle(net)
    old = net.apply("READ_VARIABLE", memory, shape=IMAGE, dtype="int8")
    net.run("ASSIGN_VARIABLE", [memory, net.conv(net.conv(net.conv(x, 24), 24), 4)], [])
    new = net.apply("READ_VARIABLE", memory, shape=IMAGE, dtype="int8")
    net.outputs = [net.combine("ADD", convolutions(net, new), old)]
    return model


def svdf(net: Subgraph, x: int) -> int:
    state = net.tensor([1, 8 * 5], "float32", variable=True)
    weights = [net.noise(shape, "float32") for shape in ([8, net.shapes[x][1]], [8, 5], [8])]
    return net.apply("SVDF", x, *weights, state, shape=[1, 8], options={0: 1})


def recurrent(nested: bool = False) -> Model:
    """A variable tensor, which with `nested` lies in a subgraph."""
    model = Model()
    net = model.main
    x = net.reshape(net.pool("MAX_POOL_2D", convolutions(net, net.input(IMAGE, "float32"), 4), (5, 5), (5, 5)), [1, 16])
    if nested:
        branch = Subgraph(model)
        branch.outputs = [svdf(branch, branch.input([1, 16], "float32"))]
        net.outputs = [net.apply("IF", net.input([1], "bool"), x, shape=[1, 8], dtype="float32", options={0: 1, 1: 1})]
    else:
        net.outputs = [svdf(net, x)]
    return model


def with_custom_operator() -> Model:
    """CIRCULAR_BUFFER keeps its last 25 inputs in its output."""
    model = Model()
    net = model.main
    x = net.pool("MAX_POOL_2D", convolutions(net, net.input(IMAGE)), (10, 10), (10, 10))
    net.outputs = [net.conv(net.apply("CIRCULAR_BUFFER", x, shape=[1, 25, 1, 4], variable=True), 4)]
    return model


def with_stale_shape() -> Model:
    """SPACE_TO_DEPTH's output is larger than the file says, which its kernel puts right."""
    model = Model()
    net = model.main
    x = net.conv(net.conv(net.conv(net.input(IMAGE), 24), 24), 4)
    moved = net.apply("SPACE_TO_DEPTH", x, shape=[1, 1, 1, 16], options={0: 2})
    net.outputs = [net.combine("ADD", convolutions(net, x), net.reshape(moved, IMAGE))]
    return model


def with_leftovers() -> Model:
    """An unused tensor, an empty one, an input that is also an output, and a subgraph that nothing calls."""
    model = Model()
    net, spare = model.main, Subgraph(model)
    spare.outputs = [convolutions(spare, spare.input([1, 4, 4, 2]))]
    net.tensor([100], "int8")
    net.tensor([0], "int8")
    x = net.input(IMAGE)
    net.outputs = [net.conv(net.conv(x, 24), 24), x, net.constant(np.arange(4, dtype=np.int8))]
    return model


UNUSUAL = {
    "branching": branching,
    "looping": looping,
    "remembering": remembering,
    "recurrent": recurrent,
    "nested_variable": lambda: recurrent(nested=True),
    "custom": with_custom_operator,
    "stale_shape": with_stale_shape,
    "leftovers": with_leftovers,
    "side_by_side": side_by_side,
}

if __name__ == "__main__":
    root = Path(__file__).parents[2]
    (root / "examples/model.tflite").write_bytes(residual().bytes())
    seeds = {name: UNUSUAL[name]().bytes() for name in ("nested_variable", "custom", "stale_shape", "side_by_side")}
    planned = side_by_side()
    seeds["planned"] = planned.bytes(planned.plan({0: 0, 3: 128, 6: 1152}))
    seeds |= {"residual": residual().bytes(), "looping": looping().bytes(), "remembering": remembering().bytes()}
    for name, data in seeds.items():
        (root / "tests/fuzz/corpus/tflite" / name).write_bytes(data)
