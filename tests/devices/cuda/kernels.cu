/* A user's kernels, for the tests and the benchmark. scripts/build-ptx compiles it. */
#include "devices/cuda/kernels/dialect.h"

typedef struct affine {
    int32_t factor;
    int16_t offset;
    uint8_t shift;
} affine;

/* Each output is a function of one input, which repeats if it is shorter. */
SW_GPU_KERNEL stretch(const uint32_t *in, uint32_t *out, uint32_t in_count, uint32_t out_count, uint32_t add) {
    for (uint32_t i = (uint32_t)SW_GPU_LANE; i < out_count; i += (uint32_t)SW_GPU_LANES) {
        out[i] = in[i % in_count] * 3 + add;
    }
}

/* One thread for each element. */
SW_GPU_KERNEL add(const uint32_t *left, const uint32_t *right, uint32_t *out) {
    out[SW_GPU_LANE] = left[SW_GPU_LANE] + right[SW_GPU_LANE];
}

SW_GPU_KERNEL mixed(double *out, int32_t small, double wide, affine map, float narrow, int64_t large) {
    out[0] = (double)((small * map.factor + map.offset) >> map.shift);
    out[1] = wide;
    out[2] = (double)narrow;
    out[3] = (double)large;
    out[4] = (double)SW_GPU_LANES;
}
