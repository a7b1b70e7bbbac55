/* Tensors made from attributes, shapes or a few numbers. */
#include "onnx/evaluate/support/support.h"

sw_status sw_evaluate_constant_of_shape(const onnx_call *call, sw_error *error) {
    const onnx_tensor *out = call->outputs;
    const onnx_attribute *value = sw_onnx_attribute(call->attributes, "value");
    (void)error;
    sw_onnx_fill(out, 0, out->count, value != NULL ? value->data : NULL);
    return SW_OK;
}

sw_status sw_evaluate_range(const onnx_call *call, sw_error *error) {
    const onnx_tensor *start = &call->inputs[0];
    const onnx_tensor *delta = &call->inputs[2];
    const onnx_tensor *out = call->outputs;
    (void)error;
    for (int64_t k = 0; k < out->count; k++) {
        if (onnx_type_in(out->type, ONNX_REALS)) {
            sw_onnx_set_real(out, k, sw_onnx_get_real(start, 0) + (double)k * sw_onnx_get_real(delta, 0));
        } else {
            uint64_t advance = (uint64_t)k * (uint64_t)sw_onnx_get_int(delta, 0);
            sw_onnx_set_int(out, k, (int64_t)((uint64_t)sw_onnx_get_int(start, 0) + advance));
        }
    }
    return SW_OK;
}

sw_status sw_evaluate_shape(const onnx_call *call, sw_error *error) {
    (void)error;
    uint32_t start;
    uint32_t end;
    sw_onnx_shape_axes(call->attributes, call->inputs->rank, &start, &end);
    for (uint32_t axis = start; axis < end; axis++) {
        sw_onnx_set_int(call->outputs, axis - start, call->inputs->dims[axis]);
    }
    return SW_OK;
}

sw_status sw_evaluate_size(const onnx_call *call, sw_error *error) {
    (void)error;
    sw_onnx_set_int(call->outputs, 0, call->inputs->count);
    return SW_OK;
}

sw_status sw_evaluate_eye_like(const onnx_call *call, sw_error *error) {
    (void)error;
    const onnx_tensor *out = call->outputs;
    int64_t diagonal = sw_onnx_int(call->attributes, "k", 0);
    for (int64_t k = 0; k < out->count; k++) {
        sw_onnx_set_int(out, k, k % out->dims[1] - k / out->dims[1] == diagonal);
    }
    return SW_OK;
}
