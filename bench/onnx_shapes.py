"""ONNX models of any number of nodes, for scaling.py. They are written field by field, as onnx.proto numbers them."""

from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from pathlib import Path

# A field's number, with its text, its bytes or the fields within it.
Field = tuple[int, "str | bytes | list[Field]"]
# A shape yields the fields of a graph that reads "v0" and gives "y".
OnnxShape = Callable[[int], Iterator[Field]]
NODE, INITIALIZER, INPUT, OUTPUT = 1, 5, 11, 12
FLOATS_1_BY_64: Field = (2, [(1, b"\x08\x01\x12\x08\x0a\x02\x08\x01\x0a\x02\x08\x40")])


def node(operator: str, inputs: Iterable[str], output: str, *more: Field, number: int = NODE) -> Field:
    return number, [*((1, name) for name in inputs), (2, output), (4, operator), *more]


def link(index: int, count: int) -> str:
    return f"v{index}" if index < count else "y"


def onnx_chain(count: int) -> Iterator[Field]:
    for i in range(count):
        yield node("Relu", [f"v{i}"], link(i + 1, count))


def onnx_fan_into_one_sum(count: int) -> Iterator[Field]:
    for i in range(count):
        yield node("Relu", ["v0"], f"a{i}")
    yield node("Sum", (f"a{i}" for i in range(count)), "y")


def onnx_initializers(count: int) -> Iterator[Field]:
    for i in range(count):
        yield node("Add", [f"v{i}", f"w{i:07}"], link(i + 1, count))
        yield INITIALIZER, b"\x10\x01\x42\x08w%07d" % i  # one float, with a name of 8 bytes


def onnx_calls(count: int) -> Iterator[Field]:
    for i in range(count // 2):
        yield node("Layer", [f"v{i}"], link(i + 1, count // 2), (7, "local"))


def onnx_outputs(count: int) -> Iterator[Field]:
    for i in range(1, count + 1):
        yield node("Relu", ["v0"], link(i, count))
        if i < count:
            yield OUTPUT, [(1, f"v{i}")]


ONNX_SHAPES: list[OnnxShape] = [onnx_chain, onnx_fan_into_one_sum, onnx_initializers, onnx_calls, onnx_outputs]


def write_onnx(path: Path, shape: OnnxShape, count: int) -> None:
    # Only here, in a child: it loads the onnx package, whose memory would show in every measurement.
    field: Callable[[int, bytes], bytes] = import_module("hostile_inputs").field

    def encode(content: str | bytes | Iterable[Field]) -> bytes:
        if isinstance(content, str | bytes):
            return content.encode() if isinstance(content, str) else content
        return b"".join(field(number, encode(inner)) for number, inner in content)

    body = [node("Relu", "a", "t", number=7), node("Neg", "t", "b", number=7)]
    layer: list[Field] = [(1, "Layer"), (4, "a"), (5, "b"), *body, (10, "local")]
    graph = encode(shape(count)) + encode([(INPUT, [(1, "v0"), FLOATS_1_BY_64]), (OUTPUT, [(1, "y")])])
    path.write_bytes(b"\x08\x08" + encode([(7, graph), (8, b"\x10\x11"), (25, layer)]))
