/* Orders the last users of each storage before the first users of whichever takes its bytes. */
#include "base/checked.h"
#include "base/error.h"
#include "base/paint.h"
#include "base/sort.h"
#include "sizing/planner/planner.h"
#include "slotwise/limits.h"

/* Up to this many edges, each pair of users gets its own, which keeps the most concurrency. */
enum { DIRECT_EDGES = 256, EDGES_PER_USE = 16, EDGES_ALWAYS_ALLOWED = 1 << 22 };

/* One end of a storage's life. If its users would need too many edges, those pass through one hub task. */
typedef struct storage_end {
    uint64_t partners; /* users on the other side, over all of its handovers */
    uint32_t hub;
    bool linked; /* to the hub */
} storage_end;

typedef struct reuse {
    const sw_planning *problem;
    const sw_liveness *lifetimes;
    sw_pool pool;
    uint32_t *positions;
    uint32_t *task_at;  /* one task for each time */
    sw_edges handovers; /* between storages */
    sw_edges edges;     /* between positions */
    size_t edge_limit;
} reuse;

static bool is_pinned(const reuse *state, uint32_t value) {
    return state->problem->values[value].pinned;
}

static bool find_handovers(reuse *state, const uint64_t *offsets) {
    const sw_storage *storages = state->lifetimes->storages;
    uint32_t count = state->lifetimes->storage_count;
    sw_keyed *arrivals;
    uint64_t *bounds;
    sw_span *ticks;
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
    sw_paint heap;
    const uint32_t *cells = sw_paint_cells(&state->pool, bounds, 2 * count);
    if (cells == NULL || !sw_sort(&state->pool, arrivals, count) || !sw_paint_init(&state->pool, &heap, 2 * count)) {
        return false;
    }
    for (uint32_t i = 0; i < count; i++) {
        uint32_t later = (uint32_t)arrivals[i].value;
        for (uint32_t cell = cells[2 * later]; cell < cells[2 * later + 1];) {
            uint32_t earlier = sw_paint_step(&heap, &cell);
            if (earlier != SW_NONE && ticks[earlier].end > ticks[later].first &&
                !(is_pinned(state, storages[earlier].first) && is_pinned(state, storages[later].first)) &&
                !SW_PUSH(&state->pool, &state->handovers, (sw_edge){earlier, later})) {
                return false;
            }
        }
        sw_paint_fill(&heap, cells[2 * later], cells[2 * later + 1], later);
    }
    return true;
}

static sw_status link_all(reuse *state, sw_list from, sw_list to) {
    const sw_dag *dag = &state->problem->dag;
    if ((uint64_t)from.count * to.count > state->edge_limit - state->edges.count) {
        return sw_fail(state->problem->error, SW_LIMIT_EXCEEDED, "reuse would pass the limit of %zu added edges",
                       state->edge_limit);
    }
    SW_EACH (earlier, from) {
        SW_EACH (later, to) {
            sw_edge edge = {state->positions[earlier], state->positions[later]};
            if (earlier != later && dag->latest[earlier] >= dag->earliest[later] &&
                !sw_list_holds(sw_row(&dag->predecessors, later), earlier) &&
                !SW_PUSH(&state->pool, &state->edges, edge)) {
                return sw_fail_memory(state->problem->error);
            }
        }
    }
    return SW_OK;
}

static bool wants_hub(const storage_end *end, sw_list users) {
    return users.count * end->partners > DIRECT_EDGES + 2 * (users.count + end->partners);
}

static sw_status link_handover(reuse *state, sw_edge handover, storage_end *ending, storage_end *starting) {
    const sw_liveness *lifetimes = state->lifetimes;
    const sw_storage *earlier = &lifetimes->storages[handover.from];
    const sw_storage *later = &lifetimes->storages[handover.to];
    sw_list from = sw_row(&state->problem->lasts, earlier->last);
    sw_list to = sw_row(&state->problem->firsts, later->first);
    uint32_t sole_last = lifetimes->lives[earlier->last].sole_last;
    uint32_t sole_first = lifetimes->lives[later->first].sole_first;
    bool has_gap = earlier->upper < later->lower;
    if (wants_hub(ending, from) && (sole_last != SW_NONE || has_gap)) {
        ending->hub = sole_last != SW_NONE ? sole_last : state->task_at[earlier->upper];
        SW_TRY(ending->linked ? SW_OK : link_all(state, from, (sw_list){&ending->hub, 1}));
        ending->linked = true;
        from = (sw_list){&ending->hub, 1};
    }
    /* In a gap of one time, both sides pick the same task. */
    if (wants_hub(starting, to) && (sole_first != SW_NONE || has_gap)) {
        starting->hub = sole_first != SW_NONE ? sole_first : state->task_at[later->lower - 1];
        SW_TRY(starting->linked ? SW_OK : link_all(state, (sw_list){&starting->hub, 1}, to));
        starting->linked = true;
        to = (sw_list){&starting->hub, 1};
    }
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
        sw_edge handover = state->handovers.items[i];
        endings[handover.from].partners += sw_row(&problem->firsts, storages[handover.to].first).count;
        startings[handover.to].partners += sw_row(&problem->lasts, storages[handover.from].last).count;
    }
    for (size_t i = 0; i < state->handovers.count; i++) {
        sw_edge handover = state->handovers.items[i];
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

/* Dropping all implied edges at once is safe, as a graph without cycles has one transitive reduction. */
static bool keep_needed_edges(reuse *state, sw_draft *draft) {
    const sw_dag *own = &state->problem->dag;
    sw_lists wanted;
    if (state->edges.count == 0) {
        return true;
    }
    if (!sw_lists_from_edges(&state->pool, &state->edges, own->count, own->count, &wanted) ||
        !SW_RESERVE(&state->pool, &state->edges, state->edges.count + sw_lists_total(&own->predecessors))) {
        return false;
    }
    for (size_t i = 0; i < state->edges.count; i++) {
        state->edges.items[i] = (sw_edge){state->edges.items[i].to, state->edges.items[i].from};
    }
    for (uint32_t task = 0; task < own->count; task++) {
        SW_EACH (earlier, sw_row(&own->predecessors, task)) {
            state->edges.items[state->edges.count++] = (sw_edge){state->positions[task], state->positions[earlier]};
        }
    }
    sw_lists predecessors;
    sw_dag planned;
    bool *implied;
    if (!sw_lists_from_edges(&state->pool, &state->edges, own->count, own->count, &predecessors) ||
        !sw_dag_make(&state->pool, &predecessors, NULL, &planned) ||
        !sw_find_detours(&state->pool, &planned, &wanted, &implied)) {
        return false;
    }
    for (uint32_t from = 0; from < own->count; from++) {
        for (uint32_t at = wanted.starts[from]; at < wanted.starts[from + 1]; at++) {
            sw_edge edge = {draft->order[from], draft->order[wanted.items[at]]};
            if (!implied[at] && !SW_PUSH(state->problem->pool, &draft->added_edges, edge)) {
                return false;
            }
        }
    }
    return true;
}

static sw_status order_reuse(reuse *state, sw_draft *draft) {
    const sw_planning *problem = state->problem;
    if (!SW_NEW(&state->pool, state->positions, problem->dag.count) ||
        !SW_NEW(&state->pool, state->task_at, problem->dag.count) || !find_handovers(state, draft->offsets)) {
        return sw_fail_memory(problem->error);
    }
    for (uint32_t position = 0; position < problem->dag.count; position++) {
        uint32_t task = draft->order[position];
        state->positions[task] = position;
        state->task_at[state->lifetimes->times[task]] = task;
    }
    SW_TRY(link_handovers(state));
    SW_TRY(link_overwrites(state));
    return keep_needed_edges(state, draft) ? SW_OK : sw_fail_memory(problem->error);
}

sw_status sw_order_reuse(const sw_planning *problem, sw_draft *draft) {
    reuse state = {problem, &draft->lifetimes, sw_pool_make(&problem->pool->allocator)};
    state.edge_limit = EDGES_ALWAYS_ALLOWED + (size_t)EDGES_PER_USE * sw_lists_total(&problem->users);
    state.edge_limit = SW_MIN(state.edge_limit, SW_MAX_EDGES);
    sw_status status = order_reuse(&state, draft);
    sw_pool_release(&state.pool);
    return status;
}
