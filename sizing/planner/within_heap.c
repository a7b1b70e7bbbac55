/* Searches for the shallowest draft that one packed order gives within a limit on the heap.
 *
 * More room nearly always gives a shallower draft, but the result must never be deeper for a larger limit. So the
 * capacities that are tried do not depend on the limit; it only says which results may be taken.
 * - A ladder of capacities is tried in full up to the limit, so a larger limit sees all that a smaller one saw.
 * - The step that holds the limit is bisected. There a result is passed over if it is shallower than the one that the
 *   capacity above it gets, since that capacity's search will not see it. */
#include "base/checked.h"
#include "base/error.h"
#include "sizing/planner/planner.h"

enum {
    MOST_RUNGS = 10,    /* unless each doubles the one below */
    RUNG_ROOM = 72,     /* more than the doublings of 64 bits */
    FINEST_GROWTH = 4,  /* a rung lies at least a 16th above the one below */
    CLOSE_ENOUGH = 100, /* the bisection stops when it could win no more than this part of the depth */
    PACKING_TRIES = 3
};

typedef struct search {
    const sw_draft *packing;
    sw_effort effort;
    uint64_t unit; /* capacities lie whole units above the packing's heap */
    uint64_t top;
    unsigned growth;
    uint64_t rungs[RUNG_ROOM]; /* those within the limit */
    uint32_t rung_count;
    sw_draft *best;
} search;

static uint64_t common_size(const sw_liveness *lifetimes) {
    uint64_t unit = 0;
    for (uint32_t s = 0; s < lifetimes->storage_count; s++) {
        for (uint64_t other = lifetimes->storages[s].bytes; other != 0;) {
            uint64_t rest = unit % other;
            unit = other;
            other = rest;
        }
    }
    return SW_MAX(unit, 1);
}

/* Above the peak of the levels, balanced mode's draft is as shallow as any. The margin is for its packing. */
static bool find_top(search *state) {
    const sw_planning *problem = state->packing->problem;
    sw_draft draft;
    bool ok = sw_draft_init(problem, &draft);
    if (ok) {
        sw_choose_levels(problem, &draft.lifetimes, draft.times);
        sw_lifetimes_measure(problem, draft.times, &draft.lifetimes);
        uint64_t peak = SW_MAX(draft.lifetimes.peak, state->packing->heap_bytes);
        state->top = peak + SW_MIN(peak / 4, UINT64_MAX - peak);
    }
    sw_draft_release(&draft);
    return ok;
}

/* Bytes times levels that the values take in any plan, or less. */
static uint64_t least_area(const sw_planning *problem) {
    uint64_t area = 0;
    for (uint32_t value = 0; value < problem->value_count; value++) {
        bool two_levels = sw_row(&problem->users, value).count > sw_row(&problem->firsts, value).count;
        for (int levels = 1 + two_levels; levels > 0 && !problem->values[value].pinned; levels--) {
            area += SW_MIN(problem->values[value].bytes, UINT64_MAX - area);
        }
    }
    for (size_t i = 0; i < problem->overwrites.count; i++) {
        area -= SW_MIN(problem->values[problem->overwrites.items[i].output].bytes, area);
    }
    return area;
}

/* The capacity itself, if it is the last rung. */
static uint64_t next_rung(const search *state, uint64_t capacity) {
    uint64_t units = SW_MAX((capacity >> state->growth) / state->unit, 1);
    return capacity + SW_MIN(units, (state->top - capacity) / state->unit) * state->unit;
}

static uint32_t list_rungs(search *state, uint64_t limit) {
    uint32_t count = 0;
    for (uint64_t rung = state->packing->heap_bytes, below = 0; rung > below && rung <= limit && count < RUNG_ROOM;
         count++) {
        state->rungs[count] = rung;
        below = rung;
        rung = next_rung(state, rung);
    }
    return count;
}

/* Packs throttled levels, and throttles them further when the packing passes the capacity: by half as much again, and
 * by at least a 128th, then a 16th. `*levels` stays no draft
 * if none fits, or if they would be no shallower than `rival`. */
static sw_status pack_levels(const search *state, uint64_t capacity, uint32_t rival, sw_draft *levels) {
    uint64_t least = state->packing->lifetimes.peak;
    uint64_t load = capacity;
    for (int tries = 0; tries < PACKING_TRIES && least <= load && capacity <= SW_MOST_THROTTLED; tries++) {
        if (!sw_throttle(state->packing, load, levels)) {
            return sw_fail_memory(state->packing->problem->error);
        }
        if (levels->depth >= rival) {
            break;
        }
        SW_TRY(sw_draft_pack(levels, state->effort));
        if (levels->heap_bytes <= capacity) {
            return SW_OK;
        }
        uint64_t excess = SW_MIN(levels->heap_bytes - capacity, capacity);
        load = SW_MIN(load, levels->lower_bound);
        load -= SW_MIN(load, SW_MAX(excess + excess / 2, capacity / (tries == 0 ? 128 : 16)));
        sw_draft_release(levels);
    }
    sw_draft_release(levels);
    return SW_OK;
}

/* The better of two ways: a spread loses room to fragmentation, and a throttle to what the packer cannot reach. */
static sw_status draft_within(const search *state, uint64_t capacity, sw_draft *draft) {
    sw_error *error = state->packing->problem->error;
    if (!sw_spread(state->packing, capacity, draft)) {
        return sw_fail_memory(error);
    }
    sw_draft levels = {0};
    sw_draft spread = {0};
    sw_status status = pack_levels(state, capacity, draft->depth, &levels);
    if (status == SW_OK && levels.problem != NULL) {
        sw_draft_time_by_order(&levels);
        status = sw_spread(&levels, capacity, &spread) ? SW_OK : sw_fail_memory(error);
        if (status == SW_OK && sw_is_shallower(&spread, draft)) {
            sw_draft_replace(draft, &spread);
        }
    }
    sw_draft_release(&levels);
    sw_draft_release(&spread);
    return status;
}

/* Gives the depth at a capacity, and keeps the draft if it is the shallowest so far and no shallower than `floor`. */
static sw_status try_capacity(search *state, uint64_t capacity, uint32_t floor, uint32_t *out_depth) {
    sw_draft draft = {0};
    sw_status status = draft_within(state, capacity, &draft);
    *out_depth = draft.depth;
    if (status == SW_OK && draft.depth >= floor && sw_is_shallower(&draft, state->best)) {
        sw_draft_replace(state->best, &draft);
    }
    sw_draft_release(&draft);
    return status;
}

/* `low` is the highest rung within the limit. */
static sw_status bisect(search *state, uint64_t low, uint64_t limit) {
    const sw_draft *best = state->best;
    uint64_t high = next_rung(state, low);
    uint32_t floor = best->depth; /* no limit of `high` or more gets a deeper draft */
    if (high - low > state->unit && limit - low >= state->unit && best->depth > best->problem->dag.depth) {
        SW_TRY(try_capacity(state, high, SW_NONE, &floor));
    }
    while (high - low > state->unit && limit - low >= state->unit && floor + best->depth / CLOSE_ENOUGH < best->depth) {
        uint64_t middle = low + (high - low) / state->unit / 2 * state->unit;
        uint32_t depth;
        SW_TRY(try_capacity(state, middle, middle <= limit ? floor : SW_NONE, &depth));
        if (middle <= limit) {
            low = middle;
        } else {
            high = middle;
            floor = depth >= floor ? depth : best->depth;
        }
    }
    return SW_OK;
}

static bool build_ladder(search *state, uint64_t limit) {
    state->unit = common_size(&state->packing->lifetimes);
    if (!find_top(state)) {
        return false;
    }
    state->growth = FINEST_GROWTH;
    while (list_rungs(state, UINT64_MAX) > MOST_RUNGS && state->growth > 0) {
        state->growth--;
    }
    state->rung_count = list_rungs(state, limit);
    return true;
}

sw_status sw_search_within(const sw_draft *packing, sw_effort effort, uint64_t limit, sw_draft *best) {
    const sw_planning *problem = packing->problem;
    search state = {packing, effort, .best = best};
    if (!build_ladder(&state, limit) || !sw_spread(packing, packing->heap_bytes, best)) {
        return sw_fail_memory(problem->error);
    }
    uint64_t area = least_area(problem);
    for (uint32_t rung = state.rung_count, depth;
         rung-- > 0 && SW_MAX(area / state.rungs[rung], problem->dag.depth) < best->depth;) {
        SW_TRY(try_capacity(&state, state.rungs[rung], 0, &depth));
    }
    return state.rung_count > 0 ? bisect(&state, state.rungs[state.rung_count - 1], limit) : SW_OK;
}

sw_status sw_sample_ladder(const sw_draft *packing, uint64_t limit, sw_depth_samples *samples) {
    const sw_planning *problem = packing->problem;
    search state = {packing, SW_EFFORT_FAST};
    sw_status status = build_ladder(&state, limit) ? SW_OK : sw_fail_memory(problem->error);
    for (uint32_t rung = 0; status == SW_OK && rung < state.rung_count; rung++) {
        sw_draft draft = {0};
        status = draft_within(&state, state.rungs[rung], &draft);
        if (status == SW_OK && !SW_PUSH(problem->pool, samples, (sw_keyed){state.rungs[rung], draft.depth})) {
            status = sw_fail_memory(problem->error);
        }
        sw_draft_release(&draft);
    }
    return status;
}
