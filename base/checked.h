/* Size arithmetic. Each sw_checked_ function answers false on overflow, and its result is then meaningless. */
#ifndef SW_BASE_CHECKED_H
#define SW_BASE_CHECKED_H

#include "slotwise/api.h"

#define SW_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SW_MAX(a, b) ((a) > (b) ? (a) : (b))

static inline bool sw_is_power_of_two(uint64_t value) {
    return value != 0 && (value & (value - 1)) == 0;
}

static inline SW_MUST_USE bool sw_checked_add(uint64_t a, uint64_t b, uint64_t *out_sum) {
    return !__builtin_add_overflow(a, b, out_sum);
}

static inline SW_MUST_USE bool sw_checked_mul(uint64_t a, uint64_t b, uint64_t *out_product) {
    return !__builtin_mul_overflow(a, b, out_product);
}

/* `alignment` is a power of two. */
static inline SW_MUST_USE bool sw_checked_align(uint64_t value, uint64_t alignment, uint64_t *out_aligned) {
    bool fits = sw_checked_add(value, alignment - 1, out_aligned);
    *out_aligned &= ~(alignment - 1);
    return fits;
}

/* Whether [offset, offset + bytes) lies within `total` bytes. */
static inline bool sw_range_fits(uint64_t offset, uint64_t bytes, uint64_t total) {
    return offset <= total && bytes <= total - offset;
}

#endif
