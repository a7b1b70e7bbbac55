/* Packs blocks of which some pairs may partly overlap. Once it is known which of any two lies lower, the lowest offsets
 * follow, so what is searched for is an order from the bottom of the heap to its top. Functions allocate from `pool`,
 * and answer false when memory runs out. */
#ifndef SW_SIZING_PLANNER_STACKING_H
#define SW_SIZING_PLANNER_STACKING_H

#include "base/pool.h"
#include "slotwise/pack.h"

typedef struct sw_block {
    sw_item item;    /* with a size and a life that are not empty, and an alignment that is a power of two */
    uint32_t output; /* the block that may start as little as `distance` below this one, or SW_NONE */
    uint64_t distance;
} sw_block;

typedef struct sw_stacking {
    const sw_block *blocks;
    uint32_t count;
    sw_effort effort;
    uint64_t lower_bound;
} sw_stacking;

/* How far above the start of `lower` the start of `upper` must be, if they are live together. */
static inline uint64_t sw_least_step(const sw_block *blocks, uint32_t lower, uint32_t upper) {
    return blocks[upper].output == lower ? blocks[upper].distance : blocks[lower].item.bytes;
}

/* The heap is UINT64_MAX if too many pairs of blocks are live together. */
SW_MUST_USE bool sw_stack_blocks(sw_pool *pool, const sw_stacking *stacking, uint64_t *out_offsets, uint64_t *out_heap);

/* stack_search.c */

typedef struct sw_stack_search sw_stack_search;

/* `births` lists the blocks by the start of their lives. The search is NULL if the effort does not cover one. */
SW_MUST_USE bool sw_stack_search_make(sw_pool *pool, const sw_stacking *stacking, const uint32_t *births,
                                      sw_stack_search **out_search);
/* Finds an order, bottom first. All heaps up to `aim` count as equally good. Pins and alignments are left aside. */
void sw_stack_search_run(sw_stack_search *search, uint64_t aim, uint32_t *out_order);

#endif
