/* Rescaling by statistics of the input. Each reads a slice before it writes it, so the output may lie on the input. */
#include "onnx/evaluate/support/maths.h"
#include "onnx/evaluate/support/rows.h"

static void log_softmax_line(const float *x, float *out, int64_t count) {
    float largest = sw_onnx_largest(x, count);
    double sum = 0;
    enum { BATCH = 256 };
    for (int64_t first = 0; first < count; first += BATCH) {
        float terms[BATCH];
        int64_t length = SW_MIN(count - first, BATCH);
        VECTORISED for (int64_t i = 0; i < length; i++) {
            terms[i] = exp_of(x[first + i] - largest);
        }
        sum += sw_onnx_sum(terms, length);
    }
    float shift = (float)log(sum);
    VECTORISED for (int64_t i = 0; i < count; i++) {
        out[i] = x[i] - largest - shift;
    }
}

static void hardmax_line(const float *x, float *out, int64_t count) {
    int64_t best = 0;
    for (int64_t i = 1; i < count; i++) {
        best = x[i] > x[best] ? i : best;
    }
    memset(out, 0, (size_t)count * sizeof *out);
    out[best] = 1;
}

static void divide_line(const float *x, float *out, int64_t count, double norm) {
    for (int64_t i = 0; i < count; i++) {
        out[i] = norm != 0 ? (float)(x[i] / norm) : 0;
    }
}

static void l1_line(const float *x, float *out, int64_t count) {
    double norm = 0;
    for (int64_t i = 0; i < count; i++) {
        norm += fabsf(x[i]);
    }
    divide_line(x, out, count, norm);
}

static void l2_line(const float *x, float *out, int64_t count) {
    divide_line(x, out, count, sqrt(sw_onnx_sum_of_squares(x, count, 0)));
}

/* A line whose elements lie apart passes through the workspace. */
static sw_status map_lines(const onnx_call *call, onnx_lines lines, void (*map)(const float *, float *, int64_t)) {
    const float *x = call->inputs->data;
    float *out = call->outputs->data;
    float *packed = sw_onnx_take(call, lines.step > 1, lines.length, sizeof(float));
    for (int64_t line = 0; line < lines.count && !rehearsing(call); line++) {
        int64_t start = line_start(lines, line);
        if (lines.step == 1) {
            map(x + start, out + start, lines.length);
            continue;
        }
        for (int64_t i = 0; i < lines.length; i++) {
            packed[i] = x[start + i * lines.step];
        }
        map(packed, packed, lines.length);
        for (int64_t i = 0; i < lines.length; i++) {
            out[start + i * lines.step] = packed[i];
        }
    }
    return SW_OK;
}

/* Before opset 13 a line takes in all axes from `axis` on. */
static onnx_lines softmax_lines(const onnx_call *call) {
    const onnx_tensor *x = call->inputs;
    uint32_t axis = axis_attribute(call, call->opset < 13 && x->rank > 1 ? 1 : -1);
    return lines_along(x, axis, call->opset < 13 ? x->rank : axis + 1);
}

sw_status sw_evaluate_softmax(const onnx_call *call, sw_error *error) {
    (void)error;
    return map_lines(call, softmax_lines(call), sw_onnx_softmax_row);
}

sw_status sw_evaluate_log_softmax(const onnx_call *call, sw_error *error) {
    (void)error;
    return map_lines(call, softmax_lines(call), log_softmax_line);
}

sw_status sw_evaluate_hardmax(const onnx_call *call, sw_error *error) {
    (void)error;
    return map_lines(call, softmax_lines(call), hardmax_line);
}

sw_status sw_evaluate_lp_normalization(const onnx_call *call, sw_error *error) {
    int64_t power = sw_onnx_int(call->attributes, "p", 2);
    uint32_t axis = axis_attribute(call, -1);
    if (power != 1 && power != 2) {
        return sw_fail(error, SW_UNSUPPORTED, "it cannot be computed with p = %" PRId64, power);
    }
    return map_lines(call, lines_along(call->inputs, axis, axis + 1), power == 1 ? l1_line : l2_line);
}

typedef struct moments {
    double mean;
    double variance;
} moments;

/* Of `runs` runs of `length` elements, which start `stride` apart. */
static moments moments_of(const float *x, int64_t runs, int64_t stride, int64_t length, bool centred) {
    double count = (double)(runs * length);
    moments found = {0};
    for (int64_t run = 0; centred && run < runs; run++) {
        found.mean += sw_onnx_sum(x + run * stride, length) / count;
    }
    for (int64_t run = 0; run < runs; run++) {
        found.variance += sw_onnx_sum_of_squares(x + run * stride, length, (float)found.mean) / count;
    }
    return found;
}

static double inverse_deviation(const onnx_call *call, moments of) {
    return 1 / sqrt(of.variance + sw_onnx_float(call->attributes, "epsilon", 1e-5F));
}

/* Writes (x - mean) * scale + bias for `count` elements from `first` on. */
static void rescale(const onnx_call *call, int64_t first, int64_t count, double mean, double scale, float bias) {
    const float *x = floats_of(call->inputs) + first;
    float *out = floats_of(call->outputs) + first;
    float centre = (float)mean;
    float factor = (float)scale;
    VECTORISED for (int64_t i = 0; i < count; i++) {
        out[i] = (x[i] - centre) * factor + bias;
    }
}

/* In training the batch's own statistics are used, and blended into the running ones. */
static moments train(const onnx_call *call, int64_t channel, int64_t inner, moments running) {
    const onnx_tensor *x = call->inputs;
    double momentum = sw_onnx_float(call->attributes, "momentum", 0.9F);
    moments batch =
        moments_of(floats_of(x) + channel * inner, inner > 0 ? x->dims[0] : 0, stride_of(x, 0), inner, true);
    if (optional_output(call, 1) != NULL) {
        floats_of(&call->outputs[1])[channel] = (float)(running.mean * momentum + batch.mean * (1 - momentum));
    }
    if (optional_output(call, 2) != NULL) {
        floats_of(&call->outputs[2])[channel] = (float)(running.variance * momentum + batch.variance * (1 - momentum));
    }
    return batch;
}

sw_status sw_evaluate_batch_normalization(const onnx_call *call, sw_error *error) {
    const onnx_tensor *in = call->inputs;
    bool training = flag(call, "training_mode", false);
    SW_TRY(require_floats(call, 0, error));
    for (uint32_t i = training ? 3 : 1; i < call->output_count; i++) {
        if (optional_output(call, i) != NULL) {
            return sw_fail(error, SW_UNSUPPORTED, "its training outputs of before opset 14 cannot be computed");
        }
    }
    int64_t channels = in[1].count;
    int64_t inner = stride_of(in, 0) / SW_MAX(channels, 1);
    for (int64_t c = 0; c < channels && !rehearsing(call); c++) {
        moments of = {floats_of(&in[3])[c], floats_of(&in[4])[c]};
        of = training ? train(call, c, inner, of) : of;
        double scale = floats_of(&in[1])[c] * inverse_deviation(call, of);
        for (int64_t n = 0; n < in->dims[0] && inner > 0; n++) {
            rescale(call, (n * channels + c) * inner, inner, of.mean, scale, floats_of(&in[2])[c]);
        }
    }
    return SW_OK;
}

/* The scales and biases are one for each channel, or one for each group. */
static void normalise_groups(const onnx_call *call, int64_t groups) {
    const onnx_tensor *in = call->inputs;
    int64_t channels = in->dims[1];
    int64_t members = channels / groups;
    int64_t inner = stride_of(in, 1);
    for (int64_t first = 0; first < in->dims[0] * channels; first += members) {
        moments of = moments_of(floats_of(in) + first * inner, 1, 0, members * inner, true);
        double scale = inverse_deviation(call, of);
        for (int64_t plane = first; plane < first + members; plane++) {
            int64_t at = plane % channels / (channels / in[1].count);
            rescale(call, plane * inner, inner, of.mean, scale * floats_of(&in[1])[at], floats_of(&in[2])[at]);
        }
    }
}

sw_status sw_evaluate_instance_normalization(const onnx_call *call, sw_error *error) {
    (void)error;
    normalise_groups(call, call->inputs->dims[1]);
    return SW_OK;
}

sw_status sw_evaluate_group_normalization(const onnx_call *call, sw_error *error) {
    (void)error;
    normalise_groups(call, sw_onnx_int(call->attributes, "num_groups", 1));
    return SW_OK;
}

/* The output becomes itself combined with an input, which is broadcast. */
static sw_status apply_input(const onnx_call *call, uint32_t index, onnx_evaluate *combine, sw_error *error) {
    if (onnx_optional_input(call, index) == NULL) {
        return SW_OK;
    }
    onnx_tensor pair[] = {call->outputs[0], call->inputs[index]};
    return combine(&(onnx_call){pair, pair, 2, 1}, error);
}

/* The statistics go to the outputs that are given for them. */
static sw_status normalise_layers(const onnx_call *call, bool centred, float *means, float *scales, sw_error *error) {
    const onnx_tensor *x = call->inputs;
    onnx_lines layers = lines_along(x, axis_attribute(call, -1), x->rank);
    for (int64_t layer = 0; layer < layers.count; layer++) {
        moments of = moments_of(floats_of(x) + layer * layers.length, 1, 0, layers.length, centred);
        double scale = inverse_deviation(call, of);
        rescale(call, layer * layers.length, layers.length, of.mean, scale, 0);
        if (means != NULL) {
            means[layer] = (float)of.mean;
        }
        if (scales != NULL) {
            scales[layer] = (float)scale;
        }
    }
    SW_TRY(apply_input(call, 1, sw_evaluate_mul, error));
    return apply_input(call, 2, sw_evaluate_add, error);
}

sw_status sw_evaluate_layer_normalization(const onnx_call *call, sw_error *error) {
    return normalise_layers(call, true, floats_of(optional_output(call, 1)), floats_of(optional_output(call, 2)),
                            error);
}

sw_status sw_evaluate_rms_normalization(const onnx_call *call, sw_error *error) {
    return normalise_layers(call, false, NULL, floats_of(optional_output(call, 1)), error);
}

static void standardise(onnx_rows *slice, const float *x, float *out, double epsilon) {
    double count = 0;
    double sum = 0;
    double sum_of_squares = 0;
    while (sw_rows_next(slice)) {
        for (int64_t k = 0; k < slice->row.length; k++) {
            double term = x[row_at(slice, 0, k)];
            count += 1;
            sum += term;
            sum_of_squares += term * term;
        }
    }
    double mean = sum / count;
    double deviation = sqrt(fmax(sum_of_squares / count - mean * mean, 0)) + epsilon;
    while (sw_rows_next(slice)) {
        for (int64_t k = 0; k < slice->row.length; k++) {
            out[row_at(slice, 0, k)] = (float)((x[row_at(slice, 0, k)] - mean) / deviation);
        }
    }
}

sw_status sw_evaluate_mean_variance_normalization(const onnx_call *call, sw_error *error) {
    (void)error;
    const onnx_tensor *x = call->inputs;
    onnx_tensor listed = list_operand(call, SW_NONE, "axes");
    uint64_t axes = listed.count > 0 ? 0 : listed.data != NULL ? UINT64_MAX : 1 << 0 | 1 << 2 | 1 << 3;
    for (int64_t i = 0; i < listed.count; i++) {
        axes |= (uint64_t)1 << from_front(sw_onnx_get_int(&listed, i), x->rank);
    }
    onnx_rows kept;
    onnx_rows slice;
    sw_rows_split(x, axes, &slice, &kept);
    double epsilon = sw_onnx_float(call->attributes, "epsilon", 1e-9F);
    while (sw_rows_next(&kept)) {
        for (int64_t k = 0; k < kept.row.length; k++) {
            int64_t first = row_at(&kept, 0, k);
            standardise(&slice, floats_of(x) + first, floats_of(call->outputs) + first, epsilon);
        }
    }
    return SW_OK;
}

sw_status sw_evaluate_lrn(const onnx_call *call, sw_error *error) {
    (void)error;
    int64_t channels = call->inputs->dims[1];
    int64_t inner = stride_of(call->inputs, 1);
    int64_t size = sw_onnx_int(call->attributes, "size", 1);
    float alpha = sw_onnx_float(call->attributes, "alpha", 1e-4F) / (float)size;
    float beta = sw_onnx_float(call->attributes, "beta", 0.75F);
    float bias = sw_onnx_float(call->attributes, "bias", 1);
    for (int64_t plane = 0; plane * inner < call->inputs->count; plane++) {
        const float *x = floats_of(call->inputs) + plane * inner;
        float *out = floats_of(call->outputs) + plane * inner;
        int64_t c = plane % channels;
        memset(out, 0, (size_t)inner * sizeof *out);
        for (int64_t away = -SW_MIN((size - 1) / 2, c); away <= SW_MIN(size / 2, channels - 1 - c); away++) {
            VECTORISED for (int64_t i = 0; i < inner; i++) {
                out[i] += x[away * inner + i] * x[away * inner + i];
            }
        }
        for (int64_t i = 0; i < inner; i++) {
            out[i] = x[i] / powf(bias + alpha * out[i], beta);
        }
    }
    return SW_OK;
}
