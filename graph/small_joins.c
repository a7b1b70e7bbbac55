/* Dissolves the joins that save few edges: whatever waited for one waits for its predecessors instead. So a graph that
 * is nowhere wide on both sides has no join. */
#include "base/checked.h"
#include "graph/edges.h"
#include "slotwise/limits.h"

/* A join goes if that multiplies its edges by no more than this, as with 16 tasks before 16, or 8 before any number. */
enum { MOST_GROWTH = 8 };

typedef struct node_fate {
    uint32_t waiter_count; /* of those that lead to a task */
    uint32_t own_edges;    /* to it, and to the joins that nothing else waits for */
    uint32_t width;        /* the edges that each waiter gets for it: 1 if it stays */
    uint32_t number;       /* among the tasks and the joins that stay, or SW_NONE */
    uint32_t seen_by;
} node_fate;

static void count_waiters(const sw_derivation *state, const sw_lists *awaited, node_fate *fates) {
    for (uint32_t turn = 1; turn < awaited->row_count; turn++) {
        uint32_t node = sw_is_join(state, turn) ? awaited->row_count - (turn - state->graph->info.task_count) : turn;
        bool counts = !sw_is_join(state, node) || fates[node].waiter_count > 0;
        SW_EACH (earlier, counts ? sw_row(awaited, node) : (sw_list){0}) {
            fates[earlier].waiter_count++;
        }
    }
}

/* Measuring growth against a join's own edges keeps it from compounding along a chain of joins. Answers how many stay.
 */
static uint32_t decide(const sw_derivation *state, const sw_lists *awaited, node_fate *fates) {
    uint32_t task_count = state->graph->info.task_count;
    uint32_t join_count = 0;
    for (uint32_t task = 0; task < task_count; task++) {
        fates[task + 1] = (node_fate){.own_edges = 1, .width = 1, .number = task};
    }
    for (uint32_t join = task_count + 1; join < awaited->row_count; join++) {
        node_fate *fate = &fates[join];
        uint64_t width = 0;
        SW_EACH (earlier, sw_row(awaited, join)) {
            width += fates[earlier].width;
            fate->own_edges += fates[earlier].waiter_count == 1 ? fates[earlier].own_edges : 1;
        }
        width = SW_MIN(width, UINT32_MAX);
        bool stays = fate->waiter_count > 1 &&
                     width * fate->waiter_count > MOST_GROWTH * ((uint64_t)fate->own_edges + fate->waiter_count);
        fate->width = stays ? 1 : (uint32_t)width;
        fate->number = stays ? task_count + join_count++ : SW_NONE;
    }
    return join_count;
}

static sw_status link_through(sw_derivation *state, const sw_lists *awaited, node_fate *fates, uint32_t node) {
    SW_TRY(sw_push_pending(state, node));
    while (state->pending.count > 0) {
        uint32_t passed = state->pending.items[--state->pending.count];
        SW_EACH (earlier, sw_row(awaited, passed)) {
            node_fate *fate = &fates[earlier];
            if (fate->seen_by == node) {
                continue;
            }
            fate->seen_by = node;
            if (fate->number == SW_NONE) {
                SW_TRY(sw_push_pending(state, earlier));
            } else if (state->waits.count >= SW_MAX_EDGES) {
                return sw_refuse_edges(state);
            } else if (!SW_PUSH(state->pool, &state->waits, (sw_edge){fates[node].number, fate->number})) {
                return sw_fail_memory(state->error);
            }
        }
    }
    return SW_OK;
}

sw_status sw_dissolve_small_joins(sw_derivation *state, uint32_t *out_join_count) {
    uint32_t count = (uint32_t)state->labels.count;
    if (!sw_is_join(state, count - 1) && state->waits.count <= SW_MAX_EDGES) {
        for (size_t i = 0; i < state->waits.count; i++) {
            state->waits.items[i] = (sw_edge){state->waits.items[i].from - 1, state->waits.items[i].to - 1};
        }
        *out_join_count = 0;
        return SW_OK;
    }
    sw_lists awaited;
    node_fate *fates;
    if (!sw_lists_from_edges(state->pool, &state->waits, count, count, &awaited) ||
        !SW_NEW(state->pool, fates, count)) {
        return sw_fail_memory(state->error);
    }
    count_waiters(state, &awaited, fates);
    *out_join_count = decide(state, &awaited, fates);
    state->waits.count = 0;
    for (uint32_t node = 1; node < count; node++) {
        state->task = sw_is_join(state, node) ? state->task : node;
        SW_TRY(fates[node].number != SW_NONE ? link_through(state, &awaited, fates, node) : SW_OK);
    }
    sw_lists_free(state->pool, &awaited);
    sw_pool_free(state->pool, fates);
    return SW_OK;
}
