/* The report: one HTML page, with the plans in it as JSON. */
#ifndef SW_CLI_REPORT_PAGE_H
#define SW_CLI_REPORT_PAGE_H

#include <stdio.h>

#include "cli/plans.h"

/* report.html with its style sheet and scripts, made by cmake/Embed.cmake. */
extern const unsigned char report_template[];

typedef struct report_page {
    sw_layout layout;
    struct report_graph *graphs;
    size_t graph_count;
} report_page;

/* Does all that can fail, so that a page once begun is finished. */
SW_MUST_USE sw_status report_prepare(cli_call *call, const cli_plans *plans, report_page *out_page, sw_error *error);
/* An sw_file_writer of a report_page. */
sw_status report_write(void *page, FILE *stream, sw_error *error);

#endif
