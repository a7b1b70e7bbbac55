/* Operators that pick or place elements by index, and those that select by value. */
#include "onnx/evaluate/evaluate.h"
#include "onnx/operators/infer.h"

static bool comes_from(const onnx_value *value, const char *op) {
    return value->producer != NULL && value->producer->op != NULL && strcmp(value->producer->op->name, op) == 0;
}

/* A sequence longer than a model's table of positions shows as a Range of indices, whose ends cost nothing to check. */
static void check_counted_indices(onnx_infer *in, onnx_extent length) {
    enum { MOST_STEPS_BACK = 8 };
    const onnx_value *indices = input(in, 1);
    for (int i = 0; i < MOST_STEPS_BACK && indices->tensor.count > 0 && indices->producer != NULL; i++) {
        const onnx_step *step = indices->producer;
        if (step->copy_of != SW_NONE && step->inputs[step->copy_of]->tensor.type == indices->tensor.type) {
            indices = step->inputs[step->copy_of];
        } else if (comes_from(indices, "Expand") || comes_from(indices, "Tile")) {
            indices = step->inputs[0];
        }
    }
    if (comes_from(indices, "Range") && lower_knows(in->program, indices) && indices->tensor.count > 0 &&
        indices->producer->inputs[0]->estimate != NULL && indices->producer->inputs[2]->estimate != NULL) {
        onnx_extent first = indices->producer->inputs[0]->estimate[0];
        onnx_extent last =
            sw_extent_add(first, times(indices->producer->inputs[2]->estimate[0], indices->tensor.count - 1));
        REQUIRE(in, SW_MAX(first.least, last.least) < length.most && SW_MIN(first.most, last.most) >= -length.most,
                "its indices run from %" PRId64 " to %" PRId64 ", outside an axis of %" PRId64, first.most, last.most,
                length.most);
    }
}

static void infer_gather(onnx_infer *in) {
    const onnx_value *data = input(in, 0);
    uint32_t axis = sw_infer_axis(in, sw_infer_int(in, "axis", 0), rank_of(data));
    sw_infer_typed(in, 1, ONNX_INTEGERS);
    check_counted_indices(in, dim(data, axis));
    sw_infer_push_axes(in, data, 0, axis);
    sw_infer_push_axes(in, input(in, 1), 0, SW_MAX_RANK);
    sw_infer_push_axes(in, data, axis + 1, SW_MAX_RANK);
    sw_infer_output(in, 0, data->tensor.type);
}

static const onnx_value *element_indices(onnx_infer *in) {
    const onnx_value *data = input(in, 0);
    const onnx_value *indices = sw_infer_ranked(in, 1, rank_of(data), rank_of(data));
    uint32_t axis = sw_infer_axis(in, sw_infer_int(in, "axis", 0), rank_of(data));
    sw_infer_typed(in, 1, ONNX_INTEGERS);
    for (uint32_t a = 0; a < rank_of(data); a++) {
        REQUIRE(in, a == axis || dim(indices, a).least <= dim(data, a).most, "axis %u of the indices is too long", a);
    }
    return indices;
}

static void infer_gather_elements(onnx_infer *in) {
    output_like(in, 0, element_indices(in), type_of(in, 0));
}

static void infer_scatter_elements(onnx_infer *in) {
    const onnx_value *indices = element_indices(in);
    CHOICE(in, "reduction", "none", "add", "mul", "max", "min", "mean");
    sw_infer_same_type(in, 2, 0);
    sw_infer_shaped(in, 2, rank_of(indices), indices->extents);
    sw_infer_same(in);
}

/* Sets the shape to that of the slices which index tuples pick. */
static void picked_slices(onnx_infer *in, int64_t batch_axes) {
    const onnx_value *data = input(in, 0);
    const onnx_value *indices = sw_infer_ranked(in, 1, 1, SW_MAX_RANK);
    onnx_extent tuple = dim(indices, -1);
    sw_infer_typed(in, 1, ONNX_INTEGERS);
    if (!REQUIRE(in, batch_axes >= 0 && batch_axes < rank_of(indices), "batch_dims is %" PRId64, batch_axes) ||
        !REQUIRE(in, is_exact(tuple) && tuple.most <= rank_of(data) - batch_axes, "an index tuple is too long")) {
        return;
    }
    sw_infer_push_axes(in, indices, 0, rank_of(indices) - 1);
    for (int64_t axis = 0; axis < batch_axes; axis++) {
        in->dims[axis] = sw_infer_equal(in, in->dims[axis], dim(data, axis), "the batch axes");
    }
    sw_infer_push_axes(in, data, (uint32_t)(batch_axes + tuple.most), SW_MAX_RANK);
}

static void infer_gather_nd(onnx_infer *in) {
    picked_slices(in, sw_infer_int(in, "batch_dims", 0));
    sw_infer_output(in, 0, type_of(in, 0));
}

static void infer_scatter_nd(onnx_infer *in) {
    picked_slices(in, 0);
    CHOICE(in, "reduction", "none", "add", "mul", "max", "min", "mean");
    sw_infer_same_type(in, 2, 0);
    sw_infer_shaped(in, 2, in->rank, in->dims);
    sw_infer_same(in);
}

static void infer_tensor_scatter(onnx_infer *in) {
    const onnx_value *cache = sw_infer_ranked(in, 0, 2, SW_MAX_RANK);
    uint32_t axis = sw_infer_axis(in, sw_infer_int(in, "axis", -2), rank_of(cache));
    CHOICE(in, "mode", "linear", "circular");
    shape_like(in, cache);
    in->dims[axis] = between(0, dim(cache, axis).most);
    sw_infer_shaped(in, 1, in->rank, in->dims);
    sw_infer_same_type(in, 1, 0);
    sw_infer_typed(in, 2, ONNX_INTEGERS);
    REQUIRE_SHAPE(in, 2, dim(cache, 0));
    sw_infer_same(in);
}

static void infer_one_hot(onnx_infer *in) {
    const onnx_value *indices = input(in, 0);
    uint32_t axis = sw_infer_axis(in, sw_infer_int(in, "axis", -1), rank_of(indices) + 1);
    onnx_extent depth = sw_infer_scalar(in, 1);
    const onnx_tensor *known = sw_infer_data(in, 1);
    REQUIRE(in, input(in, 2)->tensor.count == 2, "its values must be two");
    sw_infer_push_axes(in, indices, 0, axis);
    sw_infer_push(in, known != NULL ? exactly(sw_onnx_get_int(known, 0)) : depth);
    sw_infer_push_axes(in, indices, axis, SW_MAX_RANK);
    sw_infer_output(in, 0, type_of(in, 2));
}

static void infer_top_k(onnx_infer *in) {
    const onnx_value *x = input(in, 0);
    uint32_t axis = sw_infer_axis(in, sw_infer_int(in, "axis", -1), rank_of(x));
    onnx_extent k = in->opset < 10 ? exactly(sw_infer_int(in, "k", NO_DEFAULT)) : sw_infer_scalar(in, 1);
    REQUIRE(in, k.least <= dim(x, axis).most, "k is %" PRId64 ", more than the axis holds", k.least);
    shape_like(in, x);
    in->dims[axis] = k.most <= dim(x, axis).most ? k : between(k.least, dim(x, axis).most);
    sw_infer_output(in, 0, x->tensor.type);
    sw_infer_output(in, 1, ONNX_INT64);
}

/* How many of an input's first `most` elements are not 0: exact where their values cannot change. */
static onnx_extent count_set(onnx_infer *in, uint32_t index, int64_t most) {
    bool fixed = input(in, index)->constant || (in->program->purpose == FOR_THE_SAMPLE && !input(in, index)->bounded);
    const onnx_tensor *known =
        fixed && onnx_type_in(type_of(in, index), ONNX_NUMBERS) ? sw_infer_data(in, index) : NULL;
    most = SW_MIN(most, input(in, index)->tensor.count);
    if (known == NULL ||
        (in->status = sw_lower_spend(in->program, input(in, index), (uint64_t)most, in->error)) != SW_OK) {
        return between(0, most);
    }
    int64_t count = 0;
    for (int64_t i = 0; i < most; i++) {
        count += sw_onnx_get_real(known, i) != 0;
    }
    return exactly(count);
}

static void infer_non_zero(onnx_infer *in) {
    SET_SHAPE(in, exactly(SW_MAX(rank_of(input(in, 0)), 1)), count_set(in, 0, INT64_MAX));
    sw_infer_output(in, 0, ONNX_INT64);
}

/* Without an axis these operators work on the flattened input. Sets the shape to the input's, and answers the axis. */
static uint32_t along_axis_or_flat(onnx_infer *in) {
    const onnx_value *x = input(in, 0);
    if (!sw_infer_has(in, "axis")) {
        SET_SHAPE(in, sw_infer_volume(x, 0, rank_of(x)));
        return 0;
    }
    in->dims[0] = exactly(1);
    shape_like(in, x);
    return sw_infer_axis(in, sw_infer_int(in, "axis", 0), rank_of(x));
}

static void infer_compress(onnx_infer *in) {
    uint32_t axis = along_axis_or_flat(in);
    onnx_extent length = in->dims[axis];
    onnx_extent kept = count_set(in, 1, length.most);
    sw_infer_ranked(in, 1, 1, 1);
    in->dims[axis] = is_exact(length) ? kept : between(0, kept.most);
    sw_infer_output(in, 0, type_of(in, 0));
}

static void infer_unique(onnx_infer *in) {
    uint32_t axis = along_axis_or_flat(in);
    onnx_extent length = in->dims[axis];
    in->dims[axis] = between(SW_MIN(length.least, 1), length.most);
    sw_infer_output(in, 0, type_of(in, 0));
    SET_SHAPE(in, in->dims[axis]);
    sw_infer_output(in, 1, ONNX_INT64);
    sw_infer_output(in, 3, ONNX_INT64);
    SET_SHAPE(in, length);
    sw_infer_output(in, 2, ONNX_INT64);
}

static void infer_non_max_suppression(onnx_infer *in) {
    const onnx_value *boxes = sw_infer_ranked(in, 0, 3, 3);
    const onnx_value *scores = sw_infer_ranked(in, 1, 3, 3);
    onnx_extent each = sw_extent_min(dim(boxes, 1), given(in, 2) ? sw_infer_scalar(in, 2) : exactly(0));
    SET_SHAPE(in, between(0, times(sw_infer_volume(scores, 0, 2), SW_MAX(each.most, 0)).most), exactly(3));
    sw_infer_output(in, 0, ONNX_INT64);
}

/* clang-format off */
static const onnx_operator rows[] = {
    {"Compress", 2, infer_compress, 0, NO_INPUT},
    {"Gather", 2, infer_gather, RULE_MOVES_FIRST, NO_INPUT, sw_evaluate_gather, DIRECT, ONNX_UNPACKED},
    {"GatherElements", 2, infer_gather_elements, 0, NO_INPUT, sw_evaluate_gather_elements, DIRECT, ONNX_UNPACKED},
    {"GatherND", 2, infer_gather_nd, 0, NO_INPUT, sw_evaluate_gather_nd, DIRECT, ONNX_UNPACKED},
    {"NonMaxSuppression", 2, infer_non_max_suppression, 0, NO_INPUT},
    {"NonZero", 1, infer_non_zero, 0, NO_INPUT, sw_evaluate_non_zero, ONLY_FOLDS, ONNX_NUMBERS},
    {"OneHot", 3, infer_one_hot, 0, NO_INPUT, sw_evaluate_one_hot, DIRECT, ONNX_NUMBERS},
    {"Scatter", 3, infer_scatter_elements, 0, NO_INPUT, sw_evaluate_scatter_elements, REHEARSES, ONNX_UNPACKED},
    {"ScatterElements", 3, infer_scatter_elements, 0, NO_INPUT, sw_evaluate_scatter_elements, REHEARSES, ONNX_UNPACKED},
    {"ScatterND", 3, infer_scatter_nd, 0, NO_INPUT, sw_evaluate_scatter_nd, REHEARSES, ONNX_UNPACKED},
    {"TensorScatter", 2, infer_tensor_scatter, UPDATES_FIRST, NO_INPUT, sw_evaluate_tensor_scatter, DIRECT, ONNX_UNPACKED},
    {"TopK", 1, infer_top_k, 0, NO_INPUT, sw_evaluate_top_k, REHEARSES, ONNX_NUMBERS},
    {"Unique", 1, infer_unique, 0, NO_INPUT},
    {"com.microsoft.GatherND", 2, infer_gather_nd, 0, NO_INPUT},
};
/* clang-format on */

ONNX_FAMILY(sw_onnx_indexing, rows);
