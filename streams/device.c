#include "streams/device.h"

#include "base/checked.h"
#include "base/options.h"

static bool is_complete(const sw_device_ops *ops) {
    return ops->destroy && ops->allocate && ops->free && ops->copy && ops->stream_create && ops->stream_destroy &&
           ops->stream_synchronize && ops->stream_copy && ops->stream_wait && ops->event_create && ops->event_destroy &&
           ops->event_record && ops->event_query && ops->capture_begin && ops->capture_end && ops->capture_replay &&
           ops->capture_destroy && ops->capture_id && ops->exchange_capture_mode && ops->admit && ops->execute;
}

static bool keep_text(sw_pool *pool, const char **text) {
    *text = *text != NULL ? sw_pool_text(pool, *text, strlen(*text)) : "";
    return *text != NULL;
}

sw_status sw_device_create(const sw_device_ops *ops, void *self, const sw_device_info *info,
                           const sw_allocator *allocator, sw_device **out_device, sw_error *error) {
    sw_device_ops read_ops;
    sw_device_info read_info;
    SW_TRY(SW_READ_STRUCT(sw_device_ops, ops, &read_ops, error));
    SW_TRY(SW_READ_STRUCT(sw_device_info, info, &read_info, error));
    if (!is_complete(&read_ops)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "sw_device_ops lacks a function that is not optional");
    }
    sw_pool pool = sw_pool_make(allocator);
    sw_device *device;
    if (!sw_count_forks() || !SW_NEW(&pool, device, 1) || !keep_text(&pool, &read_info.runtime) ||
        !keep_text(&pool, &read_info.name) || !keep_text(&pool, &read_info.arch)) {
        sw_pool_release(&pool);
        return sw_fail_memory(error);
    }
    *device = (sw_device){.ops = read_ops,
                          .table = ops,
                          .self = self,
                          .info = read_info,
                          .allocator = pool.allocator,
                          .references = 1,
                          .fork_depth = sw_fork_depth,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .pool = pool};
    *out_device = device;
    return SW_OK;
}

void *sw_device_self(const sw_device *device, const sw_device_ops *ops) {
    return device != NULL && device->table == ops ? device->self : NULL;
}

void sw_device_retain(sw_device *device) {
    atomic_fetch_add(&device->references, 1);
}

static void release_kernel(const sw_kernel *kernel) {
    if (kernel != NULL && kernel->release != NULL) {
        kernel->release(kernel->context);
    }
}

void sw_device_release(sw_device *device) {
    if (device == NULL || sw_device_is_inherited(device) || atomic_fetch_sub(&device->references, 1) != 1) {
        return;
    }
    for (size_t i = 0; i < device->kernels.count; i++) {
        release_kernel(device->kernels.items[i]);
    }
    release_kernel(device->fallback);
    device->ops.destroy(device->self);
    pthread_mutex_destroy(&device->lock);
    sw_pool_release(&device->pool);
}

const sw_device_info *sw_device_get_info(const sw_device *device) {
    return &device->info;
}

sw_status sw_device_open(const sw_contract *contract, sw_run_mode mode, sw_device_factory *create, void *context,
                         sw_device **out_device, sw_error *error) {
    SW_TRY(sw_contract_validate(contract, mode, error));
    if (create == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the device factory is NULL");
    }
    return create(context, out_device, error);
}

sw_status sw_device_require(const sw_device *device, sw_error *error) {
    if (device == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the device is NULL");
    }
    if (sw_device_is_inherited(device)) {
        return sw_fail(error, SW_INVALID_STATE,
                       "the device was made before a fork, and only the parent can use it; make a new one");
    }
    return SW_OK;
}

sw_status sw_device_allocate(sw_device *device, uint64_t bytes, uint64_t alignment, uint32_t flags, void **out_address,
                             sw_error *error) {
    SW_TRY(sw_device_require(device, error));
    if (!sw_is_power_of_two(alignment)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "alignment %" PRIu64 " is not a power of two", alignment);
    }
    if (flags & ~(uint32_t)SW_MEMORY_SPARSE) {
        return sw_fail(error, SW_UNSUPPORTED, "memory flags 0x%x are unknown", flags);
    }
    void *address = NULL;
    SW_TRY(SW_DEVICE_CALL(device, allocate, error, bytes, alignment, flags, &address));
    device->allocations++;
    device->allocated_bytes += bytes;
    device->live_allocations++;
    *out_address = address;
    return SW_OK;
}

sw_status sw_device_free(sw_device *device, void *address, sw_error *error) {
    if (address != NULL) {
        SW_TRY(sw_device_require(device, error));
        SW_TRY(SW_DEVICE_CALL(device, free, error, address));
        device->live_allocations--;
    }
    return SW_OK;
}

sw_status sw_device_copy(sw_device *device, sw_copy_direction direction, void *to, const void *from, uint64_t bytes,
                         sw_error *error) {
    SW_TRY(sw_device_require(device, error));
    if ((uint32_t)direction > SW_COPY_TO_HOST || (bytes > 0 && (to == NULL || from == NULL))) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a copy needs a direction and two addresses");
    }
    return bytes > 0 ? SW_DEVICE_CALL(device, copy, error, direction, to, from, bytes) : SW_OK;
}

sw_device_counters sw_device_get_counters(const sw_device *device) {
    return (sw_device_counters){.allocations = device->allocations,
                                .allocated_bytes = device->allocated_bytes,
                                .live_allocations = device->live_allocations,
                                .live_streams = device->live_streams,
                                .live_events = device->live_events,
                                .injected_faults = device->injected_faults};
}

void sw_device_inject_fault(sw_device *device, uint64_t nth, bool keep_failing) {
    device->keep_failing = keep_failing;
    device->calls_until_fault = nth;
}

sw_status sw_device_count_down(sw_device *device, const char *call, sw_error *error) {
    uint_fast64_t left = device->calls_until_fault;
    while (left > 0 && !(left == 1 && device->keep_failing) &&
           !atomic_compare_exchange_weak(&device->calls_until_fault, &left, left - 1)) {
    }
    if (left != 1) {
        return SW_OK;
    }
    device->injected_faults++;
    return sw_fail(error, SW_DEVICE_ERROR, "injected fault in %s", call);
}
