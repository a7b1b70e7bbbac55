/* Turns the best draft into a proposal. */
#include "sizing/planner/propose.h"

#include "base/checked.h"
#include "base/error.h"
#include "sizing/planner/planner.h"

sw_status sw_check_heap_limit(const sw_plan_options *options, uint64_t heap_bytes, uint64_t lower_bound,
                              sw_error *error) {
    static const char *const scopes[] = {[SW_MODE_TIGHT] = "its order",
                                         [SW_MODE_BALANCED] = "its levels in balanced mode",
                                         [SW_MODE_PARALLEL] = "parallel mode"};
    if ((options->flags & SW_PLAN_LIMIT_HEAP) == 0 || heap_bytes <= options->heap_limit) {
        return SW_OK;
    }
    return sw_fail(error, SW_DOES_NOT_FIT,
                   "no plan was found within a heap of %" PRIu64 " bytes: the smallest takes %" PRIu64
                   ", and the lower bound for %s is %" PRIu64,
                   options->heap_limit, heap_bytes, scopes[options->mode], lower_bound);
}

/* A pin takes heap even if no task uses it, unless it is empty. */
static sw_status find_pinned_end(sw_planning *problem) {
    const sw_graph *graph = problem->graph;
    for (const sw_buffer *buffer = graph->buffers; buffer < graph->buffers + graph->info.buffer_count; buffer++) {
        uint64_t end;
        if ((buffer->flags & SW_BUFFER_PINNED) == 0) {
            continue;
        }
        if (!sw_checked_align(buffer->offset + buffer->bytes, problem->options->alignment, &end)) {
            return sw_fail(problem->error, SW_CAPACITY_EXCEEDED,
                           "buffer \"%s\": its end, rounded up, overflows 64 bits", buffer->name);
        }
        problem->pinned_end = buffer->bytes > 0 ? SW_MAX(problem->pinned_end, end) : problem->pinned_end;
    }
    return SW_OK;
}

static void place_buffers(const sw_planning *problem, const sw_draft *draft, sw_placement *placements) {
    const sw_graph *graph = problem->graph;
    const sw_liveness *lifetimes = &draft->lifetimes;
    for (uint32_t s = 0; s < lifetimes->storage_count; s++) {
        for (uint32_t value = lifetimes->storages[s].first; value != SW_NONE; value = lifetimes->lives[value].heir) {
            placements[problem->values[value].buffer].offset = draft->offsets[s];
        }
    }
    for (uint32_t b = 0; b < graph->info.buffer_count; b++) {
        const sw_buffer *buffer = &graph->buffers[b];
        uint32_t value = problem->value_of[b];
        placements[b].shares = problem->viewed[b];
        if (value != SW_NONE && problem->viewed[b] != SW_NONE) {
            placements[b].offset = placements[problem->values[value].buffer].offset;
        } else if (value != SW_NONE && lifetimes->lives[value].overwrite != SW_NONE) {
            placements[b].shares = problem->overwrites.items[lifetimes->lives[value].overwrite].input_buffer;
        } else if ((buffer->flags & SW_BUFFER_PINNED) != 0) {
            placements[b].offset = buffer->offset;
        }
    }
}

static uint32_t index_in_proposal(const sw_planning *problem, uint32_t node) {
    const sw_graph *graph = problem->graph;
    return node < problem->dag.count ? graph->nodes.tasks[node] : node - problem->dag.count + graph->info.task_count;
}

/* Restates the draft's order and edges in the graph's task indices. */
static void leave_nodes(const sw_planning *problem, sw_draft *draft) {
    for (uint32_t position = 0, kept = 0; position < problem->dag.count; position++) {
        uint32_t task = problem->graph->nodes.tasks[draft->order[position]];
        if (task != SW_NONE) {
            draft->order[kept++] = task;
        }
    }
    for (size_t i = 0; i < draft->added_edges.count; i++) {
        sw_edge *edge = &draft->added_edges.items[i];
        *edge = (sw_edge){index_in_proposal(problem, edge->from), index_in_proposal(problem, edge->to)};
    }
}

static sw_status analyse(sw_planning *problem) {
    SW_TRY(find_pinned_end(problem));
    return sw_analyse_graph(problem) ? SW_OK : sw_fail_memory(problem->error);
}

static sw_status propose(sw_planning *strongest, sw_draft *draft, sw_proposal *out_proposal) {
    SW_TRY(analyse(strongest));
    SW_TRY(sw_choose_draft(strongest, draft));
    const sw_planning *problem = draft->problem;
    SW_TRY(sw_check_heap_limit(problem->options, draft->heap_bytes, draft->lower_bound, problem->error));
    if (!draft->needs_no_edge) {
        SW_TRY(sw_order_reuse(problem, draft));
    }
    leave_nodes(problem, draft);
    sw_placement *placements;
    const uint32_t *order = sw_pool_copy(problem->pool, draft->order, problem->graph->info.task_count * sizeof *order);
    if (order == NULL || !SW_NEW(problem->pool, placements, problem->graph->info.buffer_count)) {
        return sw_fail_memory(problem->error);
    }
    place_buffers(problem, draft, placements);
    *out_proposal = (sw_proposal){.struct_size = sizeof *out_proposal,
                                  .added_edge_count = (uint32_t)draft->added_edges.count,
                                  .added_edges = draft->added_edges.items,
                                  .order = order,
                                  .placements = placements,
                                  .heap_bytes = draft->heap_bytes,
                                  .heap_lower_bound = draft->lower_bound};
    return SW_OK;
}

sw_status sw_propose(const sw_graph *graph, const sw_plan_options *options, sw_pool *pool, sw_proposal *out_proposal,
                     sw_error *error) {
    sw_planning problem = {graph, options, pool, error};
    sw_draft draft = {0};
    sw_status status = propose(&problem, &draft, out_proposal);
    sw_draft_release(&draft);
    return status;
}

/* Keeps each point that is shallower than all smaller ones, and of too many those that are spaced evenly. */
static void draw_curve(sw_keyed *points, size_t count, sw_heap_curve *curve) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept == 0 || points[i].value < points[kept - 1].value) {
            kept -= kept > 0 && points[i].key == points[kept - 1].key;
            points[kept++] = points[i];
        }
    }
    *curve = (sw_heap_curve){(uint32_t)SW_MIN(kept, SW_MAX_HEAP_POINTS)};
    for (uint32_t i = 0; i < curve->count; i++) {
        sw_keyed point = points[i > 0 ? i * (kept - 1) / (curve->count - 1) : 0];
        curve->points[i] = (sw_heap_point){point.key, (uint32_t)point.value};
    }
}

sw_status sw_propose_curve(const sw_graph *graph, const sw_plan_options *options, sw_pool *pool,
                           sw_heap_curve *out_curve, sw_error *error) {
    sw_planning problem = {graph, options, pool, error};
    sw_depth_samples samples = {0};
    SW_TRY(analyse(&problem));
    SW_TRY(sw_sample_depths(&problem, &samples));
    if (!sw_sort(pool, samples.items, samples.count)) {
        return sw_fail_memory(error);
    }
    draw_curve(samples.items, samples.count, out_curve);
    return SW_OK;
}
