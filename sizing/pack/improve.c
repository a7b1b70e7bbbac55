#include "sizing/pack/improve.h"

#include "sizing/pack/grow.h"
#include "sizing/pack/placer.h"
#include "sizing/pack/repair.h"

enum { PLACE, GROW_AT_GOAL, GROW_BETWEEN, REPAIR, PROVE, METHOD_COUNT };

/* Above this the search's sums could overflow. */
#define HIGHEST_SEARCHED (1ULL << 61)

typedef struct account {
    uint64_t share; /* 0 if the method is not to run */
    uint64_t spent;
} account;

/* A method starts in debt by about what one try costs, so that the cheap ones go first. */
static account open_account(const sw_job *job, uint64_t share, uint64_t try_steps) {
    bool affordable = try_steps <= sw_job_steps_left(job) / 2 && job->height < HIGHEST_SEARCHED;
    return (account){affordable ? share : 0, try_steps};
}

static void open_accounts(const sw_job *job, account *accounts) {
    const sw_problem *problem = job->problem;
    uint64_t count = (uint64_t)problem->count + problem->pin_count;
    uint64_t area = 0;
    for (uint32_t i = 0; i < count; i++) {
        area += problem->blocks[i].end - problem->blocks[i].first;
    }
    uint64_t descent = count * problem->section_count + 16 * area;
    bool large = count > 1000;
    accounts[PLACE] = (account){large ? 16 : 1, 0};
    accounts[GROW_AT_GOAL] = open_account(job, 32, descent);
    accounts[GROW_BETWEEN] = open_account(job, 16, descent);
    accounts[REPAIR] = open_account(job, problem->pins_overlap ? 0 : large ? 16 : 6, 4 * area + 200 * count);
    accounts[PROVE] = open_account(job, count <= 64 ? 48 : 2, descent);
}

static int most_owed(const account *accounts) {
    int best = PLACE;
    for (int method = PLACE + 1; method < METHOD_COUNT; method++) {
        if (accounts[method].spent * accounts[best].share < accounts[best].spent * accounts[method].share) {
            best = method;
        }
    }
    return best;
}

bool sw_improve(sw_job *job, uint32_t *recipes_tried, sw_job_observer *observe, void *context) {
    sw_placer placer = {.job = job, .tried = *recipes_tried};
    sw_grower grower = {.job = job};
    sw_repairer repairer = {.job = job};
    account accounts[METHOD_COUNT];
    open_accounts(job, accounts);
    bool ok = true;
    while (ok && sw_job_is_open(job)) {
        int method = most_owed(accounts);
        uint64_t before = job->steps;
        ok = method == PLACE          ? sw_placer_try_next(&placer)
             : method == GROW_AT_GOAL ? sw_grow_at_goal(&grower)
             : method == GROW_BETWEEN ? sw_grow_between(&grower)
             : method == REPAIR       ? sw_repair(&repairer)
                                      : sw_grow_proof(&grower);
        accounts[method].spent += job->steps - before;
        observe(context, job);
    }
    *recipes_tried = placer.tried;
    return ok;
}
