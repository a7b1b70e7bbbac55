/* Convolution and pooling: a window that slides over the axes after the first two. */
#include "onnx/evaluate/evaluate.h"
#include "onnx/operators/infer.h"

enum { PAD_AS_LISTED, PAD_NONE, PAD_SAME_UPPER, PAD_SAME_LOWER };

/* Runtimes round a pool's count towards zero, so a window that overhangs by less than a stride still gives one. */
typedef enum rounding { ROUND_DOWN, ROUND_TO_ZERO, ROUND_UP } rounding;

typedef struct window {
    uint32_t axes;
    uint32_t padding;
    int64_t kernel[SW_MAX_RANK];
    int64_t strides[SW_MAX_RANK];
    int64_t dilations[SW_MAX_RANK];
    int64_t pads[2 * SW_MAX_RANK];
} window;

/* A list that is left out, or empty, is all `least`. */
static bool read_list(onnx_infer *in, const char *name, uint32_t count, int64_t least, int64_t *out_items) {
    onnx_list list = sw_infer_list(in, NO_INDEX, name);
    bool listed = list.count > 0 &&
                  REQUIRE(in, list.count == count, "attribute \"%s\" has %u entries, not %u", name, list.count, count);
    for (uint32_t i = 0; i < count; i++) {
        int64_t item = listed ? list.items[i].most : least;
        bool valid = REQUIRE(in, item >= least && item <= INT32_MAX, "attribute \"%s\" holds %" PRId64, name, item);
        out_items[i] = valid ? item : least;
    }
    return listed;
}

/* The kernel comes from `weights`, unless that is NULL. */
static void read_window(onnx_infer *in, uint32_t axes, const onnx_value *weights, window *out) {
    out->axes = axes;
    out->padding = CHOICE(in, "auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER");
    bool listed = read_list(in, "kernel_shape", axes, 1, out->kernel);
    for (uint32_t i = 0; weights != NULL && i < axes; i++) {
        onnx_extent side = dim(weights, 2 + i);
        REQUIRE(in, is_exact(side) && side.most > 0 && (!listed || side.most == out->kernel[i]),
                "its weights do not match its kernel");
        out->kernel[i] = side.most;
    }
    read_list(in, "strides", axes, 1, out->strides);
    read_list(in, "dilations", axes, 1, out->dilations);
    read_list(in, "pads", 2 * axes, 0, out->pads);
    if (out->padding != PAD_AS_LISTED) {
        memset(out->pads, 0, sizeof out->pads);
    }
}

static uint32_t spatial_axes(onnx_infer *in, uint32_t index) {
    return SW_MAX(rank_of(sw_infer_ranked(in, index, 3, SW_MAX_RANK)), 2) - 2;
}

/* How far the window's last element lies from its first, less the padding on both sides. */
static onnx_extent overhang(const window *w, uint32_t axis) {
    return plus(times(exactly(w->kernel[axis] - 1), w->dilations[axis]), -w->pads[axis] - w->pads[w->axes + axis]);
}

static onnx_extent slide(onnx_infer *in, const window *w, uint32_t axis, onnx_extent length, rounding rule) {
    int64_t stride = w->strides[axis];
    if (w->padding >= PAD_SAME_UPPER) {
        return sw_extent_ceil_div(length, stride);
    }
    onnx_extent room = plus(sw_extent_sub(length, overhang(w, axis)), -1);
    bool round_up = rule == ROUND_UP;
    if (rule == ROUND_TO_ZERO && length.most > 0 && room.most < 0 && room.most > -stride) {
        return between(is_exact(length), 1);
    }
    onnx_extent count = plus(round_up ? sw_extent_ceil_div(room, stride) : sw_extent_floor_div(room, stride), 1);
    /* Rounding up must not add a window that starts in the padding at the end. */
    if (round_up) {
        count = sw_extent_min(count, sw_extent_ceil_div(plus(length, w->pads[axis]), stride));
    }
    if (length.most == 0) {
        return sw_extent_max(count, exactly(0));
    }
    REQUIRE(in, count.most > 0, "its window is larger than axis %u of its input, padding included", axis + 2);
    return count;
}

void sw_infer_convolution(onnx_infer *in, uint32_t data, uint32_t weights, uint32_t bias) {
    const onnx_value *x = input(in, data);
    const onnx_value *filters = sw_infer_ranked(in, weights, rank_of(x), rank_of(x));
    int64_t groups = sw_infer_positive(in, "group", 1);
    window w;
    read_window(in, spatial_axes(in, data), filters, &w);
    sw_infer_equal(in, dim(x, 1), times(dim(filters, 1), groups), "the channels of input and weights");
    sw_infer_divide(in, dim(filters, 0), groups, "the count of filters");
    REQUIRE_SHAPE(in, bias, dim(filters, 0));
    SET_SHAPE(in, dim(x, 0), dim(filters, 0));
    for (uint32_t axis = 0; axis < w.axes && in->status == SW_OK; axis++) {
        sw_infer_push(in, slide(in, &w, axis, dim(x, 2 + axis), ROUND_DOWN));
    }
}

void sw_infer_conv(onnx_infer *in) {
    sw_infer_same_type(in, 1, 0);
    sw_infer_same_type(in, 2, 0);
    sw_infer_convolution(in, 0, 1, 2);
    sw_infer_output(in, 0, type_of(in, 0));
}

static void infer_deform_conv(onnx_infer *in) {
    sw_infer_convolution(in, 0, 1, 3);
    sw_infer_output(in, 0, type_of(in, 0));
}

/* The length that the window would have slid over to give this one. */
static onnx_extent unslide(const window *w, uint32_t axis, onnx_extent length) {
    return plus(sw_extent_add(times(plus(length, -1), w->strides[axis]), overhang(w, axis)), 1);
}

static void infer_conv_transpose(onnx_infer *in) {
    const onnx_value *x = input(in, 0);
    const onnx_value *filters = sw_infer_ranked(in, 1, rank_of(x), rank_of(x));
    int64_t groups = sw_infer_positive(in, "group", 1);
    window w;
    int64_t extra[SW_MAX_RANK];
    read_window(in, spatial_axes(in, 0), filters, &w);
    read_list(in, "output_padding", w.axes, 0, extra);
    onnx_list stated = sw_infer_list(in, NO_INDEX, "output_shape");
    REQUIRE(in, stated.count == 0 || stated.count == w.axes || stated.count == w.axes + 2,
            "output_shape has %u entries", stated.count);
    sw_infer_equal(in, dim(x, 1), dim(filters, 0), "the channels of input and weights");
    sw_infer_divide(in, dim(x, 1), groups, "the count of channels");
    sw_infer_same_type(in, 1, 0);
    sw_infer_same_type(in, 2, 0);
    SET_SHAPE(in, dim(x, 0), times(dim(filters, 1), groups));
    REQUIRE_SHAPE(in, 2, times(dim(filters, 1), groups));
    for (uint32_t axis = 0; axis < w.axes && in->status == SW_OK; axis++) {
        onnx_extent length = dim(x, 2 + axis);
        sw_infer_push(in, stated.count > 0              ? stated.items[stated.count - w.axes + axis]
                          : w.padding >= PAD_SAME_UPPER ? times(length, w.strides[axis])
                                                        : plus(unslide(&w, axis, length), extra[axis]));
    }
    sw_infer_output(in, 0, x->tensor.type);
}

void sw_infer_pool(onnx_infer *in) {
    const onnx_value *x = input(in, 0);
    rounding rule = sw_infer_int(in, "ceil_mode", 0) != 0 ? ROUND_UP : ROUND_TO_ZERO;
    window w;
    REQUIRE(in, sw_infer_list(in, NO_INDEX, "kernel_shape").count > 0, "attribute \"kernel_shape\" is missing");
    read_window(in, spatial_axes(in, 0), NULL, &w);
    sw_infer_push_axes(in, x, 0, 2);
    for (uint32_t axis = 0; axis < w.axes && in->status == SW_OK; axis++) {
        sw_infer_push(in, slide(in, &w, axis, dim(x, 2 + axis), rule));
    }
    sw_infer_output(in, 0, x->tensor.type);
}

static void infer_max_pool(onnx_infer *in) {
    sw_infer_pool(in);
    sw_infer_output(in, 1, ONNX_INT64);
}

void sw_infer_global_pool(onnx_infer *in) {
    shape_like(in, sw_infer_ranked(in, 0, 2, SW_MAX_RANK));
    for (uint32_t axis = 2; axis < in->rank; axis++) {
        in->dims[axis] = exactly(1);
    }
    sw_infer_output(in, 0, type_of(in, 0));
}

void sw_infer_in_layout(onnx_infer *in, bool channels_last, void (*infer)(onnx_infer *in)) {
    onnx_value *x = in->step->inputs[0];
    uint32_t rank = rank_of(x);
    if (!channels_last || rank < 3) {
        infer(in);
        return;
    }
    onnx_extent extents[SW_MAX_RANK];
    onnx_value turned = *x;
    for (uint32_t axis = 0; axis < rank; axis++) {
        extents[axis] = dim(x, axis == 0 ? 0 : axis == 1 ? rank - 1 : axis - 1);
    }
    turned.extents = extents;
    in->step->inputs[0] = &turned;
    infer(in);
    in->step->inputs[0] = x;
    if (in->status == SW_OK && wanted(in, 0)) {
        onnx_extent channels = in->dims[1];
        memmove(&in->dims[1], &in->dims[2], (rank - 2) * sizeof channels);
        in->dims[rank - 1] = channels;
        sw_infer_output(in, 0, in->step->outputs[0]->tensor.type);
    }
}

static void infer_max_unpool(onnx_infer *in) {
    const onnx_value *x = input(in, 0);
    window w;
    REQUIRE(in, sw_infer_list(in, NO_INDEX, "kernel_shape").count > 0, "attribute \"kernel_shape\" is missing");
    read_window(in, spatial_axes(in, 0), NULL, &w);
    sw_infer_shaped(in, 1, rank_of(x), x->extents);
    if (given(in, 2)) {
        sw_infer_push_lengths(in, sw_infer_list(in, 2, NULL));
        REQUIRE(in, in->rank == rank_of(x), "its output_shape has %u entries", in->rank);
    } else {
        sw_infer_push_axes(in, x, 0, 2);
        for (uint32_t axis = 0; axis < w.axes; axis++) {
            sw_infer_push(in, unslide(&w, axis, dim(x, 2 + axis)));
        }
    }
    sw_infer_output(in, 0, x->tensor.type);
}

static void infer_col2im(onnx_infer *in) {
    const onnx_value *columns = sw_infer_ranked(in, 0, 3, 3);
    onnx_list image = sw_infer_list(in, 1, NULL);
    onnx_list block = sw_infer_exact_list(in, 2, NULL);
    onnx_extent block_volume = exactly(1);
    REQUIRE(in, image.count == block.count, "its image and block differ in rank");
    for (uint32_t i = 0; i < block.count; i++) {
        block_volume = sw_extent_mul(block_volume, block.items[i]);
    }
    if (REQUIRE(in, block_volume.most > 0, "its block is empty")) {
        SET_SHAPE(in, dim(columns, 0), sw_infer_divide(in, dim(columns, 1), block_volume.most, "the column"));
        sw_infer_push_lengths(in, image);
        sw_infer_output(in, 0, columns->tensor.type);
    }
}

static void infer_causal_conv(onnx_infer *in) {
    const onnx_value *x = sw_infer_ranked(in, 0, 3, 3);
    onnx_extent history = times(plus(dim(sw_infer_ranked(in, 1, 3, 3), 2), -1), sw_infer_positive(in, "dilation", 1));
    sw_infer_same(in);
    SET_SHAPE(in, dim(x, 0), dim(x, 1), history);
    sw_infer_shaped(in, 3, in->rank, in->dims);
    sw_infer_output(in, 1, x->tensor.type);
}

/* clang-format off */
static const onnx_operator rows[] = {
    {"AveragePool", 1, sw_infer_pool, CONTRACTS, NO_INPUT, sw_evaluate_average_pool, REHEARSES, ONNX_FLOATS},
    {"CausalConvWithState", 2, infer_causal_conv, CONTRACTS, NO_INPUT},
    {"Col2Im", 3, infer_col2im, 0, NO_INPUT, sw_evaluate_col2im, REHEARSES, ONNX_FLOATS},
    {"Conv", 2, sw_infer_conv, CONTRACTS, NO_INPUT, sw_evaluate_conv, REHEARSES, ONNX_FLOATS},
    {"ConvTranspose", 2, infer_conv_transpose, CONTRACTS, NO_INPUT, sw_evaluate_conv_transpose, REHEARSES, ONNX_FLOATS},
    {"DeformConv", 3, infer_deform_conv, CONTRACTS, NO_INPUT},
    {"GlobalAveragePool", 1, sw_infer_global_pool, 0, NO_INPUT, sw_evaluate_global_average_pool, DIRECT, ONNX_REALS},
    {"GlobalLpPool", 1, sw_infer_global_pool, 0, NO_INPUT, sw_evaluate_global_lp_pool, DIRECT, ONNX_REALS},
    {"GlobalMaxPool", 1, sw_infer_global_pool, 0, NO_INPUT, sw_evaluate_global_max_pool, DIRECT, ONNX_REALS},
    {"LpPool", 1, sw_infer_pool, CONTRACTS, NO_INPUT, sw_evaluate_lp_pool, REHEARSES, ONNX_FLOATS},
    {"MaxPool", 1, infer_max_pool, CONTRACTS, NO_INPUT, sw_evaluate_max_pool, REHEARSES, ONNX_REALS | ONNX_BYTES},
    {"MaxUnpool", 2, infer_max_unpool, 0, NO_INPUT, sw_evaluate_max_unpool, REHEARSES, ONNX_REALS},
};
/* clang-format on */

ONNX_FAMILY(sw_onnx_windows, rows);
