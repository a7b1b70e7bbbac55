/* Element-wise arithmetic on any number type: integers as int64, which wraps, and reals as double. */
#include <math.h>

#include "onnx/evaluate/support.h"

typedef int64_t integer_function(int64_t a, int64_t b);
typedef double real_function(double a, double b);

/* Combines the inputs from left to right. A function of one input ignores `b`. */
static sw_status combine(const onnx_call *call, bool unary, integer_function *on_integers, real_function *on_reals,
                         sw_error *error) {
    const onnx_tensor *inputs = call->inputs;
    const onnx_tensor *out = call->outputs;
    uint32_t count = unary ? 1 : call->input_count;
    bool real = false;
    SW_TRY(require_types(call, ONNX_NUMBERS & ~ONNX_BIT(ONNX_UINT64), error));
    if (call->opset < 7 && sw_onnx_attribute(call->attributes, "axis") != NULL) {
        return sw_fail(error, SW_UNSUPPORTED, "broadcasting from an axis cannot be computed");
    }
    for (uint32_t i = 0; i < count; i++) {
        real |= onnx_type_in(inputs[i].type, ONNX_REALS);
    }
    for (int64_t k = 0; real && k < out->count; k++) {
        double value = sw_onnx_get_real(inputs, spread_index(inputs, out, k));
        for (uint32_t i = !unary; i < count; i++) {
            value = on_reals(value, sw_onnx_get_real(&inputs[i], spread_index(&inputs[i], out, k)));
        }
        sw_onnx_set_real(out, k, value);
    }
    for (int64_t k = 0; !real && k < out->count; k++) {
        int64_t value = sw_onnx_get_int(inputs, spread_index(inputs, out, k));
        for (uint32_t i = !unary; i < count; i++) {
            value = on_integers(value, sw_onnx_get_int(&inputs[i], spread_index(&inputs[i], out, k)));
        }
        sw_onnx_set_int(out, k, value);
    }
    return SW_OK;
}

#define FUNCTIONS(name, on_integers, on_reals)                                                                         \
    static int64_t name##_integers(int64_t a, int64_t b) {                                                             \
        (void)b;                                                                                                       \
        return (int64_t)(on_integers);                                                                                 \
    }                                                                                                                  \
    static double name##_reals(double a, double b) {                                                                   \
        (void)b;                                                                                                       \
        return (on_reals);                                                                                             \
    }

#define OPERATOR(name, unary, on_integers, on_reals)                                                                   \
    FUNCTIONS(name, on_integers, on_reals)                                                                             \
    sw_status sw_evaluate_##name(const onnx_call *call, sw_error *error) {                                             \
        return combine(call, unary, name##_integers, name##_reals, error);                                             \
    }

static int64_t power(int64_t base, int64_t exponent) {
    uint64_t result = exponent >= 0 || base == 1 || base == -1;
    for (uint64_t square = (uint64_t)base, rest = (uint64_t)exponent; rest != 0; rest >>= 1, square *= square) {
        result *= rest & 1 ? square : 1;
    }
    return (int64_t)result;
}

static int64_t rest_of(int64_t a, int64_t b) {
    return b == -1 ? 0 : a % b;
}

/* clang-format off */
OPERATOR(abs, true, a < 0 ? -(uint64_t)a : (uint64_t)a, fabs(a))
OPERATOR(ceil, true, a, ceil(a))
OPERATOR(floor, true, a, floor(a))
OPERATOR(neg, true, -(uint64_t)a, -a)
OPERATOR(not, true, a == 0, a == 0)
OPERATOR(reciprocal, true, a == 1 || a == -1 ? a : 0, 1 / a)
OPERATOR(relu, true, a < 0 ? 0 : a, a < 0 ? 0 : a)
OPERATOR(round, true, a, nearbyint(a))
OPERATOR(sign, true, (a > 0) - (a < 0), a > 0 ? 1 : a < 0 ? -1 : a)
OPERATOR(sqrt, true, sqrt(fmax((double)a, 0)), sqrt(a))
OPERATOR(add, false, (uint64_t)a + (uint64_t)b, a + b)
OPERATOR(sub, false, (uint64_t)a - (uint64_t)b, a - b)
OPERATOR(mul, false, (uint64_t)a * (uint64_t)b, a * b)
OPERATOR(pow, false, power(a, b), pow(a, b))
OPERATOR(max, false, SW_MAX(a, b), isnan(a) || a > b ? a : b)
OPERATOR(min, false, SW_MIN(a, b), isnan(a) || a < b ? a : b)
OPERATOR(and, false, a != 0 && b != 0, a != 0 && b != 0)
OPERATOR(or, false, a != 0 || b != 0, a != 0 || b != 0)
OPERATOR(xor, false, (a != 0) != (b != 0), (a != 0) != (b != 0))
OPERATOR(equal, false, a == b, a == b)
OPERATOR(greater, false, a > b, a > b)
OPERATOR(greater_or_equal, false, a >= b, a >= b)
OPERATOR(less, false, a < b, a < b)
OPERATOR(less_or_equal, false, a <= b, a <= b)
FUNCTIONS(div, b == -1 ? -(uint64_t)a : (uint64_t)(a / b), a / b)
FUNCTIONS(fmod, rest_of(a, b), fmod(a, b))
FUNCTIONS(mod, rest_of(a, b) + (rest_of(a, b) != 0 && (a < 0) != (b < 0) ? b : 0), a - b * floor(a / b))
/* clang-format on */

static sw_status divide(const onnx_call *call, integer_function *on_integers, real_function *on_reals,
                        sw_error *error) {
    const onnx_tensor *divisor = &call->inputs[1];
    for (int64_t k = 0; onnx_type_in(divisor->type, ONNX_INTEGERS) && k < divisor->count; k++) {
        if (sw_onnx_get_int(divisor, k) == 0) {
            return sw_fail(error, SW_INVALID_ARGUMENT, "it divides an integer by 0");
        }
    }
    return combine(call, false, on_integers, on_reals, error);
}

sw_status sw_evaluate_div(const onnx_call *call, sw_error *error) {
    return divide(call, div_integers, div_reals, error);
}

sw_status sw_evaluate_mod(const onnx_call *call, sw_error *error) {
    bool truncates = sw_onnx_int(call->attributes, "fmod", 0) != 0;
    return divide(call, truncates ? fmod_integers : mod_integers, truncates ? fmod_reals : mod_reals, error);
}

sw_status sw_evaluate_cast(const onnx_call *call, sw_error *error) {
    const onnx_tensor *from = call->inputs;
    const onnx_tensor *to = call->outputs;
    if (from->type == to->type) {
        return sw_evaluate_copy(call, error);
    }
    SW_TRY(require_types(call, ONNX_NUMBERS, error));
    bool whole = onnx_type_in(from->type, ONNX_INTEGERS) && onnx_type_in(to->type, ONNX_INTEGERS);
    for (int64_t k = 0; k < to->count; k++) {
        if (whole) {
            sw_onnx_set_int(to, k, sw_onnx_get_int(from, k));
        } else {
            sw_onnx_set_real(to, k, sw_onnx_get_real(from, k));
        }
    }
    return SW_OK;
}

sw_status sw_evaluate_clip(const onnx_call *call, sw_error *error) {
    float limits[] = {sw_onnx_float(call->attributes, "min", -INFINITY),
                      sw_onnx_float(call->attributes, "max", INFINITY)};
    sw_status status = sw_evaluate_copy(call, error);
    for (uint32_t side = 0; side < 2 && status == SW_OK; side++) {
        const onnx_tensor *limit = onnx_optional_input(call, 1 + side);
        onnx_tensor pair[] = {call->outputs[0], {.type = ONNX_FLOAT, .count = 1, .data = &limits[side]}};
        pair[1] = limit != NULL ? *limit : pair[1];
        pair[1].rank = 0;
        if (limit != NULL || isfinite(limits[side])) {
            onnx_call bound = {pair, call->outputs, 2, 1, .opset = call->opset};
            status = (side == 0 ? sw_evaluate_max : sw_evaluate_min)(&bound, error);
        }
    }
    return status;
}

sw_status sw_evaluate_where(const onnx_call *call, sw_error *error) {
    const onnx_tensor *out = call->outputs;
    SW_TRY(require_types(call, ~ONNX_PACKED, error));
    for (int64_t k = 0; k < out->count; k++) {
        const onnx_tensor *chosen =
            &call->inputs[sw_onnx_get_int(call->inputs, spread_index(call->inputs, out, k)) ? 1 : 2];
        memmove(element_at(out, k), element_at(chosen, spread_index(chosen, out, k)), element_bytes(out));
    }
    return SW_OK;
}
