#include "devices/witness/cells.h"

#include "base/checked.h"
#include "base/range_map.h"

/* A launch visits about this many cells at most, or in proportion to a larger graph. The heap's take half a second. */
enum { MOST_HEAP_VISITS = 1 << 23, MOST_EXTERNAL_VISITS = 1 << 20, VISITS_PER_ARGUMENT = 8 };

typedef struct tally {
    uint64_t visits; /* cells, summed over the arguments */
    uint64_t arguments;
} tally;

typedef struct tallies {
    tally heap;
    tally external_reads;
    tally external_stores;
} tallies;

typedef SW_VECTOR(sw_keyed) cut_list; /* position, then space */

static uint64_t position_of(const sw_cells *cells, uint32_t buffer, uint64_t offset) {
    return cells->placements[buffer].offset + offset;
}

const sw_arg *sw_cells_source_in_place(const sw_cells *cells, const sw_task *task, const sw_arg *out) {
    bool shares = out->sharing == SW_SHARING_OVERWRITE || out->sharing == SW_SHARING_VIEW;
    for (uint32_t i = 0; shares && i < task->arg_count && i < 64; i++) {
        const sw_arg *source = &task->args[i];
        if ((out->value.sources >> i & 1) && cells->spaces[source->index] == cells->spaces[out->index] &&
            position_of(cells, source->index, source->offset) == position_of(cells, out->index, out->offset)) {
            return source;
        }
    }
    return NULL;
}

bool sw_cells_may_overlap(const sw_cells *cells, const sw_arg *out, const sw_arg *source) {
    uint64_t out_at = position_of(cells, out->index, out->offset);
    uint64_t source_at = position_of(cells, source->index, source->offset);
    return cells->spaces[source->index] == cells->spaces[out->index] &&
           sw_range_fits(out_at, out->distance, source_at) && source_at - out_at < out->bytes;
}

bool sw_cells_writes(const sw_cells *cells, const sw_task *task, const sw_arg *arg) {
    return sw_arg_is_buffer(arg->kind) && arg->kind != SW_ARG_IN &&
           (arg->sharing != SW_SHARING_VIEW || sw_cells_source_in_place(cells, task, arg) == NULL);
}

static void assign_spaces(sw_cells *cells) {
    for (uint32_t buffer = 0; buffer < cells->info->buffer_count; buffer++) {
        cells->spaces[buffer] = sw_graph_buffer(cells->graph, buffer)->kind == SW_BUFFER_TEMP ? SW_HEAP_SPACE : SW_NONE;
    }
    for (uint32_t i = 0; i < cells->info->external_count; i++) {
        cells->spaces[cells->info->externals[i]] = i + 1;
    }
    for (uint32_t buffer = 0; buffer < cells->info->buffer_count; buffer++) {
        cells->spaces[buffer] = cells->spaces[cells->placements[buffer].storage];
    }
}

static bool cut_range(sw_pool *pool, const sw_cells *cells, cut_list *list, uint32_t buffer, uint64_t offset,
                      uint64_t bytes) {
    uint64_t position = position_of(cells, buffer, offset);
    return SW_PUSH(pool, list, (sw_keyed){position, cells->spaces[buffer]}) &&
           SW_PUSH(pool, list, (sw_keyed){position + bytes, cells->spaces[buffer]});
}

/* A buffer of the caller's is cut only where it matters, since each cut makes a page resident: so a weight stays one
 * cell, however it is read. */
static bool list_cuts(sw_pool *pool, const sw_cells *cells, cut_list *list) {
    const sw_graph_info *info = cells->info;
    bool *written;
    bool fits = SW_NEW(pool, written, (size_t)info->external_count + 1);
    for (uint32_t buffer = 0; fits && buffer < info->buffer_count; buffer++) {
        fits = cells->spaces[buffer] == SW_NONE ||
               cut_range(pool, cells, list, buffer, 0, sw_graph_buffer(cells->graph, buffer)->bytes);
    }
    for (int reads = 0; reads < 2; reads++) {
        for (uint32_t index = 0; fits && index < info->task_count; index++) {
            const sw_task *task = sw_graph_task(cells->graph, index);
            for (const sw_arg *arg = task->args; fits && arg < task->args + task->arg_count; arg++) {
                if (!sw_arg_is_buffer(arg->kind) || sw_cells_writes(cells, task, arg) == reads) {
                    continue;
                }
                uint32_t space = cells->spaces[arg->index];
                written[space] = written[space] || !reads;
                bool matters = !reads || space == SW_HEAP_SPACE || (written[space] && !info->properties.explicit_edges);
                if (matters && arg->bytes < sw_graph_buffer(cells->graph, arg->index)->bytes) {
                    fits = cut_range(pool, cells, list, arg->index, arg->offset, arg->bytes);
                }
            }
        }
    }
    sw_pool_free(pool, written);
    return fits;
}

static bool sort_cuts(sw_pool *pool, sw_cells *cells, cut_list *list) {
    if (!sw_sort(pool, list->items, list->count)) {
        return false;
    }
    for (size_t i = 0; i < list->count; i++) {
        list->items[i] = (sw_keyed){list->items[i].value, list->items[i].key};
    }
    if (!sw_sort(pool, list->items, list->count)) {
        return false;
    }
    size_t at = 0;
    for (uint32_t space = 0; space <= cells->info->external_count; space++) {
        for (size_t first = at; at < list->count && list->items[at].key == space; at++) {
            bool repeats = at > first && list->items[at].value == list->items[at - 1].value;
            if (!repeats && !SW_PUSH(pool, &cells->cuts, list->items[at].value)) {
                return false;
            }
        }
        cells->first_cuts[space + 1] = (uint32_t)cells->cuts.count;
    }
    return true;
}

static void add_visits(tally *to, sw_cell_run span, bool counts) {
    to->visits += counts ? span.end - span.first : 0;
    to->arguments += counts;
}

static tallies count_visits(const sw_cells *cells) {
    tallies counted = {0};
    for (uint32_t index = 0; index < cells->info->task_count; index++) {
        const sw_task *task = sw_graph_task(cells->graph, index);
        for (const sw_arg *arg = task->args; arg < task->args + task->arg_count; arg++) {
            if (sw_arg_is_buffer(arg->kind)) {
                sw_cell_run span = sw_cells_within(cells, arg->index, arg->offset, arg->bytes);
                bool in_heap = span.space == SW_HEAP_SPACE;
                add_visits(&counted.heap, span, in_heap);
                add_visits(&counted.external_reads, span,
                           !in_heap && (arg->kind == SW_ARG_IN || arg->kind == SW_ARG_INOUT));
                add_visits(&counted.external_stores, span, !in_heap && arg->kind != SW_ARG_IN);
            }
        }
    }
    return counted;
}

static uint64_t allowed_visits(tally counted, uint64_t least) {
    return SW_MAX(least, counted.arguments * VISITS_PER_ARGUMENT);
}

/* Very many buffers at different offsets cut each other into very many cells. Dropping cuts keeps the cost linear, and
 * stays sound, as a range takes only the cells that lie wholly within it. */
static void thin_heap(sw_cells *cells, tally counted) {
    uint64_t stride = counted.visits / allowed_visits(counted, MOST_HEAP_VISITS) + 1;
    uint32_t heap_cuts = cells->first_cuts[SW_HEAP_SPACE + 1];
    size_t kept = 0;
    for (size_t cut = 0; cut < cells->cuts.count; cut++) {
        if (cut % stride == 0 || cut + 1 >= heap_cuts) {
            cells->cuts.items[kept++] = cells->cuts.items[cut];
        }
    }
    for (uint32_t space = SW_HEAP_SPACE; space <= cells->info->external_count; space++) {
        cells->first_cuts[space + 1] -= (uint32_t)(cells->cuts.count - kept);
    }
    cells->cuts.count = kept;
}

static bool list_last_writes(sw_pool *pool, sw_cells *cells) {
    sw_range_map writers;
    if (!sw_range_map_init(pool, &writers, (uint32_t)cells->cuts.count)) {
        return false;
    }
    uint32_t ordinal = 0;
    for (uint32_t index = 0; index < cells->info->task_count; index++) {
        const sw_task *task = sw_graph_task(cells->graph, index);
        for (const sw_arg *arg = task->args; arg < task->args + task->arg_count; arg++) {
            if (!sw_cells_writes(cells, task, arg) || cells->spaces[arg->index] == SW_HEAP_SPACE) {
                continue;
            }
            sw_cell_run span = sw_cells_within(cells, arg->index, arg->offset, arg->bytes);
            if (span.first < span.end) {
                sw_range_map_assign(&writers, span.first, span.end, ordinal);
            }
            ordinal++;
        }
    }
    for (uint32_t first = 0, end = 0; first < writers.cell_count; first = end) {
        uint32_t last = sw_range_map_next_run(&writers, &end);
        if (!SW_PUSH(pool, &cells->last_writes, (sw_keyed){last, (uint64_t)first << 32 | end})) {
            return false;
        }
    }
    return sw_sort(pool, cells->last_writes.items, cells->last_writes.count);
}

/* The checksum reads the caller's buffers at their cuts, so those all stay, and the visits are thinned instead. */
static bool bound_visits(sw_pool *pool, sw_cells *cells) {
    tallies counted = count_visits(cells);
    thin_heap(cells, counted.heap);
    uint64_t reads = allowed_visits(counted.external_reads, MOST_EXTERNAL_VISITS);
    cells->most_checked =
        counted.external_reads.visits > reads ? (uint32_t)(reads / counted.external_reads.arguments) : UINT32_MAX;
    return counted.external_stores.visits <= allowed_visits(counted.external_stores, MOST_EXTERNAL_VISITS) ||
           list_last_writes(pool, cells);
}

sw_status sw_cells_make(sw_pool *pool, const sw_plan *plan, sw_cells *out_cells, sw_error *error) {
    sw_cells cells = {.graph = sw_plan_graph(plan), .placements = sw_plan_get_info(plan)->placements};
    cells.info = sw_graph_get_info(cells.graph);
    if (!SW_NEW(pool, cells.spaces, cells.info->buffer_count) ||
        !SW_NEW(pool, cells.first_cuts, (size_t)cells.info->external_count + 2)) {
        return sw_fail_memory(error);
    }
    assign_spaces(&cells);
    cut_list list = {0};
    if (!list_cuts(pool, &cells, &list) || !sort_cuts(pool, &cells, &list)) {
        return sw_fail_memory(error);
    }
    sw_pool_free(pool, list.items);
    if (!bound_visits(pool, &cells)) {
        return sw_fail_memory(error);
    }
    *out_cells = cells;
    return SW_OK;
}

/* The first cut of the space that is at or after the position. */
static uint32_t cut_from(const sw_cells *cells, uint32_t space, uint64_t position) {
    uint32_t low = cells->first_cuts[space];
    uint32_t high = cells->first_cuts[space + 1];
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (cells->cuts.items[middle] < position) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

sw_cell_run sw_cells_within(const sw_cells *cells, uint32_t buffer, uint64_t offset, uint64_t bytes) {
    sw_cell_run span = {.space = cells->spaces[buffer], .position = position_of(cells, buffer, offset)};
    span.first = cut_from(cells, span.space, span.position);
    uint32_t beyond = cut_from(cells, span.space, span.position + bytes + 1);
    span.end = beyond > span.first ? beyond - 1 : span.first;
    return span;
}
