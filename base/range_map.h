/* A row of cells, each with the owner to which it was last assigned. Assigning a range takes amortised constant time.
 */
#ifndef SW_BASE_RANGE_MAP_H
#define SW_BASE_RANGE_MAP_H

#include "base/index_set.h"

typedef struct sw_range_map {
    sw_index_set starts; /* of runs of one owner, and the end of the row */
    uint32_t *owners;
    uint32_t cell_count;
} sw_range_map;

/* Every cell starts with the owner SW_NONE. False when memory runs out. */
SW_MUST_USE bool sw_range_map_init(sw_pool *pool, sw_range_map *map, uint32_t cell_count);

/* Gives the cells [first, end), which are at least one, to `owner`. */
void sw_range_map_assign(sw_range_map *map, uint32_t first, uint32_t end, uint32_t owner);

/* The owner of `*cell`, which then moves to the end of that owner's run. */
uint32_t sw_range_map_next_run(const sw_range_map *map, uint32_t *cell);

/* Cuts a line at each of `count` points, and gives the cell that starts at each; equal points get equal cells, all of
 * them below `count`. NULL when memory runs out. */
uint32_t *sw_rank_points(sw_pool *pool, const uint64_t *points, size_t count);

#endif
