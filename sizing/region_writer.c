/* Writes the image and the Definition frames. Measuring runs the same code with nowhere to write, so a size cannot
 * drift from its content. The graph's limits keep every offset far below 2^64. */
#include <xxhash.h>

#include "abi/image.h"
#include "base/checked.h"
#include "base/error.h"
#include "sizing/plan.h"
#include "slotwise/limits.h"

typedef struct cursor {
    uint8_t *base; /* zeroed, or NULL to measure */
    uint64_t bytes;
} cursor;

static uint64_t reserve(cursor *out, uint64_t bytes) {
    uint64_t offset = out->bytes;
    out->bytes += (bytes + SW_RECORD_ALIGNMENT - 1) / SW_RECORD_ALIGNMENT * SW_RECORD_ALIGNMENT;
    return offset;
}

static void put(const cursor *out, uint64_t offset, const void *data, uint64_t bytes) {
    if (out->base != NULL && bytes > 0) {
        memcpy(out->base + offset, data, bytes);
    }
}

static uint64_t append(cursor *out, const void *data, uint64_t bytes) {
    uint64_t offset = reserve(out, bytes);
    put(out, offset, data, bytes);
    return offset;
}

#define PUT_ITEM(out, table, index, type, ...)                                                                         \
    put(out, (table) + (uint64_t)(index) * sizeof(type), &(type){__VA_ARGS__}, sizeof(type))

typedef struct writer {
    const sw_plan *plan;
    sw_pool pool;
    uint32_t *externals; /* each buffer's index among them */
    uint32_t *top_slots; /* each top-level buffer's slot, if one of the top level's own tasks names it */
    uint32_t top_slot_count;
    uint64_t *frames; /* each called body's offset */
    sw_error *error;
} writer;

/* One body being written, through a cursor that starts at its header. */
typedef struct body_writer {
    writer *state;
    cursor out;
    const sw_declared_body *body;
    const uint32_t *slots; /* NULL if each buffer is its own slot */
    sw_table blobs;        /* equal data is stored once */
    sw_table plain_data;
} body_writer;

static sw_status check_body_bytes(const body_writer *body) {
    if (body->out.bytes > SW_MAX_BODY_BYTES) {
        return sw_fail(body->state->error, SW_LIMIT_EXCEEDED,
                       "the tasks of \"%s\" pass the limit of %u bytes of records", body->body->head.name,
                       SW_MAX_BODY_BYTES);
    }
    return SW_OK;
}

static sw_status share_data(body_writer *body, const void *data, uint64_t bytes, bool counted, uint32_t *out_offset) {
    SW_TRY(check_body_bytes(body));
    uint32_t next = (uint32_t)body->out.bytes;
    *out_offset = sw_table_add(&body->state->pool, counted ? &body->blobs : &body->plain_data, data, bytes, next);
    if (*out_offset == next) {
        append(&body->out, &bytes, counted ? sizeof bytes : 0);
        append(&body->out, data, bytes);
    }
    return *out_offset != SW_NONE ? SW_OK : sw_fail_memory(body->state->error);
}

static sw_status encode_arg(body_writer *body, const sw_arg *arg, sw_arg_record *record) {
    *record = (sw_arg_record){.kind = (uint8_t)arg->kind, .value = arg->index};
    if (sw_arg_is_buffer(arg->kind)) {
        const sw_buffer *buffer = &body->body->buffers.items[arg->index];
        record->value = body->slots != NULL ? body->slots[arg->index] : arg->index;
        if (arg->offset > 0 || arg->bytes != (buffer->kind == SW_BUFFER_PARAMETER ? SW_WHOLE : buffer->bytes)) {
            sw_range_record range = {record->value, arg->offset, arg->bytes};
            record->in_data = true;
            record->value = (uint32_t)append(&body->out, &range, sizeof range);
        }
    } else if (sw_arg_literal_bytes(arg->kind) == sizeof record->value) {
        memcpy(&record->value, &arg->value, sizeof record->value);
    } else if (arg->kind != SW_ARG_SCALAR && arg->kind != SW_ARG_PARAMETER) {
        record->in_data = true;
        return arg->kind == SW_ARG_BLOB ? share_data(body, arg->value.blob, arg->bytes, true, &record->value)
                                        : share_data(body, &arg->value, sizeof(uint64_t), false, &record->value);
    }
    return SW_OK;
}

static sw_body_header body_header(const writer *state, uint32_t index) {
    const sw_declared_body *body = &state->plan->graph->bodies.items[index];
    sw_body_header header = {body->head.parameter_count, index == 0 ? state->top_slot_count : body->head.buffer_count};
    for (uint32_t t = 0; t < body->head.task_count; t++) {
        if (body->tasks.items[t].kernel != NULL) {
            header.step_count++;
            header.arg_count += body->tasks.items[t].arg_count;
        }
    }
    return header;
}

static sw_status write_body(writer *state, uint32_t index, uint8_t *base, uint64_t *out_bytes) {
    const sw_graph *graph = state->plan->graph;
    body_writer body = {state, {base, 0}, &graph->bodies.items[index], index == 0 ? state->top_slots : NULL};
    sw_body_header header = body_header(state, index);
    reserve(&body.out, sw_body_data_offset(&header));
    put(&body.out, 0, &header, sizeof header);
    for (uint32_t b = header.parameter_count; b < body.body->head.buffer_count; b++) {
        uint32_t slot = body.slots != NULL ? body.slots[b] : b - header.parameter_count;
        if (slot != SW_NONE) {
            PUT_ITEM(&body.out, sizeof header, slot, uint64_t, body.body->buffers.items[b].bytes);
        }
    }
    for (uint32_t t = 0, steps = 0, args = 0; t < body.body->head.task_count; t++) {
        const sw_task *task = &body.body->tasks.items[t];
        if (task->kernel == NULL) {
            continue;
        }
        uint32_t geometry = 0;
        if (task->geometry != NULL) {
            SW_TRY(share_data(&body, task->geometry, sizeof *task->geometry, false, &geometry));
        }
        PUT_ITEM(&body.out, sw_body_steps_offset(&header), steps++, sw_step_record,
                 sw_table_find_name(&graph->kernel_names, task->kernel), args, task->arg_count, geometry);
        for (uint32_t i = 0; i < task->arg_count; i++) {
            sw_arg_record record;
            SW_TRY(encode_arg(&body, &task->args[i], &record));
            put(&body.out, sw_body_args_offset(&header) + args++ * sizeof record, &record, sizeof record);
        }
    }
    SW_TRY(check_body_bytes(&body));
    *out_bytes = body.out.bytes;
    return SW_OK;
}

/* A body is written aside first, as only its bytes can tell whether an equal one has a frame already. */
static sw_status write_frame(writer *state, uint32_t body, sw_table *contents, cursor *out) {
    uint64_t bytes;
    uint8_t *content;
    SW_TRY(write_body(state, body, NULL, &bytes));
    if ((content = sw_pool_piece(&state->pool, bytes, 1)) == NULL) {
        return sw_fail_memory(state->error);
    }
    SW_TRY(write_body(state, body, content, &bytes));
    uint32_t twin = sw_table_add(&state->pool, contents, content, bytes, body);
    if (twin == SW_NONE) {
        return sw_fail_memory(state->error);
    }
    if (twin == body) {
        sw_frame_header frame = {SW_FRAME_MAGIC, XXH3_64bits(content, bytes), (uint32_t)bytes};
        state->frames[body] = append(out, &frame, sizeof frame);
        append(out, content, bytes);
        reserve(out, out->bytes % SW_FRAME_ALIGNMENT);
    }
    state->frames[body] = state->frames[twin];
    return SW_OK;
}

static sw_status write_frames(writer *state, cursor *out) {
    const sw_graph *graph = state->plan->graph;
    sw_table contents = {0};
    memset(state->frames, 0xff, graph->bodies.count * sizeof *state->frames);
    for (size_t call = 1; call < graph->calls.count; call++) {
        uint32_t body = graph->calls.items[call].body;
        if (state->frames[body] == SW_NO_FRAME) {
            SW_TRY(write_frame(state, body, &contents, out));
        }
    }
    return SW_OK;
}

static void bind_buffer(const writer *state, const cursor *out, uint64_t table, uint32_t slot, uint32_t buffer,
                        uint64_t offset) {
    const sw_placement *placement = &state->plan->info.placements[buffer];
    PUT_ITEM(out, table, slot, sw_binding_record, SW_ARG_INOUT, state->externals[placement->storage],
             placement->offset + offset);
}

static uint64_t bind_top_level(const writer *state, cursor *out) {
    uint64_t table = reserve(out, (uint64_t)state->top_slot_count * sizeof(sw_binding_record));
    for (uint32_t b = 0; b < state->plan->graph->bodies.items[0].head.buffer_count; b++) {
        if (state->top_slots[b] != SW_NONE) {
            bind_buffer(state, out, table, state->top_slots[b], b, 0);
        }
    }
    return table;
}

static uint64_t bind_call(const writer *state, const sw_call *call, cursor *out) {
    const sw_body *body = &state->plan->graph->bodies.items[call->body].head;
    uint64_t table = reserve(out, (uint64_t)body->buffer_count * sizeof(sw_binding_record));
    uint64_t sizes = reserve(out, (uint64_t)body->parameter_count * sizeof(uint64_t));
    for (uint32_t slot = 0; slot < body->parameter_count; slot++) {
        const sw_arg *arg = &call->arguments[slot];
        PUT_ITEM(out, sizes, slot, uint64_t, arg->bytes + sw_arg_literal_bytes(arg->kind));
        if (sw_arg_is_buffer(arg->kind)) {
            bind_buffer(state, out, table, slot, arg->index, arg->offset);
        } else {
            uint64_t value = arg->kind == SW_ARG_BLOB ? append(out, arg->value.blob, arg->bytes) : arg->value.u64;
            PUT_ITEM(out, table, slot, sw_binding_record, arg->kind, arg->index, value);
        }
    }
    for (uint32_t slot = body->parameter_count; slot < body->buffer_count; slot++) {
        bind_buffer(state, out, table, slot, call->first_temp + slot - body->parameter_count, 0);
    }
    return table;
}

static void put_task(const sw_plan *plan, const cursor *out, uint32_t position, uint32_t fan_in, uint32_t edges_end) {
    uint32_t task = plan->info.order[position];
    const sw_task_origin *origin = &plan->graph->origins[task];
    PUT_ITEM(out, sizeof(sw_image_header), position, sw_task_record, task, origin->call, origin->step, fan_in,
             edges_end);
}

static void write_node_table(const sw_nodes *nodes, const sw_lists *successors, cursor *out) {
    sw_node_table table = {sw_node_count(nodes), sw_lists_total(&nodes->predecessors)};
    uint64_t records = reserve(out, sw_node_table_bytes(&table)) + sizeof table;
    put(out, records - sizeof table, &table, sizeof table);
    for (uint32_t node = 0; out->base != NULL && node < table.node_count; node++) {
        PUT_ITEM(out, records, node, sw_node_record, nodes->tasks[node], sw_row(&nodes->predecessors, node).count,
                 successors->starts[node + 1]);
    }
    put(out, records + (uint64_t)table.node_count * sizeof(sw_node_record), successors->items,
        table.edge_count * sizeof(uint32_t));
}

static void write_single_file(const sw_plan *plan, sw_image_header *header, cursor *out) {
    header->edge_count = header->task_count - 1;
    header->successors = reserve(out, header->edge_count * sizeof(uint32_t));
    for (uint32_t position = 0; position < header->task_count; position++) {
        put_task(plan, out, position, position > 0, SW_MIN(position + 1, header->edge_count));
        if (position > 0) {
            PUT_ITEM(out, header->successors, position - 1, uint32_t, position);
        }
    }
}

static sw_status write_tasks(writer *state, sw_image_header *header, cursor *out) {
    const sw_plan *plan = state->plan;
    const sw_lists *predecessors = &plan->nodes.predecessors;
    sw_lists successors = {0};
    if (out->base != NULL && !sw_lists_invert(&state->pool, predecessors, predecessors->row_count, &successors)) {
        return sw_fail_memory(state->error);
    }
    reserve(out, (uint64_t)header->task_count * sizeof(sw_task_record));
    if (predecessors->row_count > header->task_count) {
        write_node_table(&plan->nodes, &successors, out);
        write_single_file(plan, header, out);
        return SW_OK;
    }
    for (uint32_t position = 0; out->base != NULL && position < header->task_count; position++) {
        put_task(plan, out, position, sw_row(predecessors, position).count, successors.starts[position + 1]);
    }
    header->edge_count = sw_lists_total(predecessors);
    header->successors = append(out, successors.items, header->edge_count * sizeof(uint32_t));
    return SW_OK;
}

static sw_status write_image(writer *state, uint64_t definition_bytes, cursor *out) {
    const sw_plan *plan = state->plan;
    const sw_graph *graph = plan->graph;
    sw_image_header header = {.magic = SW_IMAGE_MAGIC,
                              .definition_bytes = definition_bytes,
                              .heap_bytes = plan->sizes.heap_bytes,
                              .task_count = graph->info.task_count,
                              .call_count = (uint32_t)graph->calls.count,
                              .kernel_count = graph->info.kernel_count,
                              .external_count = graph->info.external_count,
                              .scalar_count = graph->info.scalar_count};
    reserve(out, sizeof header);
    SW_TRY(write_tasks(state, &header, out));
    header.calls = reserve(out, header.call_count * sizeof(sw_call_record));
    for (uint32_t c = 0; c < header.call_count; c++) {
        const sw_call *call = &graph->calls.items[c];
        uint64_t bindings = c == 0 ? bind_top_level(state, out) : bind_call(state, call, out);
        PUT_ITEM(out, header.calls, c, sw_call_record, state->frames[call->body], bindings);
    }
    uint64_t body_bytes;
    SW_TRY(write_body(state, 0, out->base != NULL ? out->base + out->bytes : NULL, &body_bytes));
    header.top_level = reserve(out, body_bytes);
    header.image_bytes = out->bytes;
    put(out, 0, &header, sizeof header);
    return SW_OK;
}

static sw_status number_buffers(writer *state) {
    const sw_graph *graph = state->plan->graph;
    const sw_declared_body *top = &graph->bodies.items[0];
    if (!SW_NEW(&state->pool, state->externals, graph->info.buffer_count) ||
        !SW_NEW(&state->pool, state->top_slots, top->head.buffer_count) ||
        !SW_NEW(&state->pool, state->frames, graph->bodies.count)) {
        return sw_fail_memory(state->error);
    }
    memset(state->externals, 0xff, graph->info.buffer_count * sizeof *state->externals);
    memset(state->top_slots, 0xff, top->head.buffer_count * sizeof *state->top_slots);
    for (uint32_t i = 0; i < graph->info.external_count; i++) {
        state->externals[graph->info.externals[i]] = i;
    }
    for (uint32_t t = 0; t < top->head.task_count; t++) {
        const sw_task *task = &top->tasks.items[t];
        for (uint32_t i = 0; task->kernel != NULL && i < task->arg_count; i++) {
            if (sw_arg_is_buffer(task->args[i].kind) && state->top_slots[task->args[i].index] == SW_NONE) {
                state->top_slots[task->args[i].index] = state->top_slot_count++;
            }
        }
    }
    return SW_OK;
}

static sw_status write_regions(const sw_plan *plan, cursor *image, cursor *definitions, sw_error *error) {
    writer state = {plan, sw_pool_make(&plan->pool.allocator), .error = error};
    sw_status status = number_buffers(&state);
    if (status == SW_OK) {
        status = write_frames(&state, definitions);
    }
    if (status == SW_OK) {
        status = write_image(&state, definitions->bytes, image);
    }
    sw_pool_release(&state.pool);
    return status;
}

sw_status sw_measure_regions(const sw_plan *plan, sw_sizes *sizes, sw_error *error) {
    cursor image = {0};
    cursor definitions = {0};
    SW_TRY(write_regions(plan, &image, &definitions, error));
    sizes->image_bytes = image.bytes;
    sizes->definition_bytes = definitions.bytes;
    return SW_OK;
}

static sw_status check_block(const char *region, const void *block, uint64_t bytes, uint64_t needed, sw_error *error) {
    if (bytes < needed || (block == NULL && needed > 0)) {
        return sw_fail(error, SW_CAPACITY_EXCEEDED, "%s: the graph needs %" PRIu64 " bytes, but the block has %" PRIu64,
                       region, needed, block != NULL ? bytes : 0);
    }
    return SW_OK;
}

sw_status sw_plan_write_regions(const sw_plan *plan, void *image, uint64_t image_bytes, void *definitions,
                                uint64_t definition_bytes, sw_error *error) {
    SW_TRY(check_block("image", image, image_bytes, plan->sizes.image_bytes, error));
    SW_TRY(check_block("definition", definitions, definition_bytes, plan->sizes.definition_bytes, error));
    memset(image, 0, plan->sizes.image_bytes);
    if (plan->sizes.definition_bytes > 0) {
        memset(definitions, 0, plan->sizes.definition_bytes);
    }
    return write_regions(plan, &(cursor){image, 0}, &(cursor){definitions, 0}, error);
}
