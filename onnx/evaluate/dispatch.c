#include "onnx/evaluate/dispatch.h"

#include "onnx/evaluate/support/support.h"

enum { PIECE_ALIGNMENT = 16, MOST_WIDENED_TENSORS = 24 };

void *sw_onnx_take(const onnx_call *call, int64_t rows, int64_t columns, size_t item_bytes) {
    onnx_workspace *workspace = call->workspace;
    uint64_t start = workspace->used;
    uint64_t bytes;
    if (!sw_checked_mul((uint64_t)rows, (uint64_t)columns, &bytes) || !sw_checked_mul(bytes, item_bytes, &bytes) ||
        !sw_checked_align(bytes, PIECE_ALIGNMENT, &bytes) || !sw_checked_add(start, bytes, &workspace->used)) {
        workspace->used = UINT64_MAX;
    }
    return workspace->base != NULL ? workspace->base + start : NULL;
}

uint32_t sw_onnx_run_types(const onnx_operator *op) {
    if (op->run_traits & ONLY_FOLDS) {
        return 0;
    }
    return op->run_types | (onnx_type_in(ONNX_FLOAT, op->run_types) ? ONNX_HALVES : 0);
}

static sw_status evaluate_as_given(const onnx_operator *op, const onnx_call *call, sw_error *error) {
    if (!(op->run_traits & REHEARSES)) {
        return rehearsing(call) ? require_types(call, op->run_types, error) : op->evaluate(call, error);
    }
    SW_TRY(require_type(call->inputs, op->run_types, error));
    return op->evaluate(call, error);
}

static bool needs_widening(const onnx_operator *op, const onnx_call *call) {
    uint32_t widened = sw_onnx_run_types(op) & ~op->run_types;
    for (uint32_t i = 0; widened != 0 && i < tensor_count(call); i++) {
        if (onnx_type_in(tensor_of(call, i)->type, widened)) {
            return tensor_count(call) <= MOST_WIDENED_TENSORS;
        }
    }
    return false;
}

static sw_status evaluate_widened(const onnx_operator *op, const onnx_call *call, sw_error *error) {
    onnx_tensor wide[MOST_WIDENED_TENSORS];
    for (uint32_t i = 0; i < tensor_count(call); i++) {
        const onnx_tensor *given = tensor_of(call, i);
        wide[i] = *given;
        if (onnx_type_in(given->type, ONNX_HALVES)) {
            wide[i].type = ONNX_FLOAT;
            wide[i].bytes *= 2;
            wide[i].data = sw_onnx_take(call, 1, given->count, sizeof(float));
            if (i < call->input_count && !rehearsing(call)) {
                sw_onnx_convert(given, &wide[i]);
            }
        }
    }
    onnx_call widened = *call;
    widened.inputs = wide;
    widened.outputs = wide + call->input_count;
    SW_TRY(evaluate_as_given(op, &widened, error));
    for (uint32_t i = 0; i < call->output_count && !rehearsing(call); i++) {
        if (onnx_type_in(call->outputs[i].type, ONNX_HALVES)) {
            sw_onnx_convert(&widened.outputs[i], &call->outputs[i]);
        }
    }
    return SW_OK;
}

static sw_status dispatch(const onnx_operator *op, onnx_call call, onnx_workspace *workspace, sw_error *error) {
    bool empty = true;
    for (uint32_t i = 0; i < call.output_count; i++) {
        empty &= call.outputs[i].count == 0;
    }
    if (empty) {
        return SW_OK;
    }
    if (op->evaluate == NULL) {
        return sw_fail(error, SW_UNSUPPORTED, "it has no kernel");
    }
    if (call.outputs->type == ONNX_UNDEFINED && !(op->run_traits & ANY_OUTPUTS)) {
        return sw_fail(error, SW_UNSUPPORTED, "it cannot be computed with its first output left out");
    }
    call.workspace = workspace;
    return needs_widening(op, &call) ? evaluate_widened(op, &call, error) : evaluate_as_given(op, &call, error);
}

sw_status sw_onnx_rehearse(const onnx_operator *op, const onnx_call *call, uint64_t *out_scratch_bytes,
                           sw_error *error) {
    onnx_workspace workspace = {.rehearsal = true};
    SW_TRY(dispatch(op, *call, &workspace, error));
    if (workspace.used > INT64_MAX) {
        return sw_fail(error, SW_CAPACITY_EXCEEDED, "the size of its workspace overflows");
    }
    *out_scratch_bytes = workspace.used > 0 ? workspace.used + PIECE_ALIGNMENT : 0;
    return SW_OK;
}

sw_status sw_onnx_evaluate(const onnx_operator *op, const onnx_call *call, void *scratch, sw_error *error) {
    /* Pieces of no bytes need an address too. */
    _Alignas(PIECE_ALIGNMENT) char nothing[1];
    onnx_workspace workspace = {scratch != NULL ? (char *)scratch + -(uintptr_t)scratch % PIECE_ALIGNMENT : nothing};
    return dispatch(op, *call, &workspace, error);
}
