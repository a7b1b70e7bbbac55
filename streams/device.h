/* What the core keeps for every device. */
#ifndef SW_STREAMS_DEVICE_H
#define SW_STREAMS_DEVICE_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/error.h"
#include "base/table.h"
#include "slotwise/backend.h"
#include "streams/process.h"

struct sw_device {
    sw_device_ops ops;
    const sw_device_ops *table; /* only its address is used, to tell kinds of device apart */
    void *self;
    sw_device_info info;
    sw_allocator allocator;
    atomic_uint references;
    uint32_t fork_depth; /* of the process that made it */

    atomic_uint_fast64_t allocations, allocated_bytes, live_allocations, live_streams, live_events, injected_faults;
    atomic_uint_fast64_t calls_until_fault;
    atomic_bool keep_failing;

    pthread_mutex_t lock; /* guards what follows */
    sw_pool pool;
    SW_VECTOR(const sw_kernel *) kernels;
    sw_table kernel_names;
    const sw_kernel *fallback;
};

/* Whether it came through a fork, which leaves its threads behind and its locks as they were. Ask before any lock. */
static inline bool sw_device_is_inherited(const sw_device *device) {
    return device->fork_depth != sw_fork_depth;
}

/* Counts one call towards the injected fault, and fails if it is that call. */
sw_status sw_device_count_down(sw_device *device, const char *call, sw_error *error);

static inline sw_status sw_device_fault(sw_device *device, const char *call, sw_error *error) {
    bool armed = atomic_load_explicit(&device->calls_until_fault, memory_order_relaxed) != 0;
    return armed ? sw_device_count_down(device, call, error) : SW_OK;
}

/* Every call into a device that can fail goes through here. */
#define SW_DEVICE_CALL(device, op, error, ...)                                                                         \
    (sw_device_fault(device, #op, error) != SW_OK ? SW_DEVICE_ERROR                                                    \
                                                  : (device)->ops.op((device)->self, __VA_ARGS__, error))

static inline void sw_device_collect(sw_device *device) {
    if (device->ops.collect != NULL) {
        device->ops.collect(device->self);
    }
}

/* Sets this thread's mode, and answers the former one. */
static inline sw_capture_mode sw_device_exchange_mode(sw_device *device, sw_capture_mode mode) {
    return device->ops.exchange_capture_mode(device->self, mode);
}

#endif
