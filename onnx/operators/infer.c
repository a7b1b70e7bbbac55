/* Runs an `infer` function, and builds the shapes that it gives. */
#include "onnx/operators/infer.h"

#include <stdarg.h>

static const onnx_extent no_extents[1];
const onnx_value sw_infer_absent = {.tensor.count = 1, .extents = no_extents, .name = ""};

void sw_infer_fail(onnx_infer *in, sw_status status, const char *format, ...) {
    if (in->status != SW_OK) {
        return;
    }
    char cause[SW_ERROR_MESSAGE_BYTES / 4];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    in->status = sw_fail(in->error, status, "%s", cause);
    in->program->refuted = status == SW_INVALID_ARGUMENT;
    for (uint32_t i = 0; in->program->guessed_rank && i < in->step->input_count; i++) {
        in->program->refuted &= !input(in, i)->bounded;
    }
    enum { MOST_SHOWN = 4 };
    for (uint32_t i = 0; in->error != NULL && i < SW_MIN(in->step->input_count, MOST_SHOWN); i++) {
        sw_error_set(in->error, status, "%s%s%s", in->error->message, i == 0 ? "; its inputs are " : ", ",
                     given(in, i) ? DESCRIBE(input(in, i)) : "none");
    }
}

onnx_extent sw_infer_volume(const onnx_value *value, uint32_t first, uint32_t end) {
    onnx_extent volume = exactly(1);
    for (uint32_t axis = first; axis < end; axis++) {
        volume = sw_extent_mul(volume, dim(value, axis));
    }
    return volume;
}

onnx_extent sw_infer_equal(onnx_infer *in, onnx_extent a, onnx_extent b, const char *what) {
    REQUIRE(in, may_equal(a, b), "%s differ: %" PRId64 " and %" PRId64, what, a.most, b.most);
    return is_exact(a) || (!is_exact(b) && a.most <= b.most) ? a : b;
}

onnx_extent sw_infer_broadcast_pair(onnx_infer *in, onnx_extent a, onnx_extent b) {
    bool a_spreads = may_equal(a, exactly(1));
    bool b_spreads = may_equal(b, exactly(1));
    if (is_exactly(a, 1) || is_exactly(b, 1)) {
        return is_exactly(a, 1) ? b : a;
    }
    if (!a_spreads && !b_spreads) {
        return sw_infer_equal(in, a, b, "the lengths of an axis that cannot be broadcast");
    }
    return !a_spreads ? a : !b_spreads ? b : sw_extent_either(a, b);
}

onnx_extent sw_infer_divide(onnx_infer *in, onnx_extent a, int64_t divisor, const char *what) {
    REQUIRE(in, !is_exact(a) || a.most % divisor == 0, "%s (%" PRId64 ") is not a multiple of %" PRId64, what, a.most,
            divisor);
    return sw_extent_floor_div(a, divisor);
}

void sw_infer_push(onnx_infer *in, onnx_extent extent) {
    if (in->rank == SW_MAX_RANK) {
        sw_infer_fail(in, SW_LIMIT_EXCEEDED, "the result has more than %u axes (SW_MAX_RANK)", SW_MAX_RANK);
        return;
    }
    in->dims[in->rank++] = extent;
}

void sw_infer_push_axes(onnx_infer *in, const onnx_value *value, uint32_t first, uint32_t end) {
    for (uint32_t axis = first; axis < SW_MIN(end, rank_of(value)); axis++) {
        sw_infer_push(in, value->extents[axis]);
    }
}

void sw_infer_push_lengths(onnx_infer *in, onnx_list lengths) {
    REQUIRE(in, lengths.given, "it is given no shape");
    for (uint32_t i = 0; i < lengths.count; i++) {
        onnx_extent length = lengths.items[i];
        if (REQUIRE(in, length.most >= 0, "it is given the length %" PRId64, length.most)) {
            length.least = SW_MAX(length.least, 0);
            sw_infer_push(in, length);
        }
    }
}

void sw_infer_set(onnx_infer *in, uint32_t rank, const onnx_extent *extents) {
    in->rank = 0;
    for (uint32_t axis = 0; axis < rank && axis <= SW_MAX_RANK; axis++) {
        sw_infer_push(in, extents[axis]);
    }
}

void sw_infer_broadcast(onnx_infer *in, uint32_t rank, const onnx_extent *extents) {
    uint32_t old = in->rank;
    while (in->rank < rank && in->status == SW_OK) {
        sw_infer_push(in, exactly(1));
    }
    for (uint32_t back = 1; back <= in->rank && in->status == SW_OK; back++) {
        in->dims[in->rank - back] = sw_infer_broadcast_pair(in, back <= old ? in->dims[old - back] : exactly(1),
                                                            back <= rank ? extents[rank - back] : exactly(1));
    }
}

/* The user's bound goes to the axes that have none; if all have one, it tightens them. */
static void apply_bound(onnx_infer *in, uint32_t unbounded) {
    const onnx_node *node = in->step->node;
    int64_t bound = in->bound;
    for (uint32_t axis = 0; axis < in->rank && in->status == SW_OK; axis++) {
        onnx_extent *extent = &in->dims[axis];
        if (is_exact(*extent) || (unbounded > 0 && extent->most != INT64_MAX)) {
            continue;
        }
        if (bound == INT64_MAX && unbounded > 0) {
            char what[sizeof "each of 4294967295 axes of the result"];
            (void)(unbounded > 1 ? snprintf(what, sizeof what, "each of %u axes of the result", unbounded)
                                 : snprintf(what, sizeof what, "axis %u of the result", axis));
            in->status = sw_lower_ask(in->program, node, what, in->unknown, in->error);
        } else if (bound < extent->most &&
                   REQUIRE_VALID(in, bound >= extent->least,
                                 "the bound %" PRId64 " is too low: axis %u of the result is at least %" PRId64, bound,
                                 axis, extent->least)) {
            *extent = between(extent->least, bound);
        }
    }
}

static uint32_t count_unbounded(const onnx_infer *in) {
    uint32_t count = 0;
    for (uint32_t axis = 0; axis < in->rank; axis++) {
        count += !is_exact(in->dims[axis]) && in->dims[axis].most == INT64_MAX;
    }
    return count;
}

void sw_infer_output(onnx_infer *in, uint32_t index, onnx_type type) {
    if (!wanted(in, index)) {
        return;
    }
    uint32_t open = 0;
    for (uint32_t axis = 0; axis < in->rank; axis++) {
        onnx_extent *extent = &in->dims[axis];
        REQUIRE(in, extent->most >= 0, "axis %u of the result has the length %" PRId64, axis, extent->most);
        extent->least = SW_MAX(extent->least, 0);
        open += !is_exact(*extent);
    }
    const onnx_node *node = in->step->node;
    bool own = in->step->op == node->op;
    if (open > 0 && own && in->status == SW_OK && in->bound == INT64_MAX && count_unbounded(in) > 0) {
        in->status = sw_lower_bound_by_sample(in->program, node, index, in->rank, in->dims, in->error);
    }
    if (open > 0) {
        apply_bound(in, count_unbounded(in));
    }
    if (in->program->purpose == FOR_THE_SAMPLE && own && in->status == SW_OK) {
        in->status = sw_lower_record(in->program, node, index, in->rank, in->dims, in->error);
    }
    if (in->status == SW_OK) {
        in->status = sw_lower_tensor(in->program, in->ports[index].name, type, in->rank, in->dims,
                                     &in->step->outputs[index], in->error);
    }
}

static bool same_size(const onnx_value *a, const onnx_value *b) {
    return a->tensor.type == b->tensor.type && a->tensor.count == b->tensor.count;
}

void sw_infer_copy_if_equal(onnx_infer *in, uint32_t index) {
    const onnx_value *result = in->status == SW_OK ? in->step->outputs[0] : NULL;
    const onnx_value *source = input(in, index);
    if (result == NULL || !same_size(result, source)) {
        return;
    }
    /* Equal upper bounds do not make equal sizes. */
    for (uint32_t axis = 0; (result->bounded || source->bounded) && axis < SW_MAX(rank_of(result), rank_of(source));
         axis++) {
        if (!must_equal(dim(result, axis), dim(source, axis))) {
            return;
        }
    }
    in->step->copy_of = index;
}

void sw_infer_same(onnx_infer *in) {
    output_like(in, 0, input(in, 0), type_of(in, 0));
}

/* Errors advise --inputs for an obstacle that is an input, so one that it would not remove comes first. */
static const onnx_value *harder_obstacle(const onnx_value *first, const onnx_value *second) {
    bool yields =
        first == NULL || (first->kind == SW_BUFFER_INPUT && second != NULL && second->kind != SW_BUFFER_INPUT);
    return yields ? second : first;
}

/* Decides whether the step folds, and whether its results can be computed if a shape should need them. */
static void classify(onnx_step *step) {
    const onnx_operator *op = step->op;
    const onnx_value *obstacle = NULL;
    bool open = (op->traits & RANDOM) != 0;
    step->folded = !open;
    for (uint32_t i = 0; i < step->input_count; i++) {
        const onnx_value *value = step->inputs[i];
        if (value != NULL) {
            /* The shape of a bounded tensor is known only once it has been produced. */
            step->folded &= op->traits & SHAPE_ONLY ? !value->bounded : value->constant;
            open |= value->bounded;
            obstacle = sw_onnx_step_reads(step, i) ? harder_obstacle(obstacle, value->obstacle) : obstacle;
        }
    }
    for (uint32_t i = 0; i < step->output_count; i++) {
        open |= step->outputs[i] != NULL && step->outputs[i]->bounded;
    }
    for (uint32_t i = 0; i < step->output_count; i++) {
        onnx_value *value = step->outputs[i];
        if (value != NULL) {
            bool has_source = op->evaluate != NULL || value->stored != NULL || value->tensor.data != NULL ||
                              (i == 0 && step->copy_of != SW_NONE);
            value->producer = step;
            value->constant = step->folded;
            value->kind = step->folded ? SW_BUFFER_FOLDED : SW_BUFFER_TEMP;
            bool never_known = !has_source || value->tensor.type == ONNX_STRING ||
                               (open && (obstacle == NULL || op->run_traits & ONLY_FOLDS));
            value->obstacle = harder_obstacle(obstacle, never_known ? value : NULL);
        }
    }
}

sw_status sw_lower_infer(onnx_program *program, onnx_step *step, const onnx_port *ports, sw_error *error) {
    onnx_infer in;
    memset(&in, 0, offsetof(onnx_infer, dims));
    in.program = program;
    in.step = step;
    in.ports = ports;
    in.opset = step->opset;
    in.error = error;
    /* A step that only helps its node, such as the Concat of a Loop, is not what a bound speaks of. */
    in.bound = step->op == step->node->op ? sw_lower_bound(program, step->node) : INT64_MAX;
    in.scratch = sw_pool_make(&program->pool.allocator);
    if (in.bound != INT64_MAX) {
        sw_lower_heed_bound(program, in.bound);
    }
    step->op->infer(&in);
    program->blind = false;
    sw_pool_release(&in.scratch);
    for (uint32_t i = 0; i < step->output_count; i++) {
        REQUIRE_VALID(&in, !wanted(&in, i) || step->outputs[i] != NULL, "the operator has no output %u", i);
    }
    SW_TRY(in.status);
    if (step->op->traits & VIEW && wanted(&in, 0) && step->outputs[0]->tensor.bytes == step->inputs[0]->tensor.bytes) {
        step->copy_of = 0;
    }
    classify(step);
    if (program->files.count > 0) {
        sw_lower_inherit_reliance(step);
    }
    return SW_OK;
}
