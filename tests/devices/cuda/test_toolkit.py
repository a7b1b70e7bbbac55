"""Our declarations and our PTX, against NVIDIA's toolkit from PyPI."""

import re
import shutil
import subprocess
from importlib.metadata import distribution
from pathlib import Path

import pytest

ARCHS = [75, 80, 86, 87, 89, 90, 100, 103, 110, 120]
PTX_FILES = ["devices/cuda/kernels/slot.ptx", "devices/cuda/kernels/conditional.ptx", "tests/devices/cuda/kernels.ptx"]


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def toolkit():
    return Path(distribution("nvidia-cuda-nvcc").locate_file("nvidia/cu13"))


def check_declarations(root, toolkit, *first):
    includes = [f"-I{folder}" for folder in [*first, root, root / "include", toolkit / "include"]]
    return run(
        "cc",
        "-std=c11",
        "-fsyntax-only",
        "-DREQUIRE_TOOLKIT",
        *includes,
        root / "tests/devices/cuda/toolkit/declarations.c",
    )


@pytest.mark.frameworks
def test_every_prototype_constant_and_layout_is_the_toolkits(root, toolkit):
    done = check_declarations(root, toolkit)
    assert done.returncode == 0, done.stderr


@pytest.mark.frameworks
@pytest.mark.parametrize(
    ("right", "wrong", "named"),
    [
        ("(cu_address *, size_t))", "(cu_address *, unsigned))", "cuMemAlloc"),
        ("cuGraphAddNode, 12020", "cuGraphAddNode, 12030", "cuGraphAddNode"),
        ("CU_EVENT_DISABLE_TIMING, 2", "CU_EVENT_DISABLE_TIMING, 1", "CU_EVENT_DISABLE_TIMING"),
        ("reserved1[26]", "reserved1[25]", "CUgraphNodeParams"),
        ("(cu_stream)0x1", "(cu_stream)0x2", "CU_STREAM_LEGACY"),
    ],
)
def test_a_wrong_declaration_is_caught(root, toolkit, tmp_path, right, wrong, named):
    (tmp_path / "devices/cuda").mkdir(parents=True)
    (tmp_path / "devices/cuda/driver_api.h").write_text(
        (root / "devices/cuda/driver_api.h").read_text().replace(right, wrong)
    )
    done = check_declarations(root, toolkit, tmp_path)
    assert done.returncode != 0
    assert named in done.stderr


@pytest.mark.frameworks
def test_every_error_that_the_toolkit_says_ruins_a_context_is_listed(root, toolkit):
    errors = re.findall(
        r"/\*\*((?:(?!\*/).)*)\*/\s*(CUDA_ERROR_\w+)", (toolkit / "include/cuda.h").read_text(), re.DOTALL
    )
    theirs = {name for words, name in errors if re.search(r"relaunched|must[\s*]+be[\s*]+destroyed", words)}
    listed = (root / "devices/cuda/driver_api.h").read_text().split("#define SW_CU_RUINS")[1].split("\n\n")[0]
    ours = set(re.findall(r"CUDA_ERROR_\w+", listed))
    assert theirs == ours - {"CUDA_ERROR_ECC_UNCORRECTABLE", "CUDA_ERROR_NVLINK_UNCORRECTABLE"}


@pytest.mark.frameworks
@pytest.mark.parametrize("arch", ARCHS)
def test_ptxas_accepts_the_ptx_and_needs_no_stack(root, toolkit, tmp_path, arch):
    ptxas = toolkit / "bin/ptxas"
    for path in PTX_FILES:
        done = run(ptxas, f"-arch=sm_{arch}", "--warning-as-error", "-v", root / path, "-o", tmp_path / "out.cubin")
        assert done.returncode == 0, done.stderr
        # The driver would reserve a stack frame for every thread that the GPU can hold.
        assert set(re.findall(r"(\d+) bytes stack frame", done.stderr)) == {"0"}


@pytest.mark.parametrize("path", PTX_FILES)
def test_the_ptx_asks_for_no_more_than_the_oldest_driver_has(root, path):
    text = (root / path).read_text()
    assert float(re.search(r"^\.version (\S+)", text, re.MULTILINE)[1]) <= 8.0
    assert "\n.target sm_75\n" in text


def test_the_ptx_is_built_from_the_present_sources(root):
    if not shutil.which("clang-14"):
        pytest.skip("the PTX is clang-14's, and another version writes other text")
    done = run("env", "CLANG=clang-14", root / "scripts/build-ptx", "--check")
    assert done.returncode == 0, done.stderr
