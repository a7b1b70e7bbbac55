#include "base/sort.h"

#include <string.h>

enum { INSERTION_LIMIT = 48, DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

static void insertion_sort(sw_keyed *items, size_t count) {
    for (size_t i = 1; i < count; i++) {
        sw_keyed item = items[i];
        size_t at = i;
        for (; at > 0 && items[at - 1].key > item.key; at--) {
            items[at] = items[at - 1];
        }
        items[at] = item;
    }
}

static void sort_by_digit(const sw_keyed *from, sw_keyed *to, size_t count, int shift) {
    size_t next[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++) {
        next[((from[i].key >> shift) & (DIGITS - 1)) + 1]++;
    }
    for (size_t digit = 0; digit < DIGITS; digit++) {
        next[digit + 1] += next[digit];
    }
    for (size_t i = 0; i < count; i++) {
        to[next[(from[i].key >> shift) & (DIGITS - 1)]++] = from[i];
    }
}

void sw_sort_with(sw_keyed *items, sw_keyed *spare, size_t count) {
    if (count <= INSERTION_LIMIT) {
        insertion_sort(items, count);
        return;
    }
    uint64_t varying = 0;
    bool sorted = true;
    for (size_t i = 1; i < count; i++) {
        varying |= items[i].key ^ items[0].key;
        sorted &= items[i - 1].key <= items[i].key;
    }
    sw_keyed *from = items;
    while (!sorted && varying != 0) {
        int shift = __builtin_ctzll(varying);
        sw_keyed *to = from == items ? spare : items;
        sort_by_digit(from, to, count, shift);
        from = to;
        varying &= ~((uint64_t)(DIGITS - 1) << shift);
    }
    if (from != items) {
        memcpy(items, from, count * sizeof *items);
    }
}

bool sw_sort(sw_pool *pool, sw_keyed *items, size_t count) {
    if (count <= INSERTION_LIMIT) {
        insertion_sort(items, count);
        return true;
    }
    sw_keyed *spare;
    if (!SW_NEW(pool, spare, count)) {
        return false;
    }
    sw_sort_with(items, spare, count);
    sw_pool_free(pool, spare);
    return true;
}
