/* A source's life, and what it answers whatever its format. */
#include <sys/stat.h>

#include "base/options.h"
#include "formats/readers.h"

static void name_warning(void *context, const char *message) {
    const sw_source *source = context;
    sw_error named;
    sw_error_set(&named, SW_INVALID_ARGUMENT, "%s", message);
    (void)sw_source_blame(source, named.status, &named);
    sw_warn(&source->callers_warnings, "%s", named.message);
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

static void drop_content(sw_source *source) {
    sw_file_close(&source->file);
    sw_pool_release(&source->unpacked);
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
                          .callers_warnings = options.warnings,
                          .warnings = {name_warning, source},
                          .unpacked = sw_pool_make(options.allocator)};
    *out_source = source;
    return SW_OK;
}

static sw_status read_content(sw_source *source, sw_content content, sw_error *error) {
    SW_TRY(sw_open_content(source, content, error));
    if (!source->reader->reads_own_file || content.is_head) {
        drop_content(source);
    }
    if (source->builder != NULL) {
        SW_TRY(sw_builder_finish(source->builder, &source->graph, error));
    } else if (source->plan != NULL) {
        sw_graph_retain(source->graph = sw_plan_graph(source->plan));
    }
    const sw_graph_info *info = source->graph != NULL ? sw_graph_get_info(source->graph) : NULL;
    for (uint32_t i = 0; info != NULL && i < info->undersized_count; i++) {
        sw_warn(&source->warnings, "the sizes are too low: %s", info->undersized[i]);
    }
    return SW_OK;
}

static sw_status read_file(sw_source *source, sw_error *error) {
    sw_file *file = &source->file;
    SW_TRY(sw_file_open_head(source->path, &source->pool.allocator, file, error));
    sw_text bytes = {(const char *)file->data, file->bytes};
    SW_TRY(sw_is_read_whole(bytes) ? sw_file_read_rest(file, error) : SW_OK);
    return read_content(source, (sw_content){bytes, .is_head = file->partial}, error);
}

static sw_status finish_opening(sw_source *source, sw_status status, sw_source **out_source, sw_error *error) {
    sw_builder_destroy(source->builder);
    source->builder = NULL;
    if (sw_source_blame(source, status, error) != SW_OK) {
        sw_source_close(source);
        return status;
    }
    *out_source = source;
    return SW_OK;
}

sw_status sw_source_open(const char *path, const sw_source_options *options, sw_source **out_source, sw_error *error) {
    if (path == NULL || out_source == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a path and a place for the source are needed");
    }
    struct stat facts;
    if (stat(path, &facts) == 0 && S_ISDIR(facts.st_mode)) {
        return sw_fail(error, SW_IO_ERROR, "%s: this is a folder (a directory), %s", path,
                       sw_none_of_the_formats().text);
    }
    sw_source *source;
    SW_TRY(create_source(path, options, &source, error));
    return finish_opening(source, read_file(source, error), out_source, error);
}

sw_status sw_source_open_memory(const void *data, size_t bytes, const char *path, const sw_source_options *options,
                                sw_source **out_source, sw_error *error) {
    if ((data == NULL && bytes > 0) || out_source == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "data and a place for the source are needed");
    }
    sw_source *source;
    SW_TRY(create_source(path, options, &source, error));
    return finish_opening(source, read_content(source, (sw_content){{bytes > 0 ? data : "", bytes}}, error), out_source,
                          error);
}

void sw_source_close(sw_source *source) {
    if (source != NULL) {
        if (source->reader != NULL && source->reader->close != NULL) {
            source->reader->close(source->state);
        }
        sw_graph_release(source->graph);
        sw_plan_release(source->plan);
        drop_content(source);
        sw_pool pool = source->pool;
        sw_pool_release(&pool);
    }
}

sw_status sw_source_graph(const sw_source *source, const sw_bindings *bindings, sw_graph **out_graph, sw_error *error) {
    if (source == NULL || out_graph == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a source and a place for the graph are needed");
    }
    if (source->reader->graph != NULL) {
        return sw_source_blame(source, source->reader->graph(source, bindings, out_graph, error), error);
    }
    sw_graph_retain(*out_graph = source->graph);
    return SW_OK;
}

sw_status sw_source_make_plan(const sw_source *source, const sw_bindings *bindings, const sw_plan_options *options,
                              sw_plan **out_plan, sw_error *error) {
    if (source == NULL || out_plan == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a source and a place for the plan are needed");
    }
    sw_plan_options chosen;
    SW_TRY(SW_READ_STRUCT(sw_plan_options, options, &chosen, error));
    chosen.struct_size = sizeof chosen;
    sw_graph *graph;
    SW_TRY(sw_source_graph(source, bindings, &graph, error));
    sw_status status = source->reader->plan != NULL ? source->reader->plan(source, graph, &chosen, out_plan, error)
                                                    : sw_plan_create(graph, &chosen, out_plan, error);
    sw_graph_release(graph);
    return status;
}

/* Takes the sources of the first one's format out of `rest`. */
static sw_status match_format(sw_source **rest, size_t *count, sw_source **alike, sw_error *error) {
    const sw_reader *reader = rest[0]->reader;
    size_t alike_count = 0;
    size_t rest_count = 0;
    for (size_t i = 0; i < *count; i++) {
        *(rest[i]->reader == reader ? &alike[alike_count++] : &rest[rest_count++]) = rest[i];
    }
    *count = rest_count;
    return alike_count > 1 && reader->match != NULL ? reader->match(alike, alike_count, error) : SW_OK;
}

sw_status sw_sources_match_constants(sw_source *const *sources, size_t count, sw_error *error) {
    for (size_t i = 0; i < count; i++) {
        if (sources == NULL || sources[i] == NULL) {
            return sw_fail(error, SW_INVALID_ARGUMENT, "source %zu is NULL", i);
        }
    }
    if (count < 2) {
        return SW_OK;
    }
    sw_pool scratch = sw_pool_make(&sources[0]->pool.allocator);
    sw_source **rest = sw_pool_copy(&scratch, sources, count * sizeof *sources);
    sw_source **alike = NULL;
    sw_status status = rest != NULL && SW_NEW(&scratch, alike, count) ? SW_OK : sw_fail_memory(error);
    while (status == SW_OK && count > 0) {
        status = match_format(rest, &count, alike, error);
    }
    sw_pool_release(&scratch);
    return status;
}

sw_format sw_source_format(const sw_source *source) {
    return source->reader->format;
}

bool sw_source_lacks_plan(const sw_source *source) {
    return source->lacks_plan;
}

const char *sw_source_note(const sw_source *source) {
    return source->note;
}

bool sw_source_takes_bindings(const sw_source *source) {
    return source->reader->has_name != NULL;
}

bool sw_source_has_name(const sw_source *source, sw_name_kind kind, const char *name) {
    return sw_source_takes_bindings(source) && source->reader->has_name(source, kind, name);
}

const char *const *sw_source_names(const sw_source *source, sw_name_kind kind, uint32_t *out_count) {
    *out_count = 0;
    return sw_source_takes_bindings(source) ? source->reader->names(source, kind, out_count) : NULL;
}

sw_plan *sw_source_plan(const sw_source *source) {
    return source->plan;
}

const sw_lifetimes *sw_source_lifetimes(const sw_source *source) {
    return source->lifetimes;
}
