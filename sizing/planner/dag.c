#include "sizing/planner/dag.h"

#include "base/checked.h"
#include "base/index_set.h"

enum { LANES = 64 };

/* The ticks between which a task's neighbours must run. */
static uint32_t tick_after(uint32_t tick) {
    return (tick + 1) & ~1U;
}

static uint32_t tick_before(uint32_t tick) {
    return tick & ~1U;
}

static uint32_t deepest(const sw_dag *dag, sw_list tasks) {
    uint32_t best = SW_NONE;
    SW_EACH (task, tasks) {
        best = best == SW_NONE || dag->levels[task] > dag->levels[best] ? task : best;
    }
    return best;
}

bool sw_dag_make(sw_pool *pool, const sw_lists *predecessors, sw_dag *out_dag) {
    sw_dag dag = {.count = predecessors->row_count, .predecessors = *predecessors};
    if (!sw_lists_invert(pool, predecessors, dag.count, &dag.successors) || !SW_NEW(pool, dag.levels, dag.count) ||
        !SW_NEW(pool, dag.earliest, dag.count) || !SW_NEW(pool, dag.latest, dag.count)) {
        return false;
    }
    dag.depth = sw_earliest_levels(predecessors, dag.levels);
    uint32_t tip = dag.count - 1;
    while (tip != SW_NONE && dag.levels[tip] + 1 < dag.depth) {
        tip--;
    }
    for (; tip != SW_NONE; tip = deepest(&dag, sw_row(predecessors, tip))) {
        dag.earliest[tip] = dag.latest[tip] = 2 * dag.levels[tip] + 1;
    }
    for (uint32_t task = 0; task < dag.count; task++) {
        SW_EACH (earlier, sw_row(predecessors, task)) {
            dag.earliest[task] = SW_MAX(dag.earliest[task], tick_after(dag.earliest[earlier]));
        }
    }
    for (uint32_t task = dag.count; task-- > 0;) {
        dag.latest[task] = dag.latest[task] != 0 ? dag.latest[task] : 2 * dag.depth;
        SW_EACH (later, sw_row(&dag.successors, task)) {
            dag.latest[task] = SW_MIN(dag.latest[task], tick_before(dag.latest[later]));
        }
    }
    *out_dag = dag;
    return true;
}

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

/* The forest in which each task's parent is its deepest predecessor, numbered so that a subtree is one span. */
typedef struct subtree {
    uint32_t parent;
    uint32_t size;
    uint32_t first;
} subtree;

static subtree *grow_forest(sw_pool *pool, const sw_dag *dag) {
    subtree *trees;
    if (!SW_NEW(pool, trees, dag->count)) {
        return NULL;
    }
    uint32_t rooted = 0;
    for (uint32_t task = dag->count; task-- > 0;) {
        subtree *tree = &trees[task];
        tree->parent = deepest(dag, sw_row(&dag->predecessors, task));
        uint32_t *siblings = tree->parent != SW_NONE ? &trees[tree->parent].size : &rooted;
        tree->first = *siblings;
        *siblings += ++tree->size;
    }
    for (subtree *tree = trees; tree < trees + dag->count; tree++) {
        tree->first += tree->parent != SW_NONE ? trees[tree->parent].first : 0;
    }
    return trees;
}

/* Whether `to` lies in the subtree of `from`. A task's `first` is also its first leaf's, so the order tells those
 * apart. */
static bool descends(const subtree *trees, uint32_t from, uint32_t to) {
    return trees[to].first - trees[from].first < trees[from].size && from <= to;
}

bool sw_dag_find_detours(sw_pool *pool, const sw_dag *dag, const sw_lists *pairs, bool **out_detours) {
    flood state = {.dag = dag};
    bool *detours;
    subtree *trees = grow_forest(pool, dag);
    if (trees == NULL || !SW_NEW(pool, detours, sw_lists_total(pairs)) || !SW_NEW(pool, state.reached, dag->count) ||
        !SW_NEW(pool, state.detoured, dag->count) || !SW_NEW(pool, state.visited, dag->count) ||
        !sw_index_set_init(pool, &state.frontier, dag->count)) {
        return false;
    }
    for (uint32_t from = 0; from < dag->count; from++) {
        uint32_t horizon = 0;
        for (uint32_t at = pairs->starts[from]; at < pairs->starts[from + 1]; at++) {
            uint32_t to = pairs->items[at];
            bool has_room = dag->levels[from] + 1 < dag->levels[to];
            detours[at] = has_room &&
                          (tick_after(dag->latest[from]) < tick_before(dag->earliest[to]) || descends(trees, from, to));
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
    sw_pool_free(pool, trees);
    *out_detours = detours;
    return true;
}

/* A task's predecessor to visit on its given turn. Under SW_BRANCH_DEEPEST the first turn is an extra one. */
static uint32_t branch(const sw_dag *dag, sw_branch_rule rule, uint32_t task, uint32_t turn) {
    sw_list earlier = sw_row(&dag->predecessors, task);
    if (rule == SW_BRANCH_DEEPEST && turn-- == 0) {
        return deepest(dag, earlier);
    }
    if (turn >= earlier.count) {
        return SW_NONE;
    }
    return earlier.items[rule == SW_BRANCH_REVERSED ? earlier.count - 1 - turn : turn];
}

bool sw_dag_depth_first(sw_pool *pool, const sw_dag *dag, sw_branch_rule rule, uint32_t *out_order) {
    uint32_t *turns; /* taken by each task; above 0 once it is on the stack */
    uint32_t *stack;
    if (!SW_NEW(pool, turns, dag->count) || !SW_NEW(pool, stack, dag->count)) {
        return false;
    }
    for (uint32_t sink = 0, done = 0; sink < dag->count; sink++) {
        uint32_t height = sw_row(&dag->successors, sink).count == 0;
        stack[0] = sink;
        while (height > 0) {
            uint32_t task = stack[height - 1];
            uint32_t earlier = branch(dag, rule, task, turns[task]++);
            if (earlier == SW_NONE) {
                out_order[done++] = task;
                height--;
            } else if (turns[earlier] == 0) {
                stack[height++] = earlier;
            }
        }
    }
    sw_pool_free(pool, turns);
    sw_pool_free(pool, stack);
    return true;
}
