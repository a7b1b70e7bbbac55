/* Turns a plan into what a device executes. */
#include "base/checked.h"
#include "runtime/slot.h"

/* Says which task would be the first to run off the end of the heap, if one would. */
static bool explain_short_heap(const sw_plan *plan, uint64_t heap_bytes, sw_error *error) {
    const sw_graph *graph = sw_plan_graph(plan);
    const sw_plan_info *info = sw_plan_get_info(plan);
    for (uint32_t index = 0; index < sw_graph_get_info(graph)->buffer_count; index++) {
        const sw_placement *placement = &info->placements[index];
        const sw_buffer *buffer = sw_graph_buffer(graph, index);
        bool in_heap = sw_graph_buffer(graph, placement->storage)->kind == SW_BUFFER_TEMP && placement->upper > 0;
        if (in_heap && buffer->bytes > 0 &&
            (placement->offset > heap_bytes || buffer->bytes > heap_bytes - placement->offset)) {
            sw_error_set(error, SW_CAPACITY_EXCEEDED,
                         "task \"%s\" uses buffer \"%s\", %" PRIu64 " bytes at %" PRIu64 ", but the heap has %" PRIu64,
                         sw_graph_task(graph, info->order[placement->lower])->name, buffer->name, buffer->bytes,
                         placement->offset, heap_bytes);
            return true;
        }
    }
    return false;
}

static sw_status check_fit(const sw_slot *slot, const sw_plan *plan, const sw_sizes *sizes, sw_error *error) {
    /* The verifier has shown that a plan stays within its own heap, unless it was skipped. */
    bool unverified = sw_plan_get_info(plan)->flags & SW_PLAN_UNVERIFIED;
    uint64_t heap_bytes = slot->layout.heap_bytes < sizes->heap_bytes ? slot->layout.heap_bytes : sizes->heap_bytes;
    if ((unverified || heap_bytes < sizes->heap_bytes) && explain_short_heap(plan, heap_bytes, error)) {
        return SW_CAPACITY_EXCEEDED;
    }
    return sw_layout_admits(&slot->layout, sizes, error);
}

static sw_status seal_regions(sw_record *record, const sw_sizes *sizes, sw_error *error) {
    sw_executable *executable = &record->executable;
    uint8_t *image;
    uint8_t *definitions;
    if (!SW_NEW(&record->pool, image, sizes->image_bytes) ||
        !SW_NEW(&record->pool, definitions, sizes->definition_bytes)) {
        return sw_fail_memory(error);
    }
    executable->image_bytes = sizes->image_bytes;
    executable->definition_bytes = sizes->definition_bytes;
    SW_TRY(sw_plan_write_regions(record->plan, image, sizes->image_bytes, definitions, sizes->definition_bytes, error));
    return sw_regions_open(image, sizes->image_bytes, definitions, sizes->definition_bytes, &executable->regions,
                           error);
}

static sw_status list_uses(const sw_slot *slot, sw_record *record, sw_error *error) {
    const sw_graph *graph = sw_plan_graph(record->plan);
    const sw_graph_info *info = record->info;
    bool *written;
    if (!SW_NEW(&record->pool, record->uses, info->external_count) ||
        !SW_NEW(&record->pool, written, info->buffer_count)) {
        return sw_fail_memory(error);
    }
    for (uint32_t index = 0; index < info->task_count; index++) {
        const sw_task *task = sw_graph_task(graph, index);
        for (uint32_t i = 0; i < task->arg_count; i++) {
            if (task->args[i].kind == SW_ARG_OUT || task->args[i].kind == SW_ARG_INOUT) {
                written[task->args[i].index] = true;
            }
        }
    }
    for (uint32_t i = 0; i < info->external_count; i++) {
        const sw_buffer *buffer = sw_graph_buffer(graph, info->externals[i]);
        record->uses[i] = (sw_use){.buffer = buffer,
                                   .graph_name = info->properties.name,
                                   .generation = record->executable.generation,
                                   .written = written[info->externals[i]] || buffer->kind == SW_BUFFER_OUTPUT,
                                   .binding = sw_binding_table_find(&slot->bindings, buffer)};
    }
    sw_pool_free(&record->pool, written);
    return SW_OK;
}

static sw_status add_to_payload(sw_record *record, const sw_use *use, sw_external *out_external, sw_error *error) {
    const sw_buffer *buffer = use->buffer;
    uint32_t index = record->executable.tensor_count;
    if (index + record->info->scalar_count >= SW_MAX_PAYLOAD_VALUES) {
        return sw_fail(error, SW_LIMIT_EXCEEDED,
                       "a launch carries at most %u buffers and scalars, so bind more before registering; \"%s\" is "
                       "the first that has no room",
                       SW_MAX_PAYLOAD_VALUES, buffer->name);
    }
    if (sw_table_add_name(&record->pool, &record->tensor_names, buffer->name, index) == SW_NONE) {
        return sw_fail_memory(error);
    }
    record->payload[record->executable.tensor_count++] =
        (sw_payload_buffer){buffer->name, buffer->bytes, use->written, .use = use};
    if (buffer->bytes > 0) {
        record->order[record->ordered_count++] = (uint16_t)index;
    }
    *out_external = (sw_external){.tensor = index};
    return SW_OK;
}

static sw_status resolve_externals(const sw_slot *slot, sw_record *record, sw_error *error) {
    const sw_graph_info *info = record->info;
    sw_external *externals;
    if (!SW_NEW(&record->pool, externals, info->external_count) ||
        !SW_NEW(&record->pool, record->payload, SW_MIN(info->external_count, SW_MAX_PAYLOAD_VALUES))) {
        return sw_fail_memory(error);
    }
    record->executable.externals = externals;
    for (uint32_t i = 0; i < info->external_count; i++) {
        const sw_use *use = &record->uses[i];
        const sw_buffer *buffer = use->buffer;
        if (use->binding == SW_NONE) {
            SW_TRY(add_to_payload(record, use, &externals[i], error));
            continue;
        }
        const sw_binding *binding = &slot->bindings.all.items[use->binding];
        if (binding->bytes < buffer->bytes) {
            return sw_fail(error, SW_CAPACITY_EXCEEDED,
                           "buffer \"%s\" needs %" PRIu64 " bytes, but is bound to %" PRIu64, buffer->name,
                           buffer->bytes, binding->bytes);
        }
        externals[i] = (sw_external){.address = binding->address, .tensor = SW_NONE};
    }
    return SW_OK;
}

static sw_status index_scalars(sw_record *record, sw_error *error) {
    sw_arg_kind *types;
    if (!SW_NEW(&record->pool, types, record->info->scalar_count)) {
        return sw_fail_memory(error);
    }
    record->executable.scalar_types = types;
    for (uint32_t i = 0; i < record->info->scalar_count; i++) {
        types[i] = record->info->scalars[i].type;
        if (sw_table_add_name(&record->pool, &record->scalar_names, record->info->scalars[i].name, i) == SW_NONE) {
            return sw_fail_memory(error);
        }
    }
    return SW_OK;
}

static sw_status fill(sw_slot *slot, sw_record *record, sw_error *error) {
    sw_device *device = slot->memory.device;
    sw_sizes sizes;
    SW_TRY(sw_plan_sizes(record->plan, &sizes));
    SW_TRY(sw_capabilities_validate(&record->info->properties.capabilities, slot->mode, error));
    SW_TRY(check_fit(slot, record->plan, &sizes, error));
    SW_TRY(list_uses(slot, record, error));
    SW_TRY(resolve_externals(slot, record, error));
    SW_TRY(index_scalars(record, error));
    SW_TRY(seal_regions(record, &sizes, error));
    SW_TRY(sw_record_find_kernels(record, error));
    if (device->ops.load != NULL) {
        SW_TRY(SW_DEVICE_CALL(device, load, error, &record->executable, &record->executable.state));
    }
    record->loaded = true;
    return sw_binding_table_attach(&slot->bindings, record->uses, record->info->external_count, error);
}

sw_status sw_record_create(sw_slot *slot, sw_plan *plan, const sw_kernel *every_task, int32_t id,
                           sw_record **out_record, sw_error *error) {
    sw_pool pool = sw_pool_make(&slot->pool.allocator);
    sw_record *record;
    if (!SW_NEW(&pool, record, 1)) {
        return sw_fail_memory(error);
    }
    sw_plan_retain(plan);
    *record = (sw_record){.executable = {.slot = &slot->memory, .id = id, .generation = sw_next_generation()},
                          .pool = pool,
                          .plan = plan,
                          .info = sw_graph_get_info(sw_plan_graph(plan)),
                          .every_task = *every_task};
    sw_status status = fill(slot, record, error);
    if (status != SW_OK) {
        sw_error_prefix(error, "graph \"%s\"", record->info->properties.name);
        sw_record_destroy(record);
        return status;
    }
    *out_record = record;
    return SW_OK;
}

void sw_record_destroy(sw_record *record) {
    if (record == NULL) {
        return;
    }
    sw_device *device = record->executable.slot->device;
    if (record->loaded && device->ops.unload != NULL) {
        device->ops.unload(device->self, &record->executable);
    }
    sw_plan_release(record->plan);
    sw_pool_release(&record->pool);
}

void sw_executable_hold(const sw_executable *executable) {
    ((sw_record *)executable)->holders++;
}

void sw_executable_let_go(const sw_executable *executable) {
    ((sw_record *)executable)->holders--;
}

const char *sw_executable_task_name(const sw_executable *executable, uint32_t task) {
    return sw_graph_task(sw_plan_graph(((const sw_record *)executable)->plan), task)->name;
}

void sw_executable_args(const sw_executable *executable, const sw_regions *regions, const sw_region_task *task,
                        const void *packet, sw_kernel_arg *out_args) {
    const uint64_t *values = (const uint64_t *)packet + SW_PACKET_VALUES_AT;
    for (uint32_t i = 0; i < task->arg_count; i++) {
        sw_region_arg arg;
        sw_regions_arg(regions, task, i, &arg);
        sw_kernel_arg *out = &out_args[i];
        *out = (sw_kernel_arg){.kind = arg.kind, .bytes = arg.bytes, .address = (void *)arg.data};
        if (sw_arg_is_buffer(arg.kind)) {
            uint8_t *base = executable->slot->heap;
            if (arg.index != SW_NONE) {
                const sw_external *external = &executable->externals[arg.index];
                base = external->address;
                if (external->tensor != SW_NONE) {
                    memcpy(&base, &values[external->tensor], sizeof base);
                }
            }
            out->address = base != NULL ? base + arg.offset : NULL;
        } else if (arg.kind == SW_ARG_SCALAR) {
            out->kind = executable->scalar_types[arg.index];
            out->bytes = sw_arg_literal_bytes(out->kind);
            out->address = (void *)&values[executable->tensor_count + arg.index];
        }
    }
}
