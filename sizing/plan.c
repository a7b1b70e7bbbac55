/* Turns a proposal, the planner's or anyone's, into a verified plan. */
#include "sizing/plan.h"

#include "abi/scheduler.h"
#include "base/checked.h"
#include "base/error.h"
#include "base/options.h"
#include "sizing/planner/propose.h"
#include "slotwise/limits.h"

enum { DEFAULT_ALIGNMENT = 256 };

static sw_status read_options(const sw_graph *graph, const sw_plan_options *given, sw_plan_options *options,
                              sw_error *error) {
    if (graph == NULL) {
        return sw_fail(error, SW_INVALID_STATE, "there is no built graph to plan");
    }
    SW_TRY(SW_READ_STRUCT(sw_plan_options, given, options, error));
    if ((unsigned)options->mode > SW_MODE_PARALLEL || (unsigned)options->alias > SW_ALIAS_NONE ||
        (unsigned)options->effort > SW_EFFORT_MAX ||
        (options->flags & ~(uint32_t)(SW_PLAN_REORDER | SW_PLAN_UNVERIFIED | SW_PLAN_LIMIT_HEAP)) != 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "unknown mode %u, alias %u, effort %u or flags %#" PRIx32,
                       (unsigned)options->mode, (unsigned)options->alias, (unsigned)options->effort, options->flags);
    }
    if (options->heap_limit != 0 && (options->flags & SW_PLAN_LIMIT_HEAP) == 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "sw_plan_options.heap_limit needs the flag SW_PLAN_LIMIT_HEAP");
    }
    if (options->alignment == 0) {
        uint64_t preferred = graph->info.properties.alignment;
        options->alignment = preferred != 0 ? preferred : DEFAULT_ALIGNMENT;
    }
    return sw_check_alignment(options->alignment, error);
}

static sw_status sum_temps(const sw_graph *graph, uint64_t alignment, uint64_t *out_sum, sw_error *error) {
    uint64_t sum = 0;
    for (const sw_buffer *buffer = graph->buffers; buffer < graph->buffers + graph->info.buffer_count; buffer++) {
        uint64_t rounded;
        if (buffer->kind == SW_BUFFER_TEMP &&
            (!sw_checked_align(buffer->bytes, alignment, &rounded) || !sw_checked_add(sum, rounded, &sum))) {
            return sw_fail(error, SW_CAPACITY_EXCEEDED,
                           "buffer \"%s\": with its %" PRIu64 " bytes, rounded up to %" PRIu64
                           ", the sum of the temps overflows 64 bits",
                           buffer->name, buffer->bytes, alignment);
        }
    }
    *out_sum = sum;
    return SW_OK;
}

static sw_status adopt_order(sw_plan *plan, const uint32_t *given, sw_error *error) {
    uint32_t count = plan->graph->info.task_count;
    uint32_t *order;
    if (!SW_NEW(&plan->pool, order, count) || !SW_NEW(&plan->pool, plan->positions, count)) {
        return sw_fail_memory(error);
    }
    memset(plan->positions, 0xff, count * sizeof *plan->positions);
    for (uint32_t position = 0; position < count; position++) {
        uint32_t task = given != NULL ? given[position] : position;
        if (task >= count || plan->positions[task] != SW_NONE) {
            return sw_fail(error, SW_INVALID_ARGUMENT, "the order's entry %" PRIu32 " is an unknown or repeated task",
                           position);
        }
        order[position] = task;
        plan->positions[task] = position;
    }
    plan->info.order = order;
    return SW_OK;
}

/* Any number beyond the tasks' is a join if edges lead both to it and from it. */
static sw_status count_added_joins(sw_plan *plan, sw_pool *scratch, sw_error *error) {
    enum { ENTERED = 1, LEFT = 2 };
    sw_plan_info *info = &plan->info;
    uint32_t task_count = plan->graph->info.task_count;
    uint32_t end = task_count;
    uint8_t *sides;
    if (!SW_NEW(scratch, sides, (size_t)task_count + info->added_edge_count)) {
        return sw_fail_memory(error);
    }
    bool known = true;
    for (uint32_t i = 0; i < info->added_edge_count && known; i++) {
        sw_edge edge = info->added_edges[i];
        known = SW_MAX(edge.from, edge.to) < task_count + info->added_edge_count &&
                (edge.to < task_count || edge.from < edge.to);
        if (known) {
            sides[edge.from] |= LEFT;
            sides[edge.to] |= ENTERED;
            end = SW_MAX(end, SW_MAX(edge.from, edge.to) + 1);
        }
    }
    for (uint32_t join = task_count; join < end; join++) {
        known &= sides[join] == (ENTERED | LEFT);
    }
    sw_pool_free(scratch, sides);
    info->added_join_count = end - task_count;
    return known ? SW_OK
                 : sw_fail(error, SW_INVALID_ARGUMENT,
                           "an added edge names an unknown task; a join needs an edge from a task or a lower join, and "
                           "one that leads on, and their numbers leave no gap");
}

/* Numbers the tasks by position, then the added joins, then the graph's. */
static bool list_waits(const sw_plan *plan, sw_pool *scratch, sw_edges *out_waits) {
    const sw_graph *graph = plan->graph;
    uint32_t count = graph->info.task_count;
    uint32_t *numbers;
    sw_edges waits = {0};
    if (!SW_NEW(scratch, numbers, graph->info.node_count) ||
        !SW_NEW(scratch, waits.items, (size_t)graph->info.node_edge_count + plan->info.added_edge_count)) {
        return false;
    }
    for (uint32_t node = 0, join = count + plan->info.added_join_count; node < graph->info.node_count; node++) {
        uint32_t task = graph->nodes.tasks[node];
        numbers[node] = task != SW_NONE ? plan->positions[task] : join++;
        SW_EACH (earlier, sw_row(&graph->nodes.predecessors, node)) {
            waits.items[waits.count++] = (sw_edge){numbers[node], numbers[earlier]};
        }
    }
    for (uint32_t i = 0; i < plan->info.added_edge_count; i++) {
        sw_edge edge = plan->info.added_edges[i];
        waits.items[waits.count++] = (sw_edge){edge.to < count ? plan->positions[edge.to] : edge.to,
                                               edge.from < count ? plan->positions[edge.from] : edge.from};
    }
    sw_pool_free(scratch, numbers);
    *out_waits = waits;
    return true;
}

static sw_status adopt_edges(sw_plan *plan, const sw_proposal *proposal, sw_pool *scratch, sw_error *error) {
    const sw_graph *graph = plan->graph;
    uint32_t count = graph->info.task_count;
    uint32_t added = proposal->added_edge_count;
    if (added > SW_MAX_EDGES) {
        return sw_fail(error, SW_LIMIT_EXCEEDED, "the plan passes the limit of %u added edges", SW_MAX_EDGES);
    }
    plan->info.added_edges = sw_pool_copy(&plan->pool, proposal->added_edges, added * sizeof(sw_edge));
    plan->info.added_edge_count = added;
    SW_TRY(plan->info.added_edges != NULL ? count_added_joins(plan, scratch, error) : sw_fail_memory(error));
    uint32_t join_count = graph->info.node_count - count + plan->info.added_join_count;
    sw_edges waits;
    sw_edge backward;
    uint32_t *levels;
    if (!list_waits(plan, scratch, &waits) || !SW_NEW(scratch, levels, count + join_count) ||
        !sw_nodes_make(&plan->pool, scratch, &waits, count, join_count, &plan->nodes, &backward)) {
        return sw_fail_memory(error);
    }
    if (backward.from != SW_NONE) {
        return sw_fail(error, SW_UNSAFE_PLAN, "task \"%s\" waits for task \"%s\", but does not follow it in the order",
                       graph->tasks[plan->info.order[backward.to]].name,
                       graph->tasks[plan->info.order[backward.from]].name);
    }
    plan->info.planned_depth = sw_earliest_levels(&plan->nodes.predecessors, plan->nodes.tasks, levels);
    return SW_OK;
}

/* Follows `shares` to its end, and notes that end in every placement on the way. */
static sw_status find_storage(const sw_graph *graph, sw_placement *placements, uint32_t buffer, sw_error *error) {
    uint32_t at = buffer;
    for (uint32_t steps = 0; placements[at].storage == SW_NONE; steps++) {
        if (steps == graph->info.buffer_count || placements[at].shares >= graph->info.buffer_count ||
            graph->buffers[at].kind != SW_BUFFER_TEMP) {
            return sw_fail(error, SW_INVALID_ARGUMENT,
                           "buffer \"%s\" is the caller's, or shares with an unknown buffer or in a circle",
                           graph->buffers[at].name);
        }
        at = placements[at].shares;
    }
    for (uint32_t storage = placements[at].storage; buffer != at; buffer = placements[buffer].shares) {
        placements[buffer].storage = storage;
    }
    return SW_OK;
}

static sw_status adopt_placements(sw_plan *plan, const sw_placement *given, sw_error *error) {
    const sw_graph *graph = plan->graph;
    sw_placement *placements;
    if (!SW_NEW(&plan->pool, placements, graph->info.buffer_count)) {
        return sw_fail_memory(error);
    }
    for (uint32_t b = 0; b < graph->info.buffer_count; b++) {
        placements[b] = (sw_placement){given[b].offset, given[b].shares, given[b].shares == SW_NONE ? b : SW_NONE};
    }
    for (uint32_t b = 0; b < graph->info.buffer_count; b++) {
        SW_TRY(find_storage(graph, placements, b, error));
        if (graph->buffers[placements[b].storage].kind != SW_BUFFER_TEMP) {
            placements[b].offset = 0;
        }
    }
    for (uint32_t position = 0; position < graph->info.task_count; position++) {
        const sw_task *task = &graph->tasks[plan->info.order[position]];
        for (const sw_arg *arg = task->args; arg < task->args + task->arg_count; arg++) {
            if (sw_arg_touches(arg)) {
                sw_placement *placement = &placements[arg->index];
                placement->lower = placement->upper == 0 ? position : placement->lower;
                placement->upper = position + 1;
            }
        }
    }
    plan->info.placements = placements;
    return SW_OK;
}

static sw_status measure(sw_plan *plan, sw_error *error) {
    const sw_graph *graph = plan->graph;
    sw_sizes *sizes = &plan->sizes;
    sizes->layout_version = SW_LAYOUT_VERSION;
    sizes->scheduler_bytes = sw_scheduler_bytes(sw_node_count(&plan->nodes));
    sizes->alignment = plan->info.alignment;
    for (uint32_t b = 0; b < graph->info.buffer_count; b++) {
        sizes->alignment = SW_MAX(sizes->alignment, graph->buffers[b].alignment);
    }
    memcpy(sizes->arch, graph->info.properties.target_arch, strlen(graph->info.properties.target_arch));
    SW_TRY(sw_measure_regions(plan, sizes, error));
    plan->info.sealed_bytes = sizes->image_bytes + sizes->definition_bytes;
    return SW_OK;
}

/* Plans first if there is no proposal. */
static sw_status fill(sw_plan *plan, const sw_plan_options *options, const sw_proposal *proposal, sw_pool *scratch,
                      sw_error *error) {
    plan->info = (sw_plan_info){options->mode, options->alias, options->effort, options->flags, options->alignment};
    plan->info.heap_limit = options->heap_limit;
    SW_TRY(sum_temps(plan->graph, options->alignment, &plan->info.heap_no_reuse, error));
    sw_proposal own;
    if (proposal == NULL) {
        SW_TRY(sw_propose(plan->graph, options, scratch, &own, error));
        proposal = &own;
    }
    plan->sizes.heap_bytes = proposal->heap_bytes;
    plan->info.heap_lower_bound = proposal->heap_lower_bound;
    SW_TRY(adopt_order(plan, proposal->order, error));
    SW_TRY(adopt_edges(plan, proposal, scratch, error));
    SW_TRY(adopt_placements(plan, proposal->placements, error));
    sw_pool_release(scratch);
    if ((options->flags & SW_PLAN_UNVERIFIED) == 0) {
        SW_TRY(sw_plan_verify(plan, error));
    }
    return measure(plan, error);
}

static sw_status make_plan(sw_graph *graph, const sw_plan_options *options, const sw_proposal *proposal,
                           sw_plan **out_plan, sw_error *error) {
    sw_pool pool = sw_pool_make(options->allocator);
    sw_pool scratch = pool;
    sw_plan *plan;
    if (!SW_NEW(&pool, plan, 1)) {
        return sw_fail_memory(error);
    }
    plan->pool = pool;
    atomic_init(&plan->references, 1);
    sw_graph_retain(graph);
    plan->graph = graph;
    sw_status status = fill(plan, options, proposal, &scratch, error);
    sw_pool_release(&scratch);
    if (status != SW_OK) {
        sw_plan_release(plan);
        return status;
    }
    *out_plan = plan;
    return SW_OK;
}

sw_status sw_plan_create(sw_graph *graph, const sw_plan_options *options, sw_plan **out_plan, sw_error *error) {
    sw_plan_options complete;
    SW_TRY(read_options(graph, options, &complete, error));
    return make_plan(graph, &complete, NULL, out_plan, error);
}

sw_status sw_graph_heap_curve(const sw_graph *graph, const sw_plan_options *options, sw_heap_curve *out_curve,
                              sw_error *error) {
    sw_plan_options complete;
    uint64_t sum;
    SW_TRY(read_options(graph, options, &complete, error));
    SW_TRY(sum_temps(graph, complete.alignment, &sum, error));
    if (out_curve == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a place for the curve is needed");
    }
    complete.mode = SW_MODE_TIGHT;
    sw_pool pool = sw_pool_make(complete.allocator);
    sw_status status = sw_propose_curve(graph, &complete, &pool, out_curve, error);
    sw_pool_release(&pool);
    return status;
}

sw_status sw_plan_adopt(sw_graph *graph, const sw_plan_options *options, const sw_proposal *proposal,
                        sw_plan **out_plan, sw_error *error) {
    sw_plan_options complete;
    sw_proposal given;
    SW_TRY(read_options(graph, options, &complete, error));
    SW_TRY(SW_READ_STRUCT(sw_proposal, proposal, &given, error));
    if ((given.placements == NULL && graph->info.buffer_count > 0) ||
        (given.added_edges == NULL && given.added_edge_count > 0)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the proposal's placements or added edges are NULL");
    }
    SW_TRY(sw_check_heap_limit(&complete, given.heap_bytes, given.heap_lower_bound, error));
    return make_plan(graph, &complete, &given, out_plan, error);
}

void sw_plan_retain(sw_plan *plan) {
    atomic_fetch_add(&plan->references, 1);
}

void sw_plan_release(sw_plan *plan) {
    if (plan != NULL && atomic_fetch_sub(&plan->references, 1) == 1) {
        sw_graph_release(plan->graph);
        sw_pool_release(&plan->pool);
    }
}

sw_status sw_plan_sizes(const sw_plan *plan, sw_sizes *out_sizes) {
    if (plan == NULL) {
        return SW_INVALID_STATE;
    }
    if (out_sizes == NULL) {
        return SW_INVALID_ARGUMENT;
    }
    *out_sizes = plan->sizes;
    return SW_OK;
}

const sw_plan_info *sw_plan_get_info(const sw_plan *plan) {
    return &plan->info;
}

sw_graph *sw_plan_graph(const sw_plan *plan) {
    return plan->graph;
}
