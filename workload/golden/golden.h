/* What the forms of a check share: running a plan on the simulator in both modes, and comparing. */
#ifndef SW_WORKLOAD_GOLDEN_GOLDEN_H
#define SW_WORKLOAD_GOLDEN_GOLDEN_H

#include "base/error.h"
#include "base/table.h"
#include "slotwise/golden.h"
#include "slotwise/session.h"

/* One of a graph's externals. Each pointer is to as many bytes as the graph declares. */
typedef struct sw_golden_buffer {
    const void *initial;  /* NULL for an output, which starts as zeros, and for what is to stay as it is */
    const void *expected; /* NULL if it is not compared */
    void *recorded;       /* if set, it receives kernel mode's result, and becomes `expected` */
    const char *output;   /* its name in the report, if that is not the buffer's */
} sw_golden_buffer;

/* One run. */
typedef struct sw_golden_step {
    const char *name; /* NULL for a form that has just one */
    uint32_t graph;
    sw_golden_buffer *buffers; /* for each external */
    const sw_scalar_value *scalars;
} sw_golden_step;

struct sw_golden {
    sw_pool pool;
    sw_golden_request request; /* with its defaults filled in */
    sw_plan_options planning;
    sw_device *device; /* the request's, or a simulator to which the form adds its kernels */
    bool untyped_as_floats;
    bool started;
    bool finished;
    const char *data_set;           /* the name of the step at hand */
    const sw_session_info *running; /* or NULL */
    SW_VECTOR(sw_golden_output) outputs;
    sw_table output_indices; /* by name */
    sw_golden_info info;
};

/* Runs the steps in one slot as captured launches, then again in program mode, and compares after each. The inputs
 * are all plans or all graphs. A mismatch or a failed kernel is noted, not returned. */
SW_MUST_USE sw_status sw_golden_run_steps(sw_golden *golden, const sw_workload_input *inputs, size_t input_count,
                                          const sw_golden_step *steps, size_t step_count, sw_error *error);

/* Notes how far `actual` is from `expected`. `where` says which run gave it. With no `actual` it only gives the output
 * its place in the report. */
SW_MUST_USE sw_status sw_golden_compare(sw_golden *golden, const sw_buffer *buffer, const void *actual,
                                        const void *expected, const char *where, sw_error *error);

/* Notes an output that cannot be compared. `how` must live as long as the check. */
SW_MUST_USE sw_status sw_golden_mismatch(sw_golden *golden, const char *name, const char *how, sw_error *error);

/* Whether no kernel has failed, and no output has differed, so far. */
bool sw_golden_all_match(const sw_golden *golden);

/* The two forms: a plan with a folder of raw files, and a folder with a model. */
SW_MUST_USE sw_status sw_golden_check_library(sw_golden *golden, sw_error *error);
SW_MUST_USE sw_status sw_golden_check_model(sw_golden *golden, sw_error *error);

#endif
