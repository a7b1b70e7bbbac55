/* OpenBLAS, which the host may be using too. Any thread. */
#ifndef SW_ONNX_EVALUATE_PRODUCTS_OPENBLAS_H
#define SW_ONNX_EVALUATE_PRODUCTS_OPENBLAS_H

#include "base/error.h"
#include "onnx/evaluate/products/matrix.h"

/* Does nothing after its first success. Fails with SW_UNAVAILABLE or SW_OUT_OF_MEMORY. */
SW_MUST_USE sw_status sw_openblas_load(sw_error *error);

/* On the calling thread alone. No side of the product may be 0. */
void sw_openblas_multiply(const onnx_product *product);

#endif
