/* For whoever writes a device: the table of functions behind device.h and slot.h. tests/conformance/ checks one.
 *
 * A launch queues, under the slot's lock:
 *     caller   record A                                                              wait D
 *     control      wait A, admit, record B                        wait C, record D
 *     compute                          wait B, execute, record C */
#ifndef SLOTWISE_BACKEND_H
#define SLOTWISE_BACKEND_H

#include "slotwise/allocator.h"
#include "slotwise/invocation.h"
#include "slotwise/kernel.h"
#include "slotwise/regions.h"

SW_BEGIN_DECLS

/* A slot's device addresses, frozen from prepare on. docs/internals/regions.md lays out the scheduler region and the
 * registry. */
typedef struct sw_slot_memory {
    sw_device *device;
    void *heap;
    void *image;
    void *definitions;
    void *scheduler;
    void *registry;
    void *state; /* the device's, set by open_slot */
} sw_slot_memory;

/* Where a launch finds one of sw_graph_info.externals. */
typedef struct sw_external {
    void *address;   /* if it is bound */
    uint32_t tensor; /* its index in the payload, or SW_NONE if it is bound */
    uint32_t reserved;
} sw_external;

/* A registered plan. It is immutable, and lives in host memory until it is unregistered and nothing holds it. */
typedef struct sw_executable {
    const sw_slot_memory *slot;
    int32_t id;
    uint32_t tensor_count; /* in the payload */
    uint64_t generation;
    sw_regions regions; /* over the sealed copies, from which a device that reads the slot's regions restores them */
    uint64_t image_bytes;
    uint64_t definition_bytes;
    const char *const *kernel_names; /* these two by sw_region_task.kernel */
    const sw_kernel *const *kernels;
    const sw_external *externals;
    const sw_arg_kind *scalar_types;
    uint32_t most_args; /* of any one task */
    uint32_t reserved;
    void *state; /* the device's, set by load */
} sw_executable;

/* A capture holds each executable that it launches, from `admit` until it is destroyed and its last replay has ended;
 * meanwhile the slot cannot close. Each is one atomic operation, so a driver's thread may call it. */
SW_API void sw_executable_hold(const sw_executable *executable);
SW_API void sw_executable_let_go(const sw_executable *executable);

/* For messages. `task` is an sw_region_task's id. The name lives as long as the executable. */
SW_API const char *sw_executable_task_name(const sw_executable *executable, uint32_t task);

/* Resolves a task's arguments into `out_args`. `regions` are the executable's, or their copy in the slot. Scalars point
 * into `packet`, which has passed admission. Allocates nothing. */
SW_API void sw_executable_args(const sw_executable *executable, const sw_regions *regions, const sw_region_task *task,
                               const void *packet, sw_kernel_arg *out_args);

/* Who queued a run. */
typedef struct sw_origin {
    uint64_t thread; /* never another thread's, even after this one has ended */
    void *stream;    /* the caller's */
    uint64_t launch; /* its number in the slot, from 1; 0 for a replay */
} sw_origin;

/* Of a run that the calling thread queues on that stream, as `capture_replay` does. */
SW_API sw_origin sw_origin_of(void *stream);

/* A device that knows whose run failed or was refused calls one of these before the run ends, and before it counts the
 * run in the registry. A run that is only counted there is reported to every caller. `task` is an sw_region_task's id,
 * or SW_NONE if it is not known. They take a lock, and allocate nothing. */
SW_API void sw_executable_report_failure(const sw_executable *executable, sw_origin origin, uint32_t task,
                                         const char *text);
SW_API void sw_executable_report_refusal(const sw_executable *executable, sw_origin origin, sw_refusal refusal);

/* It and the packet live only until the call returns: the device copies what it needs. */
typedef struct sw_launch {
    const sw_executable *executable;
    const void *packet; /* aligned to 8, with room for the longest packet */
    uint32_t packet_bytes;
    bool captured;
    bool doomed; /* every replay will refuse the packet, so a device that reads payloads on the host must not */
    sw_stream control;
    sw_stream compute;
    sw_origin origin; /* if it is captured, each replay has its own instead */
} sw_launch;

/* Any thread may call these. Unless a comment says more, each does what its namesake in device.h does, on arguments
 * that have been checked. `error` may be NULL. */
typedef struct sw_device_ops {
    uint32_t struct_size;
    uint32_t reserved;
    void (*destroy)(void *self);

    sw_status (*allocate)(void *self, uint64_t bytes, uint64_t alignment, uint32_t flags, void **out, sw_error *error);
    sw_status (*free)(void *self, void *address, sw_error *error);
    sw_status (*copy)(void *self, sw_copy_direction direction, void *to, const void *from, uint64_t bytes,
                      sw_error *error);

    sw_status (*stream_create)(void *self, void **out_stream, sw_error *error);
    void (*stream_destroy)(void *self, void *stream);
    sw_status (*stream_synchronize)(void *self, void *stream, sw_error *error);
    sw_status (*stream_copy)(void *self, void *stream, void *to, const void *from, uint64_t bytes, sw_error *error);
    sw_status (*stream_wait)(void *self, void *stream, void *event, sw_error *error);
    sw_status (*event_create)(void *self, void **out_event, sw_error *error);
    void (*event_destroy)(void *self, void *event);
    sw_status (*event_record)(void *self, void *event, void *stream, sw_error *error);
    sw_status (*event_query)(void *self, void *event, bool *out_complete, sw_error *error);

    sw_status (*capture_begin)(void *self, void *stream, sw_capture_mode mode, sw_error *error);
    sw_status (*capture_end)(void *self, void *stream, void **out_capture, sw_error *error);
    sw_status (*capture_replay)(void *self, void *capture, void *stream, sw_error *error);
    void (*capture_destroy)(void *self, void *capture);
    /* Which capture the stream is in, or 0. Fails with SW_INVALID_STATE if that capture has been invalidated. */
    sw_status (*capture_id)(void *self, void *stream, uint64_t *out_id, sw_error *error);
    /* Sets this thread's mode and returns the former one. While it is relaxed, no call of this thread on a stream that
     * is not capturing disturbs a capture. Slots register, unregister, report and close that way. */
    sw_capture_mode (*exchange_capture_mode)(void *self, sw_capture_mode mode);

    /* These four may be NULL. `load` does all that a captured launch could not: it loads kernels, and allocates host
     * memory, but no device memory. The other of each pair is called once nothing queued or captured refers to it, or
     * sw_slot_abandon has failed to wait for the slot's streams. */
    sw_status (*open_slot)(void *self, const sw_slot_memory *slot, void **out_state, sw_error *error);
    void (*close_slot)(void *self, const sw_slot_memory *slot);
    sw_status (*load)(void *self, const sw_executable *executable, void **out_state, sw_error *error);
    void (*unload)(void *self, const sw_executable *executable);

    /* Queues on control: take the slot (wait for it, or refuse as busy), check the packet against the registry, count
     * the verdict there, and restore what the tasks read. The host has checked the packet as well, unless the launch is
     * captured and the device has SW_DEVICE_SKIPS_REFUSED. */
    sw_status (*admit)(void *self, const sw_launch *launch, sw_error *error);
    /* Queues on compute: run the tasks, then give the slot up. */
    sw_status (*execute)(void *self, const sw_launch *launch, sw_error *error);
    /* `admit` succeeded and `execute` did not: queues on control, if it can, giving the slot up. May be NULL. */
    void (*cancel)(void *self, const sw_launch *launch);
    /* Lets go of what destroyed captures hold, if their replays have ended. Slots call it before they ask whether an
     * executable is held. May be NULL. */
    void (*collect)(void *self);
    /* With SW_DEVICE_SKIPS_REFUSED: waits for the replays of a held executable that are queued on any stream, before it
     * is unregistered. `control` is the slot's, and idle. If it is NULL or answers SW_BUSY, unregistering a captured
     * callable does too. */
    sw_status (*await_replays)(void *self, const sw_executable *executable, void *control, sw_error *error);
} sw_device_ops;

/* Copies `ops` and `info`. On success the device owns `self`. Slots take their host memory from `allocator`. */
SW_API SW_MUST_USE sw_status sw_device_create(const sw_device_ops *ops, void *self, const sw_device_info *info,
                                              const sw_allocator *allocator, sw_device **out_device, sw_error *error);

/* The device's `self` if it was made from that table, or else NULL. */
SW_API void *sw_device_self(const sw_device *device, const sw_device_ops *ops);

/* For a device's own public calls, before they take a lock. Fails with SW_INVALID_STATE in a process that has the
 * device through a fork, and with SW_INVALID_ARGUMENT if it is NULL. */
SW_API SW_MUST_USE sw_status sw_device_require(const sw_device *device, sw_error *error);

SW_END_DECLS

#endif
