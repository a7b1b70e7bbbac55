#include "graph/declare.h"

#include "base/checked.h"
#include "base/error.h"
#include "base/options.h"
#include "slotwise/limits.h"

enum { SHARING_SOURCE_BITS = 64 };

void sw_blame_task(const sw_graph *graph, uint32_t body, const char *task, sw_error *error) {
    sw_error_prefix(error, "task \"%s\"", task);
    sw_blame_body(graph, body, error);
}

sw_status sw_narrow_range(sw_arg *arg, uint64_t range_bytes, const char *name, sw_error *error) {
    if (arg->bytes == SW_WHOLE) {
        arg->bytes = arg->offset <= range_bytes ? range_bytes - arg->offset : 0;
    }
    if (!sw_range_fits(arg->offset, arg->bytes, range_bytes)) {
        return sw_fail(error, SW_INVALID_ARGUMENT,
                       "the range of %" PRIu64 " bytes at offset %" PRIu64
                       " runs past the end of \"%s\", which has %" PRIu64,
                       arg->bytes, arg->offset, name, range_bytes);
    }
    return SW_OK;
}

static sw_status check_sharing(const sw_task *task, const sw_arg *arg, sw_error *error) {
    uint64_t sources = arg->value.sources;
    if (arg->kind != SW_ARG_OUT || (unsigned)arg->sharing > SW_SHARING_OVERLAP || sources == 0 ||
        (arg->sharing == SW_SHARING_VIEW && !sw_is_power_of_two(sources))) {
        return sw_fail(error, SW_INVALID_ARGUMENT,
                       "only an out may overwrite inputs, overlap them, or be a view of exactly one");
    }
    for (uint32_t source = 0; source < SHARING_SOURCE_BITS; source++) {
        if ((sources >> source & 1) != 0 && (source >= task->arg_count || task->args[source].kind != SW_ARG_IN)) {
            return sw_fail(error, SW_INVALID_ARGUMENT, "it shares with argument %" PRIu32 ", which is not an in",
                           source);
        }
    }
    return SW_OK;
}

static sw_status check_index(uint32_t index, size_t count, const char *what, sw_error *error) {
    return index < count ? SW_OK : sw_fail(error, SW_INVALID_ARGUMENT, "unknown %s %" PRIu32, what, index);
}

/* Fields that the kind does not use become 0, so that equal arguments are equal bytes. */
static sw_status copy_arg(sw_graph *graph, const sw_declared_body *body, const sw_arg *given, sw_arg *copy,
                          sw_error *error) {
    *copy = (sw_arg){.kind = given->kind, .sharing = given->sharing};
    switch (given->kind) {
    case SW_ARG_IN:
    case SW_ARG_OUT:
    case SW_ARG_INOUT: {
        SW_TRY(check_index(given->index, body->buffers.count, "buffer", error));
        const sw_buffer *buffer = &body->buffers.items[given->index];
        copy->index = given->index;
        copy->offset = given->offset;
        copy->bytes = given->bytes;
        copy->value.sources = given->sharing != SW_SHARING_NONE ? given->value.sources : 0;
        copy->distance = given->sharing == SW_SHARING_OVERLAP ? given->distance : 0;
        return buffer->kind == SW_BUFFER_PARAMETER ? SW_OK : sw_narrow_range(copy, buffer->bytes, buffer->name, error);
    }
    case SW_ARG_SCRATCH:
        copy->bytes = given->bytes;
        return SW_OK;
    case SW_ARG_I32:
    case SW_ARG_I64:
    case SW_ARG_U64:
    case SW_ARG_F32:
    case SW_ARG_F64:
        memcpy(&copy->value, &given->value, sw_arg_literal_bytes(given->kind));
        return SW_OK;
    case SW_ARG_BLOB:
        if (given->bytes > SW_MAX_BLOB_BYTES) {
            return sw_fail(error, SW_LIMIT_EXCEEDED, "a blob of %" PRIu64 " bytes passes the limit of %u", given->bytes,
                           SW_MAX_BLOB_BYTES);
        }
        if (given->bytes > 0 && given->value.blob == NULL) {
            return sw_fail(error, SW_INVALID_ARGUMENT, "the blob is NULL");
        }
        copy->bytes = given->bytes;
        copy->value.blob = sw_pool_copy(&graph->pool, given->value.blob, given->bytes);
        return copy->value.blob != NULL ? SW_OK : sw_fail_memory(error);
    case SW_ARG_SCALAR:
        copy->index = given->index;
        return check_index(given->index, graph->scalars.count, "scalar", error);
    case SW_ARG_PARAMETER:
        copy->index = given->index;
        return check_index(given->index, body->head.parameter_count, "parameter", error);
    }
    return sw_fail(error, SW_INVALID_ARGUMENT, "unknown kind %u", (unsigned)given->kind);
}

static sw_status copy_args(sw_graph *graph, const sw_declared_body *body, sw_task *task, sw_error *error) {
    if (task->arg_count > SW_MAX_ARGUMENTS) {
        return sw_fail(error, SW_LIMIT_EXCEEDED, "it passes the limit of %u arguments", SW_MAX_ARGUMENTS);
    }
    if (task->arg_count > 0 && task->args == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "its %" PRIu32 " arguments are NULL", task->arg_count);
    }
    sw_arg *args = sw_pool_piece(&graph->pool, task->arg_count, sizeof *args);
    if (args == NULL) {
        return sw_fail_memory(error);
    }
    for (uint32_t i = 0; i < task->arg_count; i++) {
        sw_status status = copy_arg(graph, body, &task->args[i], &args[i], error);
        if (status == SW_OK && args[i].sharing != SW_SHARING_NONE) {
            status = check_sharing(task, &args[i], error);
        }
        if (status != SW_OK) {
            sw_error_prefix(error, "argument %" PRIu32, i);
            return status;
        }
    }
    task->args = args;
    return SW_OK;
}

static sw_status copy_geometry(sw_graph *graph, sw_task *task, sw_error *error) {
    if (task->call != NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a call has no launch geometry; its Definition's tasks do");
    }
    sw_geometry geometry = *task->geometry;
    for (int axis = 0; axis < 3; axis++) {
        if (geometry.grid[axis] == 0 || geometry.block[axis] == 0) {
            return sw_fail(error, SW_INVALID_ARGUMENT, "launch %s[%d] is 0; each must be at least 1",
                           geometry.grid[axis] == 0 ? "grid" : "block", axis);
        }
    }
    geometry.reserved = 0;
    task->geometry = sw_pool_copy(&graph->pool, &geometry, sizeof geometry);
    return task->geometry != NULL ? SW_OK : sw_fail_memory(error);
}

static sw_status copy_task_parts(sw_graph *graph, const sw_declared_body *body, sw_task *task, sw_error *error) {
    if ((task->kernel == NULL) == (task->call == NULL)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "it needs either a kernel or a call");
    }
    if (task->call != NULL && task->undeclared_workspace != 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a call has no workspace; its Definition's tasks do");
    }
    SW_TRY(task->call != NULL ? sw_copy_name(graph, &task->call, "Definition", error)
                              : sw_copy_name(graph, &task->kernel, "kernel", error));
    SW_TRY(sw_copy_names(graph, &task->after, task->after_count, "task in \"after\"", error));
    SW_TRY(copy_args(graph, body, task, error));
    return task->geometry != NULL ? copy_geometry(graph, task, error) : SW_OK;
}

sw_status sw_declare_task(sw_graph *graph, uint32_t body, const sw_task *given, sw_error *error) {
    sw_declared_body *declared = &graph->bodies.items[body];
    sw_task task;
    SW_TRY(SW_READ_STRUCT(sw_task, given, &task, error));
    if (declared->tasks.count == SW_MAX_TASKS) {
        return sw_fail(error, SW_LIMIT_EXCEEDED, "the graph passes the limit of %u tasks", SW_MAX_TASKS);
    }
    sw_status status = sw_declare_name(graph, &declared->task_names, &task.name, declared->tasks.count, "task", error);
    if (status != SW_OK) {
        sw_blame_body(graph, body, error);
        return status;
    }
    status = copy_task_parts(graph, declared, &task, error);
    if (status != SW_OK) {
        sw_blame_task(graph, body, task.name, error);
        return status;
    }
    if (!SW_PUSH(&graph->pool, &declared->tasks, task)) {
        return sw_fail_memory(error);
    }
    declared->head.task_count++;
    return SW_OK;
}
