#include "sizing/pack/greedy/pin_gaps.h"

#include "base/index_set.h"

typedef struct filler {
    const sw_problem *problem;
    sw_keyed *by_size;
    sw_index_set unplaced; /* places in by_size */
    uint64_t *offsets;
} filler;

/* The place of the largest unplaced block of at most `room` units, or SW_NONE. */
static uint32_t largest_within(const filler *f, uint64_t room) {
    uint32_t low = 0;
    for (uint32_t high = f->problem->count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (f->by_size[middle].key <= room) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low > 0 ? sw_index_set_previous(&f->unplaced, low - 1) : SW_NONE;
}

/* Answers how far it got. */
static uint64_t fill(filler *f, uint64_t low, uint64_t high) {
    for (uint32_t place; low < high && (place = largest_within(f, high - low)) != SW_NONE;) {
        const sw_block *block = &f->problem->blocks[f->by_size[place].value];
        uint64_t offset = sw_round_up(low, block->alignment);
        if (offset + block->size > high) {
            break;
        }
        f->offsets[f->by_size[place].value] = offset;
        sw_index_set_remove(&f->unplaced, place);
        low = offset + block->size;
    }
    return low;
}

static bool stack_in_gaps(sw_pool *pool, sw_job *job) {
    const sw_problem *problem = job->problem;
    filler f = {problem};
    if (!SW_NEW(pool, f.by_size, problem->count) || !SW_NEW(pool, f.offsets, problem->count) ||
        !sw_index_set_init(pool, &f.unplaced, problem->count)) {
        return false;
    }
    for (uint32_t i = 0; i < problem->count; i++) {
        f.by_size[i] = (sw_keyed){problem->blocks[i].size, i};
        sw_index_set_add(&f.unplaced, i);
    }
    if (!sw_sort(pool, f.by_size, problem->count)) {
        return false;
    }
    uint64_t top = 0;
    for (uint32_t pin = 0; pin < problem->pin_count; pin++) {
        fill(&f, top, problem->pins[pin]);
        top = SW_MAX(top, problem->pins[pin] + problem->blocks[problem->count + pin].size);
    }
    if (fill(&f, top, UINT64_MAX) < job->height) {
        sw_job_offer(job, f.offsets);
    }
    return true;
}

bool sw_fill_pin_gaps(sw_job *job) {
    sw_pool pool = sw_pool_make(&job->pool->allocator);
    bool ok = stack_in_gaps(&pool, job);
    sw_pool_release(&pool);
    return ok;
}
