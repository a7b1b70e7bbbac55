/* The com.microsoft operators that ONNX Runtime's tools fuse a transformer's layers into. */
#include "onnx/evaluate/evaluate.h"
#include "onnx/operators/infer.h"

/* Input 0 is projected by the weights of input 1. The cache holds keys and values in one tensor. */
static void attend_projected(onnx_infer *in, uint32_t past, onnx_type type) {
    const onnx_value *x = sw_infer_ranked(in, 0, 3, 3);
    const onnx_value *weights = sw_infer_ranked(in, 1, 2, 2);
    int64_t heads = sw_infer_positive(in, "num_heads", NO_DEFAULT);
    onnx_list sizes = sw_infer_list(in, NO_INDEX, "qkv_hidden_sizes");
    REQUIRE(in, sizes.count == 0 || sizes.count == 3, "qkv_hidden_sizes needs three entries");
    onnx_extent hidden = sizes.count == 3 ? sizes.items[2] : sw_infer_divide(in, dim(weights, 1), 3, "the projection");
    sw_infer_equal(in, dim(x, 2), dim(weights, 0), "the inner dimensions");
    SET_SHAPE(in, dim(x, 0), dim(x, 1), hidden);
    sw_infer_output(in, 0, type);
    onnx_extent cached = given(in, past) ? dim(sw_infer_ranked(in, past, 5, 5), 3) : exactly(0);
    bool shared = given(in, past) && sw_infer_int(in, "past_present_share_buffer", 0) != 0;
    SET_SHAPE(in, exactly(2), dim(x, 0), exactly(heads), shared ? cached : sw_extent_add(cached, dim(x, 1)),
              sw_infer_divide(in, hidden, heads, "the hidden size"));
    sw_infer_output(in, 1, type);
}

static void infer_attention(onnx_infer *in) {
    attend_projected(in, 4, type_of(in, 0));
}

static void infer_quantised_attention(onnx_infer *in) {
    attend_projected(in, 8, type_of(in, 2));
}

/* Keys and values come packed with the query, packed together, as a cache with its heads apart, or on their own. */
static void infer_multi_head_attention(onnx_infer *in) {
    const onnx_value *query = sw_infer_ranked(in, 0, 3, 5);
    const onnx_value *key = given(in, 1) ? input(in, 1) : query;
    const onnx_value *value = given(in, 2) ? input(in, 2) : key;
    int64_t heads = sw_infer_positive(in, "num_heads", NO_DEFAULT);
    int64_t packed = given(in, 1) ? heads : times(exactly(heads), 3).most;
    onnx_extent key_width = rank_of(key) > 3 ? dim(key, -1) : sw_infer_divide(in, dim(key, 2), packed, "the key");
    onnx_extent width = rank_of(value) > 3 ? dim(value, -1) : sw_infer_divide(in, dim(value, 2), packed, "the value");
    onnx_extent tokens = dim(key, rank_of(key) == 4 ? 2 : 1);
    bool shared = given(in, 6) && given(in, 8);
    if (given(in, 6)) {
        onnx_extent cached = dim(sw_infer_ranked(in, 6, 4, 4), 2);
        tokens = shared ? cached : sw_extent_add(cached, tokens);
    }
    SET_SHAPE(in, dim(query, 0), dim(query, 1), times(width, heads));
    sw_infer_output(in, 0, query->tensor.type);
    SET_SHAPE(in, dim(query, 0), exactly(heads), tokens, key_width);
    sw_infer_output(in, 1, query->tensor.type);
    SET_SHAPE(in, dim(query, 0), exactly(heads), tokens, width);
    sw_infer_output(in, 2, query->tensor.type);
    SET_SHAPE(in, dim(query, 0), exactly(heads), dim(query, 1), shared ? between(0, tokens.most) : tokens);
    sw_infer_output(in, 3, query->tensor.type);
}

/* The new cache is as long as the stated total, or as the old one if that was made with room to spare. */
static void infer_group_query_attention(onnx_infer *in) {
    const onnx_value *query = sw_infer_ranked(in, 0, 3, 3);
    int64_t heads = sw_infer_positive(in, "num_heads", NO_DEFAULT);
    int64_t shared_heads = sw_infer_positive(in, "kv_num_heads", NO_DEFAULT);
    int64_t packed = given(in, 1) ? heads : plus(times(exactly(shared_heads), 2), heads).most;
    onnx_extent width = sw_infer_divide(in, dim(query, 2), packed, "the query");
    onnx_extent cached = given(in, 3) ? dim(sw_infer_ranked(in, 3, 4, 4), 2) : exactly(0);
    onnx_extent total = sw_infer_scalar(in, 6);
    if (!is_exact(total)) {
        total = between(0, SW_MIN(total.most, sw_extent_add(cached, dim(input(in, given(in, 1)), 1)).most));
    }
    bool windowed = sw_infer_int(in, "sliding_window_cache", 0) != 0;
    onnx_extent length = windowed ? cached : sw_extent_max(cached, total);
    REQUIRE(in, windowed || !is_exact(total) || total.most >= dim(query, 1).least,
            "its total length of %" PRId64 " is less than its %" PRId64 " new tokens", total.most, dim(query, 1).least);
    /* Exporters leave the cache's width free. A quantised cache may pack two numbers into a byte. */
    for (uint32_t i = 3; i <= 4; i++) {
        if (given(in, i) && type_of(in, i) == query->tensor.type) {
            REQUIRE(in, may_equal(dim(input(in, i), 3), width),
                    "the last axis of \"%s\" is %" PRId64 ", and must be the size of a head, %" PRId64,
                    input(in, i)->name, dim(input(in, i), 3).most, width.most);
        }
    }
    SET_SHAPE(in, dim(query, 0), dim(query, 1), times(width, heads));
    sw_infer_output(in, 0, query->tensor.type);
    for (uint32_t i = 1; i <= 2; i++) {
        bool has_past = given(in, 2 + i);
        SET_SHAPE(in, dim(query, 0), exactly(shared_heads), length, has_past ? dim(input(in, 2 + i), 3) : width);
        sw_infer_output(in, i, type_of(in, has_past ? 2 + i : 0));
    }
    SET_SHAPE(in, dim(query, 0), exactly(heads), dim(query, 1), total);
    sw_infer_output(in, 3, query->tensor.type);
}

static void infer_skip_normalization(onnx_infer *in) {
    const onnx_value *x = sw_infer_ranked(in, 0, 2, 3);
    sw_infer_broadcasts_to(in, 1, rank_of(x), x->extents);
    for (uint32_t i = 2; i <= 4; i++) {
        REQUIRE_SHAPE(in, i, dim(x, -1));
    }
    sw_infer_same(in);
    sw_infer_output(in, 3, x->tensor.type);
    if (in->status == SW_OK) {
        in->dims[in->rank - 1] = exactly(1);
        sw_infer_output(in, 1, ONNX_FLOAT);
        sw_infer_output(in, 2, ONNX_FLOAT);
    }
}

static void embed_tokens(onnx_infer *in, onnx_type type) {
    const onnx_value *ids = sw_infer_ranked(in, 0, 2, 2);
    SET_SHAPE(in, dim(ids, 0));
    sw_infer_output(in, 1, ONNX_INT32);
    SET_SHAPE(in, dim(ids, 0), dim(ids, 1), dim(sw_infer_ranked(in, 2, 2, 2), 1));
    sw_infer_output(in, 0, type);
    sw_infer_output(in, 2, type);
}

static void infer_embed_normalization(onnx_infer *in) {
    embed_tokens(in, type_of(in, 2));
}

static void infer_quantised_embed_normalization(onnx_infer *in) {
    embed_tokens(in, ONNX_FLOAT);
}

static void infer_with_bias(onnx_infer *in) {
    REQUIRE_SHAPE(in, 1, dim(input(in, 0), -1));
    sw_infer_same(in);
}

static void infer_bias_split_gelu(onnx_infer *in) {
    const onnx_value *x = sw_infer_ranked(in, 0, 3, 3);
    SET_SHAPE(in, dim(x, 0), dim(x, 1), sw_infer_divide(in, dim(x, 2), 2, "the last axis"));
    sw_infer_output(in, 0, x->tensor.type);
}

static void infer_skip_group_norm(onnx_infer *in) {
    sw_infer_same(in);
    sw_infer_output(in, 1, type_of(in, 0));
}

static void infer_relative_position_bias(onnx_infer *in) {
    const onnx_value *table = sw_infer_ranked(in, 0, 2, 2);
    onnx_extent queries = sw_infer_scalar(in, 1);
    SET_SHAPE(in, exactly(1), dim(table, 1), queries, sw_infer_scalar(in, 2));
    sw_infer_output(in, 0, table->tensor.type);
}

/* clang-format off */
static const onnx_operator rows[] = {
    {"com.microsoft.Attention", 2, infer_attention, CONTRACTS, NO_INPUT, sw_evaluate_projected_attention, REHEARSES, ONNX_FLOATS},
    {"com.microsoft.BiasAdd", 3, infer_with_bias, 0, FIRST_INPUT},
    {"com.microsoft.BiasGelu", 2, infer_with_bias, 0, FIRST_INPUT, sw_evaluate_bias_gelu, DIRECT, ONNX_FLOATS},
    {"com.microsoft.BiasSoftmax", 2, sw_infer_same, 0, FIRST_INPUT},
    {"com.microsoft.BiasSplitGelu", 2, infer_bias_split_gelu, 0, NO_INPUT},
    {"com.microsoft.EmbedLayerNormalization", 1, infer_embed_normalization, 0, NO_INPUT, sw_evaluate_embed_layer_normalization, REHEARSES, ONNX_BIT(ONNX_INT32)},
    {"com.microsoft.FastGelu", 1, infer_with_bias, 0, FIRST_INPUT, sw_evaluate_fast_gelu, DIRECT, ONNX_FLOATS},
    {"com.microsoft.Gelu", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_exact_gelu, DIRECT, ONNX_REALS},
    {"com.microsoft.GroupNorm", 3, sw_infer_same, 0, FIRST_INPUT},
    {"com.microsoft.GroupQueryAttention", 1, infer_group_query_attention, CONTRACTS | UPDATES_CACHE, NO_INPUT, sw_evaluate_group_query_attention, REHEARSES, ONNX_FLOATS | ONNX_HALVES},
    {"com.microsoft.MoE", 3, sw_infer_same, CONTRACTS, NO_INPUT},
    {"com.microsoft.MultiHeadAttention", 1, infer_multi_head_attention, CONTRACTS, NO_INPUT, sw_evaluate_multi_head_attention, REHEARSES, ONNX_FLOATS},
    {"com.microsoft.QAttention", 5, infer_quantised_attention, CONTRACTS, NO_INPUT},
    {"com.microsoft.QEmbedLayerNormalization", 1, infer_quantised_embed_normalization, 0, NO_INPUT},
    {"com.microsoft.QMoE", 3, sw_infer_same, CONTRACTS, NO_INPUT},
    {"com.microsoft.QuickGelu", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_quick_gelu, DIRECT, ONNX_REALS},
    {"com.microsoft.RelativePositionBias", 3, infer_relative_position_bias, 0, NO_INPUT},
    {"com.microsoft.RotaryEmbedding", 4, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_microsoft_rotary_embedding, REHEARSES, ONNX_FLOATS | ONNX_HALVES},
    {"com.microsoft.SkipGroupNorm", 4, infer_skip_group_norm, 0, FIRST_INPUT},
    {"com.microsoft.SkipLayerNormalization", 3, infer_skip_normalization, 0, FIRST_TWO, sw_evaluate_skip_layer_normalization, DIRECT, ONNX_FLOATS},
    {"com.microsoft.SkipSimplifiedLayerNormalization", 3, infer_skip_normalization, 0, FIRST_TWO, sw_evaluate_skip_simplified_layer_normalization, DIRECT, ONNX_FLOATS},
};
/* clang-format on */

ONNX_FAMILY(sw_onnx_microsoft_transformers, rows);
