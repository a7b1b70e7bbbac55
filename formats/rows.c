/* The graph and the plan of a source that has lifetimes. The graph has lost the rows' own times, which guide the
 * search, so the plan takes the offsets that sw_source_pack finds for the rows. */
#include "formats/rows.h"

#include "formats/csv/csv.h"

sw_status sw_graph_of_rows(const sw_source *source, const sw_bindings *bindings, sw_graph **out_graph,
                           sw_error *error) {
    (void)bindings;
    sw_builder *builder;
    SW_TRY(sw_builder_create(&source->pool.allocator, &builder, error));
    sw_pool scratch = sw_pool_make(&source->pool.allocator);
    sw_status status = sw_chain_lifetimes(&(sw_reading){&scratch, source->graph_name, &source->warnings, error},
                                          source->lifetimes, builder);
    sw_pool_release(&scratch);
    if (status == SW_OK) {
        status = sw_builder_finish(builder, out_graph, error);
    }
    sw_builder_destroy(builder);
    return status;
}

/* The graph has one buffer for each row, in their order. */
static sw_status adopt_rows(sw_pool *scratch, const sw_source *source, sw_graph *graph, const sw_plan_options *options,
                            sw_plan **out_plan, sw_error *error) {
    size_t count = source->lifetimes->count;
    uint64_t *offsets;
    if (!SW_NEW(scratch, offsets, count)) {
        return sw_fail_memory(error);
    }
    const sw_pack_options packing = {.struct_size = sizeof packing,
                                     .effort = options->effort,
                                     .alignment = options->alignment,
                                     .flags = (options->flags & SW_PLAN_UNVERIFIED) != 0 ? SW_PACK_TRUST_PINS : 0U,
                                     .allocator = options->allocator,
                                     .progress = options->progress};
    sw_pack_result packed;
    SW_TRY(sw_source_pack(source, &packing, offsets, &packed, error));
    sw_placement *placements;
    if (!SW_NEW(scratch, placements, count)) {
        return sw_fail_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        placements[i] = (sw_placement){.offset = offsets[i], .shares = SW_NONE};
    }
    const sw_proposal proposal = {.struct_size = sizeof proposal,
                                  .placements = placements,
                                  .heap_bytes = packed.heap_bytes,
                                  .heap_lower_bound = packed.lower_bound};
    return sw_plan_adopt(graph, options, &proposal, out_plan, error);
}

sw_status sw_plan_of_rows(const sw_source *source, sw_graph *graph, const sw_plan_options *options, sw_plan **out_plan,
                          sw_error *error) {
    sw_pool scratch = sw_pool_make(options->allocator);
    sw_status status = adopt_rows(&scratch, source, graph, options, out_plan, error);
    sw_pool_release(&scratch);
    return status;
}
