/* GatherBlockQuantized: a Gather from a table whose blocks have a scale and a zero point each. */
#include "onnx/evaluate/support/codes.h"
#include "onnx/evaluate/support/narrow.h"

enum { CODES, INDICES, SCALES, ZEROS };

typedef struct table {
    const onnx_call *call;
    int64_t bits;              /* of the codes in a table of bytes; 0 if each element is one code */
    int64_t dims[SW_MAX_RANK]; /* in codes */
    uint32_t blocked_axis;
    int64_t block;
} table;

static sw_status check_scales(const table *at, sw_error *error) {
    const onnx_tensor *codes = &at->call->inputs[CODES];
    const onnx_tensor *scales = &at->call->inputs[SCALES];
    const onnx_tensor *zeros = onnx_optional_input(at->call, ZEROS);
    bool fit = scales->rank == codes->rank && (zeros == NULL || zeros->rank == codes->rank);
    for (uint32_t axis = 0; fit && axis < codes->rank; axis++) {
        int64_t length = scales->dims[axis];
        fit = axis == at->blocked_axis ? length == at->dims[axis] / at->block + (at->dims[axis] % at->block > 0)
                                       : length == at->dims[axis] || length == 1;
        int64_t in_one = at->bits > 0 && axis + 1 == codes->rank ? 8 / at->bits : 1;
        fit &= zeros == NULL || zeros->dims[axis] == length / in_one + (length % in_one > 0);
    }
    return require_that(fit, "a scale, and a zero point if any, for each block", error);
}

static sw_status read_table(const onnx_call *call, uint32_t gathered_axis, table *out, sw_error *error) {
    const onnx_tensor *codes = &call->inputs[CODES];
    SW_TRY(require_type(&call->inputs[INDICES], ONNX_BIT(ONNX_INT32) | ONNX_BIT(ONNX_INT64), error));
    SW_TRY(require_type(&call->inputs[SCALES], ONNX_FLOATS | ONNX_HALVES, error));
    SW_TRY(require_type(onnx_optional_input(call, ZEROS), ONNX_BIT(codes->type), error));
    int64_t axis = sw_onnx_int(call->attributes, "quantize_axis", 1);
    SW_TRY(
        require_that(axis >= -(int64_t)codes->rank && axis < codes->rank, "a quantize_axis that the table has", error));
    *out = (table){call, codes->type == ONNX_UINT8 ? sw_onnx_int(call->attributes, "bits", 4) : 0,
                   .blocked_axis = from_front(axis, codes->rank),
                   .block = sw_onnx_int(call->attributes, "block_size", 128)};
    for (uint32_t i = 0; i < codes->rank; i++) {
        out->dims[i] = codes->dims[i];
    }
    if (out->bits > 0 && out->bits < 8) {
        SW_TRY(require_that(gathered_axis + 1 < codes->rank, "a gather_axis other than the packed one", error));
        out->dims[codes->rank - 1] = call->outputs->dims[call->outputs->rank - 1];
    }
    SW_TRY(require_that(out->block >= 0, "a block_size that is not negative", error));
    out->block = out->block > 0 ? out->block : SW_MAX(out->dims[out->blocked_axis], 1);
    return check_scales(out, error);
}

/* The index of the scale for a code. */
static int64_t block_of(const table *at, int64_t code) {
    const onnx_tensor *scales = &at->call->inputs[SCALES];
    int64_t block = 0;
    int64_t stride = 1;
    for (uint32_t axis = at->call->inputs[CODES].rank; axis-- > 0;) {
        int64_t place = code % at->dims[axis] / (axis == at->blocked_axis ? at->block : 1);
        block += scales->dims[axis] > 1 ? place * stride : 0;
        stride *= scales->dims[axis];
        code /= at->dims[axis];
    }
    return block;
}

static float value_at(const table *at, int64_t code) {
    const onnx_tensor *codes = &at->call->inputs[CODES];
    const onnx_tensor *scales = &at->call->inputs[SCALES];
    const onnx_tensor *zeros = onnx_optional_input(at->call, ZEROS);
    int64_t block = block_of(at, code);
    float scale = (float)sw_onnx_get_real(scales, block);
    if (at->bits == 0) {
        return (float)(sw_onnx_get_number(codes, code) - (zeros != NULL ? sw_onnx_get_number(zeros, block) : 0)) *
               scale;
    }
    /* Each line of zero points starts on a byte. */
    int64_t line = scales->dims[scales->rank - 1];
    float zero = zeros != NULL
                     ? code_at(element_at(zeros, block / line * zeros->dims[zeros->rank - 1]), block % line, at->bits)
                     : middle_code(at->bits);
    return (code_at(codes->data, code, at->bits) - zero) * scale;
}

/* Unlike in Gather, an index out of range gives zeros. */
sw_status sw_evaluate_gather_block_quantized(const onnx_call *call, sw_error *error) {
    const onnx_tensor *indices = &call->inputs[INDICES];
    const onnx_tensor *out = call->outputs;
    uint32_t axis = from_front(sw_onnx_int(call->attributes, "gather_axis", 0), call->inputs->rank);
    table at;
    SW_TRY(read_table(call, axis, &at, error));
    int64_t inner = volume(out, axis + indices->rank, out->rank);
    for (int64_t slice = 0; !rehearsing(call) && slice * inner < out->count; slice++) {
        int64_t index = 0;
        bool found = read_index(indices, slice % indices->count, at.dims[axis], &index, NULL) == SW_OK;
        int64_t first = (slice / indices->count * at.dims[axis] + index) * inner;
        for (int64_t k = 0; k < inner; k++) {
            sw_onnx_set_real(out, slice * inner + k, found ? value_at(&at, first + k) : 0);
        }
    }
    return SW_OK;
}
