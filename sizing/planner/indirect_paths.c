/* The DAG's labels answer most questions at once. A flood answers the rest exactly. */
#include "base/checked.h"
#include "base/index_set.h"
#include "sizing/planner/planner.h"

enum { LANES = 64 };

/* Floods forward from up to 64 sources at once, one bit each, visiting only the tasks that they reach. */
typedef struct flood {
    const sw_dag *dag;
    uint32_t sources[LANES];
    uint32_t horizons[LANES]; /* each source's furthest open question */
    uint32_t lane_count;
    uint64_t *reached;  /* for each task, the sources from which a path leads to it */
    uint64_t *detoured; /* and those from which one leads through another task */
    uint32_t *visited;
    sw_index_set frontier;
} flood;

static uint32_t spread(flood *state) {
    uint32_t visited = 0;
    uint32_t horizon = 0;
    for (uint32_t lane = 0; lane < state->lane_count; lane++) {
        sw_index_set_add(&state->frontier, state->sources[lane]);
        horizon = SW_MAX(horizon, state->horizons[lane]);
    }
    uint64_t open = 0;
    uint32_t next_closing = 0;
    for (uint32_t task = state->sources[0], lane = 0; task != SW_NONE;
         task = sw_index_set_next(&state->frontier, task)) {
        sw_index_set_remove(&state->frontier, task);
        state->visited[visited++] = task;
        if (task >= next_closing) {
            open = 0;
            next_closing = SW_NONE;
            for (uint32_t other = 0; other < state->lane_count; other++) {
                if (state->horizons[other] > task) {
                    open |= 1ULL << other;
                    next_closing = SW_MIN(next_closing, state->horizons[other]);
                }
            }
        }
        uint64_t passing = state->reached[task] & open;
        uint64_t own = lane < state->lane_count && state->sources[lane] == task ? 1ULL << lane++ : 0;
        sw_list later = sw_row(&state->dag->successors, task);
        for (uint32_t at = 0; (passing | own) != 0 && at < later.count && later.items[at] <= horizon; at++) {
            state->reached[later.items[at]] |= passing | own;
            state->detoured[later.items[at]] |= passing;
            sw_index_set_add(&state->frontier, later.items[at]);
        }
    }
    return visited;
}

static void answer_lanes(flood *state, const sw_lists *pairs, bool *detours) {
    uint32_t visited = spread(state);
    for (uint32_t lane = 0; lane < state->lane_count; lane++) {
        uint32_t source = state->sources[lane];
        for (uint32_t at = pairs->starts[source]; at < pairs->starts[source + 1]; at++) {
            detours[at] |= (state->detoured[pairs->items[at]] >> lane & 1) != 0;
        }
    }
    while (visited-- > 0) {
        state->reached[state->visited[visited]] = state->detoured[state->visited[visited]] = 0;
    }
    state->lane_count = 0;
}

bool sw_find_detours(sw_pool *pool, const sw_dag *dag, const sw_lists *pairs, bool **out_detours) {
    /* Levels must count the joins here, as a path through one is a detour. */
    sw_dag with_joins;
    if (dag->join_count > 0 && !sw_dag_make(pool, &dag->predecessors, NULL, &with_joins)) {
        return false;
    }
    dag = dag->join_count > 0 ? &with_joins : dag;
    flood state = {.dag = dag};
    bool *detours;
    if (!SW_NEW(pool, detours, sw_lists_total(pairs)) || !SW_NEW(pool, state.reached, dag->count) ||
        !SW_NEW(pool, state.detoured, dag->count) || !SW_NEW(pool, state.visited, dag->count) ||
        !sw_index_set_init(pool, &state.frontier, dag->count)) {
        return false;
    }
    for (uint32_t from = 0; from < dag->count; from++) {
        uint32_t horizon = 0;
        for (uint32_t at = pairs->starts[from]; at < pairs->starts[from + 1]; at++) {
            uint32_t to = pairs->items[at];
            bool has_room = dag->levels[from] + 1 < dag->levels[to];
            detours[at] = has_room && (sw_tick_after(dag->latest[from]) < sw_tick_before(dag->earliest[to]) ||
                                       sw_dag_descends(dag, from, to));
            horizon = has_room && !detours[at] ? to : horizon;
        }
        if (horizon > 0) {
            state.sources[state.lane_count] = from;
            state.horizons[state.lane_count++] = horizon;
        }
        if (state.lane_count == LANES || (state.lane_count > 0 && from + 1 == dag->count)) {
            answer_lanes(&state, pairs, detours);
        }
    }
    *out_detours = detours;
    return true;
}
