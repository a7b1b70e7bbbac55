/* Derives the edges from byte ranges (hazards.c) and from `after` (afters.c). */
#include "graph/edges.h"

#include "base/checked.h"
#include "slotwise/limits.h"

enum { LONGEST_WALK = 16, MOST_COMPARED = 8 };

sw_status sw_refuse_edges(const sw_derivation *state) {
    return sw_fail(state->error, SW_LIMIT_EXCEEDED, "task \"%s\": the graph passes the limit of %u edges",
                   state->graph->tasks[state->task - 1].name, SW_MAX_EDGES);
}

static void hang(sw_node_label *labels, uint32_t node, uint32_t parent) {
    const sw_node_label *above = &labels[parent];
    const sw_node_label *far = &labels[above->jump];
    labels[node].depth = above->depth + 1;
    labels[node].parent = parent;
    labels[node].jump = above->depth - far->depth == far->depth - labels[far->jump].depth ? far->jump : parent;
}

sw_status sw_add_edge(sw_derivation *state, uint32_t earlier, uint32_t later) {
    sw_node_label *label = &state->labels.items[earlier];
    if (earlier == 0 || earlier == later || label->last_waiter == later) {
        return SW_OK;
    }
    /* A tree of joins has twice the edges that are left when it is dissolved. */
    if (state->waits.count >= 2 * (size_t)SW_MAX_EDGES) {
        return sw_refuse_edges(state);
    }
    label->first_waiter = label->first_waiter != 0 ? label->first_waiter : later;
    label->last_waiter = later;
    if (label->depth >= state->labels.items[later].depth) {
        hang(state->labels.items, later, earlier);
    }
    return SW_PUSH(state->pool, &state->waits, (sw_edge){later, earlier}) ? SW_OK : sw_fail_memory(state->error);
}

static bool hangs_from(const sw_node_label *labels, uint32_t node, uint32_t ancestor) {
    uint32_t depth = labels[ancestor].depth;
    while (labels[node].depth > depth) {
        node = labels[labels[node].jump].depth >= depth ? labels[node].jump : labels[node].parent;
    }
    return node == ancestor;
}

/* The forest proves order along any number of chains. A short walk gets onto one from a side branch. */
bool sw_known_to_precede(const sw_derivation *state, uint32_t earlier, uint32_t later) {
    const sw_node_label *labels = state->labels.items;
    for (int by_last = 0; by_last < 2; by_last++) {
        uint32_t node = earlier;
        for (int steps = 0; steps < LONGEST_WALK && node != 0 && labels[node].depth < labels[later].depth; steps++) {
            if (labels[node].first_waiter == later || labels[node].last_waiter == later ||
                hangs_from(labels, later, node)) {
                return true;
            }
            node = by_last ? labels[node].last_waiter : labels[node].first_waiter;
        }
    }
    return false;
}

sw_status sw_push_pending(sw_derivation *state, uint32_t node) {
    return node == 0 || SW_PUSH(state->pool, &state->pending, node) ? SW_OK : sw_fail_memory(state->error);
}

/* Each node is compared with the deepest, and with the first few others that stay. Answers how many do. */
static size_t thin_out(const sw_derivation *state, uint32_t *nodes, size_t count, bool thins) {
    for (size_t at = 1; thins && at < count; at++) {
        uint32_t node = nodes[at];
        if (state->labels.items[node].depth > state->labels.items[nodes[0]].depth) {
            nodes[at] = nodes[0];
            nodes[0] = node;
        }
    }
    size_t kept = 0;
    for (size_t at = 0; at < count; at++) {
        bool implied = false;
        for (size_t other = 0; other < SW_MIN(kept, MOST_COMPARED) && !implied; other++) {
            implied = nodes[at] == nodes[other] || (thins && sw_known_to_precede(state, nodes[at], nodes[other]));
        }
        if (!implied) {
            nodes[kept++] = nodes[at];
        }
    }
    return kept;
}

sw_status sw_make_stand_in(sw_derivation *state, size_t base, bool thins, uint32_t *out_node) {
    if (state->pending.count == base) {
        *out_node = 0;
        return SW_OK;
    }
    uint32_t *nodes = state->pending.items + base;
    size_t count = thin_out(state, nodes, state->pending.count - base, thins);
    state->pending.count = base;
    if (count == 1) {
        *out_node = nodes[0];
        return SW_OK;
    }
    uint32_t join = (uint32_t)state->labels.count;
    if (!SW_PUSH(state->pool, &state->labels, (sw_node_label){.depth = 1})) {
        return sw_fail_memory(state->error);
    }
    for (size_t at = 0; at < count; at++) {
        SW_TRY(sw_add_edge(state, nodes[at], join));
    }
    *out_node = join;
    return SW_OK;
}

/* Of the edges that each `after` brings, the one from the last task that it names to the first that waits. */
static bool list_sure_afters(const sw_derivation *state, sw_lists *out_afters) {
    const sw_ordering *ordering = state->ordering;
    uint32_t count = state->graph->info.task_count;
    sw_edges afters = {0};
    for (size_t w = 0; w < ordering->waits.count; w++) {
        sw_edge spans = ordering->waits.items[w];
        sw_edge wait = {ordering->spans.items[spans.to].first, ordering->spans.items[spans.from].end - 1};
        if (!SW_PUSH(state->pool, &afters, wait)) {
            return false;
        }
    }
    bool listed = sw_lists_from_edges(state->pool, &afters, count, count, out_afters);
    sw_pool_free(state->pool, afters.items);
    return listed;
}

/* The nodes lie in `pool`. */
static sw_status derive(sw_derivation *state, bool with_hazards, sw_pool *pool, sw_nodes *out_nodes) {
    uint32_t count = state->graph->info.task_count;
    if (!SW_RESERVE(state->pool, &state->labels, (size_t)count + 1)) {
        return sw_fail_memory(state->error);
    }
    /* Nobody is the forest's root. */
    for (; state->labels.count <= count; state->labels.count++) {
        state->labels.items[state->labels.count] = (sw_node_label){.depth = state->labels.count > 0};
    }
    if (with_hazards) {
        sw_lists afters;
        SW_TRY(list_sure_afters(state, &afters) ? sw_add_hazards(state, &afters) : sw_fail_memory(state->error));
        sw_lists_free(state->pool, &afters);
    }
    SW_TRY(sw_add_afters(state));
    sw_pool_free(state->pool, state->labels.items);
    uint32_t join_count;
    SW_TRY(sw_dissolve_small_joins(state, &join_count));
    bool made = sw_nodes_make(pool, state->pool, &state->waits, count, join_count, out_nodes, &(sw_edge){0});
    return made ? SW_OK : sw_fail_memory(state->error);
}

sw_status sw_derive_edges(sw_graph *graph, const sw_ordering *ordering, sw_pool *scratch, sw_error *error) {
    sw_derivation state = {.graph = graph, .ordering = ordering, .pool = scratch, .error = error};
    SW_TRY(derive(&state, !graph->info.properties.explicit_edges, &graph->pool, &graph->nodes));
    return sw_describe_nodes(graph, scratch) ? SW_OK : sw_fail_memory(error);
}

sw_status sw_derive_hazards_alone(const sw_graph *graph, sw_pool *pool, sw_nodes *out_nodes, sw_error *error) {
    const sw_ordering no_afters = {0};
    sw_derivation state = {.graph = graph, .ordering = &no_afters, .pool = pool, .error = error};
    return derive(&state, true, pool, out_nodes);
}
