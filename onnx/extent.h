/* An integer that may depend on data: a dimension, or an element of a tensor that shapes are made from.
 *
 * All arithmetic is sound: the true result lies in the interval that comes back. It saturates, and INT64_MAX and
 * INT64_MIN then stand for "no bound". */
#ifndef SW_ONNX_EXTENT_H
#define SW_ONNX_EXTENT_H

#include "slotwise/api.h"

typedef struct onnx_extent {
    int64_t least;
    int64_t most;
    /* Extents with one symbol fall short of their `most` by the same amount in any run. 0 relates to nothing. */
    uint64_t symbol;
} onnx_extent;

static inline onnx_extent between(int64_t least, int64_t most) {
    return (onnx_extent){least, most, 0};
}

static inline onnx_extent exactly(int64_t value) {
    return between(value, value);
}

static inline bool is_exact(onnx_extent extent) {
    return extent.least == extent.most;
}

static inline bool is_exactly(onnx_extent extent, int64_t value) {
    return extent.least == value && extent.most == value;
}

static inline bool may_equal(onnx_extent a, onnx_extent b) {
    return a.least <= b.most && b.least <= a.most;
}

static inline bool must_equal(onnx_extent a, onnx_extent b) {
    return a.most == b.most && (a.symbol != 0 ? a.symbol == b.symbol : is_exact(a) && is_exact(b));
}

#define ONNX_ANY_INTEGER between(INT64_MIN, INT64_MAX)
#define ONNX_ANY_LENGTH between(0, INT64_MAX)

onnx_extent sw_extent_add(onnx_extent a, onnx_extent b);
onnx_extent sw_extent_sub(onnx_extent a, onnx_extent b);
onnx_extent sw_extent_mul(onnx_extent a, onnx_extent b);
onnx_extent sw_extent_min(onnx_extent a, onnx_extent b);
onnx_extent sw_extent_max(onnx_extent a, onnx_extent b);
/* One or the other. */
onnx_extent sw_extent_either(onnx_extent a, onnx_extent b);

/* `divisor` is above 0. */
onnx_extent sw_extent_floor_div(onnx_extent a, int64_t divisor);
onnx_extent sw_extent_ceil_div(onnx_extent a, int64_t divisor);

static inline onnx_extent plus(onnx_extent a, int64_t b) {
    return sw_extent_add(a, exactly(b));
}

static inline onnx_extent times(onnx_extent a, int64_t b) {
    return sw_extent_mul(a, exactly(b));
}

#endif
