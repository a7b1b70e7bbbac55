/* Numbers as people type and read them. */
#ifndef SW_CLI_SYNTAX_VALUES_H
#define SW_CLI_SYNTAX_VALUES_H

#include "slotwise/status.h"

SW_MUST_USE sw_status cli_read_count(const char *text, uint64_t *out_count, sw_error *error);
/* 4096, 64KiB, 1.5GB; a fraction of a byte is dropped. */
SW_MUST_USE sw_status cli_read_size(const char *text, uint64_t *out_bytes, sw_error *error);
SW_MUST_USE sw_status cli_read_real(const char *text, double *out_real, sw_error *error);

typedef struct cli_figure {
    char text[48];
} cli_figure;

/* Use the result within its statement: printf("%s", cli_grouped(n).text). */
cli_figure cli_grouped(uint64_t number); /* 1,048,576 */
cli_figure cli_rounded(uint64_t bytes);  /* 1.00 MiB */
cli_figure cli_bytes(uint64_t bytes);    /* 1,048,576 bytes (1.00 MiB) */

#endif
