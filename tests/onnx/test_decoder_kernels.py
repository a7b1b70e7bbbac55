"""The operators of decoder exports against NumPy. test_decoder_peer.py runs the same cases in ONNX Runtime."""

import numpy as np
import pytest

from tests.onnx import fused_cases, grouped_cases
from tests.onnx.random_cases import Case, Dice


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("kind", grouped_cases.GROUPED_KINDS)
def test_grouped_attention(cli, tmp_path, kind, seed):
    grouped_cases.finished(grouped_cases.grouped_case(kind, seed)).check(cli, tmp_path)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", grouped_cases.GROUPED_KINDS[1:])
def test_grouped_attention_reads_no_unused_row(cli, tmp_path, kind, seed):
    grouped_cases.finished(grouped_cases.grouped_case(kind, seed), np.nan).check(cli, tmp_path)


@pytest.mark.parametrize("seed", range(16))
@pytest.mark.parametrize("make", fused_cases.MAKERS)
def test_a_fused_operator(cli, tmp_path, make, seed):
    make(seed).check(cli, tmp_path)


def plain_attention(inputs=None, **attributes):
    """Two new tokens, at positions 2 and 3 of a cache of 6."""
    dice = Dice(0)
    given = {"q": dice.floats(1, 2, 64), "k": dice.floats(1, 2, 32), "v": dice.floats(1, 2, 32)}
    given |= {"past_k": dice.floats(1, 2, 6, 16), "past_v": dice.floats(1, 2, 6, 16)}
    given |= {"last": np.int32([3]), "total": np.array(6, np.int32)} | dice.angles(6, 8)
    attributes = {"num_heads": 4, "kv_num_heads": 2, "do_rotary": 1} | attributes
    return Case("GroupQueryAttention", grouped_cases.GROUPED_INPUTS, given | (inputs or {}), attributes)


@pytest.mark.parametrize("epsilons", [{}, {"qk_norm_epsilon": 2.0}, {"q_norm_epsilon": 3.0, "k_norm_epsilon": 0.5}])
def test_queries_and_keys_are_normalised_before_they_are_rotated(cli, tmp_path, epsilons):
    weights = dict(zip(["q_norm", "k_norm"], Dice(1).floats(2, 16), strict=True))
    grouped_cases.finished(plain_attention(weights, **epsilons)).check(cli, tmp_path)


@pytest.mark.parametrize("kind", grouped_cases.GROUPED_KINDS)
def test_grouped_attention_needs_no_present(cli, tmp_path, kind):
    case = grouped_cases.finished(grouped_cases.grouped_case(kind, 5), np.nan)
    case.unread = ""
    case.check(cli, tmp_path)


def spoil(case, changes):
    """Arrays replace inputs, None leaves one out, and the rest are attributes."""
    for name, value in changes.items():
        if value is None:
            del case.inputs[name]
        else:
            (case.inputs if isinstance(value, np.ndarray) else case.attributes)[name] = value


def zeros(*shape, dtype=np.float32):
    return np.zeros(shape, dtype)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"past_k": zeros(1, 2, 6, 16, dtype=np.int8), "k_scale": zeros(1)}, "quantised cache"),
        ({"v_quant_type": "PER_TENSOR"}, 'v_quant_type "PER_TENSOR"'),
        ({"kv_num_heads": 3}, "multiple of kv_num_heads"),
        ({"v": None}, "a value with each key"),
        ({"k": zeros(1, 3, 32)}, "keys and values of"),
        ({"past_v": zeros(1, 2, 5, 16)}, "past keys and values of"),
        ({"cos": zeros(6, 9), "sin": zeros(6, 9)}, "cos_cache and sin_cache of"),
        ({"positions": zeros(1, 1, dtype=np.int64)}, "position_ids of"),
        ({"last": np.int32([3, 3])}, "one seqlens_k"),
        ({"bias": zeros(1, 3, 2, 6)}, "attention_bias of"),
        ({"sinks": zeros(2)}, "one head_sink"),
        ({"q_norm": zeros(16)}, "k_norm_weight together"),
        ({"causal": 0, "local_window_size": 2}, "causal to be 1"),
        ({"sliding_window_cache": 1, "local_window_size": 7}, "local_window_size from 1"),
    ],
)
def test_grouped_attention_names_what_it_refuses(cli, tmp_path, changes, message):
    case = grouped_cases.finished(plain_attention())
    case.check(cli, tmp_path)
    spoil(case, changes)
    assert message in case.check(cli, tmp_path, expect=2)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"last": np.int32([6])}, "length of 7, but the cache holds from 1 to 6"),
        ({"last": np.int32([0])}, "must include the 2 new tokens, padding too"),
        ({"valid": np.int32([3])}, "query_seqlens[0] is 3, of 2 tokens"),
        ({"bias": zeros(1, 1, 2, 3)}, "attention_bias has 3 columns"),
        ({"positions": np.int64([[0, 6]])}, "position 6 is outside cos_cache"),
    ],
)
def test_a_bad_length_fails_its_task(cli, tmp_path, changes, message):
    case = grouped_cases.finished(plain_attention())
    spoil(case, changes)
    assert message in case.check(cli, tmp_path, expect=1)


@pytest.mark.parametrize(
    ("make", "name", "message"),
    [
        (fused_cases.rotary_case, "positions", "is outside cos_cache"),
        (fused_cases.embedding_case, "ids", "out of range"),
    ],
)
@pytest.mark.parametrize("index", [-1, 20])
def test_an_index_outside_its_table_fails_its_task(cli, tmp_path, make, name, message, index):
    case = make(0)
    case.inputs[name].flat[-1] = index
    assert message in case.check(cli, tmp_path, expect=1)


@pytest.mark.parametrize(
    ("make", "changes", "message"),
    [
        (fused_cases.rotary_case, {"is_packed_batching": 1}, "is_packed_batching"),
        (fused_cases.rotary_case, {"sin": zeros(3, 3)}, "cos_cache and sin_cache of"),
        (fused_cases.rotary_case, {"positions": np.int64([0, 1])}, "position_ids of"),
        (fused_cases.multi_head_case, {"bias": zeros(1)}, "a bias for each column"),
        (fused_cases.multi_head_case, {"padding": zeros(77, dtype=np.int32)}, "padding mask of"),
        (fused_cases.multi_head_case, {"score_bias": zeros(1, 1, 1, 77)}, "attention_bias of"),
        (fused_cases.multi_head_case, {"v": None}, "not packed"),
        (fused_cases.projected_case, {"do_rotary": 1}, "do_rotary"),
        (fused_cases.projected_case, {"bias": zeros(1)}, "weights and a bias"),
        (fused_cases.embedding_case, {"gamma": zeros(1)}, "a gamma and a beta"),
        (fused_cases.embedding_case, {"mask": zeros(1, 77, dtype=np.int32)}, "a mask of the shape"),
        (fused_cases.block_gather_case, {"scales": zeros(7)}, "for each block"),
        (fused_cases.block_gather_case, {"quantize_axis": 3}, "quantize_axis"),
    ],
)
def test_a_fused_operator_names_what_is_wrong(cli, tmp_path, make, changes, message):
    case = make(0)
    spoil(case, changes)
    assert message in case.check(cli, tmp_path, expect=2)
