/* An interval tree: address ranges, which may overlap, searched in logarithmic time. All zeros is an empty one. */
#ifndef SW_RUNTIME_RANGES_H
#define SW_RUNTIME_RANGES_H

#include "base/error.h"
#include "base/pool.h"

/* [start, end) */
typedef struct sw_range {
    uint64_t start;
    uint64_t end;
} sw_range;

/* Each range has two lengths from its one start, and a search looks at either. */
typedef enum sw_range_part { SW_RANGE_USED, SW_RANGE_WRITTEN, SW_RANGE_PARTS } sw_range_part;

typedef struct sw_range_node {
    uint64_t start;
    uint64_t ends[SW_RANGE_PARTS];    /* 0 if the part is empty */
    uint64_t reaches[SW_RANGE_PARTS]; /* the greatest of `ends` here and below */
    uint64_t floors[SW_RANGE_PARTS];  /* the same without the later child, so that a search reads one node a level */
    uint32_t children[2];
} sw_range_node;

typedef struct sw_ranges {
    SW_VECTOR(sw_range_node) nodes; /* in the order they were added */
    uint32_t root;
} sw_ranges;

/* Adds an empty range, whose index is the count before. `nodes` must have room. */
void sw_ranges_add(sw_ranges *ranges, uint64_t start);
void sw_ranges_resize(sw_ranges *ranges, uint32_t index, uint64_t used_bytes, uint64_t written_bytes);

/* If nothing overlaps `wanted`, answers true and gives a gap that contains it. `wanted` is not empty. */
bool sw_ranges_find_gap(const sw_ranges *ranges, sw_range_part part, sw_range wanted, sw_range *out_gap);

/* Calls `visit` for each range that overlaps `wanted`, until one fails. */
typedef sw_status sw_range_visitor(void *context, uint32_t index);
SW_MUST_USE sw_status sw_ranges_visit(const sw_ranges *ranges, sw_range_part part, sw_range wanted,
                                      sw_range_visitor *visit, void *context);

#endif
