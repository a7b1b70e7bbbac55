import subprocess
import sys
from pathlib import Path

import pytest

from tests.onnx.models import tensor

TEST_DATA = Path("/usr/share/libonnx-testdata/data")


class Sizer:
    """Runs the command line on a model's bytes."""

    def __init__(self, cli, write):
        self.cli = cli
        self.write = write

    def path(self, model):
        return self.write(model, "model.onnx")

    def tensors(self, model, *options):
        return {entry["name"]: entry for entry in self.cli.json("tensors", self.path(model), *options)["tensors"]}

    def sizes(self, model, *options):
        return self.cli.json("size", self.path(model), *options)["graphs"][0]

    def warnings(self, model, *options):
        return self.cli("size", self.path(model), *options).stderr

    def refusal(self, model, *options):
        return self.cli.refusal("size", self.path(model), *options)


@pytest.fixture
def sizer(cli, write):
    return Sizer(cli, write)


@pytest.fixture
def samples(write, tmp_path):
    """Saves a sample of each input that is named, and gives the option that passes them."""

    def save(**values):
        for index, (name, value) in enumerate(values.items()):
            write(tensor(name, value).SerializeToString(), f"input_{index}.pb")
        return ["--inputs", tmp_path]

    return save


@pytest.fixture
def run_standard_tests(cli, root):
    """Runs a script of bench/ on the standard's own tests. It must pass, and its output is returned."""
    if not TEST_DATA.is_dir():
        pytest.skip("libonnx-testdata is not installed")

    def run(script):
        folders = [TEST_DATA / name for name in ("node", "pytorch-converted", "pytorch-operator", "simple")]
        command = [sys.executable, root / "bench" / script, "--slotwise", cli.path, *folders]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run
