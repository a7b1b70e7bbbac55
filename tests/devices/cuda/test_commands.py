"""The command line, the benchmark and scripts/gpu-check, with the double in the driver's place."""

import os
import subprocess
import tarfile

import pytest


@pytest.fixture
def on_double(build):
    return {**os.environ, "LD_LIBRARY_PATH": str(build / "tests/cuda-double")}


@pytest.fixture
def model(root):
    return [root / "examples/model.onnx", "--dim", "batch=1,3,8"]


@pytest.fixture
def no_driver(write, monkeypatch):
    """A file that cannot be loaded hides the machine's own driver."""
    monkeypatch.setenv("LD_LIBRARY_PATH", str(write(b"", "libcuda.so.1").parent))


@pytest.mark.parametrize("replays", [0, 7])
@pytest.mark.parametrize("mode", ["tight", "parallel"])
def test_run_gives_the_simulators_report(cli, on_double, model, mode, replays):
    command = ["run", *model, "--json", "--mode", mode, "--replays", replays]
    expected = cli(*command).stdout
    assert '"checksum"' in expected
    for seed in "123":
        assert cli(*command, "--device", "cuda", env={**on_double, "CUDA_DOUBLE_SEED": seed}).stdout == expected


def test_without_a_driver_it_says_so(cli, model, no_driver):
    for command in ["run", "admit"]:
        assert "there is no CUDA driver" in cli.refusal(command, *model, "--device", "cuda")


def test_without_a_gpu_it_says_so(cli, on_double, model):
    done = cli("run", *model, "--device", "cuda", env={**on_double, "CUDA_VISIBLE_DEVICES": "-1"}, expect=2)
    assert "CUDA_ERROR_NO_DEVICE" in done.stderr
    assert done.stdout == ""


def test_admit_asks_the_gpu(cli, on_double, write):
    for arch, expect in [("sm_90", 0), ("sm_75", 1)]:
        graph = write({"slotwise": 1, "requires": {"arch": [arch], "runtimes": ["cuda"]}, "buffers": [], "tasks": []})
        assert "test double" in cli("admit", graph, "--device", "cuda", env=on_double, expect=expect).stdout


@pytest.fixture(scope="module")
def bundle(root, build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle")
    command = [root / "scripts/gpu-check", "--bundle", folder / "check.tar.gz", "--from", build]
    subprocess.run(command, check=True, timeout=240)
    with tarfile.open(folder / "check.tar.gz") as archive:
        archive.extractall(folder)
    return folder / "slotwise-gpu-check"


def gpu_check(bundle, *args):
    return subprocess.run([bundle / "gpu-check", *args], capture_output=True, text=True, timeout=240, check=False)


def test_the_bundle_runs_the_suite_and_the_benchmark_away_from_the_tree(bundle):
    done = gpu_check(bundle, "--double")
    assert done.returncode == 0, done.stdout + done.stderr
    for step in ["conformance_replay gpu_conditional", "cuda_rules gpu", "checksums", "benchmark"]:
        assert f"passed   {step}\n" in done.stdout
    assert "one cuMemAllocAsync graph per bucket" in done.stdout
    assert "no GPU was used" in done.stdout


def test_the_bundle_does_not_pass_without_a_driver(bundle, no_driver):
    done = gpu_check(bundle)
    assert done.returncode == 2
    assert "there is no CUDA driver" in done.stderr
