/* Makes the graph that the built-in kernels run, or lists every operator that they cannot. */
#include "onnx/evaluate/dispatch.h"
#include "onnx/evaluate/support/support.h"
#include "onnx/program.h"

/* Each operator and cause once, with the first node that has them. */
typedef struct refusal {
    const char *what;
    const char *cause;
    const onnx_node *node;
    uint32_t count;
} refusal;

typedef struct survey {
    onnx_program *program;
    bool *needed; /* by a value's serial */
    sw_table indices;
    SW_VECTOR(refusal) refusals;
} survey;

static sw_status rehearse_step(sw_pool *pool, const onnx_step *step, sw_error *error) {
    if (step->op == NULL) {
        return sw_fail(error, SW_UNSUPPORTED, "it is unknown");
    }
    if (step->op->expand != NULL) {
        return sw_fail(error, SW_UNSUPPORTED, "what it does is not known before the run");
    }
    bool given = step->op->run_traits & GIVEN || (step->folded && sw_onnx_step_only_copies(step));
    if (step->op->run_types == 0 && !given) {
        return sw_fail(error, SW_UNSUPPORTED, "it has no kernel");
    }
    for (uint32_t i = 0; i < step->output_count; i++) {
        if (step->outputs[i] != NULL && step->outputs[i]->bounded) {
            return sw_fail(error, SW_UNSUPPORTED, "the size of its result depends on data");
        }
    }
    if (!step->folded && step->op->run_traits & ONLY_FOLDS) {
        return sw_fail(error, SW_UNSUPPORTED, "it has no kernel, and its input is not a constant");
    }
    onnx_call call;
    uint64_t workspace_bytes;
    if (given || sw_onnx_step_only_copies(step)) {
        return SW_OK;
    }
    if (!sw_onnx_step_call(pool, step, &call)) {
        return sw_fail_memory(error);
    }
    sw_status status = sw_onnx_rehearse(step->op, &call, &workspace_bytes, error);
    sw_pool_free(pool, (void *)call.inputs);
    return status;
}

static bool note_refusal(survey *found, const onnx_node *node, const char *cause) {
    sw_pool *pool = &found->program->pool;
    const char *what = sw_pool_format(pool, "%.64s%s%.64s", node->domain, *node->domain ? "." : "", node->op_type);
    const char *key = what != NULL ? sw_pool_format(pool, "%s %s", what, cause) : NULL;
    uint32_t next = (uint32_t)found->refusals.count;
    uint32_t index = key != NULL ? sw_table_add_name(pool, &found->indices, key, next) : SW_NONE;
    if (index == SW_NONE ||
        (index == next && !SW_PUSH(pool, &found->refusals, (refusal){what, key + strlen(what) + 1}))) {
        return false;
    }
    found->refusals.items[index].node = node;
    found->refusals.items[index].count++;
    return true;
}

/* A size that depends on data is blamed on the operator that first has it, not on all that follow. */
static bool inherits_bound(const onnx_step *step) {
    for (uint32_t i = 0; step->op != NULL && step->op->run_types != 0 && i < step->input_count; i++) {
        if (step->inputs[i] != NULL && step->inputs[i]->bounded) {
            return true;
        }
    }
    return false;
}

/* Backwards, since a folded step matters only if a task or an output reads what it gives. */
static sw_status survey_steps(survey *found, sw_error *error) {
    onnx_program *program = found->program;
    for (size_t i = 0; i < program->outputs.count; i++) {
        found->needed[program->outputs.items[i]->serial] = true;
    }
    for (size_t s = program->steps.count; s-- > 0;) {
        const onnx_step *step = program->steps.items[s];
        bool needed = !step->folded;
        for (uint32_t i = 0; i < step->output_count; i++) {
            needed |= step->outputs[i] != NULL && found->needed[step->outputs[i]->serial];
        }
        for (uint32_t i = 0; needed && i < step->input_count; i++) {
            if (step->inputs[i] != NULL && (!step->folded || sw_onnx_step_reads(step, i))) {
                found->needed[step->inputs[i]->serial] = true;
            }
        }
        sw_error cause;
        sw_status status = needed && !inherits_bound(step) ? rehearse_step(&program->pool, step, &cause) : SW_OK;
        if (status == SW_UNAVAILABLE || status == SW_OUT_OF_MEMORY) {
            return sw_fail(error, status, "%s: %s", step->op->name, cause.message);
        }
        if (status != SW_OK && !note_refusal(found, step->node, cause.message)) {
            return sw_fail_memory(error);
        }
    }
    return SW_OK;
}

/* The names come first, so that all of them are there even if the causes are cut short. */
static sw_status refuse(const survey *found, sw_error *error) {
    const refusal *refusals = found->refusals.items;
    sw_error_set(error, SW_UNSUPPORTED, "these operators cannot run: ");
    for (size_t i = found->refusals.count; error != NULL && i-- > 0;) {
        bool repeated = false;
        for (size_t j = i + 1; j < SW_MIN(found->refusals.count, i + SW_ERROR_MESSAGE_BYTES); j++) {
            repeated |= strcmp(refusals[i].what, refusals[j].what) == 0;
        }
        if (!repeated) {
            sw_error_set(error, SW_UNSUPPORTED, "%s%s%s", error->message, i + 1 < found->refusals.count ? ", " : "",
                         refusals[i].what);
        }
        if (strlen(error->message) + 1 == SW_ERROR_MESSAGE_BYTES) {
            return SW_UNSUPPORTED;
        }
    }
    for (size_t i = found->refusals.count; error != NULL && i-- > 0;) {
        sw_error_set(error, SW_UNSUPPORTED, "%s; %s (node \"%.64s\"%s): %s", error->message, refusals[i].what,
                     sw_onnx_node_label(refusals[i].node), refusals[i].count > 1 ? " and others" : "",
                     refusals[i].cause);
    }
    return SW_UNSUPPORTED;
}

static sw_status check_runnable(onnx_program *program, sw_error *error) {
    const onnx_graph *graph = &program->model->main.body;
    for (const onnx_declared *output = graph->outputs; output < graph->outputs + graph->output_count; output++) {
        if (output->form == ONNX_FORM_SEQUENCE || output->form == ONNX_FORM_OPTIONAL) {
            return sw_fail(error, SW_UNSUPPORTED, "output \"%s\" is a sequence or an optional, not a tensor",
                           output->name);
        }
    }
    survey found = {program};
    if (!SW_NEW(&program->pool, found.needed, (size_t)program->value_count + 1)) {
        return sw_fail_memory(error);
    }
    SW_TRY(survey_steps(&found, error));
    return found.refusals.count > 0 ? refuse(&found, error) : SW_OK;
}

sw_status sw_onnx_emit_to_run(onnx_program *program, sw_graph **out_graph, sw_error *error) {
    SW_TRY(check_runnable(program, error));
    program->runs = true;
    program->bytes_left = program->work_left = UINT64_MAX;
    SW_TRY(sw_onnx_emit(program, out_graph, error));
    if (program->unreadable != NULL && program->bindings.flags & SW_BINDINGS_READ_CONSTANTS) {
        sw_warn(&program->model->warnings, "the data of \"%.256s\" cannot be read, so a session cannot load this graph",
                program->unreadable);
    }
    return SW_OK;
}
