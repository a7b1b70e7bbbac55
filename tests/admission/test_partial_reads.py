"""A file is read only where its headers lead, and a pipe is read whole. Both must give the same listing."""

import gzip
import json
import random
import subprocess

import pytest

from .binaries import archive, bundle, coff, compressed_bundle, elf, entry, fatbin, fixture, ptx

NOISE = random.Random(0).randbytes(20000)
LONG = b"// " + NOISE.hex().encode() + b"\n" + ptx(".entry one(.param .u32 n) { ret; }")
FATBIN = fatbin(entry(LONG), entry(LONG, sm=90))
AMD = bundle({"host-" + "x" * 9000: NOISE, "hipv4-amdgcn-amd-amdhsa--gfx90a": fixture("gfx90a.hsaco")})
# More than is kept of a file at once, so that its first headers are read again.
MANY = FATBIN * 600

FILES = {
    "PTX": (LONG, 1),
    "wide PTX": (LONG.decode().encode("utf-16"), 1),
    "gzip": (gzip.compress(FATBIN), 2),
    "containers": (FATBIN + bytes(9000) + AMD + FATBIN, 5),
    "bundles of no stated size": (b"".join(compressed_bundle(AMD, 1, method) for method in (0, 1, 0)), 3),
    "ELF": (elf({"." + "n" * 9000: NOISE, ".nv_fatbin": MANY, ".hip_fatbin": AMD, ".data": NOISE * 9 + FATBIN}), 1203),
    "COFF": (coff(".nv_fatbin", FATBIN), 2),
    "archive": (
        archive(
            {
                "//": b"x" * 9000 + b"/\nlong.o/\n",
                "a.o/": elf({".nv_fatbin": MANY}),
                "/9002": LONG,
                "#1/4": b"b.o\0" + AMD,
            }
        ),
        1202,
    ),
}


@pytest.mark.parametrize("kind", FILES)
def test_a_file_gives_what_a_pipe_does(cli, write, kind):
    content, images = FILES[kind]
    command = [cli.path, "kernels", "/dev/stdin", "--search", "--json"]
    piped = json.loads(subprocess.run(command, input=content, capture_output=True, check=True).stdout)
    read = cli.json("kernels", write(content), "--search")
    assert read["code_objects"] == piped["code_objects"]
    assert (len(read["code_objects"]), read["coverage"]) == (images, "complete")
