/* What the planner knows of a graph before it picks an order.
 *
 * A *value* is a temp together with its views. A *storage* (lifetimes.h) is a run of values that overwrite one another
 * in place, and is what gets an offset.
 *
 * The planners number tasks as the graph's nodes (graph/nodes.h), so a join is to them a task that uses nothing and has
 * no height. Only the proposal goes back to the graph's task indices. */
#ifndef SW_SIZING_PLANNER_PROBLEM_H
#define SW_SIZING_PLANNER_PROBLEM_H

#include "base/checked.h"
#include "graph/dag.h"
#include "graph/graph.h"
#include "slotwise/plan.h"

typedef struct sw_value {
    uint32_t buffer;
    bool pinned;
    uint64_t bytes; /* rounded up */
    uint64_t alignment;
} sw_value;

/* A kernel's permission, to be taken if the task turns out to be the input's last user. */
typedef struct sw_overwrite {
    uint32_t task;
    uint32_t output; /* values */
    uint32_t input;
    uint32_t input_buffer;
} sw_overwrite;

/* The same for an output that must start `distance` below the input, which is rounded up. */
typedef struct sw_overlap {
    uint32_t task;
    uint32_t output;
    uint32_t input;
    uint64_t distance;
} sw_overlap;

typedef struct sw_planning {
    const sw_graph *graph;
    const sw_plan_options *options;
    sw_pool *pool;
    sw_error *error;
    uint64_t pinned_end; /* no heap is smaller */
    sw_dag dag;
    uint32_t *viewed;   /* for each buffer, the one that it is a view of, or SW_NONE */
    uint32_t *value_of; /* for each buffer; SW_NONE if it takes no heap */
    sw_value *values;
    uint32_t value_count;
    sw_lists users;  /* of each value */
    sw_lists used;   /* the values of each node */
    sw_lists firsts; /* those users that may run first; each of the others follows one of them */
    sw_lists lasts;
    SW_VECTOR(sw_overwrite) overwrites;
    SW_VECTOR(sw_overlap) overlaps; /* only in the problem that overlaps.h makes */
    bool promises_overlap;
    uint64_t pinned_bytes;
    bool has_views;
    struct sw_planning *weaker; /* once it has been made */
} sw_planning;

/* Fills in everything after `pinned_end`. False when memory runs out, here and below. */
SW_MUST_USE bool sw_analyse_graph(sw_planning *problem);

/* Whether the promise of the task's `output` can be used for `input`, one of its sources. */
bool sw_may_overwrite(const sw_planning *problem, const sw_task *task, const sw_arg *output, const sw_arg *input);

/* The same graph without overwrites or, if it has none, without views. NULL if it has neither. */
SW_MUST_USE bool sw_weaken_aliasing(sw_planning *problem, sw_planning **out_weaker);

/* No heap is smaller in which so many bytes are live at once. Pins may share bytes where the planner would not. */
static inline uint64_t sw_least_heap(const sw_planning *problem, uint64_t live_bytes) {
    return SW_MAX(live_bytes - SW_MIN(live_bytes, problem->pinned_bytes), problem->pinned_end);
}

#endif
