/* Computes values on demand, so that a constant which no shape depends on costs nothing. */
#include "onnx/evaluate/dispatch.h"
#include "onnx/lower/lower.h"

bool sw_onnx_step_reads(const onnx_step *step, uint32_t input) {
    uint32_t traits = step->op != NULL ? step->op->traits : 0;
    return step->inputs[input] != NULL && !(traits & SHAPE_ONLY) && !(input == 1 && traits & LIKE_SECOND);
}

bool sw_onnx_step_call(sw_pool *pool, const onnx_step *step, onnx_call *out_call) {
    onnx_tensor *tensors;
    if (!SW_NEW(pool, tensors, (size_t)step->input_count + step->output_count)) {
        return false;
    }
    for (uint32_t i = 0; i < step->input_count + step->output_count; i++) {
        const onnx_value *value = onnx_operand(step, i);
        if (value != NULL) {
            tensors[i] = value->tensor;
        }
    }
    *out_call = (onnx_call){
        tensors, tensors + step->input_count, step->input_count, step->output_count, step->attributes, step->opset};
    return true;
}

typedef struct visit {
    onnx_value *value;
    uint32_t next_input;
    uint32_t input_count; /* 0 if its producer's inputs are not needed */
} visit;

static visit begin_visit(const onnx_program *program, const onnx_walk *walk, onnx_value *value) {
    return (visit){value, 0, walk->descend(program, value) ? value->producer->input_count : 0};
}

sw_status sw_lower_walk(onnx_program *program, const onnx_walk *walk, onnx_value *root, sw_error *error) {
    SW_VECTOR(visit) stack = {0};
    sw_status status = SW_OK;
    if (walk->pending(program, root) && !SW_PUSH(&program->pool, &stack, begin_visit(program, walk, root))) {
        status = sw_fail_memory(error);
    }
    while (status == SW_OK && stack.count > 0) {
        visit *top = &stack.items[stack.count - 1];
        const onnx_step *step = top->value->producer;
        if (top->next_input == top->input_count) {
            status = walk->finish(program, top->value, error);
            stack.count--;
            continue;
        }
        uint32_t input = top->next_input++;
        if (sw_onnx_step_reads(step, input) && walk->pending(program, step->inputs[input]) &&
            !SW_PUSH(&program->pool, &stack, begin_visit(program, walk, step->inputs[input]))) {
            status = sw_fail_memory(error);
        }
    }
    sw_pool_free(&program->pool, stack.items);
    return status;
}

static sw_status take_bytes(onnx_program *program, const char *name, uint64_t bytes, void **out_data, sw_error *error) {
    if (bytes > program->bytes_left) {
        return sw_fail(error, SW_LIMIT_EXCEEDED,
                       "a shape depends on the values of \"%s\", whose %" PRIu64
                       " bytes take folding past its limit of %u (SW_MAX_ONNX_FOLDED_BYTES)",
                       name, bytes, SW_MAX_ONNX_FOLDED_BYTES);
    }
    SW_TRY(program->runs ? SW_OK : sw_lower_charge(program, bytes, 1, error));
    program->bytes_left -= bytes;
    *out_data = sw_pool_piece(&program->pool, bytes, 1);
    return *out_data != NULL ? SW_OK : sw_fail_memory(error);
}

sw_status sw_lower_spend(onnx_program *program, const onnx_value *value, uint64_t elements, sw_error *error) {
    if (elements > program->work_left) {
        return sw_fail(error, SW_LIMIT_EXCEEDED,
                       "a shape depends on the values of \"%s\", which take folding past its limit of %u elements "
                       "(SW_MAX_ONNX_FOLDING_WORK)",
                       value->name, SW_MAX_ONNX_FOLDING_WORK);
    }
    program->work_left -= program->work_left != UINT64_MAX ? elements : 0;
    return SW_OK;
}

static sw_status run_step(onnx_program *program, const onnx_value *value, onnx_call *call, sw_error *error) {
    const onnx_step *step = value->producer;
    onnx_tensor *outputs = (onnx_tensor *)call->outputs;
    SW_TRY(sw_lower_spend(program, value, sw_lower_work(step, call), error));
    for (uint32_t i = 0; i < step->output_count; i++) {
        if (step->outputs[i] != NULL) {
            SW_TRY(take_bytes(program, step->outputs[i]->name, outputs[i].bytes, &outputs[i].data, error));
        }
    }
    uint64_t scratch_bytes;
    void *scratch = NULL;
    sw_status status = sw_onnx_rehearse(step->op, call, &scratch_bytes, error);
    if (status == SW_OK) {
        SW_TRY(scratch_bytes > 0 ? take_bytes(program, value->name, scratch_bytes, &scratch, error) : SW_OK);
        status = sw_onnx_evaluate(step->op, call, scratch, error);
    }
    if (status != SW_OK) {
        sw_error_prefix(error, "computing \"%s\" (%s)", value->name, step->op->name);
        return lower_refute(program, status);
    }
    for (uint32_t i = 0; i < step->output_count; i++) {
        if (step->outputs[i] != NULL) {
            step->outputs[i]->tensor.data = outputs[i].data;
        }
    }
    return SW_OK;
}

static sw_status compute_one(onnx_program *program, onnx_value *value, sw_error *error) {
    const onnx_step *step = value->producer;
    if (value->stored != NULL) {
        void *data;
        SW_TRY(take_bytes(program, value->name, value->tensor.bytes, &data, error));
        SW_TRY(sw_onnx_read_stored(value->stored, program->model, data, error));
        value->tensor.data = data;
        return SW_OK;
    }
    if (step->copy_of != SW_NONE && value == step->outputs[0]) {
        value->tensor.data = step->inputs[step->copy_of]->tensor.data;
        return SW_OK;
    }
    onnx_call call;
    if (!sw_onnx_step_call(&program->pool, step, &call)) {
        return sw_fail_memory(error);
    }
    sw_status status = run_step(program, value, &call, error);
    sw_pool_free(&program->pool, (void *)call.inputs);
    return status;
}

static bool lacks_data(const onnx_program *program, const onnx_value *value) {
    (void)program;
    return value->tensor.data == NULL;
}

static bool is_derived(const onnx_program *program, const onnx_value *value) {
    (void)program;
    return value->stored == NULL;
}

sw_status sw_onnx_compute(onnx_program *program, onnx_value *value, sw_error *error) {
    const onnx_value *root = value->obstacle;
    if (root != NULL && root->producer == NULL) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "the values of input \"%s\" are needed; give them with %s",
                       root->name, SPELL(program, "inputs_directory", NULL, "DIR"));
    }
    if (root != NULL) {
        return sw_fail(error, SW_UNSUPPORTED, "the values of \"%s\" are needed, and its %s node cannot be folded",
                       root->name, root->producer->node->op_type);
    }
    static const onnx_walk walk = {lacks_data, is_derived, compute_one};
    return sw_lower_walk(program, &walk, value, error);
}
