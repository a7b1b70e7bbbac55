/* RotaryEmbedding, the standard's and ONNX Runtime's. Only the rows of the cosines and sines in use are read. */
#include "onnx/evaluate/attention/rotary.h"

#include "onnx/evaluate/attention/attention.h"

typedef struct rotation {
    const onnx_call *call;
    heads x;
    const onnx_tensor *cosines; /* the sines are the next input */
    int64_t pairs;
    bool interleaved;
    float *widened; /* a head, a row of cosines and one of sines */
} rotation;

static sw_status start_rotation(const onnx_call *call, int64_t head_count, uint32_t cosines, rotation *out,
                                sw_error *error) {
    const onnx_tensor *table = &call->inputs[cosines];
    SW_TRY(require_type(table, ONNX_FLOATS | ONNX_HALVES, error));
    SW_TRY(require_type(table + 1, ONNX_FLOATS | ONNX_HALVES, error));
    *out = (rotation){call, heads_of(call->inputs, head_count), table, table->dims[table->rank - 1],
                      flag(call, "interleaved", false)};
    out->widened = sw_onnx_take(call, 2, out->x.width, sizeof(float));
    return SW_OK;
}

/* `token` counts through the whole batch. */
static void rotate_token(const rotation *at, int64_t token, int64_t row) {
    float *room = at->widened + at->x.width;
    const float *cosines = sw_onnx_as_floats(at->cosines, row * at->pairs, at->pairs, room);
    const float *sines = sw_onnx_as_floats(at->cosines + 1, row * at->pairs, at->pairs, room + at->pairs);
    for (int64_t head = 0; head < at->x.count; head++) {
        int64_t first = token_index(&at->x, token / at->x.tokens, head, token % at->x.tokens);
        sw_onnx_load_floats(at->call->inputs, first, at->x.width, at->widened);
        rotate(at->widened, cosines, sines, at->pairs, at->interleaved);
        sw_onnx_store_floats(at->call->outputs, first, at->x.width, at->widened);
    }
}

sw_status sw_evaluate_rotary_embedding(const onnx_call *call, sw_error *error) {
    const onnx_tensor *positions = onnx_optional_input(call, 3);
    rotation at;
    SW_TRY(start_rotation(call, sw_onnx_int(call->attributes, "num_heads", 1), 1, &at, error));
    onnx_tensor tokens = {.rank = 2, .dims = (int64_t[]){call->inputs->dims[0], at.x.tokens}};
    tokens.count = volume(&tokens, 0, 2);
    for (int64_t token = 0; !rehearsing(call) && token < tokens.count; token++) {
        int64_t row = at.cosines->dims[0] == 1 ? token % at.x.tokens : token;
        if (positions != NULL) {
            SW_TRY(read_index(positions, spread_index(positions, &tokens, token), at.cosines->dims[0], &row, error));
        }
        rotate_token(&at, token, row);
    }
    return SW_OK;
}

/* Without num_heads, a head is as wide as the cosines turn. A single position is that of each sequence's start. */
sw_status sw_evaluate_microsoft_rotary_embedding(const onnx_call *call, sw_error *error) {
    const onnx_tensor *x = call->inputs;
    const onnx_tensor *positions = &call->inputs[1];
    const onnx_tensor *cosines = &call->inputs[2];
    SW_TRY(require_type(positions, ONNX_BIT(ONNX_INT64), error));
    SW_TRY(require_that(!flag(call, "is_packed_batching", false), "is_packed_batching to be 0", error));
    SW_TRY(require_that(x->rank == 3 || x->rank == 4, "an input of 3 or 4 axes", error));
    SW_TRY(require_that(cosines->rank == 2 && cosines->dims[1] > 0 &&
                            FITS(cosines + 1, cosines->dims[0], cosines->dims[1]),
                        "cos_cache and sin_cache of [positions, half the rotated width]", error));
    int64_t count = sw_onnx_int(call->attributes, "num_heads", 0);
    int64_t rotated = sw_onnx_int(call->attributes, "rotary_embedding_dim", 0);
    count = x->rank == 4 ? x->dims[1] : count != 0 ? count : x->dims[2] / 2 / cosines->dims[1];
    SW_TRY(require_that(count > 0 && (x->rank == 4 || x->dims[2] % count == 0), "a whole number of heads", error));
    rotation at;
    SW_TRY(start_rotation(call, count, 2, &at, error));
    SW_TRY(require_that(rotated <= at.x.width && (rotated != 0 ? rotated : at.x.width) / 2 == at.pairs,
                        "cos_cache and sin_cache of [positions, half the rotated width]", error));
    bool starts = positions->rank < 2 && positions->count == 1;
    SW_TRY(require_that(starts || FITS(positions, x->dims[0], at.x.tokens), "position_ids of [1] or [batch, tokens]",
                        error));
    for (int64_t token = 0; !rehearsing(call) && token < x->dims[0] * at.x.tokens; token++) {
        int64_t position = sw_onnx_get_int(positions, starts ? 0 : token);
        int64_t later = starts ? token % at.x.tokens : 0;
        if (position < 0 || position >= cosines->dims[0] - later) {
            return sw_fail(error, SW_INVALID_ARGUMENT, "position %" PRId64 " is outside cos_cache, which has %" PRId64,
                           position + later, cosines->dims[0]);
        }
        rotate_token(&at, token, position + later);
    }
    return SW_OK;
}
