/* Vector clocks tell whether each fork was joined. */
#include "devices/shared/recorder.h"

#include <pthread.h>
#include <string.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/pool.h"

typedef struct member {
    const void *stream;                 /* NULL once it is destroyed */
    uint64_t steps[SW_CAPTURE_STREAMS]; /* for each member, how many of its steps are known to come first */
} member;

struct sw_recording {
    sw_pool pool;
    SW_VECTOR(uint64_t) ops;
    atomic_uint references;
    pthread_mutex_t replaying;

    /* While it is open. */
    sw_recording *next_open;
    uint64_t id;
    sw_capture_mode mode;
    pthread_t thread;
    const char *broken_by;
    uint32_t member_count; /* the stream that began it is the first */
    member *members;
};

static _Thread_local sw_capture_mode thread_mode = SW_CAPTURE_GLOBAL;

sw_capture_mode sw_recorder_exchange_mode(void *self, sw_capture_mode mode) {
    (void)self;
    sw_capture_mode former = thread_mode;
    thread_mode = mode;
    return former;
}

/* The member count if the stream is not one. */
static uint32_t index_of(const sw_recording *recording, const void *stream) {
    uint32_t index = 0;
    while (index < recording->member_count && recording->members[index].stream != stream) {
        index++;
    }
    return index;
}

sw_recording *sw_recorder_find(const sw_recorder *recorder, const void *stream) {
    sw_recording *recording = recorder->open;
    while (recording != NULL && index_of(recording, stream) == recording->member_count) {
        recording = recording->next_open;
    }
    return recording;
}

static sw_recording *find_by_id(const sw_recorder *recorder, uint64_t id) {
    sw_recording *recording = recorder->open;
    while (recording != NULL && recording->id != id) {
        recording = recording->next_open;
    }
    return recording;
}

static sw_status forbid(sw_recording *recording, const char *what, sw_error *error) {
    recording->broken_by = recording->broken_by != NULL ? recording->broken_by : what;
    return sw_fail(error, SW_INVALID_STATE, "during a capture it is an error to %s; the capture is now invalid", what);
}

static sw_status check_valid(const sw_recording *recording, sw_error *error) {
    if (recording->broken_by != NULL) {
        return sw_fail(error, SW_INVALID_STATE, "the capture was invalidated by an attempt to %s",
                       recording->broken_by);
    }
    return SW_OK;
}

sw_status sw_recorder_check_unsafe(const sw_recorder *recorder, const char *what, sw_error *error) {
    sw_status status = SW_OK;
    for (sw_recording *recording = recorder->open; recording != NULL; recording = recording->next_open) {
        bool own = pthread_equal(recording->thread, pthread_self());
        if (own ? recording->mode != SW_CAPTURE_RELAXED && thread_mode != SW_CAPTURE_RELAXED
                : recording->mode == SW_CAPTURE_GLOBAL && thread_mode == SW_CAPTURE_GLOBAL) {
            status = forbid(recording, what, error);
        }
    }
    return status;
}

sw_status sw_recorder_check_synchronize(const sw_recorder *recorder, const void *stream, sw_error *error) {
    sw_recording *recording = sw_recorder_find(recorder, stream);
    return recording != NULL ? forbid(recording, "synchronise", error)
                             : sw_recorder_check_unsafe(recorder, "synchronise", error);
}

sw_status sw_recorder_check_replay(const sw_recorder *recorder, const void *stream, sw_error *error) {
    sw_recording *recording = sw_recorder_find(recorder, stream);
    return recording != NULL ? forbid(recording, "replay another capture into it", error) : SW_OK;
}

sw_status sw_recorder_check_query(const sw_recorder *recorder, const sw_event_mark *mark, sw_error *error) {
    if (mark->capture_id == 0) {
        return sw_recorder_check_unsafe(recorder, "query an event", error);
    }
    sw_recording *recording = find_by_id(recorder, mark->capture_id);
    if (recording != NULL) {
        return forbid(recording, "query an event", error);
    }
    return sw_fail(error, SW_INVALID_STATE, "an event recorded in a capture cannot be queried");
}

static void step(sw_recording *recording, const void *stream) {
    uint32_t index = index_of(recording, stream);
    recording->members[index].steps[index]++;
}

static void enter(sw_recording *recording, const void *stream) {
    recording->members[recording->member_count++].stream = stream;
    step(recording, stream);
}

sw_status sw_recording_add(sw_recording *recording, const void *stream, sw_op op, const void *data, size_t bytes,
                           sw_error *error) {
    SW_TRY(check_valid(recording, error));
    op.words = sw_op_words(bytes);
    if (!SW_RESERVE(&recording->pool, &recording->ops, recording->ops.count + op.words)) {
        recording->broken_by = "capture more than the host's memory holds";
        return sw_fail_memory(error);
    }
    sw_op *kept = (sw_op *)&recording->ops.items[recording->ops.count];
    *kept = op;
    memcpy(kept + 1, data, bytes);
    recording->ops.count += op.words;
    step(recording, stream);
    return SW_OK;
}

sw_status sw_recording_mark(const sw_recording *recording, const void *stream, sw_event_mark *out_mark,
                            sw_error *error) {
    SW_TRY(check_valid(recording, error));
    out_mark->recorded = true;
    out_mark->capture_id = recording->id;
    memcpy(out_mark->steps, recording->members[index_of(recording, stream)].steps, sizeof out_mark->steps);
    return SW_OK;
}

bool sw_recorder_takes_wait(const sw_recorder *recorder, const void *stream, const sw_event_mark *mark) {
    return mark->capture_id != 0 || sw_recorder_find(recorder, stream) != NULL;
}

sw_status sw_recorder_wait(const sw_recorder *recorder, const void *stream, bool may_fork, const sw_event_mark *mark,
                           sw_error *error) {
    sw_recording *events = find_by_id(recorder, mark->capture_id);
    sw_recording *own = sw_recorder_find(recorder, stream);
    if (own != NULL && own != events) {
        SW_TRY(check_valid(own, error));
        const char *what =
            events != NULL ? "wait on an event of another capture" : "wait on an event recorded before or outside it";
        return mark->recorded ? forbid(own, what, error) : SW_OK;
    }
    if (events == NULL) {
        return sw_fail(error, SW_INVALID_STATE, "the event was last recorded in a capture that has ended");
    }
    SW_TRY(check_valid(events, error));
    if (own == NULL) {
        if (!may_fork || events->member_count == SW_CAPTURE_STREAMS) {
            return forbid(events, "fork a callback's stream, or more than 63 streams", error);
        }
        enter(events, stream);
    }
    uint64_t *steps = events->members[index_of(events, stream)].steps;
    for (uint32_t i = 0; i < events->member_count; i++) {
        steps[i] = SW_MAX(steps[i], mark->steps[i]);
    }
    return SW_OK;
}

sw_status sw_recorder_capture_id(const sw_recorder *recorder, const void *stream, uint64_t *out_id, sw_error *error) {
    const sw_recording *recording = sw_recorder_find(recorder, stream);
    *out_id = recording != NULL ? recording->id : 0;
    return recording != NULL ? check_valid(recording, error) : SW_OK;
}

sw_status sw_recorder_begin(sw_recorder *recorder, const void *stream, sw_capture_mode mode,
                            const sw_allocator *allocator, sw_error *error) {
    if (sw_recorder_find(recorder, stream) != NULL) {
        return sw_fail(error, SW_INVALID_STATE, "the stream is already capturing");
    }
    sw_pool pool = sw_pool_make(allocator);
    sw_recording *recording;
    member *members;
    if (!SW_NEW(&pool, recording, 1) || !SW_NEW(&pool, members, SW_CAPTURE_STREAMS)) {
        sw_pool_release(&pool);
        return sw_fail_memory(error);
    }
    *recording = (sw_recording){.pool = pool,
                                .references = 1,
                                .replaying = PTHREAD_MUTEX_INITIALIZER,
                                .next_open = recorder->open,
                                .id = ++recorder->begun,
                                .mode = mode,
                                .thread = pthread_self(),
                                .members = members};
    enter(recording, stream);
    recorder->open = recording;
    return SW_OK;
}

static void close_recording(sw_recorder *recorder, sw_recording *recording) {
    sw_recording *before = recorder->open;
    if (before == recording) {
        recorder->open = recording->next_open;
    } else {
        while (before->next_open != recording) {
            before = before->next_open;
        }
        before->next_open = recording->next_open;
    }
    sw_pool_free(&recording->pool, recording->members);
}

static sw_status check_joined(const sw_recording *recording, sw_error *error) {
    SW_TRY(check_valid(recording, error));
    for (uint32_t i = 1; i < recording->member_count; i++) {
        if (recording->members[0].steps[i] != recording->members[i].steps[i]) {
            return sw_fail(error, SW_INVALID_STATE, "the capture leaves a forked stream unjoined");
        }
    }
    return SW_OK;
}

sw_status sw_recorder_end(sw_recorder *recorder, const void *stream, sw_recording **out_recording, sw_error *error) {
    sw_recording *recording = sw_recorder_find(recorder, stream);
    if (recording == NULL) {
        return sw_fail(error, SW_INVALID_STATE, "the stream is not capturing");
    }
    if (index_of(recording, stream) != 0) {
        return forbid(recording, "end it on a stream that did not begin it", error);
    }
    if (recording->mode != SW_CAPTURE_RELAXED && !pthread_equal(recording->thread, pthread_self())) {
        return forbid(recording, "end it from a thread that did not begin it", error);
    }
    sw_status status = check_joined(recording, error);
    close_recording(recorder, recording);
    if (status != SW_OK) {
        sw_recording_release(recording);
        return status;
    }
    *out_recording = recording;
    return SW_OK;
}

void sw_recorder_forget(sw_recorder *recorder, const void *stream) {
    sw_recording *recording = sw_recorder_find(recorder, stream);
    if (recording == NULL) {
        return;
    }
    (void)forbid(recording, "destroy one of its streams", NULL);
    uint32_t index = index_of(recording, stream);
    recording->members[index].stream = NULL;
    if (index == 0) {
        close_recording(recorder, recording);
        sw_recording_release(recording);
    }
}

const sw_op *sw_recording_next(const sw_recording *recording, const sw_op *op) {
    size_t at = op != NULL ? (size_t)((const uint64_t *)op - recording->ops.items) + op->words : 0;
    return at < recording->ops.count ? (const sw_op *)&recording->ops.items[at] : NULL;
}

void sw_recording_replay(sw_recording *recording, void *replay) {
    pthread_mutex_lock(&recording->replaying);
    for (const sw_op *op = NULL; (op = sw_recording_next(recording, op)) != NULL;) {
        op->run((void *)(op + 1), replay);
    }
    pthread_mutex_unlock(&recording->replaying);
}

void sw_recording_retain(sw_recording *recording) {
    recording->references++;
}

void sw_recording_release(sw_recording *recording) {
    if (atomic_fetch_sub(&recording->references, 1) != 1) {
        return;
    }
    for (const sw_op *op = NULL; (op = sw_recording_next(recording, op)) != NULL;) {
        if (op->discard != NULL) {
            op->discard((void *)(op + 1));
        }
    }
    pthread_mutex_destroy(&recording->replaying);
    sw_pool_release(&recording->pool);
}
