#include "graph/dag.h"

#include "base/checked.h"

enum { LONGEST_BRANCH = 32 };

uint32_t sw_dag_deepest(const sw_dag *dag, sw_list tasks) {
    uint32_t best = SW_NONE;
    SW_EACH (task, tasks) {
        best = best == SW_NONE || dag->levels[task] > dag->levels[best] ? task : best;
    }
    return best;
}

static void grow_forest(sw_dag *dag, uint32_t *parents) {
    sw_subtree *trees = dag->subtrees;
    uint32_t rooted = 0;
    for (uint32_t task = dag->count; task-- > 0;) {
        parents[task] = sw_dag_deepest(dag, sw_row(&dag->predecessors, task));
        uint32_t *siblings = parents[task] != SW_NONE ? &trees[parents[task]].size : &rooted;
        trees[task].first = *siblings;
        *siblings += ++trees[task].size;
    }
    for (uint32_t task = 0; task < dag->count; task++) {
        trees[task].first += parents[task] != SW_NONE ? trees[parents[task]].first : 0;
    }
}

static void find_ticks(sw_dag *dag, const uint32_t *parents) {
    uint32_t tip = dag->count - 1;
    while (tip != SW_NONE && dag->levels[tip] + 1 < dag->depth) {
        tip--;
    }
    for (; tip != SW_NONE; tip = parents[tip]) {
        dag->earliest[tip] = dag->latest[tip] = 2 * dag->levels[tip] + 1;
    }
    for (uint32_t task = 0; task < dag->count; task++) {
        SW_EACH (earlier, sw_row(&dag->predecessors, task)) {
            dag->earliest[task] = SW_MAX(dag->earliest[task], sw_tick_after(dag->earliest[earlier]));
        }
    }
    for (uint32_t task = dag->count; task-- > 0;) {
        dag->latest[task] = dag->latest[task] != 0 ? dag->latest[task] : 2 * dag->depth;
        SW_EACH (later, sw_row(&dag->successors, task)) {
            dag->latest[task] = SW_MIN(dag->latest[task], sw_tick_before(dag->latest[later]));
        }
    }
}

bool sw_dag_make(sw_pool *pool, const sw_lists *predecessors, sw_dag *out_dag) {
    sw_dag dag = {.count = predecessors->row_count, .predecessors = *predecessors};
    uint32_t *parents;
    if (!sw_lists_invert(pool, predecessors, dag.count, &dag.successors) || !SW_NEW(pool, dag.levels, dag.count) ||
        !SW_NEW(pool, dag.earliest, dag.count) || !SW_NEW(pool, dag.latest, dag.count) ||
        !SW_NEW(pool, dag.subtrees, dag.count) || !SW_NEW(pool, parents, dag.count)) {
        return false;
    }
    dag.depth = sw_earliest_levels(predecessors, dag.levels);
    grow_forest(&dag, parents);
    find_ticks(&dag, parents);
    sw_pool_free(pool, parents);
    *out_dag = dag;
    return true;
}

bool sw_dag_proves_order_past_branch(const sw_dag *dag, uint32_t from, uint32_t to) {
    for (uint32_t steps = 0; steps < LONGEST_BRANCH && from <= to; steps++) {
        if (sw_dag_proves_order(dag, from, to)) {
            return true;
        }
        sw_list later = sw_row(&dag->successors, from);
        from = later.count > 0 ? later.items[0] : SW_NONE;
    }
    return false;
}
