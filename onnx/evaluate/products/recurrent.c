/* RNN, GRU and LSTM. The inputs' share of the gates is one product for all steps; the state's is one for each step. */
#include "onnx/evaluate/products/blas.h"
#include "onnx/evaluate/support/maths.h"

enum { X, W, R, BIAS, LENGTHS, INITIAL_STATES, PEEPHOLES = 7, MOST_ACTIVATIONS = 3 };

static const struct {
    const char *name;
    onnx_evaluate *evaluate;
    uint32_t parameters; /* alpha, and then beta */
} activation_table[] = {
    {"Sigmoid", sw_evaluate_sigmoid},
    {"Tanh", sw_evaluate_tanh},
    {"Relu", sw_evaluate_relu},
    {"Softsign", sw_evaluate_softsign},
    {"Softplus", sw_evaluate_softplus},
    {"LeakyRelu", sw_evaluate_leaky_relu, 1},
    {"ThresholdedRelu", sw_evaluate_thresholded_relu, 1},
    {"Elu", sw_evaluate_elu, 1},
    {"HardSigmoid", sw_evaluate_hard_sigmoid, 2},
};

typedef struct activation {
    onnx_evaluate *evaluate;
    onnx_attribute parameters[2];
    uint32_t parameter_count;
} activation;

/* One direction of a layer. */
typedef struct layer {
    const onnx_call *call;
    int64_t steps;
    int64_t batch;
    int64_t hidden;
    int64_t width; /* of all gates */
    int64_t directions;
    int64_t direction;
    bool batch_first;
    float clip;
    activation activations[2][MOST_ACTIVATIONS];
    float *from_input; /* [steps and batch, in the input's order][width] */
    float *from_state; /* [batch][width] */
    float *states[2];  /* [batch][hidden] each */
} layer;

/* Advances one sequence by a step. `gates` holds the input's share, and may be overwritten. */
typedef void cell_function(const layer *at, float *gates, float *from_state, float *h, float *c);

typedef struct cell {
    uint32_t most_inputs;
    uint32_t activation_count;
    const char *default_activations; /* as an attribute holds them */
    cell_function *advance;
} cell;

static sw_status read_activations(layer *at, const cell *kind, sw_error *error) {
    static const char *const names[][2] = {{"activation_alpha", "alpha"}, {"activation_beta", "beta"}};
    const onnx_attribute *listed = sw_onnx_attribute(at->call->attributes, "activations");
    uint32_t count = (uint32_t)at->directions * kind->activation_count;
    if (listed != NULL && (listed->kind != ONNX_ATTRIBUTE_TEXTS || listed->count < count)) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "it needs %u activations", count);
    }
    const char *name = listed != NULL ? listed->data : NULL;
    uint32_t used[2] = {0};
    for (uint32_t i = 0; i < count; i++, name += strlen(name) + 1) {
        name = listed == NULL && i % kind->activation_count == 0 ? kind->default_activations : name;
        size_t row = 0;
        while (strcasecmp(name, activation_table[row].name) != 0) {
            if (++row == SW_COUNT_OF(activation_table)) {
                return sw_fail(error, SW_UNSUPPORTED, "it cannot be computed with the activation \"%.64s\"", name);
            }
        }
        activation *chosen = &at->activations[i / kind->activation_count][i % kind->activation_count];
        chosen->evaluate = activation_table[row].evaluate;
        for (uint32_t p = 0; p < SW_MIN(activation_table[row].parameters, 2); p++) {
            const onnx_attribute *values = sw_onnx_attribute(at->call->attributes, names[p][0]);
            if (values != NULL && values->kind == ONNX_ATTRIBUTE_FLOATS && used[p] < values->count) {
                chosen->parameters[chosen->parameter_count++] =
                    (onnx_attribute){names[p][1], ONNX_ATTRIBUTE_FLOATS, 1, (const float *)values->data + used[p]++};
            }
        }
    }
    return SW_OK;
}

static void activate(const layer *at, int which, float *values, bool clipped) {
    const activation *chosen = &at->activations[at->direction][which];
    for (int64_t i = 0; clipped && at->clip < INFINITY && i < at->hidden; i++) {
        values[i] = clamped(values[i], -at->clip, at->clip);
    }
    onnx_tensor row = {ONNX_FLOAT, .count = at->hidden, .data = values};
    (void)chosen->evaluate(&(onnx_call){&row, &row, 1, 1, {chosen->parameters, chosen->parameter_count}}, NULL);
}

/* Either may be NULL; a missing `factors` is all ones. */
static void add_to(float *sums, const float *terms, const float *factors, int64_t count) {
    for (int64_t i = 0; terms != NULL && i < count; i++) {
        sums[i] += terms[i] * (factors != NULL ? factors[i] : 1);
    }
}

/* This direction's part of an input, from element `first` on; NULL if the input is left out. */
static const float *part_of(const layer *at, uint32_t input, int64_t first) {
    const onnx_tensor *given = onnx_optional_input(at->call, input);
    return given != NULL ? floats_of(given) + at->direction * stride_of(given, 0) + first : NULL;
}

static void advance_rnn(const layer *at, float *gates, float *from_state, float *h, float *c) {
    (void)c;
    add_to(gates, from_state, NULL, at->hidden);
    activate(at, 0, gates, true);
    memcpy(h, gates, (size_t)at->hidden * sizeof *h);
}

static void advance_gru(const layer *at, float *gates, float *from_state, float *h, float *c) {
    int64_t n = at->hidden;
    float *update = gates;
    float *reset = gates + n;
    float *candidate = gates + 2 * n;
    add_to(gates, from_state, NULL, 2 * n);
    activate(at, 0, update, true);
    activate(at, 0, reset, true);
    if (flag(at->call, "linear_before_reset", false)) {
        add_to(candidate, from_state + 2 * n, reset, n);
    } else {
        memset(c, 0, (size_t)n * sizeof *c);
        add_to(c, h, reset, n);
        sw_onnx_multiply(
            (onnx_product){1, n, n, {c, n}, {part_of(at, R, 2 * n * n), n, true}, candidate, n, .alpha = 1, .beta = 1});
        add_to(candidate, part_of(at, BIAS, at->width + 2 * n), NULL, n);
    }
    activate(at, 1, candidate, true);
    for (int64_t i = 0; i < n; i++) {
        h[i] = (1 - update[i]) * candidate[i] + update[i] * h[i];
    }
}

static void advance_lstm(const layer *at, float *gates, float *from_state, float *h, float *c) {
    int64_t n = at->hidden;
    float *input = gates;
    float *output = gates + n;
    float *forget = gates + 2 * n;
    float *candidate = gates + 3 * n;
    bool coupled = flag(at->call, "input_forget", false);
    add_to(gates, from_state, NULL, 4 * n);
    add_to(input, part_of(at, PEEPHOLES, 0), c, n);
    add_to(forget, part_of(at, PEEPHOLES, 2 * n), c, n);
    activate(at, 0, input, true);
    activate(at, 0, forget, true);
    activate(at, 1, candidate, true);
    for (int64_t i = 0; i < n; i++) {
        h[i] = c[i] = (coupled ? 1 - input[i] : forget[i]) * c[i] + input[i] * candidate[i];
    }
    add_to(output, part_of(at, PEEPHOLES, n), c, n);
    activate(at, 0, output, true);
    activate(at, 2, h, false);
    for (int64_t i = 0; i < n; i++) {
        h[i] *= output[i];
    }
}

static int64_t length_of(const layer *at, int64_t sequence) {
    const onnx_tensor *lengths = onnx_optional_input(at->call, LENGTHS);
    return lengths != NULL ? sw_onnx_get_int(lengths, sequence) : at->steps;
}

/* Copies a state between the workspace and a tensor of initial or final states. Without one it starts at 0. */
static void exchange_state(const layer *at, float *state, const onnx_tensor *tensor, bool storing) {
    size_t bytes = (size_t)at->hidden * sizeof *state;
    for (int64_t b = 0; b < at->batch; b++) {
        int64_t row = at->batch_first ? b * at->directions + at->direction : at->direction * at->batch + b;
        float *own = state + b * at->hidden;
        if (tensor == NULL || (storing && length_of(at, b) == 0)) {
            memset(own, 0, bytes);
        }
        if (tensor != NULL) {
            float *outside = floats_of(tensor) + row * at->hidden;
            memcpy(storing ? outside : own, storing ? own : outside, bytes);
        }
    }
}

/* out = rows × the weights' transpose + bias, for each of `count` rows. */
static void project(const layer *at, const float *rows, int64_t count, uint32_t weights, float *out) {
    int64_t depth = at->call->inputs[weights].dims[2];
    sw_onnx_multiply((onnx_product){count,
                                    at->width,
                                    depth,
                                    {rows, depth},
                                    {part_of(at, weights, 0), depth, true},
                                    out,
                                    at->width,
                                    .alpha = 1,
                                    .beta = 0});
    for (int64_t row = 0; row < count; row++) {
        add_to(out + row * at->width, part_of(at, BIAS, weights == R ? at->width : 0), NULL, at->width);
    }
}

static void run_direction(const layer *at, const cell *kind) {
    const onnx_call *call = at->call;
    float *all = floats_of(optional_output(call, 0));
    bool backwards = at->direction == 1 || text_is(call, "direction", "reverse");
    project(at, call->inputs[X].data, at->steps * at->batch, W, at->from_input);
    for (uint32_t s = 0; s < 2; s++) {
        exchange_state(at, at->states[s], onnx_optional_input(call, INITIAL_STATES + s), false);
    }
    for (int64_t step = 0; step < at->steps; step++) {
        int64_t t = backwards ? at->steps - 1 - step : step;
        project(at, at->states[0], at->batch, R, at->from_state);
        for (int64_t b = 0; b < at->batch; b++) {
            float *h = at->states[0] + b * at->hidden;
            int64_t row = at->batch_first ? b * at->steps + t : t * at->batch + b;
            bool running = t < length_of(at, b);
            if (running) {
                kind->advance(at, at->from_input + row * at->width, at->from_state + b * at->width, h,
                              at->states[1] + b * at->hidden);
            }
            row = at->batch_first ? row * at->directions + at->direction
                                  : (t * at->directions + at->direction) * at->batch + b;
            for (int64_t i = 0; all != NULL && i < at->hidden; i++) {
                all[row * at->hidden + i] = running ? h[i] : 0;
            }
        }
    }
    for (uint32_t s = 0; s < 2; s++) {
        exchange_state(at, at->states[s], optional_output(call, 1 + s), true);
    }
}

static sw_status run_layer(const onnx_call *call, const cell *kind, sw_error *error) {
    const int64_t *dims = call->inputs[X].dims;
    bool batch_first = flag(call, "layout", false);
    layer at = {call,
                dims[batch_first],
                dims[!batch_first],
                call->inputs[R].dims[2],
                call->inputs[R].dims[1],
                call->inputs[R].dims[0],
                0,
                batch_first,
                sw_onnx_float(call->attributes, "clip", INFINITY)};
    SW_TRY(require_floats(call, 1 << LENGTHS, error));
    SW_TRY(sw_onnx_require_blas(call, error));
    SW_TRY(read_activations(&at, kind, error));
    if (call->input_count > kind->most_inputs) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "it has more than %u inputs", kind->most_inputs);
    }
    at.from_input = sw_onnx_take(call, at.steps * at.batch, at.width, sizeof(float));
    at.from_state = sw_onnx_take(call, at.batch, at.width, sizeof(float));
    at.states[0] = sw_onnx_take(call, at.batch, at.hidden, sizeof(float));
    at.states[1] = sw_onnx_take(call, at.batch, at.hidden, sizeof(float));
    for (int64_t b = 0; b < at.batch && !rehearsing(call); b++) {
        if (length_of(&at, b) < 0 || length_of(&at, b) > at.steps) {
            return sw_fail(error, SW_INVALID_ARGUMENT,
                           "sequence %" PRId64 " has %" PRId64 " steps, of at most %" PRId64, b, length_of(&at, b),
                           at.steps);
        }
    }
    for (; at.direction < at.directions && !rehearsing(call); at.direction++) {
        run_direction(&at, kind);
    }
    return SW_OK;
}

sw_status sw_evaluate_rnn(const onnx_call *call, sw_error *error) {
    return run_layer(call, &(cell){INITIAL_STATES + 1, 1, "Tanh", advance_rnn}, error);
}

sw_status sw_evaluate_gru(const onnx_call *call, sw_error *error) {
    return run_layer(call, &(cell){INITIAL_STATES + 1, 2, "Sigmoid\0Tanh", advance_gru}, error);
}

sw_status sw_evaluate_lstm(const onnx_call *call, sw_error *error) {
    return run_layer(call, &(cell){PEEPHOLES + 1, 3, "Sigmoid\0Tanh\0Tanh", advance_lstm}, error);
}
