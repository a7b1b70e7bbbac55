/* The com.microsoft operators that are a few standard ones in a row. Each later step works in the output. */
#include "onnx/evaluate/support.h"

static sw_status add(const onnx_tensor *a, const onnx_tensor *b, const onnx_tensor *out, sw_error *error) {
    onnx_tensor pair[] = {*a, b != NULL ? *b : *a};
    onnx_call call = {pair, out, b != NULL ? 2 : 1, 1};
    return b != NULL ? sw_evaluate_add(&call, error) : sw_evaluate_copy(&call, error);
}

static sw_status activate_with_bias(const onnx_call *call, onnx_evaluate *activate, sw_error *error) {
    SW_TRY(add(call->inputs, onnx_optional_input(call, 1), call->outputs, error));
    return activate(&(onnx_call){call->outputs, call->outputs, 1, 1}, error);
}

sw_status sw_evaluate_bias_gelu(const onnx_call *call, sw_error *error) {
    return activate_with_bias(call, sw_evaluate_exact_gelu, error);
}

sw_status sw_evaluate_fast_gelu(const onnx_call *call, sw_error *error) {
    return activate_with_bias(call, sw_evaluate_tanh_gelu, error);
}

static sw_status normalise_sum(const onnx_call *call, bool centred, sw_error *error) {
    const onnx_tensor *out = call->outputs;
    const onnx_tensor *beta = centred ? onnx_optional_input(call, 3) : NULL;
    const onnx_tensor *deviations = optional_output(call, 2);
    SW_TRY(add(&call->inputs[0], &call->inputs[1], out, error));
    SW_TRY(add(out, onnx_optional_input(call, centred ? 4 : 3), out, error));
    SW_TRY(optional_output(call, 3) != NULL ? add(out, NULL, &call->outputs[3], error) : SW_OK);
    float epsilon = sw_onnx_float(call->attributes, "epsilon", 1e-12F);
    onnx_attribute attribute = {"epsilon", ONNX_ATTRIBUTE_FLOATS, 1, &epsilon};
    onnx_tensor inputs[] = {*out, call->inputs[2], beta != NULL ? *beta : (onnx_tensor){0}};
    onnx_call layer = {inputs, out, 3, SW_MIN(call->output_count, 3), {&attribute, 1}};
    if (centred) {
        return sw_evaluate_layer_normalization(&layer, error);
    }
    if (optional_output(call, 1) != NULL) {
        sw_onnx_fill(&call->outputs[1], 0, call->outputs[1].count, NULL);
    }
    layer.outputs = (onnx_tensor[]){*out, deviations != NULL ? *deviations : (onnx_tensor){0}};
    layer.output_count = 2;
    return sw_evaluate_rms_normalization(&layer, error);
}

sw_status sw_evaluate_skip_layer_normalization(const onnx_call *call, sw_error *error) {
    return normalise_sum(call, true, error);
}

sw_status sw_evaluate_skip_simplified_layer_normalization(const onnx_call *call, sw_error *error) {
    return normalise_sum(call, false, error);
}
