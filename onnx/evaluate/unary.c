/* Functions of one element. Float has a vectorised loop; other reals go through double, and integers through int64. */
#include "onnx/evaluate/support/maths.h"

/* Defines an operator by its result for an element `x`. `p` and `q` are its parameters, which `read_p` and `read_q`
 * take from the call. */
#define UNARY(name, read_p, read_q, on_floats, on_reals, on_integers)                                                  \
    sw_status sw_evaluate_##name(const onnx_call *call, sw_error *error) {                                             \
        const onnx_tensor *in = call->inputs;                                                                          \
        const onnx_tensor *out = call->outputs;                                                                        \
        const float p = (read_p);                                                                                      \
        const float q = (read_q);                                                                                      \
        (void)p, (void)q, (void)error;                                                                                 \
        if (in->type == ONNX_FLOAT) {                                                                                  \
            const float *from = in->data;                                                                              \
            float *to = out->data;                                                                                     \
            VECTORISED for (int64_t k = 0; k < out->count; k++) {                                                      \
                float x = from[k];                                                                                     \
                to[k] = (float)(on_floats);                                                                            \
            }                                                                                                          \
            return SW_OK;                                                                                              \
        }                                                                                                              \
        for (int64_t k = 0; k < out->count; k++) {                                                                     \
            double x = sw_onnx_get_real(in, k);                                                                        \
            int64_t n = sw_onnx_get_int(in, k);                                                                        \
            (void)n;                                                                                                   \
            is_real(in) ? sw_onnx_set_real(out, k, on_reals) : sw_onnx_set_int(out, k, (int64_t)(on_integers));        \
        }                                                                                                              \
        return SW_OK;                                                                                                  \
    }

#define PARAMETER(name, fallback) sw_onnx_float(call->attributes, name, fallback)
#define ALPHA(fallback) PARAMETER("alpha", fallback)
#define PLAIN(name, on_floats, on_reals, on_integers) UNARY(name, 0, 0, on_floats, on_reals, on_integers)
#define FROM_LIBM(name) PLAIN(name, name##f(x), name(x), 0)
/* For a formula that serves float and double alike. */
#define FORMULA(name, read_p, read_q, formula) UNARY(name, read_p, read_q, formula, formula, 0)

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static double softplus(double x) {
    return (x > 0 ? x : 0) + log1p(exp(-fabs(x)));
}

static double unit(double x) {
    return x < 0 ? 0 : x > 1 ? 1 : x;
}

static double shrunk(double x, double bias, double limit) {
    return x < -limit ? x + bias : x > limit ? x - bias : 0;
}

static int64_t whole_part(double x) {
    return fabs(x) < 0x1p63 ? (int64_t)x : 0;
}

/* clang-format off */
FROM_LIBM(acos)
FROM_LIBM(acosh)
FROM_LIBM(asin)
FROM_LIBM(asinh)
FROM_LIBM(atan)
FROM_LIBM(atanh)
FROM_LIBM(cos)
FROM_LIBM(cosh)
FROM_LIBM(expm1)
FROM_LIBM(log)
FROM_LIBM(log1p)
FROM_LIBM(sin)
FROM_LIBM(sinh)
FROM_LIBM(tan)
PLAIN(abs, fabsf(x), fabs(x), x < 0 ? -(uint64_t)n : (uint64_t)n)
PLAIN(bitwise_not, x, x, ~n)
PLAIN(ceil, ceilf(x), ceil(x), n)
PLAIN(erf, erf_of(x), erf(x), erf(x))
PLAIN(exact_gelu, gelu_of(x), 0.5 * x * erfc(-x * M_SQRT1_2), 0)
PLAIN(exp, exp_of(x), exp(x), 0)
PLAIN(floor, floorf(x), floor(x), n)
PLAIN(hard_swish, x * clamped(x * (1.F / 6) + 0.5F, 0, 1), x * unit(x / 6 + 0.5), 0)
PLAIN(mish, x * tanh(softplus(x)), x * tanh(softplus(x)), 0)
PLAIN(neg, -x, -x, -(uint64_t)n)
PLAIN(not, x == 0, x == 0, n == 0)
PLAIN(reciprocal, 1 / x, 1 / x, n == 1 || n == -1 ? n : 0)
PLAIN(relu, x < 0 ? 0 : x, x < 0 ? 0 : x, x < 0 ? 0 : n)
PLAIN(round, nearbyintf(x), nearbyint(x), n)
PLAIN(sigmoid, sigmoid_of(x), sigmoid(x), 0)
PLAIN(sign, x > 0 ? 1 : x < 0 ? -1 : x, x > 0 ? 1 : x < 0 ? -1 : x, (x > 0) - (x < 0))
PLAIN(softplus, softplus(x), softplus(x), 0)
PLAIN(softsign, x / (1 + fabsf(x)), x / (1 + fabs(x)), 0)
PLAIN(sqrt, sqrtf(x), sqrt(x), sqrt(fmax(x, 0)))
PLAIN(tanh, tanh_of(x), tanh(x), 0)
PLAIN(tanh_gelu, tanh_gelu_of(x), x * sigmoid(M_2_SQRTPI * M_SQRT2 * (x + 0.044715 * x * x * x)), 0)
FORMULA(celu, ALPHA(1), 0, x > 0 ? x : p * expm1((double)x / p))
FORMULA(elu, ALPHA(1), 0, x > 0 ? x : p * expm1((double)x))
FORMULA(leaky_relu, ALPHA(0.01F), 0, x < 0 ? p * x : x)
FORMULA(selu, ALPHA(1.67326324F), PARAMETER("gamma", 1.05070099F), q * (x > 0 ? x : p * expm1((double)x)))
FORMULA(thresholded_relu, ALPHA(1), 0, x > p ? x : 0)
UNARY(hard_sigmoid, ALPHA(0.2F), PARAMETER("beta", 0.5F), clamped(p * x + q, 0, 1), unit(p * x + q), 0)
UNARY(quick_gelu, ALPHA(1.702F), 0, x * sigmoid_of(p * x), x * sigmoid(p * x), 0)
UNARY(shrink, PARAMETER("bias", 0), PARAMETER("lambd", 0.5F), shrunk(x, p, q), shrunk(x, p, q), whole_part(shrunk(x, p, q)))
UNARY(swish, ALPHA(1), 0, x * sigmoid_of(p * x), x * sigmoid(p * x), 0)
/* clang-format on */

sw_status sw_evaluate_gelu(const onnx_call *call, sw_error *error) {
    uint32_t approximate;
    SW_TRY(READ_CHOICE(call, "approximate", &approximate, error, "none", "tanh"));
    if (rehearsing(call)) {
        return SW_OK;
    }
    return (approximate ? sw_evaluate_tanh_gelu : sw_evaluate_exact_gelu)(call, error);
}

sw_status sw_evaluate_is_nan(const onnx_call *call, sw_error *error) {
    (void)error;
    const onnx_tensor *in = call->inputs;
    uint8_t *out = call->outputs->data;
    for (int64_t k = 0; k < in->count; k++) {
        double x = in->type == ONNX_FLOAT ? floats_of(in)[k] : sw_onnx_get_real(in, k);
        out[k] = (bool)isnan(x);
    }
    return SW_OK;
}

sw_status sw_evaluate_is_inf(const onnx_call *call, sw_error *error) {
    (void)error;
    bool negative = flag(call, "detect_negative", true);
    bool positive = flag(call, "detect_positive", true);
    uint8_t *out = call->outputs->data;
    for (int64_t k = 0; k < call->inputs->count; k++) {
        double x = sw_onnx_get_real(call->inputs, k);
        out[k] = isinf(x) && (x < 0 ? negative : positive);
    }
    return SW_OK;
}
