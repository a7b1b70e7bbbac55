#include <math.h>

#include "onnx/evaluate/support/support.h"
#include "tests/support/check.h"

enum { SIGN = 0x8000 };

static double value_of(onnx_type type, uint16_t code) {
    return sw_onnx_get_real(&(onnx_tensor){type, .data = &code}, 0);
}

static uint16_t code_of(onnx_type type, double value) {
    uint16_t code = 0;
    sw_onnx_set_real(&(onnx_tensor){type, .data = &code}, 0, value);
    return code;
}

static bool rounds_to(onnx_type type, double value, int code) {
    return code_of(type, value) == code && code_of(type, -value) == (code | SIGN);
}

/* Steps through every finite number, and the points on either side of half way to the next. */
static void check_every_code(onnx_type type, int fraction, double least, uint16_t infinity) {
    double value = 0;
    double step = least;
    bool right = true;
    for (int code = 0; code < infinity; code++) {
        step *= code >> fraction > 1 && code % (1 << fraction) == 0 ? 2 : 1;
        double middle = value + step / 2;
        right &= value_of(type, (uint16_t)code) == value && value_of(type, (uint16_t)(code | SIGN)) == -value;
        right &= rounds_to(type, value, code) && rounds_to(type, middle, code + code % 2);
        right &= rounds_to(type, nextafter(middle, 0), code) && rounds_to(type, nextafter(middle, INFINITY), code + 1);
        value += step;
    }
    CHECK(right);
    CHECK(signbit(value_of(type, SIGN)) && !signbit(value_of(type, 0)));
    CHECK(value_of(type, infinity) == INFINITY && isnan(value_of(type, infinity + 1)));
    CHECK(rounds_to(type, 5e-324, 0) && rounds_to(type, 1e308, infinity) && rounds_to(type, INFINITY, infinity));
    CHECK(isnan(value_of(type, code_of(type, NAN))));
}

TEST(float16_is_read_exactly_and_rounded_to_even) {
    check_every_code(ONNX_FLOAT16, 10, 0x1p-24, 0x7c00);
}

TEST(bfloat16_is_read_exactly_and_rounded_to_even) {
    check_every_code(ONNX_BFLOAT16, 7, 0x1p-133, 0x7f80);
}

/* Every code, and the floats at and on either side of half way to the next. */
static bool runs_convert_as_elements_do(onnx_type type) {
    enum { CODES = 1 << 16 };
    static uint16_t codes[CODES];
    static float values[CODES];
    static float tried[CODES];
    onnx_tensor halves = {type, .data = codes};
    bool right = true;
    for (int code = 0; code < CODES; code++) {
        codes[code] = (uint16_t)code;
    }
    sw_onnx_load_floats(&halves, 0, CODES, values);
    for (int side = -1; side <= 2; side++) {
        for (int code = 0; code < CODES; code++) {
            double value = value_of(type, (uint16_t)code);
            double next = value_of(type, (uint16_t)(code + 1));
            float middle =
                (float)(isinf(next) ? value + (value - value_of(type, (uint16_t)(code - 1))) / 2 : (value + next) / 2);
            right &= isnan(value) ? isnan(values[code]) != 0 : values[code] == value;
            tried[code] = side == 2 ? values[code] : side == 0 ? middle : nextafterf(middle, (float)side * INFINITY);
        }
        sw_onnx_store_floats(&halves, 0, CODES, tried);
        for (int code = 0; code < CODES; code++) {
            right &= codes[code] == code_of(type, tried[code]);
        }
    }
    return right;
}

TEST(runs_of_halves_convert_as_single_ones_do) {
    CHECK(runs_convert_as_elements_do(ONNX_FLOAT16));
    CHECK(runs_convert_as_elements_do(ONNX_BFLOAT16));
}
