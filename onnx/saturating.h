/* Arithmetic for estimates, where UINT64_MAX stands for any result that overflows. */
#ifndef SW_ONNX_SATURATING_H
#define SW_ONNX_SATURATING_H

#include "base/checked.h"

static inline uint64_t sum_of(uint64_t a, uint64_t b) {
    return sw_checked_add(a, b, &a) ? a : UINT64_MAX;
}

static inline uint64_t product_of(uint64_t a, uint64_t b) {
    return sw_checked_mul(a, b, &a) ? a : UINT64_MAX;
}

#endif
