/* A slot's heap is as large as its largest plan's, so the other plans may as well use all of it. */
#include "base/checked.h"
#include "workload/workload.h"

static uint64_t heap_of(const sw_plan *plan) {
    sw_sizes sizes;
    return sw_plan_sizes(plan, &sizes) == SW_OK ? sizes.heap_bytes : 0;
}

/* The same plan, with a heap of the options' limit. */
static sw_status fill_limit(const sw_plan *plan, const sw_plan_options *options, sw_plan **out_plan, sw_error *error) {
    const sw_plan_info *info = sw_plan_get_info(plan);
    const sw_proposal proposal = {.struct_size = sizeof proposal,
                                  .added_edge_count = info->added_edge_count,
                                  .added_edges = info->added_edges,
                                  .order = info->order,
                                  .placements = info->placements,
                                  .heap_bytes = options->heap_limit,
                                  .heap_lower_bound = info->heap_lower_bound};
    return sw_plan_adopt(sw_plan_graph(plan), options, &proposal, out_plan, error);
}

/* Replaces the plan if a shallower one lies within `heap_bytes`. A plan that `sets_size` keeps that heap. */
static sw_status use_room(const sw_plan_options *planning, uint64_t heap_bytes, bool sets_size, sw_plan **plan,
                          sw_error *error) {
    const sw_plan_info *info = sw_plan_get_info(*plan);
    sw_graph *graph = sw_plan_graph(*plan);
    if (info->planned_depth == sw_graph_get_info(graph)->depth) {
        return SW_OK;
    }
    sw_plan_options options = *planning;
    sw_keep_options(info, SW_KEEP_PLAN, &options);
    options.flags |= SW_PLAN_LIMIT_HEAP;
    options.heap_limit = heap_bytes;
    sw_plan *other = NULL;
    sw_status status = sw_plan_create(graph, &options, &other, error);
    if (status == SW_OK && sw_plan_get_info(other)->planned_depth < info->planned_depth) {
        sw_plan *chosen = other;
        if (sets_size && heap_of(other) < heap_bytes) {
            status = fill_limit(other, &options, &chosen, error);
        } else {
            sw_plan_retain(chosen);
        }
        if (status == SW_OK) {
            sw_plan_release(*plan);
            *plan = chosen;
        }
    }
    sw_plan_release(other);
    /* A plan that was made elsewhere may be smaller than any that the planner finds. */
    return status == SW_DOES_NOT_FIT ? SW_OK : status;
}

sw_status sw_share_heap(const sw_workload *workload, const sw_member *members, sw_plan **plans, size_t count,
                        sw_error *error) {
    size_t largest = 0;
    for (size_t i = 0; i < count; i++) {
        largest = heap_of(plans[i]) > heap_of(plans[largest]) ? i : largest;
    }
    uint64_t heap_bytes = heap_of(plans[largest]);
    for (size_t i = 0; i < count; i++) {
        SW_TRY(sw_blame_member(&members[i], use_room(&workload->planning, heap_bytes, i == largest, &plans[i], error),
                               error));
    }
    return SW_OK;
}
