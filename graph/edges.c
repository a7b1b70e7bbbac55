/* Derives the edges from byte ranges and from `after`. */
#include "base/checked.h"
#include "base/error.h"
#include "base/paint.h"
#include "base/sort.h"
#include "graph/graph.h"
#include "slotwise/limits.h"

enum { MANY_CELLS = 32, LONGEST_SEARCH = 4096 };

/* An argument's range, as cells of one row in which all buffers lie end to end. */
typedef struct access {
    const sw_arg *arg;
    uint32_t task;
    uint32_t cells[2]; /* first and end */
} access;

typedef struct derivation {
    const sw_graph *graph;
    sw_pool *pool;
    SW_VECTOR(access) accesses;
    uint32_t *first_cells;   /* of each buffer, and then the count of all */
    sw_edges waits;          /* from a task to one that it waits for */
    uint32_t *next_waiter;   /* the earliest task that waits for each */
    uint32_t *latest_waited; /* one more than the latest task that each waits for */
    uint32_t *first_waits;   /* where each task's waits from the forward sweep start, if it has any */
    sw_error *error;
} derivation;

/* Forward, each access waits for the latest writers of its bytes. Backward, each read is waited for by the next
 * writers. So only writes are recorded, and many readers cost nothing extra. */
typedef struct sweep {
    bool forward;
    sw_paint writers;
    /* Between two breaks each cell's writer happens before the next cell's, so one edge serves them all. Without that,
     * a cache that is filled slice by slice and read at every step would have quadratically many. */
    sw_index_set breaks;
    const access **nearest_reads; /* of each buffer */
    uint32_t *searches;           /* the latest that visited each task */
    uint32_t search;
    uint32_t *stack;
} sweep;

static sw_status add_edge(derivation *state, uint32_t earlier, uint32_t later) {
    if (state->next_waiter[earlier] == later || state->latest_waited[later] == earlier + 1) {
        return SW_OK;
    }
    if (state->waits.count == SW_MAX_EDGES) {
        return sw_fail(state->error, SW_LIMIT_EXCEEDED, "task \"%s\": the graph passes the limit of %u edges",
                       state->graph->tasks[later].name, SW_MAX_EDGES);
    }
    state->next_waiter[earlier] = SW_MIN(state->next_waiter[earlier], later);
    state->latest_waited[later] = SW_MAX(state->latest_waited[later], earlier + 1);
    return SW_PUSH(state->pool, &state->waits, (sw_edge){later, earlier}) ? SW_OK : sw_fail_memory(state->error);
}

/* Cuts each buffer wherever a range starts or ends inside it. Most have no cut, and need no sorting. */
static bool cut_into_cells(derivation *state) {
    const sw_graph *graph = state->graph;
    SW_VECTOR(sw_keyed) cuts = {0};
    for (size_t a = 0; a < state->accesses.count; a++) {
        const sw_arg *arg = state->accesses.items[a].arg;
        uint64_t end = arg->offset + arg->bytes;
        if ((arg->offset > 0 && !SW_PUSH(state->pool, &cuts, (sw_keyed){arg->offset, 2 * a})) ||
            (end < graph->buffers[arg->index].bytes && !SW_PUSH(state->pool, &cuts, (sw_keyed){end, 2 * a + 1}))) {
            return false;
        }
    }
    uint32_t *firsts; /* each buffer's first cell; until they are summed, the cuts of the buffer before */
    uint64_t *latest_cuts;
    if (!sw_sort(state->pool, cuts.items, cuts.count) || !SW_NEW(state->pool, firsts, graph->info.buffer_count + 1) ||
        !SW_NEW(state->pool, latest_cuts, graph->info.buffer_count)) {
        return false;
    }
    for (size_t c = 0; c < cuts.count; c++) {
        access *cut = &state->accesses.items[cuts.items[c].value / 2];
        uint32_t buffer = cut->arg->index;
        firsts[buffer + 1] += latest_cuts[buffer] != cuts.items[c].key;
        latest_cuts[buffer] = cuts.items[c].key;
        cut->cells[cuts.items[c].value % 2] = firsts[buffer + 1];
    }
    for (uint32_t buffer = 0; buffer < graph->info.buffer_count; buffer++) {
        firsts[buffer + 1] += firsts[buffer] + 1;
    }
    for (size_t a = 0; a < state->accesses.count; a++) {
        access *range = &state->accesses.items[a];
        const uint32_t *first = &firsts[range->arg->index];
        range->cells[0] += first[0];
        range->cells[1] = range->cells[1] == 0 ? first[1] : first[0] + range->cells[1];
    }
    state->first_cells = firsts;
    sw_pool_free(state->pool, cuts.items);
    return true;
}

static sw_status refuse_unwritten(const derivation *state, const access *read) {
    const sw_arg *arg = read->arg;
    return sw_fail(state->error, SW_INVALID_ARGUMENT,
                   "task \"%s\" reads bytes [%" PRIu64 ", %" PRIu64
                   ") of temp \"%s\", but nothing wrote all of them before; write it first, or make it an input",
                   state->graph->tasks[read->task].name, arg->offset, arg->offset + arg->bytes,
                   state->graph->buffers[arg->index].name);
}

static sw_status link_to_writers(derivation *state, const sweep *pass, const access *range) {
    sw_arg_kind kind = range->arg->kind;
    if (!pass->forward && kind != SW_ARG_IN) {
        return SW_OK;
    }
    bool needs_writer = pass->forward && (kind == SW_ARG_IN || kind == SW_ARG_INOUT) &&
                        state->graph->buffers[range->arg->index].kind == SW_BUFFER_TEMP;
    for (uint32_t cell = range->cells[0]; cell < range->cells[1];) {
        uint32_t next_break = sw_index_set_next(&pass->breaks, cell + 1);
        uint32_t end = SW_MIN(next_break, range->cells[1]);
        cell = pass->forward ? end - 1 : cell;
        uint32_t writer = sw_paint_step(&pass->writers, &cell);
        cell = SW_MAX(cell, end);
        if (writer != SW_NONE) {
            SW_TRY(add_edge(state, SW_MIN(writer, range->task), SW_MAX(writer, range->task)));
        } else if (needs_writer) {
            return refuse_unwritten(state, range);
        }
    }
    return SW_OK;
}

/* Looks for a path among the forward sweep's edges, and gives up after `steps` of them. */
static bool finds_path(const derivation *state, sweep *pass, sw_edge tasks, uint32_t steps) {
    uint32_t height = 1;
    pass->stack[0] = tasks.to;
    pass->searches[tasks.to] = ++pass->search;
    while (height > 0 && pass->searches[tasks.from] != pass->search) {
        uint32_t task = pass->stack[--height];
        for (uint32_t at = state->first_waits[task]; at < state->first_waits[task + 1] && steps > 0; at++, steps--) {
            uint32_t earlier = state->waits.items[at].to;
            if (earlier >= tasks.from && pass->searches[earlier] != pass->search) {
                pass->searches[earlier] = pass->search;
                pass->stack[height++] = earlier;
            }
        }
    }
    return pass->searches[tasks.from] == pass->search;
}

/* Whether the writer of the cell before `edge` is known to happen before the writer of `edge`. The write is one. */
static bool continues_run(const derivation *state, sweep *pass, const access *write, uint32_t edge) {
    const uint32_t *buffer_cells = &state->first_cells[write->arg->index];
    uint32_t cell_count = buffer_cells[1] - buffer_cells[0];
    if (cell_count < MANY_CELLS || edge == buffer_cells[0] || edge == buffer_cells[1]) {
        return false;
    }
    uint32_t neighbour = sw_paint_step(&pass->writers, &(uint32_t){pass->forward ? edge - 1 : edge});
    if (neighbour == SW_NONE) {
        return false;
    }
    sw_edge tasks = {SW_MIN(neighbour, write->task), SW_MAX(neighbour, write->task)};
    const access *read = pass->nearest_reads[write->arg->index];
    bool read_between = read != NULL && tasks.from <= read->task && read->task <= tasks.to && read->cells[0] < edge &&
                        edge < read->cells[1];
    return read_between || finds_path(state, pass, tasks, SW_MIN(cell_count, LONGEST_SEARCH));
}

static void record_access(const derivation *state, sweep *pass, const access *range) {
    if (range->arg->kind == SW_ARG_IN) {
        pass->nearest_reads[range->arg->index] = range;
        return;
    }
    const uint32_t *cells = range->cells;
    for (uint32_t cell; (cell = sw_index_set_next(&pass->breaks, cells[0] + 1)) < cells[1];) {
        sw_index_set_remove(&pass->breaks, cell);
    }
    sw_index_set_add(&pass->breaks, cells[0]);
    sw_index_set_add(&pass->breaks, cells[1]);
    uint32_t edge = cells[pass->forward ? 0 : 1];
    if (continues_run(state, pass, range, edge)) {
        sw_index_set_remove(&pass->breaks, edge);
    }
    sw_paint_fill(&pass->writers, cells[0], cells[1], range->task);
}

static sw_status sweep_hazards(derivation *state, sw_pool *pool, bool forward) {
    const sw_graph_info *info = &state->graph->info;
    uint32_t cell_count = state->first_cells[info->buffer_count];
    sweep pass = {forward};
    if (!sw_paint_init(pool, &pass.writers, cell_count) || !sw_index_set_init(pool, &pass.breaks, cell_count) ||
        !SW_NEW(pool, pass.nearest_reads, info->buffer_count) || !SW_NEW(pool, pass.searches, info->task_count) ||
        !SW_NEW(pool, pass.stack, LONGEST_SEARCH + 1)) {
        return sw_fail_memory(state->error);
    }
    const access *accesses = state->accesses.items;
    size_t count = state->accesses.count;
    for (size_t done = 0, recorded = 0; done < count; done++) {
        const access *range = &accesses[forward ? done : count - 1 - done];
        /* A task's writes count only from the next task on. */
        for (; recorded < done; recorded++) {
            const access *earlier = &accesses[forward ? recorded : count - 1 - recorded];
            if (earlier->task == range->task) {
                break;
            }
            record_access(state, &pass, earlier);
        }
        if (forward && recorded == done) {
            state->first_waits[range->task] = (uint32_t)state->waits.count;
        }
        SW_TRY(link_to_writers(state, &pass, range));
        if (forward) {
            state->first_waits[range->task + 1] = (uint32_t)state->waits.count;
        }
    }
    return SW_OK;
}

static sw_status add_hazards(derivation *state) {
    for (uint32_t t = 0; t < state->graph->info.task_count; t++) {
        const sw_task *task = &state->graph->tasks[t];
        for (const sw_arg *arg = task->args; arg < task->args + task->arg_count; arg++) {
            if (sw_arg_touches(arg) && !SW_PUSH(state->pool, &state->accesses, (access){arg, t})) {
                return sw_fail_memory(state->error);
            }
        }
    }
    if (!cut_into_cells(state) || !SW_NEW(state->pool, state->first_waits, state->graph->info.task_count + 1)) {
        return sw_fail_memory(state->error);
    }
    for (int forward = 1; forward >= 0; forward--) {
        sw_pool pool = sw_pool_make(&state->pool->allocator);
        sw_status status = sweep_hazards(state, &pool, forward);
        sw_pool_release(&pool);
        SW_TRY(status);
    }
    sw_pool_free(state->pool, state->accesses.items);
    return SW_OK;
}

/* The tasks at which a call starts, or ends. An edge for each pair of those orders the whole calls. */
typedef struct call_ends {
    SW_VECTOR(uint32_t) tasks;
    sw_span *found; /* in `tasks`, for each span; empty until it is looked for */
} call_ends;

static bool find_ends(derivation *state, call_ends *ends, const sw_ordering *ordering, uint32_t index, bool last,
                      sw_list *out_tasks) {
    sw_span span = ordering->spans.items[index];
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

static sw_status add_afters(derivation *state, const sw_ordering *ordering) {
    call_ends lasts = {0};
    call_ends firsts = {0};
    if (!SW_NEW(state->pool, lasts.found, ordering->spans.count) ||
        !SW_NEW(state->pool, firsts.found, ordering->spans.count)) {
        return sw_fail_memory(state->error);
    }
    for (size_t w = 0; w < ordering->waits.count; w++) {
        sw_list from;
        sw_list to;
        if (!find_ends(state, &lasts, ordering, ordering->waits.items[w].from, true, &from) ||
            !find_ends(state, &firsts, ordering, ordering->waits.items[w].to, false, &to)) {
            return sw_fail_memory(state->error);
        }
        SW_EACH (later, to) {
            SW_EACH (earlier, from) {
                SW_TRY(add_edge(state, earlier, later));
            }
        }
    }
    return SW_OK;
}

sw_status sw_derive_edges(sw_graph *graph, const sw_ordering *ordering, sw_pool *scratch, sw_error *error) {
    uint32_t count = graph->info.task_count;
    derivation state = {.graph = graph, .pool = scratch, .error = error};
    if (!SW_NEW(scratch, state.next_waiter, count) || !SW_NEW(scratch, state.latest_waited, count)) {
        return sw_fail_memory(error);
    }
    memset(state.next_waiter, 0xff, count * sizeof *state.next_waiter);
    if (!graph->info.properties.explicit_edges) {
        SW_TRY(add_hazards(&state));
    }
    SW_TRY(add_afters(&state, ordering));
    uint32_t *levels;
    if (!SW_NEW(scratch, levels, count) ||
        !sw_lists_from_edges(&graph->pool, &state.waits, count, count, &graph->predecessors)) {
        return sw_fail_memory(error);
    }
    graph->info.edge_count = sw_lists_total(&graph->predecessors);
    graph->info.depth = sw_earliest_levels(&graph->predecessors, levels);
    return SW_OK;
}
