#include "graph/graph.h"

#include "base/error.h"

void sw_graph_retain(sw_graph *graph) {
    atomic_fetch_add(&graph->references, 1);
}

void sw_graph_release(sw_graph *graph) {
    if (graph != NULL && atomic_fetch_sub(&graph->references, 1) == 1) {
        sw_pool_release(&graph->pool);
    }
}

const sw_graph_info *sw_graph_get_info(const sw_graph *graph) {
    return &graph->info;
}

const sw_buffer *sw_graph_buffer(const sw_graph *graph, uint32_t buffer) {
    return buffer < graph->info.buffer_count ? &graph->buffers[buffer] : NULL;
}

const sw_task *sw_graph_task(const sw_graph *graph, uint32_t task) {
    return task < graph->info.task_count ? &graph->tasks[task] : NULL;
}

uint32_t sw_graph_find_buffer(const sw_graph *graph, const char *name) {
    return name != NULL ? sw_table_find_name(&graph->bodies.items[0].buffer_names, name) : SW_NONE;
}

const sw_body *sw_graph_body(const sw_graph *graph, uint32_t body) {
    return body < graph->bodies.count ? &graph->bodies.items[body].head : NULL;
}

const sw_buffer *sw_body_buffer(const sw_body *body, uint32_t buffer) {
    return buffer < body->buffer_count ? &((const sw_declared_body *)body)->buffers.items[buffer] : NULL;
}

const sw_task *sw_body_task(const sw_body *body, uint32_t task) {
    return task < body->task_count ? &((const sw_declared_body *)body)->tasks.items[task] : NULL;
}

const char *sw_buffer_kind_name(sw_buffer_kind kind) {
    static const char *const names[] = {"temp", "input", "output", "weight", "state", "folded", "parameter"};
    return (size_t)kind < SW_COUNT_OF(names) ? names[kind] : NULL;
}

const char *sw_arg_kind_name(sw_arg_kind kind) {
    static const char *const names[] = {"in",  "out", "inout", "scratch", "i32",    "i64",
                                        "u64", "f32", "f64",   "blob",    "scalar", "parameter"};
    return (size_t)kind < SW_COUNT_OF(names) ? names[kind] : NULL;
}
