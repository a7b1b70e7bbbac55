/* The host's side of the registry: callables come and go. */
#include "runtime/slot.h"

sw_status sw_slot_find(const sw_slot *slot, sw_callable callable, sw_record **out_record, sw_error *error) {
    if (callable.id < 0 || callable.id >= SW_REGISTRY_ENTRIES || callable.generation == 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "callable_id %d at generation %" PRIu64 " was never registered",
                       callable.id, callable.generation);
    }
    sw_record *record = slot->records[callable.id];
    if (record == NULL || record->executable.generation != callable.generation) {
        return sw_fail(error, SW_STALE,
                       "generation %" PRIu64 " of callable %d is stale: it was unregistered, or is another slot's",
                       callable.generation, callable.id);
    }
    *out_record = record;
    return SW_OK;
}

static sw_status publish(sw_slot *slot, int32_t id, sw_registry_entry entry, sw_error *error) {
    size_t offset = offsetof(sw_registry, entries) + (size_t)id * sizeof entry;
    SW_TRY(sw_slot_copy_registry(slot, SW_COPY_TO_DEVICE, offset, &entry, sizeof entry, error));
    slot->registry.entries[id] = entry;
    return SW_OK;
}

static void free_retired(sw_slot *slot) {
    for (sw_record **link = &slot->retired; *link != NULL;) {
        sw_record *record = *link;
        if (record->holders > 0) {
            link = &record->next_retired;
        } else {
            *link = record->next_retired;
            sw_record_destroy(record);
        }
    }
}

static sw_status add_callable(sw_slot *slot, sw_plan *plan, const sw_kernel *every_task, sw_callable *out_callable,
                              sw_error *error) {
    sw_sizes sizes;
    if (sw_plan_sizes(plan, &sizes) != SW_OK) {
        return sw_fail(error, SW_INVALID_STATE, "the plan is NULL");
    }
    free_retired(slot);
    int32_t id = 0;
    while (id < SW_REGISTRY_ENTRIES && slot->records[id] != NULL) {
        id++;
    }
    if (id == SW_REGISTRY_ENTRIES) {
        return sw_fail(error, SW_LIMIT_EXCEEDED, "the slot's registry is full with %d callables; unregister one", id);
    }
    sw_record *record;
    SW_TRY(sw_record_create(slot, plan, every_task, id, &record, error));
    sw_registry_entry entry = {
        .fields = {.generation = record->executable.generation,
                   .tensor_count = (int32_t)record->executable.tensor_count,
                   .scalar_count = (int32_t)record->info->scalar_count,
                   .needs = {sizes.heap_bytes, sizes.image_bytes, sizes.definition_bytes, sizes.scheduler_bytes}}};
    entry.fields.seal = sw_checksum(entry.words, SW_SEALED_WORDS);
    sw_status status = publish(slot, id, entry, error);
    if (status != SW_OK) {
        sw_binding_table_detach(&slot->bindings, record->uses, record->info->external_count);
        sw_record_destroy(record);
        return status;
    }
    slot->records[id] = record;
    *out_callable = (sw_callable){.id = id, .generation = entry.fields.generation};
    return SW_OK;
}

static sw_status register_plan(sw_slot *slot, sw_plan *plan, const sw_kernel *every_task, sw_callable *out_callable,
                               sw_error *error) {
    SW_TRY(sw_slot_lock(slot, error));
    sw_capture_mode former = sw_device_exchange_mode(slot->memory.device, SW_CAPTURE_RELAXED);
    sw_status status = add_callable(slot, plan, every_task, out_callable, error);
    sw_device_exchange_mode(slot->memory.device, former);
    pthread_mutex_unlock(&slot->lock);
    return status;
}

sw_status sw_slot_register(sw_slot *slot, sw_plan *plan, sw_callable *out_callable, sw_error *error) {
    return register_plan(slot, plan, &(sw_kernel){0}, out_callable, error);
}

sw_status sw_slot_register_callback(sw_slot *slot, sw_plan *plan, sw_kernel_callback *callback, void *context,
                                    sw_callable *out_callable, sw_error *error) {
    if (callback == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the callback is NULL");
    }
    sw_kernel kernel = {
        .struct_size = sizeof kernel, .flags = SW_KERNEL_ANY_ARGUMENTS, .callback = callback, .context = context};
    return register_plan(slot, plan, &kernel, out_callable, error);
}

static sw_status remove_callable(sw_slot *slot, sw_callable callable, sw_error *error) {
    sw_record *record;
    SW_TRY(sw_slot_find(slot, callable, &record, error));
    sw_device *device = slot->memory.device;
    sw_device_collect(device);
    bool held = record->holders > 0;
    bool skips = device->info.capabilities & SW_DEVICE_SKIPS_REFUSED;
    if (held && (!skips || device->ops.await_replays == NULL)) {
        return sw_fail(error, SW_BUSY, "a capture refers to graph \"%s\", and this device cannot %s",
                       record->info->properties.name, skips ? "wait for its queued replays" : "skip a stale replay");
    }
    SW_TRY(sw_slot_drain(slot, error));
    SW_TRY(held ? SW_DEVICE_CALL(device, await_replays, error, &record->executable, slot->control.handle) : SW_OK);
    SW_TRY(publish(slot, callable.id, (sw_registry_entry){0}, error));
    slot->records[callable.id] = NULL;
    sw_binding_table_detach(&slot->bindings, record->uses, record->info->external_count);
    record->next_retired = slot->retired;
    slot->retired = record;
    free_retired(slot);
    return SW_OK;
}

sw_status sw_slot_unregister(sw_slot *slot, sw_callable callable, sw_error *error) {
    SW_TRY(sw_slot_lock(slot, error));
    sw_capture_mode former = sw_device_exchange_mode(slot->memory.device, SW_CAPTURE_RELAXED);
    sw_status status = remove_callable(slot, callable, error);
    sw_device_exchange_mode(slot->memory.device, former);
    pthread_mutex_unlock(&slot->lock);
    return status;
}
