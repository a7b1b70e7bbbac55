/* Pooling: each run of the window is combined straight into the output. */
#include "onnx/evaluate/images/window.h"
#include "onnx/evaluate/support/maths.h"

enum { PLANES_AT_ONCE = 32 };

typedef struct pooling {
    const onnx_call *call;
    onnx_window window;
    float power; /* of LpPool */
} pooling;

/* Takes `count` elements of the input, from `source` on, into as many of the output, from `target` on. */
typedef void run_function(const pooling *pool, int64_t source, int64_t target, int64_t count);

static void pool_runs(const pooling *pool, run_function *take) {
    const onnx_window *window = &pool->window;
    int64_t planes = volume(pool->call->inputs, 0, 2);
    for (int64_t block = 0; block < planes && window->plane > 0; block += PLANES_AT_ONCE) {
        for (int64_t at = 0; at < window->positions; at += window->row) {
            for (int64_t tap = 0; tap < window->taps;) {
                onnx_run run = sw_window_run(window, tap, at, at + window->row);
                for (int64_t plane = block; plane < SW_MIN(block + PLANES_AT_ONCE, planes) && run.count > 0; plane++) {
                    take(pool, plane * window->plane + run.source, plane * window->positions + run.first, run.count);
                }
                tap = run.count > 0 ? tap + 1 : sw_window_next_tap(window, tap + 1, at);
            }
        }
    }
}

#define FLOAT_RUN(name, combined)                                                                                      \
    static void name(const pooling *pool, int64_t source, int64_t target, int64_t count) {                             \
        const float *from = floats_of(pool->call->inputs) + source;                                                    \
        float *to = floats_of(pool->call->outputs) + target;                                                           \
        int64_t step = pool->window.step;                                                                              \
        VECTORISED for (int64_t i = 0; i < count; i++) {                                                               \
            float x = from[i * step];                                                                                  \
            to[i] = (combined);                                                                                        \
        }                                                                                                              \
    }

FLOAT_RUN(add_run, to[i] + x)
FLOAT_RUN(add_powers_run, to[i] + powf(fabsf(x), pool->power))
FLOAT_RUN(larger_floats_run, x > to[i] ? x : to[i])

static void larger_run(const pooling *pool, int64_t source, int64_t target, int64_t count) {
    const onnx_tensor *out = pool->call->outputs;
    const onnx_tensor *indices = optional_output(pool->call, 1);
    for (int64_t end = target + count; target < end; target++, source += pool->window.step) {
        double x = sw_onnx_get_real(pool->call->inputs, source);
        if (x > sw_onnx_get_real(out, target) ||
            (indices != NULL && !isnan(x) && sw_onnx_get_int(indices, target) < 0)) {
            sw_onnx_set_real(out, target, x);
            if (indices != NULL) {
                sw_onnx_set_int(indices, target, source);
            }
        }
    }
}

/* The same element of the image, with its spatial axes counted first to last. */
static int64_t column_major(const onnx_window *window, int64_t index) {
    int64_t turned = 0;
    int64_t rest = index % window->plane;
    for (uint32_t i = window->axis_count; i-- > 0; rest /= window->axes[i].length) {
        turned = turned * window->axes[i].length + rest % window->axes[i].length;
    }
    return index - index % window->plane + turned;
}

sw_status sw_evaluate_max_pool(const onnx_call *call, sw_error *error) {
    const onnx_tensor *out = call->outputs;
    const onnx_tensor *indices = optional_output(call, 1);
    pooling pool = {call};
    SW_TRY(sw_window_read(call, call->inputs, out, NULL, &pool.window, error));
    if (rehearsing(call)) {
        return SW_OK;
    }
    sw_onnx_set_real(out, 0, is_real(out) ? -INFINITY : out->type == ONNX_INT8 ? INT8_MIN : 0);
    sw_onnx_fill(out, 1, out->count - 1, out->data);
    if (indices == NULL) {
        pool_runs(&pool, out->type == ONNX_FLOAT ? larger_floats_run : larger_run);
        return SW_OK;
    }
    int64_t *places = indices->data;
    sw_onnx_fill(indices, 0, indices->count, &(int64_t){-1});
    pool_runs(&pool, larger_run);
    for (int64_t k = 0, end = flag(call, "storage_order", false) ? indices->count : 0; k < end; k++) {
        places[k] = places[k] >= 0 ? column_major(&pool.window, places[k]) : -1;
    }
    return SW_OK;
}

static sw_status sum_windows(pooling *pool, run_function *take, sw_error *error) {
    const onnx_call *call = pool->call;
    SW_TRY(sw_window_read(call, call->inputs, call->outputs, NULL, &pool->window, error));
    if (!rehearsing(call)) {
        sw_onnx_fill(call->outputs, 0, call->outputs->count, NULL);
        pool_runs(pool, take);
    }
    return SW_OK;
}

/* How many taps at a position lie in the image, or in it and its padding. Rounding up can take a window past both. */
static int64_t taps_inside(const onnx_window *window, int64_t position, bool padded) {
    int64_t product = 1;
    for (uint32_t i = window->axis_count; i-- > 0; position /= window->axes[i].positions) {
        const onnx_window_axis *axis = &window->axes[i];
        int64_t origin = position % axis->positions * axis->stride - axis->pad_before;
        int64_t room = axis->length + (padded ? axis->pad_after : 0) - origin;
        int64_t skipped = padded || origin >= 0 ? 0 : (axis->dilation - 1 - origin) / axis->dilation;
        product *= SW_MAX(SW_MIN((room + axis->dilation - 1) / axis->dilation, axis->kernel) - skipped, 0);
    }
    return product;
}

sw_status sw_evaluate_average_pool(const onnx_call *call, sw_error *error) {
    pooling pool = {call};
    SW_TRY(sum_windows(&pool, add_run, error));
    int64_t positions = pool.window.positions;
    float *divisors = sw_onnx_take(call, 1, positions, sizeof(float));
    if (rehearsing(call)) {
        return SW_OK;
    }
    bool padded = flag(call, "count_include_pad", false);
    for (int64_t i = 0; i < positions; i++) {
        int64_t taps = taps_inside(&pool.window, i, padded);
        divisors[i] = (float)SW_MAX(taps, 1);
    }
    for (int64_t first = 0; first < call->outputs->count; first += positions) {
        float *out = floats_of(call->outputs) + first;
        VECTORISED for (int64_t i = 0; i < positions; i++) {
            out[i] /= divisors[i];
        }
    }
    return SW_OK;
}

sw_status sw_evaluate_lp_pool(const onnx_call *call, sw_error *error) {
    pooling pool = {call, .power = pool_power(call)};
    SW_TRY(sum_windows(&pool, add_powers_run, error));
    float *out = call->outputs->data;
    for (int64_t k = 0; k < call->outputs->count && !rehearsing(call); k++) {
        out[k] = powf(out[k], 1 / pool.power);
    }
    return SW_OK;
}

sw_status sw_evaluate_max_unpool(const onnx_call *call, sw_error *error) {
    const onnx_tensor *x = call->inputs;
    const onnx_tensor *out = call->outputs;
    onnx_window window;
    SW_TRY(require_types(call, ONNX_NUMBERS, error));
    SW_TRY(sw_window_read(call, out, x, NULL, &window, error));
    for (uint32_t i = 0; i < window.axis_count; i++) {
        const onnx_window_axis *axis = &window.axes[i];
        int64_t reach = axis->length + axis->pad_before + axis->pad_after - axis->kernel;
        if (reach % axis->stride != 0 || reach / axis->stride != axis->positions - 1) {
            return sw_fail(error, SW_UNSUPPORTED,
                           "it cannot be computed with an output_shape that the window does not "
                           "give, since runtimes differ on what its indices then mean");
        }
    }
    if (rehearsing(call)) {
        return SW_OK;
    }
    sw_onnx_fill(out, 0, out->count, NULL);
    for (int64_t k = 0; k < x->count; k++) {
        int64_t index;
        SW_TRY(read_index(&call->inputs[1], k, out->count, &index, error));
        memcpy(element_at(out, index), element_at(x, k), element_bytes(out));
    }
    return SW_OK;
}
