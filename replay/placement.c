/* Where in the slot a request goes: at its planned offset if that is safe, or else in a gap. */
#include "base/checked.h"
#include "replay/replay.h"

/* A block in a gap displaces those that are planned there, and they displace more. So a gap must stay clear for the
 * next requests: many if it can, and none only where the request would otherwise fail. */
enum { FAR_AHEAD = 32, NEAR_AHEAD = 4 };

static sw_status occupy(sw_replay_step *step, sw_slot_part *part, uint64_t offset, sw_live_block *block) {
    if (!sw_part_occupy(&step->replay->supply, part, (sw_extent){offset, block->bytes})) {
        return SW_OUT_OF_MEMORY;
    }
    block->part = part;
    block->address = part->start + offset;
    return SW_OK;
}

static sw_status place_loose(sw_replay_step *step, sw_live_block *block) {
    if (block->bytes > step->loose_room) {
        return SW_DOES_NOT_FIT;
    }
    block->address = sw_supply_allocate(&step->replay->supply, block->bytes);
    if (block->address == NULL) {
        return SW_OUT_OF_MEMORY;
    }
    block->is_loose = true;
    step->loose_room -= block->bytes;
    return SW_OK;
}

static sw_status place_as_planned(sw_replay_step *step, uint32_t index, sw_live_block *block) {
    const sw_item *planned = &step->cursor.step->blocks[index];
    uint32_t part_index = step->cursor.notes[index].part;
    if (block->bytes > planned->bytes) {
        return SW_DOES_NOT_FIT;
    }
    if (part_index == SW_NONE) {
        return place_loose(step, block);
    }
    sw_slot_part *part = sw_replay_slot_part(&step->replay->supply, step->slot, part_index, step->serial);
    if (part == NULL) {
        return SW_OUT_OF_MEMORY;
    }
    uint64_t offset = planned->offset - step->slot->division->parts.items[part_index].offset;
    return sw_part_is_free(part, (sw_extent){offset, block->bytes}) ? occupy(step, part, offset, block)
                                                                    : SW_DOES_NOT_FIT;
}

static sw_status place_in_part(sw_replay_step *step, uint32_t part_index, uint32_t ahead, sw_live_block *block) {
    const sw_cursor *cursor = &step->cursor;
    sw_extent extent = step->slot->division->parts.items[part_index];
    if (block->bytes > extent.bytes) {
        return SW_DOES_NOT_FIT;
    }
    sw_extent avoided[FAR_AHEAD];
    size_t count = 0;
    for (uint32_t i = cursor->next; i < SW_MIN(cursor->next + ahead, cursor->step->block_count); i++) {
        if (cursor->notes[i].part == part_index) {
            const sw_item *coming = &cursor->step->blocks[i];
            avoided[count++] = (sw_extent){coming->offset - extent.offset, coming->bytes};
        }
    }
    sw_slot_part *part = sw_replay_slot_part(&step->replay->supply, step->slot, part_index, step->serial);
    if (part == NULL) {
        return SW_OUT_OF_MEMORY;
    }
    uint64_t offset;
    return sw_part_find_room(part, block->bytes, avoided, count, &offset) ? occupy(step, part, offset, block)
                                                                          : SW_DOES_NOT_FIT;
}

/* A temporary tries the main part first. An output tries it last, since keeping it there costs a new main part. */
static sw_status place_in_gap(sw_replay_step *step, bool is_output, sw_live_block *block) {
    static const uint32_t aheads[] = {FAR_AHEAD, NEAR_AHEAD, 0};
    bool is_strict = step->replay->supply.is_strict;
    uint32_t main_part = (uint32_t)step->slot->division->parts.count - 1;
    sw_status status = is_output ? place_loose(step, block) : SW_DOES_NOT_FIT;
    for (size_t round = 0; round < SW_COUNT_OF(aheads) - !is_strict; round++) {
        for (uint32_t i = 0; i <= main_part && status == SW_DOES_NOT_FIT; i++) {
            uint32_t part = is_output ? i : (main_part + i) % (main_part + 1);
            if (!is_output || part != main_part || is_strict) {
                status = place_in_part(step, part, aheads[round], block);
            }
        }
    }
    return status;
}

sw_status sw_place_block(sw_replay_step *step, sw_live_block *block) {
    sw_replay *replay = step->replay;
    uint32_t index = sw_cursor_match(&step->cursor, block->bytes, step->prelude);
    step->prelude = (sw_prelude){0};
    sw_status status = index != SW_NONE ? place_as_planned(step, index, block) : SW_DOES_NOT_FIT;
    replay->hits += status == SW_OK;
    if (status == SW_DOES_NOT_FIT) {
        status = place_in_gap(step, index != SW_NONE && sw_is_output(step->cursor.step, index), block);
        replay->moved += status == SW_OK;
    }
    replay->misses += status != SW_OK;
    return status;
}
