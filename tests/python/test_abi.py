"""The C compiler judges whether slotwise._abi agrees with the headers."""

import ctypes
import re
import subprocess

import pytest
import slotwise
from slotwise import _abi


@pytest.fixture(scope="module")
def complaints(root):
    def compile_claims(claims):
        text = "#include <slotwise/slotwise.h>\n" + "".join(f'_Static_assert({one}, "{one}");\n' for one in claims)
        command = ["cc", "-std=c11", "-fsyntax-only", f"-I{root}/include", "-xc", "-"]
        return subprocess.run(command, input=text, capture_output=True, text=True, check=False).stderr

    return compile_claims


def test_a_false_claim_is_noticed(complaints):
    assert "sizeof(sw_item) == 4" in complaints(["sizeof(sw_item) == 4"])


def test_structs_match(complaints):
    numbers = {ctypes.c_uint32: "uint32_t", ctypes.c_uint64: "uint64_t", ctypes.c_int64: "int64_t"}
    claims = []
    for name, struct in _abi.STRUCTS.items():
        claims += [f"sizeof({name}) == {ctypes.sizeof(struct)}", f"_Alignof({name}) == {ctypes.alignment(struct)}"]
        for field, kind in struct._fields_:
            member = f"(({name} *)0)->{field}"
            claims += [
                f"offsetof({name}, {field}) == {getattr(struct, field).offset}",
                f"sizeof({member}) == {ctypes.sizeof(kind)}",
            ]
            if kind in numbers:
                claims.append(f"_Generic({member}, {numbers[kind]}: 1, default: 0)")
    assert complaints(claims) == ""


def test_constants_match(complaints):
    values = {name: value for name, value in vars(_abi).items() if name.startswith("SW_")}
    values |= {f"SW_{status.name}": status.value for status in slotwise.Status}
    values |= {f"SW_{group}_{word}".upper(): i for group, words in _abi.WORDS.items() for i, word in enumerate(words)}
    assert complaints(f"{name} == {value}U" for name, value in values.items()) == ""


def test_no_status_is_missing(root):
    header = (root / "include/slotwise/status.h").read_text()
    assert re.findall(r"SW_(\w+) = \d+", header) == [status.name for status in slotwise.Status]


def test_functions_match(root):
    headers = "".join(path.read_text() for path in (root / "include/slotwise").glob("*.h"))
    plain = {"void": None, "bool": ctypes.c_bool, "sw_status": ctypes.c_int}
    plain |= {"size_t": ctypes.c_size_t, "uint32_t": ctypes.c_uint32, "double": ctypes.c_double}
    plain |= {"uint64_t": ctypes.c_uint64, "sw_axis": ctypes.c_int, "sw_profile": _abi.sw_profile}
    plain |= {"sw_replay_stats": _abi.sw_replay_stats}
    plain |= {"sw_device_counters": _abi.sw_device_counters, "sw_arg_kind": ctypes.c_int}
    for name, bound in _abi.FUNCTIONS.items():
        result, parameters = re.search(rf"SW_API (?:SW_MUST_USE )?([\w *]+)\b{name}\((.*?)\);", headers, re.S).groups()
        declared = [result, *([] if parameters == "void" else parameters.split(","))]
        assert len(declared) == len(bound), name
        for text, kind in zip(declared, bound, strict=True):
            if "*" in text:
                assert issubclass(kind, ctypes.c_void_p | ctypes.c_char_p | ctypes._Pointer), (name, text)
            else:
                assert kind is plain[text.split()[0]], (name, text)
