/* Operators that convert to and from quantised numbers, or compute on them. */
#include "onnx/evaluate/evaluate.h"
#include "onnx/operators/infer.h"

/* One scale for the tensor, one for each index of an axis, or one for each block along it. */
static void check_scales(onnx_infer *in) {
    const onnx_value *x = input(in, 0);
    int64_t block = sw_infer_int(in, "block_size", 0);
    int64_t scales = input(in, 1)->tensor.count;
    REQUIRE(in, !given(in, 2) || input(in, 2)->tensor.count == scales, "its scales and zero points differ in number");
    if (scales == 1 || !REQUIRE(in, block >= 0, "block_size is %" PRId64, block)) {
        return;
    }
    uint32_t axis = sw_infer_axis(in, sw_infer_int(in, "axis", 1), rank_of(x));
    if (block == 0) {
        REQUIRE_SHAPE(in, 1, dim(x, axis));
        return;
    }
    shape_like(in, x);
    in->dims[axis] = sw_extent_ceil_div(dim(x, axis), block);
    sw_infer_shaped(in, 1, in->rank, in->dims);
}

static void infer_quantize(onnx_infer *in) {
    check_scales(in);
    output_like(in, 0, input(in, 0), given(in, 2) ? type_of(in, 2) : sw_infer_type(in, "output_dtype", ONNX_UINT8));
}

static void infer_dequantize(onnx_infer *in) {
    check_scales(in);
    sw_infer_same_type(in, 2, 0);
    output_like(in, 0, input(in, 0), sw_infer_type(in, "output_dtype", type_of(in, 1)));
}

static void infer_dynamic_quantize(onnx_infer *in) {
    sw_infer_output(in, 1, ONNX_FLOAT);
    sw_infer_output(in, 2, ONNX_UINT8);
    output_like(in, 0, input(in, 0), ONNX_UINT8);
}

static void infer_mat_mul_integer(onnx_infer *in) {
    sw_infer_matrix_product(in, input(in, 0), input(in, 1));
    sw_infer_output(in, 0, ONNX_INT32);
}

static void infer_qlinear_mat_mul(onnx_infer *in) {
    sw_infer_matrix_product(in, input(in, 0), input(in, 3));
    sw_infer_output(in, 0, type_of(in, 7));
}

static void infer_conv_integer(onnx_infer *in) {
    sw_infer_convolution(in, 0, 1, NO_INDEX);
    sw_infer_output(in, 0, ONNX_INT32);
}

void sw_infer_qlinear_conv(onnx_infer *in) {
    sw_infer_convolution(in, 0, 3, 8);
    sw_infer_output(in, 0, type_of(in, 7));
}

static void infer_dequantize_packed(onnx_infer *in) {
    sw_infer_push_lengths(in, sw_infer_list(in, NO_INDEX, "shape"));
    sw_infer_output(in, 0, sw_infer_type(in, "output_dtype", ONNX_FLOAT));
}

/* The bits that hold one group of codes. */
static int64_t group_bits(onnx_infer *in, int64_t group) {
    if (sw_infer_has(in, "bits")) {
        return sw_infer_positive(in, "bits", NO_DEFAULT);
    }
    int64_t radix = sw_infer_positive(in, "radix", NO_DEFAULT);
    onnx_extent codes = exactly(1);
    for (int64_t i = 0; i < SW_MIN(group, 64); i++) {
        codes = times(codes, radix);
    }
    bool fits = REQUIRE(in, codes.most > 1 && codes.most < INT64_MAX, "its radix and group_size are out of range");
    return fits ? 64 - __builtin_clzll((uint64_t)codes.most - 1) : 1;
}

static void infer_pack(onnx_infer *in) {
    const onnx_value *x = input(in, 0);
    uint32_t axis = sw_infer_axis(in, sw_infer_int(in, "axis", -1), rank_of(x));
    onnx_type type = sw_infer_type(in, "output_type", ONNX_UINT8);
    int64_t group = sw_infer_positive(in, "group_size", 1);
    onnx_extent bits = times(sw_extent_ceil_div(dim(x, axis), group), group_bits(in, group));
    REQUIRE(in, type == ONNX_UINT8 || type == ONNX_UINT32, "it cannot pack into %s", sw_onnx_type_name(type));
    shape_like(in, x);
    in->dims[axis] = sw_extent_ceil_div(bits, type == ONNX_UINT8 ? 8 : 32);
    sw_infer_output(in, 0, type);
}

static void infer_unpack(onnx_infer *in) {
    uint32_t axis = sw_infer_axis(in, sw_infer_int(in, "axis", -1), rank_of(input(in, 0)));
    shape_like(in, input(in, 0));
    in->dims[axis] = sw_infer_scalar(in, 1);
    sw_infer_output(in, 0, ONNX_UINT8);
}

/* clang-format off */
static const onnx_operator rows[] = {
    {"ConvInteger", 2, infer_conv_integer, CONTRACTS, NO_INPUT, sw_evaluate_conv_integer, REHEARSES, ONNX_BYTES},
    {"DequantizeLinear", 2, infer_dequantize, 0, FIRST_INPUT, sw_evaluate_dequantize, REHEARSES, ONNX_CODES | ONNX_FLOATS},
    {"DequantizePacked", 1, infer_dequantize_packed, 0, NO_INPUT},
    {"DynamicQuantizeLinear", 1, infer_dynamic_quantize, 0, NO_INPUT, sw_evaluate_dynamic_quantize, REHEARSES, ONNX_FLOATS},
    {"MatMulInteger", 2, infer_mat_mul_integer, CONTRACTS, NO_INPUT, sw_evaluate_mat_mul_integer, REHEARSES, ONNX_BYTES},
    {"Pack", 1, infer_pack, 0, NO_INPUT},
    {"QLinearConv", 8, sw_infer_qlinear_conv, CONTRACTS, NO_INPUT, sw_evaluate_qlinear_conv, REHEARSES, ONNX_BYTES},
    {"QLinearMatMul", 8, infer_qlinear_mat_mul, CONTRACTS, NO_INPUT, sw_evaluate_qlinear_mat_mul, REHEARSES, ONNX_BYTES},
    {"QuantizeLinear", 2, infer_quantize, 0, FIRST_INPUT, sw_evaluate_quantize, REHEARSES, ONNX_FLOATS},
    {"Unpack", 2, infer_unpack, 0, NO_INPUT},
    {"com.microsoft.DequantizeLinear", 2, infer_dequantize, 0, FIRST_INPUT, sw_evaluate_dequantize, REHEARSES, ONNX_CODES | ONNX_FLOATS},
    {"com.microsoft.QuantizeLinear", 2, infer_quantize, 0, FIRST_INPUT, sw_evaluate_quantize, REHEARSES, ONNX_FLOATS},
};
/* clang-format on */

ONNX_FAMILY(sw_onnx_quantisation, rows);
