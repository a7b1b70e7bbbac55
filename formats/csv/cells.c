#include "formats/csv/csv.h"

enum { SHORT_CELL_BYTES = 64, SEARCH_STEP_BYTES = 4096 };

static bool ends_cell(char c, char delimiter) {
    return c == delimiter || c == '\n' || c == '\r';
}

static bool holds_cell_end(const char *text, size_t bytes, char delimiter) {
    return memchr(text, delimiter, bytes) != NULL || memchr(text, '\n', bytes) != NULL ||
           memchr(text, '\r', bytes) != NULL;
}

size_t sw_csv_span(sw_text text, char delimiter) {
    size_t at = 0;
    while (at < text.bytes && !ends_cell(text.data[at], delimiter)) {
        /* A cell that proves long is passed at memchr's speed. */
        if (++at == SHORT_CELL_BYTES) {
            while (text.bytes - at > SEARCH_STEP_BYTES &&
                   !holds_cell_end(text.data + at, SEARCH_STEP_BYTES, delimiter)) {
                at += SEARCH_STEP_BYTES;
            }
        }
    }
    return at;
}

static void skip_blanks(sw_csv *csv) {
    while (csv->rest.bytes > 0 && (csv->rest.data[0] == ' ' || csv->rest.data[0] == '\t') &&
           csv->rest.data[0] != csv->delimiter) {
        csv->rest = sw_text_after(csv->rest, 1);
    }
}

static sw_status read_quoted(sw_csv *csv, sw_csv_cell *cell, sw_error *error) {
    sw_text inside = sw_text_after(csv->rest, 1);
    size_t length = 0;
    for (;; length += 2) {
        const char *quote = memchr(inside.data + length, '"', inside.bytes - length);
        if (quote == NULL) {
            return sw_fail(error, SW_INVALID_ARGUMENT, "a quote is never closed");
        }
        length = (size_t)(quote - inside.data);
        if (!sw_text_starts_with(sw_text_after(inside, length), "\"\"")) {
            break;
        }
    }
    *cell = (sw_csv_cell){{inside.data, length}, true};
    csv->lines_passed += sw_text_locate(cell->text, length).line - 1;
    csv->rest = sw_text_after(inside, length + 1);
    skip_blanks(csv);
    if (csv->rest.bytes > 0 && !ends_cell(csv->rest.data[0], csv->delimiter)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "text follows a closing quote; a quote within quotes is doubled");
    }
    return SW_OK;
}

static sw_status read_cell(sw_csv *csv, sw_csv_cell *cell, sw_error *error) {
    skip_blanks(csv);
    if (sw_text_starts_with(csv->rest, "\"")) {
        return read_quoted(csv, cell, error);
    }
    sw_text text = {csv->rest.data, sw_csv_span(csv->rest, csv->delimiter)};
    csv->rest = sw_text_after(csv->rest, text.bytes);
    *cell = (sw_csv_cell){sw_text_trim(text), false};
    return SW_OK;
}

sw_status sw_csv_next_row(sw_csv *csv, sw_error *error) {
    csv->line = ++csv->lines_passed;
    csv->count = 0;
    for (bool more = true; more;) {
        sw_csv_cell cell;
        SW_TRY(read_cell(csv, &cell, error));
        if (csv->count < SW_MAX_CSV_COLUMNS) {
            csv->cells[csv->count++] = cell;
        } else if (cell.text.bytes > 0) {
            return sw_fail(error, SW_LIMIT_EXCEEDED, "a row may have at most %u cells (SW_MAX_CSV_COLUMNS)",
                           SW_MAX_CSV_COLUMNS);
        }
        more = csv->rest.bytes > 0 && csv->rest.data[0] == csv->delimiter;
        csv->rest = sw_text_after(csv->rest, sw_text_starts_with(csv->rest, "\r\n") ? 2 : csv->rest.bytes > 0);
    }
    return SW_OK;
}

bool sw_csv_needs_guard(sw_text text) {
    size_t at = 0;
    while (at < text.bytes && (text.data[at] == '\'' || text.data[at] == ' ')) {
        at++;
    }
    return at < text.bytes && text.data[at] != '\0' && strchr("=+-@\t\r\n", text.data[at]) != NULL;
}
