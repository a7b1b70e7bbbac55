/* A row of cells, each with the owner that last painted it. Painting takes amortised constant time. */
#ifndef SW_BASE_PAINT_H
#define SW_BASE_PAINT_H

#include "base/index_set.h"

typedef struct sw_paint {
    sw_index_set starts; /* of runs of one owner, and the end of the row */
    uint32_t *owners;
    uint32_t cell_count;
} sw_paint;

/* Every cell starts with the owner SW_NONE. False when memory runs out. */
SW_MUST_USE bool sw_paint_init(sw_pool *pool, sw_paint *paint, uint32_t cell_count);

/* Gives the cells [first, end), which are at least one, to `owner`. */
void sw_paint_fill(sw_paint *paint, uint32_t first, uint32_t end, uint32_t owner);

/* The owner of `*cell`, which then moves to the end of that owner's run. */
uint32_t sw_paint_step(const sw_paint *paint, uint32_t *cell);

/* Cuts a line at each of `count` points, and gives the cell that starts at each; equal points get equal cells, all of
 * them below `count`. NULL when memory runs out. */
uint32_t *sw_paint_cells(sw_pool *pool, const uint64_t *points, size_t count);

#endif
