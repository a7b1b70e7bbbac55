/* Operators that keep their input's bytes and change only how they are read. */
#include "onnx/evaluate/evaluate.h"
#include "onnx/operators/infer.h"

/* What is left of the input's elements for the open axis, once equal extents on both sides have cancelled. */
static onnx_extent remaining(onnx_infer *in, const onnx_value *data, uint32_t open) {
    uint64_t cancelled = 0;
    onnx_extent others = exactly(1);
    for (uint32_t axis = 0; axis < in->rank; axis++) {
        uint32_t twin = 0;
        while (twin < rank_of(data) && (cancelled >> twin & 1 || !must_equal(dim(data, twin), in->dims[axis]))) {
            twin++;
        }
        if (axis != open && twin < rank_of(data)) {
            cancelled |= (uint64_t)1 << twin;
        } else if (axis != open) {
            others = sw_extent_mul(others, in->dims[axis]);
        }
    }
    onnx_extent total = exactly(1);
    for (uint32_t axis = 0; axis < rank_of(data); axis++) {
        total = cancelled >> axis & 1 ? total : sw_extent_mul(total, dim(data, axis));
    }
    if (!is_exact(others)) {
        return others.most == INT64_MAX ? ONNX_ANY_LENGTH : between(0, total.most / SW_MAX(others.least, 1));
    }
    return REQUIRE(in, others.most > 0, "-1 is ambiguous beside a 0")
               ? sw_infer_divide(in, total, others.most, "the count of elements")
               : total;
}

/* A length that turns out to be 0 copies the input's, which matters unless the input is then empty. */
static onnx_extent or_copied(onnx_extent length, const onnx_value *data, uint32_t axis) {
    bool copies = length.least == 0 && axis < rank_of(data);
    for (uint32_t twin = 0; twin < rank_of(data); twin++) {
        copies &= !must_equal(length, dim(data, twin));
    }
    return copies ? sw_extent_either(length, dim(data, axis)) : length;
}

static void infer_reshape(onnx_infer *in) {
    const onnx_value *data = input(in, 0);
    onnx_list target = sw_infer_list(in, 1, "shape");
    bool zero_copies = sw_infer_int(in, "allowzero", 0) == 0;
    uint32_t open = SW_NONE;
    uint32_t unknown = SW_NONE;
    REQUIRE(in, target.given, "it is given no shape");
    for (uint32_t axis = 0; axis < target.count && in->status == SW_OK; axis++) {
        onnx_extent length = target.items[axis];
        if (is_exactly(length, -1)) {
            REQUIRE(in, open == SW_NONE, "its shape has -1 twice");
            open = axis;
        } else if (is_exactly(length, 0) && zero_copies) {
            REQUIRE(in, axis < rank_of(data), "its shape copies axis %u, which the input lacks", axis);
            length = dim(data, axis);
        } else if (!is_exact(length) && (length.least < 0 || length.most == INT64_MAX)) {
            length = ONNX_ANY_LENGTH;
            unknown = axis;
        } else {
            REQUIRE(in, length.least >= 0, "its shape holds %" PRId64, length.least);
            length = zero_copies ? or_copied(length, data, axis) : length;
        }
        sw_infer_push(in, length);
    }
    /* The count of elements settles one axis, whether that says -1 or depends on data. */
    open = open != SW_NONE ? open : unknown;
    if (open != SW_NONE && in->status == SW_OK) {
        in->dims[open] = remaining(in, data, open);
    }
    onnx_extent volume = exactly(1);
    for (uint32_t axis = 0; axis < in->rank; axis++) {
        volume = sw_extent_mul(volume, in->dims[axis]);
    }
    REQUIRE(in, may_equal(volume, sw_infer_volume(data, 0, rank_of(data))), "%" PRId64 " elements cannot become %s",
            data->tensor.count, sw_lower_describe(in->rank, in->dims).text);
    sw_infer_output(in, 0, data->tensor.type);
}

static void infer_flatten(onnx_infer *in) {
    const onnx_value *data = input(in, 0);
    int64_t axis = sw_infer_int(in, "axis", 1);
    uint32_t cut = axis == rank_of(data) ? rank_of(data) : sw_infer_axis(in, axis, rank_of(data));
    SET_SHAPE(in, sw_infer_volume(data, 0, cut), sw_infer_volume(data, cut, rank_of(data)));
    sw_infer_output(in, 0, data->tensor.type);
}

static void infer_squeeze(onnx_infer *in) {
    const onnx_value *data = input(in, 0);
    uint64_t axes;
    bool all = !sw_infer_axis_set(in, 1, "axes", rank_of(data), &axes) || axes == 0;
    for (uint32_t axis = 0; axis < rank_of(data); axis++) {
        bool may_be_one = may_equal(dim(data, axis), exactly(1));
        /* An open length stays: the bytes are the same either way, and later nodes are written for one rank. */
        if (all ? is_exactly(dim(data, axis), 1) : axes >> axis & 1) {
            REQUIRE(in, may_be_one, "axis %u has the length %" PRId64 ", not 1", axis, dim(data, axis).most);
        } else {
            in->program->guessed_rank |= all && may_be_one;
            sw_infer_push(in, dim(data, axis));
        }
    }
    sw_infer_output(in, 0, data->tensor.type);
}

static void infer_unsqueeze(onnx_infer *in) {
    const onnx_value *data = input(in, 0);
    uint32_t rank = rank_of(data) + sw_infer_exact_list(in, 1, "axes").count;
    uint64_t axes;
    bool listed = sw_infer_axis_set(in, 1, "axes", rank, &axes);
    REQUIRE(in, listed, "it is given no axes");
    for (uint32_t axis = 0, next = 0; axis < rank && in->status == SW_OK; axis++) {
        sw_infer_push(in, axis < SW_MAX_RANK && axes >> axis & 1 ? exactly(1) : dim(data, next++));
    }
    sw_infer_output(in, 0, data->tensor.type);
}

static void infer_dropout(onnx_infer *in) {
    sw_infer_same(in);
    sw_infer_output(in, 1, in->opset < 10 ? type_of(in, 0) : ONNX_BOOL);
    if (!given(in, 2) || (input(in, 2)->constant && is_exactly(sw_infer_scalar(in, 2), 0))) {
        sw_infer_copy_if_equal(in, 0);
    }
}

static void infer_bit_cast(onnx_infer *in) {
    onnx_type type = sw_infer_type(in, "to", ONNX_UNDEFINED);
    REQUIRE(in, sw_onnx_type_bits(type) == sw_onnx_type_bits(type_of(in, 0)), "%s and %s differ in width",
            sw_onnx_type_name(type_of(in, 0)), sw_onnx_type_name(type));
    output_like(in, 0, input(in, 0), type);
}

/* clang-format off */
static const onnx_operator rows[] = {
    {"BitCast", 1, infer_bit_cast, VIEW, NO_INPUT, sw_evaluate_copy, DIRECT, ONNX_SIZED},
    {"Dropout", 1, infer_dropout, 0, FIRST_INPUT, sw_evaluate_dropout, DIRECT, ONNX_NUMBERS},
    {"Flatten", 1, infer_flatten, VIEW | RULE_MOVES_FIRST, NO_INPUT, sw_evaluate_copy, DIRECT, ONNX_SIZED},
    {"Identity", 1, sw_infer_same, VIEW | RULE_MOVES_FIRST, NO_INPUT, sw_evaluate_copy, DIRECT, ONNX_SIZED},
    {"Reshape", 1, infer_reshape, VIEW | RULE_MOVES_FIRST, NO_INPUT, sw_evaluate_copy, DIRECT, ONNX_SIZED},
    {"Squeeze", 1, infer_squeeze, VIEW | RULE_MOVES_FIRST, NO_INPUT, sw_evaluate_copy, DIRECT, ONNX_SIZED},
    {"Unsqueeze", 1, infer_unsqueeze, VIEW | RULE_MOVES_FIRST, NO_INPUT, sw_evaluate_copy, DIRECT, ONNX_SIZED},
};
/* clang-format on */

ONNX_FAMILY(sw_onnx_views, rows);
