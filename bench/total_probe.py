"""One measurement for total.py, in this fresh process: total_probe.py PROBE ARGUMENT... prints bytes as JSON."""

import ctypes
import gc
import json
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

RUNS = 2  # ONNX Runtime plans its second run from what the first did


def status() -> dict[str, int]:
    lines = (line.split() for line in Path("/proc/self/status").read_text().splitlines())
    return {cells[0].rstrip(":"): int(cells[1]) * 1024 for cells in lines if cells[-1] == "kB"}


def settle() -> dict[str, int]:
    """Gives freed memory back to the system, and starts the peak again."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    return status()


def resident(load: Callable[[], Callable[[], Any]]) -> dict[str, int]:
    """Growth of the resident set. Pages of files, which here are the libraries' code, are left out."""
    start = settle()
    run = load()
    loading, loaded = status(), settle()
    for _ in range(RUNS):
        run()
    end = status()
    return {
        "loading": loading["VmHWM"] - loading["RssFile"] - start["RssAnon"],
        "loaded": loaded["RssAnon"] - start["RssAnon"],
        "running": end["VmHWM"] - end["RssFile"] - start["RssAnon"],
    }


def open_session(path: str, switches: Sequence[str], profile: str = "") -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_profiling, options.profile_file_prefix = bool(profile), profile
    options.enable_cpu_mem_arena = "no_arena" not in switches
    options.enable_mem_pattern = "no_arena" not in switches and not profile
    options.enable_mem_reuse = "no_reuse" not in switches
    if "no_prepacking" in switches:
        options.add_session_config_entry("session.disable_prepacking", "1")
    if "no_fusion" in switches:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(path, options)


def onnxruntime_resident(path: str, input_path: str, *switches: str) -> dict[str, Any]:
    def load() -> Callable[[], Any]:
        session, x = open_session(path, switches), np.load(input_path)
        return lambda: session.run(None, {"x": x})

    return resident(load)


def onnxruntime_count(path: str, input_path: str, *switches: str) -> dict[str, Any]:
    """From its profiler: the most that its tensors take after any node, and the operator that set the arena's peak."""
    with tempfile.TemporaryDirectory() as folder:
        session = open_session(path, switches, f"{folder}/profile")
        session.run(None, {"x": np.load(input_path)})
        nodes = [one["args"] for one in json.loads(Path(session.end_profiling()).read_text()) if one["cat"] == "Node"]
    before = int(nodes[0]["mem_bytes_requested_in_use"]) - int(nodes[0]["mem_requested_in_use_delta"])
    fullest = max(nodes, key=lambda node: int(node["mem_bytes_requested_in_use"]))
    return {
        "tensors": int(fullest["mem_bytes_requested_in_use"]) - before,
        "operator": max(nodes, key=lambda node: int(node["mem_in_use_peak"]))["op_name"],
    }


def eager_resident(name: str) -> dict[str, Any]:
    from total_models import Case

    Case(name)  # imports the model's code, which is no part of the figure
    return resident(lambda: Case(name).run)


def eager_count(name: str) -> dict[str, Any]:
    """What PyTorch's allocator hands out, and Slotwise's totals."""
    import slotwise.torch
    from torch_memory import measure
    from total_models import Case

    case = Case(name)
    traced = slotwise.size(slotwise.torch.trace(case.function, *case.arguments))
    exported = None if case.trains else slotwise.size(slotwise.torch.graph(case.export()))
    held = case.held_bytes()

    def run() -> None:
        for _ in range(RUNS):
            case.run()

    allocated = measure(run)
    return {
        "traced": traced.total.bytes,
        "traced_outputs": traced.total.output_bytes,
        "traced_arena": traced.total.slot_bytes - traced.heap_bytes,
        "exported": exported and exported.total.bytes,
        "undeclared": max((one.bytes for one in traced.undeclared_workspace), default=0),
        "peak": held + allocated.peak,
        "between_operators": held + allocated.between_operators,
        "operator": allocated.operator,
    }


PROBES: list[Callable[..., dict[str, Any]]] = [onnxruntime_resident, onnxruntime_count, eager_resident, eager_count]

if __name__ == "__main__":
    print(json.dumps({probe.__name__: probe for probe in PROBES}[sys.argv[1]](*sys.argv[2:])))
