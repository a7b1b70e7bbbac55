/* Attention, for one head and a tile of queries at a time, and rotary position embeddings. */
#include "onnx/evaluate/blas.h"
#include "onnx/evaluate/maths.h"
#include "onnx/evaluate/rotary.h"

enum { QUERY, KEY, VALUE, MASK, PAST_KEY, PAST_VALUE, VALID_LENGTHS, QUERIES_AT_ONCE = 128 };
enum { AFTER_PRODUCT, AFTER_CAP, AFTER_MASK, AFTER_SOFTMAX };

/* A tensor that is [batch, heads, tokens, width], or [batch, tokens, heads * width]. */
typedef struct heads {
    float *data;
    int64_t count;
    int64_t tokens;
    int64_t width;
    int64_t head_stride;
    int64_t token_stride;
} heads;

static heads heads_of(const onnx_tensor *x, int64_t count) {
    if (x == NULL) {
        return (heads){0};
    }
    if (x->rank == 4) {
        return (heads){x->data, x->dims[1], x->dims[2], x->dims[3], stride_of(x, 1), x->dims[3]};
    }
    return (heads){x->data, count, x->dims[1], x->dims[2] / count, x->dims[2] / count, x->dims[2]};
}

static float *token_at(const heads *x, int64_t batch, int64_t head, int64_t token) {
    return x->data + batch * x->count * x->tokens * x->width + head * x->head_stride + token * x->token_stride;
}

typedef struct attention {
    const onnx_call *call;
    heads queries;
    heads keys[2]; /* the past ones, and the new */
    heads values[2];
    heads out;
    int64_t total; /* keys */
    int64_t left;  /* how far a query sees to either side; negative for no limit */
    int64_t right;
    float cap;
    int64_t shown; /* the stage at which the scores are an output; -1 for none */
    float *scores;
} attention;

/* A mask that is shorter than the keys hides the rest. */
static void apply_mask(const attention *at, const int64_t place[3], float *scores) {
    const onnx_tensor *mask = onnx_optional_input(at->call, MASK);
    if (mask == NULL) {
        return;
    }
    int64_t length = mask->rank > 0 ? mask->dims[mask->rank - 1] : at->total;
    int64_t first = 0;
    for (uint32_t axis = 0; axis + 1 < mask->rank; axis++) {
        first += mask->dims[axis] > 1 ? place[axis + 4 - mask->rank] * stride_of(mask, axis) : 0;
    }
    for (int64_t j = 0; j < at->total; j++) {
        int64_t k = first + (mask->rank > 0 ? j : 0);
        scores[j] += j >= length                ? -INFINITY
                     : mask->type == ONNX_BOOL  ? (((const uint8_t *)mask->data)[k] ? 0 : -INFINITY)
                     : mask->type == ONNX_FLOAT ? floats_of(mask)[k]
                                                : (float)sw_onnx_get_real(mask, k);
    }
}

static void hide_unseen(const attention *at, const int64_t place[3], float *scores) {
    const onnx_tensor *lengths = onnx_optional_input(at->call, VALID_LENGTHS);
    int64_t valid = lengths != NULL ? sw_onnx_get_int(lengths, place[0]) : at->total;
    int64_t own =
        place[2] + (lengths != NULL && at->keys[0].count == 0 ? valid - at->queries.tokens : at->keys[0].tokens);
    for (int64_t j = 0; j < at->total; j++) {
        if (j >= valid || (at->left >= 0 && own - j > at->left) || (at->right >= 0 && j - own > at->right)) {
            scores[j] = -INFINITY;
        }
    }
}

static void show(const attention *at, int64_t stage, const int64_t place[3], const float *scores) {
    if (stage == at->shown) {
        int64_t row = (place[0] * at->queries.count + place[1]) * at->queries.tokens + place[2];
        memcpy(floats_of(&at->call->outputs[3]) + row * at->total, scores, (size_t)at->total * sizeof *scores);
    }
}

/* `place` is the batch, head and query. One that sees no key gives zeros. */
static void weigh_keys(const attention *at, const int64_t place[3], float *scores) {
    show(at, AFTER_PRODUCT, place, scores);
    for (int64_t j = 0; at->cap > 0 && j < at->total; j++) {
        scores[j] = at->cap * tanh_of(scores[j] / at->cap);
    }
    show(at, AFTER_CAP, place, scores);
    apply_mask(at, place, scores);
    hide_unseen(at, place, scores);
    show(at, AFTER_MASK, place, scores);
    int64_t hidden = 0;
    while (hidden < at->total && scores[hidden] == -INFINITY) {
        hidden++;
    }
    if (hidden == at->total) {
        memset(scores, 0, (size_t)at->total * sizeof *scores);
    } else {
        sw_onnx_softmax_row(scores, scores, at->total);
    }
    show(at, AFTER_SOFTMAX, place, scores);
}

static void attend(const attention *at, int64_t batch, int64_t head, int64_t first, int64_t count) {
    const heads *q = &at->queries;
    int64_t shared = head / (q->count / at->keys[1].count);
    float scale = sw_onnx_float(at->call->attributes, "scale", (float)(1 / sqrt((double)q->width)));
    int from = at->keys[0].tokens > 0 ? 0 : 1;
    for (int part = from; part < 2; part++) {
        const heads *k = &at->keys[part];
        sw_onnx_multiply((onnx_product){count,
                                        k->tokens,
                                        q->width,
                                        {token_at(q, batch, head, first), q->token_stride},
                                        {token_at(k, batch, shared, 0), k->token_stride, true},
                                        at->scores + part * at->keys[0].tokens,
                                        at->total,
                                        .alpha = scale,
                                        .beta = 0});
    }
    for (int64_t i = 0; i < count; i++) {
        weigh_keys(at, (int64_t[]){batch, head, first + i}, at->scores + i * at->total);
    }
    for (int part = from; part < 2; part++) {
        const heads *v = &at->values[part];
        sw_onnx_multiply((onnx_product){count,
                                        v->width,
                                        v->tokens,
                                        {at->scores + part * at->keys[0].tokens, at->total},
                                        {token_at(v, batch, shared, 0), v->token_stride},
                                        token_at(&at->out, batch, head, first),
                                        at->out.token_stride,
                                        .alpha = 1,
                                        .beta = part > from});
    }
}

static void keep_present(const heads parts[2], const onnx_tensor *present) {
    float *to = floats_of(present);
    for (int64_t head = 0; present != NULL && head < volume(present, 0, 2); head++) {
        for (const heads *part = parts; part < parts + 2; part++) {
            for (int64_t token = 0; token < part->tokens; token++, to += part->width) {
                memcpy(to, token_at(part, head / part->count, head % part->count, token),
                       (size_t)part->width * sizeof *to);
            }
        }
    }
}

sw_status sw_evaluate_attention(const onnx_call *call, sw_error *error) {
    onnx_attributes attributes = call->attributes;
    const onnx_tensor *lengths = onnx_optional_input(call, VALID_LENGTHS);
    SW_TRY(require_floats(call, 1 << MASK | 1 << VALID_LENGTHS, error));
    SW_TRY(sw_onnx_require_blas(call, error));
    int64_t shared = sw_onnx_int(attributes, "kv_num_heads", 1);
    attention at = {call,
                    heads_of(call->inputs, sw_onnx_int(attributes, "q_num_heads", 1)),
                    {heads_of(onnx_optional_input(call, PAST_KEY), shared), heads_of(&call->inputs[KEY], shared)},
                    {heads_of(onnx_optional_input(call, PAST_VALUE), shared), heads_of(&call->inputs[VALUE], shared)},
                    .left = sw_onnx_int(attributes, "left_window_size", -1),
                    .right = flag(call, "is_causal", false) ? 0 : sw_onnx_int(attributes, "right_window_size", -1),
                    .cap = sw_onnx_float(attributes, "softcap", 0),
                    .shown =
                        optional_output(call, 3) != NULL ? sw_onnx_int(attributes, "qk_matmul_output_mode", 0) : -1};
    at.out = heads_of(call->outputs, at.queries.count);
    at.total = at.keys[0].tokens + at.keys[1].tokens;
    at.scores = sw_onnx_take(call, SW_MIN(at.queries.tokens, QUERIES_AT_ONCE), at.total, sizeof(float));
    if (optional_output(call, 3) != NULL && (at.shown < 0 || at.shown > AFTER_SOFTMAX)) {
        return sw_fail(error, SW_UNSUPPORTED, "it cannot be computed with qk_matmul_output_mode %" PRId64, at.shown);
    }
    if (rehearsing(call)) {
        return SW_OK;
    }
    for (int64_t batch = 0; batch < call->inputs->dims[0]; batch++) {
        int64_t valid = lengths != NULL ? sw_onnx_get_int(lengths, batch) : 0;
        if (valid < 0 || valid > at.total) {
            return sw_fail(error, SW_INVALID_ARGUMENT, "nonpad_kv_seqlen holds %" PRId64 ", of %" PRId64 " keys", valid,
                           at.total);
        }
        for (int64_t head = 0; head < at.queries.count && at.queries.tokens > 0; head++) {
            for (int64_t first = 0; first < at.queries.tokens; first += QUERIES_AT_ONCE) {
                attend(&at, batch, head, first, SW_MIN(at.queries.tokens - first, QUERIES_AT_ONCE));
            }
        }
    }
    keep_present(at.keys, optional_output(call, 1));
    keep_present(at.values, optional_output(call, 2));
    return SW_OK;
}

sw_status sw_evaluate_rotary_embedding(const onnx_call *call, sw_error *error) {
    const onnx_tensor *cosines = &call->inputs[1];
    const onnx_tensor *positions = onnx_optional_input(call, 3);
    SW_TRY(require_floats(call, 1 << 3, error));
    if (rehearsing(call)) {
        return SW_OK;
    }
    SW_TRY(sw_evaluate_copy(call, error));
    heads x = heads_of(call->outputs, sw_onnx_int(call->attributes, "num_heads", 1));
    int64_t half = cosines->dims[cosines->rank - 1];
    bool interleaved = flag(call, "interleaved", false);
    onnx_tensor tokens = {.rank = 2, .dims = (int64_t[]){call->inputs->dims[0], x.tokens}};
    tokens.count = volume(&tokens, 0, 2);
    for (int64_t token = 0; token < tokens.count; token++) {
        int64_t row = cosines->dims[0] == 1 ? token % x.tokens : token;
        if (positions != NULL) {
            SW_TRY(read_index(positions, spread_index(positions, &tokens, token), cosines->dims[0], &row, error));
        }
        for (int64_t head = 0; head < x.count; head++) {
            rotate(token_at(&x, token / x.tokens, head, token % x.tokens), floats_of(cosines) + row * half,
                   floats_of(&call->inputs[2]) + row * half, half, interleaved);
        }
    }
    return SW_OK;
}
