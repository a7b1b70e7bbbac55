"""Our declarations against ONNX Runtime's real header, and the hook under its C++ interface."""

import subprocess
from pathlib import Path

import onnxruntime
import pytest

pytestmark = pytest.mark.frameworks


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def headers(root):
    done = run(root / "scripts/onnxruntime-headers")
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def check_declarations(root, headers, folder):
    includes = [f"-I{path}" for path in (folder, root, root / "include", headers)]
    built = run(
        "cc", "-DREQUIRE_RUNTIME", *includes, root / "tests/replay/runtime/declarations.c", "-o", folder / "check"
    )
    return run(folder / "check") if built.returncode == 0 else built


def test_every_declaration_is_the_runtimes(root, headers, tmp_path):
    done = check_declarations(root, headers, tmp_path)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("right", "wrong", "named"),
    [
        ("RegisterAllocator, 176", "RegisterAllocator, 175", '"RegisterAllocator"'),
        ("(int, int, struct", "(int, long, struct", '"CreateCpuMemoryInfo"'),
        ("OrtMemTypeCPUOutput, -1", "OrtMemTypeCPUOutput, -2", '"OrtMemTypeCPUOutput"'),
        ("uint32_t version;", "uint32_t version; void *other;", '"Alloc"'),
        ("use_env_allocators", "use_env_allocator", ""),
    ],
)
def test_a_wrong_declaration_is_caught(root, headers, tmp_path, right, wrong, named):
    path = Path("replay/onnxruntime/api.h")
    (tmp_path / path.parent).mkdir(parents=True)
    (tmp_path / path).write_text((root / path).read_text().replace(right, wrong))
    done = check_declarations(root, headers, tmp_path)
    assert done.returncode != 0
    assert named in done.stderr


def test_the_hook_a_session_and_its_outputs_may_go_in_any_order(root, build, headers, tmp_path):
    runtime = next(Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so.*"))
    (tmp_path / "libonnxruntime.so.1").symlink_to(runtime)
    libraries = [runtime, f"-L{build}/lib", "-lslotwise_replay", f"-Wl,-rpath,{build}/lib:{tmp_path}"]
    source = root / "tests/replay/runtime/lifetimes.cpp"
    built = run("g++", "-std=c++17", f"-I{root}/include", f"-I{headers}", source, *libraries, "-o", tmp_path / "test")
    assert built.returncode == 0, built.stderr
    done = run(tmp_path / "test", root / "examples/model.onnx")
    assert done.returncode == 0, done.stdout + done.stderr
