/* The command's workload and its plans. Everything here lives until the command returns. */
#ifndef SW_CLI_PLANS_H
#define SW_CLI_PLANS_H

#include "cli/syntax/request.h"

typedef struct cli_plan {
    sw_plan *plan;
    sw_graph *graph;
    const char *label;
    sw_sizes sizes;
} cli_plan;

typedef struct cli_plans {
    const sw_deployment_info *deployment;
    cli_plan *items;
    sw_plan **plans; /* each item's, as the library takes them */
    size_t count;
} cli_plans;

SW_MUST_USE sw_status cli_open_workload(cli_call *call, cli_flags flags, sw_workload **out_workload, sw_error *error);
/* The same for a command that takes one graph; refuses options that make several. */
SW_MUST_USE sw_status cli_open_single(cli_call *call, cli_flags flags, sw_workload **out_workload, sw_error *error);

SW_MUST_USE sw_status cli_deploy(cli_call *call, sw_workload *workload, cli_plans *out_plans, sw_error *error);

/* Opening and deploying in one. */
SW_MUST_USE sw_status cli_load_plans(cli_call *call, cli_flags flags, cli_plans *out_plans, sw_error *error);
/* One plan with no slot and no total. Its label is the graph's name. */
SW_MUST_USE sw_status cli_load_plan(cli_call *call, cli_plan *out_plan, sw_error *error);

/* These two take over what a call of the library made, unless it failed with `status`, and end the progress line. */
SW_MUST_USE sw_status cli_keep_deployment(cli_call *call, sw_status status, sw_deployment **deployment,
                                          sw_error *error);
SW_MUST_USE sw_status cli_keep_table(cli_call *call, sw_status status, sw_heap_table **table, sw_error *error);

#endif
