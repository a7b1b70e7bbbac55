/* Stands in for OpenBLAS in the fuzzer, so that AddressSanitizer sees what a product reads and writes. */
#include <stdlib.h>

enum { TRANSPOSED = 112 };

int openblas_get_num_threads(void);
void openblas_set_num_threads(int count);
void cblas_sgemm(int layout, int turn_a, int turn_b, int rows, int columns, int depth, float alpha, const float *a,
                 int a_stride, const float *b, int b_stride, float beta, float *c, int c_stride);

int openblas_get_num_threads(void) {
    return 1;
}

void openblas_set_num_threads(int count) {
    (void)count;
}

void cblas_sgemm(int layout, int turn_a, int turn_b, int rows, int columns, int depth, float alpha, const float *a,
                 int a_stride, const float *b, int b_stride, float beta, float *c, int c_stride) {
    (void)layout;
    /* OpenBLAS would print a complaint, and compute nothing. */
    if (a_stride < (turn_a == TRANSPOSED ? rows : depth) || b_stride < (turn_b == TRANSPOSED ? depth : columns) ||
        c_stride < columns) {
        abort();
    }
    for (long i = 0; i < rows; i++) {
        for (long j = 0; j < columns; j++) {
            float sum = 0;
            for (long k = 0; k < depth; k++) {
                sum += a[turn_a == TRANSPOSED ? k * a_stride + i : i * a_stride + k] *
                       b[turn_b == TRANSPOSED ? j * b_stride + k : k * b_stride + j];
            }
            c[i * c_stride + j] = alpha * sum + (beta != 0 ? beta * c[i * c_stride + j] : 0);
        }
    }
}
