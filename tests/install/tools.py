import os
import subprocess

from tests.docs.pages import BLOCKS

PROGRAM = next(block.text for block in BLOCKS if block.notes.get("file") == "heap.c")
# Each library, by its part's name, with a function that only it defines.
PARTS = {
    "slotwise": "sw_plan_create",
    "sim": "sw_sim_create",
    "cuda": "sw_cuda_create",
    "opencl": "sw_opencl_create",
    "chooser": "sw_chooser_open",
    "witness": "sw_witness_run",
    "onnx": "sw_onnx_graph",
    "replay": "sw_replay_create",
    "formats": "sw_source_open",
    "workload": "sw_workload_report",
    "admission": "sw_admit",
}


def module_of(part):
    return part if part == "slotwise" else f"slotwise_{part}"


def run(*command, cwd=None, expect=0, **environment):
    """Standard output; standard error too if the command is expected to fail."""
    done = subprocess.run(
        [*map(str, command)], cwd=cwd, env={**os.environ, **environment}, capture_output=True, text=True, check=False
    )
    assert done.returncode == expect, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout + (done.stderr if expect else "")


def configure(folder, text, *options, expect=0, **environment):
    (folder / "CMakeLists.txt").write_text(text)
    return run("cmake", "-S", folder, "-B", folder / "build", "-G", "Ninja", *options, expect=expect, **environment)


def needed(binary):
    """The shared libraries that it names, without their versions."""
    lines = run("objdump", "-p", binary).splitlines()
    return {line.split()[1].split(".so")[0] for line in lines if line.split()[:1] == ["NEEDED"]}
