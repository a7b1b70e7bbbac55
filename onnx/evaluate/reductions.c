/* Combining the elements along axes. Reals are accumulated in double, and integers in int64, which wraps. */
#include "onnx/evaluate/support/maths.h"
#include "onnx/evaluate/support/rows.h"

/* add_row relies on the order: those up to LOG_SUM add the elements, and the next two add their squares. */
typedef enum reduction { SUM, MEAN, LOG_SUM, SUM_SQUARE, L2, L1, LP, PRODUCT, MAXIMUM, MINIMUM, LOG_SUM_EXP } reduction;

/* A running result. Only the member that suits the tensor's type means anything. */
typedef struct total {
    reduction kind;
    double power; /* of LP */
    double real;
    int64_t whole;
} total;

static double log_add_exp(double a, double b) {
    return a == b ? a + M_LN2 : (a > b ? a : b) + log1p(exp(-fabs(a - b)));
}

static double add_real(const total *so_far, double x) {
    double real = so_far->real;
    switch (so_far->kind) {
    case SUM_SQUARE:
    case L2:
        return real + x * x;
    case L1:
        return real + fabs(x);
    case LP:
        return real + pow(fabs(x), so_far->power);
    case PRODUCT:
        return real * x;
    case MAXIMUM:
        return isnan(real) || real > x ? real : x;
    case MINIMUM:
        return isnan(real) || real < x ? real : x;
    case LOG_SUM_EXP:
        return log_add_exp(real, x);
    default:
        return real + x;
    }
}

static uint64_t add_whole(const total *so_far, int64_t x, bool is_unsigned) {
    uint64_t whole = (uint64_t)so_far->whole;
    bool larger = is_unsigned ? (uint64_t)x > whole : x > so_far->whole;
    switch (so_far->kind) {
    case SUM_SQUARE:
        return whole + (uint64_t)x * (uint64_t)x;
    case L1:
        return whole + (x < 0 && !is_unsigned ? -(uint64_t)x : (uint64_t)x);
    case PRODUCT:
        return whole * (uint64_t)x;
    case MAXIMUM:
        return larger ? (uint64_t)x : whole;
    case MINIMUM:
        return larger ? whole : (uint64_t)x;
    default:
        return whole + (uint64_t)x;
    }
}

static bool counts_in_reals(const total *so_far, const onnx_tensor *x) {
    return is_real(x) || so_far->kind == LOG_SUM || so_far->kind == L2 || so_far->kind == LOG_SUM_EXP;
}

static total no_elements(reduction kind, const onnx_tensor *x) {
    bool is_signed = onnx_type_in(x->type, ONNX_SIGNED);
    int64_t highest = (int64_t)(UINT64_MAX >> (64 - sw_onnx_type_bits(x->type) + is_signed));
    if (kind == MAXIMUM || kind == LOG_SUM_EXP) {
        return (total){kind, 0, -INFINITY, is_signed ? -highest - 1 : 0};
    }
    return kind == MINIMUM ? (total){kind, 0, INFINITY, highest} : (total){kind, 0, kind == PRODUCT, kind == PRODUCT};
}

static void add_row(total *so_far, const onnx_tensor *x, int64_t first, int64_t step, int64_t count) {
    if (x->type == ONNX_FLOAT && step == 1 && so_far->kind <= L2) {
        const float *row = floats_of(x) + first;
        so_far->real += so_far->kind <= LOG_SUM ? sw_onnx_sum(row, count) : sw_onnx_sum_of_squares(row, count, 0);
        return;
    }
    bool real = counts_in_reals(so_far, x);
    for (int64_t at = first; count-- > 0; at += step) {
        if (real) {
            so_far->real = add_real(so_far, x->type == ONNX_FLOAT ? floats_of(x)[at] : sw_onnx_get_real(x, at));
        } else {
            so_far->whole = (int64_t)add_whole(so_far, sw_onnx_get_int(x, at), x->type == ONNX_UINT64);
        }
    }
}

static void store_total(const total *result, int64_t terms, const onnx_tensor *out, int64_t index) {
    reduction kind = result->kind;
    double real = result->real;
    if (counts_in_reals(result, out)) {
        real = kind == MEAN ? real / (double)terms : kind == LOG_SUM ? log(real) : kind == L2 ? sqrt(real) : real;
        sw_onnx_set_real(out, index, kind == LP ? pow(real, 1 / result->power) : real);
    } else {
        int64_t divisor = kind == MEAN ? SW_MAX(terms, 1) : 1;
        sw_onnx_set_int(out, index,
                        out->type == ONNX_UINT64 ? (int64_t)((uint64_t)result->whole / (uint64_t)divisor)
                                                 : result->whole / divisor);
    }
}

static sw_status reduce_axes(const onnx_call *call, uint64_t axes, total start, sw_error *error) {
    const onnx_tensor *x = call->inputs;
    onnx_rows kept;
    onnx_rows reduced;
    sw_rows_split(x, axes, &reduced, &kept);
    int64_t results = 1;
    for (uint32_t axis = 0; axis < x->rank; axis++) {
        results *= axes >> axis & 1 ? 1 : x->dims[axis];
    }
    if (results != call->outputs->count) {
        return fail_not_as_sized("axes", error);
    }
    while (sw_rows_next(&kept)) {
        for (int64_t k = 0; k < kept.row.length; k++) {
            total result = start;
            while (sw_rows_next(&reduced)) {
                add_row(&result, x, row_at(&kept, 0, k) + reduced.at[0], reduced.row.step[0], reduced.row.length);
            }
            store_total(&result, x->count / results, call->outputs, kept.done + k);
        }
    }
    return SW_OK;
}

static sw_status reduce(const onnx_call *call, reduction kind, sw_error *error) {
    onnx_tensor listed = list_operand(call, 1, "axes");
    uint64_t axes = listed.count == 0 && !flag(call, "noop_with_empty_axes", false) ? UINT64_MAX : 0;
    for (int64_t i = 0; i < listed.count; i++) {
        int64_t axis;
        SW_TRY(read_index(&listed, i, call->inputs->rank, &axis, error));
        axes |= (uint64_t)1 << axis;
    }
    return reduce_axes(call, axes, no_elements(kind, call->inputs), error);
}

static sw_status pool_globally(const onnx_call *call, reduction kind, sw_error *error) {
    total start = no_elements(kind, call->inputs);
    start.power = pool_power(call);
    return reduce_axes(call, UINT64_MAX << 2, start, error);
}

static sw_status accumulate(const onnx_call *call, reduction kind, sw_error *error) {
    const onnx_tensor *x = call->inputs;
    onnx_tensor given = list_operand(call, 1, "axis");
    int64_t axis = 0;
    SW_TRY(given.count > 0 ? read_index(&given, 0, x->rank, &axis, error) : SW_OK);
    onnx_lines lines = lines_along(x, (uint32_t)axis, (uint32_t)axis + 1);
    bool exclusive = flag(call, "exclusive", false);
    bool reverse = flag(call, "reverse", false);
    for (int64_t line = 0; line < lines.count; line++) {
        total running = no_elements(kind, x);
        for (int64_t i = 0, start = line_start(lines, line); i < lines.length; i++) {
            int64_t at = start + (reverse ? lines.length - 1 - i : i) * lines.step;
            total before = running;
            add_row(&running, x, at, 0, 1);
            store_total(exclusive ? &before : &running, 1, call->outputs, at);
        }
    }
    return SW_OK;
}

#define EVALUATE(name, how, kind)                                                                                      \
    sw_status sw_evaluate_##name(const onnx_call *call, sw_error *error) {                                             \
        return how(call, kind, error);                                                                                 \
    }

EVALUATE(reduce_l1, reduce, L1)
EVALUATE(reduce_l2, reduce, L2)
EVALUATE(reduce_log_sum, reduce, LOG_SUM)
EVALUATE(reduce_log_sum_exp, reduce, LOG_SUM_EXP)
EVALUATE(reduce_max, reduce, MAXIMUM)
EVALUATE(reduce_mean, reduce, MEAN)
EVALUATE(reduce_min, reduce, MINIMUM)
EVALUATE(reduce_prod, reduce, PRODUCT)
EVALUATE(reduce_sum, reduce, SUM)
EVALUATE(reduce_sum_square, reduce, SUM_SQUARE)
EVALUATE(global_average_pool, pool_globally, MEAN)
EVALUATE(global_lp_pool, pool_globally, LP)
EVALUATE(global_max_pool, pool_globally, MAXIMUM)
EVALUATE(cum_prod, accumulate, PRODUCT)
EVALUATE(cum_sum, accumulate, SUM)
EVALUATE(log_cum_sum_exp, accumulate, LOG_SUM_EXP)
