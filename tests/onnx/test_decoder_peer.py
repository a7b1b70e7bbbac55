"""The operators of decoder exports against ONNX Runtime, on random shapes."""

import numpy as np
import onnxruntime
import pytest

from tests.onnx import decoder_cases as cases

pytestmark = pytest.mark.frameworks


def run_peer(case):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(case.model(), options)
    return dict(zip(case.outputs, session.run(None, case.inputs)))


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("kind", cases.GROUPED_KINDS)
def test_grouped_attention(cli, tmp_path, kind, seed):
    case = cases.finished(cases.grouped_case(kind, seed))
    case.outputs = run_peer(case)
    # The rows of padding are unspecified. Slotwise gives zeros.
    for b, valid in enumerate(case.inputs.get("valid", [])):
        case.outputs["y"][b, valid:] = 0
        case.outputs.get("qk", np.zeros((b + 1, 0, 0)))[b, :, valid:] = 0
    case.check(cli, tmp_path)
