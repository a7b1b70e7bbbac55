/* MatMulNBits: a product with weights of a few bits each, in float whatever its accuracy_level. A few rows are
 * multiplied straight from the codes. For more, the weights are expanded a tile of columns at a time. */
#include "onnx/evaluate/products/blas.h"
#include "onnx/evaluate/support/codes.h"
#include "onnx/evaluate/support/maths.h"

enum { TILE_COLUMNS = 64, LARGEST_BLOCK = 1 << 16 };
enum { WORD_BITS = 32, HALF_WORD_BITS = 16, CHUNK_BYTES = LANES * WORD_BITS / 8, HALF_CHUNK_BYTES = CHUNK_BYTES / 2 };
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
    SW_TRY(require_type(&call->inputs[SCALES], ONNX_FLOATS | ONNX_HALVES, error));
    SW_TRY(require_type(onnx_optional_input(call, BIAS), ONNX_FLOATS | ONNX_HALVES, error));
    SW_TRY(require_type(&call->inputs[CODES], ONNX_BIT(ONNX_UINT8), error));
    SW_TRY(require_type(zeros, ONNX_BIT(ONNX_UINT8) | ONNX_FLOATS | ONNX_HALVES, error));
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

typedef struct column {
    const uint8_t *codes;
    const float *scales;
    const float *zeros;
} column;

typedef struct packed_product {
    const onnx_call *call;
    packing how;
    int64_t rows;
    int64_t chunks; /* in a column, if it is multiplied straight from its codes; else 0 */
    /* The workspace. */
    float *scales; /* of one column */
    float *zeros;
    float *widened;  /* the rows, if they are not floats */
    float *arranged; /* the rows, to match the chunks */
    float *weights;  /* a tile */
    float *results;  /* of a tile */
} packed_product;

INLINED column column_at(const packed_product *at, int64_t index) {
    const packing *how = &at->how;
    const onnx_tensor *zeros = onnx_optional_input(at->call, ZEROS);
    column found = {(const uint8_t *)at->call->inputs[CODES].data + index * how->code_bytes,
                    sw_onnx_as_floats(&at->call->inputs[SCALES], index * how->blocks, how->blocks, at->scales),
                    at->zeros};
    if (zeros != NULL && is_real(zeros)) {
        found.zeros = sw_onnx_as_floats(zeros, index * how->blocks, how->blocks, at->zeros);
    } else if (zeros != NULL) {
        const uint8_t *codes = (const uint8_t *)zeros->data + index * how->zero_step;
        for (int64_t block = 0; block < how->blocks; block++) {
            at->zeros[block] = code_at(codes, block, how->bits);
        }
    }
    return found;
}

INLINED void expand_column(const packing *how, column from, int bits, float *out) {
    int in_byte = 8 / bits;
    int64_t bytes = how->block / in_byte;
    for (int64_t block = 0; block < how->blocks; block++, from.codes += bytes, out += how->block) {
        float scale = from.scales[block];
        float zero = from.zeros[block];
        _Pragma("omp simd simdlen(16)") for (int64_t k = 0; k < bytes; k++) {
            UNROLLED for (int i = 0; i < in_byte; i++) {
                out[k * in_byte + i] = ((float)(from.codes[k] >> i * bits & ((1 << bits) - 1)) - zero) * scale;
            }
        }
    }
}

WIDEST_VECTORS static void multiply_expanded(const packed_product *at, const float *a, int64_t first, int64_t width) {
    const packing *how = &at->how;
    int64_t length = how->blocks * how->block;
    for (int64_t j = 0; j < width; j++) {
        column from = column_at(at, first + j);
        float *out = at->weights + j * length;
        how->bits == 4   ? expand_column(how, from, 4, out)
        : how->bits == 8 ? expand_column(how, from, 8, out)
                         : expand_column(how, from, 2, out);
    }
    sw_onnx_multiply((onnx_product){at->rows,
                                    width,
                                    how->depth,
                                    {a, how->depth},
                                    {at->weights, length, true},
                                    at->results,
                                    width,
                                    .alpha = 1,
                                    .beta = 0});
}

/* A chunk is a vector of words, each of which holds several codes. For each chunk, an arranged row has a vector of what
 * multiplies the words' first codes, one for their second codes, and so on, and then the sum of those vectors. */
static int64_t floats_for_chunk(int64_t bits) {
    return (WORD_BITS / bits + 1) * LANES;
}

/* A code is masked where it lies in its half of the word, which saves a shift. The row is divided to make up for it. */
INLINED int32_t place_of(int64_t code, int64_t bits) {
    return 1 << code * bits % HALF_WORD_BITS;
}

static void arrange_rows(const packed_product *at, const float *a) {
    int64_t in_word = WORD_BITS / at->how.bits;
    for (int64_t row = 0; row < at->rows; row++, a += at->how.depth) {
        for (int64_t word = 0; word < at->chunks * LANES; word++) {
            float *out =
                at->arranged + (row * at->chunks + word / LANES) * floats_for_chunk(at->how.bits) + word % LANES;
            float sum = 0;
            for (int64_t i = 0, k = word * in_word; i < in_word; i++, k++) {
                float factor = k < at->how.depth ? a[k] : 0;
                out[i * LANES] = factor / (float)place_of(i, at->how.bits);
                sum += factor;
            }
            out[in_word * LANES] = sum;
        }
    }
}

typedef int32_t word_lanes __attribute__((vector_size(CHUNK_BYTES), aligned(1), may_alias));

/* Each half of the chunk lies within one block: `low` and `high`. */
INLINED void add_chunk(const void *codes, const float *arranged, column from, int64_t low, int64_t high, int bits,
                       float_lanes *sums) {
    const float_lanes *a = (const float_lanes *)arranged;
    word_lanes words = *(const word_lanes *)codes;
    float_lanes parts[2];
    int codes_in_word = WORD_BITS / bits;
    UNROLLED for (int i = 0; i < codes_in_word; i++) {
        word_lanes half = i * bits < HALF_WORD_BITS ? words : words >> HALF_WORD_BITS;
        float_lanes term = a[i] * __builtin_convertvector(half & ((1 << bits) - 1) * place_of(i, bits), float_lanes);
        if (i < 2) {
            parts[i] = term;
        } else {
            parts[i % 2] += term;
        }
    }
    const float *s = from.scales;
    const float *z = from.zeros;
    float_lanes scales = {s[low], s[low], s[low], s[low], s[high], s[high], s[high], s[high]};
    float_lanes zeros = {z[low], z[low], z[low], z[low], z[high], z[high], z[high], z[high]};
    *sums += (parts[0] + parts[1] - zeros * a[WORD_BITS / bits]) * scales;
}

INLINED float dot_with_codes(const packing *how, column from, const float *arranged, int bits) {
    int block_shift = __builtin_ctzll((uint64_t)(how->block * bits / 8));
    float_lanes sums = {0};
    int64_t byte = 0;
    for (; how->code_bytes - byte >= CHUNK_BYTES; byte += CHUNK_BYTES, arranged += floats_for_chunk(bits)) {
        prefetch_after(from.codes + byte);
        add_chunk(from.codes + byte, arranged, from, byte >> block_shift, (byte + HALF_CHUNK_BYTES) >> block_shift,
                  bits, &sums);
    }
    if (byte < how->code_bytes) {
        uint8_t last[CHUNK_BYTES] = {0};
        memcpy(last, from.codes + byte, HALF_CHUNK_BYTES);
        add_chunk(last, arranged, from, how->blocks - 1, how->blocks - 1, bits, &sums);
    }
    return sum_of_lanes(&sums);
}

WIDEST_VECTORS static void multiply_codes(const packed_product *at, int64_t first, int64_t width) {
    const packing *how = &at->how;
    int64_t row_floats = at->chunks * floats_for_chunk(how->bits);
    for (int64_t j = 0; j < width; j++) {
        column from = column_at(at, first + j);
        prefetch_after(from.scales);
        for (int64_t row = 0; row < at->rows; row++) {
            const float *arranged = at->arranged + row * row_floats;
            at->results[row * width + j] = how->bits == 4   ? dot_with_codes(how, from, arranged, 4)
                                           : how->bits == 8 ? dot_with_codes(how, from, arranged, 8)
                                                            : dot_with_codes(how, from, arranged, 2);
        }
    }
}

static void store_results(const packed_product *at, int64_t first, int64_t width) {
    const onnx_tensor *bias = onnx_optional_input(at->call, BIAS);
    float room[TILE_COLUMNS];
    const float *added = bias != NULL ? sw_onnx_as_floats(bias, first, width, room) : NULL;
    for (int64_t row = 0; row < at->rows; row++) {
        float *results = at->results + row * width;
        for (int64_t j = 0; added != NULL && j < width; j++) {
            results[j] += added[j];
        }
        sw_onnx_store_floats(at->call->outputs, row * at->how.columns + first, width, results);
    }
}

static void take_workspace(packed_product *at) {
    const onnx_call *call = at->call;
    const packing *how = &at->how;
    int64_t block_bytes = how->block * how->bits / 8;
    bool straight =
        at->rows <= THIN_ROWS && block_bytes >= HALF_CHUNK_BYTES && sw_is_power_of_two((uint64_t)block_bytes);
    int64_t width = SW_MIN(how->columns, TILE_COLUMNS);
    at->chunks = straight ? (how->code_bytes + CHUNK_BYTES - 1) / CHUNK_BYTES : 0;
    at->scales = sw_onnx_take(call, 1, how->blocks, sizeof(float));
    at->zeros = sw_onnx_take(call, 1, how->blocks, sizeof(float));
    at->widened = sw_onnx_take(call, call->inputs->type != ONNX_FLOAT, call->inputs->count, sizeof(float));
    at->arranged = sw_onnx_take(call, at->rows * at->chunks, floats_for_chunk(how->bits), sizeof(float));
    at->weights = sw_onnx_take(call, straight ? 0 : width, how->blocks * how->block, sizeof(float));
    at->results = sw_onnx_take(call, at->rows, width, sizeof(float));
}

sw_status sw_evaluate_mat_mul_n_bits(const onnx_call *call, sw_error *error) {
    packed_product at = {call};
    SW_TRY(read_packing(call, &at.how, error));
    at.rows = call->outputs->count / at.how.columns;
    take_workspace(&at);
    if (rehearsing(call)) {
        return SW_OK;
    }
    for (int64_t block = 0; block < at.how.blocks; block++) {
        at.zeros[block] = middle_code(at.how.bits);
    }
    const float *a = sw_onnx_as_floats(call->inputs, 0, call->inputs->count, at.widened);
    if (at.chunks > 0) {
        arrange_rows(&at, a);
    }
    for (int64_t first = 0; first < at.how.columns; first += TILE_COLUMNS) {
        int64_t width = SW_MIN(at.how.columns - first, TILE_COLUMNS);
        if (at.chunks > 0) {
            multiply_codes(&at, first, width);
        } else {
            multiply_expanded(&at, a, first, width);
        }
        store_results(&at, first, width);
    }
    return SW_OK;
}
