/* From a source of any format to its plan. */
#include "base/error.h"
#include "base/options.h"
#include "base/pool.h"
#include "slotwise/formats.h"

/* The graph has one buffer for each row, in their order. Adopting verifies the pins. */
static sw_status adopt_rows(sw_pool *scratch, const sw_lifetimes *rows, sw_graph *graph, const sw_plan_options *options,
                            sw_plan **out_plan, sw_error *error) {
    uint64_t *offsets;
    if (!SW_NEW(scratch, offsets, rows->count)) {
        return sw_fail_memory(error);
    }
    const sw_pack_options packing = {.struct_size = sizeof packing,
                                     .effort = options->effort,
                                     .alignment = options->alignment,
                                     .flags = SW_PACK_TRUST_PINS,
                                     .allocator = options->allocator,
                                     .progress = options->progress};
    sw_pack_result packed;
    SW_TRY(sw_pack(rows->items, rows->count, &packing, offsets, &packed, error));
    sw_placement *placements;
    if (!SW_NEW(scratch, placements, rows->count)) {
        return sw_fail_memory(error);
    }
    for (size_t i = 0; i < rows->count; i++) {
        placements[i] = (sw_placement){.offset = offsets[i], .shares = SW_NONE};
    }
    const sw_proposal proposal = {.struct_size = sizeof proposal,
                                  .placements = placements,
                                  .heap_bytes = packed.heap_bytes,
                                  .heap_lower_bound = packed.lower_bound};
    return sw_plan_adopt(graph, options, &proposal, out_plan, error);
}

sw_status sw_source_make_plan(const sw_source *source, const sw_bindings *bindings, const sw_plan_options *options,
                              sw_plan **out_plan, sw_error *error) {
    if (source == NULL || out_plan == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a source and a place for the plan are needed");
    }
    sw_plan_options chosen;
    SW_TRY(SW_READ_STRUCT(sw_plan_options, options, &chosen, error));
    chosen.struct_size = sizeof chosen;
    sw_graph *graph;
    SW_TRY(sw_source_graph(source, bindings, &graph, error));
    const sw_lifetimes *rows = sw_source_lifetimes(source);
    sw_pool scratch = sw_pool_make(chosen.allocator);
    sw_status status = rows != NULL && (chosen.flags & SW_PLAN_UNVERIFIED) == 0
                           ? adopt_rows(&scratch, rows, graph, &chosen, out_plan, error)
                           : sw_plan_create(graph, &chosen, out_plan, error);
    sw_pool_release(&scratch);
    sw_graph_release(graph);
    return status;
}
