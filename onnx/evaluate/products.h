/* The shape of a MatMul, for the operators that compute one on other kinds of number. */
#ifndef SW_ONNX_EVALUATE_PRODUCTS_H
#define SW_ONNX_EVALUATE_PRODUCTS_H

#include "onnx/evaluate/blas.h"
#include "onnx/evaluate/rows.h"

typedef struct onnx_stack {
    int64_t rows;
    int64_t columns;
    int64_t depth;
} onnx_stack;

/* `out_pairs` visits each matrix of the result, with the numbers of the two that are multiplied to give it. */
onnx_stack sw_onnx_stack_of(const onnx_tensor *a, const onnx_tensor *b, const onnx_tensor *out, onnx_rows *out_pairs);

#endif
