/* Col2Im: adds patches back into the image that they were cut from. */
#include "onnx/evaluate/images/window.h"

static bool is_modest(int64_t value, int64_t least) {
    return value >= least && value <= INT32_MAX;
}

/* The block's shape is data, so the window is known, and can be checked against the columns, only as the kernel runs.
 */
static sw_status read_patches(const onnx_call *call, onnx_window *window, sw_error *error) {
    const onnx_tensor *image = call->outputs;
    int64_t dims[SW_MAX_RANK] = {1, 1};
    for (uint32_t axis = 2; axis < image->rank; axis++) {
        dims[axis] = sw_onnx_get_int(&call->inputs[2], axis - 2);
        if (!is_modest(dims[axis], 1)) {
            return fail_not_as_sized("block's lengths", error);
        }
    }
    SW_TRY(sw_window_read(call, image, image, &(onnx_tensor){ONNX_FLOAT, image->rank, dims}, window, error));
    bool fits = window->taps == call->inputs->dims[1] / image->dims[1];
    window->positions = 1;
    for (uint32_t i = 0; fits && i < window->axis_count; i++) {
        onnx_window_axis *axis = &window->axes[i];
        fits = is_modest(axis->length, 1) && is_modest(axis->stride, 1) && is_modest(axis->dilation, 1) &&
               is_modest(axis->pad_before, 0) && is_modest(axis->pad_after, 0);
        int64_t room =
            fits ? axis->length + axis->pad_before + axis->pad_after - (axis->kernel - 1) * axis->dilation : 0;
        window->row = axis->positions = room > 0 ? (room - 1) / axis->stride + 1 : 0;
        fits = room > 0 && !__builtin_mul_overflow(window->positions, axis->positions, &window->positions);
    }
    if (!fits || window->positions != call->inputs->dims[2]) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "its columns are not the patches of its image");
    }
    return SW_OK;
}

sw_status sw_evaluate_col2im(const onnx_call *call, sw_error *error) {
    const onnx_tensor *image = call->outputs;
    SW_TRY(require_floats(call, 1 << 1 | 1 << 2, error));
    if (image->rank < 3 || sw_onnx_attribute(call->attributes, "auto_pad") != NULL ||
        sw_onnx_attribute(call->attributes, "output_shape") != NULL) {
        return sw_fail(error, SW_UNSUPPORTED, "it needs an image with axes, and padding given by pads");
    }
    if (rehearsing(call)) {
        return SW_OK;
    }
    onnx_window window;
    SW_TRY(read_patches(call, &window, error));
    sw_onnx_fill(image, 0, image->count, NULL);
    for (int64_t line = 0; line < volume(call->inputs, 0, 2); line++) {
        const float *from = floats_of(call->inputs) + line * window.positions;
        float *to = floats_of(image) + line / window.taps * window.plane;
        for (int64_t first = 0; first < window.positions; first += window.row) {
            onnx_run run = sw_window_run(&window, line % window.taps, first, first + window.row);
            for (int64_t i = 0; i < run.count; i++) {
                to[run.source + i * window.step] += from[run.first + i];
            }
        }
    }
    return SW_OK;
}
