#include "sizing/pack/problem/subset.h"

/* For each edge of the whole's sections from `first` on, the new number of what is born there and of what dies. */
typedef struct renaming {
    uint32_t first;
    uint32_t *births;
    uint32_t *deaths;
    uint32_t section_count;
} renaming;

/* With fewer blocks, fewer sets of them are maximal. */
static bool renumber_sections(sw_pool *pool, const sw_block *blocks, const sw_keyed *members, uint32_t count,
                              renaming *r) {
    uint32_t end = 0;
    *r = (renaming){.first = SW_NONE};
    for (uint32_t at = 0; at < count; at++) {
        r->first = SW_MIN(r->first, blocks[members[at].value].first);
        end = SW_MAX(end, blocks[members[at].value].end);
    }
    if (!SW_NEW(pool, r->births, end - r->first + 1) || !SW_NEW(pool, r->deaths, end - r->first + 1)) {
        return false;
    }
    for (uint32_t at = 0; at < count; at++) {
        r->births[blocks[members[at].value].first - r->first] = 1;
        r->deaths[blocks[members[at].value].end - r->first] = 1;
    }
    bool growing = false;
    for (uint32_t edge = 0; edge <= end - r->first; edge++) {
        r->section_count += growing && r->deaths[edge];
        growing = r->births[edge] || (growing && !r->deaths[edge]);
        r->births[edge] = r->deaths[edge] = r->section_count;
    }
    return true;
}

static sw_block renamed(const renaming *r, sw_block block) {
    block.first = r->births[block.first - r->first];
    block.end = r->deaths[block.end - r->first];
    return block;
}

/* Free blocks by first section, end and size; then the pinned ones in the order they have, which is by address. */
static bool sort_members(sw_pool *pool, const sw_problem *source, const renaming *r, sw_keyed *members,
                         uint32_t count) {
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t at = 0; at < count; at++) {
            sw_block block = renamed(r, source->blocks[members[at].value]);
            uint64_t key = pass == 0 ? block.size : (uint64_t)block.first << 25 | block.end;
            members[at].key = members[at].value < source->count ? key : 1ULL << 50 | members[at].value;
        }
        if (!sw_sort(pool, members, count)) {
            return false;
        }
    }
    return true;
}

bool sw_subset_open(sw_pool *pool, const sw_job *whole, sw_keyed *members, uint32_t count, uint64_t base,
                    sw_job *out_job) {
    const sw_problem *source = whole->problem;
    sw_problem *problem;
    uint64_t *offsets;
    renaming r;
    if (!SW_NEW(pool, problem, 1) || !SW_NEW(pool, problem->blocks, count) || !SW_NEW(pool, offsets, count) ||
        !renumber_sections(pool, source->blocks, members, count, &r) ||
        !sort_members(pool, source, &r, members, count)) {
        return false;
    }
    uint64_t height = 0;
    for (uint32_t at = 0; at < count; at++) {
        uint64_t i = members[at].value;
        problem->blocks[at] = renamed(&r, source->blocks[i]);
        offsets[at] = sw_job_offset(whole, i) - base;
        uint64_t top = offsets[at] + problem->blocks[at].size;
        height = SW_MAX(height, top);
        problem->count += i < source->count;
        problem->least_heap = SW_MAX(problem->least_heap, i < source->count ? 0 : top);
    }
    problem->pin_count = count - problem->count;
    problem->pins = offsets + problem->count;
    problem->section_count = r.section_count;
    problem->aligned = source->aligned;
    problem->pins_overlap = source->pins_overlap;
    *out_job = *whole;
    out_job->pool = pool;
    out_job->problem = problem;
    out_job->offsets = offsets;
    out_job->height = height;
    out_job->bound -= base;
    out_job->enough -= SW_MIN(whole->enough, base);
    out_job->steps += 3000 + 80 * (uint64_t)count;
    return sw_problem_compute_load(pool, problem);
}

void sw_subset_close(sw_job *whole, const sw_job *job, uint64_t base) {
    whole->bound = job->bound + base;
    whole->steps = job->steps;
    whole->random = job->random;
}
