/* Rotary position embeddings. */
#ifndef SW_ONNX_EVALUATE_ATTENTION_ROTARY_H
#define SW_ONNX_EVALUATE_ATTENTION_ROTARY_H

#include "onnx/evaluate/support/support.h"

/* Turns the first `half` pairs of one head. A pair lies side by side if `interleaved`, and else `half` apart. */
static inline void rotate(float *x, const float *cosines, const float *sines, int64_t half, bool interleaved) {
    int64_t step = interleaved ? 2 : 1;
    float *second = x + (interleaved ? 1 : half);
    for (int64_t i = 0; i < half; i++) {
        float a = x[i * step];
        float b = second[i * step];
        x[i * step] = a * cosines[i] - b * sines[i];
        second[i * step] = a * sines[i] + b * cosines[i];
    }
}

#endif
