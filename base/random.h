/* SplitMix64: the same sequence from the same seed on any machine. */
#ifndef SW_BASE_RANDOM_H
#define SW_BASE_RANDOM_H

#include "slotwise/api.h"

typedef struct sw_random {
    uint64_t state;
} sw_random;

static inline uint64_t sw_mix64(uint64_t value) {
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9ULL;
    value = (value ^ (value >> 27)) * 0x94d049bb133111ebULL;
    return value ^ (value >> 31);
}

static inline uint64_t sw_random_next(sw_random *random) {
    random->state += 0x9e3779b97f4a7c15ULL;
    return sw_mix64(random->state);
}

/* From 0 to `bound` - 1. */
static inline uint32_t sw_random_below(sw_random *random, uint32_t bound) {
    return (uint32_t)((sw_random_next(random) >> 32) * bound >> 32);
}

#endif
