/* What the files of the CUDA device share. */
#ifndef SW_CUDA_DEVICE_H
#define SW_CUDA_DEVICE_H

#include <pthread.h>

#include "base/geometry.h"
#include "base/pool.h"
#include "devices/cuda/driver.h"
#include "slotwise/backend.h"
#include "slotwise/cuda.h"

typedef struct sw_cuda_block {
    cu_address base;    /* the driver's */
    cu_address address; /* the caller's */
} sw_cuda_block;

typedef struct sw_cuda {
    sw_cuda_driver driver;
    sw_allocator allocator;
    uint32_t flags;
    uint64_t wait_nanoseconds;
    int gpu;
    uint32_t arch; /* 90 for sm_90 */
    cu_context context;
    bool retains_primary;
    sw_launch_limits limits;
    uint32_t most_shared_bytes;
    cu_stream copy_stream; /* for synchronous copies, which would otherwise use the default stream */
    cu_function admit, admit_or_skip, release, witness;

    /* A run waits for its slot's event and later records it. An uncaptured launch shares this lock between the two,
     * and a replay owns it, so that each run waits for the one submitted before it. */
    pthread_rwlock_t submission;

    pthread_mutex_t lock; /* guards what follows */
    sw_pool pool;
    SW_VECTOR(sw_cuda_block) blocks;
    SW_VECTOR(cu_module) modules;
    struct sw_cuda_capture *open_captures;
    struct sw_cuda_capture *dying_captures; /* destroyed, but a replay may still run */
} sw_cuda;

extern const sw_device_ops sw_cuda_ops;
extern const char sw_cuda_slot_ptx[];
extern const char sw_cuda_conditional_ptx[];

#define SW_CUDA_CALL(cuda, error, call, ...) SW_CU(&(cuda)->driver, error, call, __VA_ARGS__)

/* For a call that gives something up, where a failure leaves nothing to do and nobody to tell. */
#define SW_CUDA_DROP(cuda, call, handle) ((handle) != NULL ? (void)(cuda)->driver.call(handle) : (void)0)

/* context.c */

SW_MUST_USE sw_status sw_cuda_from_device(const sw_device *device, sw_cuda **out_cuda, sw_error *error);

/* The device's context is current from enter to leave. */
typedef struct sw_cuda_scope {
    const sw_cuda *cuda;
    bool pushed;
    bool relaxed;
    sw_capture_mode former_mode;
} sw_cuda_scope;

SW_MUST_USE sw_status sw_cuda_enter(const sw_cuda *cuda, sw_cuda_scope *out_scope, sw_error *error);
/* For giving things up, which must disturb no capture. If the context cannot be entered, the calls within fail. */
sw_cuda_scope sw_cuda_enter_relaxed(const sw_cuda *cuda);
void sw_cuda_leave(const sw_cuda_scope *scope);

/* Returns the status of `work`, evaluated in the device's context. */
#define SW_CUDA_RETURN_WITHIN(cuda, error, work)                                                                       \
    do {                                                                                                               \
        sw_cuda_scope scope_;                                                                                          \
        SW_TRY(sw_cuda_enter(cuda, &scope_, error));                                                                   \
        sw_status status_ = (work);                                                                                    \
        sw_cuda_leave(&scope_);                                                                                        \
        return status_;                                                                                                \
    } while (0)

sw_capture_mode sw_cuda_exchange_capture_mode(void *self, sw_capture_mode mode);

/* Functions that take `self` are the sw_device_ops of the same name. Those that take `cuda` need its context. */

/* memory.c */
sw_status sw_cuda_allocate(void *self, uint64_t bytes, uint64_t alignment, uint32_t flags, void **out, sw_error *error);
sw_status sw_cuda_free(void *self, void *address, sw_error *error);
sw_status sw_cuda_copy(void *self, sw_copy_direction direction, void *to, const void *from, uint64_t bytes,
                       sw_error *error);
sw_status sw_cuda_stream_copy(void *self, void *stream, void *to, const void *from, uint64_t bytes, sw_error *error);

/* stream.c */
sw_status sw_cuda_stream_create(void *self, void **out_stream, sw_error *error);
void sw_cuda_stream_destroy(void *self, void *stream);
sw_status sw_cuda_stream_synchronize(void *self, void *stream, sw_error *error);
sw_status sw_cuda_stream_wait(void *self, void *stream, void *event, sw_error *error);
sw_status sw_cuda_event_create(void *self, void **out_event, sw_error *error);
void sw_cuda_event_destroy(void *self, void *event);
sw_status sw_cuda_event_record(void *self, void *event, void *stream, sw_error *error);
sw_status sw_cuda_event_query(void *self, void *event, bool *out_complete, sw_error *error);

/* capture.c */
sw_status sw_cuda_capture_begin(void *self, void *stream, sw_capture_mode mode, sw_error *error);
sw_status sw_cuda_capture_end(void *self, void *stream, void **out_capture, sw_error *error);
sw_status sw_cuda_capture_replay(void *self, void *handle, void *stream, sw_error *error);
void sw_cuda_capture_destroy(void *self, void *handle);
sw_status sw_cuda_capture_id(void *self, void *stream, uint64_t *out_id, sw_error *error);
void sw_cuda_collect(void *self);

/* Where a capturing stream stands. `tips`, the nodes that its next one will follow, last until the stream is used. */
typedef struct sw_cuda_position {
    uint64_t id; /* 0 if it is not capturing, and then so is the rest */
    cu_graph graph;
    const cu_node *tips;
    size_t tip_count;
} sw_cuda_position;

/* Fails with SW_INVALID_STATE unless the stream is in a valid capture. */
SW_MUST_USE sw_status sw_cuda_locate(const sw_cuda *cuda, cu_stream stream, sw_cuda_position *out_position,
                                     sw_error *error);
/* Makes that capture, and every graph that comes of it, hold the executable. */
SW_MUST_USE sw_status sw_cuda_hold(sw_cuda *cuda, const sw_cuda_position *position, const sw_executable *executable,
                                   sw_error *error);
/* Ends the capture that sw_cuda_capture_begin began on the stream, if there is one. */
void sw_cuda_abandon_capture(sw_cuda *cuda, cu_stream stream);
/* Frees what is left of all captures when the device goes. */
void sw_cuda_free_captures(sw_cuda *cuda);

/* target.c */

/* Fails with SW_INCOMPATIBLE if the image is PTX whose .target a GPU of that architecture cannot run. */
SW_MUST_USE sw_status sw_cuda_check_ptx_target(const char *image, uint32_t arch, sw_error *error);

/* kernel.c */

/* `image` must end in a 0 byte. The device owns the module. */
SW_MUST_USE sw_status sw_cuda_load_image(sw_cuda *cuda, const void *image, cu_module *out_module, sw_error *error);
/* Finds the function and loads it, so that its first launch may be captured. */
SW_MUST_USE sw_status sw_cuda_find_function(const sw_cuda *cuda, cu_module module, const char *symbol,
                                            cu_function *out_function, sw_error *error);
/* Checks that the kernel can run a task of that geometry, and allows it the shared memory. */
SW_MUST_USE sw_status sw_cuda_prepare_task(sw_cuda *cuda, const sw_kernel *kernel, const sw_geometry *geometry,
                                           sw_error *error);
/* Queues a prepared task. `values` is room for a pointer to each argument. */
SW_MUST_USE sw_status sw_cuda_queue_task(const sw_cuda *cuda, const sw_kernel *kernel, const sw_kernel_call *call,
                                         void **values, sw_error *error);
/* Queues one block of a kernel that has one parameter. */
SW_MUST_USE sw_status sw_cuda_queue_block(const sw_cuda *cuda, cu_function function, unsigned threads, cu_stream stream,
                                          const void *parameter, sw_error *error);

/* tasks.c */
sw_status sw_cuda_load(void *self, const sw_executable *executable, void **out_state, sw_error *error);
void sw_cuda_unload(void *self, const sw_executable *executable);
/* Queues every task on `stream`, so that its later work follows them all. Needs the slot's lock. */
SW_MUST_USE sw_status sw_cuda_queue_tasks(const sw_cuda *cuda, const sw_launch *launch, cu_stream stream,
                                          sw_error *error);

/* launch.c */
sw_status sw_cuda_open_slot(void *self, const sw_slot_memory *memory, void **out_state, sw_error *error);
void sw_cuda_close_slot(void *self, const sw_slot_memory *memory);
sw_status sw_cuda_admit(void *self, const sw_launch *launch, sw_error *error);
sw_status sw_cuda_execute(void *self, const sw_launch *launch, sw_error *error);
void sw_cuda_cancel(void *self, const sw_launch *launch);
sw_status sw_cuda_await_replays(void *self, const sw_executable *executable, void *control, sw_error *error);

#endif
