/* A program as a graph. Calls of local functions whose steps are alike share one Definition. */
#include "base/checked.h"
#include "base/error.h"
#include "onnx/calls.h"
#include "onnx/run/recipe.h"
#include "slotwise/builder.h"

typedef struct emitter {
    onnx_program *program;
    sw_pool pool;
    sw_builder *builder;
    sw_error *error;
    onnx_survey survey;
    SW_VECTOR(const char *) definitions; /* the name of each pattern */
    sw_table definition_names;
    uint32_t renamed;
    bool *is_read;                 /* by serial, in a graph that runs: whether a task reads it */
    const char **modules;          /* by a value's serial */
    SW_VECTOR(uint32_t) buffers;   /* of the task being added */
    SW_VECTOR(const char *) after; /* likewise */
} emitter;

/* The top level or a Definition. */
typedef struct body {
    onnx_call_site *site; /* NULL for the top level */
    uint32_t index;
    sw_table buffer_names;
    sw_table task_names;
    const char *latest_task; /* NULL before the first */
} body;

/* NULL when memory runs out. */
static const char *unique_name(emitter *emit, sw_table *taken, const char *wanted) {
    const char *name = wanted;
    while (name != NULL && (name[0] == '\0' || sw_table_find_name(taken, name) != SW_NONE)) {
        name = sw_pool_format(&emit->pool, "%.256s#%u", wanted, ++emit->renamed);
    }
    return name != NULL && sw_table_add_name(&emit->pool, taken, name, 0) != SW_NONE ? name : NULL;
}

static sw_status add_buffer(emitter *emit, uint32_t body_index, onnx_value *value, const char *name,
                            sw_buffer_kind kind, uint32_t *out_buffer) {
    if (name == NULL) {
        return sw_fail_memory(emit->error);
    }
    sw_buffer buffer = {.struct_size = sizeof buffer, .kind = kind, .name = name};
    if (kind != SW_BUFFER_PARAMETER) {
        buffer.bytes = value->tensor.bytes;
        bool sampled = emit->program->sampled && value->producer != NULL && !value->constant;
        buffer.flags = value->bounded || sampled ? SW_BUFFER_UPPER_BOUND : 0;
        buffer.alignment = emit->program->runs && kind == SW_BUFFER_TEMP ? sizeof(int64_t) : 0;
        buffer.identity = kind == SW_BUFFER_WEIGHT || kind == SW_BUFFER_FOLDED ? value->identity : 0;
        /* Calls from different modules may share a Definition. */
        buffer.module = body_index == SW_TOP_LEVEL ? emit->modules[value->serial] : NULL;
        buffer.rank = value->tensor.rank;
        buffer.shape = (const uint64_t *)value->tensor.dims;
        buffer.dtype = sw_onnx_type_name(value->tensor.type);
    }
    void *recipe = NULL;
    if (emit->program->runs && buffer.identity != 0 && emit->is_read[value->serial]) {
        SW_TRY(sw_onnx_write_recipe(emit->program, &emit->pool, value, &recipe, &buffer.recipe_bytes, emit->error));
    }
    buffer.recipe = recipe;
    sw_status status = sw_builder_add_buffer(emit->builder, body_index, &buffer, out_buffer, emit->error);
    sw_pool_free(&emit->pool, recipe);
    return status;
}

static sw_status reserve_name(emitter *emit, body *top, onnx_value *value) {
    bool reserved = !value->pinned || sw_table_add_name(&emit->pool, &top->buffer_names, value->name, 0) != SW_NONE;
    return reserved ? SW_OK : sw_fail_memory(emit->error);
}

/* A Definition holds only temps, so what a function folds lies at the top too. */
static sw_status add_top_buffer(emitter *emit, body *top, onnx_value *value) {
    if (value->storage != value || (value->kind == SW_BUFFER_TEMP && value->home != NULL)) {
        return SW_OK;
    }
    const char *name = value->name;
    if (value->home != NULL) {
        name = sw_pool_format(&emit->pool, "%s%.256s", value->home->path, name);
    }
    name = value->pinned ? name : unique_name(emit, &top->buffer_names, name);
    return add_buffer(emit, SW_TOP_LEVEL, value, name, value->kind, &value->buffer);
}

static sw_status each_value(emitter *emit, body *top, sw_status (*visit)(emitter *, body *, onnx_value *)) {
    const onnx_program *program = emit->program;
    for (size_t i = 0; i < program->inputs.count; i++) {
        SW_TRY(visit(emit, top, program->inputs.items[i]));
    }
    for (size_t i = 0; i < program->weights.count; i++) {
        SW_TRY(visit(emit, top, program->weights.items[i]));
    }
    for (size_t s = 0; s < program->steps.count; s++) {
        const onnx_step *step = program->steps.items[s];
        for (uint32_t i = 0; i < step->output_count; i++) {
            onnx_value *value = step->outputs[i];
            SW_TRY(value != NULL && value->producer == step && !value->superseded ? visit(emit, top, value) : SW_OK);
        }
    }
    return SW_OK;
}

/* A constant belongs with its first reader, and a task's result with that task. */
static sw_status assign_modules(emitter *emit) {
    const onnx_program *program = emit->program;
    if (!SW_NEW(&emit->pool, emit->modules, program->value_count)) {
        return sw_fail_memory(emit->error);
    }
    for (size_t s = 0; s < program->steps.count; s++) {
        const onnx_step *step = program->steps.items[s];
        const char *module = step->folded ? NULL : step->node->module;
        for (uint32_t i = 0; module != NULL && i < step->input_count + step->output_count; i++) {
            onnx_value *value = onnx_operand(step, i);
            if (value != NULL && emit->modules[value->serial] == NULL && (value->constant || i >= step->input_count)) {
                emit->modules[value->serial] = module;
            }
        }
    }
    return SW_OK;
}

static sw_status mark_read_values(emitter *emit) {
    const onnx_program *program = emit->program;
    if (!SW_NEW(&emit->pool, emit->is_read, program->value_count)) {
        return sw_fail_memory(emit->error);
    }
    for (size_t s = 0; s < program->steps.count; s++) {
        const onnx_step *step = program->steps.items[s];
        for (uint32_t i = 0; !step->folded && i < step->input_count; i++) {
            if (step->inputs[i] != NULL) {
                emit->is_read[step->inputs[i]->serial] = true;
            }
        }
    }
    return SW_OK;
}

static uint32_t buffer_in(const body *within, onnx_value *value) {
    value = onnx_holder(value);
    return within->site != NULL ? sw_onnx_member(within->site, value)->buffer : value->buffer;
}

static sw_status add_task(emitter *emit, body *into, const onnx_node *node, sw_task *task) {
    task->name = into->latest_task = unique_name(emit, &into->task_names, sw_onnx_node_label(node));
    return task->name != NULL ? sw_builder_add_task(emit->builder, into->index, task, emit->error)
                              : sw_fail_memory(emit->error);
}

/* A branch or loop body starts once its gate has run, and the step that closes it waits for all of its tasks. A
 * postponed step reads only constants, so without an edge all of them could run at once, at the very start. */
static bool list_after(emitter *emit, const body *within, size_t index) {
    onnx_step *const *steps = emit->program->steps.items;
    const onnx_step *gate = steps[index]->gate;
    emit->after.count = 0;
    for (size_t s = index; steps[index]->closes && steps[--s] != gate;) {
        if (!steps[s]->folded && !SW_PUSH(&emit->pool, &emit->after, steps[s]->task_name)) {
            return false;
        }
    }
    if (steps[index]->postponed && within->latest_task != NULL &&
        (gate == NULL || gate->task_name != within->latest_task) &&
        !SW_PUSH(&emit->pool, &emit->after, within->latest_task)) {
        return false;
    }
    return gate == NULL || SW_PUSH(&emit->pool, &emit->after, gate->task_name);
}

static sw_status add_step(emitter *emit, body *into, size_t index) {
    onnx_step *step = emit->program->steps.items[index];
    uint32_t count = step->input_count + step->output_count;
    if (!SW_RESERVE(&emit->pool, &emit->buffers, count) || !list_after(emit, into, index)) {
        return sw_fail_memory(emit->error);
    }
    for (uint32_t i = 0; i < count; i++) {
        emit->buffers.items[i] = onnx_operand(step, i) != NULL ? buffer_in(into, onnx_operand(step, i)) : SW_NONE;
    }
    sw_task task = {.struct_size = sizeof task, .after = emit->after.items, .after_count = (uint32_t)emit->after.count};
    if (!sw_onnx_fill_task(&emit->pool, step, emit->buffers.items, emit->program->runs, &task)) {
        return sw_fail_memory(emit->error);
    }
    SW_TRY(add_task(emit, into, step->node, &task));
    step->task_name = task.name;
    return SW_OK;
}

static sw_status add_members(emitter *emit, body *definition, bool parameters) {
    const onnx_call_site *site = definition->site;
    for (size_t i = 0; i < site->members.count; i++) {
        onnx_member *held = &site->members.items[i];
        if (held->parameter == parameters && (parameters || held->value->home == site->invocation)) {
            const char *name =
                parameters ? sw_pool_format(&emit->pool, "parameter%u", held->number) : held->value->name;
            SW_TRY(add_buffer(emit, definition->index, held->value, unique_name(emit, &definition->buffer_names, name),
                              parameters ? SW_BUFFER_PARAMETER : SW_BUFFER_TEMP, &held->buffer));
        }
    }
    return SW_OK;
}

static sw_status add_call(emitter *emit, body *into, onnx_call_site *site);

static sw_status define(emitter *emit, onnx_call_site *site) {
    body definition = {site};
    const char *name = unique_name(emit, &emit->definition_names, site->invocation->node->op_type);
    if (name == NULL) {
        return sw_fail_memory(emit->error);
    }
    emit->definitions.items[site->pattern] = name;
    SW_TRY(sw_builder_add_definition(emit->builder, name, &definition.index, emit->error));
    SW_TRY(add_members(emit, &definition, true));
    SW_TRY(add_members(emit, &definition, false));
    onnx_step *const *steps = emit->program->steps.items;
    for (size_t s = site->first, next_call = 0; s < site->end;) {
        onnx_call_site *call = next_call < site->calls.count ? &site->calls.items[next_call] : NULL;
        if (call != NULL && call->first == s) {
            SW_TRY(add_call(emit, &definition, call));
            s = call->end;
            next_call++;
        } else {
            /* What is left of other calls has no operand, and is no task. */
            SW_TRY(steps[s]->folded || steps[s]->invocation != site->invocation ? SW_OK
                                                                                : add_step(emit, &definition, s));
            s++;
        }
    }
    sw_pool_free(&emit->pool, definition.buffer_names.entries);
    sw_pool_free(&emit->pool, definition.task_names.entries);
    return SW_OK;
}

static bool starts_postponed(const emitter *emit, const onnx_call_site *site) {
    onnx_step *const *first = &emit->program->steps.items[site->first];
    while ((*first)->folded) {
        first++;
    }
    return (*first)->postponed;
}

static sw_status add_call(emitter *emit, body *into, onnx_call_site *site) {
    sw_arg *args;
    SW_TRY(site->first_of_pattern ? define(emit, site) : SW_OK);
    if (!SW_NEW(&emit->pool, args, site->members.count)) {
        return sw_fail_memory(emit->error);
    }
    sw_task task = {.struct_size = sizeof task, .call = emit->definitions.items[site->pattern], .args = args};
    const char *previous = into->latest_task;
    task.after = &previous;
    task.after_count = previous != NULL && starts_postponed(emit, site);
    for (size_t i = 0; i < site->members.count; i++) {
        const onnx_member *held = &site->members.items[i];
        if (held->parameter) {
            args[task.arg_count++] = sw_arg_whole(held->written ? SW_ARG_OUT : SW_ARG_IN, buffer_in(into, held->value));
        }
    }
    SW_TRY(add_task(emit, into, site->invocation->node, &task));
    sw_pool_free(&emit->pool, args);
    sw_onnx_release_site(&emit->survey, site);
    return SW_OK;
}

static sw_status add_top_tasks(emitter *emit, body *top) {
    const onnx_program *program = emit->program;
    for (size_t s = 0; s < program->steps.count;) {
        if (program->steps.items[s]->invocation == NULL) {
            SW_TRY(program->steps.items[s]->folded ? SW_OK : add_step(emit, top, s));
            s++;
            continue;
        }
        onnx_call_site site;
        if (!sw_onnx_survey_call(&emit->survey, NULL, s, &site) ||
            !SW_RESERVE(&emit->pool, &emit->definitions, emit->survey.patterns.count)) {
            return sw_fail_memory(emit->error);
        }
        SW_TRY(site.value_count > 0 ? add_call(emit, top, &site) : SW_OK);
        s = site.end;
    }
    return SW_OK;
}

/* The file's name less its extension: exporters give all their graphs the same one. */
static const char *graph_name(sw_pool *pool, const sw_onnx_model *model) {
    if (model->path == NULL) {
        return model->main.body.name;
    }
    const char *slash = strrchr(model->path, '/');
    const char *name = slash != NULL ? slash + 1 : model->path;
    const char *dot = strrchr(name, '.');
    return sw_pool_text(pool, name, dot != NULL && dot != name ? (size_t)(dot - name) : strlen(name));
}

static sw_status emit_graph(emitter *emit, sw_graph **out_graph) {
    const onnx_program *program = emit->program;
    sw_graph_properties properties = {.struct_size = sizeof properties,
                                      .name = graph_name(&emit->pool, program->model),
                                      .dims = program->dims.items,
                                      .dim_count = program->input_dim_count};
    if (properties.name == NULL) {
        return sw_fail_memory(emit->error);
    }
    SW_TRY(sw_builder_create(&program->pool.allocator, &emit->builder, emit->error));
    SW_TRY(sw_builder_set_properties(emit->builder, &properties, emit->error));
    for (size_t i = 0; i < program->notes.count; i++) {
        const onnx_note *note = &program->notes.items[i];
        SW_TRY(note->undersized ? sw_builder_mark_undersized(emit->builder, note->text, emit->error) : SW_OK);
    }
    body top = {.index = SW_TOP_LEVEL};
    SW_TRY(assign_modules(emit));
    SW_TRY(program->runs ? mark_read_values(emit) : SW_OK);
    SW_TRY(each_value(emit, &top, reserve_name));
    SW_TRY(each_value(emit, &top, add_top_buffer));
    SW_TRY(add_top_tasks(emit, &top));
    sw_pool_release(&emit->pool);
    return sw_builder_finish(emit->builder, out_graph, emit->error);
}

sw_status sw_onnx_emit(onnx_program *program, sw_graph **out_graph, sw_error *error) {
    emitter emit = {.program = program, .pool = sw_pool_make(&program->pool.allocator), .error = error};
    emit.survey = (onnx_survey){program, &emit.pool};
    sw_status status = emit_graph(&emit, out_graph);
    sw_builder_destroy(emit.builder);
    sw_pool_release(&emit.pool);
    return status;
}
