#include "cli/output/table.h"

#include <assert.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "cli/output/terminal.h"
#include "cli/syntax/values.h"

/* One very long name pushes its own row out, not every row. */
enum { WIDEST_COLUMN = 72, COLUMN_GAP = 2 };

static void add_cell(cli_table *table, const char *text, size_t length) {
    const char *cell = text != NULL ? sw_pool_text(table->pool, text, length) : NULL;
    if (cell == NULL || !SW_PUSH(table->pool, &table->cells, cell)) {
        table->out_of_memory = true;
    }
}

void cli_table_cell(cli_table *table, const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        table->out_of_memory = true;
        return;
    }
    add_cell(table, text, (size_t)length);
    free(text);
}

void cli_table_number(cli_table *table, uint64_t number) {
    cli_figure figure = cli_grouped(number);
    add_cell(table, figure.text, strlen(figure.text));
}

void cli_table_row(cli_table *table, const char *cells) {
    do {
        size_t length = strcspn(cells, "\t");
        add_cell(table, cells, length);
        cells += length + (cells[length] == '\t');
    } while (!table->out_of_memory && table->cells.count % strlen(table->columns) != 0);
}

static size_t width_of(const char *cell) {
    return cli_write_safely(NULL, cell, strlen(cell));
}

static void print_row(const cli_table *table, const char *const *cells, size_t count, const size_t *widths) {
    /* Spaces are owed until text follows, so that no line ends in them. */
    size_t owed = (size_t)table->indent;
    for (size_t column = 0; column < count; column++) {
        size_t padding = widths[column] - SW_MIN(width_of(cells[column]), widths[column]);
        size_t before = table->columns[column] == 'r' ? padding : 0;
        owed += before;
        if (cells[column][0] != '\0') {
            (void)printf("%*s", (int)owed, "");
            (void)cli_write_safely(stdout, cells[column], strlen(cells[column]));
            owed = 0;
        }
        owed += padding - before + COLUMN_GAP;
    }
    cli_blank_line();
}

sw_status cli_table_check(const cli_table *table, sw_error *error) {
    return table->out_of_memory ? sw_fail_memory(error) : SW_OK;
}

sw_status cli_table_print(const cli_table *table, sw_error *error) {
    SW_TRY(cli_table_check(table, error));
    size_t columns = strlen(table->columns);
    size_t widths[CLI_TABLE_MAX_COLUMNS] = {0};
    assert(columns <= CLI_TABLE_MAX_COLUMNS);
    for (size_t i = 0; i < table->cells.count; i++) {
        size_t width = width_of(table->cells.items[i]);
        widths[i % columns] = SW_MAX(widths[i % columns], SW_MIN(width, WIDEST_COLUMN));
    }
    for (size_t i = 0; i < table->cells.count; i += columns) {
        print_row(table, table->cells.items + i, SW_MIN(columns, table->cells.count - i), widths);
    }
    return SW_OK;
}
