#include "devices/witness/buffers.h"

#include "base/checked.h"
#include "graph/constant.h"
#include "slotwise/limits.h"

enum { BUFFER_ALIGNMENT = 256, PAYLOAD_BUFFERS = SW_MAX_PAYLOAD_VALUES - SW_MAX_SCALARS };

static bool add_buffer(sw_pool *pool, sw_buffer_block *block, const sw_buffer *buffer, uint32_t *payload_count) {
    uint32_t index =
        sw_table_add_number(pool, &block->by_key, sw_named_constant_key(buffer), (uint32_t)block->buffers.count);
    if (index == block->buffers.count) {
        bool in_payload =
            (buffer->kind == SW_BUFFER_INPUT || buffer->kind == SW_BUFFER_OUTPUT) && *payload_count < PAYLOAD_BUFFERS;
        *payload_count += in_payload;
        return SW_PUSH(pool, &block->buffers, (sw_named_buffer){buffer, buffer->bytes, 0, in_payload});
    }
    if (index != SW_NONE) {
        block->buffers.items[index].bytes = SW_MAX(block->buffers.items[index].bytes, buffer->bytes);
    }
    return index != SW_NONE;
}

sw_status sw_buffer_block_bind(sw_pool *pool, sw_device *device, sw_slot *slot, sw_plan *const *plans,
                               size_t plan_count, sw_buffer_block *block, sw_error *error) {
    uint32_t payload_count = 0;
    for (size_t plan = 0; plan < plan_count; plan++) {
        const sw_graph *graph = sw_plan_graph(plans[plan]);
        const sw_graph_info *info = sw_graph_get_info(graph);
        for (uint32_t i = 0; i < info->external_count; i++) {
            if (!add_buffer(pool, block, sw_graph_buffer(graph, info->externals[i]), &payload_count)) {
                return sw_fail_memory(error);
            }
        }
    }
    uint64_t end = 0;
    for (size_t i = 0; i < block->buffers.count; i++) {
        sw_named_buffer *buffer = &block->buffers.items[i];
        if (!sw_checked_align(end, BUFFER_ALIGNMENT, &buffer->offset) ||
            !sw_checked_add(buffer->offset, buffer->bytes, &end)) {
            return sw_fail(error, SW_CAPACITY_EXCEEDED, "the caller's buffers overflow 64 bits at \"%s\"",
                           buffer->buffer->name);
        }
    }
    sw_status status = sw_device_allocate(device, end, BUFFER_ALIGNMENT, SW_MEMORY_SPARSE, &block->address, error);
    if (status != SW_OK) {
        sw_error_prefix(error, "the caller's buffers");
    }
    for (size_t i = 0; status == SW_OK && i < block->buffers.count; i++) {
        const sw_named_buffer *buffer = &block->buffers.items[i];
        if (!buffer->in_payload) {
            status = sw_slot_bind_buffer(slot, buffer->buffer, (uint8_t *)block->address + buffer->offset,
                                         buffer->bytes, error);
        }
    }
    return status;
}

sw_status sw_buffer_block_args(sw_pool *pool, const sw_buffer_block *block, const sw_graph *graph,
                               sw_launch_args *out_args, uint64_t **out_offsets, sw_error *error) {
    const sw_graph_info *info = sw_graph_get_info(graph);
    sw_tensor *tensors;
    sw_scalar_value *scalars;
    uint64_t *offsets;
    if (!SW_NEW(pool, tensors, PAYLOAD_BUFFERS) || !SW_NEW(pool, scalars, info->scalar_count) ||
        !SW_NEW(pool, offsets, info->external_count)) {
        return sw_fail_memory(error);
    }
    uint32_t count = 0;
    for (uint32_t i = 0; i < info->external_count; i++) {
        const sw_buffer *own = sw_graph_buffer(graph, info->externals[i]);
        const sw_named_buffer *buffer =
            &block->buffers.items[sw_table_find_number(&block->by_key, sw_named_constant_key(own))];
        offsets[i] = buffer->offset;
        if (buffer->in_payload) {
            tensors[count++] = (sw_tensor){own->name, (uint8_t *)block->address + buffer->offset, buffer->bytes};
        }
    }
    *out_args = (sw_launch_args){sizeof *out_args, count, tensors, scalars, info->scalar_count};
    *out_offsets = offsets;
    return SW_OK;
}
