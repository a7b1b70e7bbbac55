import gzip
from pathlib import Path

import pytest

SAMPLES = {
    "graph": Path(__file__).with_name("everything.json").read_text(),
    "deps": Path(__file__).with_name("ring.json").read_text(),
    "csv": "id,lower,upper,size\nπ😀,0,2,8\nb,1,3,8\n",
}
SAVINGS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "utf-32-be": lambda text: ("\ufeff" + text).encode("utf-32-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "gzip": lambda text: gzip.compress(text.encode("utf-16")),
    "gzip-utf-16-crlf": lambda text: gzip.compress(text.replace("\n", "\r\n").encode("utf-16")),
    "gzip-members": lambda text: gzip.compress(text[:9].encode()) + gzip.compress(text[9:].encode()) + bytes(9),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("sample", SAMPLES)
def test_any_saving_gives_the_same_graph(cli, write, sample, saving):
    clean = cli("dump", write(SAMPLES[sample])).stdout
    assert cli("dump", write(SAVINGS[saving](SAMPLES[sample]))).stdout == clean


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf \r\n", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "Git LFS pointer"),
        (b"\n<!DOCTYPE html>\n<html>id,size</html>", "HTML page"),
        ("<meta charset=utf-8><p>Not found".encode("utf-16"), "HTML page"),
        (b"// generated\n{}", "JSON has no comments"),
        (b"PK\x03\x04\x14\x00", "a PyTorch .pt2 with Python's slotwise.torch"),
        (b'\x08\x01\0\0\0\0\0\0{"__metadata__": {}}', "safetensors"),
        (b"```csv\nid,lower,upper,size\n```\n", "code fence"),
        (b"[1, 2]", "JSON array"),
        (b"hello\n", "neither JSON nor a CSV"),
        (b"\x01\x02\x03", "not an ONNX model"),
        (gzip.compress(SAMPLES["deps"].encode(), mtime=0)[:-20], "gzip data is damaged"),
        (SAMPLES["csv"].encode("utf-16")[:-1], "line 3: this is not valid UTF-16"),
        (SAMPLES["csv"].encode("utf-16-le"), "not an ONNX model"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_stranger_is_named(cli, write, content, message):
    path = write(content, "model.onnx")
    assert message in cli.refusal("size", path).split(f"{path}: ")[1]


def test_a_folder_and_a_missing_file_are_named(cli, tmp_path):
    assert "this is a folder" in cli.refusal("size", tmp_path)
    assert "No such file" in cli.refusal("size", tmp_path / "absent")


def test_decompression_has_limits(cli, write):
    graph = gzip.compress(SAMPLES["graph"].encode())
    dense, loose = (gzip.compress(b" " * 2**24, level) for level in (6, 1))
    cli("size", write(graph + dense * 3))
    assert "SW_MAX_COMPRESSION_RATIO" in cli.refusal("size", write(graph + dense * 9))
    assert "it decompresses to more than" in cli.refusal("size", write(graph + loose * 33))


def test_wide_text_that_grows_when_decoded(cli, write):
    name = "\u4e2d\U0001f600" * 40_000
    planned = cli("plan", write(f"id,lower,upper,size\n{name},0,1,8\n".encode("utf-16")))
    assert planned.stdout.splitlines()[1] == f"{name},0,1,8,0"


def test_standard_input(cli):
    assert cli("dump", "-", input=SAMPLES["graph"]).stdout == SAMPLES["graph"]
