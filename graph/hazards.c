/* Forward, each access waits for the latest writers of its bytes. Backward, each read is waited for by the next
 * writers. So only writes are recorded, and many readers cost nothing extra. */
#include "graph/sweep.h"

enum { FEW_EDGES_PER_ACCESS = 8 };

static sw_status refuse_unwritten(const sw_derivation *state, const sw_access *read) {
    const sw_arg *arg = read->arg;
    return sw_fail(state->error, SW_INVALID_ARGUMENT,
                   "task \"%s\" reads bytes [%" PRIu64 ", %" PRIu64
                   ") of temp \"%s\", but nothing wrote all of them before; write it first, or make it an input",
                   state->graph->tasks[read->task].name, arg->offset, arg->offset + arg->bytes,
                   state->graph->buffers[arg->index].name);
}

static sw_status link_access(sw_sweep *pass, const sw_access *access) {
    const sw_arg *arg = access->arg;
    if ((!pass->forward && arg->kind != SW_ARG_IN) ||
        (pass->round != SW_NEAREST_WRITER && !sw_is_wide(pass->cells, access))) {
        return SW_OK;
    }
    bool written;
    SW_TRY(sw_sweep_link(pass, access, &written));
    bool needs_writer = pass->forward && (arg->kind == SW_ARG_IN || arg->kind == SW_ARG_INOUT) &&
                        pass->state->graph->buffers[arg->index].kind == SW_BUFFER_TEMP;
    return needs_writer && !written ? refuse_unwritten(pass->state, access) : SW_OK;
}

static const sw_access *access_at(const sw_sweep *pass, size_t index) {
    return &pass->cells->accesses.items[pass->forward ? index : pass->cells->accesses.count - 1 - index];
}

static sw_status run_sweep(sw_sweep *pass) {
    if (!sw_sweep_start(pass)) {
        return sw_fail_memory(pass->state->error);
    }
    for (size_t done = 0, recorded = 0; done < pass->cells->accesses.count; done++) {
        const sw_access *access = access_at(pass, done);
        /* A task's writes count only from the next task on. */
        for (const sw_access *earlier; (earlier = access_at(pass, recorded))->task != access->task; recorded++) {
            if (earlier->arg->kind != SW_ARG_IN) {
                sw_sweep_record(pass, earlier);
            }
        }
        SW_TRY(link_access(pass, access));
    }
    return SW_OK;
}

/* The edges so far, and one of those that each `after` will bring. */
static bool label_edges(sw_derivation *state, sw_pool *pool, sw_dag *out_dag) {
    const sw_ordering *ordering = state->ordering;
    uint32_t count = state->graph->info.task_count;
    if (!SW_RESERVE(state->pool, &state->waits, state->waits.count + ordering->waits.count)) {
        return false;
    }
    sw_edges known = state->waits;
    for (size_t w = 0; w < ordering->waits.count; w++) {
        sw_edge spans = ordering->waits.items[w];
        known.items[known.count++] =
            (sw_edge){ordering->spans.items[spans.to].first, ordering->spans.items[spans.from].end - 1};
    }
    sw_lists predecessors;
    return sw_lists_from_edges(pool, &known, count, count, &predecessors) && sw_dag_make(pool, &predecessors, out_dag);
}

static sw_status run_round(sw_derivation *state, const sw_cells *cells, sw_round which) {
    sw_pool labels = sw_pool_make(&state->pool->allocator);
    sw_dag known;
    sw_status status =
        which == SW_NEAREST_WRITER || label_edges(state, &labels, &known) ? SW_OK : sw_fail_memory(state->error);
    for (int forward = 1; forward >= 0 && status == SW_OK; forward--) {
        sw_sweep pass = {state, cells, which, &known, forward, sw_pool_make(&state->pool->allocator)};
        status = run_sweep(&pass);
        sw_pool_release(&pass.pool);
    }
    sw_pool_release(&labels);
    return status;
}

sw_status sw_add_hazards(sw_derivation *state) {
    sw_cells cells;
    if (!sw_cut_into_cells(state->pool, state->graph, &cells)) {
        return sw_fail_memory(state->error);
    }
    uint64_t wide_cells = 0; /* the most edges that the wide reads can need in one direction */
    for (size_t a = 0; a < cells.accesses.count; a++) {
        const sw_access *access = &cells.accesses.items[a];
        wide_cells += sw_is_wide(&cells, access) ? sw_span_length(access->cells) : 0;
    }
    SW_TRY(run_round(state, &cells, SW_NEAREST_WRITER));
    if (wide_cells > FEW_EDGES_PER_ACCESS * cells.accesses.count) {
        SW_TRY(run_round(state, &cells, SW_SAMPLED_WRITERS));
    }
    if (wide_cells > 0) {
        SW_TRY(run_round(state, &cells, SW_ALL_WRITERS));
    }
    sw_pool_free(state->pool, cells.accesses.items);
    return SW_OK;
}
