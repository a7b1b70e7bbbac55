/* Fourier transforms and their windows. */
#include "onnx/evaluate/evaluate.h"
#include "onnx/operators/infer.h"

static onnx_extent half_spectrum(onnx_extent length) {
    return plus(sw_extent_floor_div(length, 2), 1);
}

static void infer_dft(onnx_infer *in) {
    const onnx_value *x = sw_infer_ranked(in, 0, 2, SW_MAX_RANK);
    onnx_list chosen = sw_infer_exact_list(in, 2, "axis");
    uint32_t axis = sw_infer_axis(in, chosen.count > 0 ? chosen.items[0].most : in->opset < 20 ? 1 : -2, rank_of(x));
    bool one_sided = sw_infer_int(in, "onesided", 0) != 0;
    bool to_real = one_sided && sw_infer_int(in, "inverse", 0) != 0;
    onnx_extent length = given(in, 1) ? sw_infer_scalar(in, 1)
                         : to_real    ? times(plus(dim(x, axis), -1), 2)
                                      : dim(x, axis);
    if (REQUIRE(in, axis + 1 < rank_of(x), "the last axis holds real and imaginary parts")) {
        shape_like(in, x);
        in->dims[axis] = one_sided && !to_real ? half_spectrum(length) : length;
        in->dims[in->rank - 1] = exactly(to_real ? 1 : 2);
        sw_infer_output(in, 0, x->tensor.type);
    }
}

static void infer_stft(onnx_infer *in) {
    const onnx_value *signal = sw_infer_ranked(in, 0, 2, 3);
    onnx_extent step = sw_infer_scalar(in, 1);
    sw_infer_single(in, 3, ONNX_INTEGERS);
    onnx_extent frame = given(in, 2) ? dim(input(in, 2), 0) : given(in, 3) ? sw_infer_scalar(in, 3) : dim(signal, 1);
    if (!REQUIRE(in, step.most > 0 && frame.most > 0, "its step and frame must be above 0")) {
        return;
    }
    frame = is_exact(frame) ? frame : between(1, SW_MIN(frame.most, dim(signal, 1).most));
    onnx_extent frames = plus(sw_extent_floor_div(sw_extent_sub(dim(signal, 1), frame), SW_MAX(step.least, 1)), 1);
    SET_SHAPE(in, dim(signal, 0), is_exact(step) ? frames : between(0, frames.most),
              sw_infer_int(in, "onesided", 1) != 0 ? half_spectrum(frame) : frame, exactly(2));
    sw_infer_output(in, 0, signal->tensor.type);
}

static void infer_window(onnx_infer *in) {
    SET_SHAPE(in, sw_infer_scalar(in, 0));
    sw_infer_output(in, 0, sw_infer_type(in, "output_datatype", ONNX_FLOAT));
}

static void infer_mel_weight_matrix(onnx_infer *in) {
    onnx_extent bins = sw_infer_scalar(in, 0);
    SET_SHAPE(in, half_spectrum(sw_infer_scalar(in, 1)), bins);
    sw_infer_output(in, 0, sw_infer_type(in, "output_datatype", ONNX_FLOAT));
}

/* clang-format off */
static const onnx_operator rows[] = {
    {"BlackmanWindow", 1, infer_window, 0, NO_INPUT},
    {"DFT", 1, infer_dft, CONTRACTS, NO_INPUT},
    {"HammingWindow", 1, infer_window, 0, NO_INPUT},
    {"HannWindow", 1, infer_window, 0, NO_INPUT},
    {"MelWeightMatrix", 5, infer_mel_weight_matrix, 0, NO_INPUT},
    {"STFT", 2, infer_stft, CONTRACTS, NO_INPUT, sw_evaluate_stft, REHEARSES, ONNX_FLOATS},
};
/* clang-format on */

ONNX_FAMILY(sw_onnx_signals, rows);
