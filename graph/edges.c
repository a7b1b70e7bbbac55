/* Derives the edges from byte ranges (hazards.c) and from `after`. */
#include "graph/edges.h"

sw_status sw_make_room_for_edge(sw_derivation *state, uint32_t later) {
    if (state->waits.count >= state->edge_limit) {
        if (state->on_trial) {
            return SW_LIMIT_EXCEEDED;
        }
        return sw_fail(state->error, SW_LIMIT_EXCEEDED,
                       "task \"%s\": the graph passes the limit of %u edges; where many tasks each wait for many "
                       "others, put one task between them",
                       state->graph->tasks[later].name, SW_MAX_EDGES);
    }
    return SW_RESERVE(state->pool, &state->waits, state->waits.count + 1) ? SW_OK : sw_fail_memory(state->error);
}

void sw_clear_edges(sw_derivation *state) {
    uint32_t count = state->graph->info.task_count;
    memset(state->next_waiter, 0xff, count * sizeof *state->next_waiter);
    memset(state->latest_waited, 0, count * sizeof *state->latest_waited);
    state->waits.count = 0;
}

sw_status sw_check_unwritten(const sw_derivation *state, const sw_access *access) {
    const sw_arg *arg = access->arg;
    if ((arg->kind != SW_ARG_IN && arg->kind != SW_ARG_INOUT) ||
        state->graph->buffers[arg->index].kind != SW_BUFFER_TEMP) {
        return SW_OK;
    }
    return sw_fail(state->error, SW_INVALID_ARGUMENT,
                   "task \"%s\" reads bytes [%" PRIu64 ", %" PRIu64
                   ") of temp \"%s\", but nothing wrote all of them before; write it first, or make it an input",
                   state->graph->tasks[access->task].name, arg->offset, arg->offset + arg->bytes,
                   state->graph->buffers[arg->index].name);
}

/* The tasks at which a call starts, or ends. An edge for each pair of those orders the whole calls. */
typedef struct call_ends {
    SW_VECTOR(uint32_t) tasks;
    sw_span *found; /* in `tasks`, for each span; empty until it is looked for */
} call_ends;

static bool find_ends(sw_derivation *state, call_ends *ends, uint32_t index, bool last, sw_list *out_tasks) {
    sw_span span = state->ordering->spans.items[index];
    sw_span *found = &ends->found[index];
    if (found->end == 0) {
        found->first = (uint32_t)ends->tasks.count;
        for (uint32_t task = span.first; task < span.end; task++) {
            bool is_end = last ? state->next_waiter[task] >= span.end : state->latest_waited[task] <= span.first;
            if (is_end && !SW_PUSH(state->pool, &ends->tasks, task)) {
                return false;
            }
        }
        found->end = (uint32_t)ends->tasks.count;
    }
    *out_tasks = (sw_list){ends->tasks.items + found->first, found->end - found->first};
    return true;
}

static sw_status add_afters(sw_derivation *state) {
    const sw_ordering *ordering = state->ordering;
    call_ends lasts = {0};
    call_ends firsts = {0};
    if (!SW_NEW(state->pool, lasts.found, ordering->spans.count) ||
        !SW_NEW(state->pool, firsts.found, ordering->spans.count)) {
        return sw_fail_memory(state->error);
    }
    for (size_t w = 0; w < ordering->waits.count; w++) {
        sw_list from;
        sw_list to;
        if (!find_ends(state, &lasts, ordering->waits.items[w].from, true, &from) ||
            !find_ends(state, &firsts, ordering->waits.items[w].to, false, &to)) {
            return sw_fail_memory(state->error);
        }
        SW_EACH (later, to) {
            SW_EACH (earlier, from) {
                SW_TRY(sw_add_edge(state, earlier, later));
            }
        }
    }
    return SW_OK;
}

sw_status sw_derive_edges(sw_graph *graph, const sw_ordering *ordering, sw_pool *scratch, sw_error *error) {
    uint32_t count = graph->info.task_count;
    sw_derivation state = {
        .graph = graph, .ordering = ordering, .pool = scratch, .edge_limit = SW_MAX_EDGES, .error = error};
    if (!SW_NEW(scratch, state.next_waiter, count) || !SW_NEW(scratch, state.latest_waited, count)) {
        return sw_fail_memory(error);
    }
    if (graph->info.properties.explicit_edges) {
        sw_clear_edges(&state);
    } else {
        SW_TRY(sw_add_hazards(&state));
    }
    SW_TRY(add_afters(&state));
    uint32_t *levels;
    if (!SW_NEW(scratch, levels, count) ||
        !sw_lists_from_edges(&graph->pool, &state.waits, count, count, &graph->nodes.predecessors)) {
        return sw_fail_memory(error);
    }
    graph->info.edge_count = sw_lists_total(&graph->nodes.predecessors);
    graph->info.depth = sw_earliest_levels(&graph->nodes.predecessors, NULL, levels);
    if (!SW_NEW(&graph->pool, graph->nodes.tasks, count)) {
        return sw_fail_memory(error);
    }
    for (uint32_t task = 0; task < count; task++) {
        graph->nodes.tasks[task] = task;
    }
    graph->nodes.of_task = graph->nodes.tasks;
    return SW_OK;
}
