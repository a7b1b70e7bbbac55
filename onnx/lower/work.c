/* What evaluating a step costs, from its shapes alone, so that folding can refuse it before it starts. A visit is worth
 * up to about 25 ns: the slowest inputs that were measured reach the limit on folding in under a second. */
#include "onnx/evaluate/evaluate.h"
#include "onnx/lower/lower.h"
#include "onnx/saturating.h"

/* So many multiply-adds of a tight loop take as long as one visit. */
enum { TAPS_PER_VISIT = 8 };

/* A kernel may walk the other axes of an empty tensor all the same. */
static uint64_t places_in(const onnx_tensor *tensor) {
    uint64_t places = 1;
    for (uint32_t axis = 0; axis < tensor->rank; axis++) {
        places *= (uint64_t)SW_MAX(tensor->dims[axis], 1);
    }
    return places;
}

/* Padding lets a pool's window be larger than its input. Finding a tap takes a few divisions for each axis. */
static uint64_t window_work(const onnx_call *call) {
    enum { TAP_WORK = 4 };
    uint32_t count;
    const int64_t *sides = sw_onnx_ints(call->attributes, "kernel_shape", &count);
    uint64_t taps = (uint64_t)TAP_WORK * count;
    for (uint32_t i = 0; i < SW_MIN(count, SW_MAX_RANK); i++) {
        taps = product_of(taps, (uint64_t)sides[i]);
    }
    return taps;
}

/* For each element visited. */
static uint64_t contraction_work(const onnx_call *call) {
    uint64_t work = SW_MAX(window_work(call), 1);
    for (uint32_t i = 0; i < call->input_count; i++) {
        work = SW_MAX(work, places_in(&call->inputs[i]));
    }
    return work;
}

/* Each element of the result blends a few neighbours along every axis, and all that it covers of one that shrinks. The
 * loop along the last axis is tight. */
static uint64_t resizing_work(const onnx_call *call) {
    const char *mode = sw_onnx_text(call->attributes, "mode", "nearest");
    const onnx_tensor *from = call->inputs;
    int64_t taps = strcmp(mode, "cubic") == 0 ? 4 : 2;
    uint64_t rows = 1;
    uint64_t blended = strcmp(mode, "nearest") != 0;
    for (uint32_t axis = 0; axis < from->rank; axis++) {
        bool last = axis + 1 == from->rank;
        uint64_t along = product_of((uint64_t)SW_MAX(from->dims[axis], call->outputs->dims[axis]),
                                    (uint64_t)SW_MIN(from->dims[axis], taps));
        blended = product_of(blended, last ? 1 + along / TAPS_PER_VISIT : along);
        rows *= last ? 1 : (uint64_t)call->outputs->dims[axis];
    }
    return sum_of(blended, product_of(rows, from->rank / 2));
}

/* Each coordinate of the grid gives a few taps, and each element of the result blends every combination of them. */
static uint64_t sampling_work(const onnx_call *call) {
    const char *mode = sw_onnx_text(call->attributes, "mode", "linear");
    uint64_t taps = strstr(mode, "cubic") != NULL ? 4 : strcmp(mode, "nearest") == 0 ? 1 : 2;
    uint64_t blended = (uint64_t)call->outputs->count;
    for (uint32_t axis = 2; axis < call->inputs->rank; axis++) {
        blended = product_of(blended, taps);
    }
    return sum_of(product_of(places_in(&call->inputs[1]), taps), blended / TAPS_PER_VISIT);
}

/* Each neighbour of a channel is one tight loop over its plane, which takes a few taps' time to start. */
static uint64_t neighbouring_channels_work(const onnx_call *call) {
    enum { STARTING_TAPS = 2 };
    const onnx_tensor *x = call->inputs;
    uint64_t size = (uint64_t)SW_MIN(sw_onnx_int(call->attributes, "size", 1), x->dims[1]);
    uint64_t taps = sum_of(places_in(x), product_of((uint64_t)(x->dims[0] * x->dims[1]), STARTING_TAPS));
    return product_of(taps, size) / TAPS_PER_VISIT;
}

/* Any element may sink through a heap of the k best, and each of those does twice more. */
static uint64_t selection_work(const onnx_call *call) {
    int64_t axis = sw_onnx_int(call->attributes, "axis", -1);
    uint64_t levels = 0;
    for (int64_t k = call->outputs->dims[axis < 0 ? axis + call->outputs->rank : axis]; k > 1; k /= 2) {
        levels++;
    }
    return product_of(sum_of(places_in(call->inputs), 2 * (uint64_t)call->outputs->count), levels);
}

/* Kernels that do more than a few steps for each element, in a way that CONTRACTS would overstate or miss. */
static const struct {
    onnx_evaluate *evaluate;
    uint64_t (*more_work)(const onnx_call *call);
} costly_kernels[] = {
    {sw_evaluate_einsum, sw_onnx_einsum_terms},    {sw_evaluate_grid_sample, sampling_work},
    {sw_evaluate_lrn, neighbouring_channels_work}, {sw_evaluate_resize, resizing_work},
    {sw_evaluate_top_k, selection_work},
};

static uint64_t visits(const onnx_step *step, const onnx_call *call) {
    uint32_t traits = step->op->traits;
    onnx_rule rule = (onnx_rule)(traits & RULE_MASK);
    uint64_t written = 0;
    for (uint32_t i = 0; i < call->output_count; i++) {
        written = sum_of(written, (uint64_t)call->outputs[i].count);
    }
    uint64_t work = sum_of(written, (uint64_t)call->input_count + call->output_count);
    if (written == 0) {
        return work;
    }
    /* Picking a few elements out of many visits only those. */
    for (uint32_t i = rule == RULE_MOVES_FIRST; i < call->input_count; i++) {
        work = sum_of(work, sw_onnx_step_reads(step, i) ? places_in(&call->inputs[i]) : 0);
    }
    for (size_t i = 0; i < SW_COUNT_OF(costly_kernels) && step->outputs[0] != NULL; i++) {
        if (costly_kernels[i].evaluate == step->op->evaluate) {
            return sum_of(work, costly_kernels[i].more_work(call));
        }
    }
    if (traits & CONTRACTS) {
        return product_of(work, contraction_work(call));
    }
    if (traits & VARIADIC && rule != RULE_MOVES_ALL) {
        /* Each input after the first is broadcast over the whole result. */
        return SW_MAX(work, product_of(written, call->input_count - 1));
    }
    return work;
}

uint64_t sw_lower_work(const onnx_step *step, const onnx_call *call) {
    /* Finding an element takes a step for each axis. */
    enum { AXES_PER_VISIT = 8 };
    uint32_t rank = call->input_count > 0 ? call->inputs->rank : 0;
    return product_of(visits(step, call), 1 + rank / AXES_PER_VISIT);
}
