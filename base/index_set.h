/* An ordered set of indices below a fixed bound: a bitmap with summary levels, so each step takes a few word reads. */
#ifndef SW_BASE_INDEX_SET_H
#define SW_BASE_INDEX_SET_H

#include "base/pool.h"

enum { SW_INDEX_SET_LEVELS = 6 };

typedef struct sw_index_set {
    uint64_t *levels[SW_INDEX_SET_LEVELS];
    int level_count;
} sw_index_set;

/* An empty set for the indices 0 to `largest`, which is below SW_NONE. False when memory runs out. */
SW_MUST_USE bool sw_index_set_init(sw_pool *pool, sw_index_set *set, uint32_t largest);

void sw_index_set_add(sw_index_set *set, uint32_t index);
void sw_index_set_remove(sw_index_set *set, uint32_t index);

/* The nearest member at or above, or at or below, `index`; SW_NONE if there is none. */
uint32_t sw_index_set_next(const sw_index_set *set, uint32_t index);
uint32_t sw_index_set_previous(const sw_index_set *set, uint32_t index);

#endif
