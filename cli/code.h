/* What the commands that read GPU binaries share. */
#ifndef SW_CLI_CODE_H
#define SW_CLI_CODE_H

#include "cli/syntax/command.h"
#include "slotwise/code.h"
#include "text/json_writer.h"

extern const cli_group cli_code_options; /* --search --threads */

/* The reader's options, as that group gives them. */
sw_code_options cli_read_code_options(const cli_call *call);

/* Whether everything was read, and the first reasons if not. */
void cli_write_coverage(sw_json_writer *json, uint32_t gap_count, const char *const *reasons, uint32_t reason_count);
void cli_print_coverage(uint32_t gap_count, const char *const *reasons, uint32_t reason_count);

#endif
