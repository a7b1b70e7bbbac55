/* Gives tasks levels at which the live bytes stay within a capacity. It takes them in an order whose own peak is within
 * it, and puts each at the lowest level from which its new storages fit for good. A storage counts until its last user
 * has a level. So after the highest level so far the load is that of the order, and there the next task always fits.
 *
 * Unlike a spread, this knows no addresses. It loses nothing to fragmentation, and leaves that to the packer. */
#include "base/checked.h"
#include "sizing/planner/planner.h"

/* A node of a binary tree over the levels, whose leaves hold the change in live bytes at one level. */
typedef struct load_span {
    int64_t change;
    int64_t peak; /* the highest sum of the span's first changes */
} load_span;

typedef struct throttle {
    const sw_draft *packing;
    int64_t capacity;
    bool backward;
    load_span *tree;
    size_t leaf_count;
    uint32_t *storage_of; /* these are for each value */
    uint32_t *users_left;
    uint32_t *starts; /* no user runs below this level */
    uint32_t *value_ends;
    uint32_t *ends; /* for each node, the level after its own */
    uint32_t depth;
} throttle;

static void change_load(throttle *state, uint32_t level, int64_t bytes) {
    load_span *tree = state->tree;
    size_t at = state->leaf_count + level;
    tree[at].peak = tree[at].change += bytes;
    while ((at /= 2) > 0) {
        load_span low = tree[2 * at];
        load_span high = tree[2 * at + 1];
        tree[at] = (load_span){low.change + high.change, SW_MAX(low.peak, low.change + high.peak)};
    }
}

/* The level after the last at which more than `most` bytes are live. */
static uint32_t first_level_within(const throttle *state, int64_t most) {
    const load_span *tree = state->tree;
    if (tree[1].peak <= most) {
        return 0;
    }
    size_t at = 1;
    while (at < state->leaf_count) {
        at *= 2;
        if (tree[at].change + tree[at + 1].peak > most) {
            most -= tree[at++].change;
        }
    }
    return (uint32_t)(at - state->leaf_count) + 1;
}

/* The value of the same storage that the pass meets before this one, or after it; SW_NONE if there is none. */
static uint32_t neighbour(const throttle *state, uint32_t value, bool before) {
    const sw_life *life = &state->packing->lifetimes.lives[value];
    if (before == state->backward) {
        return life->heir;
    }
    return life->overwrite != SW_NONE ? state->packing->problem->overwrites.items[life->overwrite].input : SW_NONE;
}

static int64_t storage_bytes(const throttle *state, uint32_t value) {
    return (int64_t)state->packing->lifetimes.storages[state->storage_of[value]].bytes;
}

static void place_node(throttle *state, uint32_t node) {
    const sw_planning *problem = state->packing->problem;
    const sw_dag *dag = &problem->dag;
    sw_list values = sw_row(&problem->used, node);
    uint32_t level = 0;
    int64_t new_bytes = 0;
    SW_EACH (earlier, sw_row(state->backward ? &dag->successors : &dag->predecessors, node)) {
        level = SW_MAX(level, state->ends[earlier]);
    }
    SW_EACH (value, values) {
        uint32_t giver = neighbour(state, value, true);
        bool is_new = state->value_ends[value] == 0;
        level = SW_MAX(level, is_new && giver != SW_NONE ? state->value_ends[giver] : state->starts[value]);
        new_bytes += is_new && giver == SW_NONE ? storage_bytes(state, value) : 0;
    }
    if (new_bytes > 0) {
        /* Pins that share bytes can put the order's own load above the capacity. */
        uint32_t fitting = first_level_within(state, state->capacity - new_bytes);
        level = SW_MAX(level, SW_MIN(fitting, state->depth));
        change_load(state, level, new_bytes);
    }
    uint32_t end = state->ends[node] = level + sw_dag_height(dag, node);
    state->depth = SW_MAX(state->depth, end);
    SW_EACH (value, values) {
        if (state->value_ends[value] == 0) {
            state->starts[value] = neighbour(state, value, true) != SW_NONE ? end : level;
        }
        state->value_ends[value] = SW_MAX(state->value_ends[value], end);
        if (--state->users_left[value] == 0 && neighbour(state, value, false) == SW_NONE) {
            change_load(state, state->value_ends[value], -storage_bytes(state, value));
        }
    }
}

static bool place_nodes(throttle *state, sw_pool *pool) {
    const sw_planning *problem = state->packing->problem;
    const sw_liveness *lifetimes = &state->packing->lifetimes;
    uint32_t count = problem->dag.count;
    for (state->leaf_count = 1; state->leaf_count <= count;) {
        state->leaf_count *= 2;
    }
    if (!SW_NEW(pool, state->tree, 2 * state->leaf_count) || !SW_NEW(pool, state->ends, count) ||
        !SW_NEW(pool, state->storage_of, problem->value_count) || !SW_NEW(pool, state->starts, problem->value_count) ||
        !SW_NEW(pool, state->users_left, problem->value_count) ||
        !SW_NEW(pool, state->value_ends, problem->value_count)) {
        return false;
    }
    for (uint32_t s = 0; s < lifetimes->storage_count; s++) {
        for (uint32_t value = lifetimes->storages[s].first; value != SW_NONE; value = lifetimes->lives[value].heir) {
            state->storage_of[value] = s;
            state->users_left[value] = sw_row(&problem->users, value).count;
        }
    }
    for (uint32_t done = 0; done < count; done++) {
        place_node(state, state->packing->order[state->backward ? count - 1 - done : done]);
    }
    return true;
}

bool sw_throttle(const sw_draft *packing, uint64_t capacity, sw_draft *out_draft) {
    const sw_dag *dag = &packing->problem->dag;
    bool ok = sw_draft_init(packing->problem, out_draft);
    out_draft->depth = SW_NONE;
    for (int backward = 1; ok && backward >= 0; backward--) {
        sw_pool pool = sw_pool_make(&packing->pool.allocator);
        throttle state = {packing, (int64_t)capacity, backward};
        ok = place_nodes(&state, &pool);
        for (uint32_t node = 0; ok && state.depth < out_draft->depth && node < dag->count; node++) {
            uint32_t end = state.ends[node];
            out_draft->times[node] = backward ? state.depth - end : end - sw_dag_height(dag, node);
        }
        out_draft->depth = SW_MIN(out_draft->depth, state.depth);
        sw_pool_release(&pool);
    }
    return ok && sw_draft_follow_times(out_draft);
}
