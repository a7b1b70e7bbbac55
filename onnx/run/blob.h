/* What a task tells its kernel: a pointer-free blob, which is its last argument. Before it come the tensors that are
 * not left out, inputs first, and then the scratch if there is any.
 *
 * Every number is a varint. A task that only copies has just one, which is 1 + the argument that it copies. Any other
 * has 0, and then the scratch's bytes, the opset, the counts of inputs, outputs and attributes, and the count of all
 * their integers; each tensor's type, rank and dimensions; and each attribute's name, kind, count and content. */
#ifndef SW_ONNX_RUN_BLOB_H
#define SW_ONNX_RUN_BLOB_H

#include "base/pool.h"
#include "onnx/operators/table.h"
#include "slotwise/kernel.h"

/* A call whose decoded form is larger than this is decoded into the start of its scratch, not on the stack. */
enum { ONNX_STACK_CALL_BYTES = 4096 };

typedef struct onnx_blob {
    const void *data; /* in the pool */
    size_t bytes;
    uint64_t scratch_bytes;
} onnx_blob;

/* `call` is NULL for a task that only copies an argument; for any other that is SW_NONE. `workspace_bytes` is what its
 * rehearsal asked for. False when memory runs out. */
SW_MUST_USE bool sw_onnx_encode_call(sw_pool *pool, const onnx_call *call, uint32_t copied_argument,
                                     uint64_t workspace_bytes, onnx_blob *out_blob);

/* ../task.c: the same for a step that has been rehearsed. */
struct onnx_step;
SW_MUST_USE bool sw_onnx_encode_step(sw_pool *pool, const struct onnx_step *step, onnx_blob *out_blob);

typedef struct onnx_decoded {
    const sw_kernel_arg *copied; /* to the argument before the blob; if set, the rest is not */
    onnx_call call;
    void *workspace;
    uint64_t workspace_bytes;
    _Alignas(max_align_t) char room[ONNX_STACK_CALL_BYTES];
} onnx_decoded;

/* False unless the arguments are as the blob says. With `spill_pool` it writes nothing to the scratch, so the
 * arguments need no memory yet. */
SW_MUST_USE bool sw_onnx_decode_call(const sw_kernel_arg *args, uint32_t count, sw_pool *spill_pool,
                                     onnx_decoded *out_decoded);

/* kernels.c: runs a task of the operator. */
SW_MUST_USE sw_status sw_onnx_run_task(const onnx_operator *op, const sw_kernel_arg *args, uint32_t count,
                                       sw_error *error);
/* kernels.c: what registering such a task would answer. */
SW_MUST_USE sw_status sw_onnx_accept_task(const onnx_operator *op, const sw_kernel_arg *args, uint32_t count,
                                          sw_pool *scratch, sw_error *error);

#endif
