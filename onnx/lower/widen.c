/* Folding a step that widens a weight, such as its DequantizeLinear, would keep the wide copy for good. So that step,
 * and the folds that follow from it, become tasks just before their first reader. Shapes have been settled by then. */
#include "onnx/lower/lower.h"
#include "onnx/saturating.h"

/* Below these a task's own bytes and time outweigh the saving. */
enum { LEAST_CONVERTED_ELEMENTS = 256, LEAST_REPEATED_BYTES = 16 << 10 };
/* A fold that leaves at most this share of a weight is worth keeping, whatever its type. */
enum { SUMMARY_SHARE = 8 };

/* What is known of a value that was there before this pass. */
typedef struct trace {
    uint64_t narrow_bytes; /* of the constants that a wide value is made from; 0 for any other value */
    uint32_t narrow_bits;
    bool from_file;     /* a stored tensor, or folded from a large one */
    bool stays_folded;  /* a loop reads it on every trip */
    onnx_value *latest; /* the temp that stands for a wide value, once a task has read it */
} trace;

typedef struct pending_step {
    onnx_step *step;
    uint32_t next_input;
} pending_step;

typedef struct widener {
    onnx_program *program;
    sw_error *error;
    trace *traces; /* by serial */
    uint32_t trace_count;
    SW_VECTOR(pending_step) stack;
} widener;

static trace *trace_of(const widener *pass, const onnx_value *value) {
    return &pass->traces[value->serial];
}

static bool is_wide(const widener *pass, const onnx_value *value) {
    return value != NULL && value->serial < pass->trace_count && trace_of(pass, value)->narrow_bytes > 0;
}

static uint32_t bits_of(const onnx_value *value) {
    return sw_onnx_type_bits(value->tensor.type);
}

static bool can_be_task(const widener *pass, const onnx_step *step) {
    bool can = step->op != NULL && step->op->expand == NULL && !(step->op->run_traits & ONLY_FOLDS) &&
               step->outputs[0] != NULL;
    for (uint32_t i = 0; can && i < step->output_count; i++) {
        const onnx_value *value = step->outputs[i];
        can = value == NULL || (value->kind == SW_BUFFER_FOLDED && value->storage == value && !value->bounded &&
                                !trace_of(pass, value)->stays_folded);
    }
    return can;
}

/* Fills in the traces of a folded step's outputs. Answers whether they are wide. */
static bool trace_step(const widener *pass, const onnx_step *step) {
    const onnx_value *weight = NULL; /* the largest input from the file */
    uint64_t narrow_bytes = 0;
    uint32_t narrow_bits = 0;
    for (uint32_t i = 0; i < step->input_count; i++) {
        const onnx_value *input = step->inputs[i];
        if (input == NULL || !sw_onnx_step_reads(step, i)) {
            continue;
        }
        const trace *from = trace_of(pass, input);
        narrow_bytes = sum_of(narrow_bytes, from->narrow_bytes > 0 ? from->narrow_bytes : input->tensor.bytes);
        narrow_bits = SW_MAX(narrow_bits, from->narrow_bits);
        if ((from->from_file || input->stored != NULL) && input->tensor.count >= LEAST_CONVERTED_ELEMENTS &&
            (weight == NULL || input->tensor.count > weight->tensor.count)) {
            weight = input;
        }
    }
    if (weight == NULL) {
        return false;
    }
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < step->output_count; i++) {
        bytes = sum_of(bytes, step->outputs[i] != NULL ? step->outputs[i]->tensor.bytes : 0);
    }
    bool wide = can_be_task(pass, step);
    if (wide && narrow_bits > 0) {
        wide = bytes > (bits_of(step->outputs[0]) > narrow_bits ? narrow_bytes / SUMMARY_SHARE : narrow_bytes);
    } else if (wide) {
        narrow_bits = bits_of(weight);
        wide = bytes > narrow_bytes &&
               (bits_of(step->outputs[0]) > narrow_bits || weight->tensor.bytes >= LEAST_REPEATED_BYTES);
    }
    for (uint32_t i = 0; i < step->output_count; i++) {
        if (step->outputs[i] != NULL) {
            *trace_of(pass, step->outputs[i]) = (trace){wide ? narrow_bytes : 0, wide ? narrow_bits : 0, true};
        }
    }
    return wide;
}

static bool trace_steps(const widener *pass) {
    const onnx_program *program = pass->program;
    for (size_t s = 0; s < program->steps.count; s++) {
        const onnx_step *step = program->steps.items[s];
        bool loops = step->op != NULL && (step->op->expand == sw_expand_loop || step->op->expand == sw_expand_scan);
        for (uint32_t i = 0; loops && i < step->input_count; i++) {
            if (step->inputs[i] != NULL) {
                trace_of(pass, step->inputs[i])->stays_folded = true;
            }
        }
    }
    bool any = false;
    for (size_t s = 0; s < program->steps.count; s++) {
        any |= program->steps.items[s]->folded && trace_step(pass, program->steps.items[s]);
    }
    return any;
}

static onnx_invocation *common_call(onnx_invocation *a, onnx_invocation *b) {
    while (a != b && a != NULL && b != NULL) {
        if (a->depth >= b->depth) {
            a = a->parent;
        } else {
            b = b->parent;
        }
    }
    return a == b ? a : NULL;
}

/* A branch or a loop body widens for itself, since another's task may not have run, or its result may be gone. */
static bool is_at_hand(const widener *pass, const onnx_value *wide, const onnx_step *reader) {
    const onnx_value *latest = trace_of(pass, wide)->latest;
    return latest != NULL && latest->producer->gate == reader->gate;
}

static void read_temps(const widener *pass, onnx_step *reader) {
    for (uint32_t i = 0; i < reader->input_count; i++) {
        if (is_wide(pass, reader->inputs[i])) {
            onnx_value *temp = reader->inputs[i] = trace_of(pass, reader->inputs[i])->latest;
            temp->home = common_call(temp->home, reader->invocation);
        }
    }
}

/* Appends a task that does what the folded step does. The folded value stays, for constants that are made from it. */
static sw_status add_task(const widener *pass, const onnx_step *folded, const onnx_step *reader) {
    onnx_program *program = pass->program;
    onnx_expansion at = {
        .program = program, .node = folded->node, .attributes = folded->attributes, .error = pass->error};
    onnx_step *task;
    SW_TRY(sw_lower_step(&at, folded->input_count, folded->output_count, &task));
    task->op = folded->op;
    task->opset = folded->opset;
    task->copy_of = folded->copy_of;
    task->gate = reader->gate;
    task->invocation = reader->invocation;
    task->postponed = true;
    memcpy(task->inputs, folded->inputs, folded->input_count * sizeof *task->inputs);
    read_temps(pass, task);
    for (uint32_t i = 0; i < folded->output_count; i++) {
        onnx_value *wide = folded->outputs[i];
        if (wide == NULL) {
            continue;
        }
        SW_TRY(sw_lower_tensor(program, wide->name, wide->tensor.type, wide->tensor.rank, (onnx_extent *)wide->extents,
                               &task->outputs[i], pass->error));
        onnx_value *temp = trace_of(pass, wide)->latest = task->outputs[i];
        temp->producer = task;
        temp->home = reader->invocation;
        temp->pinned = wide->pinned && !wide->superseded;
        wide->superseded = true;
    }
    return SW_OK;
}

/* Appends the tasks that the reader needs, each after those that it needs itself. */
static sw_status add_tasks_for(widener *pass, onnx_step *reader) {
    sw_pool *pool = &pass->program->pool;
    if (!SW_PUSH(pool, &pass->stack, (pending_step){reader})) {
        return sw_fail_memory(pass->error);
    }
    while (pass->stack.count > 0) {
        pending_step *top = &pass->stack.items[pass->stack.count - 1];
        if (top->next_input == top->step->input_count) {
            SW_TRY(--pass->stack.count > 0 ? add_task(pass, top->step, reader) : SW_OK);
            continue;
        }
        const onnx_value *input = top->step->inputs[top->next_input++];
        if (is_wide(pass, input) && !is_at_hand(pass, input, reader) &&
            !SW_PUSH(pool, &pass->stack, (pending_step){input->producer})) {
            return sw_fail_memory(pass->error);
        }
    }
    read_temps(pass, reader);
    return SW_OK;
}

sw_status sw_lower_postpone_widening(onnx_program *program, sw_error *error) {
    widener pass = {program, error, .trace_count = program->value_count};
    if (!SW_NEW(&program->pool, pass.traces, pass.trace_count)) {
        return sw_fail_memory(error);
    }
    if (trace_steps(&pass)) {
        onnx_step **steps = program->steps.items;
        size_t count = program->steps.count;
        memset(&program->steps, 0, sizeof program->steps);
        for (size_t s = 0; s < count; s++) {
            SW_TRY(steps[s]->folded ? SW_OK : add_tasks_for(&pass, steps[s]));
            if (!SW_PUSH(&program->pool, &program->steps, steps[s])) {
                return sw_fail_memory(error);
            }
        }
        sw_pool_free(&program->pool, steps);
    }
    sw_pool_free(&program->pool, pass.traces);
    return SW_OK;
}
