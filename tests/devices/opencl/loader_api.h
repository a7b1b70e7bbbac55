/* What the tests and the benchmark use of OpenCL beyond driver_api.h, when they play a loader. */
#ifndef SW_TESTS_OPENCL_LOADER_API_H
#define SW_TESTS_OPENCL_LOADER_API_H

#include <dlfcn.h>
#include <string.h>

#include "devices/opencl/driver_api.h"

typedef struct _cl_mem *ocl_buffer; // NOLINT(bugprone-reserved-identifier)

#define LOADER_CONSTANTS(X) X(CL_MEM_USE_HOST_PTR, 8)
enum { LOADER_CONSTANTS(SW_CL_DECLARE_CONSTANT) };

// clang-format off
#define LOADER_CALLS(X) \
    SW_CL_CALLS(X) \
    X(ocl_buffer, clCreateBuffer, (ocl_context, uint64_t, size_t, void *, ocl_result *)) \
    X(ocl_result, clReleaseMemObject, (ocl_buffer)) \
    X(ocl_result, clEnqueueReadBuffer, (ocl_queue, ocl_buffer, uint32_t, size_t, size_t, void *, SW_CL_EVENTS)) \
    X(ocl_result, clEnqueueWriteBuffer, (ocl_queue, ocl_buffer, uint32_t, size_t, size_t, const void *, SW_CL_EVENTS)) \
    X(ocl_event, clCreateUserEvent, (ocl_context, ocl_result *)) \
    X(ocl_result, clSetUserEventStatus, (ocl_event, int32_t))
// clang-format on

typedef struct opencl_calls {
    LOADER_CALLS(SW_CL_DECLARE_CALL)
} opencl_calls;

/* The real driver's. All are NULL if there is none. */
static inline opencl_calls opencl_load_calls(void) {
    opencl_calls calls;
    void *handle = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
    void *address;
#define LOADER_FIND(result, name, parameters)                                                                          \
    address = handle != NULL ? dlsym(handle, #name) : NULL;                                                            \
    memcpy(&calls.name, &address, sizeof address);
    LOADER_CALLS(LOADER_FIND)
#undef LOADER_FIND
    return calls;
}

#endif
