/* Operators that combine the elements along some axes. */
#include "onnx/evaluate/evaluate.h"
#include "onnx/operators/infer.h"

static void reduce_axes(onnx_infer *in, uint64_t axes, onnx_type type) {
    const onnx_value *data = input(in, 0);
    bool keep = sw_infer_int(in, "keepdims", 1) != 0;
    for (uint32_t axis = 0; axis < rank_of(data); axis++) {
        bool reduced = axes >> axis & 1;
        if (keep || !reduced) {
            sw_infer_push(in, reduced ? exactly(1) : dim(data, axis));
        }
    }
    sw_infer_output(in, 0, type);
}

static void infer_reduce(onnx_infer *in) {
    uint64_t axes;
    sw_infer_axis_set(in, 1, "axes", rank_of(input(in, 0)), &axes);
    bool all = axes == 0 && sw_infer_int(in, "noop_with_empty_axes", 0) == 0;
    reduce_axes(in, all ? UINT64_MAX : axes, type_of(in, 0));
}

static void infer_arg_reduce(onnx_infer *in) {
    reduce_axes(in, (uint64_t)1 << sw_infer_axis(in, sw_infer_int(in, "axis", 0), rank_of(input(in, 0))), ONNX_INT64);
}

/* The axis is not read: no shape depends on it. */
static void infer_cumulative(onnx_infer *in) {
    sw_infer_ranked(in, 0, 1, SW_MAX_RANK);
    sw_infer_single(in, 1, ONNX_INTEGERS);
    sw_infer_same(in);
}

static void infer_loss(onnx_infer *in) {
    const onnx_value *scores = sw_infer_ranked(in, 0, 2, SW_MAX_RANK);
    sw_infer_push(in, dim(scores, 0));
    sw_infer_push_axes(in, scores, 2, SW_MAX_RANK);
    sw_infer_shaped(in, 1, in->rank, in->dims);
    REQUIRE_SHAPE(in, 2, dim(scores, 1));
    in->rank = CHOICE(in, "reduction", "mean", "sum", "none") == 2 ? in->rank : 0;
    sw_infer_output(in, 0, scores->tensor.type);
    output_like(in, 1, scores, scores->tensor.type);
}

/* clang-format off */
static const onnx_operator rows[] = {
    {"ArgMax", 1, infer_arg_reduce, 0, NO_INPUT, sw_evaluate_arg_max, DIRECT, ONNX_NUMBERS},
    {"ArgMin", 1, infer_arg_reduce, 0, NO_INPUT, sw_evaluate_arg_min, DIRECT, ONNX_NUMBERS},
    {"CumProd", 2, infer_cumulative, 0, FIRST_INPUT, sw_evaluate_cum_prod, DIRECT, ONNX_NUMBERS},
    {"CumSum", 2, infer_cumulative, 0, FIRST_INPUT, sw_evaluate_cum_sum, DIRECT, ONNX_NUMBERS},
    {"LogCumSumExp", 1, infer_cumulative, 0, FIRST_INPUT, sw_evaluate_log_cum_sum_exp, DIRECT, ONNX_REALS},
    {"NegativeLogLikelihoodLoss", 2, infer_loss, 0, NO_INPUT},
    {"ReduceL1", 1, infer_reduce, 0, NO_INPUT, sw_evaluate_reduce_l1, DIRECT, ONNX_NUMBERS},
    {"ReduceL2", 1, infer_reduce, 0, NO_INPUT, sw_evaluate_reduce_l2, DIRECT, ONNX_NUMBERS},
    {"ReduceLogSum", 1, infer_reduce, 0, NO_INPUT, sw_evaluate_reduce_log_sum, DIRECT, ONNX_NUMBERS},
    {"ReduceLogSumExp", 1, infer_reduce, 0, NO_INPUT, sw_evaluate_reduce_log_sum_exp, DIRECT, ONNX_NUMBERS},
    {"ReduceMax", 1, infer_reduce, 0, NO_INPUT, sw_evaluate_reduce_max, DIRECT, ONNX_NUMBERS},
    {"ReduceMean", 1, infer_reduce, 0, NO_INPUT, sw_evaluate_reduce_mean, DIRECT, ONNX_NUMBERS},
    {"ReduceMin", 1, infer_reduce, 0, NO_INPUT, sw_evaluate_reduce_min, DIRECT, ONNX_NUMBERS},
    {"ReduceProd", 1, infer_reduce, RULE_PRODUCT, NO_INPUT, sw_evaluate_reduce_prod, DIRECT, ONNX_NUMBERS},
    {"ReduceSum", 1, infer_reduce, 0, NO_INPUT, sw_evaluate_reduce_sum, DIRECT, ONNX_NUMBERS},
    {"ReduceSumSquare", 1, infer_reduce, 0, NO_INPUT, sw_evaluate_reduce_sum_square, DIRECT, ONNX_NUMBERS},
    {"SoftmaxCrossEntropyLoss", 2, infer_loss, 0, NO_INPUT},
};
/* clang-format on */

ONNX_FAMILY(sw_onnx_reductions, rows);
