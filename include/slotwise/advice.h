/* What would lower a workload's total (library slotwise_workload). Each figure is that of verified plans, made again
 * with the change. docs/internals/methods.md lists what is tried.
 *
 *     sw_workload_advise(workload, &advice, &error);
 *     for (uint32_t i = 0; i < advice->count && advice->suggestions[i].outcome == SW_OUTCOME_SMALLER; i++) {
 *         printf("%s saves %" PRIu64 "\n", advice->suggestions[i].text, advice->suggestions[i].saved_bytes);
 *     } */
#ifndef SLOTWISE_ADVICE_H
#define SLOTWISE_ADVICE_H

#include "slotwise/workload.h"

SW_BEGIN_DECLS

typedef enum sw_outcome {
    SW_OUTCOME_SMALLER = 0, /* it lowers the total */
    SW_OUTCOME_NO_GAIN = 1,
    SW_OUTCOME_NOT_TRIED = 2 /* it would take too long for what it could give, or the graph refuses it */
} sw_outcome;

/* A planning option, "mode", "alias", "effort", "alignment", "reorder" or "heap"; or a pair to add to "state". */
typedef struct sw_setting {
    const char *field;
    const char *value; /* "tight", "64" or "IN=OUT"; NULL for "reorder", and for "heap", which is to be left out */
} sw_setting;

/* One change to the request: planning options to add, or graphs to do without. */
typedef struct sw_suggestion {
    sw_outcome outcome;
    uint32_t setting_count;
    const sw_setting *settings;
    sw_dim without;       /* leave out the graphs that have this value; its name is NULL if there are settings */
    const char *text;     /* the change, worded by the request's speller */
    const char *note;     /* what it costs; with another outcome, the reason for that */
    uint64_t total_bytes; /* with the change; 0 unless it is smaller */
    uint64_t saved_bytes;
    uint64_t reserved[4];
} sw_suggestion;

/* Immutable, so any thread may read it. */
typedef struct sw_advice {
    const sw_deployment_info *deployment; /* as requested */
    /* By outcome. Those that lower the total have the options before the rest, each from the greatest saving down. */
    const sw_suggestion *suggestions;
    uint32_t count;
} sw_advice;

/* Deploys the workload, and then tries each change without repeating its warnings. The work is bounded by counts, so
 * the advice is the same on any machine. The caller destroys it, and it may outlive the workload. Fails as
 * sw_workload_deploy does. */
SW_API SW_MUST_USE sw_status sw_workload_advise(sw_workload *workload, sw_advice **out_advice, sw_error *error);
/* Accepts NULL. */
SW_API void sw_advice_destroy(sw_advice *advice);

/* Outputs that seem to be the next values of inputs, as a KV cache is, but that no binding has made state. */
typedef struct sw_undeclared_state {
    const sw_state_pair *pairs; /* for sw_bindings.state; one pair with `*` where that names them all */
    uint32_t pair_count;
    uint32_t buffer_count;
    uint64_t output_bytes; /* that declaring them would take out of the total; the heap may grow by a few of them */
    uint64_t reserved[2];
} sw_undeclared_state;

/* Goes by names and by the tasks that write them, in the workload's own deployment, and plans nothing. The result
 * lives as long as the workload. It is empty with SW_BINDINGS_NO_DEFAULT_STATE. Fails only when memory runs out. */
SW_API SW_MUST_USE sw_status sw_workload_find_state(sw_workload *workload, const sw_deployment_info *deployment,
                                                    sw_undeclared_state *out_found, sw_error *error);

SW_END_DECLS

#endif
