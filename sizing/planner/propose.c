/* Runs the planner's steps for the chosen mode. */
#include "base/checked.h"
#include "base/error.h"
#include "sizing/plan.h"
#include "sizing/planner/planner.h"

enum { WIDE_END = 8 };

typedef enum timing { AS_DECLARED, BY_LEVELS, REORDERED } timing;

static bool choose_times(const sw_planning *problem, timing how, sw_liveness *trial, uint32_t *times) {
    if (how == BY_LEVELS) {
        return sw_choose_levels(problem, trial, times) && sw_improve_levels(problem, trial, times);
    }
    if (how == REORDERED) {
        return sw_choose_positions(problem, trial, times);
    }
    for (uint32_t task = 0; task < problem->dag.count; task++) {
        times[task] = task;
    }
    return true;
}

static bool start_draft(const sw_planning *problem, timing how, sw_draft *draft) {
    uint32_t *times;
    if (!SW_NEW(problem->pool, times, problem->dag.count) || !sw_lifetimes_init(problem, &draft->lifetimes) ||
        !choose_times(problem, how, &draft->lifetimes, times) ||
        !SW_NEW(problem->pool, draft->order, problem->dag.count) ||
        !SW_NEW(problem->pool, draft->offsets, problem->value_count) ||
        !sw_order_by_time(problem->pool, times, problem->dag.count, draft->order)) {
        return false;
    }
    sw_lifetimes_measure(problem, times, &draft->lifetimes);
    draft->lower_bound = draft->lifetimes.peak;
    return true;
}

/* With `padded`, a storage that many tasks start or end together stays one time longer there, which leaves a task
 * between them and their neighbours for all edges to pass through. */
static sw_status pack_draft(const sw_planning *problem, bool padded, sw_draft *draft) {
    const sw_liveness *lifetimes = &draft->lifetimes;
    sw_item *items;
    if (!SW_NEW(problem->pool, items, lifetimes->storage_count)) {
        return sw_fail_memory(problem->error);
    }
    for (uint32_t s = 0; s < lifetimes->storage_count; s++) {
        const sw_storage *storage = &lifetimes->storages[s];
        items[s] = sw_storage_item(problem, storage, storage->lower, storage->upper);
        items[s].lower -= padded && sw_row(&problem->firsts, storage->first).count > WIDE_END;
        items[s].upper += padded && sw_row(&problem->lasts, storage->last).count > WIDE_END;
    }
    sw_status status = sw_pack_items(problem, items, lifetimes->storage_count, draft->offsets, &draft->heap_bytes);
    sw_pool_free(problem->pool, items);
    return status;
}

static sw_status plan_tight(const sw_planning *problem, sw_draft *draft) {
    SW_TRY(pack_draft(problem, false, draft));
    if ((problem->options->flags & SW_PLAN_REORDER) != 0) {
        sw_draft other = {0};
        if (!start_draft(problem, REORDERED, &other)) {
            return sw_fail_memory(problem->error);
        }
        if (other.lower_bound < draft->lower_bound) {
            SW_TRY(pack_draft(problem, false, &other));
            *draft = other.heap_bytes < draft->heap_bytes ? other : *draft;
        }
    }
    return sw_order_reuse(problem, draft);
}

static sw_status plan_balanced(const sw_planning *problem, sw_draft *draft) {
    SW_TRY(pack_draft(problem, false, draft));
    sw_status status = sw_order_reuse(problem, draft);
    if (status != SW_LIMIT_EXCEEDED) {
        return status;
    }
    SW_TRY(pack_draft(problem, true, draft));
    return sw_order_reuse(problem, draft);
}

static sw_status plan_draft(sw_planning *problem, sw_draft *draft) {
    sw_mode mode = problem->options->mode;
    if (!sw_analyse_graph(problem) || (mode == SW_MODE_PARALLEL && !sw_keep_ordered_overwrites(problem)) ||
        !start_draft(problem, mode == SW_MODE_BALANCED ? BY_LEVELS : AS_DECLARED, draft)) {
        return sw_fail_memory(problem->error);
    }
    if (mode == SW_MODE_PARALLEL) {
        return sw_place_in_parallel(problem, draft);
    }
    return mode == SW_MODE_TIGHT ? plan_tight(problem, draft) : plan_balanced(problem, draft);
}

static sw_status place_buffers(const sw_planning *problem, sw_draft *draft, sw_placement *placements) {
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
            uint64_t end;
            if (!sw_checked_align(buffer->offset + buffer->bytes, problem->options->alignment, &end)) {
                return sw_fail(problem->error, SW_CAPACITY_EXCEEDED,
                               "buffer \"%s\": its end, rounded up, overflows 64 bits", buffer->name);
            }
            placements[b].offset = buffer->offset;
            draft->heap_bytes = buffer->bytes > 0 ? SW_MAX(draft->heap_bytes, end) : draft->heap_bytes;
        }
    }
    return SW_OK;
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

sw_status sw_propose(const sw_graph *graph, const sw_plan_options *options, sw_pool *pool, sw_proposal *out_proposal,
                     sw_error *error) {
    sw_planning problem = {graph, options, pool, error};
    sw_draft draft = {0};
    sw_placement *placements;
    SW_TRY(plan_draft(&problem, &draft));
    if (!SW_NEW(pool, placements, graph->info.buffer_count)) {
        return sw_fail_memory(error);
    }
    SW_TRY(place_buffers(&problem, &draft, placements));
    leave_nodes(&problem, &draft);
    *out_proposal = (sw_proposal){.struct_size = sizeof *out_proposal,
                                  .added_edge_count = (uint32_t)draft.added_edges.count,
                                  .added_edges = draft.added_edges.items,
                                  .order = draft.order,
                                  .placements = placements,
                                  .heap_bytes = draft.heap_bytes,
                                  /* Pins may share bytes in ways that the planner would not. */
                                  .heap_lower_bound = SW_MIN(draft.lower_bound, draft.heap_bytes)};
    return SW_OK;
}
