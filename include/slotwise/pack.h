/* The heap planner on plain arrays, for frameworks that keep their own graph and run it in a fixed order. */
#ifndef SLOTWISE_PACK_H
#define SLOTWISE_PACK_H

#include "slotwise/allocator.h"
#include "slotwise/status.h"

SW_BEGIN_DECLS

/* How long to search when the first placements miss the lower bound. Counted in steps, so that the same input gives
 * the same offsets on any machine. Without a capacity more effort never gives a larger heap; with one, it fits
 * whatever less effort does. */
typedef enum sw_effort { SW_EFFORT_DEFAULT = 0, SW_EFFORT_FAST = 1, SW_EFFORT_MAX = 2 } sw_effort;

typedef struct sw_progress {
    uint64_t heap_bytes; /* the best so far */
    uint64_t lower_bound;
    uint64_t steps;
    uint64_t step_budget;
} sw_progress;

/* Called now and then during a long search, on the calling thread. A NULL `notify` asks for nothing. */
typedef struct sw_progress_listener {
    void (*notify)(void *context, const sw_progress *progress);
    void *context;
} sw_progress_listener;

enum { SW_ITEM_PINNED = 1 /* the item must lie at `offset` */ };

/* Live over [lower, upper). An item of 0 bytes or with an empty lifetime overlaps nothing. */
typedef struct sw_item {
    int64_t lower;
    int64_t upper;
    uint64_t bytes;
    uint64_t alignment; /* of its offset: any whole number, or 0 for the options' alone */
    uint64_t offset;
    uint32_t flags;
    uint32_t reserved;
} sw_item;

enum {
    SW_PACK_HAS_CAPACITY = 1, /* stop at the first heap within `capacity`; fail with SW_DOES_NOT_FIT if none is found */
    SW_PACK_TRUST_PINS = 2    /* take pins as they are, even unaligned or overlapping each other */
};

typedef struct sw_pack_options {
    uint32_t struct_size;
    sw_effort effort;
    uint64_t alignment; /* a power of two to which offsets, sizes and the heap are rounded up; 0 means 1 */
    uint64_t capacity;
    uint32_t flags;
    uint32_t reserved;
    const sw_allocator *allocator;
    sw_progress_listener progress;
} sw_pack_options;

typedef struct sw_pack_result {
    uint64_t heap_bytes;
    uint64_t lower_bound; /* the peak of live bytes */
    uint64_t no_reuse;    /* the sum of all sizes */
    uint64_t reserved[5];
} sw_pack_result;

/* Gives each item an offset so that items live together share no byte, in as small a heap as the effort finds.
 * `options` may be NULL. Any thread; frees what it allocates. `out_result` may be NULL. Fails with SW_INVALID_ARGUMENT
 * naming a bad item, SW_UNSAFE_PLAN if two pins collide, SW_CAPACITY_EXCEEDED if sizes, padding and pins overflow, and
 * SW_LIMIT_EXCEEDED past SW_MAX_BUFFERS items. */
SW_API SW_MUST_USE sw_status sw_pack(const sw_item *items, size_t count, const sw_pack_options *options,
                                     uint64_t *out_offsets, sw_pack_result *out_result, sw_error *error);

typedef struct sw_collision {
    uint64_t first;
    uint64_t second;
} sw_collision;

/* Checks anyone's offsets, with no code in common with sw_pack. Fails with SW_UNSAFE_PLAN if two items collide, and
 * then writes their indices to `out_collision` unless it is NULL; with SW_INVALID_ARGUMENT if an offset breaks an
 * item's pin or alignment. */
SW_API SW_MUST_USE sw_status sw_pack_verify(const sw_item *items, size_t count, const uint64_t *offsets,
                                            const sw_allocator *allocator, sw_collision *out_collision,
                                            sw_error *error);

SW_END_DECLS

#endif
