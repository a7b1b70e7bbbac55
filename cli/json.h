/* Writes one JSON value to stdout: always valid UTF-8, with exact integers, and safe on a terminal.
 *
 *     cli_json json = {0};
 *     cli_json_object(&json, NULL);
 *     cli_json_bool(&json, "ok", true);
 *     cli_json_end(&json);
 *
 * `key` is NULL at the top and in arrays. */
#ifndef SW_CLI_JSON_H
#define SW_CLI_JSON_H

#include <stdio.h>

#include "slotwise/api.h"

enum { CLI_JSON_MAX_DEPTH = 16 };

typedef struct cli_json {
    FILE *stream; /* NULL for stdout */
    bool in_page; /* inside an HTML script element, where "<" must not appear */
    int depth;
    char closers[CLI_JSON_MAX_DEPTH];
    bool has_members;
} cli_json;

void cli_json_object(cli_json *json, const char *key);
void cli_json_array(cli_json *json, const char *key);
/* Closes the innermost object or array. */
void cli_json_end(cli_json *json);

/* NULL gives null. A byte that is not UTF-8 becomes U+FFFD. */
void cli_json_text(cli_json *json, const char *key, const char *text);
void cli_json_u64(cli_json *json, const char *key, uint64_t number);
void cli_json_i64(cli_json *json, const char *key, int64_t number);
/* JSON has no infinity or NaN; they give null. */
void cli_json_real(cli_json *json, const char *key, double number);
void cli_json_bool(cli_json *json, const char *key, bool truth);
void cli_json_null(cli_json *json, const char *key);

#endif
