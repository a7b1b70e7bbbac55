/* A program as a graph. Calls of local functions whose steps are alike share one Definition. */
#include "base/checked.h"
#include "base/error.h"
#include "onnx/program.h"
#include "slotwise/builder.h"

typedef struct emitter {
    onnx_program *program;
    sw_pool pool;
    sw_builder *builder;
    sw_error *error;
    sw_table signatures; /* to an entry of `definitions` */
    SW_VECTOR(const char *) definitions;
    sw_table definition_names;
    uint32_t renamed;
    SW_VECTOR(uint32_t) buffers;   /* of the task being added */
    SW_VECTOR(const char *) after; /* likewise */
} emitter;

typedef struct member {
    onnx_value *value;
    bool parameter;
    bool written;
    uint32_t buffer;
} member;

/* The top level or a Definition, which holds the steps from `first` up to `end`. */
typedef struct body {
    const onnx_invocation *invocation;
    size_t first;
    size_t end;
    uint32_t index;
    sw_table buffer_names;
    sw_table task_names;
    /* A Definition's values in order of first use, and all that tells it from another. */
    sw_table member_indices;
    SW_VECTOR(member) members;
    SW_VECTOR(char) signature;
} body;

static uint32_t depth_of(const onnx_invocation *invocation) {
    return invocation != NULL ? invocation->depth : 0;
}

/* The call in `outer` that leads to `inner`; NULL if they are the same. */
static const onnx_invocation *child_towards(const onnx_invocation *outer, const onnx_invocation *inner) {
    while (depth_of(inner) > depth_of(outer) + 1) {
        inner = inner->parent;
    }
    return inner != NULL && inner->parent == outer ? inner : NULL;
}

static onnx_value *operand(const onnx_step *step, uint32_t index) {
    return index < step->input_count ? step->inputs[index] : step->outputs[index - step->input_count];
}

/* NULL when memory runs out. */
static const char *unique_name(emitter *emit, sw_table *taken, const char *wanted) {
    const char *name = wanted;
    while (name != NULL && (name[0] == '\0' || sw_table_find_name(taken, name) != SW_NONE)) {
        name = sw_pool_format(&emit->pool, "%.256s#%u", wanted, ++emit->renamed);
    }
    return name != NULL && sw_table_add_name(&emit->pool, taken, name, 0) != SW_NONE ? name : NULL;
}

static sw_status add_buffer(emitter *emit, uint32_t body_index, const onnx_value *value, const char *name,
                            sw_buffer_kind kind, uint32_t *out_buffer) {
    if (name == NULL) {
        return sw_fail_memory(emit->error);
    }
    sw_buffer buffer = {.struct_size = sizeof buffer, .kind = kind, .name = name};
    if (kind != SW_BUFFER_PARAMETER) {
        buffer.bytes = value->tensor.bytes;
        buffer.flags = value->bounded ? SW_BUFFER_UPPER_BOUND : 0;
        buffer.alignment = emit->program->runs && kind == SW_BUFFER_TEMP ? sizeof(int64_t) : 0;
        buffer.rank = value->tensor.rank;
        buffer.shape = (const uint64_t *)value->tensor.dims;
        buffer.dtype = sw_onnx_type_name(value->tensor.type);
    }
    return sw_builder_add_buffer(emit->builder, body_index, &buffer, out_buffer, emit->error);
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
            SW_TRY(value != NULL && value->producer == step ? visit(emit, top, value) : SW_OK);
        }
    }
    return SW_OK;
}

static onnx_value *holder(onnx_value *value) {
    while (value->storage != value) {
        value = value->storage;
    }
    return value;
}

static uint32_t buffer_in(const body *within, onnx_value *value) {
    value = holder(value);
    if (within->invocation == NULL) {
        return value->buffer;
    }
    return within->members.items[sw_table_find(&within->member_indices, &value->serial, sizeof value->serial)].buffer;
}

static bool sign(emitter *emit, body *called, const void *data, size_t bytes) {
    if (!SW_RESERVE(&emit->pool, &called->signature, called->signature.count + bytes)) {
        return false;
    }
    if (bytes > 0) {
        memcpy(called->signature.items + called->signature.count, data, bytes);
    }
    called->signature.count += bytes;
    return true;
}

static bool survey_operand(emitter *emit, body *called, onnx_value *value, bool written) {
    if (value == NULL) {
        return sign(emit, called, &(uint64_t){UINT64_MAX}, sizeof(uint64_t));
    }
    onnx_value *held = holder(value);
    uint32_t next = (uint32_t)called->members.count;
    uint32_t index = sw_table_add(&emit->pool, &called->member_indices, &held->serial, sizeof held->serial, next);
    bool parameter = held->kind != SW_BUFFER_TEMP || depth_of(held->home) < called->invocation->depth;
    if (index == SW_NONE || (index == next && !SW_PUSH(&emit->pool, &called->members, (member){held, parameter}))) {
        return false;
    }
    called->members.items[index].written |= written;
    const onnx_tensor *tensor = &value->tensor;
    uint64_t facts[] = {index, parameter, value->bounded, tensor->type, tensor->rank};
    return sign(emit, called, facts, sizeof facts) &&
           sign(emit, called, tensor->dims, tensor->rank * sizeof *tensor->dims);
}

static bool survey_step(emitter *emit, body *called, const onnx_step *step) {
    uint64_t facts[] = {(uintptr_t)step->node, (uintptr_t)step->op, step->copy_of,
                        step->input_count,     step->output_count,  step->attributes.count};
    bool done = sign(emit, called, facts, sizeof facts);
    for (const onnx_invocation *call = step->invocation; done && call != called->invocation; call = call->parent) {
        done = sign(emit, called, &(uint64_t){(uintptr_t)call->node}, sizeof(uint64_t));
    }
    /* Those of the node itself are covered by its address; others came with the call. */
    for (uint32_t i = 0; done && step->attributes.items != step->node->attributes.items && i < step->attributes.count;
         i++) {
        const onnx_attribute *attribute = &step->attributes.items[i];
        done = sign(emit, called, attribute->name, strlen(attribute->name) + 1) &&
               sign(emit, called, &attribute->bytes, sizeof attribute->bytes) &&
               sign(emit, called, attribute->data, attribute->bytes);
    }
    for (uint32_t i = 0; done && i < step->input_count + step->output_count; i++) {
        done = survey_operand(emit, called, operand(step, i), i >= step->input_count);
    }
    return done;
}

static sw_status add_tasks(emitter *emit, body *into);

static sw_status define(emitter *emit, body *called, const char **out_name) {
    uint32_t next = (uint32_t)emit->definitions.count;
    uint32_t index =
        sw_table_add(&emit->pool, &emit->signatures, called->signature.items, called->signature.count, next);
    if (index < next) {
        sw_pool_free(&emit->pool, called->signature.items);
        *out_name = emit->definitions.items[index];
        return SW_OK;
    }
    *out_name = unique_name(emit, &emit->definition_names, called->invocation->node->op_type);
    if (index == SW_NONE || *out_name == NULL || !SW_PUSH(&emit->pool, &emit->definitions, *out_name)) {
        return sw_fail_memory(emit->error);
    }
    SW_TRY(sw_builder_add_definition(emit->builder, *out_name, &called->index, emit->error));
    for (int parameters = 1; parameters >= 0; parameters--) {
        for (size_t i = 0; i < called->members.count; i++) {
            member *held = &called->members.items[i];
            if (held->parameter == parameters && (parameters || held->value->home == called->invocation)) {
                const char *name = parameters ? sw_pool_format(&emit->pool, "parameter%zu", i) : held->value->name;
                SW_TRY(add_buffer(emit, called->index, held->value, unique_name(emit, &called->buffer_names, name),
                                  parameters ? SW_BUFFER_PARAMETER : SW_BUFFER_TEMP, &held->buffer));
            }
        }
    }
    return add_tasks(emit, called);
}

static sw_status add_task(emitter *emit, body *into, const onnx_node *node, sw_task *task) {
    task->name = unique_name(emit, &into->task_names, sw_onnx_node_label(node));
    return task->name != NULL ? sw_builder_add_task(emit->builder, into->index, task, emit->error)
                              : sw_fail_memory(emit->error);
}

static sw_status add_call(emitter *emit, body *into, body *called) {
    for (size_t s = called->first; s < called->end; s++) {
        const onnx_step *step = emit->program->steps.items[s];
        if (!step->folded && !survey_step(emit, called, step)) {
            return sw_fail_memory(emit->error);
        }
    }
    if (called->members.count == 0) {
        return SW_OK;
    }
    sw_task task = {.struct_size = sizeof task};
    SW_TRY(define(emit, called, &task.call));
    sw_arg *args;
    if (!SW_NEW(&emit->pool, args, called->members.count)) {
        return sw_fail_memory(emit->error);
    }
    for (size_t i = 0; i < called->members.count; i++) {
        const member *held = &called->members.items[i];
        if (held->parameter) {
            args[task.arg_count++] = sw_arg_whole(held->written ? SW_ARG_OUT : SW_ARG_IN, buffer_in(into, held->value));
        }
    }
    task.args = args;
    sw_status status = add_task(emit, into, called->invocation->node, &task);
    sw_pool_free(&emit->pool, args);
    sw_pool_free(&emit->pool, called->members.items);
    sw_pool_free(&emit->pool, called->member_indices.entries);
    return status;
}

/* A branch or loop body starts once its gate has run, and the step that closes it waits for all of its tasks. */
static bool list_after(emitter *emit, size_t index) {
    onnx_step *const *steps = emit->program->steps.items;
    const onnx_step *gate = steps[index]->gate;
    emit->after.count = 0;
    for (size_t s = index; steps[index]->closes && steps[--s] != gate;) {
        if (!steps[s]->folded && !SW_PUSH(&emit->pool, &emit->after, steps[s]->task_name)) {
            return false;
        }
    }
    return gate == NULL || SW_PUSH(&emit->pool, &emit->after, gate->task_name);
}

static sw_status add_step(emitter *emit, body *into, size_t index) {
    onnx_step *step = emit->program->steps.items[index];
    uint32_t count = step->input_count + step->output_count;
    if (!SW_RESERVE(&emit->pool, &emit->buffers, count) || !list_after(emit, index)) {
        return sw_fail_memory(emit->error);
    }
    for (uint32_t i = 0; i < count; i++) {
        emit->buffers.items[i] = operand(step, i) != NULL ? buffer_in(into, operand(step, i)) : SW_NONE;
    }
    sw_task task = {.struct_size = sizeof task, .after = emit->after.items, .after_count = (uint32_t)emit->after.count};
    if (!sw_onnx_fill_task(&emit->pool, step, emit->buffers.items, emit->program->runs, &task)) {
        return sw_fail_memory(emit->error);
    }
    SW_TRY(add_task(emit, into, step->node, &task));
    step->task_name = task.name;
    return SW_OK;
}

static sw_status add_tasks(emitter *emit, body *into) {
    onnx_step *const *steps = emit->program->steps.items;
    for (size_t s = into->first; s < into->end;) {
        body called = {.invocation = child_towards(into->invocation, steps[s]->invocation), .first = s};
        s++;
        if (called.invocation == NULL) {
            SW_TRY(steps[called.first]->folded ? SW_OK : add_step(emit, into, called.first));
            continue;
        }
        while (s < into->end && child_towards(into->invocation, steps[s]->invocation) == called.invocation) {
            s++;
        }
        called.end = s;
        SW_TRY(add_call(emit, into, &called));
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
    body top = {.end = program->steps.count, .index = SW_TOP_LEVEL};
    SW_TRY(each_value(emit, &top, reserve_name));
    SW_TRY(each_value(emit, &top, add_top_buffer));
    SW_TRY(add_tasks(emit, &top));
    sw_pool_release(&emit->pool);
    return sw_builder_finish(emit->builder, out_graph, emit->error);
}

sw_status sw_onnx_emit(onnx_program *program, sw_graph **out_graph, sw_error *error) {
    emitter emit = {.program = program, .pool = sw_pool_make(&program->pool.allocator), .error = error};
    sw_status status = emit_graph(&emit, out_graph);
    sw_builder_destroy(emit.builder);
    sw_pool_release(&emit.pool);
    return status;
}

sw_status sw_onnx_graph(const sw_onnx_model *model, const sw_bindings *bindings, sw_graph **out_graph,
                        sw_error *error) {
    onnx_program program;
    sw_status status = sw_onnx_lower(model, bindings, &program, error);
    if (status == SW_OK) {
        status = sw_onnx_emit(&program, out_graph, error);
    }
    sw_onnx_release_program(&program);
    if (status != SW_OK && model->path != NULL) {
        sw_error_prefix(error, "%s", model->path);
    }
    return status;
}
