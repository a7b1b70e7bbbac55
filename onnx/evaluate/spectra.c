/* STFT, as the plain sum of its definition: frames are short, and of any length. */
#include <math.h>

#include "onnx/evaluate/support/support.h"

typedef struct phasor {
    double real;
    double imaginary;
} phasor;

typedef struct transform {
    int64_t frame;
    int64_t parts; /* of a sample: 1 if it is real, 2 if complex */
    const float *window;
    phasor *roots;
} transform;

static void write_bin(const transform *how, const float *samples, int64_t bin, float *out) {
    phasor sum = {0};
    for (int64_t n = 0, turn = 0; n < how->frame; n++) {
        double weight = how->window != NULL ? how->window[n] : 1;
        phasor x = {weight * samples[n * how->parts], how->parts == 2 ? weight * samples[2 * n + 1] : 0};
        sum.real += x.real * how->roots[turn].real - x.imaginary * how->roots[turn].imaginary;
        sum.imaginary += x.real * how->roots[turn].imaginary + x.imaginary * how->roots[turn].real;
        turn += turn + bin < how->frame ? bin : bin - how->frame;
    }
    out[0] = (float)sum.real;
    out[1] = (float)sum.imaginary;
}

sw_status sw_evaluate_stft(const onnx_call *call, sw_error *error) {
    const onnx_tensor *signal = call->inputs;
    const onnx_tensor *window = onnx_optional_input(call, 2);
    const onnx_tensor *frame_length = onnx_optional_input(call, 3);
    const onnx_tensor *out = call->outputs;
    int64_t length = signal->dims[1];
    int64_t frames = out->dims[1];
    int64_t bins = out->dims[2];
    transform how = {0, stride_of(signal, 1), floats_of(window), sw_onnx_take(call, 2, bins, sizeof(phasor))};
    SW_TRY(require_floats(call, 1 << 1 | 1 << 3, error));
    if (how.parts != 1 && how.parts != 2) {
        return sw_fail(error, SW_UNSUPPORTED, "its samples are neither real nor complex");
    }
    if (rehearsing(call)) {
        return SW_OK;
    }
    int64_t step = sw_onnx_get_int(&call->inputs[1], 0);
    how.frame = window != NULL ? window->count : frame_length != NULL ? sw_onnx_get_int(frame_length, 0) : length;
    if (step < 1 || how.frame < 1 || how.frame > length || (length - how.frame) / step + 1 != frames ||
        (flag(call, "onesided", true) ? how.frame / 2 + 1 : how.frame) != bins) {
        return fail_not_as_sized("step and frame length", error);
    }
    for (int64_t n = 0; n < how.frame; n++) {
        double angle = -2 * M_PI * (double)n / (double)how.frame;
        how.roots[n] = (phasor){cos(angle), sin(angle)};
    }
    for (int64_t row = 0; row < out->dims[0] * frames; row++) {
        const float *samples = floats_of(signal) + (row / frames * length + row % frames * step) * how.parts;
        for (int64_t bin = 0; bin < bins; bin++) {
            write_bin(&how, samples, bin, floats_of(out) + 2 * (row * bins + bin));
        }
    }
    return SW_OK;
}
