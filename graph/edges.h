/* The edges of a graph while they are being derived.
 *
 * Here task N is node N + 1, joins follow in the order in which they are made, and node 0 is nobody. The *stand-in* of
 * some nodes is one that follows them all and adds no other order: the last of them, or else a join. Joins are made
 * freely, and those that save few edges are dissolved at the end. */
#ifndef SW_GRAPH_EDGES_H
#define SW_GRAPH_EDGES_H

#include "base/error.h"
#include "graph/graph.h"

/* In a forest, each node hangs from its deepest predecessor so far. */
typedef struct sw_node_label {
    uint32_t depth; /* joins count too */
    uint32_t parent;
    uint32_t jump; /* an ancestor, spaced so that any other is a logarithmic number of steps away */
    uint32_t first_waiter;
    uint32_t last_waiter;
} sw_node_label;

typedef struct sw_derivation {
    const sw_graph *graph;
    const sw_ordering *ordering;
    sw_pool *pool;
    sw_edges waits; /* from a node to one that it waits for; a join's own come before any for it */
    SW_VECTOR(sw_node_label) labels;
    SW_VECTOR(uint32_t) pending; /* a stack of nodes that want a stand-in */
    uint32_t task;               /* the node whose turn it is */
    sw_error *error;
} sw_derivation;

static inline bool sw_is_join(const sw_derivation *state, uint32_t node) {
    return node > state->graph->info.task_count;
}

/* Does nothing if `earlier` is nobody or `later` itself. */
SW_MUST_USE sw_status sw_add_edge(sw_derivation *state, uint32_t earlier, uint32_t later);

/* True only if the edges so far lead from one to the other. False proves nothing. */
bool sw_known_to_precede(const sw_derivation *state, uint32_t earlier, uint32_t later);

/* Passes over nobody. */
SW_MUST_USE sw_status sw_push_pending(sw_derivation *state, uint32_t node);

/* Takes the nodes above `base` off the stack. With `thins`, leaves out those known to precede one of the others. */
SW_MUST_USE sw_status sw_make_stand_in(sw_derivation *state, size_t base, bool thins, uint32_t *out_node);

/* Fails with SW_LIMIT_EXCEEDED, and names the task whose turn it is. */
SW_MUST_USE sw_status sw_refuse_edges(const sw_derivation *state);

/* The steps, in order. The first orders every two tasks whose ranges overlap, unless both only read, and refuses a read
 * of temp bytes that nothing wrote. `afters` lists the tasks that each is known to wait for anyway. */
SW_MUST_USE sw_status sw_add_hazards(sw_derivation *state, const sw_lists *afters);
SW_MUST_USE sw_status sw_add_afters(sw_derivation *state);
/* Needs only the count of the labels. Leaves `waits` as sw_nodes_make takes them. */
SW_MUST_USE sw_status sw_dissolve_small_joins(sw_derivation *state, uint32_t *out_join_count);

#endif
