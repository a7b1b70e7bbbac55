/* The edges of a graph while they are being derived. */
#ifndef SW_GRAPH_EDGES_H
#define SW_GRAPH_EDGES_H

#include "base/checked.h"
#include "base/error.h"
#include "graph/cells.h"
#include "slotwise/limits.h"

typedef struct sw_derivation {
    const sw_graph *graph;
    const sw_ordering *ordering;
    sw_pool *pool;
    sw_edges waits;          /* from a task to one that it waits for */
    uint32_t *next_waiter;   /* the earliest task that waits for each */
    uint32_t *latest_waited; /* one more than the latest task that each waits for */
    size_t edge_limit;       /* at most SW_MAX_EDGES */
    bool on_trial;           /* passing the limit ends a trial, and leaves no message */
    sw_error *error;
} sw_derivation;

SW_MUST_USE sw_status sw_make_room_for_edge(sw_derivation *state, uint32_t later);

/* Inline, as reaching the limit takes millions of calls. */
static inline SW_MUST_USE sw_status sw_add_edge(sw_derivation *state, uint32_t earlier, uint32_t later) {
    if (state->next_waiter[earlier] == later || state->latest_waited[later] == earlier + 1) {
        return SW_OK;
    }
    if (state->waits.count >= SW_MIN(state->waits.capacity, state->edge_limit)) {
        SW_TRY(sw_make_room_for_edge(state, later));
    }
    state->next_waiter[earlier] = SW_MIN(state->next_waiter[earlier], later);
    state->latest_waited[later] = SW_MAX(state->latest_waited[later], earlier + 1);
    state->waits.items[state->waits.count++] = (sw_edge){later, earlier};
    return SW_OK;
}

/* Starts from no edges, and orders every two tasks whose ranges overlap, unless both only read. Refuses a read of temp
 * bytes that nothing wrote. */
SW_MUST_USE sw_status sw_add_hazards(sw_derivation *state);

/* Links the deferred reads, and leaves out the edges that the others are known to imply. Checks every access for
 * unwritten bytes, so that the first such is the one refused. */
SW_MUST_USE sw_status sw_link_wide_reads(sw_derivation *state, const sw_cell_row *cells);

/* For an access that has found some of its cells unwritten: refuses it if it reads them from a temp. */
SW_MUST_USE sw_status sw_check_unwritten(const sw_derivation *state, const sw_access *access);

/* Forgets every edge. */
void sw_clear_edges(sw_derivation *state);

#endif
