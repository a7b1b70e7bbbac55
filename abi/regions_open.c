/* Checks the image and the Definition frames, so that reading them afterwards needs no checks. */
#include <xxhash.h>

#include "abi/nodes.h"
#include "base/checked.h"
#include "base/error.h"
#include "base/random.h"
#include "slotwise/regions.h"

#define REQUIRE(condition, ...) SW_TRY((condition) ? SW_OK : sw_fail(error, SW_CORRUPT, __VA_ARGS__))

/* One call's body and bindings, both known to lie within their regions. */
typedef struct checked_call {
    const sw_image_header *header;
    const sw_body_header *body;
    uint64_t body_bytes;
    const sw_binding_record *bindings;
} checked_call;

static bool record_fits(uint64_t offset, uint64_t bytes, uint64_t total) {
    return offset % SW_RECORD_ALIGNMENT == 0 && sw_range_fits(offset, bytes, total);
}

static sw_status check_body(const sw_body_header *body, uint64_t bytes, sw_error *error) {
    REQUIRE(bytes >= sizeof *body, "its body of %" PRIu64 " bytes is shorter than a body's header", bytes);
    REQUIRE(body->parameter_count <= body->slot_count && sw_body_data_offset(body) <= bytes,
            "its tables run past its body of %" PRIu64 " bytes", bytes);
    return SW_OK;
}

static sw_status check_frame_bounds(const uint8_t *definitions, uint64_t total, uint64_t offset, sw_error *error) {
    REQUIRE(offset % SW_FRAME_ALIGNMENT == 0, "it is not aligned to %d", SW_FRAME_ALIGNMENT);
    REQUIRE(sw_range_fits(offset, sizeof(sw_frame_header), total),
            "its header lies outside the region's %" PRIu64 " bytes", total);
    const sw_frame_header *frame = SW_RECORD_AT(sw_frame_header, definitions, offset);
    REQUIRE(frame->magic == SW_FRAME_MAGIC, "its magic is wrong");
    REQUIRE(sw_range_fits(offset + sizeof *frame, frame->body_bytes, total),
            "its body of %" PRIu32 " bytes runs past the region's %" PRIu64, frame->body_bytes, total);
    return check_body(SW_RECORD_AT(sw_body_header, frame + 1, 0), frame->body_bytes, error);
}

static sw_status check_frame(const uint8_t *definitions, uint64_t total, uint64_t offset, sw_error *error) {
    sw_status status = check_frame_bounds(definitions, total, offset, error);
    if (status != SW_OK) {
        sw_error_prefix(error, "the Definition frame at offset %" PRIu64, offset);
    }
    return status;
}

static sw_status check_frames(const uint8_t *definitions, uint64_t total, sw_error *error) {
    for (uint64_t offset = 0; offset < total;) {
        SW_TRY(check_frame(definitions, total, offset, error));
        const sw_frame_header *frame = SW_RECORD_AT(sw_frame_header, definitions, offset);
        REQUIRE(frame->key == XXH3_64bits(frame + 1, frame->body_bytes),
                "the Definition frame at offset %" PRIu64 ": its key is not its body's hash", offset);
        REQUIRE(sw_checked_align(offset + sizeof *frame + frame->body_bytes, SW_FRAME_ALIGNMENT, &offset) &&
                    offset <= total,
                "the last Definition frame is not padded to %d", SW_FRAME_ALIGNMENT);
    }
    return SW_OK;
}

static sw_status check_call(const sw_regions *regions, uint32_t index, checked_call *out_call, sw_error *error) {
    const sw_image_header *header = SW_RECORD_AT(sw_image_header, regions->image, 0);
    REQUIRE(index < header->call_count, "its call %" PRIu32 " is not in the image", index);
    const sw_call_record *record = &SW_RECORD_AT(sw_call_record, header, header->calls)[index];
    checked_call call = {header, SW_RECORD_AT(sw_body_header, header, header->top_level),
                         header->image_bytes - header->top_level};
    if (record->frame != SW_NO_FRAME) {
        SW_TRY(check_frame(regions->definitions, header->definition_bytes, record->frame, error));
        const sw_frame_header *frame = SW_RECORD_AT(sw_frame_header, regions->definitions, record->frame);
        call.body = SW_RECORD_AT(sw_body_header, frame + 1, 0);
        call.body_bytes = frame->body_bytes;
    }
    REQUIRE(record_fits(record->bindings, sw_bindings_bytes(call.body), header->image_bytes),
            "its call's bindings lie outside the image");
    call.bindings = SW_RECORD_AT(sw_binding_record, header, record->bindings);
    *out_call = call;
    return SW_OK;
}

static sw_status check_buffer_arg(const checked_call *call, const sw_arg_record *arg, sw_error *error) {
    REQUIRE(!arg->in_data || record_fits(arg->value, sizeof(sw_range_record), call->body_bytes),
            "its range lies outside its body");
    sw_range_record range = sw_arg_range_of(call->body, arg);
    REQUIRE(range.slot < call->body->slot_count && call->bindings[range.slot].kind == SW_ARG_INOUT,
            "its slot is not a buffer");
    const sw_binding_record *binding = &call->bindings[range.slot];
    uint64_t slot_bytes = sw_slot_bytes(call->body, call->bindings, range.slot);
    uint64_t bytes = range.bytes == UINT64_MAX ? slot_bytes - range.offset : range.bytes;
    REQUIRE(sw_range_fits(range.offset, bytes, slot_bytes) && sw_range_fits(binding->value, slot_bytes, UINT64_MAX),
            "its range runs past its buffer");
    if (binding->index != SW_NONE) {
        REQUIRE(binding->index < call->header->external_count, "its external buffer is unknown");
        return SW_OK;
    }
    REQUIRE(bytes == 0 || sw_range_fits(binding->value + range.offset, bytes, call->header->heap_bytes),
            "its %" PRIu64 " bytes at offset %" PRIu64 " run past the heap's %" PRIu64, bytes,
            binding->value + range.offset, call->header->heap_bytes);
    return SW_OK;
}

static bool passed_value_is_sound(const checked_call *call, uint32_t slot) {
    if (slot >= call->body->parameter_count) {
        return false;
    }
    const sw_binding_record *binding = &call->bindings[slot];
    uint64_t bytes = sw_slot_bytes(call->body, call->bindings, slot);
    if (binding->kind == SW_ARG_SCALAR) {
        return binding->index < call->header->scalar_count;
    }
    if (binding->kind == SW_ARG_BLOB) {
        return record_fits(binding->value, bytes, call->header->image_bytes);
    }
    return bytes > 0 && bytes == sw_arg_literal_bytes((sw_arg_kind)binding->kind);
}

static bool value_is_sound(const checked_call *call, const sw_arg_record *arg) {
    bool word_fits = arg->in_data && record_fits(arg->value, sizeof(uint64_t), call->body_bytes);
    switch (arg->kind) {
    case SW_ARG_I32:
    case SW_ARG_F32:
        return !arg->in_data;
    case SW_ARG_I64:
    case SW_ARG_U64:
    case SW_ARG_F64:
        return word_fits;
    case SW_ARG_BLOB:
        return word_fits && sw_range_fits(arg->value + sizeof(uint64_t),
                                          *SW_RECORD_AT(uint64_t, call->body, arg->value), call->body_bytes);
    case SW_ARG_SCALAR:
        return arg->value < call->header->scalar_count;
    case SW_ARG_PARAMETER:
        return passed_value_is_sound(call, arg->value);
    default:
        return false;
    }
}

static sw_status check_task(const sw_regions *regions, const sw_task_record *task, sw_error *error) {
    checked_call call;
    SW_TRY(check_call(regions, task->call, &call, error));
    const sw_body_header *body = call.body;
    REQUIRE(task->id < regions->task_count && task->step < body->step_count, "its id or step is out of range");
    const sw_step_record *step = &SW_RECORD_AT(sw_step_record, body, sw_body_steps_offset(body))[task->step];
    REQUIRE(step->kernel < regions->kernel_count, "its kernel is unknown");
    REQUIRE(sw_range_fits(step->first_arg, step->arg_count, body->arg_count) &&
                (step->geometry == 0 || record_fits(step->geometry, sizeof(sw_geometry), call.body_bytes)),
            "its arguments or geometry lie outside its body");
    const sw_arg_record *args = SW_RECORD_AT(sw_arg_record, body, sw_body_args_offset(body)) + step->first_arg;
    for (uint32_t i = 0; i < step->arg_count; i++) {
        if (!sw_arg_is_buffer(args[i].kind)) {
            REQUIRE(value_is_sound(&call, &args[i]), "argument %" PRIu32 ": its value is malformed", i);
        } else if (check_buffer_arg(&call, &args[i], error) != SW_OK) {
            sw_error_prefix(error, "argument %" PRIu32, i);
            return SW_CORRUPT;
        }
    }
    return SW_OK;
}

/* Counting each node's predecessors would need memory, so hashed sums are compared. */
static sw_status check_edges(sw_image_edges edges, uint32_t task_count, sw_error *error) {
    const char *kind = edges.nodes != NULL ? "node" : "task";
    uint64_t balance = 0;
    uint32_t position = 0;
    for (uint32_t node = 0, edge = 0; node < edges.node_count; node++) {
        sw_node_record record = sw_node_record_at(&edges, node);
        uint32_t name = edges.nodes != NULL ? node : edges.tasks[node].id;
        REQUIRE(record.position == SW_NONE ? record.fan_in > 0 : record.position == position++,
                "image: node %" PRIu32 ": it is neither the next task nor a join that waits for something", node);
        REQUIRE(edge <= record.successors_end && record.successors_end <= edges.edge_count,
                "image: %s %" PRIu32 ": its successors lie outside the edge table", kind, name);
        for (uint32_t previous = node; edge < record.successors_end; previous = edges.successors[edge++]) {
            REQUIRE(previous < edges.successors[edge] && edges.successors[edge] < edges.node_count,
                    "image: %s %" PRIu32 ": its successors are not later %ss in ascending order", kind, name, kind);
            balance += sw_mix64(edges.successors[edge] + 1ULL);
        }
        balance -= record.fan_in * sw_mix64(node + 1ULL);
    }
    REQUIRE(position == task_count, "image: its nodes have %" PRIu32 " of its %" PRIu32 " tasks", position, task_count);
    REQUIRE(balance == 0, "image: the fan-in counts do not match the edges");
    return SW_OK;
}

static sw_status check_nodes(const uint8_t *image, sw_error *error) {
    const sw_image_header *header = SW_RECORD_AT(sw_image_header, image, 0);
    const sw_node_table *table = sw_node_table_of(header);
    if (table == NULL) {
        return SW_OK;
    }
    /* Both offsets are aligned, so the table's header lies between them. */
    REQUIRE(sw_node_table_bytes(table) <= header->successors - sw_node_table_offset(header),
            "image: its node table runs into the successors");
    return check_edges(sw_edges_among_nodes(image), header->task_count, error);
}

static sw_status check_header(const sw_image_header *header, uint64_t image_bytes, uint64_t definition_bytes,
                              sw_error *error) {
    REQUIRE(image_bytes >= sizeof *header && header->magic == SW_IMAGE_MAGIC, "image: it has no header");
    REQUIRE(header->image_bytes <= image_bytes, "image: it needs %" PRIu64 " bytes, but the region has %" PRIu64,
            header->image_bytes, image_bytes);
    REQUIRE(header->definition_bytes <= definition_bytes,
            "definition: the frames need %" PRIu64 " bytes, but the region has %" PRIu64, header->definition_bytes,
            definition_bytes);
    uint64_t total = header->image_bytes;
    REQUIRE(record_fits(sizeof *header, (uint64_t)header->task_count * sizeof(sw_task_record), total) &&
                record_fits(header->successors, (uint64_t)header->edge_count * sizeof(uint32_t), total) &&
                record_fits(header->calls, (uint64_t)header->call_count * sizeof(sw_call_record), total) &&
                record_fits(header->top_level, 0, total),
            "image: a table lies outside its %" PRIu64 " bytes", total);
    sw_status status =
        check_body(SW_RECORD_AT(sw_body_header, header, header->top_level), total - header->top_level, error);
    if (status != SW_OK) {
        sw_error_prefix(error, "image");
    }
    return status;
}

sw_status sw_regions_open(const void *image, uint64_t image_bytes, const void *definitions, uint64_t definition_bytes,
                          sw_regions *out_regions, sw_error *error) {
    if (image == NULL || (definitions == NULL && definition_bytes > 0) ||
        ((uintptr_t)image | (uintptr_t)definitions) % SW_RECORD_ALIGNMENT != 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a region is NULL, or not aligned to %d", SW_RECORD_ALIGNMENT);
    }
    const sw_image_header *header = image;
    SW_TRY(check_header(header, image_bytes, definition_bytes, error));
    SW_TRY(check_frames(definitions, header->definition_bytes, error));
    SW_TRY(check_edges(sw_edges_among_tasks(image), header->task_count, error));
    SW_TRY(check_nodes(image, error));
    sw_regions regions = {image,
                          definitions,
                          header->task_count,
                          header->kernel_count,
                          header->external_count,
                          header->scalar_count,
                          header->heap_bytes};
    for (uint32_t position = 0; position < header->task_count; position++) {
        const sw_task_record *task = &sw_task_records(image)[position];
        if (check_task(&regions, task, error) != SW_OK) {
            sw_error_prefix(error, "image: task %" PRIu32, task->id);
            return SW_CORRUPT;
        }
    }
    *out_regions = regions;
    return SW_OK;
}
