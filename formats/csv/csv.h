/* Rows and cells of delimited text, and the header of a lifetime CSV. */
#ifndef SW_FORMATS_CSV_CSV_H
#define SW_FORMATS_CSV_CSV_H

#include "formats/reader.h"
#include "slotwise/limits.h"

typedef struct sw_csv_cell {
    sw_text text; /* without its quotes; if it had none, trimmed */
    bool quoted;  /* each quote in the text is then doubled */
} sw_csv_cell;

typedef struct sw_csv {
    sw_text rest;
    char delimiter;
    size_t lines_passed;
    /* The latest row. */
    size_t line;
    size_t count;
    sw_csv_cell cells[SW_MAX_CSV_COLUMNS];
} sw_csv;

/* The bytes before the first `delimiter` or line end. */
size_t sw_csv_span(sw_text text, char delimiter);

/* Reads the row that starts `rest`. A message leaves the line to the caller. */
SW_MUST_USE sw_status sw_csv_next_row(sw_csv *csv, sw_error *error);

typedef enum sw_csv_column {
    SW_CSV_ID,
    SW_CSV_LOWER,
    SW_CSV_UPPER,
    SW_CSV_SIZE,
    SW_CSV_ALIGNMENT, /* the first that is optional */
    SW_CSV_OFFSET,
    SW_CSV_HINT,
    SW_CSV_GAPS,
    SW_CSV_COLUMNS
} sw_csv_column;

typedef struct sw_csv_header {
    size_t count;
    size_t named_count;                /* less the cells without a name at its end */
    uint32_t cells[SW_CSV_COLUMNS];    /* where each column is, or SW_NONE */
    const char *names[SW_CSV_COLUMNS]; /* which of its names the file uses */
    bool upper_is_inclusive;
} sw_csv_header;

/* Passes any title, finds the delimiter, and stops before the header. */
bool sw_csv_find_header(sw_csv *csv);
SW_MUST_USE sw_status sw_csv_read_header(sw_csv *csv, const sw_reading *reading, sw_csv_header *out_header);

/* Whether a spreadsheet would run the text once any apostrophes before it were gone. Such an id is written with one
 * more apostrophe, which reading removes. */
bool sw_csv_needs_guard(sw_text text);

/* Whether one of the first lines is the header of a lifetime CSV, or nearly. */
bool sw_is_lifetime_csv(sw_text text);
/* The result lies in the pool, and does not refer to the text. */
SW_MUST_USE sw_status sw_read_lifetime_csv(const sw_reading *reading, sw_text text, sw_lifetimes *out_lifetimes);
/* Fills the builder, which the caller finishes, and uses the pool as scratch. */
SW_MUST_USE sw_status sw_chain_lifetimes(const sw_reading *reading, const sw_lifetimes *lifetimes, sw_builder *builder);

#endif
