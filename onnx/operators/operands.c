/* Reads and checks a step's inputs and attributes for `infer` functions. */
#include "onnx/operators/infer.h"

const onnx_value *sw_infer_ranked(onnx_infer *in, uint32_t index, uint32_t least, uint32_t most) {
    const onnx_value *value = input(in, index);
    uint32_t rank = rank_of(value);
    REQUIRE_VALID(in, given(in, index), "input %u is missing", index);
    REQUIRE(in, rank >= least && rank <= most, "input %u (\"%s\") has %u axes, and needs %s%u", index, value->name,
            rank,
            least == most  ? ""
            : rank < least ? "at least "
                           : "at most ",
            rank < least ? least : most);
    return value;
}

bool sw_infer_typed(onnx_infer *in, uint32_t index, uint32_t types) {
    return REQUIRE_VALID(in, !given(in, index) || onnx_type_in(type_of(in, index), types),
                         "input %u (\"%s\") cannot be %s", index, input(in, index)->name,
                         sw_onnx_type_name(type_of(in, index)));
}

bool sw_infer_single(onnx_infer *in, uint32_t index, uint32_t types) {
    return sw_infer_typed(in, index, types) &&
           REQUIRE(in, input(in, index)->tensor.count == 1, "input %u (\"%s\") must hold one element", index,
                   input(in, index)->name);
}

bool sw_infer_same_type(onnx_infer *in, uint32_t index, uint32_t like) {
    return REQUIRE_VALID(in, !given(in, index) || type_of(in, index) == type_of(in, like),
                         "input %u (\"%s\") is %s, and input %u is %s", index, input(in, index)->name,
                         sw_onnx_type_name(type_of(in, index)), like, sw_onnx_type_name(type_of(in, like)));
}

static bool fits(onnx_infer *in, uint32_t index, uint32_t rank, const onnx_extent *extents, bool broadcast) {
    const onnx_value *value = input(in, index);
    bool fitting = broadcast ? rank_of(value) <= rank : rank_of(value) == rank;
    for (uint32_t back = 1; fitting && back <= rank_of(value); back++) {
        onnx_extent extent = dim(value, -(int64_t)back);
        fitting = may_equal(extent, extents[rank - back]) || (broadcast && may_equal(extent, exactly(1)));
    }
    return REQUIRE(in, fitting || !given(in, index), "input %u (\"%s\") is %s, and must %s %s", index, value->name,
                   DESCRIBE(value), broadcast ? "broadcast to" : "be", sw_lower_describe(rank, extents).text);
}

bool sw_infer_shaped(onnx_infer *in, uint32_t index, uint32_t rank, const onnx_extent *extents) {
    return fits(in, index, rank, extents, false);
}

bool sw_infer_broadcasts_to(onnx_infer *in, uint32_t index, uint32_t rank, const onnx_extent *extents) {
    return fits(in, index, rank, extents, true);
}

bool sw_infer_has(const onnx_infer *in, const char *name) {
    return sw_onnx_attribute(in->step->attributes, name) != NULL;
}

int64_t sw_infer_int(onnx_infer *in, const char *name, int64_t fallback) {
    const onnx_attribute *found = sw_onnx_attribute(in->step->attributes, name);
    if (found == NULL) {
        return REQUIRE_VALID(in, fallback != NO_DEFAULT, "attribute \"%s\" is missing", name) ? fallback : 0;
    }
    bool usable = REQUIRE_VALID(in, found->kind == ONNX_ATTRIBUTE_INTS && found->count == 1,
                                "attribute \"%s\" must be one integer", name);
    return usable ? *(const int64_t *)found->data : 0;
}

int64_t sw_infer_positive(onnx_infer *in, const char *name, int64_t fallback) {
    int64_t value = sw_infer_int(in, name, fallback);
    return REQUIRE_VALID(in, value > 0, "attribute \"%s\" is %" PRId64 ", and must be above 0", name, value) ? value
                                                                                                             : 1;
}

onnx_type sw_infer_type(onnx_infer *in, const char *name, onnx_type fallback) {
    int64_t number = sw_infer_int(in, name, fallback != ONNX_UNDEFINED ? 0 : NO_DEFAULT);
    onnx_type type = number != 0 ? onnx_type_of(number) : fallback;
    if (type == ONNX_UNDEFINED) {
        sw_infer_fail(in, SW_UNSUPPORTED, "attribute \"%s\" names the unknown element type %" PRId64, name, number);
    }
    return type;
}

uint32_t sw_infer_choice(onnx_infer *in, const char *name, const char *const *choices) {
    const char *text = sw_onnx_text(in->step->attributes, name, sw_infer_has(in, name) ? NULL : choices[0]);
    for (uint32_t i = 0; text != NULL && choices[i] != NULL; i++) {
        if (strcmp(text, choices[i]) == 0) {
            return i;
        }
    }
    REQUIRE_VALID(in, text != NULL, "attribute \"%s\" must be text", name);
    REQUIRE_VALID(in, text == NULL || text[0] == '\0', "attribute \"%s\" cannot be \"%.64s\"", name, text);
    return 0;
}

uint32_t sw_infer_axis(onnx_infer *in, int64_t axis, uint32_t rank) {
    bool valid =
        REQUIRE(in, axis >= -(int64_t)rank && axis < rank, "axis %" PRId64 " is out of range for %u axes", axis, rank);
    return valid ? (uint32_t)(axis < 0 ? axis + rank : axis) : 0;
}

static onnx_list attribute_list(onnx_infer *in, const char *name) {
    const onnx_attribute *found = name != NULL ? sw_onnx_attribute(in->step->attributes, name) : NULL;
    if (found == NULL ||
        !REQUIRE_VALID(in, found->kind == ONNX_ATTRIBUTE_INTS, "attribute \"%s\" must be a list of integers", name)) {
        return (onnx_list){0};
    }
    /* A function's attributes are read again for each call. */
    if (found->count > 2 * SW_MAX_RANK && (in->program->listed_numbers += found->count) > SW_MAX_ONNX_OPERANDS) {
        sw_infer_fail(in, SW_LIMIT_EXCEEDED, "long attributes list more than %u numbers in all (SW_MAX_ONNX_OPERANDS)",
                      SW_MAX_ONNX_OPERANDS);
        return (onnx_list){0};
    }
    onnx_extent *items;
    if (!SW_NEW(&in->scratch, items, found->count)) {
        in->status = sw_fail_memory(in->error);
        return (onnx_list){0};
    }
    for (uint32_t i = 0; i < found->count; i++) {
        items[i] = exactly(((const int64_t *)found->data)[i]);
    }
    return (onnx_list){items, found->count, true};
}

onnx_list sw_infer_list(onnx_infer *in, uint32_t index, const char *attribute) {
    if (!given(in, index)) {
        return attribute_list(in, attribute);
    }
    onnx_value *value = in->step->inputs[index];
    if (value->bounded) {
        sw_infer_fail(in, SW_UNSUPPORTED, "how many elements \"%s\" has depends on data", value->name);
    }
    if (value->tensor.count > SW_MAX_ONNX_NODES) {
        sw_infer_fail(in, SW_LIMIT_EXCEEDED, "\"%s\" lists more than %u numbers (SW_MAX_ONNX_NODES)", value->name,
                      SW_MAX_ONNX_NODES);
    }
    if (!sw_infer_typed(in, index, ONNX_NUMBERS) ||
        (in->status = sw_lower_estimate(in->program, value, in->error)) != SW_OK) {
        return (onnx_list){0};
    }
    in->unknown = value->obstacle != NULL ? value : in->unknown;
    return (onnx_list){lower_estimate_of(in->program, value), (uint32_t)value->tensor.count, true};
}

onnx_list sw_infer_exact_list(onnx_infer *in, uint32_t index, const char *attribute) {
    /* No bound can stand in for these. */
    bool blind = in->program->blind;
    in->program->blind = false;
    onnx_list list = sw_infer_list(in, index, attribute);
    in->program->blind = blind;
    if (list.count > SW_MAX_RANK) {
        sw_infer_fail(in, SW_LIMIT_EXCEEDED, "it lists more than %u axes (SW_MAX_RANK)", SW_MAX_RANK);
        return (onnx_list){0};
    }
    for (uint32_t i = 0; i < list.count; i++) {
        if (!is_exact(list.items[i])) {
            onnx_value *value = in->step->inputs[index];
            /* Computing it fails, and says what is missing. */
            in->status = value->obstacle != NULL ? sw_onnx_compute(in->program, value, in->error) : SW_OK;
            REQUIRE_VALID(in, false, "input %u must hold whole numbers that do not depend on data", index);
            return (onnx_list){0};
        }
    }
    return list;
}

uint32_t sw_infer_axes(onnx_infer *in, uint32_t index, const char *attribute, uint32_t rank,
                       uint32_t out_axes[SW_MAX_RANK]) {
    onnx_list list = sw_infer_exact_list(in, index, attribute);
    uint64_t seen = 0;
    for (uint32_t i = 0; i < list.count; i++) {
        uint32_t axis = sw_infer_axis(in, list.items[i].most, SW_MIN(rank, SW_MAX_RANK));
        if (!REQUIRE(in, (seen >> axis & 1) == 0, "axis %u is named twice", axis)) {
            return 0;
        }
        seen |= (uint64_t)1 << axis;
        out_axes[i] = axis;
    }
    return list.given ? list.count : SW_NONE;
}

bool sw_infer_axis_set(onnx_infer *in, uint32_t index, const char *attribute, uint32_t rank, uint64_t *out_axes) {
    uint32_t axes[SW_MAX_RANK];
    uint32_t count = sw_infer_axes(in, index, attribute, rank, axes);
    *out_axes = 0;
    for (uint32_t i = 0; count != SW_NONE && i < count; i++) {
        *out_axes |= (uint64_t)1 << axes[i];
    }
    return count != SW_NONE;
}

onnx_extent sw_infer_scalar(onnx_infer *in, uint32_t index) {
    onnx_extent extent = exactly(1);
    if (REQUIRE_VALID(in, given(in, index), "input %u is missing", index)) {
        onnx_value *value = in->step->inputs[index];
        in->status = sw_lower_scalar(in->program, value, &extent, in->error);
        in->unknown = value->obstacle != NULL ? value : in->unknown;
    }
    return extent;
}

const onnx_tensor *sw_infer_data(onnx_infer *in, uint32_t index) {
    if (!given(in, index) || !sw_infer_typed(in, index, ONNX_NUMBERS)) {
        return NULL;
    }
    onnx_value *value = in->step->inputs[index];
    bool known = sw_lower_knows_operand(in->program, value);
    in->program->withheld |= !known && value->reliance != RELIES_ON_NOTHING;
    in->status = known ? sw_lower_compute_known(in->program, value, &known, in->error) : SW_OK;
    in->unknown = known ? in->unknown : value;
    return known ? &value->tensor : NULL;
}
