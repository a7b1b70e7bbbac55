/* A program that is kept after its graph is made, to give the values of its weights and constants. */
#include "onnx/evaluate/dispatch.h"
#include "onnx/evaluate/support.h"
#include "onnx/program.h"
#include "slotwise/onnx_run.h"

struct sw_onnx_prepared {
    onnx_program program; /* whose pool holds all but the graph */
    sw_graph *graph;
    onnx_value **values; /* by buffer; NULL for one that tasks write */
    uint32_t *outputs;
};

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

static void keep_values(sw_onnx_prepared *prepared, onnx_value *const *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        onnx_value *value = values[i];
        if (value != NULL && value->buffer != SW_NONE && (value->constant || value->stored != NULL)) {
            prepared->values[value->buffer] = value;
        }
    }
}

static sw_status prepare(sw_onnx_prepared *prepared, sw_error *error) {
    onnx_program *program = &prepared->program;
    SW_TRY(check_runnable(program, error));
    program->runs = true;
    program->bytes_left = program->work_left = UINT64_MAX;
    SW_TRY(sw_onnx_emit(program, &prepared->graph, error));
    if (!SW_NEW(&program->pool, prepared->values, sw_graph_get_info(prepared->graph)->buffer_count) ||
        !SW_NEW(&program->pool, prepared->outputs, program->outputs.count)) {
        return sw_fail_memory(error);
    }
    keep_values(prepared, program->inputs.items, program->inputs.count);
    keep_values(prepared, program->weights.items, program->weights.count);
    for (size_t s = 0; s < program->steps.count; s++) {
        keep_values(prepared, program->steps.items[s]->outputs, program->steps.items[s]->output_count);
    }
    for (size_t i = 0; i < program->outputs.count; i++) {
        prepared->outputs[i] = program->outputs.items[i]->buffer;
    }
    return SW_OK;
}

static void release(sw_onnx_prepared held) {
    sw_graph_release(held.graph);
    sw_onnx_release_program(&held.program);
}

sw_status sw_onnx_prepare(const sw_onnx_model *model, const sw_bindings *bindings, sw_onnx_prepared **out_prepared,
                          sw_error *error) {
    if (model == NULL || out_prepared == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "sw_onnx_prepare needs a model, and a place for its result");
    }
    sw_onnx_prepared made = {0};
    sw_onnx_prepared *kept = NULL;
    sw_status status = sw_onnx_lower(model, bindings, FOR_RUNNING, &made.program, error);
    if (status == SW_OK) {
        status = SW_NEW(&made.program.pool, kept, 1) ? prepare(&made, error) : sw_fail_memory(error);
    }
    if (status != SW_OK) {
        release(made);
        return sw_onnx_name_file(model->path, status, error);
    }
    *kept = made;
    *out_prepared = kept;
    return SW_OK;
}

void sw_onnx_prepared_destroy(sw_onnx_prepared *prepared) {
    if (prepared != NULL) {
        release(*prepared);
    }
}

sw_graph *sw_onnx_prepared_graph(const sw_onnx_prepared *prepared) {
    return prepared->graph;
}

const uint32_t *sw_onnx_prepared_outputs(const sw_onnx_prepared *prepared, uint32_t *out_count) {
    *out_count = (uint32_t)prepared->program.outputs.count;
    return prepared->outputs;
}

sw_status sw_onnx_prepared_value(sw_onnx_prepared *prepared, uint32_t buffer, const void **out_data, sw_error *error) {
    if (buffer >= sw_graph_get_info(prepared->graph)->buffer_count) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the graph has no buffer %u", buffer);
    }
    onnx_value *value = prepared->values[buffer];
    if (value != NULL && value->tensor.data == NULL) {
        const sw_onnx_model *model = prepared->program.model;
        SW_TRY(sw_file_check(&model->file, error));
        SW_TRY(sw_onnx_name_file(model->path, sw_onnx_compute(&prepared->program, value, error), error));
    }
    *out_data = value != NULL ? value->tensor.data : NULL;
    return SW_OK;
}
