/* The shape of a MatMul, for the operators that compute one on other kinds of number. */
#ifndef SW_ONNX_EVALUATE_PRODUCTS_PRODUCTS_H
#define SW_ONNX_EVALUATE_PRODUCTS_PRODUCTS_H

#include "onnx/evaluate/products/blas.h"
#include "onnx/evaluate/support/rows.h"

typedef struct onnx_stack {
    int64_t rows;
    int64_t columns;
    int64_t depth;
} onnx_stack;

/* `out_pairs` visits each matrix of the result, with the numbers of the two that are multiplied to give it. */
onnx_stack sw_onnx_stack_of(const onnx_tensor *a, const onnx_tensor *b, const onnx_tensor *out, onnx_rows *out_pairs);

/* Where a matrix starts in its tensor, and the steps to its next row and column. */
typedef struct onnx_strided {
    const onnx_tensor *tensor;
    int64_t first;
    int64_t down;
    int64_t across;
} onnx_strided;

typedef struct onnx_half_tiles {
    onnx_stack shape;
    float *a;
    float *b;
    float *c;
} onnx_half_tiles;

/* The workspace for products of this shape; none unless input 0 is float16 or bfloat16. `turned` is said of `b`. */
onnx_half_tiles sw_onnx_take_half_tiles(const onnx_call *call, onnx_stack shape, bool turned);
/* c = alpha a b + beta c. One step of each matrix is 1. */
void sw_onnx_multiply_halves(const onnx_half_tiles *tiles, onnx_stack shape, onnx_strided a, onnx_strided b,
                             onnx_strided c, float alpha, float beta);

#endif
