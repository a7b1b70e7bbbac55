#include "onnx/evaluate/support/maths.h"

/* Each lane adds a short run in float, and the runs are added in double. */
enum { RUN = 32 * LANES };

INLINED double sum_terms(const float *x, int64_t count, float centre, bool squared) {
    double sum = 0;
    int64_t i = 0;
    while (count - i >= LANES) {
        float lanes[LANES] = {0};
        for (int64_t end = SW_MIN(count, i + RUN); end - i >= LANES; i += LANES) {
            VECTORISED for (int lane = 0; lane < LANES; lane++) {
                float term = x[i + lane] - centre;
                lanes[lane] += squared ? term * term : term;
            }
        }
        for (int lane = 0; lane < LANES; lane++) {
            sum += lanes[lane];
        }
    }
    for (; i < count; i++) {
        double term = x[i] - centre;
        sum += squared ? term * term : term;
    }
    return sum;
}

double sw_onnx_sum(const float *x, int64_t count) {
    return sum_terms(x, count, 0, false);
}

double sw_onnx_sum_of_squares(const float *x, int64_t count, float centre) {
    return sum_terms(x, count, centre, true);
}

float sw_onnx_largest(const float *x, int64_t count) {
    float lanes[LANES] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY, -INFINITY, -INFINITY, -INFINITY, -INFINITY};
    int64_t i = 0;
    for (; count - i >= LANES; i += LANES) {
        VECTORISED for (int lane = 0; lane < LANES; lane++) {
            lanes[lane] = x[i + lane] > lanes[lane] ? x[i + lane] : lanes[lane];
        }
    }
    float largest = -INFINITY;
    for (; i < count; i++) {
        largest = x[i] > largest ? x[i] : largest;
    }
    for (int lane = 0; lane < LANES; lane++) {
        largest = lanes[lane] > largest ? lanes[lane] : largest;
    }
    return largest;
}

void sw_onnx_softmax_row(const float *x, float *out, int64_t count) {
    float largest = sw_onnx_largest(x, count);
    VECTORISED for (int64_t i = 0; i < count; i++) {
        out[i] = exp_of(x[i] - largest);
    }
    float scale = (float)(1 / sw_onnx_sum(out, count));
    VECTORISED for (int64_t i = 0; i < count; i++) {
        out[i] *= scale;
    }
}
