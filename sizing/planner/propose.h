/* The planner, as the rest of the library sees it. */
#ifndef SW_SIZING_PLANNER_PROPOSE_H
#define SW_SIZING_PLANNER_PROPOSE_H

#include "graph/graph.h"
#include "slotwise/plan.h"

/* Chooses an order, offsets and edges. The proposal's arrays belong to `pool`. `options` is complete and valid. */
SW_MUST_USE sw_status sw_propose(const sw_graph *graph, const sw_plan_options *options, sw_pool *pool,
                                 sw_proposal *out_proposal, sw_error *error);

SW_MUST_USE sw_status sw_propose_curve(const sw_graph *graph, const sw_plan_options *options, sw_pool *pool,
                                       sw_heap_curve *out_curve, sw_error *error);

/* Fails with SW_DOES_NOT_FIT if the options limit the heap to less than the smallest that was found. */
SW_MUST_USE sw_status sw_check_heap_limit(const sw_plan_options *options, uint64_t heap_bytes, uint64_t lower_bound,
                                          sw_error *error);

#endif
