/* Spreads a packing over the heap's spare room, so that fewer tasks wait for bytes. A sweep follows the order, gives
 * each task the earliest level that its predecessors and its bytes allow, and moves each new storage to where it waits
 * least. The order stays valid, and the highest level is the depth that the reuse edges will give.
 *
 * A sweep may also run backward. That starts every task as late as it can, which suits values that wait for a reader.
 */
#include "base/checked.h"
#include "base/error.h"
#include "sizing/planner/address_map.h"
#include "sizing/planner/planner.h"

/* For the search for a spot. Eight times as many gain nothing on the corpus, and neither do more sweeps. */
enum { STEPS_PER_VALUE = 128 };

/* A large graph is taken to have no spare room if the first sweep moves no more than one value in FEW_MOVES. */
enum { MANY_VALUES = 4096, FEW_MOVES = 256 };

/* One value, as the sweep meets it. */
typedef struct use {
    uint32_t users_left;
    uint32_t tenant;
    uint32_t giver;   /* the value from which it takes its bytes in place, or SW_NONE */
    uint32_t taker;   /* the reverse */
    uint32_t segment; /* SW_NONE until it has a place */
    uint32_t start;   /* no user runs below this level */
    uint32_t end;     /* or, of those so far, at or above this one */
    uint64_t offset;
} use;

typedef struct sweep_options {
    uint64_t capacity;
    bool moves;
    bool backward;
} sweep_options;

typedef struct sweep {
    const sw_planning *problem;
    const sw_draft *draft;
    sweep_options options;
    use *uses;
    sw_tenant *tenants;
    uint32_t *ends; /* for each node, the level after its own */
    sw_address_map map;
    uint32_t depth;
    uint32_t moved; /* storages */
    bool has_split;
} sweep;

static uint32_t node_at(const sweep *state, uint32_t time) {
    return state->draft->order[state->options.backward ? state->problem->dag.count - 1 - time : time];
}

static sw_interval times_of(const sweep *state, uint32_t lower, uint32_t upper) {
    uint32_t count = state->problem->dag.count;
    return state->options.backward ? (sw_interval){count - upper, count - lower} : (sw_interval){lower, upper};
}

/* Links the values of each storage in the sweep's direction. Each one's `tenant` is for now its storage. */
static void link_values(sweep *state) {
    const sw_liveness *lifetimes = &state->draft->lifetimes;
    bool backward = state->options.backward;
    for (uint32_t s = 0; s < lifetimes->storage_count; s++) {
        uint32_t before = SW_NONE;
        for (uint32_t value = lifetimes->storages[s].first; value != SW_NONE; value = lifetimes->lives[value].heir) {
            uint32_t after = lifetimes->lives[value].heir;
            state->uses[value] = (use){.users_left = sw_row(&state->problem->users, value).count,
                                       .tenant = s,
                                       .giver = backward ? after : before,
                                       .taker = backward ? before : after,
                                       .segment = SW_NONE};
            before = value;
        }
    }
}

/* In the order in which the sweep will meet them. */
static void list_tenants(sweep *state) {
    const sw_planning *problem = state->problem;
    const sw_liveness *lifetimes = &state->draft->lifetimes;
    for (uint32_t time = 0, count = 0; time < problem->dag.count; time++) {
        SW_EACH (value, sw_row(&problem->used, node_at(state, time))) {
            const sw_life *life = &lifetimes->lives[value];
            if (state->uses[value].giver == SW_NONE && times_of(state, life->lower, life->upper).first == time) {
                uint32_t s = state->uses[value].tenant;
                const sw_storage *storage = &lifetimes->storages[s];
                state->tenants[count] =
                    (sw_tenant){state->draft->offsets[s], storage->bytes, SW_MAX(storage->alignment, 1), time,
                                times_of(state, storage->lower, storage->upper).end};
                state->uses[value].tenant = count++;
            }
        }
    }
}

static bool may_move(const sweep *state, uint32_t value) {
    return state->options.moves && !state->problem->values[value].pinned;
}

/* Each of these returns the level at which the task can now start. */

static uint32_t settle(sweep *state, use *placed, sw_spot spot, const sw_tenant *tenant, uint32_t ready) {
    placed->segment = sw_occupy(&state->map, spot, tenant);
    placed->offset = spot.offset;
    placed->start = spot.level;
    return SW_MAX(ready, spot.level);
}

static uint32_t place_new(sweep *state, uint32_t value, uint32_t ready) {
    use *placed = &state->uses[value];
    const sw_tenant *tenant = &state->tenants[placed->tenant];
    sw_spot home = sw_arrive(&state->map, placed->tenant);
    state->map.steps += STEPS_PER_VALUE;
    sw_spot spot = home.level > ready && may_move(state, value) ? sw_find_spot(&state->map, tenant, ready, home) : home;
    state->moved += spot.level < home.level;
    return settle(state, placed, spot, tenant, ready);
}

/* Working in place makes the task wait for the other users of those bytes, so it may start sooner elsewhere. */
static uint32_t place_over_giver(sweep *state, uint32_t value, uint32_t time, uint32_t ready) {
    use *placed = &state->uses[value];
    use *giver = &state->uses[placed->giver];
    placed->tenant = giver->tenant;
    const sw_value *values = state->problem->values;
    sw_tenant rest = state->tenants[giver->tenant];
    /* Only a split between two values of the storage's full size leaves both parts as large as the sweep takes them. */
    if (giver->end > ready && values[value].bytes == rest.bytes && values[placed->giver].bytes == rest.bytes &&
        may_move(state, value)) {
        rest.birth = time;
        state->map.steps += STEPS_PER_VALUE;
        sw_spot spot = sw_find_spot(&state->map, &rest, ready, (sw_spot){.level = SW_NONE});
        if (spot.level < giver->end) {
            placed->giver = giver->taker = SW_NONE;
            state->has_split = true;
            return settle(state, placed, spot, &rest, ready);
        }
    }
    placed->segment = giver->segment;
    placed->offset = giver->offset;
    return SW_MAX(ready, giver->end);
}

static uint32_t start_node(sweep *state, uint32_t node, uint32_t time) {
    const sw_dag *dag = &state->problem->dag;
    sw_list values = sw_row(&state->problem->used, node);
    uint32_t level = 0;
    SW_EACH (earlier, sw_row(state->options.backward ? &dag->successors : &dag->predecessors, node)) {
        level = SW_MAX(level, state->ends[earlier]);
    }
    SW_EACH (value, values) {
        level = SW_MAX(level, state->uses[value].start);
    }
    /* New storages go first, since a task that waits for them anyway loses less by working in place. */
    SW_EACH (value, values) {
        if (state->uses[value].segment == SW_NONE && state->uses[value].giver == SW_NONE) {
            level = place_new(state, value, level);
        }
    }
    SW_EACH (value, values) {
        if (state->uses[value].segment == SW_NONE) {
            level = place_over_giver(state, value, time, level);
        }
    }
    return level;
}

static void end_node(sweep *state, uint32_t node, uint32_t time, uint32_t end) {
    state->ends[node] = end;
    state->depth = SW_MAX(state->depth, end);
    SW_EACH (value, sw_row(&state->problem->used, node)) {
        use *used = &state->uses[value];
        used->start = used->end == 0 && used->giver != SW_NONE ? end : used->start;
        used->end = SW_MAX(used->end, end);
        if (--used->users_left == 0 && used->taker == SW_NONE) {
            sw_vacate(&state->map, used->segment, state->tenants[used->tenant].bytes, time, used->end,
                      state->problem->values[value].pinned);
        }
    }
}

static bool run(sweep *state, sw_pool *pool) {
    const sw_planning *problem = state->problem;
    uint32_t count = state->draft->lifetimes.storage_count;
    state->depth = state->moved = 0;
    state->has_split = false;
    link_values(state);
    list_tenants(state);
    if (!sw_address_map_init(pool, &state->map, state->tenants, count, state->options.capacity, problem->value_count)) {
        return false;
    }
    for (uint32_t time = 0; time < problem->dag.count; time++) {
        uint32_t node = node_at(state, time);
        end_node(state, node, time, start_node(state, node, time) + sw_dag_height(&problem->dag, node));
    }
    return true;
}

static void split_storages(const sweep *state, sw_liveness *lifetimes) {
    sw_life *lives = lifetimes->lives;
    for (uint32_t value = 0; value < state->problem->value_count; value++) {
        const use *placed = &state->uses[value];
        if ((state->options.backward ? placed->giver : placed->taker) == SW_NONE && lives[value].heir != SW_NONE) {
            lives[lives[value].heir].overwrite = SW_NONE;
            lives[value].heir = SW_NONE;
        }
    }
    sw_gather_storages(state->problem, lifetimes);
}

static void write_draft(const sweep *state, sw_draft *out) {
    sw_draft_assign(out, state->draft);
    if (state->has_split) {
        split_storages(state, &out->lifetimes);
    }
    out->depth = state->depth;
    out->heap_bytes = state->problem->pinned_end;
    for (uint32_t s = 0; s < out->lifetimes.storage_count; s++) {
        out->offsets[s] = state->uses[out->lifetimes.storages[s].first].offset;
        out->heap_bytes = SW_MAX(out->heap_bytes, out->offsets[s] + out->lifetimes.storages[s].bytes);
    }
}

static bool is_worth_another_turn(const sweep *state) {
    uint32_t count = state->problem->value_count;
    if (!state->options.backward) {
        return state->moved > 0 || state->has_split;
    }
    return count <= MANY_VALUES || state->moved > count / FEW_MOVES;
}

/* Either direction wins on some graphs. Moves are greedy, so the packing as it is gets a turn too. */
static bool take_turns(sweep *state, uint64_t capacity, sw_draft *best) {
    const sweep_options turns[] = {{capacity, .moves = true, .backward = true}, {capacity, .moves = true}, {capacity}};
    const sw_planning *problem = state->problem;
    for (size_t turn = 0; turn < SW_COUNT_OF(turns) && best->depth > problem->dag.depth; turn++) {
        sw_pool pool = sw_pool_make(&best->pool.allocator);
        state->options = turns[turn];
        bool ok = run(state, &pool);
        sw_pool_release(&pool);
        if (!ok) {
            return false;
        }
        if (state->depth < best->depth) {
            write_draft(state, best);
        }
        if (!is_worth_another_turn(state)) {
            break;
        }
    }
    return true;
}

bool sw_spread(const sw_draft *packing, uint64_t capacity, sw_draft *out_draft) {
    const sw_planning *problem = packing->problem;
    if (!sw_draft_init(problem, out_draft)) {
        return false;
    }
    if (problem->dag.depth == problem->graph->info.task_count) {
        sw_draft_assign(out_draft, packing);
        out_draft->depth = problem->dag.depth;
        return true;
    }
    sw_pool pool = sw_pool_make(&packing->pool.allocator);
    sweep state = {problem, packing};
    out_draft->depth = SW_NONE;
    bool ok = SW_NEW(&pool, state.uses, problem->value_count) && SW_NEW(&pool, state.ends, problem->dag.count) &&
              SW_NEW(&pool, state.tenants, packing->lifetimes.storage_count) && take_turns(&state, capacity, out_draft);
    sw_pool_release(&pool);
    return ok;
}
