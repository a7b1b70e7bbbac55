#include "sizing/pack/problem/parts.h"

#include "sizing/pack/problem/subset.h"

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

bool sw_parts_split(sw_job *whole, sw_parts *out_parts) {
    const sw_problem *problem = whole->problem;
    uint32_t total = sw_block_count(problem);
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
        sw_part part = {.first_member = at};
        for (uint64_t end = parts->members[at].key + 1; at < count && parts->members[at].key < end; at++) {
            uint64_t i = parts->members[at].value;
            end = SW_MAX(end, problem->blocks[i].end);
            part.height = SW_MAX(part.height, sw_job_offset(whole, i) + problem->blocks[i].size);
            part.member_count++;
        }
        if (part.height > sw_job_goal(whole) && !SW_PUSH(whole->pool, &parts->list, part)) {
            return false;
        }
    }
    whole->steps += 30 * (uint64_t)total;
    return true;
}

bool sw_part_open(sw_pool *pool, const sw_job *whole, const sw_parts *parts, const sw_part *part, sw_job *out_job) {
    return sw_subset_open(pool, whole, parts->members + part->first_member, part->member_count, parts->base, out_job);
}

void sw_part_close(sw_job *whole, const sw_parts *parts, sw_part *part, const sw_job *job) {
    for (uint32_t at = 0; at < job->problem->count; at++) {
        whole->offsets[parts->members[part->first_member + at].value] = job->offsets[at] + parts->base;
    }
    part->height = job->height + parts->base;
    sw_subset_close(whole, job, parts->base);
}
