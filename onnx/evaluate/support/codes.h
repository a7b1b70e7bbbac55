/* Unsigned codes of 2, 4 or 8 bits in bytes, as ONNX Runtime's block-quantised operators store them. */
#ifndef SW_ONNX_EVALUATE_SUPPORT_CODES_H
#define SW_ONNX_EVALUATE_SUPPORT_CODES_H

#include <stdint.h>

/* The first code of a byte is in its low bits. */
static inline float code_at(const void *codes, int64_t index, int64_t bits) {
    uint64_t bit = (uint64_t)(index * bits);
    return (float)(((const uint8_t *)codes)[bit / 8] >> bit % 8 & ((1 << bits) - 1));
}

/* The zero point where none is given. */
static inline float middle_code(int64_t bits) {
    return (float)(1 << (bits - 1));
}

#endif
