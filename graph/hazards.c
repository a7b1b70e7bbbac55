/* Forward, each access waits for the latest writers of its bytes. Backward, each read is waited for by the next
 * writers. So only writes are recorded, and many readers cost nothing extra.
 *
 * That takes an edge for each run (cells.h) that an access meets. If those grow far more numerous than the accesses,
 * the sweeps start again, and defer each read of many runs. Deferring can hide runs, so where it leaves many edges too,
 * the plain sweeps stand after all. */
#include "base/paint.h"
#include "graph/edges.h"

enum { MANY_CELLS = 32, LONGEST_SEARCH = 4096, MANY_RUNS = 16 };
enum { EDGES_ALWAYS_ALLOWED = 1 << 18, BUDGETS_WHEN_DEFERRING = 8 };

typedef struct hazard_sweep {
    sw_sweep sweep;
    sw_derivation *state;
    bool defers;
    uint32_t *first_waits; /* where each task's waits from the forward sweep start, if it has any */
    sw_paint writers;
    const sw_access **nearest_reads; /* of each buffer */
    const sw_access **nearest_writes;
    uint32_t *searches; /* the latest that visited each task */
    uint32_t search;
    uint32_t *stack;
} hazard_sweep;

/* The writer that stands for the run at `*cell`, which then moves past it. */
static uint32_t step_over_run(const hazard_sweep *pass, const sw_access *access, uint32_t *cell) {
    /* A graph with very many edges has runs of one cell, which need no search. */
    if (sw_paint_is_lone(&pass->writers, *cell) && sw_index_set_holds(&pass->sweep.breaks, *cell + 1)) {
        return pass->writers.owners[(*cell)++];
    }
    uint32_t next_break = sw_index_set_next(&pass->sweep.breaks, *cell + 1);
    uint32_t end = SW_MIN(next_break, access->cells.end);
    *cell = pass->sweep.forward ? end - 1 : *cell;
    uint32_t writer = sw_paint_step(&pass->writers, cell);
    *cell = SW_MAX(*cell, end);
    return writer;
}

static bool meets_many_runs(const hazard_sweep *pass, const sw_access *access) {
    uint32_t cell = access->cells.first;
    for (uint32_t runs = 0; runs < MANY_RUNS && cell < access->cells.end; runs++) {
        step_over_run(pass, access, &cell);
    }
    return cell < access->cells.end;
}

/* The one edge of a deferred read that finds_path is likely to need. */
static sw_status link_to_nearest_write(const hazard_sweep *pass, const sw_access *read) {
    const sw_access *write = pass->nearest_writes[read->arg->index];
    bool overlaps = write != NULL && write->cells.first < read->cells.end && read->cells.first < write->cells.end;
    return overlaps && pass->sweep.forward ? sw_add_edge(pass->state, write->task, read->task) : SW_OK;
}

static sw_status link_to_writers(const hazard_sweep *pass, sw_access *access) {
    bool forward = pass->sweep.forward;
    bool reads_only = access->arg->kind == SW_ARG_IN;
    /* A write is never deferred, as it replaces the runs that it meets. */
    access->deferred[forward] = pass->defers && reads_only && meets_many_runs(pass, access);
    if (access->deferred[forward]) {
        return link_to_nearest_write(pass, access);
    }
    if (!forward && !reads_only) {
        return SW_OK;
    }
    for (uint32_t cell = access->cells.first; cell < access->cells.end;) {
        uint32_t writer = step_over_run(pass, access, &cell);
        if (writer != SW_NONE) {
            SW_TRY(sw_add_edge(pass->state, SW_MIN(writer, access->task), SW_MAX(writer, access->task)));
        } else if (forward && !pass->defers) {
            SW_TRY(sw_check_unwritten(pass->state, access));
        }
    }
    return SW_OK;
}

/* Looks for a path among the forward sweep's edges, and gives up after `steps` of them. */
static bool finds_path(hazard_sweep *pass, sw_edge tasks, uint32_t steps) {
    uint32_t height = 1;
    pass->stack[0] = tasks.to;
    pass->searches[tasks.to] = ++pass->search;
    while (height > 0 && pass->searches[tasks.from] != pass->search) {
        uint32_t task = pass->stack[--height];
        for (uint32_t at = pass->first_waits[task]; at < pass->first_waits[task + 1] && steps > 0; at++, steps--) {
            uint32_t earlier = pass->state->waits.items[at].to;
            if (earlier >= tasks.from && pass->searches[earlier] != pass->search) {
                pass->searches[earlier] = pass->search;
                pass->stack[height++] = earlier;
            }
        }
    }
    return pass->searches[tasks.from] == pass->search;
}

/* Whether the write is known to follow the writer of the cell before it, in the sweep's direction. */
static bool continues_run(hazard_sweep *pass, const sw_access *write) {
    bool forward = pass->sweep.forward;
    uint32_t border = forward ? write->cells.first : write->cells.end;
    const uint32_t *buffer_cells = &pass->sweep.cells->firsts[write->arg->index];
    uint32_t cell_count = buffer_cells[1] - buffer_cells[0];
    if (cell_count < MANY_CELLS || border == buffer_cells[0] || border == buffer_cells[1]) {
        return false;
    }
    uint32_t neighbour = sw_paint_step(&pass->writers, &(uint32_t){forward ? border - 1 : border});
    if (neighbour == SW_NONE) {
        return false;
    }
    sw_edge tasks = {SW_MIN(neighbour, write->task), SW_MAX(neighbour, write->task)};
    const sw_access *read = pass->nearest_reads[write->arg->index];
    bool read_between = read != NULL && tasks.from <= read->task && read->task <= tasks.to &&
                        read->cells.first < border && border < read->cells.end;
    return read_between || finds_path(pass, tasks, SW_MIN(cell_count, LONGEST_SEARCH));
}

static void record_access(hazard_sweep *pass, sw_access *access) {
    if (access->arg->kind == SW_ARG_IN) {
        pass->nearest_reads[access->arg->index] = access;
        return;
    }
    pass->nearest_writes[access->arg->index] = access;
    access->continues_run[pass->sweep.forward] = continues_run(pass, access);
    sw_sweep_update_breaks(&pass->sweep, access);
    sw_paint_fill(&pass->writers, access->cells.first, access->cells.end, access->task);
}

static sw_status run_sweep(hazard_sweep *pass, sw_pool *pool) {
    sw_derivation *state = pass->state;
    const sw_graph_info *info = &state->graph->info;
    sw_sweep *sweep = &pass->sweep;
    uint32_t cell_count = sweep->cells->firsts[info->buffer_count];
    if (!sw_paint_init(pool, &pass->writers, cell_count) || !sw_index_set_init(pool, &sweep->breaks, cell_count) ||
        !SW_NEW(pool, pass->nearest_reads, info->buffer_count) ||
        !SW_NEW(pool, pass->nearest_writes, info->buffer_count) || !SW_NEW(pool, pass->searches, info->task_count) ||
        !SW_NEW(pool, pass->stack, LONGEST_SEARCH + 1)) {
        return sw_fail_memory(state->error);
    }
    bool record;
    for (sw_access *access; (access = sw_sweep_next(sweep, &record)) != NULL;) {
        if (record) {
            record_access(pass, access);
            continue;
        }
        if (sweep->forward && sweep->recorded + 1 == sweep->linked) {
            pass->first_waits[access->task] = (uint32_t)state->waits.count;
        }
        SW_TRY(link_to_writers(pass, access));
        if (sweep->forward) {
            pass->first_waits[access->task + 1] = (uint32_t)state->waits.count;
        }
    }
    return SW_OK;
}

static sw_status derive(sw_derivation *state, const sw_cell_row *cells, bool defers) {
    uint32_t *first_waits;
    sw_clear_edges(state);
    if (!SW_NEW(state->pool, first_waits, state->graph->info.task_count + 1)) {
        return sw_fail_memory(state->error);
    }
    for (int forward = 1; forward >= 0; forward--) {
        sw_pool pool = sw_pool_make(&state->pool->allocator);
        sw_status status = run_sweep(&(hazard_sweep){{cells, forward}, state, defers, first_waits}, &pool);
        sw_pool_release(&pool);
        SW_TRY(status);
    }
    return defers ? sw_link_wide_reads(state, cells) : SW_OK;
}

static sw_status derive_within(sw_derivation *state, const sw_cell_row *cells, bool defers, size_t edge_limit) {
    state->edge_limit = SW_MIN(edge_limit, SW_MAX_EDGES);
    state->on_trial = true;
    sw_status status = derive(state, cells, defers);
    state->edge_limit = SW_MAX_EDGES;
    state->on_trial = false;
    return status;
}

sw_status sw_add_hazards(sw_derivation *state) {
    sw_cell_row cells;
    if (!sw_cut_into_cells(state->pool, state->graph, &cells)) {
        return sw_fail_memory(state->error);
    }
    size_t budget = SW_MIN(EDGES_ALWAYS_ALLOWED + MANY_RUNS * cells.accesses.count, SW_MAX_EDGES / 2);
    sw_status status = derive_within(state, &cells, false, budget);
    if (status == SW_LIMIT_EXCEEDED) {
        status = derive_within(state, &cells, true, BUDGETS_WHEN_DEFERRING * budget);
    }
    if (status == SW_LIMIT_EXCEEDED) {
        status = derive(state, &cells, false);
    }
    sw_pool_free(state->pool, cells.accesses.items);
    return status;
}
