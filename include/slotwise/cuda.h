/* A device on an NVIDIA GPU (library slotwise_cuda). docs/reference/cuda.md describes it, and what has not been tried
 * on a GPU.
 *
 *     sw_cuda_create(NULL, &device, &error);
 *     sw_cuda_load_file(device, "kernels.fatbin", &module, &error);
 *     sw_cuda_add_module(device, module, graph, &error);
 *     sw_slot_launch(slot, callable, &args, sw_cuda_stream(device, stream), &error);
 *
 * The driver is loaded at run time, so neither the library nor this header needs the toolkit. The struct pointers below
 * are CUcontext, CUstream (cudaStream_t), CUmodule and CUfunction. Any thread may call these, whatever its current
 * context, which they leave as it was. They fail with SW_INVALID_ARGUMENT if the device is not a CUDA device. Creating
 * a device and adding kernels load code, so do neither while a capture is open. */
#ifndef SLOTWISE_CUDA_H
#define SLOTWISE_CUDA_H

#include "slotwise/allocator.h"
#include "slotwise/graph.h"
#include "slotwise/kernel.h"

SW_BEGIN_DECLS

struct CUctx_st;
struct CUfunc_st;
struct CUmod_st;
struct CUstream_st;

enum {
    /* A captured launch puts its tasks under a conditional node, which gives the device SW_DEVICE_SKIPS_REFUSED. Such a
     * graph cannot be cloned, nested or instantiated twice. Needs a driver for CUDA 12.4. */
    SW_CUDA_CONDITIONAL = 1,
    /* A captured launch adds no event nodes, because the loader itself orders each slot's launches and replays. */
    SW_CUDA_CALLER_ORDERS = 2,
    /* Uses the primary context of GPU `ordinal` even if that is 0 and the thread has a current context. */
    SW_CUDA_PRIMARY_CONTEXT = 4
};

typedef struct sw_cuda_options {
    uint32_t struct_size;
    uint32_t flags;
    /* Lent for the device's life. If it is NULL and `ordinal` is 0, the thread's current context is lent in the same
     * way. Otherwise, or if there is none, the device retains the primary context of GPU `ordinal`. */
    struct CUctx_st *context;
    uint32_t ordinal;
    uint32_t wait_ms;    /* how long a run waits on the GPU for another that overlaps it in its slot; 0 for 4000 */
    const char *library; /* the driver; NULL for "libcuda.so.1" */
    const sw_allocator *allocator;
} sw_cuda_options;

/* `options` may be NULL. The caller releases the device. Fails with SW_UNAVAILABLE if there is no driver for CUDA 12.0
 * or later (the toolkit's stub is none), or no such GPU, and with SW_UNSUPPORTED if the GPU is older than sm_75 or the
 * driver too old for a flag. */
SW_API SW_MUST_USE sw_status sw_cuda_create(const sw_cuda_options *options, sw_device **out_device, sw_error *error);

/* The context that the device works in, or NULL if it is not a CUDA device. */
SW_API struct CUctx_st *sw_cuda_context(const sw_device *device);

/* The loader's own stream, of the device's context, in the caller's role. NULL means the legacy default stream, as it
 * does to the driver. In the other direction, an sw_stream's handle is a CUstream and an sw_event's a CUevent. */
SW_API sw_stream sw_cuda_stream(sw_device *device, struct CUstream_st *stream);

/* Loads PTX, a cubin or a fatbin into a module that the device owns. The image is code to run: the driver trusts the
 * sizes inside it. Fails with SW_INVALID_ARGUMENT, quoting the driver's log, or with SW_INCOMPATIBLE if nothing in it
 * suits this GPU and driver. */
SW_API SW_MUST_USE sw_status sw_cuda_load_module(sw_device *device, const void *image, size_t bytes,
                                                 struct CUmod_st **out_module, sw_error *error);
SW_API SW_MUST_USE sw_status sw_cuda_load_file(sw_device *device, const char *path, struct CUmod_st **out_module,
                                               sw_error *error);

/* Give `function` or `module`. If the loader made it, it is lent for the device's life. */
typedef struct sw_cuda_kernel {
    uint32_t struct_size;
    uint32_t param_count;
    const char *name; /* as tasks call it */
    struct CUfunc_st *function;
    struct CUmod_st *module;
    const char *symbol; /* in `module`; NULL for `name` */
    /* Their kinds make the check of each task stricter. NULL asks the driver for their sizes, which takes CUDA 12.4. */
    const sw_param *params;
    /* May be NULL. The driver reports all of a kernel's bounds but its required block and whether its grid counts
     * clusters. With this, as sw_code_kernel gives it, registration checks those too. It is copied. */
    const sw_launch_bounds *bounds;
} sw_cuda_kernel;

/* Loads the kernel and adds it as sw_device_add_kernel does. Each task that uses it needs a geometry. Fails with
 * SW_NOT_FOUND if the module lacks the symbol, and with SW_INVALID_ARGUMENT if the driver contradicts `params`. */
SW_API SW_MUST_USE sw_status sw_cuda_add_kernel(sw_device *device, const sw_cuda_kernel *kernel, sw_error *error);

/* Adds those of the graph's kernels that the module has and the device lacks. Needs a driver for CUDA 12.4. */
SW_API SW_MUST_USE sw_status sw_cuda_add_module(sw_device *device, struct CUmod_st *module, const sw_graph *graph,
                                                sw_error *error);

/* The sw_witness_launcher of every CUDA device. `context` is not used. */
SW_API SW_MUST_USE sw_status sw_cuda_launch_witness(void *context, sw_stream stream, const void *parameter,
                                                    size_t bytes, sw_error *error);

SW_END_DECLS

#endif
