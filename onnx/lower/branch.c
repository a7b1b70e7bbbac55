/* If. A known condition leaves just its branch. Otherwise both get a place in the plan, one after the other, so that
 * they share their bytes, and both write the same results. */
#include "onnx/lower/lower.h"

typedef struct branch {
    size_t first; /* of its steps */
    size_t end;
    onnx_value **results;
    uint64_t bytes;
} branch;

static sw_status take_branch(onnx_expansion *at, const onnx_graph *graph) {
    uint32_t first_serial = at->program->value_count;
    SW_TRY(sw_lower_graph(at->program, at->frame, graph, at->error));
    for (uint32_t i = 0; i < at->node->output_count; i++) {
        onnx_value *result;
        SW_TRY(sw_lower_result(at, graph, i, &result));
        sw_lower_adopt(at, i, result, first_serial);
    }
    return SW_OK;
}

/* A result that no task of the branch writes for this output alone is copied by one. */
static sw_status claim_result(onnx_expansion *at, onnx_value **result, uint32_t first_serial) {
    onnx_value *value = *result;
    if (value->form != ONNX_FORM_TENSOR) {
        return sw_fail(at->error, SW_UNSUPPORTED, "it gives a sequence or optional, and its condition depends on data");
    }
    if (value->serial < first_serial || value->kind != SW_BUFFER_TEMP || value->storage != value) {
        SW_TRY(sw_lower_task(at, &value, 1, value->tensor.type, value->tensor.rank, (onnx_extent *)value->extents,
                             result));
    }
    (*result)->storage = NULL;
    return SW_OK;
}

static sw_status lower_branch(onnx_expansion *at, const onnx_graph *graph, branch *out) {
    onnx_program *program = at->program;
    uint32_t first_serial = program->value_count;
    out->first = program->steps.count;
    SW_TRY(LOWER_NEW(program, out->results, at->node->output_count, at->error));
    SW_TRY(sw_lower_graph(program, at->frame, graph, at->error));
    for (uint32_t i = 0; i < at->node->output_count; i++) {
        SW_TRY(sw_lower_result(at, graph, i, &out->results[i]));
        SW_TRY(claim_result(at, &out->results[i], first_serial));
    }
    out->end = program->steps.count;
    for (size_t s = out->first; s < out->end; s++) {
        const onnx_step *step = program->steps.items[s];
        for (uint32_t i = 0; !step->folded && i < step->output_count; i++) {
            uint64_t bytes = step->outputs[i] != NULL ? step->outputs[i]->tensor.bytes : 0;
            out->bytes = sw_checked_add(out->bytes, bytes, &out->bytes) ? out->bytes : UINT64_MAX;
        }
    }
    return SW_OK;
}

static sw_status merge_results(onnx_expansion *at, const char *name, onnx_value *a, onnx_value *b,
                               onnx_value **out_value) {
    if (a->tensor.type != b->tensor.type) {
        return sw_fail(at->error, SW_INVALID_ARGUMENT, "its branches give \"%s\" as %s and as %s", name,
                       sw_onnx_type_name(a->tensor.type), sw_onnx_type_name(b->tensor.type));
    }
    bool same_rank = a->tensor.rank == b->tensor.rank;
    bool tie = a->tensor.count == b->tensor.count;
    const onnx_value *larger = (tie ? a->tensor.rank >= b->tensor.rank : a->tensor.count > b->tensor.count) ? a : b;
    onnx_extent extents[SW_MAX_RANK];
    for (uint32_t axis = 0; axis < larger->tensor.rank; axis++) {
        extents[axis] =
            same_rank ? sw_extent_either(a->extents[axis], b->extents[axis]) : between(0, larger->extents[axis].most);
    }
    if (!same_rank && at->error != NULL) {
        sw_warn(&at->program->model->warnings,
                "the branches of \"%s\" give \"%s\" as %s and as %s; what follows is sized for %s",
                sw_onnx_node_label(at->node), name, DESCRIBE(a), DESCRIBE(b), DESCRIBE(larger));
    }
    SW_TRY(sw_lower_tensor(at->program, name, a->tensor.type, larger->tensor.rank, extents, out_value, at->error));
    a->storage = b->storage = *out_value;
    return SW_OK;
}

static void reverse(onnx_step **steps, size_t first, size_t end) {
    for (; first + 1 < end; first++, end--) {
        onnx_step *swapped = steps[first];
        steps[first] = steps[end - 1];
        steps[end - 1] = swapped;
    }
}

/* The results stay live through the second branch, so the larger one goes first. */
static void order_branches(onnx_program *program, const branch both[2], const onnx_step *gate, onnx_step *middle) {
    onnx_step **steps = program->steps.items;
    bool swap = both[1].bytes > both[0].bytes;
    for (size_t s = both[!swap].first; s < both[!swap].end; s++) {
        steps[s]->gate = steps[s]->gate == gate ? middle : steps[s]->gate;
    }
    if (swap) {
        reverse(steps, both[0].first, both[0].end);
        reverse(steps, both[1].first, both[1].end);
        reverse(steps, both[0].first, both[1].end);
    }
}

static sw_status add_gate(onnx_expansion *at, uint32_t output_count, bool closes, onnx_step **out_step) {
    SW_TRY(sw_lower_step(at, 1, output_count, out_step));
    (*out_step)->inputs[0] = at->inputs[0];
    (*out_step)->closes = closes;
    return SW_OK;
}

static sw_status take_both(onnx_expansion *at, const onnx_graph *const graphs[2]) {
    onnx_program *program = at->program;
    branch both[2] = {0};
    onnx_step *gate;
    onnx_step *middle;
    onnx_step *end;
    SW_TRY(add_gate(at, 0, false, &gate));
    program->gate = gate;
    SW_TRY(lower_branch(at, graphs[0], &both[0]));
    SW_TRY(add_gate(at, 0, true, &middle));
    SW_TRY(lower_branch(at, graphs[1], &both[1]));
    order_branches(program, both, gate, middle);
    program->gate = middle;
    SW_TRY(add_gate(at, at->node->output_count, true, &end));
    for (uint32_t i = 0; i < end->output_count; i++) {
        SW_TRY(merge_results(at, at->node->outputs[i].name, both[0].results[i], both[1].results[i], &end->outputs[i]));
        end->outputs[i]->producer = end;
        end->outputs[i]->obstacle = at->inputs[0]->obstacle != NULL ? at->inputs[0]->obstacle : end->outputs[i];
        sw_lower_adopt(at, i, end->outputs[i], 0);
    }
    return SW_OK;
}

sw_status sw_expand_if(onnx_expansion *at) {
    const onnx_graph *graphs[2];
    onnx_extent condition;
    SW_TRY(sw_lower_subgraph(at, "then_branch", 0, at->node->output_count, &graphs[0]));
    SW_TRY(sw_lower_subgraph(at, "else_branch", 0, at->node->output_count, &graphs[1]));
    SW_TRY(sw_lower_scalar(at->program, at->inputs[0], &condition, at->error));
    if (is_exact(condition)) {
        return take_branch(at, graphs[condition.most == 0]);
    }
    onnx_step *outer = at->program->gate;
    sw_status status = take_both(at, graphs);
    at->program->gate = outer;
    const onnx_value *cause = at->inputs[0]->obstacle;
    if (status == SW_INVALID_ARGUMENT && cause != NULL && cause->kind == SW_BUFFER_INPUT) {
        sw_error_prefix(at->error, "both branches are sized unless %s gives \"%.256s\"",
                        SPELL(at->program, "inputs_directory", NULL, NULL), cause->name);
    }
    return status;
}
