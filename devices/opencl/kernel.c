#include "devices/opencl/kernel.h"

#include <string.h>

#include "base/checked.h"
#include "base/options.h"
#include "devices/opencl/signature.h"

/* The context of an sw_kernel that is no callback. */
typedef struct native_kernel {
    sw_pool pool;
    const sw_opencl *opencl;
    ocl_program program;
    const char *symbol;
    sw_opencl_signature signature;
    sw_launch_bounds bounds;
    uint64_t static_local_bytes;
} native_kernel;

static void release_native(void *context) {
    sw_pool_release(&((native_kernel *)context)->pool);
}

static sw_status find_symbol(const sw_opencl_kernel *given, native_kernel *native, sw_error *error) {
    const sw_opencl_driver *driver = &native->opencl->driver;
    if (given->kernel == NULL) {
        native->program = given->program;
        native->symbol = sw_pool_format(&native->pool, "%s", given->symbol != NULL ? given->symbol : given->name);
        return native->symbol != NULL ? SW_OK : sw_fail_memory(error);
    }
    char *symbol;
    size_t bytes;
    SW_CL_TRY_ASK_ALL(driver, error, &native->pool, symbol, bytes, clGetKernelInfo, given->kernel,
                      SW_CL_KERNEL_FUNCTION_NAME);
    native->symbol = symbol;
    return SW_CL_ASK(driver, error, &native->program, clGetKernelInfo, given->kernel, SW_CL_KERNEL_PROGRAM);
}

/* No argument of `object` has been set, so the local memory that it takes is all static. */
static sw_status ask_bounds(native_kernel *native, ocl_kernel object, sw_error *error) {
    const sw_opencl_driver *driver = &native->opencl->driver;
    ocl_device id = native->opencl->id;
    size_t threads;
    size_t group[3];
    SW_TRY(SW_CL_ASK(driver, error, &threads, clGetKernelWorkGroupInfo, object, id, SW_CL_KERNEL_WORK_GROUP_SIZE));
    SW_TRY(
        SW_CL_ASK(driver, error, &group, clGetKernelWorkGroupInfo, object, id, SW_CL_KERNEL_COMPILE_WORK_GROUP_SIZE));
    native->bounds = (sw_launch_bounds){(uint32_t)SW_MIN(threads, UINT32_MAX),
                                        {(uint32_t)group[0], (uint32_t)group[1], (uint32_t)group[2]}};
    return SW_CL_ASK(driver, error, &native->static_local_bytes, clGetKernelWorkGroupInfo, object, id,
                     SW_CL_KERNEL_LOCAL_MEM_SIZE);
}

/* Needs the compiler's lock. */
static sw_status examine(sw_opencl *opencl, native_kernel *native, sw_error *error) {
    ocl_kernel object;
    SW_TRY(sw_opencl_keep_program(opencl, native->program, error));
    SW_TRY(sw_opencl_create_kernel(opencl, native->program, native->symbol, &object, error));
    sw_status status = ask_bounds(native, object, error);
    if (status == SW_OK) {
        status = sw_opencl_read_signature(opencl, native->program, object, &native->pool, &native->signature, error);
    }
    SW_CL_DROP(&opencl->driver, clReleaseKernel, object);
    return status;
}

/* Takes from the stated parameters what the driver could not tell. */
static sw_status refine(sw_opencl_signature *signature, const sw_opencl_kernel *given, sw_error *error) {
    if (given->param_count != signature->count) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "it has %u parameters that are not local, not %u", signature->count,
                       given->param_count);
    }
    for (uint32_t i = 0; i < signature->count; i++) {
        sw_param stated = given->params[i];
        sw_param *known = &signature->params[i];
        bool kinds_agree = stated.kind == SW_PARAM_OPAQUE || stated.kind == known->kind ||
                           (known->kind == SW_PARAM_OPAQUE && stated.kind != SW_PARAM_POINTER);
        if (!kinds_agree || (known->bytes != 0 && stated.bytes != known->bytes)) {
            return sw_fail(error, SW_INVALID_ARGUMENT, "the driver gives params[%u] another %s", i,
                           kinds_agree ? "size" : "kind");
        }
        *known = (sw_param){known->kind == SW_PARAM_OPAQUE ? stated.kind : known->kind, stated.bytes};
    }
    return SW_OK;
}

static sw_status add_native(sw_opencl *opencl, const sw_opencl_kernel *given, native_kernel *native, sw_error *error) {
    SW_TRY(find_symbol(given, native, error));
    pthread_mutex_lock(&opencl->compiler_lock);
    SW_TRY(sw_opencl_unlock(&opencl->compiler_lock, examine(opencl, native, error)));
    SW_TRY(given->params != NULL ? refine(&native->signature, given, error) : SW_OK);
    sw_kernel kernel = {.struct_size = sizeof kernel,
                        .name = given->name,
                        .params = native->signature.params,
                        .param_count = native->signature.count,
                        .context = native,
                        .release = release_native};
    return sw_device_add_kernel(opencl->device, &kernel, error);
}

sw_status sw_opencl_add_kernel(sw_device *device, const sw_opencl_kernel *kernel, sw_error *error) {
    sw_opencl *opencl;
    sw_opencl_kernel read;
    SW_TRY(sw_opencl_of(device, &opencl, error));
    SW_TRY(SW_READ_STRUCT(sw_opencl_kernel, kernel, &read, error));
    if (read.name == NULL || (read.kernel == NULL) == (read.program == NULL)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a kernel needs a name, and either a cl_kernel or a program");
    }
    sw_pool pool = sw_pool_make(&opencl->allocator);
    native_kernel *native;
    if (!SW_NEW(&pool, native, 1)) {
        return sw_fail_memory(error);
    }
    *native = (native_kernel){pool, opencl};
    sw_status status = add_native(opencl, &read, native, error);
    if (status != SW_OK) {
        sw_error_prefix(error, "kernel \"%s\"", read.name);
        release_native(native);
    }
    return status;
}

static bool is_used(const sw_graph *graph, const char *name) {
    const sw_graph_info *info = sw_graph_get_info(graph);
    uint32_t index = 0;
    while (index < info->kernel_count && strcmp(info->kernels[index], name) != 0) {
        index++;
    }
    return index < info->kernel_count;
}

static sw_status add_program(const sw_opencl *opencl, ocl_program program, const sw_graph *graph, sw_pool *scratch,
                             sw_error *error) {
    char *names;
    size_t bytes;
    SW_CL_TRY_ASK_ALL(&opencl->driver, error, scratch, names, bytes, clGetProgramInfo, program,
                      SW_CL_PROGRAM_KERNEL_NAMES);
    for (const char *name; (name = strtok_r(names, ";", &names)) != NULL;) {
        const sw_kernel *present = sw_device_find_kernel(opencl->device, name);
        if ((present == NULL || present->name == NULL) && (graph == NULL || is_used(graph, name))) {
            sw_opencl_kernel kernel = {.struct_size = sizeof kernel, .name = name, .program = program};
            SW_TRY(sw_opencl_add_kernel(opencl->device, &kernel, error));
        }
    }
    return SW_OK;
}

sw_status sw_opencl_add_program(sw_device *device, struct _cl_program *program, const sw_graph *graph,
                                sw_error *error) {
    sw_opencl *opencl;
    SW_TRY(sw_opencl_of(device, &opencl, error));
    if (program == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the program is NULL");
    }
    sw_pool scratch = sw_pool_make(&opencl->allocator);
    sw_status status = add_program(opencl, program, graph, &scratch, error);
    sw_pool_release(&scratch);
    return status;
}

static sw_status check_geometry(const native_kernel *native, const sw_geometry *geometry, sw_error *error) {
    if (geometry == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "it has no launch geometry, which an OpenCL kernel needs");
    }
    SW_TRY(sw_check_geometry(geometry, &native->bounds, 0, &native->opencl->limits, &(sw_geometry_fault){0}, error));
    if (native->signature.local_count > 0 && geometry->shared_bytes == 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "it has no shared bytes, and the kernel has a local parameter");
    }
    uint64_t dynamic = (uint64_t)native->signature.local_count * geometry->shared_bytes;
    uint64_t allowed = sw_device_get_info(native->opencl->device)->shared_bytes;
    if (!sw_range_fits(native->static_local_bytes, dynamic, allowed)) {
        return sw_fail(error, SW_CAPACITY_EXCEEDED,
                       "it needs %" PRIu64 " bytes of local memory for its parameters and %" PRIu64
                       " in the kernel, and the device has %" PRIu64,
                       dynamic, native->static_local_bytes, allowed);
    }
    return SW_OK;
}

sw_status sw_opencl_instantiate(const sw_opencl *opencl, const sw_kernel *kernel, const sw_geometry *geometry,
                                ocl_kernel *out_object, sw_error *error) {
    const native_kernel *native = kernel->context;
    if (kernel->release != release_native || native->opencl != opencl) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the kernel is neither a callback nor this OpenCL device's");
    }
    SW_TRY(check_geometry(native, geometry, error));
    SW_TRY(sw_opencl_create_kernel(opencl, native->program, native->symbol, out_object, error));
    const uint32_t *locals = native->signature.indices + native->signature.count;
    for (uint32_t i = 0; i < native->signature.local_count; i++) {
        SW_TRY(SW_CL(&opencl->driver, error, clSetKernelArg, *out_object, locals[i], geometry->shared_bytes, NULL));
    }
    return SW_OK;
}

static sw_status set_argument(const sw_opencl *opencl, const native_kernel *native, ocl_kernel object, uint32_t index,
                              const sw_kernel_arg *arg, sw_error *error) {
    uint32_t at = native->signature.indices[index];
    if (!sw_arg_is_buffer(arg->kind)) {
        return SW_CL(&opencl->driver, error, clSetKernelArg, object, at, arg->bytes, arg->address);
    }
    if (native->signature.params[index].kind != SW_PARAM_POINTER) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "it is a pointer, but the kernel takes a value");
    }
    /* An empty range may lie just past its allocation, where a driver knows of no memory. */
    return SW_CL(&opencl->driver, error, clSetKernelArgSVMPointer, object, at, arg->bytes > 0 ? arg->address : NULL);
}

sw_status sw_opencl_set_argument(const sw_opencl *opencl, const sw_kernel *kernel, ocl_kernel object, uint32_t index,
                                 const sw_kernel_arg *arg, sw_error *error) {
    sw_status status = set_argument(opencl, kernel->context, object, index, arg, error);
    if (status != SW_OK) {
        sw_error_prefix(error, "argument %u", index);
    }
    return status;
}
