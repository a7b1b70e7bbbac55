/* A slot's resources: prepare and bind. */
#include "runtime/slot.h"

#include "base/checked.h"
#include "base/options.h"
#include "graph/constant.h"

SW_STATIC_ASSERT(sizeof(sw_registry) == SW_REGISTRY_BYTES);
SW_STATIC_ASSERT(SW_REGISTRY_ENTRIES == SW_REGISTRY_CALLABLES);

static sw_status check_lent(const char *name, const void *address, uint64_t bytes, uint64_t needed, uint64_t alignment,
                            sw_error *error) {
    if (bytes < needed) {
        return sw_fail(error, SW_CAPACITY_EXCEEDED, "the %s block has %" PRIu64 " bytes, but the layout needs %" PRIu64,
                       name, bytes, needed);
    }
    if (!sw_is_block((uintptr_t)address, needed) || (uintptr_t)address % alignment != 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the %s block at %p is not memory at a multiple of %" PRIu64, name,
                       address, alignment);
    }
    return SW_OK;
}

static sw_status check_blocks(const sw_slot_blocks *blocks, const sw_layout *layout, sw_error *error) {
    SW_TRY(check_lent("heap", blocks->heap, blocks->heap_bytes, layout->heap_bytes, layout->alignment, error));
    SW_TRY(check_lent("arena", blocks->arena, blocks->arena_bytes, layout->arena_bytes, layout->alignment, error));
    if (sw_blocks_overlap((uintptr_t)blocks->heap, layout->heap_bytes, (uintptr_t)blocks->arena, layout->arena_bytes)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the heap and arena blocks overlap");
    }
    return SW_OK;
}

static sw_status allocate(sw_slot *slot, const char *name, uint64_t bytes, void **out_address, sw_error *error) {
    sw_status status = sw_device_allocate(slot->memory.device, bytes, slot->layout.alignment, 0, out_address, error);
    if (status != SW_OK) {
        sw_error_prefix(error, "the slot's %s", name);
    }
    return status;
}

static sw_status place_regions(sw_slot *slot, sw_error *error) {
    const sw_region *regions = slot->layout.regions;
    uint8_t *arena = slot->arena;
    slot->memory.image = arena + regions[SW_REGION_IMAGE].offset;
    slot->memory.definitions = arena + regions[SW_REGION_DEFINITION].offset;
    slot->memory.scheduler = arena + regions[SW_REGION_SCHEDULER].offset;
    slot->memory.registry = arena + regions[SW_REGION_REGISTRY].offset;

    sw_registry_identity *identity = &slot->registry.identity;
    identity->fields.magic = SW_REGISTRY_MAGIC;
    identity->fields.slot_generation = sw_next_generation();
    identity->fields.mode = slot->mode;
    identity->fields.capacity = (sw_extents){slot->layout.heap_bytes, regions[SW_REGION_IMAGE].bytes,
                                             regions[SW_REGION_DEFINITION].bytes, regions[SW_REGION_SCHEDULER].bytes};
    identity->fields.seal = sw_checksum(identity->words, SW_SEALED_WORDS);
    return sw_slot_copy_registry(slot, SW_COPY_TO_DEVICE, 0, &slot->registry, sizeof slot->registry, error);
}

static sw_status acquire(sw_slot *slot, sw_error *error) {
    sw_device *device = slot->memory.device;
    if (!sw_incidents_init(&slot->incidents, &device->allocator)) {
        return sw_fail_memory(error);
    }
    if (slot->owns_streams) {
        SW_TRY(sw_stream_create(device, SW_STREAM_CONTROL, &slot->control, error));
        SW_TRY(sw_stream_create(device, SW_STREAM_COMPUTE, &slot->compute, error));
    }
    for (int i = 0; i < SW_CHAIN_EVENTS; i++) {
        SW_TRY(sw_event_create(device, &slot->events[i], error));
    }
    if (slot->owns_memory) {
        SW_TRY(allocate(slot, "heap", slot->layout.heap_bytes, &slot->memory.heap, error));
        SW_TRY(allocate(slot, "arena", slot->layout.arena_bytes, &slot->arena, error));
    }
    SW_TRY(place_regions(slot, error));
    if (device->ops.open_slot != NULL) {
        SW_TRY(SW_DEVICE_CALL(device, open_slot, error, &slot->memory, &slot->memory.state));
    }
    slot->opened = true;
    return SW_OK;
}

sw_status sw_slot_create(sw_device *device, const sw_layout *layout, const sw_streams *streams,
                         const sw_slot_blocks *blocks, sw_run_mode mode, sw_slot **out_slot, sw_error *error) {
    if (device == NULL || layout == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a slot needs a device and a layout");
    }
    SW_TRY(sw_device_require(device, error));
    SW_TRY(sw_layout_validate(layout, error));
    if (streams != NULL) {
        sw_stream_role first = streams->caller.handle != NULL ? SW_STREAM_CALLER : SW_STREAM_CONTROL;
        SW_TRY(sw_roles_check(device, streams, first, error));
    }
    SW_TRY(blocks != NULL ? check_blocks(blocks, layout, error) : SW_OK);

    sw_pool pool = sw_pool_make(&device->allocator);
    sw_slot *slot;
    if (!SW_NEW(&pool, slot, 1)) {
        return sw_fail_memory(error);
    }
    sw_device_retain(device);
    *slot = (sw_slot){.memory = {.device = device, .heap = blocks != NULL ? blocks->heap : NULL},
                      .layout = *layout,
                      .mode = mode,
                      .arena = blocks != NULL ? blocks->arena : NULL,
                      .owns_memory = blocks == NULL,
                      .owns_streams = streams == NULL,
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .pool = pool};
    if (streams != NULL) {
        slot->control = streams->control;
        slot->compute = streams->compute;
    }
    sw_status status = acquire(slot, error);
    if (status != SW_OK) {
        sw_slot_discard(slot);
        return status;
    }
    *out_slot = slot;
    return SW_OK;
}

sw_status sw_slot_prepare(sw_device *device, const sw_layout *layout, const sw_streams *streams, sw_slot **out_slot,
                          sw_error *error) {
    return sw_slot_create(device, layout, streams, NULL, SW_RUN_KERNEL, out_slot, error);
}

sw_status sw_slot_prepare_in(sw_device *device, const sw_layout *layout, const sw_streams *streams,
                             const sw_slot_blocks *blocks, sw_slot **out_slot, sw_error *error) {
    sw_slot_blocks read;
    SW_TRY(SW_READ_STRUCT(sw_slot_blocks, blocks, &read, error));
    return sw_slot_create(device, layout, streams, &read, SW_RUN_KERNEL, out_slot, error);
}

static inline sw_status lock(sw_slot *slot, bool even_if_poisoned, sw_error *error) {
    if (slot == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the slot is NULL");
    }
    if (sw_device_is_inherited(slot->memory.device)) {
        return sw_device_require(slot->memory.device, error);
    }
    pthread_mutex_lock(&slot->lock);
    if (!slot->closing && (even_if_poisoned || slot->poison.status == SW_OK)) {
        return SW_OK;
    }
    sw_error_set(error, SW_INVALID_STATE, "the slot is %s%s",
                 slot->closing ? "partly closed; close it again" : "poisoned, so close it; a launch failed: ",
                 slot->closing ? "" : slot->poison.message);
    pthread_mutex_unlock(&slot->lock);
    return SW_INVALID_STATE;
}

sw_status sw_slot_lock(sw_slot *slot, sw_error *error) {
    return lock(slot, false, error);
}

sw_status sw_slot_lock_to_report(sw_slot *slot, sw_error *error) {
    return lock(slot, true, error);
}

static sw_status bind(sw_slot *slot, const sw_buffer *buffer, void *address, uint64_t bytes, sw_error *error) {
    if (buffer->name == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the buffer's name is NULL");
    }
    SW_TRY(sw_slot_check_block(slot, buffer->name, (uintptr_t)address, bytes, error));
    return sw_constant_key(buffer) != 0
               ? sw_binding_table_add_constant(&slot->pool, &slot->bindings, buffer, address, bytes, error)
               : sw_binding_table_add(&slot->pool, &slot->bindings, buffer, address, bytes, error);
}

sw_status sw_slot_bind_buffer(sw_slot *slot, const sw_buffer *buffer, void *address, uint64_t bytes, sw_error *error) {
    sw_buffer known;
    SW_TRY(SW_READ_STRUCT(sw_buffer, buffer, &known, error));
    SW_TRY(sw_slot_lock(slot, error));
    sw_status status = bind(slot, &known, address, bytes, error);
    pthread_mutex_unlock(&slot->lock);
    return status;
}

sw_status sw_slot_bind(sw_slot *slot, const char *name, void *address, uint64_t bytes, sw_error *error) {
    return sw_slot_bind_buffer(slot, &(sw_buffer){.struct_size = sizeof(sw_buffer), .name = name}, address, bytes,
                               error);
}

sw_status sw_slot_copy_registry(sw_slot *slot, sw_copy_direction direction, size_t offset, void *host, size_t bytes,
                                sw_error *error) {
    void *there = (uint8_t *)slot->memory.registry + offset;
    bool out = direction == SW_COPY_TO_DEVICE;
    sw_capture_mode former = sw_device_exchange_mode(slot->memory.device, SW_CAPTURE_RELAXED);
    sw_status status =
        sw_device_copy(slot->memory.device, direction, out ? there : host, out ? host : there, bytes, error);
    sw_device_exchange_mode(slot->memory.device, former);
    return status;
}
