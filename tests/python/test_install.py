"""Installs the package as a user does, outside the checkout. It needs pip's registry for the build's back end."""

import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.conftest import ROOT

pytestmark = pytest.mark.frameworks

ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
ENVIRONMENT["PIP_CONSTRAINT"] = str(ROOT / "scripts/frameworks-requirements.txt")  # pins the build's back end


def run(*command, expect=0, cwd="/", **variables):
    done = subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=ENVIRONMENT | variables, timeout=900)
    assert done.returncode == expect, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    """Its bin folder. NumPy is left out: sizing a file must work without."""
    folder = tmp_path_factory.mktemp("venv")
    run(sys.executable, "-m", "venv", folder)
    return folder / "bin"


@pytest.fixture(scope="module")
def url(root, tmp_path_factory):
    """Of a repository that holds the working tree, committed or not."""
    folder = tmp_path_factory.mktemp("repository")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    run(*git, "init", folder)
    run(*git, f"--git-dir={folder}/.git", f"--work-tree={root}", "add", "--all", cwd=root)
    run(*git, "commit", "--message=snapshot", cwd=folder)
    return f"git+file://{folder}"


def test_from_a_git_url_to_a_wheel_to_a_sized_model(cli, root, venv, url, tmp_path):
    # Optimising takes most of the build's time, and is not what is tested here.
    run(venv / "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, url, CMAKE_ARGS="-DCMAKE_C_FLAGS_RELEASE=-O0")
    (wheel,) = tmp_path.glob("slotwise-*-py3-none-*.whl")
    assert "slotwise/py.typed" in zipfile.ZipFile(wheel).namelist()
    run(venv / "pip", "install", "--no-deps", "--no-index", wheel)

    model = shutil.copy(root / "examples/model.onnx", tmp_path)
    args = ["size", model, "--dim", "batch=4"]
    expected = cli.json(*args)
    assert json.loads(run(venv / "slotwise", *args, "--json")) == expected
    assert json.loads(run(venv / "python", "-m", "slotwise", *args, "--json")) == expected
    script = f"import slotwise; print(slotwise.run(slotwise.load({model!r}, dims=dict(batch=4))).allocated_bytes)"
    assert int(run(venv / "python", "-c", script)) == expected["slot"]["total_bytes"]

    small, planned = str(root / "examples/model.tflite"), tmp_path / "planned.tflite"
    cli("embed", small, "--kernels", "tflm-cmsis-nn", "-o", planned)
    script = f"import slotwise; print(slotwise.embed({small!r}, kernels='tflm-cmsis-nn').model.hex())"
    assert bytes.fromhex(run(venv / "python", "-c", script)) == planned.read_bytes()

    (native,) = venv.parent.glob("lib/*/site-packages/slotwise/_bin")
    script = (
        f"import numpy, slotwise.onnxruntime; session = slotwise.onnxruntime.InferenceSession({model!r});"
        "session.run(None, dict(image=numpy.ones((1, 3, 32, 32), 'float32'))); assert session.slot_bytes > 0"
    )
    run(sys.executable, "-c", script, PYTHONPATH=str(native.parent.parent))
    for binary in ("slotwise", "libslotwise_python.so"):
        outside = [line.split()[0] for line in run("ldd", native / binary).splitlines() if str(native) not in line]
        assert {name.partition(".so")[0] for name in outside if name.startswith("lib")} <= {"libc", "libm", "libz"}


def test_missing_packages_are_named(venv, url, tmp_path):
    hidden = {"PKG_CONFIG_LIBDIR": str(tmp_path), "PKG_CONFIG_PATH": ""}
    said = run(venv / "pip", "install", "--no-deps", "--force-reinstall", url, expect=1, **hidden)
    (command,) = [line for line in said.splitlines() if "sudo apt-get install" in line]
    assert {"gcc", "pkg-config", "libxxhash-dev", "libyajl-dev"} <= set(command.split())
