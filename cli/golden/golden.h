/* What the forms of `check` share: running a plan on the simulator in both modes, comparing, and reporting. */
#ifndef SW_CLI_GOLDEN_GOLDEN_H
#define SW_CLI_GOLDEN_GOLDEN_H

#include "base/table.h"
#include "cli/plans.h"
#include "slotwise/slot.h"

/* One of the graph's externals. Each pointer is to as many bytes as the graph declares. */
typedef struct cli_golden_buffer {
    const void *initial;  /* NULL for zeros */
    const void *expected; /* NULL if it is not compared */
    void *recorded;       /* if set, it receives kernel mode's result, and becomes `expected` */
} cli_golden_buffer;

/* The worst that one output did, over both modes and every data set. */
typedef struct cli_golden_output {
    const char *name;
    double max_abs_error;
    uint64_t checksum;    /* of the bytes that each run gave */
    const char *mismatch; /* describes the first; NULL if there is none */
} cli_golden_output;

typedef struct cli_golden {
    cli_call *call;
    sw_device *device; /* a simulator, to which the form adds its kernels */
    double rtol;       /* a float matches if |actual - expected| <= atol + rtol * |expected| */
    double atol;
    bool untyped_as_floats; /* a buffer with no dtype is compared as floats if a tolerance was typed, or else exactly */
    const char *data_set;   /* being run; NULL for a form that has just one */
    const char *failure;    /* of a kernel or of the plan; NULL if there is none */
    SW_VECTOR(cli_golden_output) outputs;
    sw_table output_indices; /* by name */
} cli_golden;

/* Reads --rtol, --atol and --seed. Everything lives until the command returns. */
SW_MUST_USE sw_status cli_golden_open(cli_call *call, cli_golden *out_golden, sw_error *error);

/* Runs the plan as a captured launch in kernel mode, then in program mode, and compares after each. `buffers` has one
 * entry for each external, and `scalars` one for each scalar. A mismatch or a failed kernel is noted, not returned. */
SW_MUST_USE sw_status cli_golden_run(cli_golden *golden, sw_plan *plan, cli_golden_buffer *buffers,
                                     const sw_scalar_value *scalars, sw_error *error);

/* Notes how far `actual` is from `expected`. `where` says which run gave it. With no `actual` it only gives the output
 * its place in the report. */
SW_MUST_USE sw_status cli_golden_compare(cli_golden *golden, const sw_buffer *buffer, const void *actual,
                                         const void *expected, const char *where, sw_error *error);

/* Notes an output that cannot be compared. `how` must live until the command returns. */
SW_MUST_USE sw_status cli_golden_mismatch(cli_golden *golden, const char *name, const char *how, sw_error *error);

bool cli_golden_passed(const cli_golden *golden);
void cli_golden_print_json(const cli_golden *golden);
/* Prints the table or the JSON, and sets the exit status. */
SW_MUST_USE sw_status cli_golden_report(cli_golden *golden, sw_error *error);

/* `check FILE --kernels LIB.so --data DIR` */
SW_MUST_USE sw_status cli_golden_check_library(cli_golden *golden, sw_error *error);

/* `check DIR` */
SW_MUST_USE sw_status cli_golden_check_model(cli_golden *golden, sw_error *error);

#endif
