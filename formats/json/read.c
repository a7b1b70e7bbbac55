/* Reads a JSON graph: its properties, scalars, Definitions and buffers. */
#include "base/table.h"
#include "formats/json/graph.h"
#include "slotwise/limits.h"

enum { ITEMS_PER_POOL = 256 };

enum {
    GRAPH_VERSION,
    GRAPH_TASKS,
    GRAPH_BUFFERS,
    GRAPH_NAME,
    GRAPH_TARGET,
    GRAPH_REQUIRES,
    GRAPH_DEFINITIONS,
    GRAPH_SCALARS,
    GRAPH_EDGES,
    GRAPH_ALIGN,
    GRAPH_DIMS,
    GRAPH_UNDERSIZED,
    GRAPH_KEYS
};
static const char *const graph_keys[GRAPH_KEYS] = {"slotwise", "tasks",    "buffers",     "name",
                                                   "target",   "requires", "definitions", "scalars",
                                                   "edges",    "align",    "dims",        "undersized"};
static const sw_json_schema graph_schema = {graph_keys, GRAPH_KEYS, .required = 2};

enum { NEEDS_HOST_DATA, NEEDS_MEMORY, NEEDS_THREADS, NEEDS_ARCH, NEEDS_RUNTIMES, NEEDS_KEYS };
static const char *const needs_keys[NEEDS_KEYS] = {"host_tensor_data", "memory_bytes", "threads", "arch", "runtimes"};
static const sw_json_schema needs_schema = {needs_keys, NEEDS_KEYS};

enum {
    BUFFER_NAME,
    BUFFER_BYTES,
    BUFFER_KIND,
    BUFFER_ALIGN,
    BUFFER_OFFSET,
    BUFFER_DTYPE,
    BUFFER_SHAPE,
    BUFFER_BOUND,
    BUFFER_IDENTITY,
    BUFFER_MODULE,
    BUFFER_RECIPE,
    BUFFER_KEYS
};
static const char *const buffer_keys[BUFFER_KEYS] = {"name",  "bytes",       "kind",     "align",  "offset", "dtype",
                                                     "shape", "upper_bound", "identity", "module", "recipe"};
static const sw_json_schema buffer_schema = {buffer_keys, BUFFER_KEYS, .required = 2};

enum { DEFINITION_NAME, DEFINITION_TASKS, DEFINITION_PARAMS, DEFINITION_BUFFERS, DEFINITION_KEYS };
static const char *const definition_keys[DEFINITION_KEYS] = {"name", "tasks", "params", "buffers"};
static const sw_json_schema definition_schema = {definition_keys, DEFINITION_KEYS, .required = 2};

enum { SCALAR_NAME, SCALAR_TYPE, SCALAR_KEYS };
static const char *const scalar_keys[SCALAR_KEYS] = {"name", "type"};
static const sw_json_schema scalar_schema = {scalar_keys, SCALAR_KEYS, .required = 2};

typedef sw_status item_reader(const sw_body_reader *reader, sw_json_node node);

static sw_status read_list(const sw_body_reader *reader, sw_json_node list, item_reader *read_item) {
    if (list != SW_JSON_ABSENT) {
        SW_TRY(sw_json_expect(reader->json, list, SW_JSON_ARRAY));
    }
    size_t count = 0;
    SW_JSON_FOR_ITEMS(reader->json, item, list) {
        SW_TRY(read_item(reader, item));
        if (++count % ITEMS_PER_POOL == 0) {
            sw_pool_release(reader->pool);
        }
    }
    return SW_OK;
}

sw_status sw_read_json_names(const sw_json *json, sw_json_node node, sw_pool *pool, const char *const **out_names,
                             uint32_t *out_count) {
    if (node == SW_JSON_ABSENT) {
        return SW_OK;
    }
    bool is_one = sw_json_type_of(json, node) == SW_JSON_STRING;
    *out_count = 1;
    SW_TRY(sw_json_count(json, is_one ? SW_JSON_ABSENT : node, out_count));
    const char **names = sw_pool_piece(pool, *out_count, sizeof *names);
    if (names == NULL) {
        return sw_fail_memory(json->error);
    }
    *out_names = names;
    if (is_one) {
        return sw_json_string(json, node, pool, names);
    }
    SW_JSON_FOR_ITEMS(json, item, node) {
        SW_TRY(sw_json_string(json, item, pool, names++));
    }
    return SW_OK;
}

/* The builder takes 0 for none, which in a file is a mistake. */
static sw_status read_alignment(const sw_json *json, sw_json_node node, uint64_t *out_alignment) {
    SW_TRY(sw_json_u64(json, node, out_alignment));
    if (node != SW_JSON_ABSENT && *out_alignment == 0) {
        return sw_json_fail(json, node, SW_INVALID_ARGUMENT, "alignment 0 is not a power of two");
    }
    return SW_OK;
}

static sw_status read_shape(const sw_json *json, const sw_json_node *values, uint64_t shape[SW_MAX_RANK],
                            sw_buffer *buffer) {
    sw_json_node node = values[BUFFER_SHAPE];
    if ((node == SW_JSON_ABSENT) != (values[BUFFER_DTYPE] == SW_JSON_ABSENT)) {
        return sw_json_fail(json, node + values[BUFFER_DTYPE], SW_INVALID_ARGUMENT,
                            "\"dtype\" and \"shape\" go together");
    }
    SW_TRY(sw_json_count(json, node, &buffer->rank));
    if (buffer->rank > SW_MAX_RANK) {
        return sw_json_fail(json, node, SW_LIMIT_EXCEEDED, "a shape may have at most %u dimensions (SW_MAX_RANK)",
                            SW_MAX_RANK);
    }
    buffer->shape = shape;
    SW_JSON_FOR_ITEMS(json, item, node) {
        SW_TRY(sw_json_u64(json, item, shape++));
    }
    return SW_OK;
}

static sw_status read_buffer(const sw_body_reader *reader, sw_json_node node) {
    static const char *const kinds[] = {"temp", "input", "output", "weight", "state", "folded"};
    const sw_json *json = reader->json;
    sw_json_node values[BUFFER_KEYS];
    SW_TRY(sw_json_members(json, node, &buffer_schema, values));
    sw_buffer buffer = {.struct_size = sizeof buffer};
    uint64_t shape[SW_MAX_RANK];
    size_t kind = SW_BUFFER_TEMP;
    bool upper_bound = false;
    SW_TRY(sw_json_string(json, values[BUFFER_NAME], reader->pool, &buffer.name));
    SW_TRY(sw_json_u64(json, values[BUFFER_IDENTITY], &buffer.identity));
    SW_TRY(sw_json_string(json, values[BUFFER_MODULE], reader->pool, &buffer.module));
    SW_TRY(sw_json_u64(json, values[BUFFER_BYTES], &buffer.bytes));
    SW_TRY(sw_json_choice(json, values[BUFFER_KIND], kinds, SW_COUNT_OF(kinds), &kind));
    SW_TRY(read_alignment(json, values[BUFFER_ALIGN], &buffer.alignment));
    SW_TRY(sw_json_u64(json, values[BUFFER_OFFSET], &buffer.offset));
    SW_TRY(sw_json_string(json, values[BUFFER_DTYPE], reader->pool, &buffer.dtype));
    SW_TRY(read_shape(json, values, shape, &buffer));
    SW_TRY(sw_json_bool(json, values[BUFFER_BOUND], &upper_bound));
    if (values[BUFFER_RECIPE] != SW_JSON_ABSENT) {
        SW_TRY(sw_read_hex(reader, values[BUFFER_RECIPE], &buffer.recipe, &buffer.recipe_bytes));
    }
    buffer.kind = (sw_buffer_kind)kind;
    buffer.flags =
        (values[BUFFER_OFFSET] != SW_JSON_ABSENT ? SW_BUFFER_PINNED : 0U) | (upper_bound ? SW_BUFFER_UPPER_BOUND : 0U);
    return sw_json_blame(json, node, sw_builder_add_buffer(reader->builder, reader->body, &buffer, NULL, json->error));
}

static sw_status read_parameter(const sw_body_reader *reader, sw_json_node node) {
    const sw_json *json = reader->json;
    sw_buffer buffer = {.struct_size = sizeof buffer, .kind = SW_BUFFER_PARAMETER};
    SW_TRY(sw_json_string(json, node, reader->pool, &buffer.name));
    return sw_json_blame(json, node, sw_builder_add_buffer(reader->builder, reader->body, &buffer, NULL, json->error));
}

static sw_status read_scalar(const sw_body_reader *reader, sw_json_node node) {
    static const char *const types[] = {"i32", "i64", "u64", "f32", "f64"};
    const sw_json *json = reader->json;
    sw_json_node values[SCALAR_KEYS];
    const char *name = NULL;
    size_t type = 0;
    SW_TRY(sw_json_members(json, node, &scalar_schema, values));
    SW_TRY(sw_json_string(json, values[SCALAR_NAME], reader->pool, &name));
    SW_TRY(sw_json_choice(json, values[SCALAR_TYPE], types, SW_COUNT_OF(types), &type));
    return sw_json_blame(
        json, node, sw_builder_add_scalar(reader->builder, name, (sw_arg_kind)(SW_ARG_I32 + type), NULL, json->error));
}

static sw_status read_undersized(const sw_body_reader *reader, sw_json_node node) {
    const sw_json *json = reader->json;
    const char *reason = NULL;
    SW_TRY(sw_json_string(json, node, reader->pool, &reason));
    return sw_json_blame(json, node, sw_builder_mark_undersized(reader->builder, reason, json->error));
}

static sw_status read_definition(const sw_body_reader *top, sw_json_node node) {
    const sw_json *json = top->json;
    sw_json_node values[DEFINITION_KEYS];
    SW_TRY(sw_json_members(json, node, &definition_schema, values));
    sw_body_reader reader = *top;
    reader.params = values[DEFINITION_PARAMS];
    reader.buffers = values[DEFINITION_BUFFERS];
    const char *name = NULL;
    SW_TRY(sw_json_string(json, values[DEFINITION_NAME], reader.pool, &name));
    SW_TRY(sw_json_blame(json, node, sw_builder_add_definition(reader.builder, name, &reader.body, json->error)));
    SW_TRY(sw_json_count(json, reader.params, &reader.parameter_count));
    SW_TRY(read_list(&reader, reader.params, read_parameter));
    SW_TRY(read_list(&reader, reader.buffers, read_buffer));
    return read_list(&reader, values[DEFINITION_TASKS], sw_read_json_task);
}

static sw_status read_requires(const sw_json *json, sw_json_node node, sw_pool *pool, sw_graph_properties *properties) {
    sw_json_node values[NEEDS_KEYS];
    bool host_tensor_data = false;
    SW_TRY(sw_json_members(json, node, &needs_schema, values));
    SW_TRY(sw_json_bool(json, values[NEEDS_HOST_DATA], &host_tensor_data));
    properties->capabilities = host_tensor_data ? SW_CAPABILITY_HOST_TENSOR_DATA : 0;
    SW_TRY(sw_json_u64(json, values[NEEDS_MEMORY], &properties->memory_bytes));
    SW_TRY(sw_json_u32(json, values[NEEDS_THREADS], &properties->threads));
    SW_TRY(sw_read_json_names(json, values[NEEDS_ARCH], pool, &properties->archs, &properties->arch_count));
    return sw_read_json_names(json, values[NEEDS_RUNTIMES], pool, &properties->runtimes, &properties->runtime_count);
}

static sw_status read_dims(const sw_json *json, sw_json_node node, sw_pool *pool, sw_graph_properties *properties) {
    SW_TRY(sw_json_expect(json, node, SW_JSON_OBJECT));
    SW_VECTOR(sw_dim) dims = {0};
    sw_table names = {0};
    SW_JSON_FOR_KEYS(json, key, node) {
        sw_dim dim = {""};
        SW_TRY(sw_json_string(json, key, pool, &dim.name));
        SW_TRY(sw_json_u64(json, key + 1, &dim.value));
        uint32_t first = sw_table_add_name(pool, &names, dim.name, key);
        if (first == SW_NONE || !SW_PUSH(pool, &dims, dim)) {
            return sw_fail_memory(json->error);
        }
        if (first != key) {
            return sw_json_fail(json, key, SW_INVALID_ARGUMENT, "duplicate key \"%s\"", dim.name);
        }
    }
    properties->dims = dims.items;
    properties->dim_count = (uint32_t)dims.count;
    return SW_OK;
}

static sw_status read_properties(const sw_body_reader *reader, const sw_json_node *values, const char *default_name) {
    static const char *const edge_rules[] = {"derived", "explicit"};
    static const char *const target_keys[] = {"arch"};
    const sw_json *json = reader->json;
    sw_graph_properties properties = {.struct_size = sizeof properties, .name = default_name};
    size_t edge_rule = 0;
    SW_TRY(sw_json_string(json, values[GRAPH_NAME], reader->pool, &properties.name));
    SW_TRY(sw_json_choice(json, values[GRAPH_EDGES], edge_rules, SW_COUNT_OF(edge_rules), &edge_rule));
    properties.explicit_edges = edge_rule == 1;
    SW_TRY(read_alignment(json, values[GRAPH_ALIGN], &properties.alignment));
    if (values[GRAPH_TARGET] != SW_JSON_ABSENT) {
        sw_json_node arch;
        SW_TRY(sw_json_members(json, values[GRAPH_TARGET], &(sw_json_schema){target_keys, 1}, &arch));
        SW_TRY(sw_json_string(json, arch, reader->pool, &properties.target_arch));
    }
    if (values[GRAPH_REQUIRES] != SW_JSON_ABSENT) {
        SW_TRY(read_requires(json, values[GRAPH_REQUIRES], reader->pool, &properties));
    }
    if (values[GRAPH_DIMS] != SW_JSON_ABSENT) {
        SW_TRY(read_dims(json, values[GRAPH_DIMS], reader->pool, &properties));
    }
    return sw_json_blame(json, SW_JSON_ROOT, sw_builder_set_properties(reader->builder, &properties, json->error));
}

static sw_status read_graph(const sw_reading *reading, const sw_json *json, sw_builder *builder) {
    /* First, since a later version's keys would be refused as unknown. */
    sw_json_node version_node = sw_json_find(json, SW_JSON_ROOT, "slotwise");
    uint64_t version = SW_JSON_GRAPH_VERSION;
    SW_TRY(sw_json_u64(json, version_node, &version));
    if (version != SW_JSON_GRAPH_VERSION) {
        return sw_json_fail(json, version_node, SW_INCOMPATIBLE,
                            "this is version %" PRIu64 " of the JSON graph; this release reads version %d", version,
                            SW_JSON_GRAPH_VERSION);
    }
    sw_json_node values[GRAPH_KEYS];
    SW_TRY(sw_json_members(json, SW_JSON_ROOT, &graph_schema, values));
    const sw_body_reader reader = {.json = json,
                                   .builder = builder,
                                   .body = SW_TOP_LEVEL,
                                   .buffers = values[GRAPH_BUFFERS],
                                   .scalars = values[GRAPH_SCALARS],
                                   .pool = reading->pool};
    SW_TRY(read_properties(&reader, values, reading->graph_name));
    SW_TRY(read_list(&reader, values[GRAPH_UNDERSIZED], read_undersized));
    SW_TRY(read_list(&reader, reader.scalars, read_scalar));
    SW_TRY(read_list(&reader, values[GRAPH_DEFINITIONS], read_definition));
    SW_TRY(read_list(&reader, reader.buffers, read_buffer));
    return read_list(&reader, values[GRAPH_TASKS], sw_read_json_task);
}

static bool recognise(const sw_content *content) {
    return sw_json_find(content->json, SW_JSON_ROOT, "slotwise") != SW_JSON_ABSENT ||
           sw_json_find(content->json, SW_JSON_ROOT, "buffers") != SW_JSON_ABSENT;
}

static sw_status open_graph(sw_source *source, const sw_content *content, sw_error *error) {
    return sw_open_json(source, content->json, read_graph, error);
}

const sw_reader sw_json_graph_reader = {.format = SW_FORMAT_JSON_GRAPH,
                                        .title = "a JSON graph",
                                        .form = SW_FORM_JSON,
                                        .recognise = recognise,
                                        .open = open_graph};
