#include "onnx/evaluate/images/window.h"

static int64_t list_item(const onnx_call *call, const char *name, uint32_t index, int64_t fallback) {
    uint32_t count;
    const int64_t *items = sw_onnx_ints(call->attributes, name, &count);
    return index < count ? items[index] : fallback;
}

/* The padding that makes the positions cover the image exactly. */
static sw_status pad_to_fit(const onnx_call *call, uint32_t index, bool transposed, onnx_window_axis *axis,
                            sw_error *error) {
    int64_t reach;
    if (__builtin_mul_overflow(axis->positions - 1, axis->stride, &reach) || reach > INT64_MAX / 4) {
        return sw_fail(error, SW_CAPACITY_EXCEEDED, "its padding overflows");
    }
    int64_t extra = transposed ? list_item(call, "output_padding", index, 0) : 0;
    int64_t total = SW_MAX(reach + (axis->kernel - 1) * axis->dilation + 1 + extra - axis->length, 0);
    axis->pad_before = text_is(call, "auto_pad", "SAME_UPPER") ? total / 2 : total - total / 2;
    axis->pad_after = total - axis->pad_before;
    return SW_OK;
}

sw_status sw_window_read(const onnx_call *call, const onnx_tensor *image, const onnx_tensor *grid,
                         const onnx_tensor *weights, onnx_window *out_window, sw_error *error) {
    onnx_window *window = out_window;
    bool transposed = image == call->outputs;
    bool fitted = text_is(call, "auto_pad", "SAME_UPPER") || text_is(call, "auto_pad", "SAME_LOWER") ||
                  (transposed && list_item(call, "output_shape", 0, -1) >= 0);
    bool padded = !text_is(call, "auto_pad", "VALID");
    window->axis_count = image->rank - 2;
    window->plane = stride_of(image, 1);
    window->positions = stride_of(grid, 1);
    window->taps = window->row = window->step = 1;
    for (uint32_t i = 0; i < window->axis_count; i++) {
        onnx_window_axis *axis = &window->axes[i];
        *axis = (onnx_window_axis){image->dims[2 + i],
                                   grid->dims[2 + i],
                                   weights != NULL ? weights->dims[2 + i] : list_item(call, "kernel_shape", i, 1),
                                   list_item(call, "strides", i, 1),
                                   list_item(call, "dilations", i, 1),
                                   padded ? list_item(call, "pads", i, 0) : 0,
                                   padded ? list_item(call, "pads", window->axis_count + i, 0) : 0};
        if (axis->kernel > INT32_MAX / window->taps) {
            return sw_fail(error, SW_UNSUPPORTED, "it cannot be computed with a kernel of 2^31 elements or more");
        }
        SW_TRY(fitted ? pad_to_fit(call, i, transposed, axis, error) : SW_OK);
        window->taps *= axis->kernel;
        window->row = axis->positions;
        window->step = axis->stride;
    }
    return SW_OK;
}

/* The first position at which a tap that starts at `origin` has reached `index`. */
static int64_t first_reaching(const onnx_window_axis *axis, int64_t origin, int64_t index) {
    return origin < index ? (index - origin + axis->stride - 1) / axis->stride : 0;
}

onnx_run sw_window_run(const onnx_window *window, int64_t tap, int64_t first, int64_t end) {
    const onnx_window_axis *axis = &window->axes[window->axis_count - 1];
    int64_t row = first / axis->positions;
    int64_t row_start = row * axis->positions;
    int64_t origin = tap % axis->kernel * axis->dilation - axis->pad_before;
    int64_t from = SW_MAX(first - row_start, first_reaching(axis, origin, 0));
    int64_t to = SW_MIN(end - row_start, first_reaching(axis, origin, axis->length));
    onnx_run run = {row_start + from, to - from, origin + from * axis->stride};
    for (int64_t stride = 1; run.count > 0 && axis > window->axes; row /= axis->positions) {
        tap /= axis->kernel;
        stride *= axis->length;
        axis--;
        int64_t index = row % axis->positions * axis->stride + tap % axis->kernel * axis->dilation - axis->pad_before;
        run.count = index >= 0 && index < axis->length ? run.count : 0;
        run.source += run.count > 0 ? index * stride : 0;
    }
    return run.count > 0 ? run : (onnx_run){first, 0, 0};
}

/* As sw_window_next_tap, along one axis and for its positions [first, end). */
static int64_t next_along(const onnx_window_axis *axis, int64_t tap, int64_t first, int64_t end) {
    while (tap < axis->kernel) {
        int64_t origin = tap * axis->dilation - axis->pad_before;
        int64_t last = SW_MIN(end, first_reaching(axis, origin, axis->length)) - 1;
        int64_t index = origin + last * axis->stride;
        if (last < first || index >= 0) {
            return last < first ? axis->kernel : tap;
        }
        tap += (axis->dilation - 1 - index) / axis->dilation;
    }
    return axis->kernel;
}

int64_t sw_window_next_tap(const onnx_window *window, int64_t tap, int64_t first) {
    for (int64_t tried = -1; tap != tried && tap < window->taps;) {
        int64_t inner_taps = window->taps;
        int64_t inner_positions = window->positions;
        tried = tap;
        for (uint32_t i = 0; tap == tried && i < window->axis_count; i++) {
            const onnx_window_axis *axis = &window->axes[i];
            inner_taps /= axis->kernel;
            inner_positions /= axis->positions;
            int64_t position = first / inner_positions % axis->positions;
            int64_t own = tap / inner_taps % axis->kernel;
            int64_t next = next_along(axis, own, position, i + 1 < window->axis_count ? position + 1 : window->row);
            tap = next != own ? (tap / inner_taps + next - own) * inner_taps : tap;
        }
    }
    return tap;
}
