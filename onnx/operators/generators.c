/* Operators that make a tensor from attributes, shapes or a few numbers. */
#include <math.h>

#include "onnx/evaluate/evaluate.h"
#include "onnx/operators/infer.h"

static void infer_constant(onnx_infer *in) {
    onnx_attributes attributes = in->step->attributes;
    if (!REQUIRE(in, attributes.count == 1 && in->step->input_count == 0, "it needs exactly one value")) {
        return;
    }
    const onnx_attribute *value = attributes.items;
    onnx_type type = value->kind == ONNX_ATTRIBUTE_INTS ? ONNX_INT64 : ONNX_FLOAT;
    if (value->stored != NULL) {
        type = value->stored->tensor.type;
        for (uint32_t axis = 0; axis < value->stored->tensor.rank; axis++) {
            sw_infer_push(in, exactly(value->stored->tensor.dims[axis]));
        }
    } else if (value->kind == ONNX_ATTRIBUTE_TEXTS) {
        type = ONNX_STRING;
        sw_infer_set(in, strcmp(value->name, "value_strings") == 0, &(onnx_extent){value->count, value->count});
    } else if (value->kind != ONNX_ATTRIBUTE_INTS && value->kind != ONNX_ATTRIBUTE_FLOATS) {
        sw_infer_fail(in, SW_INVALID_ARGUMENT, "attribute \"%s\" holds no value", value->name);
    } else if (value->count != 1 || strcmp(value->name, "value_ints") == 0 ||
               strcmp(value->name, "value_floats") == 0) {
        sw_infer_push(in, exactly(value->count));
    }
    sw_infer_output(in, 0, type);
    onnx_value *result = in->step->outputs[0];
    if (result != NULL) {
        result->stored = value->stored;
        result->tensor.data = (void *)value->data;
    }
}

static void infer_constant_of_shape(onnx_infer *in) {
    const onnx_attribute *value = sw_onnx_attribute(in->step->attributes, "value");
    if (REQUIRE(in, value == NULL || (value->stored != NULL && value->count == 1), "its value must be one element")) {
        sw_infer_push_lengths(in, sw_infer_list(in, 0, NULL));
        sw_infer_output(in, 0, value != NULL ? value->stored->tensor.type : ONNX_FLOAT);
    }
}

static void infer_shape(onnx_infer *in) {
    uint32_t start;
    uint32_t end;
    sw_infer_int(in, "start", 0);
    sw_infer_int(in, "end", 0);
    sw_onnx_shape_axes(in->step->attributes, rank_of(input(in, 0)), &start, &end);
    SET_SHAPE(in, exactly(end - start));
    sw_infer_output(in, 0, ONNX_INT64);
}

static void infer_size(onnx_infer *in) {
    sw_infer_output(in, 0, ONNX_INT64);
}

/* The span is taken in the tensors' own precision, as runtimes do. */
static onnx_extent real_range_length(onnx_infer *in, const onnx_tensor *const numbers[3]) {
    double span = sw_onnx_get_real(numbers[1], 0) - sw_onnx_get_real(numbers[0], 0);
    double length = ceil((numbers[0]->type == ONNX_DOUBLE ? span : (float)span) / sw_onnx_get_real(numbers[2], 0));
    bool finite = REQUIRE(in, length < 0x1p62 && length > -INFINITY, "it never ends");
    return exactly(finite && length > 0 ? (int64_t)length : 0);
}

static void infer_range(onnx_infer *in) {
    onnx_extent start = sw_infer_scalar(in, 0);
    onnx_extent limit = sw_infer_scalar(in, 1);
    onnx_extent delta = sw_infer_scalar(in, 2);
    const onnx_tensor *numbers[] = {sw_infer_data(in, 0), sw_infer_data(in, 1), sw_infer_data(in, 2)};
    onnx_extent length = ONNX_ANY_LENGTH;
    sw_infer_same_type(in, 1, 0);
    sw_infer_same_type(in, 2, 0);
    if (!REQUIRE(in, !is_exactly(delta, 0) && !is_exactly(delta, INT64_MIN), "its step is %" PRId64, delta.most)) {
        return;
    }
    if (onnx_type_in(type_of(in, 0), ONNX_REALS) && numbers[0] != NULL && numbers[1] != NULL && numbers[2] != NULL) {
        length = real_range_length(in, numbers);
    } else if (is_exact(delta)) {
        onnx_extent span = delta.most > 0 ? sw_extent_sub(limit, start) : sw_extent_sub(start, limit);
        length = sw_extent_ceil_div(sw_extent_max(span, exactly(0)), imaxabs(delta.most));
    }
    SET_SHAPE(in, length);
    sw_infer_output(in, 0, type_of(in, 0));
}

static void infer_typed_like(onnx_infer *in) {
    output_like(in, 0, input(in, 0), sw_infer_type(in, "dtype", type_of(in, 0)));
}

static void infer_eye_like(onnx_infer *in) {
    sw_infer_ranked(in, 0, 2, 2);
    infer_typed_like(in);
}

static void infer_random(onnx_infer *in) {
    sw_infer_push_lengths(in, sw_infer_list(in, NO_INDEX, "shape"));
    sw_infer_output(in, 0, sw_infer_type(in, "dtype", ONNX_FLOAT));
}

static void infer_multinomial(onnx_infer *in) {
    SET_SHAPE(in, dim(sw_infer_ranked(in, 0, 2, 2), 0), exactly(sw_infer_int(in, "sample_size", 1)));
    sw_infer_output(in, 0, sw_infer_type(in, "dtype", ONNX_INT32));
}

/* clang-format off */
static const onnx_operator rows[] = {
    {"Bernoulli", 1, infer_typed_like, RANDOM, FIRST_INPUT},
    {"Constant", 0, infer_constant, 0, NO_INPUT, NULL, GIVEN},
    {"ConstantOfShape", 1, infer_constant_of_shape, 0, NO_INPUT, sw_evaluate_constant_of_shape, DIRECT, ONNX_UNPACKED},
    {"EyeLike", 1, infer_eye_like, 0, NO_INPUT, sw_evaluate_eye_like, DIRECT, ONNX_NUMBERS},
    {"Multinomial", 1, infer_multinomial, RANDOM, NO_INPUT},
    {"RandomNormal", 0, infer_random, RANDOM, NO_INPUT},
    {"RandomNormalLike", 1, infer_typed_like, RANDOM, FIRST_INPUT},
    {"RandomUniform", 0, infer_random, RANDOM, NO_INPUT},
    {"RandomUniformLike", 1, infer_typed_like, RANDOM, FIRST_INPUT},
    {"Range", 3, infer_range, 0, NO_INPUT, sw_evaluate_range, DIRECT, ONNX_NUMBERS},
    {"Shape", 1, infer_shape, SHAPE_ONLY | RULE_SHAPE, NO_INPUT, sw_evaluate_shape, DIRECT, ONNX_SIZED},
    {"Size", 1, infer_size, SHAPE_ONLY | RULE_SIZE, NO_INPUT, sw_evaluate_size, DIRECT, ONNX_SIZED},
};
/* clang-format on */

ONNX_FAMILY(sw_onnx_generators, rows);
