#include "graph/declare.h"

#include "base/checked.h"
#include "base/error.h"
#include "base/options.h"
#include "slotwise/limits.h"

static sw_status check_name(const char *name, const char *what, sw_error *error) {
    if (name == NULL || name[0] == '\0') {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a %s has no name", what);
    }
    if (strnlen(name, SW_MAX_NAME_BYTES + 1) > SW_MAX_NAME_BYTES) {
        return sw_fail(error, SW_LIMIT_EXCEEDED, "the %s name \"%.40s...\" passes the limit of %u bytes", what, name,
                       SW_MAX_NAME_BYTES);
    }
    return SW_OK;
}

sw_status sw_copy_name(sw_graph *graph, const char **name, const char *what, sw_error *error) {
    SW_TRY(check_name(*name, what, error));
    const char *copy = sw_pool_text(&graph->pool, *name, strlen(*name));
    if (copy == NULL) {
        return sw_fail_memory(error);
    }
    *name = copy;
    return SW_OK;
}

sw_status sw_copy_names(sw_graph *graph, const char *const **names, uint32_t count, const char *what, sw_error *error) {
    if (count == 0) {
        *names = NULL;
        return SW_OK;
    }
    if (*names == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the list of %" PRIu32 " %s names is NULL", count, what);
    }
    const char **copies = sw_pool_copy(&graph->pool, *names, count * sizeof *copies);
    if (copies == NULL) {
        return sw_fail_memory(error);
    }
    for (uint32_t i = 0; i < count; i++) {
        SW_TRY(sw_copy_name(graph, &copies[i], what, error));
    }
    *names = copies;
    return SW_OK;
}

sw_status sw_declare_name(sw_graph *graph, sw_table *names, const char **name, size_t index, const char *what,
                          sw_error *error) {
    SW_TRY(sw_copy_name(graph, name, what, error));
    uint32_t holder = sw_table_add_name(&graph->pool, names, *name, (uint32_t)index);
    if (holder == SW_NONE) {
        return sw_fail_memory(error);
    }
    return holder == index ? SW_OK : sw_fail(error, SW_INVALID_ARGUMENT, "duplicate %s name \"%s\"", what, *name);
}

static sw_status copy_optional_name(sw_graph *graph, const char **name, const char *what, sw_error *error) {
    if (*name == NULL || **name == '\0') {
        *name = "";
        return SW_OK;
    }
    return sw_copy_name(graph, name, what, error);
}

sw_status sw_declare_properties(sw_graph *graph, const sw_graph_properties *given, sw_error *error) {
    sw_graph_properties properties;
    SW_TRY(SW_READ_STRUCT(sw_graph_properties, given, &properties, error));
    SW_TRY(copy_optional_name(graph, &properties.name, "graph", error));
    SW_TRY(copy_optional_name(graph, &properties.target_arch, "target architecture", error));
    if (strlen(properties.target_arch) >= SW_ARCH_BYTES) {
        return sw_fail(error, SW_LIMIT_EXCEEDED, "the target architecture \"%s\" passes the limit of %d bytes",
                       properties.target_arch, SW_ARCH_BYTES - 1);
    }
    SW_TRY(sw_check_alignment(properties.alignment, error));
    SW_TRY(sw_copy_names(graph, &properties.archs, properties.arch_count, "required architecture", error));
    SW_TRY(sw_copy_names(graph, &properties.runtimes, properties.runtime_count, "required runtime", error));
    if (properties.dim_count > 0 && properties.dims == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the list of %" PRIu32 " dims is NULL", properties.dim_count);
    }
    sw_dim *dims = sw_pool_copy(&graph->pool, properties.dims, properties.dim_count * sizeof *dims);
    if (dims == NULL) {
        return sw_fail_memory(error);
    }
    for (uint32_t i = 0; i < properties.dim_count; i++) {
        SW_TRY(sw_copy_name(graph, &dims[i].name, "dimension", error));
    }
    properties.dims = dims;
    graph->info.properties = properties;
    return SW_OK;
}

sw_status sw_check_alignment(uint64_t alignment, sw_error *error) {
    if (alignment != 0 && !sw_is_power_of_two(alignment)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "alignment %" PRIu64 " is not a power of two", alignment);
    }
    if (alignment > SW_MAX_ALIGNMENT) {
        return sw_fail(error, SW_LIMIT_EXCEEDED, "alignment %" PRIu64 " passes the limit of %u", alignment,
                       SW_MAX_ALIGNMENT);
    }
    return SW_OK;
}

static sw_status check_buffer(const sw_declared_body *body, bool top_level, const sw_buffer *buffer, sw_error *error) {
    const char *kind = sw_buffer_kind_name(buffer->kind);
    bool pinned = buffer->flags & SW_BUFFER_PINNED;
    if (kind == NULL || (buffer->flags & ~(uint32_t)(SW_BUFFER_PINNED | SW_BUFFER_UPPER_BOUND)) != 0) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "kind %u with flags %#" PRIx32 " cannot be declared",
                       (unsigned)buffer->kind, buffer->flags);
    }
    if (buffer->kind == SW_BUFFER_PARAMETER && (top_level || body->head.parameter_count < body->buffers.count)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "parameters belong to a Definition, before its temps");
    }
    if (!top_level && buffer->kind != SW_BUFFER_PARAMETER && buffer->kind != SW_BUFFER_TEMP) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a Definition holds only temps; pass this %s as a parameter", kind);
    }
    if (buffer->kind != SW_BUFFER_TEMP && (pinned || buffer->alignment != 0)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "only a temp has an %s, and its kind is %s",
                       pinned ? "offset" : "alignment", kind);
    }
    if (buffer->identity != 0 && buffer->kind != SW_BUFFER_WEIGHT && buffer->kind != SW_BUFFER_FOLDED) {
        return sw_fail(error, SW_INVALID_ARGUMENT,
                       "only a weight or a folded constant has an identity, and its kind is %s", kind);
    }
    if (buffer->recipe_bytes > 0 && (buffer->recipe == NULL || buffer->recipe_bytes > UINT32_MAX ||
                                     (buffer->kind != SW_BUFFER_WEIGHT && buffer->kind != SW_BUFFER_FOLDED))) {
        return sw_fail(error, SW_INVALID_ARGUMENT,
                       "only a weight or a folded constant has a recipe, of less than 4 GiB");
    }
    if (pinned && !top_level) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "a Definition cannot pin an offset, as each call has its own");
    }
    if (pinned && !sw_range_fits(buffer->offset, buffer->bytes, UINT64_MAX)) {
        return sw_fail(error, SW_CAPACITY_EXCEEDED, "%" PRIu64 " bytes at offset %" PRIu64 " overflow 64 bits",
                       buffer->bytes, buffer->offset);
    }
    if (buffer->rank > SW_MAX_RANK) {
        return sw_fail(error, SW_LIMIT_EXCEEDED, "rank %" PRIu32 " passes the limit of %u", buffer->rank, SW_MAX_RANK);
    }
    if (buffer->rank > 0 && (buffer->shape == NULL || buffer->dtype == NULL)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "rank %" PRIu32 " needs a shape and a dtype", buffer->rank);
    }
    return sw_check_alignment(buffer->alignment, error);
}

static sw_status append_buffer(sw_graph *graph, sw_declared_body *body, sw_buffer buffer, sw_error *error) {
    if (body->buffers.count == SW_MAX_BUFFERS) {
        return sw_fail(error, SW_LIMIT_EXCEEDED, "the graph passes the limit of %u buffers", SW_MAX_BUFFERS);
    }
    SW_TRY(sw_declare_name(graph, &body->buffer_names, &buffer.name, body->buffers.count, "buffer", error));
    if (!SW_PUSH(&graph->pool, &body->buffers, buffer)) {
        return sw_fail_memory(error);
    }
    body->head.buffer_count++;
    body->head.parameter_count += buffer.kind == SW_BUFFER_PARAMETER;
    return SW_OK;
}

static sw_status add_buffer(sw_graph *graph, uint32_t body, sw_buffer buffer, sw_error *error) {
    SW_TRY(check_name(buffer.name, "buffer", error));
    sw_status status = check_buffer(&graph->bodies.items[body], body == 0, &buffer, error);
    if (status != SW_OK) {
        sw_error_prefix(error, "buffer \"%s\"", buffer.name);
        return status;
    }
    buffer.offset = buffer.flags & SW_BUFFER_PINNED ? buffer.offset : 0;
    buffer.bytes = buffer.kind == SW_BUFFER_PARAMETER ? 0 : buffer.bytes;
    buffer.module =
        buffer.kind != SW_BUFFER_PARAMETER && buffer.module != NULL && buffer.module[0] != '\0' ? buffer.module : NULL;
    SW_TRY(buffer.module != NULL ? sw_copy_name(graph, &buffer.module, "module", error) : SW_OK);
    buffer.recipe = buffer.recipe_bytes > 0 ? sw_pool_copy(&graph->pool, buffer.recipe, buffer.recipe_bytes) : NULL;
    if (buffer.recipe_bytes > 0 && buffer.recipe == NULL) {
        return sw_fail_memory(error);
    }
    if (buffer.dtype == NULL) {
        buffer.shape = NULL;
    } else {
        SW_TRY(sw_copy_name(graph, &buffer.dtype, "dtype", error));
        buffer.shape = sw_pool_copy(&graph->pool, buffer.shape, buffer.rank * sizeof *buffer.shape);
        if (buffer.shape == NULL) {
            return sw_fail_memory(error);
        }
    }
    return append_buffer(graph, &graph->bodies.items[body], buffer, error);
}

void sw_blame_body(const sw_graph *graph, uint32_t body, sw_error *error) {
    if (body != 0) {
        sw_error_prefix(error, "Definition \"%s\"", graph->bodies.items[body].head.name);
    }
}

sw_status sw_declare_buffer(sw_graph *graph, uint32_t body, const sw_buffer *given, sw_error *error) {
    sw_buffer buffer;
    SW_TRY(SW_READ_STRUCT(sw_buffer, given, &buffer, error));
    sw_status status = add_buffer(graph, body, buffer, error);
    if (status != SW_OK) {
        sw_blame_body(graph, body, error);
    }
    return status;
}

sw_status sw_declare_scratch(sw_graph *graph, uint32_t body, sw_error *error) {
    sw_declared_body *declared = &graph->bodies.items[body];
    for (size_t t = 0; t < declared->tasks.count; t++) {
        const sw_task *task = &declared->tasks.items[t];
        for (uint32_t i = 0; i < task->arg_count; i++) {
            sw_arg *arg = (sw_arg *)&task->args[i];
            if (arg->kind != SW_ARG_SCRATCH) {
                continue;
            }
            arg->index = declared->head.buffer_count;
            sw_buffer buffer = {.struct_size = sizeof buffer, .bytes = arg->bytes, .flags = SW_BUFFER_SCRATCH};
            buffer.name = sw_pool_format(&graph->pool, "%s#scratch%" PRIu32, task->name, i);
            SW_TRY(buffer.name != NULL ? append_buffer(graph, declared, buffer, error) : sw_fail_memory(error));
        }
    }
    return SW_OK;
}
