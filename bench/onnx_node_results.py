"""Runs the ONNX standard's tests with `check`, and compares each output with the recorded one.

With no folder, the tests are those of the installed onnx package. Fails on any wrong result. A refusal is not one.
"""

import json
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import print_header, print_row
from onnx_node_tests import has_only_tensors, main

import onnx
from onnx import TensorProto

VERDICTS = ["passed", "refused", "disputed", "wrong"]
# The recorded outputs round to 16 bits after each step of a formula, and the kernels only at its end.
LOOSER = {TensorProto.FLOAT16: ["--rtol=2e-3", "--atol=1e-3"], TensorProto.BFLOAT16: ["--rtol=1.6e-2", "--atol=8e-3"]}
# What the standard's own test runner allows, but for an atol of 1e-7 that is below float's precision at 1.
STRICT = ["--rtol=1e-3", "--atol=1e-6"]
# ONNX Runtime gives what Slotwise does, and not what these tests record. The two of Resize divide by a length with a
# fraction, which later releases of the standard corrected. The other counts elements past the padding.
DISPUTED = {
    "test_resize_downsample_scales_cubic_align_corners",
    "test_resize_downsample_scales_linear_align_corners",
    "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True",
}


def judge(slotwise: Path, test: Path) -> tuple[str, str]:
    model = onnx.load(str(test / "model.onnx"))
    if not has_only_tensors(model):
        return "", ""
    types = [output.type.tensor_type.elem_type for output in model.graph.output]
    tolerance = next((LOOSER[number] for number in types if number in LOOSER), STRICT)
    command = [str(slotwise), "check", str(test), *tolerance, "--effort=fast", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    message = " ".join(done.stderr.split()).split("model.onnx: ")[-1]
    if done.returncode == 1 and "cannot be computed" in json.loads(done.stdout or "{}").get("error", ""):
        return "refused", message
    if done.returncode == 1 and test.name in DISPUTED:
        return "disputed", message
    return {0: "passed", 2: "refused"}.get(done.returncode, "wrong"), message


def run(slotwise: Path, folders: list[Path]) -> int:
    tests = sorted(path.parent for folder in folders for path in folder.glob("*/model.onnx"))
    counts: Counter[str] = Counter()
    with ThreadPoolExecutor(2) as pool:
        for test, (verdict, message) in zip(tests, pool.map(lambda test: judge(slotwise, test), tests), strict=True):
            counts[verdict] += 1
            if verdict in VERDICTS[1:]:
                print(f"{verdict}: {test.name}: {message}")
    print_header("tests", *VERDICTS)
    print_row(sum(counts[verdict] for verdict in VERDICTS), *(counts[verdict] for verdict in VERDICTS))
    return 0 if counts["wrong"] == 0 and counts["passed"] > 0 else 1


if __name__ == "__main__":
    sys.exit(main(__doc__, run))
