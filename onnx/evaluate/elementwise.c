/* Functions of two or more elements, with broadcasting. Float has vectorised loops; other reals go through double, and
 * integers through int64, which wraps. */
#include "onnx/evaluate/support/maths.h"
#include "onnx/evaluate/support/rows.h"

/* A step is 1, or 0 where the input is broadcast. */
typedef void float_row(float *out, const float *left, const float *right, const onnx_row_axis *row);

typedef struct binary {
    int64_t (*on_integers)(int64_t a, int64_t b, bool is_unsigned);
    double (*on_reals)(double a, double b);
    float_row *on_floats; /* may be NULL */
} binary;

/* The second input, with axes of length 1 added so that it lines up with the first from `axis` on. */
static onnx_tensor laid_from(const onnx_call *call, uint32_t axis, int64_t dims[SW_MAX_RANK]) {
    onnx_tensor second = call->inputs[1];
    uint32_t rank = call->outputs->rank - axis;
    for (uint32_t i = 0; i < rank; i++) {
        dims[i] = i < second.rank ? second.dims[i] : 1;
    }
    second.rank = rank;
    second.dims = dims;
    return second;
}

static void combine_pair(const binary *with, const onnx_tensor *a, const onnx_tensor *b, const onnx_tensor *out) {
    bool floats = with->on_floats != NULL && a->type == ONNX_FLOAT && b->type == ONNX_FLOAT;
    bool real = is_real(a) || is_real(b);
    onnx_rows rows;
    sw_rows_broadcast(&rows, out, a, b, NULL);
    while (sw_rows_next(&rows)) {
        if (floats) {
            with->on_floats(floats_of(out) + rows.done, floats_of(a) + rows.at[0], floats_of(b) + rows.at[1],
                            &rows.row);
        }
        for (int64_t k = 0; !floats && k < rows.row.length; k++) {
            int64_t i = row_at(&rows, 0, k);
            int64_t j = row_at(&rows, 1, k);
            if (real) {
                sw_onnx_set_real(out, rows.done + k, with->on_reals(sw_onnx_get_real(a, i), sw_onnx_get_real(b, j)));
            } else {
                sw_onnx_set_int(
                    out, rows.done + k,
                    with->on_integers(sw_onnx_get_int(a, i), sw_onnx_get_int(b, j), a->type == ONNX_UINT64));
            }
        }
    }
}

/* Element by element, since the output may lie on any of the inputs. */
static void combine_many(const binary *with, const onnx_call *call) {
    const onnx_tensor *first = call->inputs;
    const onnx_tensor *end = first + call->input_count;
    const onnx_tensor *out = call->outputs;
    for (int64_t k = 0; is_real(out) && k < out->count; k++) {
        double value = sw_onnx_get_real(first, spread_index(first, out, k));
        for (const onnx_tensor *next = first + 1; next < end; next++) {
            value = with->on_reals(value, sw_onnx_get_real(next, spread_index(next, out, k)));
        }
        sw_onnx_set_real(out, k, value);
    }
    for (int64_t k = 0; !is_real(out) && k < out->count; k++) {
        int64_t value = sw_onnx_get_int(first, spread_index(first, out, k));
        for (const onnx_tensor *next = first + 1; next < end; next++) {
            value =
                with->on_integers(value, sw_onnx_get_int(next, spread_index(next, out, k)), out->type == ONNX_UINT64);
        }
        sw_onnx_set_int(out, k, value);
    }
}

static sw_status combine(const binary *with, const onnx_call *call) {
    if (call->input_count != 2) {
        combine_many(with, call);
        return SW_OK;
    }
    int64_t dims[SW_MAX_RANK];
    bool from_axis = call->opset < 7 && sw_onnx_attribute(call->attributes, "axis") != NULL;
    onnx_tensor second = from_axis ? laid_from(call, axis_attribute(call, 0), dims) : call->inputs[1];
    combine_pair(with, call->inputs, &second, call->outputs);
    return SW_OK;
}

#define FLOAT_LOOP(on_floats, read_a, read_b)                                                                          \
    VECTORISED for (int64_t k = 0; k < length; k++) {                                                                  \
        float a = (read_a);                                                                                            \
        float b = (read_b);                                                                                            \
        out[k] = (on_floats);                                                                                          \
    }

#define FLOAT_ROW(name, on_floats)                                                                                     \
    static void name##_floats(float *out, const float *left, const float *right, const onnx_row_axis *row) {           \
        int64_t length = row->length;                                                                                  \
        float first_left = *left;                                                                                      \
        float first_right = *right;                                                                                    \
        if (row->step[1] == 0) {                                                                                       \
            FLOAT_LOOP(on_floats, left[k], first_right)                                                                \
        } else if (row->step[0] == 0) {                                                                                \
            FLOAT_LOOP(on_floats, first_left, right[k])                                                                \
        } else {                                                                                                       \
            FLOAT_LOOP(on_floats, left[k], right[k])                                                                   \
        }                                                                                                              \
    }

/* `u` says that the integers are uint64. */
#define BINARY(name, on_integers, on_reals, on_floats)                                                                 \
    static int64_t name##_integers(int64_t a, int64_t b, bool u) {                                                     \
        (void)a, (void)b, (void)u;                                                                                     \
        return (int64_t)(on_integers);                                                                                 \
    }                                                                                                                  \
    static double name##_reals(double a, double b) {                                                                   \
        (void)a, (void)b;                                                                                              \
        return (on_reals);                                                                                             \
    }                                                                                                                  \
    static const binary name##_binary = {name##_integers, name##_reals, on_floats};

#define ARITHMETIC(name, on_integers, formula)                                                                         \
    FLOAT_ROW(name, formula)                                                                                           \
    BINARY(name, on_integers, formula, name##_floats)

#define EVALUATE(name)                                                                                                 \
    sw_status sw_evaluate_##name(const onnx_call *call, sw_error *error) {                                             \
        (void)error;                                                                                                   \
        return combine(&name##_binary, call);                                                                          \
    }

#define OPERATOR(name, on_integers, on_reals) BINARY(name, on_integers, on_reals, NULL) EVALUATE(name)

static int64_t power(int64_t base, int64_t exponent) {
    uint64_t result = exponent >= 0 || base == 1 || base == -1;
    for (uint64_t square = (uint64_t)base, rest = (uint64_t)exponent; rest != 0; rest >>= 1, square *= square) {
        result *= rest & 1 ? square : 1;
    }
    return (int64_t)result;
}

static bool below(int64_t a, int64_t b, bool is_unsigned) {
    return is_unsigned ? (uint64_t)a < (uint64_t)b : a < b;
}

static uint64_t quotient(int64_t a, int64_t b, bool is_unsigned) {
    return is_unsigned ? (uint64_t)a / (uint64_t)b : b == -1 ? -(uint64_t)a : (uint64_t)(a / b);
}

/* With the sign of `a`, or if `floored` with that of `b`. */
static int64_t rest_of(int64_t a, int64_t b, bool is_unsigned, bool floored) {
    int64_t rest = (int64_t)((uint64_t)a - quotient(a, b, is_unsigned) * (uint64_t)b);
    return floored && !is_unsigned && rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static double floored_rest(double a, double b) {
    double rest = fmod(a, b);
    return rest == 0 ? copysign(0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

static int64_t shifted_right(int64_t a, int64_t b, bool is_unsigned) {
    uint64_t fill = a < 0 && !is_unsigned ? UINT64_MAX : 0;
    return (int64_t)((uint64_t)b < 64 ? (((uint64_t)a ^ fill) >> b) ^ fill : fill);
}

/* clang-format off */
ARITHMETIC(add, (uint64_t)a + (uint64_t)b, a + b) EVALUATE(add)
ARITHMETIC(sub, (uint64_t)a - (uint64_t)b, a - b) EVALUATE(sub)
ARITHMETIC(mul, (uint64_t)a * (uint64_t)b, a * b) EVALUATE(mul)
ARITHMETIC(max, below(a, b, u) ? b : a, (isnan(a) | (a > b)) ? a : b) EVALUATE(max)
ARITHMETIC(min, below(a, b, u) ? a : b, (isnan(a) | (a < b)) ? a : b) EVALUATE(min)
OPERATOR(and, a != 0 && b != 0, a != 0 && b != 0)
OPERATOR(or, a != 0 || b != 0, a != 0 || b != 0)
OPERATOR(xor, (a != 0) != (b != 0), (a != 0) != (b != 0))
OPERATOR(bitwise_and, a & b, 0)
OPERATOR(bitwise_or, a | b, 0)
OPERATOR(bitwise_xor, a ^ b, 0)
OPERATOR(equal, a == b, a == b)
OPERATOR(greater, below(b, a, u), a > b)
OPERATOR(greater_or_equal, !below(a, b, u), a >= b)
OPERATOR(less, below(a, b, u), a < b)
OPERATOR(less_or_equal, !below(b, a, u), a <= b)

/* These have an `evaluate` of their own, below. */
ARITHMETIC(div, quotient(a, b, u), a / b)
ARITHMETIC(prelu, below(a, 0, u) ? (uint64_t)a * (uint64_t)b : (uint64_t)a, a * (a < 0 ? b : 1))
BINARY(pow, power(a, b), pow(a, b), NULL)
BINARY(fmod, rest_of(a, b, u, false), fmod(a, b), NULL)
BINARY(mod, rest_of(a, b, u, true), floored_rest(a, b), NULL)
BINARY(shift_left, (uint64_t)b < 64 ? (uint64_t)a << b : 0, 0, NULL)
BINARY(shift_right, shifted_right(a, b, u), 0, NULL)

static sw_status divide(const binary *with, const onnx_call *call, sw_error *error) {
    const onnx_tensor *divisor = &call->inputs[1];
    for (int64_t k = 0; !is_real(divisor) && k < divisor->count; k++) {
        if (sw_onnx_get_int(divisor, k) == 0) {
            return sw_fail(error, SW_INVALID_ARGUMENT, "it divides an integer by 0");
        }
    }
    return combine(with, call);
}
/* clang-format on */

sw_status sw_evaluate_div(const onnx_call *call, sw_error *error) {
    return divide(&div_binary, call, error);
}

sw_status sw_evaluate_mod(const onnx_call *call, sw_error *error) {
    return divide(flag(call, "fmod", false) ? &fmod_binary : &mod_binary, call, error);
}

sw_status sw_evaluate_bit_shift(const onnx_call *call, sw_error *error) {
    uint32_t right;
    SW_TRY(READ_CHOICE(call, "direction", &right, error, "LEFT", "RIGHT"));
    return rehearsing(call) ? SW_OK : combine(right ? &shift_right_binary : &shift_left_binary, call);
}

/* Normalisations square and GELU cubes, so those two exponents have a loop of their own. */
sw_status sw_evaluate_pow(const onnx_call *call, sw_error *error) {
    (void)error;
    double exponent = call->inputs[1].count == 1 ? sw_onnx_get_real(&call->inputs[1], 0) : 0;
    if (call->inputs->type != ONNX_FLOAT || (exponent != 2 && exponent != 3)) {
        return combine(&pow_binary, call);
    }
    const float *x = call->inputs->data;
    float *out = call->outputs->data;
    bool cubed = exponent == 3;
    VECTORISED for (int64_t k = 0; k < call->outputs->count; k++) {
        out[k] = x[k] * x[k] * (cubed ? x[k] : 1);
    }
    return SW_OK;
}

sw_status sw_evaluate_prelu(const onnx_call *call, sw_error *error) {
    (void)error;
    const onnx_tensor *x = call->inputs;
    onnx_tensor slope = call->inputs[1];
    int64_t dims[SW_MAX_RANK];
    if (call->opset < 7 && slope.rank == 1 && x->rank > 1 && slope.count == x->dims[1]) {
        slope = laid_from(call, 1, dims);
    }
    slope.rank = SW_MIN(slope.rank, x->rank);
    combine_pair(&prelu_binary, x, &slope, call->outputs);
    return SW_OK;
}

sw_status sw_evaluate_mean(const onnx_call *call, sw_error *error) {
    double count = call->input_count;
    SW_TRY(sw_evaluate_add(call, error));
    combine_pair(&div_binary, call->outputs, &(onnx_tensor){.type = ONNX_DOUBLE, .count = 1, .data = &count},
                 call->outputs);
    return SW_OK;
}

/* The gate is activated in the workspace, since the output may lie on the other input. */
static sw_status gate_with(onnx_evaluate *activate, const onnx_call *call, sw_error *error) {
    onnx_tensor pair[] = {call->inputs[0], call->inputs[1]};
    pair->data = sw_onnx_take(call, 1, pair->count, element_bytes(pair));
    if (rehearsing(call)) {
        return SW_OK;
    }
    SW_TRY(activate(&(onnx_call){call->inputs, pair, 1, 1, call->attributes, call->opset, call->workspace}, error));
    return combine(&mul_binary, &(onnx_call){pair, call->outputs, 2, 1, call->attributes, call->opset});
}

sw_status sw_evaluate_swiglu(const onnx_call *call, sw_error *error) {
    return gate_with(sw_evaluate_swish, call, error);
}

sw_status sw_evaluate_geglu(const onnx_call *call, sw_error *error) {
    SW_TRY(rehearsing(call) ? sw_evaluate_gelu(call, error) : SW_OK);
    return gate_with(sw_evaluate_gelu, call, error);
}

sw_status sw_evaluate_clip(const onnx_call *call, sw_error *error) {
    float limits[] = {sw_onnx_float(call->attributes, "min", -INFINITY),
                      sw_onnx_float(call->attributes, "max", INFINITY)};
    const onnx_tensor *from = call->inputs;
    for (uint32_t side = 0; side < 2; side++) {
        const onnx_tensor *given = onnx_optional_input(call, 1 + side);
        onnx_tensor limit =
            given != NULL ? *given : (onnx_tensor){.type = ONNX_FLOAT, .count = 1, .data = &limits[side]};
        limit.rank = 0;
        if (given != NULL || isfinite(limits[side])) {
            combine_pair(side == 0 ? &max_binary : &min_binary, from, &limit, call->outputs);
            from = call->outputs;
        }
    }
    return from == call->inputs ? sw_evaluate_copy(call, error) : SW_OK;
}

static inline void choose_row(const onnx_call *call, const onnx_rows *rows, size_t size) {
    const uint8_t *condition = call->inputs[0].data;
    const char *yes = call->inputs[1].data;
    const char *no = call->inputs[2].data;
    char *out = (char *)call->outputs->data + (size_t)rows->done * size;
    for (int64_t k = 0; k < rows->row.length; k++) {
        const char *chosen = condition[row_at(rows, 0, k)] ? yes + (size_t)row_at(rows, 1, k) * size
                                                           : no + (size_t)row_at(rows, 2, k) * size;
        memmove(out + (size_t)k * size, chosen, size);
    }
}

sw_status sw_evaluate_where(const onnx_call *call, sw_error *error) {
    (void)error;
    size_t size = element_bytes(call->outputs);
    onnx_rows rows;
    sw_rows_broadcast(&rows, call->outputs, &call->inputs[0], &call->inputs[1], &call->inputs[2]);
    while (sw_rows_next(&rows)) {
        size == sizeof(float) ? choose_row(call, &rows, sizeof(float)) : choose_row(call, &rows, size);
    }
    return SW_OK;
}
