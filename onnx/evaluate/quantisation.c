/* Converting to and from quantised numbers, packed ones and small floats included. */
#include "onnx/evaluate/support/maths.h"
#include "onnx/evaluate/support/narrow.h"

/* Of an integer type. */
static int64_t highest_code(onnx_type type) {
    bool is_signed = onnx_type_in(type, ONNX_SIGNED | ONNX_BIT(ONNX_INT4) | ONNX_BIT(ONNX_INT2));
    return ((int64_t)1 << (sw_onnx_type_bits(type) - is_signed)) - 1;
}

static int64_t lowest_code(onnx_type type) {
    return highest_code(type) + 1 - ((int64_t)1 << sw_onnx_type_bits(type));
}

/* Converts `count` elements from `first` on, which share a scale and a zero point. */
typedef void run_function(const onnx_call *call, int64_t first, int64_t count, float scale, double zero);

static void quantise_run(const onnx_call *call, int64_t first, int64_t count, float scale, double zero) {
    const onnx_tensor *out = call->outputs;
    const float *x = floats_of(call->inputs) + first;
    if (onnx_type_in(out->type, ONNX_SMALL_FLOATS)) {
        for (int64_t i = 0; i < count; i++) {
            sw_onnx_set_number(call, out, first + i, x[i] / scale + zero);
        }
        return;
    }
    float least = (float)((double)lowest_code(out->type) - zero);
    float most = (float)((double)highest_code(out->type) - zero);
    if (onnx_type_in(out->type, ONNX_BYTES)) {
        uint32_t offset = (uint32_t)(int32_t)zero;
        uint8_t *codes = (uint8_t *)out->data + first;
        VECTORISED for (int64_t i = 0; i < count; i++) {
            codes[i] = (uint8_t)(bits_of_float(clamped(x[i] / scale, least, most) + ROUNDER) + offset);
        }
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        sw_onnx_set_number(call, out, first + i, nearbyintf(fminf(fmaxf(x[i] / scale, least), most)) + zero);
    }
}

static void dequantise_run(const onnx_call *call, int64_t first, int64_t count, float scale, double zero) {
    const onnx_tensor *in = call->inputs;
    float *out = floats_of(call->outputs) + first;
    if (onnx_type_in(in->type, ONNX_BYTES)) {
        /* With its top bit flipped, a signed code is an unsigned one that is 128 larger. */
        const uint8_t *codes = (const uint8_t *)in->data + first;
        int32_t flip = in->type == ONNX_INT8 ? 128 : 0;
        int32_t offset = (int32_t)zero + flip;
        VECTORISED for (int64_t i = 0; i < count; i++) {
            out[i] = (float)((codes[i] ^ flip) - offset) * scale;
        }
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        out[i] = (float)(sw_onnx_get_number(in, first + i) - zero) * scale;
    }
}

static sw_status convert(const onnx_call *call, const onnx_tensor *reals, const onnx_tensor *codes, uint32_t code_types,
                         run_function *run, sw_error *error) {
    const onnx_tensor *x = call->inputs;
    const onnx_tensor *scales = &call->inputs[1];
    const onnx_tensor *zeros = onnx_optional_input(call, 2);
    SW_TRY(require_type(codes, code_types, error));
    SW_TRY(require_type(scales, ONNX_FLOATS | ONNX_BIT(ONNX_FLOAT8E8M0), error));
    SW_TRY(require_type(reals, ONNX_FLOATS, error));
    if (rehearsing(call)) {
        return SW_OK;
    }
    uint32_t axis = scales->count > 1 ? axis_attribute(call, 1) : 0;
    onnx_lines lines = scales->count > 1 ? lines_along(x, axis, axis + 1) : (onnx_lines){1, 1, x->count};
    int64_t block = scales->count > 1 ? sw_onnx_int(call->attributes, "block_size", 0) : 0;
    for (int64_t first = 0, count; first < x->count; first += count) {
        int64_t at = first / lines.step % lines.length;
        count = lines.step;
        if (block > 0) {
            count = lines.step == 1 ? SW_MIN(block, lines.length - at) : 1;
            at =
                (first / lines.step / lines.length * scales->dims[axis] + at / block) * lines.step + first % lines.step;
        }
        run(call, first, count, (float)sw_onnx_get_number(scales, at),
            zeros != NULL ? sw_onnx_get_number(zeros, at) : 0);
    }
    return SW_OK;
}

sw_status sw_evaluate_quantize(const onnx_call *call, sw_error *error) {
    int64_t precision = sw_onnx_int(call->attributes, "precision", 0);
    if (precision != 0 && precision != ONNX_FLOAT) {
        return sw_fail(error, SW_UNSUPPORTED, "it cannot divide in a precision other than float");
    }
    return convert(call, call->inputs, call->outputs, ONNX_CODES & ~ONNX_BIT(ONNX_INT32), quantise_run, error);
}

sw_status sw_evaluate_dequantize(const onnx_call *call, sw_error *error) {
    return convert(call, call->outputs, call->inputs, ONNX_CODES | ONNX_FLOATS, dequantise_run, error);
}

sw_status sw_evaluate_dynamic_quantize(const onnx_call *call, sw_error *error) {
    (void)error;
    if (rehearsing(call)) {
        return SW_OK;
    }
    const float *x = call->inputs->data;
    float least = 0;
    float most = 0;
    for (int64_t k = 0; k < call->inputs->count; k++) {
        least = x[k] < least ? x[k] : least;
        most = x[k] > most ? x[k] : most;
    }
    float scale = most > least ? (most - least) / UINT8_MAX : 1;
    float zero = nearbyintf(fminf(fmaxf(-least / scale, 0), UINT8_MAX));
    quantise_run(call, 0, call->inputs->count, scale, zero);
    if (optional_output(call, 1) != NULL) {
        sw_onnx_set_real(&call->outputs[1], 0, scale);
    }
    if (optional_output(call, 2) != NULL) {
        sw_onnx_set_real(&call->outputs[2], 0, zero);
    }
    return SW_OK;
}
