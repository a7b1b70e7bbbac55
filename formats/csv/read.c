/* Reads the rows of a lifetime CSV. */
#include <ctype.h>
#include <strings.h>

#include "base/table.h"
#include "formats/csv/csv.h"
#include "formats/text/number.h"

enum { SHORTEST_ROW_BYTES = sizeof "a,0,1,1" };

typedef struct row_reader {
    const sw_reading *reading;
    sw_csv csv;
    sw_csv_header header;
    SW_VECTOR(sw_item) items;
    SW_VECTOR(const char *) ids;
    /* Ids that only ever ascend, as most files' do, are all different; the table is filled once one does not. */
    sw_table seen;
    sw_pool seen_pool;
    bool pads_with_zeros; /* so that 024 is no sign of a split number */
} row_reader;

static sw_csv_cell cell_of(const row_reader *reader, sw_csv_column column) {
    uint32_t index = reader->header.cells[column];
    return index < reader->csv.count ? reader->csv.cells[index] : (sw_csv_cell){{"", 0}, false};
}

static bool is_filled(const row_reader *reader, sw_csv_column column) {
    return reader->header.cells[column] != SW_NONE && sw_text_trim(cell_of(reader, column).text).bytes > 0;
}

static sw_status blame(const row_reader *reader, sw_csv_column column, sw_status status) {
    if (status != SW_OK) {
        sw_error_prefix(reader->reading->error, "column \"%s\"", reader->header.names[column]);
    }
    return status;
}

static sw_status read_integer(const row_reader *reader, sw_csv_column column, sw_integer *out_integer) {
    sw_text text = cell_of(reader, column).text;
    sw_error *error = reader->reading->error;
    if (text.bytes == 0) {
        return blame(reader, column, sw_fail(error, SW_INVALID_ARGUMENT, "the value is missing"));
    }
    return blame(reader, column, sw_read_cell_integer(text, out_integer, error));
}

static sw_status read_bytes(const row_reader *reader, sw_csv_column column, uint64_t *out_bytes) {
    sw_integer integer = {0};
    SW_TRY(read_integer(reader, column, &integer));
    return blame(reader, column, sw_integer_unsigned(integer, UINT64_MAX, out_bytes, reader->reading->error));
}

static sw_status read_signed(const row_reader *reader, sw_csv_column column, int64_t largest, int64_t *out_value) {
    sw_integer integer = {0};
    SW_TRY(read_integer(reader, column, &integer));
    return blame(reader, column, sw_integer_signed(integer, largest, out_value, reader->reading->error));
}

static sw_status read_lifetime(const row_reader *reader, sw_item *item) {
    int64_t added = reader->header.upper_is_inclusive;
    SW_TRY(read_signed(reader, SW_CSV_LOWER, INT64_MAX, &item->lower));
    SW_TRY(read_signed(reader, SW_CSV_UPPER, INT64_MAX - added, &item->upper));
    item->upper += added;
    if (item->upper < item->lower) {
        return sw_fail(reader->reading->error, SW_INVALID_ARGUMENT, "%s %" PRId64 " is before %s %" PRId64,
                       reader->header.names[SW_CSV_UPPER], item->upper - added, reader->header.names[SW_CSV_LOWER],
                       item->lower);
    }
    return SW_OK;
}

static sw_status read_optional_columns(const row_reader *reader, sw_item *item) {
    sw_error *error = reader->reading->error;
    if (is_filled(reader, SW_CSV_ALIGNMENT)) {
        SW_TRY(read_bytes(reader, SW_CSV_ALIGNMENT, &item->alignment));
        if (item->alignment == 0) {
            return blame(reader, SW_CSV_ALIGNMENT, sw_fail(error, SW_INVALID_ARGUMENT, "it must be at least 1"));
        }
    }
    if (is_filled(reader, SW_CSV_OFFSET)) {
        SW_TRY(read_bytes(reader, SW_CSV_OFFSET, &item->offset));
        item->flags = SW_ITEM_PINNED;
    }
    int64_t hint = -1;
    if (is_filled(reader, SW_CSV_HINT)) {
        SW_TRY(read_signed(reader, SW_CSV_HINT, INT64_MAX, &hint));
    }
    if (hint >= 0) {
        return blame(reader, SW_CSV_HINT,
                     sw_fail(error, SW_UNSUPPORTED,
                             "the planner takes no hints; remove the column, or pin buffers with \"offset\""));
    }
    if (is_filled(reader, SW_CSV_GAPS)) {
        return blame(reader, SW_CSV_GAPS,
                     sw_fail(error, SW_UNSUPPORTED,
                             "the planner cannot use gaps; remove the column to keep each buffer live throughout"));
    }
    return SW_OK;
}

static sw_status check_id(sw_text id, sw_error *error) {
    if (id.bytes == 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the value is missing");
    }
    if (id.bytes > SW_MAX_CSV_ID_BYTES) {
        return sw_fail(error, SW_LIMIT_EXCEEDED, "an id may have at most %u bytes (SW_MAX_CSV_ID_BYTES)",
                       SW_MAX_CSV_ID_BYTES);
    }
    return memchr(id.data, '\0', id.bytes) == NULL ? SW_OK : sw_fail(error, SW_INVALID_ARGUMENT, "it holds a NUL byte");
}

static sw_status read_id(const row_reader *reader, const char **out_id) {
    sw_error *error = reader->reading->error;
    sw_csv_cell cell = cell_of(reader, SW_CSV_ID);
    if (sw_text_starts_with(cell.text, "'") && sw_csv_needs_guard(cell.text)) {
        cell.text = sw_text_after(cell.text, 1);
    }
    SW_TRY(blame(reader, SW_CSV_ID, check_id(cell.text, error)));
    char *id = sw_pool_text(reader->reading->pool, cell.text.data, cell.text.bytes);
    if (id == NULL) {
        return sw_fail_memory(error);
    }
    if (cell.quoted) {
        char *end = id;
        for (const char *from = id; *from != '\0'; from += *from == '"' ? 2 : 1) {
            *end++ = *from;
        }
        *end = '\0';
    }
    *out_id = id;
    return SW_OK;
}

static bool ascends(const char *earlier, const char *later) {
    size_t earlier_length = strlen(earlier);
    size_t later_length = strlen(later);
    return earlier_length != later_length ? earlier_length < later_length : strcmp(earlier, later) < 0;
}

static sw_status check_latest_id(row_reader *reader) {
    const char *const *ids = reader->ids.items;
    uint32_t latest = (uint32_t)reader->ids.count - 1;
    if (reader->seen.count == 0 && (latest == 0 || ascends(ids[latest - 1], ids[latest]))) {
        return SW_OK;
    }
    for (uint32_t row = (uint32_t)reader->seen.count; row <= latest; row++) {
        uint32_t first = sw_table_add_name(&reader->seen_pool, &reader->seen, ids[row], row);
        if (first == SW_NONE) {
            return sw_fail_memory(reader->reading->error);
        }
        if (first != row) {
            return sw_fail(reader->reading->error, SW_INVALID_ARGUMENT, "duplicate id \"%s\"", ids[row]);
        }
    }
    return SW_OK;
}

/* How many cells the row has, less the empty ones at its end. */
static size_t filled_cells(const sw_csv *csv) {
    size_t count = csv->count;
    while (count > 0 && sw_text_trim(csv->cells[count - 1].text).bytes == 0) {
        count--;
    }
    return count;
}

/* Whether a number's comma may have pushed its last three digits into an optional column that was meant to be empty. */
static bool may_be_shifted(const row_reader *reader) {
    const sw_csv *csv = &reader->csv;
    if (csv->delimiter != ',' || csv->count <= reader->header.count || reader->header.named_count <= SW_CSV_ALIGNMENT) {
        return false;
    }
    for (sw_csv_column column = SW_CSV_LOWER; column <= SW_CSV_OFFSET; column++) {
        uint32_t at = reader->header.cells[column];
        if (at != SW_NONE && at + 1 < reader->header.named_count && csv->cells[at].text.bytes <= 3 &&
            csv->cells[at + 1].text.bytes == 3) {
            return true;
        }
    }
    return false;
}

static bool holds_numbers(const row_reader *reader, size_t index) {
    bool found = false;
    for (sw_csv_column column = SW_CSV_LOWER; column <= SW_CSV_OFFSET; column++) {
        found |= reader->header.cells[column] == index;
    }
    return found;
}

static bool is_group_with_leading_zero(sw_csv_cell cell) {
    const char *text = cell.text.data;
    return !cell.quoted && cell.text.bytes == 3 && text[0] == '0' && isdigit((unsigned char)text[1]) &&
           isdigit((unsigned char)text[2]);
}

/* A row that leaves out a spare column has room for both halves of 1,024, and only the zero gives them away. A column
 * that is passed over may hold labels such as 024, so there it is a warning. */
static sw_status check_split_numbers(row_reader *reader) {
    const sw_csv *csv = &reader->csv;
    bool has_room = csv->delimiter == ',' && reader->header.named_count > SW_CSV_ALIGNMENT;
    for (size_t at = 0; has_room && !reader->pads_with_zeros && at < csv->count; at++) {
        if (!is_group_with_leading_zero(csv->cells[at]) || at == reader->header.cells[SW_CSV_ID]) {
            continue;
        }
        sw_text first = at > 0 && holds_numbers(reader, at - 1) ? csv->cells[at - 1].text : (sw_text){"", 0};
        bool joins = first.bytes > 0 && first.bytes <= 3 && first.data[0] != '0' &&
                     first.data + first.bytes + 1 == csv->cells[at].text.data;
        if (joins && holds_numbers(reader, at)) {
            return sw_fail(reader->reading->error, SW_INVALID_ARGUMENT,
                           "\"%.*s\" is ambiguous: write one number without its comma, or two without leading zeros",
                           (int)first.bytes + 4, first.data);
        }
        if (joins) {
            sw_warn(reader->reading->warnings, "line %zu: \"%.*s\" is ambiguous, and is read as two cells", csv->line,
                    (int)first.bytes + 4, first.data);
        }
        reader->pads_with_zeros = joins || holds_numbers(reader, at);
    }
    return SW_OK;
}

static sw_status refuse_rows(sw_error *error) {
    return sw_fail(error, SW_LIMIT_EXCEEDED, "more than %u rows (SW_MAX_BUFFERS)", SW_MAX_BUFFERS);
}

/* Reading rows up to the limit takes seconds and gigabytes, so a text that is long enough is counted first. Only lines
 * that must be rows count: those with a digit and without the mark of a comment. */
static bool has_too_many_rows(sw_text text) {
    if (text.bytes / SHORTEST_ROW_BYTES < SW_MAX_BUFFERS) {
        return false;
    }
    size_t rows = 0;
    bool quoted = false, has_digit = false, has_mark = false;
    for (size_t at = 0; at < text.bytes && rows <= SW_MAX_BUFFERS; at++) {
        char c = text.data[at];
        if (c > '#') {
            has_digit |= c >= '0' && c <= '9';
        } else if ((c == '\n' || c == '\r') && !quoted) {
            rows += has_digit && !has_mark;
            has_digit = has_mark = false;
        } else {
            quoted ^= c == '"';
            has_mark |= c == '#';
        }
    }
    return rows + (has_digit && !has_mark) > SW_MAX_BUFFERS;
}

static sw_status read_row(row_reader *reader) {
    sw_csv *csv = &reader->csv;
    const sw_reading *reading = reader->reading;
    SW_TRY(sw_csv_next_row(csv, reading->error));
    size_t filled = filled_cells(csv);
    if (filled == 0 || (filled == 1 && sw_text_starts_with(csv->cells[0].text, "#"))) {
        return SW_OK;
    }
    if (filled > reader->header.named_count || may_be_shifted(reader)) {
        return sw_fail(reading->error, SW_INVALID_ARGUMENT, "the row has more cells than the header's %zu%s",
                       reader->header.named_count,
                       csv->delimiter == ',' ? "; a comma in a number (1,024) or in an id without quotes is ambiguous"
                                             : "");
    }
    if (reader->items.count == SW_MAX_BUFFERS) {
        return refuse_rows(reading->error);
    }
    SW_TRY(check_split_numbers(reader));
    sw_item item = {0};
    const char *id = NULL;
    SW_TRY(read_id(reader, &id));
    SW_TRY(read_lifetime(reader, &item));
    SW_TRY(read_bytes(reader, SW_CSV_SIZE, &item.bytes));
    SW_TRY(read_optional_columns(reader, &item));
    if (!SW_PUSH(reading->pool, &reader->items, item) || !SW_PUSH(reading->pool, &reader->ids, id)) {
        return sw_fail_memory(reading->error);
    }
    return check_latest_id(reader);
}

/* It stays a buffer, as a concatenation could be just that. */
static void warn_of_total(const row_reader *reader) {
    size_t count = reader->items.count;
    const char *id = count > 1 ? reader->ids.items[count - 1] : "";
    if (strcasestr(id, "total") == NULL && strcasecmp(id, "sum") != 0) {
        return;
    }
    uint64_t sum = 0;
    for (size_t i = 0; i + 1 < count; i++) {
        sum += reader->items.items[i].bytes;
    }
    if (sum == reader->items.items[count - 1].bytes) {
        sw_warn(reader->reading->warnings, "the last row, \"%s\", looks like a row of totals, but counts as a buffer",
                id);
    }
}

sw_status sw_read_lifetime_csv(const sw_reading *reading, sw_text text, sw_lifetimes *out_lifetimes) {
    row_reader reader = {.reading = reading, .csv.rest = text, .seen_pool = sw_pool_make(&reading->pool->allocator)};
    if (!sw_csv_find_header(&reader.csv)) {
        return sw_fail(reading->error, SW_INVALID_ARGUMENT, "there is no header with id, lower, upper and size");
    }
    sw_status status = sw_csv_read_header(&reader.csv, reading, &reader.header);
    if (status == SW_OK && has_too_many_rows(reader.csv.rest)) {
        return refuse_rows(reading->error);
    }
    while (status == SW_OK && reader.csv.rest.bytes > 0) {
        status = read_row(&reader);
    }
    sw_pool_release(&reader.seen_pool);
    if (status != SW_OK) {
        sw_error_prefix(reading->error, "line %zu", reader.csv.line);
        return status;
    }
    warn_of_total(&reader);
    *out_lifetimes = (sw_lifetimes){reader.items.count, reader.items.items, reader.ids.items};
    return SW_OK;
}
