#include "graph/dag.h"

#include "base/checked.h"

uint32_t sw_dag_deepest(const sw_dag *dag, sw_list nodes) {
    uint32_t best = SW_NONE;
    uint32_t highest = 0;
    SW_EACH (node, nodes) {
        uint32_t end = dag->levels[node] + sw_dag_height(dag, node);
        best = end > highest ? node : best;
        highest = SW_MAX(highest, end);
    }
    return best;
}

static void grow_forest(sw_dag *dag, uint32_t *parents) {
    sw_subtree *trees = dag->subtrees;
    uint32_t rooted = 0;
    for (uint32_t node = dag->count; node-- > 0;) {
        parents[node] = sw_dag_deepest(dag, sw_row(&dag->predecessors, node));
        uint32_t *siblings = parents[node] != SW_NONE ? &trees[parents[node]].size : &rooted;
        trees[node].first = *siblings;
        *siblings += ++trees[node].size;
    }
    for (uint32_t node = 0; node < dag->count; node++) {
        trees[node].first += parents[node] != SW_NONE ? trees[parents[node]].first : 0;
    }
}

static void find_ticks(sw_dag *dag, const uint32_t *parents) {
    uint32_t tip = dag->count - 1;
    while (tip != SW_NONE && dag->levels[tip] + 1 < dag->depth) {
        tip--;
    }
    uint32_t length = 0;
    for (uint32_t node = tip; node != SW_NONE; node = parents[node]) {
        length++;
    }
    for (uint32_t rest = length; tip != SW_NONE; tip = parents[tip]) {
        dag->earliest[tip] = dag->latest[tip] = 2 * --rest + 1;
    }
    for (uint32_t node = 0; node < dag->count; node++) {
        SW_EACH (earlier, sw_row(&dag->predecessors, node)) {
            dag->earliest[node] = SW_MAX(dag->earliest[node], sw_tick_after(dag->earliest[earlier]));
        }
    }
    for (uint32_t node = dag->count; node-- > 0;) {
        dag->latest[node] = dag->latest[node] != 0 ? dag->latest[node] : 2 * length;
        SW_EACH (later, sw_row(&dag->successors, node)) {
            dag->latest[node] = SW_MIN(dag->latest[node], sw_tick_before(dag->latest[later]));
        }
    }
}

bool sw_dag_make(sw_pool *pool, const sw_lists *predecessors, const uint32_t *tasks, sw_dag *out_dag) {
    sw_dag dag = {.count = predecessors->row_count, .predecessors = *predecessors};
    uint32_t *parents;
    if (!sw_lists_invert(pool, predecessors, dag.count, &dag.successors) || !SW_NEW(pool, dag.levels, dag.count) ||
        !SW_NEW(pool, dag.earliest, dag.count) || !SW_NEW(pool, dag.latest, dag.count) ||
        !SW_NEW(pool, dag.subtrees, dag.count) || !SW_NEW(pool, parents, dag.count)) {
        return false;
    }
    for (uint32_t node = 0; node < dag.count; node++) {
        dag.join_count += 1 - sw_node_height(tasks, node);
    }
    dag.tasks = dag.join_count > 0 ? tasks : NULL;
    dag.depth = sw_earliest_levels(predecessors, dag.tasks, dag.levels);
    grow_forest(&dag, parents);
    find_ticks(&dag, parents);
    sw_pool_free(pool, parents);
    *out_dag = dag;
    return true;
}
