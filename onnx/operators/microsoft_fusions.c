/* The com.microsoft operators that are a standard one fused with its neighbours, or working on quantised numbers. */
#include "onnx/evaluate/evaluate.h"
#include "onnx/operators/infer.h"

/* An operand of FusedMatMul as the product sees it. Its batch may have been moved behind its first axis. */
static onnx_value oriented(onnx_infer *in, uint32_t index, const char *turn, const char *turn_batch,
                           onnx_extent extents[SW_MAX_RANK]) {
    onnx_value value = *input(in, index);
    uint32_t rank = rank_of(&value);
    bool rotated = rank > 2 && sw_infer_int(in, turn_batch, 0) != 0;
    bool turned = rank > 1 && sw_infer_int(in, turn, 0) != 0;
    for (uint32_t axis = 0; axis < rank; axis++) {
        uint32_t from = turned && axis + 2 >= rank ? 2 * rank - 3 - axis : axis;
        extents[axis] = value.extents[rotated && from + 1 < rank ? (from + 1) % (rank - 1) : from];
    }
    value.extents = extents;
    return value;
}

static void infer_fused_mat_mul(onnx_infer *in) {
    onnx_extent extents[2][SW_MAX_RANK];
    onnx_value a = oriented(in, 0, "transA", "transBatchA", extents[0]);
    onnx_value b = oriented(in, 1, "transB", "transBatchB", extents[1]);
    sw_infer_matrix_product(in, &a, &b);
    sw_infer_output(in, 0, a.tensor.type);
}

/* Input 3 is added to the result. */
static void infer_fused_conv(onnx_infer *in) {
    sw_infer_conv(in);
    sw_infer_broadcasts_to(in, 3, in->rank, in->dims);
}

static void multiply_into(onnx_infer *in, onnx_type type) {
    sw_infer_matrix_product(in, input(in, 0), input(in, 1));
    sw_infer_output(in, 0, type);
}

static void infer_mat_mul_like_first(onnx_infer *in) {
    multiply_into(in, type_of(in, 0));
}

static void infer_mat_mul_to_float(onnx_infer *in) {
    multiply_into(in, type_of(in, 2));
}

static void infer_mat_mul_16(onnx_infer *in) {
    multiply_into(in, type_of(in, 0) == ONNX_UINT16 && type_of(in, 1) == ONNX_UINT16 ? ONNX_UINT32 : ONNX_INT32);
}

static void infer_packed_mat_mul(onnx_infer *in) {
    const onnx_value *a = sw_infer_ranked(in, 0, 1, SW_MAX_RANK);
    bool forwards = sw_infer_int(in, "transB", 1) != 0;
    sw_infer_equal(in, dim(a, -1), exactly(sw_infer_positive(in, forwards ? "K" : "N", NO_DEFAULT)),
                   "the inner dimensions");
    sw_infer_push_axes(in, a, 0, rank_of(a) - 1);
    sw_infer_push(in, exactly(sw_infer_positive(in, forwards ? "N" : "K", NO_DEFAULT)));
    sw_infer_output(in, 0, a->tensor.type);
}

static void infer_quantised_gemm(onnx_infer *in) {
    sw_infer_gemm_shape(in, 0, 3, 6);
    sw_infer_output(in, 0, given(in, 8) ? type_of(in, 8) : ONNX_FLOAT);
}

static void infer_quantised_lstm(onnx_infer *in) {
    sw_infer_recurrent_outputs(in, sw_infer_positive(in, "hidden_size", NO_DEFAULT), 2);
}

/* A uint8 holds several codes along the last axis. */
static void infer_gather_quantised(onnx_infer *in) {
    const onnx_value *data = input(in, 0);
    uint32_t axis = sw_infer_axis(in, sw_infer_int(in, "gather_axis", 0), rank_of(data));
    int64_t bits = data->tensor.type == ONNX_UINT8 ? sw_infer_positive(in, "bits", 4) : 8;
    sw_infer_push_axes(in, data, 0, axis);
    sw_infer_push_axes(in, input(in, 1), 0, SW_MAX_RANK);
    sw_infer_push_axes(in, data, axis + 1, SW_MAX_RANK);
    if (REQUIRE(in, 8 % bits == 0, "bits is %" PRId64, bits) && axis + 1 < rank_of(data)) {
        in->dims[in->rank - 1] = times(in->dims[in->rank - 1], 8 / bits);
    }
    sw_infer_output(in, 0, type_of(in, 2));
}

/* Each quantised operand is followed by its scale and its zero point. */
static void infer_quantised_arithmetic(onnx_infer *in) {
    shape_like(in, input(in, 0));
    sw_infer_broadcast(in, rank_of(sw_infer_ranked(in, 3, 0, SW_MAX_RANK)), input(in, 3)->extents);
    sw_infer_output(in, 0, type_of(in, 0));
}

static void infer_quantised_where(onnx_infer *in) {
    shape_like(in, input(in, 0));
    sw_infer_broadcast(in, rank_of(input(in, 1)), input(in, 1)->extents);
    sw_infer_broadcast(in, rank_of(input(in, 4)), input(in, 4)->extents);
    sw_infer_output(in, 0, type_of(in, 1));
}

static void infer_quantised_concat(onnx_infer *in) {
    sw_infer_join(in, 2, 3);
}

static void infer_quantised_pool(onnx_infer *in) {
    sw_infer_in_layout(in, sw_infer_int(in, "channels_last", 0) != 0, sw_infer_pool);
}

static void infer_quantised_global_pool(onnx_infer *in) {
    sw_infer_in_layout(in, sw_infer_int(in, "channels_last", 0) != 0, sw_infer_global_pool);
}

static void infer_quantised_conv(onnx_infer *in) {
    sw_infer_in_layout(in, sw_infer_int(in, "channels_last", 0) != 0, sw_infer_qlinear_conv);
}

static void infer_nhwc_max_pool(onnx_infer *in) {
    sw_infer_in_layout(in, true, sw_infer_pool);
}

/* clang-format off */
static const onnx_operator rows[] = {
    {"com.microsoft.DynamicQuantizeLSTM", 3, infer_quantised_lstm, CONTRACTS, NO_INPUT},
    {"com.microsoft.DynamicQuantizeMatMul", 3, infer_mat_mul_like_first, CONTRACTS, NO_INPUT, sw_evaluate_dynamic_quantize_mat_mul, REHEARSES, ONNX_FLOATS},
    {"com.microsoft.FusedConv", 2, infer_fused_conv, CONTRACTS, NO_INPUT, sw_evaluate_fused_conv, REHEARSES, ONNX_FLOATS},
    {"com.microsoft.FusedGemm", 2, sw_infer_gemm, CONTRACTS, NO_INPUT, sw_evaluate_fused_gemm, REHEARSES, ONNX_FLOATS},
    {"com.microsoft.FusedMatMul", 2, infer_fused_mat_mul, CONTRACTS, NO_INPUT, sw_evaluate_fused_mat_mul, REHEARSES, ONNX_FLOATS},
    {"com.microsoft.FusedMatMulActivation", 2, infer_fused_mat_mul, CONTRACTS, NO_INPUT},
    {"com.microsoft.GatherBlockQuantized", 3, infer_gather_quantised, 0, NO_INPUT, sw_evaluate_gather_block_quantized, REHEARSES, ONNX_BLOCK_CODES},
    {"com.microsoft.GemmFastGelu", 2, infer_mat_mul_like_first, CONTRACTS, NO_INPUT},
    {"com.microsoft.GridSample", 2, sw_infer_grid_sample, 0, NO_INPUT, sw_evaluate_grid_sample, REHEARSES, ONNX_FLOATS},
    {"com.microsoft.Inverse", 1, sw_infer_same, CONTRACTS, NO_INPUT},
    {"com.microsoft.MatMulBnb4", 3, infer_packed_mat_mul, CONTRACTS, NO_INPUT},
    {"com.microsoft.MatMulInteger16", 2, infer_mat_mul_16, CONTRACTS, NO_INPUT},
    {"com.microsoft.MatMulIntegerToFloat", 4, infer_mat_mul_to_float, CONTRACTS, NO_INPUT, sw_evaluate_mat_mul_integer_to_float, REHEARSES, ONNX_BYTES},
    {"com.microsoft.MatMulNBits", 3, infer_packed_mat_mul, CONTRACTS, NO_INPUT, sw_evaluate_mat_mul_n_bits, REHEARSES, ONNX_FLOATS | ONNX_HALVES},
    {"com.microsoft.NhwcMaxPool", 1, infer_nhwc_max_pool, CONTRACTS, NO_INPUT},
    {"com.microsoft.QGemm", 6, infer_quantised_gemm, CONTRACTS, NO_INPUT},
    {"com.microsoft.QLinearAdd", 2, infer_quantised_arithmetic, 0, FIRST_INPUT},
    {"com.microsoft.QLinearAveragePool", 2, infer_quantised_pool, CONTRACTS, NO_INPUT},
    {"com.microsoft.QLinearConcat", 5, infer_quantised_concat, 0, NO_INPUT},
    {"com.microsoft.QLinearConv", 8, infer_quantised_conv, CONTRACTS, NO_INPUT},
    {"com.microsoft.QLinearGlobalAveragePool", 2, infer_quantised_global_pool, 0, NO_INPUT},
    {"com.microsoft.QLinearLeakyRelu", 2, sw_infer_same, 0, FIRST_INPUT},
    {"com.microsoft.QLinearMul", 2, infer_quantised_arithmetic, 0, FIRST_INPUT},
    {"com.microsoft.QLinearSigmoid", 2, sw_infer_same, 0, FIRST_INPUT},
    {"com.microsoft.QLinearSoftmax", 2, sw_infer_same, 0, FIRST_INPUT},
    {"com.microsoft.QLinearWhere", 9, infer_quantised_where, 0, NO_INPUT},
    {"com.microsoft.TransposeMatMul", 2, infer_fused_mat_mul, CONTRACTS, NO_INPUT, sw_evaluate_fused_mat_mul, REHEARSES, ONNX_FLOATS},
};
/* clang-format on */

ONNX_FAMILY(sw_onnx_microsoft_fusions, rows);
