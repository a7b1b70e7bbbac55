/* Attention, for one head and a tile of queries at a time. */
#include "onnx/evaluate/attention/attention.h"

#include "onnx/evaluate/products/blas.h"
#include "onnx/evaluate/support/maths.h"

enum { QUERY, KEY, VALUE, MASK, PAST_KEY, PAST_VALUE, VALID_LENGTHS, QUERIES_AT_ONCE = 128 };
enum { AFTER_PRODUCT, AFTER_CAP, AFTER_MASK, AFTER_SOFTMAX };

static float *token_at(const heads *x, int64_t batch, int64_t head, int64_t token) {
    return x->data + token_index(x, batch, head, token);
}

/* A mask that is shorter than the keys hides the rest. */
static void apply_mask(const attention *at, const int64_t place[3], float *scores) {
    const onnx_tensor *mask = at->mask;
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

static void hide_padding(const attention *at, const int64_t place[3], float *sats) {
    const onnx_tensor *padding = at->padding;
    const int32_t *items = padding->data;
    int64_t batches = at->call->inputs->dims[0];
    if (padding->rank == 1) {
        int64_t start = padding->count > batches ? items[batches + place[0]] : 0;
        for (int64_t j = 0; j < at->total; j++) {
            sats[j] += j < start || j >= items[place[0]] ? at->filter : 0;
        }
        return;
    }
    items += place[0] * stride_of(padding, 0) + (padding->rank == 3 ? place[2] * padding->dims[2] : 0);
    for (int64_t j = 0; j < at->total; j++) {
        sats[j] += items[j] > 0 ? 0 : at->filter;
    }
}

static int64_t valid_keys(const attention *at, int64_t batch) {
    return at->lengths != NULL ? sw_onnx_get_int(at->lengths, batch) : at->total;
}

/* The key that has the query's position. */
static int64_t own_key(const attention *at, int64_t batch, int64_t query) {
    bool ends_cache = at->lengths != NULL && at->keys[0].count == 0;
    return query + (ends_cache ? valid_keys(at, batch) - at->queries.tokens : at->keys[0].tokens);
}

static void hide_unseen(const attention *at, const int64_t place[3], float *scores) {
    int64_t valid = valid_keys(at, place[0]);
    int64_t own = own_key(at, place[0], place[2]);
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
    if (at->padding != NULL) {
        hide_padding(at, place, scores);
    }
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

/* Leaves out the new keys that no query up to `last` sees, so that the work follows the part of a cache in use. */
static attention within_sight(attention at, int64_t batch, int64_t last) {
    int64_t end = valid_keys(&at, batch);
    if (at.right >= 0 && at.right < at.total) {
        end = SW_MIN(end, own_key(&at, batch, last) + at.right + 1);
    }
    if (at.shown < 0) {
        at.keys[1].tokens = at.values[1].tokens = SW_MAX(end - at.keys[0].tokens, 0);
        at.total = at.keys[0].tokens + at.keys[1].tokens;
    }
    return at;
}

static void attend(const attention *at, int64_t batch, int64_t head, int64_t first, int64_t count) {
    const heads *q = &at->queries;
    int64_t shared = head / (q->count / at->keys[1].count);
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
                                        .alpha = at->scale,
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

static void keep_present(const heads parts[2], int64_t batches, float *to) {
    bool empty = to == NULL || parts[1].width == 0 || parts[0].tokens + parts[1].tokens == 0;
    for (int64_t head = 0; !empty && head < batches * parts[1].count; head++) {
        for (const heads *part = parts; part < parts + 2; part++) {
            for (int64_t token = 0; token < part->tokens; token++, to += part->width) {
                memcpy(to, token_at(part, head / part->count, head % part->count, token),
                       (size_t)part->width * sizeof *to);
            }
        }
    }
}

sw_status sw_onnx_attend(attention *at, sw_error *error) {
    const onnx_call *call = at->call;
    int64_t batches = call->inputs->dims[0];
    SW_TRY(sw_onnx_require_blas(call, error));
    at->total = at->keys[0].tokens + at->keys[1].tokens;
    at->scores = sw_onnx_take(call, SW_MIN(at->queries.tokens, QUERIES_AT_ONCE), at->total, sizeof(float));
    if (rehearsing(call)) {
        return SW_OK;
    }
    for (int64_t batch = 0; batch < batches; batch++) {
        int64_t valid = valid_keys(at, batch);
        if (valid < 0 || valid > at->total) {
            return sw_fail(error, SW_INVALID_ARGUMENT, "nonpad_kv_seqlen holds %" PRId64 ", of %" PRId64 " keys", valid,
                           at->total);
        }
        for (int64_t head = 0; head < at->queries.count && at->queries.tokens > 0; head++) {
            for (int64_t first = 0; first < at->queries.tokens; first += QUERIES_AT_ONCE) {
                int64_t count = SW_MIN(at->queries.tokens - first, QUERIES_AT_ONCE);
                attention seen = within_sight(*at, batch, first + count - 1);
                attend(&seen, batch, head, first, count);
            }
        }
    }
    keep_present(at->keys, batches, at->presents[0]);
    keep_present(at->values, batches, at->presents[1]);
    return SW_OK;
}

sw_status sw_evaluate_attention(const onnx_call *call, sw_error *error) {
    onnx_attributes attributes = call->attributes;
    SW_TRY(require_floats(call, 1 << MASK | 1 << VALID_LENGTHS, error));
    int64_t shared = sw_onnx_int(attributes, "kv_num_heads", 1);
    attention at = {call,
                    heads_of(call->inputs, sw_onnx_int(attributes, "q_num_heads", 1)),
                    {heads_of(onnx_optional_input(call, PAST_KEY), shared), heads_of(&call->inputs[KEY], shared)},
                    {heads_of(onnx_optional_input(call, PAST_VALUE), shared), heads_of(&call->inputs[VALUE], shared)},
                    .presents = {floats_of(optional_output(call, 1)), floats_of(optional_output(call, 2))},
                    .mask = onnx_optional_input(call, MASK),
                    .lengths = onnx_optional_input(call, VALID_LENGTHS),
                    .left = sw_onnx_int(attributes, "left_window_size", -1),
                    .right = flag(call, "is_causal", false) ? 0 : sw_onnx_int(attributes, "right_window_size", -1),
                    .cap = sw_onnx_float(attributes, "softcap", 0),
                    .shown =
                        optional_output(call, 3) != NULL ? sw_onnx_int(attributes, "qk_matmul_output_mode", 0) : -1};
    at.out = heads_of(call->outputs, at.queries.count);
    at.scale = sw_onnx_float(attributes, "scale", (float)(1 / sqrt((double)at.queries.width)));
    if (optional_output(call, 3) != NULL && (at.shown < 0 || at.shown > AFTER_SOFTMAX)) {
        return sw_fail(error, SW_UNSUPPORTED, "it cannot be computed with qk_matmul_output_mode %" PRId64, at.shown);
    }
    return sw_onnx_attend(&at, error);
}
