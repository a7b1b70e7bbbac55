/* Finds and reads the header of a lifetime CSV. */
#include <stdio.h>

#include "base/checked.h"
#include "base/suggest.h"
#include "formats/csv/csv.h"

enum { NAME_BYTES = 48, HEADER_SEARCH_BYTES = 1 << 20, FEWEST_KNOWN_NAMES = 2 };

/* MiniMalloc's names; each column's own comes first, in the order of sw_csv_column. */
static const struct {
    const char *name;
    sw_csv_column column;
} NAMES[] = {{"id", SW_CSV_ID},        {"lower", SW_CSV_LOWER},         {"upper", SW_CSV_UPPER},
             {"size", SW_CSV_SIZE},    {"alignment", SW_CSV_ALIGNMENT}, {"offset", SW_CSV_OFFSET},
             {"hint", SW_CSV_HINT},    {"gaps", SW_CSV_GAPS},           {"buffer", SW_CSV_ID},
             {"buffer_id", SW_CSV_ID}, {"begin", SW_CSV_LOWER},         {"start", SW_CSV_LOWER},
             {"end", SW_CSV_UPPER}};

/* In lower case, with underscores between words, and without the "#" that NumPy puts before a header. */
static void plain_name(const sw_csv_cell *cell, char name[NAME_BYTES]) {
    sw_text text = sw_text_trim(cell->text);
    text = sw_text_trim(sw_text_after(text, sw_text_starts_with(text, "#")));
    size_t length = SW_MIN(text.bytes, NAME_BYTES - 1);
    for (size_t i = 0; i < length; i++) {
        char c = text.data[i];
        name[i] = (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c == ' ' || c == '-' ? '_' : c);
    }
    name[length] = '\0';
}

/* An index into NAMES, or its length. */
static size_t find_name(const char *name) {
    size_t index = 0;
    while (index < SW_COUNT_OF(NAMES) && strcmp(NAMES[index].name, name) != 0) {
        index++;
    }
    return index;
}

static int required_names_in(const sw_csv *csv) {
    unsigned found = 0;
    for (size_t i = 0; i < csv->count; i++) {
        char name[NAME_BYTES];
        plain_name(&csv->cells[i], name);
        size_t index = find_name(name);
        found |= index < SW_COUNT_OF(NAMES) && NAMES[index].column < SW_CSV_ALIGNMENT ? 1U << NAMES[index].column : 0;
    }
    return __builtin_popcount(found);
}

/* Takes the first line with the most of the required names, since a title may mention some. */
bool sw_csv_find_header(sw_csv *csv) {
    const sw_text text = csv->rest;
    sw_text rest = {text.data, SW_MIN(text.bytes, HEADER_SEARCH_BYTES)};
    int best = FEWEST_KNOWN_NAMES - 1;
    size_t best_start = 0;
    char best_delimiter = '\0';
    for (size_t line = 0; line <= SW_MAX_CSV_TITLE_LINES && rest.bytes > 0 && best < SW_CSV_ALIGNMENT;) {
        sw_text row = {rest.data, sw_csv_span(rest, '\n')};
        for (const char *delimiter = ",;\t|"; *delimiter != '\0' && row.bytes > 0; delimiter++) {
            csv->rest = row;
            csv->delimiter = *delimiter;
            sw_status status = sw_csv_next_row(csv, NULL);
            int score = status == SW_OK || status == SW_LIMIT_EXCEEDED ? required_names_in(csv) : 0;
            if (score > best) {
                best = score;
                best_start = (size_t)(row.data - text.data);
                best_delimiter = *delimiter;
            }
        }
        line += row.bytes > 0;
        rest = sw_text_after(rest, SW_MIN(row.bytes + 1, rest.bytes));
    }
    csv->rest = sw_text_after(text, best_start);
    csv->delimiter = best_delimiter;
    csv->lines_passed = sw_text_locate(text, best_start).line - 1;
    return best_delimiter != '\0';
}

bool sw_is_lifetime_csv(sw_text text) {
    sw_csv csv = {.rest = text};
    return sw_csv_find_header(&csv);
}

/* A column that is passed over must not be one that was meant to constrain the plan. */
static bool resembles(const char *name, const char *column) {
    sw_near_name suggestion = {.typed = name};
    sw_near_name_offer(&suggestion, column);
    return (suggestion.best != NULL && suggestion.distance <= strlen(column) / 4) || strstr(name, column) != NULL ||
           (strlen(name) >= 3 && strncmp(name, column, strlen(name)) == 0);
}

static sw_status judge_unknown(const sw_csv_cell *cell, const char *name, const sw_csv_header *header,
                               const sw_reading *reading) {
    for (size_t column = 0; column < SW_CSV_COLUMNS; column++) {
        if (header->cells[column] == SW_NONE && resembles(name, NAMES[column].name)) {
            return sw_fail(reading->error, SW_INVALID_ARGUMENT, "unknown column \"%.*s\"; did you mean \"%s\"?",
                           SW_SHOWN(cell->text), NAMES[column].name);
        }
    }
    sw_warn(reading->warnings, "column \"%.*s\" is not one of a lifetime CSV, and is passed over",
            SW_SHOWN(cell->text));
    return SW_OK;
}

sw_status sw_csv_read_header(sw_csv *csv, const sw_reading *reading, sw_csv_header *out_header) {
    SW_TRY(sw_csv_next_row(csv, reading->error));
    sw_csv_header header = {.count = csv->count};
    memset(header.cells, 0xff, sizeof header.cells);
    char name[NAME_BYTES];
    for (uint32_t i = 0; i < csv->count; i++) {
        plain_name(&csv->cells[i], name);
        size_t index = find_name(name);
        if (index == SW_COUNT_OF(NAMES)) {
            continue;
        }
        sw_csv_column column = NAMES[index].column;
        if (header.cells[column] != SW_NONE) {
            return sw_fail(reading->error, SW_INVALID_ARGUMENT, "\"%s\" and \"%s\" are the same column",
                           header.names[column], name);
        }
        header.cells[column] = i;
        header.names[column] = NAMES[index].name;
        header.upper_is_inclusive |= strcmp(name, "end") == 0;
    }
    for (size_t i = 0; i < csv->count; i++) {
        plain_name(&csv->cells[i], name);
        header.named_count = name[0] != '\0' ? i + 1 : header.named_count;
        if (name[0] != '\0' && find_name(name) == SW_COUNT_OF(NAMES)) {
            SW_TRY(judge_unknown(&csv->cells[i], name, &header, reading));
        }
    }
    for (size_t column = 0; column < SW_CSV_ALIGNMENT; column++) {
        if (header.cells[column] == SW_NONE) {
            return sw_fail(reading->error, SW_INVALID_ARGUMENT,
                           "the header has no column \"%s\"; a lifetime CSV has id, lower, upper and size",
                           NAMES[column].name);
        }
    }
    *out_header = header;
    return SW_OK;
}
