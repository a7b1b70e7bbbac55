/* Operators that the standard dropped or never adopted, and that ONNX Runtime still runs. Those that share a rule with
 * a standard one have their row beside it. */
#include "onnx/operators/infer.h"

static void infer_image_scaler(onnx_infer *in) {
    sw_infer_ranked(in, 0, 4, SW_MAX_RANK);
    sw_infer_same(in);
}

/* The border is left, top, right and bottom. A height and a width in `scale` take the place of the last two. */
static void infer_crop(onnx_infer *in) {
    const onnx_value *x = sw_infer_ranked(in, 0, 4, 4);
    onnx_list border = sw_infer_list(in, NO_INDEX, "border");
    onnx_list kept = sw_infer_list(in, NO_INDEX, "scale");
    REQUIRE_VALID(in, border.count == 4 && (kept.count == 0 || kept.count == 2),
                  "it needs a border of 4 entries, and a scale of 2 or none");
    SET_SHAPE(in, dim(x, 0), dim(x, 1));
    for (uint32_t i = 0; i < 2 && in->status == SW_OK; i++) {
        onnx_extent rest = sw_extent_sub(dim(x, 2 + i), border.items[1 - i]);
        onnx_extent length = kept.count > 0 ? kept.items[i] : sw_extent_sub(rest, border.items[3 - i]);
        REQUIRE(in, length.least <= rest.most, "it keeps %" PRId64 " of the %" PRId64 " that follow the border",
                length.least, rest.most);
        sw_infer_push(in, length);
    }
    sw_infer_output(in, 0, x->tensor.type);
}

static void infer_crop_and_resize(onnx_infer *in) {
    SET_SHAPE(in, dim(sw_infer_ranked(in, 1, 2, 2), 0), dim(sw_infer_ranked(in, 0, 4, 4), 1));
    sw_infer_push_lengths(in, sw_infer_list(in, 3, NULL));
    REQUIRE(in, in->rank == 4, "its crop size needs two entries");
    sw_infer_output(in, 0, type_of(in, 0));
}

static void infer_expand_dims(onnx_infer *in) {
    const onnx_value *x = input(in, 0);
    uint32_t axes[SW_MAX_RANK] = {0};
    uint32_t count = sw_infer_axes(in, 1, NULL, rank_of(x) + 1, axes);
    REQUIRE(in, count == 1, "it needs one axis");
    sw_infer_push_axes(in, x, 0, axes[0]);
    sw_infer_push(in, exactly(1));
    sw_infer_push_axes(in, x, axes[0], SW_MAX_RANK);
    sw_infer_output(in, 0, x->tensor.type);
}

/* Gives the distinct elements, each element's index among them, and their counts. */
static void infer_unique(onnx_infer *in) {
    onnx_extent length = dim(sw_infer_ranked(in, 0, 1, 1), 0);
    SET_SHAPE(in, between(SW_MIN(length.least, 1), length.most));
    sw_infer_output(in, 0, type_of(in, 0));
    sw_infer_output(in, 2, ONNX_INT64);
    output_like(in, 1, input(in, 0), ONNX_INT64);
}

/* clang-format off */
static const onnx_operator rows[] = {
    {"Affine", 1, sw_infer_same, 0, FIRST_INPUT},
    {"Crop", 1, infer_crop, 0, NO_INPUT},
    {"ImageScaler", 1, infer_image_scaler, 0, FIRST_INPUT},
    {"MemcpyFromHost", 1, sw_infer_same, 0, NO_INPUT},
    {"MemcpyToHost", 1, sw_infer_same, 0, NO_INPUT},
    {"ParametricSoftplus", 1, sw_infer_same, 0, FIRST_INPUT},
    {"Scale", 1, sw_infer_same, 0, FIRST_INPUT},
    {"ScaledTanh", 1, sw_infer_same, 0, FIRST_INPUT},
    {"com.microsoft.CropAndResize", 4, infer_crop_and_resize, CONTRACTS, NO_INPUT},
    {"com.microsoft.ExpandDims", 2, infer_expand_dims, VIEW, NO_INPUT},
    {"com.microsoft.Unique", 1, infer_unique, 0, NO_INPUT},
};
/* clang-format on */

ONNX_FAMILY(sw_onnx_early, rows);
