#include "sizing/pack/portfolio.h"

#include <string.h>

#include "sizing/pack/greedy/pin_gaps.h"
#include "sizing/pack/greedy/placer.h"
#include "sizing/pack/improve/schedule.h"
#include "sizing/pack/problem/lower_bound.h"
#include "sizing/pack/problem/parts.h"

enum {
    MOST_FOR_BEST_FIT = 70000, /* blocks; on more it takes too long for what it gives */
    BEST_FIT_STEPS = 30000,    /* a block, at most */
    LEAST_PINS_FOR_GAPS = 100, /* past fewer, the fits are fast enough */
    STEPS_BETWEEN_REPORTS = 40000000
};

/* From the least effort to the most. A level is a place in this list. */
static const struct {
    sw_effort effort;
    uint64_t base_steps;
    uint64_t steps_per_block;
} levels[] = {
    {SW_EFFORT_FAST, 50000000, 500},
    {SW_EFFORT_DEFAULT, 1000000000, 3000},
    {SW_EFFORT_MAX, 10000000000, 30000},
};

typedef struct portfolio {
    const sw_pack_options *options;
    sw_job first;    /* the first placements, from which each search starts */
    sw_packing best; /* of the searches that have ended */
    /* For the progress listener, over all searches. */
    uint64_t earlier_steps;
    uint64_t step_budget;
    uint64_t next_report;
    /* The search under way. */
    sw_effort effort;
    sw_job whole;
    sw_parts parts;
    uint64_t elsewhere; /* the highest of the parts that are not being worked on */
} portfolio;

/* The first placements, which most problems need no more than. They run whatever the effort. */
static bool place_first(sw_job *first, const sw_allocator *allocator) {
    const sw_problem *problem = first->problem;
    sw_pool scratch = sw_pool_make(allocator);
    sw_job job = *first;
    sw_placer placer = {.job = &job};
    job.pool = &scratch;
    job.last_step = BEST_FIT_STEPS * ((uint64_t)sw_block_count(problem) + 1000);
    bool ok = sw_heap_lower_bound(allocator, problem, &job.bound);
    if (ok && problem->pin_count >= LEAST_PINS_FOR_GAPS) {
        ok = sw_fill_pin_gaps(&job);
    }
    uint32_t recipes = problem->count <= MOST_FOR_BEST_FIT ? SW_OPENING_RECIPES : SW_OPENING_RECIPES - 1;
    while (ok && placer.tried < recipes && job.height > sw_job_goal(&job)) {
        ok = sw_placer_try_next(&placer);
    }
    first->height = job.height;
    first->bound = job.bound;
    first->steps = job.steps;
    sw_pool_release(&scratch);
    return ok;
}

static bool has_capacity(const sw_pack_options *options) {
    return (options->flags & SW_PACK_HAS_CAPACITY) != 0;
}

static bool should_stop_early(const portfolio *p, uint64_t height, uint64_t bound, uint64_t steps) {
    if (has_capacity(p->options)) {
        return bound > p->whole.enough;
    }
    /* Within a ten-thousandth of the bound there is little left to win, so the search gets a quarter of its steps. */
    return p->effort != SW_EFFORT_MAX && height - bound <= bound / 10000 && steps >= p->whole.last_step / 4;
}

static void observe(void *context, sw_job *job) {
    portfolio *p = context;
    uint64_t bound = job->bound + p->parts.base;
    uint64_t height = SW_MAX(SW_MAX(job->height + p->parts.base, p->elsewhere), bound);
    if (should_stop_early(p, height, bound, job->steps)) {
        job->last_step = p->whole.last_step = job->steps;
    }
    const sw_progress_listener *listener = &p->options->progress;
    uint64_t steps = p->earlier_steps + job->steps;
    if (listener->notify != NULL && steps >= p->next_report && job->steps < p->whole.last_step) {
        const sw_problem *problem = p->whole.problem;
        listener->notify(listener->context,
                         &(sw_progress){SW_MIN(height, p->best.height) * problem->unit,
                                        SW_MIN(problem->stated_peak, bound) * problem->unit, steps, p->step_budget});
        p->next_report = steps + STEPS_BETWEEN_REPORTS;
    }
}

static bool improve_part(portfolio *p, sw_part *part, uint64_t enough, uint64_t steps) {
    sw_pool pool = sw_pool_make(p->options->allocator);
    sw_job job;
    bool ok = sw_part_open(&pool, &p->whole, &p->parts, part, &job);
    if (ok) {
        job.enough = SW_MAX(job.enough, enough - SW_MIN(enough, p->parts.base));
        job.last_step = SW_MIN(job.last_step, job.steps + steps);
        ok = sw_improve(&job, &part->recipes_tried, observe, p);
        sw_part_close(&p->whole, &p->parts, part, &job);
    }
    sw_pool_release(&pool);
    return ok;
}

/* Visits the parts that are above the goal, highest first. None need go lower than one before it did. Each gets
 * `generosity` halves of its share of the steps that are left. */
static bool improve_round(portfolio *p, sw_keyed *queue, uint64_t generosity) {
    size_t count = 0;
    uint64_t blocks = 0;
    for (size_t i = 0; i < p->parts.list.count; i++) {
        const sw_part *part = &p->parts.list.items[i];
        if (part->height > sw_job_goal(&p->whole)) {
            queue[count++] = (sw_keyed){~part->height, i};
            blocks += part->member_count;
        }
    }
    if (!sw_sort(p->whole.pool, queue, count)) {
        return false;
    }
    uint64_t steps_left = sw_job_steps_left(&p->whole);
    uint64_t reached = 0;
    for (size_t at = 0; at < count; at++) {
        sw_part *part = &p->parts.list.items[queue[at].value];
        if (part->height > SW_MAX(reached, sw_job_goal(&p->whole)) && sw_job_steps_left(&p->whole) > 0) {
            uint64_t share = (steps_left / blocks + 1) * part->member_count / 2 * generosity;
            p->elsewhere = SW_MAX(reached, at + 1 < count ? ~queue[at + 1].key : 0);
            if (!improve_part(p, part, reached, count == 1 ? steps_left : SW_MIN(share, steps_left / 2 + 1))) {
                return false;
            }
        }
        reached = SW_MAX(reached, part->height);
    }
    p->whole.height = reached;
    p->whole.steps += 20 * p->parts.list.count;
    return true;
}

static bool improve(portfolio *p) {
    enum { MOST_GENEROSITY = 1 << 20 };
    sw_keyed *queue;
    if (!sw_parts_split(&p->whole, &p->parts) || !SW_NEW(p->whole.pool, queue, p->parts.list.count)) {
        return false;
    }
    for (size_t i = 0; i < p->parts.list.count; i++) {
        p->parts.list.items[i].recipes_tried = p->parts.list.count == 1 && p->parts.base == 0 ? SW_OPENING_RECIPES : 0;
    }
    for (uint64_t generosity = 1; sw_job_is_open(&p->whole); generosity = SW_MIN(4 * generosity, MOST_GENEROSITY)) {
        if (!improve_round(p, queue, generosity)) {
            return false;
        }
    }
    /* The rounds saw only the parts that were too high. */
    p->whole.height = UINT64_MAX;
    sw_job_offer(&p->whole, p->whole.offsets);
    return true;
}

/* A few blocks reach their optimum early, and would spend the rest on failing to prove it. */
static uint64_t step_budget(const portfolio *p, size_t level) {
    enum { FEW = 16, MANY = 128 };
    uint64_t blocks = sw_block_count(p->first.problem);
    uint64_t scale = has_capacity(p->options) ? MANY : SW_MIN(SW_MAX(blocks, FEW), MANY);
    return levels[level].base_steps * scale * scale / MANY / MANY + levels[level].steps_per_block * blocks;
}

/* Searches from the first placements at one level of effort, and keeps the result if it is the lowest yet. It uses
 * nothing that another search has found, so that it ends just where a call at that effort would. */
static bool search(portfolio *p, size_t level) {
    uint32_t count = p->first.problem->count;
    uint64_t budget = step_budget(p, level);
    sw_pool scratch = sw_pool_make(p->options->allocator);
    p->effort = levels[level].effort;
    p->whole = p->first;
    p->whole.pool = &scratch;
    p->whole.steps = SW_MIN(p->first.steps, budget / 2);
    p->whole.last_step = budget;
    p->whole.offsets = sw_pool_copy(&scratch, p->first.offsets, count * sizeof *p->first.offsets);
    bool ok = p->whole.offsets != NULL && improve(p);
    if (ok && p->whole.height < p->best.height) {
        p->best.height = p->whole.height;
        memcpy(p->best.offsets, p->whole.offsets, count * sizeof *p->best.offsets);
    }
    p->best.bound = SW_MAX(p->best.bound, p->whole.bound);
    p->earlier_steps += SW_MIN(p->whole.steps, budget);
    p->whole = (sw_job){0};
    sw_pool_release(&scratch);
    return ok;
}

/* The packing is optimal or within the capacity, or no packing can be within it. */
static bool is_final(const portfolio *p, const sw_packing *packing) {
    return packing->height <= SW_MAX(packing->bound, p->first.enough) ||
           (has_capacity(p->options) && packing->bound > p->first.enough);
}

/* The budget steers a search, so a longer one is no continuation of a shorter one, and can end higher. Hence the lower
 * efforts' searches follow the one that was asked for, and more effort is never worse. */
static bool search_each_level(portfolio *p) {
    size_t level_count = 0;
    do {
        p->step_budget += step_budget(p, level_count);
    } while (levels[level_count++].effort != p->options->effort);
    p->best = (sw_packing){.height = UINT64_MAX, .bound = p->first.bound};
    bool ok = SW_NEW(p->first.pool, p->best.offsets, p->first.problem->count);
    for (size_t level = level_count; ok && level-- > 0 && !is_final(p, &p->best);) {
        ok = search(p, level);
    }
    return ok;
}

bool sw_portfolio_run(sw_pool *pool, const sw_problem *problem, const sw_pack_options *options,
                      sw_packing *out_packing) {
    uint64_t enough = has_capacity(options) ? SW_MIN(options->capacity / problem->unit, UINT64_MAX - 1) : 0;
    portfolio p = {.options = options,
                   .first = {.pool = pool, .problem = problem, .height = UINT64_MAX, .enough = enough},
                   .next_report = STEPS_BETWEEN_REPORTS};
    if (!SW_NEW(pool, p.first.offsets, problem->count) || !place_first(&p.first, options->allocator)) {
        return false;
    }
    p.best = (sw_packing){p.first.offsets, p.first.height, p.first.bound};
    if (!is_final(&p, &p.best) && !search_each_level(&p)) {
        return false;
    }
    *out_packing = p.best;
    return true;
}
