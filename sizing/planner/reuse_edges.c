/* Orders the last users of each storage before the first users of whichever takes its bytes. */
#include "base/checked.h"
#include "base/error.h"
#include "base/range_map.h"
#include "base/sort.h"
#include "sizing/planner/planner.h"
#include "slotwise/limits.h"

/* Up to about this many edges, each pair of users gets its own, and those that others imply can be dropped. */
enum { DIRECT_EDGES = 256 };

/* One end of a storage's life. If its users would need too many edges, those pass through a join. */
typedef struct storage_end {
    uint64_t partners; /* users on the other side, over all of its handovers */
    uint32_t join;     /* 0 until it has one */
} storage_end;

/* Nodes are the graph's, and then the added joins. */
typedef struct reuse {
    const sw_planning *problem;
    const sw_liveness *lifetimes;
    sw_pool pool;
    uint32_t *positions;       /* of the graph's nodes in the draft's order */
    SW_VECTOR(sw_keyed) joins; /* each under 2 * position if it goes before that position, or 1 more if after */
    sw_handovers handovers;    /* between storages */
    sw_edges edges;
} reuse;

static bool is_pinned(const reuse *state, uint32_t value) {
    return state->problem->values[value].pinned;
}

static bool find_handovers(reuse *state, const uint64_t *offsets) {
    const sw_storage *storages = state->lifetimes->storages;
    uint32_t count = state->lifetimes->storage_count;
    sw_keyed *arrivals;
    uint64_t *bounds;
    sw_interval *ticks;
    if (!SW_NEW(&state->pool, arrivals, count) || !SW_NEW(&state->pool, bounds, 2 * count) ||
        !SW_NEW(&state->pool, ticks, count)) {
        return false;
    }
    for (uint32_t s = 0; s < count; s++) {
        arrivals[s] = (sw_keyed){storages[s].lower, s};
        bounds[2 * s] = offsets[s];
        bounds[2 * s + 1] = offsets[s] + storages[s].bytes;
        ticks[s] = sw_storage_ticks(state->problem, &storages[s]);
    }
    sw_range_map heap;
    const uint32_t *cells = sw_rank_points(&state->pool, bounds, 2 * count);
    if (cells == NULL || !sw_sort(&state->pool, arrivals, count) ||
        !sw_range_map_init(&state->pool, &heap, 2 * count)) {
        return false;
    }
    for (uint32_t i = 0; i < count; i++) {
        uint32_t later = (uint32_t)arrivals[i].value;
        for (uint32_t cell = cells[2 * later]; cell < cells[2 * later + 1];) {
            uint32_t earlier = sw_range_map_next_run(&heap, &cell);
            if (earlier != SW_NONE && ticks[earlier].end > ticks[later].first &&
                !(is_pinned(state, storages[earlier].first) && is_pinned(state, storages[later].first)) &&
                !SW_PUSH(&state->pool, &state->handovers, (sw_handover){earlier, later})) {
                return false;
            }
        }
        sw_range_map_assign(&heap, cells[2 * later], cells[2 * later + 1], later);
    }
    return true;
}

static bool plainly_ordered(const sw_dag *dag, uint32_t earlier, uint32_t later) {
    return earlier < dag->count && later < dag->count &&
           (earlier == later || dag->latest[earlier] < dag->earliest[later] ||
            sw_list_holds(sw_row(&dag->predecessors, later), earlier));
}

static sw_status link_all(reuse *state, sw_list from, sw_list to) {
    if ((uint64_t)from.count * to.count > SW_MAX_EDGES - state->edges.count) {
        return sw_fail(state->problem->error, SW_LIMIT_EXCEEDED, "reuse would pass the limit of %u added edges",
                       SW_MAX_EDGES);
    }
    SW_EACH (earlier, from) {
        SW_EACH (later, to) {
            if (!plainly_ordered(&state->problem->dag, earlier, later) &&
                !SW_PUSH(&state->pool, &state->edges, (sw_edge){earlier, later})) {
                return sw_fail_memory(state->problem->error);
            }
        }
    }
    return SW_OK;
}

/* Replaces the last users of a storage, or its first, by their join if that saves many edges. */
static sw_status pass_through_join(reuse *state, storage_end *end, bool last, sw_list *users) {
    if (users->count * end->partners <= DIRECT_EDGES + 2 * (users->count + end->partners)) {
        return SW_OK;
    }
    sw_list join = {&end->join, 1};
    if (end->join == 0) {
        uint64_t place = last ? 0 : UINT64_MAX;
        SW_EACH (user, *users) {
            uint64_t beside = 2ULL * state->positions[user] + last;
            place = last ? SW_MAX(place, beside) : SW_MIN(place, beside);
        }
        end->join = state->problem->dag.count + (uint32_t)state->joins.count;
        if (!SW_PUSH(&state->pool, &state->joins, (sw_keyed){place, end->join})) {
            return sw_fail_memory(state->problem->error);
        }
        SW_TRY(last ? link_all(state, *users, join) : link_all(state, join, *users));
    }
    *users = join;
    return SW_OK;
}

static sw_status link_handover(reuse *state, sw_handover handover, storage_end *ending, storage_end *starting) {
    const sw_storage *storages = state->lifetimes->storages;
    sw_list from = sw_row(&state->problem->lasts, storages[handover.from].last);
    sw_list to = sw_row(&state->problem->firsts, storages[handover.to].first);
    if (storages[handover.from].upper > storages[handover.to].lower) {
        /* They partly overlap, so one task ends the first and begins the second. */
        sw_list task = {&state->lifetimes->lives[storages[handover.to].first].sole_first, 1};
        SW_TRY(link_all(state, from, task));
        return link_all(state, task, to);
    }
    SW_TRY(pass_through_join(state, ending, true, &from));
    SW_TRY(pass_through_join(state, starting, false, &to));
    return link_all(state, from, to);
}

static sw_status link_handovers(reuse *state) {
    const sw_planning *problem = state->problem;
    const sw_storage *storages = state->lifetimes->storages;
    storage_end *endings;
    storage_end *startings;
    if (!SW_NEW(&state->pool, endings, state->lifetimes->storage_count) ||
        !SW_NEW(&state->pool, startings, state->lifetimes->storage_count)) {
        return sw_fail_memory(problem->error);
    }
    for (size_t i = 0; i < state->handovers.count; i++) {
        sw_handover handover = state->handovers.items[i];
        endings[handover.from].partners += sw_row(&problem->firsts, storages[handover.to].first).count;
        startings[handover.to].partners += sw_row(&problem->lasts, storages[handover.from].last).count;
    }
    for (size_t i = 0; i < state->handovers.count; i++) {
        sw_handover handover = state->handovers.items[i];
        SW_TRY(link_handover(state, handover, &endings[handover.from], &startings[handover.to]));
    }
    return SW_OK;
}

static sw_status link_overwrites(reuse *state) {
    const sw_planning *problem = state->problem;
    for (uint32_t value = 0; value < problem->value_count; value++) {
        uint32_t chosen = state->lifetimes->lives[value].overwrite;
        if (chosen != SW_NONE && !is_pinned(state, value)) {
            const sw_overwrite *overwrite = &problem->overwrites.items[chosen];
            SW_TRY(link_all(state, sw_row(&problem->lasts, overwrite->input), (sw_list){&overwrite->task, 1}));
            SW_TRY(link_all(state, (sw_list){&overwrite->task, 1}, sw_row(&problem->firsts, value)));
        }
    }
    return SW_OK;
}

/* One order of the graph's nodes and the added joins. */
typedef struct ranking {
    uint32_t count;
    uint32_t *ranks; /* of each node */
    uint32_t *nodes; /* at each rank */
} ranking;

static bool rank_nodes(reuse *state, const sw_draft *draft, ranking *out_ranking) {
    uint32_t own_count = state->problem->dag.count;
    ranking all = {own_count + (uint32_t)state->joins.count};
    if (!sw_sort(&state->pool, state->joins.items, state->joins.count) || !SW_NEW(&state->pool, all.ranks, all.count) ||
        !SW_NEW(&state->pool, all.nodes, all.count)) {
        return false;
    }
    for (uint32_t rank = 0, position = 0; rank < all.count; rank++) {
        size_t join = rank - position;
        bool is_join = join < state->joins.count && state->joins.items[join].key <= 2ULL * position;
        all.nodes[rank] = is_join ? (uint32_t)state->joins.items[join].value : draft->order[position++];
        all.ranks[all.nodes[rank]] = rank;
    }
    *out_ranking = all;
    return true;
}

/* Dropping all implied edges at once is safe, as a graph without cycles has one transitive reduction. */
static bool find_implied(reuse *state, const ranking *all, sw_lists *out_wanted, bool **out_implied) {
    const sw_dag *own = &state->problem->dag;
    sw_edges *edges = &state->edges;
    for (size_t i = 0; i < edges->count; i++) {
        edges->items[i] = (sw_edge){all->ranks[edges->items[i].from], all->ranks[edges->items[i].to]};
    }
    if (!sw_lists_from_edges(&state->pool, edges, all->count, all->count, out_wanted) ||
        !SW_RESERVE(&state->pool, edges, edges->count + sw_lists_total(&own->predecessors))) {
        return false;
    }
    for (size_t i = 0; i < edges->count; i++) {
        edges->items[i] = (sw_edge){edges->items[i].to, edges->items[i].from};
    }
    for (uint32_t node = 0; node < own->count; node++) {
        SW_EACH (earlier, sw_row(&own->predecessors, node)) {
            edges->items[edges->count++] = (sw_edge){all->ranks[node], all->ranks[earlier]};
        }
    }
    sw_lists predecessors;
    sw_dag planned;
    return sw_lists_from_edges(&state->pool, edges, all->count, all->count, &predecessors) &&
           sw_dag_make(&state->pool, &predecessors, NULL, &planned) &&
           sw_find_detours(&state->pool, &planned, out_wanted, out_implied);
}

/* Numbers the joins by rank, and leaves SW_NONE for those that no needed edges both enter and leave. */
static bool number_joins(reuse *state, ranking *all, const sw_lists *wanted, const bool *implied) {
    uint32_t own_count = state->problem->dag.count;
    bool *entered;
    bool *left;
    if (!SW_NEW(&state->pool, entered, all->count) || !SW_NEW(&state->pool, left, all->count)) {
        return false;
    }
    for (uint32_t from = 0; from < all->count; from++) {
        entered[from] |= all->nodes[from] < own_count;
        for (uint32_t at = wanted->starts[from]; at < wanted->starts[from + 1]; at++) {
            entered[wanted->items[at]] |= entered[from] && !implied[at];
        }
    }
    for (uint32_t from = all->count; from-- > 0;) {
        left[from] = all->nodes[from] < own_count;
        for (uint32_t at = wanted->starts[from]; at < wanted->starts[from + 1]; at++) {
            left[from] |= left[wanted->items[at]] && !implied[at];
        }
    }
    for (uint32_t rank = 0, next = own_count; rank < all->count; rank++) {
        if (all->nodes[rank] >= own_count) {
            all->nodes[rank] = entered[rank] && left[rank] ? next++ : SW_NONE;
        }
    }
    return true;
}

static bool keep_needed_edges(reuse *state, sw_draft *draft) {
    ranking all;
    sw_lists wanted;
    bool *implied;
    if (state->edges.count == 0) {
        return true;
    }
    if (!rank_nodes(state, draft, &all) || !find_implied(state, &all, &wanted, &implied) ||
        (state->joins.count > 0 && !number_joins(state, &all, &wanted, implied))) {
        return false;
    }
    for (uint32_t from = 0; from < all.count; from++) {
        for (uint32_t at = wanted.starts[from]; at < wanted.starts[from + 1]; at++) {
            sw_edge edge = {all.nodes[from], all.nodes[wanted.items[at]]};
            if (!implied[at] && edge.from != SW_NONE && edge.to != SW_NONE &&
                !SW_PUSH(state->problem->pool, &draft->added_edges, edge)) {
                return false;
            }
        }
    }
    return true;
}

static sw_status order_reuse(reuse *state, sw_draft *draft) {
    const sw_planning *problem = state->problem;
    if (!SW_NEW(&state->pool, state->positions, problem->dag.count) || !find_handovers(state, draft->offsets)) {
        return sw_fail_memory(problem->error);
    }
    for (uint32_t position = 0; position < problem->dag.count; position++) {
        state->positions[draft->order[position]] = position;
    }
    SW_TRY(link_handovers(state));
    SW_TRY(link_overwrites(state));
    return keep_needed_edges(state, draft) ? SW_OK : sw_fail_memory(problem->error);
}

sw_status sw_order_reuse(const sw_planning *problem, sw_draft *draft) {
    reuse state = {problem, &draft->lifetimes, sw_pool_make(&problem->pool->allocator)};
    sw_status status = order_reuse(&state, draft);
    sw_pool_release(&state.pool);
    return status;
}
