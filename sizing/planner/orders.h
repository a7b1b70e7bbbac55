/* Whole orders of the tasks, from which the searches start. Functions answer false when memory runs out. */
#ifndef SW_SIZING_PLANNER_ORDERS_H
#define SW_SIZING_PLANNER_ORDERS_H

#include "graph/dag.h"

/* The tasks by their times, which are below `count`; those of one time keep their declared order. */
SW_MUST_USE bool sw_order_by_time(sw_pool *pool, const uint32_t *times, uint32_t count, uint32_t *out_order);

typedef enum sw_branch_rule { SW_BRANCH_DECLARED, SW_BRANCH_REVERSED, SW_BRANCH_DEEPEST } sw_branch_rule;

/* An order that finishes one branch before it starts the next, and runs each task only when something needs it. */
SW_MUST_USE bool sw_order_depth_first(sw_pool *pool, const sw_dag *dag, sw_branch_rule rule, uint32_t *out_order);

#endif
