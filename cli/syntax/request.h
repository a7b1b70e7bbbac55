/* Reads FILE... and the shared options into the library's structs, which live until the command returns. This is syntax
 * alone: the library says whether the names and values make sense. */
#ifndef SW_CLI_SYNTAX_REQUEST_H
#define SW_CLI_SYNTAX_REQUEST_H

#include "cli/syntax/command.h"
#include "slotwise/workload.h"

/* What a command asks for that no option says. */
typedef struct cli_flags {
    uint32_t bindings; /* SW_BINDINGS_ */
    uint32_t planning; /* SW_PLAN_ */
} cli_flags;

SW_MUST_USE sw_status cli_read_request(cli_call *call, cli_flags flags, sw_workload_request *out_request,
                                       sw_error *error);

/* The planning options that were typed, with the defaults for the rest and a progress line. */
SW_MUST_USE sw_status cli_plan_options(const cli_call *call, sw_plan_options *out_options, sw_error *error);

/* Whether --heap slot was typed. */
bool cli_shares_heap(const cli_call *call);
/* The file that --kernels names, on a command that runs them; otherwise NULL. */
const char *cli_kernel_library(const cli_call *call);

/* Where an operand is read from: "-" is standard input. */
const char *cli_input_path(const char *operand);

#endif
