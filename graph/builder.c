#include "slotwise/builder.h"

#include "base/checked.h"
#include "base/error.h"
#include "graph/declare.h"
#include "slotwise/limits.h"

struct sw_builder {
    sw_pool pool;
    sw_graph *graph; /* NULL once it is finished or a call has failed */
};

sw_status sw_builder_create(const sw_allocator *allocator, sw_builder **out_builder, sw_error *error) {
    sw_pool own_pool = sw_pool_make(allocator);
    sw_pool graph_pool = sw_pool_make(allocator);
    sw_builder *builder;
    sw_graph *graph;
    if (!SW_NEW(&own_pool, builder, 1) || !SW_NEW(&graph_pool, graph, 1) ||
        !SW_PUSH(&graph_pool, &graph->bodies, (sw_declared_body){.head.name = ""})) {
        sw_pool_release(&own_pool);
        sw_pool_release(&graph_pool);
        return sw_fail_memory(error);
    }
    graph->pool = graph_pool;
    atomic_init(&graph->references, 1);
    graph->info.properties =
        (sw_graph_properties){.struct_size = sizeof(sw_graph_properties), .name = "", .target_arch = ""};
    *builder = (sw_builder){own_pool, graph};
    *out_builder = builder;
    return SW_OK;
}

void sw_builder_destroy(sw_builder *builder) {
    if (builder != NULL) {
        sw_graph_release(builder->graph);
        sw_pool_release(&builder->pool);
    }
}

static const sw_declared_body *open_body(const sw_builder *builder, uint32_t body) {
    bool open = builder != NULL && builder->graph != NULL && body < builder->graph->bodies.count;
    return open ? &builder->graph->bodies.items[body] : NULL;
}

/* Every change ends here, so that a failed one ends the build. */
static sw_status conclude(sw_builder *builder, sw_status status) {
    if (status != SW_OK) {
        sw_graph_release(builder->graph);
        builder->graph = NULL;
    }
    return status;
}

static sw_status check_open(sw_builder *builder, uint32_t body, sw_error *error) {
    if (open_body(builder, SW_TOP_LEVEL) == NULL) {
        return sw_fail(error, SW_INVALID_STATE, "the builder is missing or finished, or an earlier call failed");
    }
    if (open_body(builder, body) == NULL) {
        return conclude(builder, sw_fail(error, SW_INVALID_ARGUMENT, "unknown body %" PRIu32, body));
    }
    return SW_OK;
}

static sw_status give_last_index(size_t count, uint32_t *out_index) {
    if (out_index != NULL) {
        *out_index = (uint32_t)count - 1;
    }
    return SW_OK;
}

sw_status sw_builder_set_properties(sw_builder *builder, const sw_graph_properties *properties, sw_error *error) {
    SW_TRY(check_open(builder, SW_TOP_LEVEL, error));
    return conclude(builder, sw_declare_properties(builder->graph, properties, error));
}

static sw_status mark_undersized(sw_graph *graph, const char *reason, sw_error *error) {
    if (reason == NULL || reason[0] == '\0') {
        return sw_fail(error, SW_INVALID_ARGUMENT, "an undersized graph needs a reason");
    }
    SW_TRY(sw_copy_name(graph, &reason, "reason", error));
    return SW_PUSH(&graph->pool, &graph->undersized, reason) ? SW_OK : sw_fail_memory(error);
}

sw_status sw_builder_mark_undersized(sw_builder *builder, const char *reason, sw_error *error) {
    SW_TRY(check_open(builder, SW_TOP_LEVEL, error));
    return conclude(builder, mark_undersized(builder->graph, reason, error));
}

static sw_status add_scalar(sw_graph *graph, const char *name, sw_arg_kind type, sw_error *error) {
    SW_TRY(sw_declare_name(graph, &graph->scalar_names, &name, graph->scalars.count, "scalar", error));
    if (sw_arg_literal_bytes(type) == 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "scalar \"%s\": its type must be i32, i64, u64, f32 or f64", name);
    }
    if (graph->scalars.count == SW_MAX_SCALARS) {
        return sw_fail(error, SW_LIMIT_EXCEEDED, "scalar \"%s\" passes the limit of %u scalars", name, SW_MAX_SCALARS);
    }
    return SW_PUSH(&graph->pool, &graph->scalars, (sw_scalar){name, type}) ? SW_OK : sw_fail_memory(error);
}

sw_status sw_builder_add_scalar(sw_builder *builder, const char *name, sw_arg_kind type, uint32_t *out_scalar,
                                sw_error *error) {
    SW_TRY(check_open(builder, SW_TOP_LEVEL, error));
    SW_TRY(conclude(builder, add_scalar(builder->graph, name, type, error)));
    return give_last_index(builder->graph->scalars.count, out_scalar);
}

static sw_status add_definition(sw_graph *graph, const char *name, sw_error *error) {
    if (graph->bodies.count > SW_MAX_DEFINITIONS) {
        return sw_fail(error, SW_LIMIT_EXCEEDED, "the graph passes the limit of %u Definitions", SW_MAX_DEFINITIONS);
    }
    SW_TRY(sw_declare_name(graph, &graph->definition_names, &name, graph->bodies.count, "Definition", error));
    return SW_PUSH(&graph->pool, &graph->bodies, (sw_declared_body){.head.name = name}) ? SW_OK : sw_fail_memory(error);
}

sw_status sw_builder_add_definition(sw_builder *builder, const char *name, uint32_t *out_body, sw_error *error) {
    SW_TRY(check_open(builder, SW_TOP_LEVEL, error));
    SW_TRY(conclude(builder, add_definition(builder->graph, name, error)));
    return give_last_index(builder->graph->bodies.count, out_body);
}

sw_status sw_builder_add_buffer(sw_builder *builder, uint32_t body, const sw_buffer *buffer, uint32_t *out_buffer,
                                sw_error *error) {
    SW_TRY(check_open(builder, body, error));
    SW_TRY(conclude(builder, sw_declare_buffer(builder->graph, body, buffer, error)));
    return give_last_index(builder->graph->bodies.items[body].buffers.count, out_buffer);
}

sw_status sw_builder_add_task(sw_builder *builder, uint32_t body, const sw_task *task, sw_error *error) {
    SW_TRY(check_open(builder, body, error));
    return conclude(builder, sw_declare_task(builder->graph, body, task, error));
}

uint32_t sw_builder_find_buffer(const sw_builder *builder, uint32_t body, const char *name) {
    const sw_declared_body *declared = open_body(builder, body);
    return declared != NULL && name != NULL ? sw_table_find_name(&declared->buffer_names, name) : SW_NONE;
}

uint32_t sw_builder_find_task(const sw_builder *builder, uint32_t body, const char *name) {
    const sw_declared_body *declared = open_body(builder, body);
    return declared != NULL && name != NULL ? sw_table_find_name(&declared->task_names, name) : SW_NONE;
}

uint32_t sw_builder_find_scalar(const sw_builder *builder, const char *name) {
    bool open = open_body(builder, SW_TOP_LEVEL) != NULL && name != NULL;
    return open ? sw_table_find_name(&builder->graph->scalar_names, name) : SW_NONE;
}

/* Lists the caller's buffers that a launch needs, and adds up each kind. */
static sw_status list_externals(sw_graph *graph, sw_pool *scratch, sw_error *error) {
    sw_graph_info *info = &graph->info;
    SW_VECTOR(uint32_t) externals = {0};
    bool *used;
    if (!SW_NEW(scratch, used, info->buffer_count)) {
        return sw_fail_memory(error);
    }
    for (const sw_task *task = graph->tasks; task < graph->tasks + info->task_count; task++) {
        for (const sw_arg *arg = task->args; arg < task->args + task->arg_count; arg++) {
            if (sw_arg_is_buffer(arg->kind)) {
                used[arg->index] = true;
            }
            if ((arg->kind == SW_ARG_OUT || arg->kind == SW_ARG_INOUT) && graph->buffers[arg->index].identity != 0) {
                return sw_fail(error, SW_INVALID_ARGUMENT,
                               "task \"%s\" writes \"%s\", whose identity says that it is constant", task->name,
                               graph->buffers[arg->index].name);
            }
        }
    }
    uint64_t *const totals[SW_BUFFER_PARAMETER + 1] = {[SW_BUFFER_INPUT] = &info->input_bytes,
                                                       [SW_BUFFER_OUTPUT] = &info->output_bytes,
                                                       [SW_BUFFER_STATE] = &info->state_bytes,
                                                       [SW_BUFFER_WEIGHT] = &info->weight_bytes,
                                                       [SW_BUFFER_FOLDED] = &info->folded_bytes};
    for (uint32_t b = 0; b < info->buffer_count; b++) {
        const sw_buffer *buffer = &graph->buffers[b];
        uint64_t *total = totals[buffer->kind];
        if (total == NULL || (buffer->kind == SW_BUFFER_FOLDED && !used[b])) {
            continue;
        }
        if (!sw_checked_add(*total, buffer->bytes, total)) {
            return sw_fail(error, SW_CAPACITY_EXCEEDED, "buffer \"%s\": the sum of the %s buffers overflows 64 bits",
                           buffer->name, sw_buffer_kind_name(buffer->kind));
        }
        if ((used[b] || buffer->kind != SW_BUFFER_WEIGHT) && !SW_PUSH(&graph->pool, &externals, b)) {
            return sw_fail_memory(error);
        }
    }
    info->externals = externals.items;
    info->external_count = (uint32_t)externals.count;
    return SW_OK;
}

static sw_status finish(sw_graph *graph, sw_pool *scratch, sw_error *error) {
    for (uint32_t body = 0; body < graph->bodies.count; body++) {
        SW_TRY(sw_declare_scratch(graph, body, error));
    }
    sw_expanded_size size;
    sw_ordering ordering = {0};
    SW_TRY(sw_count_expansion(graph, scratch, &size, error));
    SW_TRY(sw_expand_calls(graph, &size, scratch, &ordering, error));
    SW_TRY(sw_derive_edges(graph, &ordering, scratch, error));
    graph->bodies.items[SW_TOP_LEVEL].head.name = graph->info.properties.name;
    graph->info.body_count = (uint32_t)graph->bodies.count;
    graph->info.scalars = graph->scalars.items;
    graph->info.scalar_count = (uint32_t)graph->scalars.count;
    graph->info.kernels = graph->kernels.items;
    graph->info.kernel_count = (uint32_t)graph->kernels.count;
    graph->info.undersized = graph->undersized.items;
    graph->info.undersized_count = (uint32_t)graph->undersized.count;
    return list_externals(graph, scratch, error);
}

sw_status sw_builder_finish(sw_builder *builder, sw_graph **out_graph, sw_error *error) {
    SW_TRY(check_open(builder, SW_TOP_LEVEL, error));
    sw_pool scratch = sw_pool_make(&builder->pool.allocator);
    sw_status status = finish(builder->graph, &scratch, error);
    sw_pool_release(&scratch);
    SW_TRY(conclude(builder, status));
    *out_graph = builder->graph;
    builder->graph = NULL;
    return SW_OK;
}
