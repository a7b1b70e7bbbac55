/* What the simulator's files share. Functions named after an entry of sw_device_ops implement it. */
#ifndef SW_SIM_SIM_H
#define SW_SIM_SIM_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/error.h"
#include "base/pool.h"
#include "devices/shared/recorder.h"
#include "slotwise/backend.h"
#include "slotwise/sim.h"

typedef struct sw_sim_block {
    uint8_t *mapping;
    size_t mapping_bytes;
    uint8_t *address;
    uint64_t bytes;
    bool committed;
} sw_sim_block;

typedef struct sw_sim_stream {
    struct sw_sim *sim;
    struct sw_sim_stream *next;
    pthread_t thread;
    enum { SW_SIM_NO_THREAD, SW_SIM_SERVING, SW_SIM_THREAD_ENDED } life;
    pthread_cond_t has_work;
    pthread_cond_t progress;
    uint64_t *queue; /* a ring of ops; NULL without a thread, as in the stream that runs each op at once */
    uint64_t head;   /* these two count words, and never wrap, so a tail also names a point in time */
    uint64_t tail;
    bool destroyed; /* events may still refer to it, so it is kept, without its thread and ring, and used again */
    /* The slot that knows a failed run by this handle, or the stream itself if several do. No other stream may get it.
     */
    const void *_Atomic blamed_by;
} sw_sim_stream;

typedef struct sw_sim_event {
    sw_sim_stream *stream; /* of the latest record that was not captured; NULL if there is none */
    uint64_t tail;
    sw_event_mark mark;
} sw_sim_event;

typedef struct sw_sim {
    sw_sim_options options; /* with defaults filled in */
    sw_allocator allocator;
    size_t page_bytes;
    sw_sim_stream at_once;     /* what a callback is given: its task is already running */
    pthread_mutex_t copy_lock; /* makes the host's copies and the device's use of a registry atomic */

    pthread_mutex_t lock; /* guards what follows, and all streams, events and open captures */
    sw_pool pool;
    SW_VECTOR(sw_sim_block) blocks;
    uint64_t committed_bytes;
    SW_VECTOR(void *) libraries;
    sw_sim_stream *streams;
    sw_recorder recorder;
} sw_sim;

/* Fails unless the device is a simulator. */
SW_MUST_USE sw_status sw_sim_of(const sw_device *device, sw_sim **out_sim, sw_error *error);

static inline sw_status sw_sim_unlock(sw_sim *sim, sw_status status) {
    pthread_mutex_unlock(&sim->lock);
    return status;
}

/* memory.c */
uint64_t sw_sim_host_memory(void);
sw_status sw_sim_allocate(void *self, uint64_t bytes, uint64_t alignment, uint32_t flags, void **out, sw_error *error);
sw_status sw_sim_free(void *self, void *address, sw_error *error);
sw_status sw_sim_copy(void *self, sw_copy_direction direction, void *to, const void *from, uint64_t bytes,
                      sw_error *error);
void sw_sim_free_all(sw_sim *sim);

/* stream.c */
/* Queues, captures or runs `op` with a copy of `data`. Takes the lock. `op.words` is filled in. An op's `replay` is the
 * sw_origin of the replay that runs it, or NULL. */
SW_MUST_USE sw_status sw_sim_submit(sw_sim_stream *stream, sw_op op, const void *data, size_t bytes, sw_error *error);
sw_status sw_sim_stream_create(void *self, void **out_stream, sw_error *error);
void sw_sim_stream_destroy(void *self, void *handle);
sw_status sw_sim_stream_synchronize(void *self, void *handle, sw_error *error);
sw_status sw_sim_stream_copy(void *self, void *handle, void *to, const void *from, uint64_t bytes, sw_error *error);
sw_status sw_sim_stream_wait(void *self, void *handle, void *event_handle, sw_error *error);
sw_status sw_sim_event_create(void *self, void **out_event, sw_error *error);
void sw_sim_event_destroy(void *self, void *event);
sw_status sw_sim_event_record(void *self, void *event_handle, void *handle, sw_error *error);
sw_status sw_sim_event_query(void *self, void *event_handle, bool *out_complete, sw_error *error);
void sw_sim_stop_streams(sw_sim *sim);
/* Waits for every op that is queued, on any stream, for which `matches` answers true under the lock. Takes the lock. */
void sw_sim_await_ops(sw_sim *sim, bool (*matches)(const sw_op *op, void *context), void *context);

/* capture.c */
sw_status sw_sim_capture_begin(void *self, void *handle, sw_capture_mode mode, sw_error *error);
sw_status sw_sim_capture_end(void *self, void *handle, void **out_capture, sw_error *error);
sw_status sw_sim_capture_replay(void *self, void *capture, void *handle, sw_error *error);
void sw_sim_capture_destroy(void *self, void *capture);
sw_status sw_sim_capture_id(void *self, void *handle, uint64_t *out_id, sw_error *error);
sw_status sw_sim_await_replays(void *self, const sw_executable *executable, void *control, sw_error *error);

/* slot.c */
sw_status sw_sim_open_slot(void *self, const sw_slot_memory *memory, void **out_state, sw_error *error);
void sw_sim_close_slot(void *self, const sw_slot_memory *memory);
sw_status sw_sim_load(void *self, const sw_executable *executable, void **out_state, sw_error *error);
void sw_sim_unload(void *self, const sw_executable *executable);
sw_status sw_sim_admit(void *self, const sw_launch *launch, sw_error *error);
sw_status sw_sim_execute(void *self, const sw_launch *launch, sw_error *error);
void sw_sim_cancel(void *self, const sw_launch *launch);
/* The executable that the op admits, or NULL if it is another kind of op. */
const sw_executable *sw_sim_op_executable(const sw_op *op);

/* kernel.c */
/* Whether it is a callback, or was made by sw_sim_add_kernel. */
bool sw_sim_can_call(const sw_kernel *kernel);
/* `values` has room for the pointers of sw_sim_caller_call. */
sw_status sw_sim_call(const sw_kernel *kernel, const sw_kernel_call *call, void **values, sw_error *error);

#endif
