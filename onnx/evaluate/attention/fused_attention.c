/* com.microsoft.MultiHeadAttention, and com.microsoft.Attention, which also projects its input. */
#include <math.h>

#include "onnx/evaluate/attention/attention.h"
#include "onnx/evaluate/products/blas.h"

enum { QUERY, KEY, VALUE, BIAS, PADDING, SCORE_BIAS, PAST_KEY, PAST_VALUE, PAST_LENGTH, BEAMS };
enum { WEIGHTS = 1, PROJECTION_BIAS, PROJECTED_PADDING, PAST };

/* The rest of both operators, once their heads are known. */
static sw_status attend(attention *at, sw_error *error) {
    const onnx_call *call = at->call;
    const onnx_tensor *bias = at->mask = onnx_optional_input(call, SCORE_BIAS);
    int64_t batches = call->inputs->dims[0];
    int64_t count = at->queries.count;
    int64_t tokens = at->queries.tokens;
    int64_t total = at->keys[0].tokens + at->keys[1].tokens;
    SW_TRY(require_type(at->padding, ONNX_BIT(ONNX_INT32), error));
    SW_TRY(require_that(FITS(at->padding, batches) || FITS(at->padding, 2 * batches) ||
                            FITS(at->padding, batches, total) || FITS(at->padding, batches, tokens, total),
                        "a padding mask of [batch], [2 * batch], [batch, keys] or [batch, tokens, keys]", error));
    SW_TRY(require_that(FITS(bias, batches, count, tokens, total) || FITS(bias, 1, count, tokens, total) ||
                            FITS(bias, batches, 1, tokens, total) || FITS(bias, 1, 1, tokens, total),
                        "an attention_bias of [batch or 1, num_heads or 1, tokens, keys]", error));
    at->filter = sw_onnx_float(call->attributes, "mask_filter_value", -10000);
    at->out = heads_of(call->outputs, count);
    at->left = at->shown = -1;
    at->right = flag(call, "unidirectional", false) && tokens > 1 ? 0 : -1;
    at->scale = sw_onnx_float(call->attributes, "scale", 0);
    at->scale = at->scale != 0 ? at->scale : (float)(1 / sqrt((double)at->queries.width));
    return sw_onnx_attend(at, error);
}

/* `out` may be `x`. */
static void add_to_rows(const float *x, int64_t count, const float *bias, int64_t width, float *out) {
    for (int64_t first = 0; first < count; first += width) {
        VECTORISED for (int64_t k = 0; k < width; k++) {
            out[first + k] = x[first + k] + bias[k];
        }
    }
}

/* Keys and values with their heads apart come from a cache, and have had their bias. */
static heads biased_heads(const onnx_call *call, uint32_t input, int64_t count, int64_t first_bias) {
    const onnx_tensor *bias = onnx_optional_input(call, BIAS);
    onnx_tensor x = call->inputs[input];
    if (bias != NULL && x.rank == 3) {
        x.data = sw_onnx_take(call, 1, x.count, sizeof(float));
        if (!rehearsing(call)) {
            add_to_rows(call->inputs[input].data, x.count, floats_of(bias) + first_bias, x.dims[2], x.data);
        }
    }
    return heads_of(&x, count);
}

static bool has_heads(const onnx_tensor *x, int64_t batches, int64_t count, int64_t tokens, int64_t width) {
    return FITS(x, batches, count, tokens, width) || FITS(x, batches, tokens, count * width);
}

sw_status sw_evaluate_multi_head_attention(const onnx_call *call, sw_error *error) {
    const onnx_tensor *query = call->inputs;
    const onnx_tensor *key = onnx_optional_input(call, KEY);
    const onnx_tensor *value = onnx_optional_input(call, VALUE);
    const onnx_tensor *past_key = onnx_optional_input(call, PAST_KEY);
    const onnx_tensor *past_value = onnx_optional_input(call, PAST_VALUE);
    SW_TRY(require_that(onnx_optional_input(call, PAST_LENGTH) == NULL && onnx_optional_input(call, BEAMS) == NULL,
                        "a cache that grows, with no past_sequence_length or cache_indirection", error));
    SW_TRY(require_that(optional_output(call, 3) == NULL, "its qk output to be left out", error));
    SW_TRY(require_that(query->rank == 3 && key != NULL && value != NULL && (key->rank == 3 || key->rank == 4),
                        "its query, key and value apart, not packed", error));
    SW_TRY(require_floats(call, 1 << PADDING, error));
    int64_t batches = query->dims[0];
    int64_t count = sw_onnx_int(call->attributes, "num_heads", 1);
    int64_t width = query->dims[2] / count;
    int64_t value_width = call->outputs->dims[2] / count;
    int64_t keys = key->dims[key->rank - 2];
    int64_t cached = past_key != NULL ? past_key->dims[2] : 0;
    SW_TRY(require_that(width > 0 && query->dims[2] % count == 0 && has_heads(key, batches, count, keys, width) &&
                            has_heads(value, batches, count, keys, value_width),
                        "a query, key and value of the same batch and heads", error));
    SW_TRY(require_that((past_key == NULL) == (past_value == NULL) && FITS(past_key, batches, count, cached, width) &&
                            FITS(past_value, batches, count, cached, value_width),
                        "past keys and values of [batch, num_heads, length, head size]", error));
    const onnx_tensor *bias = onnx_optional_input(call, BIAS);
    SW_TRY(require_that(bias == NULL || bias->count - query->dims[2] - query->dims[2] == call->outputs->dims[2],
                        "a bias for each column of its query, key and value", error));
    attention at = {call, .keys = {heads_of(past_key, count)}, .values = {heads_of(past_value, count)},
                    .presents = {floats_of(optional_output(call, 1)), floats_of(optional_output(call, 2))},
                    .padding = onnx_optional_input(call, PADDING)};
    at.queries = biased_heads(call, QUERY, count, 0);
    at.keys[1] = biased_heads(call, KEY, count, query->dims[2]);
    at.values[1] = biased_heads(call, VALUE, count, 2 * query->dims[2]);
    return attend(&at, error);
}

/* One of the three groups of columns of the projection. */
static heads projected_heads(const onnx_call *call, float *projection, int64_t first, int64_t columns) {
    int64_t count = sw_onnx_int(call->attributes, "num_heads", 1);
    int64_t tokens = call->inputs->dims[1];
    int64_t stride = call->inputs[WEIGHTS].dims[1];
    return (heads){rehearsing(call) ? NULL : projection + first, count,           tokens, columns / count,
                   rehearsing(call) ? 0 : tokens * stride,       columns / count, stride};
}

/* The cache holds the keys, and then the values. */
static float *half_of(const onnx_call *call, const onnx_tensor *cache, int half) {
    return cache != NULL && !rehearsing(call) ? floats_of(cache) + half * stride_of(cache, 0) : NULL;
}

sw_status sw_evaluate_projected_attention(const onnx_call *call, sw_error *error) {
    const onnx_tensor *x = call->inputs;
    const onnx_tensor *bias = onnx_optional_input(call, PROJECTION_BIAS);
    const onnx_tensor *past = onnx_optional_input(call, PAST);
    const onnx_tensor *present = optional_output(call, 1);
    SW_TRY(require_that(!flag(call, "past_present_share_buffer", false) && !flag(call, "do_rotary", false),
                        "past_present_share_buffer and do_rotary to be 0", error));
    SW_TRY(require_floats(call, 1 << PROJECTED_PADDING, error));
    int64_t count = sw_onnx_int(call->attributes, "num_heads", 1);
    int64_t columns = call->inputs[WEIGHTS].dims[1];
    int64_t values = call->outputs->dims[2];
    int64_t keys = (columns - values) / 2;
    uint32_t listed;
    const int64_t *sizes = sw_onnx_ints(call->attributes, "qkv_hidden_sizes", &listed);
    SW_TRY(require_that(keys > 0 && keys % count == 0 && 2 * keys + values == columns && FITS(bias, columns) &&
                            (listed == 0 || (sizes[0] == keys && sizes[1] == keys)),
                        "weights and a bias for a query and a key of one size, and a value", error));
    int64_t cached = past != NULL ? past->dims[3] : 0;
    SW_TRY(require_that((keys == values || (past == NULL && present == NULL)) &&
                            FITS(past, 2, x->dims[0], count, cached, keys / count),
                        "a cache of [2, batch, num_heads, length, head size]", error));
    int64_t rows = volume(x, 0, 2);
    float *projection = sw_onnx_take(call, rows, columns, sizeof(float));
    if (!rehearsing(call)) {
        sw_onnx_multiply((onnx_product){rows,
                                        columns,
                                        x->dims[2],
                                        {x->data, x->dims[2]},
                                        {call->inputs[WEIGHTS].data, columns},
                                        projection,
                                        columns,
                                        .alpha = 1,
                                        .beta = 0});
        add_to_rows(projection, bias != NULL ? rows * columns : 0, floats_of(bias), columns, projection);
    }
    attention at = {call, projected_heads(call, projection, 0, keys),
                    .presents = {half_of(call, present, 0), half_of(call, present, 1)},
                    .padding = onnx_optional_input(call, PROJECTED_PADDING)};
    at.keys[1] = projected_heads(call, projection, keys, keys);
    at.values[1] = projected_heads(call, projection, 2 * keys, values);
    if (past != NULL) {
        at.keys[0] = heads_of(&(onnx_tensor){past->type, 4, past->dims + 1, .data = half_of(call, past, 0)}, count);
        at.values[0] = at.keys[0];
        at.values[0].data = half_of(call, past, 1);
    }
    return attend(&at, error);
}
