/* MatMulNBits: a product with weights of a few bits each, which are expanded a tile of columns at a time. */
#include "onnx/evaluate/blas.h"

enum { TILE_COLUMNS = 64, LARGEST_BLOCK = 1 << 16 };
enum { CODES = 1, SCALES, ZEROS, GROUPS, BIAS };

/* Each column is cut into blocks, which have a scale and a zero point each. */
typedef struct packing {
    int64_t depth;
    int64_t columns;
    int64_t bits;
    int64_t block;
    int64_t blocks;     /* in a column */
    int64_t code_bytes; /* of a column */
    int64_t zero_step;  /* elements of the zero points that a column has */
} packing;

static bool holds(const onnx_tensor *tensor, int64_t columns, int64_t each) {
    return tensor == NULL || (tensor->count % columns == 0 && tensor->count / columns == each);
}

static sw_status read_packing(const onnx_call *call, packing *out, sw_error *error) {
    const onnx_tensor *zeros = onnx_optional_input(call, ZEROS);
    SW_TRY(require_floats(call, 1 << CODES | 1 << ZEROS | 1 << GROUPS, error));
    SW_TRY(require_type(&call->inputs[CODES], ONNX_BIT(ONNX_UINT8), error));
    SW_TRY(require_type(zeros, ONNX_BIT(ONNX_UINT8) | ONNX_FLOATS, error));
    SW_TRY(sw_onnx_require_blas(call, error));
    *out = (packing){call->inputs->dims[call->inputs->rank - 1], call->outputs->dims[call->outputs->rank - 1],
                     sw_onnx_int(call->attributes, "bits", 4), sw_onnx_int(call->attributes, "block_size", 0)};
    if ((out->bits != 2 && out->bits != 4 && out->bits != 8) || out->block < 1 || out->block > LARGEST_BLOCK ||
        out->block % 8 != 0 || onnx_optional_input(call, GROUPS) != NULL || flag(call, "weight_prepacked", false)) {
        return sw_fail(error, SW_UNSUPPORTED,
                       "it needs 2, 4 or 8 bits, blocks of a multiple of 8, and weights in their plain order");
    }
    out->blocks = (out->depth + out->block - 1) / out->block;
    out->code_bytes = out->blocks * out->block * out->bits / 8;
    out->zero_step = zeros != NULL && is_real(zeros) ? out->blocks : (out->blocks * out->bits + 7) / 8;
    if (!holds(&call->inputs[CODES], out->columns, out->code_bytes) ||
        !holds(&call->inputs[SCALES], out->columns, out->blocks) || !holds(zeros, out->columns, out->zero_step) ||
        !holds(onnx_optional_input(call, BIAS), out->columns, 1)) {
        return sw_fail(error, SW_UNSUPPORTED,
                       "its weights, scales, zero points or bias do not fit K, N and block_size");
    }
    return SW_OK;
}

/* The first code of a byte is in its low bits. */
static float code_at(const char *codes, int64_t index, int64_t bits) {
    return (float)((uint8_t)codes[index * bits / 8] >> index * bits % 8 & ((1 << bits) - 1));
}

static void expand_column(const onnx_call *call, const packing *how, int64_t column, float *out) {
    const char *codes = element_at(&call->inputs[CODES], column * how->code_bytes);
    const onnx_tensor *zeros = onnx_optional_input(call, ZEROS);
    for (int64_t block = 0; block < how->blocks; block++) {
        float scale = floats_of(&call->inputs[SCALES])[column * how->blocks + block];
        float zero = zeros == NULL    ? (float)(1 << (how->bits - 1))
                     : is_real(zeros) ? floats_of(zeros)[column * how->zero_step + block]
                                      : code_at(element_at(zeros, column * how->zero_step), block, how->bits);
        for (int64_t k = block * how->block; k < SW_MIN((block + 1) * how->block, how->depth); k++) {
            out[k] = (code_at(codes, k, how->bits) - zero) * scale;
        }
    }
}

sw_status sw_evaluate_mat_mul_n_bits(const onnx_call *call, sw_error *error) {
    packing how;
    SW_TRY(read_packing(call, &how, error));
    float *tile = sw_onnx_take(call, SW_MIN(how.columns, TILE_COLUMNS), how.depth, sizeof(float));
    if (rehearsing(call)) {
        return SW_OK;
    }
    const float *bias = floats_of(onnx_optional_input(call, BIAS));
    float *out = floats_of(call->outputs);
    for (int64_t first = 0; first < how.columns; first += TILE_COLUMNS) {
        int64_t width = SW_MIN(how.columns - first, TILE_COLUMNS);
        for (int64_t j = 0; j < width; j++) {
            expand_column(call, &how, first + j, tile + j * how.depth);
        }
        sw_onnx_multiply((onnx_product){call->outputs->count / how.columns,
                                        width,
                                        how.depth,
                                        {floats_of(call->inputs), how.depth},
                                        {tile, how.depth, true},
                                        out + first,
                                        how.columns,
                                        .alpha = 1,
                                        .beta = 0});
    }
    for (int64_t k = 0; bias != NULL && k < call->outputs->count; k++) {
        out[k] += bias[k % how.columns];
    }
    return SW_OK;
}
