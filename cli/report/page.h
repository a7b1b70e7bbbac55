/* The report: one HTML page, with the plans in it as JSON. */
#ifndef SW_CLI_REPORT_PAGE_H
#define SW_CLI_REPORT_PAGE_H

#include <stdio.h>

#include "cli/plans.h"

/* report.html with its style sheet and scripts, made by cmake/Embed.cmake. */
extern const unsigned char report_template[];

SW_MUST_USE sw_status report_write(cli_call *call, const cli_plans *plans, const sw_layout *layout, FILE *stream,
                                   sw_error *error);

#endif
