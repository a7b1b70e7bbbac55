"""Running a model leaves OpenBLAS as its host would have had it."""

import json
import os
import resource
import subprocess
import sys

import pytest

PROCESSORS = len(os.sched_getaffinity(0))


@pytest.fixture
def host(build, root):
    def run(*words, mib=None, **variables):
        def limit():
            if mib is not None:
                resource.setrlimit(resource.RLIMIT_AS, (mib << 20, mib << 20))

        golden = root / "tests/onnx/golden/resnet"
        command = [build / "tests/blas_host", golden / "model.onnx", golden / "test_data_set_0", *map(str, words)]
        return subprocess.run(
            command, capture_output=True, text=True, timeout=120, check=False, preexec_fn=limit, env=variables
        )

    return run


def left_alone(threads):
    return {"threads": threads, "processors": PROCESSORS, "variable": 0, "failed_children": 0, "kept_signal": 1}


@pytest.fixture(scope="module")
def default_threads():
    script = "import ctypes; print(ctypes.CDLL('libopenblas.so.0').openblas_get_num_threads())"
    return int(subprocess.check_output([sys.executable, "-c", script], env={}))


@pytest.mark.parametrize("threads", [1, 2, 3])
def test_the_count_that_the_host_has_set_is_kept(host, threads):
    assert json.loads(host(threads, HOST_FORKS="1").stdout) == left_alone(threads)


@pytest.mark.parametrize("options", [{}, {"mib": 1 << 20}, {"HOST_FORKS": "1"}])
def test_a_host_that_comes_later_finds_the_default_count_and_keeps_its_signals(host, default_threads, options):
    assert json.loads(host(**options).stdout) == left_alone(default_threads)


def test_a_host_under_any_memory_limit_can_exit(host):
    results = [host(mib=mib) for mib in range(96, 1200, 24)]
    assert {done.returncode for done in results} == {0, 2}
    assert all(json.loads(done.stdout)["processors"] == PROCESSORS for done in results if done.returncode == 0)
