#include "onnx/evaluate/blas.h"

#include "onnx/evaluate/openblas.h"

sw_status sw_onnx_require_blas(const onnx_call *call, sw_error *error) {
    for (uint32_t i = 0; i < tensor_count(call); i++) {
        if (tensor_of(call, i)->count > INT32_MAX) {
            return sw_fail(error, SW_UNSUPPORTED, "it cannot be computed on a tensor of 2^31 elements or more");
        }
    }
    return sw_openblas_load(error);
}

static float dot(const float *a, const float *b, int64_t count) {
    enum { LANES = 4, WAYS = 4 };
    typedef float lanes __attribute__((vector_size(LANES * sizeof(float)), aligned(sizeof(float)), may_alias));
    lanes sums[WAYS] = {{0}};
    int64_t i = 0;
    for (; count - i >= LANES * WAYS; i += LANES * WAYS) {
        const lanes *x = (const lanes *)(a + i);
        const lanes *y = (const lanes *)(b + i);
        sums[0] += x[0] * y[0];
        sums[1] += x[1] * y[1];
        sums[2] += x[2] * y[2];
        sums[3] += x[3] * y[3];
    }
    lanes all = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    float sum = (all[0] + all[1]) + (all[2] + all[3]);
    for (; i < count; i++) {
        sum += a[i] * b[i];
    }
    return sum;
}

/* For one row, BLAS spends more on packing `b` than on multiplying, and its sgemv rounds differently with the
 * alignment. */
static void add_row_product(onnx_product product) {
    const float *a = product.a.data;
    for (int64_t j = 0; product.b.turned && j < product.columns; j++) {
        product.c[j] += product.alpha * dot(a, product.b.data + j * product.b.stride, product.depth);
    }
    for (int64_t k = 0; !product.b.turned && k < product.depth; k++) {
        const float *b = product.b.data + k * product.b.stride;
        float factor = product.alpha * a[k];
        VECTORISED for (int64_t j = 0; j < product.columns; j++) {
            product.c[j] += factor * b[j];
        }
    }
}

void sw_onnx_multiply(onnx_product product) {
    bool one_row = product.rows == 1 && !product.a.turned;
    if (!one_row && product.depth > 0 && product.rows > 0 && product.columns > 0) {
        sw_openblas_multiply(&product);
        return;
    }
    /* BLAS prints a complaint about the strides of an empty matrix. */
    for (int64_t row = 0; row < product.rows; row++) {
        for (int64_t column = 0; column < product.columns; column++) {
            float *c = &product.c[row * product.c_stride + column];
            *c = product.beta != 0 ? product.beta * *c : 0;
        }
    }
    if (one_row) {
        add_row_product(product);
    }
}
