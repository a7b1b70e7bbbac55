#include "sizing/planner/overlaps.h"

#include "base/error.h"
#include "sizing/planner/planner.h"
#include "sizing/planner/stacking.h"

static bool list_overlaps(sw_planning *problem, uint32_t task_index, const sw_arg *output) {
    const sw_task *task = &problem->graph->tasks[task_index];
    uint64_t mask = problem->options->alignment - 1;
    for (uint64_t sources = output->value.sources; sources != 0; sources &= sources - 1) {
        const sw_arg *input = &task->args[__builtin_ctzll(sources)];
        sw_overlap overlap = {problem->graph->nodes.of_task[task_index], problem->value_of[output->index],
                              problem->value_of[input->index], (output->distance + mask) & ~mask};
        if (sw_may_overwrite(problem, task, output, input) && !problem->values[overlap.output].pinned &&
            overlap.distance < problem->values[overlap.output].bytes &&
            !SW_PUSH(problem->pool, &problem->overlaps, overlap)) {
            return false;
        }
    }
    return true;
}

/* A distance of 0 also allows working in place, which the placer then chooses or not. */
static bool drop_overwrites_that_overlap(sw_planning *problem) {
    bool *overlapping;
    sw_overwrite *kept;
    if (!SW_NEW(problem->pool, overlapping, problem->value_count) ||
        !SW_NEW(problem->pool, kept, problem->overwrites.count)) {
        return false;
    }
    for (size_t i = 0; i < problem->overlaps.count; i++) {
        overlapping[problem->overlaps.items[i].output] = true;
    }
    size_t count = 0;
    for (size_t i = 0; i < problem->overwrites.count; i++) {
        kept[count] = problem->overwrites.items[i];
        count += !overlapping[kept[count].output];
    }
    problem->overwrites.items = kept;
    problem->overwrites.count = problem->overwrites.capacity = count;
    return true;
}

bool sw_allow_overlaps(const sw_planning *problem, sw_planning **out_overlapping) {
    sw_planning overlapping = *problem;
    const sw_graph *graph = problem->graph;
    for (uint32_t t = 0; problem->promises_overlap && t < graph->info.task_count; t++) {
        for (const sw_arg *arg = graph->tasks[t].args; arg < graph->tasks[t].args + graph->tasks[t].arg_count; arg++) {
            if (arg->sharing == SW_SHARING_OVERLAP && !list_overlaps(&overlapping, t, arg)) {
                return false;
            }
        }
    }
    *out_overlapping = NULL;
    return overlapping.overlaps.count == 0 ||
           (drop_overwrites_that_overlap(&overlapping) &&
            (*out_overlapping = sw_pool_copy(problem->pool, &overlapping, sizeof overlapping)) != NULL);
}

static sw_block *list_blocks(sw_pool *pool, const sw_draft *draft) {
    const sw_planning *problem = draft->problem;
    const sw_liveness *lifetimes = &draft->lifetimes;
    sw_block *blocks;
    uint32_t *storage_of; /* the first and the last value of each */
    if (!SW_NEW(pool, blocks, lifetimes->storage_count) || !SW_NEW(pool, storage_of, problem->value_count)) {
        return NULL;
    }
    for (uint32_t s = 0; s < lifetimes->storage_count; s++) {
        const sw_storage *storage = &lifetimes->storages[s];
        blocks[s] = (sw_block){sw_storage_item(problem, storage, storage->lower, storage->upper), SW_NONE};
        blocks[s].item.alignment = SW_MAX(storage->alignment, problem->options->alignment);
        storage_of[storage->first] = storage_of[storage->last] = s;
    }
    for (size_t i = 0; i < problem->overlaps.count; i++) {
        const sw_overlap *overlap = &problem->overlaps.items[i];
        if (sw_overlap_applies(overlap, lifetimes->lives)) {
            blocks[storage_of[overlap->input]].output = storage_of[overlap->output];
            blocks[storage_of[overlap->input]].distance = overlap->distance;
        }
    }
    return blocks;
}

/* The levels that have passed when the node may start. An added join waits only for tasks and for one other join. */
static uint32_t start_level(const sw_dag *dag, const sw_lists *waits, uint32_t *ends, uint32_t node) {
    uint32_t level = 0;
    SW_EACH (earlier, node < dag->count ? sw_row(&dag->predecessors, node) : (sw_list){0}) {
        level = SW_MAX(level, ends[earlier]);
    }
    SW_EACH (earlier, sw_row(waits, node)) {
        if (earlier >= dag->count && ends[earlier] == 0) {
            ends[earlier] = start_level(dag, waits, ends, earlier);
        }
        level = SW_MAX(level, ends[earlier]);
    }
    return level;
}

/* Works out the draft's edges to learn its depth, and drops them again, as only the best draft needs its own. */
static sw_status find_depth(sw_pool *pool, sw_draft *draft) {
    const sw_planning *problem = draft->problem;
    sw_edges *edges = &draft->added_edges;
    SW_TRY(sw_order_reuse(problem, draft));
    uint32_t count = problem->dag.count;
    for (sw_edge *edge = edges->items; edges->count > 0 && edge < edges->items + edges->count; edge++) {
        count = SW_MAX(count, edge->to + 1);
        *edge = (sw_edge){edge->to, edge->from};
    }
    sw_lists waits;
    uint32_t *ends;
    if (!sw_lists_from_edges(pool, edges, count, count, &waits) || !SW_NEW(pool, ends, count)) {
        return sw_fail_memory(problem->error);
    }
    draft->depth = 0;
    for (uint32_t position = 0; position < problem->dag.count; position++) {
        uint32_t node = draft->order[position];
        ends[node] = start_level(&problem->dag, &waits, ends, node) + sw_dag_height(&problem->dag, node);
        draft->depth = SW_MAX(draft->depth, ends[node]);
    }
    draft->needs_no_edge = edges->count == 0;
    sw_pool_free(problem->pool, edges->items);
    *edges = (sw_edges){0};
    return SW_OK;
}

static sw_status place(sw_pool *pool, sw_draft *draft, sw_effort effort) {
    const sw_planning *problem = draft->problem;
    sw_stacking stacking = {list_blocks(pool, draft), draft->lifetimes.storage_count, effort,
                            SW_MAX(draft->lower_bound, problem->pinned_end)};
    if (stacking.blocks == NULL || !sw_stack_blocks(pool, &stacking, draft->offsets, &draft->heap_bytes)) {
        return sw_fail_memory(problem->error);
    }
    draft->heap_bytes = SW_MAX(draft->heap_bytes, problem->pinned_end);
    return draft->heap_bytes != UINT64_MAX ? find_depth(pool, draft) : SW_OK;
}

sw_status sw_place_overlapping(sw_draft *draft, sw_effort effort) {
    sw_pool pool = sw_pool_make(&draft->problem->pool->allocator);
    sw_status status = place(&pool, draft, effort);
    sw_pool_release(&pool);
    return status;
}
