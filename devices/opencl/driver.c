#include "devices/opencl/driver.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

sw_spelling sw_opencl_result_text(ocl_result result) {
#define ROW(name, value) {#name, value},
    static const struct {
        const char *name;
        ocl_result result;
    } errors[] = {SW_CL_ERRORS(ROW)};
#undef ROW
    const char *name = "an OpenCL error";
    for (size_t i = 0; i < SW_COUNT_OF(errors); i++) {
        name = errors[i].result == result ? errors[i].name : name;
    }
    sw_spelling spelling;
    (void)snprintf(spelling.text, sizeof spelling.text, "%s (%d)", name, result);
    return spelling;
}

static sw_status status_of(ocl_result result) {
    switch (result) {
    case SW_CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case SW_CL_OUT_OF_HOST_MEMORY:
        return SW_OUT_OF_MEMORY;
    case SW_CL_BUILD_PROGRAM_FAILURE:
    case SW_CL_INVALID_ARG_SIZE:
    case SW_CL_INVALID_BUILD_OPTIONS:
    case SW_CL_INVALID_PROGRAM_EXECUTABLE:
    case SW_CL_MEM_COPY_OVERLAP:
        return SW_INVALID_ARGUMENT;
    case SW_CL_COMPILER_NOT_AVAILABLE:
    case SW_CL_DEVICE_NOT_AVAILABLE:
        return SW_UNAVAILABLE;
    case SW_CL_INVALID_KERNEL_NAME:
        return SW_NOT_FOUND;
    default:
        return SW_DEVICE_ERROR;
    }
}

sw_status sw_opencl_failure(ocl_result result, const char *call, sw_error *error) {
    return sw_fail(error, status_of(result), "%s: %s", call, sw_opencl_result_text(result).text);
}

static sw_status find_calls(void *handle, const char *library, sw_opencl_driver *driver, sw_error *error) {
#define ROW(result, name, parameters) {#name, offsetof(sw_opencl_driver, name)},
    static const struct {
        const char *name;
        size_t offset;
    } calls[] = {SW_CL_CALLS(ROW)};
#undef ROW
    for (size_t i = 0; i < SW_COUNT_OF(calls); i++) {
        void *address = dlsym(handle, calls[i].name);
        if (address == NULL) {
            return sw_fail(error, SW_UNAVAILABLE,
                           "there is no driver for OpenCL 2.0, since %s lacks %s; " SW_OPENCL_ADVICE, library,
                           calls[i].name);
        }
        memcpy((char *)driver + calls[i].offset, &address, sizeof address);
    }
    return SW_OK;
}

sw_status sw_opencl_driver_open(const char *library, sw_opencl_driver *out_driver, sw_error *error) {
    /* A forked child has the driver's state without its threads, so its first command would hang. */
    static _Atomic pid_t owner;
    if (owner != 0 && owner != getpid()) {
        return sw_fail(error, SW_UNAVAILABLE,
                       "the OpenCL driver was started before a fork, and only the parent can use it; fork first, or "
                       "start a new program");
    }
    library = library != NULL ? library : "libOpenCL.so.1";
    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (handle == NULL) {
        return sw_fail(error, SW_UNAVAILABLE, "there is no OpenCL driver (%s); " SW_OPENCL_ADVICE, dlerror());
    }
    sw_status status = find_calls(handle, library, out_driver, error);
    dlclose(handle);
    if (status == SW_OK) {
        owner = getpid();
    }
    return status;
}
