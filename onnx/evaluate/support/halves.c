/* Runs of float16 and bfloat16 as floats, and back. The values are those of sw_onnx_get_real and sw_onnx_set_real. */
#include "onnx/evaluate/support/maths.h"

enum { HALF_SHIFT = 13, HALF_INFINITY = 0x7c00, HALF_NAN = 0x7e00, HALF_LEAST_NORMAL = 0x400, BRAIN_NAN = 0x7fc0 };
enum { CODES_IN_LINE = 32 }; /* of the processor's cache */
#define FLOAT_INFINITY 0x7f800000U
#define REBIAS ((127U - 15) << 23)

INLINED float from_float16(uint32_t code) {
    int32_t magnitude = (int32_t)(code << 17 >> (17 - HALF_SHIFT));
    uint32_t bits = (uint32_t)magnitude + (magnitude >= HALF_INFINITY << HALF_SHIFT ? 2 * REBIAS : REBIAS);
    bits = magnitude < HALF_LEAST_NORMAL << HALF_SHIFT ? bits_of_float((float)magnitude * 0x1p-37F) : bits;
    return float_of_bits(bits | (code << 16 & 0x80000000));
}

INLINED uint16_t to_float16(float value) {
    uint32_t magnitude = bits_of_float(value) & 0x7fffffff;
    uint32_t code = (magnitude - REBIAS + 0xfff + (magnitude >> HALF_SHIFT & 1)) >> HALF_SHIFT;
    code = SW_MIN(code, HALF_INFINITY);
    /* The last place of 0.5 is the least float16, so the addition rounds a subnormal one. */
    code = fabsf(value) < 0x1p-14F ? bits_of_float(fabsf(value) + 0.5F) - bits_of_float(0.5F) : code;
    code = magnitude > FLOAT_INFINITY ? HALF_NAN : code;
    return (uint16_t)(code | (bits_of_float(value) >> 16 & 0x8000));
}

INLINED uint16_t to_bfloat16(float value) {
    uint32_t bits = bits_of_float(value);
    uint32_t code = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    return (uint16_t)((bits & 0x7fffffff) > FLOAT_INFINITY ? BRAIN_NAN | (bits >> 16 & 0x8000) : code);
}

WIDEST_VECTORS static void widen(const uint16_t *codes, bool float16, int64_t count, float *out) {
    if (float16) {
        int64_t first = 0;
        for (; count - first >= CODES_IN_LINE; first += CODES_IN_LINE) {
            prefetch_after(codes + first);
            VECTORISED for (int k = 0; k < CODES_IN_LINE; k++) {
                out[first + k] = from_float16(codes[first + k]);
            }
        }
        VECTORISED for (int64_t k = first; k < count; k++) {
            out[k] = from_float16(codes[k]);
        }
    } else {
        VECTORISED for (int64_t k = 0; k < count; k++) {
            out[k] = float_of_bits((uint32_t)codes[k] << 16);
        }
    }
}

WIDEST_VECTORS static void narrow_to_float16(const float *values, int64_t count, uint16_t *out) {
    VECTORISED for (int64_t k = 0; k < count; k++) {
        out[k] = to_float16(values[k]);
    }
}

WIDEST_VECTORS static void narrow_to_bfloat16(const float *values, int64_t count, uint16_t *out) {
    VECTORISED for (int64_t k = 0; k < count; k++) {
        out[k] = to_bfloat16(values[k]);
    }
}

void sw_onnx_load_floats(const onnx_tensor *from, int64_t first, int64_t count, float *out) {
    if (from->type == ONNX_FLOAT) {
        memmove(out, floats_of(from) + first, (size_t)count * sizeof *out);
    } else {
        widen((const uint16_t *)from->data + first, from->type == ONNX_FLOAT16, count, out);
    }
}

void sw_onnx_store_floats(const onnx_tensor *to, int64_t first, int64_t count, const float *values) {
    if (to->type == ONNX_FLOAT) {
        memmove(floats_of(to) + first, values, (size_t)count * sizeof *values);
    } else if (to->type == ONNX_FLOAT16) {
        narrow_to_float16(values, count, (uint16_t *)to->data + first);
    } else {
        narrow_to_bfloat16(values, count, (uint16_t *)to->data + first);
    }
}

const float *sw_onnx_as_floats(const onnx_tensor *from, int64_t first, int64_t count, float *room) {
    if (from->type == ONNX_FLOAT) {
        return floats_of(from) + first;
    }
    sw_onnx_load_floats(from, first, count, room);
    return room;
}
