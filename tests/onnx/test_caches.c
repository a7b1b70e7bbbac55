/* The kernels that update a KV cache, with the present at the address of the past. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "onnx/evaluate/dispatch.h"
#include "tests/support/check.h"

enum { BATCH = 2, HEADS = 2, ROOM = 6, WIDTH = 4, CACHE = BATCH * ROOM * WIDTH, UNUSED = 77 };

#define TENSOR(type, data, ...)                                                                                        \
    measured(                                                                                                          \
        (onnx_tensor){type, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), (int64_t[]){__VA_ARGS__}, 0, 0, data})
#define INTEGER(name, value)                                                                                           \
    {                                                                                                                  \
        name, ONNX_ATTRIBUTE_INTS, 1, &(int64_t) {                                                                     \
            value                                                                                                      \
        }                                                                                                              \
    }

static onnx_tensor measured(onnx_tensor tensor) {
    CHECK(sw_onnx_measure(&tensor));
    return tensor;
}

static sw_status evaluate(const char *name, onnx_call call) {
    static char scratch[4096];
    const onnx_operator *op = sw_onnx_find_operator(name);
    uint64_t bytes;
    CHECK_OK(sw_onnx_rehearse(op, &call, &bytes, &test_error));
    CHECK(bytes <= sizeof scratch);
    return sw_onnx_evaluate(op, &call, scratch, &test_error);
}

static void fill(float *values, size_t count, float value) {
    for (size_t k = 0; k < count; k++) {
        values[k] = value;
    }
}

static bool equal(const float *a, const float *b, size_t count) {
    bool same = true;
    for (size_t k = 0; k < count; k++) {
        same &= a[k] == b[k];
    }
    return same;
}

typedef struct caches {
    float keys[CACHE];
    float values[CACHE];
} caches;

/* One token for each entry of the batch. `last` are their positions. */
static sw_status decode(caches *past, caches *present, int32_t last[BATCH], int64_t window, float *out) {
    float packed[BATCH * (HEADS + 2) * WIDTH];
    for (size_t k = 0; k < SW_COUNT_OF(packed); k++) {
        packed[k] = sinf((float)k + 40 * (float)last[0]);
    }
    int32_t total = ROOM;
    onnx_tensor inputs[] = {TENSOR(ONNX_FLOAT, packed, BATCH, 1, (int64_t)(HEADS + 2) * WIDTH),
                            {0},
                            {0},
                            TENSOR(ONNX_FLOAT, past->keys, BATCH, 1, ROOM, WIDTH),
                            TENSOR(ONNX_FLOAT, past->values, BATCH, 1, ROOM, WIDTH),
                            TENSOR(ONNX_INT32, last, BATCH),
                            TENSOR(ONNX_INT32, &total, 1)};
    onnx_tensor outputs[] = {TENSOR(ONNX_FLOAT, out, BATCH, 1, (int64_t)HEADS * WIDTH),
                             TENSOR(ONNX_FLOAT, present->keys, BATCH, 1, ROOM, WIDTH),
                             TENSOR(ONNX_FLOAT, present->values, BATCH, 1, ROOM, WIDTH)};
    onnx_attribute attributes[] = {INTEGER("num_heads", HEADS), INTEGER("kv_num_heads", 1),
                                   INTEGER("local_window_size", window), INTEGER("sliding_window_cache", window > 0)};
    return evaluate("com.microsoft.GroupQueryAttention",
                    (onnx_call){inputs, outputs, SW_COUNT_OF(inputs), 3, {attributes, SW_COUNT_OF(attributes)}});
}

static void decode_both_ways(int64_t window, int32_t steps, caches *shared) {
    caches apart[2] = {0};
    fill(shared->keys, CACHE, UNUSED);
    fill(shared->values, CACHE, UNUSED);
    for (int32_t step = 0; step < steps; step++) {
        float outs[2][BATCH * HEADS * WIDTH];
        int32_t last[BATCH] = {step, step / 2};
        CHECK_OK(decode(shared, shared, last, window, outs[0]));
        CHECK_OK(decode(&apart[step % 2], &apart[1 - step % 2], last, window, outs[1]));
        CHECK(equal(outs[0], outs[1], SW_COUNT_OF(outs[0])));
    }
}

TEST(attention_in_place_writes_only_its_new_rows) {
    caches shared;
    decode_both_ways(-1, 4, &shared);
    for (int k = 0; k < CACHE; k++) {
        bool written = k / WIDTH < 4 || (k / WIDTH >= ROOM && k / WIDTH < ROOM + 2);
        CHECK_EQ(shared.keys[k] != UNUSED, written);
        CHECK_EQ(shared.values[k] != UNUSED, written);
    }
}

TEST(a_window_slides_in_place) {
    caches shared;
    decode_both_ways(4, 3 * ROOM, &shared);
}

TEST(a_bad_length_in_a_later_entry_leaves_the_cache_as_it_was) {
    caches shared;
    float out[BATCH * HEADS * WIDTH];
    decode_both_ways(-1, 2, &shared);
    caches before = shared;
    const int32_t bad[] = {ROOM, -1, INT32_MAX, INT32_MIN};
    for (size_t i = 0; i < SW_COUNT_OF(bad); i++) {
        CHECK_EQ(decode(&shared, &shared, (int32_t[]){2, bad[i]}, -1, out), SW_INVALID_ARGUMENT);
        CHECK(strstr(test_error.message, "seqlens_k[1]") != NULL);
        CHECK(equal(shared.keys, before.keys, CACHE) && equal(shared.values, before.values, CACHE));
    }
    CHECK_OK(decode(&shared, &shared, (int32_t[]){2, ROOM - 1}, -1, out));
    CHECK(!equal(shared.keys, before.keys, CACHE));
}

static sw_status scatter(float *cache, int64_t starts[BATCH]) {
    float update[BATCH * WIDTH] = {0};
    onnx_tensor inputs[] = {TENSOR(ONNX_FLOAT, cache, BATCH, ROOM, WIDTH), TENSOR(ONNX_FLOAT, update, BATCH, 1, WIDTH),
                            TENSOR(ONNX_INT64, starts, BATCH)};
    return evaluate("TensorScatter", (onnx_call){inputs, inputs, 3, 1});
}

TEST(a_scatter_in_place_writes_all_its_rows_or_none) {
    float cache[CACHE];
    fill(cache, CACHE, UNUSED);
    CHECK_EQ(scatter(cache, (int64_t[]){0, ROOM}), SW_INVALID_ARGUMENT);
    CHECK_OK(scatter(cache, (int64_t[]){1, ROOM - 1}));
    for (int k = 0; k < CACHE; k++) {
        CHECK_EQ(cache[k] == 0, k / WIDTH == 1 || k / WIDTH == 2 * ROOM - 1);
    }
}
