/* Decides which of the model's outputs are the next values of its inputs: those that the caller pairs, and those that a
 * cache operator updates. */
#include "onnx/lower/state.h"

typedef struct pairing {
    onnx_program *program;
    sw_error *error;
    sw_table outputs; /* by name, to the index among the program's */
    bool *paired;     /* by a value's serial */
    onnx_state_pairs *pairs;
} pairing;

uint32_t sw_lower_updated_input(const onnx_value *value) {
    const onnx_step *step = value->producer;
    if (step == NULL || step->op == NULL || step->gate != NULL || step->folded) {
        return SW_NONE;
    }
    uint32_t input = SW_NONE;
    if (value == step->outputs[0]) {
        input = step->op->traits & UPDATES_FIRST ? 0 : step->copy_of;
    }
    for (uint32_t i = 1; step->op->traits & UPDATES_CACHE && i < SW_MIN(step->output_count, 3); i++) {
        input = value == step->outputs[i] ? i + 2 : input;
    }
    const onnx_value *source = input < step->input_count ? step->inputs[input] : NULL;
    return source != NULL && sw_lower_longer_axis(source, value) == ONNX_SAME_SHAPE ? input : SW_NONE;
}

uint32_t sw_lower_longer_axis(const onnx_value *state, const onnx_value *next) {
    if (state->tensor.type != next->tensor.type || state->tensor.rank != next->tensor.rank || state->bounded ||
        next->bounded) {
        return SW_NONE;
    }
    uint32_t longer = ONNX_SAME_SHAPE;
    for (uint32_t axis = 0; axis < state->tensor.rank; axis++) {
        int64_t growth = next->tensor.dims[axis] - state->tensor.dims[axis];
        if (growth < 0 || (growth > 0 && longer != ONNX_SAME_SHAPE)) {
            return SW_NONE;
        }
        longer = growth > 0 ? axis : longer;
    }
    return longer;
}

static sw_status add_pair(const pairing *pass, onnx_value *input, onnx_value *output) {
    pass->paired[input->serial] = true;
    pass->paired[output->serial] |= output->producer != NULL;
    return SW_PUSH(&pass->program->pool, pass->pairs, (onnx_state_pair){input, output}) ? SW_OK
                                                                                        : sw_fail_memory(pass->error);
}

static bool is_output(const pairing *pass, const onnx_value *value) {
    return sw_table_find_name(&pass->outputs, value->name) != SW_NONE;
}

static sw_status declare_pair(const pairing *pass, onnx_value *input, onnx_value *output) {
    if (pass->paired[input->serial] || (output->producer != NULL && pass->paired[output->serial])) {
        return sw_fail(pass->error, SW_INVALID_ARGUMENT, "\"%s\" is paired twice",
                       pass->paired[input->serial] ? input->name : output->name);
    }
    if (input != output && is_output(pass, input)) {
        return sw_fail(pass->error, SW_INVALID_ARGUMENT, "input \"%s\" is also an output, which would lose its value",
                       input->name);
    }
    uint32_t axis = sw_lower_longer_axis(input, output);
    if (axis == SW_NONE) {
        return sw_fail(pass->error, SW_INVALID_ARGUMENT,
                       "input \"%s\" is %s %s, and output \"%s\" is %s %s; the output must have the input's type, and "
                       "its shape or one longer axis",
                       input->name, sw_onnx_type_name(input->tensor.type), DESCRIBE(input), output->name,
                       sw_onnx_type_name(output->tensor.type), DESCRIBE(output));
    }
    if (axis != ONNX_SAME_SHAPE && input->tensor.dims[axis] == 0) {
        return sw_fail(
            pass->error, SW_INVALID_ARGUMENT,
            "input \"%s\" is %s, so it could keep nothing of \"%s\"; give the cache its full length in every "
            "graph, and hide the unused entries with the model's mask",
            input->name, DESCRIBE(input), output->name);
    }
    return add_pair(pass, input, output);
}

/* An input that the pattern fits may lack its output, as an encoder's cache does in a decoder. */
static sw_status declare_matches(const pairing *pass, const sw_state_pair *declared) {
    onnx_program *program = pass->program;
    SW_TRY(sw_name_pattern_check(declared->input, declared->output, pass->error));
    for (size_t i = 0; i < program->inputs.count; i++) {
        char name[SW_MAX_NAME_BYTES + 1];
        uint32_t output =
            sw_name_pattern_apply(declared->input, declared->output, program->inputs.items[i]->name, name, sizeof name)
                ? sw_table_find_name(&pass->outputs, name)
                : SW_NONE;
        SW_TRY(output != SW_NONE ? declare_pair(pass, program->inputs.items[i], program->outputs.items[output])
                                 : SW_OK);
    }
    return SW_OK;
}

/* The input that cache operators, and maybe copies beside them, turn into the output; or NULL. */
static onnx_value *updated_cache(onnx_value *output) {
    bool updated = false;
    onnx_value *value = output;
    for (uint32_t input; (input = sw_lower_updated_input(value)) != SW_NONE; value = value->producer->inputs[input]) {
        updated |= value->producer->copy_of == SW_NONE;
    }
    return updated && value->kind == SW_BUFFER_INPUT ? value : NULL;
}

static sw_status find_caches(const pairing *pass) {
    const onnx_program *program = pass->program;
    for (size_t i = 0; i < program->outputs.count; i++) {
        onnx_value *output = program->outputs.items[i];
        onnx_value *input = pass->paired[output->serial] ? NULL : updated_cache(output);
        bool is_free = input != NULL && !pass->paired[input->serial] && !is_output(pass, input);
        SW_TRY(is_free ? add_pair(pass, input, output) : SW_OK);
    }
    return SW_OK;
}

sw_status sw_lower_pair_state(onnx_program *program, onnx_state_pairs *out_pairs, sw_error *error) {
    pairing pass = {program, error, .pairs = out_pairs};
    SW_TRY(LOWER_NEW(program, pass.paired, program->value_count, error));
    for (uint32_t i = 0; i < program->outputs.count; i++) {
        if (sw_table_add_name(&program->pool, &pass.outputs, program->outputs.items[i]->name, i) == SW_NONE) {
            return sw_fail_memory(error);
        }
    }
    const sw_bindings *bindings = &program->bindings;
    for (uint32_t i = 0; i < bindings->state_count; i++) {
        sw_status status = declare_matches(&pass, &bindings->state[i]);
        if (status != SW_OK) {
            sw_error_prefix(error, "%s", SPELL(program, "state", bindings->state[i].input, bindings->state[i].output));
            return status;
        }
    }
    return bindings->flags & SW_BINDINGS_NO_DEFAULT_STATE ? SW_OK : find_caches(&pass);
}
