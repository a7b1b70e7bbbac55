/* A stored graph goes through the builder, and its plan through the verifier, like any other. */
#include <msgpack.h>
#include <xxhash.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/file.h"
#include "base/wrong_files.h"
#include "sizing/plan.h"
#include "sizing/swg/format.h"
#include "slotwise/builder.h"

/* The bytes [at, end) of the payload that are left of one part. */
typedef struct cursor {
    size_t at;
    size_t end;
} cursor;

/* The first failure sticks, and every later value reads as 0 or NULL. */
typedef struct decoder {
    const char *payload;
    cursor parts[SW_SWG_TAG_COUNT];
    cursor *from;      /* where values come from now */
    msgpack_zone zone; /* msgpack-c asks for one, though plain values never use it */
    uint64_t buffers_read;
    uint64_t tasks_read;
    uint64_t args_read;
    sw_pool pool;
    sw_builder *builder;
    sw_status status;
    sw_error *error;
} decoder;

static void refuse(decoder *in, const char *expected) {
    if (in->status == SW_OK) {
        in->status = sw_fail(in->error, SW_CORRUPT, "malformed .swg file: expected %s near byte %zu", expected,
                             sizeof(sw_swg_header) + in->from->at);
    }
}

static void *checked_memory(decoder *in, void *block) {
    if (block == NULL && in->status == SW_OK) {
        in->status = sw_fail_memory(in->error);
    }
    return block;
}

static size_t bytes_left(const decoder *in) {
    return in->from->end - in->from->at;
}

/* Later values come from this part. False if it has none left, as when the file lacks the section. */
static bool turn_to(decoder *in, sw_swg_tag tag) {
    in->from = &in->parts[tag];
    return bytes_left(in) > 0;
}

static msgpack_object get_value(decoder *in) {
    msgpack_object value = {.type = MSGPACK_OBJECT_NIL};
    uint8_t tag = bytes_left(in) > 0 ? (uint8_t)in->payload[in->from->at] : 0;
    /* msgpack-c would allocate as much as an array or a map claims. The format has neither. */
    bool container = (tag >= 0x80 && tag <= 0x9f) || (tag >= 0xdc && tag <= 0xdf);
    if (in->status != SW_OK || container ||
        msgpack_unpack(in->payload, in->from->end, &in->from->at, &in->zone, &value) < MSGPACK_UNPACK_EXTRA_BYTES) {
        refuse(in, "a plain value");
        value.type = MSGPACK_OBJECT_NIL;
    }
    return value;
}

static uint64_t get_number(decoder *in, uint64_t largest) {
    msgpack_object value = get_value(in);
    if (value.type != MSGPACK_OBJECT_POSITIVE_INTEGER || value.via.u64 > largest) {
        refuse(in, "a number within its range");
        return 0;
    }
    return value.via.u64;
}

static uint64_t get_u64(decoder *in) {
    return get_number(in, UINT64_MAX);
}

static uint32_t get_u32(decoder *in) {
    return (uint32_t)get_number(in, UINT32_MAX);
}

/* Each item takes a byte at least, so a count that lies is refused before anything is allocated for it. */
static uint32_t get_count(decoder *in) {
    return (uint32_t)get_number(in, SW_MIN(bytes_left(in), UINT32_MAX));
}

/* Reads a count and makes room for it. The count is 0 after a failure. */
static void *get_room(decoder *in, size_t item_bytes, uint32_t *out_count) {
    uint32_t count = get_count(in);
    void *room = checked_memory(in, sw_pool_piece(&in->pool, count, item_bytes));
    *out_count = room != NULL ? count : 0;
    return room;
}

static const char *get_text(decoder *in) {
    msgpack_object value = get_value(in);
    if (value.type == MSGPACK_OBJECT_STR) {
        return checked_memory(in, sw_pool_text(&in->pool, value.via.str.ptr, value.via.str.size));
    }
    if (value.type != MSGPACK_OBJECT_NIL) {
        refuse(in, "text");
    }
    return NULL;
}

static const void *get_bytes(decoder *in, uint64_t *out_bytes) {
    msgpack_object value = get_value(in);
    if (value.type != MSGPACK_OBJECT_BIN) {
        refuse(in, "bytes");
        return NULL;
    }
    *out_bytes = value.via.bin.size;
    return value.via.bin.ptr;
}

static const char *const *get_texts(decoder *in, uint32_t *out_count) {
    const char **texts = get_room(in, sizeof *texts, out_count);
    for (uint32_t i = 0; i < *out_count; i++) {
        texts[i] = get_text(in);
    }
    return texts;
}

static sw_status find_sections(decoder *in) {
    uint64_t previous = SW_SWG_MAIN;
    for (uint32_t left = get_count(in); left > 0 && in->status == SW_OK; left--) {
        uint64_t tag = get_u64(in);
        uint64_t bytes = get_u64(in);
        if (tag <= previous || bytes > bytes_left(in)) {
            refuse(in, "a section with a higher tag that lies within the file");
        }
        SW_TRY(in->status);
        if (tag >= SW_SWG_TAG_COUNT) {
            return sw_fail(in->error, SW_INCOMPATIBLE,
                           "the .swg file was written by a newer release: this one does not know its section %" PRIu64
                           "; upgrade Slotwise",
                           tag);
        }
        in->parts[tag] = (cursor){in->from->at, in->from->at + bytes};
        in->from->at += bytes;
        previous = tag;
    }
    return in->status;
}

static void expect_end(decoder *in) {
    for (sw_swg_tag tag = SW_SWG_MAIN; tag < SW_SWG_TAG_COUNT; tag++) {
        if (turn_to(in, tag)) {
            refuse(in, tag == SW_SWG_MAIN ? "the end of the file" : "the end of a section");
        }
    }
}

static sw_status get_undersized(decoder *in) {
    for (uint32_t left = turn_to(in, SW_SWG_UNDERSIZED) ? get_count(in) : 0; left > 0; left--) {
        const char *reason = get_text(in);
        SW_TRY(in->status);
        SW_TRY(sw_builder_mark_undersized(in->builder, reason, in->error));
    }
    turn_to(in, SW_SWG_MAIN);
    return in->status;
}

static sw_status get_properties(decoder *in) {
    sw_graph_properties properties = {.struct_size = sizeof properties};
    properties.name = get_text(in);
    properties.target_arch = get_text(in);
    properties.explicit_edges = get_number(in, 1);
    properties.alignment = get_u64(in);
    properties.capabilities = get_u32(in);
    properties.memory_bytes = get_u64(in);
    properties.threads = get_u32(in);
    properties.archs = get_texts(in, &properties.arch_count);
    properties.runtimes = get_texts(in, &properties.runtime_count);
    sw_dim *dims = get_room(in, sizeof *dims, &properties.dim_count);
    for (uint32_t i = 0; i < properties.dim_count; i++) {
        dims[i].name = get_text(in);
        dims[i].value = get_u64(in);
    }
    properties.dims = dims;
    SW_TRY(in->status);
    return sw_builder_set_properties(in->builder, &properties, in->error);
}

/* Whether the section's next entry has this number. If so, its value comes next. */
static bool turn_to_entry(decoder *in, sw_swg_tag tag, uint64_t number) {
    size_t start = in->parts[tag].at;
    bool found = turn_to(in, tag) && get_u64(in) == number;
    in->from->at = found ? in->from->at : start;
    return found;
}

static sw_status get_buffer(decoder *in, uint32_t body) {
    sw_buffer buffer = {.struct_size = sizeof buffer};
    buffer.identity = turn_to_entry(in, SW_SWG_IDENTITIES, in->buffers_read) ? get_u64(in) : 0;
    buffer.module = turn_to_entry(in, SW_SWG_MODULES, in->buffers_read) ? get_text(in) : NULL;
    buffer.recipe = turn_to_entry(in, SW_SWG_RECIPES, in->buffers_read) ? get_bytes(in, &buffer.recipe_bytes) : NULL;
    in->buffers_read++;
    turn_to(in, SW_SWG_MAIN);
    buffer.name = get_text(in);
    buffer.kind = (sw_buffer_kind)get_number(in, SW_BUFFER_PARAMETER);
    buffer.bytes = get_u64(in);
    buffer.alignment = get_u64(in);
    buffer.flags = get_u32(in);
    buffer.offset = get_u64(in);
    buffer.dtype = get_text(in);
    uint64_t *shape = get_room(in, sizeof *shape, &buffer.rank);
    for (uint32_t axis = 0; axis < buffer.rank; axis++) {
        shape[axis] = get_u64(in);
    }
    buffer.shape = shape;
    SW_TRY(in->status);
    return sw_builder_add_buffer(in->builder, body, &buffer, NULL, in->error);
}

static void get_arg(decoder *in, sw_arg *arg) {
    bool overlaps = turn_to_entry(in, SW_SWG_OVERLAPS, in->args_read++);
    arg->distance = overlaps ? get_u32(in) : 0;
    turn_to(in, SW_SWG_MAIN);
    arg->kind = (sw_arg_kind)get_number(in, SW_ARG_PARAMETER);
    if (arg->kind == SW_ARG_BLOB) {
        arg->value.blob = get_bytes(in, &arg->bytes);
        return;
    }
    arg->index = get_u32(in);
    arg->offset = get_u64(in);
    arg->bytes = get_u64(in);
    arg->sharing = (sw_sharing)get_number(in, overlaps ? SW_SHARING_OVERLAP : SW_SHARING_VIEW);
    arg->value.u64 = get_u64(in);
}

static sw_status get_task(decoder *in, uint32_t body) {
    sw_task task = {.struct_size = sizeof task};
    sw_geometry geometry = {0};
    task.undeclared_workspace = turn_to_entry(in, SW_SWG_WORKSPACES, in->tasks_read++) ? get_u64(in) : 0;
    turn_to(in, SW_SWG_MAIN);
    task.name = get_text(in);
    task.kernel = get_text(in);
    task.call = get_text(in);
    task.after = get_texts(in, &task.after_count);
    if (get_number(in, 1) == 1) {
        for (int axis = 0; axis < 3; axis++) {
            geometry.grid[axis] = get_u32(in);
            geometry.block[axis] = get_u32(in);
        }
        geometry.shared_bytes = get_u32(in);
        task.geometry = &geometry;
    }
    sw_arg *args = get_room(in, sizeof *args, &task.arg_count);
    for (uint32_t i = 0; i < task.arg_count && in->status == SW_OK; i++) {
        get_arg(in, &args[i]);
    }
    task.args = args;
    SW_TRY(in->status);
    return sw_builder_add_task(in->builder, body, &task, in->error);
}

static sw_status get_body(decoder *in, uint32_t body) {
    for (uint32_t left = get_count(in); left > 0; left--) {
        SW_TRY(get_buffer(in, body));
    }
    for (uint32_t left = get_count(in); left > 0; left--) {
        SW_TRY(get_task(in, body));
    }
    return in->status;
}

static sw_status get_graph(decoder *in, sw_graph **out_graph) {
    SW_TRY(sw_builder_create(&in->pool.allocator, &in->builder, in->error));
    SW_TRY(get_undersized(in));
    SW_TRY(get_properties(in));
    for (uint32_t left = get_count(in); left > 0; left--) {
        const char *name = get_text(in);
        sw_arg_kind type = (sw_arg_kind)get_number(in, SW_ARG_F64);
        SW_TRY(in->status);
        SW_TRY(sw_builder_add_scalar(in->builder, name, type, NULL, in->error));
    }
    SW_TRY(get_body(in, SW_TOP_LEVEL));
    for (uint32_t left = get_count(in); left > 0; left--) {
        const char *name = get_text(in);
        uint32_t body;
        SW_TRY(in->status);
        SW_TRY(sw_builder_add_definition(in->builder, name, &body, in->error));
        SW_TRY(get_body(in, body));
    }
    SW_TRY(in->status);
    sw_pool_release(&in->pool);
    return sw_builder_finish(in->builder, out_graph, in->error);
}

static sw_status get_plan(decoder *in, sw_graph *graph, sw_plan **out_plan) {
    sw_plan_options options = {.struct_size = sizeof options, .allocator = &in->pool.allocator};
    sw_proposal proposal = {.struct_size = sizeof proposal};
    options.mode = (sw_mode)get_number(in, SW_MODE_PARALLEL);
    options.alias = (sw_alias)get_number(in, SW_ALIAS_NONE);
    options.effort = (sw_effort)get_number(in, SW_EFFORT_MAX);
    options.flags = (uint32_t)get_number(in, SW_PLAN_REORDER);
    options.alignment = get_u64(in);
    bool limited = turn_to(in, SW_SWG_HEAP_LIMIT);
    options.flags |= limited ? SW_PLAN_LIMIT_HEAP : 0U;
    options.heap_limit = limited ? get_u64(in) : 0;
    turn_to(in, SW_SWG_MAIN);
    proposal.heap_bytes = get_number(in, limited ? options.heap_limit : UINT64_MAX);
    proposal.heap_lower_bound = get_number(in, proposal.heap_bytes);
    uint32_t *order;
    sw_placement *placements;
    if (!SW_NEW(&in->pool, order, graph->info.task_count) || !SW_NEW(&in->pool, placements, graph->info.buffer_count)) {
        return sw_fail_memory(in->error);
    }
    for (uint32_t position = 0; position < graph->info.task_count; position++) {
        order[position] = get_u32(in);
    }
    for (uint32_t b = 0; b < graph->info.buffer_count; b++) {
        placements[b].offset = get_u64(in);
        placements[b].shares = get_u32(in) - 1U;
    }
    uint32_t largest = graph->info.task_count - 1;
    if (in->parts[SW_SWG_JOINED_EDGES].at < in->parts[SW_SWG_JOINED_EDGES].end) {
        (void)get_number(in, 0);
        (void)turn_to(in, SW_SWG_JOINED_EDGES);
        largest = UINT32_MAX;
    }
    sw_edge *edges = get_room(in, sizeof *edges, &proposal.added_edge_count);
    for (uint32_t i = 0; i < proposal.added_edge_count; i++) {
        edges[i].from = (uint32_t)get_number(in, largest);
        edges[i].to = (uint32_t)get_number(in, largest);
    }
    expect_end(in);
    SW_TRY(in->status);
    proposal.order = order;
    proposal.placements = placements;
    proposal.added_edges = edges;
    return sw_plan_adopt(graph, &options, &proposal, out_plan, in->error);
}

bool sw_plan_recognise(const void *data, size_t bytes) {
    /* Only the start, so that a file whose line ends were converted is still named as a damaged .swg file. */
    return bytes > 0 && memcmp(data, SW_SWG_MAGIC, SW_MIN(bytes, 4)) == 0;
}

static sw_status check_header(const char *data, size_t bytes, uint32_t *out_version, sw_error *error) {
    sw_swg_header header;
    if (!sw_plan_recognise(data, bytes)) {
        const char *wrong_file = sw_describe_wrong_file((sw_text){data, bytes});
        return sw_fail(error, SW_CORRUPT, "not a .swg file: %s%s", wrong_file != NULL ? "it is " : "",
                       wrong_file != NULL ? wrong_file : "its magic is wrong");
    }
    if (bytes < sizeof header) {
        return sw_fail(error, SW_CORRUPT, "truncated .swg file: %zu bytes are less than its header", bytes);
    }
    memcpy(&header, data, sizeof header);
    size_t payload_bytes = bytes - sizeof header;
    if (memcmp(header.magic, SW_SWG_MAGIC, sizeof header.magic) != 0) {
        return sw_fail(error, SW_CORRUPT, "altered .swg file: its magic is wrong, as after a transfer in text mode");
    }
    if (header.version > SW_SWG_VERSION) {
        return sw_fail(error, SW_INCOMPATIBLE,
                       "the .swg file has format version %" PRIu32 ", newer than this release's %u; upgrade Slotwise",
                       header.version, SW_SWG_VERSION);
    }
    if (header.payload_bytes != payload_bytes) {
        return sw_fail(error, SW_CORRUPT, "%s .swg file: its header promises %" PRIu64 " bytes, but %zu follow",
                       header.payload_bytes > payload_bytes ? "truncated" : "altered", header.payload_bytes,
                       payload_bytes);
    }
    if (header.version == 0 || header.reserved != 0) {
        return sw_fail(error, SW_CORRUPT, "altered .swg file: its version or reserved field is wrong");
    }
    if (header.checksum != XXH3_64bits(data + sizeof header, payload_bytes)) {
        return sw_fail(error, SW_CORRUPT, "altered .swg file: its checksum does not match its content");
    }
    *out_version = header.version;
    return SW_OK;
}

sw_status sw_plan_load_memory(const void *data, size_t bytes, const sw_allocator *allocator, sw_plan **out_plan,
                              sw_error *error) {
    uint32_t version = 0;
    SW_TRY(check_header(data, bytes, &version, error));
    decoder in = {.payload = (const char *)data + sizeof(sw_swg_header),
                  .parts = {[SW_SWG_MAIN] = {0, bytes - sizeof(sw_swg_header)}},
                  .pool = sw_pool_make(allocator),
                  .error = error};
    if (!msgpack_zone_init(&in.zone, sizeof(msgpack_object))) {
        return sw_fail_memory(error);
    }
    sw_graph *graph = NULL;
    turn_to(&in, SW_SWG_MAIN);
    sw_status status = version > 1 ? find_sections(&in) : SW_OK;
    if (status == SW_OK) {
        status = get_graph(&in, &graph);
    }
    if (status == SW_OK) {
        status = get_plan(&in, graph, out_plan);
    }
    sw_graph_release(graph);
    sw_builder_destroy(in.builder);
    sw_pool_release(&in.pool);
    msgpack_zone_destroy(&in.zone);
    return status;
}

sw_status sw_plan_load(const char *path, sw_plan **out_plan, sw_error *error) {
    sw_file file;
    SW_TRY(sw_file_open_head(path, NULL, &file, error));
    sw_status status = sw_plan_recognise(file.data, file.bytes) ? sw_file_read_rest(&file, error) : SW_OK;
    if (status == SW_OK && (status = sw_plan_load_memory(file.data, file.bytes, NULL, out_plan, error)) != SW_OK) {
        sw_error_prefix(error, "%s", path);
    }
    sw_file_close(&file);
    return status;
}
