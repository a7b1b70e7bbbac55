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
    {"Abs", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_abs, DIRECT, ONNX_NUMBERS},
    {"Acos", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_acos, DIRECT, ONNX_REALS},
    {"Acosh", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_acosh, DIRECT, ONNX_REALS},
    {"Add", 2, infer_arithmetic, RULE_ADD, ANY_INPUT, sw_evaluate_add, DIRECT, ONNX_NUMBERS},
    {"And", 2, infer_arithmetic, 0, ANY_INPUT, sw_evaluate_and, DIRECT, ONNX_NUMBERS},
    {"Asin", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_asin, DIRECT, ONNX_REALS},
    {"Asinh", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_asinh, DIRECT, ONNX_REALS},
    {"Atan", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_atan, DIRECT, ONNX_REALS},
    {"Atanh", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_atanh, DIRECT, ONNX_REALS},
    {"BitShift", 2, infer_arithmetic, 0, ANY_INPUT, sw_evaluate_bit_shift, REHEARSES, ONNX_INTEGERS},
    {"BitwiseAnd", 2, infer_arithmetic, 0, ANY_INPUT, sw_evaluate_bitwise_and, DIRECT, ONNX_INTEGERS},
    {"BitwiseNot", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_bitwise_not, DIRECT, ONNX_INTEGERS},
    {"BitwiseOr", 2, infer_arithmetic, 0, ANY_INPUT, sw_evaluate_bitwise_or, DIRECT, ONNX_INTEGERS},
    {"BitwiseXor", 2, infer_arithmetic, 0, ANY_INPUT, sw_evaluate_bitwise_xor, DIRECT, ONNX_INTEGERS},
    {"Cast", 1, infer_cast, RULE_CAST, FIRST_INPUT, sw_evaluate_cast, DIRECT, ONNX_CASTABLE},
    {"CastLike", 2, infer_cast_like, LIKE_SECOND | RULE_CAST, FIRST_INPUT, sw_evaluate_cast, DIRECT, ONNX_CASTABLE},
    {"Ceil", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_ceil, DIRECT, ONNX_NUMBERS},
    {"Celu", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_celu, DIRECT, ONNX_REALS},
    {"Clip", 1, infer_clip, 0, FIRST_INPUT, sw_evaluate_clip, DIRECT, ONNX_NUMBERS},
    {"Cos", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_cos, DIRECT, ONNX_REALS},
    {"Cosh", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_cosh, DIRECT, ONNX_REALS},
    {"Div", 2, infer_arithmetic, RULE_DIV, ANY_INPUT, sw_evaluate_div, DIRECT, ONNX_NUMBERS},
    {"Elu", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_elu, DIRECT, ONNX_REALS},
    {"Equal", 2, infer_comparison, RULE_EQUAL, ANY_INPUT, sw_evaluate_equal, DIRECT, ONNX_NUMBERS},
    {"Erf", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_erf, DIRECT, ONNX_NUMBERS},
    {"Exp", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_exp, DIRECT, ONNX_REALS},
    {"Expm1", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_expm1, DIRECT, ONNX_REALS},
    {"Floor", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_floor, DIRECT, ONNX_NUMBERS},
    {"GeGLU", 2, infer_arithmetic, 0, ANY_INPUT, sw_evaluate_geglu, REHEARSES, ONNX_REALS},
    {"Gelu", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_gelu, REHEARSES, ONNX_REALS},
    {"Greater", 2, infer_comparison, 0, ANY_INPUT, sw_evaluate_greater, DIRECT, ONNX_NUMBERS},
    {"GreaterOrEqual", 2, infer_comparison, 0, ANY_INPUT, sw_evaluate_greater_or_equal, DIRECT, ONNX_NUMBERS},
    {"HardSigmoid", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_hard_sigmoid, DIRECT, ONNX_REALS},
    {"HardSwish", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_hard_swish, DIRECT, ONNX_REALS},
    {"IsInf", 1, infer_test, 0, FIRST_INPUT, sw_evaluate_is_inf, DIRECT, ONNX_NUMBERS},
    {"IsNaN", 1, infer_test, 0, FIRST_INPUT, sw_evaluate_is_nan, DIRECT, ONNX_NUMBERS},
    {"LeakyRelu", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_leaky_relu, DIRECT, ONNX_REALS},
    {"Less", 2, infer_comparison, 0, ANY_INPUT, sw_evaluate_less, DIRECT, ONNX_NUMBERS},
    {"LessOrEqual", 2, infer_comparison, 0, ANY_INPUT, sw_evaluate_less_or_equal, DIRECT, ONNX_NUMBERS},
    {"Log", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_log, DIRECT, ONNX_REALS},
    {"Log1p", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_log1p, DIRECT, ONNX_REALS},
    {"Max", 1, infer_variadic, VARIADIC | RULE_MAX, ANY_INPUT, sw_evaluate_max, DIRECT, ONNX_NUMBERS},
    {"Mean", 1, infer_variadic, VARIADIC, ANY_INPUT, sw_evaluate_mean, DIRECT, ONNX_REALS},
    {"Min", 1, infer_variadic, VARIADIC | RULE_MIN, ANY_INPUT, sw_evaluate_min, DIRECT, ONNX_NUMBERS},
    {"Mish", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_mish, DIRECT, ONNX_REALS},
    {"Mod", 2, infer_arithmetic, 0, ANY_INPUT, sw_evaluate_mod, DIRECT, ONNX_NUMBERS},
    {"Mul", 2, infer_arithmetic, RULE_MUL, ANY_INPUT, sw_evaluate_mul, DIRECT, ONNX_NUMBERS},
    {"Neg", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_neg, DIRECT, ONNX_NUMBERS},
    {"Not", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_not, DIRECT, ONNX_NUMBERS},
    {"Or", 2, infer_arithmetic, 0, ANY_INPUT, sw_evaluate_or, DIRECT, ONNX_NUMBERS},
    {"PRelu", 2, infer_prelu, 0, ANY_INPUT, sw_evaluate_prelu, DIRECT, ONNX_NUMBERS},
    {"Pow", 2, infer_pow, 0, ANY_INPUT, sw_evaluate_pow, DIRECT, ONNX_NUMBERS},
    {"Reciprocal", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_reciprocal, DIRECT, ONNX_NUMBERS},
    {"Relu", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_relu, DIRECT, ONNX_NUMBERS},
    {"Round", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_round, DIRECT, ONNX_NUMBERS},
    {"Selu", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_selu, DIRECT, ONNX_REALS},
    {"Shrink", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_shrink, DIRECT, ONNX_NUMBERS},
    {"Sigmoid", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_sigmoid, DIRECT, ONNX_REALS},
    {"Sign", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_sign, DIRECT, ONNX_NUMBERS},
    {"Sin", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_sin, DIRECT, ONNX_REALS},
    {"Sinh", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_sinh, DIRECT, ONNX_REALS},
    {"Softplus", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_softplus, DIRECT, ONNX_REALS},
    {"Softsign", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_softsign, DIRECT, ONNX_REALS},
    {"Sqrt", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_sqrt, DIRECT, ONNX_NUMBERS},
    {"Sub", 2, infer_arithmetic, RULE_SUB, ANY_INPUT, sw_evaluate_sub, DIRECT, ONNX_NUMBERS},
    {"Sum", 1, infer_variadic, VARIADIC | RULE_ADD, ANY_INPUT, sw_evaluate_add, DIRECT, ONNX_NUMBERS},
    {"SwiGLU", 2, infer_arithmetic, 0, ANY_INPUT, sw_evaluate_swiglu, REHEARSES, ONNX_REALS},
    {"Swish", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_swish, DIRECT, ONNX_REALS},
    {"Tan", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_tan, DIRECT, ONNX_REALS},
    {"Tanh", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_tanh, DIRECT, ONNX_REALS},
    {"ThresholdedRelu", 1, sw_infer_same, 0, FIRST_INPUT, sw_evaluate_thresholded_relu, DIRECT, ONNX_REALS},
    {"Where", 3, infer_where, RULE_WHERE, ANY_INPUT, sw_evaluate_where, DIRECT, ONNX_UNPACKED},
    {"Xor", 2, infer_arithmetic, 0, ANY_INPUT, sw_evaluate_xor, DIRECT, ONNX_NUMBERS},
};
/* clang-format on */

ONNX_FAMILY(sw_onnx_elementwise, rows);
