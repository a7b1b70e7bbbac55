/* The host's side of the registry: callables come and go, and the device's status is read. */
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
    if (held && (!(device->info.capabilities & SW_DEVICE_SKIPS_REFUSED) || device->ops.await_replays == NULL)) {
        return sw_fail(error, SW_BUSY, "a capture refers to graph \"%s\", and this device cannot skip a stale replay",
                       record->info->properties.name);
    }
    SW_TRY(sw_slot_drain(slot, error));
    SW_TRY(held ? SW_DEVICE_CALL(device, await_replays, error, &record->executable, slot->control.handle) : SW_OK);
    SW_TRY(publish(slot, callable.id, (sw_registry_entry){0}, error));
    slot->records[callable.id] = NULL;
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

/* Takes the lock unless it fails. A poisoned slot still reports. */
static sw_status lock_and_read(sw_slot *slot, sw_registry_status *out_status, sw_error *error) {
    SW_TRY(sw_slot_lock_to_report(slot, error));
    sw_status status = sw_slot_copy_registry(slot, SW_COPY_TO_HOST, offsetof(sw_registry, status), out_status,
                                             sizeof *out_status, error);
    if (status != SW_OK) {
        pthread_mutex_unlock(&slot->lock);
    }
    return status;
}

static uint64_t total_refused(const sw_registry_status *status) {
    uint64_t total = 0;
    for (int i = 0; i < SW_REFUSAL_CAPACITY; i++) {
        total += status->refused[i];
    }
    return total;
}

sw_status sw_slot_get_status(sw_slot *slot, sw_slot_status *out_status, sw_error *error) {
    sw_registry_status now;
    SW_TRY(lock_and_read(slot, &now, error));
    *out_status = (sw_slot_status){.admitted = now.admitted,
                                   .refused = total_refused(&now),
                                   .failed = now.failed,
                                   .last_refusal = (sw_refusal)now.last_refusal,
                                   .poisoned = slot->poison.status != SW_OK};
    memcpy(out_status->refusals, now.refused, sizeof now.refused);
    pthread_mutex_unlock(&slot->lock);
    return SW_OK;
}

static sw_status report_failure(const sw_slot *slot, const sw_registry_status *now, sw_error *error) {
    sw_callable callable = {.id = (int32_t)now->failed_callable, .generation = now->failed_generation};
    sw_record *record;
    const sw_task *task = NULL;
    if (sw_slot_find(slot, callable, &record, NULL) == SW_OK) {
        task = sw_graph_task(sw_plan_graph(record->plan), now->failed_task);
    }
    if (task == NULL) {
        return sw_fail(error, SW_DEVICE_ERROR, "task %u of callable %d failed: %.*s", now->failed_task, callable.id,
                       SW_FAILURE_TEXT_BYTES, now->failure_text);
    }
    return sw_fail(error, SW_DEVICE_ERROR, "graph \"%s\": task \"%s\" failed in kernel \"%s\": %.*s",
                   record->info->properties.name, task->name, task->kernel, SW_FAILURE_TEXT_BYTES, now->failure_text);
}

sw_status sw_slot_check(sw_slot *slot, sw_error *error) {
    sw_registry_status now;
    SW_TRY(lock_and_read(slot, &now, error));
    sw_registry_status *seen = &slot->registry.status;
    sw_status status = SW_OK;
    uint64_t refused = total_refused(&now) - total_refused(seen);
    if (now.failed != seen->failed) {
        /* Refusals stay unseen, for the next call. */
        seen->failed = now.failed;
        status = report_failure(slot, &now, error);
    } else if (refused > 0) {
        *seen = now;
        sw_refusal why = now.last_refusal != SW_REFUSAL_NONE ? (sw_refusal)now.last_refusal : SW_REFUSAL_REGISTRY;
        status =
            sw_fail(error, sw_refusal_status(why), "the device refused %" PRIu64 " %s, the last of callable %u: %s",
                    refused, refused == 1 ? "launch" : "launches", now.refused_callable, sw_refusal_text(why));
    }
    pthread_mutex_unlock(&slot->lock);
    return status;
}
