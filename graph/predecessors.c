/* The public views of the edges: among nodes as they are kept, and among tasks with the joins followed through. */
#include <pthread.h>
#include <stdlib.h>

#include "base/checked.h"
#include "graph/graph.h"

/* The lock guards the rest, and the graph's pool. */
typedef struct sw_task_lists {
    pthread_mutex_t lock;
    sw_pool *pool;
    sw_list *lists; /* by task; no items until it is asked for */
    bool *seen;     /* by node; all false between calls */
    uint32_t *found;
} sw_task_lists;

/* A task that is reached by two ways counts twice. */
static uint32_t count_task_pairs(const sw_nodes *nodes, uint32_t *widths) {
    uint64_t total = 0;
    for (uint32_t node = 0; node < sw_node_count(nodes); node++) {
        uint64_t width = 0;
        SW_EACH (earlier, sw_row(&nodes->predecessors, node)) {
            width += widths[earlier];
        }
        width = SW_MIN(width, node);
        widths[node] = nodes->tasks[node] == SW_NONE ? (uint32_t)width : 1;
        total += nodes->tasks[node] == SW_NONE ? 0 : width;
    }
    return (uint32_t)SW_MIN(total, UINT32_MAX);
}

bool sw_describe_nodes(sw_graph *graph, sw_pool *scratch) {
    sw_graph_info *info = &graph->info;
    uint32_t *numbers;
    info->node_count = sw_node_count(&graph->nodes);
    info->edge_count = info->node_edge_count = sw_lists_total(&graph->nodes.predecessors);
    if (!SW_NEW(scratch, numbers, info->node_count)) {
        return false;
    }
    info->depth = sw_earliest_levels(&graph->nodes.predecessors, graph->nodes.tasks, numbers);
    if (info->node_count == info->task_count) {
        return true;
    }
    info->edge_count = count_task_pairs(&graph->nodes, numbers);
    if (!SW_NEW(&graph->pool, graph->task_lists, 1)) {
        return false;
    }
    *graph->task_lists = (sw_task_lists){PTHREAD_MUTEX_INITIALIZER, &graph->pool};
    return true;
}

uint32_t sw_graph_node_task(const sw_graph *graph, uint32_t node) {
    return node < graph->info.node_count ? graph->nodes.tasks[node] : SW_NONE;
}

const uint32_t *sw_graph_node_predecessors(const sw_graph *graph, uint32_t node, uint32_t *out_count) {
    sw_list list = node < graph->info.node_count ? sw_row(&graph->nodes.predecessors, node) : (sw_list){0};
    *out_count = list.count;
    return list.items;
}

static int compare_tasks(const void *a, const void *b) {
    return (*(const uint32_t *)a > *(const uint32_t *)b) - (*(const uint32_t *)a < *(const uint32_t *)b);
}

static sw_list follow_joins(const sw_nodes *nodes, sw_task_lists *made, uint32_t task) {
    uint32_t *found = made->found;
    uint32_t count = 1;
    found[0] = nodes->of_task[task];
    for (uint32_t at = 0; at < count; at++) {
        bool passes = at == 0 || nodes->tasks[found[at]] == SW_NONE;
        SW_EACH (earlier, passes ? sw_row(&nodes->predecessors, found[at]) : (sw_list){0}) {
            if (!made->seen[earlier]) {
                made->seen[earlier] = true;
                found[count++] = earlier;
            }
        }
    }
    uint32_t task_count = 0;
    for (uint32_t at = 1; at < count; at++) {
        made->seen[found[at]] = false;
        if (nodes->tasks[found[at]] != SW_NONE) {
            found[task_count++] = nodes->tasks[found[at]];
        }
    }
    qsort(found, task_count, sizeof *found, compare_tasks);
    const uint32_t *items = sw_pool_copy(made->pool, found, task_count * sizeof *found);
    return (sw_list){items, items != NULL ? task_count : 0};
}

static sw_list list_tasks(const sw_graph *graph, sw_task_lists *made, uint32_t task) {
    if ((made->lists == NULL && !SW_NEW(made->pool, made->lists, graph->info.task_count)) ||
        (made->seen == NULL && !SW_NEW(made->pool, made->seen, graph->info.node_count)) ||
        (made->found == NULL && !SW_NEW(made->pool, made->found, graph->info.node_count))) {
        return (sw_list){0};
    }
    if (made->lists[task].items == NULL) {
        made->lists[task] = follow_joins(&graph->nodes, made, task);
    }
    return made->lists[task];
}

const uint32_t *sw_graph_predecessors(const sw_graph *graph, uint32_t task, uint32_t *out_count) {
    if (graph->task_lists == NULL || task >= graph->info.task_count) {
        return sw_graph_node_predecessors(graph, task < graph->info.task_count ? task : SW_NONE, out_count);
    }
    pthread_mutex_lock(&graph->task_lists->lock);
    sw_list list = list_tasks(graph, graph->task_lists, task);
    pthread_mutex_unlock(&graph->task_lists->lock);
    *out_count = list.count;
    return list.items;
}
