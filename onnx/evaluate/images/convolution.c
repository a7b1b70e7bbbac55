/* Convolution as a matrix product with unfolded patches, a tile of positions at a time so that the workspace is small.
 */
#include "onnx/evaluate/images/window.h"
#include "onnx/evaluate/products/blas.h"

/* A tile should fit the second-level cache, yet be wide enough to pay for BLAS packing the weights again. */
enum { TILE_ELEMENTS = 1 << 17, NARROWEST_TILE = 256, CHANNELS_AT_ONCE = 32 };

typedef struct convolution {
    onnx_window window;
    int64_t groups;
    int64_t channels; /* of the image, in each group */
    int64_t filters;  /* channels of the grid, in each group */
    int64_t depth;    /* of a patch */
    int64_t tile;
    float *patches; /* [depth][positions of the tile] */
} convolution;

static sw_status read_convolution(const onnx_call *call, const onnx_tensor *image, const onnx_tensor *grid,
                                  convolution *out, sw_error *error) {
    SW_TRY(require_floats(call, 0, error));
    SW_TRY(sw_onnx_require_blas(call, error));
    SW_TRY(sw_window_read(call, image, grid, &call->inputs[1], &out->window, error));
    out->groups = sw_onnx_int(call->attributes, "group", 1);
    out->channels = image->dims[1] / out->groups;
    out->filters = grid->dims[1] / out->groups;
    out->depth = stride_of(&call->inputs[1], 0);
    int64_t widest = SW_MAX(TILE_ELEMENTS / SW_MAX(out->depth, 1), NARROWEST_TILE);
    int64_t tiles = out->window.positions / widest + 1;
    out->tile = (out->window.positions + tiles - 1) / tiles;
    return SW_OK;
}

static void start_from_bias(const onnx_call *call) {
    const onnx_tensor *out = call->outputs;
    const float *bias = floats_of(onnx_optional_input(call, 2));
    int64_t size = stride_of(out, 1);
    for (int64_t plane = 0; plane * size < out->count; plane++) {
        float value = bias != NULL ? bias[plane % out->dims[1]] : 0;
        float *to = floats_of(out) + plane * size;
        VECTORISED for (int64_t i = 0; i < size; i++) {
            to[i] = value;
        }
    }
}

static inline void copy_run(float *to, const float *from, int64_t count, int64_t step) {
    if (step == 1) {
        memcpy(to, from, (size_t)count * sizeof *to);
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        to[i] = from[i * step];
    }
}

/* Fills the patches of the positions [first, end) from the image, or if `folding` adds them into it. */
static void exchange_patches(const convolution *conv, float *image, int64_t first, int64_t end, bool folding) {
    const onnx_window *window = &conv->window;
    for (int64_t block = 0; block < conv->channels; block += CHANNELS_AT_ONCE) {
        int64_t block_end = SW_MIN(block + CHANNELS_AT_ONCE, conv->channels);
        int64_t per_channel = window->taps * (end - first);
        if (!folding) {
            memset(conv->patches + block * per_channel, 0, (size_t)((block_end - block) * per_channel) * sizeof(float));
        }
        for (int64_t at = first; at < end; at = row_end(window, at, end)) {
            for (int64_t tap = 0; tap < window->taps; tap++) {
                onnx_run run = sw_window_run(window, tap, at, row_end(window, at, end));
                for (int64_t c = block; c < block_end && run.count > 0; c++) {
                    float *patch = conv->patches + c * per_channel + tap * (end - first) + run.first - first;
                    float *pixels = image + c * window->plane + run.source;
                    if (!folding) {
                        copy_run(patch, pixels, run.count, window->step);
                    }
                    for (int64_t i = 0; folding && i < run.count; i++) {
                        pixels[i * window->step] += patch[i];
                    }
                }
            }
        }
    }
}

static inline void add_scaled(float *to, const float *from, int64_t count, int64_t step, float weight) {
    VECTORISED for (int64_t i = 0; i < count; i++) {
        to[i] += weight * from[i * step];
    }
}

/* With one channel in each group there is no product to speak of. */
static void convolve_depthwise(const convolution *conv, const float *image, const float *weights, float *out) {
    const onnx_window *window = &conv->window;
    for (int64_t block = 0; block < conv->groups; block += CHANNELS_AT_ONCE) {
        for (int64_t at = 0; at < window->positions; at += window->row) {
            for (int64_t tap = 0; tap < window->taps; tap++) {
                onnx_run run = sw_window_run(window, tap, at, at + window->row);
                for (int64_t c = block; c < SW_MIN(block + CHANNELS_AT_ONCE, conv->groups) && run.count > 0; c++) {
                    float *to = out + c * window->positions + run.first;
                    const float *from = image + c * window->plane + run.source;
                    float weight = weights[c * window->taps + tap];
                    window->step == 1 ? add_scaled(to, from, run.count, 1, weight)
                                      : add_scaled(to, from, run.count, window->step, weight);
                }
            }
        }
    }
}

/* Then the image is its own patches. */
static bool is_pointwise(const onnx_window *window) {
    bool pointwise = window->taps == 1;
    for (const onnx_window_axis *axis = window->axes; axis < window->axes + window->axis_count; axis++) {
        pointwise &= axis->stride == 1 && axis->pad_before == 0 && axis->positions == axis->length;
    }
    return pointwise;
}

sw_status sw_evaluate_conv(const onnx_call *call, sw_error *error) {
    convolution conv;
    SW_TRY(read_convolution(call, call->inputs, call->outputs, &conv, error));
    int64_t positions = conv.window.positions;
    bool depthwise = conv.channels == 1 && conv.filters == 1;
    bool pointwise = is_pointwise(&conv.window);
    conv.tile = pointwise ? positions : conv.tile;
    conv.patches = sw_onnx_take(call, depthwise || pointwise ? 0 : conv.depth, conv.tile, sizeof(float));
    if (rehearsing(call)) {
        return SW_OK;
    }
    start_from_bias(call);
    for (int64_t part = 0; part < call->inputs->dims[0] * conv.groups; part += depthwise ? conv.groups : 1) {
        float *image = floats_of(call->inputs) + part * conv.channels * conv.window.plane;
        const float *weights = floats_of(&call->inputs[1]) + part % conv.groups * conv.filters * conv.depth;
        float *out = floats_of(call->outputs) + part * conv.filters * positions;
        if (depthwise) {
            convolve_depthwise(&conv, image, weights, out);
        }
        for (int64_t first = 0; !depthwise && first < positions; first += conv.tile) {
            int64_t width = SW_MIN(conv.tile, positions - first);
            if (!pointwise) {
                exchange_patches(&conv, image, first, first + width, false);
            }
            sw_onnx_multiply((onnx_product){conv.filters,
                                            width,
                                            conv.depth,
                                            {weights, conv.depth},
                                            {pointwise ? image : conv.patches, width},
                                            out + first,
                                            positions,
                                            .alpha = 1,
                                            .beta = 1});
        }
    }
    return SW_OK;
}

sw_status sw_evaluate_conv_transpose(const onnx_call *call, sw_error *error) {
    convolution conv;
    SW_TRY(read_convolution(call, call->outputs, call->inputs, &conv, error));
    int64_t positions = conv.window.positions;
    conv.patches = sw_onnx_take(call, conv.depth, conv.tile, sizeof(float));
    if (rehearsing(call)) {
        return SW_OK;
    }
    start_from_bias(call);
    for (int64_t part = 0; part < call->inputs->dims[0] * conv.groups && call->inputs->count > 0; part++) {
        const float *grid = floats_of(call->inputs) + part * conv.filters * positions;
        const float *weights = floats_of(&call->inputs[1]) + part % conv.groups * conv.filters * conv.depth;
        float *image = floats_of(call->outputs) + part * conv.channels * conv.window.plane;
        for (int64_t first = 0; first < positions; first += conv.tile) {
            int64_t width = SW_MIN(conv.tile, positions - first);
            sw_onnx_multiply((onnx_product){conv.depth,
                                            width,
                                            conv.filters,
                                            {weights, conv.depth, true},
                                            {grid + first, positions},
                                            conv.patches,
                                            width,
                                            .alpha = 1,
                                            .beta = 0});
            exchange_patches(&conv, image, first, first + width, true);
        }
    }
    return SW_OK;
}
