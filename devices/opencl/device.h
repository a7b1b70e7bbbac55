/* What the OpenCL device's files share. Functions named after an entry of sw_device_ops implement it.
 *
 * Locks are taken in this order: a capture's, a slot's turn, the compiler's, the device's, the list of ledgers',
 * a ledger's. */
#ifndef SW_DEVICES_OPENCL_DEVICE_H
#define SW_DEVICES_OPENCL_DEVICE_H

#include <pthread.h>

#include "base/geometry.h"
#include "devices/opencl/driver.h"
#include "devices/opencl/ledger.h"
#include "devices/shared/recorder.h"
#include "slotwise/backend.h"

typedef struct sw_opencl_block {
    void *base; /* as the driver gave it */
    void *address;
    uint64_t committed_bytes;
} sw_opencl_block;

/* A queue that the device made. One that is destroyed is kept until its work has ended, since that may use memory that
 * goes with the device. */
typedef struct sw_opencl_own_queue {
    ocl_queue queue;
    ocl_event end; /* NULL until it is destroyed */
    bool unmarked; /* it is destroyed, but the driver refused to mark its end */
} sw_opencl_own_queue;

/* The size of a type that only a program's source defines; 0 if it cannot be told. */
typedef struct sw_opencl_type_size {
    ocl_program program;
    const char *type;
    uint32_t bytes;
} sw_opencl_type_size;

typedef struct sw_opencl {
    sw_opencl_driver driver;
    sw_allocator allocator;
    sw_device *device;
    ocl_device id;
    ocl_context context;
    ocl_queue copier; /* for synchronous copies, which wait for no stream */
    uint32_t lane_count;
    sw_launch_limits limits;
    sw_opencl_ledgers ledgers;

    pthread_mutex_t compiler_lock; /* guards these; it is held while the driver compiles */
    sw_pool compiler_pool;
    SW_VECTOR(ocl_program) programs; /* each is retained */
    SW_VECTOR(sw_opencl_type_size) type_sizes;
    ocl_kernel witness;
    size_t witness_items;

    pthread_mutex_t lock; /* guards what follows, and all events and open captures */
    sw_pool pool;
    sw_recorder recorder;
    SW_VECTOR(sw_opencl_block) blocks;
    uint64_t committed_bytes;
    SW_VECTOR(sw_opencl_own_queue) queues;
} sw_opencl;

/* Fails unless it is an OpenCL device. */
SW_MUST_USE sw_status sw_opencl_of(const sw_device *device, sw_opencl **out_opencl, sw_error *error);

/* memory.c */
sw_status sw_opencl_allocate(void *self, uint64_t bytes, uint64_t alignment, uint32_t flags, void **out,
                             sw_error *error);
sw_status sw_opencl_free(void *self, void *address, sw_error *error);
sw_status sw_opencl_copy(void *self, sw_copy_direction direction, void *to, const void *from, uint64_t bytes,
                         sw_error *error);

/* stream.c */
sw_status sw_opencl_stream_create(void *self, void **out_stream, sw_error *error);
void sw_opencl_stream_destroy(void *self, void *stream);
sw_status sw_opencl_stream_synchronize(void *self, void *stream, sw_error *error);
sw_status sw_opencl_stream_copy(void *self, void *stream, void *to, const void *from, uint64_t bytes, sw_error *error);
sw_status sw_opencl_stream_wait(void *self, void *stream, void *event, sw_error *error);
sw_status sw_opencl_event_create(void *self, void **out_event, sw_error *error);
void sw_opencl_event_destroy(void *self, void *event);
sw_status sw_opencl_event_record(void *self, void *event, void *stream, sw_error *error);
sw_status sw_opencl_event_query(void *self, void *event, bool *out_complete, sw_error *error);
/* Fails unless the queue runs in order, on this device. */
SW_MUST_USE sw_status sw_opencl_check_queue(const sw_opencl *opencl, ocl_queue queue, sw_error *error);
/* Queues a marker that also waits for those events, and flushes, so that any queue may wait for it. */
SW_MUST_USE sw_status sw_opencl_mark(const sw_opencl *opencl, ocl_queue queue, uint32_t wait_count,
                                     const ocl_event *waits, ocl_event *out_event, sw_error *error);

/* capture.c */
/* Where an op queues its commands. */
typedef struct sw_opencl_target {
    sw_opencl *opencl;
    ocl_queue queue;
    bool replaying;
    sw_error *error;
} sw_opencl_target;

typedef sw_status sw_opencl_step(const void *data, const sw_opencl_target *target);

/* Every op's data starts with this. */
typedef struct sw_opencl_op {
    sw_opencl_step *step;
} sw_opencl_op;

/* Takes the op's step now, or if the queue is capturing, keeps a copy of its `bytes`. `discard` may be NULL. */
SW_MUST_USE sw_status sw_opencl_submit(sw_opencl *opencl, ocl_queue queue, const sw_opencl_op *op, size_t bytes,
                                       void (*discard)(void *data), sw_error *error);
sw_status sw_opencl_capture_begin(void *self, void *stream, sw_capture_mode mode, sw_error *error);
sw_status sw_opencl_capture_end(void *self, void *stream, void **out_capture, sw_error *error);
sw_status sw_opencl_capture_replay(void *self, void *handle, void *stream, sw_error *error);
void sw_opencl_capture_destroy(void *self, void *handle);
sw_status sw_opencl_capture_id(void *self, void *stream, uint64_t *out_id, sw_error *error);

/* launch.c */
sw_status sw_opencl_open_slot(void *self, const sw_slot_memory *memory, void **out_state, sw_error *error);
void sw_opencl_close_slot(void *self, const sw_slot_memory *memory);
sw_status sw_opencl_load(void *self, const sw_executable *executable, void **out_state, sw_error *error);
void sw_opencl_unload(void *self, const sw_executable *executable);
sw_status sw_opencl_admit(void *self, const sw_launch *launch, sw_error *error);
sw_status sw_opencl_execute(void *self, const sw_launch *launch, sw_error *error);
sw_status sw_opencl_await_replays(void *self, const sw_executable *executable, void *control, sw_error *error);
void sw_opencl_collect(void *self);
/* The step of a launch. */
sw_opencl_step sw_opencl_run;

/* program.c */
/* The caller releases the program. It is built from the texts, one after another. */
SW_MUST_USE sw_status sw_opencl_compile(const sw_opencl *opencl, const char **texts, uint32_t text_count,
                                        const char *options, ocl_program *out_program, sw_error *error);
/* These two need the compiler's lock. The first retains the program for the device's life, which the second needs. */
SW_MUST_USE sw_status sw_opencl_keep_program(sw_opencl *opencl, ocl_program program, sw_error *error);
SW_MUST_USE sw_status sw_opencl_size_of(sw_opencl *opencl, ocl_program program, const char *type, uint32_t *out_bytes,
                                        sw_error *error);
/* The caller releases the kernel. */
SW_MUST_USE sw_status sw_opencl_create_kernel(const sw_opencl *opencl, ocl_program program, const char *symbol,
                                              ocl_kernel *out_kernel, sw_error *error);

#endif
