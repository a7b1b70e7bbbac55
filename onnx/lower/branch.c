/* If. A known condition leaves just its branch, as does another branch that cannot run at these shapes. Otherwise both
 * get a place in the plan, one after the other, so that they share their bytes, and both write the same results. */
#include "onnx/lower/lower.h"

typedef struct branch {
    size_t first;   /* of its steps */
    size_t own_end; /* before the copies of its results */
    size_t end;
    uint32_t first_serial;
    onnx_value **given; /* by its graph */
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
        return SW_OK;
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
    out->first_serial = program->value_count;
    out->first = program->steps.count;
    SW_TRY(LOWER_NEW(program, out->results, at->node->output_count, at->error));
    SW_TRY(LOWER_NEW(program, out->given, at->node->output_count, at->error));
    SW_TRY(sw_lower_graph(program, at->frame, graph, at->error));
    out->own_end = program->steps.count;
    for (uint32_t i = 0; i < at->node->output_count; i++) {
        SW_TRY(sw_lower_result(at, graph, i, &out->given[i]));
        out->results[i] = out->given[i];
        SW_TRY(claim_result(at, &out->results[i], out->first_serial));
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
    if (a->form != ONNX_FORM_TENSOR || b->form != ONNX_FORM_TENSOR) {
        return sw_fail(at->error, SW_UNSUPPORTED, "it gives a sequence or optional, and its condition depends on data");
    }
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
    if (!same_rank) {
        at->program->guessed_rank = true;
        SW_TRY(sw_lower_note(at->program, false, at->error,
                             "the branches of \"%s\" give \"%s\" as %s and as %s; what follows is sized for %s",
                             sw_onnx_node_label(at->node), name, DESCRIBE(a), DESCRIBE(b), DESCRIBE(larger)));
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

static sw_status merge_branches(onnx_expansion *at, const branch both[2], const onnx_step *gate, onnx_step *middle) {
    onnx_step *end;
    order_branches(at->program, both, gate, middle);
    at->program->gate = middle;
    SW_TRY(add_gate(at, at->node->output_count, true, &end));
    for (uint32_t i = 0; i < end->output_count; i++) {
        SW_TRY(merge_results(at, at->node->outputs[i].name, both[0].results[i], both[1].results[i], &end->outputs[i]));
        end->outputs[i]->producer = end;
        end->outputs[i]->obstacle = at->inputs[0]->obstacle != NULL ? at->inputs[0]->obstacle : end->outputs[i];
        sw_lower_adopt(at, i, end->outputs[i], 0);
    }
    return SW_OK;
}

static const char *const branch_names[] = {"then_branch", "else_branch"};

/* A run takes whichever branch its inputs choose, so there none is left out. */
static bool is_dead(const onnx_program *program, sw_status status) {
    return status == SW_INVALID_ARGUMENT && program->refuted && program->purpose != FOR_RUNNING;
}

/* Lowers one branch. If it cannot run at these shapes it leaves nothing behind, and `*out_cause` says why. */
static sw_status try_branch(const onnx_expansion *at, const onnx_graph *graph, branch *out, const char **out_cause) {
    onnx_program *program = at->program;
    onnx_checkpoint start = lower_checkpoint(program);
    size_t weights = program->weights.count;
    sw_error cause;
    onnx_expansion attempt = *at;
    attempt.error = &cause;
    sw_status status = lower_branch(&attempt, graph, out);
    if (!is_dead(program, status)) {
        return status == SW_OK ? SW_OK : sw_fail(at->error, status, "%s", cause.message);
    }
    program->refuted = false;
    lower_undo(program, start);
    while (program->weights.count > weights) {
        program->initializers[program->weights.items[--program->weights.count]->stored->ordinal] = NULL;
    }
    *out_cause = sw_pool_format(&program->pool, "%.700s", cause.message);
    return *out_cause != NULL ? sw_lower_charge(program, strlen(*out_cause), 1, at->error) : sw_fail_memory(at->error);
}

/* Makes the branch what take_branch would have. Lowering it again would double the work with each level of nesting. */
static void keep_only(onnx_expansion *at, const branch *live, size_t gate_index) {
    onnx_program *program = at->program;
    const onnx_step *gate = program->steps.items[gate_index];
    program->steps.count = gate_index;
    for (size_t s = live->first; s < live->own_end; s++) {
        onnx_step *step = program->steps.items[program->steps.count++] = program->steps.items[s];
        step->gate = step->gate == gate ? gate->gate : step->gate;
    }
    for (uint32_t i = 0; i < at->node->output_count; i++) {
        live->results[i]->storage = live->results[i];
        sw_lower_adopt(at, i, live->given[i], live->first_serial);
    }
}

static sw_status take_both(onnx_expansion *at, const onnx_graph *const graphs[2]) {
    onnx_program *program = at->program;
    size_t gate_index = program->steps.count;
    branch both[2] = {0};
    const char *causes[2] = {0};
    onnx_step *gate;
    onnx_step *middle;
    SW_TRY(add_gate(at, 0, false, &gate));
    program->gate = gate;
    SW_TRY(try_branch(at, graphs[0], &both[0], &causes[0]));
    SW_TRY(add_gate(at, 0, true, &middle));
    SW_TRY(try_branch(at, graphs[1], &both[1], &causes[1]));
    if (causes[0] == NULL && causes[1] == NULL) {
        return merge_branches(at, both, gate, middle);
    }
    if (causes[0] != NULL && causes[1] != NULL) {
        return lower_refute(program, sw_fail(at->error, SW_INVALID_ARGUMENT,
                                             "neither branch can run at these shapes; %s: %s; %s: %s", branch_names[0],
                                             causes[0], branch_names[1], causes[1]));
    }
    bool dead = causes[1] != NULL;
    keep_only(at, &both[!dead], gate_index);
    return sw_lower_note(program, false, at->error,
                         "the %s of \"%.256s\" cannot run at these shapes, so only the %s is sized: %s",
                         branch_names[dead], sw_onnx_node_label(at->node), branch_names[!dead], causes[dead]);
}

sw_status sw_expand_if(onnx_expansion *at) {
    const onnx_graph *graphs[2];
    onnx_extent condition;
    SW_TRY(sw_lower_subgraph(at, branch_names[0], 0, at->node->output_count, &graphs[0]));
    SW_TRY(sw_lower_subgraph(at, branch_names[1], 0, at->node->output_count, &graphs[1]));
    SW_TRY(sw_lower_scalar(at->program, at->inputs[0], &condition, at->error));
    if (is_exact(condition)) {
        return take_branch(at, graphs[condition.most == 0]);
    }
    onnx_step *outer = at->program->gate;
    sw_status status = take_both(at, graphs);
    at->program->gate = outer;
    const onnx_value *cause = at->inputs[0]->obstacle;
    if (status == SW_INVALID_ARGUMENT && !is_dead(at->program, status) && cause != NULL &&
        cause->kind == SW_BUFFER_INPUT) {
        sw_error_prefix(at->error, "both branches are sized unless %s gives \"%.256s\"",
                        SPELL(at->program, "inputs_directory", NULL, NULL), cause->name);
    }
    return status;
}
