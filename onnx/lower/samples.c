/* Which values of the sample inputs may decide a shape. A length or a switch is a setting that the user chose. A
 * picture or a sentence is one case of many, and the sizes must hold for the others too. */
#include "onnx/lower/lower.h"

/* Floats that scale lengths come one for each axis at most. */
enum { MOST_FACTORS = 8 };

bool sw_lower_knows_operand(const onnx_program *program, const onnx_value *value) {
    enum { MOST_COPIES = 8 };
    const onnx_value *source = value;
    for (int i = 0; i < MOST_COPIES && source->producer != NULL && source->producer->copy_of != SW_NONE &&
                    source == source->producer->outputs[0];
         i++) {
        source = source->producer->inputs[source->producer->copy_of];
    }
    return lower_knows(program, value) || (!program->blind && value->obstacle == NULL && source == value->sample);
}

void sw_lower_heed_bound(onnx_program *program, int64_t bound) {
    program->blind = bound != INT64_MAX && program->purpose != FOR_RUNNING;
}

/* Whether the constant is part of a network, not of the arithmetic on lengths. */
static bool is_learnt(const onnx_step *step, uint32_t input) {
    const onnx_tensor *tensor = &step->inputs[input]->tensor;
    if (!step->inputs[input]->constant || tensor->count <= 1) {
        return false;
    }
    bool is_table = input == 0 && strstr(step->op->name, "Gather") != NULL;
    if (onnx_type_in(tensor->type, ONNX_WHOLE_NUMBERS)) {
        /* Quantised weights are narrow. */
        return sw_onnx_type_bits(tensor->type) <= 8 && tensor->type != ONNX_BOOL && tensor->rank > 1;
    }
    return is_table || tensor->rank > 1 || tensor->count > MOST_FACTORS;
}

void sw_lower_inherit_reliance(onnx_step *step) {
    const onnx_value *most = NULL;
    bool learnt = false;
    for (uint32_t i = 0; i < step->input_count; i++) {
        if (sw_onnx_step_reads(step, i)) {
            most = step->inputs[i]->reliance > (most != NULL ? most->reliance : RELIES_ON_NOTHING) ? step->inputs[i]
                                                                                                   : most;
            learnt |= is_learnt(step, i);
        }
    }
    for (uint32_t i = 0; most != NULL && i < step->output_count; i++) {
        if (step->outputs[i] != NULL) {
            step->outputs[i]->reliance = learnt ? RELIES_ON_DATA : most->reliance;
            step->outputs[i]->sample = most->sample;
        }
    }
}

sw_status sw_lower_compute_known(onnx_program *program, onnx_value *value, bool *out_computed, sw_error *error) {
    sw_status status = sw_onnx_compute(program, value, error);
    *out_computed = status == SW_OK;
    if (value->sample == NULL) {
        return status;
    }
    if (status == SW_OK) {
        program->latest_sample = value->sample;
    } else if ((status == SW_LIMIT_EXCEEDED || status == SW_UNSUPPORTED) && program->purpose != FOR_RUNNING) {
        value->obstacle = value;
        return SW_OK;
    }
    return status;
}
