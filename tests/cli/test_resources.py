"""A command that lacks memory, loses its input or is asked for too much says so, and prints no part of a result."""

import os
import resource
import subprocess

import numpy as np
import pytest

from onnx import TensorProto, helper, numpy_helper

GRAPH, MODEL, BINARY = "examples/mlp.json", "examples/model.onnx", "tests/admission/fixtures/zstd.fatbin"
COMMANDS = [
    f"size {GRAPH}",
    f"tensors {GRAPH}",
    f"verify {MODEL} --dim=batch=1,2",
    "plan tests/fuzz/corpus/csv/plain.csv.gz",
    f"build {GRAPH} -o /dev/null",
    "dump tests/formats/ring.json",
    f"report {GRAPH} -o -",
    f"run {GRAPH} --replays=2",
    f"fit {MODEL} --vary=batch --budget=200KiB",
    f"admit {GRAPH} --device=t4 --code={BINARY}",
    f"kernels {BINARY}",
    "ops",
]
LOADER_FAILED = 127
# The libraries' own tests fail each of their allocations. The command's come first and last.
FIRST, LAST, STRIDE = 10, 60, 23


def is_refused(done, whole):
    """Or else it gave the whole result."""
    if (done.returncode, done.stdout) == (whole.returncode, whole.stdout):
        return False
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    assert "memory" in done.stderr or "cannot start a thread" in done.stderr
    return True


@pytest.mark.parametrize("words", COMMANDS)
def test_an_allocation_that_fails(cli, root, faults, tmp_path, words):
    def run(**settings):
        return cli(*words.split(), cwd=root, expect=None, env=faults(**settings))

    whole = run(count_file=tmp_path / "count")
    count = int((tmp_path / "count").read_text())
    chosen = [n for n in range(1, count + 1) if n <= FIRST or n > count - LAST or n % STRIDE == 0]
    assert whole.returncode in (0, 1)
    assert sum(is_refused(run(allocation=n, persists=n % 2), whole) for n in chosen) > FIRST


@pytest.mark.parametrize("words", COMMANDS)
def test_an_address_space_that_grows_until_it_is_enough(cli, root, words):
    whole, size, refusals = cli(*words.split(), cwd=root, expect=None), 3 << 20, 0
    while size < 1 << 34:
        with_limit = {"preexec_fn": lambda size=size: resource.setrlimit(resource.RLIMIT_AS, (size, size))}
        done = cli(*words.split(), cwd=root, expect=None, **with_limit)
        started = done.returncode != LOADER_FAILED and (refusals > 0 or done.returncode >= 0)
        if started and not is_refused(done, whole):
            break
        refusals += started
        size += size // 8 if refusals > 20 else 64 << 10
    assert refusals > 0 and size < 1 << 34


def test_a_line_that_cannot_be_made_whole_is_an_error(cli, write, faults, tmp_path):
    path = write(f".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry {'k' * 9999}() {{ ret; }}\n")
    whole = cli("kernels", path, env=faults(count_file=tmp_path / "count"))
    assert "k" * 9999 in whole.stdout
    for n in range(1, int((tmp_path / "count").read_text()) + 1):
        done = cli("kernels", path, env=faults(allocation=n), expect=None)
        assert done.returncode == 2 or done.stdout == whole.stdout


@pytest.mark.parametrize("truncated", [False, True])
def test_a_model_that_is_truncated_while_it_is_open(cli, write, tmp_path, truncated):
    x, y = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch", 4]), helper.make_empty_tensor_value_info("y")
    shape = numpy_helper.from_array(np.array([-1, 2]), "shape")
    graph = helper.make_graph([helper.make_node("Reshape", ["x", "shape"], ["y"])], "g", [x], [y], [shape])
    model, pipe = write(helper.make_model(graph).SerializeToString()), tmp_path / "pipe"
    os.mkfifo(pipe)
    command = [cli.path, "size", model, pipe, "--dim=batch=1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        with pipe.open("w") as second:  # which waits until the command has opened the model and reached the pipe
            if truncated:
                os.truncate(model, 0)
            second.write("id,lower,upper,size\n")
        printed, said = process.communicate(timeout=240)
    assert (process.returncode, printed == "", "was truncated" in said) == (2 * truncated, truncated, truncated)


def values(count):
    return ",".join(map(str, range(1, count + 1)))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["tensors", MODEL, f"--dim=batch={values(4096)}"], "takes one graph, and these options make 4096"),
        (["tensors", MODEL, f"--dim=batch={values(4097)}"], "more than 4096 graphs"),
        (["size", MODEL, *["--bucket=batch=1"] * 4097], "more than 4096 graphs"),
        (["size", MODEL, f"--dim=batch={2**62}"], "overflow"),
        (["size", MODEL, f"--dim=batch={2**64}"], "overflows 64 bits"),
        (["size", MODEL, f"--shape=image={values(65)}"], "more than 64 axes"),
        (["size", GRAPH, "--align=2GiB"], "from 1 to 1073741824"),
        (["run", GRAPH, f"--replays={2**32}"], "above 4294967295"),
        (["fit", MODEL, "--vary=batch", "--budget=1GB", f"--step={2**63}"], "no value to try"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_asking_for_too_much(cli, root, words, message):
    assert message in cli.refusal(*words, cwd=root)
