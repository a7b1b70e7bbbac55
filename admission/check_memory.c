/* The three axes that compare the graphs' footprint with the device. */
#include "admission/judge.h"

/* A figure that is too low can show that memory is short, but never that it is enough. */
static void doubt_undersized(sw_judge *judge, uint64_t at_least, uint64_t offered) {
    for (size_t i = 0; i < judge->request->plan_count; i++) {
        const sw_graph_info *graph = sw_graph_get_info(sw_plan_graph(judge->request->plans[i]));
        if (graph->undersized_count == 0) {
            continue;
        }
        if (judge->finding.axis == SW_AXIS_MEMORY) {
            sw_judge_unproven(judge, sw_number(at_least), sw_number(offered),
                              sw_judge_text(judge, "the sizes of graph \"%s\" are too low: %s; give the whole graph",
                                            graph->properties.name, graph->undersized[0]));
        } else {
            sw_judge_note(judge, SW_VERDICT_UNCHECKED, sw_number(at_least), sw_number(offered),
                          "the sizes are too low");
        }
        return;
    }
}

static const char *describe_total(sw_judge *judge, const sw_total *total) {
    const char *reserve =
        total->reserve_bytes > 0 ? sw_judge_text(judge, ", with a reserve of %" PRIu64, total->reserve_bytes) : "";
    return sw_judge_text(judge, "a slot of %" PRIu64 " and buffers of %" PRIu64 "%s", total->slot_bytes,
                         total->bytes - total->slot_bytes - total->reserve_bytes, reserve);
}

void sw_check_memory(sw_judge *judge) {
    const sw_footprint *footprint = &judge->footprint;
    uint64_t required = SW_MAX(footprint->declared_bytes, footprint->total.bytes);
    uint64_t offered = judge->device->memory_bytes;
    const char *detail =
        required > footprint->total.bytes ? "as a graph declares" : describe_total(judge, &footprint->total);
    doubt_undersized(judge, required, offered);
    sw_judge_compare(judge, required, offered, detail, "memory_bytes", footprint->declared_bytes > 0);
}

void sw_check_largest_allocation(sw_judge *judge) {
    const sw_footprint *footprint = &judge->footprint;
    const char *detail = footprint->largest_buffer != NULL
                             ? sw_judge_text(judge, "buffer \"%s\"", footprint->largest_buffer)
                         : footprint->arena_is_largest ? "the arena"
                                                       : "the heap";
    doubt_undersized(judge, footprint->largest_bytes, judge->device->largest_allocation);
    sw_judge_compare(judge, footprint->largest_bytes, judge->device->largest_allocation, detail, "largest_allocation",
                     false);
}

void sw_check_host_memory(sw_judge *judge) {
    doubt_undersized(judge, judge->footprint.sealed_bytes, judge->device->host_memory_bytes);
    sw_judge_compare(judge, judge->footprint.sealed_bytes, judge->device->host_memory_bytes, "the sealed copies",
                     "host_memory_bytes", false);
}
