/* Walks the tasks in their declared order, which defines what each must read, and notes whose pattern each cell of each
 * buffer holds. A pattern comes from its writer's key (producers.h). */
#include "devices/witness/script.h"

#include <string.h>
#include <xxhash.h>

#include "base/checked.h"
#include "devices/witness/producers.h"

/* In an explicit graph a cell is checked only if its writer surely ran first. Beyond direct edges, this many are
 * followed to find out. */
enum { ANCESTOR_EDGES = 256 };

typedef struct buffer_state {
    uint64_t *contents; /* by cell: the pattern's key, or in an explicit graph the writer + 1; 0 if never written */
    uint32_t first_cell;
    uint32_t last_task;
    uint32_t replaced_by; /* the latest task + 1 that may write over this storage */
} buffer_state;

typedef struct writer {
    sw_pool *pool;
    sw_script *script;
    const sw_cells *cells;
    bool explicit_edges;
    buffer_state *buffers;
    const uint64_t *keys;     /* by task; an explicit graph needs none */
    uint32_t *nodes;          /* by task */
    uint32_t *ancestor_of;    /* by node: the latest task + 1 that it is known to precede */
    uint32_t external_writes; /* these two go through sw_cells.last_writes */
    size_t next_last_write;
    uint32_t index;
    const sw_task *task;
} writer;

static uint64_t hash_text(const char *text) {
    return XXH3_64bits(text, strlen(text));
}

static uint64_t starting_key(const sw_cells *cells, uint32_t buffer) {
    return hash_text(sw_graph_buffer(cells->graph, buffer)->name) | 1;
}

/* Tasks of an explicit graph may race, so all that write a buffer write one pattern. */
static uint64_t owner_key(const sw_cells *cells, uint32_t buffer) {
    return sw_witness_mix(starting_key(cells, cells->placements[buffer].storage), 1);
}

static void mark_ancestors(writer *write) {
    uint32_t queue[ANCESTOR_EDGES + 1] = {write->nodes[write->index]};
    uint32_t queued = 1;
    uint32_t edges = 0;
    for (uint32_t at = 0; at < queued && edges < ANCESTOR_EDGES; at++) {
        uint32_t count;
        const uint32_t *predecessors = sw_graph_node_predecessors(write->cells->graph, queue[at], &count);
        while (count-- > 0 && (at == 0 || edges++ < ANCESTOR_EDGES)) {
            uint32_t *mark = &write->ancestor_of[predecessors[count]];
            if (*mark != write->index + 1 && queued < SW_COUNT_OF(queue)) {
                queue[queued++] = predecessors[count];
            }
            *mark = write->index + 1;
        }
    }
}

/* The contents of the span's first cell, as the buffer sees them; NULL when memory runs out. */
static uint64_t *contents_of(writer *write, uint32_t buffer, sw_cell_run span) {
    buffer_state *state = &write->buffers[buffer];
    if (state->contents == NULL) {
        const sw_buffer *declared = sw_graph_buffer(write->cells->graph, buffer);
        sw_cell_run whole = sw_cells_within(write->cells, buffer, 0, declared->bytes);
        if (!SW_NEW(write->pool, state->contents, whole.end - whole.first)) {
            return NULL;
        }
        state->first_cell = whole.first;
        uint64_t key = declared->kind != SW_BUFFER_TEMP ? starting_key(write->cells, buffer) : 0;
        for (uint32_t cell = 0; key != 0 && cell < whole.end - whole.first; cell++) {
            state->contents[cell] = key;
        }
    }
    return state->contents + (span.first < span.end ? span.first - state->first_cell : 0);
}

static bool add_step(writer *write, const sw_arg *arg, uint32_t operation, uint64_t key, sw_cell_run span) {
    sw_witness_step step = {
        key, span.position, span.first, span.end - span.first, operation, span.space == SW_HEAP_SPACE};
    return span.first == span.end ||
           (SW_PUSH(write->pool, &write->script->steps, step) &&
            SW_PUSH(write->pool, &write->script->step_args, (uint32_t)(arg - write->task->args)));
}

/* The key that a cell must hold when this task reads it, or 0 if that cannot be known. */
static uint64_t expected_key(const writer *write, uint64_t content, uint64_t owner) {
    if (!write->explicit_edges || content == 0) {
        return content;
    }
    return write->ancestor_of[write->nodes[content - 1]] == write->index + 1 ? owner : 0;
}

static bool check_span(writer *write, const sw_arg *arg, sw_cell_run span) {
    const uint64_t *contents = contents_of(write, arg->index, span);
    uint64_t owner = write->explicit_edges ? owner_key(write->cells, arg->index) : 0;
    bool fits = contents != NULL;
    for (sw_cell_run run = span; fits && run.first < span.end; run.first = run.end) {
        uint64_t key = expected_key(write, contents[run.first - span.first], owner);
        run.end = run.first + 1;
        while (run.end < span.end && expected_key(write, contents[run.end - span.first], owner) == key) {
            run.end++;
        }
        fits = key == 0 || add_step(write, arg, SW_WITNESS_CHECK, key, run);
    }
    return fits;
}

static bool add_checks(writer *write, const sw_arg *arg) {
    const sw_cells *cells = write->cells;
    sw_cell_run span = sw_cells_within(cells, arg->index, arg->offset, arg->bytes);
    if (span.space != SW_HEAP_SPACE && (write->explicit_edges || cells->last_writes.count > 0)) {
        return true;
    }
    if (span.space == SW_HEAP_SPACE || span.end - span.first <= cells->most_checked) {
        return check_span(write, arg, span);
    }
    sw_cell_run head = span;
    head.end = span.first + cells->most_checked / 2;
    span.first = span.end - cells->most_checked / 2;
    return check_span(write, arg, head) && check_span(write, arg, span);
}

static uint64_t written_key(const writer *write, const sw_arg *arg) {
    return write->explicit_edges ? owner_key(write->cells, arg->index)
                                 : sw_witness_mix(write->keys[write->index], (uint64_t)(arg - write->task->args)) | 1;
}

static bool add_last_writes(writer *write, const sw_arg *arg, sw_cell_run span) {
    const sw_keyed *runs = write->cells->last_writes.items;
    size_t *next = &write->next_last_write;
    bool fits = true;
    for (; fits && *next < write->cells->last_writes.count && runs[*next].key == write->external_writes; ++*next) {
        span.first = (uint32_t)(runs[*next].value >> 32);
        span.end = (uint32_t)runs[*next].value;
        fits = add_step(write, arg, SW_WITNESS_WRITE, written_key(write, arg), span);
    }
    write->external_writes++;
    return fits;
}

static bool add_write(writer *write, const sw_arg *arg) {
    sw_cell_run span = sw_cells_within(write->cells, arg->index, arg->offset, arg->bytes);
    if (span.space != SW_HEAP_SPACE && write->cells->last_writes.count > 0) {
        return !sw_cells_writes(write->cells, write->task, arg) || add_last_writes(write, arg, span);
    }
    uint64_t *contents = contents_of(write, arg->index, span);
    if (contents == NULL) {
        return false;
    }
    if (!sw_cells_writes(write->cells, write->task, arg)) {
        const sw_arg *source = sw_cells_source_in_place(write->cells, write->task, arg);
        span = sw_cells_within(write->cells, arg->index, arg->offset, SW_MIN(arg->bytes, source->bytes));
        const uint64_t *viewed = contents_of(write, source->index, span);
        return viewed != NULL && memmove(contents, viewed, (span.end - span.first) * sizeof *contents) != NULL;
    }
    uint64_t key = written_key(write, arg);
    for (uint32_t cell = 0; cell < span.end - span.first; cell++) {
        contents[cell] = write->explicit_edges ? write->index + 1 : key;
    }
    return add_step(write, arg, SW_WITNESS_WRITE, key, span);
}

static buffer_state *storage_of(const writer *write, const sw_arg *arg) {
    return &write->buffers[write->cells->placements[arg->index].storage];
}

/* An input is checked after the task's writes, which shows an output that lies over it, unless the task may replace it.
 */
static bool add_inputs(writer *write, bool replaced) {
    bool fits = true;
    for (const sw_arg *arg = write->task->args; fits && arg < write->task->args + write->task->arg_count; arg++) {
        if ((arg->kind == SW_ARG_IN || arg->kind == SW_ARG_INOUT) &&
            (storage_of(write, arg)->replaced_by == write->index + 1) == replaced) {
            fits = add_checks(write, arg);
        }
    }
    return fits;
}

static bool add_task(writer *write) {
    const sw_task *task = write->task;
    const sw_arg *end = task->args + task->arg_count;
    if (write->explicit_edges) {
        mark_ancestors(write);
    }
    for (const sw_arg *arg = task->args; arg < end; arg++) {
        if (sw_cells_writes(write->cells, task, arg)) {
            const sw_arg *source = sw_cells_source_in_place(write->cells, task, arg);
            storage_of(write, arg)->replaced_by = write->index + 1;
            storage_of(write, source != NULL ? source : arg)->replaced_by = write->index + 1;
        }
        for (uint64_t left = arg->sharing == SW_SHARING_OVERLAP ? arg->value.sources : 0; left != 0; left &= left - 1) {
            const sw_arg *source = &task->args[__builtin_ctzll(left)];
            if (sw_cells_may_overlap(write->cells, arg, source)) {
                storage_of(write, source)->replaced_by = write->index + 1;
            }
        }
    }
    bool fits = add_inputs(write, true);
    for (const sw_arg *arg = task->args; fits && arg < end; arg++) {
        fits = !sw_arg_is_buffer(arg->kind) || arg->kind == SW_ARG_IN || add_write(write, arg);
    }
    fits = fits && add_inputs(write, false);
    for (const sw_arg *arg = task->args; arg < end; arg++) {
        if (sw_arg_is_buffer(arg->kind) && write->buffers[arg->index].last_task == write->index) {
            sw_pool_free(write->pool, write->buffers[arg->index].contents);
            write->buffers[arg->index].contents = NULL;
        }
    }
    return fits;
}

static bool add_tasks(sw_pool *pool, sw_script *script, const uint64_t *keys) {
    const sw_graph_info *info = script->cells.info;
    writer write = {.pool = pool,
                    .script = script,
                    .keys = keys,
                    .cells = &script->cells,
                    .explicit_edges = info->properties.explicit_edges};
    bool fits = SW_NEW(pool, write.buffers, info->buffer_count) && SW_NEW(pool, write.nodes, info->task_count) &&
                SW_NEW(pool, write.ancestor_of, info->node_count);
    for (uint32_t node = 0, index = 0; fits && node < info->node_count; node++) {
        if (sw_graph_node_task(script->cells.graph, node) != SW_NONE) {
            write.nodes[index++] = node;
        }
    }
    for (uint32_t index = 0; fits && index < info->task_count; index++) {
        const sw_task *task = sw_graph_task(script->cells.graph, index);
        for (const sw_arg *arg = task->args; arg < task->args + task->arg_count; arg++) {
            if (sw_arg_is_buffer(arg->kind)) {
                write.buffers[arg->index].last_task = index;
            }
        }
    }
    for (; fits && write.index < info->task_count; write.index++) {
        write.task = sw_graph_task(script->cells.graph, write.index);
        fits = add_task(&write);
        script->first_steps[write.index + 1] = script->steps.count;
    }
    sw_pool_free(pool, write.buffers);
    sw_pool_free(pool, write.nodes);
    sw_pool_free(pool, write.ancestor_of);
    return fits;
}

static bool add_starting_state(sw_pool *pool, sw_script *script, const uint64_t *external_offsets) {
    const sw_cells *cells = &script->cells;
    bool fits = true;
    for (uint32_t i = 0; fits && i < cells->info->external_count; i++) {
        uint32_t first = cells->first_cuts[i + 1];
        fits = SW_PUSH(pool, &script->steps,
                       (sw_witness_step){starting_key(cells, cells->info->externals[i]), -external_offsets[i], first,
                                         cells->first_cuts[i + 2] - first - 1, SW_WITNESS_WRITE});
    }
    return fits;
}

/* The range becomes a cell of its own, since the other cuts depend on the plan. Its ends lie within theirs. */
static bool add_sum(sw_pool *pool, sw_script *script, const uint64_t *external_offsets, uint32_t buffer,
                    uint64_t offset, uint64_t bytes) {
    sw_cells *cells = &script->cells;
    sw_buffer_kind kind = sw_graph_buffer(cells->graph, buffer)->kind;
    if (kind != SW_BUFFER_OUTPUT && kind != SW_BUFFER_STATE) {
        return true;
    }
    sw_witness_step step = {~starting_key(cells, buffer), -external_offsets[cells->spaces[buffer] - 1],
                            (uint32_t)cells->cuts.count, 1, SW_WITNESS_SUM};
    return SW_PUSH(pool, &cells->cuts, offset) && SW_PUSH(pool, &cells->cuts, offset + bytes) &&
           SW_PUSH(pool, &script->steps, step);
}

static bool add_sums(sw_pool *pool, sw_script *script, const uint64_t *external_offsets) {
    const sw_cells *cells = &script->cells;
    bool fits = true;
    for (uint32_t i = 0; fits && i < cells->info->external_count; i++) {
        uint32_t buffer = cells->info->externals[i];
        fits = add_sum(pool, script, external_offsets, buffer, 0, sw_graph_buffer(cells->graph, buffer)->bytes);
    }
    for (uint32_t index = 0; fits && index < cells->info->task_count; index++) {
        const sw_task *task = sw_graph_task(cells->graph, index);
        for (const sw_arg *arg = task->args; fits && arg < task->args + task->arg_count; arg++) {
            fits = !sw_cells_writes(cells, task, arg) ||
                   add_sum(pool, script, external_offsets, arg->index, arg->offset, arg->bytes);
        }
    }
    return fits;
}

sw_status sw_script_make(sw_pool *pool, const sw_plan *plan, const uint64_t *external_offsets, sw_script *out_script,
                         sw_error *error) {
    sw_script script = {0};
    SW_TRY(sw_cells_make(pool, plan, &script.cells, error));
    size_t task_count = script.cells.info->task_count;
    uint64_t *keys = NULL;
    SW_TRY(script.cells.info->properties.explicit_edges ? SW_OK : sw_key_tasks(pool, script.cells.graph, &keys, error));
    if (!SW_NEW(pool, script.first_steps, task_count + 3) || !add_tasks(pool, &script, keys) ||
        !add_starting_state(pool, &script, external_offsets)) {
        return sw_fail_memory(error);
    }
    sw_pool_free(pool, keys);
    script.first_steps[task_count + 1] = script.steps.count;
    if (!add_sums(pool, &script, external_offsets)) {
        return sw_fail_memory(error);
    }
    script.first_steps[task_count + 2] = script.steps.count;
    *out_script = script;
    return SW_OK;
}
