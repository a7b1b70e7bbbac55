/* The planner's steps. Those that answer a bool answer false when memory runs out. */
#ifndef SW_SIZING_PLANNER_PLANNER_H
#define SW_SIZING_PLANNER_PLANNER_H

#include "sizing/planner/lifetimes.h"

/* A plan in the making. */
typedef struct sw_draft {
    sw_liveness lifetimes;
    uint32_t *order;   /* of the nodes */
    uint64_t *offsets; /* for each storage */
    uint64_t heap_bytes;
    uint64_t lower_bound;
    sw_edges added_edges; /* between tasks' nodes and added joins, which are numbered on from the last node */
} sw_draft;

/* Each task's position in the order with the lowest peak found. `trial` is overwritten. */
SW_MUST_USE bool sw_choose_positions(const sw_planning *problem, sw_liveness *trial, uint32_t *out_positions);

/* Each task's level, below the graph's depth, with the lowest peak found. `trial` is overwritten. */
SW_MUST_USE bool sw_choose_levels(const sw_planning *problem, sw_liveness *trial, uint32_t *out_levels);
/* Lowers the peak of given levels by moving single storages off it. */
SW_MUST_USE bool sw_improve_levels(const sw_planning *problem, sw_liveness *trial, uint32_t *levels);
void sw_latest_levels(const sw_dag *dag, uint32_t *out_levels);

/* The tasks by their times, which are below `count`; those of one time keep their declared order. */
SW_MUST_USE bool sw_order_by_time(sw_pool *pool, const uint32_t *times, uint32_t count, uint32_t *out_order);

typedef enum sw_branch_rule { SW_BRANCH_DECLARED, SW_BRANCH_REVERSED, SW_BRANCH_DEEPEST } sw_branch_rule;

/* An order that finishes one branch before it starts the next, and runs each task only when something needs it. */
SW_MUST_USE bool sw_order_depth_first(sw_pool *pool, const sw_dag *dag, sw_branch_rule rule, uint32_t *out_order);

/* For each entry of `pairs` (row to item), whether a path through at least one other node links them. The answers are
 * in the order of the items. */
SW_MUST_USE bool sw_find_detours(sw_pool *pool, const sw_dag *dag, const sw_lists *pairs, bool **out_detours);

/* Adds the edges that make the draft's reuse safe, each from an earlier time to a later one, and none that others
 * imply. Fails with SW_LIMIT_EXCEEDED if many users of one time hand over to many of the next. */
SW_MUST_USE sw_status sw_order_reuse(const sw_planning *problem, sw_draft *draft);

/* Drops the permissions to overwrite that would need an edge. */
SW_MUST_USE bool sw_keep_ordered_overwrites(sw_planning *problem);

/* Fills in offsets that are safe with no edge added, and their bound. */
SW_MUST_USE sw_status sw_place_in_parallel(const sw_planning *problem, sw_draft *draft);

#endif
