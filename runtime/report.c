/* What the device has done, as the slot tells it to callers. */
#include "runtime/slot.h"

static void describe_failure(const sw_record *record, uint32_t task_id, const char *text, sw_error *out) {
    const sw_task *task = record != NULL ? sw_graph_task(sw_plan_graph(record->plan), task_id) : NULL;
    if (task_id == SW_NONE) {
        sw_error_set(out, SW_DEVICE_ERROR, "graph \"%.200s\": a run failed: %s",
                     record != NULL ? record->info->properties.name : "(gone)", text);
    } else if (task == NULL) {
        sw_error_set(out, SW_DEVICE_ERROR, "task %u of a callable that is gone: %s", task_id, text);
    } else {
        /* Long names must not push the cause out of an incident's message. */
        sw_error_set(out, SW_DEVICE_ERROR, "graph \"%.200s\": task \"%.400s\" failed in kernel \"%.200s\": %s",
                     record->info->properties.name, task->name, task->kernel, text);
    }
}

static void describe_refusal(uint32_t id, sw_refusal refusal, sw_error *out) {
    sw_refusal why = refusal != SW_REFUSAL_NONE ? refusal : SW_REFUSAL_REGISTRY;
    sw_error_set(out, sw_refusal_status(why), "callable %u: %s", id, sw_refusal_text(why));
}

static sw_incidents *incidents_of(const sw_executable *executable) {
    return &((sw_slot *)executable->slot)->incidents;
}

void sw_executable_report_failure(const sw_executable *executable, sw_origin origin, uint32_t task, const char *text) {
    sw_error what;
    describe_failure((const sw_record *)executable, task, text, &what);
    sw_incidents_report(incidents_of(executable), SW_INCIDENT_FAILURE, origin, &what);
}

void sw_executable_report_refusal(const sw_executable *executable, sw_origin origin, sw_refusal refusal) {
    sw_error what;
    describe_refusal((uint32_t)executable->id, refusal, &what);
    sw_incidents_report(incidents_of(executable), SW_INCIDENT_REFUSAL, origin, &what);
}

static uint64_t total_refused(const sw_registry_status *status) {
    uint64_t total = 0;
    for (int i = 0; i < SW_REFUSAL_CAPACITY; i++) {
        total += status->refused[i];
    }
    return total;
}

sw_status sw_slot_read_status(sw_slot *slot, sw_error *error) {
    sw_registry_status now;
    SW_TRY(sw_slot_copy_registry(slot, SW_COPY_TO_HOST, offsetof(sw_registry, status), &now, sizeof now, error));
    sw_error latest;
    if (now.failed != slot->registry.status.failed) {
        sw_record *record = NULL;
        sw_callable callable = {.id = (int32_t)now.failed_callable, .generation = now.failed_generation};
        bool registered = sw_slot_find(slot, callable, &record, NULL) == SW_OK;
        now.failure_text[SW_FAILURE_TEXT_BYTES - 1] = '\0';
        describe_failure(registered ? record : NULL, now.failed_task, now.failure_text, &latest);
        sw_incidents_count(&slot->incidents, SW_INCIDENT_FAILURE, now.failed, &latest);
    }
    if (total_refused(&now) != total_refused(&slot->registry.status)) {
        describe_refusal(now.refused_callable, (sw_refusal)now.last_refusal, &latest);
        sw_incidents_count(&slot->incidents, SW_INCIDENT_REFUSAL, total_refused(&now), &latest);
    }
    slot->registry.status = now;
    return SW_OK;
}

static sw_status get_status(sw_slot *slot, sw_slot_status *out_status, sw_error *error) {
    SW_TRY(sw_slot_read_status(slot, error));
    const sw_registry_status *now = &slot->registry.status;
    *out_status = (sw_slot_status){.admitted = now->admitted,
                                   .refused = total_refused(now),
                                   .failed = now->failed,
                                   .last_refusal = (sw_refusal)now->last_refusal,
                                   .poisoned = slot->poison.status != SW_OK};
    memcpy(out_status->refusals, now->refused, sizeof now->refused);
    slot->refusals_shown = out_status->refused;
    return SW_OK;
}

sw_status sw_slot_get_status(sw_slot *slot, sw_slot_status *out_status, sw_error *error) {
    SW_TRY(sw_slot_lock_to_report(slot, error));
    sw_status status = get_status(slot, out_status, error);
    pthread_mutex_unlock(&slot->lock);
    return status;
}

static sw_status check(sw_slot *slot, sw_scope scope, const void *stream, sw_error *error) {
    SW_TRY(sw_slot_lock_to_report(slot, error));
    sw_status status = sw_slot_read_status(slot, error);
    pthread_mutex_unlock(&slot->lock);
    return status == SW_OK ? sw_incidents_tell(&slot->incidents, scope, stream, error) : status;
}

sw_status sw_slot_check(sw_slot *slot, sw_error *error) {
    return check(slot, SW_SCOPE_SLOT, NULL, error);
}

sw_status sw_slot_check_thread(sw_slot *slot, sw_error *error) {
    return check(slot, SW_SCOPE_THREAD, NULL, error);
}

sw_status sw_slot_check_stream(sw_slot *slot, sw_stream caller, sw_error *error) {
    if (slot == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the slot is NULL");
    }
    if (caller.handle == NULL || caller.device != slot->memory.device) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the caller stream is NULL, or belongs to another device");
    }
    return check(slot, SW_SCOPE_STREAM, caller.handle, error);
}

sw_status sw_slot_tell_unheard(sw_slot *slot, sw_error *error) {
    sw_error failure;
    sw_error refusal;
    /* The launch that poisoned the slot may have run in part, but its caller has had an error. */
    uint64_t known = slot->poison.status != SW_OK ? slot->launches : 0;
    uint64_t failures = sw_incidents_take_unheard(&slot->incidents, SW_INCIDENT_FAILURE, known, &failure);
    uint64_t refusals = sw_incidents_take_unheard(&slot->incidents, SW_INCIDENT_REFUSAL, known, &refusal);
    /* A status says all that there is to say of a refusal, but not which task failed. */
    if (slot->refusals_shown == total_refused(&slot->registry.status)) {
        refusals = 0;
    }
    if (failures + refusals == 0) {
        return SW_OK;
    }
    return sw_fail(error, SW_DEVICE_ERROR,
                   "no check has reported %" PRIu64 " failed and %" PRIu64
                   " refused runs; close the slot again to free it: %s",
                   failures, refusals, failures > 0 ? failure.message : refusal.message);
}
