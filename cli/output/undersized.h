/* How the commands say that a graph's sizes are known to be too low. Both do nothing for any other graph. */
#ifndef SW_CLI_OUTPUT_UNDERSIZED_H
#define SW_CLI_OUTPUT_UNDERSIZED_H

#include "slotwise/graph.h"
#include "text/json_writer.h"

/* The key "undersized", with the reasons. */
void cli_write_undersized(sw_json_writer *json, const sw_graph *graph);
/* A line for each reason. */
void cli_print_undersized(const char *label, const sw_graph *graph);

#endif
