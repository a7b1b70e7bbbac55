/* GridSample reads an image at places that data gives, and AffineGrid makes such places. */
#include "onnx/evaluate/support/maths.h"

enum { LINEAR, NEAREST, CUBIC };
enum { ZEROS, BORDER, REFLECTION };
enum { MOST_AXES = 3, MOST_TAPS = 4 };

typedef struct sampler {
    uint32_t mode;
    uint32_t padding;
    bool corners;
} sampler;

typedef struct taps {
    int count;
    int64_t offsets[MOST_TAPS];
    float weights[MOST_TAPS];
} taps;

/* Brings a place back into the image, as the padding says. */
static float padded(const sampler *how, float place, int64_t length) {
    float last = (float)(length - 1);
    if (how->padding == REFLECTION) {
        float low = how->corners ? 0 : -0.5F;
        float span = last - 2 * low;
        float folded = span > 0 ? fmodf(fabsf(place - low), 2 * span) : 0;
        place = low + (folded > span ? 2 * span - folded : folded);
    }
    return how->padding != ZEROS ? fminf(fmaxf(place, 0), last) : place;
}

/* Taps outside the image are left out, which also covers a coordinate that is not finite. */
static taps taps_at(const sampler *how, float coordinate, int64_t length, int64_t stride) {
    float place =
        how->corners ? (coordinate + 1) / 2 * (float)(length - 1) : ((coordinate + 1) * (float)length - 1) / 2;
    place = how->mode != CUBIC ? padded(how, place, length) : place;
    float first = how->mode == NEAREST ? nearbyintf(place) : floorf(place) - (how->mode == CUBIC ? 1.F : 0);
    taps found = {0};
    for (int tap = 0; tap < (how->mode == NEAREST ? 1 : how->mode == LINEAR ? 2 : MOST_TAPS); tap++) {
        float distance = fabsf(first + (float)tap - place);
        float at = nearbyintf(padded(how, first + (float)tap, length));
        if (at >= 0 && at < (double)length) {
            found.offsets[found.count] = (int64_t)at * stride;
            found.weights[found.count++] = how->mode == NEAREST  ? 1
                                           : how->mode == LINEAR ? 1 - distance
                                                                 : (float)cubic_weight(distance, -0.75);
        }
    }
    return found;
}

static float blend(const float *image, const taps axes[MOST_AXES]) {
    float sum = 0;
    for (int i = 0; i < axes[2].count; i++) {
        for (int j = 0; j < axes[1].count; j++) {
            for (int k = 0; k < axes[0].count; k++) {
                sum += axes[2].weights[i] * axes[1].weights[j] * axes[0].weights[k] *
                       image[axes[2].offsets[i] + axes[1].offsets[j] + axes[0].offsets[k]];
            }
        }
    }
    return sum;
}

sw_status sw_evaluate_grid_sample(const onnx_call *call, sw_error *error) {
    const onnx_tensor *x = call->inputs;
    uint32_t count = x->rank - 2;
    sampler how = {.corners = flag(call, "align_corners", false)};
    SW_TRY(require_floats(call, 0, error));
    SW_TRY(READ_CHOICE(call, "mode", &how.mode, error, "linear", "nearest", "cubic", "bilinear", "nearest", "bicubic"));
    SW_TRY(READ_CHOICE(call, "padding_mode", &how.padding, error, "zeros", "border", "reflection"));
    how.mode %= CUBIC + 1;
    if (count > MOST_AXES) {
        return sw_fail(error, SW_UNSUPPORTED, "it cannot be computed in more than %d dimensions", MOST_AXES);
    }
    int64_t places = stride_of(call->outputs, 1);
    int64_t plane = stride_of(x, 1);
    for (int64_t point = 0; point < x->dims[0] * places && !rehearsing(call); point++) {
        taps axes[MOST_AXES] = {{1, {0}, {1}}, {1, {0}, {1}}, {1, {0}, {1}}};
        for (uint32_t i = 0; i < count; i++) {
            uint32_t axis = x->rank - 1 - i;
            axes[i] = taps_at(&how, floats_of(&call->inputs[1])[point * count + i], x->dims[axis], stride_of(x, axis));
        }
        for (int64_t c = point / places * x->dims[1], end = c + x->dims[1]; c < end; c++) {
            floats_of(call->outputs)[c * places + point % places] = blend(floats_of(x) + c * plane, axes);
        }
    }
    return SW_OK;
}

sw_status sw_evaluate_affine_grid(const onnx_call *call, sw_error *error) {
    const onnx_tensor *grid = call->outputs;
    uint32_t count = grid->rank == 4 ? 2 : 3;
    bool corners = flag(call, "align_corners", false);
    SW_TRY(require_floats(call, 1 << 1, error));
    int64_t places = volume(grid, 1, grid->rank - 1);
    for (int64_t k = 0; k < grid->count && !rehearsing(call); k++) {
        int64_t place = k / count;
        const float *row = floats_of(call->inputs) + (place / places * count + k % count) * (count + 1);
        double sum = row[count];
        for (uint32_t i = 0; i < count; i++) {
            int64_t length = grid->dims[count - i];
            double index = (double)(place % length);
            double coordinate = corners ? 2 * index / (double)SW_MAX(length - 1, 1) : (2 * index + 1) / (double)length;
            sum += row[i] * (coordinate - 1);
            place /= length;
        }
        floats_of(grid)[k] = (float)sum;
    }
    return SW_OK;
}
