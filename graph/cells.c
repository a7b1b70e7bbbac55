#include "graph/cells.h"

#include "base/sort.h"

/* A cut's value is twice its access, plus 1 if it is where that ends. */
typedef SW_VECTOR(sw_keyed) cut_list;

static bool add_access(sw_pool *pool, const sw_buffer *buffer, sw_access access, sw_cell_row *cells, cut_list *cuts) {
    uint64_t start = access.arg->offset;
    uint64_t end = start + access.arg->bytes;
    size_t index = cells->accesses.count;
    return SW_PUSH(pool, &cells->accesses, access) &&
           (start == 0 || SW_PUSH(pool, cuts, (sw_keyed){start, 2 * index})) &&
           (end == buffer->bytes || SW_PUSH(pool, cuts, (sw_keyed){end, 2 * index + 1}));
}

bool sw_cut_into_cells(sw_pool *pool, const sw_graph *graph, sw_cell_row *out_cells) {
    sw_cell_row cells = {0};
    cut_list cuts = {0};
    for (uint32_t t = 0; t < graph->info.task_count; t++) {
        const sw_task *task = &graph->tasks[t];
        for (const sw_arg *arg = task->args; arg < task->args + task->arg_count; arg++) {
            if (sw_arg_touches(arg) &&
                !add_access(pool, &graph->buffers[arg->index], (sw_access){arg, t}, &cells, &cuts)) {
                return false;
            }
        }
    }
    uint64_t *latest_cuts;
    if (!sw_sort(pool, cuts.items, cuts.count) || !SW_NEW(pool, cells.firsts, graph->info.buffer_count + 1) ||
        !SW_NEW(pool, latest_cuts, graph->info.buffer_count)) {
        return false;
    }
    uint32_t *cut_counts = cells.firsts + 1; /* until they are summed */
    for (size_t c = 0; c < cuts.count; c++) {
        sw_access *access = &cells.accesses.items[cuts.items[c].value / 2];
        uint32_t buffer = access->arg->index;
        cut_counts[buffer] += latest_cuts[buffer] != cuts.items[c].key;
        latest_cuts[buffer] = cuts.items[c].key;
        *(cuts.items[c].value % 2 == 0 ? &access->cells.first : &access->cells.end) = cut_counts[buffer];
    }
    for (uint32_t buffer = 0; buffer < graph->info.buffer_count; buffer++) {
        cells.firsts[buffer + 1] += cells.firsts[buffer] + 1;
    }
    for (size_t a = 0; a < cells.accesses.count; a++) {
        sw_interval *span = &cells.accesses.items[a].cells;
        const uint32_t *first = &cells.firsts[cells.accesses.items[a].arg->index];
        *span = (sw_interval){first[0] + span->first, span->end != 0 ? first[0] + span->end : first[1]};
    }
    sw_pool_free(pool, cuts.items);
    sw_pool_free(pool, latest_cuts);
    *out_cells = cells;
    return true;
}
