/* Matrix products, and the recurrent layers that are made of them. */
#include "onnx/evaluate/evaluate.h"
#include "onnx/operators/infer.h"

void sw_infer_matrix_product(onnx_infer *in, const onnx_value *a, const onnx_value *b) {
    if (!REQUIRE(in, rank_of(a) > 0 && rank_of(b) > 0, "it cannot multiply a scalar")) {
        return;
    }
    sw_infer_equal(in, dim(a, -1), dim(b, rank_of(b) > 1 ? -2 : -1), "the inner dimensions");
    sw_infer_set(in, SW_MAX(rank_of(a), 2) - 2, a->extents);
    sw_infer_broadcast(in, SW_MAX(rank_of(b), 2) - 2, b->extents);
    if (rank_of(a) > 1) {
        sw_infer_push(in, dim(a, -2));
    }
    if (rank_of(b) > 1) {
        sw_infer_push(in, dim(b, -1));
    }
}

static void infer_mat_mul(onnx_infer *in) {
    sw_infer_same_type(in, 1, 0);
    sw_infer_matrix_product(in, input(in, 0), input(in, 1));
    sw_infer_output(in, 0, type_of(in, 0));
}

void sw_infer_gemm_shape(onnx_infer *in, uint32_t left, uint32_t right, uint32_t bias) {
    const onnx_value *a = sw_infer_ranked(in, left, in->opset < 29 ? 2 : 1, in->opset < 29 ? 2 : SW_MAX_RANK);
    const onnx_value *b = sw_infer_ranked(in, right, 2, 2);
    bool turn_a = sw_infer_int(in, "transA", 0) != 0 && rank_of(a) > 1;
    bool turn_b = sw_infer_int(in, "transB", 0) != 0;
    sw_infer_equal(in, dim(a, turn_a ? -2 : -1), dim(b, turn_b), "the inner dimensions");
    sw_infer_push_axes(in, a, 0, rank_of(a) - 1 - turn_a);
    if (turn_a) {
        sw_infer_push(in, dim(a, -1));
    }
    sw_infer_push(in, dim(b, !turn_b));
    sw_infer_broadcasts_to(in, bias, in->rank, in->dims);
}

void sw_infer_gemm(onnx_infer *in) {
    sw_infer_same_type(in, 1, 0);
    sw_infer_same_type(in, 2, 0);
    sw_infer_gemm_shape(in, 0, 1, 2);
    sw_infer_output(in, 0, type_of(in, 0));
}

static void infer_grouped_mat_mul(onnx_infer *in) {
    const onnx_value *tokens = sw_infer_ranked(in, 0, 2, 2);
    const onnx_value *weights = sw_infer_ranked(in, 1, 3, 3);
    const onnx_value *groups = sw_infer_ranked(in, 2, 2, 2);
    bool turned = sw_infer_int(in, "transB", 0) != 0;
    sw_infer_equal(in, dim(tokens, 1), dim(weights, 1 + turned), "the inner dimensions");
    REQUIRE_SHAPE(in, 3, dim(weights, 0), dim(weights, 2 - turned));
    SET_SHAPE(in, sw_infer_equal(in, dim(tokens, 0), dim(groups, 0), "the counts of tokens"), dim(groups, 1),
              dim(weights, 2 - turned));
    sw_infer_output(in, 0, tokens->tensor.type);
}

static void infer_det(onnx_infer *in) {
    const onnx_value *x = sw_infer_ranked(in, 0, 2, SW_MAX_RANK);
    sw_infer_equal(in, dim(x, -1), dim(x, -2), "the sides of the matrix");
    sw_infer_push_axes(in, x, 0, rank_of(x) - 2);
    sw_infer_output(in, 0, x->tensor.type);
}

enum { LABELS = 128, ELLIPSIS = '.' };

typedef struct einsum {
    const char *rest;
    onnx_extent lengths[LABELS];
    uint32_t uses[LABELS];
} einsum;

/* Reads one term, with a single dot for its ellipsis, and answers its length. */
static uint32_t read_term(onnx_infer *in, einsum *sum, char labels[SW_MAX_RANK + 1]) {
    uint32_t count = 0;
    for (bool dotted = false; *sum->rest != '\0' && *sum->rest != ',' && *sum->rest != '-'; sum->rest++) {
        char label = *sum->rest;
        bool ellipsis = !dotted && strncmp(sum->rest, "...", 3) == 0;
        bool letter = (label | ' ') >= 'a' && (label | ' ') <= 'z';
        if (label == ' ') {
            continue;
        }
        if (!REQUIRE(in, (ellipsis || letter) && count <= SW_MAX_RANK, "its equation is malformed at \"%.16s\"",
                     sum->rest)) {
            return 0;
        }
        sum->rest += ellipsis ? 2 : 0;
        dotted |= ellipsis;
        labels[count++] = label;
    }
    return count;
}

/* The axes under an ellipsis are broadcast into the shape being built. */
static void read_operand(onnx_infer *in, einsum *sum, uint32_t index) {
    const onnx_value *operand = input(in, index);
    char labels[SW_MAX_RANK + 1];
    uint32_t count = read_term(in, sum, labels);
    bool dotted = memchr(labels, ELLIPSIS, count) != NULL;
    sw_infer_ranked(in, index, count - dotted, dotted ? SW_MAX_RANK : count);
    sw_infer_same_type(in, index, 0);
    for (uint32_t i = 0, axis = 0; i < count && in->status == SW_OK; i++) {
        int label = (unsigned char)labels[i];
        if (label == ELLIPSIS) {
            sw_infer_broadcast(in, rank_of(operand) + 1 - count, operand->extents + axis);
            axis += rank_of(operand) + 1 - count;
        } else {
            onnx_extent length = dim(operand, axis++);
            sum->lengths[label] =
                sum->uses[label]++ > 0 ? sw_infer_broadcast_pair(in, sum->lengths[label], length) : length;
        }
    }
}

static void infer_einsum(onnx_infer *in) {
    einsum sum = {.rest = sw_onnx_text(in->step->attributes, "equation", "?")};
    size_t longest = (size_t)SW_MAX_NAME_BYTES + in->step->input_count * (size_t)(SW_MAX_RANK + 2);
    if (!REQUIRE(in, strnlen(sum.rest, longest) < longest, "its equation is far longer than its operands need")) {
        return;
    }
    for (uint32_t i = 0; i < in->step->input_count; i++) {
        sum.rest += i > 0 && REQUIRE(in, *sum.rest == ',', "its equation has too few terms");
        read_operand(in, &sum, i);
    }
    if (*sum.rest == '\0') {
        for (int label = 0; label < LABELS; label++) {
            if (sum.uses[label] == 1) {
                sw_infer_push(in, sum.lengths[label]);
            }
        }
    } else if (REQUIRE(in, strncmp(sum.rest, "->", 2) == 0, "its equation has too many terms")) {
        onnx_extent spread[SW_MAX_RANK];
        uint32_t spread_rank = in->rank;
        char labels[SW_MAX_RANK + 1];
        memcpy(spread, in->dims, spread_rank * sizeof *spread);
        sum.rest += 2;
        in->rank = 0;
        for (uint32_t i = 0, count = read_term(in, &sum, labels); i < count; i++) {
            int label = (unsigned char)labels[i];
            for (uint32_t axis = 0; label == ELLIPSIS && axis < spread_rank; axis++) {
                sw_infer_push(in, spread[axis]);
            }
            if (label != ELLIPSIS && REQUIRE(in, sum.uses[label] > 0, "its result repeats or invents '%c'", label)) {
                sw_infer_push(in, sum.lengths[label]);
                sum.uses[label] = 0;
            }
        }
        REQUIRE(in, *sum.rest == '\0', "its equation has more than one result");
    }
    sw_infer_output(in, 0, type_of(in, 0));
}

void sw_infer_recurrent_outputs(onnx_infer *in, int64_t hidden, uint32_t states) {
    const onnx_value *x = sw_infer_ranked(in, 0, 3, 3);
    bool batch_first = sw_infer_int(in, "layout", 0) != 0;
    onnx_extent directions = exactly(CHOICE(in, "direction", "forward", "reverse", "bidirectional") == 2 ? 2 : 1);
    onnx_extent batch = dim(x, !batch_first);
    REQUIRE_SHAPE(in, 4, batch);
    SET_SHAPE(in, dim(x, 0), batch_first ? dim(x, 1) : directions, batch_first ? directions : batch, exactly(hidden));
    sw_infer_output(in, 0, x->tensor.type);
    SET_SHAPE(in, batch_first ? batch : directions, batch_first ? directions : batch, exactly(hidden));
    for (uint32_t state = 0; state < states; state++) {
        sw_infer_shaped(in, 5 + state, in->rank, in->dims);
        sw_infer_output(in, 1 + state, x->tensor.type);
    }
}

static void infer_recurrent(onnx_infer *in, int64_t gates, uint32_t states) {
    int64_t hidden = sw_infer_positive(in, "hidden_size", dim(input(in, 2), -1).most);
    onnx_extent directions = exactly(CHOICE(in, "direction", "forward", "reverse", "bidirectional") == 2 ? 2 : 1);
    onnx_extent rows = times(exactly(hidden), gates);
    REQUIRE_SHAPE(in, 1, directions, rows, dim(input(in, 0), 2));
    REQUIRE_SHAPE(in, 2, directions, rows, exactly(hidden));
    REQUIRE_SHAPE(in, 3, directions, times(rows, 2));
    REQUIRE_SHAPE(in, 7, directions, times(exactly(hidden), 3));
    sw_infer_recurrent_outputs(in, hidden, states);
}

static void infer_rnn(onnx_infer *in) {
    infer_recurrent(in, 1, 1);
}

static void infer_gru(onnx_infer *in) {
    infer_recurrent(in, 3, 1);
}

static void infer_lstm(onnx_infer *in) {
    infer_recurrent(in, 4, 2);
}

/* clang-format off */
static const onnx_operator rows[] = {
    {"Det", 1, infer_det, CONTRACTS, NO_INPUT},
    {"Einsum", 1, infer_einsum, VARIADIC | CONTRACTS, NO_INPUT, sw_evaluate_einsum, REHEARSES, ONNX_NUMBERS & ~ONNX_HALVES},
    {"GRU", 3, infer_gru, CONTRACTS, NO_INPUT, sw_evaluate_gru, REHEARSES | ANY_OUTPUTS, ONNX_FLOATS},
    {"Gemm", 2, sw_infer_gemm, CONTRACTS, NO_INPUT, sw_evaluate_gemm, REHEARSES, ONNX_REALS},
    {"GroupedMatMul", 3, infer_grouped_mat_mul, CONTRACTS, NO_INPUT},
    {"LSTM", 3, infer_lstm, CONTRACTS, NO_INPUT, sw_evaluate_lstm, REHEARSES | ANY_OUTPUTS, ONNX_FLOATS},
    {"MatMul", 2, infer_mat_mul, CONTRACTS, NO_INPUT, sw_evaluate_mat_mul, REHEARSES, ONNX_NUMBERS},
    {"RNN", 3, infer_rnn, CONTRACTS, NO_INPUT, sw_evaluate_rnn, REHEARSES | ANY_OUTPUTS, ONNX_FLOATS},
};
/* clang-format on */

ONNX_FAMILY(sw_onnx_products, rows);
