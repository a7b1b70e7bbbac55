/* The operands of a float matrix product. */
#ifndef SW_ONNX_EVALUATE_PRODUCTS_MATRIX_H
#define SW_ONNX_EVALUATE_PRODUCTS_MATRIX_H

#include "slotwise/api.h"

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

#endif
