/* Modules and kernels: loading them, checking tasks against them, and queueing them. */
#include <string.h>

#include "base/file.h"
#include "base/options.h"
#include "devices/cuda/device.h"
#include "devices/cuda/kernels/parameters.h"

enum { WITNESS_THREADS = 128, MOST_PARAMS = 32764 /* one for each byte that a launch can pass */ };

/* The context of an sw_kernel that is no callback. It lies in the device's pool. */
typedef struct native_kernel {
    cu_function function;
    sw_launch_bounds bounds;
    uint32_t registers;
    bool allows_large_clusters;
    int static_shared_bytes;
} native_kernel;

/* Marks such a kernel. */
static void release_native(void *context) {
    (void)context;
}

sw_status sw_cuda_load_image(sw_cuda *cuda, const void *image, cu_module *out_module, sw_error *error) {
    char log[SW_ERROR_MESSAGE_BYTES / 2] = "";
    unsigned options[] = {SW_CU_JIT_ERROR_LOG_BUFFER, SW_CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)(sizeof log - 1)}; // NOLINT(performance-no-int-to-ptr)
    cu_module module;
    sw_error failure;
    sw_status status = SW_CUDA_CALL(cuda, &failure, cuModuleLoadDataEx, &module, image, 2, options, values);
    if (status != SW_OK) {
        /* The driver has one error for PTX that is wrong and for PTX that is meant for another GPU. */
        SW_TRY(status == SW_INVALID_ARGUMENT ? sw_cuda_check_ptx_target(image, cuda->arch, error) : SW_OK);
        return sw_fail(error, status, "%s%s%s", failure.message, log[0] != '\0' ? ": " : "", log);
    }
    pthread_mutex_lock(&cuda->lock);
    bool kept = SW_PUSH(&cuda->pool, &cuda->modules, module);
    pthread_mutex_unlock(&cuda->lock);
    if (!kept) {
        SW_CUDA_DROP(cuda, cuModuleUnload, module);
        return sw_fail_memory(error);
    }
    *out_module = module;
    return SW_OK;
}

static sw_status load_terminated(sw_cuda *cuda, const void *image, cu_module *out_module, sw_error *error) {
    SW_CUDA_RETURN_WITHIN(cuda, error, sw_cuda_load_image(cuda, image, out_module, error));
}

sw_status sw_cuda_load_module(sw_device *device, const void *image, size_t bytes, struct CUmod_st **out_module,
                              sw_error *error) {
    sw_cuda *cuda;
    SW_TRY(sw_cuda_from_device(device, &cuda, error));
    if (image == NULL || bytes == 0 || bytes == SIZE_MAX) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the module's image is empty");
    }
    /* A driver that loads lazily may read the image later, so the copy stays. */
    char *copy;
    pthread_mutex_lock(&cuda->lock);
    bool made = SW_NEW(&cuda->pool, copy, bytes + 1);
    pthread_mutex_unlock(&cuda->lock);
    if (!made) {
        return sw_fail_memory(error);
    }
    memcpy(copy, image, bytes);
    sw_status status = load_terminated(cuda, copy, out_module, error);
    if (status != SW_OK) {
        pthread_mutex_lock(&cuda->lock);
        sw_pool_free(&cuda->pool, copy);
        pthread_mutex_unlock(&cuda->lock);
    }
    return status;
}

sw_status sw_cuda_load_file(sw_device *device, const char *path, struct CUmod_st **out_module, sw_error *error) {
    sw_cuda *cuda;
    sw_file file;
    SW_TRY(sw_cuda_from_device(device, &cuda, error));
    if (path == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the module's path is NULL");
    }
    SW_TRY(sw_file_open(path, &cuda->allocator, &file, error));
    sw_status status = sw_cuda_load_module(device, file.data, file.bytes, out_module, error);
    sw_file_close(&file);
    if (status != SW_OK) {
        sw_error_prefix(error, "%s", path);
    }
    return status;
}

/* Before cuFuncLoad came, asking for an attribute was the way to load a function. */
static sw_status load_function(const sw_cuda *cuda, native_kernel *native, sw_error *error) {
    if (cuda->driver.cuFuncLoad != NULL) {
        SW_TRY(SW_CUDA_CALL(cuda, error, cuFuncLoad, native->function));
    }
    SW_TRY(SW_CUDA_CALL(cuda, error, cuFuncGetAttribute, (int *)&native->bounds.max_threads,
                        SW_CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, native->function));
    return SW_CUDA_CALL(cuda, error, cuFuncGetAttribute, &native->static_shared_bytes,
                        SW_CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, native->function);
}

/* The driver has no attribute for a required block, nor for a grid of clusters, so only `stated` can tell of those. */
static sw_status ask_bounds(const sw_cuda *cuda, const sw_launch_bounds *stated, native_kernel *native,
                            sw_error *error) {
    sw_launch_bounds *bounds = &native->bounds;
    uint32_t needs_cluster = 0;
    uint32_t non_portable = 0;
    const struct {
        unsigned attribute;
        uint32_t *value;
    } wanted[] = {{SW_CU_FUNC_ATTRIBUTE_NUM_REGS, &native->registers},
                  {SW_CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET, &needs_cluster},
                  {SW_CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, &bounds->cluster[0]},
                  {SW_CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT, &bounds->cluster[1]},
                  {SW_CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH, &bounds->cluster[2]},
                  {SW_CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, &non_portable}};
    for (size_t i = 0; i < SW_COUNT_OF(wanted); i++) {
        cu_result result =
            cuda->driver.cuFuncGetAttribute((int *)wanted[i].value, wanted[i].attribute, native->function);
        /* An attribute that does not apply to this GPU demands nothing. */
        if (result != SW_CUDA_ERROR_INVALID_VALUE) {
            SW_TRY(sw_cuda_status(&cuda->driver, result, "cuFuncGetAttribute", error));
        }
    }
    native->allows_large_clusters = non_portable != 0 && cuda->limits.cluster_blocks > 1;
    bounds->flags = needs_cluster != 0 ? SW_BOUNDS_NEEDS_CLUSTER : 0;
    if (stated != NULL) {
        memcpy(bounds->block, stated->block, sizeof bounds->block);
        bounds->flags |= stated->flags & SW_BOUNDS_GRID_OF_CLUSTERS;
    }
    return SW_OK;
}

sw_status sw_cuda_find_function(const sw_cuda *cuda, cu_module module, const char *symbol, cu_function *out_function,
                                sw_error *error) {
    native_kernel native;
    sw_status status = SW_CUDA_CALL(cuda, error, cuModuleGetFunction, &native.function, module, symbol);
    if (status == SW_NOT_FOUND) {
        return sw_fail(error, status, "the module has no symbol \"%s\"; a C++ kernel needs its mangled name", symbol);
    }
    SW_TRY(status);
    SW_TRY(load_function(cuda, &native, error));
    *out_function = native.function;
    return SW_OK;
}

typedef SW_VECTOR(sw_param) param_list;

/* The driver has no call for the count: it refuses the first index past the last. */
static sw_status ask_params(const sw_cuda *cuda, cu_function function, sw_pool *pool, param_list *params,
                            sw_error *error) {
    while (params->count < MOST_PARAMS) {
        size_t offset;
        size_t bytes = 0;
        cu_result result = cuda->driver.cuFuncGetParamInfo(function, params->count, &offset, &bytes);
        if (result == SW_CUDA_ERROR_INVALID_VALUE) {
            break;
        }
        SW_TRY(sw_cuda_status(&cuda->driver, result, "cuFuncGetParamInfo", error));
        if (!SW_PUSH(pool, params, (sw_param){SW_PARAM_OPAQUE, (uint32_t)bytes})) {
            return sw_fail_memory(error);
        }
    }
    return SW_OK;
}

static sw_status settle_params(const sw_cuda *cuda, cu_function function, sw_pool *pool, sw_kernel *kernel,
                               sw_error *error) {
    if (cuda->driver.cuFuncGetParamInfo == NULL) {
        return kernel->params != NULL
                   ? SW_OK
                   : sw_fail(error, SW_UNSUPPORTED, "a driver before CUDA 12.4 cannot tell its parameters; give them");
    }
    param_list actual = {0};
    SW_TRY(ask_params(cuda, function, pool, &actual, error));
    if (kernel->params == NULL) {
        kernel->params = actual.items;
        kernel->param_count = (uint32_t)actual.count;
    }
    if (kernel->param_count != actual.count) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "it has %zu parameters, not %u", actual.count, kernel->param_count);
    }
    for (size_t i = 0; i < actual.count; i++) {
        if (kernel->params[i].bytes != actual.items[i].bytes) {
            return sw_fail(error, SW_INVALID_ARGUMENT, "its parameter %zu has %u bytes, not %u", i,
                           actual.items[i].bytes, kernel->params[i].bytes);
        }
    }
    return SW_OK;
}

static sw_status add_native(sw_device *device, sw_cuda *cuda, const sw_cuda_kernel *given, sw_error *error) {
    native_kernel native = {.function = given->function};
    if (given->module != NULL) {
        const char *symbol = given->symbol != NULL ? given->symbol : given->name;
        SW_TRY(sw_cuda_find_function(cuda, given->module, symbol, &native.function, error));
    }
    SW_TRY(load_function(cuda, &native, error));
    SW_TRY(ask_bounds(cuda, given->bounds, &native, error));
    sw_kernel kernel = {.struct_size = sizeof kernel,
                        .name = given->name,
                        .params = given->params,
                        .param_count = given->param_count,
                        .release = release_native};
    pthread_mutex_lock(&cuda->lock);
    kernel.context = sw_pool_copy(&cuda->pool, &native, sizeof native);
    pthread_mutex_unlock(&cuda->lock);
    if (kernel.context == NULL) {
        return sw_fail_memory(error);
    }
    sw_pool pool = sw_pool_make(&cuda->allocator);
    sw_status status = settle_params(cuda, native.function, &pool, &kernel, error);
    if (status == SW_OK) {
        status = sw_device_add_kernel(device, &kernel, error);
    }
    sw_pool_release(&pool);
    return status;
}

static sw_status add_named(sw_device *device, sw_cuda *cuda, const sw_cuda_kernel *kernel, sw_error *error) {
    sw_status status = add_native(device, cuda, kernel, error);
    if (status != SW_OK) {
        sw_error_prefix(error, "kernel \"%s\"", kernel->name);
    }
    return status;
}

sw_status sw_cuda_add_kernel(sw_device *device, const sw_cuda_kernel *kernel, sw_error *error) {
    sw_cuda *cuda;
    sw_cuda_kernel read;
    SW_TRY(sw_cuda_from_device(device, &cuda, error));
    SW_TRY(SW_READ_STRUCT(sw_cuda_kernel, kernel, &read, error));
    if (read.name == NULL || (read.function == NULL) == (read.module == NULL)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a CUDA kernel needs a name, and either a function or a module");
    }
    if (read.params == NULL && read.param_count > 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "sw_cuda_kernel has a count without its array");
    }
    SW_CUDA_RETURN_WITHIN(cuda, error, add_named(device, cuda, &read, error));
}

static sw_status add_missing(sw_device *device, sw_cuda *cuda, cu_module module, const sw_graph_info *info,
                             sw_error *error) {
    for (uint32_t i = 0; i < info->kernel_count; i++) {
        const sw_kernel *known = sw_device_find_kernel(device, info->kernels[i]);
        if (known != NULL && known->name != NULL) {
            continue;
        }
        sw_cuda_kernel kernel = {.name = info->kernels[i]};
        cu_result result = cuda->driver.cuModuleGetFunction(&kernel.function, module, kernel.name);
        if (result != SW_CUDA_ERROR_NOT_FOUND) {
            SW_TRY(sw_cuda_status(&cuda->driver, result, "cuModuleGetFunction", error));
            SW_TRY(add_named(device, cuda, &kernel, error));
        }
    }
    return SW_OK;
}

sw_status sw_cuda_add_module(sw_device *device, struct CUmod_st *module, const sw_graph *graph, sw_error *error) {
    sw_cuda *cuda;
    SW_TRY(sw_cuda_from_device(device, &cuda, error));
    if (module == NULL || graph == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the module or the graph is NULL");
    }
    SW_CUDA_RETURN_WITHIN(cuda, error, add_missing(device, cuda, module, sw_graph_get_info(graph), error));
}

static sw_status check_shape(const sw_cuda *cuda, const native_kernel *native, const sw_geometry *geometry,
                             sw_error *error) {
    sw_launch_limits limits = cuda->limits;
    limits.cluster_blocks = native->allows_large_clusters ? SW_OPT_IN_CLUSTER_BLOCKS : limits.cluster_blocks;
    sw_geometry_fault fault;
    SW_TRY(sw_check_geometry(geometry, &native->bounds, native->registers, &limits, &fault, error));
    uint64_t shared_bytes = (uint64_t)geometry->shared_bytes + (uint64_t)native->static_shared_bytes;
    if (shared_bytes > cuda->most_shared_bytes) {
        return sw_fail(error, SW_CAPACITY_EXCEEDED, "it needs %" PRIu64 " bytes of shared memory, and the GPU has %u",
                       shared_bytes, cuda->most_shared_bytes);
    }
    return SW_OK;
}

/* A kernel has to ask for more than 48 KiB. Its allowance only grows, as other tasks may count on it. */
static sw_status allow_shared(sw_cuda *cuda, cu_function function, int bytes, sw_error *error) {
    unsigned attribute = SW_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    int allowed = 0;
    pthread_mutex_lock(&cuda->lock);
    sw_status status = SW_CUDA_CALL(cuda, error, cuFuncGetAttribute, &allowed, attribute, function);
    if (status == SW_OK && allowed < bytes) {
        status = SW_CUDA_CALL(cuda, error, cuFuncSetAttribute, function, attribute, bytes);
    }
    pthread_mutex_unlock(&cuda->lock);
    return status;
}

sw_status sw_cuda_prepare_task(sw_cuda *cuda, const sw_kernel *kernel, const sw_geometry *geometry, sw_error *error) {
    if (kernel->callback != NULL) {
        return SW_OK;
    }
    if (kernel->release != release_native) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the kernel is neither a callback nor from sw_cuda_add_kernel");
    }
    if (geometry == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "it has no launch geometry, which a CUDA kernel needs");
    }
    const native_kernel *native = kernel->context;
    SW_TRY(check_shape(cuda, native, geometry, error));
    return geometry->shared_bytes > 0 ? allow_shared(cuda, native->function, (int)geometry->shared_bytes, error)
                                      : SW_OK;
}

sw_status sw_cuda_queue_task(const sw_cuda *cuda, const sw_kernel *kernel, const sw_kernel_call *call, void **values,
                             sw_error *error) {
    if (kernel->callback != NULL) {
        sw_error failure;
        failure.message[0] = '\0';
        sw_status status = kernel->callback(kernel->context, call, &failure);
        return status == SW_OK ? SW_OK
                               : sw_fail(error, status, "%s",
                                         failure.message[0] != '\0' ? failure.message : sw_status_name(status));
    }
    for (uint32_t i = 0; i < call->arg_count; i++) {
        const sw_kernel_arg *arg = &call->args[i];
        values[i] = sw_arg_is_buffer(arg->kind) ? (void *)&arg->address : arg->address;
    }
    const native_kernel *native = kernel->context;
    const uint32_t *grid = call->geometry->grid;
    const uint32_t *block = call->geometry->block;
    return SW_CUDA_CALL(cuda, error, cuLaunchKernel, native->function, grid[0], grid[1], grid[2], block[0], block[1],
                        block[2], call->geometry->shared_bytes, call->stream.handle,
                        call->arg_count > 0 ? values : NULL, NULL);
}

sw_status sw_cuda_queue_block(const sw_cuda *cuda, cu_function function, unsigned threads, cu_stream stream,
                              const void *parameter, sw_error *error) {
    void *values[] = {(void *)parameter};
    return SW_CUDA_CALL(cuda, error, cuLaunchKernel, function, 1, 1, 1, threads, 1, 1, 0, stream, values, NULL);
}

sw_status sw_cuda_launch_witness(void *context, sw_stream stream, const void *parameter, size_t bytes,
                                 sw_error *error) {
    (void)context;
    sw_cuda *cuda;
    SW_TRY(sw_cuda_from_device(stream.device, &cuda, error));
    if (stream.handle == NULL || parameter == NULL || bytes != SW_CUDA_WITNESS_BYTES) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the witness kernel needs a stream and a parameter of %d bytes",
                       SW_CUDA_WITNESS_BYTES);
    }
    SW_CUDA_RETURN_WITHIN(cuda, error,
                          sw_cuda_queue_block(cuda, cuda->witness, WITNESS_THREADS, stream.handle, parameter, error));
}
