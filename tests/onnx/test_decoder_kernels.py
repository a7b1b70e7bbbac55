"""The operators of decoder exports against NumPy. test_decoder_peer.py runs the same cases in ONNX Runtime."""

import numpy as np
import pytest

from tests.onnx import fused_cases, grouped_cases


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("kind", grouped_cases.GROUPED_KINDS)
def test_grouped_attention(cli, tmp_path, kind, seed):
    grouped_cases.finished(grouped_cases.grouped_case(kind, seed)).check(cli, tmp_path)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", grouped_cases.GROUPED_KINDS[1:])
def test_grouped_attention_reads_no_unused_row(cli, tmp_path, kind, seed):
    grouped_cases.finished(grouped_cases.grouped_case(kind, seed), np.nan).check(cli, tmp_path)


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.parametrize("make", fused_cases.MAKERS)
def test_a_fused_operator(cli, tmp_path, make, seed):
    make(seed).check(cli, tmp_path)
