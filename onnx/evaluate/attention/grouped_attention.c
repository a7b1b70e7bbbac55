/* GroupQueryAttention. New keys and values go into the cache, and a tile of queries then meets the cache a block at a
 * time, with a running softmax. So the work follows the length in use, and the workspace does not grow with the cache.
 * A present may have the address of its past; then only the new rows are written. */
#include "onnx/evaluate/attention/grouped_attention.h"

#include "onnx/evaluate/attention/rotary.h"
#include "onnx/evaluate/products/blas.h"
#include "onnx/evaluate/support/maths.h"

enum { TILE_ROWS = 192, BLOCK_KEYS = 128 };

/* A row of a tile is one query head of one token. All the heads that share a cache head are in the same tile. */
typedef struct tile_row {
    int64_t token;
    int64_t head;
    int64_t start; /* it sees the positions [start, end) */
    int64_t end;
    float largest; /* of its scores so far */
    float sum;     /* of e^(score - largest) */
} tile_row;

typedef struct grouped {
    const onnx_call *call;
    grouped_shape shape;
    int64_t group; /* query heads for each cache head */
    int64_t tile_tokens;
    float scale;
    float cap;
    float epsilons[2]; /* of the queries' norm, and of the keys' */
    bool interleaved;
    bool smooth;
    /* The workspace. */
    tile_row *rows;
    float *queries;
    float *results;
    float *scores;
    float *widened; /* a block of the cache or of the bias, or a head's weights or angles, as floats */
    void *spare_caches[2];
    /* The head at work. */
    int64_t batch;
    int64_t cache_head;
    grouped_lengths lengths;
    onnx_tensor caches[2]; /* its present keys and values */
    int64_t evicted;       /* the position of their first row */
} grouped;

/* Reads one head of a new query, key or value, with its norm and rotation. */
static void read_head(const grouped *at, uint32_t input, int64_t token, int64_t head, float *out) {
    const grouped_shape *shape = &at->shape;
    const onnx_tensor *inputs = at->call->inputs;
    bool packed = inputs[KEY].type == ONNX_UNDEFINED;
    const onnx_tensor *from = &inputs[packed ? QUERY : input];
    head += packed && input != QUERY ? shape->heads + (input == VALUE ? shape->cache_heads : 0) : 0;
    sw_onnx_load_floats(from, (at->batch * shape->tokens + token) * from->dims[2] + head * shape->width, shape->width,
                        out);
    if (input != VALUE && onnx_optional_input(at->call, QUERY_NORM) != NULL) {
        const float *weights = sw_onnx_as_floats(&inputs[QUERY_NORM + input], 0, shape->width, at->widened);
        double mean = sw_onnx_sum_of_squares(out, shape->width, 0) / (double)shape->width;
        float factor = (float)(1 / sqrt(mean + at->epsilons[input]));
        VECTORISED for (int64_t k = 0; k < shape->width; k++) {
            out[k] = out[k] * factor * weights[k];
        }
    }
    if (input != VALUE && shape->pairs > 0) {
        int64_t first = sw_grouped_rotary_row(at->call, &at->lengths, at->batch, token) * shape->pairs;
        rotate(out, sw_onnx_as_floats(&inputs[COSINES], first, shape->pairs, at->widened),
               sw_onnx_as_floats(&inputs[SINES], first, shape->pairs, at->widened + shape->pairs), shape->pairs,
               at->interleaved);
    }
}

/* The scores of a row for the positions [first, first + count); -infinity for those that it does not see. */
static void finish_scores(const grouped *at, const tile_row *row, int64_t first, int64_t count, float *scores) {
    const onnx_tensor *bias = onnx_optional_input(at->call, BIAS);
    if (at->cap > 0) {
        float cap = at->cap;
        VECTORISED for (int64_t j = 0; j < count; j++) {
            scores[j] = cap * tanh_of(scores[j] / cap);
        }
    }
    if (bias != NULL) {
        int64_t matrix = at->batch % bias->dims[0] * bias->dims[1] + row->head % bias->dims[1];
        const float *added =
            sw_onnx_as_floats(bias, (matrix * bias->dims[2] + row->token) * bias->dims[3] + first, count, at->widened);
        VECTORISED for (int64_t j = 0; j < count; j++) {
            scores[j] += added[j];
        }
    }
    for (int64_t j = 0; j < SW_MIN(row->start - first, count); j++) {
        scores[j] = -INFINITY;
    }
    for (int64_t j = SW_MAX(row->end - first, 0); j < count; j++) {
        scores[j] = -INFINITY;
    }
}

static const float *cache_block(const grouped *at, int part, int64_t first, int64_t count) {
    int64_t width = at->shape.width;
    return sw_onnx_as_floats(&at->caches[part], (first - at->evicted) * width, count * width, at->widened);
}

static void score_block(const grouped *at, int64_t rows, int64_t first, int64_t count) {
    int64_t width = at->shape.width;
    sw_onnx_multiply((onnx_product){rows,
                                    count,
                                    width,
                                    {at->queries, width},
                                    {cache_block(at, 0, first, count), width, true},
                                    at->scores,
                                    count,
                                    .alpha = at->scale,
                                    .beta = 0});
    for (int64_t i = 0; i < rows; i++) {
        finish_scores(at, &at->rows[i], first, count, at->scores + i * count);
    }
}

/* Scores become weights relative to the row's largest score, and what was added up before is scaled to match. */
WIDEST_VECTORS static void weigh_scores(tile_row *row, float *scores, int64_t count, float *result, int64_t width) {
    float largest = sw_onnx_largest(scores, count);
    if (largest > row->largest) {
        float fade = exp_of(row->largest - largest);
        VECTORISED for (int64_t k = 0; k < width; k++) {
            result[k] *= fade;
        }
        row->sum *= fade;
        row->largest = largest;
    }
    float shift = row->largest > -INFINITY ? row->largest : 0;
    VECTORISED for (int64_t j = 0; j < count; j++) {
        scores[j] = exp_of(scores[j] - shift);
    }
    row->sum += (float)sw_onnx_sum(scores, count);
}

/* Once the sums are known, the scores are made again to be shown. */
static void show_block(const grouped *at, int64_t rows, int64_t first, int64_t count) {
    const onnx_tensor *shown = &at->call->outputs[SCORES];
    score_block(at, rows, first, count);
    for (int64_t i = 0; i < rows; i++) {
        const tile_row *row = &at->rows[i];
        int64_t line = (at->batch * at->shape.heads + row->head) * at->shape.tokens + row->token;
        for (int64_t j = SW_MAX(row->start, first); j < SW_MIN(row->end, first + count); j++) {
            float score = at->scores[i * count + j - first];
            if (at->shape.shown == AFTER_SOFTMAX) {
                score = row->sum != 0 ? exp_of(score - row->largest) / row->sum : 0;
            }
            sw_onnx_set_real(shown, line * shown->dims[3] + j, score);
        }
    }
}

/* A sink is a score with no value. */
static tile_row start_row(const grouped *at, int64_t token, int64_t head) {
    const onnx_tensor *sinks = onnx_optional_input(at->call, SINKS);
    int64_t end = at->shape.causal ? SW_MIN(at->lengths.first + token + 1, at->lengths.total) : at->lengths.total;
    tile_row row = {token, head, at->shape.window >= 0 ? SW_MAX(end - at->shape.window, 0) : 0, end, -INFINITY, 0};
    if (sinks != NULL || at->smooth) {
        row.largest = sinks != NULL ? (float)sw_onnx_get_real(sinks, head) : 0;
        row.sum = 1;
    }
    return row;
}

static int64_t result_at(const grouped *at, int64_t token, int64_t head) {
    return ((at->batch * at->shape.tokens + token) * at->shape.heads + head) * at->shape.width;
}

/* A query that sees no key gives zeros. */
static void attend_tile(const grouped *at, int64_t first_token, int64_t tokens) {
    int64_t width = at->shape.width;
    int64_t rows = tokens * at->group;
    for (int64_t i = 0; i < rows; i++) {
        at->rows[i] = start_row(at, first_token + i / at->group, at->cache_head * at->group + i % at->group);
        read_head(at, QUERY, at->rows[i].token, at->rows[i].head, at->queries + i * width);
    }
    memset(at->results, 0, (size_t)(rows * width) * sizeof(float));
    int64_t start = SW_MAX(at->rows[0].start, at->evicted);
    int64_t end = at->rows[rows - 1].end;
    for (int64_t first = start; first < end; first += BLOCK_KEYS) {
        int64_t count = SW_MIN(end - first, BLOCK_KEYS);
        score_block(at, rows, first, count);
        for (int64_t i = 0; i < rows; i++) {
            weigh_scores(&at->rows[i], at->scores + i * count, count, at->results + i * width, width);
        }
        sw_onnx_multiply((onnx_product){rows,
                                        width,
                                        count,
                                        {at->scores, count},
                                        {cache_block(at, 1, first, count), width},
                                        at->results,
                                        width,
                                        .alpha = 1,
                                        .beta = 1});
    }
    for (int64_t i = 0; i < rows; i++) {
        float *result = at->results + i * width;
        float factor = at->rows[i].sum != 0 ? 1 / at->rows[i].sum : 0;
        VECTORISED for (int64_t k = 0; k < width; k++) {
            result[k] *= factor;
        }
        sw_onnx_store_floats(at->call->outputs, result_at(at, at->rows[i].token, at->rows[i].head), width, result);
    }
    for (int64_t first = start; at->shape.shown != NO_SCORES && first < end; first += BLOCK_KEYS) {
        show_block(at, rows, first, SW_MIN(end - first, BLOCK_KEYS));
    }
}

/* A present that lies apart from its past gets the rows in use, and zeros after them. */
static void open_caches(grouped *at) {
    const grouped_shape *shape = &at->shape;
    int64_t head = at->batch * shape->cache_heads + at->cache_head;
    int64_t room = shape->capacity * shape->width;
    at->evicted = sw_grouped_evicted(shape, at->lengths.past);
    int64_t kept = (at->lengths.past - at->evicted) * shape->width;
    for (uint32_t part = 0; part < 2; part++) {
        const onnx_tensor *past = onnx_optional_input(at->call, PAST_KEY + part);
        const onnx_tensor *present = optional_output(at->call, PRESENT_KEY + part);
        onnx_tensor *cache = &at->caches[part];
        *cache = (onnx_tensor){at->call->inputs->type};
        char *old = past != NULL ? element_at(past, head * shape->cached * shape->width) : NULL;
        if (past != NULL && present == NULL && shape->new_keys == 0) {
            cache->data = old;
            continue;
        }
        cache->data = present != NULL ? element_at(present, head * room) : at->spare_caches[part];
        if (past == NULL || present == NULL || past->data != present->data) {
            if (old != NULL) {
                memcpy(cache->data, old, (size_t)kept * element_bytes(cache));
            }
            sw_onnx_fill(cache, kept, room - kept, NULL);
        }
    }
}

/* Makes room for the token's key and value if the cache evicts, and answers how many tokens then fit. */
static int64_t make_room(grouped *at, int64_t token) {
    const grouped_shape *shape = &at->shape;
    int64_t position = at->lengths.past + token;
    int64_t evicted = sw_grouped_evicted(shape, position + 1);
    for (int part = 0; part < 2 && evicted > at->evicted; part++) {
        const onnx_tensor *cache = &at->caches[part];
        memmove(cache->data, element_at(cache, (evicted - at->evicted) * shape->width),
                (size_t)((position - evicted) * shape->width) * element_bytes(cache));
    }
    at->evicted = evicted;
    return evicted + shape->capacity - position;
}

static void append(const grouped *at, int64_t first_token, int64_t tokens) {
    int64_t width = at->shape.width;
    for (int64_t token = first_token; token < first_token + tokens; token++) {
        for (uint32_t part = 0; part < 2; part++) {
            read_head(at, KEY + part, token, at->cache_head, at->queries);
            sw_onnx_store_floats(&at->caches[part], (at->lengths.past + token - at->evicted) * width, width,
                                 at->queries);
        }
    }
}

/* A cache that evicts takes the tokens in runs that fit, and each run is attended to before the next evicts. */
static void attend_head(grouped *at) {
    const grouped_lengths *lengths = &at->lengths;
    open_caches(at);
    for (int64_t first = 0, end; first < lengths->queries; first = end) {
        end = at->shape.evicts ? first + make_room(at, first) : lengths->queries;
        end = SW_MIN(end, lengths->queries);
        append(at, first, lengths->appended > 0 ? end - first : 0);
        for (int64_t token = first; token < end; token += at->tile_tokens) {
            attend_tile(at, token, SW_MIN(end - token, at->tile_tokens));
        }
    }
    for (int64_t token = lengths->queries; token < at->shape.tokens; token++) {
        sw_onnx_fill(at->call->outputs, result_at(at, token, at->cache_head * at->group), at->group * at->shape.width,
                     NULL);
    }
}

static void take_workspace(grouped *at) {
    const onnx_call *call = at->call;
    const grouped_shape *shape = &at->shape;
    int64_t rows = at->tile_tokens * at->group;
    int64_t keys = SW_MAX(SW_MIN(shape->capacity, BLOCK_KEYS), 1);
    at->rows = sw_onnx_take(call, 1, rows, sizeof(tile_row));
    at->queries = sw_onnx_take(call, rows, shape->width, sizeof(float));
    at->results = sw_onnx_take(call, rows, shape->width, sizeof(float));
    at->scores = sw_onnx_take(call, rows, keys, sizeof(float));
    at->widened = sw_onnx_take(call, call->inputs->type == ONNX_FLOAT ? 0 : keys, shape->width, sizeof(float));
    for (uint32_t part = 0; part < 2; part++) {
        bool needed = optional_output(call, PRESENT_KEY + part) == NULL && shape->new_keys > 0;
        at->spare_caches[part] =
            sw_onnx_take(call, needed ? shape->capacity : 0, shape->width, element_bytes(call->inputs));
    }
}

sw_status sw_evaluate_group_query_attention(const onnx_call *call, sw_error *error) {
    onnx_attributes attributes = call->attributes;
    float epsilon = sw_onnx_float(attributes, "qk_norm_epsilon", 1e-6F);
    grouped at = {
        call,
        .scale = sw_onnx_float(attributes, "scale", 0),
        .cap = sw_onnx_float(attributes, "softcap", 0),
        .epsilons = {sw_onnx_float(attributes, "q_norm_epsilon", epsilon),
                     sw_onnx_float(attributes, "k_norm_epsilon", epsilon)},
        .interleaved = flag(call, "rotary_interleaved", false),
        .smooth = sw_onnx_int(attributes, "smooth_softmax", 0) == 1,
    };
    SW_TRY(sw_grouped_read_shape(call, &at.shape, error));
    SW_TRY(sw_onnx_require_blas(call, error));
    at.scale = at.scale != 0 ? at.scale : (float)(1 / sqrt((double)at.shape.width));
    at.group = at.shape.heads / at.shape.cache_heads;
    at.tile_tokens = SW_MIN(SW_MAX(TILE_ROWS / at.group, 1), at.shape.tokens);
    take_workspace(&at);
    if (rehearsing(call)) {
        return SW_OK;
    }
    SW_TRY(sw_grouped_check_lengths(call, &at.shape, error));
    if (at.shape.shown != NO_SCORES) {
        sw_onnx_fill(&call->outputs[SCORES], 0, call->outputs[SCORES].count, NULL);
    }
    for (at.batch = 0; at.batch < at.shape.batches; at.batch++) {
        at.lengths = sw_grouped_lengths(call, &at.shape, at.batch);
        for (at.cache_head = 0; at.cache_head < at.shape.cache_heads; at.cache_head++) {
            attend_head(&at);
        }
    }
    return SW_OK;
}
