/* Einsum as a sum over every combination of its labels. Two floats that form a matrix product go to BLAS. */
#include "onnx/evaluate/products/blas.h"
#include "onnx/evaluate/support/rows.h"

/* Letters stand for themselves, and the numbers below 'A' for the axes under an ellipsis, counted from its end. */
enum { LABELS = 128, FIRST_LETTER = 'A' };

typedef struct equation {
    uint32_t spread; /* the most axes under an ellipsis */
    uint32_t result_rank;
    uint8_t result[SW_MAX_RANK];
    uint8_t uses[LABELS];
    int64_t lengths[LABELS];
    int64_t strides[LABELS][ROW_TENSORS];
    int64_t result_strides[LABELS];
} equation;

/* Gives each of `rank` axes its label, and answers where the term ends. `infer` has checked the syntax. */
static const char *read_term(const char *text, uint32_t rank, uint8_t *out_labels) {
    size_t length = strcspn(text, ",-");
    uint32_t under = rank;
    for (size_t i = 0; i < length; i++) {
        under -= text[i] >= FIRST_LETTER;
    }
    for (size_t i = 0; i < length; i++) {
        for (; text[i] == '.' && under > 0; under--) {
            *out_labels++ = (uint8_t)(under - 1);
        }
        if (text[i] >= FIRST_LETTER) {
            *out_labels++ = (uint8_t)text[i];
        }
    }
    return text + length;
}

static void read_equation(const onnx_call *call, equation *sum) {
    const char *text = sw_onnx_text(call->attributes, "equation", "");
    for (uint32_t t = 0; t < call->input_count; t++) {
        const onnx_tensor *operand = &call->inputs[t];
        uint8_t labels[SW_MAX_RANK] = {0};
        text = read_term(text + (t > 0), operand->rank, labels);
        for (uint32_t axis = 0; axis < operand->rank; axis++) {
            uint8_t label = labels[axis];
            sum->spread += label < FIRST_LETTER && sum->uses[label] == 0;
            if (sum->uses[label]++ == 0 || operand->dims[axis] != 1) {
                sum->lengths[label] = operand->dims[axis];
            }
            sum->strides[label][t] += operand->dims[axis] > 1 ? stride_of(operand, axis) : 0;
        }
    }
    if (*text != '\0') {
        sum->result_rank = call->outputs->rank;
        read_term(text + strlen("->"), sum->result_rank, sum->result);
    }
    for (uint32_t label = sum->spread; *text == '\0' && label-- > 0;) {
        sum->result[sum->result_rank++] = (uint8_t)label;
    }
    for (uint32_t label = FIRST_LETTER; *text == '\0' && label < LABELS; label++) {
        if (sum->uses[label] == 1) {
            sum->result[sum->result_rank++] = (uint8_t)label;
        }
    }
    for (uint32_t axis = 0; axis < sum->result_rank; axis++) {
        sum->result_strides[sum->result[axis]] = stride_of(call->outputs, axis);
    }
}

static bool is_summed(const equation *sum, uint32_t label) {
    return sum->uses[label] > 0 && sum->result_strides[label] == 0;
}

static void add_label(onnx_rows *rows, const equation *sum, uint32_t label) {
    sw_rows_add(rows, sum->lengths[label], sum->strides[label][0], sum->strides[label][1], sum->strides[label][2]);
}

static void sum_element(const onnx_call *call, const onnx_rows *kept, int64_t k, onnx_rows *terms) {
    bool is_whole = !is_real(call->outputs);
    double real = 0;
    uint64_t whole = 0;
    while (sw_rows_next(terms)) {
        for (int64_t i = 0; i < terms->row.length; i++) {
            double real_term = 1;
            uint64_t whole_term = 1;
            for (int t = 0; t < (int)call->input_count; t++) {
                int64_t at = row_at(kept, t, k) + row_at(terms, t, i);
                real_term *= is_whole ? 0 : sw_onnx_get_real(&call->inputs[t], at);
                whole_term *= is_whole ? (uint64_t)sw_onnx_get_int(&call->inputs[t], at) : 0;
            }
            real += real_term;
            whole += whole_term;
        }
    }
    is_whole ? sw_onnx_set_int(call->outputs, kept->done + k, (int64_t)whole)
             : sw_onnx_set_real(call->outputs, kept->done + k, real);
}

/* The longest label that one operand and the result have, and the other operand lacks; LABELS if there is none. */
static uint32_t own_label(const equation *sum, int operand) {
    uint32_t best = LABELS;
    for (uint32_t axis = 0; axis < sum->result_rank; axis++) {
        uint32_t label = sum->result[axis];
        bool own = sum->strides[label][operand] > 0 && sum->strides[label][!operand] == 0;
        best = own && (best == LABELS || sum->result_strides[label] == 1 ||
                       (sum->result_strides[best] != 1 && sum->lengths[label] > sum->lengths[best]))
                   ? label
                   : best;
    }
    return best;
}

/* False unless one of the two steps is 1, as BLAS needs. */
static bool as_matrix(int64_t down, int64_t across, int64_t rows, int64_t columns, onnx_matrix *out) {
    out->turned = across != 1;
    out->stride = out->turned ? across : down;
    return (out->turned ? down : across) == 1 && out->stride >= (out->turned ? rows : columns);
}

/* The operand that has the result's last axis is the right one. False if the layouts do not suit BLAS. */
static bool multiply(const onnx_call *call, const equation *sum, const onnx_rows *terms) {
    uint32_t own[] = {own_label(sum, 0), own_label(sum, 1)};
    if (own[0] == LABELS || own[1] == LABELS || terms->outer_count > 0) {
        return false;
    }
    int right = sum->result_strides[own[1]] == 1;
    uint32_t row = own[!right];
    uint32_t column = own[right];
    onnx_product product = {sum->lengths[row], sum->lengths[column], terms->row.length,
                            .c_stride = sum->result_strides[row], .alpha = 1};
    if (sum->result_strides[column] != 1 ||
        !as_matrix(sum->strides[row][!right], terms->row.step[!right], product.rows, product.depth, &product.a) ||
        !as_matrix(terms->row.step[right], sum->strides[column][right], product.depth, product.columns, &product.b)) {
        return false;
    }
    onnx_rows stack;
    sw_rows_start(&stack);
    for (uint32_t axis = 0; axis < sum->result_rank; axis++) {
        uint32_t label = sum->result[axis];
        sw_rows_add(&stack, label != row && label != column ? sum->lengths[label] : 1, sum->strides[label][!right],
                    sum->strides[label][right], sum->result_strides[label]);
    }
    while (sw_rows_next(&stack)) {
        for (int64_t k = 0; k < stack.row.length; k++) {
            product.a.data = floats_of(&call->inputs[!right]) + row_at(&stack, 0, k);
            product.b.data = floats_of(&call->inputs[right]) + row_at(&stack, 1, k);
            product.c = floats_of(call->outputs) + row_at(&stack, 2, k);
            sw_onnx_multiply(product);
        }
    }
    return true;
}

uint64_t sw_onnx_einsum_terms(const onnx_call *call) {
    if (call->input_count > ROW_TENSORS) {
        return 0;
    }
    equation sum = {0};
    read_equation(call, &sum);
    uint64_t terms = 1;
    for (uint32_t label = 0; label < LABELS; label++) {
        if (!sw_checked_mul(terms, (uint64_t)SW_MAX(sum.lengths[label], 1), &terms)) {
            return UINT64_MAX;
        }
    }
    return terms;
}

sw_status sw_evaluate_einsum(const onnx_call *call, sw_error *error) {
    if (call->input_count > ROW_TENSORS) {
        return sw_fail(error, SW_UNSUPPORTED, "it cannot be computed on more than %d operands", ROW_TENSORS);
    }
    bool two_floats = call->input_count == 2 && call->inputs->type == ONNX_FLOAT;
    SW_TRY(two_floats ? sw_onnx_require_blas(call, error) : SW_OK);
    equation sum = {0};
    read_equation(call, &sum);
    onnx_rows terms;
    int64_t count = 1;
    sw_rows_start(&terms);
    for (uint32_t label = 0; label < LABELS; label++) {
        if (is_summed(&sum, label) && __builtin_mul_overflow(count, SW_MAX(sum.lengths[label], 1), &count)) {
            return sw_fail(error, SW_CAPACITY_EXCEEDED, "the count of its terms overflows");
        }
        if (is_summed(&sum, label)) {
            add_label(&terms, &sum, label);
        }
    }
    if (rehearsing(call) || (two_floats && multiply(call, &sum, &terms))) {
        return SW_OK;
    }
    onnx_rows kept;
    sw_rows_start(&kept);
    for (uint32_t axis = 0; axis < sum.result_rank; axis++) {
        add_label(&kept, &sum, sum.result[axis]);
    }
    while (sw_rows_next(&kept)) {
        for (int64_t k = 0; k < kept.row.length; k++) {
            sum_element(call, &kept, k, &terms);
        }
    }
    return SW_OK;
}
