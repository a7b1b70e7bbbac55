/* Lists what happens to a model's tensors, in the order in which TFLite Micro works out their lifetimes. A called
 * subgraph is followed once for each call. One trip stands for all of a loop's, since nothing passes from one to the
 * next but through the calling operator's outputs, and those live until it returns. */
#include "formats/tflite/model.h"
#include "slotwise/limits.h"

typedef struct walk {
    sw_pool *pool;
    sw_tflite_model *model;
    int32_t time;
    uint64_t operator_count;
    uint64_t operand_count;
    sw_error *error;
} walk;

/* The runtime sizes a tensor after its kernel has prepared, which may have changed its shape. Older kernels give a
 * shape to any output that has none. */
static void note_writer(sw_tflite_tensor *tensor, const sw_tflite_operator *op) {
    if (op != NULL && op->code == TFL_VAR_HANDLE && tensor->role == SW_TFLITE_ACTIVATION) {
        tensor->bytes = 0; /* the kernel keeps the handle itself */
    } else if (op != NULL) {
        tensor->left_to_runtime |=
            tensor->rank == 0 || sw_tflite_sets_own_shape(op->code) || sw_tflite_is_opaque(op->code);
    }
}

static sw_status add_step(walk *state, sw_tflite_step step) {
    sw_tflite_tensor *tensors = state->model->tensors.items;
    state->operand_count += step.reads.count + step.writes.count;
    state->operator_count += step.kind == SW_TFLITE_RUN;
    if (state->operator_count > SW_MAX_TFLITE_OPERATORS || state->operand_count > SW_MAX_TFLITE_OPERANDS) {
        return sw_fail(state->error, SW_LIMIT_EXCEEDED,
                       "with its calls followed, the model passes the limit of %u operators or %u operands",
                       SW_MAX_TFLITE_OPERATORS, SW_MAX_TFLITE_OPERANDS);
    }
    for (uint32_t i = 0; i < step.reads.count; i++) {
        uint32_t t = step.reads.items[i];
        if (t != SW_NONE) {
            tensors[t].read_first |= !tensors[t].used;
            tensors[t].used = true;
        }
    }
    for (uint32_t i = 0; i < step.writes.count; i++) {
        uint32_t t = step.writes.items[i];
        if (t != SW_NONE) {
            tensors[t].used = true;
            note_writer(&tensors[t], step.op);
        }
    }
    step.time = state->time;
    return SW_PUSH(state->pool, &state->model->steps, step) ? SW_OK : sw_fail_memory(state->error);
}

static sw_status follow(walk *state, uint32_t index, uint32_t depth) {
    if (depth > SW_MAX_CALL_DEPTH) {
        return sw_fail(state->error, SW_LIMIT_EXCEEDED,
                       "subgraph %" PRIu32 " calls itself, or lies more than %u calls deep", index, SW_MAX_CALL_DEPTH);
    }
    sw_tflite_subgraph *subgraph = &state->model->subgraphs[index];
    subgraph->runs = true;
    SW_TRY(add_step(state, (sw_tflite_step){SW_TFLITE_ENTER, index, .writes = subgraph->inputs}));
    for (uint32_t i = 0; i < subgraph->operator_tables.count; i++) {
        const sw_tflite_operator *op = &subgraph->operators[i];
        state->time++;
        SW_TRY(add_step(state, (sw_tflite_step){SW_TFLITE_RUN, index, op, op->inputs, op->outputs}));
        for (size_t call = 0; call < SW_COUNT_OF(op->callees) && op->callees[call] != SW_NONE; call++) {
            state->time++;
            SW_TRY(follow(state, op->callees[call], depth + 1));
        }
        if (op->callees[0] != SW_NONE) {
            SW_TRY(add_step(state, (sw_tflite_step){SW_TFLITE_RETURN, index, op, op->inputs, op->outputs}));
        }
    }
    return add_step(state, (sw_tflite_step){SW_TFLITE_LEAVE, index, .reads = subgraph->outputs});
}

sw_status sw_tflite_schedule(sw_pool *pool, sw_tflite_model *model, sw_error *error) {
    SW_TRY(follow(&(walk){pool, model, .error = error}, 0, 0));
    for (uint32_t s = 0; s < model->subgraph_count; s++) {
        const sw_tflite_subgraph *subgraph = &model->subgraphs[s];
        for (uint32_t i = 0; i < subgraph->tensor_count; i++) {
            sw_tflite_tensor *tensor = &model->tensors.items[subgraph->first_tensor + i];
            /* The firmware, or a custom operator, may run a subgraph that nothing here calls. */
            tensor->left_to_runtime |= !subgraph->runs;
            /* The runtime gives a variable memory only if the plan has no offset at its number within its subgraph. */
            model->tensors.items[i].left_to_runtime |= tensor->role == SW_TFLITE_VARIABLE;
        }
    }
    return SW_OK;
}
