/* Operators that compute each element of the result from the elements at the same place, with broadcasting. */
#include "onnx/evaluate/evaluate.h"
#include "onnx/operators/infer.h"

static void broadcast_inputs(onnx_infer *in, uint32_t count) {
    REQUIRE(in, in->step->input_count == count, "it takes %u inputs", count);
    shape_like(in, input(in, 0));
    /* Before opset 7 the second input is laid along the first from `axis` on. */
    const onnx_value *second = input(in, 1);
    if (count == 2 && in->opset < 7 && sw_infer_has(in, "axis")) {
        uint32_t axis = sw_infer_axis(in, sw_infer_int(in, "axis", 0), in->rank);
        if (REQUIRE(in, axis + rank_of(second) <= in->rank, "the second input does not fit from axis %u on", axis)) {
            sw_infer_broadcasts_to(in, 1, rank_of(second), in->dims + axis);
        }
        return;
    }
    for (uint32_t i = 1; i < count; i++) {
        sw_infer_broadcast(in, rank_of(input(in, i)), input(in, i)->extents);
    }
}

static void infer_variadic(onnx_infer *in) {
    for (uint32_t i = 1; i < in->step->input_count; i++) {
        sw_infer_same_type(in, i, 0);
    }
    broadcast_inputs(in, in->step->input_count);
    sw_infer_output(in, 0, type_of(in, 0));
}

static void infer_pow(onnx_infer *in) {
    broadcast_inputs(in, 2);
    sw_infer_output(in, 0, type_of(in, 0));
}

static void infer_arithmetic(onnx_infer *in) {
    sw_infer_same_type(in, 1, 0);
    infer_pow(in);
}

static void infer_comparison(onnx_infer *in) {
    sw_infer_same_type(in, 1, 0);
    broadcast_inputs(in, 2);
    sw_infer_output(in, 0, ONNX_BOOL);
}

static void infer_test(onnx_infer *in) {
    output_like(in, 0, input(in, 0), ONNX_BOOL);
}

static void infer_prelu(onnx_infer *in) {
    const onnx_value *x = input(in, 0);
    const onnx_value *slope = input(in, 1);
    bool per_channel = in->opset < 7 && rank_of(slope) == 1 && may_equal(dim(slope, 0), dim(x, 1));
    sw_infer_same_type(in, 1, 0);
    if (!per_channel) {
        sw_infer_broadcasts_to(in, 1, rank_of(x), x->extents);
    }
    sw_infer_same(in);
}

static void infer_where(onnx_infer *in) {
    sw_infer_typed(in, 0, ONNX_BIT(ONNX_BOOL));
    sw_infer_same_type(in, 2, 1);
    broadcast_inputs(in, 3);
    sw_infer_output(in, 0, type_of(in, 1));
}

static void infer_clip(onnx_infer *in) {
    sw_infer_single(in, 1, ONNX_BIT(type_of(in, 0)));
    sw_infer_single(in, 2, ONNX_BIT(type_of(in, 0)));
    sw_infer_same(in);
}

static void cast_to(onnx_infer *in, onnx_type type) {
    output_like(in, 0, input(in, 0), type);
    sw_infer_copy_if_equal(in, 0);
}

static void infer_cast(onnx_infer *in) {
    /* The first opsets spell the type out. */
    const char *spelt = sw_onnx_text(in->step->attributes, "to", NULL);
    for (onnx_type type = ONNX_FLOAT; spelt != NULL && type < ONNX_TYPE_COUNT; type++) {
        if (strcasecmp(spelt, sw_onnx_type_name(type)) == 0) {
            cast_to(in, type);
            return;
        }
    }
    cast_to(in, sw_infer_type(in, "to", ONNX_UNDEFINED));
}

static void infer_cast_like(onnx_infer *in) {
    cast_to(in, type_of(in, 1));
}

/* clang-format off */
static const onnx_operator rows[] = {
    {"Abs", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_abs},
    {"Acos", 1, sw_infer_same, 0, FIRST_INPUT},
    {"Acosh", 1, sw_infer_same, 0, FIRST_INPUT},
    {"Add", 2, infer_arithmetic, RULE_ADD, ANY_INPUT, sw_evaluate_add},
    {"And", 2, infer_arithmetic, 0, ANY_INPUT, sw_evaluate_and},
    {"Asin", 1, sw_infer_same, 0, FIRST_INPUT},
    {"Asinh", 1, sw_infer_same, 0, FIRST_INPUT},
    {"Atan", 1, sw_infer_same, 0, FIRST_INPUT},
    {"Atanh", 1, sw_infer_same, 0, FIRST_INPUT},
    {"BitShift", 2, infer_arithmetic, 0, ANY_INPUT},
    {"BitwiseAnd", 2, infer_arithmetic, 0, ANY_INPUT},
    {"BitwiseNot", 1, sw_infer_same, 0, FIRST_INPUT},
    {"BitwiseOr", 2, infer_arithmetic, 0, ANY_INPUT},
    {"BitwiseXor", 2, infer_arithmetic, 0, ANY_INPUT},
    {"Cast", 1, infer_cast, RULE_CAST, FIRST_INPUT, sw_evaluate_cast},
    {"CastLike", 2, infer_cast_like, LIKE_SECOND | RULE_CAST, FIRST_INPUT, sw_evaluate_cast},
    {"Ceil", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_ceil},
    {"Celu", 1, sw_infer_same, 0, FIRST_INPUT},
    {"Clip", 1, infer_clip, 0, FIRST_INPUT, sw_evaluate_clip},
    {"Cos", 1, sw_infer_same, 0, FIRST_INPUT},
    {"Cosh", 1, sw_infer_same, 0, FIRST_INPUT},
    {"Div", 2, infer_arithmetic, RULE_DIV, ANY_INPUT, sw_evaluate_div},
    {"Elu", 1, sw_infer_same, 0, FIRST_INPUT},
    {"Equal", 2, infer_comparison, RULE_EQUAL, ANY_INPUT, sw_evaluate_equal},
    {"Erf", 1, sw_infer_same, 0, FIRST_INPUT},
    {"Exp", 1, sw_infer_same, 0, FIRST_INPUT},
    {"Expm1", 1, sw_infer_same, 0, FIRST_INPUT},
    {"Floor", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_floor},
    {"GeGLU", 2, infer_arithmetic, 0, ANY_INPUT},
    {"Gelu", 1, sw_infer_same, 0, FIRST_INPUT},
    {"Greater", 2, infer_comparison, 0, ANY_INPUT, sw_evaluate_greater},
    {"GreaterOrEqual", 2, infer_comparison, 0, ANY_INPUT, sw_evaluate_greater_or_equal},
    {"HardSigmoid", 1, sw_infer_same, 0, FIRST_INPUT},
    {"HardSwish", 1, sw_infer_same, 0, FIRST_INPUT},
    {"IsInf", 1, infer_test, 0, FIRST_INPUT},
    {"IsNaN", 1, infer_test, 0, FIRST_INPUT},
    {"LeakyRelu", 1, sw_infer_same, 0, FIRST_INPUT},
    {"Less", 2, infer_comparison, 0, ANY_INPUT, sw_evaluate_less},
    {"LessOrEqual", 2, infer_comparison, 0, ANY_INPUT, sw_evaluate_less_or_equal},
    {"Log", 1, sw_infer_same, 0, FIRST_INPUT},
    {"Log1p", 1, sw_infer_same, 0, FIRST_INPUT},
    {"Max", 1, infer_variadic, VARIADIC | RULE_MAX, ANY_INPUT, sw_evaluate_max},
    {"Mean", 1, infer_variadic, VARIADIC, ANY_INPUT},
    {"Min", 1, infer_variadic, VARIADIC | RULE_MIN, ANY_INPUT, sw_evaluate_min},
    {"Mish", 1, sw_infer_same, 0, FIRST_INPUT},
    {"Mod", 2, infer_arithmetic, 0, ANY_INPUT, sw_evaluate_mod},
    {"Mul", 2, infer_arithmetic, RULE_MUL, ANY_INPUT, sw_evaluate_mul},
    {"Neg", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_neg},
    {"Not", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_not},
    {"Or", 2, infer_arithmetic, 0, ANY_INPUT, sw_evaluate_or},
    {"PRelu", 2, infer_prelu, 0, ANY_INPUT},
    {"Pow", 2, infer_pow, 0, ANY_INPUT, sw_evaluate_pow},
    {"Reciprocal", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_reciprocal},
    {"Relu", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_relu},
    {"Round", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_round},
    {"Selu", 1, sw_infer_same, 0, FIRST_INPUT},
    {"Shrink", 1, sw_infer_same, 0, FIRST_INPUT},
    {"Sigmoid", 1, sw_infer_same, 0, FIRST_INPUT},
    {"Sign", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_sign},
    {"Sin", 1, sw_infer_same, 0, FIRST_INPUT},
    {"Sinh", 1, sw_infer_same, 0, FIRST_INPUT},
    {"Softplus", 1, sw_infer_same, 0, FIRST_INPUT},
    {"Softsign", 1, sw_infer_same, 0, FIRST_INPUT},
    {"Sqrt", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_sqrt},
    {"Sub", 2, infer_arithmetic, RULE_SUB, ANY_INPUT, sw_evaluate_sub},
    {"Sum", 1, infer_variadic, VARIADIC | RULE_ADD, ANY_INPUT, sw_evaluate_add},
    {"SwiGLU", 2, infer_arithmetic, 0, ANY_INPUT},
    {"Swish", 1, sw_infer_same, 0, FIRST_INPUT},
    {"Tan", 1, sw_infer_same, 0, FIRST_INPUT},
    {"Tanh", 1, sw_infer_same, 0, FIRST_INPUT},
    {"ThresholdedRelu", 1, sw_infer_same, 0, FIRST_INPUT},
    {"Where", 3, infer_where, RULE_WHERE, ANY_INPUT, sw_evaluate_where},
    {"Xor", 2, infer_arithmetic, 0, ANY_INPUT, sw_evaluate_xor},
};
/* clang-format on */

ONNX_FAMILY(sw_onnx_elementwise, rows);
