/* Products of float16 or bfloat16 matrices, which are widened a tile at a time and added up in float. */
#include "onnx/evaluate/products/products.h"

/* With few rows the tile of `b` is thin, so that it is read in long runs and stays in the first cache. */
enum { TILE_SIDE = 256, THIN_TILE_LONG = 2048, THIN_TILE_SHORT = 4 };

onnx_half_tiles sw_onnx_take_half_tiles(const onnx_call *call, onnx_stack shape, bool turned) {
    if (!onnx_type_in(call->inputs->type, ONNX_HALVES)) {
        return (onnx_half_tiles){0};
    }
    bool thin = shape.rows <= THIN_ROWS;
    int64_t columns = !thin ? TILE_SIDE : turned ? THIN_TILE_SHORT : THIN_TILE_LONG;
    int64_t depth = !thin ? TILE_SIDE : turned ? THIN_TILE_LONG : THIN_TILE_SHORT;
    onnx_half_tiles tiles = {
        {SW_MIN(shape.rows, TILE_SIDE), SW_MIN(shape.columns, columns), SW_MIN(shape.depth, depth)}};
    tiles.a = sw_onnx_take(call, tiles.shape.rows, tiles.shape.depth, sizeof(float));
    tiles.b = sw_onnx_take(call, tiles.shape.depth, tiles.shape.columns, sizeof(float));
    tiles.c = sw_onnx_take(call, tiles.shape.rows, tiles.shape.columns, sizeof(float));
    return tiles;
}

/* `rows` by `columns` of the matrix, from `row` and `column` on, in the order in which they are stored. */
static onnx_matrix widen_tile(onnx_strided from, int64_t row, int64_t column, int64_t rows, int64_t columns,
                              float *tile) {
    bool turned = from.across != 1;
    int64_t length = turned ? rows : columns;
    int64_t first = from.first + row * from.down + column * from.across;
    for (int64_t line = 0; line < (turned ? columns : rows); line++) {
        sw_onnx_load_floats(from.tensor, first + line * (turned ? from.across : from.down), length,
                            tile + line * length);
    }
    return (onnx_matrix){tile, length, turned};
}

void sw_onnx_multiply_halves(const onnx_half_tiles *tiles, onnx_stack shape, onnx_strided a, onnx_strided b,
                             onnx_strided c, float alpha, float beta) {
    for (int64_t row = 0; row < shape.rows; row += tiles->shape.rows) {
        for (int64_t column = 0; column < shape.columns; column += tiles->shape.columns) {
            int64_t rows = SW_MIN(shape.rows - row, tiles->shape.rows);
            int64_t columns = SW_MIN(shape.columns - column, tiles->shape.columns);
            onnx_product part = {rows, columns, .c = tiles->c, .c_stride = columns, .alpha = alpha, .beta = beta};
            if (beta != 0) {
                widen_tile(c, row, column, rows, columns, tiles->c);
            }
            int64_t k = 0;
            do {
                part.depth = SW_MIN(shape.depth - k, tiles->shape.depth);
                part.a = widen_tile(a, row, k, rows, part.depth, tiles->a);
                part.b = widen_tile(b, k, column, part.depth, columns, tiles->b);
                sw_onnx_multiply(part);
                part.beta = 1;
                k += part.depth;
            } while (k < shape.depth);
            for (int64_t i = 0; i < rows; i++) {
                sw_onnx_store_floats(c.tensor, c.first + (row + i) * c.down + column, columns, tiles->c + i * columns);
            }
        }
    }
}
