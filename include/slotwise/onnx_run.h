/* Running ONNX models on a device whose kernels run on the host, such as the simulator (library slotwise_onnx).
 * docs/reference/onnx-kernels.md is the guide.
 *
 *     sw_onnx_add_kernels(device, &error);
 *     sw_onnx_prepare(model, &bindings, &prepared, &error);
 *     sw_plan_create(sw_onnx_prepared_graph(prepared), NULL, &plan, &error);
 *     sw_onnx_prepared_value(prepared, buffer, &data, &error);      for each external; copy it to the device */
#ifndef SLOTWISE_ONNX_RUN_H
#define SLOTWISE_ONNX_RUN_H

#include "slotwise/device.h"
#include "slotwise/onnx.h"

SW_BEGIN_DECLS

/* What the operator table says of one operator. */
typedef struct sw_onnx_operator {
    const char *name;     /* also its kernel's; "com.microsoft.Gelu" outside the standard domain */
    uint64_t run_types;   /* bit N: it runs where input 0 has the TensorProto.DataType N; 0 if it has no kernel */
    uint32_t overwrites;  /* bit N: output 0 may take the place of input N */
    bool view;            /* output 0 always shares the bytes of input 0 */
    bool needs_no_kernel; /* it always folds */
    bool runs_if_folded;  /* it has no kernel, and runs only where it is folded or unrolled as the graph is made */
    uint64_t reserved[4];
} sw_onnx_operator;

/* Counts through the operators that can be sized; false past the last. Any thread. */
SW_API bool sw_onnx_operator_info(uint32_t index, sw_onnx_operator *out_operator);

/* "float" for TensorProto.DataType 1, as a buffer's `dtype` has it; NULL if the number names no type. */
SW_API const char *sw_onnx_dtype_name(uint32_t data_type);

/* Adds a kernel for each operator that has `run_types`. Fails with SW_UNSUPPORTED on a device that lacks
 * SW_DEVICE_HOST_MEMORY, and as sw_device_add_kernel does, after which some of them have been added. Any thread.
 *
 * The kernels check the values in their tensors, but trust the shapes and attributes in their blobs. Run them only on
 * graphs that sw_onnx_prepare made, not on a graph file from someone else. */
SW_API SW_MUST_USE sw_status sw_onnx_add_kernels(sw_device *device, sw_error *error);
/* The same for just those of the graph's kernels that the device lacks. */
SW_API SW_MUST_USE sw_status sw_onnx_add_missing_kernels(sw_device *device, const sw_graph *graph, sw_error *error);

/* Whether these kernels can run every task of the graph. Registering a plan says why not. Any thread. */
SW_API bool sw_onnx_kernels_run(const sw_graph *graph);

/* Where the weight files of a stored plan are looked for. */
typedef struct sw_weight_files {
    uint32_t struct_size;
    uint32_t reserved;
    const char *folder;    /* if set, the only place */
    const char *plan_path; /* else beside this file, if set, and then where they lay when the graph was made */
    const sw_allocator *allocator;
} sw_weight_files;

/* Writes the `bytes` of a constant that has a `recipe`, by reading weight files and repeating the folds. `out_data` is
 * aligned to 8, and `files` may be NULL. Fails with SW_IO_ERROR if a file is missing, or is not the one that the graph
 * was made from. Any thread. */
SW_API SW_MUST_USE sw_status sw_onnx_read_constant(const sw_buffer *constant, const sw_weight_files *files,
                                                   void *out_data, sw_error *error);

/* A model with its bindings applied, ready to run. One thread at a time. */
typedef struct sw_onnx_prepared sw_onnx_prepared;

/* As sw_onnx_graph, but each task also has its kernel's scratch, and a blob of its shapes and attributes. Fails with
 * SW_UNSUPPORTED listing every operator that cannot run, and why. The model must outlive the result. An input whose
 * values gave a tensor its shape must have those values at each launch; here float data counts too.
 *
 * The first model with a float matrix product loads OpenBLAS, and sets it to one thread while a product runs. If
 * it is not installed, that fails with SW_UNAVAILABLE; if a limit on memory leaves no room for its buffer, with
 * SW_OUT_OF_MEMORY. */
SW_API SW_MUST_USE sw_status sw_onnx_prepare(const sw_onnx_model *model, const sw_bindings *bindings,
                                             sw_onnx_prepared **out_prepared, sw_error *error);
/* Accepts NULL. A plan of its graph is not affected. */
SW_API void sw_onnx_prepared_destroy(sw_onnx_prepared *prepared);

/* Both live as long as `prepared`. The outputs are buffers of the graph, in the model's order. */
SW_API sw_graph *sw_onnx_prepared_graph(const sw_onnx_prepared *prepared);
SW_API const uint32_t *sw_onnx_prepared_outputs(const sw_onnx_prepared *prepared, uint32_t *out_count);

/* The bytes of a buffer that are known before a run: a weight, a folded constant, an input from `inputs_directory`, or
 * an output that is one of those, which no task writes. NULL for any other buffer. They are read or computed at the
 * first call, and live as long as `prepared`. Fails with SW_IO_ERROR if their file has changed since it was opened. */
SW_API SW_MUST_USE sw_status sw_onnx_prepared_value(sw_onnx_prepared *prepared, uint32_t buffer, const void **out_data,
                                                    sw_error *error);

/* The content of a file that holds one TensorProto, such as a test's output_0.pb. */
typedef struct sw_onnx_tensor {
    const char *name;
    const char *dtype;
    const uint64_t *shape;
    uint32_t rank;
    uint32_t reserved;
    uint64_t bytes;
    const void *data;
} sw_onnx_tensor;

/* `allocator` may be NULL. The caller destroys the tensor, which accepts NULL. Any thread. */
SW_API SW_MUST_USE sw_status sw_onnx_tensor_load(const char *path, const sw_allocator *allocator,
                                                 sw_onnx_tensor **out_tensor, sw_error *error);
/* The same from a file's bytes, which need not outlive the call. */
SW_API SW_MUST_USE sw_status sw_onnx_tensor_load_memory(const void *data, size_t bytes, const sw_allocator *allocator,
                                                        sw_onnx_tensor **out_tensor, sw_error *error);
SW_API void sw_onnx_tensor_destroy(sw_onnx_tensor *tensor);

SW_END_DECLS

#endif
