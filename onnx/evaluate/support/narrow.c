#include "onnx/evaluate/support/narrow.h"

#include <math.h>

enum { UNSIGNED_ZERO_NAN = 0x80, POWER_BIAS = 127, POWER_NAN = 0xff };

typedef struct small_float {
    int fraction_bits;
    int bias;
    uint32_t largest;  /* finite code */
    uint32_t overflow; /* the code of a magnitude past that, unless it saturates */
    uint32_t nan;      /* without a sign; a type that has none takes -0 */
} small_float;

static const small_float formats[ONNX_TYPE_COUNT] = {
    [ONNX_FLOAT8E4M3FN] = {3, 7, 0x7e, 0x7f, 0x7f},
    [ONNX_FLOAT8E4M3FNUZ] = {3, 8, 0x7f, UNSIGNED_ZERO_NAN, UNSIGNED_ZERO_NAN},
    [ONNX_FLOAT8E5M2] = {2, 15, 0x7b, 0x7c, 0x7e},
    [ONNX_FLOAT8E5M2FNUZ] = {2, 16, 0x7f, UNSIGNED_ZERO_NAN, UNSIGNED_ZERO_NAN},
    [ONNX_FLOAT4E2M1] = {1, 1, 0x7, 0x7, 0x8},
    [ONNX_FLOAT6E2M3] = {3, 1, 0x1f, 0x1f, 0x20},
    [ONNX_FLOAT6E3M2] = {2, 3, 0x1f, 0x1f, 0x20},
};

/* Elements fill each byte from its low bits up, and may straddle two. */
static uint32_t get_bits(const onnx_tensor *tensor, int64_t index) {
    int64_t bits = sw_onnx_type_bits(tensor->type);
    int64_t shift = index * bits % 8;
    const uint8_t *at = (const uint8_t *)tensor->data + index * bits / 8;
    return (at[0] | (shift + bits > 8 ? (uint32_t)at[1] << 8 : 0)) >> shift & ((1U << bits) - 1);
}

static void set_bits(const onnx_tensor *tensor, int64_t index, uint32_t code) {
    int64_t bits = sw_onnx_type_bits(tensor->type);
    int64_t shift = index * bits % 8;
    uint8_t *at = (uint8_t *)tensor->data + index * bits / 8;
    code = (code & ((1U << bits) - 1)) << shift;
    /* The bits above are kept for now, since the tensor may lie on the one being read. */
    uint32_t kept = index + 1 < tensor->count ? ~(((1U << bits) - 1) << shift) : (1U << shift) - 1;
    at[0] = (uint8_t)((at[0] & kept) | code);
    if (shift + bits > 8) {
        at[1] = (uint8_t)((at[1] & kept >> 8) | code >> 8);
    }
}

static double decode(const small_float *format, uint32_t code, uint32_t sign) {
    uint32_t magnitude = code & (sign - 1);
    int exponent = (int)(magnitude >> format->fraction_bits);
    uint32_t unit = 1U << format->fraction_bits;
    double value =
        ldexp(magnitude % unit + (exponent > 0 ? unit : 0), SW_MAX(exponent, 1) - format->bias - format->fraction_bits);
    if (magnitude > format->largest || (code == sign && format->nan == UNSIGNED_ZERO_NAN)) {
        value = magnitude == format->overflow && magnitude != format->nan ? INFINITY : NAN;
    }
    return code & sign ? -value : value;
}

static uint32_t encode(const small_float *format, double value, uint32_t sign, bool saturate) {
    uint32_t code = isnan(value) ? format->nan : saturate ? format->largest : format->overflow;
    if (isfinite(value)) {
        int exponent = value == 0 ? 1 : SW_MAX(ilogb(value) + format->bias, 1);
        uint32_t digits = (uint32_t)nearbyint(ldexp(fabs(value), format->fraction_bits + format->bias - exponent));
        uint32_t nearest = ((uint32_t)(exponent - 1) << format->fraction_bits) + digits;
        code = nearest <= format->largest ? nearest : code;
    }
    return signbit(value) && !(code == 0 && format->nan == UNSIGNED_ZERO_NAN) ? code | sign : code;
}

/* float8e8m0 holds only powers of two. */
static uint32_t encode_power(const onnx_call *call, double value, bool saturate) {
    if (isnan(value)) {
        return POWER_NAN;
    }
    int exponent = value == 0 ? -2 * POWER_BIAS : isinf(value) ? 2 * POWER_BIAS : ilogb(value);
    double digits = ldexp(fabs(value), -exponent);
    exponent +=
        text_is(call, "round_mode", "nearest") ? digits >= 1.5 : !text_is(call, "round_mode", "down") && digits > 1;
    int held = SW_MIN(SW_MAX(exponent, -POWER_BIAS), POWER_BIAS);
    return held == exponent || saturate ? (uint32_t)(held + POWER_BIAS) : POWER_NAN;
}

double sw_onnx_get_number(const onnx_tensor *tensor, int64_t index) {
    if (onnx_type_in(tensor->type, ONNX_NUMBERS)) {
        return sw_onnx_get_real(tensor, index);
    }
    uint32_t code = get_bits(tensor, index);
    uint32_t sign = 1U << (sw_onnx_type_bits(tensor->type) - 1);
    if (onnx_type_in(tensor->type, ONNX_PACKED_INTEGERS)) {
        return tensor->type == ONNX_INT4 || tensor->type == ONNX_INT2 ? (double)(code ^ sign) - sign : code;
    }
    if (tensor->type == ONNX_FLOAT8E8M0) {
        return code != POWER_NAN ? ldexp(1, (int)code - POWER_BIAS) : NAN;
    }
    return decode(&formats[tensor->type], code, sign);
}

void sw_onnx_set_number(const onnx_call *call, const onnx_tensor *tensor, int64_t index, double value) {
    if (onnx_type_in(tensor->type, ONNX_NUMBERS)) {
        sw_onnx_set_real(tensor, index, value);
    } else if (onnx_type_in(tensor->type, ONNX_PACKED_INTEGERS)) {
        set_bits(tensor, index, fabs(value) < 0x1p63 ? (uint32_t)(int64_t)value : 0);
    } else if (tensor->type == ONNX_FLOAT8E8M0) {
        set_bits(tensor, index, encode_power(call, value, flag(call, "saturate", true)));
    } else {
        uint32_t sign = 1U << (sw_onnx_type_bits(tensor->type) - 1);
        set_bits(tensor, index, encode(&formats[tensor->type], value, sign, flag(call, "saturate", true)));
    }
}

sw_status sw_evaluate_cast(const onnx_call *call, sw_error *error) {
    const onnx_tensor *from = call->inputs;
    const onnx_tensor *to = call->outputs;
    if (from->type == to->type) {
        return sw_evaluate_copy(call, error);
    }
    if (onnx_type_in(from->type, ONNX_NUMBERS) && onnx_type_in(to->type, ONNX_NUMBERS)) {
        sw_onnx_convert(from, to);
        return SW_OK;
    }
    for (int64_t k = 0; k < to->count; k++) {
        double value = sw_onnx_get_number(from, k);
        sw_onnx_set_number(call, to, k, value);
        /* The standard leaves a real that is out of range open, and its tests expect 0. */
        if (is_real(from) && onnx_type_in(to->type, ONNX_PACKED_INTEGERS) &&
            sw_onnx_get_number(to, k) != trunc(value)) {
            set_bits(to, k, 0);
        }
    }
    return SW_OK;
}
