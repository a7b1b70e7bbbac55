/* Moving elements of any type that fills whole bytes. */
#include "onnx/evaluate/support.h"

sw_status sw_evaluate_copy(const onnx_call *call, sw_error *error) {
    (void)error;
    if (call->outputs->data != call->inputs->data && call->outputs->bytes > 0) {
        memmove(call->outputs->data, call->inputs->data, call->outputs->bytes);
    }
    return SW_OK;
}

/* Copies between a tensor and the part of `whole` that starts at `offset` along the axis. */
static void copy_part(const onnx_tensor *whole, const onnx_tensor *part, uint32_t axis, int64_t offset, bool joining) {
    int64_t inner = volume(whole, axis + 1, whole->rank);
    int64_t run = volume(part, axis, part->rank);
    for (int64_t row = 0; row * run < part->count; row++) {
        char *in_whole = element_at(whole, (row * whole->dims[axis] + offset) * inner);
        char *in_part = element_at(part, row * run);
        if (in_whole != in_part) {
            memcpy(joining ? in_whole : in_part, joining ? in_part : in_whole, (size_t)run * element_bytes(part));
        }
    }
}

sw_status sw_evaluate_concat(const onnx_call *call, sw_error *error) {
    SW_TRY(require_types(call, ~ONNX_PACKED, error));
    uint32_t axis = from_front(sw_onnx_int(call->attributes, "axis", 1), call->outputs->rank);
    for (int64_t i = 0, offset = 0; i < call->input_count; offset += call->inputs[i++].dims[axis]) {
        copy_part(call->outputs, &call->inputs[i], axis, offset, true);
    }
    return SW_OK;
}

sw_status sw_evaluate_split(const onnx_call *call, sw_error *error) {
    SW_TRY(require_types(call, ~ONNX_PACKED, error));
    uint32_t axis = from_front(sw_onnx_int(call->attributes, "axis", 0), call->inputs->rank);
    for (int64_t i = 0, offset = 0; i < call->output_count; offset += call->outputs[i++].dims[axis]) {
        if (call->outputs[i].type == ONNX_UNDEFINED) {
            return sw_fail(error, SW_UNSUPPORTED, "it cannot be computed with an output left out");
        }
        copy_part(call->inputs, &call->outputs[i], axis, offset, false);
    }
    return SW_OK;
}

sw_status sw_evaluate_expand(const onnx_call *call, sw_error *error) {
    const onnx_tensor *out = call->outputs;
    SW_TRY(require_types(call, ~ONNX_PACKED, error));
    for (int64_t k = 0; k < out->count; k++) {
        memmove(element_at(out, k), element_at(call->inputs, spread_index(call->inputs, out, k)), element_bytes(out));
    }
    return SW_OK;
}

sw_status sw_evaluate_tile(const onnx_call *call, sw_error *error) {
    return sw_evaluate_expand(call, error);
}

/* Each step along an axis of the output is `strides[axis]` elements of the input. */
static void copy_strided(const onnx_call *call, int64_t first, const int64_t *strides) {
    const onnx_tensor *out = call->outputs;
    for (int64_t k = 0; k < out->count; k++) {
        int64_t from = first;
        for (int64_t axis = (int64_t)out->rank - 1, rest = k; rest > 0; rest /= out->dims[axis--]) {
            from += rest % out->dims[axis] * strides[axis];
        }
        memmove(element_at(out, k), element_at(call->inputs, from), element_bytes(out));
    }
}

sw_status sw_evaluate_transpose(const onnx_call *call, sw_error *error) {
    const onnx_tensor *data = call->inputs;
    SW_TRY(require_types(call, ~ONNX_PACKED, error));
    uint32_t count;
    const int64_t *order = sw_onnx_ints(call->attributes, "perm", &count);
    int64_t strides[SW_MAX_RANK] = {0};
    for (uint32_t axis = 0; axis < data->rank; axis++) {
        uint32_t from = count > 0 ? from_front(order[axis], data->rank) : data->rank - 1 - axis;
        strides[axis] = volume(data, from + 1, data->rank);
    }
    copy_strided(call, 0, strides);
    return SW_OK;
}

sw_status sw_evaluate_slice(const onnx_call *call, sw_error *error) {
    const onnx_tensor *data = call->inputs;
    SW_TRY(require_types(call, ~ONNX_PACKED, error));
    onnx_tensor starts = list_operand(call, 1, "starts");
    onnx_tensor ends = list_operand(call, 2, "ends");
    onnx_tensor axes = list_operand(call, 3, "axes");
    const onnx_tensor *steps = onnx_optional_input(call, 4);
    int64_t first = 0;
    int64_t strides[SW_MAX_RANK] = {0};
    for (uint32_t axis = 0; axis < data->rank; axis++) {
        strides[axis] = volume(data, axis + 1, data->rank);
    }
    for (int64_t i = 0; i < starts.count; i++) {
        uint32_t axis = from_front(axes.count > 0 ? sw_onnx_get_int(&axes, i) : i, data->rank);
        int64_t step = steps != NULL ? sw_onnx_get_int(steps, i) : 1;
        onnx_span span = {0, -1};
        if (axis < data->rank && step != 0) {
            span = sw_onnx_slice_span(data->dims[axis], sw_onnx_get_int(&starts, i), sw_onnx_get_int(&ends, i), step);
        }
        if (span.count < 0 || span.count != call->outputs->dims[axis]) {
            return sw_fail(error, SW_INVALID_ARGUMENT, "the slice is not the one that was sized");
        }
        first += span.start * strides[axis];
        strides[axis] *= span.count > 1 ? step : 0;
    }
    copy_strided(call, first, strides);
    return SW_OK;
}
