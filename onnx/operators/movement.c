/* Operators that rearrange, cut, join or repeat elements. */
#include "onnx/evaluate/evaluate.h"
#include "onnx/operators/infer.h"

void sw_infer_join(onnx_infer *in, uint32_t start, uint32_t stride) {
    const onnx_value *first = input(in, start);
    uint32_t axis = sw_infer_axis(in, sw_infer_int(in, "axis", in->opset < 4 ? 1 : NO_DEFAULT), rank_of(first));
    shape_like(in, first);
    for (uint32_t i = start + stride; i < in->step->input_count && sw_infer_same_type(in, i, start); i += stride) {
        const onnx_value *next = sw_infer_ranked(in, i, in->rank, in->rank);
        for (uint32_t a = 0; a < in->rank; a++) {
            in->dims[a] = a == axis ? sw_extent_add(in->dims[a], dim(next, a))
                                    : sw_infer_equal(in, in->dims[a], dim(next, a), "the axes that are not joined");
        }
    }
    sw_infer_output(in, 0, first->tensor.type);
}

static void infer_concat(onnx_infer *in) {
    sw_infer_join(in, 0, 1);
    for (uint32_t i = 0; i < in->step->input_count; i++) {
        sw_infer_copy_if_equal(in, i);
    }
}

static onnx_extent equal_part(onnx_infer *in, onnx_extent whole, uint32_t part, uint32_t parts) {
    if (in->opset < 18) {
        return sw_infer_divide(in, whole, parts, "the axis");
    }
    onnx_extent chunk = sw_extent_ceil_div(whole, parts);
    return sw_extent_min(chunk, sw_extent_max(sw_extent_sub(whole, times(chunk, part)), exactly(0)));
}

static void infer_split(onnx_infer *in) {
    const onnx_value *data = input(in, 0);
    uint32_t axis = sw_infer_axis(in, sw_infer_int(in, "axis", 0), rank_of(data));
    uint32_t parts = in->step->output_count;
    onnx_list lengths = sw_infer_list(in, 1, "split");
    onnx_extent whole = dim(data, axis);
    onnx_extent sum = exactly(0);
    int64_t asked = lengths.count > 0 ? lengths.count : sw_infer_int(in, "num_outputs", parts);
    REQUIRE(in, asked == parts, "it asks for %" PRId64 " parts, and has %u outputs", asked, parts);
    for (uint32_t part = 0; part < parts && in->status == SW_OK; part++) {
        onnx_extent length = lengths.count > 0 ? lengths.items[part] : equal_part(in, whole, part, parts);
        REQUIRE(in, length.most >= 0, "part %u has the length %" PRId64, part, length.most);
        shape_like(in, data);
        in->dims[axis] = is_exact(length) ? length : sw_extent_min(length, between(0, whole.most));
        sum = sw_extent_add(sum, length);
        sw_infer_output(in, part, data->tensor.type);
    }
    sw_infer_equal(in, sum, whole, "the parts and the axis");
    sw_infer_copy_if_equal(in, 0);
}

/* Where a start or an end falls in [0, length], for a positive step. */
static onnx_extent position(onnx_extent index, onnx_extent length) {
    if (index.least >= 0) {
        return sw_extent_min(index, length);
    }
    return index.most < 0 ? sw_extent_max(sw_extent_add(length, index), exactly(0)) : between(0, length.most);
}

static onnx_extent sliced(onnx_extent length, onnx_extent start, onnx_extent end, onnx_extent step) {
    if (is_exact(length) && is_exact(start) && is_exact(end) && is_exact(step)) {
        return exactly(sw_onnx_slice_span(length.most, start.most, end.most, step.most).count);
    }
    if (!is_exact(step) || step.most < 0) {
        return between(0, length.most);
    }
    onnx_extent span = sw_extent_sub(position(end, length), position(start, length));
    if (start.least >= 0) {
        span = sw_extent_min(span, sw_extent_sub(length, start));
    }
    if ((start.least >= 0 && end.least >= 0) || (start.most < 0 && end.most < 0)) {
        span = sw_extent_min(span, sw_extent_sub(end, start));
    }
    return sw_extent_ceil_div(sw_extent_max(span, exactly(0)), step.most);
}

static void infer_slice(onnx_infer *in) {
    const onnx_value *data = input(in, 0);
    onnx_list starts = sw_infer_list(in, 1, "starts");
    onnx_list ends = sw_infer_list(in, 2, "ends");
    onnx_list steps = sw_infer_list(in, 4, NULL);
    uint32_t axes[SW_MAX_RANK];
    uint32_t count = sw_infer_axes(in, 3, "axes", rank_of(data), axes);
    REQUIRE(in, starts.given && ends.given, "it is given no starts or no ends");
    REQUIRE(in,
            starts.count <= rank_of(data) && ends.count == starts.count &&
                (!steps.given || steps.count == starts.count) && (count == SW_NONE || count == starts.count),
            "starts, ends, axes and steps must be equally long, with at most one entry for each axis");
    bool forwards = true;
    shape_like(in, data);
    for (uint32_t i = 0; i < starts.count && in->status == SW_OK; i++) {
        uint32_t axis = count != SW_NONE ? axes[i] : i;
        onnx_extent step = steps.given ? steps.items[i] : exactly(1);
        if (REQUIRE(in, !is_exactly(step, 0), "a step is 0")) {
            in->dims[axis] = sliced(in->dims[axis], starts.items[i], ends.items[i], step);
        }
        forwards &= step.least > 0 || in->dims[axis].most <= 1;
    }
    sw_infer_output(in, 0, data->tensor.type);
    if (forwards) {
        sw_infer_copy_if_equal(in, 0);
    }
}

static void infer_transpose(onnx_infer *in) {
    const onnx_value *data = input(in, 0);
    uint32_t rank = rank_of(data);
    uint32_t order[SW_MAX_RANK];
    uint32_t count = sw_infer_axes(in, NO_INDEX, "perm", rank, order);
    bool moves = false;
    REQUIRE(in, count == SW_NONE || count == rank, "perm has %u entries for %u axes", count, rank);
    for (uint32_t axis = 0, latest = 0; axis < rank && in->status == SW_OK; axis++) {
        uint32_t from = count != SW_NONE ? order[axis] : rank - 1 - axis;
        if (dim(data, from).most > 1) {
            moves |= from < latest;
            latest = from;
        }
        sw_infer_push(in, dim(data, from));
    }
    sw_infer_output(in, 0, data->tensor.type);
    if (!moves && wanted(in, 0)) {
        in->step->copy_of = 0;
    }
}

static void infer_expand(onnx_infer *in) {
    sw_infer_push_lengths(in, sw_infer_list(in, 1, NULL));
    sw_infer_broadcast(in, rank_of(input(in, 0)), input(in, 0)->extents);
    sw_infer_output(in, 0, type_of(in, 0));
    sw_infer_copy_if_equal(in, 0);
}

static void infer_tile(onnx_infer *in) {
    const onnx_value *data = input(in, 0);
    if (in->opset < 6) {
        sw_infer_fail(in, SW_UNSUPPORTED, "its form before opset 6 is not sized");
    }
    sw_infer_push_lengths(in, sw_infer_list(in, 1, NULL));
    REQUIRE(in, in->rank == rank_of(data), "it has %u repeats for %u axes", in->rank, rank_of(data));
    for (uint32_t axis = 0; axis < in->rank; axis++) {
        in->dims[axis] = sw_extent_mul(in->dims[axis], dim(data, axis));
    }
    sw_infer_output(in, 0, data->tensor.type);
    sw_infer_copy_if_equal(in, 0);
}

static void infer_pad(onnx_infer *in) {
    const onnx_value *data = input(in, 0);
    onnx_list pads = sw_infer_list(in, 1, in->opset < 2 ? "paddings" : "pads");
    uint32_t axes[SW_MAX_RANK];
    uint32_t listed = sw_infer_axes(in, 3, NULL, rank_of(data), axes);
    uint32_t count = listed != SW_NONE ? listed : rank_of(data);
    bool moves = false;
    CHOICE(in, "mode", "constant", "reflect", "edge", "wrap");
    sw_infer_same_type(in, 2, 0);
    REQUIRE(in, input(in, 2)->tensor.count <= 1, "its constant has more than one element");
    REQUIRE(in, pads.count == 2 * count, "it has %u pads for %u axes", pads.count, count);
    shape_like(in, data);
    for (uint32_t i = 0; i < count && in->status == SW_OK; i++) {
        onnx_extent *length = &in->dims[listed != SW_NONE ? axes[i] : i];
        *length = sw_extent_add(*length, sw_extent_add(pads.items[i], pads.items[count + i]));
        moves |= !is_exactly(pads.items[i], 0) || !is_exactly(pads.items[count + i], 0);
    }
    sw_infer_output(in, 0, data->tensor.type);
    if (!moves) {
        sw_infer_copy_if_equal(in, 0);
    }
}

static void infer_center_crop_pad(onnx_infer *in) {
    const onnx_value *data = input(in, 0);
    onnx_list lengths = sw_infer_list(in, 1, NULL);
    uint32_t axes[SW_MAX_RANK];
    uint32_t listed = sw_infer_axes(in, NO_INDEX, "axes", rank_of(data), axes);
    REQUIRE(in, lengths.count == (listed != SW_NONE ? listed : rank_of(data)), "its shape does not match its axes");
    shape_like(in, data);
    for (uint32_t i = 0; i < lengths.count && in->status == SW_OK; i++) {
        in->dims[listed != SW_NONE ? axes[i] : i] = lengths.items[i];
    }
    sw_infer_output(in, 0, data->tensor.type);
}

static void infer_depth_to_space(onnx_infer *in) {
    const onnx_value *x = sw_infer_ranked(in, 0, 4, 4);
    int64_t block = sw_infer_positive(in, "blocksize", NO_DEFAULT);
    CHOICE(in, "mode", "DCR", "CRD");
    onnx_extent depth = sw_infer_divide(in, dim(x, 1), times(exactly(block), block).most, "the depth");
    SET_SHAPE(in, dim(x, 0), depth, times(dim(x, 2), block), times(dim(x, 3), block));
    sw_infer_output(in, 0, x->tensor.type);
}

static void infer_space_to_depth(onnx_infer *in) {
    const onnx_value *x = sw_infer_ranked(in, 0, 4, 4);
    int64_t block = sw_infer_positive(in, "blocksize", NO_DEFAULT);
    CHOICE(in, "mode", "DCR", "CRD");
    onnx_extent height = sw_infer_divide(in, dim(x, 2), block, "the height");
    SET_SHAPE(in, dim(x, 0), times(times(dim(x, 1), block), block), height,
              sw_infer_divide(in, dim(x, 3), block, "the width"));
    sw_infer_output(in, 0, x->tensor.type);
}

static void infer_reverse_sequence(onnx_infer *in) {
    const onnx_value *x = sw_infer_ranked(in, 0, 2, SW_MAX_RANK);
    int64_t batch = sw_infer_int(in, "batch_axis", 1);
    int64_t time = sw_infer_int(in, "time_axis", 0);
    REQUIRE(in, (batch == 0 && time == 1) || (batch == 1 && time == 0), "its batch and time axes must be 0 and 1");
    sw_infer_typed(in, 1, ONNX_INTEGERS);
    REQUIRE_SHAPE(in, 1, dim(x, batch));
    sw_infer_same(in);
}

static void infer_trilu(onnx_infer *in) {
    sw_infer_ranked(in, 0, 2, SW_MAX_RANK);
    sw_infer_single(in, 1, ONNX_INTEGERS);
    sw_infer_same(in);
}

/* clang-format off */
static const onnx_operator rows[] = {
    {"CenterCropPad", 2, infer_center_crop_pad, 0, NO_INPUT, sw_evaluate_center_crop_pad, DIRECT, ONNX_UNPACKED},
    {"Concat", 1, infer_concat, VARIADIC | RULE_MOVES_ALL, NO_INPUT, sw_evaluate_concat, DIRECT, ONNX_UNPACKED},
    {"DepthToSpace", 1, infer_depth_to_space, 0, NO_INPUT, sw_evaluate_depth_to_space, DIRECT, ONNX_UNPACKED},
    {"DynamicSlice", 3, infer_slice, RULE_MOVES_FIRST, NO_INPUT, sw_evaluate_slice, DIRECT, ONNX_UNPACKED},
    {"Expand", 2, infer_expand, RULE_MOVES_FIRST, NO_INPUT, sw_evaluate_expand, DIRECT, ONNX_UNPACKED},
    {"Pad", 1, infer_pad, 0, NO_INPUT, sw_evaluate_pad, DIRECT, ONNX_UNPACKED},
    {"ReverseSequence", 2, infer_reverse_sequence, 0, NO_INPUT, sw_evaluate_reverse_sequence, DIRECT, ONNX_UNPACKED},
    {"Slice", 1, infer_slice, RULE_MOVES_FIRST, NO_INPUT, sw_evaluate_slice, DIRECT, ONNX_UNPACKED},
    {"SpaceToDepth", 1, infer_space_to_depth, 0, NO_INPUT, sw_evaluate_space_to_depth, DIRECT, ONNX_UNPACKED},
    {"Split", 1, infer_split, RULE_MOVES_FIRST, NO_INPUT, sw_evaluate_split, ANY_OUTPUTS, ONNX_UNPACKED},
    {"Tile", 2, infer_tile, RULE_MOVES_FIRST, NO_INPUT, sw_evaluate_tile, DIRECT, ONNX_UNPACKED},
    {"Transpose", 1, infer_transpose, RULE_MOVES_FIRST, NO_INPUT, sw_evaluate_transpose, DIRECT, ONNX_UNPACKED},
    {"Trilu", 1, infer_trilu, 0, FIRST_INPUT, sw_evaluate_trilu, DIRECT, ONNX_UNPACKED},
    {"com.microsoft.Pad", 2, infer_pad, 0, NO_INPUT},
    {"com.microsoft.Trilu", 1, infer_trilu, 0, FIRST_INPUT},
};
/* clang-format on */

ONNX_FAMILY(sw_onnx_movement, rows);
