/* Writes one JSON value: always valid UTF-8, with exact integers, and safe on a terminal.
 *
 *     sw_json_writer json = {.output.sink = sink};
 *     sw_write_object(&json, NULL);
 *     sw_write_bool(&json, "ok", true);
 *     sw_write_end(&json);
 *
 * `key` is NULL at the top and in arrays. */
#ifndef SW_BASE_JSON_WRITER_H
#define SW_BASE_JSON_WRITER_H

#include "base/output.h"

enum { SW_WRITER_MAX_DEPTH = 16 };

typedef struct sw_json_writer {
    sw_output output; /* flushed when the outermost value ends */
    bool in_page;     /* inside an HTML script element, where "<" must not appear */
    int depth;
    char closers[SW_WRITER_MAX_DEPTH];
    bool has_members;
} sw_json_writer;

void sw_write_object(sw_json_writer *json, const char *key);
void sw_write_array(sw_json_writer *json, const char *key);
/* Closes the innermost object or array. */
void sw_write_end(sw_json_writer *json);

/* NULL gives null. A byte that is not UTF-8 becomes U+FFFD. */
void sw_write_text(sw_json_writer *json, const char *key, const char *text);
void sw_write_u64(sw_json_writer *json, const char *key, uint64_t number);
void sw_write_i64(sw_json_writer *json, const char *key, int64_t number);
/* JSON has no infinity or NaN; they give null. */
void sw_write_real(sw_json_writer *json, const char *key, double number);
void sw_write_bool(sw_json_writer *json, const char *key, bool truth);
void sw_write_null(sw_json_writer *json, const char *key);

#endif
