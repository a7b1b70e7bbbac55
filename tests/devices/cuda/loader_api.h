/* More of the driver API: what the tests and the benchmark use when they play a loader, and what the double answers.
 * toolkit/declarations.c checks it against cuda.h. */
#ifndef SW_TESTS_CUDA_LOADER_API_H
#define SW_TESTS_CUDA_LOADER_API_H

#include "devices/cuda/driver.h"

typedef struct CUgraphEdgeData_st cu_edge_data;

#define LOADER_CONSTANTS(X)                                                                                            \
    X(CUDA_ERROR_NOT_INITIALIZED, 3)                                                                                   \
    X(CUDA_ERROR_NO_DEVICE, 100)                                                                                       \
    X(CUDA_ERROR_INVALID_DEVICE, 101)                                                                                  \
    X(CUDA_ERROR_INVALID_CONTEXT, 201)                                                                                 \
    X(CUDA_ERROR_INVALID_HANDLE, 400)                                                                                  \
    X(CUDA_ERROR_NOT_SUPPORTED, 801)                                                                                   \
    X(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, 901)                                                                      \
    X(CUDA_ERROR_STREAM_CAPTURE_MERGE, 902)                                                                            \
    X(CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, 903)                                                                        \
    X(CUDA_ERROR_STREAM_CAPTURE_UNJOINED, 904)                                                                         \
    X(CUDA_ERROR_STREAM_CAPTURE_ISOLATION, 905)                                                                        \
    X(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, 906)                                                                         \
    X(CUDA_ERROR_CAPTURED_EVENT, 907)                                                                                  \
    X(CUDA_ERROR_UNKNOWN, 999)                                                                                         \
    X(CU_GRAPH_NODE_TYPE_KERNEL, 0)                                                                                    \
    X(CU_GRAPH_NODE_TYPE_MEMCPY, 1)                                                                                    \
    X(CU_GRAPH_NODE_TYPE_GRAPH, 4)                                                                                     \
    X(CU_GRAPH_NODE_TYPE_EMPTY, 5)                                                                                     \
    X(CU_GRAPH_NODE_TYPE_WAIT_EVENT, 6)                                                                                \
    X(CU_GRAPH_NODE_TYPE_EVENT_RECORD, 7)                                                                              \
    X(CU_GRAPH_NODE_TYPE_MEM_ALLOC, 10)                                                                                \
    X(CU_GRAPH_NODE_TYPE_MEM_FREE, 11)                                                                                 \
    X(CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH, 3)

enum { LOADER_CONSTANTS(SW_CU_DECLARE_CONSTANT) };

// clang-format off
#define LOADER_CALLS(X) \
    X(cuCtxSynchronize, 2000, (void)) \
    X(cuMemGetInfo, 3020, (size_t *, size_t *)) \
    X(cuMemAllocAsync, 11020, (cu_address *, size_t, cu_stream)) \
    X(cuMemFreeAsync, 11020, (cu_address, cu_stream)) \
    X(cuDeviceGetGraphMemAttribute, 11040, (int, unsigned, void *)) \
    X(cuGraphCreate, 10000, (cu_graph *, unsigned)) \
    X(cuGraphClone, 10000, (cu_graph *, cu_graph)) \
    X(cuStreamBeginCaptureToGraph, 12030, (cu_stream, cu_graph, const cu_node *, const cu_edge_data *, size_t, \
                                           unsigned)) \
    X(cuGraphGetNodes, 10000, (cu_graph, cu_node *, size_t *)) \
    X(cuGraphNodeGetType, 10000, (cu_node, unsigned *))
// clang-format on

typedef struct loader_calls {
    LOADER_CALLS(SW_CU_DECLARE_CALL)
} loader_calls;

static inline sw_status loader_find_calls(const sw_cuda_driver *driver, loader_calls *calls, sw_error *error) {
#define FIND(name, since, parameters)                                                                                  \
    SW_TRY((since) <= driver->version ? sw_cuda_driver_find(driver, #name, since, &calls->name, error) : SW_OK);
    LOADER_CALLS(FIND)
#undef FIND
    return SW_OK;
}

#endif
