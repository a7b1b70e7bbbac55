/* Binary trees in an array: the root is 1, the children of n are 2n and 2n + 1, and the leaves come last. */
#ifndef SW_SIZING_PACK_GREEDY_SEGMENT_TREE_H
#define SW_SIZING_PACK_GREEDY_SEGMENT_TREE_H

#include "slotwise/api.h"

enum { SW_MOST_COVER_NODES = 64 };

/* How many leaves the smallest full tree has that holds `count`. */
static inline uint32_t sw_tree_leaves(uint32_t count) {
    uint32_t leaves = 1;
    while (leaves < count) {
        leaves *= 2;
    }
    return leaves;
}

/* Lists the fewest nodes under which lie just the leaves [first, end), and answers how many. */
static inline uint32_t sw_tree_cover(uint32_t leaves, uint32_t first, uint32_t end, uint32_t *out_nodes) {
    uint32_t count = 0;
    for (uint32_t left = first + leaves, right = end + leaves; left < right; left = (left + 1) / 2, right /= 2) {
        out_nodes[count] = left;
        count += left & 1;
        out_nodes[count] = right - 1;
        count += right & 1;
    }
    return count;
}

#endif
