/* What evaluating a step costs, from its shapes alone, so that folding can refuse it before it starts. */
#include "onnx/evaluate/evaluate.h"
#include "onnx/lower/lower.h"

static uint64_t sum_of(uint64_t a, uint64_t b) {
    return sw_checked_add(a, b, &a) ? a : UINT64_MAX;
}

static uint64_t product_of(uint64_t a, uint64_t b) {
    return sw_checked_mul(a, b, &a) ? a : UINT64_MAX;
}

/* A kernel may walk the other axes of an empty tensor all the same. */
static uint64_t places_in(const onnx_value *value) {
    uint64_t places = 1;
    for (uint32_t axis = 0; axis < value->tensor.rank; axis++) {
        places *= (uint64_t)SW_MAX(value->tensor.dims[axis], 1);
    }
    return places;
}

/* Padding lets a pool's window be larger than its input. Finding a tap takes a few divisions for each axis. */
static uint64_t window_work(const onnx_step *step) {
    enum { TAP_WORK = 4 };
    uint32_t count;
    const int64_t *sides = sw_onnx_ints(step->attributes, "kernel_shape", &count);
    uint64_t taps = (uint64_t)TAP_WORK * count;
    for (uint32_t i = 0; i < SW_MIN(count, SW_MAX_RANK); i++) {
        taps = product_of(taps, (uint64_t)sides[i]);
    }
    return taps;
}

/* For each element visited: the largest input, or of many operands all but one. */
static uint64_t contraction_work(const onnx_step *step) {
    uint64_t largest = 1;
    uint64_t all = 1;
    for (uint32_t i = 0; i < step->input_count; i++) {
        uint64_t places = step->inputs[i] != NULL ? places_in(step->inputs[i]) : 1;
        all = product_of(all, SW_MIN(places, largest));
        largest = SW_MAX(largest, places);
    }
    bool many = step->op->traits & VARIADIC && step->input_count > 2;
    return SW_MAX(many ? SW_MAX(all, largest) : largest, window_work(step));
}

/* Each element of the result blends a few neighbours along every axis, and all that it covers of one that shrinks. */
static uint64_t blending_work(const onnx_step *step) {
    const char *mode = sw_onnx_text(step->attributes, "mode", "nearest");
    if (strcmp(mode, "nearest") == 0 || step->outputs[0] == NULL) {
        return 0;
    }
    int64_t taps = strcmp(mode, "cubic") == 0 ? 4 : 2;
    const onnx_tensor *from = &step->inputs[0]->tensor;
    uint64_t work = 1;
    for (uint32_t axis = 0; axis < from->rank; axis++) {
        work = product_of(work, (uint64_t)SW_MAX(from->dims[axis], step->outputs[0]->tensor.dims[axis]));
        work = product_of(work, (uint64_t)SW_MIN(from->dims[axis], taps));
    }
    return work;
}

static uint64_t visits(const onnx_step *step) {
    uint32_t traits = step->op->traits;
    onnx_rule rule = (onnx_rule)(traits & RULE_MASK);
    uint64_t written = 0;
    for (uint32_t i = 0; i < step->output_count; i++) {
        written = sum_of(written, step->outputs[i] != NULL ? (uint64_t)step->outputs[i]->tensor.count : 0);
    }
    uint64_t work = sum_of(written, (uint64_t)step->input_count + step->output_count);
    if (written == 0) {
        return work;
    }
    /* Picking a few elements out of many visits only those. */
    for (uint32_t i = rule == RULE_MOVES_FIRST; i < step->input_count; i++) {
        work = sum_of(work, sw_onnx_step_reads(step, i) ? places_in(step->inputs[i]) : 0);
    }
    if (traits & CONTRACTS) {
        return product_of(work, contraction_work(step));
    }
    if (traits & VARIADIC && rule != RULE_MOVES_ALL) {
        /* Every input is broadcast over the whole result. */
        return SW_MAX(work, product_of(written, step->input_count));
    }
    return traits & BLENDS ? sum_of(work, blending_work(step)) : work;
}

/* How many plain visits one of this step's is worth. With these weights the slowest kernels that were measured reach
 * the limit on folding in under a second. */
static uint64_t visit_weight(const onnx_step *step) {
    enum { COSTLY_WEIGHT = 16, HALF_WEIGHT = 3, AXES_PER_WEIGHT = 8 };
    const onnx_value *first = step->input_count > 0 ? step->inputs[0] : NULL;
    uint64_t weight = step->op->traits & COSTLY ? COSTLY_WEIGHT : 1;
    if (first == NULL) {
        return weight;
    }
    weight *= onnx_type_in(first->tensor.type, ONNX_HALVES) ? HALF_WEIGHT : 1;
    return weight * (1 + first->tensor.rank / AXES_PER_WEIGHT);
}

uint64_t sw_lower_work(const onnx_step *step) {
    return product_of(visits(step), visit_weight(step));
}
