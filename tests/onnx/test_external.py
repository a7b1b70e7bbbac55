"""External data, which is read only where a shape needs it and only from the model's folder."""

import os

import numpy as np
import pytest

from tests.onnx.models import external, reshaped_by, tensor

SHAPE_BYTES = np.array([3, 2]).tobytes()
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 16\n"


def stored_in(location, **place):
    return reshaped_by(external("shape", location, [2], **place))


def test_external_data_is_read_where_a_shape_needs_it(sizer, write):
    made = stored_in("data.bin", offset=3, length=16)
    assert 'tensor "shape" has its data in "data.bin": cannot read it: No such file' in sizer.refusal(made)
    write(b"abc" + SHAPE_BYTES[:-1], "data.bin")
    assert "it ends before the 16 bytes at offset 3" in sizer.refusal(made)
    write(b"abc" + SHAPE_BYTES, "data.bin")
    assert sizer.tensors(made)["y"]["shape"] == [3, 2]


@pytest.mark.parametrize(
    ("place", "cause"),
    [
        ({"offset": 1}, "it ends before"),
        ({"offset": (1 << 64) - 8}, "it ends before"),
        ({"offset": 1 << 64}, "no count of bytes"),
        ({"offset": -(1 << 64) + 1}, "no count of bytes"),
        ({"offset": "0x0"}, "no count of bytes"),
        ({"length": 8}, "its length is given as 8 bytes, and its shape needs 16"),
        ({"length": 1 << 40}, "it ends before the 1099511627776 bytes"),
        ({"length": -16}, "no count of bytes"),
    ],
)
def test_an_offset_or_length_that_lies_is_refused(sizer, write, place, cause):
    write(SHAPE_BYTES, "data.bin")
    assert sizer.tensors(stored_in("data.bin", length=16))["y"]["shape"] == [3, 2]
    assert cause in sizer.refusal(stored_in("data.bin", **place))


def test_external_data_stays_in_the_models_folder(cli, write, tmp_path):
    (tmp_path / "model/sub").mkdir(parents=True)
    (tmp_path / "model2").mkdir()
    outside = write(SHAPE_BYTES, "outside.bin")
    for name in ("model/sub/inside.bin", "model/..dots", "model2/near.bin"):
        write(SHAPE_BYTES, name)
    for name, target in {"out.bin": outside, "up": "..", "near": "../model2", "in.bin": "sub/inside.bin"}.items():
        (tmp_path / "model" / name).symlink_to(target)
    (tmp_path / "model/loop").symlink_to("loop")
    os.mkfifo(tmp_path / "model/fifo")

    def saved(location):
        return write(stored_in(location), "model/model.onnx")

    leaving = ["../outside.bin", "sub/../../outside.bin", "..", outside, "out.bin", "up/outside.bin", "near/near.bin"]
    causes = {
        **dict.fromkeys(leaving, "leaves the model's folder"),
        **dict.fromkeys(["fifo", "sub"], "not a regular file"),
        "..\\outside.bin": "No such file",
        "sub/inside.bin\0/../../../outside.bin": "holds a NUL",
        "loop": "symbolic links",
        "d/" * 2047: "model.onnx",
    }
    for location, cause in causes.items():
        assert cause in cli.refusal("size", saved(location))
    for location in ("sub/inside.bin", "./sub//inside.bin", "in.bin", "..dots"):
        cli("size", saved(location))


def test_a_linked_model_finds_its_data_in_the_store_and_nowhere_else(cli, write, tmp_path):
    for folder in ("store", "snapshot"):
        (tmp_path / folder).mkdir()
    (tmp_path / "snapshot/model.onnx").symlink_to(write(stored_in("data.bin"), "store/1"))
    link = tmp_path / "snapshot/data.bin"
    link.symlink_to(write(SHAPE_BYTES, "store/2"))
    cli("size", tmp_path / "snapshot/model.onnx")
    link.unlink()
    link.symlink_to(write(SHAPE_BYTES, "outside.bin"))
    assert "leaves the model's folder" in cli.refusal("size", tmp_path / "snapshot/model.onnx")


@pytest.mark.parametrize("offset", [0, 1 << 20])
@pytest.mark.parametrize(
    ("content", "named"),
    [(LFS_POINTER, "a Git LFS pointer"), (b"\n<!DOCTYPE html>\n<title>404</title>", "an HTML page")],
)
def test_a_failed_download_of_the_data_is_named(sizer, write, content, named, offset):
    made = stored_in("data.bin", offset=offset)
    write(content, "data.bin")
    assert f'has its data in "data.bin": the file is {named}' in sizer.refusal(made)
    write(bytes(offset) + SHAPE_BYTES, "data.bin")
    assert sizer.tensors(made)["y"]["shape"] == [3, 2]


@pytest.mark.parametrize("start", [b"PK\x03\x04" + bytes(60), b"<h1" + bytes(61), b" " * 64])
def test_data_may_start_with_any_bytes(sizer, write, start):
    write(start + SHAPE_BYTES, "data.bin")
    assert sizer.tensors(stored_in("data.bin", offset=64))["y"]["shape"] == [3, 2]


def test_a_failed_download_of_an_input_is_named(sizer, write, tmp_path):
    write(LFS_POINTER, "input_0.pb")
    assert "input_0.pb: the file is a Git LFS pointer" in sizer.refusal(reshaped_by([3, 2]), "--inputs", tmp_path)
    write(tensor("x", np.zeros(6, np.float32)).SerializeToString(), "input_0.pb")
    assert sizer.tensors(reshaped_by([3, 2]), "--inputs", tmp_path)["y"]["shape"] == [3, 2]
