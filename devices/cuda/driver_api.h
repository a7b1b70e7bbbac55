/* What Slotwise uses of the CUDA driver API, declared here so that it builds without the toolkit.
 * tests/devices/cuda/toolkit/declarations.c checks every line against cuda.h. The driver's enumerations are `unsigned`.
 */
#ifndef SW_CUDA_DRIVER_API_H
#define SW_CUDA_DRIVER_API_H

#include "slotwise/api.h"

typedef unsigned cu_result;
typedef unsigned long long cu_address;
typedef struct CUctx_st *cu_context;
typedef struct CUevent_st *cu_event;
typedef struct CUfunc_st *cu_function;
typedef struct CUgraph_st *cu_graph;
typedef struct CUgraphExec_st *cu_graph_exec;
typedef struct CUgraphNode_st *cu_node;
typedef struct CUmod_st *cu_module;
typedef struct CUstream_st *cu_stream;
typedef struct CUuserObject_st *cu_user_object;
typedef struct CUgraphNodeParams_st cu_node_params;
typedef void cu_host_function(void *);

/* A cu_node_params that describes a conditional node. */
typedef struct cu_conditional_params {
    unsigned node_type;
    int reserved0[3];
    uint64_t handle;
    unsigned type;
    unsigned body_count;
    cu_graph *bodies; /* set by the driver */
    cu_context context;
    long long reserved1[26];
} cu_conditional_params;

#define SW_CU_STREAM_LEGACY ((cu_stream)0x1)

/* The errors that ruin a context: the two uncorrectable ones, and all of which cuda.h says so. */
#define SW_CU_RUINS(X)                                                                                                 \
    X(CUDA_ERROR_ECC_UNCORRECTABLE, 214)                                                                               \
    X(CUDA_ERROR_NVLINK_UNCORRECTABLE, 220)                                                                            \
    X(CUDA_ERROR_CONTAINED, 226)                                                                                       \
    X(CUDA_ERROR_ILLEGAL_ADDRESS, 700)                                                                                 \
    X(CUDA_ERROR_LAUNCH_TIMEOUT, 702)                                                                                  \
    X(CUDA_ERROR_ASSERT, 710)                                                                                          \
    X(CUDA_ERROR_HARDWARE_STACK_ERROR, 714)                                                                            \
    X(CUDA_ERROR_ILLEGAL_INSTRUCTION, 715)                                                                             \
    X(CUDA_ERROR_MISALIGNED_ADDRESS, 716)                                                                              \
    X(CUDA_ERROR_INVALID_ADDRESS_SPACE, 717)                                                                           \
    X(CUDA_ERROR_INVALID_PC, 718)                                                                                      \
    X(CUDA_ERROR_LAUNCH_FAILED, 719)                                                                                   \
    X(CUDA_ERROR_TENSOR_MEMORY_LEAK, 721)                                                                              \
    X(CUDA_ERROR_MPS_CLIENT_TERMINATED, 810)                                                                           \
    X(CUDA_ERROR_EXTERNAL_DEVICE, 911)

/* Each becomes a constant with SW_ in front. */
#define SW_CU_CONSTANTS(X)                                                                                             \
    SW_CU_RUINS(X)                                                                                                     \
    X(CUDA_SUCCESS, 0)                                                                                                 \
    X(CUDA_ERROR_INVALID_VALUE, 1)                                                                                     \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2)                                                                                     \
    X(CUDA_ERROR_STUB_LIBRARY, 34)                                                                                     \
    X(CUDA_ERROR_INVALID_IMAGE, 200)                                                                                   \
    X(CUDA_ERROR_NO_BINARY_FOR_GPU, 209)                                                                               \
    X(CUDA_ERROR_INVALID_PTX, 218)                                                                                     \
    X(CUDA_ERROR_JIT_COMPILER_NOT_FOUND, 221)                                                                          \
    X(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, 222)                                                                         \
    X(CUDA_ERROR_ILLEGAL_STATE, 401)                                                                                   \
    X(CUDA_ERROR_NOT_FOUND, 500)                                                                                       \
    X(CUDA_ERROR_NOT_READY, 600)                                                                                       \
    X(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, 900)                                                                      \
    X(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, 908)                                                                     \
    X(CU_GET_PROC_ADDRESS_LEGACY_STREAM, 1)                                                                            \
    X(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1)                                                                    \
    X(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 2)                                                                          \
    X(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, 3)                                                                          \
    X(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 4)                                                                          \
    X(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, 5)                                                                           \
    X(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, 6)                                                                           \
    X(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, 7)                                                                           \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                                                                \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                                                                \
    X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97)                                                       \
    X(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0)                                                                      \
    X(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1)                                                                          \
    X(CU_FUNC_ATTRIBUTE_NUM_REGS, 4)                                                                                   \
    X(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)                                                              \
    X(CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET, 10)                                                                  \
    X(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, 11)                                                                    \
    X(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT, 12)                                                                   \
    X(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH, 13)                                                                    \
    X(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 14)                                                         \
    X(CU_JIT_ERROR_LOG_BUFFER, 5)                                                                                      \
    X(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6)                                                                           \
    X(CU_STREAM_NON_BLOCKING, 1)                                                                                       \
    X(CU_EVENT_DISABLE_TIMING, 2)                                                                                      \
    X(CU_EVENT_RECORD_EXTERNAL, 1)                                                                                     \
    X(CU_EVENT_WAIT_EXTERNAL, 1)                                                                                       \
    X(CU_STREAM_CAPTURE_MODE_GLOBAL, 0)                                                                                \
    X(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, 1)                                                                          \
    X(CU_STREAM_CAPTURE_MODE_RELAXED, 2)                                                                               \
    X(CU_STREAM_CAPTURE_STATUS_NONE, 0)                                                                                \
    X(CU_STREAM_CAPTURE_STATUS_ACTIVE, 1)                                                                              \
    X(CU_STREAM_CAPTURE_STATUS_INVALIDATED, 2)                                                                         \
    X(CU_STREAM_ADD_CAPTURE_DEPENDENCIES, 0)                                                                           \
    X(CU_STREAM_SET_CAPTURE_DEPENDENCIES, 1)                                                                           \
    X(CU_USER_OBJECT_NO_DESTRUCTOR_SYNC, 1)                                                                            \
    X(CU_GRAPH_USER_OBJECT_MOVE, 1)                                                                                    \
    X(CU_GRAPH_COND_ASSIGN_DEFAULT, 1)                                                                                 \
    X(CU_GRAPH_COND_TYPE_IF, 0)                                                                                        \
    X(CU_GRAPH_NODE_TYPE_CONDITIONAL, 13)

#define SW_CU_DECLARE_CONSTANT(name, value) SW_##name = (value),
enum { SW_CU_CONSTANTS(SW_CU_DECLARE_CONSTANT) };

/* Signatures change under one name, so each call is asked for at the version that introduced the one given here. */
// clang-format off
#define SW_CU_CALLS(X) \
    X(cuGetErrorName, 6000, (cu_result, const char **)) \
    X(cuGetErrorString, 6000, (cu_result, const char **)) \
    X(cuInit, 2000, (unsigned)) \
    X(cuDriverGetVersion, 2020, (int *)) \
    X(cuDeviceGetCount, 2000, (int *)) \
    X(cuDeviceGet, 2000, (int *, int)) \
    X(cuDeviceGetName, 2000, (char *, int, int)) \
    X(cuDeviceGetAttribute, 2000, (int *, unsigned, int)) \
    X(cuDeviceTotalMem, 3020, (size_t *, int)) \
    X(cuDevicePrimaryCtxRetain, 7000, (cu_context *, int)) \
    X(cuDevicePrimaryCtxRelease, 11000, (int)) \
    X(cuCtxGetCurrent, 4000, (cu_context *)) \
    X(cuCtxPushCurrent, 4000, (cu_context)) \
    X(cuCtxPopCurrent, 4000, (cu_context *)) \
    X(cuCtxGetDevice, 2000, (int *)) \
    X(cuMemAlloc, 3020, (cu_address *, size_t)) \
    X(cuMemFree, 3020, (cu_address)) \
    X(cuMemcpyHtoDAsync, 3020, (cu_address, const void *, size_t, cu_stream)) \
    X(cuMemcpyDtoHAsync, 3020, (void *, cu_address, size_t, cu_stream)) \
    X(cuMemcpyDtoDAsync, 3020, (cu_address, cu_address, size_t, cu_stream)) \
    X(cuStreamCreate, 2000, (cu_stream *, unsigned)) \
    X(cuStreamDestroy, 4000, (cu_stream)) \
    X(cuStreamSynchronize, 2000, (cu_stream)) \
    X(cuStreamWaitEvent, 3020, (cu_stream, cu_event, unsigned)) \
    X(cuEventCreate, 2000, (cu_event *, unsigned)) \
    X(cuEventDestroy, 4000, (cu_event)) \
    X(cuEventRecordWithFlags, 11010, (cu_event, cu_stream, unsigned)) \
    X(cuEventQuery, 2000, (cu_event)) \
    X(cuModuleLoadDataEx, 2010, (cu_module *, const void *, unsigned, unsigned *, void **)) \
    X(cuModuleUnload, 2000, (cu_module)) \
    X(cuModuleGetFunction, 2000, (cu_function *, cu_module, const char *)) \
    X(cuFuncGetAttribute, 2020, (int *, unsigned, cu_function)) \
    X(cuFuncSetAttribute, 9000, (cu_function, unsigned, int)) \
    X(cuLaunchKernel, 4000, (cu_function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
                             cu_stream, void **, void **)) \
    X(cuThreadExchangeStreamCaptureMode, 10010, (unsigned *)) \
    X(cuStreamBeginCapture, 10010, (cu_stream, unsigned)) \
    X(cuStreamEndCapture, 10000, (cu_stream, cu_graph *)) \
    X(cuStreamGetCaptureInfo, 11030, (cu_stream, unsigned *, uint64_t *, cu_graph *, const cu_node **, size_t *)) \
    X(cuStreamUpdateCaptureDependencies, 11030, (cu_stream, cu_node *, size_t, unsigned)) \
    X(cuGraphAddEmptyNode, 10000, (cu_node *, cu_graph, const cu_node *, size_t)) \
    X(cuGraphAddChildGraphNode, 10000, (cu_node *, cu_graph, const cu_node *, size_t, cu_graph)) \
    X(cuGraphInstantiateWithFlags, 11040, (cu_graph_exec *, cu_graph, unsigned long long)) \
    X(cuGraphLaunch, 10000, (cu_graph_exec, cu_stream)) \
    X(cuGraphExecDestroy, 10000, (cu_graph_exec)) \
    X(cuGraphDestroy, 10000, (cu_graph)) \
    X(cuUserObjectCreate, 11030, (cu_user_object *, void *, cu_host_function *, unsigned, unsigned)) \
    X(cuUserObjectRelease, 11030, (cu_user_object, unsigned)) \
    X(cuGraphRetainUserObject, 11030, (cu_graph, cu_user_object, unsigned, unsigned)) \
    X(cuGraphAddNode, 12020, (cu_node *, cu_graph, const cu_node *, size_t, cu_node_params *)) \
    X(cuGraphConditionalHandleCreate, 12030, (uint64_t *, cu_graph, cu_context, unsigned, unsigned)) \
    X(cuFuncLoad, 12040, (cu_function)) \
    X(cuFuncGetParamInfo, 12040, (cu_function, size_t, size_t *, size_t *))
// clang-format on

/* cuGetProcAddress_v2, the one symbol that is looked up by its name in the library. */
typedef cu_result cu_get_proc_address(const char *, void **, int, uint64_t, unsigned *);

#define SW_CU_DECLARE_CALL(name, version, parameters) cu_result(*name) parameters; // NOLINT(bugprone-macro-parentheses)

#endif
