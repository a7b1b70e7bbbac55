/* The plan's insides. */
#ifndef SW_SIZING_PLAN_H
#define SW_SIZING_PLAN_H

#include "graph/graph.h"
#include "slotwise/plan.h"

struct sw_plan {
    sw_pool pool;
    atomic_size_t references;
    sw_graph *graph;
    sw_plan_info info;
    sw_sizes sizes;
    uint32_t *positions; /* of each task in the order */
    sw_nodes nodes;      /* with the added edges and joins; their tasks are positions */
};

/* Chooses an order, offsets and edges. The proposal's arrays belong to `pool`. `options` is complete and valid. */
SW_MUST_USE sw_status sw_propose(const sw_graph *graph, const sw_plan_options *options, sw_pool *pool,
                                 sw_proposal *out_proposal, sw_error *error);

SW_MUST_USE sw_status sw_propose_curve(const sw_graph *graph, const sw_plan_options *options, sw_pool *pool,
                                       sw_heap_curve *out_curve, sw_error *error);

/* Fails with SW_DOES_NOT_FIT if the options limit the heap to less than the smallest that was found. */
SW_MUST_USE sw_status sw_check_heap_limit(const sw_plan_options *options, uint64_t heap_bytes, uint64_t lower_bound,
                                          sw_error *error);

/* Measures the image and the Definition frames by writing them nowhere. */
SW_MUST_USE sw_status sw_measure_regions(const sw_plan *plan, sw_sizes *sizes, sw_error *error);

#endif
