/* Optimisers, and the classical models and feature transforms that work on numbers. */
#include "onnx/operators/infer.h"

/* After the rate and the step come the tensors, their gradients and their states; all but the gradients are updated. */
static void update_tensors(onnx_infer *in, uint32_t groups) {
    uint32_t tensors = (in->step->input_count - 2) / groups;
    REQUIRE(in, in->step->input_count == 2 + tensors * groups, "its inputs do not make %u equal groups", groups);
    for (uint32_t i = 0; i < tensors * (groups - 1); i++) {
        uint32_t source = 2 + i + (i >= tensors ? tensors : 0);
        output_like(in, i, input(in, source), type_of(in, source));
    }
}

static void infer_one_state_optimiser(onnx_infer *in) {
    update_tensors(in, 3);
}

static void infer_adam(onnx_infer *in) {
    update_tensors(in, 4);
}

static uint32_t listed(const onnx_infer *in, const char *name) {
    const onnx_attribute *attribute = sw_onnx_attribute(in->step->attributes, name);
    return attribute != NULL ? attribute->count : 0;
}

/* An input of one axis is a single sample. */
static onnx_extent samples(onnx_infer *in) {
    return dim(sw_infer_ranked(in, 0, 1, 2), -2);
}

static void infer_tf_idf(onnx_infer *in) {
    onnx_list places = sw_infer_list(in, NO_INDEX, "ngram_indexes");
    onnx_extent last = exactly(-1);
    for (uint32_t i = 0; i < places.count; i++) {
        last = sw_extent_max(last, places.items[i]);
    }
    sw_infer_push_axes(in, input(in, 0), 0, rank_of(sw_infer_ranked(in, 0, 1, 2)) - 1);
    sw_infer_push(in, plus(last, 1));
    sw_infer_output(in, 0, ONNX_FLOAT);
}

static void infer_to_float(onnx_infer *in) {
    output_like(in, 0, input(in, 0), ONNX_FLOAT);
}

static void infer_feature_extractor(onnx_infer *in) {
    const onnx_value *x = sw_infer_ranked(in, 0, 1, SW_MAX_RANK);
    SET_SHAPE(in, exactly(1));
    if (rank_of(x) > 1) {
        sw_infer_set(in, rank_of(x) - 1, x->extents);
    }
    sw_infer_push(in, sw_infer_volume(input(in, 1), 0, rank_of(input(in, 1))));
    sw_infer_output(in, 0, x->tensor.type);
}

static void infer_label_encoder(onnx_infer *in) {
    const onnx_attribute *tensor = sw_onnx_attribute(in->step->attributes, "values_tensor");
    onnx_type type = tensor != NULL && tensor->stored != NULL ? tensor->stored->tensor.type
                     : listed(in, "values_int64s") > 0        ? ONNX_INT64
                     : listed(in, "values_floats") > 0        ? ONNX_FLOAT
                                                              : ONNX_STRING;
    output_like(in, 0, input(in, 0), type);
}

static void infer_one_hot_encoder(onnx_infer *in) {
    shape_like(in, input(in, 0));
    sw_infer_push(in, exactly(listed(in, "cats_int64s")));
    sw_infer_output(in, 0, ONNX_FLOAT);
}

static void regress(onnx_infer *in, int64_t targets, onnx_type type) {
    SET_SHAPE(in, samples(in), exactly(targets));
    sw_infer_output(in, 0, type);
}

static void infer_linear_regressor(onnx_infer *in) {
    regress(in, sw_infer_positive(in, "targets", 1), ONNX_FLOAT);
}

static void infer_svm_regressor(onnx_infer *in) {
    regress(in, 1, ONNX_FLOAT);
}

static void infer_tree_regressor(onnx_infer *in) {
    regress(in, sw_infer_positive(in, "n_targets", NO_DEFAULT), ONNX_FLOAT);
}

static void infer_tree_ensemble(onnx_infer *in) {
    regress(in, sw_infer_positive(in, "n_targets", NO_DEFAULT), type_of(in, 0));
}

static void infer_classifier(onnx_infer *in) {
    uint32_t classes = listed(in, "classlabels_ints") + listed(in, "classlabels_int64s");
    SET_SHAPE(in, samples(in));
    sw_infer_output(in, 0, classes > 0 ? ONNX_INT64 : ONNX_STRING);
    sw_infer_push(in, exactly(classes + listed(in, "classlabels_strings")));
    sw_infer_output(in, 1, ONNX_FLOAT);
}

/* clang-format off */
static const onnx_operator rows[] = {
    {"TfIdfVectorizer", 1, infer_tf_idf, 0, NO_INPUT},
    {"ai.onnx.ml.ArrayFeatureExtractor", 2, infer_feature_extractor, 0, NO_INPUT},
    {"ai.onnx.ml.Binarizer", 1, sw_infer_same, 0, FIRST_INPUT},
    {"ai.onnx.ml.Imputer", 1, sw_infer_same, 0, FIRST_INPUT},
    {"ai.onnx.ml.LabelEncoder", 1, infer_label_encoder, 0, FIRST_INPUT},
    {"ai.onnx.ml.LinearClassifier", 1, infer_classifier, CONTRACTS, NO_INPUT},
    {"ai.onnx.ml.LinearRegressor", 1, infer_linear_regressor, CONTRACTS, NO_INPUT},
    {"ai.onnx.ml.Normalizer", 1, infer_to_float, 0, FIRST_INPUT},
    {"ai.onnx.ml.OneHotEncoder", 1, infer_one_hot_encoder, 0, NO_INPUT},
    {"ai.onnx.ml.SVMRegressor", 1, infer_svm_regressor, CONTRACTS, NO_INPUT},
    {"ai.onnx.ml.Scaler", 1, infer_to_float, 0, FIRST_INPUT},
    {"ai.onnx.ml.TreeEnsemble", 1, infer_tree_ensemble, CONTRACTS, NO_INPUT},
    {"ai.onnx.ml.TreeEnsembleClassifier", 1, infer_classifier, CONTRACTS, NO_INPUT},
    {"ai.onnx.ml.TreeEnsembleRegressor", 1, infer_tree_regressor, CONTRACTS, NO_INPUT},
    {"ai.onnx.preview.training.Adagrad", 5, infer_one_state_optimiser, VARIADIC, NO_INPUT},
    {"ai.onnx.preview.training.Adam", 6, infer_adam, VARIADIC, NO_INPUT},
    {"ai.onnx.preview.training.Momentum", 5, infer_one_state_optimiser, VARIADIC, NO_INPUT},
};
/* clang-format on */

ONNX_FAMILY(sw_onnx_learning, rows);
