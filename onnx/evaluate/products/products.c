/* Matrix products. Floats of 32 and 16 bits go to BLAS; other numbers take a plain loop. */
#include "onnx/evaluate/products/products.h"

onnx_stack sw_onnx_stack_of(const onnx_tensor *a, const onnx_tensor *b, const onnx_tensor *out, onnx_rows *out_pairs) {
    onnx_stack stack = {a->rank > 1 ? a->dims[a->rank - 2] : 1, b->rank > 1 ? b->dims[b->rank - 1] : 1,
                        a->dims[a->rank - 1]};
    onnx_tensor lefts = {a->type, SW_MAX(a->rank, 2) - 2, a->dims};
    onnx_tensor rights = {b->type, SW_MAX(b->rank, 2) - 2, b->dims};
    onnx_tensor results = {out->type, SW_MAX(lefts.rank, rights.rank), out->dims};
    /* With one matrix on the right, all those on the left are one tall matrix. */
    if (volume(&rights, 0, rights.rank) == 1) {
        stack.rows = out->count / stack.columns;
        results.rank = 0;
    }
    sw_rows_broadcast(out_pairs, &results, &lefts, &rights, NULL);
    return stack;
}

/* The result at `first` becomes alpha a b, plus beta times itself unless that is 0. */
static void multiply(const onnx_half_tiles *tiles, onnx_stack shape, onnx_strided a, onnx_strided b,
                     const onnx_tensor *out, int64_t first, float alpha, float beta) {
    if (onnx_type_in(out->type, ONNX_HALVES)) {
        sw_onnx_multiply_halves(tiles, shape, a, b, (onnx_strided){out, first, shape.columns, 1}, alpha, beta);
        return;
    }
    if (out->type == ONNX_FLOAT) {
        bool turn_a = a.across != 1 || a.down < shape.depth;
        bool turn_b = b.across != 1 || b.down < shape.columns;
        sw_onnx_multiply((onnx_product){shape.rows,
                                        shape.columns,
                                        shape.depth,
                                        {floats_of(a.tensor) + a.first, turn_a ? a.across : a.down, turn_a},
                                        {floats_of(b.tensor) + b.first, turn_b ? b.across : b.down, turn_b},
                                        floats_of(out) + first,
                                        shape.columns,
                                        .alpha = alpha,
                                        .beta = beta});
        return;
    }
    for (int64_t k = 0; k < shape.rows * shape.columns; k++) {
        int64_t i = a.first + k / shape.columns * a.down;
        int64_t j = b.first + k % shape.columns * b.across;
        double real = 0;
        uint64_t whole = 0;
        for (int64_t left = shape.depth; left > 0; left--, i += a.across, j += b.down) {
            if (is_real(out)) {
                real += sw_onnx_get_real(a.tensor, i) * sw_onnx_get_real(b.tensor, j);
            } else {
                whole += (uint64_t)sw_onnx_get_int(a.tensor, i) * (uint64_t)sw_onnx_get_int(b.tensor, j);
            }
        }
        if (is_real(out)) {
            sw_onnx_set_real(out, first + k, alpha * real + (beta != 0 ? beta * sw_onnx_get_real(out, first + k) : 0));
        } else {
            sw_onnx_set_int(out, first + k, (int64_t)whole);
        }
    }
}

static sw_status require_blas_for_floats(const onnx_call *call, sw_error *error) {
    return onnx_type_in(call->inputs->type, ONNX_FLOATS | ONNX_HALVES) ? sw_onnx_require_blas(call, error) : SW_OK;
}

sw_status sw_evaluate_mat_mul(const onnx_call *call, sw_error *error) {
    const onnx_tensor *a = &call->inputs[0];
    const onnx_tensor *b = &call->inputs[1];
    SW_TRY(require_blas_for_floats(call, error));
    onnx_rows pairs;
    onnx_stack shape = sw_onnx_stack_of(a, b, call->outputs, &pairs);
    onnx_half_tiles tiles = sw_onnx_take_half_tiles(call, shape, false);
    while (!rehearsing(call) && sw_rows_next(&pairs)) {
        for (int64_t k = 0; k < pairs.row.length; k++) {
            multiply(&tiles, shape, (onnx_strided){a, row_at(&pairs, 0, k) * shape.rows * shape.depth, shape.depth, 1},
                     (onnx_strided){b, row_at(&pairs, 1, k) * shape.depth * shape.columns, shape.columns, 1},
                     call->outputs, (pairs.done + k) * shape.rows * shape.columns, 1, 0);
        }
    }
    return SW_OK;
}

/* One of the matrices that the last two axes hold. */
static onnx_strided matrix_at(const onnx_tensor *tensor, int64_t first, bool turned) {
    int64_t width = tensor->dims[tensor->rank - 1];
    return turned ? (onnx_strided){tensor, first, 1, width} : (onnx_strided){tensor, first, width, 1};
}

sw_status sw_evaluate_gemm(const onnx_call *call, sw_error *error) {
    const onnx_tensor *a = call->inputs;
    const onnx_tensor *bias = onnx_optional_input(call, 2);
    const onnx_tensor *out = call->outputs;
    SW_TRY(require_blas_for_floats(call, error));
    bool turn_a = flag(call, "transA", false) && a->rank > 1;
    int64_t columns = out->dims[out->rank - 1];
    onnx_stack shape = {turn_a ? a->dims[a->rank - 1] : out->count / columns, columns, a->dims[a->rank - 1 - turn_a]};
    onnx_half_tiles tiles = sw_onnx_take_half_tiles(call, shape, flag(call, "transB", false));
    if (rehearsing(call)) {
        return SW_OK;
    }
    SW_TRY(bias != NULL ? sw_evaluate_expand(&(onnx_call){bias, out, 1, 1}, error) : SW_OK);
    for (int64_t row = 0; row * columns < out->count; row += shape.rows) {
        multiply(&tiles, shape, matrix_at(a, row * shape.depth, turn_a),
                 matrix_at(&call->inputs[1], 0, flag(call, "transB", false)), out, row * columns,
                 sw_onnx_float(call->attributes, "alpha", 1),
                 bias != NULL ? sw_onnx_float(call->attributes, "beta", 1) : 0);
    }
    return SW_OK;
}

/* An operand of FusedMatMul. Its batch axes lie before its rows, or between its rows and its columns. */
typedef struct operand {
    onnx_strided matrix;
    onnx_stack shape; /* `depth` is unused */
    onnx_tensor batch;
    int64_t batch_step;
} operand;

static operand operand_of(const onnx_call *call, uint32_t index, const char *turn, const char *turn_batch) {
    const onnx_tensor *tensor = &call->inputs[index];
    int64_t width = tensor->dims[tensor->rank - 1];
    if (tensor->rank == 1) {
        return index == 0 ? (operand){{tensor, 0, width, 1}, {1, width}} : (operand){{tensor, 0, 1, 1}, {width, 1}};
    }
    bool rotated = tensor->rank > 2 && flag(call, turn_batch, false);
    bool turned = flag(call, turn, false);
    uint32_t row_axis = rotated ? 0 : tensor->rank - 2;
    int64_t height = tensor->dims[row_axis];
    int64_t down = stride_of(tensor, row_axis);
    return (operand){turned ? (onnx_strided){tensor, 0, 1, down} : (onnx_strided){tensor, 0, down, 1},
                     turned ? (onnx_stack){width, height} : (onnx_stack){height, width},
                     {tensor->type, tensor->rank - 2, tensor->dims + rotated},
                     rotated ? width : height * width};
}

sw_status sw_evaluate_fused_mat_mul(const onnx_call *call, sw_error *error) {
    SW_TRY(require_floats(call, 0, error));
    SW_TRY(sw_onnx_require_blas(call, error));
    operand a = operand_of(call, 0, "transA", "transBatchA");
    operand b = operand_of(call, 1, "transB", "transBatchB");
    onnx_stack shape = {a.shape.rows, b.shape.columns, a.shape.columns};
    onnx_tensor results = {ONNX_FLOAT, SW_MAX(a.batch.rank, b.batch.rank), call->outputs->dims};
    onnx_rows pairs;
    sw_rows_broadcast(&pairs, &results, &a.batch, &b.batch, NULL);
    while (!rehearsing(call) && sw_rows_next(&pairs)) {
        for (int64_t k = 0; k < pairs.row.length; k++) {
            a.matrix.first = row_at(&pairs, 0, k) * a.batch_step;
            b.matrix.first = row_at(&pairs, 1, k) * b.batch_step;
            multiply(NULL, shape, a.matrix, b.matrix, call->outputs, (pairs.done + k) * shape.rows * shape.columns,
                     sw_onnx_float(call->attributes, "alpha", 1), 0);
        }
    }
    return SW_OK;
}
