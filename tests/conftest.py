"""Fixtures for the tests that drive the built command line, and the choice of suite.

A test that needs a package of scripts/frameworks-requirements.txt is marked `@pytest.mark.frameworks`. A file with the
line `pytestmark = pytest.mark.frameworks` may import such packages at its top, as no other suite imports it.
"""

import json
import os
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("SLOTWISE_BUILD", ROOT / "build")).resolve()
CORPUS = Path(os.environ.get("SLOTWISE_CORPUS", ROOT.parent / "shared"))
HAS_FRAMEWORKS = any(find_spec(name) for name in ("torch", "onnxruntime"))
# PoCL compiles slowly, so all tests share its cache.
os.environ.setdefault("POCL_CACHE_DIR", str(BUILD / "pocl-cache"))
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def pytest_configure(config):
    if not HAS_FRAMEWORKS and not config.option.markexpr:
        config.option.markexpr = "not frameworks"


def pytest_ignore_collect(collection_path, config):
    """Each suite leaves out the files that are wholly the other's, whose imports may need the other's packages."""
    if config.option.markexpr == "not frameworks" and collection_path.match("test_*.py"):
        return "\npytestmark = pytest.mark.frameworks\n" in collection_path.read_text() or None
    if config.option.markexpr == "frameworks" and collection_path.match("test_*.py"):
        return "pytest.mark.frameworks" not in collection_path.read_text() or None
    return None


class Cli:
    path = BUILD / "slotwise"

    def __call__(self, *args, expect=0, **options):
        """Runs the command and checks its exit status, unless `expect` is None."""
        done = subprocess.run(
            [self.path, *map(str, args)], capture_output=True, text=True, timeout=240, check=False, **options
        )
        assert expect is None or done.returncode == expect, f"exit {done.returncode}: {done.stderr}"
        return done

    def json(self, *args, expect=0):
        return json.loads(self(*args, "--json", expect=expect).stdout)

    def refusal(self, *args, expect=2, **options):
        """The message of a command that must fail and print no result."""
        done = self(*args, expect=expect, **options)
        assert done.stdout == ""
        return done.stderr


@pytest.fixture(scope="session")
def cli():
    return Cli()


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def build():
    return BUILD


def find_corpus():
    if not (CORPUS / "onnx").is_dir():
        pytest.skip("no corpus; set SLOTWISE_CORPUS")
    return CORPUS


@pytest.fixture(scope="session")
def corpus():
    return find_corpus()


@pytest.fixture(scope="session")
def faults(build):
    """An environment in which calls fail. cli/preload/faults.c lists the settings."""

    def environment(**settings):
        asked = {f"FAULT_{name.upper()}": str(value) for name, value in settings.items()}
        return os.environ | asked | {"LD_PRELOAD": str(build / "tests/libcli_faults.so")}

    return environment


@pytest.fixture
def write(tmp_path):
    """Saves bytes, text or a JSON value in the test's folder, and gives the path."""

    def save(content, name="input"):
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
