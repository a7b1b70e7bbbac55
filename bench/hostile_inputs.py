"""Small files that ask for far too much. Each function gives the harmless file, or with `past` the hostile one."""

import gzip
import json
import resource
import struct
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

from onnx import AttributeProto, TensorProto, ValueInfoProto, helper

MEMORY_CAP = 1 << 30


def cap_memory() -> None:
    """For a child process, before it starts the command."""
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))


def graph(**keys: Any) -> bytes:
    return json.dumps({"slotwise": 1, "buffers": [], "tasks": [], **keys}).encode()


def task(name: str, *args: dict[str, Any]) -> dict[str, Any]:
    return {"name": name, "kernel": "k", "args": list(args)}


def nested_definitions(levels: int, calls: int) -> bytes:
    definitions = [{"name": "d0", "params": [], "tasks": [task("k")]}]
    for level in range(1, levels):
        tasks = [{"name": f"c{i}", "call": f"d{level - 1}", "args": []} for i in range(calls)]
        definitions.append({"name": f"d{level}", "params": [], "tasks": tasks})
    return graph(definitions=definitions, tasks=[{"name": "top", "call": f"d{levels - 1}", "args": []}])


def deep_json(past: bool) -> bytes:
    return b'{"slotwise": 1, "buffers": [], "tasks": ' + b"[" * (10**7 if past else 1) + b"]}"


def deep_definitions(past: bool) -> bytes:
    return nested_definitions(50_000 if past else 60, 1)


def exponential_definitions(past: bool) -> bytes:
    return nested_definitions(60 if past else 10, 2)


def with_edges(count: int) -> bytes:
    """Rows of calls, each after the last. At 16 tasks each they are too narrow for joins, so a pair has 256 edges."""
    rows, rest = divmod(count, 256 * 256)
    layer = {"name": "layer", "tasks": [task(f"t{i}") for i in range(16)]}
    calls = [{"name": f"c{i}", "call": "layer", "args": [], "after": [f"c{i - 1}"] if i else []} for i in range(257)]
    tasks = [{"name": f"r{i}", "call": "row", "args": []} for i in range(rows)]
    tasks += [task(f"t{i}") | {"after": ["r0/c0/t0"]} for i in range(rest)]
    return graph(definitions=[layer, {"name": "row", "tasks": calls}], tasks=tasks)


def too_many_edges(past: bool) -> bytes:
    return with_edges(2**25 + 1 if past else 2**16)


def long_name(past: bool) -> bytes:
    return graph(tasks=[task("n" * (10**7 if past else 4096))])


def long_name_after_millions_of_tasks(past: bool) -> bytes:
    made = json.loads(nested_definitions(23 if past else 3, 2))
    made["definitions"].append({"name": "last", "params": [], "tasks": [task("n" * 4000)]})
    made["tasks"].append({"name": "c" * (96 if past else 95), "call": "last", "args": []})
    return graph(**made)


def typo_among_many_names(past: bool) -> bytes:
    names = [f"{i}.{'layer' * 20}.{i}" for i in range(100_000 if past else 9)]
    typed = names[-1].replace("layer", "lyaer", int(past))
    return graph(buffers=[{"name": name, "bytes": 1} for name in names], tasks=[task("t", {"out": typed})])


def gzip_bomb(past: bool) -> bytes:
    blanks = gzip.compress(b" " * (1 << 24))
    return blanks * (1000 if past else 1) + gzip.compress(graph())


def wide_csv(past: bool) -> bytes:
    return b"id,lower,upper,size" + b"".join(b",x%d" % i for i in range(10**6 if past else 2)) + b"\na,0,1,8,,\n"


def gzip_of_many_members(past: bool) -> bytes:
    rows = gzip.compress(b"".join(b"# row %d\n" % (i * 7919) for i in range(100_000)), 1)
    return gzip.compress(b"id,lower,upper,size\n") + rows * (400 if past else 2)


def wide_json(past: bool) -> bytes:
    return b'{"tasks": [], "tensors": [], "edges": [], "notes": [' + b'"a",' * (3 * 10**7 if past else 10**5) + b"0]}"


def huge_json_string(past: bool) -> bytes:
    return b'{"tasks": [], "tensors": [], "edges": [], "notes": "\\n' + b"x" * (10**8 if past else 10**6) + b'"}'


def huge_csv_cell(past: bool) -> bytes:
    return b"id,lower,upper,size\n" + b"x" * (10**8 if past else 4096) + b",0,1,8\n"


def too_many_csv_rows(past: bool) -> bytes:
    """Rows are counted before they are read, so their ids need not differ."""
    return b"id,lower,upper,size\n" + b"a,0,1,8\n" * (2**24 + 1 if past else 1)


def ptx(body: bytes) -> bytes:
    return b".version 8.0\n.target sm_80\n" + body


def code_that_unpacks_too_far(past: bool) -> bytes:
    """Compressed offload bundles. The zeros after them raise the budget, and the text is slow to search."""
    text = ptx(b"y*" * 2**23)
    bundle = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<4Q", 1, 56, len(text), 0) + text
    packed = zlib.compress(bundle, 1)
    image = b"CCOB" + struct.pack("<HHIIQ", 2, 0, 24 + len(packed), len(bundle), 0) + packed
    return image * (200 if past else 1) + bytes(14 << 20)


def millions_of_kernels(past: bool) -> bytes:
    return ptx(b".entry k{}" * (3 * 10**6 if past else 1000))


def model(nodes: list[Any], functions: list[Any] | None = None) -> bytes:
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in (("x", [4]), ("y", None)))
    imports = [helper.make_opsetid("", 17), helper.make_opsetid("local", 1)]
    made = helper.make_model(helper.make_graph(nodes, "g", [x], [y]), opset_imports=imports, functions=functions or [])
    return bytes(made.SerializeToString())


def field(number: int, content: bytes) -> bytes:
    """One protobuf field that holds bytes. Protobuf's own writer is too slow for millions, and limits nesting."""

    def varint(value: int) -> bytes:
        return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)

    return varint(number << 3 | 2) + varint(len(content)) + content


def doubling_functions(levels: int, leaf: str = "Relu", **attributes: Any) -> list[Any]:
    functions = []
    for level in range(levels):
        operator, options = (f"f{level - 1}", {"domain": "local"}) if level else (leaf, attributes)
        nodes = [helper.make_node(operator, [a], [b], **options) for a, b in ("xt", "ty")]
        imports = [helper.make_opsetid("", 10), helper.make_opsetid("local", 1)]
        functions.append(helper.make_function("local", f"f{level}", ["x"], ["y"], nodes, imports))
    return functions


def exponential_functions(past: bool) -> bytes:
    levels = 40 if past else 8
    return model([helper.make_node(f"f{levels - 1}", ["x"], ["y"], domain="local")], doubling_functions(levels))


def many_shapes_of_64_axes(past: bool) -> bytes:
    levels = 19 if past else 4
    widen = [
        helper.make_node("Constant", [], ["shape"], value_ints=[1] * 63 + [4]),
        helper.make_node("Reshape", ["x", "shape"], ["wide"]),
    ]
    call = helper.make_node(f"f{levels - 1}", ["wide"], ["y"], domain="local")
    return model([*widen, call], doubling_functions(levels, "Pad", pads=[0] * 127 + [1]))


def with_functions_of(node: Any, counts: list[int]) -> bytes:
    """A small model with functions that it never calls, each of one node so many times."""
    entry = field(7, node.SerializeToString())
    functions = (field(25, field(1, b"f%d" % i) + field(4, b"x") + entry * count) for i, count in enumerate(counts))
    return model([helper.make_node("Relu", ["x"], ["y"])]) + b"".join(functions)


def millions_of_nodes(past: bool) -> bytes:
    return with_functions_of(helper.make_node("Relu", ["x"], [""]), [10**6 if past else 9] * 3)


def millions_of_attributes(past: bool) -> bytes:
    node = helper.make_node("Relu", ["x"], [""])
    node.attribute.extend(AttributeProto() for _ in range(200))
    return with_functions_of(node, [100_000 if past else 9])


def endless_loop(past: bool) -> bytes:
    """Carrying a sequence makes the loop be followed trip by trip."""
    trip, go, items = (ValueInfoProto(name=name) for name in ("trip", "go", "items"))
    body = helper.make_graph([helper.make_node("Relu", ["x"], ["t"])], "body", [trip, go, items], [go, items])
    return model(
        [
            helper.make_node("Constant", [], ["trips"], value_int=1 << 62 if past else 9),
            helper.make_node("SequenceEmpty", [], ["none"]),
            helper.make_node("Loop", ["trips", "", "none"], ["last"], body=body),
            helper.make_node("Relu", ["x"], ["y"]),
        ]
    )


def slow_folds_that_add_up(past: bool) -> bytes:
    count = 1000 if past else 2
    half = helper.make_tensor("half", TensorProto.FLOAT16, [1], [0.5])
    return model(
        [
            helper.make_node("Constant", [], ["count"], value_ints=[100_000]),
            helper.make_node("ConstantOfShape", ["count"], ["v0"], value=half),
            *(helper.make_node("Erf", [f"v{i}"], [f"v{i + 1}"]) for i in range(count)),
            helper.make_node("ArgMax", [f"v{count}"], ["shape"]),
            helper.make_node("Reshape", ["x", "shape"], ["y"]),
        ]
    )


def huge_constant_behind_a_shape(past: bool) -> bytes:
    zero = helper.make_tensor("zero", TensorProto.INT64, [1], [0])
    return model(
        [
            helper.make_node("Constant", [], ["count"], value_ints=[1 << 36 if past else 16]),
            helper.make_node("ConstantOfShape", ["count"], ["zeros"], value=zero),
            helper.make_node("ReduceSum", ["zeros"], ["shape"]),
            helper.make_node("Reshape", ["x", "shape"], ["y"]),
        ]
    )


def protobuf_length_that_lies(past: bool) -> bytes:
    return model([helper.make_node("Relu", ["x"], ["y"])]) + (b"\x3a\xff\xff\xff\xff\x07" if past else b"")


class Case(NamedTuple):
    make: Callable[[bool], bytes]
    cause: str  # words that the refusal must hold
    command: str = "size"

    @property
    def status(self) -> int:
        """`kernels` refuses only the part of a file that is past a limit, and says so in its listing."""
        return 0 if self.command == "kernels" else 2


CASES = [
    Case(deep_json, "deep"),
    Case(deep_definitions, "nested calls"),
    Case(exponential_definitions, "limit"),
    Case(too_many_edges, "edges"),
    Case(long_name, "limit"),
    Case(long_name_after_millions_of_tasks, "4096 bytes for one name"),
    Case(typo_among_many_names, 'did you mean "99999.layer'),
    Case(gzip_bomb, "decompresses"),
    Case(gzip_of_many_members, "SW_MAX_DECOMPRESSED_BYTES"),
    Case(wide_json, "SW_MAX_JSON_SHORT_VALUES"),
    Case(huge_json_string, "SW_MAX_JSON_TOKEN_BYTES"),
    Case(huge_csv_cell, "SW_MAX_CSV_ID_BYTES"),
    Case(too_many_csv_rows, "SW_MAX_BUFFERS"),
    Case(code_that_unpacks_too_far, "SW_CODE_UNPACK_RATIO", "kernels"),
    Case(millions_of_kernels, "SW_CODE_LISTING_RATIO", "kernels"),
    Case(wide_csv, "at most 256 cells"),
    Case(exponential_functions, "nodes"),
    Case(millions_of_nodes, "SW_MAX_ONNX_NODES"),
    Case(millions_of_attributes, "SW_MAX_ONNX_STRUCTURE_BYTES"),
    Case(many_shapes_of_64_axes, "SW_MAX_ONNX_SHAPE_AXES"),
    Case(endless_loop, "SW_MAX_ONNX_LOOP_NODES"),
    Case(huge_constant_behind_a_shape, "limit"),
    Case(slow_folds_that_add_up, "SW_MAX_ONNX_FOLDING_WORK"),
    Case(protobuf_length_that_lies, "byte"),
]
