/* Replaces each call by its Definition's tasks and temps, and resolves `after` among the expanded names. */
#include <stdio.h>

#include "base/error.h"
#include "base/suggest.h"
#include "graph/declare.h"
#include "slotwise/limits.h"

/* A task with `after`, which can be resolved only when every name is known. */
typedef struct waiter {
    const sw_task *task;
    const char *prefix;
    uint32_t span;
} waiter;

typedef struct expansion {
    sw_graph *graph;
    sw_declared_body *top;
    sw_pool *scratch;
    sw_ordering *ordering; /* the top level's task names lead to its spans, and called ones are entered there too */
    SW_VECTOR(waiter) waiters;
    sw_error *error;
} expansion;

static sw_status enter_name(expansion *state, sw_table *names, const char *prefix, const char **name, size_t index,
                            const char *what) {
    char full[SW_MAX_NAME_BYTES + 2];
    (void)snprintf(full, sizeof full, "%s/%s", prefix, *name);
    *name = full;
    sw_status status = sw_declare_name(state->graph, names, name, index, what, state->error);
    if (status != SW_OK) {
        *name = NULL;
    }
    return status;
}

static sw_status bind_parameter(const sw_buffer *parameter, const sw_arg *passed, sw_arg *arg, sw_error *error) {
    bool wants_buffer = sw_arg_is_buffer(arg->kind);
    if (wants_buffer != sw_arg_is_buffer(passed->kind)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "it uses parameter \"%s\" as a %s, but the call passes %s",
                       parameter->name, wants_buffer ? "buffer" : "value", sw_arg_kind_name(passed->kind));
    }
    if (!wants_buffer) {
        *arg = *passed;
        return SW_OK;
    }
    if (arg->kind != SW_ARG_IN && passed->kind == SW_ARG_IN) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "it writes parameter \"%s\", which the call passes as in",
                       parameter->name);
    }
    SW_TRY(sw_narrow_range(arg, passed->bytes, parameter->name, error));
    arg->index = passed->index;
    arg->offset += passed->offset;
    return SW_OK;
}

/* Restates a called task's arguments in terms of the expanded buffers. */
static sw_status bind_arguments(expansion *state, const sw_call *call, sw_task *task) {
    const sw_declared_body *body = &state->graph->bodies.items[call->body];
    sw_arg *args = sw_pool_copy(&state->graph->pool, task->args, task->arg_count * sizeof *args);
    if (args == NULL) {
        return sw_fail_memory(state->error);
    }
    for (sw_arg *arg = args; arg < args + task->arg_count; arg++) {
        if (!sw_arg_is_buffer(arg->kind) && arg->kind != SW_ARG_PARAMETER) {
            continue;
        }
        if (arg->index >= body->head.parameter_count) {
            arg->index = call->first_temp + (arg->index - body->head.parameter_count);
            continue;
        }
        sw_status status =
            bind_parameter(&body->buffers.items[arg->index], &call->arguments[arg->index], arg, state->error);
        if (status != SW_OK) {
            sw_blame_task(state->graph, 0, task->name, state->error);
            return status;
        }
    }
    task->args = args;
    return SW_OK;
}

static sw_status emit_task(expansion *state, sw_task task, uint32_t call, uint32_t step) {
    sw_graph *graph = state->graph;
    uint32_t kernel =
        sw_table_add_name(&graph->pool, &graph->kernel_names, task.kernel, (uint32_t)graph->kernels.count);
    if (kernel == SW_NONE || (kernel == graph->kernels.count && !SW_PUSH(&graph->pool, &graph->kernels, task.kernel))) {
        return sw_fail_memory(state->error);
    }
    task.after = NULL;
    task.after_count = 0;
    graph->origins[graph->info.task_count] = (sw_task_origin){call, step, kernel};
    graph->tasks[graph->info.task_count++] = task;
    return SW_OK;
}

static sw_status add_temps(expansion *state, const sw_declared_body *body, const char *prefix) {
    sw_declared_body *top = state->top;
    for (uint32_t b = body->head.parameter_count; b < body->head.buffer_count; b++) {
        sw_buffer *temp = &top->buffers.items[top->buffers.count];
        *temp = body->buffers.items[b];
        SW_TRY(enter_name(state, &top->buffer_names, prefix, &temp->name, top->buffers.count++, "buffer"));
    }
    return SW_OK;
}

/* `caller` is NULL for the top level. Counting has bounded the recursion. */
static sw_status expand(expansion *state, const sw_task *caller) {
    sw_graph *graph = state->graph;
    sw_call call = {0};
    if (caller != NULL) {
        call = (sw_call){sw_table_find_name(&graph->definition_names, caller->call),
                         (uint32_t)state->top->buffers.count, caller->args};
        SW_TRY(add_temps(state, &graph->bodies.items[call.body], caller->name));
    }
    uint32_t call_index = (uint32_t)graph->calls.count;
    if (!SW_PUSH(&graph->pool, &graph->calls, call)) {
        return sw_fail_memory(state->error);
    }
    const sw_declared_body *body = &graph->bodies.items[call.body];
    for (uint32_t t = 0, step = 0; t < body->head.task_count; t++) {
        sw_task task = body->tasks.items[t];
        uint32_t span = t;
        if (caller != NULL) {
            span = (uint32_t)state->ordering->spans.count++;
            SW_TRY(enter_name(state, &state->top->task_names, caller->name, &task.name, span, "task"));
            SW_TRY(bind_arguments(state, &call, &task));
        }
        uint32_t first = graph->info.task_count;
        SW_TRY(task.call != NULL ? expand(state, &task) : emit_task(state, task, call_index, step++));
        state->ordering->spans.items[span] = (sw_interval){first, graph->info.task_count};
        waiter entry = {&body->tasks.items[t], caller != NULL ? caller->name : NULL, span};
        if (task.after_count > 0 && !SW_PUSH(state->scratch, &state->waiters, entry)) {
            return sw_fail_memory(state->error);
        }
    }
    return SW_OK;
}

static sw_status refuse_after(const sw_declared_body *body, const char *name, bool exists, sw_error *error) {
    if (exists) {
        return sw_fail(error, SW_INVALID_ARGUMENT,
                       "\"after\" names \"%s\", which is this or a later task; it must name an earlier one", name);
    }
    sw_near_name suggestion = {.typed = name};
    for (uint32_t t = 0; t < body->head.task_count; t++) {
        sw_near_name_offer(&suggestion, body->tasks.items[t].name);
    }
    return sw_fail(error, SW_INVALID_ARGUMENT, "\"after\" names the unknown task \"%s\"%s", name,
                   sw_near_name_text(&suggestion));
}

static sw_status resolve_after(expansion *state, const waiter *entry, const char *name) {
    char full[SW_MAX_NAME_BYTES + 2];
    if (entry->prefix != NULL) {
        (void)snprintf(full, sizeof full, "%s/%s", entry->prefix, name);
        name = full;
    }
    const sw_interval *spans = state->ordering->spans.items;
    uint32_t earlier = sw_table_find_name(&state->top->task_names, name);
    if (earlier == SW_NONE || spans[earlier].end > spans[entry->span].first) {
        sw_status status = refuse_after(state->top, name, earlier != SW_NONE, state->error);
        sw_error_prefix(state->error, "task \"%s%s%s\"", entry->prefix != NULL ? entry->prefix : "",
                        entry->prefix != NULL ? "/" : "", entry->task->name);
        return status;
    }
    bool kept = SW_PUSH(state->scratch, &state->ordering->waits, (sw_edge){earlier, entry->span});
    return kept ? SW_OK : sw_fail_memory(state->error);
}

/* Also covers Definitions that nothing calls. A name that reaches into a call has to wait for the expansion. */
static sw_status check_own_afters(const sw_graph *graph, uint32_t body, sw_error *error) {
    const sw_declared_body *declared = &graph->bodies.items[body];
    for (uint32_t t = 0; t < declared->head.task_count; t++) {
        const sw_task *task = &declared->tasks.items[t];
        for (uint32_t i = 0; i < task->after_count; i++) {
            uint32_t named = sw_table_find_name(&declared->task_names, task->after[i]);
            if (named != SW_NONE ? named >= t : strchr(task->after[i], '/') == NULL) {
                sw_status status = refuse_after(declared, task->after[i], named != SW_NONE, error);
                sw_blame_task(graph, body, task->name, error);
                return status;
            }
        }
    }
    return SW_OK;
}

sw_status sw_expand_calls(sw_graph *graph, const sw_expanded_size *size, sw_pool *scratch, sw_ordering *out_ordering,
                          sw_error *error) {
    for (uint32_t body = 1; body < graph->bodies.count; body++) {
        SW_TRY(check_own_afters(graph, body, error));
    }
    expansion state = {graph, &graph->bodies.items[0], scratch, out_ordering, .error = error};
    if (!SW_NEW(&graph->pool, graph->tasks, size->tasks) || !SW_NEW(&graph->pool, graph->origins, size->tasks) ||
        !SW_RESERVE(&graph->pool, &state.top->buffers, size->buffers + 1) ||
        !SW_RESERVE(scratch, &out_ordering->spans, size->names - size->buffers + 1)) {
        return sw_fail_memory(error);
    }
    out_ordering->spans.count = state.top->head.task_count;
    SW_TRY(expand(&state, NULL));
    graph->buffers = state.top->buffers.items;
    graph->info.buffer_count = (uint32_t)state.top->buffers.count;
    for (size_t w = 0; w < state.waiters.count; w++) {
        const waiter *entry = &state.waiters.items[w];
        for (uint32_t i = 0; i < entry->task->after_count; i++) {
            SW_TRY(resolve_after(&state, entry, entry->task->after[i]));
        }
    }
    return SW_OK;
}
