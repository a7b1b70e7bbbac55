/* Walks nested axes row by row, with an offset into each of up to three tensors.
 *
 *     sw_rows_start(&rows);
 *     sw_rows_add(&rows, length, stride_in_first, stride_in_second, 0);     for each axis, outermost first
 *     while (sw_rows_next(&rows)) ...                                        and then it may be walked again
 *
 * Axes that are contiguous in every tensor are merged, so rows are as long as they can be. */
#ifndef SW_ONNX_EVALUATE_SUPPORT_ROWS_H
#define SW_ONNX_EVALUATE_SUPPORT_ROWS_H

#include "onnx/evaluate/support/support.h"

enum { ROW_TENSORS = 3 };

typedef struct onnx_row_axis {
    int64_t length;
    int64_t step[ROW_TENSORS];
    int64_t index;
} onnx_row_axis;

typedef struct onnx_rows {
    onnx_row_axis row;
    int64_t at[ROW_TENSORS]; /* of the row's first element */
    int64_t done;            /* elements before this row; -1 before the first */
    uint32_t outer_count;
    onnx_row_axis outer[64]; /* each is longer than 1, and their product fits 63 bits */
} onnx_rows;

void sw_rows_start(onnx_rows *rows);
/* The product of the lengths that are not 0 must fit an int64_t. */
void sw_rows_add(onnx_rows *rows, int64_t length, int64_t first, int64_t second, int64_t third);
bool sw_rows_next(onnx_rows *rows);

/* Starts a walk over `whole`, through tensors that broadcast to it. Any of them may be NULL. */
void sw_rows_broadcast(onnx_rows *rows, const onnx_tensor *whole, const onnx_tensor *first, const onnx_tensor *second,
                       const onnx_tensor *third);

/* Starts two walks over a tensor: `chosen` along the axes whose bits are set, and `others` along the rest. */
void sw_rows_split(const onnx_tensor *tensor, uint64_t axes, onnx_rows *chosen, onnx_rows *others);

/* The offset in a tensor of the row's element. */
static inline int64_t row_at(const onnx_rows *rows, int tensor, int64_t element) {
    return rows->at[tensor] + element * rows->row.step[tensor];
}

/* Fills `to` in order, from the elements that the walk visits in its first tensor, counted from element `first`. */
void sw_rows_gather(onnx_rows *rows, const onnx_tensor *from, int64_t first, const onnx_tensor *to);

#endif
