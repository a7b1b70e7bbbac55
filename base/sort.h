/* Stable sorting by integer keys, so that no result depends on the C library's qsort. */
#ifndef SW_BASE_SORT_H
#define SW_BASE_SORT_H

#include "base/pool.h"

typedef struct sw_keyed {
    uint64_t key;
    uint64_t value;
} sw_keyed;

/* Ascending by key; equal keys keep their order. `spare` has room for `count` items. */
void sw_sort_with(sw_keyed *items, sw_keyed *spare, size_t count);

/* The same, borrowing its spare room from the pool; false when memory runs out. */
SW_MUST_USE bool sw_sort(sw_pool *pool, sw_keyed *items, size_t count);

#endif
