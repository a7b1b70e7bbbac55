/* Capture by CUDA's rules. Ops are kept in the order they were queued, which respects every wait, so a replay runs them
 * one after another on the stream that it is given. Vector clocks tell whether each fork was joined. */
#include <stdatomic.h>
#include <string.h>

#include "base/checked.h"
#include "sim/sim.h"

struct sw_sim_capture {
    sw_pool pool;
    SW_VECTOR(uint64_t) ops;
    atomic_uint references;    /* the caller's, and one for each queued replay */
    pthread_mutex_t replaying; /* replays of one capture never overlap */

    /* While it is open. */
    sw_sim_capture *next_open;
    uint64_t id;
    sw_capture_mode mode;
    pthread_t thread;
    const char *broken_by;
    uint32_t member_count; /* the stream that began it is the first */
    sw_sim_stream *members[SW_SIM_CAPTURE_STREAMS];
    sw_sim_clock *clocks;
};

static _Thread_local sw_capture_mode thread_mode = SW_CAPTURE_GLOBAL;

sw_capture_mode sw_sim_exchange_capture_mode(void *self, sw_capture_mode mode) {
    (void)self;
    sw_capture_mode former = thread_mode;
    thread_mode = mode;
    return former;
}

sw_status sw_sim_capture_forbid(sw_sim_capture *capture, const char *what, sw_error *error) {
    capture->broken_by = capture->broken_by != NULL ? capture->broken_by : what;
    return sw_fail(error, SW_INVALID_STATE, "during a capture it is an error to %s; the capture is now invalid", what);
}

static sw_status check_valid(const sw_sim_capture *capture, sw_error *error) {
    if (capture->broken_by != NULL) {
        return sw_fail(error, SW_INVALID_STATE, "the capture was invalidated by an attempt to %s", capture->broken_by);
    }
    return SW_OK;
}

sw_status sw_sim_check_unsafe(sw_sim *sim, const char *what, sw_error *error) {
    sw_status status = SW_OK;
    for (sw_sim_capture *capture = sim->open_captures; capture != NULL; capture = capture->next_open) {
        bool own = pthread_equal(capture->thread, pthread_self());
        if (own ? capture->mode != SW_CAPTURE_RELAXED && thread_mode != SW_CAPTURE_RELAXED
                : capture->mode == SW_CAPTURE_GLOBAL && thread_mode == SW_CAPTURE_GLOBAL) {
            status = sw_sim_capture_forbid(capture, what, error);
        }
    }
    return status;
}

static sw_sim_capture *find_open(const sw_sim *sim, uint64_t id) {
    sw_sim_capture *capture = sim->open_captures;
    while (capture != NULL && capture->id != id) {
        capture = capture->next_open;
    }
    return capture;
}

static void step(sw_sim_stream *stream) {
    stream->capture->clocks[stream->member].steps[stream->member]++;
}

static void enter(sw_sim_capture *capture, sw_sim_stream *stream) {
    stream->member = capture->member_count++;
    stream->capture = capture;
    capture->members[stream->member] = stream;
    step(stream);
}

sw_status sw_sim_capture_add(sw_sim_stream *stream, const sw_sim_op *op, const void *data, size_t bytes,
                             sw_error *error) {
    sw_sim_capture *capture = stream->capture;
    SW_TRY(check_valid(capture, error));
    if (!SW_RESERVE(&capture->pool, &capture->ops, capture->ops.count + op->words)) {
        capture->broken_by = "capture more than the host's memory holds";
        return sw_fail_memory(error);
    }
    sw_sim_op *kept = (sw_sim_op *)&capture->ops.items[capture->ops.count];
    *kept = *op;
    memcpy(kept + 1, data, bytes);
    capture->ops.count += op->words;
    step(stream);
    return SW_OK;
}

sw_status sw_sim_capture_record(sw_sim_stream *stream, sw_sim_event *event, sw_error *error) {
    const sw_sim_capture *capture = stream->capture;
    SW_TRY(check_valid(capture, error));
    *event = (sw_sim_event){.capture_id = capture->id, .clock = capture->clocks[stream->member]};
    return SW_OK;
}

sw_status sw_sim_capture_wait(sw_sim_stream *stream, const sw_sim_event *event, sw_error *error) {
    sw_sim_capture *capture = find_open(stream->sim, event->capture_id);
    if (stream->capture != NULL && stream->capture != capture) {
        SW_TRY(check_valid(stream->capture, error));
        if (event->capture_id == 0 && event->stream == NULL) {
            return SW_OK;
        }
        return sw_sim_capture_forbid(stream->capture,
                                     capture != NULL ? "wait on an event of another capture"
                                                     : "wait on an event recorded before or outside it",
                                     error);
    }
    if (capture == NULL) {
        return sw_fail(error, SW_INVALID_STATE, "the event was last recorded in a capture that has ended");
    }
    SW_TRY(check_valid(capture, error));
    if (stream->capture == NULL) {
        if (stream->queue == NULL || capture->member_count == SW_SIM_CAPTURE_STREAMS) {
            return sw_sim_capture_forbid(capture, "fork a callback's stream, or more than 63 streams", error);
        }
        enter(capture, stream);
    }
    sw_sim_clock *clock = &capture->clocks[stream->member];
    for (uint32_t i = 0; i < capture->member_count; i++) {
        clock->steps[i] = SW_MAX(clock->steps[i], event->clock.steps[i]);
    }
    return SW_OK;
}

sw_status sw_sim_capture_query(sw_sim *sim, const sw_sim_event *event, sw_error *error) {
    if (event->capture_id == 0) {
        return sw_sim_check_unsafe(sim, "query an event", error);
    }
    sw_sim_capture *capture = find_open(sim, event->capture_id);
    if (capture != NULL) {
        return sw_sim_capture_forbid(capture, "query an event", error);
    }
    return sw_fail(error, SW_INVALID_STATE, "an event recorded in a capture cannot be queried");
}

static sw_status begin(sw_sim *sim, sw_sim_stream *stream, sw_capture_mode mode, sw_error *error) {
    if (stream->capture != NULL || stream->queue == NULL) {
        return sw_fail(error, SW_INVALID_STATE, "the stream is already capturing, or is a callback's");
    }
    sw_pool pool = sw_pool_make(&sim->allocator);
    sw_sim_capture *capture;
    sw_sim_clock *clocks;
    if (!SW_NEW(&pool, capture, 1) || !SW_NEW(&pool, clocks, SW_SIM_CAPTURE_STREAMS)) {
        sw_pool_release(&pool);
        return sw_fail_memory(error);
    }
    *capture = (sw_sim_capture){.pool = pool,
                                .references = 1,
                                .replaying = PTHREAD_MUTEX_INITIALIZER,
                                .next_open = sim->open_captures,
                                .id = ++sim->captures_begun,
                                .mode = mode,
                                .thread = pthread_self(),
                                .clocks = clocks};
    sim->open_captures = capture;
    enter(capture, stream);
    return SW_OK;
}

sw_status sw_sim_capture_begin(void *self, void *handle, sw_capture_mode mode, sw_error *error) {
    sw_sim *sim = self;
    pthread_mutex_lock(&sim->lock);
    return sw_sim_unlock(sim, begin(sim, handle, mode, error));
}

static void close_capture(sw_sim *sim, sw_sim_capture *capture) {
    for (uint32_t i = 0; i < capture->member_count; i++) {
        capture->members[i]->capture = NULL;
    }
    sw_sim_capture **link = &sim->open_captures;
    while (*link != capture) {
        link = &(*link)->next_open;
    }
    *link = capture->next_open;
    sw_pool_free(&capture->pool, capture->clocks);
}

void sw_sim_capture_destroy(void *self, void *capture) {
    (void)self;
    sw_sim_capture *ended = capture;
    if (atomic_fetch_sub(&ended->references, 1) != 1) {
        return;
    }
    for (size_t at = 0; at < ended->ops.count;) {
        sw_sim_op *op = (sw_sim_op *)&ended->ops.items[at];
        if (op->discard != NULL) {
            op->discard(op + 1);
        }
        at += op->words;
    }
    pthread_mutex_destroy(&ended->replaying);
    sw_pool_release(&ended->pool);
}

static sw_status check_joined(const sw_sim_capture *capture, sw_error *error) {
    SW_TRY(check_valid(capture, error));
    for (uint32_t i = 1; i < capture->member_count; i++) {
        if (capture->clocks[0].steps[i] != capture->clocks[i].steps[i]) {
            return sw_fail(error, SW_INVALID_STATE, "the capture leaves a forked stream unjoined");
        }
    }
    return SW_OK;
}

static sw_status end(sw_sim *sim, sw_sim_stream *stream, void **out_capture, sw_error *error) {
    sw_sim_capture *capture = stream->capture;
    if (capture == NULL) {
        return sw_fail(error, SW_INVALID_STATE, "the stream is not capturing");
    }
    if (stream->member != 0) {
        return sw_sim_capture_forbid(capture, "end it on a stream that did not begin it", error);
    }
    if (capture->mode != SW_CAPTURE_RELAXED && !pthread_equal(capture->thread, pthread_self())) {
        return sw_sim_capture_forbid(capture, "end it from a thread that did not begin it", error);
    }
    sw_status status = check_joined(capture, error);
    close_capture(sim, capture);
    if (status != SW_OK) {
        sw_sim_capture_destroy(sim, capture);
        return status;
    }
    *out_capture = capture;
    return SW_OK;
}

sw_status sw_sim_capture_end(void *self, void *handle, void **out_capture, sw_error *error) {
    sw_sim *sim = self;
    pthread_mutex_lock(&sim->lock);
    return sw_sim_unlock(sim, end(sim, handle, out_capture, error));
}

void sw_sim_capture_leave(sw_sim_stream *stream) {
    sw_sim_capture *capture = stream->capture;
    capture->broken_by = capture->broken_by != NULL ? capture->broken_by : "destroy one of its streams";
    if (stream->member == 0) {
        close_capture(stream->sim, capture);
        sw_sim_capture_destroy(stream->sim, capture);
    }
}

typedef struct replay_op {
    sw_sim *sim;
    sw_sim_capture *capture; /* NULL once it has run; written under the lock */
    sw_origin origin;
} replay_op;

static _Thread_local const sw_origin *replay_origin;

const sw_origin *sw_sim_replay_origin(void) {
    return replay_origin;
}

static void run_replay(void *data) {
    replay_op *replay = data;
    sw_sim_capture *capture = replay->capture;
    pthread_mutex_lock(&capture->replaying);
    replay_origin = &replay->origin;
    for (size_t at = 0; at < capture->ops.count;) {
        sw_sim_op *op = (sw_sim_op *)&capture->ops.items[at];
        op->run(op + 1);
        at += op->words;
    }
    replay_origin = NULL;
    pthread_mutex_unlock(&capture->replaying);
    pthread_mutex_lock(&replay->sim->lock);
    replay->capture = NULL;
    pthread_mutex_unlock(&replay->sim->lock);
    sw_sim_capture_destroy(NULL, capture);
}

static bool replays_executable(const sw_sim_op *queued, void *executable) {
    const sw_sim_capture *capture = queued->run == run_replay ? ((const replay_op *)(queued + 1))->capture : NULL;
    for (size_t at = 0; capture != NULL && at < capture->ops.count;) {
        const sw_sim_op *op = (const sw_sim_op *)&capture->ops.items[at];
        if (sw_sim_op_executable(op) == executable) {
            return true;
        }
        at += op->words;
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
    sw_sim_stream *stream = handle;
    pthread_mutex_lock(&sim->lock);
    SW_TRY(sw_sim_unlock(sim, stream->capture != NULL
                                  ? sw_sim_capture_forbid(stream->capture, "replay another capture into it", error)
                                  : SW_OK));
    sw_sim_capture *ended = capture;
    ended->references++;
    return sw_sim_submit(stream, (sw_sim_op){run_replay}, &(replay_op){sim, ended, sw_origin_of(stream)},
                         sizeof(replay_op), error);
}

sw_status sw_sim_capture_id(void *self, void *handle, uint64_t *out_id, sw_error *error) {
    sw_sim *sim = self;
    sw_sim_stream *stream = handle;
    *out_id = 0;
    if (stream->capture == NULL) {
        return SW_OK;
    }
    pthread_mutex_lock(&sim->lock);
    const sw_sim_capture *capture = stream->capture;
    *out_id = capture != NULL ? capture->id : 0;
    return sw_sim_unlock(sim, capture != NULL ? check_valid(capture, error) : SW_OK);
}
