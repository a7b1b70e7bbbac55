/* A heap as rows of lifetimes and offsets: a CSV's own, or one for each storage of a plan. */
#ifndef SW_CLI_ROWS_H
#define SW_CLI_ROWS_H

#include "cli/plans.h"
#include "slotwise/limits.h"

typedef struct cli_rows {
    size_t count;
    const sw_item *items;
    const char *const *ids;
    const uint64_t *offsets;
    uint64_t heap_bytes;
    uint64_t lower_bound;
    const uint32_t *buffers; /* each row's buffer, if they are a plan's */
} cli_rows;

/* Whether the buffer's bytes are the heap's: it is a temp, no view of one of the caller's buffers, and not left without
 * a place because no task uses it. */
bool cli_is_in_heap(const cli_plan *plan, uint32_t buffer);

/* A row for each temp that shares no other's bytes, as large and as long-lived as any buffer that shares
 * its own. Times are positions in the plan's order. */
SW_MUST_USE sw_status cli_rows_of_plan(cli_call *call, const cli_plan *plan, cli_rows *out_rows, sw_error *error);

/* Fails with SW_UNSAFE_PLAN, naming the ids, if a CSV's own offsets collide or are not aligned. */
SW_MUST_USE sw_status cli_verify_pins(cli_call *call, const sw_lifetimes *lifetimes, uint64_t alignment,
                                      sw_error *error);

/* Checks a CSV's pins, packs it with --effort, --align and --capacity, and verifies the result. */
SW_MUST_USE sw_status cli_rows_of_csv(cli_call *call, const cli_input *input, cli_rows *out_rows, sw_error *error);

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
