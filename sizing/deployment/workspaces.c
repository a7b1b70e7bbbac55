/* Lists, by kernel, the workspace that tasks say they may take without declaring it. */
#include "base/sort.h"
#include "base/table.h"
#include "sizing/deployment/deployment.h"

typedef struct survey {
    sw_pool *scratch;
    SW_VECTOR(sw_undeclared_workspace) found;
    sw_table by_kernel;
} survey;

static bool add_task(survey *state, uint32_t plan, const sw_task *task) {
    sw_undeclared_workspace workspace = {task->kernel, task->name, task->undeclared_workspace, plan};
    uint32_t next = (uint32_t)state->found.count;
    uint32_t index = sw_table_add_name(state->scratch, &state->by_kernel, task->kernel, next);
    if (index == SW_NONE || (index == next && !SW_PUSH(state->scratch, &state->found, workspace))) {
        return false;
    }
    if (workspace.bytes > state->found.items[index].bytes) {
        state->found.items[index] = workspace;
    }
    return true;
}

bool sw_list_workspaces(sw_deployment *deployment, sw_pool *scratch) {
    survey state = {scratch};
    for (uint32_t plan = 0; plan < deployment->info.plan_count; plan++) {
        const sw_graph *graph = sw_plan_graph(deployment->plans[plan].plan);
        const sw_task *task;
        for (uint32_t i = 0; (task = sw_graph_task(graph, i)) != NULL; i++) {
            if (task->undeclared_workspace >= SW_LEAST_NAMED_WORKSPACE && !add_task(&state, plan, task)) {
                return false;
            }
        }
    }
    size_t count = state.found.count;
    sw_keyed *order;
    sw_undeclared_workspace *sorted;
    if (!SW_NEW(scratch, order, count) || !SW_NEW(&deployment->pool, sorted, count)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        order[i] = (sw_keyed){~state.found.items[i].bytes, i};
    }
    if (!sw_sort(scratch, order, count)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        sorted[i] = state.found.items[order[i].value];
    }
    deployment->info.workspaces = sorted;
    deployment->info.workspace_count = (uint32_t)count;
    return true;
}
