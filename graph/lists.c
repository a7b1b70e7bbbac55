#include "graph/lists.h"

#include <string.h>

#include "base/checked.h"

/* Lists are made in two passes: count into starts[row + 2], then append at starts[row + 1]. */
static bool begin_counting(sw_pool *pool, sw_lists *lists, uint32_t row_count) {
    lists->row_count = row_count;
    return SW_NEW(pool, lists->starts, (size_t)row_count + 2);
}

static bool begin_appending(sw_pool *pool, sw_lists *lists) {
    for (uint32_t row = 0; row < lists->row_count; row++) {
        lists->starts[row + 2] += lists->starts[row + 1];
    }
    return SW_NEW(pool, lists->items, lists->starts[lists->row_count + 1]);
}

static void drop_repeats(sw_lists *lists) {
    uint32_t kept = 0;
    for (uint32_t row = 0, at = 0; row < lists->row_count; row++) {
        uint32_t previous = SW_NONE;
        for (; at < lists->starts[row + 1]; at++) {
            if (lists->items[at] != previous) {
                previous = lists->items[kept++] = lists->items[at];
            }
        }
        lists->starts[row + 1] = kept;
    }
}

bool sw_lists_invert(sw_pool *pool, const sw_lists *lists, uint32_t row_count, sw_lists *out_lists) {
    if (!begin_counting(pool, out_lists, row_count)) {
        return false;
    }
    for (uint32_t at = 0; at < sw_lists_total(lists); at++) {
        out_lists->starts[lists->items[at] + 2]++;
    }
    if (!begin_appending(pool, out_lists)) {
        return false;
    }
    for (uint32_t row = 0; row < lists->row_count; row++) {
        SW_EACH (item, sw_row(lists, row)) {
            out_lists->items[out_lists->starts[item + 1]++] = row;
        }
    }
    drop_repeats(out_lists);
    return true;
}

SW_STATIC_ASSERT(sizeof(sw_edge) == sizeof(sw_entry));

static sw_entry entry_at(const void *pairs, size_t index) {
    sw_entry entry;
    memcpy(&entry, (const char *)pairs + index * sizeof entry, sizeof entry);
    return entry;
}

/* `pairs` are entries or edges. They are grouped by item first, since inverting sorts. */
static bool group(sw_pool *pool, const void *pairs, size_t count, uint32_t row_count, uint32_t item_count,
                  sw_lists *out_lists) {
    sw_lists unsorted;
    if (!begin_counting(pool, &unsorted, item_count)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        unsorted.starts[entry_at(pairs, i).item + 2]++;
    }
    if (!begin_appending(pool, &unsorted)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        sw_entry entry = entry_at(pairs, i);
        unsorted.items[unsorted.starts[entry.item + 1]++] = entry.row;
    }
    bool made = sw_lists_invert(pool, &unsorted, row_count, out_lists);
    sw_lists_free(pool, &unsorted);
    return made;
}

bool sw_lists_from_edges(sw_pool *pool, const sw_edges *edges, uint32_t from_count, uint32_t to_count,
                         sw_lists *out_lists) {
    return group(pool, edges->items, edges->count, from_count, to_count, out_lists);
}

bool sw_lists_from_entries(sw_pool *pool, const sw_entries *entries, uint32_t row_count, uint32_t item_count,
                           sw_lists *out_lists) {
    return group(pool, entries->items, entries->count, row_count, item_count, out_lists);
}

void sw_lists_free(sw_pool *pool, sw_lists *lists) {
    sw_pool_free(pool, lists->starts);
    sw_pool_free(pool, lists->items);
    *lists = (sw_lists){0};
}

uint32_t sw_list_find(sw_list list, uint32_t item) {
    uint32_t at = 0;
    for (uint32_t rest = list.count; rest > 1; rest -= rest / 2) {
        at += list.items[at + rest / 2] <= item ? rest / 2 : 0;
    }
    return list.count > 0 && list.items[at] == item ? at : SW_NONE;
}
