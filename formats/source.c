/* Tells the formats apart, and hands each to its reader. */
#include <sys/stat.h>

#include "base/file.h"
#include "base/options.h"
#include "base/strangers.h"
#include "formats/gzip.h"
#include "formats/readers.h"

#define KNOWN_FORMATS "an ONNX model, a JSON graph, a deps.json, a lifetime CSV or a .swg file"

struct sw_source {
    sw_pool pool;
    sw_format format;
    const char *path; /* may be NULL */
    const char *graph_name;
    sw_warnings warnings;       /* the caller's */
    sw_warnings named_warnings; /* the same, after the path */
    /* Only a model from a pipe or a gzip file goes on reading these two. */
    sw_file file;
    sw_pool unpacked;
    sw_onnx_model *model;
    sw_graph *graph;
    sw_plan *plan;
    sw_lifetimes lifetimes;
};

static bool lacks_path(const sw_source *source, const char *message) {
    return source->path != NULL && !(sw_text_starts_with((sw_text){message, strlen(message)}, source->path) &&
                                     message[strlen(source->path)] == ':');
}

static sw_status name_failure(const sw_source *source, sw_status status, sw_error *error) {
    if (status != SW_OK && error != NULL && lacks_path(source, error->message)) {
        sw_error_prefix(error, "%s", source->path);
    }
    return status;
}

static void name_warning(void *context, const char *message) {
    const sw_source *source = context;
    if (lacks_path(source, message)) {
        sw_warn(&source->warnings, "%s: %s", source->path, message);
    } else {
        sw_warn(&source->warnings, "%s", message);
    }
}

/* "runs/decode.json.gz" gives "decode". */
static const char *name_from_path(sw_pool *pool, const char *path) {
    const char *slash = strrchr(path, '/');
    const char *name = slash != NULL ? slash + 1 : path;
    size_t length = strlen(name);
    if (length > 3 && strcmp(name + length - 3, ".gz") == 0) {
        length -= 3;
    }
    const char *dot = memrchr(name, '.', length);
    return sw_pool_text(pool, name, dot != NULL && dot != name ? (size_t)(dot - name) : length);
}

static sw_status read_json(sw_source *source, const sw_reading *reading, sw_json *json, sw_builder *builder) {
    SW_TRY(sw_json_parse(json));
    sw_json_node edges = sw_json_find(json, SW_JSON_ROOT, "edges");
    bool is_graph = sw_json_find(json, SW_JSON_ROOT, "slotwise") != SW_JSON_ABSENT ||
                    sw_json_find(json, SW_JSON_ROOT, "buffers") != SW_JSON_ABSENT;
    if (!is_graph && edges != SW_JSON_ABSENT && sw_json_type_of(json, edges) == SW_JSON_ARRAY) {
        source->format = SW_FORMAT_DEPS_JSON;
        return sw_read_deps_json(reading, json, builder);
    }
    if (!is_graph) {
        return sw_fail(reading->error, SW_INVALID_ARGUMENT,
                       "this JSON is neither a graph, which has \"slotwise\": 1, nor a deps.json, which has \"tasks\", "
                       "\"tensors\" and \"edges\"");
    }
    source->format = SW_FORMAT_JSON_GRAPH;
    return sw_read_json_graph(reading, json, builder);
}

static void drop_content(sw_source *source) {
    sw_file_close(&source->file);
    sw_pool_release(&source->unpacked);
}

/* Turns what a reader has declared into a graph, unless it failed. Destroys the builder either way. */
static sw_status finish_builder(sw_builder *builder, sw_status status, sw_graph **out_graph, sw_error *error) {
    if (status == SW_OK) {
        status = sw_builder_finish(builder, out_graph, error);
    }
    sw_builder_destroy(builder);
    return status;
}

static sw_status open_json(sw_source *source, sw_text text, sw_error *error) {
    sw_builder *builder;
    SW_TRY(sw_builder_create(&source->pool.allocator, &builder, error));
    sw_pool scratch = sw_pool_make(&source->pool.allocator);
    sw_json json = {.text = text, .pool = scratch, .error = error};
    sw_status status =
        read_json(source, &(sw_reading){&scratch, source->graph_name, &source->named_warnings, error}, &json, builder);
    /* Before finishing, which needs the most memory. */
    sw_pool_release(&json.pool);
    sw_pool_release(&scratch);
    drop_content(source);
    return finish_builder(builder, status, &source->graph, error);
}

static bool is_json_array(sw_text trimmed) {
    return sw_text_starts_with(trimmed, "[") && trimmed.data[trimmed.bytes - 1] == ']';
}

static const char *describe_other_text(sw_text trimmed) {
    if (is_json_array(trimmed)) {
        return "a JSON array; a graph or a deps.json is an object";
    }
    if (sw_text_starts_with(trimmed, "//") || sw_text_starts_with(trimmed, "/*")) {
        return "text that starts with a comment, and JSON has no comments";
    }
    return "text, but neither JSON nor a CSV with the header id,lower,upper,size near its start "
           "(SW_MAX_CSV_TITLE_LINES)";
}

static sw_status open_text(sw_source *source, sw_text text, sw_error *error) {
    SW_TRY(sw_decode_text(&source->unpacked, &text, error));
    sw_text trimmed = sw_text_trim(text);
    if (sw_text_starts_with(trimmed, "{")) {
        return open_json(source, text, error);
    }
    /* Anything else may be a CSV's title, unless it opens markup or a list. */
    bool is_markup = sw_text_starts_with(trimmed, "<") || sw_text_starts_with(trimmed, "```");
    if (is_markup || is_json_array(trimmed) || !sw_is_lifetime_csv(text)) {
        return sw_refuse_stranger(text, describe_other_text(trimmed), SW_INVALID_ARGUMENT, error);
    }
    source->format = SW_FORMAT_LIFETIME_CSV;
    return sw_read_lifetime_csv(&(sw_reading){&source->pool, NULL, &source->named_warnings, error}, text,
                                &source->lifetimes);
}

static sw_status open_model(sw_source *source, sw_text content, sw_error *error) {
    source->format = SW_FORMAT_ONNX;
    sw_onnx_options options = {
        .struct_size = sizeof options, .allocator = &source->pool.allocator, .warnings = source->named_warnings};
    sw_status status = source->file.partial ? sw_onnx_open(source->path, &options, &source->model, error)
                                            : sw_onnx_open_memory(content.data, content.bytes, source->path, &options,
                                                                  &source->model, error);
    /* ONNX has no magic number, so other files can start as it does. */
    if (status != SW_OK && status != SW_OUT_OF_MEMORY && sw_describe_stranger(content) != NULL) {
        return sw_refuse_stranger(content, "", SW_INVALID_ARGUMENT, error);
    }
    return status;
}

static sw_status open_content(sw_source *source, sw_text content, sw_error *error) {
    SW_TRY(sw_gunzip(&source->unpacked, &content, error));
    if (sw_plan_recognise(content.data, content.bytes)) {
        source->format = SW_FORMAT_SWG;
        return sw_plan_load_memory(content.data, content.bytes, &source->pool.allocator, &source->plan, error);
    }
    if (sw_onnx_recognise(content.data, content.bytes)) {
        return open_model(source, content, error);
    }
    if (sw_is_text(content)) {
        return open_text(source, content, error);
    }
    return sw_refuse_stranger(content, "not " KNOWN_FORMATS, SW_INVALID_ARGUMENT, error);
}

static sw_status create_source(const char *path, const sw_source_options *given, sw_source **out_source,
                               sw_error *error) {
    sw_source_options options;
    SW_TRY(SW_READ_STRUCT(sw_source_options, given, &options, error));
    sw_pool pool = sw_pool_make(options.allocator);
    sw_source *source = sw_pool_array(&pool, 1, sizeof *source);
    const char *name = name_from_path(&pool, path != NULL ? path : "graph");
    const char *own_path = path != NULL ? sw_pool_text(&pool, path, strlen(path)) : NULL;
    if (source == NULL || name == NULL || (path != NULL && own_path == NULL)) {
        sw_pool_release(&pool);
        return sw_fail_memory(error);
    }
    *source = (sw_source){.pool = pool,
                          .path = own_path,
                          .graph_name = name,
                          .warnings = options.warnings,
                          .named_warnings = {name_warning, source},
                          .unpacked = sw_pool_make(options.allocator)};
    *out_source = source;
    return SW_OK;
}

static void warn_if_undersized(const sw_source *source) {
    const sw_graph *graph = source->plan != NULL ? sw_plan_graph(source->plan) : source->graph;
    for (uint32_t i = 0; graph != NULL && i < sw_graph_get_info(graph)->undersized_count; i++) {
        sw_warn(&source->named_warnings, "the sizes are too low: %s", sw_graph_get_info(graph)->undersized[i]);
    }
}

static sw_status finish_opening(sw_source *source, sw_status status, sw_source **out_source, sw_error *error) {
    if (name_failure(source, status, error) != SW_OK) {
        sw_source_close(source);
        return status;
    }
    if (source->model == NULL || source->file.partial) {
        drop_content(source);
    }
    warn_if_undersized(source);
    *out_source = source;
    return SW_OK;
}

/* A model reads what it needs of its own file, and a file of another kind is refused by its head. */
static bool is_read_whole(sw_text head) {
    return sw_plan_recognise(head.data, head.bytes) ||
           (!sw_onnx_recognise(head.data, head.bytes) && sw_may_hold_text(head));
}

sw_status sw_source_open(const char *path, const sw_source_options *options, sw_source **out_source, sw_error *error) {
    if (path == NULL || out_source == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a path and a place for the source are needed");
    }
    struct stat facts;
    if (stat(path, &facts) == 0 && S_ISDIR(facts.st_mode)) {
        return sw_fail(error, SW_IO_ERROR, "%s: this is a folder (a directory), not " KNOWN_FORMATS, path);
    }
    sw_source *source;
    SW_TRY(create_source(path, options, &source, error));
    sw_status status = sw_file_open_head(path, &source->pool.allocator, &source->file, error);
    if (status == SW_OK && is_read_whole((sw_text){(const char *)source->file.data, source->file.bytes})) {
        status = sw_file_read_rest(&source->file, error);
    }
    if (status == SW_OK) {
        status = open_content(source, (sw_text){(const char *)source->file.data, source->file.bytes}, error);
    }
    return finish_opening(source, status, out_source, error);
}

sw_status sw_source_open_memory(const void *data, size_t bytes, const char *path, const sw_source_options *options,
                                sw_source **out_source, sw_error *error) {
    if ((data == NULL && bytes > 0) || out_source == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "data and a place for the source are needed");
    }
    sw_source *source;
    SW_TRY(create_source(path, options, &source, error));
    return finish_opening(source, open_content(source, (sw_text){bytes > 0 ? data : "", bytes}, error), out_source,
                          error);
}

void sw_source_close(sw_source *source) {
    if (source != NULL) {
        sw_onnx_close(source->model);
        sw_graph_release(source->graph);
        sw_plan_release(source->plan);
        drop_content(source);
        sw_pool pool = source->pool;
        sw_pool_release(&pool);
    }
}

static sw_status chain_graph(const sw_source *source, sw_graph **out_graph, sw_error *error) {
    sw_builder *builder;
    SW_TRY(sw_builder_create(&source->pool.allocator, &builder, error));
    sw_pool scratch = sw_pool_make(&source->pool.allocator);
    sw_status status = sw_chain_lifetimes(&(sw_reading){&scratch, source->graph_name, &source->named_warnings, error},
                                          &source->lifetimes, builder);
    sw_pool_release(&scratch);
    return finish_builder(builder, status, out_graph, error);
}

sw_status sw_source_graph(const sw_source *source, const sw_bindings *bindings, sw_graph **out_graph, sw_error *error) {
    if (source == NULL || out_graph == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a source and a place for the graph are needed");
    }
    if (source->format == SW_FORMAT_ONNX) {
        return name_failure(source, sw_onnx_graph(source->model, bindings, out_graph, error), error);
    }
    if (source->format == SW_FORMAT_LIFETIME_CSV) {
        return name_failure(source, chain_graph(source, out_graph, error), error);
    }
    *out_graph = source->plan != NULL ? sw_plan_graph(source->plan) : source->graph;
    sw_graph_retain(*out_graph);
    return SW_OK;
}

sw_format sw_source_format(const sw_source *source) {
    return source->format;
}

sw_plan *sw_source_plan(const sw_source *source) {
    return source->plan;
}

const sw_onnx_model *sw_source_model(const sw_source *source) {
    return source->model;
}

const sw_lifetimes *sw_source_lifetimes(const sw_source *source) {
    return source->format == SW_FORMAT_LIFETIME_CSV ? &source->lifetimes : NULL;
}
