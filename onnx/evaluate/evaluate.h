/* Each operator's one `evaluate`, which serves both folding and running. onnx/tensor.h has their contract. */
#ifndef SW_ONNX_EVALUATE_EVALUATE_H
#define SW_ONNX_EVALUATE_EVALUATE_H

#include "onnx/tensor.h"

/* Sets of types for a row's `run_types`, beside those of tensor.h. */
#define ONNX_FLOATS ONNX_BIT(ONNX_FLOAT)
#define ONNX_HALVES (ONNX_BIT(ONNX_FLOAT16) | ONNX_BIT(ONNX_BFLOAT16))
#define ONNX_BYTES (ONNX_BIT(ONNX_INT8) | ONNX_BIT(ONNX_UINT8))
#define ONNX_PACKED_INTEGERS (ONNX_BIT(ONNX_UINT4) | ONNX_BIT(ONNX_INT4) | ONNX_BIT(ONNX_UINT2) | ONNX_BIT(ONNX_INT2))
#define ONNX_PACKED                                                                                                    \
    (ONNX_PACKED_INTEGERS | ONNX_BIT(ONNX_FLOAT4E2M1) | ONNX_BIT(ONNX_FLOAT6E2M3) | ONNX_BIT(ONNX_FLOAT6E3M2))
#define ONNX_SMALL_FLOATS                                                                                              \
    (ONNX_BIT(ONNX_FLOAT8E4M3FN) | ONNX_BIT(ONNX_FLOAT8E4M3FNUZ) | ONNX_BIT(ONNX_FLOAT8E5M2) |                         \
     ONNX_BIT(ONNX_FLOAT8E5M2FNUZ) | (ONNX_PACKED & ~ONNX_PACKED_INTEGERS))
#define ONNX_CASTABLE (ONNX_NUMBERS | ONNX_SMALL_FLOATS | ONNX_PACKED_INTEGERS | ONNX_BIT(ONNX_FLOAT8E8M0))
#define ONNX_CODES                                                                                                     \
    (ONNX_SMALL_FLOATS | ONNX_PACKED_INTEGERS | ONNX_BYTES | ONNX_BIT(ONNX_INT16) | ONNX_BIT(ONNX_UINT16) |            \
     ONNX_BIT(ONNX_INT32))
#define ONNX_BLOCK_CODES                                                                                               \
    (ONNX_BIT(ONNX_UINT8) | ONNX_BIT(ONNX_UINT4) | ONNX_BIT(ONNX_INT4) |                                               \
     (ONNX_SMALL_FLOATS & ~ONNX_BIT(ONNX_FLOAT6E2M3) & ~ONNX_BIT(ONNX_FLOAT6E3M2)))
#define ONNX_SIZED ((ONNX_BIT(ONNX_TYPE_COUNT) - 1) & ~ONNX_BIT(ONNX_UNDEFINED) & ~ONNX_BIT(ONNX_STRING))
#define ONNX_UNPACKED (ONNX_SIZED & ~ONNX_PACKED)

/* attention.c */
onnx_evaluate sw_evaluate_attention;

/* block_gather.c */
onnx_evaluate sw_evaluate_gather_block_quantized;

/* columns.c */
onnx_evaluate sw_evaluate_col2im;

/* convolution.c */
onnx_evaluate sw_evaluate_conv, sw_evaluate_conv_transpose;

/* einsum.c */
onnx_evaluate sw_evaluate_einsum;

/* elementwise.c */
onnx_evaluate sw_evaluate_add, sw_evaluate_and, sw_evaluate_bit_shift, sw_evaluate_bitwise_and, sw_evaluate_bitwise_or,
    sw_evaluate_bitwise_xor, sw_evaluate_clip, sw_evaluate_div, sw_evaluate_equal, sw_evaluate_geglu,
    sw_evaluate_greater, sw_evaluate_greater_or_equal, sw_evaluate_less, sw_evaluate_less_or_equal, sw_evaluate_max,
    sw_evaluate_mean, sw_evaluate_min, sw_evaluate_mod, sw_evaluate_mul, sw_evaluate_or, sw_evaluate_pow,
    sw_evaluate_prelu, sw_evaluate_sub, sw_evaluate_swiglu, sw_evaluate_where, sw_evaluate_xor;

/* embeddings.c */
onnx_evaluate sw_evaluate_embed_layer_normalization;

/* fused_attention.c */
onnx_evaluate sw_evaluate_multi_head_attention, sw_evaluate_projected_attention;

/* fusions.c */
onnx_evaluate sw_evaluate_bias_gelu, sw_evaluate_dynamic_quantize_mat_mul, sw_evaluate_fast_gelu,
    sw_evaluate_fused_conv, sw_evaluate_fused_gemm, sw_evaluate_mat_mul_integer_to_float,
    sw_evaluate_skip_layer_normalization, sw_evaluate_skip_simplified_layer_normalization;

/* generators.c */
onnx_evaluate sw_evaluate_constant_of_shape, sw_evaluate_eye_like, sw_evaluate_range, sw_evaluate_shape,
    sw_evaluate_size;

/* grouped_attention.c */
onnx_evaluate sw_evaluate_group_query_attention;

/* indexing.c */
onnx_evaluate sw_evaluate_gather, sw_evaluate_gather_elements, sw_evaluate_gather_nd, sw_evaluate_one_hot,
    sw_evaluate_scatter_elements, sw_evaluate_scatter_nd, sw_evaluate_tensor_scatter;

/* movement.c */
onnx_evaluate sw_evaluate_concat, sw_evaluate_copy, sw_evaluate_depth_to_space, sw_evaluate_dropout, sw_evaluate_expand,
    sw_evaluate_reverse_sequence, sw_evaluate_slice, sw_evaluate_space_to_depth, sw_evaluate_split, sw_evaluate_tile,
    sw_evaluate_transpose, sw_evaluate_trilu;

/* narrow.c */
onnx_evaluate sw_evaluate_cast;

/* normalisations.c */
onnx_evaluate sw_evaluate_batch_normalization, sw_evaluate_group_normalization, sw_evaluate_hardmax,
    sw_evaluate_instance_normalization, sw_evaluate_layer_normalization, sw_evaluate_log_softmax,
    sw_evaluate_lp_normalization, sw_evaluate_lrn, sw_evaluate_mean_variance_normalization,
    sw_evaluate_rms_normalization, sw_evaluate_softmax;

/* packed_products.c */
onnx_evaluate sw_evaluate_mat_mul_n_bits;

/* padding.c */
onnx_evaluate sw_evaluate_center_crop_pad, sw_evaluate_pad;

/* pooling.c */
onnx_evaluate sw_evaluate_average_pool, sw_evaluate_lp_pool, sw_evaluate_max_pool, sw_evaluate_max_unpool;

/* products.c */
onnx_evaluate sw_evaluate_fused_mat_mul, sw_evaluate_gemm, sw_evaluate_mat_mul;

/* quantisation.c */
onnx_evaluate sw_evaluate_dequantize, sw_evaluate_dynamic_quantize, sw_evaluate_quantize;

/* quantised_products.c */
onnx_evaluate sw_evaluate_conv_integer, sw_evaluate_mat_mul_integer, sw_evaluate_qlinear_conv,
    sw_evaluate_qlinear_mat_mul;

/* recurrent.c */
onnx_evaluate sw_evaluate_gru, sw_evaluate_lstm, sw_evaluate_rnn;

/* reductions.c */
onnx_evaluate sw_evaluate_cum_prod, sw_evaluate_cum_sum, sw_evaluate_global_average_pool, sw_evaluate_global_lp_pool,
    sw_evaluate_global_max_pool, sw_evaluate_log_cum_sum_exp, sw_evaluate_reduce_l1, sw_evaluate_reduce_l2,
    sw_evaluate_reduce_log_sum, sw_evaluate_reduce_log_sum_exp, sw_evaluate_reduce_max, sw_evaluate_reduce_mean,
    sw_evaluate_reduce_min, sw_evaluate_reduce_prod, sw_evaluate_reduce_sum, sw_evaluate_reduce_sum_square;

/* resize.c */
onnx_evaluate sw_evaluate_resize;

/* rotary.c */
onnx_evaluate sw_evaluate_microsoft_rotary_embedding, sw_evaluate_rotary_embedding;

/* sampling.c */
onnx_evaluate sw_evaluate_affine_grid, sw_evaluate_grid_sample;

/* selection.c */
onnx_evaluate sw_evaluate_arg_max, sw_evaluate_arg_min, sw_evaluate_non_zero, sw_evaluate_top_k;

/* spectra.c */
onnx_evaluate sw_evaluate_stft;

/* unary.c */
onnx_evaluate sw_evaluate_abs, sw_evaluate_acos, sw_evaluate_acosh, sw_evaluate_asin, sw_evaluate_asinh,
    sw_evaluate_atan, sw_evaluate_atanh, sw_evaluate_bitwise_not, sw_evaluate_ceil, sw_evaluate_celu, sw_evaluate_cos,
    sw_evaluate_cosh, sw_evaluate_elu, sw_evaluate_erf, sw_evaluate_exact_gelu, sw_evaluate_exp, sw_evaluate_expm1,
    sw_evaluate_floor, sw_evaluate_gelu, sw_evaluate_hard_sigmoid, sw_evaluate_hard_swish, sw_evaluate_is_inf,
    sw_evaluate_is_nan, sw_evaluate_leaky_relu, sw_evaluate_log, sw_evaluate_log1p, sw_evaluate_mish, sw_evaluate_neg,
    sw_evaluate_not, sw_evaluate_quick_gelu, sw_evaluate_reciprocal, sw_evaluate_relu, sw_evaluate_round,
    sw_evaluate_selu, sw_evaluate_shrink, sw_evaluate_sigmoid, sw_evaluate_sign, sw_evaluate_sin, sw_evaluate_sinh,
    sw_evaluate_softplus, sw_evaluate_softsign, sw_evaluate_sqrt, sw_evaluate_swish, sw_evaluate_tan, sw_evaluate_tanh,
    sw_evaluate_tanh_gelu, sw_evaluate_thresholded_relu;

/* The products that an Einsum adds up, over all of its result; UINT64_MAX if that overflows. */
uint64_t sw_onnx_einsum_terms(const onnx_call *call);

#endif
