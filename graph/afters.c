/* `after` on or naming a call covers all of its tasks. It is enough that those at which one call starts wait for the
 * stand-in of those at which the other ends. */
#include "base/checked.h"
#include "graph/edges.h"

/* The tasks next to a node, looking through joins. */
typedef struct neighbours {
    uint32_t last_before; /* or nobody */
    uint32_t first_after; /* or SW_NONE */
} neighbours;

typedef struct linker {
    sw_derivation *state;
    SW_VECTOR(neighbours) near;
    size_t noted;        /* of the edges */
    uint32_t *stand_ins; /* of each span's end, once it is asked for */
} linker;

static bool note_new_edges(linker *link) {
    const sw_derivation *state = link->state;
    while (link->near.count <= state->labels.count) {
        if (!SW_PUSH(state->pool, &link->near, (neighbours){0, SW_NONE})) {
            return false;
        }
    }
    neighbours *near = link->near.items;
    for (size_t i = link->noted; i < state->waits.count; i++) {
        sw_edge wait = state->waits.items[i];
        uint32_t before = sw_is_join(state, wait.to) ? near[wait.to].last_before : wait.to;
        near[wait.from].last_before = SW_MAX(near[wait.from].last_before, before);
    }
    for (size_t i = state->waits.count; i-- > link->noted;) {
        sw_edge wait = state->waits.items[i];
        uint32_t after = sw_is_join(state, wait.from) ? near[wait.from].first_after : wait.from;
        near[wait.to].first_after = SW_MIN(near[wait.to].first_after, after);
    }
    link->noted = state->waits.count;
    return true;
}

static sw_status push_end(linker *link, uint32_t index) {
    sw_derivation *state = link->state;
    sw_interval span = state->ordering->spans.items[index];
    if (link->stand_ins[index] == 0) {
        size_t base = state->pending.count;
        for (uint32_t task = span.first + 1; task <= span.end; task++) {
            SW_TRY(link->near.items[task].first_after > span.end ? sw_push_pending(state, task) : SW_OK);
        }
        SW_TRY(sw_make_stand_in(state, base, false, &link->stand_ins[index]));
    }
    return sw_push_pending(state, link->stand_ins[index]);
}

/* Makes the span wait for all that is pending. */
static sw_status link_start(linker *link, sw_interval span) {
    sw_derivation *state = link->state;
    if (sw_interval_length(span) == 1) {
        while (state->pending.count > 0) {
            SW_TRY(sw_add_edge(state, state->pending.items[--state->pending.count], span.end));
        }
        return SW_OK;
    }
    uint32_t awaited;
    SW_TRY(sw_make_stand_in(state, 0, false, &awaited));
    for (uint32_t task = span.first + 1; task <= span.end; task++) {
        SW_TRY(link->near.items[task].last_before <= span.first ? sw_add_edge(state, awaited, task) : SW_OK);
    }
    return SW_OK;
}

sw_status sw_add_afters(sw_derivation *state) {
    const sw_edges *waits = &state->ordering->waits;
    linker link = {state};
    if (waits->count > 0 && !SW_NEW(state->pool, link.stand_ins, state->ordering->spans.count)) {
        return sw_fail_memory(state->error);
    }
    for (size_t w = 0; w < waits->count;) {
        uint32_t waiter = waits->items[w].to;
        sw_interval span = state->ordering->spans.items[waiter];
        state->task = span.first + 1;
        SW_TRY(note_new_edges(&link) ? SW_OK : sw_fail_memory(state->error));
        for (; w < waits->count && waits->items[w].to == waiter; w++) {
            SW_TRY(push_end(&link, waits->items[w].from));
        }
        SW_TRY(link_start(&link, span));
    }
    sw_pool_free(state->pool, link.near.items);
    sw_pool_free(state->pool, link.stand_ins);
    return SW_OK;
}
