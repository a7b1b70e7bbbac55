/* Resampling of images and of regions in them. */
#include <math.h>

#include "onnx/evaluate/evaluate.h"
#include "onnx/operators/infer.h"

enum { STRETCH, NOT_LARGER, NOT_SMALLER };

static int64_t whole(double length) {
    return length < 0x1p62 ? (int64_t)length : INT64_MAX;
}

/* Runtimes multiply in float, so 10 by 0.7f gives 7. Past 2^24 a float drops digits, and a double takes over. */
static int64_t scale_length(int64_t length, float scale) {
    double product = (double)length * scale;
    return whole(length <= 1 << 24 && product <= 1 << 24 ? (float)product : product);
}

static void scale_axis(onnx_infer *in, uint32_t axis, float scale) {
    onnx_extent *length = &in->dims[axis];
    if (REQUIRE(in, scale > 0, "a scale is %g", (double)scale) && scale != 1) {
        *length = between(scale_length(length->least, scale), scale_length(length->most, scale));
    }
}

static void apply_scales(onnx_infer *in, uint32_t index, const uint32_t *axes, uint32_t count) {
    const onnx_tensor *scales = sw_infer_data(in, index);
    REQUIRE(in, input(in, index)->tensor.count == count, "it needs one scale for each of %u axes", count);
    for (uint32_t i = 0; i < count && in->status == SW_OK; i++) {
        if (scales != NULL) {
            scale_axis(in, axes[i], (float)sw_onnx_get_real(scales, i));
        } else {
            in->dims[axes[i]] = ONNX_ANY_LENGTH;
        }
    }
}

static void apply_sizes(onnx_infer *in, const uint32_t *axes, uint32_t count) {
    uint32_t policy = CHOICE(in, "keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller");
    onnx_list sizes = sw_infer_list(in, 3, NULL);
    bool exact = true;
    double scale = policy == NOT_LARGER ? INFINITY : 0;
    REQUIRE(in, sizes.count == count, "it needs one size for each of %u axes", count);
    for (uint32_t i = 0; i < count && REQUIRE(in, sizes.items[i].most >= 0, "a size is negative"); i++) {
        double ratio = (double)sizes.items[i].most / (double)SW_MAX(in->dims[axes[i]].most, 1);
        scale = policy == NOT_LARGER ? fmin(scale, ratio) : fmax(scale, ratio);
        exact &= is_exact(sizes.items[i]) && is_exact(in->dims[axes[i]]);
    }
    for (uint32_t i = 0; i < count && in->status == SW_OK; i++) {
        onnx_extent *length = &in->dims[axes[i]];
        *length = policy == STRETCH      ? sizes.items[i]
                  : exact                ? exactly(whole(round(scale * (double)length->most)))
                  : policy == NOT_LARGER ? between(0, sizes.items[i].most)
                                         : ONNX_ANY_LENGTH;
    }
}

static void infer_resize(onnx_infer *in) {
    const onnx_value *x = input(in, 0);
    uint32_t axes[SW_MAX_RANK];
    uint32_t count = sw_infer_axes(in, NO_INDEX, "axes", rank_of(x), axes);
    if (count == SW_NONE) {
        for (count = 0; count < rank_of(x); count++) {
            axes[count] = count;
        }
    }
    uint32_t scales = in->opset < 11 ? 1 : 2;
    bool scaled = given(in, scales) && input(in, scales)->tensor.count > 0;
    bool sized = given(in, 3) && input(in, 3)->tensor.count > 0;
    shape_like(in, x);
    if (REQUIRE(in, scaled != sized, "it needs either scales or sizes") && scaled) {
        apply_scales(in, scales, axes, count);
    } else if (in->status == SW_OK) {
        apply_sizes(in, axes, count);
    }
    sw_infer_output(in, 0, x->tensor.type);
}

static void infer_upsample(onnx_infer *in) {
    if (in->opset >= 9) {
        infer_resize(in);
        return;
    }
    onnx_attributes attributes = in->step->attributes;
    const onnx_attribute *scales = sw_onnx_attribute(attributes, "scales");
    shape_like(in, input(in, 0));
    if (scales == NULL && REQUIRE(in, in->rank == 4, "it is given no scales")) {
        scale_axis(in, 2, sw_onnx_float(attributes, "height_scale", 0));
        scale_axis(in, 3, sw_onnx_float(attributes, "width_scale", 0));
    } else if (scales != NULL && REQUIRE(in, scales->kind == ONNX_ATTRIBUTE_FLOATS && scales->count == in->rank,
                                         "it needs one scale for each of %u axes", in->rank)) {
        for (uint32_t axis = 0; axis < in->rank; axis++) {
            scale_axis(in, axis, ((const float *)scales->data)[axis]);
        }
    }
    sw_infer_output(in, 0, type_of(in, 0));
}

void sw_infer_grid_sample(onnx_infer *in) {
    const onnx_value *x = sw_infer_ranked(in, 0, 3, SW_MAX_RANK);
    const onnx_value *grid = sw_infer_ranked(in, 1, rank_of(x), rank_of(x));
    sw_infer_equal(in, dim(grid, -1), exactly((int64_t)rank_of(x) - 2), "the grid's coordinates and the input's axes");
    SET_SHAPE(in, sw_infer_equal(in, dim(x, 0), dim(grid, 0), "the batches"), dim(x, 1));
    sw_infer_push_axes(in, grid, 1, rank_of(grid) - 1);
    sw_infer_output(in, 0, x->tensor.type);
}

static void infer_affine_grid(onnx_infer *in) {
    onnx_list size = sw_infer_list(in, 1, NULL);
    const onnx_value *theta = sw_infer_ranked(in, 0, 3, 3);
    if (REQUIRE(in, size.count == 4 || size.count == 5, "its size must have 4 or 5 entries")) {
        REQUIRE_SHAPE(in, 0, dim(theta, 0), exactly(size.count - 2), exactly(size.count - 1));
        sw_infer_push(in, dim(theta, 0));
        sw_infer_push_lengths(in, (onnx_list){size.items + 2, size.count - 2, true});
        sw_infer_push(in, exactly(size.count - 2));
        sw_infer_output(in, 0, theta->tensor.type);
    }
}

/* Sets the shape to one entry for each region and channel. */
static void regions(onnx_infer *in) {
    const onnx_value *x = sw_infer_ranked(in, 0, 4, 4);
    SET_SHAPE(in, dim(sw_infer_ranked(in, 1, 2, 2), 0), dim(x, 1));
}

static void infer_roi_align(onnx_infer *in) {
    regions(in);
    sw_infer_push(in, exactly(sw_infer_positive(in, "output_height", 1)));
    sw_infer_push(in, exactly(sw_infer_positive(in, "output_width", 1)));
    sw_infer_output(in, 0, type_of(in, 0));
}

static void infer_max_roi_pool(onnx_infer *in) {
    regions(in);
    sw_infer_push_lengths(in, sw_infer_list(in, NO_INDEX, "pooled_shape"));
    REQUIRE(in, in->rank == 4, "attribute \"pooled_shape\" needs two entries");
    sw_infer_output(in, 0, type_of(in, 0));
}

static void infer_image_decoder(onnx_infer *in) {
    bool grey = CHOICE(in, "pixel_format", "RGB", "BGR", "Grayscale") == 2;
    SET_SHAPE(in, ONNX_ANY_LENGTH, ONNX_ANY_LENGTH, exactly(grey ? 1 : 3));
    sw_infer_output(in, 0, ONNX_UINT8);
}

/* clang-format off */
static const onnx_operator rows[] = {
    {"AffineGrid", 2, infer_affine_grid, 0, NO_INPUT, sw_evaluate_affine_grid, REHEARSES, ONNX_FLOATS},
    {"GridSample", 2, sw_infer_grid_sample, 0, NO_INPUT, sw_evaluate_grid_sample, REHEARSES, ONNX_FLOATS},
    {"ImageDecoder", 1, infer_image_decoder, 0, NO_INPUT},
    {"MaxRoiPool", 2, infer_max_roi_pool, CONTRACTS, NO_INPUT},
    {"Resize", 1, infer_resize, 0, NO_INPUT, sw_evaluate_resize, REHEARSES, ONNX_NUMBERS & ~ONNX_HALVES},
    {"RoiAlign", 3, infer_roi_align, CONTRACTS, NO_INPUT},
    {"Upsample", 1, infer_upsample, 0, NO_INPUT, sw_evaluate_resize, REHEARSES, ONNX_NUMBERS & ~ONNX_HALVES},
};
/* clang-format on */

ONNX_FAMILY(sw_onnx_images, rows);
