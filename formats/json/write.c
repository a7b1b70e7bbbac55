/* Writes a graph as declared, a line for each buffer and task. */
#include <stdio.h>

#include "base/utf8.h"
#include "formats/json/graph.h"
#include "slotwise/limits.h"
#include "text/json_writer.h"

typedef struct graph_writer {
    sw_json_writer json;
    const sw_graph_info *info;
    const sw_body *body;
    const sw_body *checked_in[SW_MAX_SCALARS]; /* for each scalar: the latest body searched for its name */
    const char *obstacle;                      /* why JSON cannot hold the graph, or NULL */
    const char *culprit;
} graph_writer;

/* Gives the name back. The JSON writer would replace bytes that are not UTF-8, and so rename it. */
static const char *checked(graph_writer *writer, const char *name) {
    uint32_t code;
    uint32_t bytes = 1;
    for (const char *at = name; bytes > 0 && *at != '\0'; at += bytes) {
        bytes = sw_utf8_decode(at, SIZE_MAX, &code);
    }
    if (bytes == 0) {
        writer->obstacle = "is not UTF-8";
        writer->culprit = name;
    }
    return name;
}

/* These three leave out what is NULL, empty or 0, as the reader's default. */

static void put_name(graph_writer *writer, const char *key, const char *name) {
    if (name != NULL) {
        sw_write_text(&writer->json, key, checked(writer, name));
    }
}

static void put_names(graph_writer *writer, const char *key, const char *const *names, uint32_t count) {
    if (count > 0) {
        sw_write_array(&writer->json, key);
        for (uint32_t i = 0; i < count; i++) {
            put_name(writer, NULL, names[i]);
        }
        sw_write_end(&writer->json);
    }
}

static void put_count(graph_writer *writer, const char *key, uint64_t number) {
    if (number != 0) {
        sw_write_u64(&writer->json, key, number);
    }
}

static void put_buffer(graph_writer *writer, const sw_buffer *buffer) {
    sw_json_writer *json = &writer->json;
    sw_write_object(json, NULL);
    put_name(writer, "name", buffer->name);
    sw_write_u64(json, "bytes", buffer->bytes);
    put_name(writer, "kind", buffer->kind != SW_BUFFER_TEMP ? sw_buffer_kind_name(buffer->kind) : NULL);
    put_count(writer, "align", buffer->alignment);
    if ((buffer->flags & SW_BUFFER_PINNED) != 0) {
        sw_write_u64(json, "offset", buffer->offset);
    }
    if (buffer->dtype != NULL) {
        put_name(writer, "dtype", buffer->dtype);
        sw_write_array(json, "shape");
        for (uint32_t i = 0; i < buffer->rank; i++) {
            sw_write_u64(json, NULL, buffer->shape[i]);
        }
        sw_write_end(json);
    }
    if (buffer->identity != 0) {
        /* In quotes, so that a tool whose numbers are doubles does not round it. */
        char digits[sizeof "18446744073709551615"];
        (void)snprintf(digits, sizeof digits, "%" PRIu64, buffer->identity);
        sw_write_text(json, "identity", digits);
    }
    put_name(writer, "module", buffer->module);
    if (buffer->recipe != NULL) {
        sw_write_hex(json, "recipe", buffer->recipe, buffer->recipe_bytes);
    }
    if ((buffer->flags & SW_BUFFER_UPPER_BOUND) != 0) {
        sw_write_bool(json, "upper_bound", true);
    }
    sw_write_end(json);
}

/* A source goes by its buffer's name, or by its position where the name would stand for other arguments too. */
static void put_sources(graph_writer *writer, const sw_task *task, const sw_arg *arg) {
    static const char *const keys[] = {
        [SW_SHARING_OVERWRITE] = "may_overwrite", [SW_SHARING_VIEW] = "view_of", [SW_SHARING_OVERLAP] = "may_overlap"};
    const char *key = keys[arg->sharing];
    for (uint64_t left = arg->value.sources; left != 0;) {
        uint32_t position = (uint32_t)__builtin_ctzll(left);
        uint32_t buffer = task->args[position].index;
        uint64_t named = sw_sources_named(task, buffer, arg->sharing);
        bool by_name = (named >> position & 1) != 0 && (named & ~left) == 0;
        left &= ~(by_name ? named : 1ULL << position);
        if (key != NULL && left != 0) {
            sw_write_array(&writer->json, key);
            key = NULL;
        }
        if (by_name) {
            put_name(writer, key, sw_body_buffer(writer->body, buffer)->name);
        } else {
            sw_write_u64(&writer->json, key, position);
        }
    }
    if (key == NULL) {
        sw_write_end(&writer->json);
    }
    if (arg->sharing == SW_SHARING_OVERLAP) {
        sw_write_u64(&writer->json, "distance", arg->distance);
    }
}

static void put_range(graph_writer *writer, const char *key, const sw_task *task, const sw_arg *arg) {
    const sw_buffer *buffer = sw_body_buffer(writer->body, arg->index);
    put_name(writer, key, buffer->name);
    put_count(writer, "offset", arg->offset);
    if (arg->bytes != SW_WHOLE && (buffer->kind == SW_BUFFER_PARAMETER || arg->offset + arg->bytes != buffer->bytes)) {
        sw_write_u64(&writer->json, "bytes", arg->bytes);
    }
    if (arg->sharing != SW_SHARING_NONE) {
        put_sources(writer, task, arg);
    }
}

static const char *scalar_name(graph_writer *writer, uint32_t scalar) {
    const char *name = writer->info->scalars[scalar].name;
    bool searched = writer->checked_in[scalar] == writer->body;
    writer->checked_in[scalar] = writer->body;
    for (uint32_t i = 0; !searched && i < writer->body->parameter_count; i++) {
        if (strcmp(sw_body_buffer(writer->body, i)->name, name) == 0) {
            writer->obstacle = "belongs to a scalar, and to a parameter of a Definition that uses the scalar";
            writer->culprit = name;
        }
    }
    return name;
}

static void put_arg(graph_writer *writer, const sw_task *task, const sw_arg *arg) {
    sw_json_writer *json = &writer->json;
    const char *key = sw_arg_kind_name(arg->kind == SW_ARG_PARAMETER ? SW_ARG_SCALAR : arg->kind);
    char real[SW_REAL_TEXT_BYTES];
    sw_write_object(json, NULL);
    switch (arg->kind) {
    case SW_ARG_SCRATCH:
    case SW_ARG_U64:
        sw_write_u64(json, key, arg->kind == SW_ARG_U64 ? arg->value.u64 : arg->bytes);
        break;
    case SW_ARG_I32:
    case SW_ARG_I64:
        sw_write_i64(json, key, arg->kind == SW_ARG_I32 ? arg->value.i32 : arg->value.i64);
        break;
    case SW_ARG_F32:
    case SW_ARG_F64:
        (sw_real_to_text(arg, real) ? sw_write_number : sw_write_text)(json, key, real);
        break;
    case SW_ARG_BLOB:
        sw_write_hex(json, key, arg->value.blob, arg->bytes);
        break;
    case SW_ARG_SCALAR:
        put_name(writer, key, scalar_name(writer, arg->index));
        break;
    case SW_ARG_PARAMETER:
        put_name(writer, key, sw_body_buffer(writer->body, arg->index)->name);
        break;
    default:
        put_range(writer, key, task, arg);
    }
    sw_write_end(json);
}

static void put_extent(sw_json_writer *json, const char *key, const uint32_t extent[3]) {
    sw_write_array(json, key);
    for (int i = 0; i < 3; i++) {
        sw_write_u64(json, NULL, extent[i]);
    }
    sw_write_end(json);
}

static void put_task(graph_writer *writer, const sw_task *task) {
    sw_json_writer *json = &writer->json;
    sw_write_object(json, NULL);
    put_name(writer, "name", task->name);
    put_name(writer, task->call != NULL ? "call" : "kernel", task->call != NULL ? task->call : task->kernel);
    sw_write_array(json, "args");
    for (uint32_t i = 0; i < task->arg_count; i++) {
        put_arg(writer, task, &task->args[i]);
    }
    sw_write_end(json);
    put_names(writer, "after", task->after, task->after_count);
    if (task->geometry != NULL) {
        sw_write_object(json, "launch");
        put_extent(json, "grid", task->geometry->grid);
        put_extent(json, "block", task->geometry->block);
        sw_write_u64(json, "shared_bytes", task->geometry->shared_bytes);
        sw_write_end(json);
    }
    put_count(writer, "undeclared_workspace", task->undeclared_workspace);
    sw_write_end(json);
}

static void put_body(graph_writer *writer) {
    sw_write_array(&writer->json, "buffers");
    for (uint32_t i = writer->body->parameter_count; i < writer->body->buffer_count; i++) {
        const sw_buffer *buffer = sw_body_buffer(writer->body, i);
        if ((buffer->flags & SW_BUFFER_SCRATCH) == 0) {
            put_buffer(writer, buffer);
        }
    }
    sw_write_end(&writer->json);
    sw_write_array(&writer->json, "tasks");
    for (uint32_t i = 0; i < writer->body->task_count; i++) {
        put_task(writer, sw_body_task(writer->body, i));
    }
    sw_write_end(&writer->json);
}

static void put_definitions(graph_writer *writer, const sw_graph *graph) {
    sw_json_writer *json = &writer->json;
    sw_write_array(json, "definitions");
    json->extra_line_depth = 2;
    for (uint32_t body = 1; body < writer->info->body_count; body++) {
        writer->body = sw_graph_body(graph, body);
        sw_write_object(json, NULL);
        put_name(writer, "name", writer->body->name);
        sw_write_array(json, "params");
        for (uint32_t i = 0; i < writer->body->parameter_count; i++) {
            put_name(writer, NULL, sw_body_buffer(writer->body, i)->name);
        }
        sw_write_end(json);
        put_body(writer);
        sw_write_end(json);
    }
    json->extra_line_depth = 0;
    sw_write_end(json);
}

static void put_requires(graph_writer *writer, const sw_graph_properties *properties) {
    if ((properties->capabilities & ~(uint32_t)SW_CAPABILITY_HOST_TENSOR_DATA) != 0) {
        writer->obstacle = "belongs to a graph that requires an unknown capability";
        writer->culprit = properties->name;
    }
    sw_write_object(&writer->json, "requires");
    sw_write_bool(&writer->json, "host_tensor_data", properties->capabilities != 0);
    sw_write_u64(&writer->json, "memory_bytes", properties->memory_bytes);
    put_count(writer, "threads", properties->threads);
    put_names(writer, "arch", properties->archs, properties->arch_count);
    put_names(writer, "runtimes", properties->runtimes, properties->runtime_count);
    sw_write_end(&writer->json);
}

static void put_properties(graph_writer *writer, const sw_graph_properties *properties) {
    sw_json_writer *json = &writer->json;
    put_name(writer, "name", properties->name);
    if (properties->target_arch[0] != '\0') {
        sw_write_object(json, "target");
        put_name(writer, "arch", properties->target_arch);
        sw_write_end(json);
    }
    if (properties->capabilities != 0 || properties->memory_bytes != 0 || properties->threads != 0 ||
        properties->arch_count > 0 || properties->runtime_count > 0) {
        put_requires(writer, properties);
    }
    put_name(writer, "edges", properties->explicit_edges ? "explicit" : NULL);
    put_count(writer, "align", properties->alignment);
    if (properties->dim_count > 0) {
        sw_write_object(json, "dims");
        for (uint32_t i = 0; i < properties->dim_count; i++) {
            sw_write_u64(json, checked(writer, properties->dims[i].name), properties->dims[i].value);
        }
        sw_write_end(json);
    }
}

static void put_scalars(graph_writer *writer) {
    sw_write_array(&writer->json, "scalars");
    for (uint32_t i = 0; i < writer->info->scalar_count; i++) {
        sw_write_object(&writer->json, NULL);
        put_name(writer, "name", writer->info->scalars[i].name);
        put_name(writer, "type", sw_arg_kind_name(writer->info->scalars[i].type));
        sw_write_end(&writer->json);
    }
    sw_write_end(&writer->json);
}

static void put_graph(graph_writer *writer, const sw_graph *graph) {
    const sw_graph_info *info = writer->info;
    sw_write_object(&writer->json, NULL);
    sw_write_u64(&writer->json, "slotwise", SW_JSON_GRAPH_VERSION);
    put_properties(writer, &info->properties);
    put_names(writer, "undersized", info->undersized, info->undersized_count);
    if (info->scalar_count > 0) {
        put_scalars(writer);
    }
    if (info->body_count > 1) {
        put_definitions(writer, graph);
    }
    writer->body = sw_graph_body(graph, SW_TOP_LEVEL);
    put_body(writer);
    sw_write_end(&writer->json);
}

sw_status sw_graph_write_json(const sw_graph *graph, const sw_text_sink *sink, sw_error *error) {
    if (graph == NULL || sink == NULL || sink->write == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a graph and a sink are needed");
    }
    /* A dry run first, so that a refusal leaves no half of a graph. */
    graph_writer writer = {.info = sw_graph_get_info(graph)};
    put_graph(&writer, graph);
    if (writer.obstacle != NULL) {
        return sw_fail(error, SW_UNSUPPORTED, "JSON cannot hold this graph: the name \"%s\" %s", writer.culprit,
                       writer.obstacle);
    }
    writer.json.output.sink = sink;
    put_graph(&writer, graph);
    return sw_output_finish(&writer.json.output, error);
}
