/* Bounds on the elements of a value that cannot be computed. They carry an upper bound from the shape of one tensor,
 * through the arithmetic that exporters write, to the shape of the next. An element of a real type has a bound only
 * while it is a whole number. */
#include "onnx/evaluate/dispatch.h"
#include "onnx/lower/lower.h"

/* Shape arithmetic works on a handful of elements; anything longer is data. */
enum { MOST_ESTIMATED = 4 * SW_MAX_RANK };

static onnx_rule rule_of(const onnx_program *program, const onnx_value *value) {
    const onnx_step *step = value->producer;
    if (lower_knows(program, value) || step == NULL || step->op == NULL || value->tensor.count > MOST_ESTIMATED) {
        return RULE_NONE;
    }
    onnx_rule rule = (onnx_rule)(step->op->traits & RULE_MASK);
    for (uint32_t i = 0; i < step->input_count; i++) {
        const onnx_value *input = step->inputs[i];
        if (sw_onnx_step_reads(step, i) && (input->bounded || input->tensor.count > MOST_ESTIMATED ||
                                            !onnx_type_in(input->tensor.type, ONNX_NUMBERS))) {
            return RULE_NONE;
        }
    }
    return rule;
}

/* Runs the operator itself on the elements' positions, and looks up where each came from. */
static sw_status trace_move(const onnx_program *program, sw_pool *scratch, const onnx_value *value, bool all,
                            onnx_extent *out, sw_error *error) {
    const onnx_step *step = value->producer;
    onnx_call call;
    if (!sw_onnx_step_call(scratch, step, &call)) {
        return sw_fail_memory(error);
    }
    const int64_t *moved = NULL;
    for (uint32_t i = 0; i < step->input_count + step->output_count; i++) {
        onnx_tensor *tensor = (onnx_tensor *)&call.inputs[i];
        bool output = i >= step->input_count;
        if (tensor->type == ONNX_UNDEFINED || (!output && i > 0 && !all)) {
            continue;
        }
        int64_t *positions = sw_pool_piece(scratch, (size_t)tensor->count, sizeof *positions);
        if (positions == NULL) {
            return sw_fail_memory(error);
        }
        for (int64_t k = 0; k < tensor->count; k++) {
            positions[k] = (int64_t)i * MOST_ESTIMATED + k;
        }
        *tensor = (onnx_tensor){
            ONNX_INT64, tensor->rank, tensor->dims, tensor->count, (uint64_t)tensor->count * sizeof *positions,
            positions};
        moved = output && step->outputs[i - step->input_count] == value ? positions : moved;
    }
    SW_TRY(sw_onnx_evaluate(step->op, &call, NULL, error));
    for (int64_t k = 0; moved != NULL && k < value->tensor.count; k++) {
        out[k] = lower_estimate_of(program, step->inputs[moved[k] / MOST_ESTIMATED])[moved[k] % MOST_ESTIMATED];
    }
    return SW_OK;
}

static sw_status estimate_move(onnx_program *program, const onnx_value *value, bool all, onnx_extent *out,
                               sw_error *error) {
    const onnx_step *step = value->producer;
    for (uint32_t i = 0; i < step->input_count + step->output_count; i++) {
        const onnx_value *other = onnx_operand(step, i);
        bool steers = i > 0 && i < step->input_count && !all;
        if (other != NULL && (steers ? !lower_knows(program, other) : other->bounded)) {
            return SW_OK;
        }
    }
    sw_pool scratch = sw_pool_make(&program->pool.allocator);
    sw_status status = trace_move(program, &scratch, value, all, out, error);
    sw_pool_release(&scratch);
    return status;
}

static onnx_extent combine(onnx_rule rule, onnx_extent a, onnx_extent b, bool whole) {
    switch (rule) {
    case RULE_ADD:
        return sw_extent_add(a, b);
    case RULE_SUB:
        return sw_extent_sub(a, b);
    case RULE_MUL:
        return sw_extent_mul(a, b);
    case RULE_MIN:
        return whole ? sw_extent_min(a, b) : ONNX_ANY_INTEGER;
    case RULE_MAX:
        return whole ? sw_extent_max(a, b) : ONNX_ANY_INTEGER;
    case RULE_EQUAL:
        return between(must_equal(a, b), may_equal(a, b));
    default:
        return whole && a.least >= 0 && is_exact(b) && b.most > 0 ? sw_extent_floor_div(a, b.most) : ONNX_ANY_INTEGER;
    }
}

/* Only a single element is broadcast, which is all that shape arithmetic does. */
static onnx_extent element(const onnx_program *program, const onnx_value *input, const onnx_value *result,
                           int64_t index) {
    bool single = input->tensor.count == 1;
    return single || input->tensor.count == result->tensor.count ? lower_estimate_of(program, input)[single ? 0 : index]
                                                                 : ONNX_ANY_INTEGER;
}

static onnx_extent product(const onnx_extent *factors, int64_t count) {
    onnx_extent result = exactly(1);
    for (int64_t i = 0; i < count; i++) {
        result = sw_extent_mul(result, factors[i]);
    }
    return result;
}

static onnx_extent estimate_element(const onnx_program *program, const onnx_value *value, onnx_rule rule,
                                    int64_t index) {
    const onnx_step *step = value->producer;
    const onnx_value *first = step->inputs[0];
    uint32_t start;
    uint32_t end;
    switch (rule) {
    case RULE_SHAPE:
        sw_onnx_shape_axes(step->attributes, first->tensor.rank, &start, &end);
        return first->extents[start + index];
    case RULE_SIZE:
        return product(first->extents, first->tensor.rank);
    case RULE_PRODUCT:
        return value->tensor.count == 1 ? product(lower_estimate_of(program, first), first->tensor.count)
                                        : ONNX_ANY_INTEGER;
    default:
        break;
    }
    onnx_extent result = element(program, first, value, index);
    if (rule == RULE_WHERE) {
        onnx_extent yes = element(program, step->inputs[1], value, index);
        onnx_extent no = element(program, step->inputs[2], value, index);
        return !is_exact(result) ? sw_extent_either(yes, no) : result.most != 0 ? yes : no;
    }
    for (uint32_t i = 1; rule != RULE_CAST && i < step->input_count; i++) {
        onnx_extent next = step->inputs[i] != NULL ? element(program, step->inputs[i], value, index) : ONNX_ANY_INTEGER;
        result = combine(rule, result, next, onnx_type_in(first->tensor.type, ONNX_INTEGERS));
    }
    return result;
}

/* An interval that the type cannot hold exactly says nothing. */
static onnx_extent within_type(onnx_extent extent, onnx_type type) {
    if (type == ONNX_BOOL) {
        return between(!may_equal(extent, exactly(0)), !is_exactly(extent, 0));
    }
    uint32_t bits = sw_onnx_type_bits(type);
    uint32_t digits = type == ONNX_DOUBLE              ? 53
                      : type == ONNX_FLOAT             ? 24
                      : onnx_type_in(type, ONNX_REALS) ? 8
                                                       : bits - 1;
    int64_t most = INT64_MAX >> (63 - digits);
    int64_t least = onnx_type_in(type, ONNX_UNSIGNED) ? 0 : -most - 1;
    return extent.least >= least && extent.most <= most ? extent : ONNX_ANY_INTEGER;
}

static sw_status estimate_one(onnx_program *program, onnx_value *value, sw_error *error) {
    int64_t count = value->tensor.count;
    bool known = lower_knows(program, value);
    program->withheld |= !known && value->reliance != RELIES_ON_NOTHING;
    onnx_rule rule = rule_of(program, value);
    if (rule != RULE_NONE) {
        uint64_t operands = (uint64_t)value->producer->input_count + value->producer->output_count;
        SW_TRY(sw_lower_spend(program, value, operands * (rule > RULE_MOVES_ALL ? (uint64_t)count : 1), error));
    }
    onnx_extent *out;
    SW_TRY(LOWER_NEW(program, out, (size_t)count, error));
    SW_TRY(known ? sw_lower_compute_known(program, value, &known, error) : SW_OK);
    for (int64_t k = 0; k < count; k++) {
        out[k] = ONNX_ANY_INTEGER;
        if (known) {
            int64_t whole = sw_onnx_get_int(&value->tensor, k);
            bool real = onnx_type_in(value->tensor.type, ONNX_REALS);
            out[k] = !real || (double)whole == sw_onnx_get_real(&value->tensor, k) ? exactly(whole) : out[k];
        } else if (rule > RULE_MOVES_ALL) {
            out[k] = estimate_element(program, value, rule, k);
        }
    }
    if (rule != RULE_NONE && value->producer->copy_of != SW_NONE) {
        memcpy(out, lower_estimate_of(program, value->producer->inputs[value->producer->copy_of]),
               (size_t)count * sizeof *out);
    } else if (rule == RULE_MOVES_FIRST || rule == RULE_MOVES_ALL) {
        SW_TRY(estimate_move(program, value, rule == RULE_MOVES_ALL, out, error));
    }
    for (int64_t k = 0; !known && k < count; k++) {
        out[k] = within_type(out[k], value->tensor.type);
        if (out[k].symbol == 0 && !is_exact(out[k]) && out[k].most != INT64_MAX) {
            out[k].symbol = ++program->symbol_count;
        }
    }
    *(program->blind && value->reliance != RELIES_ON_NOTHING ? &value->blind_estimate : &value->estimate) = out;
    return SW_OK;
}

static bool lacks_estimate(const onnx_program *program, const onnx_value *value) {
    return lower_estimate_of(program, value) == NULL;
}

static bool has_rule(const onnx_program *program, const onnx_value *value) {
    return rule_of(program, value) != RULE_NONE;
}

sw_status sw_lower_estimate(onnx_program *program, onnx_value *value, sw_error *error) {
    static const onnx_walk walk = {lacks_estimate, has_rule, estimate_one};
    return sw_lower_walk(program, &walk, value, error);
}

sw_status sw_lower_scalar(onnx_program *program, onnx_value *value, onnx_extent *out_extent, sw_error *error) {
    if (value->form != ONNX_FORM_TENSOR || value->tensor.count < 1 || (value->tensor.count > 1 && !value->bounded) ||
        !onnx_type_in(value->tensor.type, ONNX_NUMBERS)) {
        program->refuted = value->form == ONNX_FORM_TENSOR && value->tensor.count != 1;
        return sw_fail(error, SW_INVALID_ARGUMENT, "\"%s\" must hold one number, and is %s %s", value->name,
                       sw_onnx_type_name(value->tensor.type), DESCRIBE(value));
    }
    SW_TRY(value->bounded ? SW_OK : sw_lower_estimate(program, value, error));
    *out_extent = value->bounded ? ONNX_ANY_INTEGER : lower_estimate_of(program, value)[0];
    return SW_OK;
}
