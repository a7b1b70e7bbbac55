/* Making values and steps, and the messages that speak of them. */
#include "base/random.h"
#include "onnx/lower/lower.h"

sw_status sw_lower_charge(onnx_program *program, size_t count, size_t item_bytes, sw_error *error) {
    enum { PIECE_BYTES = 16 };
    if (count > SW_MAX_ONNX_STRUCTURE_BYTES || (program->taken += (count * item_bytes + PIECE_BYTES - 1) / PIECE_BYTES *
                                                                  PIECE_BYTES) > SW_MAX_ONNX_STRUCTURE_BYTES) {
        return sw_fail(error, SW_LIMIT_EXCEEDED,
                       "the model's shapes need more than %u bytes (SW_MAX_ONNX_STRUCTURE_BYTES)",
                       SW_MAX_ONNX_STRUCTURE_BYTES);
    }
    return SW_OK;
}

sw_status sw_lower_allocate(onnx_program *program, size_t count, size_t item_bytes, void *out_pointer,
                            sw_error *error) {
    SW_TRY(sw_lower_charge(program, count, item_bytes, error));
    void *items = sw_pool_piece(&program->pool, count, item_bytes);
    memcpy(out_pointer, &items, sizeof items);
    return items != NULL ? SW_OK : sw_fail_memory(error);
}

/* A model has few shapes and many tensors, so a value shares the arrays of a recent one where it can. */
static sw_status keep_shape(onnx_program *program, onnx_value *value, const onnx_extent *extents, sw_error *error) {
    uint32_t rank = value->tensor.rank;
    uint64_t hash = rank;
    for (uint32_t axis = 0; axis < rank; axis++) {
        hash = sw_mix64(hash + (uint64_t)extents[axis].most) + extents[axis].symbol;
    }
    const onnx_value **recent = &program->recent_shapes[hash % ONNX_RECENT_SHAPES];
    if (*recent != NULL && (*recent)->tensor.rank == rank &&
        (rank == 0 || memcmp((*recent)->extents, extents, rank * sizeof *extents) == 0)) {
        value->extents = (*recent)->extents;
        value->tensor.dims = (*recent)->tensor.dims;
        return SW_OK;
    }
    if ((program->shape_axes += rank) > SW_MAX_ONNX_SHAPE_AXES) {
        return sw_fail(error, SW_LIMIT_EXCEEDED,
                       "the model's shapes have more than %u axes in all (SW_MAX_ONNX_SHAPE_AXES)",
                       SW_MAX_ONNX_SHAPE_AXES);
    }
    onnx_extent *kept;
    SW_TRY(sw_lower_allocate(program, rank, sizeof *kept + sizeof(int64_t), &kept, error));
    int64_t *dims = (int64_t *)(kept + rank);
    for (uint32_t axis = 0; axis < rank; axis++) {
        kept[axis] = extents[axis];
        dims[axis] = extents[axis].most;
    }
    value->extents = kept;
    value->tensor.dims = dims;
    *recent = value;
    return SW_OK;
}

sw_status sw_lower_refuse_type(const char *name, onnx_type type, sw_error *error) {
    return sw_fail(error, SW_UNSUPPORTED, "\"%s\" %s", name,
                   type == ONNX_STRING ? "holds strings, which have no fixed size" : "has no known element type");
}

sw_status sw_lower_tensor(onnx_program *program, const char *name, onnx_type type, uint32_t rank, onnx_extent *extents,
                          onnx_value **out_value, sw_error *error) {
    if (sw_onnx_type_bits(type) == 0 &&
        !(type == ONNX_STRING && program->model->classical && program->purpose != FOR_RUNNING)) {
        return sw_lower_refuse_type(name, type, error);
    }
    onnx_value *value;
    SW_TRY(LOWER_NEW(program, value, 1, error));
    bool saturated = false;
    for (uint32_t axis = 0; axis < rank; axis++) {
        if (is_exact(extents[axis])) {
            extents[axis].symbol = 0;
        } else if (extents[axis].symbol == 0) {
            extents[axis].symbol = ++program->symbol_count;
        }
        value->bounded |= extents[axis].symbol != 0;
        saturated |= extents[axis].most == INT64_MAX;
    }
    value->tensor = (onnx_tensor){type, rank};
    SW_TRY(keep_shape(program, value, extents, error));
    value->name = name;
    value->obstacle = value->storage = value;
    value->home = program->invocation;
    value->serial = program->value_count++;
    value->buffer = SW_NONE;
    if (saturated || !sw_onnx_measure(&value->tensor)) {
        return sw_fail(error, SW_CAPACITY_EXCEEDED, "the size of \"%s\", %s %s, overflows 64 bits", name,
                       sw_onnx_type_name(type), DESCRIBE(value));
    }
    *out_value = value;
    return SW_OK;
}

sw_status sw_lower_step(const onnx_expansion *at, uint32_t input_count, uint32_t output_count, onnx_step **out_step) {
    onnx_program *program = at->program;
    if (program->steps.count >= SW_MAX_ONNX_NODES) {
        return sw_fail(at->error, SW_LIMIT_EXCEEDED, "the model expands to more than %u nodes (SW_MAX_ONNX_NODES)",
                       SW_MAX_ONNX_NODES);
    }
    if ((uint64_t)program->value_count + output_count > SW_MAX_ONNX_TENSORS) {
        return sw_fail(at->error, SW_LIMIT_EXCEEDED, "the model expands to more than %u tensors (SW_MAX_ONNX_TENSORS)",
                       SW_MAX_ONNX_TENSORS);
    }
    onnx_step *step;
    size_t operands = (size_t)input_count + output_count;
    SW_TRY(sw_lower_allocate(program, 1, sizeof *step + operands * sizeof(onnx_value *), &step, at->error));
    *step = (onnx_step){.node = at->node,
                        .op = at->node->op,
                        .attributes = at->attributes,
                        .opset = at->node->opset,
                        .inputs = (onnx_value **)(step + 1),
                        .outputs = (onnx_value **)(step + 1) + input_count,
                        .input_count = input_count,
                        .output_count = output_count,
                        .copy_of = SW_NONE,
                        .gate = program->gate,
                        .invocation = program->invocation};
    *out_step = step;
    return SW_PUSH(&program->pool, &program->steps, step) ? SW_OK : sw_fail_memory(at->error);
}

sw_status sw_lower_constant(const onnx_expansion *at, const char *name, onnx_type type, int64_t number,
                            onnx_value **out_value) {
    onnx_step *step;
    SW_TRY(sw_lower_step(at, 0, 1, &step));
    SW_TRY(sw_lower_tensor(at->program, name, type, 0, NULL, step->outputs, at->error));
    onnx_value *value = *out_value = step->outputs[0];
    SW_TRY(sw_lower_allocate(at->program, 1, value->tensor.bytes, &value->tensor.data, at->error));
    sw_onnx_set_int(&value->tensor, 0, number);
    step->folded = value->constant = true;
    value->kind = SW_BUFFER_FOLDED;
    value->producer = step;
    value->obstacle = NULL;
    return SW_OK;
}

sw_status sw_lower_task(const onnx_expansion *at, onnx_value *const *inputs, uint32_t input_count, onnx_type type,
                        uint32_t rank, onnx_extent *extents, onnx_value **out_value) {
    onnx_step *step;
    SW_TRY(sw_lower_step(at, input_count, 1, &step));
    SW_TRY(sw_lower_tensor(at->program, sw_onnx_node_label(at->node), type, rank, extents, step->outputs, at->error));
    for (uint32_t i = 0; i < input_count; i++) {
        step->inputs[i] = inputs[i];
    }
    step->outputs[0]->producer = step;
    *out_value = step->outputs[0];
    return SW_OK;
}

sw_status sw_lower_container(const onnx_expansion *at, onnx_form form, uint64_t item_count, onnx_value **out_value) {
    onnx_program *program = at->program;
    if (item_count > SW_MAX_ONNX_NODES) {
        return sw_fail(at->error, SW_LIMIT_EXCEEDED, "a sequence holds more than %u items (SW_MAX_ONNX_NODES)",
                       SW_MAX_ONNX_NODES);
    }
    if ((program->sequence_items += item_count) > SW_MAX_ONNX_SEQUENCE_ITEMS) {
        return sw_fail(at->error, SW_LIMIT_EXCEEDED,
                       "its sequences hold more than %u items in all (SW_MAX_ONNX_SEQUENCE_ITEMS)",
                       SW_MAX_ONNX_SEQUENCE_ITEMS);
    }
    onnx_value *value;
    SW_TRY(sw_lower_allocate(program, 1, sizeof *value + item_count * sizeof(onnx_value *), &value, at->error));
    *value = (onnx_value){.name = sw_onnx_node_label(at->node),
                          .form = form,
                          .item_count = (uint32_t)item_count,
                          .items = (onnx_value **)(value + 1),
                          .obstacle = value,
                          .storage = value,
                          .serial = program->value_count++};
    *out_value = value;
    return SW_OK;
}

sw_status sw_lower_map(onnx_program *program, const char *name, onnx_type type, onnx_value **out_value,
                       sw_error *error) {
    onnx_value *value;
    SW_TRY(LOWER_NEW(program, value, 1, error));
    *value = (onnx_value){.tensor.type = type,
                          .name = name,
                          .form = ONNX_FORM_MAP,
                          .obstacle = value,
                          .storage = value,
                          .serial = program->value_count++};
    *out_value = value;
    return sw_lower_note(program, false, error, "the map \"%.256s\" has no fixed size, and is not counted", name);
}

int64_t sw_lower_bound(const onnx_program *program, const onnx_node *node) {
    uint64_t bound = INT64_MAX;
    for (uint32_t b = 0; b < program->bindings.bound_count; b++) {
        const sw_dim *given = &program->bindings.bounds[b];
        bound = sw_onnx_node_answers_to(node, given->name) ? SW_MIN(bound, given->value) : bound;
    }
    return (int64_t)bound;
}

sw_status sw_lower_ask(const onnx_program *program, const onnx_node *node, const char *what, const onnx_value *cause,
                       sw_error *error) {
    char why[800] = "";
    const onnx_value *root = cause != NULL ? cause->obstacle : NULL;
    if (root != NULL && root->kind == SW_BUFFER_INPUT && root->stored == NULL) {
        (void)snprintf(why, sizeof why, ", or give the values of input \"%.256s\" with %s", root->name,
                       SPELL(program, "inputs_directory", NULL, "DIR"));
    } else if (root != NULL && root->constant) {
        (void)snprintf(why, sizeof why, " (\"%.256s\", from a %.64s node, is constant but cannot be folded)",
                       root->name, root->producer->node->op_type);
    }
    return sw_fail(error, SW_INVALID_ARGUMENT,
                   "%s depends on data and has no upper bound; give the most it can be with %s%s", what,
                   SPELL(program, "bounds", sw_onnx_node_label(node), "N"), why);
}

onnx_shape_text sw_lower_describe(uint32_t rank, const onnx_extent *extents) {
    onnx_shape_text shape = {"["};
    enum { LONGEST_ENTRY = 32 };
    size_t length = 1;
    uint32_t axis = 0;
    for (; axis < rank && length + LONGEST_ENTRY < sizeof shape.text; axis++) {
        length += (size_t)snprintf(shape.text + length, LONGEST_ENTRY, "%s%s%" PRId64, axis > 0 ? ", " : "",
                                   is_exact(extents[axis]) ? "" : "<=", extents[axis].most);
    }
    (void)snprintf(shape.text + length, sizeof shape.text - length, "%s]", axis < rank ? ", ..." : "");
    return shape;
}

void sw_onnx_blame(const onnx_node *node, sw_error *error) {
    sw_error_prefix(error, "node \"%.300s\" (%.64s%s%.64s, opset %" PRId64 ")", sw_onnx_node_label(node), node->domain,
                    node->domain[0] != '\0' ? "." : "", node->op_type, node->opset);
}
