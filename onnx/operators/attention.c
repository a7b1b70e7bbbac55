/* The standard domain's attention operators. */
#include "onnx/evaluate/evaluate.h"
#include "onnx/operators/infer.h"

typedef struct heads {
    onnx_extent batch;
    onnx_extent count;
    onnx_extent tokens;
    onnx_extent width;
} heads;

/* An input is [batch, heads, tokens, width], or [batch, tokens, heads * width] with the count in an attribute. */
static heads read_heads(onnx_infer *in, uint32_t index, const char *attribute) {
    const onnx_value *x = sw_infer_ranked(in, index, 3, 4);
    if (rank_of(x) == 4) {
        return (heads){dim(x, 0), dim(x, 1), dim(x, 2), dim(x, 3)};
    }
    int64_t count = sw_infer_positive(in, attribute, NO_DEFAULT);
    return (heads){dim(x, 0), exactly(count), dim(x, 1), sw_infer_divide(in, dim(x, 2), count, "the hidden size")};
}

static void infer_attention(onnx_infer *in) {
    heads q = read_heads(in, 0, "q_num_heads");
    heads k = read_heads(in, 1, "kv_num_heads");
    heads v = read_heads(in, 2, "kv_num_heads");
    sw_infer_equal(in, q.batch, sw_infer_equal(in, k.batch, v.batch, "the batches"), "the batches");
    sw_infer_equal(in, q.width, k.width, "the head sizes of query and key");
    sw_infer_equal(in, k.count, v.count, "the heads of key and value");
    sw_infer_equal(in, k.tokens, v.tokens, "the lengths of key and value");
    if (REQUIRE(in, k.count.most > 0, "it has no heads")) {
        sw_infer_divide(in, q.count, k.count.most, "the count of query heads");
    }
    REQUIRE(in, given(in, 4) == given(in, 5), "past_key and past_value go together");
    onnx_extent past = given(in, 4) ? dim(input(in, 4), 2) : exactly(0);
    onnx_extent total = sw_extent_add(past, k.tokens);
    REQUIRE_SHAPE(in, 4, q.batch, k.count, past, k.width);
    REQUIRE_SHAPE(in, 5, q.batch, k.count, past, v.width);
    REQUIRE_SHAPE(in, 6, q.batch);
    /* A mask may be shorter than the keys. */
    SET_SHAPE(in, q.batch, q.count, q.tokens, between(0, total.most));
    sw_infer_broadcasts_to(in, 3, in->rank, in->dims);
    if (rank_of(input(in, 0)) == 4) {
        SET_SHAPE(in, q.batch, q.count, q.tokens, v.width);
    } else {
        SET_SHAPE(in, q.batch, q.tokens, sw_extent_mul(q.count, v.width));
    }
    sw_infer_output(in, 0, type_of(in, 0));
    SET_SHAPE(in, q.batch, k.count, total, k.width);
    sw_infer_output(in, 1, type_of(in, 1));
    SET_SHAPE(in, q.batch, k.count, total, v.width);
    sw_infer_output(in, 2, type_of(in, 2));
    SET_SHAPE(in, q.batch, q.count, q.tokens, total);
    sw_infer_output(in, 3, type_of(in, 0));
}

static void infer_flex_attention(onnx_infer *in) {
    const onnx_value *q = sw_infer_ranked(in, 0, 4, 4);
    SET_SHAPE(in, dim(q, 0), dim(q, 1), dim(q, 2), dim(sw_infer_ranked(in, 2, 4, 4), 3));
    sw_infer_output(in, 0, q->tensor.type);
}

static void infer_linear_attention(onnx_infer *in) {
    int64_t value_heads = sw_infer_int(in, "v_num_heads", 0);
    for (uint32_t i = 0; i < 3; i++) {
        sw_infer_ranked(in, i, 3, 3);
    }
    heads q = read_heads(in, 0, "q_num_heads");
    heads v = read_heads(in, 2, value_heads != 0 ? "v_num_heads" : "kv_num_heads");
    onnx_type state_type = type_of(in, given(in, 3) ? 3 : 0);
    SET_SHAPE(in, q.batch, q.tokens, sw_extent_mul(value_heads != 0 ? v.count : q.count, v.width));
    sw_infer_output(in, 0, type_of(in, 0));
    SET_SHAPE(in, q.batch, v.count, q.width, v.width);
    sw_infer_shaped(in, 3, in->rank, in->dims);
    sw_infer_output(in, 1, state_type);
    SET_SHAPE(in, q.batch, q.tokens, v.count, q.width, v.width);
    sw_infer_output(in, 2, state_type);
}

static void infer_rotary_embedding(onnx_infer *in) {
    heads x = read_heads(in, 0, "num_heads");
    int64_t rotated = sw_infer_int(in, "rotary_embedding_dim", 0);
    REQUIRE(in, rotated >= 0 && rotated <= x.width.most, "rotary_embedding_dim is %" PRId64, rotated);
    onnx_extent half = sw_extent_floor_div(rotated != 0 ? exactly(rotated) : x.width, 2);
    if (given(in, 3)) {
        sw_infer_typed(in, 3, ONNX_INTEGERS);
        SET_SHAPE(in, x.batch, x.tokens);
        sw_infer_broadcasts_to(in, 3, in->rank, in->dims);
        REQUIRE_SHAPE(in, 1, ONNX_ANY_LENGTH, half);
    } else {
        REQUIRE_SHAPE(in, 1, is_exactly(dim(input(in, 1), 0), 1) ? exactly(1) : x.batch, x.tokens, half);
    }
    sw_infer_shaped(in, 2, rank_of(input(in, 1)), input(in, 1)->extents);
    sw_infer_same(in);
}

/* clang-format off */
static const onnx_operator rows[] = {
    {"Attention", 3, infer_attention, CONTRACTS, NO_INPUT, sw_evaluate_attention, REHEARSES, ONNX_FLOATS},
    {"LinearAttention", 3, infer_linear_attention, CONTRACTS, NO_INPUT},
    {"RotaryEmbedding", 3, infer_rotary_embedding, 0, FIRST_INPUT, sw_evaluate_rotary_embedding, REHEARSES, ONNX_FLOATS | ONNX_HALVES},
    {"ai.onnx.preview.FlexAttention", 3, infer_flex_attention, CONTRACTS, NO_INPUT},
};
/* clang-format on */

ONNX_FAMILY(sw_onnx_attention, rows);
