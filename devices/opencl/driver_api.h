/* The part of OpenCL 2.0 that Slotwise uses, so that it builds without OpenCL's headers.
 * tests/devices/opencl/test_declarations.c checks every line against CL/cl.h. */
#ifndef SW_DEVICES_OPENCL_DRIVER_API_H
#define SW_DEVICES_OPENCL_DRIVER_API_H

#include "slotwise/opencl.h"

typedef int32_t ocl_result;
typedef struct _cl_platform_id *ocl_platform; // NOLINT(bugprone-reserved-identifier)
typedef struct _cl_device_id *ocl_device;
typedef struct _cl_context *ocl_context;
typedef struct _cl_command_queue *ocl_queue;
typedef struct _cl_program *ocl_program;
typedef struct _cl_kernel *ocl_kernel;
typedef struct _cl_event *ocl_event; // NOLINT(bugprone-reserved-identifier)

/* Each CL_NAME is declared as SW_CL_NAME. Messages name the errors, but not -1: PoCL gives it to any failed event. */
#define SW_CL_ERRORS(X)                                                                                                \
    X(CL_DEVICE_NOT_AVAILABLE, -2)                                                                                     \
    X(CL_COMPILER_NOT_AVAILABLE, -3)                                                                                   \
    X(CL_MEM_OBJECT_ALLOCATION_FAILURE, -4)                                                                            \
    X(CL_OUT_OF_RESOURCES, -5)                                                                                         \
    X(CL_OUT_OF_HOST_MEMORY, -6)                                                                                       \
    X(CL_MEM_COPY_OVERLAP, -8)                                                                                         \
    X(CL_BUILD_PROGRAM_FAILURE, -11)                                                                                   \
    X(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, -14)                                                               \
    X(CL_KERNEL_ARG_INFO_NOT_AVAILABLE, -19)                                                                           \
    X(CL_INVALID_VALUE, -30)                                                                                           \
    X(CL_INVALID_DEVICE, -33)                                                                                          \
    X(CL_INVALID_CONTEXT, -34)                                                                                         \
    X(CL_INVALID_COMMAND_QUEUE, -36)                                                                                   \
    X(CL_INVALID_MEM_OBJECT, -38)                                                                                      \
    X(CL_INVALID_BUILD_OPTIONS, -43)                                                                                   \
    X(CL_INVALID_PROGRAM, -44)                                                                                         \
    X(CL_INVALID_PROGRAM_EXECUTABLE, -45)                                                                              \
    X(CL_INVALID_KERNEL_NAME, -46)                                                                                     \
    X(CL_INVALID_KERNEL, -48)                                                                                          \
    X(CL_INVALID_ARG_VALUE, -50)                                                                                       \
    X(CL_INVALID_ARG_SIZE, -51)                                                                                        \
    X(CL_INVALID_KERNEL_ARGS, -52)                                                                                     \
    X(CL_INVALID_WORK_GROUP_SIZE, -54)                                                                                 \
    X(CL_INVALID_WORK_ITEM_SIZE, -55)                                                                                  \
    X(CL_INVALID_EVENT_WAIT_LIST, -57)                                                                                 \
    X(CL_INVALID_EVENT, -58)                                                                                           \
    X(CL_INVALID_OPERATION, -59)                                                                                       \
    X(CL_INVALID_GLOBAL_WORK_SIZE, -63)                                                                                \
    X(CL_PLATFORM_NOT_FOUND_KHR, -1001)

#define SW_CL_CONSTANTS(X)                                                                                             \
    X(CL_SUCCESS, 0)                                                                                                   \
    X(CL_DEVICE_NOT_FOUND, -1)                                                                                         \
    X(CL_COMPLETE, 0)                                                                                                  \
    X(CL_PLATFORM_NAME, 0x0902)                                                                                        \
    X(CL_DEVICE_TYPE_CPU, 2)                                                                                           \
    X(CL_DEVICE_TYPE_GPU, 4)                                                                                           \
    X(CL_DEVICE_TYPE_ACCELERATOR, 8)                                                                                   \
    X(CL_DEVICE_TYPE, 0x1000)                                                                                          \
    X(CL_DEVICE_MAX_WORK_GROUP_SIZE, 0x1004)                                                                           \
    X(CL_DEVICE_MAX_WORK_ITEM_SIZES, 0x1005)                                                                           \
    X(CL_DEVICE_ADDRESS_BITS, 0x100D)                                                                                  \
    X(CL_DEVICE_MAX_MEM_ALLOC_SIZE, 0x1010)                                                                            \
    X(CL_DEVICE_GLOBAL_MEM_SIZE, 0x101F)                                                                               \
    X(CL_DEVICE_LOCAL_MEM_SIZE, 0x1023)                                                                                \
    X(CL_DEVICE_AVAILABLE, 0x1027)                                                                                     \
    X(CL_DEVICE_NAME, 0x102B)                                                                                          \
    X(CL_DRIVER_VERSION, 0x102D)                                                                                       \
    X(CL_DEVICE_PLATFORM, 0x1031)                                                                                      \
    X(CL_DEVICE_SVM_CAPABILITIES, 0x1053)                                                                              \
    X(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER, 1)                                                                            \
    X(CL_CONTEXT_DEVICES, 0x1081)                                                                                      \
    X(CL_CONTEXT_PLATFORM, 0x1084)                                                                                     \
    X(CL_QUEUE_CONTEXT, 0x1090)                                                                                        \
    X(CL_QUEUE_DEVICE, 0x1091)                                                                                         \
    X(CL_QUEUE_PROPERTIES, 0x1093)                                                                                     \
    X(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 1)                                                                       \
    X(CL_MEM_READ_WRITE, 1)                                                                                            \
    X(CL_PROGRAM_CONTEXT, 0x1161)                                                                                      \
    X(CL_PROGRAM_SOURCE, 0x1164)                                                                                       \
    X(CL_PROGRAM_KERNEL_NAMES, 0x1168)                                                                                 \
    X(CL_PROGRAM_BUILD_OPTIONS, 0x1182)                                                                                \
    X(CL_PROGRAM_BUILD_LOG, 0x1183)                                                                                    \
    X(CL_KERNEL_FUNCTION_NAME, 0x1190)                                                                                 \
    X(CL_KERNEL_NUM_ARGS, 0x1191)                                                                                      \
    X(CL_KERNEL_PROGRAM, 0x1194)                                                                                       \
    X(CL_KERNEL_ARG_ADDRESS_QUALIFIER, 0x1196)                                                                         \
    X(CL_KERNEL_ARG_ACCESS_QUALIFIER, 0x1197)                                                                          \
    X(CL_KERNEL_ARG_TYPE_NAME, 0x1198)                                                                                 \
    X(CL_KERNEL_ARG_ADDRESS_LOCAL, 0x119C)                                                                             \
    X(CL_KERNEL_ARG_ADDRESS_PRIVATE, 0x119E)                                                                           \
    X(CL_KERNEL_ARG_ACCESS_NONE, 0x11A3)                                                                               \
    X(CL_KERNEL_WORK_GROUP_SIZE, 0x11B0)                                                                               \
    X(CL_KERNEL_COMPILE_WORK_GROUP_SIZE, 0x11B1)                                                                       \
    X(CL_KERNEL_LOCAL_MEM_SIZE, 0x11B2)                                                                                \
    X(CL_EVENT_COMMAND_EXECUTION_STATUS, 0x11D3)

#define SW_CL_DECLARE_CONSTANT(name, value) SW_##name = (value),
enum { SW_CL_ERRORS(SW_CL_DECLARE_CONSTANT) SW_CL_CONSTANTS(SW_CL_DECLARE_CONSTANT) };
#define SW_CL_DEVICE_TYPE_ALL 0xFFFFFFFFU

/* How every query ends, and every command. */
#define SW_CL_ANSWER uint32_t, size_t, void *, size_t *
#define SW_CL_EVENTS uint32_t, const ocl_event *, ocl_event *

// clang-format off
#define SW_CL_CALLS(X) \
    X(ocl_result, clGetPlatformIDs, (uint32_t, ocl_platform *, uint32_t *)) \
    X(ocl_result, clGetPlatformInfo, (ocl_platform, SW_CL_ANSWER)) \
    X(ocl_result, clGetDeviceIDs, (ocl_platform, uint64_t, uint32_t, ocl_device *, uint32_t *)) \
    X(ocl_result, clGetDeviceInfo, (ocl_device, SW_CL_ANSWER)) \
    X(ocl_context, clCreateContext, (const intptr_t *, uint32_t, const ocl_device *, \
                                     void (*)(const char *, const void *, size_t, void *), void *, ocl_result *)) \
    X(ocl_result, clGetContextInfo, (ocl_context, SW_CL_ANSWER)) \
    X(ocl_result, clRetainContext, (ocl_context)) \
    X(ocl_result, clReleaseContext, (ocl_context)) \
    X(void *, clSVMAlloc, (ocl_context, uint64_t, size_t, uint32_t)) \
    X(void, clSVMFree, (ocl_context, void *)) \
    X(ocl_queue, clCreateCommandQueueWithProperties, (ocl_context, ocl_device, const uint64_t *, ocl_result *)) \
    X(ocl_result, clGetCommandQueueInfo, (ocl_queue, SW_CL_ANSWER)) \
    X(ocl_result, clRetainCommandQueue, (ocl_queue)) \
    X(ocl_result, clReleaseCommandQueue, (ocl_queue)) \
    X(ocl_result, clFlush, (ocl_queue)) \
    X(ocl_result, clFinish, (ocl_queue)) \
    X(ocl_result, clEnqueueSVMMemcpy, (ocl_queue, uint32_t, void *, const void *, size_t, SW_CL_EVENTS)) \
    X(ocl_result, clEnqueueMarkerWithWaitList, (ocl_queue, SW_CL_EVENTS)) \
    X(ocl_result, clEnqueueBarrierWithWaitList, (ocl_queue, SW_CL_EVENTS)) \
    X(ocl_result, clEnqueueNDRangeKernel, (ocl_queue, ocl_kernel, uint32_t, const size_t *, const size_t *, \
                                           const size_t *, SW_CL_EVENTS)) \
    X(ocl_result, clGetEventInfo, (ocl_event, SW_CL_ANSWER)) \
    X(ocl_result, clWaitForEvents, (uint32_t, const ocl_event *)) \
    X(ocl_result, clRetainEvent, (ocl_event)) \
    X(ocl_result, clReleaseEvent, (ocl_event)) \
    X(ocl_program, clCreateProgramWithSource, (ocl_context, uint32_t, const char **, const size_t *, ocl_result *)) \
    X(ocl_result, clBuildProgram, (ocl_program, uint32_t, const ocl_device *, const char *, \
                                   void (*)(ocl_program, void *), void *)) \
    X(ocl_result, clGetProgramInfo, (ocl_program, SW_CL_ANSWER)) \
    X(ocl_result, clGetProgramBuildInfo, (ocl_program, ocl_device, SW_CL_ANSWER)) \
    X(ocl_result, clRetainProgram, (ocl_program)) \
    X(ocl_result, clReleaseProgram, (ocl_program)) \
    X(ocl_kernel, clCreateKernel, (ocl_program, const char *, ocl_result *)) \
    X(ocl_result, clGetKernelInfo, (ocl_kernel, SW_CL_ANSWER)) \
    X(ocl_result, clGetKernelArgInfo, (ocl_kernel, uint32_t, SW_CL_ANSWER)) \
    X(ocl_result, clGetKernelWorkGroupInfo, (ocl_kernel, ocl_device, SW_CL_ANSWER)) \
    X(ocl_result, clSetKernelArg, (ocl_kernel, uint32_t, size_t, const void *)) \
    X(ocl_result, clSetKernelArgSVMPointer, (ocl_kernel, uint32_t, const void *)) \
    X(ocl_result, clReleaseKernel, (ocl_kernel))
// clang-format on

#define SW_CL_DECLARE_CALL(result, name, parameters) result(*name) parameters; // NOLINT(bugprone-macro-parentheses)

#endif
