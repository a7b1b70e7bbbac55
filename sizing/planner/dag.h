/* Which tasks are ordered before which. Every edge leads to a higher index. */
#ifndef SW_SIZING_PLANNER_DAG_H
#define SW_SIZING_PLANNER_DAG_H

#include "graph/lists.h"

/* The spine is one longest chain; its task N runs at tick 2N + 1. Any task runs within the ticks [earliest, latest], so
 * `latest[a] < earliest[b]` proves that a happens before b. In real graphs that settles nearly every distant pair. */
typedef struct sw_dag {
    uint32_t count;
    uint32_t depth;
    sw_lists predecessors;
    sw_lists successors;
    uint32_t *levels; /* the earliest of each task */
    uint32_t *earliest;
    uint32_t *latest;
} sw_dag;

/* These answer false when memory runs out. */

/* Borrows `predecessors`. */
SW_MUST_USE bool sw_dag_make(sw_pool *pool, const sw_lists *predecessors, sw_dag *out_dag);

/* For each entry of `pairs` (row to item), whether a path through at least one other task joins them. The answers are
 * in the order of the items. */
SW_MUST_USE bool sw_dag_find_detours(sw_pool *pool, const sw_dag *dag, const sw_lists *pairs, bool **out_detours);

typedef enum sw_branch_rule { SW_BRANCH_DECLARED, SW_BRANCH_REVERSED, SW_BRANCH_DEEPEST } sw_branch_rule;

/* An order that finishes one branch before it starts the next, and runs each task only when something needs it. */
SW_MUST_USE bool sw_dag_depth_first(sw_pool *pool, const sw_dag *dag, sw_branch_rule rule, uint32_t *out_order);

#endif
