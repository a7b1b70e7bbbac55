"""Builds the containers that no fixture has: rare, damaged and hostile ones."""

import struct
import zlib
from pathlib import Path

FIXTURES = Path(__file__).parent / "fixtures"
PTX, CUBIN, LTO_IR = 1, 2, 8
LZ4, ZSTD = 0x2000, 0x8000
BLOCK = 128 << 10


def fixture(name):
    return (FIXTURES / name).read_bytes()


def ptx(body, target="sm_80", version="8.0"):
    return f".version {version}\n.target {target}\n.address_size 64\n{body}\n".encode()


def entry(payload, kind=PTX, sm=80, flags=0, unpacked=0):
    padded = payload + bytes(-len(payload) % 8)
    packed = len(payload) if flags & (LZ4 | ZSTD) else 0
    return struct.pack("<HHIQI8xI8xQ8xQ", kind, 0x101, 64, len(padded), packed, sm, flags, unpacked) + padded


def fatbin(*entries):
    body = b"".join(entries)
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body


def zstd(data, spaces=0, sized=True):
    """A frame of `data` and then so many spaces, which take 4 bytes for each 128 KiB."""
    blocks = [(0, len(data[at : at + BLOCK]), data[at : at + BLOCK]) for at in range(0, len(data), BLOCK)]
    blocks += [(1, min(BLOCK, spaces - at), b" ") for at in range(0, spaces, BLOCK)]
    header = struct.pack("<BBQ", 0xC0, 0x38, len(data) + spaces) if sized else b"\x00\x38"
    parts = [
        (size << 3 | kind << 1 | (index == len(blocks) - 1)).to_bytes(3, "little") + content
        for index, (kind, size, content) in enumerate(blocks)
    ]
    return b"\x28\xb5\x2f\xfd" + header + b"".join(parts)


def padded_ptx(text, spaces, sm=80):
    return entry(zstd(text, spaces), sm=sm, flags=ZSTD, unpacked=len(text) + spaces)


def bundle(entries):
    at = 32 + sum(24 + len(name) for name in entries)
    table = b""
    for name, data in entries.items():
        table += struct.pack("<QQQ", at, len(data), len(name)) + name.encode()
        at += len(data)
    return b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(entries)) + table + b"".join(entries.values())


def compressed_bundle(data, version, method, claim=None):
    packed = zstd(data) if method else zlib.compress(data)
    size = len(data) if claim is None else claim
    if version == 1:
        sizes = struct.pack("<I", size)
    else:
        sizes = struct.pack("<II" if version == 2 else "<QQ", len(packed) + 8 + 8 * version, size)
    return b"CCOB" + struct.pack("<HH", version, method) + sizes + bytes(8) + packed


def elf(sections, kind=1, wide=True, repeats=1, section_type=1, machine=62):
    """Its table lists each section `repeats` times."""
    word, header_bytes = ("Q", 64) if wide else ("I", 52)
    row = struct.Struct(f"<II4{word}II2{word}")
    names = b"\0" + b"".join(name.encode() + b"\0" for name in sections)
    rows, data = [bytes(row.size), row.pack(0, 3, 0, 0, header_bytes, len(names), 0, 0, 1, 0)], names
    for name, content in sections.items():
        place = names.index(b"\0" + name.encode() + b"\0") + 1
        rows += [row.pack(place, section_type, 2, 0, header_bytes + len(data), len(content), 0, 0, 1, 0)] * repeats
        data += content
    fields = (kind, machine, 1, 0, 0, header_bytes + len(data), 0, header_bytes, 0, 0, row.size, len(rows), 1)
    identity = b"\x7fELF" + bytes([1 + wide, 1, 1]) + bytes(9)
    return identity + struct.pack(f"<HHI3{word}I6H", *fields) + data + b"".join(rows)


def coff(name, content):
    """An object with one section, whose name is in the string table."""
    header = struct.pack("<HHIIIHH", 0x8664, 1, 0, 60 + len(content), 0, 0, 0)
    section = struct.pack("<8sIIII12xI", b"/4", 0, 0, len(content), 60, 0x40)
    return header + section + content + struct.pack("<I", len(name) + 5) + name.encode() + b"\0"


def archive(members):
    return b"!<arch>\n" + b"".join(
        f"{name:48}{len(data):<10}`\n".encode() + data + b"\n" * (len(data) % 2) for name, data in members.items()
    )
