#include "replay/slot.h"

#include <string.h>

char *sw_supply_allocate(sw_supply *supply, uint64_t bytes) {
    char *block = supply->source.allocate(supply->source.context, bytes, supply->alignment);
    supply->held_bytes += block != NULL ? bytes : 0;
    return block;
}

void sw_supply_release(sw_supply *supply, char *block, uint64_t bytes) {
    supply->source.release(supply->source.context, block, bytes);
    supply->held_bytes -= bytes;
}

static uint64_t end_of(sw_extent extent) {
    return extent.offset + extent.bytes;
}

/* The first live block that ends after `offset`. */
static size_t first_ending_after(const sw_slot_part *part, uint64_t offset) {
    size_t low = 0;
    for (size_t high = part->live.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (end_of(part->live.items[middle]) <= offset) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

bool sw_part_is_free(const sw_slot_part *part, sw_extent place) {
    size_t at = first_ending_after(part, place.offset);
    return end_of(place) <= (at < part->live.count ? part->live.items[at].offset : part->bytes);
}

bool sw_part_occupy(sw_supply *supply, sw_slot_part *part, sw_extent place) {
    if (!SW_RESERVE(&supply->pool, &part->live, part->live.count + 1)) {
        return false;
    }
    size_t at = first_ending_after(part, place.offset);
    memmove(&part->live.items[at + 1], &part->live.items[at], (part->live.count++ - at) * sizeof place);
    part->live.items[at] = place;
    return true;
}

static void destroy_part(sw_supply *supply, sw_slot_part *part) {
    sw_supply_release(supply, part->start, part->bytes);
    sw_pool_free(&supply->pool, part->live.items);
    sw_pool_free(&supply->pool, part);
}

void sw_part_vacate(sw_supply *supply, sw_slot_part *part, uint64_t offset) {
    size_t at = first_ending_after(part, offset);
    memmove(&part->live.items[at], &part->live.items[at + 1], (--part->live.count - at) * sizeof(sw_extent));
    if (part->is_orphan && part->live.count == 0) {
        destroy_part(supply, part);
    }
}

/* The free range before live block `index`, or after the last. */
static sw_extent gap_before(const sw_slot_part *part, size_t index) {
    uint64_t start = index > 0 ? end_of(part->live.items[index - 1]) : 0;
    return (sw_extent){start, (index < part->live.count ? part->live.items[index].offset : part->bytes) - start};
}

bool sw_part_find_room(const sw_slot_part *part, uint64_t bytes, const sw_extent *avoided, size_t avoided_count,
                       uint64_t *out_offset) {
    for (size_t index = 0; index <= part->live.count; index++) {
        sw_extent gap = gap_before(part, index);
        sw_extent place = {gap.offset, bytes};
        for (size_t i = 0; i < avoided_count && end_of(place) <= end_of(gap);) {
            if (avoided[i].offset < end_of(place) && place.offset < end_of(avoided[i])) {
                place.offset = end_of(avoided[i]);
                i = 0;
            } else {
                i++;
            }
        }
        if (end_of(place) <= end_of(gap)) {
            *out_offset = place.offset;
            return true;
        }
    }
    return false;
}

static void discard_gaps(const sw_supply *supply, const sw_slot_part *part) {
    for (size_t index = 0; supply->source.discard != NULL && index <= part->live.count; index++) {
        sw_extent gap = gap_before(part, index);
        if (gap.bytes > 0) {
            supply->source.discard(supply->source.context, part->start, part->bytes, gap.offset, gap.bytes);
        }
    }
}

static bool is_empty(const sw_slot_part *part) {
    return part != NULL && part->live.count == 0;
}

/* Accepts NULL. */
static void give_up(sw_supply *supply, sw_slot_part *part) {
    if (is_empty(part)) {
        destroy_part(supply, part);
    } else if (part != NULL) {
        part->is_orphan = true;
        discard_gaps(supply, part);
    }
}

sw_replay_slot *sw_replay_slot_create(sw_supply *supply, sw_replay_recording *recording, const sw_division *division) {
    sw_replay_slot *slot;
    if (!SW_NEW(&supply->pool, slot, 1) || !SW_NEW(&supply->pool, slot->positions, division->parts.count)) {
        sw_pool_free(&supply->pool, slot);
        return NULL;
    }
    slot->recording = sw_replay_recording_retain(recording);
    slot->division = division;
    return slot;
}

void sw_replay_slot_destroy(sw_supply *supply, sw_replay_slot *slot) {
    for (size_t i = 0; i < slot->division->parts.count; i++) {
        give_up(supply, slot->positions[i].current);
        give_up(supply, slot->positions[i].spare);
    }
    sw_replay_recording_release(slot->recording);
    sw_pool_free(&supply->pool, slot->positions);
    sw_pool_free(&supply->pool, slot);
}

static sw_slot_part *create_part(sw_supply *supply, uint64_t bytes) {
    sw_slot_part *part;
    if (!SW_NEW(&supply->pool, part, 1) || (part->start = sw_supply_allocate(supply, bytes)) == NULL) {
        sw_pool_free(&supply->pool, part);
        return NULL;
    }
    part->bytes = bytes;
    return part;
}

/* The main part is not worth having twice. Beside a strict slot, a spare keeps only the pages that the caller holds. */
static void set_aside(sw_supply *supply, sw_slot_position *position, bool is_main) {
    sw_slot_part *held = position->current;
    position->current = NULL;
    if (is_main) {
        give_up(supply, held);
        return;
    }
    if (is_empty(position->spare)) {
        position->current = position->spare;
    } else {
        give_up(supply, position->spare);
    }
    position->spare = held;
    if (supply->is_strict) {
        discard_gaps(supply, held);
    }
}

void sw_replay_slot_drop_spares(sw_supply *supply, sw_replay_slot *slot) {
    for (size_t i = 0; i < slot->division->parts.count; i++) {
        sw_slot_position *position = &slot->positions[i];
        if (is_empty(position->spare) && (position->current == NULL || is_empty(position->current))) {
            destroy_part(supply, position->spare);
            position->spare = NULL;
        }
    }
}

sw_slot_part *sw_replay_slot_part(sw_supply *supply, sw_replay_slot *slot, uint32_t index, uint64_t step) {
    sw_slot_position *position = &slot->positions[index];
    if (position->step != step && position->current != NULL && position->current->live.count > 0) {
        set_aside(supply, position, index + 1 == slot->division->parts.count);
    }
    position->step = step;
    if (position->current == NULL) {
        position->current = create_part(supply, slot->division->parts.items[index].bytes);
    }
    return position->current;
}
