/* Builds a graph.
 *
 *     sw_builder_create(NULL, &builder, &error);
 *     sw_buffer input = {sizeof input, SW_BUFFER_INPUT, "x", 4096};
 *     sw_builder_add_buffer(builder, SW_TOP_LEVEL, &input, &x, &error);
 *     ...
 *     sw_arg args[] = {sw_arg_whole(SW_ARG_IN, x), sw_arg_whole(SW_ARG_OUT, y)};
 *     sw_task task = {sizeof task, 2, "t", "relu", NULL, args};
 *     sw_builder_add_task(builder, SW_TOP_LEVEL, &task, &error);
 *     sw_builder_finish(builder, &graph, &error);
 *     sw_builder_destroy(builder);
 *
 * One thread at a time. Everything passed in is copied. Calls fail with SW_INVALID_ARGUMENT, SW_LIMIT_EXCEEDED,
 * SW_CAPACITY_EXCEEDED or SW_OUT_OF_MEMORY; after a failure the builder answers SW_INVALID_STATE, so that a graph with
 * a piece missing is never finished. */
#ifndef SLOTWISE_BUILDER_H
#define SLOTWISE_BUILDER_H

#include "slotwise/allocator.h"
#include "slotwise/graph.h"
#include "slotwise/status.h"

SW_BEGIN_DECLS

typedef struct sw_builder sw_builder;

/* The body that is the graph itself. */
#define SW_TOP_LEVEL 0U

SW_API SW_MUST_USE sw_status sw_builder_create(const sw_allocator *allocator, sw_builder **out_builder,
                                               sw_error *error);
/* Accepts NULL. A finished graph is not affected. */
SW_API void sw_builder_destroy(sw_builder *builder);

SW_API SW_MUST_USE sw_status sw_builder_set_properties(sw_builder *builder, const sw_graph_properties *properties,
                                                       sw_error *error);

/* Records that the graph leaves out memory that a real run needs, and why. The reasons appear in sw_graph_info, and
 * stay with the graph in JSON and in a .swg file. Admission refuses such a graph. */
SW_API SW_MUST_USE sw_status sw_builder_mark_undersized(sw_builder *builder, const char *reason, sw_error *error);

/* `out_scalar`, `out_body` and `out_buffer` may be NULL: indices count up in the order of the calls. */
SW_API SW_MUST_USE sw_status sw_builder_add_scalar(sw_builder *builder, const char *name, sw_arg_kind type,
                                                   uint32_t *out_scalar, sw_error *error);

/* Starts a Definition. Add its parameters first, as buffers of kind SW_BUFFER_PARAMETER, then its temps. Bodies may be
 * filled in any order, and a task may call a Definition that is added later. */
SW_API SW_MUST_USE sw_status sw_builder_add_definition(sw_builder *builder, const char *name, uint32_t *out_body,
                                                       sw_error *error);

SW_API SW_MUST_USE sw_status sw_builder_add_buffer(sw_builder *builder, uint32_t body, const sw_buffer *buffer,
                                                   uint32_t *out_buffer, sw_error *error);

/* The order of these calls must be one valid order to run the body in. */
SW_API SW_MUST_USE sw_status sw_builder_add_task(sw_builder *builder, uint32_t body, const sw_task *task,
                                                 sw_error *error);

/* The index that belongs to a name, or SW_NONE. */
SW_API uint32_t sw_builder_find_buffer(const sw_builder *builder, uint32_t body, const char *name);
SW_API uint32_t sw_builder_find_task(const sw_builder *builder, uint32_t body, const char *name);
SW_API uint32_t sw_builder_find_scalar(const sw_builder *builder, const char *name);

/* Expands calls and derives the edges. Refuses a recursive or unknown Definition, an `after` that names no earlier
 * task, and a read of temp bytes that nothing wrote. The caller releases the graph, and still destroys the builder. */
SW_API SW_MUST_USE sw_status sw_builder_finish(sw_builder *builder, sw_graph **out_graph, sw_error *error);

static inline sw_arg sw_arg_range(sw_arg_kind kind, uint32_t buffer, uint64_t offset, uint64_t bytes) {
    sw_arg arg = {kind, buffer, offset, bytes, {0}, SW_SHARING_NONE, 0};
    return arg;
}

static inline sw_arg sw_arg_whole(sw_arg_kind kind, uint32_t buffer) {
    return sw_arg_range(kind, buffer, 0, SW_WHOLE);
}

SW_END_DECLS

#endif
