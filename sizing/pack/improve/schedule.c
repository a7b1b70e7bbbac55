#include "sizing/pack/improve/schedule.h"

#include "sizing/pack/improve/grow.h"
#include "sizing/pack/improve/repair.h"
#include "sizing/pack/improve/subproblem.h"
#include "sizing/pack/improve/time_slices.h"
#include "sizing/pack/problem/subset.h"

typedef enum method { PLACE, GROW_AT_GOAL, GROW_BETWEEN, REPAIR, PROVE, CORE, WINDOW, SLICE, METHOD_COUNT } method;

/* Above this the search's sums could overflow. */
#define HIGHEST_SEARCHED (1ULL << 61)

enum { TINY = 64, SMALL = 1000 }; /* blocks */

enum { LONG_SEARCH = 1500000000 }; /* steps */

/* Each method's share of the steps, for a problem that is tiny, small or large. */
static const uint8_t shares[METHOD_COUNT][3] = {
    [PLACE] = {1, 1, 16}, [GROW_AT_GOAL] = {32, 32, 32}, [GROW_BETWEEN] = {16, 16, 16}, [REPAIR] = {6, 4, 16},
    [PROVE] = {48, 1, 1}, [CORE] = {0, 4, 64},           [WINDOW] = {8, 1, 1},          [SLICE] = {0, 0, 64},
};

typedef struct account {
    uint64_t share; /* 0 if the method is not to run */
    uint64_t spent;
} account;

typedef struct schedule {
    sw_placer placer;
    sw_grower grower;
    sw_repairer repairer;
    sw_subproblem subproblem;
    sw_slicer slicer;
    account accounts[METHOD_COUNT];
} schedule;

static void init_schedule(schedule *s, sw_job *job, uint32_t recipes_tried) {
    const sw_problem *problem = job->problem;
    uint64_t count = sw_block_count(problem);
    uint64_t area = sw_problem_area(problem);
    /* What the exact search pays to place every block once. */
    uint64_t descent = count * (SW_MAX(problem->section_count, count / 8) + problem->pin_count) + 16 * area;
    /* A method starts in debt by about what one try costs, so that the cheap ones go first. */
    const uint64_t try_steps[METHOD_COUNT] = {
        [GROW_AT_GOAL] = descent, [GROW_BETWEEN] = descent, [REPAIR] = 4 * area + 200 * count,
        [PROVE] = descent,        [CORE] = 2000 * count,    [WINDOW] = 100000 + 100 * count,
        [SLICE] = 200 * count};
    *s = (schedule){
        {.job = job, .tried = recipes_tried}, {.job = job}, {.job = job}, {.placer = &s->placer}, {.job = job}};
    for (method m = PLACE; m < METHOD_COUNT; m++) {
        bool affordable = try_steps[m] <= sw_job_steps_left(job) / 2 && (m == PLACE || job->height < HIGHEST_SEARCHED);
        s->accounts[m] = (account){affordable ? shares[m][(count > TINY) + (count > SMALL)] : 0, try_steps[m]};
    }
    if (problem->pins_overlap) {
        s->accounts[REPAIR].share = 0;
    }
    if (problem->pin_count > 0) {
        s->accounts[SLICE].share = 0;
    }
    /* Pins and alignments often put the bound out of reach. */
    if (problem->aligned || problem->pin_count > 0) {
        s->accounts[WINDOW].share *= 16;
    }
}

static method next_method(const account *accounts) {
    method best = PLACE;
    for (method other = PLACE + 1; other < METHOD_COUNT; other++) {
        if (accounts[other].spent * accounts[best].share < accounts[best].spent * accounts[other].share) {
            best = other;
        }
    }
    return best;
}

static bool take_turn(schedule *s);

/* A core or window has none of its own, so this recurs one level only. */
static bool improve_subproblem(schedule *s, method kind) {
    sw_subproblem *sub = &s->subproblem;
    bool ok = kind == CORE ? sw_subproblem_open_core(sub) : sw_subproblem_open_window(sub, s->grower.at_goal.stuck_at);
    if (ok && sub->count > 0) {
        schedule inner;
        init_schedule(&inner, &sub->job, 0);
        inner.accounts[CORE].share = inner.accounts[WINDOW].share = inner.accounts[SLICE].share = 0;
        while (ok && sw_job_is_open(&sub->job)) {
            ok = take_turn(&inner);
        }
        sw_subset_close(s->placer.job, &sub->job, 0);
        ok = ok && (kind == WINDOW || sw_subproblem_fit_rest(sub));
    } else if (kind == CORE) {
        s->accounts[CORE].share = 0;
    }
    sw_pool_release(&sub->pool);
    return ok;
}

static bool slice(schedule *s) {
    bool ok = sw_slice(&s->slicer);
    if (s->slicer.too_wide) {
        s->accounts[SLICE].share = 0;
    }
    return ok;
}

static bool try_method(schedule *s, method chosen) {
    switch (chosen) {
    case PLACE:
        return sw_placer_try_next(&s->placer);
    case GROW_AT_GOAL:
        return sw_grow_at_goal(&s->grower);
    case GROW_BETWEEN:
        return sw_grow_between(&s->grower);
    case REPAIR:
        return sw_repair(&s->repairer);
    case PROVE:
        return sw_grow_proof(&s->grower);
    case SLICE:
        return slice(s);
    default:
        return improve_subproblem(s, chosen);
    }
}

static bool take_turn(schedule *s) {
    const sw_job *job = s->placer.job;
    method chosen = next_method(s->accounts);
    uint64_t before = job->steps;
    bool ok = try_method(s, chosen);
    /* When a long search is still far from the goal, a nearer target is the better bet. */
    bool far = job->steps > LONG_SEARCH && job->height - job->height / 40 > sw_job_goal(job);
    s->accounts[chosen].spent += (job->steps - before) * (far && chosen == GROW_AT_GOAL ? 8 : 1);
    return ok;
}

bool sw_improve(sw_job *job, uint32_t *recipes_tried, sw_job_observer *observe, void *context) {
    schedule s;
    init_schedule(&s, job, *recipes_tried);
    bool ok = true;
    while (ok && sw_job_is_open(job)) {
        ok = take_turn(&s);
        observe(context, job);
    }
    *recipes_tried = s.placer.tried;
    return ok;
}
