/* The blocks that are live, by address. Nothing is kept beside a block, since it may lie on a device. */
#ifndef SW_REPLAY_LIVE_BLOCKS_H
#define SW_REPLAY_LIVE_BLOCKS_H

#include "base/pool.h"

typedef struct sw_live_block {
    char *address; /* NULL for an unused entry */
    uint64_t bytes;
    struct sw_slot_part *part; /* NULL if it came straight from the block source */
    uint64_t step;             /* the serial number of the step that asked for it, or 0 */
    uint32_t request;          /* its number in that step */
    bool is_loose;
} sw_live_block;

/* All zeros is an empty table. */
typedef struct sw_live_blocks {
    sw_live_block *entries;
    size_t capacity;
    size_t count;
} sw_live_blocks;

/* Makes room for one more; false when memory runs out. */
SW_MUST_USE bool sw_live_blocks_reserve(sw_pool *pool, sw_live_blocks *table);
void sw_live_blocks_add(sw_live_blocks *table, const sw_live_block *block);
/* False if no block starts there. */
SW_MUST_USE bool sw_live_blocks_take(sw_live_blocks *table, const void *address, sw_live_block *out_block);

#endif
