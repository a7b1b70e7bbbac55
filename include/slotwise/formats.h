/* Any input, told apart by its content (library slotwise_formats). docs/reference/formats.md describes each format.
 *
 *     sw_source_open("graph.json.gz", NULL, &source, &error);
 *     sw_source_graph(source, NULL, &graph, &error);
 *     sw_source_close(source);
 *
 * A source is immutable, so any thread may read it. What it lends lives until it is closed. */
#ifndef SLOTWISE_FORMATS_H
#define SLOTWISE_FORMATS_H

#include "slotwise/onnx.h"
#include "slotwise/plan.h"

SW_BEGIN_DECLS

typedef struct sw_source sw_source;

typedef enum sw_format {
    SW_FORMAT_JSON_GRAPH = 0,
    SW_FORMAT_DEPS_JSON = 1,
    SW_FORMAT_LIFETIME_CSV = 2,
    SW_FORMAT_ONNX = 3,
    SW_FORMAT_SWG = 4,
    SW_FORMAT_RECORDING = 5,
    SW_FORMAT_TFLITE = 6
} sw_format;

typedef struct sw_source_options {
    uint32_t struct_size;
    uint32_t reserved;
    const sw_allocator *allocator;
    sw_warnings warnings; /* for this call and every later one on the source */
} sw_source_options;

/* The rows of a lifetime CSV, or the blocks of a recording. A row with an offset is a pinned item. */
typedef struct sw_lifetimes {
    size_t count;
    const sw_item *items;
    const char *const *ids; /* all different */
} sw_lifetimes;

/* Reads the file, which may be a pipe; text may be gzipped. `options` may be NULL. A message names the file and the
 * place in it. Fails with SW_IO_ERROR, SW_INVALID_ARGUMENT, SW_UNSUPPORTED, SW_CORRUPT or SW_LIMIT_EXCEEDED, or as the
 * builder, sw_onnx_open or sw_plan_load does. */
SW_API SW_MUST_USE sw_status sw_source_open(const char *path, const sw_source_options *options, sw_source **out_source,
                                            sw_error *error);
/* `data` must outlive the source. `path` names it and locates a model's external data; it may be NULL. */
SW_API SW_MUST_USE sw_status sw_source_open_memory(const void *data, size_t bytes, const char *path,
                                                   const sw_source_options *options, sw_source **out_source,
                                                   sw_error *error);
/* Accepts NULL. Graphs made from the source are not affected. */
SW_API void sw_source_close(sw_source *source);

/* For sources that will share a slot: finds the constants that they hold alike, as sw_onnx_match_weights does. No other
 * thread may use the sources meanwhile. */
SW_API SW_MUST_USE sw_status sw_sources_match_constants(sw_source *const *sources, size_t count, sw_error *error);

SW_API sw_format sw_source_format(const sw_source *source);
/* For people: how the source's sizes relate to the runtime that it is meant for. NULL if there is nothing to say. */
SW_API const char *sw_source_note(const sw_source *source);
/* Whether its runtime would follow a plan in the file, and there is none, as in a TFLite model before `embed`. */
SW_API bool sw_source_lacks_plan(const sw_source *source);

/* What bindings can name in the source. Only a model takes any, and a TFLite model only its kernels. Nodes and
 * derived dimensions have no list. */
SW_API bool sw_source_takes_bindings(const sw_source *source);
SW_API bool sw_source_has_name(const sw_source *source, sw_name_kind kind, const char *name);
SW_API const char *const *sw_source_names(const sw_source *source, sw_name_kind kind, uint32_t *out_count);

/* The source as a graph, which the caller releases. `bindings` may be NULL. A graph
 * that has no name takes the file's. May allocate. */
SW_API SW_MUST_USE sw_status sw_source_graph(const sw_source *source, const sw_bindings *bindings, sw_graph **out_graph,
                                             sw_error *error);

/* sw_source_graph, then sw_plan_create, and fails as they do. A lifetime CSV gets the offsets of sw_source_pack. A .swg
 * file is planned anew; sw_source_plan has its stored plan. The caller releases the plan. */
SW_API SW_MUST_USE sw_status sw_source_make_plan(const sw_source *source, const sw_bindings *bindings,
                                                 const sw_plan_options *options, sw_plan **out_plan, sw_error *error);

/* What only one format holds; NULL for the others. Retain the plan to keep it longer than the source. */
SW_API sw_plan *sw_source_plan(const sw_source *source);
SW_API const sw_onnx_model *sw_source_model(const sw_source *source);
SW_API const sw_lifetimes *sw_source_lifetimes(const sw_source *source);

/* sw_pack on the source's lifetimes, and then sw_pack_verify unless the pins are trusted. Messages name the rows' ids.
 * Fails as those two do, but with SW_UNSAFE_PLAN for any pin that collides or is not aligned. */
SW_API SW_MUST_USE sw_status sw_source_pack(const sw_source *source, const sw_pack_options *options,
                                            uint64_t *out_offsets, sw_pack_result *out_result, sw_error *error);

/* Writes the graph as declared, as a JSON graph that reads back to the same graph. Fails with SW_UNSUPPORTED, before
 * writing anything, if JSON cannot hold it, as with a name that is not UTF-8. Any thread; allocates nothing. */
SW_API SW_MUST_USE sw_status sw_graph_write_json(const sw_graph *graph, const sw_text_sink *sink, sw_error *error);

/* Writes `count` rows of a lifetime CSV: id,lower,upper,size, then alignment if an item has one, then offset unless
 * `offsets` is NULL. No id is a spreadsheet formula, and each reads back as it was. Any thread; allocates nothing. */
SW_API SW_MUST_USE sw_status sw_lifetimes_write_csv(const sw_item *items, const char *const *ids,
                                                    const uint64_t *offsets, size_t count, const sw_text_sink *sink,
                                                    sw_error *error);

SW_END_DECLS

#endif
