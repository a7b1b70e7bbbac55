/* Float functions without branches or calls, so that loops over them are vectorised, and sums in a fixed order. */
#ifndef SW_ONNX_EVALUATE_SUPPORT_MATHS_H
#define SW_ONNX_EVALUATE_SUPPORT_MATHS_H

#include <math.h>

#include "onnx/evaluate/support/support.h"

#define INLINED static inline __attribute__((always_inline))

#define UNROLLED _Pragma("GCC unroll 16")

/* Vectors at any address. Their length is the same on every processor, and so is the order of additions. */
enum { LANES = 8 };
typedef float float_lanes __attribute__((vector_size(LANES * sizeof(float)), aligned(sizeof(float)), may_alias));

INLINED float sum_of_lanes(const float_lanes *lanes) {
    float_lanes x = *lanes;
    return ((x[0] + x[4]) + (x[2] + x[6])) + ((x[1] + x[5]) + (x[3] + x[7]));
}

/* For a loop over weights that is too busy for the processor to read ahead by itself. The address need not be valid. */
INLINED void prefetch_after(const void *address) {
    enum { AHEAD = 2048 };
    __builtin_prefetch((const void *)((uintptr_t)address + AHEAD)); // NOLINT(performance-no-int-to-ptr)
}

typedef union float_bits {
    float value;
    uint32_t bits;
} float_bits;

INLINED float float_of_bits(uint32_t bits) {
    return (float_bits){.bits = bits}.value;
}

INLINED uint32_t bits_of_float(float value) {
    return (float_bits){.value = value}.bits;
}

/* Added to a float below 2^22, it leaves the nearest whole number, ties to even, in the low bits. */
#define ROUNDER 0x1.8p23F

/* e^x = 2^n e^r with |r| <= ln(2) / 2. Results below 2^-125 become 0, as arithmetic on subnormals is slow. */
INLINED float exp_of(float x) {
    float held = x > 89 ? 89 : x;
    held = held < -86.6F ? 0 : held;
    float shifted = held * 1.44269504F + ROUNDER;
    float n = shifted - ROUNDER;
    float r = held - n * 0.693359375F + n * 2.12194440e-4F;
    float series = 1.F / 24 + r * (1.F / 120 + r * (1.F / 720 + r * (1.F / 5040)));
    series = 1 + (r + r * r * (0.5F + r * (1.F / 6 + r * series)));
    float result = (series + series) * float_of_bits((bits_of_float(shifted) + 126) << 23);
    return x < -86.6F ? 0 : result;
}

INLINED float sigmoid_of(float x) {
    return 1 / (1 + exp_of(-x));
}

INLINED float tanh_of(float x) {
    float s = x * x;
    float near_zero = x + x * s * (-1.F / 3 + s * (2.F / 15 + s * (-17.F / 315 + s * (62.F / 2835))));
    float far = copysignf(1 - 2 / (exp_of(2 * fabsf(x)) + 1), x);
    return s < 0.09F ? near_zero : far;
}

/* The Taylor series near 0, and formula 7.1.26 of Abramowitz and Stegun elsewhere. */
INLINED float erf_of(float x) {
    float s = x * x;
    float near_zero = 1.12837917F * x * (1 + s * (-1.F / 3 + s * (0.1F + s * (-1.F / 42 + s * (1.F / 216)))));
    float t = 1 / (1 + 0.3275911F * fabsf(x));
    float tail = t * (0.254829592F + t * (-0.284496736F + t * (1.421413741F + t * (-1.453152027F + t * 1.061405429F))));
    float far = copysignf(1 - tail * exp_of(s > 30 ? -30 : -s), x);
    return s < 0.16F ? near_zero : far;
}

INLINED float gelu_of(float x) {
    return 0.5F * x * (1 + erf_of(x * 0.707106781F));
}

INLINED float tanh_gelu_of(float x) {
    return x * sigmoid_of(1.59576912F * (x + 0.044715F * x * x * x));
}

/* NaN stays NaN, and `most` wins if the limits cross. */
INLINED float clamped(float x, float least, float most) {
    x = x < least ? least : x;
    return x > most ? most : x;
}

/* Keys' kernel for cubic interpolation. */
INLINED double cubic_weight(double distance, double a) {
    if (distance <= 1) {
        return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
    }
    return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

/* The sums of x, and of the square of (x - centre). The order of additions depends on the count alone. */
double sw_onnx_sum(const float *x, int64_t count);
double sw_onnx_sum_of_squares(const float *x, int64_t count, float centre);

/* Replaces a row by its softmax. `out` may be `x`. */
void sw_onnx_softmax_row(const float *x, float *out, int64_t count);
/* The largest element that is not NaN; -infinity if there is none. */
float sw_onnx_largest(const float *x, int64_t count);

#endif
