/* Climbs to an edge, where one value fits and the next does not, as if sizes only grew. Then looks past the edge, and
 * climbs again from any value that fits there. */
#include "workload/fit/search.h"

#include "base/checked.h"

enum {
    GROWTH = 8,           /* between trials, until one is too large */
    FIRST_SCAN = 1024,    /* values tried in turn for a first valid one; after them, only powers of two */
    LAST_POWER = 1 << 24, /* the largest of those */
    SURE_MISSES = 4,      /* the look past an edge ends after this many values in a row that no heap could fit, */
    ANY_MISSES = 48,      /* or this many valid values, */
    INVALID_RUN = 64      /* or this many invalid ones in a row; twice the longest gap seen, if that is more */
};

typedef struct search {
    const fit_problem *problem;
    sw_pool *pool;
    sw_error *error;
    SW_VECTOR(fit_trial) trials;
    uint64_t gap; /* the most invalid values seen just before a valid one */
    fit_answer answer;
} search;

static bool is_valid(fit_trial trial) {
    return trial.verdict == FIT_WITHIN || trial.verdict == FIT_NEAR_MISS || trial.verdict == FIT_OVER;
}

static sw_status try_value(search *s, uint64_t value, fit_trial *out_trial) {
    for (size_t i = 0; i < s->trials.count; i++) {
        if (s->trials.items[i].value == value) {
            *out_trial = s->trials.items[i];
            return SW_OK;
        }
    }
    *out_trial = (fit_trial){.value = value};
    SW_TRY(s->problem->measure(s->problem->context, out_trial, s->error));
    if (out_trial->verdict == FIT_WITHIN && value >= s->answer.best.value) {
        s->answer.best = *out_trial;
    }
    return SW_PUSH(s->pool, &s->trials, *out_trial) ? SW_OK : sw_fail_memory(s->error);
}

/* Tries `value`, and steps over up to `gap` invalid values, but not past `last`. */
static sw_status try_from(search *s, uint64_t value, uint64_t gap, uint64_t last, fit_trial *out_trial) {
    uint64_t skipped = 0;
    SW_TRY(try_value(s, value, out_trial));
    while (out_trial->verdict == FIT_INVALID && skipped < gap && value + skipped < last) {
        SW_TRY(try_value(s, value + ++skipped, out_trial));
    }
    s->gap = is_valid(*out_trial) ? SW_MAX(s->gap, skipped) : s->gap;
    return SW_OK;
}

static sw_status find_smallest(search *s) {
    fit_trial trial;
    SW_TRY(try_from(s, s->problem->first, FIRST_SCAN, s->problem->last, &trial));
    for (uint64_t power = FIRST_SCAN; trial.verdict == FIT_INVALID && power <= LAST_POWER; power *= 2) {
        if (power > trial.value && power <= s->problem->last) {
            SW_TRY(try_value(s, power, &trial));
        }
    }
    s->answer.smallest = is_valid(trial) ? trial : (fit_trial){0};
    return SW_OK;
}

static uint64_t scaled(const search *s, uint64_t value, uint64_t eighths) {
    uint64_t more;
    bool fits = sw_checked_mul(value / 8 + 1, eighths - 8, &more) && more <= s->problem->last - value;
    return fits ? value + more : s->problem->last;
}

/* Where the line between two sizes crosses the budget, within (low.value, end). */
static uint64_t interpolate(const search *s, fit_trial low, fit_trial high, uint64_t end) {
    double share = (double)(s->problem->budget - low.bytes) / (double)(high.bytes - low.bytes);
    uint64_t distance = (uint64_t)(share * (double)(high.value - low.value));
    return low.value + SW_MIN(SW_MAX(distance, 1), end - low.value - 1);
}

static sw_status climb(search *s) {
    const fit_trial *best = &s->answer.best;
    fit_trial high = {0};
    uint64_t end = s->problem->last + 1; /* nothing from here on is taken to fit */
    bool halve = false;
    while (best->value + 1 < end) {
        uint64_t width = end - best->value;
        bool by_size = is_valid(high) && !halve;
        uint64_t value = high.verdict == FIT_NONE ? scaled(s, best->value, 8 * (uint64_t)GROWTH)
                         : by_size                ? interpolate(s, *best, high, end)
                                                  : best->value + width / 2;
        fit_trial trial;
        SW_TRY(try_from(s, value, s->gap, end - 1, &trial));
        if (trial.verdict != FIT_WITHIN) {
            end = value;
            high = trial;
        }
        halve = by_size && end - best->value > width / 2;
    }
    return SW_OK;
}

/* Tries each value above `edge` in turn, and then a few far ones. Stops at the first that fits. */
static sw_status look_past(search *s, uint64_t edge) {
    static const uint64_t far_eighths[] = {9, 10, 12, 16, 32};
    fit_answer *answer = &s->answer;
    uint64_t last = s->problem->last;
    fit_trial trial = {.value = edge};
    answer->next = (fit_trial){0};
    for (int misses = 0, sure = 0; trial.value < last && misses < ANY_MISSES && sure < SURE_MISSES; misses++) {
        SW_TRY(try_from(s, trial.value + 1, SW_MAX(INVALID_RUN, SW_MIN(2 * s->gap, FIRST_SCAN)), last, &trial));
        if (misses == 0) {
            SW_TRY(try_value(s, is_valid(trial) ? trial.value : edge + 1, &answer->next));
        }
        if (trial.verdict != FIT_OVER && trial.verdict != FIT_NEAR_MISS) {
            break;
        }
        sure = trial.verdict == FIT_OVER ? sure + 1 : 0;
    }
    answer->checked_to = trial.value;
    for (size_t i = 0; i < SW_COUNT_OF(far_eighths) && trial.verdict != FIT_WITHIN && trial.verdict != FIT_BEYOND;
         i++) {
        SW_TRY(try_from(s, SW_MAX(scaled(s, edge, far_eighths[i]), answer->checked_to), s->gap, last, &trial));
    }
    return SW_OK;
}

sw_status sw_fit_search(const fit_problem *problem, sw_pool *pool, fit_answer *out_answer, sw_error *error) {
    search s = {.problem = problem, .pool = pool, .error = error};
    SW_TRY(find_smallest(&s));
    if (s.answer.smallest.verdict != FIT_NONE && s.answer.best.verdict == FIT_NONE) {
        SW_TRY(look_past(&s, s.answer.smallest.value));
    }
    for (uint64_t edge = UINT64_MAX; s.answer.best.verdict != FIT_NONE && s.answer.best.value != edge;) {
        SW_TRY(climb(&s));
        edge = s.answer.best.value;
        if (edge < problem->last) {
            SW_TRY(look_past(&s, edge));
        } else {
            s.answer.next = (fit_trial){0};
            s.answer.checked_to = edge;
        }
    }
    s.answer.trial_count = s.trials.count;
    *out_answer = s.answer;
    return SW_OK;
}
