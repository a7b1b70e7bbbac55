/* Which planning options could shrink the heap, alone and together. */
#include "base/checked.h"
#include "workload/advice/advice.h"

typedef enum candidate_index {
    TIGHT,
    BALANCED,
    IN_PLACE,
    REORDER,
    ALIGN_64,
    ALIGN_16,
    DEFAULT_EFFORT,
    MAX_EFFORT,
    CANDIDATE_COUNT
} candidate_index;

/* In the order in which they get the allowance of work. */
static const struct {
    sw_setting setting;
    uint32_t field;
    sw_plan_options options;
    const char *cost;
} CANDIDATES[] = {
    [TIGHT] = {{"mode", "tight"}, SW_KEEP_MODE, {.mode = SW_MODE_TIGHT}, "Fewer tasks can run at once."},
    [BALANCED] = {{"mode", "balanced"},
                  SW_KEEP_MODE,
                  {.mode = SW_MODE_BALANCED},
                  "Adds ordering edges, but keeps the depth."},
    [IN_PLACE] = {{"alias", "inplace"}, SW_KEEP_ALIAS, {.alias = SW_ALIAS_INPLACE}, "Kernels must work in place."},
    [REORDER] = {{"reorder"}, SW_KEEP_REORDER, {.flags = SW_PLAN_REORDER}, "Tasks run in another order."},
    [ALIGN_64] = {{"alignment", "64"}, SW_KEEP_ALIGNMENT, {.alignment = 64}, "Kernels must accept 64-byte alignment."},
    [ALIGN_16] = {{"alignment", "16"}, SW_KEEP_ALIGNMENT, {.alignment = 16}, "Kernels must accept 16-byte alignment."},
    [DEFAULT_EFFORT] = {{"effort", "default"}, SW_KEEP_EFFORT, {.effort = SW_EFFORT_DEFAULT}, "Planning takes longer."},
    [MAX_EFFORT] = {{"effort", "max"}, SW_KEEP_EFFORT, {.effort = SW_EFFORT_MAX}, "Planning takes much longer."},
};

/* An option must take this share off the heap to earn its place in a combination. */
enum { NEGLIGIBLE_SHARE = 1000 };

/* Bit N stands for candidate N. */
typedef uint32_t candidate_set;

static candidate_set only(candidate_index candidate) {
    return 1U << candidate;
}

static bool is_combination(candidate_set set) {
    return (set & (set - 1)) != 0;
}

typedef struct search {
    sw_adviser *adviser;
    sw_replanner replanner;
    const sw_plan_info *plan; /* the one that sets the heap */
    const sw_graph *graph;
    bool has_rows; /* its lifetimes are given, so only their packing can change */
    uint64_t most_saved[CANDIDATE_COUNT];
    uint64_t least_total; /* that one candidate has given */
} search;

static bool applies(const search *state, candidate_index candidate) {
    const sw_plan_info *plan = state->plan;
    const bool lacks[] = {[TIGHT] = plan->mode != SW_MODE_TIGHT,
                          [BALANCED] = plan->mode == SW_MODE_PARALLEL,
                          [IN_PLACE] = plan->alias != SW_ALIAS_INPLACE,
                          [REORDER] = (plan->flags & SW_PLAN_REORDER) == 0,
                          [ALIGN_64] = plan->alignment > 64,
                          [ALIGN_16] = plan->alignment > 16 && plan->alignment <= 64,
                          [DEFAULT_EFFORT] = plan->effort == SW_EFFORT_FAST,
                          [MAX_EFFORT] = plan->effort != SW_EFFORT_MAX};
    return lacks[candidate] && (!state->has_rows || candidate > REORDER);
}

/* What the plan's alignment adds to the temps, beyond what the smaller one would. */
static uint64_t extra_padding(const search *state, uint64_t smaller) {
    uint64_t sum = 0;
    for (uint32_t i = 0; i < sw_graph_get_info(state->graph)->buffer_count; i++) {
        const sw_buffer *buffer = sw_graph_buffer(state->graph, i);
        if (buffer->kind == SW_BUFFER_TEMP) {
            sum += (-buffer->bytes & (state->plan->alignment - 1)) - (-buffer->bytes & (smaller - 1));
        }
    }
    return sum;
}

/* The most that it can take off the heap, and why, if that is nothing. */
static uint64_t bound_saving(const search *state, candidate_index candidate, const char **out_reason) {
    uint64_t heap_bytes = state->replanner.heap_bytes;
    const sw_graph_info *graph = sw_graph_get_info(state->graph);
    switch (CANDIDATES[candidate].field) {
    case SW_KEEP_REORDER:
        *out_reason = "the tasks have only one order";
        return graph->depth < graph->task_count ? heap_bytes : 0;
    case SW_KEEP_ALIGNMENT:
        *out_reason = "no tensor would have less padding";
        return extra_padding(state, CANDIDATES[candidate].options.alignment);
    case SW_KEEP_EFFORT:
        *out_reason = "the heap is at its lower bound";
        return heap_bytes - SW_MIN(state->plan->heap_lower_bound, heap_bytes);
    default:
        return heap_bytes;
    }
}

static sw_status try_set(search *state, candidate_set set, sw_trial *out_verdict) {
    sw_option_change change = {0};
    for (candidate_index candidate = 0; candidate < CANDIDATE_COUNT; candidate++) {
        const sw_plan_options *own = &CANDIDATES[candidate].options;
        if ((set & only(candidate)) != 0) {
            sw_keep_options(&(sw_plan_info){own->mode, own->alias, own->effort, own->flags, own->alignment},
                            CANDIDATES[candidate].field, &change.options);
            change.fields |= CANDIDATES[candidate].field;
            change.most_saved = SW_MAX(change.most_saved, state->most_saved[candidate]);
        }
    }
    return sw_replan(&state->replanner, &change, out_verdict);
}

/* NULL when memory runs out, also if that is why `before` is NULL. */
static const char *append(sw_pool *pool, const char *before, const char *words) {
    return before != NULL ? sw_pool_format(pool, "%s%s%s", before, *before != '\0' ? " " : "", words) : NULL;
}

/* Its text or note is NULL if memory ran out. */
static sw_status add_suggestion(sw_adviser *adviser, sw_suggestion suggestion, sw_trial verdict) {
    if (suggestion.text == NULL || suggestion.note == NULL) {
        return sw_fail_memory(adviser->error);
    }
    if (verdict.outcome == SW_OUTCOME_SMALLER) {
        suggestion.total_bytes = verdict.total_bytes;
        suggestion.saved_bytes = adviser->deployment->total.bytes - verdict.total_bytes;
    } else {
        suggestion.note = verdict.reason;
    }
    return SW_PUSH(adviser->pool, &adviser->suggestions, suggestion) ? SW_OK : sw_fail_memory(adviser->error);
}

static sw_status suggest(const search *state, candidate_set set, sw_trial verdict) {
    sw_adviser *adviser = state->adviser;
    sw_setting *settings = sw_pool_piece(adviser->pool, CANDIDATE_COUNT, sizeof *settings);
    sw_suggestion suggestion = {.outcome = verdict.outcome, .settings = settings, .text = "", .note = ""};
    for (candidate_index candidate = 0; settings != NULL && candidate < CANDIDATE_COUNT; candidate++) {
        if ((set & only(candidate)) != 0) {
            sw_setting setting = settings[suggestion.setting_count++] = CANDIDATES[candidate].setting;
            suggestion.text = append(adviser->pool, suggestion.text,
                                     sw_spell(adviser->speller, setting.field, NULL, setting.value).text);
            suggestion.note = append(adviser->pool, suggestion.note, CANDIDATES[candidate].cost);
        }
    }
    return settings != NULL ? add_suggestion(adviser, suggestion, verdict) : sw_fail_memory(adviser->error);
}

/* Tries them all together, and then leaves out each one that adds next to nothing. */
static sw_status combine(search *state, candidate_set set) {
    sw_trial best;
    SW_TRY(try_set(state, set, &best));
    if (best.outcome == SW_OUTCOME_NOT_TRIED) {
        return suggest(state, set, best);
    }
    uint64_t as_good =
        best.total_bytes + SW_MIN(state->replanner.heap_bytes / NEGLIGIBLE_SHARE, UINT64_MAX - best.total_bytes);
    if (best.outcome == SW_OUTCOME_NO_GAIN || state->least_total <= as_good) {
        return SW_OK;
    }
    for (candidate_index candidate = CANDIDATE_COUNT; candidate-- > 0;) {
        candidate_set rest = set & ~only(candidate);
        sw_trial without = {SW_OUTCOME_NO_GAIN};
        if (rest != set && is_combination(rest)) {
            SW_TRY(try_set(state, rest, &without));
        }
        if (without.outcome == SW_OUTCOME_SMALLER && without.total_bytes <= as_good) {
            set = rest;
            best = without;
        }
    }
    return suggest(state, set, best);
}

/* Adds it to `*together` if it may help in a combination. */
static sw_status try_alone(search *state, candidate_index candidate, candidate_set *together) {
    sw_trial verdict = {SW_OUTCOME_NO_GAIN};
    state->most_saved[candidate] = bound_saving(state, candidate, &verdict.reason);
    if (candidate == REORDER && state->plan->mode != SW_MODE_TIGHT) {
        *together |= state->most_saved[candidate] > 0 ? only(candidate) : 0; /* it works only in tight mode */
        return SW_OK;
    }
    if (state->most_saved[candidate] > 0) {
        SW_TRY(try_set(state, only(candidate), &verdict));
    }
    bool is_effort = CANDIDATES[candidate].field == SW_KEEP_EFFORT;
    bool is_best = verdict.outcome == SW_OUTCOME_SMALLER && verdict.total_bytes < state->least_total;
    bool may_help = verdict.outcome == SW_OUTCOME_SMALLER ||
                    (verdict.outcome == SW_OUTCOME_NO_GAIN && state->most_saved[candidate] > 0 && !is_effort);
    if (may_help && candidate != BALANCED) {
        *together = (*together & ~(is_effort ? only(DEFAULT_EFFORT) : 0)) | only(candidate);
    }
    state->least_total = is_best ? verdict.total_bytes : state->least_total;
    return suggest(state, only(candidate), verdict);
}

/* A plan within a limit aims at depth, so other options change its heap only by chance. */
static sw_status suggest_no_limit(search *state) {
    sw_adviser *adviser = state->adviser;
    static const sw_setting no_limit = {"heap"};
    const sw_option_change change = {SW_KEEP_MODE, {.mode = SW_MODE_TIGHT}, state->replanner.heap_bytes};
    sw_trial verdict;
    SW_TRY(sw_replan(&state->replanner, &change, &verdict));
    sw_suggestion suggestion = {
        .outcome = verdict.outcome,
        .setting_count = 1,
        .settings = &no_limit,
        .text = append(adviser->pool, "without", sw_spell(adviser->speller, "heap", NULL, NULL).text),
        .note = CANDIDATES[TIGHT].cost};
    return add_suggestion(adviser, suggestion, verdict);
}

sw_status sw_suggest_options(sw_adviser *adviser) {
    search state = {adviser, sw_replanner_make(adviser), .least_total = adviser->deployment->total.bytes};
    if (state.replanner.heap_bytes == 0) {
        return SW_OK;
    }
    const sw_plan *plan = adviser->deployment->plans[state.replanner.largest].plan;
    state.plan = sw_plan_get_info(plan);
    state.graph = sw_plan_graph(plan);
    state.has_rows = sw_member_has_rows(&adviser->workload->members.items[state.replanner.largest]);
    if ((state.plan->flags & SW_PLAN_LIMIT_HEAP) != 0 && state.plan->mode == SW_MODE_TIGHT && !state.has_rows &&
        !adviser->workload->shares_heap) {
        return suggest_no_limit(&state);
    }
    candidate_set together = 0;
    for (candidate_index candidate = 0; candidate < CANDIDATE_COUNT; candidate++) {
        if (applies(&state, candidate)) {
            SW_TRY(try_alone(&state, candidate, &together));
        }
    }
    return is_combination(together) ? combine(&state, together) : SW_OK;
}
