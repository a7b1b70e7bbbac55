/* Capture kept on the host, by CUDA's rules, for devices that have none of their own. Ops are kept in the order they
 * were queued, which respects every wait, so a replay runs them one after another on the stream that it is given.
 *
 * A stream is known only by its handle. Calls on a recorder, and on a recording that is open, need the device's lock.
 */
#ifndef SW_DEVICES_SHARED_RECORDER_H
#define SW_DEVICES_SHARED_RECORDER_H

#include <stdatomic.h>

#include "slotwise/allocator.h"
#include "slotwise/device.h"

enum { SW_CAPTURE_STREAMS = 64 };

/* A piece of work, followed in memory by the data that its functions are given. */
typedef struct sw_op {
    void (*run)(void *data, void *replay); /* `replay` is the device's, as given to sw_recording_replay */
    void (*discard)(void *data);           /* when a recording that has it is freed; may be NULL */
    size_t words;                          /* its length, data included */
} sw_op;

static inline size_t sw_op_words(size_t data_bytes) {
    return (sizeof(sw_op) + data_bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t);
}

typedef struct sw_recording sw_recording;

/* A device's open captures. All zeros is a recorder with none. */
typedef struct sw_recorder {
    sw_recording *_Atomic open;
    uint64_t begun;
} sw_recorder;

/* What an event keeps of its latest record. */
typedef struct sw_event_mark {
    bool recorded;
    uint64_t capture_id;                /* 0 unless that record was captured */
    uint64_t steps[SW_CAPTURE_STREAMS]; /* for each stream of that capture, how many of its steps come first */
} sw_event_mark;

/* Whether no capture is open. Needs no lock. */
static inline bool sw_recorder_is_idle(const sw_recorder *recorder) {
    return recorder->open == NULL;
}

/* The open capture that the stream is in, or NULL. */
sw_recording *sw_recorder_find(const sw_recorder *recorder, const void *stream);

/* These do what their namesakes in sw_device_ops do. */
SW_MUST_USE sw_status sw_recorder_begin(sw_recorder *recorder, const void *stream, sw_capture_mode mode,
                                        const sw_allocator *allocator, sw_error *error);
SW_MUST_USE sw_status sw_recorder_end(sw_recorder *recorder, const void *stream, sw_recording **out_recording,
                                      sw_error *error);
SW_MUST_USE sw_status sw_recorder_capture_id(const sw_recorder *recorder, const void *stream, uint64_t *out_id,
                                             sw_error *error);
sw_capture_mode sw_recorder_exchange_mode(void *self, sw_capture_mode mode);

/* Call it for every stream that is destroyed. */
void sw_recorder_forget(sw_recorder *recorder, const void *stream);

/* Ask these before doing the thing. Breaking a rule invalidates the capture. `what` is worded as "allocate". */
SW_MUST_USE sw_status sw_recorder_check_unsafe(const sw_recorder *recorder, const char *what, sw_error *error);
SW_MUST_USE sw_status sw_recorder_check_synchronize(const sw_recorder *recorder, const void *stream, sw_error *error);
SW_MUST_USE sw_status sw_recorder_check_replay(const sw_recorder *recorder, const void *stream, sw_error *error);
SW_MUST_USE sw_status sw_recorder_check_query(const sw_recorder *recorder, const sw_event_mark *mark, sw_error *error);

/* Whether a wait concerns a capture, and so goes to sw_recorder_wait instead of the stream. */
bool sw_recorder_takes_wait(const sw_recorder *recorder, const void *stream, const sw_event_mark *mark);
/* `may_fork` is false for a stream that must not join a capture. */
SW_MUST_USE sw_status sw_recorder_wait(const sw_recorder *recorder, const void *stream, bool may_fork,
                                       const sw_event_mark *mark, sw_error *error);

/* For a stream of an open recording. The first copies `data`, and fills in `op.words`. */
SW_MUST_USE sw_status sw_recording_add(sw_recording *recording, const void *stream, sw_op op, const void *data,
                                       size_t bytes, sw_error *error);
SW_MUST_USE sw_status sw_recording_mark(const sw_recording *recording, const void *stream, sw_event_mark *out_mark,
                                        sw_error *error);

/* A recording that has ended is immutable, and any thread may call these. It starts with one reference. */
void sw_recording_retain(sw_recording *recording);
void sw_recording_release(sw_recording *recording);
/* The first op if `op` is NULL, and NULL after the last. */
const sw_op *sw_recording_next(const sw_recording *recording, const sw_op *op);
/* Runs every op. Replays of one recording take turns. */
void sw_recording_replay(sw_recording *recording, void *replay);

#endif
