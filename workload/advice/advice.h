/* What the files of the advice share. */
#ifndef SW_WORKLOAD_ADVICE_ADVICE_H
#define SW_WORKLOAD_ADVICE_ADVICE_H

#include "slotwise/advice.h"
#include "workload/workload.h"

typedef struct sw_adviser {
    const sw_workload *workload;
    const sw_speller *speller;
    const sw_deployment_info *deployment;
    sw_pool *pool; /* the advice's */
    sw_error *error;
    SW_VECTOR(sw_suggestion) suggestions;
} sw_adviser;

/* advise.c */

/* sw_workload_advise, with a speller in place of the request's. */
SW_MUST_USE sw_status sw_advise(sw_workload *workload, const sw_speller *speller, sw_advice **out_advice,
                                sw_error *error);

/* options.c, state.c, fewer_graphs.c: each adds its suggestions. */

SW_MUST_USE sw_status sw_suggest_options(sw_adviser *adviser);
SW_MUST_USE sw_status sw_suggest_state(sw_adviser *adviser, sw_workload *workload);
SW_MUST_USE sw_status sw_suggest_fewer_graphs(sw_adviser *adviser);

/* replan.c */

/* Options to use in place of each plan's own. */
typedef struct sw_option_change {
    uint32_t fields; /* the SW_KEEP_ bits of those that count in `options` */
    sw_plan_options options;
    uint64_t most_saved; /* it cannot take more than this off the heap */
} sw_option_change;

typedef struct sw_trial {
    sw_outcome outcome;
    const char *reason;   /* unless it is smaller */
    uint64_t total_bytes; /* if it is */
} sw_trial;

/* Plans again within an allowance of work, which all its trials share. */
typedef struct sw_replanner {
    const sw_adviser *adviser;
    uint32_t largest; /* the plan that sets the slot's heap */
    uint64_t heap_bytes;
    uint64_t items_left;
    uint64_t searches_left[SW_EFFORT_MAX + 1];
} sw_replanner;

sw_replanner sw_replanner_make(const sw_adviser *adviser);
/* Fails only when memory runs out. */
SW_MUST_USE sw_status sw_replan(sw_replanner *replanner, const sw_option_change *change, sw_trial *out_verdict);

#endif
