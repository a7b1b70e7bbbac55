/* Labels that prove, in constant time, that one node (nodes.h) happens before another. In real graphs they settle
 * nearly every distant pair. Every edge leads to a higher index. */
#ifndef SW_GRAPH_DAG_H
#define SW_GRAPH_DAG_H

#include "graph/nodes.h"

/* In the forest in which each node hangs from its deepest predecessor, a node and all below it are numbered
 * [first, first + size). */
typedef struct sw_subtree {
    uint32_t first;
    uint32_t size;
} sw_subtree;

/* The spine is one longest chain; its node N runs at tick 2N + 1. Any node runs within the ticks [earliest, latest], so
 * `latest[a] < earliest[b]` proves that a happens before b. */
typedef struct sw_dag {
    uint32_t count; /* of nodes, joins included */
    uint32_t join_count;
    uint32_t depth;        /* in tasks */
    const uint32_t *tasks; /* as in sw_nodes, or NULL if there is no join */
    sw_lists predecessors;
    sw_lists successors;
    uint32_t *levels; /* the earliest of each node */
    uint32_t *earliest;
    uint32_t *latest;
    sw_subtree *subtrees;
} sw_dag;

/* Borrows `predecessors` and `tasks`. If that is NULL, every node counts as a task. False when memory runs out. */
SW_MUST_USE bool sw_dag_make(sw_pool *pool, const sw_lists *predecessors, const uint32_t *tasks, sw_dag *out_dag);

/* 1 for a task, and 0 for a join. Over any edge, `levels[to] >= levels[from] + sw_dag_height(dag, from)`. */
static inline uint32_t sw_dag_height(const sw_dag *dag, uint32_t node) {
    return sw_node_height(dag->tasks, node);
}

/* The first of the nodes that end at the highest level, or SW_NONE if there are none. */
uint32_t sw_dag_deepest(const sw_dag *dag, sw_list nodes);

/* The ticks between which a node's neighbours must run. */
static inline uint32_t sw_tick_after(uint32_t tick) {
    return (tick + 1) & ~1U;
}

static inline uint32_t sw_tick_before(uint32_t tick) {
    return tick & ~1U;
}

/* Whether `to` is `from`, or lies below it in the forest. A node's `first` is also its first leaf's, so the order tells
 * those apart. */
static inline bool sw_dag_descends(const sw_dag *dag, uint32_t from, uint32_t to) {
    return dag->subtrees[to].first - dag->subtrees[from].first < dag->subtrees[from].size && from <= to;
}

/* True only if `from` is `to` or happens before it. False proves nothing. */
static inline bool sw_dag_proves_order(const sw_dag *dag, uint32_t from, uint32_t to) {
    return dag->latest[from] < dag->earliest[to] || sw_dag_descends(dag, from, to);
}

#endif
