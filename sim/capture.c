/* A capture is a recording, and a replay is one op that runs all of its ops. */
#include "sim/sim.h"

typedef struct replay_op {
    sw_sim *sim;
    sw_recording *recording; /* NULL once it has run; written under the lock */
    sw_origin origin;
} replay_op;

sw_status sw_sim_capture_begin(void *self, void *handle, sw_capture_mode mode, sw_error *error) {
    sw_sim *sim = self;
    if (handle == &sim->at_once) {
        return sw_fail(error, SW_INVALID_STATE, "the stream is a callback's, which cannot capture");
    }
    pthread_mutex_lock(&sim->lock);
    return sw_sim_unlock(sim, sw_recorder_begin(&sim->recorder, handle, mode, &sim->allocator, error));
}

sw_status sw_sim_capture_end(void *self, void *handle, void **out_capture, sw_error *error) {
    sw_sim *sim = self;
    sw_recording *recording;
    pthread_mutex_lock(&sim->lock);
    SW_TRY(sw_sim_unlock(sim, sw_recorder_end(&sim->recorder, handle, &recording, error)));
    *out_capture = recording;
    return SW_OK;
}

void sw_sim_capture_destroy(void *self, void *capture) {
    (void)self;
    sw_recording_release(capture);
}

static void run_replay(void *data, void *outer) {
    (void)outer;
    replay_op *replay = data;
    sw_recording *recording = replay->recording;
    sw_recording_replay(recording, &replay->origin);
    pthread_mutex_lock(&replay->sim->lock);
    replay->recording = NULL;
    pthread_mutex_unlock(&replay->sim->lock);
    sw_recording_release(recording);
}

static bool replays_executable(const sw_op *queued, void *executable) {
    const sw_recording *recording = queued->run == run_replay ? ((const replay_op *)(queued + 1))->recording : NULL;
    for (const sw_op *op = NULL; recording != NULL && (op = sw_recording_next(recording, op)) != NULL;) {
        if (sw_sim_op_executable(op) == executable) {
            return true;
        }
    }
    return false;
}

sw_status sw_sim_await_replays(void *self, const sw_executable *executable, void *control, sw_error *error) {
    (void)control, (void)error;
    sw_sim_await_ops(self, replays_executable, (void *)executable);
    return SW_OK;
}

sw_status sw_sim_capture_replay(void *self, void *capture, void *handle, sw_error *error) {
    sw_sim *sim = self;
    pthread_mutex_lock(&sim->lock);
    SW_TRY(sw_sim_unlock(sim, sw_recorder_check_replay(&sim->recorder, handle, error)));
    sw_recording_retain(capture);
    return sw_sim_submit(handle, (sw_op){run_replay}, &(replay_op){sim, capture, sw_origin_of(handle)},
                         sizeof(replay_op), error);
}

sw_status sw_sim_capture_id(void *self, void *handle, uint64_t *out_id, sw_error *error) {
    sw_sim *sim = self;
    *out_id = 0;
    if (sw_recorder_is_idle(&sim->recorder)) {
        return SW_OK;
    }
    pthread_mutex_lock(&sim->lock);
    return sw_sim_unlock(sim, sw_recorder_capture_id(&sim->recorder, handle, out_id, error));
}
