"""Each limit at its value, and one past it. A case makes a file that has so many of the thing."""

import gzip
import re
import subprocess

import pytest

from bench.hostile_inputs import graph, nested_definitions, task, with_edges
from scripts import abi
from tests.admission.binaries import archive, entry, fatbin, padded_ptx, ptx
from tests.tflite.models import Model

LIMITS = {name: int(value) for name, value in re.findall(r"(\w+) >= (\d+)", "\n".join(abi.constants()))}
HEADER = b"id,lower,upper,size"
ROW = b"\na,0,1,8"
CASES = {}

# The limits that no case below has, and where a test passes them and stays under them.
ELSEWHERE = {
    "SW_MAX_PAYLOAD_VALUES": "tests/sim/test_scheduler.c",
    "SW_MAX_BINDINGS": "tests/cli/test_resources.py",
    "SW_MAX_STREAM_BYTES": "below",
    "SW_MAX_TEXT_BYTES": "below",
    "SW_MAX_BODY_BYTES": "nowhere: it takes 2 GiB of different blobs",
    "SW_MAX_JSON_SHORT_VALUES": "tests/formats/test_json_graph.py",
    **dict.fromkeys(["SW_MAX_DECOMPRESSED_BYTES", "SW_MAX_COMPRESSION_RATIO"], "tests/formats/test_content.py"),
    **dict.fromkeys(
        ["SW_MAX_RECORDED_STEPS", "SW_MAX_RECORDED_BLOCKS", "SW_MAX_RECORDED_RANK", "SW_MAX_SLOT_PARTS"],
        "tests/replay/test_recording_file.py",
    ),
    **dict.fromkeys(["SW_CODE_UNPACK_BASE_BYTES", "SW_CODE_UNPACK_RATIO"], "tests/admission/test_kernels.py"),
    **dict.fromkeys(["SW_CODE_LISTING_BASE_BYTES", "SW_CODE_LISTING_RATIO"], "bench/hostile_inputs.py"),
}


def case(limit, cause=None, command="size"):
    """The refusal holds `cause`, in which {} is the limit's value, or else the limit's name."""
    return lambda make: CASES.setdefault(limit, (make, (cause or limit).format(LIMITS[limit]), command))[0]


def call(name, definition):
    return {"name": name, "call": definition, "args": []}


def never_expanded(copies, leaf, more):
    """The last Definition holds so many copies of the first, and `more`. It is counted though nothing calls it."""
    definitions = [{"name": "d0", "tasks": [task("k")], **leaf}]
    for level in range(1, copies.bit_length()):
        definitions.append({"name": f"d{level}", "tasks": [call(name, f"d{level - 1}") for name in "ab"]})
    for key, items in more.items():
        definitions[-1].setdefault(key, []).extend(items)
    return graph(definitions=definitions)


@case("SW_MAX_TASKS", "{} tasks")
def tasks(count):
    copies, rest = divmod(count, 64)
    return never_expanded(
        copies, {"tasks": [task(f"t{i}") for i in range(64)]}, {"tasks": [task(f"t{i}") for i in range(rest)]}
    )


@case("SW_MAX_BUFFERS", "{} buffers")
def buffers(count):
    copies, rest = divmod(count, 64)
    temps = [{"name": f"b{i}", "bytes": 1} for i in range(64)]
    return never_expanded(copies, {"buffers": temps}, {"buffers": temps[:rest]})


@case("SW_MAX_ARGUMENTS", "{} arguments")
def arguments(count):
    copies, rest = divmod(count, 64)
    values = [{"i32": 0}] * 64
    return never_expanded(copies, {"tasks": [task("k", *values)]}, {"tasks": [task("k", *values[:rest])]})


@case("SW_MAX_EXPANDED_NAME_BYTES", "{} bytes of names")
def expanded_names(count):
    """A name counts with its terminator, and with the name of its call and a slash."""
    inner = [task(f"{i:04}") for i in range(1023)]
    calls = [call(f"{i:02040}", "inner") for i in range(512)]
    rest = count - 512 * (1024 * 2041 + 1023 * 5)
    names = [f"x{i:03999}" for i in range(rest // 4001)] + ["y" * (rest % 4001 - 1)]
    return graph(
        definitions=[{"name": "inner", "tasks": inner}, {"name": "d", "tasks": calls + list(map(task, names))}]
    )


@case("SW_MAX_EDGES", "{} edges", "dump")
def edges(count):
    return with_edges(count)


@case("SW_MAX_DEFINITIONS", "{} Definitions")
def definitions(count):
    listed = b",".join(b'{"name":"%x","tasks":[]}' % i for i in range(count))
    return b'{"slotwise":1,"tasks":[],"definitions":[%s]}' % listed


@case("SW_MAX_CALL_DEPTH", "{} nested calls")
def call_depth(count):
    return nested_definitions(count, 1)


@case("SW_MAX_NAME_BYTES", "{} bytes for one name")
def called_name(count):
    return graph(definitions=[{"name": "d", "tasks": [task("t" * (count - 2))]}], tasks=[call("c", "d")])


@case("SW_MAX_BLOB_BYTES")
def blob(count):
    return graph(tasks=[task("t", {"blob": "a5" * count})])


@case("SW_MAX_RANK")
def rank(count):
    return graph(buffers=[{"name": "b", "bytes": 4, "dtype": "float", "shape": [1] * count}])


@case("SW_MAX_ALIGNMENT", "limit of {}")
def alignment(count):
    return graph(buffers=[{"name": "b", "bytes": 4, "align": 1 << (count - 1).bit_length()}])


@case("SW_MAX_SCALARS", "{} scalars")
def scalars(count):
    return graph(scalars=[{"name": f"s{i}", "type": "i32"} for i in range(count)])


@case("SW_MAX_ANY_RATIO_BYTES", "SW_MAX_COMPRESSION_RATIO")
def dense_gzip(count):
    members, rest = divmod(count - len(graph()), 1 << 22)
    return gzip.compress(graph() + b" " * rest) + gzip.compress(b" " * (1 << 22)) * members


def with_notes(notes):
    """A deps.json may have keys that mean nothing."""
    return b'{"tasks": [], "tensors": [], "edges": [], "notes": %s}' % notes


@case("SW_MAX_JSON_DEPTH")
def json_depth(count):
    return with_notes(b"[" * (count - 1) + b"]" * (count - 1))


@case("SW_MAX_JSON_TOKEN_BYTES")
def json_token(count):
    return with_notes(b'"%s"' % (b"x" * count))


@case("SW_MAX_CSV_COLUMNS")
def columns(count):
    return HEADER + b"".join(b",note%d" % i for i in range(count - 4)) + ROW + b",x" * (count - 4)


@case("SW_MAX_CSV_ID_BYTES", command="plan")
def row_id(count):
    return HEADER + ROW.replace(b"a", b"a" * count)


@case("SW_MAX_CSV_TITLE_LINES")
def title(count):
    return b"A title\n" * count + HEADER + ROW


@case("SW_MAX_CODE_IMAGES", command="kernels")
def images(count):
    return fatbin(entry(b".version 8.0\n.target sm_80\n") * count)


@case("SW_MAX_CODE_IMAGE_BYTES", command="kernels")
def unpacked_image(count):
    """The zeros after it raise the file's budget."""
    return fatbin(padded_ptx(ptx(""), count - len(ptx("")))) + bytes(count // LIMITS["SW_CODE_UNPACK_RATIO"])


@case("SW_MAX_CODE_NESTING", command="kernels")
def archives(count):
    return archive({"inner/": archives(count - 1)}) if count > 0 else fatbin(entry(ptx("")))


@case("SW_MAX_CODE_NAME_BYTES", command="kernels")
def kernel_name(count):
    return ptx(f".entry {'k' * count}() {{}}")


def tflite_model(tensor_bytes=(1,), operands=()):
    """With an operator for each number of operands. The model's own inputs are two more operands."""
    net = Model().main
    net.inputs = [net.tensor([length], "int8") for length in tensor_bytes][:1] * 2
    for count in operands:
        net.run("ADD", [0] * count, [])
    return net.model.bytes()


@case("SW_MAX_TFLITE_BYTES", "{} bytes")
def tflite_bytes(count):
    net = Model().main
    net.input([count] if count % 2 else [2, count // 2])
    return net.model.bytes()


case("SW_MAX_TFLITE_TENSORS", "{} tensors")(lambda count: tflite_model([0] * count))
case("SW_MAX_TFLITE_OPERATORS", "{} operators")(lambda count: tflite_model(operands=[0] * count))
case("SW_MAX_TFLITE_OPERANDS", "{} operands")(lambda count: tflite_model(operands=[count - 2]))


def refusal_of(cli, command, path):
    """Empty if all of the file is accepted. `kernels` refuses only a part, and says so in its listing."""
    if command == "kernels":
        return "".join(cli.json(command, path, "--kernel", "absent")["reasons"])
    done = cli(command, path, expect=None)
    assert done.returncode in (0, 2)
    return done.stderr if done.returncode == 2 else ""


@pytest.mark.parametrize("limit", CASES)
def test_the_limit_is_accepted_and_one_more_is_refused(cli, write, limit):
    make, cause, command = CASES[limit]
    assert refusal_of(cli, command, write(make(LIMITS[limit]))) == ""
    path = write(make(LIMITS[limit] + 1))
    assert cause in refusal_of(cli, command, path)
    path.unlink()  # some are large


@pytest.mark.parametrize("past", [False, True])
def test_a_pipe_has_a_limit(cli, past):
    """The bytes that it gives are no graph, so either is refused."""
    count = LIMITS["SW_MAX_STREAM_BYTES"] + past
    with subprocess.Popen(["head", "-c", str(count), "/dev/zero"], stdout=subprocess.PIPE) as zeros:
        assert ("SW_MAX_STREAM_BYTES" in cli.refusal("size", "/dev/stdin", stdin=zeros.stdout)) == past


@pytest.mark.parametrize("past", [False, True])
def test_a_text_has_a_limit(cli, write, past):
    """The file is sparse, and has a fault near its start."""
    path = write(b"{]" + b" " * (1 << 16))
    with path.open("ab") as file:
        file.truncate(LIMITS["SW_MAX_TEXT_BYTES"] + past)
    assert ("SW_MAX_TEXT_BYTES" if past else "line 1, column") in cli.refusal("size", path)
    path.unlink()


def test_no_limit_is_forgotten(root):
    onnx_cases = (root / "tests/onnx/test_hostile.py").read_text() + (root / "bench/hostile_inputs.py").read_text()
    assert {*CASES, *ELSEWHERE, *re.findall(r'"(SW_MAX_ONNX_\w+)"', onnx_cases)} == set(LIMITS)
