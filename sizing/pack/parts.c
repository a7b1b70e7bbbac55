#include "sizing/pack/parts.h"

static bool goes_to_bottom(const sw_problem *problem, const sw_block *block) {
    return block->first == 0 && block->end == problem->section_count && problem->pin_count == 0 && !problem->aligned;
}

/* Each other block rises by the size of those bottom blocks that lay above it. `keys` is scratch. */
static void sink_bottom(sw_job *whole, sw_keyed *keys, sw_keyed *spare, uint64_t base) {
    const sw_problem *problem = whole->problem;
    for (uint32_t i = 0; i < problem->count; i++) {
        keys[i] = (sw_keyed){whole->offsets[i], i};
    }
    sw_sort_with(keys, spare, problem->count);
    uint64_t sunk = 0;
    for (uint32_t rank = 0; rank < problem->count; rank++) {
        uint64_t i = keys[rank].value;
        bool sinks = goes_to_bottom(problem, &problem->blocks[i]);
        whole->offsets[i] = sinks ? sunk : whole->offsets[i] + (base - sunk);
        sunk += sinks ? problem->blocks[i].size : 0;
    }
}

static uint64_t top_of(const sw_job *whole, uint64_t block) {
    const sw_problem *problem = whole->problem;
    return (block < problem->count ? whole->offsets[block] : problem->pins[block - problem->count]) +
           problem->blocks[block].size;
}

bool sw_parts_split(sw_job *whole, sw_parts *out_parts) {
    const sw_problem *problem = whole->problem;
    uint32_t total = problem->count + problem->pin_count;
    sw_parts *parts = out_parts;
    sw_keyed *spare;
    *parts = (sw_parts){0};
    if (!SW_NEW(whole->pool, parts->members, total) || !SW_NEW(whole->pool, spare, total)) {
        return false;
    }
    for (uint32_t i = 0; i < problem->count; i++) {
        parts->base += goes_to_bottom(problem, &problem->blocks[i]) ? problem->blocks[i].size : 0;
    }
    if (parts->base > 0) {
        sink_bottom(whole, parts->members, spare, parts->base);
    }
    uint32_t count = 0;
    for (uint32_t i = 0; i < total; i++) {
        if (!goes_to_bottom(problem, &problem->blocks[i])) {
            parts->members[count++] = (sw_keyed){problem->blocks[i].first, i};
        }
    }
    sw_sort_with(parts->members, spare, count);
    sw_pool_free(whole->pool, spare);
    for (uint32_t at = 0; at < count;) {
        const sw_block *opener = &problem->blocks[parts->members[at].value];
        sw_part part = {.first = opener->first, .end = opener->end, .first_member = at};
        for (; at < count && parts->members[at].key < part.end; at++, part.member_count++) {
            part.end = SW_MAX(part.end, problem->blocks[parts->members[at].value].end);
            part.height = SW_MAX(part.height, top_of(whole, parts->members[at].value));
        }
        if (part.height > sw_job_goal(whole) && !SW_PUSH(whole->pool, &parts->list, part)) {
            return false;
        }
    }
    whole->steps += 30 * (uint64_t)total;
    return true;
}

/* Free blocks by first section, end and size; then the pinned ones in the order they have, which is by address. */
static bool sort_members(sw_pool *pool, const sw_problem *problem, sw_keyed *members, uint32_t count) {
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t at = 0; at < count; at++) {
            const sw_block *block = &problem->blocks[members[at].value];
            uint64_t key = pass == 0 ? block->size : (uint64_t)block->first << 25 | block->end;
            members[at].key = members[at].value < problem->count ? key : 1ULL << 50 | members[at].value;
        }
        if (!sw_sort(pool, members, count)) {
            return false;
        }
    }
    return true;
}

bool sw_part_open(sw_pool *pool, const sw_job *whole, const sw_parts *parts, const sw_part *part, sw_job *out_job) {
    const sw_problem *source = whole->problem;
    sw_keyed *members = parts->members + part->first_member;
    sw_problem *problem;
    uint64_t *offsets;
    if (!SW_NEW(pool, problem, 1) || !SW_NEW(pool, problem->blocks, part->member_count) ||
        !SW_NEW(pool, offsets, part->member_count) || !sort_members(pool, source, members, part->member_count)) {
        return false;
    }
    for (uint32_t at = 0; at < part->member_count; at++) {
        uint64_t i = members[at].value;
        sw_block block = source->blocks[i];
        block.first -= part->first;
        block.end -= part->first;
        problem->blocks[at] = block;
        offsets[at] = top_of(whole, i) - block.size - parts->base;
        problem->count += i < source->count;
        problem->least_heap = SW_MAX(problem->least_heap, i < source->count ? 0 : top_of(whole, i));
    }
    problem->pin_count = part->member_count - problem->count;
    problem->pins = offsets + problem->count;
    problem->section_count = part->end - part->first;
    problem->aligned = source->aligned;
    problem->pins_overlap = source->pins_overlap;
    if (!sw_problem_sum(pool, problem)) {
        return false;
    }
    *out_job = *whole;
    out_job->pool = pool;
    out_job->problem = problem;
    out_job->offsets = offsets;
    out_job->height = part->height - parts->base;
    out_job->bound = whole->bound - parts->base;
    out_job->enough -= SW_MIN(whole->enough, parts->base);
    out_job->steps += 3000 + 60 * (uint64_t)part->member_count;
    return true;
}

void sw_part_close(sw_job *whole, const sw_parts *parts, sw_part *part, const sw_job *job) {
    for (uint32_t at = 0; at < job->problem->count; at++) {
        whole->offsets[parts->members[part->first_member + at].value] = job->offsets[at] + parts->base;
    }
    part->height = job->height + parts->base;
    whole->bound = job->bound + parts->base;
    whole->steps = job->steps;
    whole->random = job->random;
}
