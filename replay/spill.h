/* The blocks that one step takes outside the slot. Fresh pages for each would double the step's time, so a freed block
 * is kept for a later request of its size, until the step ends. All zeros is an empty spill. */
#ifndef SW_REPLAY_SPILL_H
#define SW_REPLAY_SPILL_H

#include "replay/slot.h"

enum { SW_SPILL_KEPT_BLOCKS = 32 };

typedef struct sw_spill {
    uint64_t live_bytes;
    uint64_t peak_bytes; /* of those that are live; with the kept ones, the spill stays within half as much again */
    uint64_t kept_bytes;
    uint32_t kept_count;
    struct sw_kept_block {
        char *address;
        uint64_t bytes;
    } kept[SW_SPILL_KEPT_BLOCKS]; /* oldest first */
} sw_spill;

/* NULL if the source fails. Once the step has ended, the block goes back through sw_supply_release. */
char *sw_spill_allocate(sw_supply *supply, sw_spill *spill, uint64_t bytes);
void sw_spill_free(sw_supply *supply, sw_spill *spill, char *block, uint64_t bytes);
void sw_spill_release_kept(sw_supply *supply, sw_spill *spill);

#endif
