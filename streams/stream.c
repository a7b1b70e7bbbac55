/* Streams, events and captures: checks the arguments, keeps the counters, and passes each call to the device. */
#include "streams/device.h"
#include "streams/origin.h"

static sw_status require(const sw_device *device, const void *handle, const char *what, sw_error *error) {
    if (device == NULL || handle == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the %s is NULL", what);
    }
    return sw_device_is_inherited(device) ? sw_device_require(device, error) : SW_OK;
}

static bool can_destroy(const sw_device *device, const void *handle) {
    return handle != NULL && !sw_device_is_inherited(device);
}

static sw_status require_stream(sw_stream stream, sw_error *error) {
    return require(stream.device, stream.handle, "stream", error);
}

static sw_status require_beside(sw_stream stream, const sw_device *device, const void *handle, const char *what,
                                sw_error *error) {
    SW_TRY(require_stream(stream, error));
    SW_TRY(require(device, handle, what, error));
    if (device != stream.device) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the %s and the stream belong to different devices", what);
    }
    return SW_OK;
}

sw_status sw_stream_create(sw_device *device, sw_stream_role role, sw_stream *out_stream, sw_error *error) {
    SW_TRY(sw_device_require(device, error));
    if ((uint32_t)role > SW_STREAM_COMPUTE) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "%u is no stream role", (uint32_t)role);
    }
    sw_stream stream = {.device = device, .role = role};
    SW_TRY(SW_DEVICE_CALL(device, stream_create, error, &stream.handle));
    device->live_streams++;
    *out_stream = stream;
    return SW_OK;
}

void sw_stream_destroy(sw_stream stream) {
    if (can_destroy(stream.device, stream.handle)) {
        stream.device->ops.stream_destroy(stream.device->self, stream.handle);
        stream.device->live_streams--;
    }
}

sw_status sw_stream_synchronize(sw_stream stream, sw_error *error) {
    SW_TRY(require_stream(stream, error));
    if (stream.role == SW_STREAM_CALLER) {
        sw_thread_identify()->synchronised = stream.handle;
    }
    return SW_DEVICE_CALL(stream.device, stream_synchronize, error, stream.handle);
}

sw_status sw_stream_copy(sw_stream stream, void *to, const void *from, uint64_t bytes, sw_error *error) {
    SW_TRY(require_stream(stream, error));
    if (bytes == 0) {
        return SW_OK;
    }
    if (to == NULL || from == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a copy needs two addresses");
    }
    return SW_DEVICE_CALL(stream.device, stream_copy, error, stream.handle, to, from, bytes);
}

sw_status sw_event_create(sw_device *device, sw_event *out_event, sw_error *error) {
    SW_TRY(sw_device_require(device, error));
    sw_event event = {.device = device};
    SW_TRY(SW_DEVICE_CALL(device, event_create, error, &event.handle));
    device->live_events++;
    *out_event = event;
    return SW_OK;
}

void sw_event_destroy(sw_event event) {
    if (can_destroy(event.device, event.handle)) {
        event.device->ops.event_destroy(event.device->self, event.handle);
        event.device->live_events--;
    }
}

sw_status sw_event_record(sw_event event, sw_stream stream, sw_error *error) {
    SW_TRY(require_beside(stream, event.device, event.handle, "event", error));
    return SW_DEVICE_CALL(stream.device, event_record, error, event.handle, stream.handle);
}

sw_status sw_stream_wait(sw_stream stream, sw_event event, sw_error *error) {
    SW_TRY(require_beside(stream, event.device, event.handle, "event", error));
    return SW_DEVICE_CALL(stream.device, stream_wait, error, stream.handle, event.handle);
}

sw_status sw_event_query(sw_event event, bool *out_complete, sw_error *error) {
    SW_TRY(require(event.device, event.handle, "event", error));
    return SW_DEVICE_CALL(event.device, event_query, error, event.handle, out_complete);
}

sw_status sw_capture_begin(sw_stream stream, sw_capture_mode mode, sw_error *error) {
    SW_TRY(require_stream(stream, error));
    if ((uint32_t)mode > SW_CAPTURE_RELAXED) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "%u is no capture mode", (uint32_t)mode);
    }
    return SW_DEVICE_CALL(stream.device, capture_begin, error, stream.handle, mode);
}

sw_status sw_capture_end(sw_stream stream, sw_capture *out_capture, sw_error *error) {
    SW_TRY(require_stream(stream, error));
    sw_capture capture = {.device = stream.device};
    SW_TRY(SW_DEVICE_CALL(stream.device, capture_end, error, stream.handle, &capture.handle));
    *out_capture = capture;
    return SW_OK;
}

sw_status sw_capture_replay(sw_capture capture, sw_stream stream, sw_error *error) {
    SW_TRY(require_beside(stream, capture.device, capture.handle, "capture", error));
    /* From here on the thread may own a run, even on a device that does not ask for origins. */
    (void)sw_origin_of(stream.handle);
    return SW_DEVICE_CALL(stream.device, capture_replay, error, capture.handle, stream.handle);
}

void sw_capture_destroy(sw_capture capture) {
    if (can_destroy(capture.device, capture.handle)) {
        capture.device->ops.capture_destroy(capture.device->self, capture.handle);
    }
}
