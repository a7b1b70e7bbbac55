/* A device: memory, streams, events, capture and replay. sim.h makes one, and backend.h says how to write one.
 *
 * Any thread may call these. Streams, events and captures are plain values around the device's own handle, so a loader
 * that already has a stream writes {device, its_handle, SW_STREAM_CALLER}. Calls fail with SW_DEVICE_ERROR, or with
 * SW_INVALID_STATE where they break a rule of capture (below). In a forked child, calls on the parent's
 * devices fail with SW_INVALID_STATE, and those that destroy or release do nothing. */
#ifndef SLOTWISE_DEVICE_H
#define SLOTWISE_DEVICE_H

#include "slotwise/contract.h"

SW_BEGIN_DECLS

typedef struct sw_device sw_device;

enum {
    SW_DEVICE_SKIPS_REFUSED = 1, /* a refused replay runs no kernel, so a capture may outlive its callable */
    SW_DEVICE_HOST_MEMORY = 2    /* the host can use its addresses, and its kernels run on the host */
};

/* A number is 0, and a text is "", where the device has no such limit or name. */
typedef struct sw_device_info {
    uint32_t struct_size;
    uint32_t capabilities;
    const char *runtime; /* "sim", "cuda", "opencl" */
    const char *name;
    const char *arch;
    uint64_t memory_bytes;
    uint64_t largest_allocation;
    uint64_t shared_bytes;   /* of one block */
    uint32_t threads;        /* of one block */
    uint32_t driver_version; /* CUDA's, as 1000 * major + 10 * minor */
} sw_device_info;

SW_API void sw_device_retain(sw_device *device);
/* Frees the device with its last reference; each slot holds one. Destroy its streams, events and captures first.
 * Accepts NULL. */
SW_API void sw_device_release(sw_device *device);
/* Lives as long as the device. */
SW_API const sw_device_info *sw_device_get_info(const sw_device *device);

typedef sw_status sw_device_factory(void *context, sw_device **out_device, sw_error *error);

/* Admits the contract, and only then calls `create`, once. */
SW_API SW_MUST_USE sw_status sw_device_open(const sw_contract *contract, sw_run_mode mode, sw_device_factory *create,
                                            void *context, sw_device **out_device, sw_error *error);

/* Memory. None of these three is legal during a capture. */

enum { SW_MEMORY_SPARSE = 1 /* little of it will be touched, so a device that can commits each page at first use */ };

/* `alignment` is a power of two. Even 0 bytes give an address of their own. Fails with SW_OUT_OF_MEMORY. */
SW_API SW_MUST_USE sw_status sw_device_allocate(sw_device *device, uint64_t bytes, uint64_t alignment, uint32_t flags,
                                                void **out_address, sw_error *error);
/* Accepts NULL. No queued work may still use the block. After a failure it is still allocated. */
SW_API SW_MUST_USE sw_status sw_device_free(sw_device *device, void *address, sw_error *error);

typedef enum sw_copy_direction { SW_COPY_TO_DEVICE = 0, SW_COPY_TO_HOST = 1 } sw_copy_direction;

/* Returns when the bytes have arrived. It waits for no stream. */
SW_API SW_MUST_USE sw_status sw_device_copy(sw_device *device, sw_copy_direction direction, void *to, const void *from,
                                            uint64_t bytes, sw_error *error);

/* Streams and events. */

typedef enum sw_stream_role {
    SW_STREAM_CALLER = 0,  /* the loader's; borrowed for one launch */
    SW_STREAM_CONTROL = 1, /* admits the packet and restores the slot */
    SW_STREAM_COMPUTE = 2  /* runs the kernels */
} sw_stream_role;

typedef struct sw_stream {
    sw_device *device;
    void *handle;
    sw_stream_role role;
    uint32_t reserved;
} sw_stream;

typedef struct sw_streams {
    sw_stream caller;
    sw_stream control;
    sw_stream compute;
} sw_streams;

/* Checks a kernel-mode contract, and that these are three distinct streams of one device, each in its role. Fails with
 * SW_INVALID_ARGUMENT naming the roles. Allocates and queues nothing. */
SW_API SW_MUST_USE sw_status sw_streams_validate(const sw_contract *contract, const sw_streams *streams,
                                                 sw_error *error);

SW_API SW_MUST_USE sw_status sw_stream_create(sw_device *device, sw_stream_role role, sw_stream *out_stream,
                                              sw_error *error);
/* Work that is queued still runs. Accepts a stream that is all zeros. */
SW_API void sw_stream_destroy(sw_stream stream);
SW_API SW_MUST_USE sw_status sw_stream_synchronize(sw_stream stream, sw_error *error);
/* Queues a copy between two device addresses. A replay reads the bytes anew. */
SW_API SW_MUST_USE sw_status sw_stream_copy(sw_stream stream, void *to, const void *from, uint64_t bytes,
                                            sw_error *error);

typedef struct sw_event {
    sw_device *device;
    void *handle;
} sw_event;

SW_API SW_MUST_USE sw_status sw_event_create(sw_device *device, sw_event *out_event, sw_error *error);
/* Waits that are queued are not affected. Accepts an event that is all zeros. */
SW_API void sw_event_destroy(sw_event event);
SW_API SW_MUST_USE sw_status sw_event_record(sw_event event, sw_stream stream, sw_error *error);
/* Later work on `stream` waits for the event's latest record, if it has one. */
SW_API SW_MUST_USE sw_status sw_stream_wait(sw_stream stream, sw_event event, sw_error *error);
SW_API SW_MUST_USE sw_status sw_event_query(sw_event event, bool *out_complete, sw_error *error);

/* Capture and replay. A loader may use its device's own calls instead. Each of these breaks a rule of capture, and
 * invalidates it:
 *   - allocating, freeing, copying synchronously, synchronising a stream or querying an event, if the mode forbids it;
 *   - in any mode, synchronising a capturing stream, querying a captured event, or replaying into a capturing stream;
 *   - waiting on an event that was recorded before the capture, outside it, or in another;
 *   - leaving a forked stream unjoined. A stream that waits on a captured event stays in the capture until it ends;
 *   - ending the capture on a stream that did not begin it, or, unless it is relaxed, on another thread. */

/* Whom an open capture forbids to allocate, copy synchronously, synchronise and query. */
typedef enum sw_capture_mode {
    SW_CAPTURE_GLOBAL = 0,       /* every thread */
    SW_CAPTURE_THREAD_LOCAL = 1, /* the thread that began it */
    SW_CAPTURE_RELAXED = 2       /* nobody */
} sw_capture_mode;

typedef struct sw_capture {
    sw_device *device;
    void *handle;
} sw_capture;

SW_API SW_MUST_USE sw_status sw_capture_begin(sw_stream stream, sw_capture_mode mode, sw_error *error);
/* If a rule was broken it fails and gives no capture, but the streams leave the capture all the same. */
SW_API SW_MUST_USE sw_status sw_capture_end(sw_stream stream, sw_capture *out_capture, sw_error *error);
SW_API SW_MUST_USE sw_status sw_capture_replay(sw_capture capture, sw_stream stream, sw_error *error);
/* Replays that are queued still run, and the capture lets go of its slots after them. Accepts all zeros. */
SW_API void sw_capture_destroy(sw_capture capture);

/* For tests. They see only what goes through this header and slots. */

typedef struct sw_device_counters {
    uint64_t allocations; /* these two only grow */
    uint64_t allocated_bytes;
    uint64_t live_allocations;
    uint64_t live_streams;
    uint64_t live_events;
    uint64_t injected_faults;
    uint64_t reserved[4];
} sw_device_counters;

SW_API sw_device_counters sw_device_get_counters(const sw_device *device);

/* Of the calls into the device that can fail, makes the `nth` from now fail with SW_DEVICE_ERROR before it does
 * anything, and with `keep_failing` every later one. 0 stops it. */
SW_API void sw_device_inject_fault(sw_device *device, uint64_t nth, bool keep_failing);

SW_END_DECLS

#endif
