#include <math.h>

#include "onnx/evaluate/support.h"

/* Folds each element of the input into its place in the output, with the element-wise operator `step`. */
static sw_status reduce(const onnx_call *call, onnx_evaluate *step, double initial, sw_error *error) {
    const onnx_tensor *data = call->inputs;
    const onnx_tensor *out = call->outputs;
    SW_TRY(require_types(call, ONNX_NUMBERS, error));
    onnx_tensor axes = list_operand(call, 1, "axes");
    bool all = axes.count == 0 && sw_onnx_int(call->attributes, "noop_with_empty_axes", 0) == 0;
    int64_t kept_dims[SW_MAX_RANK];
    for (uint32_t axis = 0; axis < data->rank; axis++) {
        kept_dims[axis] = all ? 1 : data->dims[axis];
    }
    for (int64_t i = 0; i < axes.count; i++) {
        kept_dims[from_front(sw_onnx_get_int(&axes, i), data->rank) % SW_MAX_RANK] = 1;
    }
    onnx_tensor kept = {out->type, data->rank, kept_dims};
    if (!sw_onnx_measure(&kept) || kept.count != out->count) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the axes are not those that were sized");
    }
    for (int64_t k = 0; data->count == 0 && k < out->count; k++) {
        sw_onnx_set_real(out, k, initial);
    }
    for (int64_t k = 0, started = 0; k < data->count; k++) {
        int64_t place = spread_index(&kept, data, k);
        onnx_tensor pair[] = {{.type = out->type, .count = 1, .data = element_at(out, place)},
                              {.type = data->type, .count = 1, .data = element_at(data, k)}};
        if (place == started) {
            memcpy(pair[0].data, pair[1].data, element_bytes(out));
            started++;
        } else {
            SW_TRY(step(&(onnx_call){pair, pair, 2, 1, .opset = call->opset}, error));
        }
    }
    return SW_OK;
}

sw_status sw_evaluate_reduce_max(const onnx_call *call, sw_error *error) {
    return reduce(call, sw_evaluate_max, -INFINITY, error);
}

sw_status sw_evaluate_reduce_min(const onnx_call *call, sw_error *error) {
    return reduce(call, sw_evaluate_min, INFINITY, error);
}

sw_status sw_evaluate_reduce_prod(const onnx_call *call, sw_error *error) {
    return reduce(call, sw_evaluate_mul, 1, error);
}

sw_status sw_evaluate_reduce_sum(const onnx_call *call, sw_error *error) {
    return reduce(call, sw_evaluate_add, 0, error);
}
