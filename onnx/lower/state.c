/* A state's next value is written straight into its buffer if nothing reads the old one afterwards. Otherwise it is a
 * temp, which a task of its own copies there after the last such reader. */
#include "onnx/lower/state.h"

#include "base/sort.h"

/* Steps are counted from 1, so that 0 is before them all. */
typedef struct uses {
    uint32_t first_write;
    uint32_t last_write;
    uint32_t last_read;
} uses;

typedef struct placing {
    onnx_program *program;
    sw_error *error;
    uses *uses;                 /* by the serial of a value that holds itself */
    onnx_value **states;        /* by serial: the state whose next value that is */
    uint32_t old_steps;         /* those from before this pass */
    SW_VECTOR(sw_keyed) copies; /* the step that each follows, and its own index */
} placing;

static void note_uses(const placing *pass) {
    for (uint32_t s = 1; s <= pass->old_steps; s++) {
        const onnx_step *step = pass->program->steps.items[s - 1];
        for (uint32_t i = 0; !step->folded && i < step->input_count + step->output_count; i++) {
            if (onnx_operand(step, i) == NULL) {
                continue;
            }
            uses *of = &pass->uses[onnx_holder(onnx_operand(step, i))->serial];
            if (i < step->input_count) {
                of->last_read = s;
            } else {
                of->first_write = of->first_write != 0 ? of->first_write : s;
                of->last_write = s;
            }
        }
    }
}

static const onnx_invocation *outermost_call(const onnx_step *step) {
    const onnx_invocation *call = step->invocation;
    while (call != NULL && call->parent != NULL) {
        call = call->parent;
    }
    return call;
}

/* The first place from there on that lies within no call, branch or loop. */
static uint32_t next_open_place(const placing *pass, uint32_t after) {
    onnx_step *const *steps = pass->program->steps.items;
    for (; after > 0 && after < pass->old_steps; after++) {
        const onnx_step *next = steps[after];
        bool same_call = next->invocation != NULL && outermost_call(next) == outermost_call(steps[after - 1]);
        if (!same_call && next->gate == NULL && !next->closes) {
            break;
        }
    }
    return after;
}

/* A task after step `after` that gives the last entries of `value`, as many as `state` has. */
static sw_status add_copy(placing *pass, const onnx_value *state, onnx_value *value, uint32_t after,
                          onnx_value **out_copy) {
    onnx_program *program = pass->program;
    const char *name = sw_pool_format(&program->pool, "%.256s#keep", value->name);
    sw_keyed place = {next_open_place(pass, after), program->steps.count};
    if (name == NULL || !SW_PUSH(&program->pool, &pass->copies, place)) {
        return sw_fail_memory(pass->error);
    }
    int64_t axis = sw_lower_longer_axis(state, value);
    if (axis == ONNX_SAME_SHAPE) {
        return sw_lower_copy(program, name, "Identity", (onnx_attributes){0}, value, out_copy, pass->error);
    }
    int64_t end = value->tensor.dims[axis];
    int64_t start = end - state->tensor.dims[axis];
    onnx_attribute range[] = {{"axes", ONNX_ATTRIBUTE_INTS, 1, &axis, sizeof axis},
                              {"starts", ONNX_ATTRIBUTE_INTS, 1, &start, sizeof start},
                              {"ends", ONNX_ATTRIBUTE_INTS, 1, &end, sizeof end}};
    return sw_lower_copy(program, name, "Slice", (onnx_attributes){range, SW_COUNT_OF(range)}, value, out_copy,
                         pass->error);
}

static uint32_t count_reads(const onnx_step *step, const onnx_value *state) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < step->input_count; i++) {
        count += step->inputs[i] != NULL && onnx_holder(step->inputs[i]) == state;
    }
    return count;
}

/* Whether the value's task may write it over what the state holds. */
static bool may_replace(const placing *pass, const onnx_value *state, const onnx_value *value) {
    const uses *made = &pass->uses[value->serial];
    uint32_t last_read = pass->uses[state->serial].last_read;
    const onnx_step *step = value->producer;
    const onnx_value *owner = pass->states[value->serial];
    if ((owner != NULL && owner != state) || value->kind != SW_BUFFER_TEMP || value->storage != value ||
        made->first_write != made->last_write || step->gate != NULL || step->closes ||
        sw_lower_longer_axis(state, value) != ONNX_SAME_SHAPE) {
        return false;
    }
    uint32_t input = sw_lower_updated_input(value);
    if (input != SW_NONE && onnx_holder(step->inputs[input]) == state) {
        return step->copy_of == input || (last_read == made->last_write && count_reads(step, state) == 1);
    }
    return last_read < made->last_write;
}

static void keep_in(const placing *pass, onnx_value *state, onnx_value *value) {
    uses *of = &pass->uses[state->serial];
    of->last_read = SW_MAX(of->last_read, pass->uses[value->serial].last_read);
    value->storage = state;
}

/* Follows the updates and copies that lead from the state to its next value, for as long as they can work in place. */
static sw_status update_in_place(const placing *pass, onnx_state_pair pair) {
    sw_pool *pool = &pass->program->pool;
    onnx_values chain = {0};
    onnx_value *value = pair.output;
    for (uint32_t input; (input = sw_lower_updated_input(value)) != SW_NONE; value = value->producer->inputs[input]) {
        if (!SW_PUSH(pool, &chain, value)) {
            return sw_fail_memory(pass->error);
        }
    }
    while (value == pair.input && chain.count > 0 && may_replace(pass, pair.input, chain.items[chain.count - 1])) {
        keep_in(pass, pair.input, chain.items[--chain.count]);
    }
    sw_pool_free(pool, chain.items);
    return SW_OK;
}

static sw_status store_next_value(placing *pass, onnx_state_pair pair) {
    onnx_value *state = pair.input;
    onnx_value *next = pair.output;
    SW_TRY(update_in_place(pass, pair));
    if (onnx_holder(next) != state && may_replace(pass, state, next)) {
        keep_in(pass, state, next);
    }
    if (onnx_holder(next) == state) {
        return SW_OK;
    }
    onnx_value *stored;
    uint32_t after = SW_MAX(pass->uses[next->serial].last_write, pass->uses[state->serial].last_read);
    SW_TRY(add_copy(pass, state, next, after, &stored));
    stored->storage = state;
    return SW_OK;
}

static sw_status move_copies_into_place(placing *pass) {
    onnx_program *program = pass->program;
    onnx_step **steps = sw_pool_copy(&program->pool, program->steps.items, program->steps.count * sizeof *steps);
    if (steps == NULL || !sw_sort(&program->pool, pass->copies.items, pass->copies.count)) {
        return sw_fail_memory(pass->error);
    }
    const sw_keyed *copy = pass->copies.items;
    for (size_t to = 0, passed = 0; to < program->steps.count; to++) {
        bool is_due = to - passed < pass->copies.count && copy[to - passed].key == passed;
        program->steps.items[to] = is_due ? steps[copy[to - passed].value] : steps[passed++];
    }
    return SW_OK;
}

/* The caller now finds each pair's output in its state. */
static void redirect_outputs(const placing *pass, const onnx_state_pairs *pairs) {
    onnx_program *program = pass->program;
    onnx_value **states = pass->states;
    for (const onnx_state_pair *pair = pairs->items; pair < pairs->items + pairs->count; pair++) {
        pair->input->kind = SW_BUFFER_STATE;
        states[pair->output->serial] = pair->input;
        if (pair->output->producer != NULL) {
            pair->output->kind = pair->output->constant ? SW_BUFFER_FOLDED : SW_BUFFER_TEMP;
        }
    }
    for (size_t i = 0; i < program->outputs.count; i++) {
        onnx_value *state = states[program->outputs.items[i]->serial];
        program->outputs.items[i] = state != NULL ? state : program->outputs.items[i];
    }
}

sw_status sw_lower_state(onnx_program *program, sw_error *error) {
    onnx_state_pairs pairs = {0};
    SW_TRY(sw_lower_pair_state(program, &pairs, error));
    if (pairs.count == 0) {
        return SW_OK;
    }
    placing pass = {program, error, .old_steps = (uint32_t)program->steps.count};
    SW_TRY(LOWER_NEW(program, pass.uses, program->value_count, error));
    SW_TRY(LOWER_NEW(program, pass.states, program->value_count, error));
    note_uses(&pass);
    redirect_outputs(&pass, &pairs);
    for (size_t i = 0; i < pairs.count; i++) {
        SW_TRY(store_next_value(&pass, pairs.items[i]));
    }
    return pass.copies.count > 0 ? move_copies_into_place(&pass) : SW_OK;
}
