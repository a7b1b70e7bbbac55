"""Small files that ask for far too much. Each function gives the harmless file, or with `past` the hostile one."""

import gzip
import json
import struct
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

from onnx import TensorProto, helper

MEMORY_CAP = 1 << 30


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


def every_writer_before_every_reader(past: bool) -> bytes:
    count = 20_000 if past else 200
    writers = [task(f"w{i}", {"out": "b", "offset": i, "bytes": 1}) for i in range(count)]
    readers = [task(f"r{i}", {"in": "b"}) for i in range(count)]
    return graph(buffers=[{"name": "b", "bytes": count}], tasks=writers + readers)


def long_name(past: bool) -> bytes:
    return graph(tasks=[task("n" * (10**7 if past else 4096))])


def gzip_bomb(past: bool) -> bytes:
    blanks = gzip.compress(b" " * (1 << 24))
    return blanks * (1000 if past else 1) + gzip.compress(graph())


def wide_csv(past: bool) -> bytes:
    return b"id,lower,upper,size" + b"".join(b",x%d" % i for i in range(10**6 if past else 2)) + b"\na,0,1,8,,\n"


def gzip_of_many_members(past: bool) -> bytes:
    rows = gzip.compress(b"".join(b"# row %d\n" % (i * 7919) for i in range(100_000)), 1)
    return gzip.compress(b"id,lower,upper,size\n") + rows * (400 if past else 2)


def wide_json(past: bool) -> bytes:
    return b'{"tasks": [], "tensors": [], "edges": [], "notes": [' + b"0," * (5 * 10**7 if past else 10**5) + b"0]}"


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


def exponential_functions(past: bool) -> bytes:
    levels = 40 if past else 8
    functions = []
    for level in range(levels):
        operator, domain = (f"f{level - 1}", "local") if level else ("Relu", "")
        nodes = [helper.make_node(operator, [a], [b], domain=domain) for a, b in ("xt", "ty")]
        imports = [helper.make_opsetid("", 17), helper.make_opsetid("local", 1)]
        functions.append(helper.make_function("local", f"f{level}", ["x"], ["y"], nodes, imports))
    return model([helper.make_node(f"f{levels - 1}", ["x"], ["y"], domain="local")], functions)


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
    Case(every_writer_before_every_reader, "edges"),
    Case(long_name, "limit"),
    Case(gzip_bomb, "decompresses"),
    Case(gzip_of_many_members, "SW_MAX_DECOMPRESSED_BYTES"),
    Case(wide_json, "SW_MAX_JSON_LITERALS"),
    Case(huge_json_string, "SW_MAX_JSON_TOKEN_BYTES"),
    Case(huge_csv_cell, "SW_MAX_CSV_ID_BYTES"),
    Case(too_many_csv_rows, "SW_MAX_BUFFERS"),
    Case(code_that_unpacks_too_far, "SW_CODE_UNPACK_RATIO", "kernels"),
    Case(millions_of_kernels, "SW_CODE_LISTING_RATIO", "kernels"),
    Case(wide_csv, "at most 256 cells"),
    Case(exponential_functions, "nodes"),
    Case(huge_constant_behind_a_shape, "limit"),
    Case(protobuf_length_that_lies, "byte"),
]
