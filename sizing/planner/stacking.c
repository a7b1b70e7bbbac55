#include "sizing/planner/stacking.h"

#include <string.h>

#include "base/checked.h"
#include "base/sort.h"
#include "graph/lists.h"

enum { MOST_PAIRS = 1 << 22, MOST_SEARCHES = 7 };

typedef enum plain_order { BY_SIZE, BY_BIRTH, BY_LATEST_BIRTH, BY_LATEST_DEATH, PLAIN_ORDERS } plain_order;

typedef struct stacker {
    const sw_stacking *stacking;
    sw_lists neighbours; /* the blocks that are live together with each */
    uint32_t *births;
    uint32_t *order;
    sw_keyed *keyed; /* twice as many as there are blocks */
    bool *placed;
    uint64_t *offsets;
    uint64_t *best_offsets;
    uint64_t best_heap;
} stacker;

static bool is_pinned(const sw_block *block) {
    return (block->item.flags & SW_ITEM_PINNED) != 0;
}

static void sort_plainly(stacker *state, plain_order rule, uint32_t *out_order) {
    uint32_t count = state->stacking->count;
    for (uint32_t b = 0; b < count; b++) {
        const sw_item *item = &state->stacking->blocks[b].item;
        const uint64_t keys[PLAIN_ORDERS] = {~item->bytes, (uint64_t)item->lower, ~(uint64_t)item->lower,
                                             ~(uint64_t)item->upper};
        state->keyed[b] = (sw_keyed){keys[rule], b};
    }
    sw_sort_with(state->keyed, state->keyed + count, count);
    for (uint32_t i = 0; i < count; i++) {
        out_order[i] = (uint32_t)state->keyed[i].value;
    }
}

/* Leaves `neighbours` without rows if there are too many. */
static bool list_neighbours(sw_pool *pool, stacker *state) {
    const sw_block *blocks = state->stacking->blocks;
    uint32_t count = state->stacking->count;
    sw_entries pairs = {0};
    for (uint32_t i = 0; i < count; i++) {
        uint32_t earlier = state->births[i];
        for (uint32_t j = i + 1; j < count && blocks[state->births[j]].item.lower < blocks[earlier].item.upper; j++) {
            if (pairs.count == 2 * MOST_PAIRS) {
                return true;
            }
            if (!SW_PUSH(pool, &pairs, (sw_entry){earlier, state->births[j]}) ||
                !SW_PUSH(pool, &pairs, (sw_entry){state->births[j], earlier})) {
                return false;
            }
        }
    }
    bool listed = sw_lists_from_entries(pool, &pairs, count, count, &state->neighbours);
    sw_pool_free(pool, pairs.items);
    return listed;
}

/* False if the block's end would overflow. */
static bool fit_lowest(stacker *state, uint32_t block) {
    const sw_block *blocks = state->stacking->blocks;
    sw_keyed *taken = state->keyed; /* each forbids the offsets [key, value) */
    uint32_t count = 0;
    SW_EACH (other, sw_row(&state->neighbours, block)) {
        if (state->placed[other]) {
            uint64_t at = state->offsets[other];
            uint64_t below = sw_least_step(blocks, block, other);
            taken[count++] = (sw_keyed){at >= below ? at - below + 1 : 0, at + sw_least_step(blocks, other, block)};
        }
    }
    sw_sort_with(taken, taken + count, count);
    uint64_t offset = 0;
    for (uint32_t i = 0; i < count && taken[i].key <= offset; i++) {
        if (!sw_checked_align(SW_MAX(offset, taken[i].value), blocks[block].item.alignment, &offset)) {
            return false;
        }
    }
    state->offsets[block] = offset;
    state->placed[block] = true;
    return sw_range_fits(offset, blocks[block].item.bytes, UINT64_MAX);
}

/* Places the blocks in the order, around the pins, and keeps the offsets if they are the best. Answers their heap. */
static uint64_t try_order(stacker *state) {
    const sw_block *blocks = state->stacking->blocks;
    uint32_t count = state->stacking->count;
    for (uint32_t b = 0; b < count; b++) {
        state->placed[b] = is_pinned(&blocks[b]);
        state->offsets[b] = blocks[b].item.offset;
    }
    uint64_t heap = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t block = state->order[i];
        if (!is_pinned(&blocks[block]) && !fit_lowest(state, block)) {
            return UINT64_MAX;
        }
        heap = SW_MAX(heap, state->offsets[block] + blocks[block].item.bytes);
    }
    if (heap < state->best_heap) {
        state->best_heap = heap;
        memcpy(state->best_offsets, state->offsets, count * sizeof *state->offsets);
    }
    return heap;
}

/* A search that aims too low spends its width on orders that cannot last, so the aim is found by bisection. */
static bool search_orders(sw_pool *pool, stacker *state) {
    sw_stack_search *search;
    if (!sw_stack_search_make(pool, state->stacking, state->births, &search)) {
        return false;
    }
    uint64_t low = state->stacking->lower_bound;
    for (int turn = 0; search != NULL && turn < MOST_SEARCHES && low < state->best_heap; turn++) {
        uint64_t aim = turn == 0 ? low : low + (state->best_heap - low) / 2;
        sw_stack_search_run(search, aim, state->order);
        low = try_order(state) > aim ? aim + 1 : low;
    }
    return true;
}

bool sw_stack_blocks(sw_pool *pool, const sw_stacking *stacking, uint64_t *out_offsets, uint64_t *out_heap) {
    uint32_t count = stacking->count;
    stacker state = {stacking, .best_heap = UINT64_MAX};
    state.best_offsets = out_offsets;
    if (!SW_NEW(pool, state.births, count) || !SW_NEW(pool, state.order, count) || !SW_NEW(pool, state.placed, count) ||
        !SW_NEW(pool, state.keyed, 2 * (size_t)count) || !SW_NEW(pool, state.offsets, count)) {
        return false;
    }
    sort_plainly(&state, BY_BIRTH, state.births);
    if (!list_neighbours(pool, &state)) {
        return false;
    }
    bool listed = state.neighbours.row_count > 0;
    for (plain_order rule = 0; listed && rule < PLAIN_ORDERS && state.best_heap > stacking->lower_bound; rule++) {
        sort_plainly(&state, rule, state.order);
        try_order(&state);
    }
    if (listed && state.best_heap > stacking->lower_bound && !search_orders(pool, &state)) {
        return false;
    }
    *out_heap = state.best_heap;
    return true;
}
