"""The operators of decoder exports against ONNX Runtime, on random shapes."""

import onnxruntime
import pytest

from tests.onnx import fused_cases, grouped_cases

pytestmark = pytest.mark.frameworks


def run_peer(case):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(case.model(), options)
    return dict(zip(case.outputs, session.run(None, case.inputs), strict=True))


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("kind", grouped_cases.GROUPED_KINDS)
def test_grouped_attention(cli, tmp_path, kind, seed):
    case = grouped_cases.finished(grouped_cases.grouped_case(kind, seed))
    by_numpy, case.outputs = case.outputs, run_peer(case)
    # The rows of padding are unspecified, and ONNX Runtime's own paths disagree on them.
    for b, valid in enumerate(case.inputs.get("valid", case.inputs["last"] + 1)):
        for name in {"y", "qk"} & set(by_numpy):
            case.outputs[name][b, ..., valid:, :] = by_numpy[name][b, ..., valid:, :]
    case.check(cli, tmp_path)


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("make", fused_cases.MAKERS)
def test_a_fused_operator(cli, tmp_path, make, seed):
    case = make(seed)
    case.outputs = run_peer(case)
    case.check(cli, tmp_path)
