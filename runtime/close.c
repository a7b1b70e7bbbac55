/* The end of a slot: waiting for its launches, and giving up what it holds. */
#include "runtime/slot.h"

static sw_status check_not_capturing(sw_status asked, uint64_t capture, sw_error *error) {
    if (asked == SW_INVALID_STATE || capture != 0) {
        return sw_fail(error, SW_BUSY, "the slot's streams are in a capture; end it first");
    }
    return asked;
}

static sw_status drain_stream(sw_stream stream, sw_error *error) {
    uint64_t capture = 0;
    sw_status asked = SW_DEVICE_CALL(stream.device, capture_id, error, stream.handle, &capture);
    SW_TRY(check_not_capturing(asked, capture, error));
    return sw_stream_synchronize(stream, error);
}

sw_status sw_slot_drain(sw_slot *slot, sw_error *error) {
    sw_capture_mode former = sw_device_exchange_mode(slot->memory.device, SW_CAPTURE_RELAXED);
    sw_status status = drain_stream(slot->control, error);
    if (status == SW_OK) {
        /* Control has waited for compute, unless a launch failed between them. */
        status = drain_stream(slot->compute, error);
    }
    sw_device_exchange_mode(slot->memory.device, former);
    return status;
}

static const sw_record *find_held(const sw_slot *slot) {
    for (int id = 0; id < SW_REGISTRY_ENTRIES; id++) {
        if (slot->records[id] != NULL && slot->records[id]->holders > 0) {
            return slot->records[id];
        }
    }
    const sw_record *record = slot->retired;
    while (record != NULL && record->holders == 0) {
        record = record->next_retired;
    }
    return record;
}

static sw_status check_not_held(const sw_slot *slot, sw_error *error) {
    sw_device_collect(slot->memory.device);
    const sw_record *held = find_held(slot);
    if (held != NULL) {
        return sw_fail(error, SW_BUSY,
                       "a capture of graph \"%s\" refers to the slot; destroy it, and let its replays finish",
                       held->info->properties.name);
    }
    return SW_OK;
}

static void unload(sw_slot *slot) {
    sw_device *device = slot->memory.device;
    for (int id = 0; id < SW_REGISTRY_ENTRIES; id++) {
        sw_record_destroy(slot->records[id]);
        slot->records[id] = NULL;
    }
    while (slot->retired != NULL) {
        sw_record *record = slot->retired;
        slot->retired = record->next_retired;
        sw_record_destroy(record);
    }
    if (device->ops.close_slot != NULL) {
        device->ops.close_slot(device->self, &slot->memory);
    }
    slot->opened = false;
}

static sw_status free_block(sw_slot *slot, void **address, sw_error *error) {
    SW_TRY(slot->owns_memory ? sw_device_free(slot->memory.device, *address, error) : SW_OK);
    *address = NULL;
    return SW_OK;
}

static void destroy_streams(sw_slot *slot) {
    for (int i = 0; i < SW_CHAIN_EVENTS; i++) {
        sw_event_destroy(slot->events[i]);
        slot->events[i] = (sw_event){0};
    }
    if (slot->owns_streams) {
        sw_stream_destroy(slot->control);
        sw_stream_destroy(slot->compute);
        slot->owns_streams = false;
    }
}

void sw_slot_discard(sw_slot *slot) {
    sw_device *device = slot->memory.device;
    (void)free_block(slot, &slot->arena, NULL);
    (void)free_block(slot, &slot->memory.heap, NULL);
    destroy_streams(slot);
    sw_incidents_free(&slot->incidents);
    pthread_mutex_destroy(&slot->lock);
    sw_pool_release(&slot->pool);
    sw_device_release(device);
}

static sw_status close_on_device(sw_slot *slot, sw_error *error) {
    SW_TRY(check_not_held(slot, error));
    if (slot->opened) {
        SW_TRY(sw_slot_drain(slot, error));
        SW_TRY(sw_slot_read_status(slot, error));
        unload(slot);
    }
    SW_TRY(free_block(slot, &slot->arena, error));
    SW_TRY(free_block(slot, &slot->memory.heap, error));
    destroy_streams(slot);
    /* Last, so that a caller who does not close again loses only host memory. */
    return sw_slot_tell_unheard(slot, error);
}

/* An injected fault stops no work, so it must not stop this wait either. */
static sw_status drain_past_faults(sw_stream stream, sw_error *error) {
    const sw_device *device = stream.device;
    uint64_t capture = 0;
    sw_status asked = device->ops.capture_id(device->self, stream.handle, &capture, NULL);
    SW_TRY(check_not_capturing(asked, capture, error));
    return device->ops.stream_synchronize(device->self, stream.handle, NULL);
}

static sw_status abandon_on_device(sw_slot *slot, sw_error *error) {
    SW_TRY(check_not_held(slot, error));
    bool idle = true;
    if (slot->opened) {
        sw_status control = drain_past_faults(slot->control, error);
        sw_status compute = control != SW_BUSY ? drain_past_faults(slot->compute, error) : SW_BUSY;
        if (compute == SW_BUSY) {
            return SW_BUSY;
        }
        idle = control == SW_OK && compute == SW_OK;
        unload(slot);
    }
    if (idle) {
        (void)free_block(slot, &slot->arena, NULL);
        (void)free_block(slot, &slot->memory.heap, NULL);
    }
    slot->owns_memory = false;
    return SW_OK;
}

static sw_status end(sw_slot *slot, sw_status (*end_on_device)(sw_slot *, sw_error *), sw_error *error) {
    pthread_mutex_lock(&slot->lock);
    sw_capture_mode former = sw_device_exchange_mode(slot->memory.device, SW_CAPTURE_RELAXED);
    sw_status status = end_on_device(slot, error);
    sw_device_exchange_mode(slot->memory.device, former);
    slot->closing = slot->closing || status != SW_BUSY;
    pthread_mutex_unlock(&slot->lock);
    if (status == SW_OK) {
        sw_slot_discard(slot);
    }
    return status;
}

sw_status sw_slot_close(sw_slot *slot, sw_error *error) {
    if (slot == NULL) {
        return SW_OK;
    }
    SW_TRY(sw_device_require(slot->memory.device, error));
    return end(slot, close_on_device, error);
}

sw_status sw_slot_abandon(sw_slot *slot, sw_error *error) {
    if (slot == NULL || sw_device_is_inherited(slot->memory.device)) {
        return SW_OK;
    }
    return end(slot, abandon_on_device, error);
}
