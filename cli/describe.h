/* What the commands say of a plan and its buffers. */
#ifndef SW_CLI_DESCRIBE_H
#define SW_CLI_DESCRIBE_H

#include "cli/plans.h"
#include "slotwise/limits.h"

/* Whether the buffer's bytes are the heap's: it is a temp, no view of one of the caller's buffers, and not left without
 * a place because no task uses it. */
bool cli_is_in_heap(const cli_plan *plan, uint32_t buffer);

/* "at its lower bound", or "1.25 % over its lower bound". */
typedef struct cli_gap {
    char text[64];
} cli_gap;
cli_gap cli_describe_gap(uint64_t heap_bytes, uint64_t lower_bound);

/* "float[1,3,224,224]", or "" for a buffer that has no type. */
typedef struct cli_type {
    char text[64 + SW_MAX_RANK * 22];
} cli_type;
cli_type cli_describe_type(const sw_buffer *buffer);

#endif
