/* What the file says of a node's outputs: never believed over inference, and the last resort without it. */
#include "onnx/lower/lower.h"

/* A model exported at one size and bound at another disagrees at every node. */
enum { MOST_DISAGREEMENTS = 8 };

static onnx_shape_text describe_declared(const onnx_program *program, const onnx_declared *declared) {
    onnx_shape_text shape = {"["};
    for (uint32_t axis = 0; axis < declared->rank; axis++) {
        onnx_declared_dim dim = declared->dims[axis];
        int64_t value = sw_lower_reliable_dim(program, dim);
        size_t used = strlen(shape.text);
        size_t room = sizeof shape.text - 1 - used;
        const char *comma = axis > 0 ? ", " : "";
        (void)(value >= 0 ? snprintf(shape.text + used, room, "%s%" PRId64, comma, value)
                          : snprintf(shape.text + used, room, "%s%s", comma, dim.name != NULL ? dim.name : "?"));
    }
    shape.text[strlen(shape.text)] = ']';
    return shape;
}

sw_status sw_lower_check_declared(onnx_program *program, const onnx_declared *declared, const onnx_value *value,
                                  sw_error *error) {
    if (value->form != ONNX_FORM_TENSOR) {
        return SW_OK;
    }
    bool ranked = declared->has_shape && declared->rank == value->tensor.rank;
    /* onnxruntime-genai's builder declares each Constant as a scalar, though the node itself states its shape. */
    bool is_stated =
        declared->rank == 0 && value->producer != NULL && value->producer->input_count == 0 && value->constant;
    bool agrees = (ranked || !declared->has_shape || is_stated) &&
                  (declared->type == ONNX_UNDEFINED || declared->type == value->tensor.type);
    uint64_t misnamed = 0; /* a bit for each axis */
    for (uint32_t axis = 0; ranked && axis < declared->rank; axis++) {
        onnx_declared_dim dim = declared->dims[axis];
        onnx_extent extent = value->extents[axis];
        int64_t stated = sw_lower_reliable_dim(program, dim);
        uint32_t index = dim.name != NULL ? sw_table_find_name(&program->dim_indices, dim.name) : SW_NONE;
        /* A name that no input has is learnt here, for an unknown operator's outputs, and binds no other tensor. */
        bool learnt = index != SW_NONE && index >= program->input_dim_count;
        if (stated < 0 && dim.name != NULL && is_exact(extent)) {
            SW_TRY(sw_lower_bind_dim(program, dim.name, extent.most, error));
        }
        bool differs = stated >= 0 && !may_equal(exactly(stated), extent);
        misnamed |= (uint64_t)(differs && dim.name != NULL) << axis;
        agrees &= !differs || learnt;
    }
    if (!agrees && program->disagreements++ < MOST_DISAGREEMENTS) {
        SW_TRY(
            sw_lower_note(program, false, error, "\"%s\" is declared as %s %s, but inferred and sized as %s %s%s",
                          declared->name, sw_onnx_type_name(declared->type),
                          declared->has_shape ? describe_declared(program, declared).text : "of any shape",
                          sw_onnx_type_name(value->tensor.type), DESCRIBE(value),
                          program->disagreements == MOST_DISAGREEMENTS ? "; further disagreements are not shown" : ""));
    }
    for (; misnamed != 0; misnamed &= misnamed - 1) {
        SW_TRY(sw_lower_distrust_dim(program, declared->dims[__builtin_ctzll(misnamed)].name, error));
    }
    return SW_OK;
}

static sw_status take_declared(const onnx_expansion *at, const onnx_port *port, int64_t bound, onnx_value **out_value) {
    const onnx_declared *declared = port->declared;
    if (declared == NULL || !declared->has_shape || declared->type == ONNX_UNDEFINED) {
        return sw_fail(at->error, SW_UNSUPPORTED,
                       "the operator is unknown, and no value_info gives the type and shape of its output \"%s\"",
                       port->name);
    }
    onnx_extent extents[SW_MAX_RANK];
    for (uint32_t axis = 0; axis < declared->rank; axis++) {
        int64_t value = sw_lower_reliable_dim(at->program, declared->dims[axis]);
        if (value < 0 && bound == INT64_MAX) {
            return sw_fail(
                at->error, SW_UNSUPPORTED,
                "the operator is unknown, and the value_info of its output \"%s\" leaves axis %u of %s free; "
                "give the most it can be with %s",
                port->name, axis, describe_declared(at->program, declared).text,
                SPELL(at->program, "bounds", sw_onnx_node_label(at->node), "N"));
        }
        extents[axis] = value >= 0 ? exactly(value) : between(0, bound);
    }
    return sw_lower_tensor(at->program, port->name, declared->type, declared->rank, extents, out_value, at->error);
}

sw_status sw_lower_unknown(const onnx_expansion *at) {
    const onnx_node *node = at->node;
    int64_t bound = sw_lower_bound(at->program, node);
    onnx_step *step;
    SW_TRY(sw_lower_step(at, node->input_count, node->output_count, &step));
    /* One with no input is a source of data, not a constant. */
    step->folded = node->input_count > 0;
    for (uint32_t i = 0; i < node->attributes.count; i++) {
        if (node->attributes.items[i].graph != NULL) {
            return sw_fail(at->error, SW_UNSUPPORTED, "the operator is unknown, and runs a subgraph");
        }
    }
    for (uint32_t i = 0; i < node->input_count; i++) {
        const onnx_value *input = step->inputs[i] = at->inputs[i];
        if (input != NULL && input->form != ONNX_FORM_TENSOR) {
            return sw_fail(at->error, SW_UNSUPPORTED, "the operator is unknown, and \"%s\" is no tensor", input->name);
        }
        step->folded &= input == NULL || input->constant;
    }
    for (uint32_t i = 0; i < node->output_count; i++) {
        if (node->outputs[i].slot != SW_NONE) {
            SW_TRY(take_declared(at, &node->outputs[i], bound, &step->outputs[i]));
            step->outputs[i]->producer = step;
            step->outputs[i]->constant = step->folded;
            step->outputs[i]->kind = step->folded ? SW_BUFFER_FOLDED : SW_BUFFER_TEMP;
            sw_lower_adopt(at, i, step->outputs[i], 0);
        }
    }
    return SW_OK;
}
