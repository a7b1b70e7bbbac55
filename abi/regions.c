/* Reads regions that sw_regions_open has checked. */
#include "slotwise/regions.h"

#include "abi/nodes.h"

enum { TASK_BODY, TASK_ARGS, TASK_BINDINGS };

sw_regions sw_regions_relocate(const sw_regions *regions, const void *image, const void *definitions) {
    sw_regions moved = *regions;
    moved.image = image;
    moved.definitions = definitions;
    return moved;
}

void sw_regions_task(const sw_regions *regions, uint32_t position, sw_region_task *out_task) {
    const uint8_t *image = regions->image;
    const sw_image_header *header = SW_RECORD_AT(sw_image_header, image, 0);
    const sw_task_record *task = &sw_task_records(image)[position];
    const sw_call_record *call = &SW_RECORD_AT(sw_call_record, image, header->calls)[task->call];
    const sw_body_header *body = call->frame == SW_NO_FRAME ? SW_RECORD_AT(sw_body_header, image, header->top_level)
                                                            : SW_RECORD_AT(sw_body_header, regions->definitions,
                                                                           call->frame + sizeof(sw_frame_header));
    const sw_step_record *step = &SW_RECORD_AT(sw_step_record, body, sw_body_steps_offset(body))[task->step];
    uint32_t first_successor = position > 0 ? task[-1].successors_end : 0;
    *out_task = (sw_region_task){
        .id = task->id,
        .kernel = step->kernel,
        .fan_in = task->fan_in,
        .successor_count = task->successors_end - first_successor,
        .successors = SW_RECORD_AT(uint32_t, image, header->successors) + first_successor,
        .geometry = step->geometry != 0 ? SW_RECORD_AT(sw_geometry, body, step->geometry) : NULL,
        .arg_count = step->arg_count,
        .private_ = {[TASK_BODY] = body,
                     [TASK_ARGS] = SW_RECORD_AT(sw_arg_record, body, sw_body_args_offset(body)) + step->first_arg,
                     [TASK_BINDINGS] = image + call->bindings},
    };
}

uint32_t sw_regions_node_count(const sw_regions *regions) {
    return sw_edges_among_nodes(regions->image).node_count;
}

void sw_regions_node(const sw_regions *regions, uint32_t node, sw_region_node *out_node) {
    sw_image_edges edges = sw_edges_among_nodes(regions->image);
    *out_node = sw_read_node(&edges, node);
}

static sw_region_arg passed_value(const sw_regions *regions, const sw_binding_record *binding, uint64_t bytes) {
    sw_region_arg arg = {.kind = (sw_arg_kind)binding->kind, .index = binding->index, .bytes = bytes};
    if (arg.kind == SW_ARG_BLOB) {
        arg.data = regions->image + binding->value;
    } else if (arg.kind != SW_ARG_SCALAR) {
        arg.data = &binding->value;
    }
    return arg;
}

void sw_regions_arg(const sw_regions *regions, const sw_region_task *task, uint32_t index, sw_region_arg *out_arg) {
    const sw_body_header *body = task->private_[TASK_BODY];
    const sw_binding_record *bindings = task->private_[TASK_BINDINGS];
    const sw_arg_record *arg = (const sw_arg_record *)task->private_[TASK_ARGS] + index;
    sw_arg_kind kind = arg->kind;
    if (sw_arg_is_buffer(kind)) {
        sw_range_record range = sw_arg_range_of(body, arg);
        const sw_binding_record *binding = &bindings[range.slot];
        if (range.bytes == UINT64_MAX) {
            range.bytes = sw_slot_bytes(body, bindings, range.slot) - range.offset;
        }
        *out_arg = (sw_region_arg){kind, binding->index, binding->value + range.offset, range.bytes, NULL};
    } else if (kind == SW_ARG_PARAMETER) {
        *out_arg = passed_value(regions, &bindings[arg->value], sw_slot_bytes(body, bindings, arg->value));
    } else if (kind == SW_ARG_SCALAR) {
        *out_arg = (sw_region_arg){.kind = kind, .index = arg->value};
    } else if (kind == SW_ARG_BLOB) {
        const uint64_t *bytes = SW_RECORD_AT(uint64_t, body, arg->value);
        *out_arg = (sw_region_arg){.kind = kind, .bytes = *bytes, .data = bytes + 1};
    } else {
        *out_arg = (sw_region_arg){.kind = kind,
                                   .bytes = sw_arg_literal_bytes(kind),
                                   .data = arg->in_data ? SW_RECORD_AT(void, body, arg->value) : &arg->value};
    }
}
