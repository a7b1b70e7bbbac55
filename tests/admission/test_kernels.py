import csv
import gzip
import struct
from collections import Counter
from importlib.metadata import distribution

import pytest

from bench.hostile_inputs import cap_memory

from .binaries import (
    CUBIN,
    FIXTURES,
    LTO_IR,
    LZ4,
    ZSTD,
    archive,
    bundle,
    coff,
    compressed_bundle,
    elf,
    entry,
    fatbin,
    fixture,
    padded_ptx,
    ptx,
    zstd,
)

EXPECTED = list(csv.reader((FIXTURES / "expected.tsv").read_text().splitlines()[1:], delimiter="\t"))
ONE = ptx(".entry one(.param .u32 n) { ret; }")
GOOD = fatbin(entry(ONE))
AMD = bundle({"host-x86_64": b"", "hipv4-amdgcn-amd-amdhsa--gfx90a": fixture("gfx90a.hsaco")})


def kernels_of(listing):
    return [kernel for code in listing["code_objects"] for kernel in code["kernels"]]


def names(listing):
    return [kernel["name"] for kernel in kernels_of(listing)]


def layout(kernel):
    return [(param["offset"], param["bytes"]) for param in kernel["params"]]


@pytest.fixture
def read(cli, write):
    return lambda data, *options: cli.json("kernels", write(bytes(data)), *options)


@pytest.mark.parametrize("file", sorted({row[0] for row in EXPECTED}))
def test_figures_equal_the_vendors(cli, file):
    listing = cli.json("kernels", FIXTURES / file)
    found = [
        [file, code["kind"], code["arch"], kernel["name"]]
        + ["" if kernel[key] is None else str(kernel[key]) for key in ("param_bytes", "registers", "shared_bytes")]
        for code in listing["code_objects"]
        for kernel in code["kernels"]
    ]
    assert sorted(found) == sorted(row for row in EXPECTED if row[0] == file)
    assert listing["coverage"] == "complete"


@pytest.mark.frameworks
def test_nvjpeg(cli):
    path = distribution("nvidia-nvjpeg-cu12").locate_file("nvidia/nvjpeg/lib/libnvjpeg.so.12")
    objects = cli.json("kernels", path)["code_objects"]
    assert Counter(code["kind"] for code in objects) == {"cubin": 165, "ptx": 10}
    assert Counter(code["kind"] for code in objects for _ in code["kernels"]) == {"cubin": 3720, "ptx": 248}
    name = "_ZN6nvjpeg33dctQuantInvJpegKernelMultiChannelI7ushort2Li1ELi32ELi8EEEvNS_24InvDctParamsMultiChannelE"
    [kernel] = kernels_of(cli.json("kernels", path, "--arch", "sm_100", "--kernel", name))
    assert (kernel["param_bytes"], kernel["registers"], kernel["shared_bytes"]) == (168, 31, 9216)


def test_ptx_and_cubins_agree_on_each_parameter(cli):
    layouts = {}
    for file in ("basic.ptx", "lz4.fatbin", "zstd.fatbin"):
        for kernel in kernels_of(cli.json("kernels", FIXTURES / file)):
            assert layouts.setdefault(kernel["name"], layout(kernel)) == layout(kernel)
    assert layouts["add_one"] == [(0, 8), (8, 4)]


def test_parameters_of_rare_spellings(cli):
    by_name = {
        kernel["name"]: layout(kernel)
        for file in ("handwritten.ptx", "gfx90a.hsaco", "kernels.a")
        for kernel in kernels_of(cli.json("kernels", FIXTURES / file))
    }
    assert by_name["pointers"] == [(0, 4), (8, 8), (16, 1), (24, 8)]
    assert by_name["by_value"] == [(0, 2), (16, 48), (64, 12)]
    assert by_name["block_size"] == [(0, 8)]
    assert by_name["lookup"] == [(0, 8), (8, 5200), (5208, 4)]


def test_ptx_alignment_is_never_below_the_types(read):
    text = ".entry a(.param .u8 x, .param .align 1 .u32 y, .param .b64 z[0x2], .param .b128 w, .param .f16 h) {}"
    [kernel] = kernels_of(read(ptx(text)))
    assert layout(kernel) == [(0, 1), (4, 4), (8, 16), (32, 16), (48, 2)]


def test_only_defined_ptx_entries_count(read):
    text = """
    .file 1 "/* .entry in_string() {}"
    .extern .entry elsewhere(.param .u32 x);
    .entry later(.param .u32 x);
    // /* .entry in_line_comment() {}
    .entry /* a comment */ first() .maxntid 1, 1, 1 .pragma "nounroll"; { ld.entry_like; }
    /* // */ .entry later(.param .u32 x) { } /*/ .entry in_block() {} */
    """
    assert names(read(ptx(text))) == ["first", "later"]
    assert names(read(b"\xef\xbb\xbf" + ptx(text, "sm_80, debug").replace(b"\n", b"\r\n"))) == ["first", "later"]


PTX_SAVINGS = {
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "gzip-utf-16-crlf": lambda text: gzip.compress(text.replace("\n", "\r\n").encode("utf-16")),
    "terminated": lambda text: text.encode() + b"\0\0\n",
}


@pytest.mark.parametrize("saving", PTX_SAVINGS)
@pytest.mark.parametrize("command", [["kernels"], ["admit", "--device", "h100", "--code"]], ids=["kernels", "admit"])
def test_any_saving_of_ptx_gives_the_same_result(cli, write, command, saving):
    clean = FIXTURES / "handwritten.ptx"
    assert cli.json(*command, write(PTX_SAVINGS[saving](clean.read_text()))) == cli.json(*command, clean)


def test_a_gzipped_library(read):
    library = fixture("no_sm75.so")
    assert (
        read(gzip.compress(library)) == read(gzip.compress(library[:99]) + gzip.compress(library[99:])) == read(library)
    )


def test_filters(cli):
    listing = cli.json("kernels", FIXTURES / "lz4.fatbin", "--arch", "sm_90", "--kernel", "add_one")
    assert [(code["kind"], code["arch"]) for code in listing["code_objects"]] == [("cubin", "sm_90")]
    assert names(listing) == ["add_one"]
    assert len(cli.json("kernels", FIXTURES / "amd.ccob", "--arch", "gfx942")["code_objects"]) == 1
    assert "the file has sm_61, sm_90, sm_90a" in cli("kernels", FIXTURES / "lz4.fatbin", "--arch", "sm_75").stderr
    assert "no kernel is named" in cli("kernels", FIXTURES / "lz4.fatbin", "--kernel", "add").stderr


def test_table_for_people(cli, write):
    lines = cli("kernels", FIXTURES / "kernels.a", "--kernel", "lookup").stdout.splitlines()
    assert lines[0].startswith("cubin sm_110") and lines[0].endswith("in a_member_with_a_long_name.o")
    assert lines[2].split() == ["5,212", "8", "0", "lookup"]
    assert lines[-1] == "coverage: complete"
    shown = cli("kernels", write(fixture("cuda13_sm90a.cubin").replace(b"add_one", b"\x1b[2J\xffne"))).stdout
    assert r"\x1b[2J\xffne" in shown


@pytest.mark.parametrize(
    "data",
    [
        elf({".nv_fatbin": GOOD}, wide=False),
        elf({".nv_fatbin": bytes(24) + GOOD + bytes(100)}),
        coff(".nv_fatbin", GOOD),
        archive({"/": b"MZ", "notes.txt/": b"odd", "a.obj/": coff("__nv_relfatbin", GOOD)}),
        archive({"#1/8": b"bsd.o\0\0\0" + elf({".nv_fatbin": GOOD})}),
        archive({"inner.a/": archive({"a.fatbin/": GOOD})}),
        fatbin(entry(zstd(ONE, sized=False), flags=ZSTD, unpacked=len(ONE))),
    ],
    ids=["elf32", "zeros", "coff", "lib", "bsd", "nested", "unsized frame"],
)
def test_other_hosts(read, data):
    listing = read(data)
    assert (names(listing), listing["coverage"]) == (["one"], "complete")


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("method", [0, 1], ids=["zlib", "zstd"])
def test_compressed_bundles(read, version, method):
    packed = compressed_bundle(AMD, version, method)
    listing = read(elf({".hip_fatbin": packed + bytes(40) + packed + AMD}))
    assert [(code["arch"], code["features"]) for code in listing["code_objects"]] == [("gfx90a", "xnack-")] * 3
    assert listing["coverage"] == "complete"


def test_code_object_version_3_names_its_processor_in_the_header(read):
    old = bytearray(fixture("gfx90a.hsaco").replace(b"amdhsa.target", b"amdhsa.unused"))
    old[8] = 1
    old[48:52] = struct.pack("<I", 0x22F)
    [code] = read(old)["code_objects"]
    assert (code["arch"], code["features"], len(code["kernels"])) == ("gfx906", "sramecc+", 3)


def test_an_hsaco_linked_from_several_objects_has_the_kernels_of_each(read):
    hsaco = fixture("gfx90a.hsaco")
    start = hsaco.index(b"AMDGPU\0") - 12
    note = hsaco[start : start + 20 + (struct.unpack_from("<I", hsaco, start + 4)[0] + 3) // 4 * 4]
    linked = elf({".note": note + note.replace(b"add_one", b"add_two")}, section_type=7, machine=224)
    assert names(read(linked))[::3] == ["add_one", "add_two"]


def test_a_host_binary_without_gpu_code_is_complete_and_empty(read):
    listing = read(elf({".text": b"\xc3"}))
    assert (listing["code_objects"], listing["coverage"]) == ([], "complete")


def test_data_sections_are_searched_on_request(read):
    library = elf({".rodata": GOOD[:8] + b"\xff" * ((1 << 20) - 11) + GOOD + b"tail"})
    assert names(read(library)) == []
    assert names(read(library, "--search")) == ["one"]


def test_relocatable_code_is_marked_only_in_a_linked_file(read):
    sections = {"__nv_relfatbin": GOOD, ".nv_fatbin": GOOD}
    assert [code["leftover"] for code in read(elf(sections, kind=3))["code_objects"]] == [True, False]
    assert [code["leftover"] for code in read(elf(sections))["code_objects"]] == [False, False]


def nested_archives(depth):
    data = GOOD
    for _ in range(depth):
        data = archive({"inner/": data})
    return data


def without_sections(data):
    return data[:40] + bytes(8) + data[48:]


PARTIAL = {
    "LTO IR": GOOD + fatbin(entry(b"scrambled", LTO_IR)),
    "unknown kind": GOOD + fatbin(entry(b"new", 99)),
    "unlinked": elf({".nv_fatbin": GOOD, ".llvm.offloading": b"x"}),
    "not linked GPU code": GOOD + bundle({"hip-amdgcn-amd-amdhsa--gfx90a": b"BC\xc0\xde"}),
    "no contents": archive({"a/": GOOD, "debug/": elf({".hip_fatbin": b"x"}, section_type=8)}),
    "no named sections": without_sections(elf({".nv_fatbin": GOOD})),
    "truncated: a fatbin": fatbin(entry(ONE), entry(ONE))[:-9],
    "truncated: a bundle": GOOD + AMD[:-9],
    "truncated: a compressed bundle": GOOD + fixture("amd.ccob")[:-9],
    "ends within": ONE + b".entry two(.param .u3",
    "after a NUL": ONE + b"\0.entry two() {}",
    "within a function": ONE[:-3],
    "archive member": archive({"a/": GOOD, "b/": GOOD})[:-9],
    "no fatbin or bundle": GOOD + b"junk",
    "do not fit": GOOD + fatbin(entry(ONE)[:8] + b"\xff" * 8 + entry(ONE)[16:]),
    "do not unpack to the 9": GOOD + fatbin(entry(zstd(ONE, 1 << 32), flags=ZSTD, unpacked=9)),
    "do not unpack to the 10": GOOD + fatbin(entry(zstd(ONE, 1 << 32, sized=False), flags=ZSTD, unpacked=10)),
    "LZ4 data": GOOD + fatbin(entry(b"\x10a", flags=LZ4, unpacked=1 << 24)),
    "zlib data": GOOD + compressed_bundle(AMD, 2, 0, claim=100),
    "the limit is": GOOD + fatbin(padded_ptx(ONE, 1 << 34)),
    "claims 4611686018427387904": GOOD + compressed_bundle(AMD, 3, 1, claim=1 << 62),
    "passes the budget": GOOD + fatbin(padded_ptx(ptx(""), 40 << 20) * 20),
    "nested more than": archive({"a/": GOOD, "b/": nested_archives(200)}),
    "sections overlap": elf({".nv_fatbin": GOOD + bytes(1 << 22)}, repeats=60000),
    "in place of a cubin": GOOD + fatbin(entry(elf({}), CUBIN)),
    "impossibly": ONE + b".entry big(.param .b8 x[2000000000], .param .b8 y[2000000000]) {}",
}


@pytest.mark.parametrize("reason", PARTIAL)
def test_what_is_skipped_makes_coverage_partial(cli, write, reason):
    path = write(PARTIAL[reason])
    listing = cli.json("kernels", path)
    assert (names(listing), listing["coverage"]) == (["one"], "partial")
    assert reason in listing["reasons"][0]
    assert "coverage: partial\n" in cli("kernels", path, preexec_fn=cap_memory).stdout


def test_the_listing_itself_is_bounded(read):
    many = compressed_bundle(bundle({"ptx": ptx(".entry k{}" * 3_000_000)}), 2, 0)
    listing = read(GOOD + many, "--kernel", "one")
    assert names(listing) == ["one"]
    assert "listing passes its budget" in listing["reasons"][0]


def test_a_file_that_claims_more_than_its_budget_gets_only_the_base(read):
    padding = bytes(1 << 20)  # which earns 64 MiB more
    image = padded_ptx(ONE, 30 << 20)
    assert len(names(read(fatbin(image * 4) + padding))) == 4
    assert len(names(read(fatbin(image * 5) + padding))) == 2


def test_only_the_first_reasons_are_worded(cli, write):
    path = write(fatbin(entry(b"ir", LTO_IR) * 100))
    listing = cli.json("kernels", path)
    assert (listing["skipped"], len(listing["reasons"])) == (100, 32)
    assert cli("kernels", path).stdout.endswith("and 68 more\n")


REFUSED = {
    "empty": b"",
    "not a cubin": b"plain text\n",
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\n",
    "HTML": b"<!DOCTYPE html>",
    "an HTML page": "\r\n<html>".encode("utf-16"),
    "gzip data is damaged": gzip.compress(ONE, mtime=0)[:-9],
    "compressed with zstd": zstd(ONE),
    "wheel": b"PK\3\4",
    "thin archive": b"!<thin>\n",
    "big-endian": b"\x7fELF\2\2" + bytes(60),
    "ELF section table": fixture("no_sm75.so")[:30000],
    "ELF header": fixture("cuda13_sm90a.cubin")[:40],
    "truncated: a fatbin": fixture("zstd.fatbin")[:100],
    "last, at byte": archive({**{f"{i}/": b"BC\xc0\xde" for i in range(40)}, "last/": b"MZ"}),
    "no PE header": b"MZ",
    "no .target": b".version 8.0\n",
    "malformed": fixture("gfx90a.hsaco").replace(b"amdhsa.kernels\x93", b"amdhsa.kernels\xdd"),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_file_with_nothing_readable_is_an_error(cli, write, cause):
    path = write(REFUSED[cause])
    message = cli.refusal("kernels", path)
    assert str(path) in message and cause in message
