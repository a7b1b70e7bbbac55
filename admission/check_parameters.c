/* Whether each task's arguments suit its kernel's parameters. */
#include "admission/judge.h"

enum { POINTER_BYTES = 8 };

static uint64_t argument_bytes(const sw_graph *graph, const sw_arg *arg) {
    if (sw_arg_is_buffer(arg->kind)) {
        return POINTER_BYTES;
    }
    if (arg->kind == SW_ARG_BLOB) {
        return arg->bytes;
    }
    return sw_arg_literal_bytes(arg->kind == SW_ARG_SCALAR ? sw_graph_get_info(graph)->scalars[arg->index].type
                                                           : arg->kind);
}

/* The first argument that is missing, spare or of the wrong size; SW_NONE if all agree. A blob does not state its
 * alignment, so sizes are compared one by one, as registration does, rather than in sum. */
static uint32_t first_mismatch(const sw_task_cursor *at, const sw_code_kernel *kernel) {
    uint32_t common = SW_MIN(at->task->arg_count, kernel->param_count);
    for (uint32_t i = 0; i < common; i++) {
        if (argument_bytes(at->graph, &at->task->args[i]) != kernel->params[i].bytes) {
            return i;
        }
    }
    return at->task->arg_count == kernel->param_count ? SW_NONE : common;
}

static uint64_t end_of_params(const sw_code_kernel *kernel, uint32_t count) {
    return count > 0 ? (uint64_t)kernel->params[count - 1].offset + kernel->params[count - 1].bytes : 0;
}

/* The arguments lie where the kernel has them up to the mismatch, and after it as C would place them. */
static uint64_t end_of_arguments(const sw_task_cursor *at, const sw_code_kernel *kernel, uint32_t mismatch) {
    uint64_t end = end_of_params(kernel, mismatch);
    for (uint32_t i = mismatch; i < at->task->arg_count; i++) {
        uint64_t bytes = argument_bytes(at->graph, &at->task->args[i]);
        uint64_t alignment = (bytes | POINTER_BYTES) & ~((bytes | POINTER_BYTES) - 1);
        end = (end + alignment - 1) / alignment * alignment + bytes;
    }
    return end;
}

static void note_mismatch(sw_judge *judge, const sw_task_cursor *at, sw_candidate *candidate, uint32_t index) {
    const sw_code_kernel *kernel = candidate->kernel;
    const sw_task *task = at->task;
    const char *cause =
        task->arg_count != kernel->param_count
            ? sw_judge_text(judge, "task \"%s\" passes %" PRIu32 " argument%s, and the kernel takes %" PRIu32,
                            task->name, task->arg_count, task->arg_count == 1 ? "" : "s", kernel->param_count)
            : sw_judge_text(
                  judge, "argument %" PRIu32 " of task \"%s\" has %" PRIu64 " bytes, and the kernel takes %" PRIu32,
                  index, task->name, argument_bytes(at->graph, &task->args[index]), kernel->params[index].bytes);
    sw_judge_block(judge, candidate, cause);
    if (sw_judge_would_note(judge, SW_VERDICT_UNMET)) {
        sw_judge_note(judge, SW_VERDICT_UNMET, sw_number(end_of_arguments(at, kernel, index)),
                      sw_number(end_of_params(kernel, kernel->param_count)),
                      sw_judge_text(judge, "%s: %s", candidate->name, cause));
    }
}

void sw_check_parameters(sw_judge *judge) {
    for (sw_task_cursor at = {0}; sw_judge_next_task(judge, &at);) {
        /* Any image tells a kernel's signature, even one for another device. */
        sw_candidate *candidate = sw_survey_candidate(judge->survey, at.task->kernel);
        if (candidate->kernel == NULL) {
            sw_judge_note(judge, SW_VERDICT_UNCHECKED, SW_NO_AMOUNT, SW_NO_AMOUNT, "a kernel was not found");
            continue;
        }
        uint32_t mismatch = first_mismatch(&at, candidate->kernel);
        if (mismatch != SW_NONE && !sw_judge_is_blocked(judge, candidate)) {
            note_mismatch(judge, &at, candidate, mismatch);
        }
    }
    sw_judge_note(judge, SW_VERDICT_MET, SW_NO_AMOUNT, SW_NO_AMOUNT, "every task's arguments match its kernel");
}
