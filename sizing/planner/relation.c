#include "sizing/planner/relation.h"

#include "base/checked.h"

enum { LANES = 64, LOOK_BACK_TASKS = 8192 };

/* One sweep follows one last user of each of 64 storages through a window of the sequence. */
typedef struct sweep {
    const sw_planning *problem;
    sw_sequence sequence;
    const sw_storage *storages;
    uint32_t carried;
    sw_relation *relation;
    sw_interval window;
    uint64_t *at_or_after; /* for each position in the window, the lanes whose user is this task or precedes it */
    uint64_t *after;
} sweep;

static sw_list lasts_of(const sweep *state, uint32_t storage) {
    return sw_row(&state->problem->lasts, state->storages[storage].last);
}

static void follow_round(sweep *state, uint32_t first_storage, uint64_t lanes, uint32_t round) {
    const uint32_t *positions = state->sequence.positions;
    uint32_t base = state->window.first;
    uint32_t start = state->window.end;
    memset(state->at_or_after, 0, (start - base) * sizeof *state->at_or_after);
    memset(state->after, 0, (start - base) * sizeof *state->after);
    for (uint64_t rest = lanes; rest != 0; rest &= rest - 1) {
        uint32_t lane = (uint32_t)__builtin_ctzll(rest);
        uint32_t position = positions[lasts_of(state, first_storage + lane).items[round]];
        if (base <= position && position < state->window.end) {
            state->at_or_after[position - base] |= 1ULL << lane;
            start = SW_MIN(start, position);
        }
    }
    for (uint32_t position = start; position < state->window.end; position++) {
        uint64_t reached = 0;
        SW_EACH (earlier, sw_row(&state->problem->dag.predecessors, state->sequence.order[position])) {
            reached |= positions[earlier] >= start ? state->at_or_after[positions[earlier] - base] : 0;
        }
        state->after[position - base] = reached;
        state->at_or_after[position - base] |= reached;
    }
    for (uint32_t later = SW_MAX(first_storage, state->carried); later < state->relation->count; later++) {
        uint64_t *word = &sw_relation_row(state->relation, later)[first_storage / LANES];
        SW_EACH (task, sw_row(&state->problem->firsts, state->storages[later].first)) {
            *word &= ~lanes | state->after[positions[task] - base];
        }
    }
}

static void relate_group(sweep *state, uint32_t first_storage, uint64_t most_rounds, const sw_interval *ticks) {
    sw_relation *relation = state->relation;
    uint32_t lane_count = SW_MIN(relation->count - first_storage, LANES);
    uint32_t first_row = SW_MAX(first_storage, state->carried);
    uint64_t lanes = 0;
    uint64_t inexact = 0;
    for (uint32_t lane = 0, s = first_storage; lane < lane_count; lane++, s++) {
        bool followed = lasts_of(state, s).count <= most_rounds;
        relation->exact_bytes[s] = followed && s >= state->carried ? state->storages[s].bytes : 0;
        lanes |= (uint64_t)followed << lane;
        inexact |= (uint64_t)(relation->exact_bytes[s] == 0) << lane;
    }
    for (uint32_t later = first_row; later < relation->count; later++) {
        sw_relation_row(relation, later)[first_storage / LANES] = lanes;
    }
    for (uint32_t round = 0; lanes != 0; round++) {
        follow_round(state, first_storage, lanes, round);
        for (uint32_t lane = 0; lane < lane_count; lane++) {
            lanes &= lasts_of(state, first_storage + lane).count == round + 1 ? ~(1ULL << lane) : UINT64_MAX;
        }
    }
    /* What the sweep may have missed, the spine may still prove. */
    for (uint32_t later = first_row; inexact != 0 && later < relation->count; later++) {
        uint64_t *word = &sw_relation_row(relation, later)[first_storage / LANES];
        for (uint64_t rest = inexact & ~*word; rest != 0; rest &= rest - 1) {
            *word |=
                ticks[first_storage + (uint32_t)__builtin_ctzll(rest)].end <= ticks[later].first ? rest & -rest : 0;
        }
    }
}

bool sw_relate_storages(sw_pool *pool, const sw_planning *problem, sw_sequence sequence, const sw_storage *storages,
                        uint32_t count, uint32_t carried, uint64_t steps, sw_relation *out_relation) {
    sw_relation relation = {count, (count + LANES - 1) / LANES};
    sweep state = {problem, sequence, storages, carried, &relation, {SW_NONE, 0}};
    sw_interval *ticks;
    if (!SW_NEW(pool, relation.bits, (size_t)relation.row_words * relation.row_words * LANES) ||
        !SW_NEW(pool, relation.exact_bytes, count) || !SW_NEW(pool, ticks, count)) {
        return false;
    }
    uint64_t round_steps = 1;
    for (uint32_t s = 0; s < count; s++) {
        ticks[s] = sw_storage_ticks(problem, &storages[s]);
        SW_EACH (task, s >= carried ? sw_row(&problem->firsts, storages[s].first) : (sw_list){0}) {
            state.window.first = SW_MIN(state.window.first, sequence.positions[task]);
            state.window.end = SW_MAX(state.window.end, sequence.positions[task] + 1);
            round_steps++;
        }
    }
    state.window.first -= carried > 0 ? SW_MIN(state.window.first, LOOK_BACK_TASKS) : 0;
    uint32_t length = sw_interval_length(state.window);
    round_steps += length + (uint64_t)length * sw_lists_total(&problem->dag.predecessors) / problem->dag.count;
    if (!SW_NEW(pool, state.at_or_after, length) || !SW_NEW(pool, state.after, length)) {
        return false;
    }
    for (uint32_t first = 0; first < count; first += LANES) {
        relate_group(&state, first, steps / round_steps / relation.row_words, ticks);
    }
    *out_relation = relation;
    return true;
}
