/* Walks graphs node by node, and lays function calls out in line. */
#include "onnx/lower/lower.h"

/* So many lie on the stack while their node is lowered. */
enum { FEW_OPERANDS = 8 };

sw_status sw_lower_visit(onnx_program *program, uint64_t nodes, uint64_t operands, sw_error *error) {
    if (program->loop_depth == 0) {
        return SW_OK;
    }
    if ((program->loop_nodes += nodes) > SW_MAX_ONNX_LOOP_NODES) {
        return sw_fail(error, SW_LIMIT_EXCEEDED,
                       "following loops trip by trip visits more than %u nodes (SW_MAX_ONNX_LOOP_NODES)",
                       SW_MAX_ONNX_LOOP_NODES);
    }
    if ((program->loop_operands += operands) > SW_MAX_ONNX_OPERANDS) {
        return sw_fail(error, SW_LIMIT_EXCEEDED,
                       "following loops trip by trip visits more than %u operands (SW_MAX_ONNX_OPERANDS)",
                       SW_MAX_ONNX_OPERANDS);
    }
    return SW_OK;
}

static sw_status lower_initializer(onnx_program *program, const onnx_stored *stored, sw_error *error) {
    onnx_extent extents[SW_MAX_RANK];
    for (uint32_t axis = 0; axis < stored->tensor.rank; axis++) {
        extents[axis] = exactly(stored->tensor.dims[axis]);
    }
    onnx_value *value;
    SW_TRY(sw_lower_tensor(program, stored->name, stored->tensor.type, stored->tensor.rank, extents, &value, error));
    value->kind = SW_BUFFER_WEIGHT;
    value->constant = true;
    value->pinned = program->depth == 1;
    value->stored = stored;
    value->obstacle = NULL;
    value->home = NULL;
    program->initializers[stored->ordinal] = value;
    return SW_PUSH(&program->pool, &program->weights, value) ? SW_OK : sw_fail_memory(error);
}

/* An attribute that refers to one which the call leaves out is itself left out. */
static sw_status resolve_attributes(onnx_expansion *at) {
    onnx_attributes own = at->attributes = at->node->attributes;
    bool refers = false;
    for (uint32_t i = 0; i < own.count; i++) {
        refers |= own.items[i].reference != NULL;
    }
    if (!refers) {
        return SW_OK;
    }
    uint64_t lookups = (uint64_t)own.count * (at->frame->arguments.count + at->frame->defaults.count);
    SW_TRY(sw_lower_visit(at->program, 0, lookups, at->error));
    onnx_attribute *resolved;
    SW_TRY(LOWER_NEW(at->program, resolved, own.count, at->error));
    at->attributes = (onnx_attributes){resolved, 0};
    for (uint32_t i = 0; i < own.count; i++) {
        const onnx_attribute *source = &own.items[i];
        const char *reference = source->reference;
        if (reference != NULL && (source = sw_onnx_attribute(at->frame->arguments, reference)) == NULL) {
            source = sw_onnx_attribute(at->frame->defaults, reference);
        }
        if (reference != NULL && source != NULL && source->graph != NULL) {
            return sw_fail(at->error, SW_UNSUPPORTED, "attribute \"%s\" passes a graph into a function", reference);
        }
        if (source != NULL) {
            resolved[at->attributes.count] = *source;
            resolved[at->attributes.count++].name = own.items[i].name;
        }
    }
    return SW_OK;
}

static void rehome(const onnx_expansion *at, onnx_value *value, uint32_t first_serial) {
    if (value->serial < first_serial || value->kind == SW_BUFFER_WEIGHT) {
        return;
    }
    /* A node may give one long sequence as many of its outputs. */
    if (value->rehomed_from == first_serial + 1 && value->home == at->program->invocation) {
        return;
    }
    value->rehomed_from = first_serial + 1;
    value->home = at->program->invocation;
    for (uint32_t i = 0; i < value->item_count; i++) {
        rehome(at, value->items[i], first_serial);
    }
}

void sw_lower_adopt(const onnx_expansion *at, uint32_t output, onnx_value *value, uint32_t first_serial) {
    if (output >= at->node->output_count || at->node->outputs[output].slot == SW_NONE) {
        return;
    }
    rehome(at, value, first_serial);
    if (value->serial >= first_serial && value->kind != SW_BUFFER_WEIGHT && !value->pinned) {
        value->name = at->node->outputs[output].name;
        value->pinned = at->program->depth == 1;
    }
    at->outputs[output] = value;
}

static sw_status begin_invocation(const onnx_expansion *at) {
    onnx_program *program = at->program;
    onnx_invocation *parent = program->invocation;
    onnx_invocation *call;
    SW_TRY(LOWER_NEW(program, call, 1, at->error));
    const char *path = sw_pool_format(&program->pool, "%.256s%.128s/", parent != NULL ? parent->path : "",
                                      sw_onnx_node_label(at->node));
    if (path == NULL) {
        return sw_fail_memory(at->error);
    }
    SW_TRY(sw_lower_charge(program, strlen(path), 1, at->error));
    *call = (onnx_invocation){parent, at->node, path, parent != NULL ? parent->depth + 1 : 1};
    program->invocation = call;
    return SW_OK;
}

static sw_status lower_call(const onnx_expansion *at) {
    onnx_program *program = at->program;
    const onnx_node *node = at->node;
    const onnx_graph *body = &node->function->body;
    if (node->input_count > body->input_count || node->output_count > body->output_count) {
        return sw_fail(at->error, SW_INVALID_ARGUMENT, "it has %u inputs and %u outputs; the function has %u and %u",
                       node->input_count, node->output_count, body->input_count, body->output_count);
    }
    onnx_frame frame = {.arguments = at->attributes, .defaults = node->function->defaults};
    SW_TRY(LOWER_NEW(program, frame.slots, node->function->slot_count, at->error));
    for (uint32_t i = 0; i < node->input_count; i++) {
        frame.slots[body->inputs[i].slot] = at->inputs[i];
    }
    onnx_invocation *caller = program->invocation;
    uint32_t first_serial = program->value_count;
    /* Behind a gate a call stays in line, since the gate orders each of its tasks. */
    SW_TRY(program->gate == NULL ? begin_invocation(at) : SW_OK);
    sw_status status = sw_lower_graph(program, &frame, body, at->error);
    program->invocation = caller;
    SW_TRY(status);
    for (uint32_t i = 0; i < node->output_count; i++) {
        onnx_value *result = frame.slots[body->outputs[i].slot];
        if (result != NULL) {
            sw_lower_adopt(at, i, result, first_serial);
        }
    }
    return SW_OK;
}

static sw_status add_step(const onnx_expansion *at, onnx_value *const *inputs, uint32_t input_count,
                          uint32_t output_count, onnx_step **out_step) {
    SW_TRY(sw_lower_step(at, input_count, output_count, out_step));
    for (uint32_t i = 0; i < input_count; i++) {
        if (inputs[i] != NULL && inputs[i]->form != ONNX_FORM_TENSOR) {
            return sw_fail(at->error, SW_INVALID_ARGUMENT, "input \"%s\" is not a tensor", inputs[i]->name);
        }
        (*out_step)->inputs[i] = inputs[i];
    }
    return SW_OK;
}

sw_status sw_lower_apply(const onnx_expansion *at, const char *op, onnx_attributes attributes,
                         onnx_value *const *inputs, uint32_t input_count, const char *name, onnx_value **out_values,
                         uint32_t output_count) {
    onnx_step *step;
    onnx_port *ports;
    onnx_attribute *kept;
    SW_TRY(add_step(at, inputs, input_count, output_count, &step));
    SW_TRY(LOWER_NEW(at->program, ports, output_count, at->error));
    SW_TRY(LOWER_NEW(at->program, kept, attributes.count, at->error));
    for (uint32_t i = 0; i < output_count; i++) {
        ports[i].name = name;
    }
    for (uint32_t i = 0; i < attributes.count; i++) {
        void *data;
        SW_TRY(sw_lower_allocate(at->program, attributes.items[i].bytes, 1, &data, at->error));
        kept[i] = attributes.items[i];
        kept[i].data = memcpy(data, kept[i].data, kept[i].bytes);
    }
    step->op = sw_onnx_find_operator(op);
    step->opset = ONNX_NEWEST_OPSET;
    step->attributes = (onnx_attributes){kept, attributes.count};
    SW_TRY(sw_lower_infer(at->program, step, ports, at->error));
    memcpy(out_values, step->outputs, output_count * sizeof *out_values);
    return SW_OK;
}

sw_status sw_lower_subgraph(const onnx_expansion *at, const char *name, uint64_t input_count, uint64_t output_count,
                            const onnx_graph **out_graph) {
    const onnx_attribute *attribute = sw_onnx_attribute(at->attributes, name);
    const onnx_graph *graph = attribute != NULL ? attribute->graph : NULL;
    if (graph == NULL) {
        return sw_fail(at->error, SW_INVALID_ARGUMENT, "attribute \"%s\" must be a graph", name);
    }
    if (graph->input_count != input_count || graph->output_count < output_count) {
        return sw_fail(at->error, SW_INVALID_ARGUMENT,
                       "its %s has %u inputs and %u outputs, and needs %" PRIu64 " and %" PRIu64, name,
                       graph->input_count, graph->output_count, input_count, output_count);
    }
    *out_graph = graph;
    return SW_OK;
}

sw_status sw_lower_result(const onnx_expansion *at, const onnx_graph *graph, uint32_t output, onnx_value **out_value) {
    *out_value = at->frame->slots[graph->outputs[output].slot];
    return *out_value != NULL
               ? SW_OK
               : sw_fail(at->error, SW_INVALID_ARGUMENT, "its subgraph gives \"%s\", an input that the call leaves out",
                         graph->outputs[output].name);
}

static sw_status lower_operator(onnx_expansion *at) {
    const onnx_node *node = at->node;
    const onnx_operator *op = node->op;
    uint32_t needed = op->traits & VARIADIC ? SW_MAX(op->inputs, node->input_count) : op->inputs;
    for (uint32_t i = 0; i < needed; i++) {
        if (i >= node->input_count || at->inputs[i] == NULL) {
            return sw_fail(at->error, SW_INVALID_ARGUMENT, "input %u is missing", i);
        }
    }
    if (node->output_count == 0) {
        return sw_fail(at->error, SW_INVALID_ARGUMENT, "it has no output");
    }
    if (op->expand != NULL) {
        return op->expand(at);
    }
    if (op->traits & VIEW && needed > 0 && at->inputs[0]->form != ONNX_FORM_TENSOR &&
        strcmp(op->name, "Identity") == 0) {
        sw_lower_adopt(at, 0, at->inputs[0], SW_NONE);
        return SW_OK;
    }
    onnx_step *step;
    SW_TRY(add_step(at, at->inputs, node->input_count, node->output_count, &step));
    SW_TRY(sw_lower_infer(at->program, step, node->outputs, at->error));
    for (uint32_t i = 0; i < node->output_count; i++) {
        sw_lower_adopt(at, i, step->outputs[i], 0);
    }
    return SW_OK;
}

sw_status sw_lower_trip(const onnx_expansion *at, const onnx_graph *body) {
    onnx_program *program = at->program;
    program->loop_depth++;
    uint64_t nodes = (uint64_t)1 + body->input_count + body->initializer_count + body->output_count;
    sw_status status = sw_lower_visit(program, nodes, 0, at->error);
    if (status == SW_OK) {
        status = sw_lower_graph(program, at->frame, body, at->error);
    }
    program->loop_depth--;
    return status;
}

/* With samples, a bound that changes nothing has most likely been given to a node after the one that they steer. */
static sw_status check_bound_applies(const onnx_expansion *at) {
    bool open = false;
    for (uint32_t i = 0; i < at->node->output_count; i++) {
        open |= at->outputs[i] != NULL && at->outputs[i]->bounded;
    }
    if (open || sw_lower_bound(at->program, at->node) == INT64_MAX ||
        (at->node->op != NULL && at->node->op->expand == sw_expand_loop)) {
        return SW_OK;
    }
    return sw_lower_note(
        at->program, false, at->error,
        "the bound on node \"%.256s\" is not used, since its inputs fix its size; to overrule the sample "
        "inputs, bound the node that takes a length from them",
        sw_onnx_node_label(at->node));
}

static sw_status lower_node(onnx_expansion *at) {
    onnx_program *program = at->program;
    const onnx_node *node = at->node;
    size_t operands = (size_t)node->input_count + node->output_count;
    program->refuted = false;
    program->top_node = program->depth == 1 ? node : program->top_node;
    SW_TRY(sw_lower_visit(program, 1, operands + node->attributes.count, at->error));
    SW_TRY(resolve_attributes(at));
    SW_TRY(operands > FEW_OPERANDS ? LOWER_NEW(program, at->inputs, operands, at->error) : SW_OK);
    at->outputs = at->inputs + node->input_count;
    for (uint32_t i = 0; i < node->input_count; i++) {
        at->inputs[i] = node->inputs[i].slot != SW_NONE ? at->frame->slots[node->inputs[i].slot] : NULL;
    }
    SW_TRY(node->function != NULL ? lower_call(at) : node->op != NULL ? lower_operator(at) : sw_lower_unknown(at));
    for (uint32_t i = 0; i < node->output_count; i++) {
        const onnx_port *port = &node->outputs[i];
        if (port->slot == SW_NONE) {
            continue;
        }
        if (at->outputs[i] == NULL) {
            return sw_fail(at->error, SW_INVALID_ARGUMENT, "the operator gives no output %u (\"%s\")", i, port->name);
        }
        at->frame->slots[port->slot] = at->outputs[i];
        /* What subgraphs and functions declare need not hold for each use of them. */
        if (program->depth == 1 && port->declared != NULL) {
            SW_TRY(sw_lower_check_declared(program, port->declared, at->outputs[i], at->error));
        }
    }
    return program->files.count > 0 ? check_bound_applies(at) : SW_OK;
}

static sw_status lower_contents(onnx_program *program, onnx_frame *frame, const onnx_graph *graph, sw_error *error) {
    if (program->depth > SW_MAX_ONNX_NESTING) {
        return sw_fail(error, SW_LIMIT_EXCEEDED,
                       "functions and graphs are nested more than %u deep (SW_MAX_ONNX_NESTING)", SW_MAX_ONNX_NESTING);
    }
    SW_TRY(sw_lower_visit(program, 0, (uint64_t)graph->input_count + graph->initializer_count, error));
    for (uint32_t i = 0; i < graph->initializer_count; i++) {
        const onnx_stored *stored = &graph->initializers[i];
        SW_TRY(program->initializers[stored->ordinal] == NULL ? lower_initializer(program, stored, error) : SW_OK);
        frame->slots[stored->slot] = program->initializers[stored->ordinal];
    }
    for (uint32_t i = 0; i < graph->node_count; i++) {
        onnx_value *operands[FEW_OPERANDS] = {0};
        onnx_expansion at = {
            .program = program, .frame = frame, .node = &graph->nodes[i], .inputs = operands, .error = error};
        sw_status status = lower_node(&at);
        if (status != SW_OK) {
            /* From deep within, only the node itself and its outermost callers, so that the cause stays in view. */
            if (program->depth <= 2 || error == NULL || strncmp(error->message, "node \"", 6) != 0) {
                sw_onnx_blame(at.node, error);
            }
            return status;
        }
    }
    return SW_OK;
}

sw_status sw_lower_graph(onnx_program *program, onnx_frame *frame, const onnx_graph *graph, sw_error *error) {
    program->depth++;
    sw_status status = lower_contents(program, frame, graph, error);
    program->depth--;
    return status;
}
