/* Turns names into slots, operators and functions, and puts nodes in an order that they can run in. */
#include "base/checked.h"
#include "base/error.h"
#include "onnx/model.h"
#include "onnx/operators/table.h"

typedef struct linker {
    sw_onnx_model *model;
    sw_pool pool;
    sw_error *error;
    sw_table functions;
    sw_table operators;
    sw_table model_imports;
    onnx_function *function;
    sw_table imports;
    SW_VECTOR(uint32_t) producers;         /* of each slot: a node of the graph that defines it, or SW_NONE */
    char key[3 * (SW_MAX_NAME_BYTES + 1)]; /* being looked up */
} linker;

typedef struct scope {
    struct scope *parent;
    sw_table slots;
    uint32_t node; /* being linked */
    bool unsorted;
    SW_VECTOR(uint32_t) needs; /* the producers of what each node reads, its subgraphs included */
    uint32_t *needs_end;       /* of each node */
} scope;

static sw_status define(linker *link, scope *names, const char *name, uint32_t producer, uint32_t *out_slot) {
    uint32_t slot = (uint32_t)link->producers.count;
    *out_slot = sw_table_add_name(&link->pool, &names->slots, name, slot);
    if (*out_slot == SW_NONE || !SW_PUSH(&link->pool, &link->producers, producer)) {
        return sw_fail_memory(link->error);
    }
    return *out_slot == slot ? SW_OK : sw_fail(link->error, SW_INVALID_ARGUMENT, "\"%s\" is defined twice", name);
}

/* Gives SW_NONE for a name that nothing defines. */
static sw_status resolve(linker *link, scope *names, const char *name, uint32_t *out_slot) {
    *out_slot = SW_NONE;
    while (names != NULL && (*out_slot = sw_table_find_name(&names->slots, name)) == SW_NONE) {
        names = names->parent;
    }
    uint32_t producer = names != NULL ? link->producers.items[*out_slot] : SW_NONE;
    if (producer == SW_NONE) {
        return SW_OK;
    }
    names->unsorted |= producer >= names->node;
    return SW_PUSH(&link->pool, &names->needs, producer) ? SW_OK : sw_fail_memory(link->error);
}

static sw_status define_values(linker *link, scope *names, onnx_graph *graph) {
    for (uint32_t i = 0; i < graph->initializer_count; i++) {
        graph->initializers[i].ordinal = link->model->initializer_count++;
        SW_TRY(define(link, names, graph->initializers[i].name, SW_NONE, &graph->initializers[i].slot));
    }
    size_t first_input = link->producers.count;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < graph->input_count; i++) {
        if (sw_table_find_name(&names->slots, graph->inputs[i].name) >= first_input) {
            SW_TRY(define(link, names, graph->inputs[i].name, SW_NONE, &graph->inputs[i].slot));
            graph->inputs[kept++] = graph->inputs[i];
        }
    }
    graph->input_count = kept;
    for (uint32_t n = 0; n < graph->node_count; n++) {
        for (uint32_t i = 0; i < graph->nodes[n].output_count; i++) {
            onnx_port *port = &graph->nodes[n].outputs[i];
            port->slot = SW_NONE;
            SW_TRY(port->name[0] != '\0' ? define(link, names, port->name, n, &port->slot) : SW_OK);
        }
    }
    return SW_OK;
}

static sw_status attach_declared(linker *link, const scope *names, onnx_graph *graph, size_t first_slot) {
    const onnx_declared **by_slot;
    if (!SW_NEW(&link->pool, by_slot, link->producers.count - first_slot)) {
        return sw_fail_memory(link->error);
    }
    for (uint32_t i = 0; i < graph->value_info_count + graph->output_count; i++) {
        const onnx_declared *declared =
            i < graph->value_info_count ? &graph->value_infos[i] : &graph->outputs[i - graph->value_info_count];
        uint32_t slot = sw_table_find_name(&names->slots, declared->name);
        if (slot != SW_NONE && (declared->has_shape || by_slot[slot - first_slot] == NULL)) {
            by_slot[slot - first_slot] = declared;
        }
    }
    for (uint32_t n = 0; n < graph->node_count; n++) {
        for (uint32_t i = 0; i < graph->nodes[n].output_count; i++) {
            onnx_port *port = &graph->nodes[n].outputs[i];
            port->declared = port->slot != SW_NONE ? by_slot[port->slot - first_slot] : NULL;
        }
    }
    sw_pool_free(&link->pool, by_slot);
    return SW_OK;
}

static const char *operator_key(char *key, const onnx_node *node) {
    if (node->domain[0] == '\0') {
        return node->op_type;
    }
    stpcpy(stpcpy(stpcpy(key, node->domain), "."), node->op_type);
    return key;
}

/* Answers the key's length. */
static size_t function_key(char *key, const char *domain, const char *name, const char *overload) {
    return (size_t)(stpcpy(stpcpy(stpcpy(key, domain) + 1, name) + 1, overload) - key);
}

static sw_status find_operator(linker *link, onnx_node *node) {
    uint32_t own = sw_table_find_name(&link->imports, node->domain);
    uint32_t shared = own == SW_NONE ? sw_table_find_name(&link->model_imports, node->domain) : SW_NONE;
    node->opset = own != SW_NONE      ? link->function->imports[own].version
                  : shared != SW_NONE ? link->model->main.imports[shared].version
                                      : 0;
    link->model->classical |= node->domain[0] != '\0' && strcmp(node->domain, "ai.onnx.ml") == 0;
    bool standard = node->domain[0] == '\0';
    if (standard && node->opset < 1) {
        return sw_fail(link->error, SW_CORRUPT,
                       "the model imports no standard opset for its %s node; it may be cut short", node->op_type);
    }
    node->op = sw_onnx_operator_at(sw_table_find_name(&link->operators, operator_key(link->key, node)));
    if (link->functions.count > 0 && (node->op == NULL || !standard)) {
        size_t length = function_key(link->key, node->domain, node->op_type, node->overload);
        uint32_t function = sw_table_find(&link->functions, link->key, length);
        if (function != SW_NONE) {
            node->function = &link->model->functions[function];
            node->op = NULL;
        }
    }
    return SW_OK;
}

/* The file's order, but for producers that it lists too late: each moves to just before its first reader. */
static sw_status sort_nodes(linker *link, const scope *names, onnx_graph *graph) {
    enum { UNSEEN, OPEN, PLACED };
    onnx_node *sorted;
    uint32_t *stack;
    uint32_t *next_need;
    uint8_t *state;
    uint32_t count = graph->node_count;
    if (!SW_NEW(&link->pool, sorted, count) || !SW_NEW(&link->pool, stack, count) ||
        !SW_NEW(&link->pool, next_need, count) || !SW_NEW(&link->pool, state, count)) {
        return sw_fail_memory(link->error);
    }
    memcpy(next_need + 1, names->needs_end, (count - 1) * sizeof *next_need);
    for (uint32_t root = 0, placed = 0; root < count; root++) {
        stack[0] = root;
        for (uint32_t depth = state[root] == UNSEEN; depth > 0;) {
            uint32_t node = stack[depth - 1];
            state[node] = OPEN;
            if (next_need[node] == names->needs_end[node]) {
                state[node] = PLACED;
                sorted[placed++] = graph->nodes[node];
                depth--;
                continue;
            }
            uint32_t need = names->needs.items[next_need[node]++];
            if (state[need] == OPEN) {
                return sw_fail(link->error, SW_INVALID_ARGUMENT, "node \"%s\" depends on its own output: a cycle",
                               sw_onnx_node_label(&graph->nodes[need]));
            }
            if (state[need] == UNSEEN) {
                stack[depth++] = need;
            }
        }
    }
    memcpy(graph->nodes, sorted, count * sizeof *sorted);
    sw_pool_free(&link->pool, sorted);
    return SW_OK;
}

static sw_status link_graph(linker *link, scope *parent, onnx_graph *graph);

static sw_status link_node(linker *link, scope *names, onnx_node *node) {
    SW_TRY(find_operator(link, node));
    for (uint32_t i = 0; i < node->input_count; i++) {
        onnx_port *port = &node->inputs[i];
        port->slot = SW_NONE;
        if (port->name[0] == '\0') {
            continue;
        }
        SW_TRY(resolve(link, names, port->name, &port->slot));
        if (port->slot == SW_NONE) {
            return sw_fail(link->error, SW_INVALID_ARGUMENT, "node \"%s\" (%s) reads \"%s\", which nothing defines",
                           sw_onnx_node_label(node), node->op_type, port->name);
        }
    }
    for (uint32_t i = 0; i < node->attributes.count; i++) {
        onnx_graph *subgraph = node->attributes.items[i].graph;
        SW_TRY(subgraph != NULL ? link_graph(link, names, subgraph) : SW_OK);
    }
    return SW_OK;
}

static sw_status link_graph(linker *link, scope *parent, onnx_graph *graph) {
    scope names = {.parent = parent};
    size_t first_slot = link->producers.count;
    if (!SW_NEW(&link->pool, names.needs_end, graph->node_count)) {
        return sw_fail_memory(link->error);
    }
    SW_TRY(define_values(link, &names, graph));
    SW_TRY(attach_declared(link, &names, graph, first_slot));
    for (; names.node < graph->node_count; names.node++) {
        SW_TRY(link_node(link, &names, &graph->nodes[names.node]));
        names.needs_end[names.node] = (uint32_t)names.needs.count;
    }
    for (uint32_t i = 0; i < graph->output_count; i++) {
        SW_TRY(resolve(link, &names, graph->outputs[i].name, &graph->outputs[i].slot));
        if (graph->outputs[i].slot == SW_NONE) {
            return sw_fail(link->error, SW_INVALID_ARGUMENT, "nothing defines the output \"%s\"",
                           graph->outputs[i].name);
        }
    }
    SW_TRY(names.unsorted ? sort_nodes(link, &names, graph) : SW_OK);
    sw_pool_free(&link->pool, names.slots.entries);
    sw_pool_free(&link->pool, names.needs.items);
    sw_pool_free(&link->pool, names.needs_end);
    return SW_OK;
}

static sw_status link_function(linker *link, onnx_function *function) {
    link->function = function;
    link->producers.count = 0;
    link->imports = (sw_table){0};
    for (uint32_t i = 0; i < function->import_count; i++) {
        if (sw_table_add_name(&link->pool, &link->imports, function->imports[i].domain, i) == SW_NONE) {
            return sw_fail_memory(link->error);
        }
    }
    SW_TRY(link_graph(link, NULL, &function->body));
    function->slot_count = (uint32_t)link->producers.count;
    return SW_OK;
}

static sw_status link_model(linker *link) {
    sw_onnx_model *model = link->model;
    const onnx_operator *op;
    for (uint32_t i = 0; (op = sw_onnx_operator_at(i)) != NULL; i++) {
        if (sw_table_add_name(&link->pool, &link->operators, op->name, i) == SW_NONE) {
            return sw_fail_memory(link->error);
        }
    }
    for (uint32_t i = 0; i < model->function_count; i++) {
        const onnx_function *function = &model->functions[i];
        size_t length = function_key(link->key, function->domain, function->body.name, function->overload);
        const char *key = sw_pool_text(&link->pool, link->key, length);
        uint32_t first = key != NULL ? sw_table_add(&link->pool, &link->functions, key, length, i) : SW_NONE;
        if (first != i) {
            return first == SW_NONE ? sw_fail_memory(link->error)
                                    : sw_fail(link->error, SW_INVALID_ARGUMENT, "function \"%s\" is defined twice",
                                              function->body.name);
        }
    }
    SW_TRY(link_function(link, &model->main));
    link->model_imports = link->imports;
    for (uint32_t i = 0; i < model->function_count; i++) {
        sw_status status = link_function(link, &model->functions[i]);
        if (status != SW_OK) {
            sw_error_prefix(link->error, "function \"%s\"", model->functions[i].body.name);
            return status;
        }
        sw_pool_free(&link->pool, link->imports.entries);
    }
    return SW_OK;
}

sw_status sw_onnx_link(sw_onnx_model *model, sw_error *error) {
    linker link = {.model = model, .pool = sw_pool_make(&model->pool.allocator), .error = error};
    sw_status status = link_model(&link);
    sw_pool_release(&link.pool);
    return status;
}
