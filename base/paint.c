#include "base/paint.h"

#include "base/sort.h"

bool sw_paint_init(sw_pool *pool, sw_paint *paint, uint32_t cell_count) {
    if (!sw_index_set_init(pool, &paint->starts, cell_count) || !SW_NEW(pool, paint->owners, (size_t)cell_count + 1)) {
        return false;
    }
    sw_index_set_add(&paint->starts, 0);
    sw_index_set_add(&paint->starts, cell_count);
    paint->owners[0] = SW_NONE;
    paint->cell_count = cell_count;
    return true;
}

void sw_paint_fill(sw_paint *paint, uint32_t first, uint32_t end, uint32_t owner) {
    paint->owners[end] = paint->owners[sw_index_set_previous(&paint->starts, end)];
    sw_index_set_add(&paint->starts, end);
    for (uint32_t start = sw_index_set_next(&paint->starts, first + 1); start < end;
         start = sw_index_set_next(&paint->starts, start)) {
        sw_index_set_remove(&paint->starts, start);
    }
    sw_index_set_add(&paint->starts, first);
    paint->owners[first] = owner;
    /* Neighbouring runs of one owner are joined, so that reading them takes one step. */
    if (end < paint->cell_count && paint->owners[end] == owner) {
        sw_index_set_remove(&paint->starts, end);
    }
    if (first > 0 && paint->owners[sw_index_set_previous(&paint->starts, first - 1)] == owner) {
        sw_index_set_remove(&paint->starts, first);
    }
}

uint32_t sw_paint_step(const sw_paint *paint, uint32_t *cell) {
    uint32_t owner = paint->owners[sw_index_set_previous(&paint->starts, *cell)];
    *cell = sw_index_set_next(&paint->starts, *cell + 1);
    return owner;
}

uint32_t *sw_paint_cells(sw_pool *pool, const uint64_t *points, size_t count) {
    sw_keyed *sorted;
    uint32_t *cells;
    if (!SW_NEW(pool, sorted, count) || !SW_NEW(pool, cells, count)) {
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        sorted[i] = (sw_keyed){points[i], i};
    }
    if (!sw_sort(pool, sorted, count)) {
        return NULL;
    }
    uint32_t cell = 0;
    for (size_t i = 0; i < count; i++) {
        cell += i > 0 && sorted[i].key != sorted[i - 1].key;
        cells[sorted[i].value] = cell;
    }
    sw_pool_free(pool, sorted);
    return cells;
}
