/* What the usual kernel of an operator takes for itself. These are estimates from shapes: another runtime's kernel may
 * work in tiles and take far less. */
#include "base/error.h"
#include "onnx/program.h"
#include "onnx/saturating.h"

/* One that is left out has no axes and no bytes. */
static const onnx_tensor *tensor_among(onnx_value *const *values, uint32_t count, uint32_t index) {
    static const onnx_tensor absent;
    return index < count && values[index] != NULL ? &values[index]->tensor : &absent;
}

static const onnx_tensor *operand(const onnx_step *step, uint32_t index) {
    return tensor_among(step->inputs, step->input_count, index);
}

static const onnx_tensor *result(const onnx_step *step, uint32_t index) {
    return tensor_among(step->outputs, step->output_count, index);
}

/* 0 for an axis that is not there. */
static uint64_t length(const onnx_tensor *tensor, uint32_t axis) {
    return axis < tensor->rank ? (uint64_t)tensor->dims[axis] : 0;
}

static uint64_t volume(const onnx_tensor *tensor, uint32_t first, uint32_t end) {
    uint64_t count = 1;
    for (uint32_t axis = first; axis < SW_MIN(end, tensor->rank); axis++) {
        count = product_of(count, length(tensor, axis));
    }
    return count;
}

static uint64_t attribute(const onnx_step *step, const char *name) {
    return (uint64_t)SW_MAX(sw_onnx_int(step->attributes, name, 1), 0);
}

/* Kernels work on narrower types in float. */
static uint64_t as_reals(const onnx_step *step, uint64_t count) {
    return product_of(count, operand(step, 0)->type == ONNX_DOUBLE ? sizeof(double) : sizeof(float));
}

/* Of every query against every key, for a query that is [batch, tokens, ...] or [batch, heads, tokens, width]. */
static uint64_t scores(const onnx_step *step, const char *heads, uint64_t keys) {
    const onnx_tensor *query = operand(step, 0);
    uint64_t rows = query->rank == 4 ? volume(query, 0, 3) : product_of(volume(query, 0, 2), attribute(step, heads));
    return as_reals(step, product_of(rows, keys));
}

static uint64_t key_tokens(const onnx_step *step) {
    const onnx_tensor *key = operand(step, operand(step, 1)->rank > 0);
    return length(key, key->rank == 4 ? 2 : 1);
}

static uint64_t attention(const onnx_step *step, uint32_t past) {
    return scores(step, "q_num_heads", sum_of(key_tokens(step), length(operand(step, past), 2)));
}

static uint64_t multi_head_attention(const onnx_step *step, uint32_t past) {
    return scores(step, "num_heads", sum_of(key_tokens(step), length(operand(step, past), 2)));
}

static uint64_t group_query_attention(const onnx_step *step, uint32_t past) {
    uint64_t cached = SW_MAX(length(result(step, 1), 2), length(operand(step, past), 2));
    return scores(step, "num_heads", SW_MAX(cached, key_tokens(step)));
}

/* It also holds the queries, keys and values that it projects. */
static uint64_t projecting_attention(const onnx_step *step, uint32_t past) {
    const onnx_tensor *x = operand(step, 0);
    return sum_of(scores(step, "num_heads", sum_of(length(x, 1), length(operand(step, past), 3))),
                  as_reals(step, product_of(volume(x, 0, 2), length(operand(step, 1), 1))));
}

/* The patches of one image and one group, laid out as a matrix (im2col). */
static uint64_t patches(const onnx_step *step, const onnx_tensor *weights, const onnx_tensor *image) {
    bool channels_last = sw_onnx_int(step->attributes, "channels_last", 0) != 0;
    uint64_t positions = channels_last ? volume(image, 1, image->rank - 1) : volume(image, 2, SW_MAX_RANK);
    uint64_t count = product_of(volume(weights, 1, SW_MAX_RANK), positions);
    return sw_onnx_type_bits(operand(step, 0)->type) == 8 ? count : as_reals(step, count);
}

static uint64_t convolution(const onnx_step *step, uint32_t weights) {
    bool pointwise = volume(operand(step, weights), 2, SW_MAX_RANK) == 1 &&
                     volume(operand(step, 0), 2, SW_MAX_RANK) == volume(result(step, 0), 2, SW_MAX_RANK);
    return pointwise ? 0 : patches(step, operand(step, weights), result(step, 0));
}

static uint64_t transposed_convolution(const onnx_step *step, uint32_t weights) {
    return patches(step, operand(step, weights), operand(step, 0));
}

/* A transposed copy of each operand, and of the result. */
static uint64_t einsum(const onnx_step *step, uint32_t first) {
    uint64_t bytes = result(step, 0)->bytes;
    for (uint32_t i = first; i < step->input_count; i++) {
        bytes = sum_of(bytes, operand(step, i)->bytes);
    }
    return bytes;
}

/* The gates of every step. `axis` is where the weights have them. */
static uint64_t recurrence(const onnx_step *step, uint32_t axis) {
    const onnx_tensor *weights = operand(step, 1);
    return as_reals(step, product_of(volume(operand(step, 0), 0, 2), length(weights, 0) * length(weights, axis)));
}

/* Its weights, dequantised. */
static uint64_t packed_product(const onnx_step *step, uint32_t unused) {
    (void)unused;
    return as_reals(step, product_of(attribute(step, "K"), attribute(step, "N")));
}

/* A byte for each element of the input that it quantises. */
static uint64_t quantising_product(const onnx_step *step, uint32_t input) {
    return (uint64_t)operand(step, input)->count;
}

/* The hidden layer of each expert that a token is sent to. */
static uint64_t experts(const onnx_step *step, uint32_t weights) {
    const onnx_tensor *x = operand(step, 0);
    uint64_t width = SW_MAX(length(operand(step, weights), 1), length(operand(step, weights), 2));
    return as_reals(step, product_of(product_of(volume(x, 0, x->rank - 1), attribute(step, "k")), width));
}

static const struct {
    const char *name;
    uint64_t (*bytes)(const onnx_step *step, uint32_t detail);
    uint32_t detail;
} estimates[] = {
    {"Attention", attention, 4},
    {"Conv", convolution, 1},
    {"ConvInteger", convolution, 1},
    {"ConvTranspose", transposed_convolution, 1},
    {"DeformConv", convolution, 1},
    {"Einsum", einsum, 0},
    {"GRU", recurrence, 1},
    {"LSTM", recurrence, 1},
    {"QLinearConv", convolution, 3},
    {"RNN", recurrence, 1},
    {"ai.onnx.preview.FlexAttention", attention, SW_NONE},
    {"com.microsoft.Attention", projecting_attention, 4},
    {"com.microsoft.DynamicQuantizeLSTM", recurrence, 2},
    {"com.microsoft.DynamicQuantizeMatMul", quantising_product, 0},
    {"com.microsoft.FusedConv", convolution, 1},
    {"com.microsoft.GroupQueryAttention", group_query_attention, 3},
    {"com.microsoft.MatMulNBits", packed_product},
    {"com.microsoft.MoE", experts, 2},
    {"com.microsoft.MultiHeadAttention", multi_head_attention, 6},
    {"com.microsoft.QAttention", projecting_attention, 8},
    {"com.microsoft.QLinearConv", convolution, 3},
    {"com.microsoft.QMoE", experts, 2},
};

uint64_t sw_onnx_undeclared_workspace(const onnx_step *step) {
    for (size_t i = 0; step->op != NULL && step->op->traits & CONTRACTS && i < SW_COUNT_OF(estimates); i++) {
        if (strcmp(step->op->name, estimates[i].name) == 0) {
            return SW_MIN(estimates[i].bytes(step, estimates[i].detail), (uint64_t)INT64_MAX);
        }
    }
    return 0;
}
