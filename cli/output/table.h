/* Aligned columns on stdout, safe on a terminal.
 *
 *     cli_table table = {.pool = &call->pool, .columns = "lr"};
 *     cli_table_row(&table, "region\tbytes");
 *     cli_table_cell(&table, "%s", name);
 *     cli_table_number(&table, bytes);
 *     SW_TRY(cli_table_print(&table, error));
 *
 * Cells fill each row from the left, and then start the next. */
#ifndef SW_CLI_OUTPUT_TABLE_H
#define SW_CLI_OUTPUT_TABLE_H

#include "base/error.h"
#include "base/pool.h"

enum { CLI_TABLE_MAX_COLUMNS = 16 };

typedef struct cli_table {
    sw_pool *pool;
    const char *columns; /* a letter for each: l or r, the side it is aligned to */
    int indent;
    SW_VECTOR(const char *) cells;
    bool out_of_memory;
} cli_table;

void cli_table_cell(cli_table *table, const char *format, ...) SW_PRINTF(2, 3);
/* With separators of thousands. */
void cli_table_number(cli_table *table, uint64_t number);
/* Cells of the program's own text, with tabs between them; the rest of the row stays empty. */
void cli_table_row(cli_table *table, const char *cells);

/* Fails if any cell could not be stored. A command checks all of its tables before it prints its first line. */
SW_MUST_USE sw_status cli_table_check(const cli_table *table, sw_error *error);
/* Fails only as cli_table_check does. */
SW_MUST_USE sw_status cli_table_print(const cli_table *table, sw_error *error);

#endif
