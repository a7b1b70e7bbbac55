/* Float matrix products through OpenBLAS, which is loaded when a rehearsal first needs it. Any thread. */
#ifndef SW_ONNX_EVALUATE_BLAS_H
#define SW_ONNX_EVALUATE_BLAS_H

#include "onnx/evaluate/support.h"

/* Fails with SW_UNAVAILABLE if the library is missing, SW_OUT_OF_MEMORY if its buffer does not fit, and SW_UNSUPPORTED
 * if a tensor is too large for its 32-bit sizes. */
SW_MUST_USE sw_status sw_onnx_require_blas(const onnx_call *call, sw_error *error);

/* Row-major, with `stride` elements from one stored row to the next. A turned matrix is read as its transpose. */
typedef struct onnx_matrix {
    const float *data;
    int64_t stride;
    bool turned;
} onnx_matrix;

/* c = alpha a b + beta c, where c has `rows` by `columns`. With a beta of 0, c is not read. */
typedef struct onnx_product {
    int64_t rows;
    int64_t columns;
    int64_t depth;
    onnx_matrix a;
    onnx_matrix b;
    float *c;
    int64_t c_stride;
    float alpha;
    float beta;
} onnx_product;

void sw_onnx_multiply(onnx_product product);

/* A product of up to this many rows does without BLAS. */
enum { THIN_ROWS = 4 };
/* c += alpha a b, where `a` is not turned. */
void sw_onnx_add_thin_product(onnx_product product);

#endif
