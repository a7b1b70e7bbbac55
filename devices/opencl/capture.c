/* OpenCL cannot capture a queue, so a capture is a recording on the host, and a replay queues its ops again. */
#include "devices/opencl/device.h"

typedef struct capture {
    sw_recording *recording;
    /* Replays of one capture take turns. A slot sees to that for a capture of one launch; any other needs events. */
    bool needs_order;
    pthread_mutex_t lock;
    ocl_event latest; /* the end of the latest replay; may be NULL */
} capture;

typedef struct replay {
    sw_opencl_target target;
    sw_status status;
} replay;

static void take_step(void *data, void *context) {
    replay *run = context;
    if (run->status == SW_OK) {
        run->status = ((const sw_opencl_op *)data)->step(data, &run->target);
    }
}

sw_status sw_opencl_submit(sw_opencl *opencl, ocl_queue queue, const sw_opencl_op *op, size_t bytes,
                           void (*discard)(void *data), sw_error *error) {
    if (!sw_recorder_is_idle(&opencl->recorder)) {
        pthread_mutex_lock(&opencl->lock);
        sw_recording *recording = sw_recorder_find(&opencl->recorder, queue);
        if (recording != NULL) {
            return sw_opencl_unlock(&opencl->lock,
                                    sw_recording_add(recording, queue, (sw_op){take_step, discard}, op, bytes, error));
        }
        pthread_mutex_unlock(&opencl->lock);
    }
    return op->step(op, &(sw_opencl_target){opencl, queue, false, error});
}

sw_status sw_opencl_capture_begin(void *self, void *stream, sw_capture_mode mode, sw_error *error) {
    sw_opencl *opencl = self;
    pthread_mutex_lock(&opencl->lock);
    return sw_opencl_unlock(&opencl->lock,
                            sw_recorder_begin(&opencl->recorder, stream, mode, &opencl->allocator, error));
}

static bool is_one_launch(const sw_recording *recording) {
    const sw_op *first = sw_recording_next(recording, NULL);
    return first != NULL && ((const sw_opencl_op *)(first + 1))->step == sw_opencl_run &&
           sw_recording_next(recording, first) == NULL;
}

/* Needs the lock. */
static sw_status end(sw_opencl *opencl, void *stream, void **out_capture, sw_error *error) {
    sw_recording *recording;
    SW_TRY(sw_recorder_end(&opencl->recorder, stream, &recording, error));
    capture *made;
    if (!SW_NEW(&opencl->pool, made, 1)) {
        sw_recording_release(recording);
        return sw_fail_memory(error);
    }
    *made = (capture){recording, !is_one_launch(recording), PTHREAD_MUTEX_INITIALIZER};
    *out_capture = made;
    return SW_OK;
}

sw_status sw_opencl_capture_end(void *self, void *stream, void **out_capture, sw_error *error) {
    sw_opencl *opencl = self;
    pthread_mutex_lock(&opencl->lock);
    return sw_opencl_unlock(&opencl->lock, end(opencl, stream, out_capture, error));
}

/* Needs the capture's lock. */
static sw_status queue_replay(sw_opencl *opencl, capture *ended, ocl_queue queue, sw_error *error) {
    if (ended->latest != NULL) {
        int32_t state;
        SW_TRY(SW_CL_ASK(&opencl->driver, error, &state, clGetEventInfo, ended->latest,
                         SW_CL_EVENT_COMMAND_EXECUTION_STATUS));
        /* Waiting for a replay that has failed would fail this one too. */
        if (state > SW_CL_COMPLETE) {
            SW_TRY(SW_CL(&opencl->driver, error, clEnqueueBarrierWithWaitList, queue, 1, &ended->latest, NULL));
        }
    }
    replay run = {{opencl, queue, true, error}};
    sw_recording_replay(ended->recording, &run);
    if (!ended->needs_order) {
        return run.status;
    }
    ocl_event former = ended->latest;
    sw_status marked = sw_opencl_mark(opencl, queue, 0, NULL, &ended->latest, run.status == SW_OK ? error : NULL);
    if (marked == SW_OK) {
        SW_CL_DROP(&opencl->driver, clReleaseEvent, former);
    } else {
        (void)opencl->driver.clFinish(queue);
    }
    return run.status != SW_OK ? run.status : marked;
}

sw_status sw_opencl_capture_replay(void *self, void *handle, void *stream, sw_error *error) {
    sw_opencl *opencl = self;
    capture *ended = handle;
    if (!sw_recorder_is_idle(&opencl->recorder)) {
        pthread_mutex_lock(&opencl->lock);
        SW_TRY(sw_opencl_unlock(&opencl->lock, sw_recorder_check_replay(&opencl->recorder, stream, error)));
    }
    SW_TRY(sw_opencl_check_queue(opencl, stream, error));
    pthread_mutex_lock(&ended->lock);
    return sw_opencl_unlock(&ended->lock, queue_replay(opencl, ended, stream, error));
}

/* The driver has all that queued replays need, and each slot's ledger holds their executables. */
void sw_opencl_capture_destroy(void *self, void *handle) {
    sw_opencl *opencl = self;
    capture *ended = handle;
    sw_recording_release(ended->recording);
    SW_CL_DROP(&opencl->driver, clReleaseEvent, ended->latest);
    pthread_mutex_destroy(&ended->lock);
    pthread_mutex_lock(&opencl->lock);
    sw_pool_free(&opencl->pool, ended);
    pthread_mutex_unlock(&opencl->lock);
}

sw_status sw_opencl_capture_id(void *self, void *stream, uint64_t *out_id, sw_error *error) {
    sw_opencl *opencl = self;
    *out_id = 0;
    if (sw_recorder_is_idle(&opencl->recorder)) {
        return SW_OK;
    }
    pthread_mutex_lock(&opencl->lock);
    return sw_opencl_unlock(&opencl->lock, sw_recorder_capture_id(&opencl->recorder, stream, out_id, error));
}
