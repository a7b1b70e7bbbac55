#include "base/range_map.h"

#include "base/sort.h"

bool sw_range_map_init(sw_pool *pool, sw_range_map *map, uint32_t cell_count) {
    if (!sw_index_set_init(pool, &map->starts, cell_count) || !SW_NEW(pool, map->owners, (size_t)cell_count + 1)) {
        return false;
    }
    sw_index_set_add(&map->starts, 0);
    sw_index_set_add(&map->starts, cell_count);
    map->owners[0] = SW_NONE;
    map->cell_count = cell_count;
    return true;
}

void sw_range_map_assign(sw_range_map *map, uint32_t first, uint32_t end, uint32_t owner) {
    map->owners[end] = map->owners[sw_index_set_previous(&map->starts, end)];
    sw_index_set_add(&map->starts, end);
    for (uint32_t start = sw_index_set_next(&map->starts, first + 1); start < end;
         start = sw_index_set_next(&map->starts, start)) {
        sw_index_set_remove(&map->starts, start);
    }
    sw_index_set_add(&map->starts, first);
    map->owners[first] = owner;
    /* Neighbouring runs of one owner are joined, so that reading them takes one step. */
    if (end < map->cell_count && map->owners[end] == owner) {
        sw_index_set_remove(&map->starts, end);
    }
    if (first > 0 && map->owners[sw_index_set_previous(&map->starts, first - 1)] == owner) {
        sw_index_set_remove(&map->starts, first);
    }
}

uint32_t sw_range_map_next_run(const sw_range_map *map, uint32_t *cell) {
    uint32_t owner = map->owners[sw_index_set_previous(&map->starts, *cell)];
    *cell = sw_index_set_next(&map->starts, *cell + 1);
    return owner;
}

uint32_t *sw_rank_points(sw_pool *pool, const uint64_t *points, size_t count) {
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
