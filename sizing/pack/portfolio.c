#include "sizing/pack/portfolio.h"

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

static const struct {
    uint64_t base;
    uint64_t per_block;
} budgets[] = {
    [SW_EFFORT_FAST] = {50000000, 500},
    [SW_EFFORT_DEFAULT] = {1000000000, 3000},
    [SW_EFFORT_MAX] = {10000000000, 30000},
};

typedef struct portfolio {
    sw_job whole;
    const sw_pack_options *options;
    sw_parts parts;
    uint64_t elsewhere; /* the highest of the parts that are not being worked on */
    uint64_t next_report;
} portfolio;

/* The first placements, which most problems need no more than. They run whatever the effort. */
static bool place_first(portfolio *p, sw_pool *scratch) {
    const sw_problem *problem = p->whole.problem;
    sw_job job = p->whole;
    sw_placer placer = {.job = &job};
    job.pool = scratch;
    bool ok = sw_heap_lower_bound(p->options->allocator, problem, &job.bound);
    if (ok && problem->pin_count >= LEAST_PINS_FOR_GAPS) {
        ok = sw_fill_pin_gaps(&job);
    }
    job.last_step = BEST_FIT_STEPS * ((uint64_t)sw_block_count(problem) + 1000);
    uint32_t recipes = problem->count <= MOST_FOR_BEST_FIT ? SW_OPENING_RECIPES : SW_OPENING_RECIPES - 1;
    while (ok && placer.tried < recipes && job.height > sw_job_goal(&job)) {
        ok = sw_placer_try_next(&placer);
    }
    p->whole.height = job.height;
    p->whole.bound = job.bound;
    p->whole.steps = SW_MIN(job.steps, p->whole.last_step / 2);
    return ok;
}

static bool should_stop_early(const portfolio *p, uint64_t height, uint64_t bound, uint64_t steps) {
    if ((p->options->flags & SW_PACK_HAS_CAPACITY) != 0) {
        return bound > p->whole.enough;
    }
    /* Within a ten-thousandth of the bound there is little left to win, so the search gets a quarter of its steps. */
    return p->options->effort != SW_EFFORT_MAX && height - bound <= bound / 10000 && steps >= p->whole.last_step / 4;
}

static void observe(void *context, sw_job *job) {
    portfolio *p = context;
    uint64_t bound = job->bound + p->parts.base;
    uint64_t height = SW_MAX(SW_MAX(job->height + p->parts.base, p->elsewhere), bound);
    if (should_stop_early(p, height, bound, job->steps)) {
        job->last_step = p->whole.last_step = job->steps;
    }
    const sw_progress_listener *listener = &p->options->progress;
    if (listener->notify != NULL && job->steps >= p->next_report && job->steps < p->whole.last_step) {
        const sw_problem *problem = p->whole.problem;
        listener->notify(listener->context,
                         &(sw_progress){height * problem->unit, SW_MIN(problem->stated_peak, bound) * problem->unit,
                                        job->steps, p->whole.last_step});
        p->next_report = job->steps + STEPS_BETWEEN_REPORTS;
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
static uint64_t step_budget(const sw_problem *problem, const sw_pack_options *options) {
    enum { FEW = 16, MANY = 128 };
    uint64_t blocks = sw_block_count(problem);
    uint64_t scale = (options->flags & SW_PACK_HAS_CAPACITY) != 0 ? MANY : SW_MIN(SW_MAX(blocks, FEW), MANY);
    return budgets[options->effort].base * scale * scale / MANY / MANY + budgets[options->effort].per_block * blocks;
}

bool sw_portfolio_run(sw_pool *pool, const sw_problem *problem, const sw_pack_options *options,
                      sw_packing *out_packing) {
    bool limited = (options->flags & SW_PACK_HAS_CAPACITY) != 0;
    portfolio p = {.options = options, .next_report = STEPS_BETWEEN_REPORTS};
    p.whole = (sw_job){.pool = pool,
                       .problem = problem,
                       .height = UINT64_MAX,
                       .enough = limited ? SW_MIN(options->capacity / problem->unit, UINT64_MAX - 1) : 0,
                       .last_step = step_budget(problem, options)};
    sw_pool scratch = sw_pool_make(options->allocator);
    bool placed = SW_NEW(pool, p.whole.offsets, problem->count) && place_first(&p, &scratch);
    sw_pool_release(&scratch);
    if (!placed ||
        (sw_job_is_open(&p.whole) && !should_stop_early(&p, p.whole.height, p.whole.bound, 0) && !improve(&p))) {
        return false;
    }
    *out_packing = (sw_packing){p.whole.offsets, p.whole.height, p.whole.bound};
    return true;
}
