"""Sizes the ONNX standard's tests with --inputs, and compares each output with the recorded one.

With no folder, the tests are those of the installed onnx package. Fails on any wrong size, or if 3 % are refused.
"""

import json
import math
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from common import make_parser, print_header, print_row

import onnx
from onnx import TensorProto, numpy_helper

# By the start of the type's name; any other type ends in its width.
BITS = {"bool": 8, "double": 64, "float8": 8, "float6e": 6, "float4": 4, "float16": 16, "float": 32}
VERDICTS = ["exact", "upper bound", "refused", "wrong"]


def write_package_tests(folder: Path) -> None:
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = collect_testcases()
    for case in cases:
        if case.model is None or not case.data_sets or not has_only_tensors(case.model):
            continue
        data = folder / case.name / "test_data_set_0"
        data.mkdir(parents=True, exist_ok=True)
        onnx.save(case.model, data.parent / "model.onnx")
        for side, values in zip(("input", "output"), case.data_sets[0], strict=True):
            for index, value in enumerate(values):
                tensor = value if isinstance(value, TensorProto) else numpy_helper.from_array(np.asarray(value))
                (data / f"{side}_{index}.pb").write_bytes(tensor.SerializeToString())


def has_only_tensors(model: onnx.ModelProto) -> bool:
    return all(value.type.HasField("tensor_type") for value in [*model.graph.input, *model.graph.output])


def tensor_bytes(dtype: str, shape: list[int]) -> int:
    named = [bits for start, bits in BITS.items() if dtype.startswith(start)]
    bits = named[0] if named else int("".join(filter(str.isdigit, dtype)))
    return (math.prod(shape) * bits + 7) // 8


def judge_output(sized: dict[str, Any], dtype: str, shape: list[int]) -> str:
    if sized["dtype"] != dtype or sized["bytes"] != tensor_bytes(dtype, sized["shape"]):
        return "wrong"
    if not sized.get("upper_bound"):
        return "exact" if sized["shape"] == shape else "wrong"
    covers = len(shape) == len(sized["shape"]) and all(a <= b for a, b in zip(shape, sized["shape"], strict=True))
    return "upper bound" if covers else "wrong"


def judge(slotwise: Path, test: Path, model: onnx.ModelProto) -> tuple[str, str]:
    data = test / "test_data_set_0"
    command = [slotwise, "tensors", test / "model.onnx", "--inputs", data, "--effort", "fast", "--json"]
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        return "refused" if done.returncode == 2 else "wrong", done.stderr.strip().split("model.onnx: ")[-1]
    sized = {tensor["name"]: tensor for tensor in json.loads(done.stdout)["tensors"]}
    worst = ("exact", "")
    for index, output in enumerate(model.graph.output):
        shape = list(onnx.load_tensor(str(data / f"output_{index}.pb")).dims)
        dtype = TensorProto.DataType.Name(output.type.tensor_type.elem_type).lower()
        verdict = judge_output(sized[output.name], dtype, shape)
        if VERDICTS.index(verdict) > VERDICTS.index(worst[0]):
            got = sized[output.name]
            worst = (verdict, f"{output.name} is {dtype} {shape}, sized as {got['dtype']} {got['shape']}")
    return worst


def run(slotwise: Path, folders: list[Path]) -> int:
    counts: Counter[str] = Counter()
    for path in sorted(path for folder in folders for path in folder.glob("*/model.onnx")):
        model = onnx.load(str(path))
        if has_only_tensors(model):
            verdict, detail = judge(slotwise, path.parent, model)
            counts[verdict] += 1
            if verdict != "exact":
                print(f"{verdict}: {path.parent.name}: {detail}")
    total = sum(counts.values())
    print_header("tests", *VERDICTS)
    print_row(total, *(counts[verdict] for verdict in VERDICTS))
    return 0 if counts["wrong"] == 0 and counts["refused"] < 0.03 * total else 1


def main(description: str | None, run: Callable[[Path, list[Path]], int]) -> int:
    parser = make_parser(description)
    parser.add_argument("folders", type=Path, nargs="*", help="that hold NAME/model.onnx and NAME/test_data_set_0")
    arguments = parser.parse_args()
    if arguments.folders:
        return run(arguments.slotwise, arguments.folders)
    with tempfile.TemporaryDirectory() as folder:
        write_package_tests(Path(folder))
        return run(arguments.slotwise, [Path(folder)])


if __name__ == "__main__":
    sys.exit(main(__doc__, run))
