/* The shapes and lengths of a GroupQueryAttention, as ONNX Runtime's CPU kernel reads them. */
#include "onnx/evaluate/attention/grouped_attention.h"

static sw_status check_types(const onnx_call *call, sw_error *error) {
    const onnx_tensor *past = onnx_optional_input(call, PAST_KEY);
    if (onnx_optional_input(call, KEY_SCALE) != NULL || onnx_optional_input(call, VALUE_SCALE) != NULL ||
        (past != NULL && !is_real(past))) {
        return sw_fail(error, SW_UNSUPPORTED, "it cannot be computed with a quantised cache");
    }
    uint32_t choice;
    SW_TRY(READ_CHOICE(call, "k_quant_type", &choice, error, "NONE"));
    SW_TRY(READ_CHOICE(call, "v_quant_type", &choice, error, "NONE"));
    for (uint32_t i = 0; i < tensor_count(call); i++) {
        bool whole =
            i < call->input_count && (i == LAST_KEYS || i == TOTAL_LENGTH || i == POSITIONS || i == QUERY_LENGTHS);
        uint32_t types =
            whole ? ONNX_BIT(ONNX_INT32) | (i == POSITIONS ? ONNX_BIT(ONNX_INT64) : 0) : ONNX_BIT(call->inputs->type);
        SW_TRY(require_type(tensor_of(call, i), types, error));
    }
    return SW_OK;
}

static bool given(const onnx_call *call, uint32_t index) {
    return onnx_optional_input(call, index) != NULL;
}

static bool counts(const onnx_call *call, uint32_t index, int64_t count) {
    return !given(call, index) || call->inputs[index].count == count;
}

static sw_status check_keys(const onnx_call *call, grouped_shape *shape, sw_error *error) {
    SW_TRY(require_that(shape->tokens > 0 && shape->width > 0, "a query that is not empty", error));
    SW_TRY(require_that(shape->heads % shape->cache_heads == 0, "num_heads to be a multiple of kv_num_heads", error));
    SW_TRY(require_that(given(call, KEY) == given(call, VALUE) && given(call, PAST_KEY) == given(call, PAST_VALUE),
                        "a value with each key, and a past value with each past key", error));
    const onnx_tensor *key = onnx_optional_input(call, KEY);
    shape->new_keys = key != NULL && key->count == 0 && given(call, PAST_KEY) ? 0 : shape->tokens;
    shape->cached = given(call, PAST_KEY) ? call->inputs[PAST_KEY].dims[2] : 0;
    for (uint32_t i = 0; i < 2; i++) {
        SW_TRY(require_that(FITS(onnx_optional_input(call, KEY + i), shape->batches, shape->new_keys,
                                 shape->cache_heads * shape->width),
                            "keys and values of [batch, the query's tokens, kv_num_heads * head size]", error));
        SW_TRY(require_that(FITS(onnx_optional_input(call, PAST_KEY + i), shape->batches, shape->cache_heads,
                                 shape->cached, shape->width),
                            "past keys and values of [batch, kv_num_heads, length, head size]", error));
    }
    const onnx_tensor *present = optional_output(call, PRESENT_KEY);
    present = present != NULL ? present : optional_output(call, PRESENT_VALUE);
    shape->capacity = present != NULL ? present->dims[2] : shape->cached + (shape->evicts ? 0 : shape->new_keys);
    return SW_OK;
}

static sw_status check_rotary(const onnx_call *call, grouped_shape *shape, sw_error *error) {
    if (!flag(call, "do_rotary", false)) {
        return SW_OK;
    }
    const onnx_tensor *cosines = onnx_optional_input(call, COSINES);
    SW_TRY(require_that(cosines != NULL && given(call, SINES) && cosines->rank == 2 &&
                            FITS(&call->inputs[SINES], cosines->dims[0], cosines->dims[1]) &&
                            cosines->dims[1] <= shape->width / 2,
                        "cos_cache and sin_cache of [positions, at most half the head size]", error));
    shape->pairs = cosines->dims[1];
    const onnx_tensor *positions = onnx_optional_input(call, POSITIONS);
    return require_that(positions == NULL || (positions->rank == 2 && positions->dims[0] == shape->batches &&
                                              positions->dims[1] >= shape->tokens),
                        "position_ids of [batch, tokens]", error);
}

static sw_status check_options(const onnx_call *call, const grouped_shape *shape, sw_error *error) {
    const onnx_tensor *bias = onnx_optional_input(call, BIAS);
    SW_TRY(require_that(given(call, LAST_KEYS) && counts(call, LAST_KEYS, shape->batches) &&
                            counts(call, QUERY_LENGTHS, shape->batches),
                        "one seqlens_k, and one query_seqlens if any, for each entry of the batch", error));
    SW_TRY(
        require_that(given(call, TOTAL_LENGTH) && counts(call, TOTAL_LENGTH, 1), "one total_sequence_length", error));
    SW_TRY(require_that(bias == NULL ||
                            (bias->rank == 4 && (bias->dims[0] == 1 || bias->dims[0] == shape->batches) &&
                             (bias->dims[1] == 1 || bias->dims[1] == shape->heads) && bias->dims[2] == shape->tokens),
                        "an attention_bias of [batch or 1, num_heads or 1, tokens, total length]", error));
    SW_TRY(require_that(counts(call, SINKS, shape->heads), "one head_sink for each head", error));
    SW_TRY(require_that(given(call, QUERY_NORM) == given(call, KEY_NORM) && counts(call, QUERY_NORM, shape->width) &&
                            counts(call, KEY_NORM, shape->width),
                        "q_norm_weight and k_norm_weight together, each of the head size", error));
    SW_TRY(require_that(shape->causal || (shape->window < 0 && !given(call, QUERY_LENGTHS)),
                        "causal to be 1 with local_window_size or query_seqlens", error));
    SW_TRY(require_that(shape->new_keys > 0 || (!shape->evicts && !given(call, QUERY_LENGTHS)),
                        "new keys with sliding_window_cache or query_seqlens", error));
    SW_TRY(require_that(!shape->evicts || (shape->window > 0 && shape->window <= shape->cached),
                        "a local_window_size from 1 to the cache's length with sliding_window_cache", error));
    return require_that(optional_output(call, SCORES) == NULL || shape->shown == BEFORE_SOFTMAX ||
                            shape->shown == AFTER_SOFTMAX,
                        "a qk_output of 1 or 2 to give its scores", error);
}

sw_status sw_grouped_read_shape(const onnx_call *call, grouped_shape *out, sw_error *error) {
    onnx_attributes attributes = call->attributes;
    SW_TRY(check_types(call, error));
    *out = (grouped_shape){
        .batches = call->inputs->dims[0],
        .tokens = call->inputs->dims[1],
        .heads = sw_onnx_int(attributes, "num_heads", 1),
        .cache_heads = sw_onnx_int(attributes, "kv_num_heads", 1),
        .window = sw_onnx_int(attributes, "local_window_size", -1),
        .shown = optional_output(call, SCORES) != NULL ? sw_onnx_int(attributes, "qk_output", 0) : NO_SCORES,
        .causal = flag(call, "causal", true),
        .evicts = flag(call, "sliding_window_cache", false),
    };
    out->width = call->outputs->dims[2] / out->heads;
    SW_TRY(check_keys(call, out, error));
    SW_TRY(check_rotary(call, out, error));
    return check_options(call, out, error);
}

grouped_lengths sw_grouped_lengths(const onnx_call *call, const grouped_shape *shape, int64_t batch) {
    int64_t total = sw_onnx_get_int(&call->inputs[LAST_KEYS], batch) + 1;
    if (given(call, QUERY_LENGTHS)) {
        int64_t valid = sw_onnx_get_int(&call->inputs[QUERY_LENGTHS], batch);
        return (grouped_lengths){total - valid, total - valid, valid, valid, total};
    }
    bool prompt = sw_onnx_get_int(&call->inputs[TOTAL_LENGTH], 0) == shape->tokens;
    int64_t first = prompt ? 0 : total - shape->tokens;
    return (grouped_lengths){shape->new_keys > 0 ? first : total,           first, shape->tokens, shape->new_keys,
                             prompt ? SW_MIN(total, shape->tokens) : total, prompt};
}

int64_t sw_grouped_rotary_row(const onnx_call *call, const grouped_lengths *lengths, int64_t batch, int64_t token) {
    const onnx_tensor *positions = onnx_optional_input(call, POSITIONS);
    if (positions == NULL) {
        return lengths->first + token;
    }
    if (lengths->prompt) {
        return (int64_t)((uint64_t)sw_onnx_get_int(positions, 0) + (uint64_t)token);
    }
    return sw_onnx_get_int(positions, batch * positions->dims[1] + token);
}

/* A full cache drops all but the window's last positions at once. */
int64_t sw_grouped_evicted(const grouped_shape *shape, int64_t positions) {
    if (!shape->evicts || positions <= shape->capacity) {
        return 0;
    }
    int64_t dropped = shape->capacity - shape->window + 1;
    return (positions - shape->capacity + dropped - 1) / dropped * dropped;
}

static sw_status check_entry(const onnx_call *call, const grouped_shape *shape, int64_t batch, sw_error *error) {
    grouped_lengths lengths = sw_grouped_lengths(call, shape, batch);
    int64_t last = sw_onnx_get_int(&call->inputs[LAST_KEYS], batch);
    if (last < 0 || (!shape->evicts && (last >= shape->capacity || lengths.past > shape->cached ||
                                        lengths.past + lengths.appended > shape->capacity))) {
        return sw_fail(error, SW_INVALID_ARGUMENT,
                       "seqlens_k[%" PRId64 "] gives a length of %" PRId64 ", but the cache holds from 1 to %" PRId64
                       " positions",
                       batch, last + 1, SW_MIN(shape->capacity, shape->cached + SW_MAX(lengths.appended, 0)));
    }
    if (lengths.queries < 0 || lengths.queries > shape->tokens) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "query_seqlens[%" PRId64 "] is %" PRId64 ", of %" PRId64 " tokens",
                       batch, lengths.queries, shape->tokens);
    }
    if (lengths.first < 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT,
                       "seqlens_k[%" PRId64 "] gives a length of %" PRId64 ", which must include the %" PRId64
                       " new tokens%s",
                       batch, last + 1, lengths.queries, given(call, QUERY_LENGTHS) ? "" : ", padding too");
    }
    const onnx_tensor *by_position[] = {onnx_optional_input(call, BIAS), optional_output(call, SCORES)};
    for (size_t i = 0; i < SW_COUNT_OF(by_position); i++) {
        if (by_position[i] != NULL && lengths.total > by_position[i]->dims[3]) {
            return sw_fail(error, SW_INVALID_ARGUMENT,
                           "seqlens_k[%" PRId64 "] gives a length of %" PRId64 ", but %s has %" PRId64 " columns",
                           batch, lengths.total, i == 0 ? "attention_bias" : "output_qk", by_position[i]->dims[3]);
        }
    }
    for (int64_t token = 0; shape->pairs > 0 && token < lengths.queries; token++) {
        int64_t row = sw_grouped_rotary_row(call, &lengths, batch, token);
        if (row < 0 || row >= call->inputs[COSINES].dims[0]) {
            return sw_fail(error, SW_INVALID_ARGUMENT, "position %" PRId64 " is outside cos_cache, which has %" PRId64,
                           row, call->inputs[COSINES].dims[0]);
        }
    }
    return SW_OK;
}

sw_status sw_grouped_check_lengths(const onnx_call *call, const grouped_shape *shape, sw_error *error) {
    int64_t stated = sw_onnx_get_int(&call->inputs[TOTAL_LENGTH], 0);
    bool presents = optional_output(call, PRESENT_KEY) != NULL || optional_output(call, PRESENT_VALUE) != NULL;
    if (stated < 1 || (presents && !shape->evicts && SW_MAX(stated, shape->cached) != shape->capacity)) {
        return sw_fail(error, SW_INVALID_ARGUMENT,
                       "total_sequence_length is %" PRId64 ", but the cache was sized for %" PRId64 " positions",
                       stated, shape->capacity);
    }
    for (int64_t batch = 0; batch < shape->batches; batch++) {
        SW_TRY(check_entry(call, shape, batch, error));
    }
    return SW_OK;
}
