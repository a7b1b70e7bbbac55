/* The device memory that a family needs at one value: the sum that admission's memory axis compares. */
#ifndef SW_CLI_FIT_MEASURE_H
#define SW_CLI_FIT_MEASURE_H

#include "cli/fit/family.h"
#include "cli/fit/search.h"

typedef struct fit_meter {
    cli_call *call;
    fit_family family;
    sw_plan_options options;
    uint64_t budget;
    uint64_t step;   /* the search counts in steps: its value N is the dimension's N * step */
    sw_plan **plans; /* room for one of each graph */
    sw_sizes *sizes;
} fit_meter;

typedef struct fit_memory {
    uint64_t bytes;
    uint64_t slot_bytes;
    uint64_t slack; /* by which the slot's heap is over its lower bound */
} fit_memory;

SW_MUST_USE sw_status fit_meter_open(cli_call *call, fit_meter *out_meter, sw_error *error);

/* Plans and verifies every graph with the options that were typed. */
SW_MUST_USE sw_status fit_measure(fit_meter *meter, uint64_t steps, fit_memory *out_memory, sw_error *error);

/* FIT_NONE if the failure says nothing of the value, as when this process runs out of memory. */
fit_verdict fit_verdict_of_failure(sw_status status);

/* A fit_problem's `measure`. It searches for a smaller heap only where that could change the verdict. */
SW_MUST_USE sw_status fit_judge(void *meter, fit_trial *trial, sw_error *error);

#endif
