/* A stream is an in-order queue. A cl_event is used once, so an event keeps that of its latest record. */
#include "base/thread.h"
#include "devices/opencl/device.h"

typedef struct event_state {
    ocl_event latest; /* of the latest record that was not captured; may be NULL */
    sw_event_mark mark;
} event_state;

typedef struct copy_op {
    sw_opencl_op op;
    void *to;
    const void *from;
    uint64_t bytes;
} copy_op;

typedef struct commands_op {
    sw_opencl_op op;
    sw_opencl_commands *commands;
    void *context;
} commands_op;

sw_status sw_opencl_mark(const sw_opencl *opencl, ocl_queue queue, uint32_t wait_count, const ocl_event *waits,
                         ocl_event *out_event, sw_error *error) {
    const sw_opencl_driver *driver = &opencl->driver;
    ocl_event event;
    SW_TRY(SW_CL(driver, error, clEnqueueMarkerWithWaitList, queue, wait_count, wait_count > 0 ? waits : NULL, &event));
    sw_status status = SW_CL(driver, error, clFlush, queue);
    if (status != SW_OK) {
        SW_CL_DROP(driver, clReleaseEvent, event);
        return status;
    }
    *out_event = event;
    return SW_OK;
}

sw_status sw_opencl_check_queue(const sw_opencl *opencl, ocl_queue queue, sw_error *error) {
    const sw_opencl_driver *driver = &opencl->driver;
    uint64_t properties;
    ocl_context context;
    ocl_device id;
    SW_TRY(SW_CL_ASK(driver, error, &properties, clGetCommandQueueInfo, queue, SW_CL_QUEUE_PROPERTIES));
    SW_TRY(SW_CL_ASK(driver, error, &context, clGetCommandQueueInfo, queue, SW_CL_QUEUE_CONTEXT));
    SW_TRY(SW_CL_ASK(driver, error, &id, clGetCommandQueueInfo, queue, SW_CL_QUEUE_DEVICE));
    if (context != opencl->context || id != opencl->id) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the queue belongs to another OpenCL context or device");
    }
    if (properties & SW_CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the queue runs out of order, and a stream must run in order");
    }
    return SW_OK;
}

sw_status sw_opencl_stream(sw_device *device, struct _cl_command_queue *queue, sw_stream_role role,
                           sw_stream *out_stream, sw_error *error) {
    sw_opencl *opencl;
    SW_TRY(sw_opencl_of(device, &opencl, error));
    if (queue == NULL || (uint32_t)role > SW_STREAM_COMPUTE) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a stream needs a queue and a role");
    }
    SW_TRY(sw_opencl_check_queue(opencl, queue, error));
    *out_stream = (sw_stream){device, queue, role};
    return SW_OK;
}

/* Releases the destroyed queues whose work has ended. Needs the lock. */
static void reap_queues(sw_opencl *opencl) {
    const sw_opencl_driver *driver = &opencl->driver;
    for (size_t i = opencl->queues.count; i-- > 0;) {
        sw_opencl_own_queue *own = &opencl->queues.items[i];
        int32_t state;
        if (own->end != NULL &&
            SW_CL_ASK(driver, NULL, &state, clGetEventInfo, own->end, SW_CL_EVENT_COMMAND_EXECUTION_STATUS) == SW_OK &&
            state <= SW_CL_COMPLETE) {
            SW_CL_DROP(driver, clReleaseEvent, own->end);
            SW_CL_DROP(driver, clReleaseCommandQueue, own->queue);
            *own = opencl->queues.items[--opencl->queues.count];
        }
    }
}

/* Needs the lock. */
static sw_status create_queue(sw_opencl *opencl, void **out_stream, sw_error *error) {
    reap_queues(opencl);
    if (!SW_RESERVE(&opencl->pool, &opencl->queues, opencl->queues.count + 1)) {
        return sw_fail_memory(error);
    }
    ocl_result result;
    /* Some drivers start a thread for each queue. */
    sigset_t former = sw_signals_block();
    ocl_queue queue = opencl->driver.clCreateCommandQueueWithProperties(opencl->context, opencl->id, NULL, &result);
    sw_signals_restore(&former);
    SW_TRY(sw_opencl_status(result, "clCreateCommandQueueWithProperties", error));
    opencl->queues.items[opencl->queues.count++] = (sw_opencl_own_queue){queue};
    *out_stream = queue;
    return SW_OK;
}

sw_status sw_opencl_stream_create(void *self, void **out_stream, sw_error *error) {
    sw_opencl *opencl = self;
    pthread_mutex_lock(&opencl->lock);
    return sw_opencl_unlock(&opencl->lock, create_queue(opencl, out_stream, error));
}

void sw_opencl_stream_destroy(void *self, void *stream) {
    sw_opencl *opencl = self;
    pthread_mutex_lock(&opencl->lock);
    sw_recorder_forget(&opencl->recorder, stream);
    for (size_t i = 0; i < opencl->queues.count; i++) {
        sw_opencl_own_queue *own = &opencl->queues.items[i];
        if (own->queue == stream) {
            own->unmarked = sw_opencl_mark(opencl, stream, 0, NULL, &own->end, NULL) != SW_OK;
            break;
        }
    }
    reap_queues(opencl);
    pthread_mutex_unlock(&opencl->lock);
}

sw_status sw_opencl_stream_synchronize(void *self, void *stream, sw_error *error) {
    sw_opencl *opencl = self;
    if (!sw_recorder_is_idle(&opencl->recorder)) {
        pthread_mutex_lock(&opencl->lock);
        SW_TRY(sw_opencl_unlock(&opencl->lock, sw_recorder_check_synchronize(&opencl->recorder, stream, error)));
    }
    return SW_CL(&opencl->driver, error, clFinish, stream);
}

static sw_status queue_copy(const void *data, const sw_opencl_target *target) {
    const copy_op *copy = data;
    return SW_CL(&target->opencl->driver, target->error, clEnqueueSVMMemcpy, target->queue, false, copy->to, copy->from,
                 copy->bytes, 0, NULL, NULL);
}

sw_status sw_opencl_stream_copy(void *self, void *stream, void *to, const void *from, uint64_t bytes, sw_error *error) {
    /* The driver refuses any overlap, even this harmless one, which a copy that works in place makes. */
    if (to == from) {
        return SW_OK;
    }
    copy_op copy = {{queue_copy}, to, from, bytes};
    return sw_opencl_submit(self, stream, &copy.op, sizeof copy, NULL, error);
}

static sw_status queue_commands(const void *data, const sw_opencl_target *target) {
    const commands_op *op = data;
    sw_error failure = {0};
    sw_status status = op->commands(op->context, (sw_stream){target->opencl->device, target->queue}, &failure);
    return status == SW_OK ? SW_OK
                           : sw_fail(target->error, status, "%s",
                                     failure.message[0] != '\0' ? failure.message : sw_status_name(status));
}

sw_status sw_opencl_enqueue(sw_stream stream, sw_opencl_commands *commands, void *context, sw_error *error) {
    sw_opencl *opencl;
    SW_TRY(sw_opencl_of(stream.device, &opencl, error));
    if (stream.handle == NULL || commands == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the stream or the function is NULL");
    }
    commands_op op = {{queue_commands}, commands, context};
    return sw_opencl_submit(opencl, stream.handle, &op.op, sizeof op, NULL, error);
}

sw_status sw_opencl_event_create(void *self, void **out_event, sw_error *error) {
    sw_opencl *opencl = self;
    pthread_mutex_lock(&opencl->lock);
    *out_event = sw_pool_array(&opencl->pool, 1, sizeof(event_state));
    return sw_opencl_unlock(&opencl->lock, *out_event != NULL ? SW_OK : sw_fail_memory(error));
}

void sw_opencl_event_destroy(void *self, void *event) {
    sw_opencl *opencl = self;
    pthread_mutex_lock(&opencl->lock);
    SW_CL_DROP(&opencl->driver, clReleaseEvent, ((event_state *)event)->latest);
    sw_pool_free(&opencl->pool, event);
    pthread_mutex_unlock(&opencl->lock);
}

/* The driver may block when a queue is full, so these two do not hold the lock while they queue. */

sw_status sw_opencl_event_record(void *self, void *event, void *stream, sw_error *error) {
    sw_opencl *opencl = self;
    event_state *state = event;
    if (!sw_recorder_is_idle(&opencl->recorder)) {
        pthread_mutex_lock(&opencl->lock);
        const sw_recording *recording = sw_recorder_find(&opencl->recorder, stream);
        if (recording != NULL) {
            return sw_opencl_unlock(&opencl->lock, sw_recording_mark(recording, stream, &state->mark, error));
        }
        pthread_mutex_unlock(&opencl->lock);
    }
    ocl_event marker;
    SW_TRY(sw_opencl_mark(opencl, stream, 0, NULL, &marker, error));
    pthread_mutex_lock(&opencl->lock);
    SW_CL_DROP(&opencl->driver, clReleaseEvent, state->latest);
    state->latest = marker;
    state->mark.recorded = true;
    state->mark.capture_id = 0;
    return sw_opencl_unlock(&opencl->lock, SW_OK);
}

sw_status sw_opencl_stream_wait(void *self, void *stream, void *event, sw_error *error) {
    sw_opencl *opencl = self;
    const event_state *state = event;
    pthread_mutex_lock(&opencl->lock);
    if (sw_recorder_takes_wait(&opencl->recorder, stream, &state->mark)) {
        return sw_opencl_unlock(&opencl->lock, sw_recorder_wait(&opencl->recorder, stream, true, &state->mark, error));
    }
    ocl_event latest = state->latest;
    if (latest == NULL) {
        return sw_opencl_unlock(&opencl->lock, SW_OK);
    }
    SW_TRY(sw_opencl_unlock(&opencl->lock, SW_CL(&opencl->driver, error, clRetainEvent, latest)));
    sw_status status = SW_CL(&opencl->driver, error, clEnqueueBarrierWithWaitList, stream, 1, &latest, NULL);
    SW_CL_DROP(&opencl->driver, clReleaseEvent, latest);
    return status;
}

/* Needs the lock. */
static sw_status query(sw_opencl *opencl, const event_state *event, bool *out_complete, sw_error *error) {
    SW_TRY(sw_recorder_check_query(&opencl->recorder, &event->mark, error));
    int32_t state = SW_CL_COMPLETE;
    if (event->latest != NULL) {
        SW_TRY(SW_CL_ASK(&opencl->driver, error, &state, clGetEventInfo, event->latest,
                         SW_CL_EVENT_COMMAND_EXECUTION_STATUS));
    }
    if (state < SW_CL_COMPLETE) {
        return sw_fail(error, SW_DEVICE_ERROR, "the work before the event ended with %s",
                       sw_opencl_result_text(state).text);
    }
    *out_complete = state == SW_CL_COMPLETE;
    return SW_OK;
}

sw_status sw_opencl_event_query(void *self, void *event, bool *out_complete, sw_error *error) {
    sw_opencl *opencl = self;
    pthread_mutex_lock(&opencl->lock);
    return sw_opencl_unlock(&opencl->lock, query(opencl, event, out_complete, error));
}
