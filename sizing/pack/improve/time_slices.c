#include "sizing/pack/improve/time_slices.h"

/* In blocks. A slice starts at a multiple of STRIDE, and ends a stride after the last that it keeps. */
enum { STRIDE = 24, MOST_SURVIVORS = 64, MOST_STRIDES_UNDONE = 2, LONGEST = (MOST_STRIDES_UNDONE + 2) * STRIDE };

enum { RUNS_PER_SLICE = 4, FAILURES_PER_RUN = 32 };

/* The first rise of the target is this share of the way to the best height. It doubles while one slice keeps failing.
 */
enum { FIRST_RISE_SHIFT = 6 };

static bool list_survivors(sw_slicer *slicer) {
    sw_pool *pool = slicer->job->pool;
    const sw_problem *problem = slicer->job->problem;
    uint32_t live[MOST_SURVIVORS + STRIDE];
    uint32_t live_count = 0;
    if (!SW_NEW(pool, slicer->first_survivor, problem->count / STRIDE + 2)) {
        return false;
    }
    for (uint32_t start = STRIDE; start < problem->count && !slicer->too_wide; start += STRIDE) {
        for (uint32_t i = start - STRIDE; i < start; i++) {
            live[live_count++] = i;
        }
        uint32_t kept = 0;
        for (uint32_t at = 0; at < live_count; at++) {
            if (problem->blocks[live[at]].end > problem->blocks[start].first) {
                live[kept++] = live[at];
                if (!SW_PUSH(pool, &slicer->survivors, live[at])) {
                    return false;
                }
            }
        }
        live_count = kept;
        slicer->too_wide = live_count > MOST_SURVIVORS;
        slicer->first_survivor[start / STRIDE + 1] = (uint32_t)slicer->survivors.count;
    }
    return true;
}

static bool prepare(sw_slicer *slicer) {
    sw_pool *pool = slicer->job->pool;
    const sw_problem room = {.count = LONGEST, .pin_count = MOST_SURVIVORS, .section_count = LONGEST};
    return slicer->first_survivor != NULL ||
           (list_survivors(slicer) &&
            (slicer->too_wide || (sw_search_init(pool, &room, &slicer->search) &&
                                  SW_NEW(pool, slicer->offsets, slicer->job->problem->count))));
}

/* Gives the search the blocks [start, end) as pieces, and the survivors as pins. Time stops at the last birth. */
static void set_board(sw_slicer *slicer, uint32_t start, uint32_t end, uint64_t target) {
    const sw_problem *problem = slicer->job->problem;
    sw_search *s = &slicer->search;
    uint32_t origin = problem->blocks[start].first;
    s->section_count = problem->blocks[end - 1].first + 1 - origin;
    s->count = s->pin_count = 0;
    for (uint32_t i = start; i < end; i++) {
        const sw_block *block = &problem->blocks[i];
        sw_search_add(s, problem, i,
                      (sw_sections){block->first - origin, SW_MIN(block->end - origin, s->section_count)});
        s->pieces[i - start].latest = target - block->size;
    }
    sw_keyed pins[MOST_SURVIVORS];
    sw_keyed spare[MOST_SURVIVORS];
    for (uint32_t at = slicer->first_survivor[start / STRIDE]; at < slicer->first_survivor[start / STRIDE + 1]; at++) {
        pins[s->pin_count++] = (sw_keyed){slicer->offsets[slicer->survivors.items[at]], slicer->survivors.items[at]};
    }
    sw_sort_with(pins, spare, s->pin_count);
    for (uint32_t at = 0; at < s->pin_count; at++) {
        const sw_block *block = &problem->blocks[pins[at].value];
        s->pins[at] = (sw_pin){0, SW_MIN(block->end - origin, s->section_count), pins[at].key,
                               pins[at].key + sw_round_up(block->size, problem->grain)};
    }
    s->capped = problem->grain > 1;
    sw_search_load(s);
}

static sw_search_outcome pack_slice(sw_slicer *slicer, uint32_t start, uint32_t end, uint64_t target) {
    sw_job *job = slicer->job;
    sw_search *s = &slicer->search;
    uint64_t ceiling = sw_round_up(target, job->problem->grain);
    set_board(slicer, start, end, target);
    sw_search_outcome outcome = SW_GAVE_UP;
    uint64_t failures = FAILURES_PER_RUN * sw_luby(slicer->tries);
    for (int run = 0; run < RUNS_PER_SLICE && outcome == SW_GAVE_UP; run++) {
        sw_search_clear(s, ceiling);
        outcome =
            sw_search_attempt(s, &job->random, run % 2 == 0 ? SW_PLAIN : SW_SEALING, failures, sw_job_steps_left(job));
        job->steps += s->steps + 200;
        s->steps = 0;
    }
    for (uint32_t i = start; outcome == SW_FOUND && i < end; i++) {
        slicer->offsets[i] = s->pieces[i - start].offset;
    }
    return outcome;
}

/* Packs the stride at `start`, if need be together with some before it. */
static sw_search_outcome pack_stride(sw_slicer *slicer, uint32_t start, uint64_t target) {
    uint32_t end = SW_MIN(start + 2 * STRIDE, slicer->job->problem->count);
    sw_search_outcome outcome = pack_slice(slicer, start, end, target);
    for (uint32_t undone = 1;
         undone <= MOST_STRIDES_UNDONE && undone * STRIDE <= start && outcome != SW_FOUND && outcome != SW_NO_MEMORY;
         undone++) {
        outcome = pack_slice(slicer, start - undone * STRIDE, end, target);
    }
    return outcome;
}

/* A pass that ends early gives nothing, so it must keep a pace at which three quarters of the steps will do. */
static bool is_too_slow(const sw_job *job, uint64_t first_step, uint32_t start) {
    uint64_t allowed = job->last_step - first_step;
    return job->steps - first_step > allowed / 16 + allowed / job->problem->count * start / 4 * 3;
}

bool sw_slice(sw_slicer *slicer) {
    sw_job *job = slicer->job;
    if (!prepare(slicer)) {
        return false;
    }
    uint64_t first_step = job->steps;
    uint64_t target = SW_MAX(sw_job_goal(job), SW_MIN(slicer->least_target, job->height - 1));
    int shift = FIRST_RISE_SHIFT;
    slicer->tries++;
    for (uint32_t start = 0; start < job->problem->count;) {
        if (slicer->too_wide || target >= job->height) {
            return true;
        }
        if (is_too_slow(job, first_step, start)) {
            slicer->least_target = target + (job->height - target) / 4;
            return true;
        }
        sw_search_outcome outcome = pack_stride(slicer, start, target);
        if (outcome == SW_NO_MEMORY) {
            return false;
        }
        if (outcome == SW_FOUND) {
            start += STRIDE;
            shift = FIRST_RISE_SHIFT;
        } else {
            target += SW_MAX((job->height - target) >> shift, 1);
            shift -= shift > 0;
        }
    }
    slicer->least_target = 0;
    sw_job_offer(job, slicer->offsets);
    return true;
}
