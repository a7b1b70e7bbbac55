/* The caller's items, checked and reduced to what the placers need.
 *
 * Time shrinks to sections, one for each maximal set of items that are live together. Addresses shrink to units, the
 * largest number of bytes that divides every size, pin and alignment that matters. */
#ifndef SW_SIZING_PACK_PROBLEM_PROBLEM_H
#define SW_SIZING_PACK_PROBLEM_PROBLEM_H

#include "base/sort.h"
#include "slotwise/pack.h"

/* An item that takes room. */
typedef struct sw_block {
    uint32_t first; /* live in the sections [first, end) */
    uint32_t end;
    uint64_t size;
    uint64_t alignment;
    uint32_t item;
    uint32_t duration; /* in the caller's time, scaled down to fit */
} sw_block;

/* No stack of blocks, with the padding of each, on top of the highest pin reaches UINT64_MAX. */
typedef struct sw_problem {
    sw_block *blocks; /* the `count` free ones by first section, then the pinned ones by address */
    uint32_t count;
    uint32_t pin_count;
    uint64_t *pins; /* the offset of each pinned block */
    uint32_t section_count;
    uint64_t *load; /* the live units of each section */
    uint64_t peak;
    uint64_t stated_peak; /* for the caller: it counts even pins that overlap */
    uint64_t least_heap;  /* what the pins and the items without a lifetime reach */
    uint64_t unit;
    uint64_t no_reuse_bytes;
    uint64_t grain;    /* divides every alignment and every pin's offset */
    bool aligned;      /* some block has an alignment above 1 */
    bool pins_overlap; /* trusted pins do; the load then leaves pins out */
} sw_problem;

/* `options` has an alignment of at least 1. The problem lives in the pool. Fails as sw_pack does on bad items. */
SW_MUST_USE sw_status sw_problem_make(sw_pool *pool, const sw_item *items, uint32_t count,
                                      const sw_pack_options *options, sw_problem *out_problem, sw_error *error);

/* Fills in `load`, `peak` and `grain` from the blocks. Like the next, it answers false when memory runs out. */
SW_MUST_USE bool sw_problem_compute_load(sw_pool *pool, sw_problem *problem);

/* Gives each section the highest key among the `values`, which are blocks, that are live in it, or 0. Sorts them. */
SW_MUST_USE bool sw_problem_section_maxima(sw_pool *pool, const sw_problem *problem, sw_keyed *values, uint32_t count,
                                           uint64_t *out_highest);

/* Free and pinned. */
static inline uint32_t sw_block_count(const sw_problem *problem) {
    return problem->count + problem->pin_count;
}

/* The lengths of all lifetimes in sections, summed: what a method pays that visits each block in each of its sections.
 */
uint64_t sw_problem_area(const sw_problem *problem);

static inline uint64_t sw_round_up(uint64_t value, uint64_t alignment) {
    if ((alignment & (alignment - 1)) == 0) {
        return (value + alignment - 1) & ~(alignment - 1);
    }
    return (value + alignment - 1) / alignment * alignment;
}

/* 256 times the base-2 logarithm, straight between powers of two. 0 counts as 1. */
static inline uint32_t sw_log2(uint64_t value) {
    int zeros = __builtin_clzll(value | 1);
    return (uint32_t)(63 - zeros) * 256 + (uint32_t)(value << zeros >> 55 & 255);
}

#endif
