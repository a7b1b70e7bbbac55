/* Finds the largest value that fits, where sizes mostly grow with the value and some values are invalid. */
#ifndef SW_WORKLOAD_FIT_SEARCH_H
#define SW_WORKLOAD_FIT_SEARCH_H

#include "base/error.h"
#include "base/pool.h"

typedef enum fit_verdict {
    FIT_NONE = 0, /* no such trial */
    FIT_WITHIN,
    FIT_NEAR_MISS, /* over the budget, though a heap at its lower bound would fit */
    FIT_OVER,
    FIT_INVALID, /* the model refuses this value; it may take the next */
    FIT_BEYOND   /* it overflows or passes a limit, as all larger values are taken to do */
} fit_verdict;

typedef struct fit_trial {
    uint64_t value;
    fit_verdict verdict;
    uint64_t bytes; /* unless invalid or beyond; an estimate will do if the verdict is sure */
} fit_trial;

typedef struct fit_problem {
    uint64_t first;
    uint64_t last; /* from `first` to INT64_MAX */
    uint64_t budget;
    /* Sets the verdict and bytes for trial->value. Called once at most for a value; a failure ends the search. */
    sw_status (*measure)(void *context, fit_trial *trial, sw_error *error);
    void *context;
} fit_problem;

typedef struct fit_answer {
    fit_trial smallest;  /* the smallest valid value found */
    fit_trial best;      /* the largest that fits */
    fit_trial next;      /* the first valid value above `best`, or else the invalid one right above it */
    uint64_t checked_to; /* every value above `best`, up to this one, was tried and does not fit */
    size_t trial_count;
} fit_answer;

SW_MUST_USE sw_status sw_fit_search(const fit_problem *problem, sw_pool *pool, fit_answer *out_answer, sw_error *error);

#endif
