#include "sizing/pack/problem/lower_bound.h"

#include <string.h>

#include "base/checked.h"

enum { MOST_ALIGNMENTS = 8 };

typedef struct scratch {
    sw_pool pool;
    sw_keyed *paddings;
    uint64_t *padded_load;
    uint64_t *most_padding;
} scratch;

/* Of the blocks whose offsets are multiples of `alignment`, all but the topmost take their size rounded up to it. */
static bool raise_for_alignment(scratch *s, const sw_problem *problem, uint64_t alignment, uint64_t *bound) {
    uint32_t count = 0;
    memset(s->padded_load, 0, (problem->section_count + 1) * sizeof *s->padded_load);
    for (uint32_t i = 0; i < problem->count; i++) {
        const sw_block *block = &problem->blocks[i];
        if (block->alignment % alignment == 0) {
            uint64_t padded = sw_round_up(block->size, alignment);
            s->paddings[count++] = (sw_keyed){padded - block->size, i};
            s->padded_load[block->first] += padded;
            s->padded_load[block->end] -= padded;
        }
    }
    if (!sw_problem_section_maxima(&s->pool, problem, s->paddings, count, s->most_padding)) {
        return false;
    }
    for (uint32_t at = 0; at < problem->section_count; at++) {
        *bound = SW_MAX(*bound, s->padded_load[at] - s->most_padding[at]);
        s->padded_load[at + 1] += s->padded_load[at];
    }
    return true;
}

/* The least alignment of any block that is above `alignment`, or UINT64_MAX. */
static uint64_t next_alignment(const sw_problem *problem, uint64_t alignment) {
    uint64_t next = UINT64_MAX;
    for (uint32_t i = 0; i < problem->count; i++) {
        next = problem->blocks[i].alignment > alignment ? SW_MIN(next, problem->blocks[i].alignment) : next;
    }
    return next;
}

bool sw_heap_lower_bound(const sw_allocator *allocator, const sw_problem *problem, uint64_t *out_bound) {
    *out_bound = SW_MAX(problem->peak, problem->least_heap);
    if (!problem->aligned) {
        return true;
    }
    scratch s = {sw_pool_make(allocator)};
    bool ok = SW_NEW(&s.pool, s.paddings, problem->count) &&
              SW_NEW(&s.pool, s.padded_load, problem->section_count + 1) &&
              SW_NEW(&s.pool, s.most_padding, problem->section_count);
    uint64_t alignment = next_alignment(problem, 1);
    for (int i = 0; ok && i < MOST_ALIGNMENTS && alignment != UINT64_MAX; i++) {
        ok = raise_for_alignment(&s, problem, alignment, out_bound);
        alignment = next_alignment(problem, alignment);
    }
    sw_pool_release(&s.pool);
    return ok;
}
