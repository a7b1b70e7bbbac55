/* Makes the model's outputs buffers of the caller's, with a sequence's items in its place. */
#include "onnx/lower/lower.h"

static sw_status mark_output(onnx_program *program, onnx_value *value, const char *name, sw_error *error) {
    for (uint32_t i = 0; i < value->item_count; i++) {
        const char *item_name = sw_pool_format(&program->pool, "%.256s[%u]", name, i);
        SW_TRY(item_name != NULL ? sw_lower_charge(program, strlen(item_name), 1, error) : sw_fail_memory(error));
        SW_TRY(mark_output(program, value->items[i], item_name, error));
    }
    if (value->form != ONNX_FORM_TENSOR) {
        return SW_OK;
    }
    if (value->producer != NULL) {
        value->kind = SW_BUFFER_OUTPUT;
        value->name = value->pinned ? value->name : name;
    }
    return SW_PUSH(&program->pool, &program->outputs, value) ? SW_OK : sw_fail_memory(error);
}

sw_status sw_lower_copy(onnx_program *program, const char *name, const char *op, onnx_attributes attributes,
                        onnx_value *value, onnx_value **out_copy, sw_error *error) {
    onnx_node *node;
    SW_TRY(LOWER_NEW(program, node, 1, error));
    *node = (onnx_node){name, op, "", "", .opset = ONNX_NEWEST_OPSET};
    onnx_expansion at = {.program = program, .node = node, .error = error};
    SW_TRY(sw_lower_apply(&at, op, attributes, &value, 1, name, out_copy, 1));
    (*out_copy)->producer->folded = false;
    (*out_copy)->kind = SW_BUFFER_TEMP;
    return SW_OK;
}

sw_status sw_lower_write_folded_outputs(onnx_program *program, sw_error *error) {
    onnx_value **copies; /* by serial, for an output that is listed twice */
    SW_TRY(LOWER_NEW(program, copies, program->value_count, error));
    for (size_t i = 0; i < program->outputs.count; i++) {
        onnx_value *folded = program->outputs.items[i];
        onnx_value **copy = &copies[folded->serial];
        if (folded->kind == SW_BUFFER_OUTPUT && folded->constant) {
            SW_TRY(sw_lower_copy(program, folded->name, "Identity", (onnx_attributes){0}, folded, copy, error));
            (*copy)->kind = SW_BUFFER_OUTPUT;
            (*copy)->pinned = true;
            folded->kind = SW_BUFFER_FOLDED;
            folded->pinned = false;
        }
        program->outputs.items[i] = *copy != NULL ? *copy : folded;
    }
    return SW_OK;
}

/* A function or branch that hands on an older value gave it no buffer of its own, which the caller expects. */
static sw_status lower_output(onnx_program *program, onnx_frame *frame, const onnx_declared *output, sw_error *error) {
    onnx_value *value = frame->slots[output->slot];
    if (value->form == ONNX_FORM_TENSOR && !(value->pinned && strcmp(value->name, output->name) == 0)) {
        onnx_node *node;
        SW_TRY(LOWER_NEW(program, node, 1, error));
        *node = (onnx_node){output->name, "Identity", "", "", .opset = ONNX_NEWEST_OPSET};
        onnx_expansion at = {.program = program, .frame = frame, .node = node, .error = error};
        SW_TRY(sw_lower_apply(&at, "Identity", at.attributes, &frame->slots[output->slot], 1, output->name, &value, 1));
        value->pinned = true;
        frame->slots[output->slot] = value;
    }
    return mark_output(program, value, output->name, error);
}

static uint64_t count_tensors(const onnx_value *value) {
    if (value->form == ONNX_FORM_OPTIONAL && value->item_count > 0) {
        value = value->items[0];
    }
    return value->form == ONNX_FORM_TENSOR ? 1 : value->item_count;
}

/* Graphs share an output by its name, so tasks read a folded one from a constant of their own. */
static sw_status read_copies_of_folded_outputs(onnx_program *program, sw_error *error) {
    sw_table indices = {0};
    onnx_values copies = {0};
    for (size_t s = 0, count = program->steps.count; s < count; s++) {
        onnx_step *step = program->steps.items[s];
        for (uint32_t i = 0; !step->folded && i < step->input_count; i++) {
            onnx_value *output = step->inputs[i];
            if (output == NULL || !output->constant || output->kind != SW_BUFFER_OUTPUT) {
                continue;
            }
            uint32_t index = sw_table_add_number(&program->pool, &indices, output->serial, (uint32_t)copies.count);
            if (index == copies.count) {
                onnx_expansion at = {.program = program, .node = output->producer->node, .error = error};
                onnx_value *copy;
                SW_TRY(sw_lower_apply(&at, "Identity", at.attributes, &output, 1, output->name, &copy, 1));
                index = SW_PUSH(&program->pool, &copies, copy) ? index : SW_NONE;
            }
            if (index >= copies.count) {
                return sw_fail_memory(error);
            }
            step->inputs[i] = copies.items[index];
        }
    }
    return SW_OK;
}

sw_status sw_lower_outputs(onnx_program *program, onnx_frame *frame, sw_error *error) {
    const onnx_graph *graph = &program->model->main.body;
    uint64_t tensors = 0;
    for (uint32_t i = 0; i < graph->output_count; i++) {
        tensors += count_tensors(frame->slots[graph->outputs[i].slot]);
    }
    if (tensors > SW_MAX_ONNX_TENSORS) {
        return sw_fail(error, SW_LIMIT_EXCEEDED, "the model's outputs hold more than %u tensors (SW_MAX_ONNX_TENSORS)",
                       SW_MAX_ONNX_TENSORS);
    }
    for (uint32_t i = 0; i < graph->output_count; i++) {
        SW_TRY(lower_output(program, frame, &graph->outputs[i], error));
    }
    return read_copies_of_folded_outputs(program, error);
}
