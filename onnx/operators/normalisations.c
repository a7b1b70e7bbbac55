/* Operators that rescale their input by statistics of it, and keep its shape. */
#include "onnx/evaluate/evaluate.h"
#include "onnx/operators/infer.h"

static void infer_softmax(onnx_infer *in) {
    sw_infer_axis(in, sw_infer_int(in, "axis", in->opset < 13 && rank_of(input(in, 0)) > 1 ? 1 : -1),
                  rank_of(input(in, 0)));
    sw_infer_same(in);
}

static void infer_batch_normalization(onnx_infer *in) {
    const onnx_value *x = sw_infer_ranked(in, 0, 1, SW_MAX_RANK);
    bool per_channel = sw_infer_int(in, "spatial", 1) != 0;
    sw_infer_push(in, dim(x, 1));
    sw_infer_push_axes(in, x, 2, per_channel ? 0 : SW_MAX_RANK);
    for (uint32_t i = 1; i <= 4; i++) {
        sw_infer_shaped(in, i, in->rank, in->dims);
        sw_infer_output(in, i, type_of(in, 3));
    }
    sw_infer_same(in);
}

static void infer_instance_normalization(onnx_infer *in) {
    const onnx_value *x = sw_infer_ranked(in, 0, 2, SW_MAX_RANK);
    REQUIRE_SHAPE(in, 1, dim(x, 1));
    REQUIRE_SHAPE(in, 2, dim(x, 1));
    sw_infer_same(in);
}

static void infer_group_normalization(onnx_infer *in) {
    const onnx_value *x = sw_infer_ranked(in, 0, 2, SW_MAX_RANK);
    int64_t groups = sw_infer_positive(in, "num_groups", NO_DEFAULT);
    sw_infer_divide(in, dim(x, 1), groups, "the count of channels");
    onnx_extent scales = in->opset < 21 ? exactly(groups) : dim(x, 1);
    REQUIRE_SHAPE(in, 1, scales);
    REQUIRE_SHAPE(in, 2, scales);
    sw_infer_same(in);
}

/* Output 0 has the given type; the later ones are statistics, one for each normalised slice. */
static void normalise_layer(onnx_infer *in, onnx_type type) {
    const onnx_value *x = input(in, 0);
    uint32_t axis = sw_infer_axis(in, sw_infer_int(in, "axis", -1), rank_of(x));
    sw_infer_broadcasts_to(in, 1, rank_of(x), x->extents);
    sw_infer_broadcasts_to(in, 2, rank_of(x), x->extents);
    output_like(in, 0, x, type);
    for (; axis < in->rank; axis++) {
        in->dims[axis] = exactly(1);
    }
    sw_infer_output(in, 1, sw_infer_type(in, "stash_type", ONNX_FLOAT));
    sw_infer_output(in, 2, sw_infer_type(in, "stash_type", ONNX_FLOAT));
}

static void infer_layer_normalization(onnx_infer *in) {
    normalise_layer(in, type_of(in, 0));
}

static void infer_rms_normalization(onnx_infer *in) {
    REQUIRE(in, !wanted(in, 2), "it has at most 2 outputs");
    normalise_layer(in, type_of(in, 1));
}

static void infer_lp_normalization(onnx_infer *in) {
    sw_infer_axis(in, sw_infer_int(in, "axis", -1), rank_of(input(in, 0)));
    sw_infer_same(in);
}

static void infer_mean_variance_normalization(onnx_infer *in) {
    uint64_t axes;
    if (!sw_infer_axis_set(in, NO_INDEX, "axes", rank_of(input(in, 0)), &axes)) {
        sw_infer_ranked(in, 0, 4, SW_MAX_RANK);
    }
    sw_infer_same(in);
}

static void infer_lrn(onnx_infer *in) {
    sw_infer_ranked(in, 0, 2, SW_MAX_RANK);
    sw_infer_positive(in, "size", NO_DEFAULT);
    sw_infer_same(in);
}

/* clang-format off */
static const onnx_operator rows[] = {
    {"BatchNormalization", 5, infer_batch_normalization, 0, FIRST_INPUT, sw_evaluate_batch_normalization, REHEARSES, ONNX_FLOATS},
    {"GroupNormalization", 3, infer_group_normalization, 0, FIRST_INPUT, sw_evaluate_group_normalization, DIRECT, ONNX_FLOATS},
    {"Hardmax", 1, infer_softmax, 0, FIRST_INPUT, sw_evaluate_hardmax, REHEARSES, ONNX_FLOATS},
    {"InstanceNormalization", 3, infer_instance_normalization, 0, FIRST_INPUT, sw_evaluate_instance_normalization, DIRECT, ONNX_FLOATS},
    {"LRN", 1, infer_lrn, 0, NO_INPUT, sw_evaluate_lrn, DIRECT, ONNX_FLOATS},
    {"LayerNormalization", 2, infer_layer_normalization, 0, FIRST_INPUT, sw_evaluate_layer_normalization, DIRECT, ONNX_FLOATS},
    {"LogSoftmax", 1, infer_softmax, 0, FIRST_INPUT, sw_evaluate_log_softmax, REHEARSES, ONNX_FLOATS},
    {"LpNormalization", 1, infer_lp_normalization, 0, FIRST_INPUT, sw_evaluate_lp_normalization, REHEARSES, ONNX_FLOATS},
    {"MeanVarianceNormalization", 1, infer_mean_variance_normalization, 0, FIRST_INPUT, sw_evaluate_mean_variance_normalization, DIRECT, ONNX_FLOATS},
    {"RMSNormalization", 2, infer_rms_normalization, 0, FIRST_INPUT, sw_evaluate_rms_normalization, DIRECT, ONNX_FLOATS},
    /* ONNX Runtime's optimiser writes this into the standard domain. */
    {"SimplifiedLayerNormalization", 2, infer_rms_normalization, 0, FIRST_INPUT, sw_evaluate_rms_normalization, DIRECT, ONNX_FLOATS},
    {"Softmax", 1, infer_softmax, 0, FIRST_INPUT, sw_evaluate_softmax, REHEARSES, ONNX_FLOATS},
};
/* clang-format on */

ONNX_FAMILY(sw_onnx_normalisations, rows);
