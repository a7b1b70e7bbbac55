/* Tasks and joins in one valid order, with the edges between them.
 *
 * A join runs nothing and takes no time. It stands between N nodes and M that wait for them all, in N + M edges. So a
 * node's level counts only the tasks before it, and a join has the level of the earliest task that may follow it. */
#ifndef SW_GRAPH_NODES_H
#define SW_GRAPH_NODES_H

#include "graph/lists.h"

/* Every edge leads to a higher node. Every join has a predecessor and a successor. */
typedef struct sw_nodes {
    sw_lists predecessors;
    uint32_t *tasks;   /* of each node, or SW_NONE for a join */
    uint32_t *of_task; /* each task's node */
} sw_nodes;

static inline uint32_t sw_node_count(const sw_nodes *nodes) {
    return nodes->predecessors.row_count;
}

/* The levels that a node takes: 1 for a task, and 0 for a join. If `tasks` is NULL, every node counts as a task. */
static inline uint32_t sw_node_height(const uint32_t *tasks, uint32_t node) {
    return tasks == NULL || tasks[node] != SW_NONE;
}

/* Fills `out_levels` with how many tasks come before each node on its longest chain, and returns the depth. */
uint32_t sw_earliest_levels(const sw_lists *predecessors, const uint32_t *tasks, uint32_t *out_levels);

/* Puts each join straight after the last task that it follows. In `waits`, which this overwrites, `from` waits for
 * `to`; joins are numbered on from the tasks, and each waits only for tasks and lower joins. If a task waits for one
 * that is not before it, `*out_backward` is that edge and no nodes are made; otherwise its ends are SW_NONE. False
 * when memory runs out. */
SW_MUST_USE bool sw_nodes_make(sw_pool *pool, sw_pool *scratch, sw_edges *waits, uint32_t task_count,
                               uint32_t join_count, sw_nodes *out_nodes, sw_edge *out_backward);

#endif
