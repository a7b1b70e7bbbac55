/* Resize and Upsample. Each axis gets a table that says which elements of the input, with which weights, make each
 * element of the output. */
#include "onnx/evaluate/support/maths.h"

/* An interpolation's number is also how far it reaches to either side. */
enum { NEAREST, LINEAR, CUBIC };
enum { HALF_PIXEL, SYMMETRIC, PYTORCH, ALIGN_CORNERS, ASYMMETRIC, TF_NEAREST, CROP };
enum { HALF_DOWN, HALF_UP, FLOOR, CEIL };

typedef struct resized_axis {
    int64_t length;
    int64_t resized;
    int64_t stride; /* in the input */
    float scale;
    float crop[2];
    int64_t most_taps;
    onnx_span *spans; /* a count of 0 lies outside the crop */
    float *weights;   /* [resized][most_taps] */
} resized_axis;

typedef struct resizing {
    const onnx_call *call;
    uint32_t mode;
    uint32_t transformation;
    uint32_t rounding;
    bool antialias;
    resized_axis axes[SW_MAX_RANK];
} resizing;

static sw_status read_modes(const onnx_call *call, resizing *out, sw_error *error) {
    if (call->opset < 9 && call->input_count > 1) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "before opset 9 it takes one input");
    }
    out->call = call;
    out->mode = LINEAR;
    if (!text_is(call, "mode", "bilinear")) {
        SW_TRY(READ_CHOICE(call, "mode", &out->mode, error, "nearest", "linear", "cubic"));
    }
    SW_TRY(READ_CHOICE(call, "coordinate_transformation_mode", &out->transformation, error, "half_pixel",
                       "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric",
                       "tf_half_pixel_for_nn", "tf_crop_and_resize"));
    SW_TRY(READ_CHOICE(call, "nearest_mode", &out->rounding, error, "round_prefer_floor", "round_prefer_ceil", "floor",
                       "ceil"));
    out->transformation = call->opset < 11 ? ASYMMETRIC : out->transformation;
    out->antialias = out->mode != NEAREST && flag(call, "antialias", false);
    SW_TRY(require_type(call->inputs, out->mode == NEAREST ? ONNX_NUMBERS : ONNX_FLOATS, error));
    return require_types(call, ONNX_NUMBERS, error);
}

/* From the attributes of Upsample before opset 9. */
static void read_listed_scales(resizing *resize) {
    onnx_attributes attributes = resize->call->attributes;
    const onnx_attribute *scales = sw_onnx_attribute(attributes, "scales");
    for (uint32_t axis = 0; axis < resize->call->inputs->rank; axis++) {
        resize->axes[axis].scale = scales != NULL ? ((const float *)scales->data)[axis]
                                   : axis >= 2
                                       ? sw_onnx_float(attributes, axis == 2 ? "height_scale" : "width_scale", 1)
                                       : 1;
    }
}

static sw_status read_scales(resizing *resize, sw_error *error) {
    const onnx_call *call = resize->call;
    onnx_tensor listed = list_operand(call, SW_NONE, "axes");
    int64_t count = listed.data != NULL ? listed.count : call->inputs->rank;
    const onnx_tensor *crop = resize->transformation == CROP ? onnx_optional_input(call, 1) : NULL;
    const onnx_tensor *sizes = onnx_optional_input(call, 3);
    const onnx_tensor *scales = onnx_optional_input(call, call->opset < 11 ? 1 : 2);
    bool sized = sizes != NULL && sizes->count > 0;
    bool smaller = text_is(call, "keep_aspect_ratio_policy", "not_larger");
    bool uniform = sized && (smaller || text_is(call, "keep_aspect_ratio_policy", "not_smaller"));
    if (crop != NULL && crop->count != 2 * count) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "its region needs %" PRId64 " numbers", 2 * count);
    }
    resized_axis *named[SW_MAX_RANK];
    float common = smaller ? INFINITY : 0;
    for (int64_t i = 0; i < count; i++) {
        resized_axis *axis =
            &resize->axes[listed.count > 0 ? from_front(sw_onnx_get_int(&listed, i), call->inputs->rank) : i];
        named[i] = axis;
        axis->scale =
            sized ? (float)sw_onnx_get_int(sizes, i) / (float)axis->length : (float)sw_onnx_get_real(scales, i);
        common = smaller ? fminf(common, axis->scale) : fmaxf(common, axis->scale);
        for (int side = 0; crop != NULL && side < 2; side++) {
            axis->crop[side] = (float)sw_onnx_get_real(crop, side * count + i);
        }
    }
    for (int64_t i = 0; uniform && i < count; i++) {
        named[i]->scale = common;
    }
    return SW_OK;
}

/* In float, as runtimes do it: which way a tie falls decides what the nearest element is. */
static float source_place(const resizing *resize, const resized_axis *axis, int64_t index) {
    float x = (float)index;
    float last = (float)(axis->length - 1);
    float centred = (x + 0.5F) / axis->scale - 0.5F;
    switch (resize->transformation) {
    case SYMMETRIC:
        return (float)axis->length / 2 * (1 - (float)axis->resized / (axis->scale * (float)axis->length)) + centred;
    case PYTORCH:
        return axis->resized > 1 ? centred : 0;
    case ALIGN_CORNERS:
        return axis->resized > 1 ? x * last / (float)(axis->resized - 1) : 0;
    case ASYMMETRIC:
        return x / axis->scale;
    case TF_NEAREST:
        return (x + 0.5F) / axis->scale;
    case CROP:
        return axis->resized > 1
                   ? axis->crop[0] * last + x * (axis->crop[1] - axis->crop[0]) * last / (float)(axis->resized - 1)
                   : 0.5F * (axis->crop[0] + axis->crop[1]) * last;
    default:
        return centred;
    }
}

static double nearest_to(const resizing *resize, const resized_axis *axis, double place) {
    uint32_t rounding = resize->call->opset >= 11 ? resize->rounding : axis->scale < 1 ? CEIL : FLOOR;
    return rounding == HALF_DOWN ? ceil(place - 0.5)
           : rounding == CEIL    ? ceil(place)
                                 : floor(place + (rounding == HALF_UP ? 0.5 : 0));
}

static double weight_at(const resizing *resize, double distance) {
    if (resize->mode == LINEAR) {
        return fmax(1 - distance, 0);
    }
    return cubic_weight(distance, sw_onnx_float(resize->call->attributes, "cubic_coeff_a", -0.75F));
}

static int64_t within(const resized_axis *axis, int64_t index) {
    return SW_MIN(SW_MAX(index, 0), axis->length - 1);
}

/* A tap beyond the ends is dropped, or else counts for the element at the end. */
static onnx_span weigh(const resizing *resize, const resized_axis *axis, double place, float *weights) {
    double squeeze = resize->antialias ? fmin(axis->scale, 1) : 1;
    int64_t first = (int64_t)floor(place - resize->mode / squeeze) + 1;
    int64_t last = SW_MAX((int64_t)ceil(place + resize->mode / squeeze) - 1, first);
    onnx_span span = {within(axis, first), SW_MIN(within(axis, last) - within(axis, first) + 1, axis->most_taps)};
    bool dropping = flag(resize->call, "exclude_outside", false);
    double sum = 0;
    memset(weights, 0, (size_t)span.count * sizeof *weights);
    for (int64_t tap = first; tap <= last; tap++) {
        double weight =
            dropping && within(axis, tap) != tap ? 0 : weight_at(resize, fabs((double)tap - place) * squeeze);
        weights[SW_MIN(within(axis, tap) - span.start, span.count - 1)] += (float)weight;
        sum += weight;
    }
    for (int64_t i = 0; sum != 0 && i < span.count; i++) {
        weights[i] /= (float)sum;
    }
    return span;
}

static sw_status fill_table(const resizing *resize, const resized_axis *axis, sw_error *error) {
    /* This also keeps every place, and the reach of antialiasing, within a few lengths of the axis. */
    if (axis->length == 0 ||
        !(fabs((double)axis->scale * (double)axis->length - (double)axis->resized) <=
          1 + 1e-6 * (double)axis->resized) ||
        !(axis->scale * (float)axis->length >= 0.25F)) {
        return fail_not_as_sized("scales", error);
    }
    bool unchanged = axis->scale == 1 && axis->crop[0] == 0 && axis->crop[1] == 1;
    for (int64_t i = 0; i < axis->resized; i++) {
        float *weights = axis->weights + i * axis->most_taps;
        double place = source_place(resize, axis, i);
        weights[0] = 1;
        if (unchanged) {
            axis->spans[i] = (onnx_span){within(axis, i), 1};
        } else if (resize->transformation == CROP && !(place >= 0 && place <= (double)(axis->length - 1))) {
            axis->spans[i] = (onnx_span){0, 0};
        } else if (resize->mode == NEAREST) {
            axis->spans[i] = (onnx_span){within(axis, (int64_t)nearest_to(resize, axis, place)), 1};
        } else {
            axis->spans[i] = weigh(resize, axis, place, weights);
        }
    }
    return SW_OK;
}

/* Adds to a row of the output every row of the input that the axes from `axis` on reach, starting at `x`. */
static void blend_rows(const resizing *resize, uint32_t axis, const int64_t *place, const float *x, float weight,
                       float *out) {
    const resized_axis *along = &resize->axes[axis];
    if (axis + 1 < resize->call->inputs->rank) {
        onnx_span span = along->spans[place[axis]];
        for (int64_t tap = 0; tap < span.count; tap++) {
            blend_rows(resize, axis + 1, place, x + (span.start + tap) * along->stride,
                       weight * along->weights[place[axis] * along->most_taps + tap], out);
        }
        return;
    }
    for (int64_t i = 0; i < along->resized; i++) {
        const float *weights = along->weights + i * along->most_taps;
        const float *taps = x + along->spans[i].start;
        float sum = 0;
        for (int64_t tap = 0; tap < along->spans[i].count; tap++) {
            sum += weights[tap] * taps[tap];
        }
        out[i] += weight * sum;
    }
}

static inline void pick_row(const resized_axis *along, const char *from, char *to, size_t size) {
    for (int64_t i = 0; i < along->resized; i++) {
        memcpy(to + (size_t)i * size, from + (size_t)along->spans[i].start * size, size);
    }
}

static void resize_row(const resizing *resize, int64_t first) {
    const onnx_tensor *x = resize->call->inputs;
    const onnx_tensor *out = resize->call->outputs;
    const resized_axis *last = &resize->axes[x->rank - 1];
    int64_t place[SW_MAX_RANK] = {0};
    int64_t source = 0;
    bool outside = false;
    for (int64_t axis = x->rank - 1, rest = first / last->resized; axis-- > 0; rest /= out->dims[axis]) {
        place[axis] = rest % out->dims[axis];
        source += resize->axes[axis].spans[place[axis]].start * resize->axes[axis].stride;
        outside |= resize->axes[axis].spans[place[axis]].count == 0;
    }
    if (resize->mode != NEAREST) {
        sw_onnx_fill(out, first, last->resized, NULL);
        blend_rows(resize, 0, place, x->data, 1, floats_of(out) + first);
    } else if (element_bytes(out) == sizeof(float)) {
        pick_row(last, element_at(x, source), element_at(out, first), sizeof(float));
    } else {
        pick_row(last, element_at(x, source), element_at(out, first), element_bytes(out));
    }
    for (int64_t i = 0; resize->transformation == CROP && i < last->resized; i++) {
        if (outside || last->spans[i].count == 0) {
            sw_onnx_set_real(out, first + i, sw_onnx_float(resize->call->attributes, "extrapolation_value", 0));
        }
    }
}

sw_status sw_evaluate_resize(const onnx_call *call, sw_error *error) {
    const onnx_tensor *x = call->inputs;
    const onnx_tensor *out = call->outputs;
    resizing resize;
    SW_TRY(read_modes(call, &resize, error));
    for (uint32_t i = 0; i < x->rank; i++) {
        resized_axis *axis = &resize.axes[i];
        *axis = (resized_axis){x->dims[i], out->dims[i], stride_of(x, i), 1, {0, 1}};
        /* The scale is data, but the lengths bound it. */
        double shrinking = resize.antialias ? fmax((double)axis->length / ((double)axis->resized - 0.5), 1) : 1;
        axis->most_taps =
            (int64_t)fmin(2 * resize.mode * shrinking + 1 + resize.antialias, fmax((double)axis->length, 1));
        axis->spans = sw_onnx_take(call, 1, axis->resized, sizeof(onnx_span));
        axis->weights = sw_onnx_take(call, axis->resized, axis->most_taps, sizeof(float));
    }
    if (rehearsing(call)) {
        return SW_OK;
    }
    if (x->rank == 0) {
        return sw_evaluate_copy(call, error);
    }
    if (call->opset < 9) {
        read_listed_scales(&resize);
    } else {
        SW_TRY(read_scales(&resize, error));
    }
    for (uint32_t i = 0; i < x->rank; i++) {
        SW_TRY(fill_table(&resize, &resize.axes[i], error));
    }
    for (int64_t first = 0; first < out->count; first += out->dims[out->rank - 1]) {
        resize_row(&resize, first);
    }
    return SW_OK;
}
