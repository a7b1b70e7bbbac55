/* Float matrix products through OpenBLAS, which is loaded when a rehearsal first needs it. Any thread. */
#ifndef SW_ONNX_EVALUATE_PRODUCTS_BLAS_H
#define SW_ONNX_EVALUATE_PRODUCTS_BLAS_H

#include "onnx/evaluate/products/matrix.h"
#include "onnx/evaluate/support/support.h"

/* Fails with SW_UNAVAILABLE if the library is missing, SW_OUT_OF_MEMORY if its buffer does not fit, and SW_UNSUPPORTED
 * if a tensor is too large for its 32-bit sizes. */
SW_MUST_USE sw_status sw_onnx_require_blas(const onnx_call *call, sw_error *error);

void sw_onnx_multiply(onnx_product product);

/* A product of up to this many rows does without BLAS. */
enum { THIN_ROWS = 4 };
/* c += alpha a b, where `a` is not turned. */
void sw_onnx_add_thin_product(onnx_product product);

#endif
