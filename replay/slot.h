/* A slot's memory, and what is live in it.
 *
 * A part in which the caller still holds a block when a later step needs it is set aside, and another takes its place.
 * Two are kept for each position, so a loop that holds each output until the next is made allocates nothing. */
#ifndef SW_REPLAY_SLOT_H
#define SW_REPLAY_SLOT_H

#include "replay/recording.h"
#include "slotwise/replay.h"

/* Where a replay's memory comes from. */
typedef struct sw_supply {
    sw_pool pool;
    sw_block_source source;
    uint64_t alignment;
    uint64_t held_bytes;
    bool is_strict;
} sw_supply;

/* NULL if the source fails. */
char *sw_supply_allocate(sw_supply *supply, uint64_t bytes);
void sw_supply_release(sw_supply *supply, char *block, uint64_t bytes);

typedef struct sw_slot_part {
    char *start;
    uint64_t bytes;
    SW_VECTOR(sw_extent) live; /* ascending */
    bool is_orphan;            /* no slot has it any more, so it goes with its last block */
} sw_slot_part;

bool sw_part_is_free(const sw_slot_part *part, sw_extent place);
/* The place is free. False when memory runs out. */
SW_MUST_USE bool sw_part_occupy(sw_supply *supply, sw_slot_part *part, sw_extent place);
void sw_part_vacate(sw_supply *supply, sw_slot_part *part, uint64_t offset);

/* The lowest free place that also misses every one of `avoided`; false if there is none. */
bool sw_part_find_room(const sw_slot_part *part, uint64_t bytes, const sw_extent *avoided, size_t avoided_count,
                       uint64_t *out_offset);

typedef struct sw_slot_position {
    sw_slot_part *current;
    sw_slot_part *spare;
    uint64_t step; /* the latest that used it */
} sw_slot_position;

typedef struct sw_replay_slot {
    struct sw_replay_slot *next;
    sw_replay_recording *recording;
    const sw_division *division; /* one of the recording's */
    sw_slot_position *positions; /* one for each of its parts */
} sw_replay_slot;

/* Takes nothing from the block source yet. NULL when memory runs out. */
sw_replay_slot *sw_replay_slot_create(sw_supply *supply, sw_replay_recording *recording, const sw_division *division);
/* Live blocks stay valid. */
void sw_replay_slot_destroy(sw_supply *supply, sw_replay_slot *slot);

/* Releases the spares that the next step will not need, because the caller holds nothing. */
void sw_replay_slot_drop_spares(sw_supply *supply, sw_replay_slot *slot);

/* A part that holds no block of an earlier step than this one, whose number is above 0. NULL when memory runs out. */
sw_slot_part *sw_replay_slot_part(sw_supply *supply, sw_replay_slot *slot, uint32_t index, uint64_t step);

#endif
