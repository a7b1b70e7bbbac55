/* The kernels of mlp.json. */
#ifndef EXAMPLES_KERNELS_H
#define EXAMPLES_KERNELS_H

#include <stdint.h>

typedef struct bounds {
    float low;
    float high;
} bounds;

/* y = w x, for a square matrix. */
void project(const float *x, const float *w, float *y, int32_t count);
/* y may be x. */
void clamp(const float *x, float *y, bounds limits, int32_t count);
void blend(const float *a, const float *b, float *y, double share, int64_t count);

/* `slotwise check` derives a signature from the task, but a blob does not say that it holds floats. */
extern const char clamp_signature[];

#endif
