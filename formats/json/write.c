/* Writes a graph as declared, a line for each buffer and task. */
#include <stdio.h>

#include "base/output.h"
#include "base/utf8.h"
#include "formats/json/graph.h"
#include "slotwise/limits.h"

typedef struct graph_writer {
    sw_output output;
    const sw_graph_info *info;
    const sw_body *body;
    bool in_definition;
    const sw_body *checked_in[SW_MAX_SCALARS]; /* for each scalar: the latest body searched for its name */
    const char *obstacle;                      /* why JSON cannot hold the graph, or NULL */
    const char *culprit;
} graph_writer;

static void put(graph_writer *writer, const char *text) {
    sw_output_text(&writer->output, text);
}

/* Each of these writes `before` and then a value. */

static void put_u64(graph_writer *writer, const char *before, uint64_t number) {
    put(writer, before);
    sw_output_u64(&writer->output, number);
}

static void put_string(graph_writer *writer, const char *before, const char *text) {
    put(writer, before);
    put(writer, "\"");
    const char *unwritten = text;
    const char *at = text;
    for (size_t bytes; *at != '\0'; at += bytes) {
        uint32_t code;
        bytes = sw_utf8_decode(at, SIZE_MAX, &code);
        if (bytes == 0) {
            writer->obstacle = "is not UTF-8";
            writer->culprit = text;
            return;
        }
        if (code == '"' || code == '\\' || code < ' ') {
            char escape[8];
            (void)snprintf(escape, sizeof escape, *at < ' ' ? "\\u%04x" : "\\%c", *at);
            sw_output_bytes(&writer->output, unwritten, (size_t)(at - unwritten));
            put(writer, escape);
            unwritten = at + 1;
        }
    }
    put(writer, unwritten);
    put(writer, "\"");
}

static void put_names(graph_writer *writer, const char *before, const char *const *names, uint32_t count) {
    put(writer, before);
    put(writer, "[");
    for (uint32_t i = 0; i < count; i++) {
        put_string(writer, i > 0 ? ", " : "", names[i]);
    }
    put(writer, "]");
}

static void put_extent(graph_writer *writer, const char *before, const uint32_t extent[3]) {
    put(writer, before);
    for (int i = 0; i < 3; i++) {
        put_u64(writer, i > 0 ? ", " : "[", extent[i]);
    }
    put(writer, "]");
}

static void put_hex(graph_writer *writer, const uint8_t *bytes, uint64_t count) {
    static const char digits[] = "0123456789abcdef";
    put(writer, "\"");
    for (uint64_t i = 0; i < count; i++) {
        sw_output_bytes(&writer->output, (char[]){digits[bytes[i] >> 4], digits[bytes[i] & 15]}, 2);
    }
    put(writer, "\"");
}

static void put_buffer(graph_writer *writer, const sw_buffer *buffer) {
    put_string(writer, "{\"name\": ", buffer->name);
    put_u64(writer, ", \"bytes\": ", buffer->bytes);
    if (buffer->kind != SW_BUFFER_TEMP) {
        put_string(writer, ", \"kind\": ", sw_buffer_kind_name(buffer->kind));
    }
    if (buffer->alignment != 0) {
        put_u64(writer, ", \"align\": ", buffer->alignment);
    }
    if ((buffer->flags & SW_BUFFER_PINNED) != 0) {
        put_u64(writer, ", \"offset\": ", buffer->offset);
    }
    if (buffer->dtype != NULL) {
        put_string(writer, ", \"dtype\": ", buffer->dtype);
        put(writer, ", \"shape\": [");
        for (uint32_t i = 0; i < buffer->rank; i++) {
            put_u64(writer, i > 0 ? ", " : "", buffer->shape[i]);
        }
        put(writer, "]");
    }
    if (buffer->identity != 0) {
        /* In quotes, so that a tool whose numbers are doubles does not round it. */
        put_u64(writer, ", \"identity\": \"", buffer->identity);
        put(writer, "\"");
    }
    if (buffer->module != NULL) {
        put_string(writer, ", \"module\": ", buffer->module);
    }
    if (buffer->recipe != NULL) {
        put(writer, ", \"recipe\": ");
        put_hex(writer, buffer->recipe, buffer->recipe_bytes);
    }
    put(writer, (buffer->flags & SW_BUFFER_UPPER_BOUND) != 0 ? ", \"upper_bound\": true}" : "}");
}

/* A source goes by its buffer's name, or by its position where the name would stand for other arguments too. */
static void put_sources(graph_writer *writer, const sw_task *task, const sw_arg *arg) {
    put(writer, arg->sharing == SW_SHARING_VIEW ? ", \"view_of\": " : ", \"may_overwrite\": ");
    bool listed = false;
    for (uint64_t left = arg->value.sources; left != 0;) {
        uint32_t position = (uint32_t)__builtin_ctzll(left);
        uint32_t buffer = task->args[position].index;
        uint64_t named = sw_sources_named(task, buffer, arg->sharing);
        bool by_name = (named >> position & 1) != 0 && (named & ~left) == 0;
        left &= ~(by_name ? named : 1ULL << position);
        const char *before = listed ? ", " : left != 0 ? "[" : "";
        listed |= left != 0;
        if (by_name) {
            put_string(writer, before, sw_body_buffer(writer->body, buffer)->name);
        } else {
            put_u64(writer, before, position);
        }
    }
    put(writer, listed ? "]" : "");
}

static void put_range(graph_writer *writer, const sw_task *task, const sw_arg *arg) {
    const sw_buffer *buffer = sw_body_buffer(writer->body, arg->index);
    put_string(writer, "", buffer->name);
    if (arg->offset != 0) {
        put_u64(writer, ", \"offset\": ", arg->offset);
    }
    if (arg->bytes != SW_WHOLE && (buffer->kind == SW_BUFFER_PARAMETER || arg->offset + arg->bytes != buffer->bytes)) {
        put_u64(writer, ", \"bytes\": ", arg->bytes);
    }
    if (arg->sharing != SW_SHARING_NONE) {
        put_sources(writer, task, arg);
    }
}

static void put_scalar_name(graph_writer *writer, uint32_t scalar) {
    const char *name = writer->info->scalars[scalar].name;
    bool checked = writer->checked_in[scalar] == writer->body;
    writer->checked_in[scalar] = writer->body;
    for (uint32_t i = 0; !checked && i < writer->body->parameter_count; i++) {
        if (strcmp(sw_body_buffer(writer->body, i)->name, name) == 0) {
            writer->obstacle = "belongs to a scalar, and to a parameter of a Definition that uses the scalar";
            writer->culprit = name;
        }
    }
    put_string(writer, "", name);
}

static void put_arg(graph_writer *writer, const sw_task *task, const sw_arg *arg) {
    char real[SW_REAL_TEXT_BYTES];
    put_string(writer, "{", sw_arg_kind_name(arg->kind == SW_ARG_PARAMETER ? SW_ARG_SCALAR : arg->kind));
    put(writer, ": ");
    switch (arg->kind) {
    case SW_ARG_SCRATCH:
    case SW_ARG_U64:
        put_u64(writer, "", arg->kind == SW_ARG_U64 ? arg->value.u64 : arg->bytes);
        break;
    case SW_ARG_I32:
    case SW_ARG_I64:
        sw_output_i64(&writer->output, arg->kind == SW_ARG_I32 ? arg->value.i32 : arg->value.i64);
        break;
    case SW_ARG_F32:
    case SW_ARG_F64:
        if (sw_real_to_text(arg, real)) {
            put(writer, real);
        } else {
            put_string(writer, "", real);
        }
        break;
    case SW_ARG_BLOB:
        put_hex(writer, arg->value.blob, arg->bytes);
        break;
    case SW_ARG_SCALAR:
        put_scalar_name(writer, arg->index);
        break;
    case SW_ARG_PARAMETER:
        put_string(writer, "", sw_body_buffer(writer->body, arg->index)->name);
        break;
    default:
        put_range(writer, task, arg);
    }
    put(writer, "}");
}

static void put_task(graph_writer *writer, const sw_task *task) {
    put_string(writer, "{\"name\": ", task->name);
    put_string(writer,
               task->call != NULL ? ", \"call\": " : ", \"kernel\": ", task->call != NULL ? task->call : task->kernel);
    put(writer, ", \"args\": [");
    for (uint32_t i = 0; i < task->arg_count; i++) {
        put(writer, i > 0 ? ", " : "");
        put_arg(writer, task, &task->args[i]);
    }
    put(writer, "]");
    if (task->after_count > 0) {
        put_names(writer, ", \"after\": ", task->after, task->after_count);
    }
    if (task->geometry != NULL) {
        put_extent(writer, ", \"launch\": {\"grid\": ", task->geometry->grid);
        put_extent(writer, ", \"block\": ", task->geometry->block);
        put_u64(writer, ", \"shared_bytes\": ", task->geometry->shared_bytes);
        put(writer, "}");
    }
    if (task->undeclared_workspace != 0) {
        put_u64(writer, ", \"undeclared_workspace\": ", task->undeclared_workspace);
    }
    put(writer, "}");
}

/* Starts a member of the body, or with `nested` an item of one of its lists. */
static void start_line(graph_writer *writer, bool first, bool nested) {
    put(writer, first ? "\n  " : ",\n  ");
    put(writer, writer->in_definition ? "   " : "");
    put(writer, nested ? "  " : "");
}

static void put_buffers(graph_writer *writer) {
    start_line(writer, false, false);
    put(writer, "\"buffers\": [");
    bool first = true;
    for (uint32_t i = writer->body->parameter_count; i < writer->body->buffer_count; i++) {
        const sw_buffer *buffer = sw_body_buffer(writer->body, i);
        if ((buffer->flags & SW_BUFFER_SCRATCH) == 0) {
            start_line(writer, first, true);
            put_buffer(writer, buffer);
            first = false;
        }
    }
    put(writer, "]");
}

static void put_tasks(graph_writer *writer) {
    start_line(writer, false, false);
    put(writer, "\"tasks\": [");
    for (uint32_t i = 0; i < writer->body->task_count; i++) {
        start_line(writer, i == 0, true);
        put_task(writer, sw_body_task(writer->body, i));
    }
    put(writer, "]");
}

static void put_definition(graph_writer *writer) {
    put_string(writer, "{\"name\": ", writer->body->name);
    put(writer, ", \"params\": [");
    for (uint32_t i = 0; i < writer->body->parameter_count; i++) {
        put_string(writer, i > 0 ? ", " : "", sw_body_buffer(writer->body, i)->name);
    }
    put(writer, "]");
    put_buffers(writer);
    put_tasks(writer);
    put(writer, "}");
}

static void put_requires(graph_writer *writer, const sw_graph_properties *properties) {
    if ((properties->capabilities & ~(uint32_t)SW_CAPABILITY_HOST_TENSOR_DATA) != 0) {
        writer->obstacle = "belongs to a graph that requires an unknown capability";
        writer->culprit = properties->name;
    }
    put(writer, ",\n  \"requires\": {\"host_tensor_data\": ");
    put(writer, properties->capabilities != 0 ? "true" : "false");
    put_u64(writer, ", \"memory_bytes\": ", properties->memory_bytes);
    if (properties->threads != 0) {
        put_u64(writer, ", \"threads\": ", properties->threads);
    }
    if (properties->arch_count > 0) {
        put_names(writer, ", \"arch\": ", properties->archs, properties->arch_count);
    }
    if (properties->runtime_count > 0) {
        put_names(writer, ", \"runtimes\": ", properties->runtimes, properties->runtime_count);
    }
    put(writer, "}");
}

static void put_properties(graph_writer *writer, const sw_graph_properties *properties) {
    put_string(writer, ",\n  \"name\": ", properties->name);
    if (properties->target_arch[0] != '\0') {
        put_string(writer, ",\n  \"target\": {\"arch\": ", properties->target_arch);
        put(writer, "}");
    }
    if (properties->capabilities != 0 || properties->memory_bytes != 0 || properties->threads != 0 ||
        properties->arch_count > 0 || properties->runtime_count > 0) {
        put_requires(writer, properties);
    }
    put(writer, properties->explicit_edges ? ",\n  \"edges\": \"explicit\"" : "");
    if (properties->alignment != 0) {
        put_u64(writer, ",\n  \"align\": ", properties->alignment);
    }
    for (uint32_t i = 0; i < properties->dim_count; i++) {
        put_string(writer, i == 0 ? ",\n  \"dims\": {" : ", ", properties->dims[i].name);
        put_u64(writer, ": ", properties->dims[i].value);
    }
    put(writer, properties->dim_count > 0 ? "}" : "");
}

static void put_graph(graph_writer *writer, const sw_graph *graph) {
    const sw_graph_info *info = writer->info;
    put_u64(writer, "{\n  \"slotwise\": ", SW_JSON_GRAPH_VERSION);
    put_properties(writer, &info->properties);
    if (info->undersized_count > 0) {
        put_names(writer, ",\n  \"undersized\": ", info->undersized, info->undersized_count);
    }
    for (uint32_t i = 0; i < info->scalar_count; i++) {
        put_string(writer, i == 0 ? ",\n  \"scalars\": [{\"name\": " : ", {\"name\": ", info->scalars[i].name);
        put_string(writer, ", \"type\": ", sw_arg_kind_name(info->scalars[i].type));
        put(writer, i + 1 == info->scalar_count ? "}]" : "}");
    }
    writer->in_definition = true;
    for (uint32_t i = 1; i < info->body_count; i++) {
        writer->body = sw_graph_body(graph, i);
        put(writer, i == 1 ? ",\n  \"definitions\": [\n    " : ",\n    ");
        put_definition(writer);
    }
    put(writer, info->body_count > 1 ? "]" : "");
    writer->in_definition = false;
    writer->body = sw_graph_body(graph, SW_TOP_LEVEL);
    put_buffers(writer);
    put_tasks(writer);
    put(writer, "\n}\n");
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
    writer.output = (sw_output){.sink = sink};
    put_graph(&writer, graph);
    return sw_output_finish(&writer.output, error);
}
