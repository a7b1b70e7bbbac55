/* Products of a few rows, as in a decode step. BLAS would spend more on packing `b` than on multiplying, and its sgemv
 * rounds differently with the alignment. Here `b` is read once, in the order in which it is stored. */
#include "onnx/evaluate/products/blas.h"
#include "onnx/evaluate/support/maths.h"

enum { WAYS = 4 }; /* stored rows of `b` that are read side by side */

/* c[way] += alpha a . b[way] */
INLINED void add_dots(const onnx_product *product, const float *a, const float *b, int ways, float *c) {
    float_lanes sums[WAYS] = {{0}};
    int64_t k = 0;
    for (; product->depth - k >= LANES; k += LANES) {
        UNROLLED for (int way = 0; way < ways; way++) {
            sums[way] += *(const float_lanes *)(a + k) * *(const float_lanes *)(b + way * product->b.stride + k);
        }
    }
    UNROLLED for (int way = 0; way < ways; way++) {
        float sum = sum_of_lanes(&sums[way]);
        for (int64_t i = k; i < product->depth; i++) {
            sum += a[i] * b[way * product->b.stride + i];
        }
        c[way] += product->alpha * sum;
    }
}

/* c += alpha a[way] b[way] */
INLINED void add_multiples(const onnx_product *product, const float *a, const float *b, int ways, float *c) {
    float factors[WAYS];
    UNROLLED for (int way = 0; way < ways; way++) {
        factors[way] = product->alpha * a[way];
    }
    int64_t stride = product->b.stride;
    VECTORISED for (int64_t j = 0; j < product->columns; j++) {
        float sum = c[j];
        UNROLLED for (int way = 0; way < ways; way++) {
            sum += factors[way] * b[way * stride + j];
        }
        c[j] = sum;
    }
}

INLINED void add_stored_rows(const onnx_product *product, int64_t first, int ways) {
    const float *b = product->b.data + first * product->b.stride;
    for (int64_t row = 0; row < product->rows; row++) {
        const float *a = product->a.data + row * product->a.stride;
        float *c = product->c + row * product->c_stride;
        if (product->b.turned) {
            add_dots(product, a, b, ways, c + first);
        } else {
            add_multiples(product, a + first, b, ways, c);
        }
    }
}

WIDEST_VECTORS static void add_product(onnx_product product) {
    int64_t stored = product.b.turned ? product.columns : product.depth;
    int64_t first = 0;
    for (; stored - first >= WAYS; first += WAYS) {
        add_stored_rows(&product, first, WAYS);
    }
    for (; first < stored; first++) {
        add_stored_rows(&product, first, 1);
    }
}

void sw_onnx_add_thin_product(onnx_product product) {
    add_product(product);
}
