/* What the user is told of a model that is sized. */
#include <stdarg.h>

#include "onnx/lower/lower.h"

/* Each layer of a model tends to repeat the same. */
enum { MOST_UNDERSIZED = 8, MOST_WARNINGS = 64 };

sw_status sw_lower_note(onnx_program *program, bool undersized, sw_error *error, const char *format, ...) {
    char text[SW_ERROR_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    SW_TRY(sw_lower_charge(program, strlen(text), 1, error));
    const char *kept = sw_pool_text(&program->pool, text, strlen(text));
    return kept != NULL && SW_PUSH(&program->pool, &program->notes, (onnx_note){kept, undersized})
               ? SW_OK
               : sw_fail_memory(error);
}

static sw_status note_unknown_operators(onnx_program *program, sw_error *error) {
    sw_table seen = {0};
    for (size_t s = 0; s < program->steps.count; s++) {
        const onnx_node *node = program->steps.items[s]->node;
        if (program->steps.items[s]->op != NULL || sw_table_find_name(&seen, node->op_type) != SW_NONE) {
            continue;
        }
        if (sw_table_add_name(&program->pool, &seen, node->op_type, 0) == SW_NONE) {
            return sw_fail_memory(error);
        }
        SW_TRY(sw_lower_note(program, false, error,
                             "operator %s%s%s (opset %" PRId64 ") is unknown; node \"%s\" and any like it are sized "
                             "from the file's value_info, unchecked",
                             node->domain, node->domain[0] != '\0' ? "." : "", node->op_type, node->opset,
                             sw_onnx_node_label(node)));
    }
    return SW_OK;
}

/* Names the last such tensor, which is usually the model's output. */
static sw_status note_strings(onnx_program *program, sw_error *error) {
    const onnx_value *last = NULL;
    size_t count = 0;
    for (size_t s = 0; s < program->steps.count; s++) {
        const onnx_step *step = program->steps.items[s];
        for (uint32_t i = 0; i < step->output_count; i++) {
            if (step->outputs[i] != NULL && step->outputs[i]->tensor.type == ONNX_STRING) {
                last = step->outputs[i];
                count++;
            }
        }
    }
    return last == NULL ? SW_OK
                        : sw_lower_note(program, false, error,
                                        "the strings of \"%.256s\"%s have no fixed size, and are not counted",
                                        last->name, count > 1 ? " and of other tensors" : "");
}

sw_status sw_lower_publish_notes(onnx_program *program, sw_error *error) {
    SW_TRY(note_unknown_operators(program, error));
    SW_TRY(program->model->classical ? note_strings(program, error) : SW_OK);
    sw_table seen = {0};
    size_t kept = 0;
    size_t counts[2] = {0};
    for (uint32_t i = 0; i < program->notes.count; i++) {
        onnx_note note = program->notes.items[i];
        uint32_t first = sw_table_add_name(&program->pool, &seen, note.text, i);
        if (first == SW_NONE) {
            return sw_fail_memory(error);
        }
        if (first == i && counts[note.undersized]++ < (note.undersized ? MOST_UNDERSIZED : MOST_WARNINGS)) {
            sw_warn(&program->model->warnings, "%s", note.text);
            program->notes.items[kept++] = note;
        }
    }
    if (counts[0] + counts[1] > kept) {
        sw_warn(&program->model->warnings, "%zu more warnings are not shown", counts[0] + counts[1] - kept);
    }
    program->notes.count = kept;
    return SW_OK;
}
