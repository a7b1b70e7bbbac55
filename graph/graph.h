/* The graph's insides, and the steps that finish one. */
#ifndef SW_GRAPH_GRAPH_H
#define SW_GRAPH_GRAPH_H

#include <stdatomic.h>

#include "base/table.h"
#include "graph/nodes.h"
#include "slotwise/status.h"

typedef struct sw_declared_body {
    sw_body head; /* first, so that the public pointer leads back here */
    SW_VECTOR(sw_buffer) buffers;
    SW_VECTOR(sw_task) tasks;
    sw_table buffer_names;
    sw_table task_names;
} sw_declared_body;

/* One expansion of a body. Call 0 is the top level. */
typedef struct sw_call {
    uint32_t body;
    uint32_t first_temp;     /* the expanded buffer of the body's first buffer that is no parameter */
    const sw_arg *arguments; /* one for each parameter, in the expanded graph's terms */
} sw_call;

/* Where an expanded task comes from. */
typedef struct sw_task_origin {
    uint32_t call;
    uint32_t step; /* counts the body's tasks that run a kernel */
    uint32_t kernel;
} sw_task_origin;

struct sw_graph {
    sw_pool pool;
    atomic_size_t references;
    sw_graph_info info;
    /* The top level's buffers and their names continue with those of every call. */
    SW_VECTOR(sw_declared_body) bodies;
    sw_table definition_names;
    SW_VECTOR(sw_scalar) scalars;
    sw_table scalar_names;
    SW_VECTOR(const char *) kernels;
    sw_table kernel_names;
    SW_VECTOR(sw_call) calls;
    SW_VECTOR(const char *) undersized;
    const sw_buffer *buffers;
    sw_task *tasks;
    sw_task_origin *origins;
    sw_nodes nodes;                   /* in the declared order */
    struct sw_task_lists *task_lists; /* of a graph with joins: what sw_graph_predecessors has worked out */
};

/* Whether the argument reaches any byte. One that does not is no use of its buffer. */
static inline bool sw_arg_touches(const sw_arg *arg) {
    return sw_arg_is_buffer(arg->kind) && arg->bytes > 0;
}

/* The expanded tasks [first, end) that one declared task stands for. */
typedef struct sw_interval {
    uint32_t first;
    uint32_t end;
} sw_interval;

static inline uint32_t sw_interval_length(sw_interval span) {
    return span.end - span.first;
}

/* One `after`: indices into the spans. */
typedef struct sw_ordering {
    SW_VECTOR(sw_interval) spans;
    sw_edges waits; /* a call's inner ones come before its own */
} sw_ordering;

/* Puts the body and the task before the error's message. */
void sw_blame_task(const sw_graph *graph, uint32_t body, const char *task, sw_error *error);

/* Accepts 0, which means the default. */
SW_MUST_USE sw_status sw_check_alignment(uint64_t alignment, sw_error *error);

/* Resolves SW_WHOLE in `arg`, and checks that it lies within the `range_bytes` of the buffer or parameter `name`. */
SW_MUST_USE sw_status sw_narrow_range(sw_arg *arg, uint64_t range_bytes, const char *name, sw_error *error);

/* The sizes of the expanded graph. */
typedef struct sw_expanded_size {
    uint64_t tasks;
    uint64_t buffers;
    uint64_t arguments;
    uint64_t names;
    uint64_t name_bytes;
    uint64_t longest_name;
    uint32_t nesting;
} sw_expanded_size;

/* Checks every call and counts what expanding would make, without making it. */
SW_MUST_USE sw_status sw_count_expansion(const sw_graph *graph, sw_pool *scratch, sw_expanded_size *out_size,
                                         sw_error *error);
SW_MUST_USE sw_status sw_expand_calls(sw_graph *graph, const sw_expanded_size *size, sw_pool *scratch,
                                      sw_ordering *out_ordering, sw_error *error);
SW_MUST_USE sw_status sw_derive_edges(sw_graph *graph, const sw_ordering *ordering, sw_pool *scratch, sw_error *error);
/* The edges that the ranges of a finished graph call for, whatever its own are. They lie in `pool`. */
SW_MUST_USE sw_status sw_derive_hazards_alone(const sw_graph *graph, sw_pool *pool, sw_nodes *out_nodes,
                                              sw_error *error);

/* Fills in the counts of nodes and edges and the depth, and prepares sw_graph_predecessors. False when memory runs out.
 */
SW_MUST_USE bool sw_describe_nodes(sw_graph *graph, sw_pool *scratch);

#endif
