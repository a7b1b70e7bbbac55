/* A window that slides over the axes after the first two, for convolution and pooling in any number of dimensions.
 *
 * Work is done in runs: for one tap of the kernel and one row of positions, the elements of the image that it meets lie
 * evenly spaced. Finding a run takes divisions, so callers use each one for many channels. */
#ifndef SW_ONNX_EVALUATE_IMAGES_WINDOW_H
#define SW_ONNX_EVALUATE_IMAGES_WINDOW_H

#include "onnx/evaluate/support/support.h"

typedef struct onnx_window_axis {
    int64_t length;    /* of the image */
    int64_t positions; /* that the window takes */
    int64_t kernel;
    int64_t stride;
    int64_t dilation;
    int64_t pad_before;
    int64_t pad_after;
} onnx_window_axis;

typedef struct onnx_window {
    uint32_t axis_count;
    int64_t plane;     /* elements of one channel of the image */
    int64_t positions; /* in all */
    int64_t taps;
    int64_t row;  /* positions along the last axis */
    int64_t step; /* the last axis's stride */
    onnx_window_axis axes[SW_MAX_RANK];
} onnx_window;

/* `grid` has an element for each position. `weights` gives the kernel; without them the attribute does. For a
 * transposed convolution the image is the output, and the grid is the input. */
SW_MUST_USE sw_status sw_window_read(const onnx_call *call, const onnx_tensor *image, const onnx_tensor *grid,
                                     const onnx_tensor *weights, onnx_window *out_window, sw_error *error);

/* Position `first` + i meets element `source` + i * step of the image, for i below `count`. */
typedef struct onnx_run {
    int64_t first;
    int64_t count;
    int64_t source;
} onnx_run;

/* The positions in [first, end), all of one row, at which the tap lies inside the image. */
onnx_run sw_window_run(const onnx_window *window, int64_t tap, int64_t first, int64_t end);

/* The first tap from `tap` on that lies inside the image at some position of the row that starts at `first`; `taps` if
 * there is none. A pool's kernel is only an attribute, so it may have billions of taps that meet nothing. */
int64_t sw_window_next_tap(const onnx_window *window, int64_t tap, int64_t first);

/* Where the row of a position ends, or `end` if that comes first. */
static inline int64_t row_end(const onnx_window *window, int64_t position, int64_t end) {
    return SW_MIN(position - position % window->row + window->row, end);
}

#endif
