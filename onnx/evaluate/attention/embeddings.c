/* EmbedLayerNormalization: the normalised sum of a token's word, position and segment embeddings. */
#include "onnx/evaluate/support/maths.h"

enum { IDS, SEGMENT_IDS, WORDS, POSITIONS, SEGMENTS, GAMMA, BETA, MASK, POSITION_IDS };
enum { MASK_LENGTHS = 1, SUMS };

static bool is_table(const onnx_tensor *table, int64_t width) {
    return table != NULL && table->rank == 2 && table->dims[1] == width;
}

static sw_status check_shapes(const onnx_call *call, sw_error *error) {
    const int64_t *dims = call->outputs->dims;
    for (uint32_t i = 0; i < SW_MIN(call->input_count, POSITION_IDS + 1); i++) {
        SW_TRY(require_type(&call->inputs[i],
                            i >= WORDS && i <= BETA ? ONNX_FLOATS | ONNX_HALVES : ONNX_BIT(ONNX_INT32), error));
    }
    const onnx_tensor *segment_ids = onnx_optional_input(call, SEGMENT_IDS);
    const onnx_tensor *positions = onnx_optional_input(call, POSITION_IDS);
    SW_TRY(require_that(dims[1] > 0 && dims[2] > 0 && is_table(onnx_optional_input(call, POSITIONS), dims[2]) &&
                            (segment_ids == NULL || is_table(onnx_optional_input(call, SEGMENTS), dims[2])),
                        "tokens, and embeddings of one width", error));
    SW_TRY(require_that(onnx_optional_input(call, GAMMA) != NULL && onnx_optional_input(call, BETA) != NULL &&
                            FITS(&call->inputs[GAMMA], dims[2]) && FITS(&call->inputs[BETA], dims[2]),
                        "a gamma and a beta of the embeddings' width", error));
    return require_that(FITS(segment_ids, dims[0], dims[1]) &&
                            FITS(onnx_optional_input(call, MASK), dims[0], dims[1]) &&
                            (FITS(positions, dims[0], dims[1]) || FITS(positions, 1, dims[1])),
                        "segment_ids, position_ids and a mask of the shape of input_ids", error);
}

static sw_status add_embedding(const onnx_tensor *table, int64_t row, float *sum, float *room, sw_error *error) {
    if (row < 0 || row >= table->dims[0]) {
        return sw_fail(error, SW_INVALID_ARGUMENT, "index %" PRId64 " is out of range for a length of %" PRId64, row,
                       table->dims[0]);
    }
    const float *added = sw_onnx_as_floats(table, row * table->dims[1], table->dims[1], room);
    VECTORISED for (int64_t k = 0; k < table->dims[1]; k++) {
        sum[k] += added[k];
    }
    return SW_OK;
}

/* `row` has room for three rows. */
static sw_status embed(const onnx_call *call, int64_t token, float *row, sw_error *error) {
    const onnx_tensor *in = call->inputs;
    const onnx_tensor *positions = onnx_optional_input(call, POSITION_IDS);
    int64_t width = in[WORDS].dims[1];
    int64_t position = positions != NULL ? sw_onnx_get_int(positions, token % positions->count) : token % in->dims[1];
    memset(row, 0, (size_t)width * sizeof *row);
    SW_TRY(add_embedding(&in[WORDS], sw_onnx_get_int(&in[IDS], token), row, row + width, error));
    SW_TRY(add_embedding(&in[POSITIONS], position, row, row + width, error));
    if (onnx_optional_input(call, SEGMENT_IDS) != NULL) {
        SW_TRY(add_embedding(&in[SEGMENTS], sw_onnx_get_int(&in[SEGMENT_IDS], token), row, row + width, error));
    }
    if (optional_output(call, SUMS) != NULL) {
        sw_onnx_store_floats(&call->outputs[SUMS], token * width, width, row);
    }
    float epsilon = sw_onnx_float(call->attributes, "epsilon", 1e-12F);
    onnx_attribute attribute = {"epsilon", ONNX_ATTRIBUTE_FLOATS, 1, &epsilon};
    onnx_tensor operands[3];
    for (int i = 0; i < 3; i++) {
        operands[i] = (onnx_tensor){ONNX_FLOAT, 1, &width, width, (uint64_t)width * sizeof *row, row + i * width};
    }
    sw_onnx_load_floats(&in[GAMMA], 0, width, operands[1].data);
    sw_onnx_load_floats(&in[BETA], 0, width, operands[2].data);
    SW_TRY(sw_evaluate_layer_normalization(&(onnx_call){operands, operands, 3, 1, {&attribute, 1}}, error));
    sw_onnx_store_floats(call->outputs, token * width, width, row);
    return SW_OK;
}

sw_status sw_evaluate_embed_layer_normalization(const onnx_call *call, sw_error *error) {
    const onnx_tensor *mask = onnx_optional_input(call, MASK);
    const onnx_tensor *lengths = optional_output(call, MASK_LENGTHS);
    SW_TRY(check_shapes(call, error));
    float *row = sw_onnx_take(call, 3, call->outputs->dims[2], sizeof(float));
    if (rehearsing(call)) {
        return SW_OK;
    }
    if (lengths != NULL) {
        sw_onnx_fill(lengths, 0, lengths->count, NULL);
    }
    for (int64_t token = 0; token < call->inputs->count; token++) {
        SW_TRY(embed(call, token, row, error));
        if (lengths != NULL && mask != NULL) {
            ((int32_t *)lengths->data)[token / mask->dims[1]] += sw_onnx_get_int(mask, token) == 1;
        }
    }
    return SW_OK;
}
