"""Constants count once only where they are shown to be the same, and showing it reads no more than it must."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from onnx import helper
from tests.onnx.models import FLOAT, external, model, node

SIDE = 512
BYTES = 4 * SIDE * SIDE
A, B = np.random.default_rng(0).standard_normal((2, SIDE, SIDE)).astype(np.float32)
LATE_CHANGE = A.copy()
LATE_CHANGE[-1, -1] += 1


def product(weight, name="w", before=()):
    nodes = [*before, node("MatMul", f"x {'t' if before else name}", "y")]
    return model(nodes, {"x": ["n", SIDE]}, "y", {name: weight})


def outside(location, offset=0, name="w"):
    return product(external(name, location, [SIDE, SIDE], FLOAT, offset), name)


def constant_bytes(cli, *arguments):
    total = cli.json("size", *arguments)["total"]
    return total["weight_bytes"] + total["folded_bytes"]


@pytest.fixture
def copies(cli, write):
    """How many weights these models have between them."""

    def count(*models):
        paths = [write(made, f"model{i}.onnx") for i, made in enumerate(models)]
        return constant_bytes(cli, *paths, "--dim=n=1,2") / BYTES

    return count


def bytes_read(cli, *arguments):
    """The kernel adds a child's count to its parent's."""
    script = (
        "import subprocess, sys\n"
        "read = lambda: int(open('/proc/self/io').readline().split()[1])\n"
        "before = read()\n"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)\n"
        "print(read() - before)"
    )
    return int(subprocess.check_output([sys.executable, "-c", script, cli.path, *arguments]))


def test_one_name_does_not_make_two_weights_one(cli, root):
    draft, target = (root / f"tests/onnx/files/{name}.onnx" for name in ("draft", "target"))
    assert constant_bytes(cli, draft, target) == 2 * constant_bytes(cli, draft, draft) == 2 * 16384


def test_equal_bytes_are_one_weight_however_they_are_named_and_stored(copies, write):
    write(b"head" + A.tobytes(), "data.bin")
    listed = helper.make_tensor("w", FLOAT, A.shape, A.flatten())
    in_a_node = product(0.0, before=[node("Constant", "", "t", value=listed)])
    assert copies(product(A), product(A, "other"), outside("data.bin", 4), product(listed), in_a_node) == 1
    assert copies(product(A), product(B), product(LATE_CHANGE), product(B, "other")) == 3


def test_missing_data_is_the_same_only_in_the_same_place(cli, copies, write, tmp_path):
    assert copies(outside("absent"), outside("absent", name="other")) == 1
    assert copies(outside("absent"), outside("absent", BYTES), outside("elsewhere")) == 3
    (tmp_path / "tuned").mkdir()
    paths = [write(outside("absent"), name) for name in ("model.onnx", "tuned/model.onnx")]
    assert constant_bytes(cli, *paths, "--dim=n=1") == 2 * BYTES


def test_folded_weights_are_the_same_if_they_are_made_alike(copies):
    def folded(weight, op="Elu", **attributes):
        return product(weight, before=[node(op, "w", "t", **attributes)])

    assert copies(folded(A, alpha=1.0), folded(A, alpha=1.0)) == 1
    assert copies(folded(A, alpha=1.0), folded(A, alpha=2.0), folded(B, alpha=1.0), folded(A, "Abs")) == 4
    assert copies(folded(A, "Identity"), product(A)) == 1


def test_the_outputs_of_one_fold_differ(cli, sizer):
    nodes = [node("Split", "w", "a b"), node("Add", "x a", "s"), node("Add", "s b", "y")]
    dumped = json.loads(cli("dump", sizer.path(model(nodes, {"x": [1]}, "y", {"w": A}))).stdout)
    assert len({buffer["identity"] for buffer in dumped["buffers"] if buffer["name"] in "ab"}) == 2


def test_buckets_share_a_folded_constant_only_if_its_value_is_the_same(cli, sizer):
    nodes = [
        node("Shape", "x", "length", start=1, end=2),
        node("Cast", "length", "real", to=FLOAT),
        node("Mul", "w real", "t"),
        node("Add", "x t", "y"),
    ]
    path = sizer.path(model(nodes, {"x": ["batch", "seq", 1, 1]}, "y", {"w": A[:, :3]}))
    assert constant_bytes(cli, path, "--dim=batch=1,2", "--dim=seq=4") == 4 * SIDE * 3
    assert constant_bytes(cli, path, "--dim=batch=1,2", "--dim=seq=4,8") == 2 * 4 * SIDE * 3


def test_tasks_do_not_read_a_folded_output_that_buckets_share_by_name(cli, sizer):
    nodes = [node("Shape", "x", "s"), node("Cast", "s", "length", to=FLOAT), node("Mul", "x length", "y")]
    path = sizer.path(model(nodes, {"x": ["seq"]}, "y length"))
    assert constant_bytes(cli, path, "--dim=seq=4,8") == 2 * 4


def test_stored_plans_share_by_content_with_each_other_and_with_models(cli, write, tmp_path):
    source = write(product(A), "model.onnx")
    copy = shutil.copy(source, tmp_path / "copy.onnx")
    plans = [tmp_path / f"{i}.swg" for i in range(3)]
    for i, path in enumerate([source, copy, write(product(LATE_CHANGE), "tuned.onnx")]):
        cli("build", path, f"--dim=n={i + 1}", "-o", plans[i])
    assert constant_bytes(cli, *plans[:2]) == constant_bytes(cli, plans[1], source, "--dim=n=1") == BYTES
    assert constant_bytes(cli, *plans) == 2 * BYTES


def test_weights_are_read_only_where_they_may_be_equal(cli, write):
    write(A.tobytes() + B.tobytes(), "data.bin")
    both = {name: external(name, "data.bin", [SIDE, SIDE], FLOAT, i * BYTES) for i, name in enumerate("ab")}
    layers = model([node("MatMul", "x a", "h"), node("MatMul", "h b", "y")], {"x": ["n", SIDE]}, "y", both)
    prefill, decode = write(layers, "prefill.onnx"), write(layers, "decode.onnx")
    one, same, other = (write(product(weight), f"{i}.onnx") for i, weight in enumerate([A, A, B]))
    for unread in ([one], [prefill], [prefill, decode], [one, other]):
        assert bytes_read(cli, "size", *unread, "--dim=n=1,2") < BYTES / 2
    assert bytes_read(cli, "fit", one, "--vary=n", "--budget=1GiB") < BYTES / 2
    assert bytes_read(cli, "diff", one, same, "--dim=n=1") < BYTES / 2
    assert 2 * BYTES < bytes_read(cli, "size", one, same, "--dim=n=1,2,3") < 2.5 * BYTES


def test_a_tensor_has_the_module_that_pytorch_recorded(cli, sizer):
    def scoped(made, scopes):
        # Field 9 of a node, which older packages do not know.
        entry = type(external("", "", []).external_data[0])(key="pkg.torch.onnx.name_scopes", value=scopes)
        made.MergeFromString(b"\x4a" + bytes([entry.ByteSize()]) + entry.SerializeToString())
        return made

    nodes = [
        scoped(node("MatMul", "x val_1", "h"), "['', 'layers.0', 'layers.0.up', 'linear']"),
        scoped(node("Relu", "h", "r"), "['', 'relu']"),
        scoped(node("Relu", "r", "y"), "not a list'"),
    ]
    dumped = json.loads(cli("dump", sizer.path(model(nodes, {"x": [1, SIDE]}, "y", {"val_1": A}))).stdout)
    modules = {buffer["name"]: buffer["module"] for buffer in dumped["buffers"] if "module" in buffer}
    assert modules == {"val_1": "layers.0.up", "h": "layers.0.up"}
