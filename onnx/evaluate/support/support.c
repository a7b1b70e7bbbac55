#include "onnx/evaluate/support/support.h"

#include <math.h>

void sw_onnx_convert(const onnx_tensor *from, const onnx_tensor *to) {
    if (from->type == ONNX_INT32 && to->type == ONNX_FLOAT) {
        const int32_t *in = from->data;
        float *out = to->data;
        VECTORISED for (int64_t k = 0; k < to->count; k++) {
            out[k] = (float)in[k];
        }
        return;
    }
    if (onnx_type_in(from->type, ONNX_HALVES) && to->type == ONNX_FLOAT) {
        sw_onnx_load_floats(from, 0, to->count, to->data);
        return;
    }
    if (from->type == ONNX_FLOAT && onnx_type_in(to->type, ONNX_HALVES)) {
        sw_onnx_store_floats(to, 0, to->count, from->data);
        return;
    }
    bool whole = !is_real(from) && !is_real(to);
    for (int64_t k = 0; whole && k < to->count; k++) {
        sw_onnx_set_int(to, k, sw_onnx_get_int(from, k));
    }
    for (int64_t k = 0; !whole && k < to->count; k++) {
        double value = sw_onnx_get_real(from, k);
        if (to->type == ONNX_UINT64 && value >= 0x1p63 && value < 0x1p64) {
            ((uint64_t *)to->data)[k] = (uint64_t)value;
        } else {
            sw_onnx_set_real(to, k, value);
        }
    }
}

int sw_onnx_order(const onnx_tensor *tensor, int64_t first, int64_t second) {
    if (is_real(tensor)) {
        double a = sw_onnx_get_real(tensor, first);
        double b = sw_onnx_get_real(tensor, second);
        return isnan(a) || isnan(b) ? !isnan(b) - !isnan(a) : (a > b) - (a < b);
    }
    int64_t turn = tensor->type == ONNX_UINT64 ? INT64_MIN : 0;
    int64_t a = sw_onnx_get_int(tensor, first) ^ turn;
    int64_t b = sw_onnx_get_int(tensor, second) ^ turn;
    return (a > b) - (a < b);
}
