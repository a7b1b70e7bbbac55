/* Stands between Slotwise and the real driver, to count references and to fail calls. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "tests/devices/opencl/loader_api.h"
#include "tests/devices/opencl/proxy/controls.h"

#pragma GCC visibility push(default)
#define DECLARE(result, name, parameters) result name parameters;
SW_CL_CALLS(DECLARE)
proxy_controls opencl_proxy_controls;
#pragma GCC visibility pop

static proxy_controls *const controls = &opencl_proxy_controls;
static opencl_calls real;

__attribute__((constructor)) static void load_driver(void) {
    real = opencl_load_calls();
}

static bool fails(void) {
    double_controls *counts = &controls->counts;
    long left = counts->calls_until_fault;
    while (left > 0 && !(left == 1 && counts->keep_failing) &&
           !atomic_compare_exchange_weak(&counts->calls_until_fault, &left, left - 1)) {
    }
    counts->faults += left == 1;
    return left == 1;
}

static ocl_result count_if(bool made, ocl_result result) {
    controls->counts.live_objects += made && result == SW_CL_SUCCESS;
    return result;
}

#define ANSWER uint32_t what, size_t room, void *value, size_t *bytes
#define EVENTS uint32_t wait_count, const ocl_event *waits, ocl_event *event
#define FORWARD(name, ...) (fails() ? SW_CL_OUT_OF_RESOURCES : real.name(__VA_ARGS__))
#define QUEUE(name, ...)                                                                                               \
    ((void)controls->commands++, count_if(event != NULL, FORWARD(name, __VA_ARGS__, wait_count, waits, event)))
#define CREATE(call) (made(fails() ? (*result = SW_CL_OUT_OF_RESOURCES, NULL) : (call)))

static void *made(void *object) {
    controls->counts.live_objects += object != NULL;
    return object;
}

// NOLINTBEGIN(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)
#define QUERY(name, type)                                                                                              \
    ocl_result name(type object, ANSWER) {                                                                             \
        return FORWARD(name, object, what, room, value, bytes);                                                        \
    }
#define QUERY_FOR(name, type, part_type)                                                                               \
    ocl_result name(type object, part_type part, ANSWER) {                                                             \
        return FORWARD(name, object, part, what, room, value, bytes);                                                  \
    }
#define RETAIN(name, type)                                                                                             \
    ocl_result name(type object) {                                                                                     \
        return count_if(true, FORWARD(name, object));                                                                  \
    }
#define RELEASE(name, type)                                                                                            \
    ocl_result name(type object) {                                                                                     \
        controls->counts.live_objects--;                                                                               \
        return real.name(object);                                                                                      \
    }

QUERY(clGetPlatformInfo, ocl_platform)
QUERY(clGetContextInfo, ocl_context)
QUERY(clGetCommandQueueInfo, ocl_queue)
QUERY(clGetProgramInfo, ocl_program)
QUERY(clGetKernelInfo, ocl_kernel)
QUERY_FOR(clGetProgramBuildInfo, ocl_program, ocl_device)
QUERY_FOR(clGetKernelArgInfo, ocl_kernel, uint32_t)
QUERY_FOR(clGetKernelWorkGroupInfo, ocl_kernel, ocl_device)
RETAIN(clRetainContext, ocl_context)
RETAIN(clRetainCommandQueue, ocl_queue)
RETAIN(clRetainEvent, ocl_event)
RETAIN(clRetainProgram, ocl_program)
RELEASE(clReleaseContext, ocl_context)
RELEASE(clReleaseCommandQueue, ocl_queue)
RELEASE(clReleaseEvent, ocl_event)
RELEASE(clReleaseProgram, ocl_program)
RELEASE(clReleaseKernel, ocl_kernel)

ocl_result clGetPlatformIDs(uint32_t room, ocl_platform *platforms, uint32_t *count) {
    return real.clGetPlatformIDs != NULL ? FORWARD(clGetPlatformIDs, room, platforms, count)
                                         : SW_CL_PLATFORM_NOT_FOUND_KHR;
}

/* The old GPU's id is the address of the real device's, which answers most questions for it. */
static _Atomic ocl_device behind_old_gpu;

ocl_result clGetDeviceIDs(ocl_platform platform, uint64_t type, uint32_t room, ocl_device *ids, uint32_t *count) {
    if (!controls->has_old_gpu) {
        return FORWARD(clGetDeviceIDs, platform, type, room, ids, count);
    }
    ocl_result result =
        real.clGetDeviceIDs(platform, type, ids != NULL ? room - 1 : 0, ids != NULL ? ids + 1 : NULL, count);
    if (count != NULL) {
        ++*count;
    }
    if (ids != NULL) {
        behind_old_gpu = ids[1];
        ids[0] = (ocl_device)&behind_old_gpu;
    }
    return result;
}

static ocl_result answer(const void *known, size_t known_bytes, void *value, size_t *bytes) {
    if (value != NULL) {
        memcpy(value, known, known_bytes);
    }
    if (bytes != NULL) {
        *bytes = known_bytes;
    }
    return SW_CL_SUCCESS;
}

ocl_result clGetDeviceInfo(ocl_device id, ANSWER) {
    if (id != (ocl_device)&behind_old_gpu) {
        return FORWARD(clGetDeviceInfo, id, what, room, value, bytes);
    }
    switch (what) {
    case SW_CL_DEVICE_NAME:
        return answer("  Old GPU ", sizeof "  Old GPU ", value, bytes);
    case SW_CL_DEVICE_TYPE:
        return answer(&(uint64_t){SW_CL_DEVICE_TYPE_GPU}, sizeof(uint64_t), value, bytes);
    case SW_CL_DEVICE_SVM_CAPABILITIES:
        return SW_CL_INVALID_VALUE;
    default:
        return real.clGetDeviceInfo(behind_old_gpu, what, room, value, bytes);
    }
}

ocl_result clGetEventInfo(ocl_event event, ANSWER) {
    ocl_result result = FORWARD(clGetEventInfo, event, what, room, value, bytes);
    if (result == SW_CL_SUCCESS && what == SW_CL_EVENT_COMMAND_EXECUTION_STATUS &&
        *(ocl_result *)value == SW_CL_COMPLETE) {
        *(ocl_result *)value = controls->event_failure;
    }
    return result;
}

enum { MOST_REUSED = 32 };

static ocl_context reused_context;
static struct reused_program {
    uint64_t hash;
    ocl_program program;
    bool built;
} reused[MOST_REUSED];

static ocl_context reuse_context(const intptr_t *properties, const ocl_device *id, ocl_result *result) {
    if (reused_context == NULL) {
        reused_context = real.clCreateContext(properties, 1, id, NULL, NULL, result);
    }
    *result = real.clRetainContext(reused_context);
    return reused_context;
}

static ocl_program reuse_program(uint32_t count, const char **texts, ocl_result *result) {
    uint64_t hash = 0;
    for (uint32_t i = 0; i < count; i++) {
        hash = XXH64(texts[i], strlen(texts[i]), hash);
    }
    struct reused_program *kept = reused;
    while (kept->program != NULL && kept->hash != hash && kept < reused + MOST_REUSED - 1) {
        kept++;
    }
    if (kept->hash != hash) {
        *kept =
            (struct reused_program){hash, real.clCreateProgramWithSource(reused_context, count, texts, NULL, result)};
    }
    *result = real.clRetainProgram(kept->program);
    return kept->program;
}

ocl_context clCreateContext(const intptr_t *properties, uint32_t count, const ocl_device *ids,
                            void (*notify)(const char *, const void *, size_t, void *), void *data,
                            ocl_result *result) {
    return CREATE(controls->reuses_programs ? reuse_context(properties, ids, result)
                                            : real.clCreateContext(properties, count, ids, notify, data, result));
}

ocl_queue clCreateCommandQueueWithProperties(ocl_context context, ocl_device id, const uint64_t *properties,
                                             ocl_result *result) {
    return CREATE(real.clCreateCommandQueueWithProperties(context, id, properties, result));
}

ocl_program clCreateProgramWithSource(ocl_context context, uint32_t count, const char **texts, const size_t *lengths,
                                      ocl_result *result) {
    return CREATE(context == reused_context ? reuse_program(count, texts, result)
                                            : real.clCreateProgramWithSource(context, count, texts, lengths, result));
}

ocl_kernel clCreateKernel(ocl_program program, const char *name, ocl_result *result) {
    return CREATE(real.clCreateKernel(program, name, result));
}

ocl_result clBuildProgram(ocl_program program, uint32_t count, const ocl_device *ids, const char *options,
                          void (*notify)(ocl_program, void *), void *data) {
    for (struct reused_program *kept = reused; kept < reused + MOST_REUSED; kept++) {
        if (kept->program == program) {
            kept->built =
                kept->built || real.clBuildProgram(program, count, ids, options, notify, data) == SW_CL_SUCCESS;
            return fails() ? SW_CL_OUT_OF_RESOURCES : kept->built ? SW_CL_SUCCESS : SW_CL_BUILD_PROGRAM_FAILURE;
        }
    }
    return FORWARD(clBuildProgram, program, count, ids, options, notify, data);
}

void *clSVMAlloc(ocl_context context, uint64_t flags, size_t bytes, uint32_t alignment) {
    void *block = fails() ? NULL : real.clSVMAlloc(context, flags, bytes, alignment);
    controls->counts.live_objects += block != NULL;
    controls->counts.allocations += block != NULL;
    return block;
}

void clSVMFree(ocl_context context, void *block) {
    controls->counts.live_objects--;
    real.clSVMFree(context, block);
}

ocl_result clFlush(ocl_queue queue) {
    return FORWARD(clFlush, queue);
}

ocl_result clFinish(ocl_queue queue) {
    return FORWARD(clFinish, queue);
}

ocl_result clWaitForEvents(uint32_t count, const ocl_event *events) {
    return FORWARD(clWaitForEvents, count, events);
}

ocl_result clSetKernelArg(ocl_kernel kernel, uint32_t index, size_t bytes, const void *value) {
    return FORWARD(clSetKernelArg, kernel, index, bytes, value);
}

ocl_result clSetKernelArgSVMPointer(ocl_kernel kernel, uint32_t index, const void *address) {
    return FORWARD(clSetKernelArgSVMPointer, kernel, index, address);
}

ocl_result clEnqueueSVMMemcpy(ocl_queue queue, uint32_t blocks, void *to, const void *from, size_t bytes, EVENTS) {
    return QUEUE(clEnqueueSVMMemcpy, queue, blocks, to, from, bytes);
}

ocl_result clEnqueueMarkerWithWaitList(ocl_queue queue, EVENTS) {
    return QUEUE(clEnqueueMarkerWithWaitList, queue);
}

ocl_result clEnqueueBarrierWithWaitList(ocl_queue queue, EVENTS) {
    return QUEUE(clEnqueueBarrierWithWaitList, queue);
}

ocl_result clEnqueueNDRangeKernel(ocl_queue queue, ocl_kernel kernel, uint32_t axes, const size_t *offset,
                                  const size_t *items, const size_t *group, EVENTS) {
    return QUEUE(clEnqueueNDRangeKernel, queue, kernel, axes, offset, items, group);
}
// NOLINTEND(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)
