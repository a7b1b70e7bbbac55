/* One ascending list of indices for each row: a task's predecessors, a buffer's users. */
#ifndef SW_GRAPH_LISTS_H
#define SW_GRAPH_LISTS_H

#include "base/pool.h"
#include "slotwise/graph.h"

typedef SW_VECTOR(sw_edge) sw_edges;

/* One item of one row, such as a buffer and a task that uses it. */
typedef struct sw_entry {
    uint32_t row;
    uint32_t item;
} sw_entry;

typedef SW_VECTOR(sw_entry) sw_entries;

/* The bytes of one buffer, or of a group that shares them, pass to another. */
typedef struct sw_handover {
    uint32_t from;
    uint32_t to;
} sw_handover;

typedef SW_VECTOR(sw_handover) sw_handovers;

typedef struct sw_lists {
    uint32_t row_count;
    uint32_t *starts; /* one more than there are rows */
    uint32_t *items;
} sw_lists;

typedef struct sw_list {
    const uint32_t *items;
    uint32_t count;
} sw_list;

/* Row `from` lists each distinct `to`. All of these answer false when memory runs out. */
SW_MUST_USE bool sw_lists_from_edges(sw_pool *pool, const sw_edges *edges, uint32_t from_count, uint32_t to_count,
                                     sw_lists *out_lists);
SW_MUST_USE bool sw_lists_from_entries(sw_pool *pool, const sw_entries *entries, uint32_t row_count,
                                       uint32_t item_count, sw_lists *out_lists);
/* Row N lists each distinct row of `lists` that holds N. */
SW_MUST_USE bool sw_lists_invert(sw_pool *pool, const sw_lists *lists, uint32_t row_count, sw_lists *out_lists);
void sw_lists_free(sw_pool *pool, sw_lists *lists);

static inline sw_list sw_row(const sw_lists *lists, uint32_t row) {
    return (sw_list){lists->items + lists->starts[row], lists->starts[row + 1] - lists->starts[row]};
}

static inline uint32_t sw_lists_total(const sw_lists *lists) {
    return lists->starts[lists->row_count];
}

/* Where the item is, or SW_NONE. */
uint32_t sw_list_find(sw_list list, uint32_t item);

static inline bool sw_list_holds(sw_list list, uint32_t item) {
    return sw_list_find(list, item) != SW_NONE;
}

/* Runs the statement that follows with `name` set to each item in turn. */
#define SW_EACH(name, list)                                                                                            \
    for (sw_list name##_rest = (list); name##_rest.count > 0; name##_rest.count = 0)                                   \
        for (uint32_t name, name##_at = 0;                                                                             \
             name##_at < name##_rest.count && ((name) = name##_rest.items[name##_at], true); name##_at++)

#endif
