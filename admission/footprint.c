/* The memory that the graphs of one slot need. */
#include "admission/judge.h"

/* A slot binds the caller's buffers by name, so graphs that name the same one share it, at its largest size. */
typedef struct named_buffers {
    sw_pool pool;
    sw_table by_name;
    SW_VECTOR(uint64_t) bytes;
} named_buffers;

static sw_status add_bytes(uint64_t *sum, uint64_t bytes, sw_error *error) {
    if (!sw_checked_add(*sum, bytes, sum) || *sum == SW_UNKNOWN) {
        return sw_fail(error, SW_CAPACITY_EXCEEDED, "the memory that the graphs require overflows 64 bits");
    }
    return SW_OK;
}

static sw_status add_buffer(named_buffers *seen, const sw_buffer *buffer, sw_footprint *footprint, sw_error *error) {
    /* A constant that has another size in another graph has other values too, so both are needed. */
    const char *key = buffer->kind == SW_BUFFER_FOLDED
                          ? sw_pool_format(&seen->pool, "%s\n%" PRIu64, buffer->name, buffer->bytes)
                          : buffer->name;
    uint32_t next = (uint32_t)seen->bytes.count;
    uint32_t index = key != NULL ? sw_table_add_name(&seen->pool, &seen->by_name, key, next) : SW_NONE;
    if (index == SW_NONE || (index == next && !SW_PUSH(&seen->pool, &seen->bytes, 0))) {
        return sw_fail_memory(error);
    }
    if (buffer->bytes > footprint->largest_bytes) {
        footprint->largest_bytes = buffer->bytes;
        footprint->largest_buffer = buffer->name;
    }
    uint64_t counted = seen->bytes.items[index];
    seen->bytes.items[index] = SW_MAX(counted, buffer->bytes);
    return add_bytes(&footprint->buffer_bytes, seen->bytes.items[index] - counted, error);
}

static sw_status add_graph(named_buffers *seen, const sw_graph *graph, sw_footprint *footprint, sw_error *error) {
    const sw_graph_info *info = sw_graph_get_info(graph);
    footprint->declared_bytes = SW_MAX(footprint->declared_bytes, info->properties.memory_bytes);
    for (uint32_t i = 0; i < info->external_count; i++) {
        SW_TRY(add_buffer(seen, sw_graph_buffer(graph, info->externals[i]), footprint, error));
    }
    /* A weight is the caller's even if only folding reads it. */
    for (uint32_t i = 0; i < info->buffer_count; i++) {
        const sw_buffer *buffer = sw_graph_buffer(graph, i);
        if (buffer->kind == SW_BUFFER_WEIGHT) {
            SW_TRY(add_buffer(seen, buffer, footprint, error));
        }
    }
    return SW_OK;
}

static sw_status measure(const sw_admission_request *request, named_buffers *seen, sw_footprint *footprint,
                         sw_error *error) {
    sw_sizes *sizes;
    if (!SW_NEW(&seen->pool, sizes, request->plan_count)) {
        return sw_fail_memory(error);
    }
    for (size_t i = 0; i < request->plan_count; i++) {
        SW_TRY(sw_plan_sizes(request->plans[i], &sizes[i]));
    }
    sw_layout layout;
    SW_TRY(sw_layout_aggregate(sizes, request->plan_count, &layout, error));
    *footprint = (sw_footprint){.slot_bytes = layout.total_bytes,
                                .total_bytes = layout.total_bytes,
                                .largest_bytes = SW_MAX(layout.heap_bytes, layout.arena_bytes),
                                .arena_is_largest = layout.arena_bytes > layout.heap_bytes};
    for (size_t i = 0; i < request->plan_count; i++) {
        SW_TRY(add_bytes(&footprint->sealed_bytes, sw_plan_get_info(request->plans[i])->sealed_bytes, error));
        SW_TRY(add_graph(seen, sw_plan_graph(request->plans[i]), footprint, error));
    }
    return add_bytes(&footprint->total_bytes, footprint->buffer_bytes, error);
}

sw_status sw_measure_footprint(const sw_admission_request *request, sw_footprint *out_footprint, sw_error *error) {
    named_buffers seen = {.pool = sw_pool_make(request->allocator)};
    sw_status status = measure(request, &seen, out_footprint, error);
    sw_pool_release(&seen.pool);
    return status;
}
