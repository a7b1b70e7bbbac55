#include "onnx/evaluate/support/rows.h"

void sw_rows_start(onnx_rows *rows) {
    memset(rows, 0, offsetof(onnx_rows, outer));
    rows->row.length = 1;
    rows->done = -1;
}

void sw_rows_add(onnx_rows *rows, int64_t length, int64_t first, int64_t second, int64_t third) {
    onnx_row_axis axis = {length, {first, second, third}};
    if (length == 1 || rows->row.length == 0) {
        return;
    }
    bool joins = true;
    for (int t = 0; t < ROW_TENSORS; t++) {
        joins &= (uint64_t)rows->row.step[t] == (uint64_t)axis.step[t] * (uint64_t)length;
    }
    if (joins) {
        axis.length *= rows->row.length;
    } else if (rows->row.length > 1) {
        rows->outer[rows->outer_count++] = rows->row;
    }
    rows->row = axis;
}

bool sw_rows_next(onnx_rows *rows) {
    if (rows->done < 0) {
        rows->done = rows->row.length > 0 ? 0 : -1;
        return rows->done == 0;
    }
    rows->done += rows->row.length;
    for (uint32_t i = rows->outer_count; i-- > 0;) {
        onnx_row_axis *axis = &rows->outer[i];
        int64_t move = axis->index + 1 < axis->length ? 1 : -axis->index;
        axis->index += move;
        for (int t = 0; t < ROW_TENSORS; t++) {
            rows->at[t] += move * axis->step[t];
        }
        if (move == 1) {
            return true;
        }
    }
    rows->done = -1;
    return false;
}

/* Along the axis that is `back` from the end. */
static int64_t broadcast_stride(const onnx_tensor *tensor, uint32_t back) {
    bool moves = tensor != NULL && back <= tensor->rank && tensor->dims[tensor->rank - back] != 1;
    return moves ? stride_of(tensor, tensor->rank - back) : 0;
}

void sw_rows_broadcast(onnx_rows *rows, const onnx_tensor *whole, const onnx_tensor *first, const onnx_tensor *second,
                       const onnx_tensor *third) {
    sw_rows_start(rows);
    for (uint32_t back = whole->rank; back > 0; back--) {
        sw_rows_add(rows, whole->dims[whole->rank - back], broadcast_stride(first, back),
                    broadcast_stride(second, back), broadcast_stride(third, back));
    }
}

void sw_rows_split(const onnx_tensor *tensor, uint64_t axes, onnx_rows *chosen, onnx_rows *others) {
    sw_rows_start(chosen);
    sw_rows_start(others);
    for (uint32_t axis = 0; axis < tensor->rank; axis++) {
        sw_rows_add(axes >> axis & 1 ? chosen : others, tensor->dims[axis], stride_of(tensor, axis), 0, 0);
    }
}

static inline void copy_spaced(char *to, const char *from, int64_t count, int64_t step, size_t size) {
    for (int64_t i = 0; i < count; i++) {
        memcpy(to + i * (int64_t)size, from + i * step * (int64_t)size, size);
    }
}

/* The common sizes are spelt out, so that each becomes a loop of plain moves. */
static void copy_row(char *to, const char *from, int64_t count, int64_t step, size_t size) {
    if (step == 1 || count == 1) {
        memmove(to, from, (size_t)count * size);
    } else if (size == 4) {
        copy_spaced(to, from, count, step, 4);
    } else if (size == 2) {
        copy_spaced(to, from, count, step, 2);
    } else if (size == 1) {
        copy_spaced(to, from, count, step, 1);
    } else {
        copy_spaced(to, from, count, step, size);
    }
}

/* A transposition: the rows are spaced out, and each starts one element after the last. Each row alone would use one
 * element of every cache line that it loads, so a band of them is copied a few columns at a time. */
static void gather_tiles(onnx_rows *rows, const char *from, char *to, int64_t size) {
    enum { BAND = 256, COLUMNS = 16 };
    int64_t height = rows->outer[--rows->outer_count].length;
    int64_t width = rows->row.length;
    int64_t step = rows->row.step[0];
    while (sw_rows_next(rows)) {
        for (int64_t band = 0; band < height; band += BAND) {
            for (int64_t column = 0; column < width; column += COLUMNS) {
                for (int64_t row = band; row < SW_MIN(band + BAND, height); row++) {
                    copy_row(to + (rows->done * height + row * width + column) * size,
                             from + (rows->at[0] + row + column * step) * size, SW_MIN(width - column, COLUMNS), step,
                             (size_t)size);
                }
            }
        }
    }
    rows->outer_count++;
}

void sw_rows_gather(onnx_rows *rows, const onnx_tensor *from, int64_t first, const onnx_tensor *to) {
    int64_t size = (int64_t)element_bytes(to);
    if (rows->outer_count > 0 && rows->outer[rows->outer_count - 1].step[0] == 1 && rows->row.step[0] > 1) {
        gather_tiles(rows, (const char *)from->data + first * size, to->data, size);
        return;
    }
    while (sw_rows_next(rows)) {
        copy_row((char *)to->data + rows->done * size, (const char *)from->data + (first + rows->at[0]) * size,
                 rows->row.length, rows->row.step[0], (size_t)size);
    }
}

void sw_onnx_fill(const onnx_tensor *tensor, int64_t first, int64_t count, const void *element) {
    if (count > 0 && element == NULL) {
        memset(element_at(tensor, first), 0, (size_t)count * element_bytes(tensor));
    } else if (count > 0) {
        copy_row(element_at(tensor, first), element, count, 0, element_bytes(tensor));
    }
}
