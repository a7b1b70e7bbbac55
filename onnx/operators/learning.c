/* Optimisers, and the classical models and feature transforms. */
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
    onnx_type type = tensor != NULL && tensor->stored != NULL         ? tensor->stored->tensor.type
                     : in->opset < 2 && type_of(in, 0) == ONNX_STRING ? ONNX_INT64
                     : listed(in, "values_int64s") > 0                ? ONNX_INT64
                     : listed(in, "values_floats") > 0                ? ONNX_FLOAT
                                                                      : ONNX_STRING;
    output_like(in, 0, input(in, 0), type);
}

static void infer_one_hot_encoder(onnx_infer *in) {
    shape_like(in, input(in, 0));
    sw_infer_push(in, exactly((int64_t)listed(in, "cats_int64s") + listed(in, "cats_strings")));
    sw_infer_output(in, 0, ONNX_FLOAT);
}

static void infer_category_mapper(onnx_infer *in) {
    output_like(in, 0, input(in, 0), type_of(in, 0) == ONNX_STRING ? ONNX_INT64 : ONNX_STRING);
}

/* Each input is cut or padded to its entry of the attribute. */
static void infer_feature_vectorizer(onnx_infer *in) {
    onnx_list widths = sw_infer_list(in, NO_INDEX, "inputdimensions");
    const onnx_value *first = sw_infer_ranked(in, 0, 1, SW_MAX_RANK);
    onnx_extent width = exactly(0);
    REQUIRE_VALID(in, widths.count == in->step->input_count,
                  "attribute \"inputdimensions\" needs an entry for each input");
    for (uint32_t i = 0; i < widths.count; i++) {
        width = sw_extent_add(width, widths.items[i]);
    }
    SET_SHAPE(in, rank_of(first) > 1 ? dim(first, 0) : exactly(1), width);
    sw_infer_output(in, 0, ONNX_FLOAT);
}

static void infer_distances(onnx_infer *in) {
    const onnx_value *a = sw_infer_ranked(in, 0, 2, 2);
    const onnx_value *b = sw_infer_ranked(in, 1, 2, 2);
    sw_infer_equal(in, dim(a, 1), dim(b, 1), "the counts of features");
    SET_SHAPE(in, dim(a, 0), dim(b, 0));
    sw_infer_output(in, 0, a->tensor.type);
}

static void infer_hash(onnx_infer *in) {
    output_like(in, 0, input(in, 0), sw_infer_int(in, "positive", 1) != 0 ? ONNX_UINT32 : ONNX_INT32);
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

static int64_t count_classes(const onnx_infer *in) {
    uint32_t named = listed(in, "classlabels_strings");
    return named > 0 ? named : (int64_t)listed(in, "classlabels_ints") + listed(in, "classlabels_int64s");
}

static void classify(onnx_infer *in, int64_t scores) {
    REQUIRE_VALID(in, count_classes(in) > 0, "it lists no class labels");
    SET_SHAPE(in, samples(in));
    sw_infer_output(in, 0, listed(in, "classlabels_strings") > 0 ? ONNX_STRING : ONNX_INT64);
    sw_infer_push(in, exactly(scores));
    sw_infer_output(in, 1, ONNX_FLOAT);
}

static void infer_tree_classifier(onnx_infer *in) {
    classify(in, count_classes(in));
}

/* One score for each intercept, but a single one between two classes is given for both. */
static void infer_linear_classifier(onnx_infer *in) {
    int64_t rows = listed(in, "intercepts");
    classify(in, rows == 0 || (rows == 1 && count_classes(in) == 2) ? count_classes(in) : rows);
}

/* Support vectors with no probabilities give a score for each pair of classes, and two for a single pair. */
static void infer_svm_classifier(onnx_infer *in) {
    onnx_list vectors = sw_infer_list(in, NO_INDEX, "vectors_per_class");
    bool by_pairs = false;
    for (uint32_t i = 0; listed(in, "prob_a") == 0 && i < vectors.count; i++) {
        by_pairs |= vectors.items[i].most > 0;
    }
    int64_t classes = count_classes(in);
    classify(in, !by_pairs ? classes : classes > 2 ? classes * (classes - 1) / 2 : 2);
}

/* Its task keeps the scores live until the maps are made. */
static sw_status expand_zip_map(onnx_expansion *at) {
    onnx_value *scores = at->inputs[0];
    if (scores->form != ONNX_FORM_TENSOR || scores->tensor.rank < 1 || scores->tensor.rank > 2) {
        return sw_fail(at->error, SW_INVALID_ARGUMENT, "\"%s\" must be a tensor of 1 or 2 axes", scores->name);
    }
    onnx_step *step;
    SW_TRY(sw_lower_step(at, 1, 0, &step));
    step->inputs[0] = scores;
    return sw_lower_map(at->program, at->node->outputs[0].name, ONNX_FLOAT, &at->outputs[0], at->error);
}

/* A task that makes one row of a map's values. */
static sw_status unzip(onnx_expansion *at, onnx_type type, onnx_extent width) {
    if (at->inputs[0]->form != ONNX_FORM_MAP || width.most < 0) {
        return sw_fail(at->error, SW_INVALID_ARGUMENT, "it needs a map, and a length that is not negative");
    }
    onnx_value *row;
    SW_TRY(sw_lower_task(at, NULL, 0, type, 2, (onnx_extent[]){exactly(1), width}, &row));
    sw_lower_adopt(at, 0, row, 0);
    return SW_OK;
}

static sw_status expand_dict_vectorizer(onnx_expansion *at) {
    const onnx_attribute *words = sw_onnx_attribute(at->attributes, "string_vocabulary");
    const onnx_attribute *numbers = sw_onnx_attribute(at->attributes, "int64_vocabulary");
    uint32_t width = SW_MAX(words != NULL ? words->count : 0, numbers != NULL ? numbers->count : 0);
    return unzip(at, at->inputs[0]->tensor.type, exactly(width));
}

static sw_status expand_cast_map(onnx_expansion *at) {
    const char *to = sw_onnx_text(at->attributes, "cast_to", "TO_FLOAT");
    onnx_type type = strcmp(to, "TO_INT64") == 0 ? ONNX_INT64 : strcmp(to, "TO_STRING") == 0 ? ONNX_STRING : ONNX_FLOAT;
    if (strcmp(sw_onnx_text(at->attributes, "map_form", "DENSE"), "SPARSE") == 0) {
        return unzip(at, type, exactly(sw_onnx_int(at->attributes, "max_map", 1)));
    }
    int64_t bound = sw_lower_bound(at->program, at->node);
    return bound != INT64_MAX ? unzip(at, type, between(0, bound))
                              : sw_lower_ask(at->program, at->node, "the length of the map", NULL, at->error);
}

/* clang-format off */
static const onnx_operator rows[] = {
    {"TfIdfVectorizer", 1, infer_tf_idf, 0, NO_INPUT},
    {"ai.onnx.ml.ArrayFeatureExtractor", 2, infer_feature_extractor, 0, NO_INPUT},
    {"ai.onnx.ml.Binarizer", 1, sw_infer_same, 0, FIRST_INPUT},
    {"ai.onnx.ml.CastMap", 1, .expand = expand_cast_map},
    {"ai.onnx.ml.CategoryMapper", 1, infer_category_mapper, 0, NO_INPUT},
    {"ai.onnx.ml.DictVectorizer", 1, .expand = expand_dict_vectorizer},
    {"ai.onnx.ml.FeatureVectorizer", 1, infer_feature_vectorizer, VARIADIC, NO_INPUT},
    {"ai.onnx.ml.Imputer", 1, sw_infer_same, 0, FIRST_INPUT},
    {"ai.onnx.ml.LabelEncoder", 1, infer_label_encoder, 0, FIRST_INPUT},
    {"ai.onnx.ml.LinearClassifier", 1, infer_linear_classifier, CONTRACTS, NO_INPUT},
    {"ai.onnx.ml.LinearRegressor", 1, infer_linear_regressor, CONTRACTS, NO_INPUT},
    {"ai.onnx.ml.Normalizer", 1, infer_to_float, 0, FIRST_INPUT},
    {"ai.onnx.ml.OneHotEncoder", 1, infer_one_hot_encoder, 0, NO_INPUT},
    {"ai.onnx.ml.SVMClassifier", 1, infer_svm_classifier, CONTRACTS, NO_INPUT},
    {"ai.onnx.ml.SVMRegressor", 1, infer_svm_regressor, CONTRACTS, NO_INPUT},
    {"ai.onnx.ml.Scaler", 1, infer_to_float, 0, FIRST_INPUT},
    {"ai.onnx.ml.TreeEnsemble", 1, infer_tree_ensemble, CONTRACTS, NO_INPUT},
    {"ai.onnx.ml.TreeEnsembleClassifier", 1, infer_tree_classifier, CONTRACTS, NO_INPUT},
    {"ai.onnx.ml.TreeEnsembleRegressor", 1, infer_tree_regressor, CONTRACTS, NO_INPUT},
    {"ai.onnx.ml.ZipMap", 1, .expand = expand_zip_map},
    {"ai.onnx.preview.training.Adagrad", 5, infer_one_state_optimiser, VARIADIC, NO_INPUT},
    {"ai.onnx.preview.training.Adam", 6, infer_adam, VARIADIC, NO_INPUT},
    {"ai.onnx.preview.training.Momentum", 5, infer_one_state_optimiser, VARIADIC, NO_INPUT},
    {"com.microsoft.CDist", 2, infer_distances, CONTRACTS, NO_INPUT},
    {"com.microsoft.MurmurHash3", 1, infer_hash, 0, FIRST_INPUT},
};
/* clang-format on */

ONNX_FAMILY(sw_onnx_learning, rows);
