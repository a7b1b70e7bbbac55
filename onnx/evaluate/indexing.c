#include "onnx/evaluate/support.h"

sw_status sw_evaluate_gather(const onnx_call *call, sw_error *error) {
    const onnx_tensor *data = &call->inputs[0];
    const onnx_tensor *indices = &call->inputs[1];
    const onnx_tensor *out = call->outputs;
    SW_TRY(require_types(call, ~ONNX_PACKED, error));
    uint32_t axis = from_front(sw_onnx_int(call->attributes, "axis", 0), data->rank);
    int64_t length = data->dims[axis];
    int64_t inner = volume(data, axis + 1, data->rank);
    for (int64_t slice = 0; slice * inner < out->count; slice++) {
        int64_t index = sw_onnx_get_int(indices, slice % indices->count);
        if (index < -length || index >= length) {
            return sw_fail(error, SW_INVALID_ARGUMENT, "index %" PRId64 " is outside an axis of %" PRId64, index,
                           length);
        }
        int64_t from = slice / indices->count * length + (index < 0 ? index + length : index);
        memcpy(element_at(out, slice * inner), element_at(data, from * inner), (size_t)inner * element_bytes(out));
    }
    return SW_OK;
}

sw_status sw_evaluate_non_zero(const onnx_call *call, sw_error *error) {
    const onnx_tensor *x = call->inputs;
    const onnx_tensor *out = call->outputs;
    SW_TRY(require_types(call, ONNX_NUMBERS, error));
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
