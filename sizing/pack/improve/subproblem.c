#include "sizing/pack/improve/subproblem.h"

#include "sizing/pack/problem/subset.h"

/* A core has the blocks that fit in the room left at most 4 to 64 times. */
enum { LEAST_EASE = 2 * 256, EASE_RANGE = 4 * 256, DESCENTS_PER_CORE = 16 };

enum { MOST_IN_WINDOW = 48, WINDOW_STEPS = 300000 };

static bool prepare(sw_subproblem *sub) {
    sw_job *whole = sub->placer->job;
    const sw_problem *problem = whole->problem;
    sw_orderer *orderer = &sub->placer->orderer;
    sub->pool = sw_pool_make(&whole->pool->allocator);
    if (sub->ease != NULL) {
        return true;
    }
    if (!sw_placer_prepare(sub->placer, SW_FIRST_FIT) || !SW_NEW(whole->pool, sub->members, sw_block_count(problem)) ||
        !SW_NEW(whole->pool, sub->ease, sw_block_count(problem))) {
        return false;
    }
    sw_orderer_index_loads(orderer);
    for (uint32_t i = 0; i < problem->count; i++) {
        uint32_t room = sw_log2(sw_job_goal(whole) - sw_orderer_highest_load(orderer, &problem->blocks[i]));
        sub->ease[i] = (uint16_t)(room - SW_MIN(room, sw_log2(problem->blocks[i].size)));
    }
    whole->steps += 30 * (uint64_t)problem->count;
    return true;
}

static uint32_t select_core(sw_subproblem *sub, uint32_t most_ease) {
    sw_job *whole = sub->placer->job;
    uint32_t total = sw_block_count(whole->problem);
    uint32_t count = 0;
    for (uint32_t i = 0; i < total; i++) {
        sub->members[count].value = i;
        count += sub->ease[i] <= most_ease;
    }
    whole->steps += 2 * (uint64_t)total;
    return count <= total / 3 * 2 ? count : 0;
}

static bool open_members(sw_subproblem *sub) {
    return sub->count == 0 || sw_subset_open(&sub->pool, sub->placer->job, sub->members, sub->count, 0, &sub->job);
}

static void limit_steps(sw_job *job, uint64_t steps) {
    job->last_step = job->steps + SW_MIN(steps, sw_job_steps_left(job) / 2);
}

bool sw_subproblem_open_core(sw_subproblem *sub) {
    sw_job *whole = sub->placer->job;
    if (!prepare(sub)) {
        return false;
    }
    uint32_t most_ease = LEAST_EASE + sw_random_below(&whole->random, EASE_RANGE);
    sub->count = select_core(sub, most_ease);
    sub->count = sub->count > 0 ? sub->count : select_core(sub, 0);
    if (!open_members(sub)) {
        return false;
    }
    if (sub->count > 0) {
        uint64_t descent = (uint64_t)sub->count * (sub->job.problem->section_count + 1000);
        limit_steps(&sub->job, DESCENTS_PER_CORE * descent * sw_luby(++sub->tries));
    }
    return true;
}

bool sw_subproblem_open_window(sw_subproblem *sub, uint32_t section) {
    sw_job *whole = sub->placer->job;
    const sw_problem *problem = whole->problem;
    uint32_t total = sw_block_count(problem);
    if (!prepare(sub)) {
        return false;
    }
    uint32_t radius = sw_random_below(&whole->random, 1U << sw_random_below(&whole->random, 5));
    uint32_t count = 0;
    for (uint32_t i = 0; i < total; i++) {
        sub->members[count].value = i;
        count += problem->blocks[i].first <= section + radius && problem->blocks[i].end + radius > section;
    }
    whole->steps += 100 + 2 * (uint64_t)total;
    sub->count = count <= MOST_IN_WINDOW && count < total ? count : 0;
    if (!open_members(sub)) {
        return false;
    }
    limit_steps(&sub->job, WINDOW_STEPS * sw_luby(++sub->windows_tried));
    return true;
}

/* First fit, taking the core by address, puts none of it higher than it was. */
bool sw_subproblem_fit_rest(sw_subproblem *sub) {
    sw_placer *placer = sub->placer;
    sw_job *whole = placer->job;
    const sw_problem *problem = whole->problem;
    for (uint32_t i = 0; i < problem->count; i++) {
        placer->orderer.keys[i] = (sw_keyed){~problem->blocks[i].size, i};
    }
    for (uint32_t at = 0; at < sub->job.problem->count; at++) {
        placer->orderer.keys[sub->members[at].value].key = sub->job.offsets[at];
    }
    sw_orderer_sort(&placer->orderer);
    whole->steps += 30 * (uint64_t)problem->count;
    uint64_t height;
    if (!sw_placer_place(placer, SW_FIRST_FIT, placer->orderer.order, UINT64_MAX - 1, &height)) {
        return false;
    }
    for (uint32_t i = 0; i < problem->count; i++) {
        if (placer->trial[i] + problem->blocks[i].size > SW_MAX(sub->job.height, sw_job_goal(whole))) {
            sub->ease[i] = 0;
        }
    }
    return true;
}
