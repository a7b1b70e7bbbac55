/* Looks for a data race in a graph with explicit edges: derives the edges that its ranges call for, and asks the
 * verifier's prover whether its own imply them. Each derived node is an occupant there, used by the tasks that it is or
 * stands for. */
#include "base/checked.h"
#include "base/error.h"
#include "graph/graph.h"
#include "sizing/verify/precedence.h"
#include "slotwise/limits.h"

static sw_status list_users(sw_pool *pool, const sw_graph *graph, const sw_nodes *derived, sw_lists *out_users,
                            sw_error *error) {
    uint32_t count = sw_node_count(derived);
    sw_entries uses = {0};
    size_t *starts;
    if (!SW_NEW(pool, starts, (size_t)count + 1)) {
        return sw_fail_memory(error);
    }
    for (uint32_t node = 0; node < count; starts[++node] = uses.count) {
        uint32_t task = derived->tasks[node];
        if (task != SW_NONE && !SW_PUSH(pool, &uses, (sw_entry){node, graph->nodes.of_task[task]})) {
            return sw_fail_memory(error);
        }
        SW_EACH (earlier, task == SW_NONE ? sw_row(&derived->predecessors, node) : (sw_list){0}) {
            size_t wanted = uses.count + starts[earlier + 1] - starts[earlier];
            if (wanted > SW_MAX_EDGES) {
                return sw_fail(error, SW_LIMIT_EXCEEDED, "looking for data races passes the limit of %u edges",
                               SW_MAX_EDGES);
            }
            SW_TRY(SW_RESERVE(pool, &uses, wanted) ? SW_OK : sw_fail_memory(error));
            for (size_t at = starts[earlier]; at < starts[earlier + 1]; at++) {
                /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): `at` is below the count */
                uses.items[uses.count++] = (sw_entry){node, uses.items[at].item};
            }
        }
    }
    return sw_lists_from_entries(pool, &uses, count, graph->info.node_count, out_users) ? SW_OK : sw_fail_memory(error);
}

/* Of the two tasks' conflicting arguments, a write and then a read tell the most. */
static sw_data_race describe(const sw_graph *graph, uint32_t first, uint32_t second) {
    const sw_task *earlier = &graph->tasks[first];
    const sw_task *later = &graph->tasks[second];
    sw_data_race race = {SW_NONE, first, second};
    for (const sw_arg *a = earlier->args; a < earlier->args + earlier->arg_count; a++) {
        for (const sw_arg *b = later->args; sw_arg_touches(a) && b < later->args + later->arg_count; b++) {
            if (!sw_arg_touches(b) || a->index != b->index || a->offset >= b->offset + b->bytes ||
                b->offset >= a->offset + a->bytes || (a->kind == SW_ARG_IN && b->kind == SW_ARG_IN)) {
                continue;
            }
            race = (sw_data_race){a->index, first, second, a->kind, b->kind};
            if (a->kind != SW_ARG_IN && b->kind != SW_ARG_OUT) {
                return race;
            }
        }
    }
    return race;
}

static sw_status find_race(sw_pool *pool, const sw_graph *graph, sw_data_race *out_race, sw_error *error) {
    sw_nodes derived;
    sw_lists users;
    sw_handovers handovers = {0};
    SW_TRY(sw_derive_hazards_alone(graph, pool, &derived, error));
    SW_TRY(list_users(pool, graph, &derived, &users, error));
    for (uint32_t task = 0; task < graph->info.task_count; task++) {
        SW_EACH (earlier, sw_row(&derived.predecessors, derived.of_task[task])) {
            if (!SW_PUSH(pool, &handovers, (sw_handover){earlier, derived.of_task[task]})) {
                return sw_fail_memory(error);
            }
        }
    }
    sw_race race;
    if (!sw_find_race(pool, &(sw_succession){&graph->nodes.predecessors, &users, &handovers}, &race)) {
        return sw_fail_memory(error);
    }
    if (race.tasks.from != SW_NONE) {
        *out_race = describe(graph, graph->nodes.tasks[race.tasks.from], graph->nodes.tasks[race.tasks.to]);
    }
    return SW_OK;
}

sw_status sw_graph_find_data_race(const sw_graph *graph, sw_data_race *out_race, sw_error *error) {
    if (graph == NULL) {
        return sw_fail(error, SW_INVALID_STATE, "there is no built graph to search");
    }
    sw_pool pool = sw_pool_make(&graph->pool.allocator);
    sw_data_race race = {SW_NONE, SW_NONE, SW_NONE};
    sw_status status = graph->info.properties.explicit_edges ? find_race(&pool, graph, &race, error) : SW_OK;
    sw_pool_release(&pool);
    if (status == SW_OK) {
        *out_race = race;
    }
    return status;
}
