/* Writes one JSON object or array through yajl: always valid UTF-8, with exact integers, and safe on a terminal.
 *
 *     sw_json_writer json = {.output.sink = sink};
 *     sw_write_object(&json, NULL);
 *     sw_write_bool(&json, "ok", true);
 *     sw_write_end(&json);
 *
 * `key` is NULL at the top and in arrays. Members of the first two levels get a line each, so a row of a list is one
 * line. A writer must not move once it has begun. */
#ifndef SW_TEXT_JSON_WRITER_H
#define SW_TEXT_JSON_WRITER_H

#include "base/output.h"

enum { SW_WRITER_MAX_DEPTH = 16 };

typedef struct sw_json_writer {
    sw_output output;     /* flushed when the outermost value ends */
    bool in_page;         /* inside an HTML script element, where "<" must not appear */
    int extra_line_depth; /* more levels that get lines */

    /* For json_writer.c alone. */
    int depth;
    bool is_object[SW_WRITER_MAX_DEPTH];
    bool has_members;
    bool in_string;
    struct yajl_gen_t *generator;
    size_t room_used;
    _Alignas(max_align_t) char room[2048];
} sw_json_writer;

void sw_write_object(sw_json_writer *json, const char *key);
void sw_write_array(sw_json_writer *json, const char *key);
/* Closes the innermost object or array. */
void sw_write_end(sw_json_writer *json);

/* NULL gives null. A byte that is not UTF-8 becomes U+FFFD. */
void sw_write_text(sw_json_writer *json, const char *key, const char *text);
/* A string of two hexadecimal digits for each byte. */
void sw_write_hex(sw_json_writer *json, const char *key, const void *data, uint64_t bytes);
/* A number that is already written as JSON has it. */
void sw_write_number(sw_json_writer *json, const char *key, const char *digits);
void sw_write_u64(sw_json_writer *json, const char *key, uint64_t number);
void sw_write_i64(sw_json_writer *json, const char *key, int64_t number);
/* JSON has no infinity or NaN; they give null. */
void sw_write_real(sw_json_writer *json, const char *key, double number);
void sw_write_bool(sw_json_writer *json, const char *key, bool truth);
void sw_write_null(sw_json_writer *json, const char *key);

#endif
