/* A problem, its best packing so far, and what the methods that work on it share. Heights and offsets are in units. */
#ifndef SW_SIZING_PACK_PROBLEM_JOB_H
#define SW_SIZING_PACK_PROBLEM_JOB_H

#include "base/checked.h"
#include "base/random.h"
#include "sizing/pack/problem/problem.h"

typedef struct sw_job {
    sw_pool *pool;
    const sw_problem *problem;
    uint64_t *offsets; /* of the free blocks */
    uint64_t height;
    uint64_t bound;  /* no packing is lower */
    uint64_t enough; /* a lower packing is of no use */
    uint64_t steps;  /* the methods count their work so that a step takes about a nanosecond */
    uint64_t last_step;
    sw_random random;
} sw_job;

static inline uint64_t sw_job_goal(const sw_job *job) {
    return SW_MAX(job->bound, job->enough);
}

static inline bool sw_job_is_open(const sw_job *job) {
    return job->height > sw_job_goal(job) && job->steps < job->last_step;
}

static inline uint64_t sw_job_steps_left(const sw_job *job) {
    return job->last_step - SW_MIN(job->steps, job->last_step);
}

/* Of any block, pinned or not. */
static inline uint64_t sw_job_offset(const sw_job *job, uint64_t block) {
    return block < job->problem->count ? job->offsets[block] : job->problem->pins[block - job->problem->count];
}

/* Takes a copy of the packing unless it is higher than the best. */
static inline void sw_job_offer(sw_job *job, const uint64_t *offsets) {
    const sw_problem *problem = job->problem;
    uint64_t height = problem->least_heap;
    for (uint32_t i = 0; i < problem->count; i++) {
        height = SW_MAX(height, offsets[i] + problem->blocks[i].size);
    }
    if (height <= job->height) {
        job->height = height;
        for (uint32_t i = 0; i < problem->count; i++) {
            job->offsets[i] = offsets[i];
        }
    }
    job->steps += 2 * (uint64_t)problem->count;
}

/* 1, 1, 2, 1, 1, 2, 4, ...: restarts after these lengths lose little against the best fixed length. */
static inline uint64_t sw_luby(uint64_t index) {
    for (;;) {
        uint64_t half = 1ULL << (63 - __builtin_clzll(index));
        if (index == 2 * half - 1) {
            return half;
        }
        index -= half - 1;
    }
}

#endif
