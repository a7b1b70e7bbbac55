"""The total beside the peak memory of real models, in ONNX Runtime and in eager PyTorch.

PYTHONPATH=build/python python bench/total.py FOLDER [--only onnxruntime|eager] [--models NAME...]

FOLDER keeps the ONNX files, which are exported if they are missing. Each measurement has a process of its own.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from common import ROOT, make_parser, output_of, print_header, print_row

MODELS = ["resnet50", "minilm", "whisper_encoder", "smollm2"]
# ResNet-50 has next to nothing for a quantiser of linear layers.
EAGER_FORMS = {"resnet50": ["", "_training"]}
SWITCHES = ["no_arena", "no_prepacking", "no_fusion", "no_reuse"]

Row = dict[str, Any]


def probe(*arguments: str | Path, returns_memory: bool = False) -> Row:
    """By default, glibc keeps freed blocks of up to 32 MiB. With `returns_memory`, only those under 64 KiB."""
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    if returns_memory:
        environment["MALLOC_MMAP_THRESHOLD_"] = str(64 << 10)
    command = [sys.executable, ROOT / "bench/total_probe.py", *arguments]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=environment, check=False)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return dict(json.loads(done.stdout.splitlines()[-1]))


def print_table(rows: dict[str, Row], columns: dict[str, Callable[[Row], Any]]) -> None:
    """Integers are bytes, shown as MiB, and floats are ratios."""

    def cell(value: Any) -> str:
        if isinstance(value, int):
            return f"{round(value / 2**20, 1) + 0:,.1f}"
        return f"{value:.2f}" if isinstance(value, float) else value or ""

    print_header("model", *columns)
    for name, row in rows.items():
        print_row(name, *(cell(column(row)) for column in columns.values()))
    print()


def measure_onnxruntime(slotwise: Path, model: Path, given: Path) -> Row:
    sized = json.loads(output_of(slotwise, "size", "--json", model))
    apart = json.loads(output_of(slotwise, "size", "--json", "--alias", "views", model))["total"]
    steps = [probe("onnxruntime_resident", model, given, *SWITCHES[:n], returns_memory=True) for n in range(5)]
    return {
        **sized["total"],
        "tasks": f"{sized['graphs'][0]['tasks']:,}",
        "views": apart["slot_bytes"] + apart["output_bytes"],
        "undeclared": max((one["bytes"] for one in sized.get("undeclared_workspace", [])), default=0),
        "default": probe("onnxruntime_resident", model, given),
        "steps": [step["running"] for step in steps],
        "loading_bare": steps[-1]["loading"],
        "loaded": steps[-1]["loaded"],
        **probe("onnxruntime_count", model, given, *SWITCHES[1:]),
    }


def compare_onnxruntime(slotwise: Path, folder: Path, models: Sequence[str]) -> None:
    rows = {}
    for model in models:
        if not (folder / f"{model}.onnx").exists():
            output_of(sys.executable, ROOT / "bench/total_models.py", folder, model)
        for name in (model, f"{model}_int8"):
            rows[name] = measure_onnxruntime(slotwise, folder / f"{name}.onnx", folder / f"{model}.npy")
    print_table(
        rows,
        {
            "total": lambda row: row["bytes"],
            "running": lambda row: row["default"]["running"],
            "running / total": lambda row: row["default"]["running"] / row["bytes"],
            "malloc": lambda row: row["steps"][0] - row["default"]["running"],
            "arena": lambda row: row["steps"][1] - row["steps"][0],
            "prepacking": lambda row: row["steps"][2] - row["steps"][1],
            "optimiser": lambda row: row["steps"][3] - row["steps"][2],
            "reuse": lambda row: row["steps"][4] - row["steps"][3],
            "bare": lambda row: row["steps"][4],
            "loading": lambda row: row["default"]["loading"],
            "loading, bare": lambda row: row["loading_bare"],
        },
    )
    print_table(
        rows,
        {
            "tasks": lambda row: row["tasks"],
            "weights, inputs": lambda row: row["weight_bytes"] + row["input_bytes"],
            "loaded": lambda row: row["loaded"],
            "folded": lambda row: row["folded_bytes"],
            "slot, outputs": lambda row: row["slot_bytes"] + row["output_bytes"],
            "with `--alias views`": lambda row: row["views"],
            "tensors": lambda row: row["tensors"],
            "undeclared": lambda row: row["undeclared"],
            "rest": lambda row: row["steps"][4] - row["loaded"] - row["tensors"],
            "peak in": lambda row: row["operator"],
        },
    )


def measure_eager(name: str) -> Row:
    default, returning = (probe("eager_resident", name, returns_memory=returns) for returns in (False, True))
    # By default, what the loader's threads have freed blurs the size of the loaded model, so that is the other run's.
    running = returning["loaded"] + default["running"] - default["loaded"]
    return {**probe("eager_count", name), "default": running, "returning": returning["running"]}


def compare_eager(models: Sequence[str]) -> None:
    names = [model + form for model in models for form in EAGER_FORMS.get(model, ["", "_int8"])]
    rows = {name: measure_eager(name) for name in names}
    print_table(
        rows,
        {
            "`graph` total": lambda row: row["exported"],
            "`trace` total": lambda row: row["traced"],
            "running": lambda row: row["default"],
            "running / `trace`": lambda row: row["default"] / row["traced"],
            "malloc": lambda row: row["returning"] - row["default"],
            "outside the allocator": lambda row: row["peak"] - row["returning"],
            "inside operators": lambda row: row["between_operators"] - row["peak"],
            "tensors": lambda row: row["between_operators"],
        },
    )
    print_table(
        rows,
        {
            "`trace` total less tensors": lambda row: row["traced"] - row["between_operators"],
            "outputs": lambda row: row["traced_outputs"],
            "the slot's arena": lambda row: row["traced_arena"],
            "undeclared": lambda row: row["undeclared"],
            "peak in": lambda row: row["operator"].removeprefix("aten::"),
        },
    )


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=["onnxruntime", "eager"])
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    options = parser.parse_args()
    if options.only != "eager":
        options.folder.mkdir(parents=True, exist_ok=True)
        compare_onnxruntime(options.slotwise, options.folder, options.models)
    if options.only != "onnxruntime":
        compare_eager(options.models)


if __name__ == "__main__":
    main()
