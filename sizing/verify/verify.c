/* The verifier. It trusts nothing that a planner worked out: it reads the graph, the offsets and the edges.
 *
 * A buffer and its true views form one occupant of the heap. Walking the order, each occupant takes over bytes from
 * earlier ones, all of whose uses must happen before all of its own. As that relation is transitive, it is enough to
 * check each byte's consecutive occupants. */
#include "base/checked.h"
#include "base/error.h"
#include "base/range_map.h"
#include "sizing/plan.h"
#include "sizing/verify/precedence.h"

typedef struct verifier {
    const sw_plan *plan;
    const sw_graph *graph;
    const sw_placement *placements;
    sw_pool pool;
    uint32_t *occupants; /* for each buffer, the one that it is a view of at any remove, or itself */
    sw_error *error;
} verifier;

/* One check of the heap: of everything with all edges, or of the pins with the graph's edges alone. */
typedef struct pass {
    bool pins_only;
    const uint32_t *order; /* NULL for the declared one */
    const sw_nodes *nodes; /* their tasks are positions in that order */
    sw_lists users;        /* nodes */
    sw_handovers handovers;
} pass;

static bool in_heap(const verifier *state, uint32_t buffer) {
    return state->graph->buffers[state->placements[buffer].storage].kind == SW_BUFFER_TEMP;
}

static bool is_whole(const verifier *state, const sw_arg *arg) {
    return arg->bytes == state->graph->buffers[arg->index].bytes;
}

static bool same_address(const verifier *state, uint32_t a, uint32_t b) {
    return in_heap(state, a) && in_heap(state, b) ? state->placements[a].offset == state->placements[b].offset
                                                  : state->placements[a].storage == state->placements[b].storage;
}

/* A view is true if it is written once, by the copy, and its source is not written from then on. The derived edges then
 * put every write to the shared bytes before every read of the view. */
static sw_status find_occupants(verifier *state) {
    const sw_graph *graph = state->graph;
    uint32_t *write_counts;
    uint32_t *writes_end; /* one more than the last task that writes each buffer */
    if (!SW_NEW(&state->pool, state->occupants, graph->info.buffer_count) ||
        !SW_NEW(&state->pool, write_counts, graph->info.buffer_count) ||
        !SW_NEW(&state->pool, writes_end, graph->info.buffer_count)) {
        return sw_fail_memory(state->error);
    }
    for (uint32_t b = 0; b < graph->info.buffer_count; b++) {
        state->occupants[b] = b;
    }
    for (uint32_t t = 0; t < graph->info.task_count; t++) {
        for (uint32_t i = 0; i < graph->tasks[t].arg_count; i++) {
            const sw_arg *arg = &graph->tasks[t].args[i];
            if (sw_arg_touches(arg) && arg->kind != SW_ARG_IN) {
                write_counts[arg->index]++;
                writes_end[arg->index] = t + 1;
            }
        }
    }
    for (uint32_t t = 0; t < graph->info.task_count && !graph->info.properties.explicit_edges; t++) {
        for (uint32_t i = 0; i < graph->tasks[t].arg_count; i++) {
            const sw_arg *view = &graph->tasks[t].args[i];
            if (view->sharing != SW_SHARING_VIEW || graph->buffers[view->index].kind != SW_BUFFER_TEMP) {
                continue;
            }
            const sw_arg *source = &graph->tasks[t].args[__builtin_ctzll(view->value.sources)];
            if (is_whole(state, view) && is_whole(state, source) && view->bytes == source->bytes && view->bytes > 0 &&
                write_counts[view->index] == 1 && writes_end[source->index] <= t &&
                same_address(state, view->index, source->index)) {
                state->occupants[view->index] = state->occupants[source->index];
            }
        }
    }
    return SW_OK;
}

static sw_status check_place(const verifier *state, uint32_t index) {
    const sw_buffer *buffer = &state->graph->buffers[index];
    const sw_placement *placement = &state->placements[index];
    bool pinned = buffer->flags & SW_BUFFER_PINNED;
    if (placement->shares != SW_NONE && (!same_address(state, index, placement->shares) ||
                                         (!in_heap(state, index) && (state->occupants[index] != placement->storage ||
                                                                     pinned || buffer->alignment > 0)))) {
        return sw_fail(state->error, SW_UNSAFE_PLAN, "buffer \"%s\" may not share the bytes of \"%s\"", buffer->name,
                       state->graph->buffers[placement->shares].name);
    }
    if (pinned && placement->offset != buffer->offset) {
        return sw_fail(state->error, SW_UNSAFE_PLAN, "buffer \"%s\" is pinned at %" PRIu64 ", but lies at %" PRIu64,
                       buffer->name, buffer->offset, placement->offset);
    }
    uint64_t room = placement->upper > 0 && in_heap(state, index) ? state->plan->sizes.heap_bytes : UINT64_MAX;
    if (!sw_range_fits(placement->offset, buffer->bytes, room)) {
        return sw_fail(state->error, SW_UNSAFE_PLAN,
                       "buffer \"%s\" of task \"%s\": its %" PRIu64 " bytes at offset %" PRIu64
                       " run past the heap's %" PRIu64,
                       buffer->name,
                       placement->upper > 0 ? state->graph->tasks[state->plan->info.order[placement->lower]].name : "",
                       buffer->bytes, placement->offset, state->plan->sizes.heap_bytes);
    }
    return SW_OK;
}

static sw_status check_alignment(const verifier *state, uint32_t index) {
    const sw_buffer *buffer = &state->graph->buffers[index];
    uint64_t alignment = SW_MAX(buffer->alignment, state->plan->info.alignment);
    if (state->placements[index].offset % alignment != 0) {
        return sw_fail(state->error, SW_INVALID_ARGUMENT,
                       "buffer \"%s\": its offset %" PRIu64 " is not a multiple of the alignment, %" PRIu64
                       "; move it, or ask for a smaller alignment",
                       buffer->name, state->placements[index].offset, alignment);
    }
    return SW_OK;
}

static const sw_task *task_at(const verifier *state, const pass *check, uint32_t node) {
    uint32_t position = check->nodes->tasks[node];
    return &state->graph->tasks[check->order != NULL ? check->order[position] : position];
}

static bool uses(const verifier *state, const sw_arg *arg, uint32_t occupant) {
    return sw_arg_touches(arg) && state->occupants[arg->index] == occupant;
}

/* The buffer by which the task uses the occupant. */
static uint32_t used_buffer(const verifier *state, const sw_task *task, uint32_t occupant) {
    const sw_arg *arg = task->args;
    while (!uses(state, arg, occupant)) {
        arg++;
    }
    return arg->index;
}

static sw_status refuse_race(const verifier *state, const pass *check, sw_race race) {
    const sw_task *first_task = task_at(state, check, race.tasks.from);
    const sw_task *second_task = task_at(state, check, race.tasks.to);
    uint32_t first = used_buffer(state, first_task, race.occupants.from);
    uint32_t second = used_buffer(state, second_task, race.occupants.to);
    const sw_buffer *buffers = state->graph->buffers;
    uint64_t first_offset = state->placements[first].offset;
    uint64_t second_offset = state->placements[second].offset;
    if (first_task == second_task) {
        sw_error_set(state->error, SW_UNSAFE_PLAN, "task \"%s\" uses both", first_task->name);
    } else {
        sw_error_set(state->error, SW_UNSAFE_PLAN,
                     "task \"%s\", which uses \"%s\", is not ordered before task \"%s\", which uses \"%s\"%s",
                     first_task->name, buffers[first].name, second_task->name, buffers[second].name,
                     check->pins_only ? " (no edge is added to excuse pinned buffers)" : "");
    }
    sw_error_prefix(state->error,
                    "unsafe plan: buffers \"%s\" [%" PRIu64 ", %" PRIu64 ") and \"%s\" [%" PRIu64 ", %" PRIu64
                    ") overlap in the heap",
                    buffers[first].name, first_offset, first_offset + buffers[first].bytes, buffers[second].name,
                    second_offset, second_offset + buffers[second].bytes);
    return SW_UNSAFE_PLAN;
}

/* The task's output, if the task uses the two occupants only as that and as arguments that its promise names. */
static const sw_arg *promising_output(const verifier *state, const sw_task *task, sw_handover occupants) {
    const sw_arg *output = NULL;
    for (const sw_arg *arg = task->args; arg < task->args + task->arg_count; arg++) {
        if (uses(state, arg, occupants.to)) {
            bool promises = arg->sharing == SW_SHARING_OVERWRITE || arg->sharing == SW_SHARING_OVERLAP;
            if (output != NULL || !promises || !is_whole(state, arg)) {
                return NULL;
            }
            output = arg;
        }
    }
    uint32_t input = used_buffer(state, task, occupants.from);
    for (uint32_t i = 0; output != NULL && i < task->arg_count; i++) {
        const sw_arg *arg = &task->args[i];
        bool permitted = i < 64 && (output->value.sources >> i & 1) != 0;
        if (uses(state, arg, occupants.from) && (!permitted || arg->index != input || !is_whole(state, arg))) {
            return NULL;
        }
    }
    return output;
}

/* One task ends the first occupant and begins the second. */
static sw_status check_promise(const verifier *state, const pass *check, sw_race race) {
    const sw_task *task = task_at(state, check, race.tasks.to);
    const sw_arg *output = promising_output(state, task, race.occupants);
    uint64_t input_at = state->placements[race.occupants.from].offset;
    uint64_t output_at = state->placements[race.occupants.to].offset;
    bool overlaps = output != NULL && output->sharing == SW_SHARING_OVERLAP;
    if (overlaps ? sw_range_fits(output_at, output->distance, input_at) : output != NULL && input_at == output_at) {
        return SW_OK;
    }
    sw_status status = refuse_race(state, check, race);
    if (overlaps && state->error != NULL) {
        sw_error_set(state->error, status, "%s, and its output must start at least %" PRIu32 " bytes below its input",
                     state->error->message, output->distance);
    }
    return status;
}

static sw_status take_over(verifier *state, pass *check, sw_handover occupants) {
    sw_list before = sw_row(&check->users, occupants.from);
    sw_edge tasks = {before.items[before.count - 1], sw_row(&check->users, occupants.to).items[0]};
    if (tasks.from > tasks.to) {
        return refuse_race(state, check, (sw_race){occupants, tasks});
    }
    SW_TRY(tasks.from == tasks.to ? check_promise(state, check, (sw_race){occupants, tasks}) : SW_OK);
    return SW_PUSH(&state->pool, &check->handovers, occupants) ? SW_OK : sw_fail_memory(state->error);
}

/* Fills the pass's users, and lists the occupants in order of first use. A task's inputs arrive before its outputs, as
 * in an explicit graph it may overwrite one that nothing wrote. */
static bool list_uses(verifier *state, pass *check, sw_list *out_arrivals) {
    const sw_graph *graph = state->graph;
    sw_entries all_uses = {0};
    uint32_t *arrivals;
    bool *arrived;
    if (!SW_NEW(&state->pool, arrivals, graph->info.buffer_count) ||
        !SW_NEW(&state->pool, arrived, graph->info.buffer_count)) {
        return false;
    }
    *out_arrivals = (sw_list){arrivals, 0};
    for (uint32_t position = 0; position < graph->info.task_count; position++) {
        uint32_t node = check->nodes->of_task[position];
        const sw_task *task = task_at(state, check, node);
        for (uint32_t turn = 0; turn < 2 * task->arg_count; turn++) {
            bool inputs = turn < task->arg_count;
            const sw_arg *arg = &task->args[inputs ? turn : turn - task->arg_count];
            if ((arg->kind == SW_ARG_IN) != inputs || !sw_arg_touches(arg) || !in_heap(state, arg->index) ||
                (check->pins_only && (graph->buffers[arg->index].flags & SW_BUFFER_PINNED) == 0)) {
                continue;
            }
            uint32_t occupant = state->occupants[arg->index];
            if (!SW_PUSH(&state->pool, &all_uses, (sw_entry){occupant, node})) {
                return false;
            }
            if (!arrived[occupant]) {
                arrived[occupant] = true;
                arrivals[out_arrivals->count++] = occupant;
            }
        }
    }
    bool listed = sw_lists_from_entries(&state->pool, &all_uses, graph->info.buffer_count, sw_node_count(check->nodes),
                                        &check->users);
    sw_pool_free(&state->pool, all_uses.items);
    return listed;
}

static sw_status check_heap(verifier *state, pass *check) {
    sw_list arrivals;
    uint64_t *bounds;
    if (!list_uses(state, check, &arrivals) || !SW_NEW(&state->pool, bounds, 2 * (size_t)arrivals.count)) {
        return sw_fail_memory(state->error);
    }
    for (uint32_t i = 0; i < arrivals.count; i++) {
        bounds[2 * i] = state->placements[arrivals.items[i]].offset;
        bounds[2 * i + 1] = bounds[2 * i] + state->graph->buffers[arrivals.items[i]].bytes;
    }
    sw_range_map heap;
    const uint32_t *cells = sw_rank_points(&state->pool, bounds, 2 * (size_t)arrivals.count);
    if (cells == NULL || !sw_range_map_init(&state->pool, &heap, 2 * arrivals.count)) {
        return sw_fail_memory(state->error);
    }
    for (uint32_t i = 0; i < arrivals.count; i++) {
        for (uint32_t cell = cells[2 * i]; cell < cells[2 * i + 1];) {
            uint32_t earlier = sw_range_map_next_run(&heap, &cell);
            if (earlier != SW_NONE) {
                SW_TRY(take_over(state, check, (sw_handover){earlier, arrivals.items[i]}));
            }
        }
        sw_range_map_assign(&heap, cells[2 * i], cells[2 * i + 1], arrivals.items[i]);
    }
    sw_race race;
    if (!sw_find_race(&state->pool, &(sw_succession){&check->nodes->predecessors, &check->users, &check->handovers},
                      &race)) {
        return sw_fail_memory(state->error);
    }
    return race.tasks.from == SW_NONE ? SW_OK : refuse_race(state, check, race);
}

static sw_status verify(verifier *state) {
    const sw_graph *graph = state->graph;
    SW_TRY(find_occupants(state));
    bool has_pins = false;
    for (uint32_t b = 0; b < graph->info.buffer_count; b++) {
        SW_TRY(check_place(state, b));
        has_pins |= (graph->buffers[b].flags & SW_BUFFER_PINNED) != 0;
    }
    if (has_pins) {
        SW_TRY(check_heap(state, &(pass){.pins_only = true, .nodes = &graph->nodes}));
    }
    SW_TRY(check_heap(state, &(pass){.order = state->plan->info.order, .nodes = &state->plan->nodes}));
    for (uint32_t b = 0; b < graph->info.buffer_count; b++) {
        SW_TRY(check_alignment(state, b));
    }
    return SW_OK;
}

sw_status sw_plan_verify(const sw_plan *plan, sw_error *error) {
    verifier state = {plan, plan->graph, plan->info.placements, sw_pool_make(&plan->pool.allocator), .error = error};
    sw_status status = verify(&state);
    sw_pool_release(&state.pool);
    return status;
}
