/* Makes and frees the device. */
#include "devices/cuda/device.h"

#include <stdio.h>

#include "base/options.h"
#include "base/thread.h"

enum { DEFAULT_WAIT_MS = 4000, OLDEST_ARCH = 75 };

static void destroy(void *self) {
    sw_cuda *cuda = self;
    if (cuda->context != NULL) {
        sw_cuda_scope scope = sw_cuda_enter_relaxed(cuda);
        sw_cuda_free_captures(cuda);
        for (size_t i = 0; i < cuda->blocks.count; i++) {
            (void)cuda->driver.cuMemFree(cuda->blocks.items[i].base);
        }
        for (size_t i = 0; i < cuda->modules.count; i++) {
            SW_CUDA_DROP(cuda, cuModuleUnload, cuda->modules.items[i]);
        }
        SW_CUDA_DROP(cuda, cuStreamDestroy, cuda->copy_stream);
        sw_cuda_leave(&scope);
    }
    if (cuda->retains_primary) {
        (void)cuda->driver.cuDevicePrimaryCtxRelease(cuda->gpu);
    }
    pthread_rwlock_destroy(&cuda->submission);
    pthread_mutex_destroy(&cuda->lock);
    sw_pool_release(&cuda->pool);
}

const sw_device_ops sw_cuda_ops = {
    .struct_size = sizeof(sw_device_ops),
    .destroy = destroy,
    .allocate = sw_cuda_allocate,
    .free = sw_cuda_free,
    .copy = sw_cuda_copy,
    .stream_create = sw_cuda_stream_create,
    .stream_destroy = sw_cuda_stream_destroy,
    .stream_synchronize = sw_cuda_stream_synchronize,
    .stream_copy = sw_cuda_stream_copy,
    .stream_wait = sw_cuda_stream_wait,
    .event_create = sw_cuda_event_create,
    .event_destroy = sw_cuda_event_destroy,
    .event_record = sw_cuda_event_record,
    .event_query = sw_cuda_event_query,
    .capture_begin = sw_cuda_capture_begin,
    .capture_end = sw_cuda_capture_end,
    .capture_replay = sw_cuda_capture_replay,
    .capture_destroy = sw_cuda_capture_destroy,
    .capture_id = sw_cuda_capture_id,
    .exchange_capture_mode = sw_cuda_exchange_capture_mode,
    .open_slot = sw_cuda_open_slot,
    .close_slot = sw_cuda_close_slot,
    .load = sw_cuda_load,
    .unload = sw_cuda_unload,
    .admit = sw_cuda_admit,
    .execute = sw_cuda_execute,
    .cancel = sw_cuda_cancel,
    .collect = sw_cuda_collect,
    .await_replays = sw_cuda_await_replays,
};

static sw_status choose_context(sw_cuda *cuda, const sw_cuda_options *options, sw_error *error) {
    cu_context context = options->context;
    if (context == NULL && options->ordinal == 0 && !(options->flags & SW_CUDA_PRIMARY_CONTEXT)) {
        SW_TRY(SW_CUDA_CALL(cuda, error, cuCtxGetCurrent, &context));
    }
    if (context == NULL) {
        int count = 0;
        SW_TRY(SW_CUDA_CALL(cuda, error, cuDeviceGetCount, &count));
        if (options->ordinal >= (uint32_t)count) {
            return sw_fail(error, SW_UNAVAILABLE, "there is no GPU %u: the CUDA driver sees %d", options->ordinal,
                           count);
        }
        SW_TRY(SW_CUDA_CALL(cuda, error, cuDeviceGet, &cuda->gpu, (int)options->ordinal));
        SW_TRY(SW_CUDA_CALL(cuda, error, cuDevicePrimaryCtxRetain, &context, cuda->gpu));
        cuda->retains_primary = true;
    }
    cuda->context = context;
    return SW_OK;
}

typedef struct gpu_facts {
    char name[256];
    char arch[24];
    size_t memory_bytes;
} gpu_facts;

static sw_status read_gpu(sw_cuda *cuda, gpu_facts *facts, sw_error *error) {
    uint32_t major = 0;
    uint32_t minor = 0;
    const struct {
        unsigned attribute;
        uint32_t *value;
    } wanted[] = {{SW_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major},
                  {SW_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor},
                  {SW_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &cuda->limits.block_threads},
                  {SW_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &cuda->most_shared_bytes},
                  {SW_CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, &cuda->limits.grid[0]},
                  {SW_CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, &cuda->limits.grid[1]},
                  {SW_CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, &cuda->limits.grid[2]},
                  {SW_CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, &cuda->limits.block[0]},
                  {SW_CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, &cuda->limits.block[1]},
                  {SW_CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, &cuda->limits.block[2]}};
    SW_TRY(SW_CUDA_CALL(cuda, error, cuCtxGetDevice, &cuda->gpu));
    for (size_t i = 0; i < SW_COUNT_OF(wanted); i++) {
        SW_TRY(SW_CUDA_CALL(cuda, error, cuDeviceGetAttribute, (int *)wanted[i].value, wanted[i].attribute, cuda->gpu));
    }
    SW_TRY(SW_CUDA_CALL(cuda, error, cuDeviceGetName, facts->name, (int)sizeof facts->name - 1, cuda->gpu));
    SW_TRY(SW_CUDA_CALL(cuda, error, cuDeviceTotalMem, &facts->memory_bytes, cuda->gpu));
    cuda->arch = major * 10 + minor;
    sw_launch_limits of_arch = sw_nvidia_launch_limits(cuda->arch);
    cuda->limits.block_registers = of_arch.block_registers;
    cuda->limits.cluster_blocks = of_arch.cluster_blocks;
    (void)snprintf(facts->arch, sizeof facts->arch, "sm_%u%u", major, minor);
    if (cuda->arch < OLDEST_ARCH) {
        return sw_fail(error, SW_UNSUPPORTED, "%s is %s, and Slotwise needs sm_%d or later", facts->name, facts->arch,
                       OLDEST_ARCH);
    }
    return SW_OK;
}

static sw_status start(sw_cuda *cuda, gpu_facts *facts, sw_error *error) {
    cu_module module;
    SW_TRY(read_gpu(cuda, facts, error));
    SW_TRY(SW_CUDA_CALL(cuda, error, cuStreamCreate, &cuda->copy_stream, SW_CU_STREAM_NON_BLOCKING));
    SW_TRY(sw_cuda_load_image(cuda, sw_cuda_slot_ptx, &module, error));
    SW_TRY(sw_cuda_find_function(cuda, module, "sw_admit", &cuda->admit, error));
    SW_TRY(sw_cuda_find_function(cuda, module, "sw_release", &cuda->release, error));
    SW_TRY(sw_cuda_find_function(cuda, module, "sw_witness", &cuda->witness, error));
    if (cuda->flags & SW_CUDA_CONDITIONAL) {
        SW_TRY(sw_cuda_load_image(cuda, sw_cuda_conditional_ptx, &module, error));
        SW_TRY(sw_cuda_find_function(cuda, module, "sw_admit_or_skip", &cuda->admit_or_skip, error));
    }
    return SW_OK;
}

static sw_status connect_driver(sw_cuda *cuda, const sw_cuda_options *options, gpu_facts *facts, sw_error *error) {
    SW_TRY(sw_cuda_driver_open(options->library, &cuda->driver, error));
    int version = cuda->driver.version;
    if ((options->flags & SW_CUDA_CONDITIONAL) && version < SW_CUDA_12_4) {
        return sw_fail(error, SW_UNSUPPORTED,
                       "conditional nodes need a driver for CUDA 12.4, and this one is for %d.%d", version / 1000,
                       version % 1000 / 10);
    }
    SW_TRY(choose_context(cuda, options, error));
    SW_CUDA_RETURN_WITHIN(cuda, error, start(cuda, facts, error));
}

static sw_status read_options(const sw_cuda_options *given, sw_cuda_options *options, sw_error *error) {
    SW_TRY(SW_READ_STRUCT(sw_cuda_options, given, options, error));
    if (options->flags & ~(uint32_t)(SW_CUDA_CONDITIONAL | SW_CUDA_CALLER_ORDERS | SW_CUDA_PRIMARY_CONTEXT)) {
        return sw_fail(error, SW_UNSUPPORTED, "CUDA device flags 0x%x are unknown", options->flags);
    }
    if (options->context != NULL && (options->ordinal != 0 || (options->flags & SW_CUDA_PRIMARY_CONTEXT))) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "sw_cuda_options names both a context and a GPU's primary context");
    }
    options->wait_ms = options->wait_ms != 0 ? options->wait_ms : DEFAULT_WAIT_MS;
    return SW_OK;
}

sw_status sw_cuda_create(const sw_cuda_options *options, sw_device **out_device, sw_error *error) {
    sw_cuda_options read;
    SW_TRY(read_options(options, &read, error));
    sw_pool pool = sw_pool_make(read.allocator);
    sw_cuda *cuda;
    if (!SW_NEW(&pool, cuda, 1)) {
        return sw_fail_memory(error);
    }
    *cuda = (sw_cuda){.allocator = pool.allocator,
                      .flags = read.flags,
                      .wait_nanoseconds = (uint64_t)read.wait_ms * 1000000,
                      .submission = PTHREAD_RWLOCK_INITIALIZER,
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .pool = pool};
    gpu_facts facts = {0};
    /* The driver starts threads as it starts, and with each context. */
    sigset_t signals = sw_signals_block();
    sw_status status = connect_driver(cuda, &read, &facts, error);
    sw_signals_restore(&signals);
    if (status == SW_OK) {
        sw_device_info info = {.struct_size = sizeof info,
                               .capabilities = read.flags & SW_CUDA_CONDITIONAL ? SW_DEVICE_SKIPS_REFUSED : 0,
                               .runtime = "cuda",
                               .name = facts.name,
                               .arch = facts.arch,
                               .memory_bytes = facts.memory_bytes,
                               .shared_bytes = cuda->most_shared_bytes,
                               .threads = cuda->limits.block_threads,
                               .driver_version = (uint32_t)cuda->driver.version};
        status = sw_device_create(&sw_cuda_ops, cuda, &info, read.allocator, out_device, error);
    }
    if (status != SW_OK) {
        destroy(cuda);
    }
    return status;
}
