#include "examples/kernels.h"

void project(const float *x, const float *w, float *y, int32_t count) {
    for (int32_t i = 0; i < count; i++) {
        y[i] = 0;
        for (int32_t j = 0; j < count; j++) {
            y[i] += w[i * count + j] * x[j];
        }
    }
}

const char clamp_signature[] = "void(ptr, ptr, {f32, f32}, i32)";

void clamp(const float *x, float *y, bounds limits, int32_t count) {
    for (int32_t i = 0; i < count; i++) {
        y[i] = x[i] < limits.low ? limits.low : x[i] > limits.high ? limits.high : x[i];
    }
}

void blend(const float *a, const float *b, float *y, double share, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        y[i] = (float)(share * a[i] + (1 - share) * b[i]);
    }
}
