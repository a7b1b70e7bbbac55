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

/* Measures the image and the Definition frames by writing them nowhere. */
SW_MUST_USE sw_status sw_measure_regions(const sw_plan *plan, sw_sizes *sizes, sw_error *error);

#endif
