/* By Dilworth's theorem, the heaviest antichain weighs all the bytes less the most that can be handed on: a maximum
 * flow in which each storage gives its bytes to later ones, and takes as many from earlier ones. */
#include "base/checked.h"
#include "sizing/planner/relation.h"

typedef struct gift {
    uint32_t giver;
    uint32_t taker;
    uint32_t next; /* of the same giver */
    uint64_t bytes;
} gift;

typedef struct flow {
    sw_pool *pool;
    const sw_relation *relation;
    uint64_t *ungiven;   /* bytes, for each storage */
    uint64_t *can_give;  /* bits: those with bytes ungiven */
    uint64_t *hopeful;   /* bits: givers through which a search may still succeed */
    uint64_t *unvisited; /* bits */
    uint32_t *first_gifts;
    SW_VECTOR(gift) gifts;
    /* The search tree, by giver and by taker. */
    uint32_t *asked_by;
    uint32_t *giving_up;
    uint32_t *searches; /* the latest that visited each taker */
    uint32_t search;
    uint32_t *queue;
    uint64_t steps;
} flow;

/* The latest giver with bytes left that is ordered before `taker`: the one that the fewest others could use. */
static uint32_t find_spare_giver(flow *state, uint32_t taker) {
    const uint64_t *row = sw_relation_row(state->relation, taker);
    for (uint32_t word = taker / 64 + 1; word-- > 0; state->steps++) {
        uint64_t givers = row[word] & state->can_give[word];
        if (givers != 0) {
            return word * 64 + 63 - (uint32_t)__builtin_clzll(givers);
        }
    }
    return SW_NONE;
}

/* Queues the takers that could give up what they have from `giver`, if they found bytes elsewhere. */
static uint32_t queue_takers(flow *state, uint32_t giver, uint32_t queued) {
    for (uint32_t at = state->first_gifts[giver]; at != SW_NONE; at = state->gifts.items[at].next, state->steps++) {
        const gift *given = &state->gifts.items[at];
        if (given->bytes > 0 && state->searches[given->taker] != state->search) {
            state->searches[given->taker] = state->search;
            state->giving_up[given->taker] = at;
            state->queue[queued++] = given->taker;
        }
    }
    return queued;
}

/* A giver with spare bytes at the end of an alternating path from `root`, or SW_NONE. */
static uint32_t find_path(flow *state, uint32_t root) {
    size_t row_bytes = state->relation->row_words * sizeof(uint64_t);
    memcpy(state->unvisited, state->hopeful, row_bytes);
    state->searches[root] = ++state->search;
    state->queue[0] = root;
    for (uint32_t done = 0, queued = 1; done < queued; done++) {
        uint32_t taker = state->queue[done];
        uint32_t spare = find_spare_giver(state, taker);
        if (spare != SW_NONE) {
            state->asked_by[spare] = taker;
            return spare;
        }
        const uint64_t *row = sw_relation_row(state->relation, taker);
        for (uint32_t word = 0; word <= taker / 64; word++) {
            for (uint64_t givers = row[word] & state->unvisited[word]; givers != 0; givers &= givers - 1) {
                uint32_t giver = word * 64 + (uint32_t)__builtin_ctzll(givers);
                state->asked_by[giver] = taker;
                queued = queue_takers(state, giver, queued);
            }
            state->unvisited[word] &= ~row[word];
        }
    }
    memcpy(state->hopeful, state->unvisited, row_bytes);
    return SW_NONE;
}

static bool give(flow *state, uint32_t giver, uint32_t taker, uint64_t bytes) {
    for (uint32_t at = state->first_gifts[giver]; at != SW_NONE; at = state->gifts.items[at].next, state->steps++) {
        if (state->gifts.items[at].taker == taker) {
            state->gifts.items[at].bytes += bytes;
            return true;
        }
    }
    gift made = {giver, taker, state->first_gifts[giver], bytes};
    state->first_gifts[giver] = (uint32_t)state->gifts.count;
    return SW_PUSH(state->pool, &state->gifts, made);
}

/* Moves as much as it can along the path, and lowers `*wanted` by that. */
static bool augment(flow *state, uint32_t root, uint32_t spare, uint64_t *wanted) {
    uint64_t bytes = SW_MIN(*wanted, state->ungiven[spare]);
    for (uint32_t taker = state->asked_by[spare]; taker != root;) {
        const gift *undone = &state->gifts.items[state->giving_up[taker]];
        bytes = SW_MIN(bytes, undone->bytes);
        taker = state->asked_by[undone->giver];
    }
    *wanted -= bytes;
    state->ungiven[spare] -= bytes;
    state->can_give[spare / 64] &= state->ungiven[spare] == 0 ? ~(1ULL << spare % 64) : UINT64_MAX;
    for (uint32_t giver = spare;;) {
        uint32_t taker = state->asked_by[giver];
        if (!give(state, giver, taker, bytes)) {
            return false;
        }
        if (taker == root) {
            return true;
        }
        gift *undone = &state->gifts.items[state->giving_up[taker]];
        undone->bytes -= bytes;
        giver = undone->giver;
    }
}

bool sw_heaviest_antichain(sw_pool *pool, const sw_relation *relation, uint64_t steps, uint64_t *out_bytes) {
    uint32_t count = relation->count;
    flow state = {pool, relation};
    if (!SW_NEW(pool, state.ungiven, count) || !SW_NEW(pool, state.can_give, relation->row_words) ||
        !SW_NEW(pool, state.hopeful, relation->row_words) || !SW_NEW(pool, state.unvisited, relation->row_words) ||
        !SW_NEW(pool, state.first_gifts, count) || !SW_NEW(pool, state.asked_by, count) ||
        !SW_NEW(pool, state.giving_up, count) || !SW_NEW(pool, state.searches, count) ||
        !SW_NEW(pool, state.queue, count) || !SW_NEW(pool, state.gifts.items, count)) {
        return false;
    }
    state.gifts.capacity = count;
    /* The sum so far is exact for the storages so far, so it is a bound even when the steps run out. */
    uint64_t heaviest = 0;
    for (uint32_t taker = 0; taker < count; taker++) {
        uint64_t wanted = relation->exact_bytes[taker];
        for (uint32_t spare; wanted > 0 && state.steps <= steps && (spare = find_path(&state, taker)) != SW_NONE;) {
            if (!augment(&state, taker, spare, &wanted)) {
                return false;
            }
        }
        if (state.steps > steps) {
            break;
        }
        heaviest += wanted;
        state.first_gifts[taker] = SW_NONE;
        state.ungiven[taker] = relation->exact_bytes[taker];
        state.hopeful[taker / 64] |= (uint64_t)(state.ungiven[taker] > 0) << taker % 64;
        state.can_give[taker / 64] |= (uint64_t)(state.ungiven[taker] > 0) << taker % 64;
    }
    *out_bytes = heaviest;
    return true;
}
