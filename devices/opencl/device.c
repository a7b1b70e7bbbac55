#include "devices/opencl/device.h"

#include "base/checked.h"
#include "base/options.h"
#include "base/thread.h"
#include "devices/opencl/choice.h"

enum { DEFAULT_LANES = 4 };

static void destroy(void *self) {
    sw_opencl *opencl = self;
    const sw_opencl_driver *driver = &opencl->driver;
    for (size_t i = 0; i < opencl->queues.count; i++) {
        (void)driver->clFinish(opencl->queues.items[i].queue);
        SW_CL_DROP(driver, clReleaseEvent, opencl->queues.items[i].end);
        SW_CL_DROP(driver, clReleaseCommandQueue, opencl->queues.items[i].queue);
    }
    for (size_t i = 0; i < opencl->blocks.count; i++) {
        driver->clSVMFree(opencl->context, opencl->blocks.items[i].base);
    }
    SW_CL_DROP(driver, clReleaseKernel, opencl->witness);
    for (size_t i = 0; i < opencl->programs.count; i++) {
        SW_CL_DROP(driver, clReleaseProgram, opencl->programs.items[i]);
    }
    SW_CL_DROP(driver, clReleaseContext, opencl->context);
    pthread_mutex_destroy(&opencl->ledgers.lock);
    pthread_mutex_destroy(&opencl->lock);
    pthread_mutex_destroy(&opencl->compiler_lock);
    sw_pool_release(&opencl->compiler_pool);
    sw_pool_release(&opencl->pool);
}

static const sw_device_ops ops = {
    .struct_size = sizeof ops,
    .destroy = destroy,
    .allocate = sw_opencl_allocate,
    .free = sw_opencl_free,
    .copy = sw_opencl_copy,
    .stream_create = sw_opencl_stream_create,
    .stream_destroy = sw_opencl_stream_destroy,
    .stream_synchronize = sw_opencl_stream_synchronize,
    .stream_copy = sw_opencl_stream_copy,
    .stream_wait = sw_opencl_stream_wait,
    .event_create = sw_opencl_event_create,
    .event_destroy = sw_opencl_event_destroy,
    .event_record = sw_opencl_event_record,
    .event_query = sw_opencl_event_query,
    .capture_begin = sw_opencl_capture_begin,
    .capture_end = sw_opencl_capture_end,
    .capture_replay = sw_opencl_capture_replay,
    .capture_destroy = sw_opencl_capture_destroy,
    .capture_id = sw_opencl_capture_id,
    .exchange_capture_mode = sw_recorder_exchange_mode,
    .open_slot = sw_opencl_open_slot,
    .close_slot = sw_opencl_close_slot,
    .load = sw_opencl_load,
    .unload = sw_opencl_unload,
    .admit = sw_opencl_admit,
    .execute = sw_opencl_execute,
    .collect = sw_opencl_collect,
    .await_replays = sw_opencl_await_replays,
};

static sw_status take_context(sw_opencl *opencl, ocl_context given, sw_error *error) {
    if (given != NULL) {
        SW_TRY(SW_CL(&opencl->driver, error, clRetainContext, given));
        opencl->context = given;
        return SW_OK;
    }
    ocl_platform platform;
    ocl_result result;
    SW_TRY(SW_CL_ASK(&opencl->driver, error, &platform, clGetDeviceInfo, opencl->id, SW_CL_DEVICE_PLATFORM));
    const intptr_t properties[] = {SW_CL_CONTEXT_PLATFORM, (intptr_t)platform, 0};
    opencl->context = opencl->driver.clCreateContext(properties, 1, &opencl->id, NULL, NULL, &result);
    return sw_opencl_status(result, "clCreateContext", error);
}

static sw_status ask_limits(sw_opencl *opencl, sw_pool *scratch, sw_device_info *info, sw_error *error) {
    const sw_opencl_driver *driver = &opencl->driver;
    size_t threads;
    size_t *extents;
    size_t bytes;
    SW_TRY(SW_CL_ASK(driver, error, &info->shared_bytes, clGetDeviceInfo, opencl->id, SW_CL_DEVICE_LOCAL_MEM_SIZE));
    SW_TRY(SW_CL_ASK(driver, error, &threads, clGetDeviceInfo, opencl->id, SW_CL_DEVICE_MAX_WORK_GROUP_SIZE));
    SW_CL_TRY_ASK_ALL(driver, error, scratch, extents, bytes, clGetDeviceInfo, opencl->id,
                      SW_CL_DEVICE_MAX_WORK_ITEM_SIZES);
    info->threads = opencl->limits.block_threads = (uint32_t)SW_MIN(threads, UINT32_MAX);
    for (size_t axis = 0; axis < SW_MIN(bytes / sizeof *extents, 3); axis++) {
        opencl->limits.block[axis] = (uint32_t)SW_MIN(extents[axis], UINT32_MAX);
    }
    return SW_OK;
}

static sw_status start(sw_opencl *opencl, const sw_opencl_options *options, sw_pool *scratch, sw_error *error) {
    sw_opencl_listing listing;
    SW_TRY(sw_opencl_driver_open(options->library, &opencl->driver, error));
    SW_TRY(sw_opencl_choose(&opencl->driver, options, scratch, &listing, error));
    opencl->id = listing.id;
    sw_device_info info = {.struct_size = sizeof info,
                           .capabilities = SW_DEVICE_SKIPS_REFUSED,
                           .runtime = "opencl",
                           .name = listing.name,
                           .memory_bytes = listing.memory_bytes,
                           .largest_allocation = listing.largest_allocation};
    void *copier;
    SW_TRY(ask_limits(opencl, scratch, &info, error));
    SW_TRY(take_context(opencl, options->context, error));
    SW_TRY(sw_opencl_stream_create(opencl, &copier, error));
    opencl->copier = copier;
    return sw_device_create(&ops, opencl, &info, &opencl->allocator, &opencl->device, error);
}

sw_status sw_opencl_create(const sw_opencl_options *options, sw_device **out_device, sw_error *error) {
    sw_opencl_options read;
    SW_TRY(SW_READ_STRUCT(sw_opencl_options, options, &read, error));
    if (read.queues > SW_OPENCL_MAX_QUEUES) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "queues is %u, above %u", read.queues, SW_OPENCL_MAX_QUEUES);
    }
    sw_pool pool = sw_pool_make(read.allocator);
    sw_opencl *opencl;
    if (!SW_NEW(&pool, opencl, 1)) {
        return sw_fail_memory(error);
    }
    *opencl = (sw_opencl){.allocator = pool.allocator,
                          .lane_count = read.queues != 0 ? read.queues : DEFAULT_LANES,
                          .ledgers = {&opencl->driver, PTHREAD_MUTEX_INITIALIZER},
                          .compiler_lock = PTHREAD_MUTEX_INITIALIZER,
                          .compiler_pool = sw_pool_make(read.allocator),
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .pool = pool};
    sw_pool scratch = sw_pool_make(read.allocator);
    /* The driver starts its threads here. */
    sigset_t former = sw_signals_block();
    sw_status status = start(opencl, &read, &scratch, error);
    sw_signals_restore(&former);
    sw_pool_release(&scratch);
    if (status != SW_OK) {
        destroy(opencl);
        return status;
    }
    *out_device = opencl->device;
    return SW_OK;
}

sw_status sw_opencl_of(const sw_device *device, sw_opencl **out_opencl, sw_error *error) {
    *out_opencl = sw_device_self(device, &ops);
    return *out_opencl != NULL ? sw_device_require(device, error)
                               : sw_fail(error, SW_INVALID_ARGUMENT, "the device is not an OpenCL device");
}

struct _cl_context *sw_opencl_context(const sw_device *device) {
    const sw_opencl *opencl = sw_device_self(device, &ops);
    return opencl != NULL ? opencl->context : NULL;
}

struct _cl_device_id *sw_opencl_id(const sw_device *device) {
    const sw_opencl *opencl = sw_device_self(device, &ops);
    return opencl != NULL ? opencl->id : NULL;
}
