/* What the parts of the JSON graph's reader and its writer share. */
#ifndef SW_FORMATS_JSON_GRAPH_H
#define SW_FORMATS_JSON_GRAPH_H

#include "formats/reader.h"

enum { SW_JSON_GRAPH_VERSION = 1, SW_SOURCE_BITS = 64, SW_REAL_TEXT_BYTES = 40 };

typedef struct sw_body_reader {
    const sw_json *json;
    sw_builder *builder;
    uint32_t body;
    /* Absent where the body has none. They are read again only to suggest a name. */
    sw_json_node params;
    sw_json_node buffers;
    sw_json_node scalars;
    uint32_t parameter_count;
    sw_pool *pool; /* emptied now and then, between two items of a list */
} sw_body_reader;

SW_MUST_USE sw_status sw_read_json_task(const sw_body_reader *reader, sw_json_node node);

/* An array of strings, or one string, copied into the pool. */
SW_MUST_USE sw_status sw_read_json_names(const sw_json *json, sw_json_node node, sw_pool *pool,
                                         const char *const **out_names, uint32_t *out_count);

/* The sources that naming a buffer stands for: every `in` of it, or for a view the first. */
uint64_t sw_sources_named(const sw_task *task, uint32_t buffer, sw_sharing sharing);

/* A string of hexadecimal digits, as bytes in the reader's pool. */
SW_MUST_USE sw_status sw_read_hex(const sw_body_reader *reader, sw_json_node node, const void **out_data,
                                  uint64_t *out_bytes);

/* Sets the value of an SW_ARG_F32 or SW_ARG_F64 from a number, "inf", "-inf", "nan", or its bits as "0x7fc00001". False
 * if the text is none of those, or too large for the type. The process's locale has no say. */
bool sw_real_from_text(const char *text, sw_arg *arg);
/* Short JSON that reads back to the same bits. False if it is one of the strings, which needs quotes. */
bool sw_real_to_text(const sw_arg *arg, char out_text[SW_REAL_TEXT_BYTES]);

#endif
