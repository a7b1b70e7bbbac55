"""`check` with a user's kernels."""

import json
import signal
import subprocess

import numpy as np
import pytest

SOURCE = """
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/resource.h>
struct shape { int32_t count; float scale; int64_t padding[2]; };
void scale(const float *x, float *y, struct shape shape, float shift) {
    for (int i = 0; i < shape.count + EXTRA; i++) y[i] = x[i % shape.count] * shape.scale + shift + (float)(SKEW);
}
static int fill_disk(void (*on_full)(int)) {
    signal(SIGXFSZ, on_full);
    return setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) | setrlimit(RLIMIT_FSIZE, &(struct rlimit){9, 9});
}
const char tally_signature[] = "int(ptr)";
int tally(int32_t *calls) { ++*calls; return RESULT; }
void *needs_libc(void) { return malloc(1); }
"""
GRAPH = {
    "slotwise": 1,
    "scalars": [{"name": "shift", "type": "f32"}],
    "buffers": [
        {"name": "../x", "bytes": 16, "kind": "input"},
        {"name": "y", "bytes": 16, "kind": "output"},
        {"name": "calls", "bytes": 4, "kind": "state", "dtype": "int32", "shape": [1]},
    ],
    "tasks": [
        {
            "name": "double",
            "kernel": "scale",
            "args": [{"in": "../x"}, {"out": "y"}, {"blob": "0400000000000040" + "00" * 16}, {"scalar": "shift"}],
        },
        {"name": "note", "kernel": "tally", "args": [{"inout": "calls"}]},
    ],
}


@pytest.fixture
def check(cli, write, tmp_path):
    """Compiles the kernels with some faults, and checks them against outputs that numpy computed."""
    data = tmp_path / "data"
    data.mkdir()
    x = np.array([1, 2, 3, 4], np.float32)
    x.tofile(data / "..%2Fx.bin")
    np.float32(0.5).tofile(data / "shift@scalar.bin")
    (x * 2 + 0.5).tofile(data / "y.bin")
    np.int32(6).tofile(data / "calls.bin")
    np.int32(7).tofile(data / "calls@after.bin")

    def run(*words, expect=0, graph=GRAPH, **faults):
        defines = [f"-D{name}={value}" for name, value in ({"EXTRA": 0, "SKEW": 0, "RESULT": 0} | faults).items()]
        subprocess.run(["cc", "-shared", "-fPIC", *defines, write(SOURCE, "k.c"), "-o", tmp_path / "k.so"], check=True)
        return cli("check", write(graph), "--kernels", "k.so", "--data", data, *words, expect=expect, cwd=tmp_path)

    run.data = data
    return run


def test_right_kernels_pass(check):
    assert '"ok": true' in check("--json").stdout
    host_data = GRAPH | {"requires": {"host_tensor_data": True}}
    assert "only program mode" in check(graph=host_data).stderr


def test_untyped_bytes_match_exactly_unless_a_tolerance_is_given(check):
    assert 'output "y": byte 0' in check(SKEW="1e-5", expect=1).stderr
    check("--atol", "1e-4", SKEW="1e-5")
    done = check("--atol", "1e-4", "--json", SKEW="0.25", expect=1)
    assert "element 0 is 2.75, not 2.5" in done.stderr
    assert '"max_abs_error": 0.25' in done.stdout
    check("--atol", "1e30", SKEW="0.0/0.0", expect=1)


def test_integers_get_no_tolerance(check):
    np.int32(8).tofile(check.data / "calls@after.bin")
    assert "element 0 is 7, not 8" in check("--atol", "5", expect=1).stderr


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"RESULT": 3}, 'task "note" failed in kernel "tally": it returned 3'),
        ({"EXTRA": 1}, 'buffer "y": something wrote at offset 16'),
        ({"EXTRA": 2000}, 'of buffer "y", which has 16 bytes'),
        ({"RESULT": "(abort(), 0)"}, "a kernel aborted"),
        ({"RESULT": "raise(SIGFPE)"}, "arithmetic fault"),
        ({"RESULT": "raise(SIGILL)"}, "illegal instruction"),
        ({"RESULT": "raise(SIGBUS)"}, "bus error"),
        ({"RESULT": "raise(SIGFPE)", "SKEW": "raise(SIGFPE)"}, "arithmetic fault"),
    ],
)
def test_a_faulty_kernel_is_named_and_records_nothing(check, fault, message):
    (check.data / "y.bin").unlink()
    done = check("--record", "--json", expect=1, **fault)
    assert done.stderr.count(message) == 1
    result = json.loads(done.stdout)
    assert result["ok"] is False
    assert message in result["error"]
    assert not (check.data / "y.bin").exists()


@pytest.mark.parametrize(("on_full", "status"), [("SIG_IGN", 2), ("SIG_DFL", -signal.SIGXFSZ)], ids=["full", "killed"])
def test_a_recording_that_stops_inside_a_file_leaves_the_earlier_ones(check, unnamed_files, on_full, status):
    def files(pattern):
        return {path.name: path.read_bytes() for path in check.data.glob(pattern)}

    before = files("*.bin")
    done = check("--record", SKEW=1, RESULT=f"fill_disk({on_full})", expect=status)
    assert files("*.bin") == before
    assert ("y.bin: cannot write" in done.stderr) == (status == 2)
    assert files("*.tmp") == {}
    check("--record", SKEW=1)
    assert files("y.bin")["y.bin"] != before["y.bin"]


def test_an_unsafe_plan_is_a_failed_check(check):
    def pinned(offset):
        temps = [{"name": "a", "bytes": 4, "offset": 0}, {"name": "b", "bytes": 4, "offset": offset}]
        tasks = [{"name": name, "kernel": "tally", "args": [{"out": name}]} for name in "ab"]
        return GRAPH | {"buffers": GRAPH["buffers"] + temps, "tasks": GRAPH["tasks"] + tasks}

    result = json.loads(check("--json", graph=pinned(0), expect=1).stdout)
    assert (result["ok"], result["outputs"]) == (False, [])
    assert "unsafe plan" in result["error"]
    check(graph=pinned(256))


def test_missing_or_short_data(check):
    (check.data / "y.bin").write_bytes(b"short")
    assert "y.bin has 5 bytes, but the graph declares 16" in check(expect=2).stderr
    (check.data / "y.bin").unlink()
    assert "y.bin is missing; --record" in check(expect=2).stderr
    check("--record")
    assert np.fromfile(check.data / "y.bin", np.float32).tolist() == [2.5, 4.5, 6.5, 8.5]


def test_a_kernel_is_never_taken_from_the_librarys_dependencies(check):
    graph = GRAPH | {"tasks": [*GRAPH["tasks"], {"name": "t", "kernel": "abort", "args": []}]}
    assert 'no kernel "abort"' in check(graph=graph, expect=2).stderr


def test_the_example_records_into_a_new_folder(cli, root, build, tmp_path):
    words = ("check", root / "examples/mlp.json", "--data", tmp_path / "new/data", "--kernels")
    assert "cannot load kernels" in cli.refusal(*words, tmp_path / "absent.so")
    cli(*words, build / "examples/kernels.so", "--record")
    x, w, y = (np.fromfile(tmp_path / f"new/data/{name}.bin", np.float32) for name in "xwy")
    for _ in range(2):
        x = 0.75 * np.clip(w.reshape(64, 64) @ x, 0, 6) + 0.25 * np.clip(x, -1, 1)
    np.testing.assert_allclose(y, x, atol=1e-4)
    result = cli.json(*words, build / "examples/kernels.so", "--alias", "none", "--seed", 5)
    assert len(result["outputs"][0].pop("checksum")) == 16
    assert (
        result.pop("device_bytes") == cli.json("size", root / "examples/mlp.json", "--alias", "none")["total"]["bytes"]
    )
    assert result == {"ok": True, "outputs": [{"name": "y", "max_abs_error": 0, "ok": True}]}
