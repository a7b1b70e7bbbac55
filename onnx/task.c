/* A step as a task: its inputs that are given, then its outputs that are wanted. One that is to run also has
 * its scratch and its blob. */
#include "onnx/evaluate/dispatch.h"
#include "onnx/program.h"
#include "onnx/run/blob.h"
#include "slotwise/builder.h"

enum { SOURCE_BITS = 64, OVERWRITE_BITS = 32 };

/* With equal counts an input is not broadcast, so each of its elements lies where the result's does. */
static bool lines_up(const onnx_value *input, const onnx_value *output) {
    if (input->tensor.count != output->tensor.count ||
        sw_onnx_type_bits(input->tensor.type) != sw_onnx_type_bits(output->tensor.type)) {
        return false;
    }
    bool same = input->tensor.rank == output->tensor.rank;
    for (uint32_t axis = 0; same && axis < input->tensor.rank; axis++) {
        same = must_equal(input->extents[axis], output->extents[axis]);
    }
    return same || (!input->bounded && !output->bounded);
}

static bool may_share(const onnx_step *step, uint32_t input) {
    if (step->op == NULL || step->output_count == 0 || step->outputs[0] == NULL) {
        return false;
    }
    /* Both branches of an If write its result, so that buffer cannot take the place of either one's input. */
    if (step->outputs[0]->storage != step->outputs[0]) {
        return false;
    }
    if (step->copy_of != SW_NONE) {
        return input == step->copy_of;
    }
    return input < OVERWRITE_BITS && (step->op->overwrites >> input & 1) != 0 &&
           lines_up(step->inputs[input], step->outputs[0]);
}

bool sw_onnx_step_only_copies(const onnx_step *step) {
    bool only = step->copy_of != SW_NONE;
    for (uint32_t i = 1; i < step->output_count; i++) {
        only &= step->outputs[i] == NULL;
    }
    return only;
}

bool sw_onnx_encode_step(sw_pool *pool, const onnx_step *step, onnx_blob *out_blob) {
    if (sw_onnx_step_only_copies(step)) {
        uint32_t argument = 0;
        for (uint32_t i = 0; i < step->copy_of; i++) {
            argument += step->inputs[i] != NULL;
        }
        return sw_onnx_encode_call(pool, NULL, argument, 0, out_blob);
    }
    onnx_call call = {0};
    uint64_t workspace_bytes;
    bool encoded = sw_onnx_step_call(pool, step, &call) &&
                   sw_onnx_rehearse(step->op, &call, &workspace_bytes, NULL) == SW_OK &&
                   sw_onnx_encode_call(pool, &call, SW_NONE, workspace_bytes, out_blob);
    sw_pool_free(pool, (void *)call.inputs);
    return encoded;
}

static bool add_run_args(sw_pool *pool, const onnx_step *step, sw_arg *args, uint32_t *count) {
    onnx_blob blob;
    if (!sw_onnx_encode_step(pool, step, &blob)) {
        return false;
    }
    if (blob.scratch_bytes > 0) {
        args[(*count)++] = (sw_arg){SW_ARG_SCRATCH, .bytes = blob.scratch_bytes};
    }
    args[(*count)++] = (sw_arg){SW_ARG_BLOB, .bytes = blob.bytes, .value.blob = blob.data};
    return true;
}

bool sw_onnx_fill_task(sw_pool *pool, const onnx_step *step, const uint32_t *buffers, bool runs, sw_task *task) {
    sw_arg *args = sw_pool_piece(pool, (size_t)step->input_count + step->output_count + (runs ? 2 : 0), sizeof *args);
    const onnx_node *node = step->node;
    task->kernel = step->op != NULL
                       ? step->op->name
                       : sw_pool_format(pool, "%s%s%s", node->domain, *node->domain ? "." : "", node->op_type);
    if (args == NULL || task->kernel == NULL) {
        return false;
    }
    uint32_t count = 0;
    uint64_t sources = 0;
    for (uint32_t i = 0; i < step->input_count; i++) {
        if (step->inputs[i] != NULL) {
            sources |= count < SOURCE_BITS && may_share(step, i) ? (uint64_t)1 << count : 0;
            args[count++] = sw_arg_range(SW_ARG_IN, buffers[i], 0, step->inputs[i]->tensor.bytes);
        }
    }
    uint32_t first_output = count;
    for (uint32_t i = 0; i < step->output_count; i++) {
        if (step->outputs[i] != NULL) {
            args[count++] = sw_arg_range(step->updates ? SW_ARG_INOUT : SW_ARG_OUT, buffers[step->input_count + i], 0,
                                         step->outputs[i]->tensor.bytes);
        }
    }
    if (sources != 0) {
        args[first_output].sharing = step->copy_of != SW_NONE ? SW_SHARING_VIEW : SW_SHARING_OVERWRITE;
        args[first_output].value.sources = sources;
    }
    task->undeclared_workspace = runs ? 0 : sw_onnx_undeclared_workspace(step);
    task->args = args;
    task->arg_count = count;
    return !runs || add_run_args(pool, step, args, &task->arg_count);
}
