/* Reads one task of a JSON graph. */
#include "base/checked.h"
#include "base/suggest.h"
#include "formats/json/graph.h"
#include "slotwise/limits.h"

enum { MOST_NAMES_OFFERED = 100000 };

/* The first keys are in the order of sw_arg_kind, and the promises in that of sw_sharing. */
enum {
    ARG_OFFSET = SW_ARG_SCALAR + 1,
    ARG_BYTES,
    ARG_MAY_OVERWRITE,
    ARG_VIEW_OF,
    ARG_MAY_OVERLAP,
    ARG_DISTANCE,
    ARG_KEYS
};
static const char *const arg_keys[ARG_KEYS] = {"in",    "out",           "inout",   "scratch",     "i32",     "i64",
                                               "u64",   "f32",           "f64",     "blob",        "scalar",  "offset",
                                               "bytes", "may_overwrite", "view_of", "may_overlap", "distance"};
static const sw_json_schema arg_schema = {arg_keys, ARG_KEYS};

enum { TASK_NAME, TASK_KERNEL, TASK_CALL, TASK_ARGS, TASK_AFTER, TASK_LAUNCH, TASK_WORKSPACE, TASK_KEYS };
static const char *const task_keys[TASK_KEYS] = {
    "name", "kernel", "call", "args", "after", "launch", "undeclared_workspace"};
static const sw_json_schema task_schema = {task_keys, TASK_KEYS, .required = 1};

enum { LAUNCH_GRID, LAUNCH_BLOCK, LAUNCH_SHARED_BYTES, LAUNCH_KEYS };
static const char *const launch_keys[LAUNCH_KEYS] = {"grid", "block", "shared_bytes"};
static const sw_json_schema launch_schema = {launch_keys, LAUNCH_KEYS};

/* `list` was read before, so each item is a name or an object that has one. */
static sw_status offer_names(const sw_body_reader *reader, sw_json_node list, sw_near_name *suggestion) {
    const sw_json *json = reader->json;
    size_t offered = 0;
    SW_JSON_FOR_ITEMS(json, item, list) {
        const char *name = "";
        bool is_object = sw_json_type_of(json, item) == SW_JSON_OBJECT;
        SW_TRY(sw_json_string(json, is_object ? sw_json_find(json, item, "name") : item, reader->pool, &name));
        sw_near_name_offer(suggestion, name);
        if (++offered == MOST_NAMES_OFFERED) {
            break;
        }
    }
    return SW_OK;
}

static sw_status refuse_name(const sw_body_reader *reader, sw_json_node node, const char *what, const char *name,
                             sw_json_node list) {
    sw_near_name suggestion = {.typed = name};
    SW_TRY(offer_names(reader, reader->params, &suggestion));
    SW_TRY(offer_names(reader, list, &suggestion));
    return sw_json_fail(reader->json, node, SW_INVALID_ARGUMENT, "unknown %s \"%s\"%s", what, name,
                        sw_near_name_text(&suggestion));
}

static sw_status read_buffer_name(const sw_body_reader *reader, sw_json_node node, uint32_t *out_buffer) {
    const char *name = "";
    SW_TRY(sw_json_string(reader->json, node, reader->pool, &name));
    *out_buffer = sw_builder_find_buffer(reader->builder, reader->body, name);
    return *out_buffer != SW_NONE ? SW_OK : refuse_name(reader, node, "buffer", name, reader->buffers);
}

static sw_status read_scalar_name(const sw_body_reader *reader, sw_json_node node, sw_arg *arg) {
    const char *name = "";
    SW_TRY(sw_json_string(reader->json, node, reader->pool, &name));
    arg->index = sw_builder_find_buffer(reader->builder, reader->body, name);
    if (arg->index < reader->parameter_count) {
        arg->kind = SW_ARG_PARAMETER;
        return SW_OK;
    }
    arg->index = sw_builder_find_scalar(reader->builder, name);
    return arg->index != SW_NONE ? SW_OK : refuse_name(reader, node, "scalar", name, reader->scalars);
}

static sw_status read_real(const sw_body_reader *reader, sw_json_node node, sw_arg *arg) {
    const sw_json *json = reader->json;
    if (sw_json_type_of(json, node) != SW_JSON_STRING) {
        SW_TRY(sw_json_expect(json, node, SW_JSON_NUMBER));
    }
    sw_text text = sw_json_text(json, node);
    const char *copy = sw_pool_text(reader->pool, text.data, text.bytes);
    if (copy == NULL) {
        return sw_fail_memory(json->error);
    }
    if (strlen(copy) != text.bytes || !sw_real_from_text(copy, arg)) {
        return sw_json_fail(json, node, SW_INVALID_ARGUMENT, "%.*s is not a number that an %s can hold", SW_SHOWN(text),
                            arg_keys[arg->kind]);
    }
    return SW_OK;
}

static int hex_value(char c) {
    int letter = c | ('a' ^ 'A');
    return c >= '0' && c <= '9' ? c - '0' : letter >= 'a' && letter <= 'f' ? letter - 'a' + 10 : -1;
}

sw_status sw_read_hex(const sw_body_reader *reader, sw_json_node node, const void **out_data, uint64_t *out_bytes) {
    const sw_json *json = reader->json;
    SW_TRY(sw_json_expect(json, node, SW_JSON_STRING));
    sw_text text = sw_json_text(json, node);
    uint8_t *bytes = sw_pool_piece(reader->pool, text.bytes / 2 + 1, 1);
    if (bytes == NULL) {
        return sw_fail_memory(json->error);
    }
    for (size_t i = 0; i < text.bytes; i++) {
        int digit = hex_value(text.data[i]);
        if (digit < 0 || text.bytes % 2 != 0) {
            return sw_json_fail(json, node, SW_INVALID_ARGUMENT,
                                "a blob is pairs of hexadecimal digits, such as \"00ff\"");
        }
        bytes[i / 2] = (uint8_t)(bytes[i / 2] << 4 | digit);
    }
    *out_bytes = text.bytes / 2;
    *out_data = bytes;
    return SW_OK;
}

static sw_status read_blob(const sw_body_reader *reader, sw_json_node node, sw_arg *arg) {
    SW_TRY(sw_read_hex(reader, node, &arg->value.blob, &arg->bytes));
    return arg->bytes <= SW_MAX_BLOB_BYTES
               ? SW_OK
               : sw_json_fail(reader->json, node, SW_LIMIT_EXCEEDED,
                              "a blob may have at most %u bytes (SW_MAX_BLOB_BYTES)", SW_MAX_BLOB_BYTES);
}

static sw_status read_value(const sw_body_reader *reader, const sw_json_node *values, sw_arg *arg) {
    const sw_json *json = reader->json;
    sw_json_node node = values[arg->kind];
    int64_t narrow = 0;
    switch (arg->kind) {
    case SW_ARG_SCRATCH:
        return sw_json_u64(json, node, &arg->bytes);
    case SW_ARG_I32:
        SW_TRY(sw_json_signed(json, node, INT32_MAX, &narrow));
        arg->value.i32 = (int32_t)narrow;
        return SW_OK;
    case SW_ARG_I64:
        return sw_json_signed(json, node, INT64_MAX, &arg->value.i64);
    case SW_ARG_U64:
        return sw_json_u64(json, node, &arg->value.u64);
    case SW_ARG_F32:
    case SW_ARG_F64:
        return read_real(reader, node, arg);
    case SW_ARG_BLOB:
        return read_blob(reader, node, arg);
    case SW_ARG_SCALAR:
        return read_scalar_name(reader, node, arg);
    default:
        arg->bytes = SW_WHOLE;
        SW_TRY(sw_json_u64(json, values[ARG_OFFSET], &arg->offset));
        SW_TRY(sw_json_u64(json, values[ARG_BYTES], &arg->bytes));
        if (values[ARG_BYTES] != SW_JSON_ABSENT && arg->bytes == SW_WHOLE) {
            return sw_json_fail(json, values[ARG_BYTES], SW_INVALID_ARGUMENT,
                                "this range passes the end of any buffer");
        }
        return read_buffer_name(reader, node, &arg->index);
    }
}

static sw_status read_promise(const sw_json *json, sw_json_node node, const sw_json_node *values, sw_arg *arg,
                              sw_json_node *out_sources) {
    int given = ARG_KEYS;
    for (int key = ARG_MAY_OVERWRITE; key <= ARG_MAY_OVERLAP; key++) {
        if (values[key] != SW_JSON_ABSENT && given != ARG_KEYS) {
            return sw_json_fail(json, node, SW_INVALID_ARGUMENT, "an out has \"%s\" or \"%s\", not both",
                                arg_keys[given], arg_keys[key]);
        }
        given = values[key] != SW_JSON_ABSENT ? key : given;
    }
    if ((given == ARG_MAY_OVERLAP) != (values[ARG_DISTANCE] != SW_JSON_ABSENT)) {
        return sw_json_fail(json, node, SW_INVALID_ARGUMENT, "\"may_overlap\" and \"distance\" go together");
    }
    *out_sources = given != ARG_KEYS ? values[given] : SW_JSON_ABSENT;
    arg->sharing = given != ARG_KEYS ? (sw_sharing)(SW_SHARING_OVERWRITE + given - ARG_MAY_OVERWRITE) : SW_SHARING_NONE;
    return given == ARG_MAY_OVERLAP ? sw_json_u32(json, values[ARG_DISTANCE], &arg->distance) : SW_OK;
}

/* Leaves in `out_sources` what names the argument's sources, as they may come later in the list. */
static sw_status read_arg(const sw_body_reader *reader, sw_json_node node, sw_arg *arg, sw_json_node *out_sources) {
    const sw_json *json = reader->json;
    sw_json_node values[ARG_KEYS];
    SW_TRY(sw_json_members(json, node, &arg_schema, values));
    int kinds = 0;
    for (int kind = SW_ARG_IN; kind <= SW_ARG_SCALAR; kind++) {
        if (values[kind] != SW_JSON_ABSENT) {
            arg->kind = (sw_arg_kind)kind;
            kinds++;
        }
    }
    if (kinds != 1) {
        return sw_json_fail(json, node, SW_INVALID_ARGUMENT,
                            "an argument has exactly one of in, out, inout, scratch, i32, i64, u64, f32, f64, blob and "
                            "scalar");
    }
    for (int key = ARG_OFFSET; key < ARG_KEYS; key++) {
        bool applies = key <= ARG_BYTES ? arg->kind <= SW_ARG_INOUT : arg->kind == SW_ARG_OUT;
        if (values[key] != SW_JSON_ABSENT && !applies) {
            return sw_json_fail(json, values[key], SW_INVALID_ARGUMENT, "\"%s\" does not go with \"%s\"", arg_keys[key],
                                arg_keys[arg->kind]);
        }
    }
    SW_TRY(read_promise(json, node, values, arg, out_sources));
    return read_value(reader, values, arg);
}

uint64_t sw_sources_named(const sw_task *task, uint32_t buffer, sw_sharing sharing) {
    uint64_t sources = 0;
    for (uint32_t i = 0; i < SW_MIN(task->arg_count, SW_SOURCE_BITS); i++) {
        sources |= (uint64_t)(task->args[i].kind == SW_ARG_IN && task->args[i].index == buffer) << i;
    }
    return sharing == SW_SHARING_VIEW ? sources & -sources : sources;
}

/* A buffer's name, or an argument's position. */
static sw_status read_source(const sw_body_reader *reader, sw_json_node node, const sw_task *task, sw_arg *arg) {
    const sw_json *json = reader->json;
    uint64_t sources = 0;
    uint32_t index = 0;
    if (sw_json_type_of(json, node) == SW_JSON_NUMBER) {
        SW_TRY(sw_json_u32(json, node, &index));
        if (index < SW_MIN(task->arg_count, SW_SOURCE_BITS) && task->args[index].kind == SW_ARG_IN) {
            sources = 1ULL << index;
        }
    } else {
        SW_TRY(read_buffer_name(reader, node, &index));
        sources = sw_sources_named(task, index, arg->sharing);
    }
    if (sources == 0) {
        return sw_json_fail(json, node, SW_INVALID_ARGUMENT, "\"%.*s\" is not an input (\"in\") of task \"%s\"%s",
                            SW_SHOWN(sw_json_text(json, node)), task->name,
                            task->arg_count > SW_SOURCE_BITS ? " among its first 64 arguments" : "");
    }
    arg->value.sources |= sources;
    return SW_OK;
}

static sw_status read_sources(const sw_body_reader *reader, sw_json_node node, const sw_task *task, sw_arg *arg) {
    if (arg->sharing == SW_SHARING_VIEW || sw_json_type_of(reader->json, node) != SW_JSON_ARRAY) {
        return read_source(reader, node, task, arg);
    }
    SW_JSON_FOR_ITEMS(reader->json, item, node) {
        SW_TRY(read_source(reader, item, task, arg));
    }
    arg->sharing = arg->value.sources != 0 ? arg->sharing : SW_SHARING_NONE;
    return SW_OK;
}

static sw_status read_args(const sw_body_reader *reader, sw_json_node list, sw_task *task) {
    SW_TRY(sw_json_count(reader->json, list, &task->arg_count));
    sw_arg *args = sw_pool_piece(reader->pool, task->arg_count, sizeof *args);
    sw_json_node *sources = sw_pool_piece(reader->pool, task->arg_count, sizeof *sources);
    if (args == NULL || sources == NULL) {
        return sw_fail_memory(reader->json->error);
    }
    task->args = args;
    uint32_t count = 0;
    SW_JSON_FOR_ITEMS(reader->json, item, list) {
        SW_TRY(read_arg(reader, item, &args[count], &sources[count]));
        count++;
    }
    for (uint32_t i = 0; i < count; i++) {
        if (sources[i] != SW_JSON_ABSENT) {
            SW_TRY(read_sources(reader, sources[i], task, &args[i]));
        }
    }
    return SW_OK;
}

static sw_status read_extent(const sw_json *json, sw_json_node node, uint32_t *extent) {
    uint32_t count = 1;
    SW_TRY(sw_json_count(json, node, &count));
    if (count < 1 || count > 3) {
        return sw_json_fail(json, node, SW_INVALID_ARGUMENT, "expected one to three numbers, not %u", count);
    }
    SW_JSON_FOR_ITEMS(json, item, node) {
        SW_TRY(sw_json_u32(json, item, extent++));
    }
    return SW_OK;
}

static sw_status read_launch(const sw_json *json, sw_json_node node, sw_geometry *geometry) {
    sw_json_node values[LAUNCH_KEYS];
    SW_TRY(sw_json_members(json, node, &launch_schema, values));
    SW_TRY(read_extent(json, values[LAUNCH_GRID], geometry->grid));
    SW_TRY(read_extent(json, values[LAUNCH_BLOCK], geometry->block));
    return sw_json_u32(json, values[LAUNCH_SHARED_BYTES], &geometry->shared_bytes);
}

sw_status sw_read_json_task(const sw_body_reader *reader, sw_json_node node) {
    const sw_json *json = reader->json;
    sw_json_node values[TASK_KEYS];
    SW_TRY(sw_json_members(json, node, &task_schema, values));
    if ((values[TASK_KERNEL] == SW_JSON_ABSENT) == (values[TASK_CALL] == SW_JSON_ABSENT)) {
        return sw_json_fail(json, node, SW_INVALID_ARGUMENT, "a task has exactly one of \"kernel\" and \"call\"");
    }
    sw_task task = {.struct_size = sizeof task};
    SW_TRY(sw_json_string(json, values[TASK_NAME], reader->pool, &task.name));
    SW_TRY(sw_json_string(json, values[TASK_KERNEL], reader->pool, &task.kernel));
    SW_TRY(sw_json_string(json, values[TASK_CALL], reader->pool, &task.call));
    SW_TRY(read_args(reader, values[TASK_ARGS], &task));
    SW_TRY(sw_read_json_names(json, values[TASK_AFTER], reader->pool, &task.after, &task.after_count));
    SW_TRY(sw_json_u64(json, values[TASK_WORKSPACE], &task.undeclared_workspace));
    sw_geometry geometry = {.grid = {1, 1, 1}, .block = {1, 1, 1}};
    if (values[TASK_LAUNCH] != SW_JSON_ABSENT) {
        SW_TRY(read_launch(json, values[TASK_LAUNCH], &geometry));
        task.geometry = &geometry;
    }
    return sw_json_blame(json, node, sw_builder_add_task(reader->builder, reader->body, &task, json->error));
}
