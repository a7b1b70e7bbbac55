#include "sizing/planner/orders.h"

/* A task's predecessor to visit on its given turn. Under SW_BRANCH_DEEPEST the first turn is an extra one. */
static uint32_t branch(const sw_dag *dag, sw_branch_rule rule, uint32_t task, uint32_t turn) {
    sw_list earlier = sw_row(&dag->predecessors, task);
    if (rule == SW_BRANCH_DEEPEST && turn-- == 0) {
        return sw_dag_deepest(dag, earlier);
    }
    if (turn >= earlier.count) {
        return SW_NONE;
    }
    return earlier.items[rule == SW_BRANCH_REVERSED ? earlier.count - 1 - turn : turn];
}

bool sw_order_depth_first(sw_pool *pool, const sw_dag *dag, sw_branch_rule rule, uint32_t *out_order) {
    uint32_t *turns; /* taken by each task; above 0 once it is on the stack */
    uint32_t *stack;
    if (!SW_NEW(pool, turns, dag->count) || !SW_NEW(pool, stack, dag->count)) {
        return false;
    }
    for (uint32_t sink = 0, done = 0; sink < dag->count; sink++) {
        uint32_t height = sw_row(&dag->successors, sink).count == 0;
        stack[0] = sink;
        while (height > 0) {
            uint32_t task = stack[height - 1];
            uint32_t earlier = branch(dag, rule, task, turns[task]++);
            if (earlier == SW_NONE) {
                out_order[done++] = task;
                height--;
            } else if (turns[earlier] == 0) {
                stack[height++] = earlier;
            }
        }
    }
    sw_pool_free(pool, turns);
    sw_pool_free(pool, stack);
    return true;
}

bool sw_order_by_time(sw_pool *pool, const uint32_t *times, uint32_t count, uint32_t *out_order) {
    uint32_t *starts;
    if (!SW_NEW(pool, starts, count + 1)) {
        return false;
    }
    for (uint32_t task = 0; task < count; task++) {
        starts[times[task] + 1]++;
    }
    for (uint32_t time = 0; time < count; time++) {
        starts[time + 1] += starts[time];
    }
    for (uint32_t task = 0; task < count; task++) {
        out_order[starts[times[task]]++] = task;
    }
    sw_pool_free(pool, starts);
    return true;
}
