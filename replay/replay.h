/* A replay's inside. Its lock guards all of it, its steps included. */
#ifndef SW_REPLAY_REPLAY_H
#define SW_REPLAY_REPLAY_H

#include "replay/cursor.h"
#include "replay/live_blocks.h"
#include "replay/lock.h"
#include "replay/spill.h"

struct sw_replay_step {
    sw_replay *replay;
    sw_replay_step *next;
    uint64_t serial;
    pthread_t thread; /* that began it */
    uint32_t forks;   /* the lock's, when it began */
    uint32_t requests;
    uint64_t strays; /* requests without a step, while this one was open */
    /* The first request that failed. */
    sw_status status;
    uint32_t failed_request;
    uint64_t failed_bytes;

    /* If it is served. */
    sw_replay_slot *slot;
    sw_cursor cursor;
    sw_prelude prelude;
    uint64_t loose_room;
    sw_spill spill;

    /* If it records. */
    sw_pool log_pool;
    sw_recorded_step log;
    SW_VECTOR(sw_item) logged;
};

struct sw_replay {
    sw_lock lock;
    sw_supply supply;
    sw_replay_origin origin;
    uint32_t max_slots;
    bool is_destroyed;
    sw_replay_recording *recording; /* may be NULL */
    sw_replay_slot *idle_slots;
    sw_replay_step *open_steps;
    sw_replay_step *spare_steps;
    sw_live_blocks live;
    uint64_t latest_serial;
    uint64_t hits;
    uint64_t moved;
    uint64_t misses;
};

/* Leaves the lock, and frees a destroyed replay that nothing refers to any more. */
void sw_replay_leave(sw_replay *replay);

/* An idle slot that is so divided, or else a new one in place of an idle one. NULL when memory runs out. */
sw_replay_slot *sw_replay_take_slot(sw_replay *replay, sw_replay_recording *recording, const sw_division *division);
void sw_replay_drop_idle_slots(sw_replay *replay);
/* Takes over the reference, which may be NULL. */
void sw_replay_set_recording(sw_replay *replay, sw_replay_recording *recording);
/* The slots of open steps, and how many of those this thread began. Steps that a fork left behind do not count. */
uint32_t sw_replay_busy_slots(const sw_replay *replay, uint32_t *out_own);

/* Finds the block a place in the step's slot, and sets its address. Fails with SW_DOES_NOT_FIT or SW_OUT_OF_MEMORY. */
SW_MUST_USE sw_status sw_place_block(sw_replay_step *step, sw_live_block *block);

#endif
