/* What a format's reader is. A new format is one sw_reader, in a folder of its own, and one line in readers.c. A
 * reader's messages leave the file's name to the caller. */
#ifndef SW_FORMATS_READER_H
#define SW_FORMATS_READER_H

#include "base/file.h"
#include "formats/text/json.h"
#include "slotwise/builder.h"
#include "slotwise/formats.h"

/* How far a file is prepared before a reader sees it. Every form has been unpacked, if it was gzipped. */
typedef enum sw_form {
    SW_FORM_BYTES,
    SW_FORM_TEXT, /* decoded to UTF-8 */
    SW_FORM_JSON  /* parsed, and an object */
} sw_form;

typedef struct sw_content {
    sw_text text;
    const sw_json *json; /* for SW_FORM_JSON */
    bool is_head;        /* only the first SW_FILE_HEAD_BYTES have been read; see `reads_own_file` */
} sw_content;

typedef struct sw_reader {
    sw_format format;
    const char *title; /* "a JSON graph" */
    sw_form form;
    /* For a large binary format. Given only the head of a regular file, `open` reads what it needs from the source's
     * path. Content that it is given whole stays until the source closes. */
    bool reads_own_file;
    bool (*recognise)(const sw_content *content); /* for SW_FORM_BYTES, by the head alone */
    /* Fills in the source. It leaves a `builder` or a `plan` there, unless the reader has `graph`. */
    sw_status (*open)(sw_source *source, const sw_content *content, sw_error *error);

    /* The rest may be NULL. */
    sw_status (*graph)(const sw_source *source, const sw_bindings *bindings, sw_graph **out_graph, sw_error *error);
    /* In place of sw_plan_create. */
    sw_status (*plan)(const sw_source *source, sw_graph *graph, const sw_plan_options *options, sw_plan **out_plan,
                      sw_error *error);
    /* What bindings can name. A reader has both or neither. */
    bool (*has_name)(const sw_source *source, sw_name_kind kind, const char *name);
    const char *const *(*names)(const sw_source *source, sw_name_kind kind, uint32_t *out_count);
    /* Among two or more of its sources, which will share a slot, finds the constants that are alike. */
    sw_status (*match)(sw_source *const *sources, size_t count, sw_error *error);
    void (*close)(void *state); /* also after `open` has failed */
} sw_reader;

struct sw_source {
    sw_pool pool;
    const sw_reader *reader;
    const char *path;       /* may be NULL */
    const char *graph_name; /* unless the content gives one */
    sw_warnings warnings;   /* they name the file */

    /* The reader's. */
    void *state;
    sw_builder *builder; /* finished into `graph` once the content has been let go, since that needs most memory */
    sw_plan *plan;
    const sw_lifetimes *lifetimes;
    const char *note; /* for sw_source_note */
    bool lacks_plan;

    sw_graph *graph;
    sw_warnings callers_warnings;
    sw_file file;
    sw_pool unpacked;
};

/* Starts a failure's message with the path, once. Answers `status`. */
sw_status sw_source_blame(const sw_source *source, sw_status status, sw_error *error);

/* What the functions of a text reader pass among themselves. */
typedef struct sw_reading {
    sw_pool *pool;
    const char *graph_name;
    const sw_warnings *warnings;
    sw_error *error;
} sw_reading;

/* The `open` of a JSON format: `declare` fills the source's builder, and uses the reading's pool as scratch. */
typedef sw_status sw_json_declarer(const sw_reading *reading, const sw_json *json, sw_builder *builder);
SW_MUST_USE sw_status sw_open_json(sw_source *source, const sw_json *json, sw_json_declarer *declare, sw_error *error);

#endif
