#include "sizing/pack/greedy/placer.h"

#include <string.h>

#include "base/error.h"

enum {
    PERCENT = 655,  /* as a rule's reach */
    PROMOTIONS = 16 /* of one order, before the best recipe gives a new one */
};

/* After the opening recipes come those that did best on training traces. */
static const sw_recipe standard[] = {
    {SW_SKYLINE, {SW_RANK_SIZE, SW_TIE_LONGER}},
    {SW_SKYLINE, {SW_RANK_AREA, SW_TIE_LONGER}},
    {SW_BEST_FIT, {SW_RANK_SIZE, SW_TIE_LISTED}},
    {SW_FIRST_FIT, {SW_RANK_SIZE, SW_TIE_LONGER, SW_LEAD_TIGHT_BY_TIME, PERCENT}},
    {SW_FIRST_FIT, {SW_RANK_SIZE, SW_TIE_LONGER, SW_LEAD_LONG_BY_TIME, PERCENT}},
    {SW_SKYLINE, {SW_RANK_LOAD, SW_TIE_LONGER}},
    {SW_FIRST_FIT, {SW_RANK_SIZE, SW_TIE_LONGER, SW_LEAD_TIGHT_BY_LENGTH, 0}},
    {SW_FIRST_FIT, {SW_RANK_LOAD, SW_TIE_LONGER}},
    {SW_FIRST_FIT, {SW_RANK_SIZE, SW_TIE_LONGER}},
    {SW_SKYLINE, {SW_RANK_LENGTH, SW_TIE_EARLIER}},
};

bool sw_placer_prepare(sw_placer *p, sw_method method) {
    sw_pool *pool = p->job->pool;
    const sw_problem *problem = p->job->problem;
    if (p->trial == NULL && !(sw_orderer_init(pool, problem, &p->orderer) && SW_NEW(pool, p->trial, problem->count))) {
        return false;
    }
    if (method == SW_SKYLINE) {
        return p->skyline.tree != NULL || sw_skyline_init(pool, problem, &p->skyline);
    }
    return p->occupancy.lists != NULL || sw_occupancy_init(pool, problem, &p->occupancy);
}

static bool occupy_pins(sw_placer *p) {
    const sw_problem *problem = p->job->problem;
    bool ok = true;
    sw_occupancy_clear(&p->occupancy);
    for (uint32_t i = 0; ok && i < problem->pin_count; i++) {
        ok = sw_occupancy_add(&p->occupancy, &problem->blocks[problem->count + i], problem->pins[i]);
    }
    return ok;
}

static bool fit(sw_placer *p, sw_method method, const uint32_t *order, uint64_t ceiling, uint64_t *out_height) {
    const sw_problem *problem = p->job->problem;
    sw_occupancy *occupancy = &p->occupancy;
    uint64_t allowed = sw_job_steps_left(p->job);
    uint64_t height = 0;
    occupancy->steps = 0;
    bool ok = occupy_pins(p);
    for (uint32_t i = 0; ok && i < problem->count && height != UINT64_MAX; i++) {
        const sw_block *block = &problem->blocks[order[i]];
        uint64_t offset =
            method == SW_BEST_FIT ? sw_occupancy_best_fit(occupancy, block) : sw_occupancy_first_fit(occupancy, block);
        p->trial[order[i]] = offset;
        height = offset + block->size > ceiling || occupancy->steps > allowed ? UINT64_MAX
                                                                              : SW_MAX(height, offset + block->size);
        ok = sw_occupancy_add(occupancy, block, offset);
    }
    p->job->steps += occupancy->steps;
    *out_height = height;
    return ok;
}

bool sw_placer_place(sw_placer *p, sw_method method, const uint32_t *order, uint64_t ceiling, uint64_t *out_height) {
    if (method == SW_SKYLINE) {
        p->skyline.steps = 0;
        *out_height = sw_skyline_place(&p->skyline, order, ceiling, p->trial);
        p->job->steps += p->skyline.steps;
    } else if (!fit(p, method, order, ceiling, out_height)) {
        return false;
    }
    if (*out_height < p->job->height) {
        sw_job_offer(p->job, p->trial);
    }
    return true;
}

static bool try_recipe(sw_placer *p, sw_recipe recipe) {
    uint64_t height;
    if (!sw_placer_prepare(p, recipe.method)) {
        return false;
    }
    sw_orderer_apply(&p->orderer, recipe.rule);
    p->job->steps += 500 + 50 * (uint64_t)p->job->problem->count;
    if (!sw_placer_place(p, recipe.method, p->orderer.order, p->best_height > 0 ? p->best_height : UINT64_MAX - 1,
                         &height)) {
        return false;
    }
    if (height != UINT64_MAX && (p->best_height == 0 || height <= p->best_height)) {
        p->best_recipe = recipe;
        p->best_height = height;
    }
    return true;
}

/* Draws each choice anew with a chance of `changes` in 4. */
static sw_recipe vary(sw_recipe recipe, uint32_t changes, sw_random *random) {
    if (recipe.method == SW_BEST_FIT || sw_random_below(random, 8) < changes * changes / 2) {
        recipe.method = sw_random_below(random, 3) == 0 ? SW_SKYLINE : SW_FIRST_FIT;
    }
    if (sw_random_below(random, 4) < changes) {
        recipe.rule.rank = sw_random_below(random, 2) == 0 ? SW_RANK_SIZE : sw_random_below(random, SW_RANK_COUNT);
    }
    if (sw_random_below(random, 4) < changes) {
        recipe.rule.tie = sw_random_below(random, SW_TIE_COUNT);
    }
    if (recipe.rule.lead == SW_LEAD_NONE || sw_random_below(random, 4) < changes) {
        recipe.rule.lead = 1 + sw_random_below(random, SW_LEAD_COUNT - 1);
        recipe.rule.backwards = sw_random_below(random, 2) == 0;
    }
    uint32_t scale = 8U << sw_random_below(random, 11);
    recipe.rule.reach = scale + sw_random_below(random, scale);
    return recipe;
}

/* Places again, with the blocks that ended above the goal in the last try taken earlier. */
static bool try_promotion(sw_placer *p) {
    const sw_problem *problem = p->job->problem;
    size_t order_bytes = problem->count * sizeof *p->promoted;
    uint64_t height;
    if (p->promotions_left == 0) {
        if (p->promoted == NULL && !SW_NEW(p->job->pool, p->promoted, problem->count)) {
            return false;
        }
        sw_orderer_apply(&p->orderer, p->best_recipe.rule);
        memcpy(p->promoted, p->orderer.order, order_bytes);
        p->promoted_method = p->best_recipe.method;
        p->promotions_left = PROMOTIONS;
    }
    p->promotions_left--;
    if (!sw_placer_place(p, p->promoted_method, p->promoted, UINT64_MAX - 1, &height)) {
        return false;
    }
    for (uint32_t rank = 0; rank < problem->count; rank++) {
        uint32_t block = p->promoted[rank];
        bool high = p->trial[block] + problem->blocks[block].size > sw_job_goal(p->job);
        p->orderer.keys[rank] = (sw_keyed){high ? sw_random_below(&p->job->random, rank + 1) : rank + 1, block};
    }
    sw_orderer_sort(&p->orderer);
    memcpy(p->promoted, p->orderer.order, order_bytes);
    p->job->steps += 500 + 20 * (uint64_t)problem->count;
    return true;
}

bool sw_placer_try_next(sw_placer *p) {
    if (p->tried < SW_COUNT_OF(standard)) {
        return try_recipe(p, standard[p->tried++]);
    }
    sw_random *random = &p->job->random;
    if (p->best_height > 0 && sw_random_below(random, 3) == 0) {
        return try_promotion(p);
    }
    return try_recipe(p, vary(p->best_recipe, sw_random_below(random, 2) == 0 ? 1 : 4, random));
}
