/* A lower bound on any heap that needs no added edge. Run the tasks in some order and stop anywhere: every task that
 * is ready by then may be running, so its values are live beside those that still wait for a user. */
#include "base/checked.h"
#include "sizing/planner/orders.h"
#include "sizing/planner/planner.h"

typedef struct meter {
    const sw_planning *problem;
    bool *in_place;  /* for each value, whether it may lie on an input while its first task runs */
    uint32_t *order; /* these are for each node */
    uint32_t *times;
    uint32_t *ready;  /* the first time after all tasks that it waits for */
    uint64_t *change; /* in the live bytes, at each time */
} meter;

static uint64_t measure(const meter *state, const uint32_t *times) {
    const sw_planning *problem = state->problem;
    const sw_dag *dag = &problem->dag;
    for (uint32_t node = 0; node < dag->count; node++) {
        uint32_t ready = 0;
        SW_EACH (earlier, sw_row(&dag->predecessors, node)) {
            ready = SW_MAX(ready, sw_dag_height(dag, earlier) > 0 ? times[earlier] + 1 : state->ready[earlier]);
        }
        state->ready[node] = ready;
    }
    memset(state->change, 0, (dag->count + 1) * sizeof *state->change);
    for (uint32_t value = 0; value < problem->value_count; value++) {
        uint32_t lower = SW_NONE;
        uint32_t upper = 0;
        SW_EACH (node, sw_row(&problem->firsts, value)) {
            lower = SW_MIN(lower, state->in_place[value] ? times[node] + 1 : state->ready[node]);
        }
        SW_EACH (node, sw_row(&problem->lasts, value)) {
            upper = SW_MAX(upper, times[node] + 1);
        }
        state->change[lower] += problem->values[value].bytes;
        state->change[upper] -= problem->values[value].bytes;
    }
    uint64_t peak = 0;
    for (uint64_t time = 0, load = 0; time < dag->count; time++) {
        load += state->change[time];
        peak = SW_MAX(peak, load);
    }
    return peak;
}

typedef enum timing { AS_DECLARED, LATEST, EARLIEST, DEPTH_FIRST, TIMING_COUNT } timing;

static bool set_times(meter *state, sw_pool *pool, timing how) {
    const sw_dag *dag = &state->problem->dag;
    if (how == LATEST) {
        sw_latest_levels(dag, state->times);
    } else if (how == EARLIEST) {
        memcpy(state->times, dag->levels, dag->count * sizeof *state->times);
    } else if (how == DEPTH_FIRST && !sw_order_depth_first(pool, dag, SW_BRANCH_DECLARED, state->order)) {
        return false;
    } else {
        for (uint32_t position = 0; position < dag->count; position++) {
            state->times[how == DEPTH_FIRST ? state->order[position] : position] = position;
        }
    }
    return true;
}

bool sw_concurrent_peak(const sw_planning *problem, uint64_t ceiling, uint64_t *out_peak) {
    sw_pool pool = sw_pool_make(&problem->pool->allocator);
    uint32_t count = problem->dag.count;
    meter state = {problem};
    bool ok = SW_NEW(&pool, state.in_place, problem->value_count) && SW_NEW(&pool, state.order, count) &&
              SW_NEW(&pool, state.times, count) && SW_NEW(&pool, state.ready, count) &&
              SW_NEW(&pool, state.change, count + 1);
    for (size_t i = 0; ok && i < problem->overwrites.count; i++) {
        state.in_place[problem->overwrites.items[i].output] = true;
    }
    *out_peak = 0;
    for (timing how = AS_DECLARED; ok && how < TIMING_COUNT && sw_least_heap(problem, *out_peak) <= ceiling; how++) {
        ok = set_times(&state, &pool, how);
        uint64_t peak = ok ? measure(&state, state.times) : 0;
        *out_peak = SW_MAX(*out_peak, peak);
    }
    sw_pool_release(&pool);
    return ok;
}
