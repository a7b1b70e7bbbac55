/* Each operator's one `evaluate`, which serves both folding and running. onnx/tensor.h has their contract. */
#ifndef SW_ONNX_EVALUATE_EVALUATE_H
#define SW_ONNX_EVALUATE_EVALUATE_H

#include "onnx/tensor.h"

/* elementwise.c */
onnx_evaluate sw_evaluate_abs, sw_evaluate_add, sw_evaluate_and, sw_evaluate_cast, sw_evaluate_ceil, sw_evaluate_clip,
    sw_evaluate_div, sw_evaluate_equal, sw_evaluate_floor, sw_evaluate_greater, sw_evaluate_greater_or_equal,
    sw_evaluate_less, sw_evaluate_less_or_equal, sw_evaluate_max, sw_evaluate_min, sw_evaluate_mod, sw_evaluate_mul,
    sw_evaluate_neg, sw_evaluate_not, sw_evaluate_or, sw_evaluate_pow, sw_evaluate_reciprocal, sw_evaluate_relu,
    sw_evaluate_round, sw_evaluate_sign, sw_evaluate_sqrt, sw_evaluate_sub, sw_evaluate_where, sw_evaluate_xor;

/* generators.c */
onnx_evaluate sw_evaluate_constant_of_shape, sw_evaluate_range, sw_evaluate_shape, sw_evaluate_size;

/* indexing.c */
onnx_evaluate sw_evaluate_gather, sw_evaluate_non_zero;

/* movement.c */
onnx_evaluate sw_evaluate_concat, sw_evaluate_copy, sw_evaluate_expand, sw_evaluate_slice, sw_evaluate_split,
    sw_evaluate_tile, sw_evaluate_transpose;

/* reductions.c */
onnx_evaluate sw_evaluate_reduce_max, sw_evaluate_reduce_min, sw_evaluate_reduce_prod, sw_evaluate_reduce_sum;

#endif
