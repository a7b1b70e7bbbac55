/* The total, as the commands show it. */
#ifndef SW_CLI_OUTPUT_TOTAL_H
#define SW_CLI_OUTPUT_TOTAL_H

#include "cli/output/table.h"
#include "slotwise/advice.h"
#include "text/json_writer.h"

/* What people call a part, by its index in sw_total_part. */
const char *cli_part_title(uint32_t index);

/* A row for the total, and one for each part that is not empty. */
cli_table cli_table_of_total(sw_pool *pool, const sw_total *total);

/* The object `key`, with `bytes` and each part. */
void cli_write_total(sw_json_writer *json, const char *key, const sw_total *total);

/* What the total leaves out. The JSON key is "undeclared_workspace". */
void cli_print_uncounted(const sw_deployment_info *deployment);
void cli_write_uncounted(sw_json_writer *json, const sw_deployment_info *deployment);

/* What declaring a cache as state would save, if the model seems to hold one. */
void cli_print_undeclared_state(const sw_undeclared_state *cache);
void cli_write_undeclared_state(sw_json_writer *json, const sw_undeclared_state *cache);

#endif
