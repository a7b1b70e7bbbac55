#include "replay/spill.h"

#include <string.h>

#include "base/checked.h"
#include "replay/host_blocks.h"

static char *take_kept(sw_spill *spill, uint32_t index) {
    char *address = spill->kept[index].address;
    spill->kept_bytes -= spill->kept[index].bytes;
    memmove(&spill->kept[index], &spill->kept[index + 1], (--spill->kept_count - index) * sizeof spill->kept[0]);
    return address;
}

static void release_oldest(sw_supply *supply, sw_spill *spill) {
    uint64_t bytes = spill->kept[0].bytes;
    sw_supply_release(supply, take_kept(spill, 0), bytes);
}

static char *find_block(sw_supply *supply, sw_spill *spill, uint64_t bytes) {
    for (uint32_t i = spill->kept_count; i-- > 0;) {
        if (spill->kept[i].bytes == bytes) {
            return take_kept(spill, i);
        }
    }
    uint64_t live = spill->live_bytes + bytes;
    uint64_t peak = SW_MAX(spill->peak_bytes, live);
    while (spill->kept_bytes > peak - live + peak / 2) {
        release_oldest(supply, spill);
    }
    return sw_supply_allocate(supply, bytes);
}

char *sw_spill_allocate(sw_supply *supply, sw_spill *spill, uint64_t bytes) {
    char *block = find_block(supply, spill, bytes);
    if (block != NULL) {
        spill->live_bytes += bytes;
        spill->peak_bytes = SW_MAX(spill->peak_bytes, spill->live_bytes);
    }
    return block;
}

void sw_spill_free(sw_supply *supply, sw_spill *spill, char *block, uint64_t bytes) {
    spill->live_bytes -= bytes;
    if (bytes < SW_MAPPED_BLOCK_BYTES) {
        sw_supply_release(supply, block, bytes);
        return;
    }
    if (spill->kept_count == SW_SPILL_KEPT_BLOCKS) {
        release_oldest(supply, spill);
    }
    spill->kept[spill->kept_count++] = (struct sw_kept_block){block, bytes};
    spill->kept_bytes += bytes;
}

void sw_spill_release_kept(sw_supply *supply, sw_spill *spill) {
    while (spill->kept_count > 0) {
        release_oldest(supply, spill);
    }
}
