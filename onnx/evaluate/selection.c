/* Choosing elements by their values. */
#include <math.h>

#include "onnx/evaluate/support/support.h"

/* Computed only where the input is a constant, so that the result's size is exact. */
sw_status sw_evaluate_non_zero(const onnx_call *call, sw_error *error) {
    (void)error;
    const onnx_tensor *x = call->inputs;
    const onnx_tensor *out = call->outputs;
    for (int64_t k = 0, found = 0; k < x->count && found < out->dims[1]; k++) {
        if (sw_onnx_get_real(x, k) == 0) {
            continue;
        }
        for (int64_t axis = out->dims[0] - 1, rest = k; axis >= 0; axis--) {
            int64_t length = x->rank > 0 ? x->dims[axis] : 1;
            sw_onnx_set_int(out, axis * out->dims[1] + found, rest % length);
            rest /= length;
        }
        found++;
    }
    return SW_OK;
}

/* NaN wins at both ends, as it does in NumPy. */
static sw_status find_extreme(const onnx_call *call, int sign, sw_error *error) {
    const onnx_tensor *x = call->inputs;
    uint32_t axis = axis_attribute(call, 0);
    onnx_lines lines = lines_along(x, axis, axis + 1);
    bool last = flag(call, "select_last_index", false);
    if (lines.length == 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "its axis is empty");
    }
    for (int64_t line = 0; line < lines.count; line++) {
        int64_t start = line_start(lines, line);
        int64_t best = start;
        for (int64_t at = start + lines.step; at < start + lines.length * lines.step; at += lines.step) {
            bool has_nan = isnan(sw_onnx_get_real(x, at)) || isnan(sw_onnx_get_real(x, best));
            int order = sw_onnx_order(x, at, best) * (has_nan ? 1 : sign);
            best = order > 0 || (order == 0 && last) ? at : best;
        }
        sw_onnx_set_int(call->outputs, line, (best - start) / lines.step);
    }
    return SW_OK;
}

sw_status sw_evaluate_arg_max(const onnx_call *call, sw_error *error) {
    return find_extreme(call, 1, error);
}

sw_status sw_evaluate_arg_min(const onnx_call *call, sw_error *error) {
    return find_extreme(call, -1, error);
}

/* The places of the best elements so far, with the worst of them on top. */
typedef struct heap {
    const onnx_tensor *x;
    int sign;
    int64_t *places;
    int64_t count;
} heap;

/* Of equal elements the earlier is the better. */
static bool worse(const heap *best, int64_t a, int64_t b) {
    int order = sw_onnx_order(best->x, a, b) * best->sign;
    return order < 0 || (order == 0 && a > b);
}

/* Puts `place` at `slot`, or as far below as it belongs. */
static void sink(const heap *best, int64_t slot, int64_t place) {
    for (int64_t child; (child = 2 * slot + 1) < best->count; slot = child) {
        child += child + 1 < best->count && worse(best, best->places[child + 1], best->places[child]);
        if (!worse(best, best->places[child], place)) {
            break;
        }
        best->places[slot] = best->places[child];
    }
    best->places[slot] = place;
}

sw_status sw_evaluate_top_k(const onnx_call *call, sw_error *error) {
    (void)error;
    const onnx_tensor *values = call->outputs;
    const onnx_tensor *indices = optional_output(call, 1);
    uint32_t axis = axis_attribute(call, -1);
    onnx_lines lines = lines_along(call->inputs, axis, axis + 1);
    onnx_lines chosen = lines_along(values, axis, axis + 1);
    heap best = {call->inputs, flag(call, "largest", true) ? 1 : -1,
                 sw_onnx_take(call, 1, chosen.length, sizeof(int64_t))};
    for (int64_t line = 0; line < lines.count && !rehearsing(call); line++) {
        int64_t start = line_start(lines, line);
        best.count = chosen.length;
        for (int64_t i = best.count; i-- > 0;) {
            sink(&best, i, start + i * lines.step);
        }
        for (int64_t i = best.count; i < lines.length; i++) {
            if (worse(&best, best.places[0], start + i * lines.step)) {
                sink(&best, 0, start + i * lines.step);
            }
        }
        while (best.count-- > 0) {
            int64_t at = line_start(chosen, line) + best.count * chosen.step;
            memcpy(element_at(values, at), element_at(best.x, best.places[0]), element_bytes(values));
            if (indices != NULL) {
                sw_onnx_set_int(indices, at, (best.places[0] - start) / lines.step);
            }
            sink(&best, 0, best.places[best.count]);
        }
    }
    return SW_OK;
}
