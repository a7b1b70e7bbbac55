/* Three proofs, cheapest first: a path through the longest chain, which settles nearly everything in a real graph; an
 * edge, or the longest path to a task, which serves side chains; and a backward search from 64 tasks at a time, which
 * is exact. */
#include "sizing/verify/precedence.h"

#include <string.h>

#include "base/checked.h"
#include "base/index_set.h"

enum { BATCH = 64, FEW = 16 };

typedef struct prover {
    sw_pool *pool;
    const sw_succession *given;
    uint32_t *meets; /* for each task, the earliest task of the chain at or after it, or SW_NONE */
    uint32_t *lefts; /* one more than the latest task of the chain at or before it, or 0 */
    /* Each task hangs from its deepest predecessor. It and all below it have the numbers [place, place + weight). */
    uint32_t *places;
    uint32_t *weights;
    /* The batch being searched. */
    uint32_t targets[BATCH];
    uint32_t target_occupants[BATCH];
    uint32_t target_count;
    uint64_t *needed; /* for each occupant, the targets that all its users must reach */
    SW_VECTOR(uint32_t) needing;
    uint64_t *reaches; /* for each task, the targets that it reaches */
    uint32_t *visited;
    sw_index_set frontier;
    sw_race race;
} prover;

static uint32_t last_of(sw_list list) {
    return list.items[list.count - 1];
}

static bool number_longest_paths(prover *state, const uint32_t *levels) {
    const sw_lists *predecessors = state->given->predecessors;
    uint32_t count = predecessors->row_count;
    if (!SW_NEW(state->pool, state->places, count) || !SW_NEW(state->pool, state->weights, count + 1)) {
        return false;
    }
    /* Until its turn in the second loop, a task's place names its parent; roots hang from `count`. */
    for (uint32_t task = count; task-- > 0;) {
        state->places[task] = count;
        SW_EACH (earlier, sw_row(predecessors, task)) {
            state->places[task] = levels[earlier] + 1 == levels[task] ? earlier : state->places[task];
        }
        state->weights[state->places[task]] += ++state->weights[task];
    }
    state->weights[count] = 0;
    for (uint32_t task = 0; task < count; task++) {
        uint32_t parent = state->places[task];
        state->places[task] = (parent < count ? state->places[parent] : 0) + state->weights[parent];
        state->weights[parent] += state->weights[task];
        state->weights[task] = 1;
    }
    return true;
}

static bool relate_to_longest_chain(prover *state) {
    const sw_lists *predecessors = state->given->predecessors;
    uint32_t count = predecessors->row_count;
    uint32_t *levels = state->visited;
    if (!SW_NEW(state->pool, state->meets, count) || !SW_NEW(state->pool, state->lefts, count)) {
        return false;
    }
    memset(state->meets, 0xff, count * sizeof *state->meets);
    uint32_t depth = sw_earliest_levels(predecessors, NULL, levels);
    for (uint32_t task = count, next = SW_NONE; task-- > 0 && depth > 0;) {
        if (levels[task] == depth - 1 && (next == SW_NONE || sw_list_holds(sw_row(predecessors, next), task))) {
            state->meets[task] = next = task;
            state->lefts[task] = task + 1;
            depth--;
        }
    }
    for (uint32_t task = 0; task < count; task++) {
        uint32_t mirrored = count - 1 - task;
        SW_EACH (earlier, sw_row(predecessors, task)) {
            state->lefts[task] = SW_MAX(state->lefts[task], state->lefts[earlier]);
        }
        SW_EACH (earlier, sw_row(predecessors, mirrored)) {
            state->meets[earlier] = SW_MIN(state->meets[earlier], state->meets[mirrored]);
        }
    }
    return number_longest_paths(state, levels);
}

static bool plainly_reaches(const prover *state, uint32_t from, uint32_t to) {
    return state->places[to] - state->places[from] < state->weights[from] ||
           sw_list_holds(sw_row(state->given->predecessors, to), from);
}

/* Whether an earlier user stands for this one: whatever reaches that, reaches this. */
static bool follows_a_user(const prover *state, sw_list users, uint32_t at) {
    return at > 0 && (plainly_reaches(state, users.items[0], users.items[at]) ||
                      plainly_reaches(state, users.items[at - 1], users.items[at]));
}

static bool plainly_ordered(const prover *state, sw_list before, sw_list after) {
    if (before.count > FEW || after.count > FEW) {
        return false;
    }
    for (uint32_t at = 0; at < after.count; at++) {
        if (follows_a_user(state, after, at)) {
            continue;
        }
        bool last_reaches = plainly_reaches(state, last_of(before), after.items[at]);
        SW_EACH (task, before) {
            if (!plainly_reaches(state, task, after.items[at]) &&
                !(last_reaches && plainly_reaches(state, task, last_of(before)))) {
                return false;
            }
        }
    }
    return true;
}

static uint32_t search_backward(prover *state, uint32_t earliest) {
    uint32_t task = 0;
    for (uint32_t bit = 0; bit < state->target_count; bit++) {
        state->reaches[state->targets[bit]] |= 1ULL << bit;
        sw_index_set_add(&state->frontier, state->targets[bit]);
        task = SW_MAX(task, state->targets[bit]);
    }
    uint32_t visited = 0;
    for (; task != SW_NONE; task = sw_index_set_previous(&state->frontier, task)) {
        sw_index_set_remove(&state->frontier, task);
        state->visited[visited++] = task;
        sw_list earlier = sw_row(state->given->predecessors, task);
        for (uint32_t at = earlier.count; at-- > 0 && earlier.items[at] >= earliest;) {
            state->reaches[earlier.items[at]] |= state->reaches[task];
            sw_index_set_add(&state->frontier, earlier.items[at]);
        }
    }
    return visited;
}

static void settle_batch(prover *state) {
    const sw_lists *users = state->given->users;
    if (state->needing.count == 0) {
        return;
    }
    uint32_t earliest = SW_NONE;
    for (size_t i = 0; i < state->needing.count; i++) {
        earliest = SW_MIN(earliest, sw_row(users, state->needing.items[i]).items[0]);
    }
    uint32_t visited = search_backward(state, earliest);
    for (size_t i = 0; i < state->needing.count; i++) {
        uint32_t occupant = state->needing.items[i];
        SW_EACH (task, sw_row(users, occupant)) {
            uint64_t missed = state->needed[occupant] & ~state->reaches[task];
            if (missed != 0) {
                int bit = __builtin_ctzll(missed);
                state->race = (sw_race){{occupant, state->target_occupants[bit]}, {task, state->targets[bit]}};
            }
        }
        state->needed[occupant] = 0;
    }
    while (visited > 0) {
        state->reaches[state->visited[--visited]] = 0;
    }
    state->needing.count = 0;
    state->target_count = 0;
}

static bool require_reach(prover *state, sw_list earlier_occupants, uint32_t first_bit) {
    uint64_t bits = (UINT64_MAX >> (BATCH - (state->target_count - first_bit))) << first_bit;
    SW_EACH (occupant, earlier_occupants) {
        if (state->needed[occupant] == 0 && !SW_PUSH(state->pool, &state->needing, occupant)) {
            return false;
        }
        state->needed[occupant] |= bits;
    }
    return true;
}

static bool queue_search(prover *state, sw_list earlier_occupants, uint32_t occupant) {
    sw_list users = sw_row(state->given->users, occupant);
    for (uint32_t at = 0; at < users.count;) {
        uint32_t first_bit = state->target_count;
        for (; at < users.count && state->target_count < BATCH; at++) {
            if (!follows_a_user(state, users, at)) {
                state->targets[state->target_count] = users.items[at];
                state->target_occupants[state->target_count++] = occupant;
            }
        }
        if (state->target_count > first_bit && !require_reach(state, earlier_occupants, first_bit)) {
            return false;
        }
        if (state->target_count == BATCH) {
            settle_batch(state);
        }
    }
    return true;
}

static bool prove_handovers(prover *state) {
    const sw_lists *users = state->given->users;
    const sw_handovers *handovers = state->given->handovers;
    uint32_t *meets; /* as for tasks, but holding for all of an occupant's users */
    uint32_t *lefts;
    uint32_t *unproved;
    if (!SW_NEW(state->pool, meets, users->row_count) || !SW_NEW(state->pool, lefts, users->row_count) ||
        !SW_NEW(state->pool, unproved, handovers->count)) {
        return false;
    }
    for (uint32_t occupant = 0; occupant < users->row_count; occupant++) {
        lefts[occupant] = SW_NONE;
        SW_EACH (task, sw_row(users, occupant)) {
            meets[occupant] = SW_MAX(meets[occupant], state->meets[task]);
            lefts[occupant] = SW_MIN(lefts[occupant], state->lefts[task]);
        }
    }
    for (size_t at = 0; at < handovers->count && state->race.tasks.from == SW_NONE;) {
        uint32_t occupant = handovers->items[at].to;
        uint32_t count = 0;
        for (; at < handovers->count && handovers->items[at].to == occupant; at++) {
            uint32_t earlier = handovers->items[at].from;
            if (meets[earlier] >= lefts[occupant] &&
                !plainly_ordered(state, sw_row(users, earlier), sw_row(users, occupant))) {
                unproved[count++] = earlier;
            }
        }
        if (count > 0 && !queue_search(state, (sw_list){unproved, count}, occupant)) {
            return false;
        }
    }
    settle_batch(state);
    return true;
}

bool sw_find_race(sw_pool *pool, const sw_succession *succession, sw_race *out_race) {
    uint32_t task_count = succession->predecessors->row_count;
    prover state = {.pool = pool, .given = succession, .race.tasks = {SW_NONE, SW_NONE}};
    if (!SW_NEW(pool, state.needed, succession->users->row_count) || !SW_NEW(pool, state.reaches, task_count) ||
        !SW_NEW(pool, state.visited, task_count) || !sw_index_set_init(pool, &state.frontier, task_count) ||
        !relate_to_longest_chain(&state) || !prove_handovers(&state)) {
        return false;
    }
    *out_race = state.race;
    return true;
}
