/* Products and convolutions of 8-bit integers, through float BLAS yet exact: each is cut into blocks so shallow that no
 * sum passes 2^24, and the blocks are added as integers. */
#include <math.h>

#include "onnx/evaluate/images/window.h"
#include "onnx/evaluate/products/products.h"

/* 256 * 255 * 255 < 2^24. */
enum { BLOCK = 256 };

/* A factor's zero points and scales are one for all, or one for each of its rows (left) or columns (right). */
typedef struct factor {
    const onnx_tensor *codes;
    const onnx_tensor *zeros;  /* may be NULL */
    const onnx_tensor *scales; /* NULL if the result is the plain sum */
    int64_t first;             /* of this matrix, in `codes` */
    int64_t first_line;        /* in `zeros` and `scales` */
    float *block;
} factor;

typedef struct product {
    const onnx_call *call;
    onnx_stack shape;
    factor left;
    factor right;
    const onnx_window *window; /* if the right factor is an image, whose patches are the matrix */
    int64_t first_result;
    float *block_sums;
    uint32_t *sums; /* which wrap, as the standard allows */
} product;

static double line_value(const factor *of, const onnx_tensor *values, int64_t line) {
    return values != NULL ? sw_onnx_get_real(values, (of->first_line + line) % values->count) : 0;
}

/* out[i] = the code at first + i * step, less zeros[i * zero_step]. */
static inline void centre(const onnx_tensor *codes, int64_t first, int64_t step, int64_t count, const float *zeros,
                          int64_t zero_step, float *out) {
    const uint8_t *from = (const uint8_t *)codes->data + first;
    int32_t flip = codes->type == ONNX_INT8 ? 128 : 0;
    VECTORISED for (int64_t i = 0; i < count; i++) {
        out[i] = (float)((from[i * step] ^ flip) - flip) - zeros[i * zero_step];
    }
}

static void load_left(const product *p, onnx_span rows, onnx_span depth) {
    for (int64_t i = 0; i < rows.count; i++) {
        float zero = (float)line_value(&p->left, p->left.zeros, rows.start + i);
        centre(p->left.codes, p->left.first + (rows.start + i) * p->shape.depth + depth.start, 1, depth.count, &zero, 0,
               p->left.block + i * depth.count);
    }
}

static void load_right(const product *p, onnx_span depth, onnx_span columns) {
    const onnx_window *window = p->window;
    int64_t end = columns.start + columns.count;
    float zeros[BLOCK] = {0};
    for (int64_t j = 0; j < columns.count; j++) {
        zeros[j] = (float)line_value(&p->right, p->right.zeros, columns.start + j);
    }
    for (int64_t k = depth.start; k < depth.start + depth.count; k++) {
        float *out = p->right.block + (k - depth.start) * columns.count;
        if (window == NULL) {
            centre(p->right.codes, p->right.first + k * p->shape.columns + columns.start, 1, columns.count, zeros, 1,
                   out);
            continue;
        }
        memset(out, 0, (size_t)columns.count * sizeof *out);
        for (int64_t at = columns.start; at < end; at = row_end(window, at, end)) {
            onnx_run run = sw_window_run(window, k % window->taps, at, row_end(window, at, end));
            centre(p->right.codes, p->right.first + k / window->taps * window->plane + run.source, window->step,
                   run.count, zeros, 0, out + run.first - columns.start);
        }
    }
}

static void store_row(const product *p, int64_t row, onnx_span columns, const uint32_t *sums) {
    const onnx_tensor *out = p->call->outputs;
    int64_t first = p->first_result + row * p->shape.columns + columns.start;
    if (p->left.scales == NULL) {
        memcpy(element_at(out, first), sums, (size_t)columns.count * sizeof *sums);
        return;
    }
    const onnx_tensor *biases = p->window != NULL ? onnx_optional_input(p->call, 8) : NULL;
    double bias = line_value(&p->left, biases, row);
    float scale = (float)line_value(&p->left, p->left.scales, row);
    float out_scale = (float)sw_onnx_get_real(&p->call->inputs[6], 0);
    double zero = sw_onnx_get_real(&p->call->inputs[7], 0);
    double least = out->type == ONNX_INT8 ? INT8_MIN : 0;
    for (int64_t j = 0; j < columns.count; j++) {
        float multiplier = scale * (float)line_value(&p->right, p->right.scales, columns.start + j) / out_scale;
        double code = nearbyintf((float)((int32_t)sums[j] + bias) * multiplier) + zero;
        sw_onnx_set_real(out, first + j, fmin(fmax(code, least), least + UINT8_MAX));
    }
}

static onnx_span block_at(int64_t start, int64_t length) {
    return (onnx_span){start, SW_MIN(length - start, BLOCK)};
}

static void multiply_block(const product *p, onnx_span rows, onnx_span columns) {
    int64_t count = rows.count * columns.count;
    memset(p->sums, 0, (size_t)count * sizeof *p->sums);
    for (int64_t k = 0; k < p->shape.depth; k += BLOCK) {
        onnx_span depth = block_at(k, p->shape.depth);
        load_left(p, rows, depth);
        load_right(p, depth, columns);
        sw_onnx_multiply((onnx_product){rows.count,
                                        columns.count,
                                        depth.count,
                                        {p->left.block, depth.count},
                                        {p->right.block, columns.count},
                                        p->block_sums,
                                        columns.count,
                                        .alpha = 1,
                                        .beta = 0});
        VECTORISED for (int64_t i = 0; i < count; i++) {
            p->sums[i] += (uint32_t)(int32_t)p->block_sums[i];
        }
    }
    for (int64_t i = 0; i < rows.count; i++) {
        store_row(p, rows.start + i, columns, p->sums + i * columns.count);
    }
}

static void multiply(const product *p) {
    for (int64_t i = 0; i < p->shape.rows; i += BLOCK) {
        for (int64_t j = 0; j < p->shape.columns; j += BLOCK) {
            multiply_block(p, block_at(i, p->shape.rows), block_at(j, p->shape.columns));
        }
    }
}

/* The first or second factor among the inputs. It may have `lines` zero points and scales, or one. */
static sw_status read_factor(const onnx_call *call, uint32_t which, int64_t lines, factor *out, sw_error *error) {
    bool scaled = call->outputs->type != ONNX_INT32;
    *out = scaled ? (factor){&call->inputs[3 * which], &call->inputs[3 * which + 2], &call->inputs[3 * which + 1]}
                  : (factor){&call->inputs[which], onnx_optional_input(call, 2 + which)};
    SW_TRY(require_type(out->codes, ONNX_BYTES, error));
    SW_TRY(require_type(out->zeros, ONNX_BIT(out->codes->type), error));
    for (int i = 0; i < 2; i++) {
        const onnx_tensor *values = i == 0 ? out->zeros : out->scales;
        if (values != NULL && values->count != 1 && values->count != lines) {
            return sw_fail(error, SW_UNSUPPORTED,
                           "it cannot be computed with %" PRId64 " zero points or scales for factor %u", values->count,
                           which);
        }
    }
    return SW_OK;
}

static sw_status prepare(product *p, bool scaled, sw_error *error) {
    const onnx_call *call = p->call;
    SW_TRY(require_types(call, ONNX_NUMBERS, error));
    SW_TRY(sw_onnx_require_blas(call, error));
    if (scaled && (call->inputs[6].count != 1 || call->inputs[7].count != 1)) {
        return sw_fail(error, SW_UNSUPPORTED, "it cannot be computed unless its result has one scale and zero point");
    }
    int64_t rows = SW_MIN(p->shape.rows, BLOCK);
    int64_t columns = SW_MIN(p->shape.columns, BLOCK);
    int64_t depth = SW_MIN(p->shape.depth, BLOCK);
    p->left.block = sw_onnx_take(call, rows, depth, sizeof(float));
    p->right.block = sw_onnx_take(call, depth, columns, sizeof(float));
    p->block_sums = sw_onnx_take(call, rows, columns, sizeof(float));
    p->sums = sw_onnx_take(call, rows, columns, sizeof(uint32_t));
    return SW_OK;
}

static sw_status multiply_stacks(const onnx_call *call, bool scaled, sw_error *error) {
    const onnx_tensor *a = call->inputs;
    onnx_rows pairs;
    product p = {call, sw_onnx_stack_of(a, &call->inputs[scaled ? 3 : 1], call->outputs, &pairs)};
    SW_TRY(read_factor(call, 0, a->rank > 1 ? a->dims[a->rank - 2] : 1, &p.left, error));
    SW_TRY(read_factor(call, 1, p.shape.columns, &p.right, error));
    SW_TRY(prepare(&p, scaled, error));
    while (!rehearsing(call) && sw_rows_next(&pairs)) {
        for (int64_t k = 0; k < pairs.row.length; k++) {
            p.left.first = row_at(&pairs, 0, k) * p.shape.rows * p.shape.depth;
            p.right.first = row_at(&pairs, 1, k) * p.shape.depth * p.shape.columns;
            p.first_result = (pairs.done + k) * p.shape.rows * p.shape.columns;
            multiply(&p);
        }
    }
    return SW_OK;
}

static sw_status convolve(const onnx_call *call, bool scaled, sw_error *error) {
    const onnx_tensor *image = call->inputs;
    const onnx_tensor *weights = &call->inputs[scaled ? 3 : 1];
    int64_t groups = sw_onnx_int(call->attributes, "group", 1);
    onnx_window window;
    SW_TRY(sw_window_read(call, image, call->outputs, weights, &window, error));
    product p = {call, {weights->dims[0] / groups, window.positions, stride_of(weights, 0)}, .window = &window};
    SW_TRY(read_factor(call, 0, 1, &p.right, error));
    SW_TRY(read_factor(call, 1, weights->dims[0], &p.left, error));
    SW_TRY(prepare(&p, scaled, error));
    for (int64_t part = 0; part < image->dims[0] * groups && !rehearsing(call); part++) {
        p.left.first_line = part % groups * p.shape.rows;
        p.left.first = p.left.first_line * p.shape.depth;
        p.right.first = part * weights->dims[1] * window.plane;
        p.first_result = part * p.shape.rows * p.shape.columns;
        multiply(&p);
    }
    return SW_OK;
}

sw_status sw_evaluate_mat_mul_integer(const onnx_call *call, sw_error *error) {
    return multiply_stacks(call, false, error);
}

sw_status sw_evaluate_qlinear_mat_mul(const onnx_call *call, sw_error *error) {
    SW_TRY(require_type(call->outputs, ONNX_BYTES, error));
    return multiply_stacks(call, true, error);
}

sw_status sw_evaluate_conv_integer(const onnx_call *call, sw_error *error) {
    return convolve(call, false, error);
}

sw_status sw_evaluate_qlinear_conv(const onnx_call *call, sw_error *error) {
    SW_TRY(require_type(call->outputs, ONNX_BYTES, error));
    return convolve(call, true, error);
}
