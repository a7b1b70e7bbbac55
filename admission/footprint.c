/* What admission compares of the graphs' memory. The total is the deployment's. */
#include "admission/judge.h"

static sw_status read_deployment(const sw_deployment_info *info, sw_footprint *footprint, sw_error *error) {
    const sw_layout *layout = &info->layout;
    *footprint = (sw_footprint){.total = info->total,
                                .largest_bytes = SW_MAX(layout->heap_bytes, layout->arena_bytes),
                                .arena_is_largest = layout->arena_bytes > layout->heap_bytes};
    for (uint32_t i = 0; i < info->allocation_count; i++) {
        if (info->allocations[i].bytes > footprint->largest_bytes) {
            footprint->largest_bytes = info->allocations[i].bytes;
            footprint->largest_buffer = info->allocations[i].buffer->name;
        }
    }
    for (uint32_t i = 0; i < info->plan_count; i++) {
        const sw_plan *plan = info->plans[i].plan;
        uint64_t declared = sw_graph_get_info(sw_plan_graph(plan))->properties.memory_bytes;
        footprint->declared_bytes = SW_MAX(footprint->declared_bytes, declared);
        if (!sw_checked_add(footprint->sealed_bytes, sw_plan_get_info(plan)->sealed_bytes, &footprint->sealed_bytes)) {
            return sw_fail(error, SW_CAPACITY_EXCEEDED, "the sealed copies overflow 64 bits");
        }
    }
    return SW_OK;
}

sw_status sw_measure_footprint(const sw_admission_request *request, sw_footprint *out_footprint, sw_error *error) {
    const sw_deployment_options options = {
        .struct_size = sizeof options, .reserve_bytes = request->reserve_bytes, .allocator = request->allocator};
    sw_deployment *deployment;
    SW_TRY(sw_deployment_create(request->plans, request->plan_count, &options, &deployment, error));
    sw_status status = read_deployment(sw_deployment_get_info(deployment), out_footprint, error);
    sw_deployment_release(deployment);
    return status;
}
