#include "streams/chain.h"

static const char *const role_names[] = {"caller", "control", "compute"};

sw_status sw_roles_check(const sw_device *device, const sw_streams *streams, sw_stream_role first, sw_error *error) {
    const sw_stream *given[] = {&streams->caller, &streams->control, &streams->compute};
    for (uint32_t role = first; role <= SW_STREAM_COMPUTE; role++) {
        if (given[role]->device == NULL || given[role]->handle == NULL) {
            return sw_fail(error, SW_INVALID_ARGUMENT, "the %s stream is NULL", role_names[role]);
        }
        for (uint32_t earlier = first; earlier < role; earlier++) {
            if (given[earlier]->handle == given[role]->handle) {
                return sw_fail(error, SW_INVALID_ARGUMENT, "the %s and %s streams are the same stream",
                               role_names[earlier], role_names[role]);
            }
        }
    }
    for (uint32_t role = first; role <= SW_STREAM_COMPUTE; role++) {
        uint32_t has = given[role]->role;
        if (given[role]->device != device) {
            return sw_fail(error, SW_INVALID_ARGUMENT, "the %s stream belongs to another device", role_names[role]);
        }
        if (has != role) {
            return sw_fail(error, SW_INVALID_ARGUMENT, "the %s stream has the wrong role: %s", role_names[role],
                           has <= SW_STREAM_COMPUTE ? role_names[has] : "none");
        }
    }
    return SW_OK;
}

sw_status sw_streams_validate(const sw_contract *contract, const sw_streams *streams, sw_error *error) {
    SW_TRY(sw_contract_validate(contract, SW_RUN_KERNEL, error));
    if (streams == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the streams are NULL");
    }
    return sw_roles_check(streams->caller.device, streams, SW_STREAM_CALLER, error);
}

/* Makes later work on `to` wait for what is now on `from`. */
static sw_status hand_over(sw_event event, sw_stream from, sw_stream to, sw_error *error) {
    SW_TRY(SW_DEVICE_CALL(event.device, event_record, error, event.handle, from.handle));
    return SW_DEVICE_CALL(event.device, stream_wait, error, to.handle, event.handle);
}

/* Brings a stream back even after a failure, and then leaves the first error alone. */
static sw_status join(sw_status so_far, sw_event event, sw_stream from, sw_stream to, sw_error *error) {
    sw_status status = hand_over(event, from, to, so_far == SW_OK ? error : NULL);
    return so_far == SW_OK ? status : so_far;
}

static sw_status run_admitted(const sw_event *events, const sw_launch *launch, sw_error *error) {
    sw_device *device = launch->control.device;
    sw_status status = hand_over(events[1], launch->control, launch->compute, error);
    bool executing = false;
    if (status == SW_OK) {
        status = SW_DEVICE_CALL(device, execute, error, launch);
        executing = status == SW_OK;
        status = join(status, events[2], launch->compute, launch->control, error);
    }
    if (!executing && device->ops.cancel != NULL) {
        device->ops.cancel(device->self, launch);
    }
    return status;
}

sw_status sw_chain_enqueue(const sw_event events[SW_CHAIN_EVENTS], sw_stream caller, const sw_launch *launch,
                           sw_error *error) {
    SW_TRY(hand_over(events[0], caller, launch->control, error));
    sw_status status = SW_DEVICE_CALL(caller.device, admit, error, launch);
    if (status == SW_OK) {
        status = run_admitted(events, launch, error);
    }
    return join(status, events[3], launch->control, caller, error);
}
