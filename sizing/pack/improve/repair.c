#include "sizing/pack/improve/repair.h"

#include <string.h>

/* A block that is both over and under some of the neighbourhood is part of it. */
enum { OVER = 1, UNDER = 2, MEMBER = OVER | UNDER };

enum { FEWEST_MEMBERS = 16, FAILURES_PER_MEMBER = 3, TRIES_PER_TARGET = 16 };

static bool prepare(sw_repairer *r) {
    if (r->touched != NULL) {
        return true;
    }
    sw_pool *pool = r->job->pool;
    const sw_problem *problem = r->job->problem;
    uint32_t count = sw_block_count(problem);
    size_t edges = (size_t)problem->section_count + 1;
    r->area = sw_problem_area(problem);
    r->height = UINT64_MAX;
    return sw_search_init(pool, problem, &r->search) && SW_NEW(pool, r->order, count) && SW_NEW(pool, r->keys, count) &&
           SW_NEW(pool, r->spare, count) && SW_NEW(pool, r->lowest, count) && SW_NEW(pool, r->highest, count) &&
           SW_NEW(pool, r->relation, count) && SW_NEW(pool, r->members, count) && SW_NEW(pool, r->floor, edges) &&
           SW_NEW(pool, r->ceiling, edges) && SW_NEW(pool, r->renamed, edges) && SW_NEW(pool, r->touched, edges);
}

static uint64_t highest_in(const uint64_t *levels, uint32_t first, uint32_t end) {
    uint64_t level = 0;
    for (uint32_t at = first; at < end; at++) {
        level = SW_MAX(level, levels[at]);
    }
    return level;
}

static uint64_t lowest_in(const uint64_t *levels, uint32_t first, uint32_t end) {
    uint64_t level = UINT64_MAX;
    for (uint32_t at = first; at < end; at++) {
        level = SW_MIN(level, levels[at]);
    }
    return level;
}

static void fill(uint64_t *levels, uint32_t first, uint32_t end, uint64_t level) {
    for (uint32_t at = first; at < end; at++) {
        levels[at] = level;
    }
}

/* Sorts `order` by its keys, lets the blocks fall in that order, and offers the job the result. */
static void push_down(sw_repairer *r) {
    const sw_problem *problem = r->job->problem;
    sw_sort_with(r->order, r->spare, sw_block_count(problem));
    fill(r->floor, 0, problem->section_count, 0);
    for (uint32_t rank = 0; rank < sw_block_count(problem); rank++) {
        uint64_t i = r->order[rank].value;
        const sw_block *block = &problem->blocks[i];
        r->lowest[i] = i < problem->count
                           ? sw_round_up(highest_in(r->floor, block->first, block->end), block->alignment)
                           : problem->pins[i - problem->count];
        fill(r->floor, block->first, block->end, r->lowest[i] + block->size);
    }
    sw_job_offer(r->job, r->lowest);
    r->height = r->job->height;
    r->target = 0;
    r->job->steps += r->area + 40 * (uint64_t)sw_block_count(problem);
}

static void push_up(sw_repairer *r, uint64_t target) {
    const sw_problem *problem = r->job->problem;
    fill(r->ceiling, 0, problem->section_count, target);
    for (uint32_t rank = sw_block_count(problem); rank-- > 0;) {
        uint64_t i = r->order[rank].value;
        const sw_block *block = &problem->blocks[i];
        uint64_t room = lowest_in(r->ceiling, block->first, block->end);
        uint64_t offset = room - SW_MIN(room, block->size);
        r->highest[i] =
            i >= problem->count ? r->lowest[i] : offset - (problem->aligned ? offset % block->alignment : 0);
        fill(r->ceiling, block->first, block->end, r->highest[i]);
    }
    r->target = target;
    r->job->steps += r->area + 20 * (uint64_t)sw_block_count(problem);
}

/* Any block of a chain that is too tall for the target, or any block at all if there is none. */
static uint32_t choose_centre(sw_repairer *r) {
    const sw_problem *problem = r->job->problem;
    uint32_t count = 0;
    for (uint32_t i = 0; i < problem->count; i++) {
        r->members[count] = i;
        count += r->lowest[i] > r->highest[i];
    }
    return count > 0 ? r->members[sw_random_below(&r->job->random, count)]
                     : sw_random_below(&r->job->random, problem->count);
}

static uint64_t distance(uint64_t point, uint64_t low, uint64_t high) {
    return point < low ? low - point : point - SW_MIN(point, high);
}

/* Marks the blocks nearest to a point, in a box of random shape, and then how every other block stands to them. */
static void choose_members(sw_repairer *r) {
    const sw_problem *problem = r->job->problem;
    sw_random *random = &r->job->random;
    uint32_t count = sw_block_count(problem);
    uint32_t centre = choose_centre(r);
    const sw_block *middle = &problem->blocks[centre];
    uint64_t when = middle->first + sw_random_below(random, middle->end - middle->first);
    uint64_t where = r->lowest[centre] + middle->size / 2;
    /* Distances are logarithms, raised to stay positive. The box is 1 to 16 times as tall as it is wide. */
    const uint32_t raised = 32 * 256;
    uint32_t stretch = raised + sw_log2(r->height) - sw_log2(problem->section_count) + sw_random_below(random, 4 * 256);
    for (uint32_t i = 0; i < count; i++) {
        const sw_block *block = &problem->blocks[i];
        uint64_t in_time = distance(when, block->first, block->end - 1);
        uint32_t across = in_time == 0 ? 0 : sw_log2(in_time) + stretch;
        uint32_t along = sw_log2(distance(where, r->lowest[i], r->lowest[i] + block->size)) + raised;
        r->keys[i] = (sw_keyed){SW_MAX(across, along), i};
    }
    sw_sort_with(r->keys, r->spare, count);
    uint32_t wanted = (uint32_t)FEWEST_MEMBERS << sw_random_below(random, 3);
    wanted += sw_random_below(random, wanted);
    for (uint32_t rank = 0; rank < count; rank++) {
        r->relation[r->keys[rank].value] = rank < wanted ? MEMBER : 0;
    }
    for (int side = OVER; side <= UNDER; side++) {
        memset(r->touched, 0, problem->section_count);
        for (uint32_t rank = 0; rank < count; rank++) {
            uint64_t i = r->order[side == OVER ? rank : count - 1 - rank].value;
            const sw_block *block = &problem->blocks[i];
            if ((r->relation[i] & side) != 0 ||
                memchr(r->touched + block->first, 1, block->end - block->first) != NULL) {
                r->relation[i] |= (uint8_t)side;
                memset(r->touched + block->first, 1, block->end - block->first);
            }
        }
    }
    r->job->steps += r->area / 8 + 60 * (uint64_t)count;
}

/* The room that the other blocks leave, by section. */
static void find_room(sw_repairer *r) {
    const sw_problem *problem = r->job->problem;
    uint32_t count = sw_block_count(problem);
    fill(r->floor, 0, problem->section_count, 0);
    fill(r->ceiling, 0, problem->section_count, r->target);
    for (uint32_t rank = 0; rank < count; rank++) {
        uint64_t low = r->order[rank].value;
        uint64_t high = r->order[count - 1 - rank].value;
        const sw_block *block = &problem->blocks[low];
        if (r->relation[low] == UNDER) {
            fill(r->floor, block->first, block->end, r->lowest[low] + block->size);
        }
        if (r->relation[high] == OVER) {
            fill(r->ceiling, problem->blocks[high].first, problem->blocks[high].end, r->highest[high]);
        }
    }
    r->job->steps += r->area / 2 + 10 * (uint64_t)count;
}

/* Gives the search the members, on a time line that has only their births and deaths. False if one has no room. */
static bool set_board(sw_repairer *r) {
    const sw_problem *problem = r->job->problem;
    sw_search *s = &r->search;
    memset(r->touched, 0, problem->section_count + 1);
    for (uint32_t i = 0; i < sw_block_count(problem); i++) {
        if (r->relation[i] == MEMBER) {
            r->touched[problem->blocks[i].first] = r->touched[problem->blocks[i].end] = 1;
        }
    }
    s->count = s->pin_count = s->section_count = 0;
    for (uint32_t at = 0, previous = SW_NONE; at <= problem->section_count; at++) {
        if (!r->touched[at]) {
            continue;
        }
        if (previous != SW_NONE) {
            s->floor[s->section_count] = sw_round_up(highest_in(r->floor, previous, at), problem->grain);
            s->ceiling[s->section_count++] = lowest_in(r->ceiling, previous, at);
        }
        r->renamed[at] = s->section_count;
        previous = at;
    }
    for (uint32_t i = 0; i < sw_block_count(problem); i++) {
        const sw_block *block = &problem->blocks[i];
        if (r->relation[i] != MEMBER) {
            continue;
        }
        sw_sections life = {r->renamed[block->first], r->renamed[block->end]};
        if (i < problem->count) {
            uint64_t room = lowest_in(s->ceiling, life.first, life.end);
            if (highest_in(s->floor, life.first, life.end) + block->size > room) {
                return false;
            }
            r->members[s->count] = i;
            s->pieces[s->count].latest = room - block->size;
        }
        sw_search_add(s, problem, i, life);
    }
    for (uint32_t at = 0; at < s->section_count; at++) {
        s->ceiling[at] = sw_round_up(s->ceiling[at], problem->grain);
    }
    s->capped = true;
    return s->count > 0;
}

/* Keys of `order` under 2^62 are offsets, so the two bits above can put the members between the others. */
static void adopt_members(sw_repairer *r) {
    const sw_problem *problem = r->job->problem;
    for (uint32_t i = 0; i < r->search.count; i++) {
        r->lowest[r->members[i]] = r->search.pieces[i].offset;
    }
    for (uint32_t rank = 0; rank < sw_block_count(problem); rank++) {
        uint64_t i = r->order[rank].value;
        uint64_t layer = r->relation[i] == MEMBER ? 1 : r->relation[i] == OVER ? 2 : 0;
        r->order[rank].key = layer << 62 | r->lowest[i];
    }
    push_down(r);
}

bool sw_repair(sw_repairer *repairer) {
    sw_job *job = repairer->job;
    sw_search *s = &repairer->search;
    if (!prepare(repairer)) {
        return false;
    }
    if (repairer->height > job->height) {
        for (uint32_t i = 0; i < sw_block_count(job->problem); i++) {
            repairer->order[i] = (sw_keyed){sw_job_offset(job, i), i};
        }
        push_down(repairer);
        return true;
    }
    if (repairer->target == 0 || sw_random_below(&job->random, TRIES_PER_TARGET) == 0) {
        /* A move at the same height changes the packing, and lets later ones gain. */
        bool sideways = sw_random_below(&job->random, 4) == 0;
        uint64_t gain = (job->height - sw_job_goal(job)) >> (1 + sw_random_below(&job->random, 8));
        push_up(repairer, job->height - (sideways ? 0 : SW_MAX(gain, 1)));
    }
    choose_members(repairer);
    find_room(repairer);
    sw_search_outcome outcome = SW_IMPOSSIBLE;
    if (set_board(repairer)) {
        sw_search_load(s);
        sw_search_unplace_all(s);
        outcome = sw_search_attempt(s, &job->random, SW_SEALING, FAILURES_PER_MEMBER * (uint64_t)s->count,
                                    sw_job_steps_left(job));
    }
    job->steps += s->steps + 4 * (uint64_t)job->problem->section_count;
    s->steps = 0;
    if (outcome == SW_FOUND) {
        adopt_members(repairer);
    }
    return outcome != SW_NO_MEMORY;
}
