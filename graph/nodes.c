#include "graph/nodes.h"

#include "base/checked.h"

uint32_t sw_earliest_levels(const sw_lists *predecessors, const uint32_t *tasks, uint32_t *out_levels) {
    uint32_t depth = 0;
    for (uint32_t node = 0; node < predecessors->row_count; node++) {
        uint32_t level = 0;
        SW_EACH (earlier, sw_row(predecessors, node)) {
            level = SW_MAX(level, out_levels[earlier] + sw_node_height(tasks, earlier));
        }
        out_levels[node] = level;
        depth = SW_MAX(depth, level + sw_node_height(tasks, node));
    }
    return depth;
}

/* For each task and join, one more than the last task that it is or follows. NULL when memory runs out. */
static uint32_t *find_last_tasks(sw_pool *scratch, const sw_edges *waits, uint32_t task_count, uint32_t count) {
    uint32_t *lasts;
    sw_lists awaited;
    if (!SW_NEW(scratch, lasts, count) ||
        (count > task_count && !sw_lists_from_edges(scratch, waits, count, count, &awaited))) {
        return NULL;
    }
    for (uint32_t task = 0; task < task_count; task++) {
        lasts[task] = task + 1;
    }
    for (uint32_t join = task_count; join < count; join++) {
        SW_EACH (earlier, sw_row(&awaited, join)) {
            lasts[join] = SW_MAX(lasts[join], lasts[earlier]);
        }
    }
    if (count > task_count) {
        sw_lists_free(scratch, &awaited);
    }
    return lasts;
}

/* Turns each entry of `lasts` into its node, by a counting sort. */
static bool number_nodes(sw_pool *scratch, uint32_t *lasts, uint32_t task_count, uint32_t count) {
    uint32_t *starts;
    if (!SW_NEW(scratch, starts, (size_t)task_count + 2)) {
        return false;
    }
    for (uint32_t i = 0; i < count; i++) {
        starts[lasts[i] + 1]++;
    }
    for (uint32_t task = 0; task < task_count; task++) {
        starts[task + 1] += starts[task];
    }
    for (uint32_t i = 0; i < count; i++) {
        lasts[i] = starts[lasts[i]]++;
    }
    sw_pool_free(scratch, starts);
    return true;
}

bool sw_nodes_make(sw_pool *pool, sw_pool *scratch, sw_edges *waits, uint32_t task_count, uint32_t join_count,
                   sw_nodes *out_nodes, sw_edge *out_backward) {
    uint32_t count = task_count + join_count;
    uint32_t *numbers = find_last_tasks(scratch, waits, task_count, count);
    if (numbers == NULL) {
        return false;
    }
    *out_backward = (sw_edge){SW_NONE, SW_NONE};
    for (size_t i = 0; i < waits->count; i++) {
        sw_edge wait = waits->items[i];
        if (wait.from < task_count && numbers[wait.to] > wait.from) {
            *out_backward = (sw_edge){numbers[wait.to] - 1, wait.from};
            return true;
        }
    }
    sw_nodes nodes;
    if (!number_nodes(scratch, numbers, task_count, count) || !SW_NEW(pool, nodes.tasks, count)) {
        return false;
    }
    for (uint32_t i = 0; i < count; i++) {
        nodes.tasks[numbers[i]] = i < task_count ? i : SW_NONE;
    }
    for (size_t i = 0; join_count > 0 && i < waits->count; i++) {
        waits->items[i] = (sw_edge){numbers[waits->items[i].from], numbers[waits->items[i].to]};
    }
    nodes.of_task = join_count > 0 ? sw_pool_copy(pool, numbers, task_count * sizeof *numbers) : nodes.tasks;
    sw_pool_free(scratch, numbers);
    if (nodes.of_task == NULL || !sw_lists_from_edges(pool, waits, count, count, &nodes.predecessors)) {
        return false;
    }
    *out_nodes = nodes;
    return true;
}
