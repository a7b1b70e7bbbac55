/* The com.microsoft operators that are a few standard ones in a row. Each later step works in the output. */
#include "onnx/evaluate/support/support.h"

static sw_status add(const onnx_tensor *a, const onnx_tensor *b, const onnx_tensor *out, sw_error *error) {
    onnx_tensor pair[] = {*a, b != NULL ? *b : *a};
    onnx_call call = {pair, out, b != NULL ? 2 : 1, 1};
    return b != NULL ? sw_evaluate_add(&call, error) : sw_evaluate_copy(&call, error);
}

static sw_status activate_with_bias(const onnx_call *call, onnx_evaluate *activation, sw_error *error) {
    SW_TRY(add(call->inputs, onnx_optional_input(call, 1), call->outputs, error));
    return activation(&(onnx_call){call->outputs, call->outputs, 1, 1}, error);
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

static sw_status activate(const onnx_call *call, sw_error *error) {
    static onnx_evaluate *const kernels[] = {sw_evaluate_copy,       sw_evaluate_relu,       sw_evaluate_tanh,
                                             sw_evaluate_sigmoid,    sw_evaluate_leaky_relu, sw_evaluate_hard_sigmoid,
                                             sw_evaluate_hard_swish, sw_evaluate_clip};
    uint32_t choice;
    SW_TRY(READ_CHOICE(call, "activation", &choice, error, "Identity", "Relu", "Tanh", "Sigmoid", "LeakyRelu",
                       "HardSigmoid", "HardSwish", "Clip"));
    /* FusedConv lists the parameters, and FusedGemm names them. Clip takes the same two as its limits. */
    const onnx_attribute *list = sw_onnx_attribute(call->attributes, "activation_params");
    uint32_t listed = list != NULL && list->kind == ONNX_ATTRIBUTE_FLOATS ? list->count : 0;
    bool clips = kernels[choice] == sw_evaluate_clip;
    onnx_attribute parameters[2];
    uint32_t count = 0;
    for (uint32_t i = 0; i < 2; i++) {
        const char *name = i == 0 ? (clips ? "min" : "alpha") : (clips ? "max" : "beta");
        const onnx_attribute *named =
            sw_onnx_attribute(call->attributes, i == 0 ? "activation_alpha" : "activation_beta");
        if (i < listed) {
            parameters[count++] = (onnx_attribute){name, ONNX_ATTRIBUTE_FLOATS, 1, (const float *)list->data + i};
        } else if (named != NULL) {
            parameters[count++] = (onnx_attribute){name, named->kind, named->count, named->data};
        }
    }
    onnx_call step = {call->outputs, call->outputs, 1, 1, {parameters, count}};
    return rehearsing(call) ? SW_OK : kernels[choice](&step, error);
}

sw_status sw_evaluate_fused_conv(const onnx_call *call, sw_error *error) {
    SW_TRY(sw_evaluate_conv(call, error));
    SW_TRY(rehearsing(call) ? SW_OK : add(call->outputs, onnx_optional_input(call, 3), call->outputs, error));
    return activate(call, error);
}

sw_status sw_evaluate_fused_gemm(const onnx_call *call, sw_error *error) {
    SW_TRY(sw_evaluate_gemm(call, error));
    return activate(call, error);
}

static onnx_tensor input_or_none(const onnx_call *call, uint32_t index) {
    return index < call->input_count ? call->inputs[index] : (onnx_tensor){0};
}

static bool has_one_for_each(const onnx_tensor *values, int64_t columns) {
    return values->count == columns && values->rank > 0 && values->dims[values->rank - 1] == columns;
}

sw_status sw_evaluate_mat_mul_integer_to_float(const onnx_call *call, sw_error *error) {
    const onnx_tensor *b = &call->inputs[1];
    const onnx_tensor *a_scale = &call->inputs[2];
    const onnx_tensor *b_scales = &call->inputs[3];
    const onnx_tensor *bias = onnx_optional_input(call, 6);
    int64_t columns = b->rank > 1 ? b->dims[b->rank - 1] : 1;
    enum { FACTORS = 1 << 0 | 1 << 1, ZERO_POINTS = 1 << 4 | 1 << 5 };
    SW_TRY(require_floats(call, FACTORS | ZERO_POINTS, error));
    if (a_scale->count != 1 || (b_scales->count != 1 && !has_one_for_each(b_scales, columns)) ||
        (bias != NULL && !has_one_for_each(bias, columns))) {
        return sw_fail(error, SW_UNSUPPORTED, "it cannot be computed with scales or biases that differ between rows");
    }
    onnx_tensor factors[] = {call->inputs[0], *b, input_or_none(call, 4), input_or_none(call, 5)};
    onnx_tensor sums = *call->outputs;
    sums.type = ONNX_INT32;
    SW_TRY(sw_evaluate_mat_mul_integer(&(onnx_call){factors, &sums, 4, 1, .workspace = call->workspace}, error));
    for (int64_t k = 0; !rehearsing(call) && k < sums.count; k++) {
        int32_t sum;
        memcpy(&sum, element_at(&sums, k), sizeof sum);
        float scale = floats_of(a_scale)[0] * floats_of(b_scales)[k % b_scales->count];
        floats_of(call->outputs)[k] = (float)sum * scale + (bias != NULL ? floats_of(bias)[k % columns] : 0);
    }
    return SW_OK;
}

sw_status sw_evaluate_dynamic_quantize_mat_mul(const onnx_call *call, sw_error *error) {
    const onnx_tensor *a = call->inputs;
    float scale = 1;
    uint8_t zero = 0;
    onnx_tensor quantised[] = {
        {ONNX_UINT8, a->rank, a->dims, a->count, (uint64_t)a->count, sw_onnx_take(call, 1, a->count, 1)},
        {ONNX_FLOAT, 0, NULL, 1, sizeof scale, &scale},
        {ONNX_UINT8, 0, NULL, 1, sizeof zero, &zero}};
    SW_TRY(sw_evaluate_dynamic_quantize(&(onnx_call){a, quantised, 1, 3, .workspace = call->workspace}, error));
    onnx_tensor inputs[] = {quantised[0], call->inputs[1],        quantised[1],          call->inputs[2],
                            quantised[2], input_or_none(call, 3), input_or_none(call, 4)};
    return sw_evaluate_mat_mul_integer_to_float(&(onnx_call){inputs, call->outputs, 7, 1, .workspace = call->workspace},
                                                error);
}
