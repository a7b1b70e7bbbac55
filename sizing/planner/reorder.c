/* Searches for a task order with a lower peak: a few whole orders, each polished greedily, then moves across the peak.
 * Most steps work in either direction of time, as ending a value early mirrors starting one late. */
#include "base/checked.h"
#include "base/index_set.h"
#include "base/random.h"
#include "sizing/planner/orders.h"
#include "sizing/planner/planner.h"

enum { POLISHING_PASSES = 4 };

typedef struct search {
    const sw_planning *problem;
    const sw_dag *dag;
    sw_liveness *trial;
    sw_effort effort;
    uint32_t *order;
    uint32_t *positions;
    uint32_t *best_order;
    sw_peak best;
    sw_random random;
    /* For the greedy pass. Ranks are positions, counted in the pass's direction. */
    uint32_t *waiting;    /* for each task */
    uint64_t *starts;     /* bytes that running it would make live */
    uint64_t *ends;       /* and those that it would end */
    uint32_t *users_left; /* for each value */
    uint32_t *users_sum;  /* which names the last of them */
    sw_index_set ready;
    sw_index_set gainful;
    uint32_t *scratch;
    bool *moved;
} search;

static const sw_lists *behind(const search *state, bool forward) {
    return forward ? &state->dag->predecessors : &state->dag->successors;
}

/* A position as a rank, and back. */
static uint32_t mirror(const search *state, bool forward, uint32_t index) {
    return forward ? index : state->dag->count - 1 - index;
}

static uint32_t rank_of(const search *state, bool forward, uint32_t task) {
    return mirror(state, forward, state->positions[task]);
}

static void measure(search *state) {
    for (uint32_t position = 0; position < state->dag->count; position++) {
        state->positions[state->order[position]] = position;
    }
    sw_lifetimes_measure(state->problem, state->positions, state->trial);
}

/* Measures the order, and keeps it if it is no worse. Negative if it is better, positive if worse. */
static int judge(search *state) {
    measure(state);
    int verdict = sw_judge_peak(state->trial, &state->best);
    if (verdict <= 0) {
        memcpy(state->best_order, state->order, state->dag->count * sizeof *state->order);
    }
    return verdict;
}

static void offer(search *state, bool forward, uint32_t task) {
    if (state->waiting[task] == 0) {
        sw_index_set_add(&state->ready, rank_of(state, forward, task));
        if (state->ends[task] >= state->starts[task]) {
            sw_index_set_add(&state->gainful, rank_of(state, forward, task));
        }
    }
}

static void run_task(search *state, bool forward, uint32_t task) {
    const sw_planning *problem = state->problem;
    state->waiting[task] = SW_NONE;
    SW_EACH (value, sw_row(&problem->used, task)) {
        sw_list users = sw_row(&problem->users, value);
        if (state->users_left[value] == users.count) {
            SW_EACH (user, users) {
                state->starts[user] -= problem->values[value].bytes;
                offer(state, forward, user);
            }
        }
        state->users_sum[value] -= task;
        if (--state->users_left[value] == 1) {
            state->ends[state->users_sum[value]] += problem->values[value].bytes;
            offer(state, forward, state->users_sum[value]);
        }
    }
    SW_EACH (next, sw_row(behind(state, !forward), task)) {
        state->waiting[next]--;
        offer(state, forward, next);
    }
}

/* Follows the current order, but runs at once any ready task that ends as many bytes as it starts. */
static void polish(search *state, bool forward) {
    const sw_planning *problem = state->problem;
    uint32_t count = state->dag->count;
    memset(state->starts, 0, count * sizeof *state->starts);
    memset(state->ends, 0, count * sizeof *state->ends);
    for (uint32_t value = 0; value < problem->value_count; value++) {
        sw_list users = sw_row(&problem->users, value);
        state->users_left[value] = users.count;
        state->users_sum[value] = 0;
        SW_EACH (user, users) {
            state->users_sum[value] += user;
            state->starts[user] += problem->values[value].bytes;
            state->ends[user] += users.count == 1 ? problem->values[value].bytes : 0;
        }
    }
    for (uint32_t task = 0; task < count; task++) {
        state->waiting[task] = sw_row(behind(state, forward), task).count;
        offer(state, forward, task);
    }
    for (uint32_t done = 0; done < count; done++) {
        uint32_t rank = sw_index_set_next(&state->gainful, 0);
        rank = rank != SW_NONE ? rank : sw_index_set_next(&state->ready, 0);
        sw_index_set_remove(&state->gainful, rank);
        sw_index_set_remove(&state->ready, rank);
        uint32_t task = state->order[mirror(state, forward, rank)];
        state->scratch[mirror(state, forward, done)] = task;
        run_task(state, forward, task);
    }
    memcpy(state->order, state->scratch, count * sizeof *state->order);
}

static void polish_in_turns(search *state) {
    judge(state);
    for (int pass = 0; pass < POLISHING_PASSES; pass++) {
        polish(state, pass % 2 == 0);
        judge(state);
    }
}

/* Marks the tasks beyond the pivot that `seeds` need. With `greedy`, also marks those that need only marked ones. */
static void mark_to_move(search *state, bool forward, uint32_t pivot, sw_list seeds, bool greedy) {
    uint32_t count = state->dag->count;
    memset(state->moved, 0, count * sizeof *state->moved);
    SW_EACH (task, seeds) {
        state->moved[task] = true;
    }
    for (uint32_t rank = count; rank-- > pivot;) {
        uint32_t task = state->order[mirror(state, forward, rank)];
        SW_EACH (needed, state->moved[task] ? sw_row(behind(state, forward), task) : (sw_list){0}) {
            state->moved[needed] = true;
        }
    }
    for (uint32_t rank = pivot + 1; greedy && rank < count; rank++) {
        uint32_t task = state->order[mirror(state, forward, rank)];
        bool follows_marked = false;
        bool unblocked = true;
        SW_EACH (needed, sw_row(behind(state, forward), task)) {
            bool beyond = rank_of(state, forward, needed) >= pivot;
            follows_marked |= beyond && state->moved[needed];
            unblocked &= !beyond || state->moved[needed];
        }
        state->moved[task] |= follows_marked && unblocked;
    }
}

/* Ends a storage before the peak or, backward, starts it after. */
static void move_across_peak(search *state) {
    uint32_t count = state->dag->count;
    uint32_t peak;
    const sw_storage *chosen = sw_pick_at_peak(state->trial, &state->random, &peak);
    uint32_t choice = sw_random_below(&state->random, 4);
    bool forward = choice % 2 == 0;
    uint32_t pivot = mirror(state, forward, peak);
    mark_to_move(state, forward, pivot,
                 forward ? sw_row(&state->problem->lasts, chosen->last)
                         : sw_row(&state->problem->firsts, chosen->first),
                 choice >= 2);
    uint32_t written = 0;
    for (int marked = 1; marked >= 0; marked--) {
        for (uint32_t rank = pivot; rank < count; rank++) {
            uint32_t task = state->order[mirror(state, forward, rank)];
            if (state->moved[task] == marked) {
                state->scratch[written++] = task;
            }
        }
    }
    for (uint32_t at = 0; at < written; at++) {
        state->order[mirror(state, forward, pivot + at)] = state->scratch[at];
    }
}

static void return_to_best(search *state) {
    memcpy(state->order, state->best_order, state->dag->count * sizeof *state->order);
    measure(state);
}

static void move_until_stuck(search *state) {
    sw_search_budget budget = sw_budget_for_search(state->problem, state->effort);
    return_to_best(state);
    for (uint32_t idle = 0; budget.moves > 0 && idle < budget.patience && state->best.bytes > 0; budget.moves--) {
        move_across_peak(state);
        int verdict = judge(state);
        idle = verdict < 0 ? 0 : idle + 1;
        if (verdict > 0) {
            return_to_best(state);
        }
    }
}

static bool allocate(search *state, sw_pool *pool) {
    uint32_t count = state->dag->count;
    uint32_t value_count = state->problem->value_count;
    return SW_NEW(pool, state->order, count) && SW_NEW(pool, state->best_order, count) &&
           SW_NEW(pool, state->waiting, count) && SW_NEW(pool, state->starts, count) &&
           SW_NEW(pool, state->ends, count) && SW_NEW(pool, state->scratch, count) &&
           SW_NEW(pool, state->moved, count) && SW_NEW(pool, state->users_left, value_count) &&
           SW_NEW(pool, state->users_sum, value_count) && sw_index_set_init(pool, &state->ready, count) &&
           sw_index_set_init(pool, &state->gainful, count);
}

static bool find_order(search *state, sw_pool *pool) {
    if (!allocate(state, pool)) {
        return false;
    }
    for (uint32_t task = 0; task < state->dag->count; task++) {
        state->order[task] = task;
    }
    polish_in_turns(state);
    for (sw_branch_rule rule = SW_BRANCH_DECLARED; rule <= SW_BRANCH_DEEPEST; rule++) {
        if (!sw_order_depth_first(pool, state->dag, rule, state->order)) {
            return false;
        }
        polish_in_turns(state);
    }
    /* Level by level suits graphs whose branches must advance together. */
    sw_choose_levels(state->problem, state->trial, state->scratch);
    if (!sw_order_by_time(pool, state->scratch, state->dag->count, state->order)) {
        return false;
    }
    polish_in_turns(state);
    move_until_stuck(state);
    return_to_best(state);
    return true;
}

bool sw_choose_positions(const sw_planning *problem, sw_effort effort, sw_liveness *trial, uint32_t *out_positions) {
    sw_pool pool = sw_pool_make(&problem->pool->allocator);
    search state = {.problem = problem,
                    .dag = &problem->dag,
                    .trial = trial,
                    .effort = effort,
                    .positions = out_positions,
                    .best = {UINT64_MAX, SW_NONE}};
    bool found = find_order(&state, &pool);
    sw_pool_release(&pool);
    return found;
}
