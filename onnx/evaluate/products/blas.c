#include "onnx/evaluate/products/blas.h"

#include "onnx/evaluate/products/openblas.h"

sw_status sw_onnx_require_blas(const onnx_call *call, sw_error *error) {
    for (uint32_t i = 0; i < tensor_count(call); i++) {
        if (tensor_of(call, i)->count > INT32_MAX) {
            return sw_fail(error, SW_UNSUPPORTED, "it cannot be computed on a tensor of 2^31 elements or more");
        }
    }
    return sw_openblas_load(error);
}

void sw_onnx_multiply(onnx_product product) {
    bool thin = product.rows <= THIN_ROWS && !product.a.turned;
    /* BLAS prints a complaint about the strides of an empty matrix. */
    bool empty = product.depth == 0 || product.rows == 0 || product.columns == 0;
    if (!thin && !empty) {
        sw_openblas_multiply(&product);
        return;
    }
    for (int64_t row = 0; product.beta != 1 && row < product.rows; row++) {
        float *c = product.c + row * product.c_stride;
        if (product.beta == 0) {
            memset(c, 0, (size_t)product.columns * sizeof *c);
            continue;
        }
        VECTORISED for (int64_t column = 0; column < product.columns; column++) {
            c[column] *= product.beta;
        }
    }
    if (!empty) {
        sw_onnx_add_thin_product(product);
    }
}
