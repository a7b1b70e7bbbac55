"""The command line, the serving example and the benchmark, on PoCL."""

import csv
import os
import subprocess

import pytest

POCL = "opencl:Portable Computing Language"
MODES = ["tight", "balanced", "parallel"]


@pytest.fixture
def model(root):
    return [root / "examples/model.onnx", "--dim", "batch=1,3,8"]


def check_run(cli, *words):
    expected = cli.json("run", *words)
    assert (expected["device_allocations"], expected["launch_allocations"]) == (2, 0)
    assert cli.json("run", *words, "--device", POCL) == expected


@pytest.mark.parametrize("replays", [0, 7])
@pytest.mark.parametrize("mode", MODES)
def test_run_gives_the_simulators_report(cli, model, mode, replays):
    check_run(cli, *model, "--mode", mode, "--replays", replays)


def test_the_smallest_case_of_each_corpus_model_in_turning_modes(cli, corpus):
    with (corpus / "onnx/cases.tsv").open() as file:
        cases = {case["model"]: case for case in reversed(list(csv.DictReader(file, delimiter="\t")))}
    largest = max(
        row["largest_allocation"] for row in cli.json("devices")["devices"] if "Portable" in str(row["platform"])
    )
    ran = 0
    for case in cases.values():
        words = corpus / "onnx" / case["model"], "--bucket", ",".join(case["dims"].split())
        if cli.json("size", *words)["total"]["bytes"] < largest / 2:
            check_run(cli, *words, "--mode", MODES[ran % 3], "--replays", ran % 2)
            ran += 1
    assert ran >= len(MODES)


def test_an_unsafe_plan_is_caught(cli, write):
    def pinned(offset):
        buffers = [{"name": "a", "bytes": 256, "offset": 0}, {"name": "b", "bytes": 256, "offset": offset}]
        tasks = [
            {"name": "make_a", "kernel": "k", "args": [{"out": "a"}]},
            {"name": "use_a", "kernel": "k", "args": [{"in": "a"}]},
            {"name": "make_b", "kernel": "k", "args": [{"out": "b"}], "after": ["make_a"]},
        ]
        return write({"slotwise": 1, "buffers": buffers, "tasks": tasks})

    check_run(cli, pinned(256), "--unverified")
    message = cli.refusal("run", pinned(0), "--unverified", "--device", POCL, expect=1)
    assert 'task "use_a" found buffer "a" overwritten' in message


def test_devices_lists_what_device_takes(cli, model):
    rows = cli.json("devices")["devices"]
    assert [row["device"] for row in rows[:3]] == ["sim", "cuda", "opencl:0"]
    pocl = next(row for row in rows if row["platform"] == "Portable Computing Language")
    assert pocl["usable"] and pocl["type"] == "cpu" and 0 < pocl["largest_allocation"] <= pocl["memory_bytes"]
    assert pocl["name"] in cli("devices").stdout
    assert pocl["name"] in cli("admit", *model, "--device", pocl["device"]).stdout
    assert pocl["name"] in cli.refusal("run", *model, "--device", "opencl:no such thing")
    assert 'did you mean "opencl"' in cli.refusal("run", *model, "--device", "opencI")
    assert "there are sim, cuda, opencl[:WHICH]" in cli.refusal("run", *model, "--device", "sim:0")


def test_admit_asks_the_device(cli, write):
    for requires, expect in [
        ({"runtimes": ["opencl"]}, 0),
        ({"runtimes": ["cuda"]}, 1),
        ({"memory_bytes": 1 << 60}, 1),
    ]:
        graph = write({"slotwise": 1, "requires": requires, "buffers": [], "tasks": []})
        cli("admit", graph, "--device", POCL, expect=expect)


C_KERNEL = "void scale(const float *x, float *y, float by) { for (int i = 0; i < 64; i++) y[i] = x[i] * by; }"
CL_KERNEL = """#include "shift.h"
__kernel void scale(__global const float *x, __global float *y, float by) {
    y[get_global_id(0)] = x[get_global_id(0)] * by + SHIFT;
}
"""


@pytest.fixture
def check(cli, write, tmp_path):
    """The words that check against data which the simulator recorded, but for the kernels."""
    launch = {"grid": [4, 1, 1], "block": [16, 1, 1]}
    kinds = {"x": "input", "h": "temp", "y": "output", "s": "state"}
    buffers = [
        {"name": name, "bytes": 256, "kind": kind, "dtype": "float", "shape": [64]} for name, kind in kinds.items()
    ]
    tasks = [
        {"name": to, "kernel": "scale", "launch": launch, "args": [{"in": source}, {"out": to}, {"f32": 3}]}
        for source, to in ["xh", "hy", "ys"]
    ]
    words = ["check", write({"slotwise": 1, "buffers": buffers, "tasks": tasks}), "--data", tmp_path / "data"]
    subprocess.run(["cc", "-shared", "-fPIC", write(C_KERNEL, "k.c"), "-o", tmp_path / "k.so"], check=True)
    cli(*words, "--kernels", tmp_path / "k.so", "--record")
    return [*words, "--device", POCL, "--kernels"]


def test_check_compares_with_the_simulators_data(cli, check, write):
    kernels = write("\ufeff" + CL_KERNEL, "k.cl")
    write("#define SHIFT 0", "shift.h")
    assert [(output["name"], output["ok"]) for output in cli.json(*check, kernels)["outputs"]] == [
        ("y", True),
        ("s", True),
    ]
    write("#define SHIFT 1", "shift.h")
    assert cli.json(*check, kernels, expect=1)["outputs"][0]["max_abs_error"] == pytest.approx(4, rel=1e-4)


def test_check_says_what_is_wrong_with_the_kernels(cli, check, write, root, tmp_path):
    write("", "shift.h")
    message = cli.refusal(*check, write(CL_KERNEL, "k.cl"))
    assert "k.cl:3:" in message and "SHIFT" in message
    assert "not OpenCL C source" in cli.refusal(*check, tmp_path / "k.so")
    assert "absent.cl" in cli.refusal(*check, tmp_path / "absent.cl")
    assert 'no kernel "scale"' in cli.refusal(*check, write("", "empty.cl"))
    assert "only on the simulator" in cli.refusal("check", root / "tests/onnx/golden/resnet", "--device", "opencl")


@pytest.mark.parametrize("missing", ["loader", "driver"])
def test_without_a_driver_it_says_what_to_install(cli, model, check, write, tmp_path, missing):
    """A file that cannot be loaded hides the machine's loader, and a folder with no .icd file its drivers."""
    write(b"", "libOpenCL.so.1")
    env = os.environ | {"LD_LIBRARY_PATH" if missing == "loader" else "OCL_ICD_VENDORS": str(tmp_path)}
    for words in [["run", *model, "--device", "opencl"], ["admit", *model, "--device", "opencl"], [*check, "k.cl"]]:
        message = cli.refusal(*words, env=env)
        assert "there is no OpenCL driver" in message
        assert "apt install pocl-opencl-icd ocl-icd-libopencl1" in message
    assert "opencl cannot be used: there is no OpenCL driver" in cli("devices", env=env).stdout


def test_the_serving_example_gives_the_simulators_tokens(root, build):
    simulated, real = (
        subprocess.run([build / "examples" / name], cwd=root, capture_output=True, text=True, check=True).stdout
        for name in ["example_serve", "example_serve_opencl"]
    )
    assert "replayed" in simulated
    assert real == simulated


def test_the_benchmark_agrees_with_its_peer(build):
    command = [build / "bench/opencl_buckets", "--device", POCL.partition(":")[2], "--width", "64", "--trials", "1"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    peer, slot, *_ = (int(line.split()[-2]) for line in done.stdout.splitlines() if line.endswith(" bytes"))
    assert slot < peer / 10


def test_gpu_check_rehearses_its_opencl_steps(root, build):
    command = [root / "scripts/gpu-check", "--pocl", "--from", build]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    for step in ["conformance_replay opencl", "opencl_kernels opencl", "opencl_checksums", "opencl_tokens"]:
        assert f"passed   {step}\n" in done.stdout
    assert "one slot, replayed" in done.stdout
    assert "no GPU was used" in done.stdout
