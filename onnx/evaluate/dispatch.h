/* The one way into an operator's `evaluate`, for folding and for running. Any thread; only OpenBLAS allocates. */
#ifndef SW_ONNX_EVALUATE_DISPATCH_H
#define SW_ONNX_EVALUATE_DISPATCH_H

#include "onnx/operators/table.h"

/* What its kernel takes: the row's `run_types`, with the 16-bit reals if it has float: those are widened in the
 * workspace. */
uint32_t sw_onnx_run_types(const onnx_operator *op);

/* Reads no tensor's data. Fails with SW_UNSUPPORTED naming the type or variant that cannot be computed. */
SW_MUST_USE sw_status sw_onnx_rehearse(const onnx_operator *op, const onnx_call *call, uint64_t *out_scratch_bytes,
                                       sw_error *error);

/* `scratch` has the bytes that a rehearsal of the call asked for, at any alignment. */
SW_MUST_USE sw_status sw_onnx_evaluate(const onnx_operator *op, const onnx_call *call, void *scratch, sw_error *error);

#endif
