#include "tests/support/random_graph.h"

#include <stdio.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/random.h"
#include "tests/support/check.h"

enum { RECENT = 12, MOST_ARGS = 10, NAME_BYTES = 16, LAYER_BYTES = 128 };

typedef struct readable {
    uint32_t buffer;
    uint64_t bytes;
    bool writable;
} readable;

typedef struct generator {
    sw_builder *builder;
    sw_random random;
    bool explicit_edges;
    readable recent[RECENT];
    uint32_t buffer_count;
    uint32_t task_count;
    sw_arg args[MOST_ARGS];
    uint32_t arg_count;
} generator;

static uint32_t roll(generator *state, uint32_t sides) {
    return sw_random_below(&state->random, sides);
}

static sw_status add_buffer(generator *state, sw_buffer_kind kind, uint64_t bytes, readable *out_buffer) {
    char name[NAME_BYTES];
    (void)snprintf(name, sizeof name, "b%u", state->buffer_count++);
    sw_buffer buffer = {sizeof buffer, kind, name, bytes, kind == SW_BUFFER_TEMP && roll(state, 16) == 0 ? 512 : 0};
    *out_buffer = (readable){0, bytes, kind != SW_BUFFER_INPUT && kind != SW_BUFFER_WEIGHT};
    return sw_builder_add_buffer(state->builder, SW_TOP_LEVEL, &buffer, &out_buffer->buffer, &test_error);
}

static sw_status finish_task(generator *state, const char *call) {
    char name[NAME_BYTES];
    char earlier[2][NAME_BYTES];
    const char *after[] = {earlier[0], earlier[1]};
    sw_task task = {sizeof task, state->arg_count, name, call == NULL ? "kernel" : NULL,
                    call,        state->args,      NULL, after};
    sw_geometry geometry = {{1 + roll(state, 2), 1, 1}, {32, 1, 1}};
    task.geometry = call == NULL && roll(state, 4) == 0 ? &geometry : NULL;
    while (state->task_count > 0 && task.after_count < 2 && roll(state, 12) < (state->explicit_edges ? 9 : 1)) {
        (void)snprintf(earlier[task.after_count++], NAME_BYTES, "t%u",
                       state->task_count - 1 - roll(state, SW_MIN(state->task_count, RECENT)));
    }
    (void)snprintf(name, sizeof name, "t%u", state->task_count++);
    state->arg_count = 0;
    return sw_builder_add_task(state->builder, SW_TOP_LEVEL, &task, &test_error);
}

static void pass(generator *state, sw_arg arg) {
    state->args[state->arg_count++] = arg;
}

static sw_arg some_range(generator *state, sw_arg_kind kind, readable buffer) {
    uint32_t offset = roll(state, (uint32_t)buffer.bytes + 1);
    return roll(state, 4) > 0
               ? sw_arg_whole(kind, buffer.buffer)
               : sw_arg_range(kind, buffer.buffer, offset, roll(state, (uint32_t)buffer.bytes - offset + 1));
}

static sw_arg some_value(generator *state) {
    const sw_arg values[] = {{SW_ARG_I32, .value.i32 = -7},
                             {SW_ARG_F64, .value.f64 = 0.5},
                             {SW_ARG_U64, .value.u64 = roll(state, 3)},
                             {SW_ARG_SCALAR},
                             {SW_ARG_BLOB, .bytes = roll(state, 12), .value.blob = "twelve bytes"}};
    return values[roll(state, SW_COUNT_OF(values))];
}

static sw_arg shared_out(uint32_t buffer, sw_sharing sharing, uint64_t sources) {
    return (sw_arg){SW_ARG_OUT, buffer, 0, SW_WHOLE, {.sources = sources}, sharing};
}

static sw_status add_producer(generator *state, readable source, readable *out_made) {
    uint32_t style = roll(state, 10);
    uint64_t bytes =
        style < 5 && roll(state, 8) > 0 ? source.bytes : 64 * roll(state, 9) + roll(state, 2) * roll(state, 64);
    SW_TRY(add_buffer(state, roll(state, 10) == 0 ? SW_BUFFER_OUTPUT : SW_BUFFER_TEMP, style < 2 ? source.bytes : bytes,
                      out_made));
    pass(state, style < 5 ? sw_arg_whole(SW_ARG_IN, source.buffer) : some_range(state, SW_ARG_IN, source));
    if (style < 2) {
        pass(state, shared_out(out_made->buffer, SW_SHARING_VIEW, 1));
        return finish_task(state, NULL);
    }
    if (style == 5 && bytes >= LAYER_BYTES) {
        pass(state, sw_arg_whole(SW_ARG_OUT, out_made->buffer));
        pass(state, some_value(state));
        return finish_task(state, roll(state, 2) == 0 ? "layer" : "block");
    }
    uint32_t others = roll(state, 3);
    for (uint32_t i = 0; i < others; i++) {
        pass(state, some_range(state, SW_ARG_IN, state->recent[roll(state, RECENT)]));
    }
    if (style == 6) {
        pass(state, sw_arg_range(SW_ARG_OUT, out_made->buffer, bytes / 2, SW_WHOLE));
        SW_TRY(finish_task(state, NULL));
        pass(state, sw_arg_range(SW_ARG_OUT, out_made->buffer, 0, bytes / 2));
    } else {
        bool overlaps = style == 4 || style == 7 || style == 8;
        sw_sharing sharing = overlaps ? SW_SHARING_OVERLAP : style < 5 ? SW_SHARING_OVERWRITE : SW_SHARING_NONE;
        sw_arg out = shared_out(out_made->buffer, sharing, others > 1 ? 3 : 1);
        out.distance = overlaps ? state->task_count % 4 * 50 : 0;
        pass(state, out);
    }
    pass(state, roll(state, 5) == 0 ? (sw_arg){SW_ARG_SCRATCH, .bytes = roll(state, 300)} : some_value(state));
    return finish_task(state, NULL);
}

static sw_status add_definition(sw_builder *builder, const char *name, const sw_task tasks[3]) {
    const sw_buffer buffers[] = {{sizeof(sw_buffer), SW_BUFFER_PARAMETER, "a"},
                                 {sizeof(sw_buffer), SW_BUFFER_PARAMETER, "b"},
                                 {sizeof(sw_buffer), SW_BUFFER_PARAMETER, "n"},
                                 {sizeof(sw_buffer), SW_BUFFER_TEMP, "t", LAYER_BYTES}};
    uint32_t body;
    SW_TRY(sw_builder_add_definition(builder, name, &body, &test_error));
    for (size_t i = 0; i < SW_COUNT_OF(buffers); i++) {
        SW_TRY(sw_builder_add_buffer(builder, body, &buffers[i], NULL, &test_error));
    }
    for (size_t i = 0; i < 3; i++) {
        SW_TRY(sw_builder_add_task(builder, body, &tasks[i], &test_error));
    }
    return SW_OK;
}

static sw_status add_definitions(sw_builder *builder) {
    enum { A, B, N, T };
    const sw_arg value = {SW_ARG_PARAMETER, N};
    const sw_arg up[] = {sw_arg_whole(SW_ARG_IN, A), sw_arg_whole(SW_ARG_OUT, T), value};
    const sw_arg low[] = {
        sw_arg_whole(SW_ARG_IN, T), sw_arg_range(SW_ARG_OUT, B, 0, 40), {SW_ARG_SCRATCH, .bytes = 96}};
    const sw_arg high[] = {sw_arg_range(SW_ARG_IN, T, 8, 8), sw_arg_range(SW_ARG_OUT, B, 40, SW_WHOLE), value};
    const sw_arg down[] = {sw_arg_whole(SW_ARG_IN, T), sw_arg_whole(SW_ARG_OUT, B), value};
    const sw_arg touch[] = {sw_arg_range(SW_ARG_INOUT, B, 3, 50)};
    const char *const after[] = {"first/low"};
    SW_TRY(add_definition(builder, "block",
                          (sw_task[]){{sizeof(sw_task), 3, "first", NULL, "layer", up},
                                      {sizeof(sw_task), 3, "second", NULL, "layer", down, NULL, after, 1},
                                      {sizeof(sw_task), 1, "touch", "kernel", NULL, touch}}));
    return add_definition(builder, "layer",
                          (sw_task[]){{sizeof(sw_task), 3, "up", "matmul", NULL, up},
                                      {sizeof(sw_task), 3, "low", "matmul", NULL, low},
                                      {sizeof(sw_task), 3, "high", "kernel", NULL, high}});
}

static sw_status generate(generator *state, uint32_t size) {
    static const sw_buffer_kind kinds[] = {SW_BUFFER_INPUT, SW_BUFFER_WEIGHT, SW_BUFFER_STATE};
    sw_graph_properties properties = {sizeof properties, state->explicit_edges, "random", .alignment = 64};
    SW_TRY(sw_builder_set_properties(state->builder, &properties, &test_error));
    SW_TRY(sw_builder_add_scalar(state->builder, "position", SW_ARG_I32, NULL, &test_error));
    SW_TRY(add_definitions(state->builder));
    for (uint32_t i = 0; i < RECENT; i++) {
        state->recent[i] = state->recent[i % SW_COUNT_OF(kinds)];
        SW_TRY(i < SW_COUNT_OF(kinds) ? add_buffer(state, kinds[i], 256, &state->recent[i]) : SW_OK);
    }
    while (state->task_count < size) {
        uint32_t at = roll(state, RECENT);
        readable source = state->recent[at];
        if (source.writable && roll(state, 8) == 0) {
            pass(state, some_range(state, roll(state, 2) == 0 ? SW_ARG_INOUT : SW_ARG_OUT, source));
            SW_TRY(finish_task(state, NULL));
        } else {
            readable made;
            SW_TRY(add_producer(state, source, &made));
            state->recent[roll(state, 2) == 0 ? at : roll(state, RECENT)] = made;
        }
    }
    readable result;
    SW_TRY(add_buffer(state, SW_BUFFER_OUTPUT, 64, &result));
    for (uint32_t i = 0; i < MOST_ARGS - 1; i++) {
        pass(state, sw_arg_whole(SW_ARG_IN, state->recent[i].buffer));
    }
    pass(state, sw_arg_whole(SW_ARG_OUT, result.buffer));
    return finish_task(state, NULL);
}

sw_status test_random_graph(uint64_t seed, uint32_t size, bool explicit_edges, const sw_allocator *allocator,
                            sw_graph **out_graph) {
    generator state = {.random = {seed}, .explicit_edges = explicit_edges};
    SW_TRY(sw_builder_create(allocator, &state.builder, &test_error));
    sw_status status = generate(&state, size);
    if (status == SW_OK) {
        status = sw_builder_finish(state.builder, out_graph, &test_error);
    }
    sw_builder_destroy(state.builder);
    return status;
}
