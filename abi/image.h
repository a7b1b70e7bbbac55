/* The records of the image and Definition regions. Little-endian and pointer-free; docs/internals/regions.md describes
 * them. */
#ifndef SW_ABI_IMAGE_H
#define SW_ABI_IMAGE_H

#include "slotwise/argument.h"

SW_STATIC_ASSERT(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);

#define SW_IMAGE_MAGIC 0x31474D4957530A1AULL /* "\x1a\nSWIMG1" */
#define SW_FRAME_MAGIC 0x3146454457530A1AULL /* "\x1a\nSWDEF1" */

/* Literals, as a device's compiler may have another alignof(max_align_t) than the host's. */
enum { SW_RECORD_ALIGNMENT = 8, SW_FRAME_ALIGNMENT = 16 };

/* Offsets count from the start of the image. */
typedef struct sw_image_header {
    uint64_t magic;
    uint64_t image_bytes;
    uint64_t definition_bytes;
    uint64_t heap_bytes;
    uint32_t task_count;
    uint32_t edge_count;
    uint32_t call_count;
    uint32_t kernel_count;
    uint32_t external_count;
    uint32_t scalar_count;
    uint64_t successors; /* one u32 position for each edge */
    uint64_t calls;
    uint64_t top_level; /* its body, which runs to the end of the image */
} sw_image_header;

/* One for each expanded task, in the plan's order, straight after the header. */
typedef struct sw_task_record {
    uint32_t id;
    uint32_t call;
    uint32_t step; /* in that call's body */
    uint32_t fan_in;
    uint32_t successors_end; /* its successors start where those of the task before end */
} sw_task_record;

/* A plan with joins has its true edges in a node table, between the tasks and their successors: this header, the
 * records, and one u32 node for each edge. The task records then give the tasks in single file. */
typedef struct sw_node_table {
    uint32_t node_count;
    uint32_t edge_count;
} sw_node_table;

typedef struct sw_node_record {
    uint32_t position; /* of its task, or SW_NONE for a join */
    uint32_t fan_in;
    uint32_t successors_end;
} sw_node_record;

#define SW_NO_FRAME UINT64_MAX

typedef struct sw_call_record {
    uint64_t frame;    /* offset in the Definition region, or SW_NO_FRAME for the top level */
    uint64_t bindings; /* offset in the image: a binding for each slot, then a u64 size for each parameter */
} sw_call_record;

/* What one of a body's slots is in one call. */
typedef struct sw_binding_record {
    uint32_t kind;  /* SW_ARG_INOUT for any buffer, or the kind of a value */
    uint32_t index; /* the external buffer, SW_NONE for the heap, or the scalar */
    uint64_t value; /* a buffer's offset, a literal's bits, or a blob's offset in the image */
} sw_binding_record;

typedef struct sw_frame_header {
    uint64_t magic;
    uint64_t key; /* XXH3 of the body */
    uint32_t body_bytes;
    uint32_t reserved[3];
} sw_frame_header;

/* Followed by a u64 size for each slot that is no parameter, the steps, the arguments, and then their data. Offsets in
 * a body count from its header. */
typedef struct sw_body_header {
    uint32_t parameter_count;
    uint32_t slot_count; /* parameters, then the body's own buffers */
    uint32_t step_count;
    uint32_t arg_count;
} sw_body_header;

/* A task that runs a kernel. Calls have no step: the image lists their expansions. */
typedef struct sw_step_record {
    uint32_t kernel;
    uint32_t first_arg;
    uint32_t arg_count;
    uint32_t geometry; /* offset of an sw_geometry, or 0 */
} sw_step_record;

/* `value` is a slot (a whole buffer, a parameter), a scalar, or a 32-bit literal. If `in_data` is set it is the offset
 * of an sw_range_record, a 64-bit literal, or a blob. */
typedef struct sw_arg_record {
    uint8_t kind;
    uint8_t in_data;
    uint16_t reserved;
    uint32_t value;
} sw_arg_record;

/* Part of a slot. Before a blob's bytes stands only their u64 count. */
typedef struct sw_range_record {
    uint64_t slot;
    uint64_t offset;
    uint64_t bytes; /* UINT64_MAX: to the end of the slot */
} sw_range_record;

SW_STATIC_ASSERT(sizeof(sw_image_header) == 80);
SW_STATIC_ASSERT(sizeof(sw_task_record) == 20);
SW_STATIC_ASSERT(sizeof(sw_node_table) == 8);
SW_STATIC_ASSERT(sizeof(sw_node_record) == 12);
SW_STATIC_ASSERT(sizeof(sw_call_record) == 16);
SW_STATIC_ASSERT(sizeof(sw_binding_record) == 16);
SW_STATIC_ASSERT(sizeof(sw_frame_header) == 32);
SW_STATIC_ASSERT(offsetof(sw_frame_header, key) == 8 && offsetof(sw_frame_header, body_bytes) == 16);
SW_STATIC_ASSERT(sizeof(sw_body_header) == 16);
SW_STATIC_ASSERT(sizeof(sw_step_record) == 16);
SW_STATIC_ASSERT(sizeof(sw_arg_record) == 8);
SW_STATIC_ASSERT(sizeof(sw_range_record) == 24);
SW_STATIC_ASSERT(sizeof(sw_geometry) == 32);

static inline uint64_t sw_body_steps_offset(const sw_body_header *body) {
    return sizeof *body + (uint64_t)(body->slot_count - body->parameter_count) * sizeof(uint64_t);
}

static inline uint64_t sw_body_args_offset(const sw_body_header *body) {
    return sw_body_steps_offset(body) + (uint64_t)body->step_count * sizeof(sw_step_record);
}

static inline uint64_t sw_body_data_offset(const sw_body_header *body) {
    return sw_body_args_offset(body) + (uint64_t)body->arg_count * sizeof(sw_arg_record);
}

static inline uint64_t sw_bindings_bytes(const sw_body_header *body) {
    return (uint64_t)body->slot_count * sizeof(sw_binding_record) + (uint64_t)body->parameter_count * sizeof(uint64_t);
}

/* The record at an offset that has been checked. */
#define SW_RECORD_AT(type, base, offset) ((const type *)(const void *)((const uint8_t *)(base) + (offset)))

static inline const sw_task_record *sw_task_records(const uint8_t *image) {
    return SW_RECORD_AT(sw_task_record, image, sizeof(sw_image_header));
}

static inline uint64_t sw_node_table_offset(const sw_image_header *header) {
    uint64_t end = sizeof *header + (uint64_t)header->task_count * sizeof(sw_task_record);
    return end + end % SW_RECORD_ALIGNMENT;
}

/* NULL if the image has no joins. */
static inline const sw_node_table *sw_node_table_of(const sw_image_header *header) {
    uint64_t offset = sw_node_table_offset(header);
    return offset < header->successors ? SW_RECORD_AT(sw_node_table, header, offset) : NULL;
}

static inline uint64_t sw_node_table_bytes(const sw_node_table *table) {
    return sizeof *table + (uint64_t)table->node_count * sizeof(sw_node_record) +
           (uint64_t)table->edge_count * sizeof(uint32_t);
}

static inline uint64_t sw_slot_bytes(const sw_body_header *body, const sw_binding_record *bindings, uint64_t slot) {
    return slot < body->parameter_count ? SW_RECORD_AT(uint64_t, bindings + body->slot_count, 0)[slot]
                                        : SW_RECORD_AT(uint64_t, body + 1, 0)[slot - body->parameter_count];
}

/* The part of a slot that a buffer or parameter argument names. */
static inline sw_range_record sw_arg_range_of(const sw_body_header *body, const sw_arg_record *arg) {
    return arg->in_data ? *SW_RECORD_AT(sw_range_record, body, arg->value)
                        : (sw_range_record){arg->value, 0, UINT64_MAX};
}

#endif
