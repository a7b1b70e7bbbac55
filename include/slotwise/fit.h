/* The largest batch or context whose total fits a budget (library slotwise_workload).
 * docs/internals/methods.md has the method.
 *
 *     sw_fit_request request = {.struct_size = sizeof request, .budget_bytes = 8ULL << 30,
 *                               .vary = (const char *[]){"past"}, .vary_count = 1};
 *     sw_workload_fit(workload, &request, &fit, &error); */
#ifndef SLOTWISE_FIT_H
#define SLOTWISE_FIT_H

#include "slotwise/workload.h"

SW_BEGIN_DECLS

/* A dimension that follows others: + - * / on whole numbers, and on names that are bound, varied or tied before. */
typedef struct sw_tie {
    const char *name;
    const char *formula;
} sw_tie;

enum {
    SW_FIT_HAS_MIN = 1, /* `min` counts even if it is 0 */
    SW_FIT_HAS_MAX = 2  /* likewise */
};

typedef struct sw_fit_request {
    uint32_t struct_size;
    uint32_t flags;
    uint64_t budget_bytes;   /* for the total, with the workload's reserve */
    const char *const *vary; /* dimensions that all take the value, in each graph that does not fix them */
    const sw_tie *ties;
    uint32_t vary_count;
    uint32_t tie_count;
    uint64_t min;  /* 0 means 1 */
    uint64_t max;  /* 0 means no end */
    uint64_t step; /* only its multiples are tried; 0 means 1 */
    /* Told each value before it is tried; may be NULL. */
    void (*trying)(void *context, uint64_t value);
    void *context;
} sw_fit_request;

typedef enum sw_fit_limit {
    SW_FIT_LIMIT_BUDGET = 0, /* `next_value` needs `next_bytes` */
    SW_FIT_LIMIT_MODEL = 1,  /* the model cannot run `next_value`, as `next_refusal` says */
    SW_FIT_LIMIT_MAX = 2     /* no larger value was allowed */
} sw_fit_limit;

typedef struct sw_fit {
    bool found; /* if nothing fits, `next_value` is the smallest that the model takes */
    sw_fit_limit limited_by;
    uint64_t value;
    sw_total total; /* of verified plans at `value` */
    uint64_t next_value;
    uint64_t next_bytes;
    uint64_t checked_to; /* every value above the answer was tried up to this one */
    uint64_t trial_count;
    sw_error next_refusal;
    uint64_t reserved[4];
} sw_fit;

/* That nothing fits is a result, not a failure. Only the answer's warnings are passed on. `out_deployment` may be NULL;
 * otherwise it receives the answer's, which the caller releases, or NULL. Fails with SW_INVALID_ARGUMENT if the model
 * takes none of the values tried, or if the value does not change the total and there is no `max`. */
SW_API SW_MUST_USE sw_status sw_workload_fit(sw_workload *workload, const sw_fit_request *request, sw_fit *out_fit,
                                             sw_deployment **out_deployment, sw_error *error);

/* Opens the workload for one value, which the search then closes. SW_INVALID_ARGUMENT says that the model cannot take
 * this value; SW_CAPACITY_EXCEEDED, SW_LIMIT_EXCEEDED and SW_UNSUPPORTED that it can take no larger one either. Any
 * other failure ends the search. It must give the same graphs whenever it is given the same value. */
typedef sw_status sw_workload_maker(void *context, uint64_t value, sw_workload **out_workload, sw_error *error);

/* The same search over graphs that the caller makes. `make` is given the request's `context`, and the request varies
 * and ties no names. `allocator` may be NULL. */
SW_API SW_MUST_USE sw_status sw_function_fit(sw_workload_maker *make, const sw_fit_request *request,
                                             const sw_allocator *allocator, sw_fit *out_fit,
                                             sw_deployment **out_deployment, sw_error *error);

SW_END_DECLS

#endif
