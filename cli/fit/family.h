/* The graphs of one slot as a function of one value: what --vary and --tie add to the usual bindings. */
#ifndef SW_CLI_FIT_FAMILY_H
#define SW_CLI_FIT_FAMILY_H

#include "cli/plans.h"

typedef struct fit_family {
    cli_inputs inputs; /* as fit_family_bind last left them */
    struct fit_member *members;
} fit_family;

/* Opens the command's file. Refuses a name that the model lacks, or that every binding already fixes. */
SW_MUST_USE sw_status fit_family_open(cli_call *call, fit_family *out_family, sw_error *error);

/* Fails with SW_INVALID_ARGUMENT if a tied dimension comes out negative, and with SW_CAPACITY_EXCEEDED on overflow. */
SW_MUST_USE sw_status fit_family_bind(fit_family *family, uint64_t value, sw_error *error);

#endif
