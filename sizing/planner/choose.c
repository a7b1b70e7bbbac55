/* Makes drafts in every way that the options allow, and keeps the best.
 *
 * A stronger option is never worse, because it only adds drafts: those of each weaker aliasing and each lower effort
 * are among its own, and no draft depends on another. A draft is left out only where a bound shows that it cannot win.
 *
 * Each mode tries the drafts of the one before it:
 * - parallel: offsets that need no edge;
 * - balanced: levels, and the declared order if a spread brings it to the graph's own depth;
 * - tight with reordering or a limit: any spread of the declared order, and orders with a lower peak.
 * Tight mode alone must keep the declared order, and so leaves out levels and other orders. Every mode also tries
 * partial overlap, and keeps such a draft if its edges suit the mode. */
#include "base/checked.h"
#include "base/error.h"
#include "sizing/planner/overlaps.h"
#include "sizing/planner/planner.h"

static const sw_effort efforts[] = {SW_EFFORT_FAST, SW_EFFORT_DEFAULT, SW_EFFORT_MAX};

typedef enum goal {
    SMALLEST,          /* and then the shallowest */
    SMALLEST_AT_DEPTH, /* of those at the graph's own depth */
    SHALLOWEST         /* and then the smallest */
} goal;

typedef struct contest {
    const sw_plan_options *options;
    goal aim;
    uint64_t limit;
    uint32_t effort_count; /* of the efforts up to the options' own */
    sw_draft *best;
    sw_depth_samples *samples; /* if set, packed orders add to these in place of competing */
    uint64_t bound;            /* the lowest that a round's drafts have had */
    bool hopeless;             /* a bound has ruled out the round's drafts, and holds for weaker aliasing too */
} contest;

typedef sw_status round_of(contest *state, const sw_planning *problem);

/* The largest heap with which a draft could still win. False if none could. */
static bool find_ceiling(const contest *state, uint64_t *out_ceiling) {
    const sw_draft *best = state->best;
    bool at_depth = best->problem != NULL && best->depth == best->problem->dag.depth;
    if (best->problem == NULL || (state->aim == SHALLOWEST && !at_depth)) {
        *out_ceiling = state->limit;
        return true;
    }
    *out_ceiling = best->heap_bytes - at_depth;
    return best->heap_bytes > 0 || !at_depth;
}

static bool could_win(const contest *state, const sw_planning *problem, uint64_t live_bytes) {
    uint64_t ceiling;
    return find_ceiling(state, &ceiling) && sw_least_heap(problem, live_bytes) <= ceiling;
}

static bool wins(const contest *state, const sw_draft *draft) {
    const sw_draft *best = state->best;
    if (draft->heap_bytes > state->limit ||
        (state->aim == SMALLEST_AT_DEPTH && draft->depth > draft->problem->dag.depth)) {
        return false;
    }
    if (best->problem == NULL) {
        return true;
    }
    return state->aim == SHALLOWEST || draft->heap_bytes == best->heap_bytes ? sw_is_shallower(draft, best)
                                                                             : draft->heap_bytes < best->heap_bytes;
}

/* Takes the draft, or releases it. Answers `status`. */
static sw_status offer(contest *state, sw_draft *draft, sw_status status) {
    if (status == SW_OK && draft->problem != NULL && wins(state, draft)) {
        sw_draft_replace(state->best, draft);
    }
    sw_draft_release(draft);
    return status;
}

static sw_status checked(const sw_planning *problem, bool allocated) {
    return allocated ? SW_OK : sw_fail_memory(problem->error);
}

static sw_status try_parallel(contest *state, const sw_planning *problem) {
    uint64_t ceiling;
    uint64_t bound = 0;
    if (!find_ceiling(state, &ceiling) || !could_win(state, problem, bound)) {
        return SW_OK;
    }
    SW_TRY(checked(problem, sw_concurrent_peak(problem, ceiling, &bound)));
    if (!could_win(state, problem, bound)) {
        state->hopeless = true;
        return SW_OK;
    }
    sw_planning *ordered = sw_keep_ordered_overwrites(problem);
    SW_TRY(checked(problem, ordered != NULL));
    for (uint32_t e = 0; e < state->effort_count && could_win(state, problem, bound); e++) {
        sw_draft draft;
        sw_status status = checked(problem, sw_draft_init(ordered, &draft) && sw_draft_follow_times(&draft));
        if (status == SW_OK && find_ceiling(state, &ceiling)) {
            draft.lower_bound = SW_MAX(draft.lower_bound, bound);
            status = sw_place_in_parallel(&draft, efforts[e], ceiling);
            bound = draft.lower_bound;
        }
        draft.depth = problem->dag.depth;
        draft.needs_no_edge = true;
        if (draft.heap_bytes == UINT64_MAX) {
            sw_draft_release(&draft);
        }
        SW_TRY(offer(state, &draft, status));
    }
    state->bound = SW_MIN(state->bound, bound);
    return SW_OK;
}

static bool time_by_levels(const sw_planning *problem, sw_effort effort, sw_draft *draft) {
    if (!sw_draft_init(problem, draft)) {
        return false;
    }
    sw_choose_levels(problem, &draft->lifetimes, draft->times);
    return sw_improve_levels(draft, effort) && sw_draft_follow_times(draft);
}

/* The highest effort goes first, as its levels have the lowest peak and most often rule out the others. */
static sw_status try_levels(contest *state, const sw_planning *problem) {
    sw_status status = SW_OK;
    for (uint32_t e = state->effort_count; status == SW_OK && e-- > 0 && could_win(state, problem, 0);) {
        sw_draft draft;
        status = checked(problem, time_by_levels(problem, efforts[e], &draft));
        if (status == SW_OK) {
            state->bound = SW_MIN(state->bound, draft.lower_bound);
            draft.depth = problem->dag.depth;
        }
        if (status == SW_OK && could_win(state, problem, draft.lower_bound)) {
            status = sw_draft_pack(&draft, efforts[e]);
        } else {
            sw_draft_release(&draft);
        }
        status = offer(state, &draft, status);
    }
    return status;
}

static sw_status offer_spreads(contest *state, const sw_draft *packing) {
    const sw_planning *problem = packing->problem;
    if (state->samples != NULL) {
        return sw_sample_ladder(packing, state->limit, state->samples);
    }
    sw_draft draft = {0};
    if (state->aim != SHALLOWEST) {
        return offer(state, &draft, checked(problem, sw_spread(packing, packing->heap_bytes, &draft)));
    }
    /* The search packs a few dozen times, so it does that at a lower effort. */
    for (uint32_t e = 0; e < SW_MAX(state->effort_count - 1, 1); e++) {
        SW_TRY(offer(state, &draft, sw_search_within(packing, efforts[e], state->limit, &draft)));
    }
    return SW_OK;
}

/* Packs an order under each effort in turn, until one reaches the bound. */
static sw_status try_order(contest *state, sw_draft *draft, uint32_t effort_count) {
    SW_TRY(checked(draft->problem, sw_draft_follow_times(draft)));
    uint64_t least = SW_MAX(draft->lower_bound, draft->problem->pinned_end);
    uint64_t smallest = UINT64_MAX;
    for (uint32_t e = 0; e < effort_count && (e == 0 || smallest > least); e++) {
        if (!could_win(state, draft->problem, draft->lower_bound)) {
            break;
        }
        SW_TRY(sw_draft_pack(draft, efforts[e]));
        if (draft->heap_bytes < smallest) {
            smallest = draft->heap_bytes;
            SW_TRY(offer_spreads(state, draft));
        }
    }
    return SW_OK;
}

static sw_status try_declared(contest *state, const sw_planning *problem) {
    sw_draft draft;
    sw_status status = checked(problem, sw_draft_init(problem, &draft));
    status = status == SW_OK ? try_order(state, &draft, state->effort_count) : status;
    state->bound = SW_MIN(state->bound, draft.lower_bound);
    state->hopeless = !could_win(state, problem, draft.lower_bound);
    sw_draft_release(&draft);
    return status;
}

/* An order counts only if its peak is below that of the declared order, and of each lower effort's. */
static sw_status try_reordered(contest *state, const sw_planning *problem) {
    sw_draft draft;
    sw_status status = checked(problem, sw_draft_init(problem, &draft) && sw_draft_follow_times(&draft));
    uint64_t lowest_peak = draft.lower_bound;
    for (uint32_t e = 0; status == SW_OK && e < state->effort_count && could_win(state, problem, 0); e++) {
        status = checked(problem, sw_choose_positions(problem, efforts[e], &draft.lifetimes, draft.times));
        if (status == SW_OK && draft.lifetimes.peak < lowest_peak) {
            lowest_peak = draft.lifetimes.peak;
            status = try_order(state, &draft, state->effort_count);
        }
    }
    sw_draft_release(&draft);
    return status;
}

/* Places one order with partial overlap, under each effort in turn. `timed` has its positions and lifetimes. */
static sw_status try_overlapped_order(contest *state, const sw_draft *timed) {
    const sw_planning *problem = timed->problem;
    uint64_t least = SW_MAX(timed->lifetimes.peak, problem->pinned_end);
    uint64_t heap = UINT64_MAX;
    for (uint32_t e = 0; e < state->effort_count && heap > least && could_win(state, problem, least); e++) {
        sw_draft draft;
        bool ok = sw_draft_init(problem, &draft);
        if (ok) {
            memcpy(draft.times, timed->times, problem->dag.count * sizeof *draft.times);
        }
        sw_status status = checked(problem, ok && sw_draft_follow_times(&draft));
        status = status == SW_OK ? sw_place_overlapping(&draft, efforts[e]) : status;
        heap = draft.heap_bytes;
        if (heap == UINT64_MAX || (state->options->mode == SW_MODE_PARALLEL && !draft.needs_no_edge)) {
            sw_draft_release(&draft);
        }
        SW_TRY(offer(state, &draft, status));
    }
    return SW_OK;
}

/* `problem` is NULL if nothing may overlap. */
static sw_status try_overlapped(contest *state, const sw_planning *problem, bool reorder) {
    if (problem == NULL) {
        return SW_OK;
    }
    sw_draft timed;
    sw_status status = checked(problem, sw_draft_init(problem, &timed) && sw_draft_follow_times(&timed));
    status = status == SW_OK ? try_overlapped_order(state, &timed) : status;
    uint64_t lowest_peak = timed.lower_bound;
    for (uint32_t e = 0; reorder && status == SW_OK && e < state->effort_count; e++) {
        status = checked(problem, sw_choose_positions(problem, efforts[e], &timed.lifetimes, timed.times));
        if (status == SW_OK && timed.lifetimes.peak < lowest_peak) {
            lowest_peak = timed.lifetimes.peak;
            status = try_overlapped_order(state, &timed);
        }
    }
    sw_draft_release(&timed);
    return status;
}

/* Runs a round on the problem and on each with weaker aliasing. */
static sw_status run(contest *state, sw_planning *problem, round_of *round) {
    state->bound = UINT64_MAX;
    state->hopeless = false;
    while (problem != NULL && could_win(state, problem, 0)) {
        SW_TRY(round(state, problem));
        if (state->hopeless) {
            break;
        }
        SW_TRY(checked(problem, sw_weaken_aliasing(problem, &problem)));
    }
    return SW_OK;
}

static sw_status find_smallest(contest *state, sw_planning *problem, bool reorder, uint64_t *out_bound) {
    sw_mode mode = state->options->mode;
    if (mode == SW_MODE_PARALLEL) {
        SW_TRY(run(state, problem, try_parallel));
        *out_bound = state->bound;
        return SW_OK;
    }
    if (state->aim == SMALLEST_AT_DEPTH) {
        SW_TRY(run(state, problem, try_levels));
        *out_bound = state->bound;
    }
    SW_TRY(run(state, problem, try_declared));
    *out_bound = state->aim == SMALLEST ? state->bound : *out_bound;
    if (reorder) {
        SW_TRY(run(state, problem, try_levels));
        SW_TRY(run(state, problem, try_reordered));
    }
    return run(state, problem, try_parallel);
}

/* The peak of the draft's order under the strongest aliasing. */
static sw_status bound_for_order(const sw_planning *problem, const sw_draft *best, uint64_t *out_bound) {
    sw_draft draft;
    bool ok = sw_draft_init(problem, &draft);
    for (uint32_t position = 0; ok && position < problem->dag.count; position++) {
        draft.times[best->order[position]] = position;
    }
    if (ok) {
        sw_lifetimes_measure(problem, draft.times, &draft.lifetimes);
        *out_bound = draft.lifetimes.peak;
    }
    sw_draft_release(&draft);
    return checked(problem, ok);
}

static sw_status find_shallowest(contest *state, sw_planning *problem) {
    uint64_t bound = 0;
    state->aim = SMALLEST_AT_DEPTH;
    SW_TRY(find_smallest(state, problem, false, &bound));
    if (state->best->problem != NULL) {
        return SW_OK;
    }
    state->aim = SHALLOWEST;
    SW_TRY(run(state, problem, try_declared));
    return run(state, problem, try_reordered);
}

sw_status sw_choose_draft(sw_planning *problem, sw_draft *best) {
    const sw_plan_options *options = problem->options;
    bool tight = options->mode == SW_MODE_TIGHT;
    bool limited = (options->flags & SW_PLAN_LIMIT_HEAP) != 0;
    bool reorders = tight && (limited || (options->flags & SW_PLAN_REORDER) != 0);
    contest state = {options, SMALLEST, options->heap_limit, 1, best};
    while (efforts[state.effort_count - 1] != options->effort) {
        state.effort_count++;
    }
    sw_planning *overlapping;
    SW_TRY(checked(problem, sw_allow_overlaps(problem, &overlapping)));
    if (tight && limited) {
        SW_TRY(find_shallowest(&state, problem));
        SW_TRY(try_overlapped(&state, overlapping, reorders));
    }
    /* If nothing is within the limit, the smallest heap shows by how much. */
    uint64_t bound = 0;
    if (best->problem == NULL) {
        state.aim = tight ? SMALLEST : SMALLEST_AT_DEPTH;
        state.limit = UINT64_MAX;
        SW_TRY(find_smallest(&state, problem, reorders, &bound));
        SW_TRY(try_overlapped(&state, overlapping, reorders));
    }
    if (reorders || overlapping != NULL) {
        SW_TRY(bound_for_order(overlapping != NULL ? overlapping : problem, best, &bound));
    }
    /* Pins may share bytes in ways that the planner would not. */
    best->lower_bound = SW_MIN(bound, best->heap_bytes);
    return SW_OK;
}

static sw_status sample_smallest(sw_planning *problem, goal aim, sw_depth_samples *samples) {
    sw_draft best = {0};
    contest state = {problem->options, aim, UINT64_MAX, 1, &best};
    uint64_t bound = 0;
    sw_planning *overlapping;
    SW_TRY(checked(problem, sw_allow_overlaps(problem, &overlapping)));
    sw_status status = find_smallest(&state, problem, aim == SMALLEST, &bound);
    status = status == SW_OK ? try_overlapped(&state, overlapping, aim == SMALLEST) : status;
    sw_keyed sample = {best.heap_bytes, best.depth};
    sw_draft_release(&best);
    return status == SW_OK ? checked(problem, SW_PUSH(problem->pool, samples, sample)) : status;
}

sw_status sw_sample_depths(sw_planning *problem, sw_depth_samples *samples) {
    SW_TRY(sample_smallest(problem, SMALLEST, samples));
    if (samples->items[0].value == problem->dag.depth) {
        return SW_OK;
    }
    SW_TRY(sample_smallest(problem, SMALLEST_AT_DEPTH, samples));
    sw_draft none = {0};
    contest state = {problem->options, SHALLOWEST, samples->items[1].key - 1, 1, &none, samples};
    SW_TRY(try_declared(&state, problem));
    return try_reordered(&state, problem);
}
