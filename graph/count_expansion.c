/* Checks every call, and counts what expanding them would make against the limits. */
#include "base/checked.h"
#include "base/error.h"
#include "base/suggest.h"
#include "graph/declare.h"
#include "slotwise/limits.h"

typedef enum visit { UNVISITED, VISITING, COUNTED } visit;

typedef struct counting {
    const sw_graph *graph;
    sw_expanded_size *counts; /* for each body */
    visit *visits;
    sw_error *error;
} counting;

static sw_status check_limits(const sw_expanded_size *size, sw_error *error) {
    const struct {
        uint64_t count;
        uint64_t limit;
        const char *what;
    } rows[] = {{size->tasks, SW_MAX_TASKS, "tasks"},
                {size->buffers, SW_MAX_BUFFERS, "buffers"},
                {size->arguments, SW_MAX_ARGUMENTS, "arguments"},
                {size->name_bytes, SW_MAX_EXPANDED_NAME_BYTES, "bytes of names"},
                {size->longest_name, SW_MAX_NAME_BYTES, "bytes for one name"},
                {size->nesting, SW_MAX_CALL_DEPTH, "nested calls"}};
    for (size_t i = 0; i < SW_COUNT_OF(rows); i++) {
        if (rows[i].count > rows[i].limit) {
            return sw_fail(error, SW_LIMIT_EXCEEDED,
                           "with its calls expanded, the graph passes the limit of %" PRIu64 " %s", rows[i].limit,
                           rows[i].what);
        }
    }
    return SW_OK;
}

static sw_status find_callee(const counting *state, const sw_task *task, uint32_t *out_callee) {
    const sw_graph *graph = state->graph;
    uint32_t callee = sw_table_find_name(&graph->definition_names, task->call);
    if (callee == SW_NONE) {
        sw_near_name suggestion = {.typed = task->call};
        for (size_t body = 1; body < graph->bodies.count; body++) {
            sw_near_name_offer(&suggestion, graph->bodies.items[body].head.name);
        }
        return sw_fail(state->error, SW_INVALID_ARGUMENT, "it calls the unknown Definition \"%s\"%s", task->call,
                       sw_near_name_text(&suggestion));
    }
    const sw_body *head = &graph->bodies.items[callee].head;
    if (state->visits[callee] == VISITING) {
        return sw_fail(state->error, SW_INVALID_ARGUMENT, "its call makes Definition \"%s\" recursive", task->call);
    }
    if (task->arg_count != head->parameter_count) {
        return sw_fail(state->error, SW_INVALID_ARGUMENT,
                       "it passes %" PRIu32 " arguments, but Definition \"%s\" has %" PRIu32 " parameters",
                       task->arg_count, task->call, head->parameter_count);
    }
    if (head->task_count == 0) {
        return sw_fail(state->error, SW_INVALID_ARGUMENT, "it calls Definition \"%s\", which has no tasks", task->call);
    }
    *out_callee = callee;
    return SW_OK;
}

/* No sum can overflow, as every part is within its limit before it is added. */
static sw_status count_body(counting *state, uint32_t body, uint32_t nesting) {
    if (state->visits[body] == COUNTED) {
        return SW_OK;
    }
    SW_TRY(check_limits(&(sw_expanded_size){.nesting = nesting}, state->error));
    state->visits[body] = VISITING;
    const sw_declared_body *declared = &state->graph->bodies.items[body];
    sw_expanded_size *total = &state->counts[body];
    total->buffers = declared->head.buffer_count - declared->head.parameter_count;
    total->names = total->buffers + declared->head.task_count;
    for (uint32_t b = declared->head.parameter_count; b < declared->head.buffer_count; b++) {
        size_t name_bytes = strlen(declared->buffers.items[b].name);
        total->name_bytes += name_bytes;
        total->longest_name = SW_MAX(total->longest_name, name_bytes);
    }
    for (uint32_t t = 0; t < declared->head.task_count; t++) {
        const sw_task *task = &declared->tasks.items[t];
        size_t name_bytes = strlen(task->name);
        sw_expanded_size part = {.tasks = 1};
        if (task->call != NULL) {
            uint32_t callee;
            sw_status status = find_callee(state, task, &callee);
            if (status != SW_OK) {
                sw_blame_task(state->graph, body, task->name, state->error);
                return status;
            }
            SW_TRY(count_body(state, callee, nesting + 1));
            part = state->counts[callee];
            part.nesting++;
            part.longest_name++;
        }
        total->tasks += part.tasks;
        total->buffers += part.buffers;
        total->arguments += part.arguments + task->arg_count + task->after_count;
        total->names += part.names;
        total->name_bytes += part.name_bytes + (part.names + 1) * (name_bytes + 1);
        total->longest_name = SW_MAX(total->longest_name, name_bytes + part.longest_name);
        total->nesting = SW_MAX(total->nesting, part.nesting);
        if (check_limits(total, state->error) != SW_OK) {
            sw_blame_task(state->graph, body, task->name, state->error);
            return SW_LIMIT_EXCEEDED;
        }
    }
    state->visits[body] = COUNTED;
    return SW_OK;
}

sw_status sw_count_expansion(const sw_graph *graph, sw_pool *scratch, sw_expanded_size *out_size, sw_error *error) {
    counting state = {.graph = graph, .error = error};
    if (!SW_NEW(scratch, state.counts, graph->bodies.count) || !SW_NEW(scratch, state.visits, graph->bodies.count)) {
        return sw_fail_memory(error);
    }
    for (uint32_t body = 0; body < graph->bodies.count; body++) {
        SW_TRY(count_body(&state, body, 0));
    }
    *out_size = state.counts[0];
    return SW_OK;
}
