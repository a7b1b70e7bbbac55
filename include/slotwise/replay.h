/* An allocator for any framework: it records a step, plans it, and serves later steps from one slot (library
 * slotwise_replay). docs/reference/replay.md gives the rules.
 *
 *     sw_replay_begin(replay, NULL, &step, &error);     the first step is recorded
 *     void *block = sw_replay_allocate(replay, step, bytes);
 *     sw_replay_free(replay, block);
 *     sw_replay_end(step, &error);
 *
 * Live blocks never overlap, however a step differs from its recording. Any thread may make any call, and a child of
 * fork may go on using a replay. */
#ifndef SLOTWISE_REPLAY_H
#define SLOTWISE_REPLAY_H

#include "slotwise/recording.h"

SW_BEGIN_DECLS

typedef struct sw_replay sw_replay;
typedef struct sw_replay_step sw_replay_step;

/* Where the slot and every other block come from. The replay never reads or writes that memory, so it may be a
 * device's. Calls take turns, and must not call the replay. `context` must outlive the last block. */
typedef struct sw_block_source {
    void *(*allocate)(void *context, uint64_t bytes, uint64_t alignment); /* NULL if it cannot; `bytes` is above 0 */
    void (*release)(void *context, void *block, uint64_t bytes);
    /* May be NULL. Says that a range of a block holds nothing, so that its pages can go back to the system. The range
     * may be used again. */
    void (*discard)(void *context, void *block, uint64_t block_bytes, uint64_t offset, uint64_t bytes);
    void *context;
} sw_block_source;

enum { SW_REPLAY_STRICT = 1 /* refuse a request that the slot cannot hold */ };

typedef struct sw_replay_options {
    uint32_t struct_size;
    uint32_t flags;
    uint64_t alignment; /* of every block: a power of two, or 0 for 64 */
    /* Steps that run at once have a slot each, and wait once there are this many. 0 means 1 if strict, else any. */
    uint32_t max_slots;
    uint32_t reserved;
    const sw_block_source *blocks; /* copied; NULL for host memory, in which large blocks are mapped singly */
    const sw_allocator *allocator; /* for the replay's own tables */
    sw_replay_origin origin;       /* copied */
} sw_replay_options;

/* `options` may be NULL. Fails with SW_INVALID_ARGUMENT. */
SW_API SW_MUST_USE sw_status sw_replay_create(const sw_replay_options *options, sw_replay **out_replay,
                                              sw_error *error);
/* Accepts NULL. Live blocks and open steps stay valid, and may still be freed and ended; the replay goes with the last
 * of them. */
SW_API void sw_replay_destroy(sw_replay *replay);

enum { SW_STEP_RECORD = 1 /* record this step, and add it to those that the slot serves */ };

/* `name` and `shape` choose among several recorded steps: the smallest whose shape is nowhere below this one, or else
 * the nearest. Steps of the same name are preferred. */
typedef struct sw_step_options {
    uint32_t struct_size;
    uint32_t flags;
    const char *name;      /* as the texts of an origin */
    const uint64_t *shape; /* numbers that the step's blocks grow with, such as the dimensions of all its inputs */
    uint32_t rank;
    uint32_t reserved;
} sw_step_options;

/* Opens a step, which records if it is told to or if nothing is recorded yet. `options` may be NULL. Waits while
 * `max_slots` are in use, but fails with SW_BUSY if this thread began all of those steps. */
SW_API SW_MUST_USE sw_status sw_replay_begin(sw_replay *replay, const sw_step_options *options,
                                             sw_replay_step **out_step, sw_error *error);

/* A block, which is valid until it is freed. NULL if memory ran out or a strict replay refused; the step's end says
 * which. A NULL `step` is for a request that cannot be matched to one, as from a framework's worker thread: it is
 * served outside the slot, and counts against every step that is open. */
SW_API void *sw_replay_allocate(sw_replay *replay, sw_replay_step *step, uint64_t bytes);
/* At any time. Answers false, and does nothing, if `block` is not a live block of this replay. */
SW_API bool sw_replay_free(sw_replay *replay, void *block);

/* Closes the step, whatever it answers. A recorded step is planned now, and its blocks that are still live are taken
 * as its outputs. Fails with SW_DOES_NOT_FIT or SW_OUT_OF_MEMORY if a request was refused, with SW_UNSUPPORTED if the
 * replay is strict and a request came without a step, and with SW_LIMIT_EXCEEDED. Nothing is recorded then. */
SW_API SW_MUST_USE sw_status sw_replay_end(sw_replay_step *step, sw_error *error);
/* Closes a step that did not finish, and records nothing. Answers as sw_replay_end does about its requests. */
SW_API sw_status sw_replay_cancel(sw_replay_step *step, sw_error *error);

/* The counts are of requests since the replay was made, and leave out steps that record. */
typedef struct sw_replay_stats {
    uint64_t slot_bytes; /* with one step's outputs; 0 until something is recorded */
    uint64_t peak_bytes; /* the most that is live at once in a recorded step */
    uint64_t held_bytes; /* all that is taken from the block source now */
    uint64_t hits;       /* served at their planned offsets */
    uint64_t moved;      /* served elsewhere in the slot */
    uint64_t misses;     /* served outside the slot, or refused */
    uint32_t step_count; /* recorded steps; one that another covers block for block is not kept */
    uint32_t slot_count;
    uint64_t reserved[5];
} sw_replay_stats;

SW_API sw_replay_stats sw_replay_get_stats(sw_replay *replay);

/* Allocates a slot now, where the next step would otherwise. Host memory is also made resident. Fails with
 * SW_INVALID_STATE if nothing is recorded. */
SW_API SW_MUST_USE sw_status sw_replay_reserve(sw_replay *replay, sw_error *error);
/* Forgets what was recorded and releases the slots. Live blocks and open steps are not affected. */
SW_API void sw_replay_clear(sw_replay *replay);

/* Replaces the file only once the new one is whole. Fails with SW_INVALID_STATE if nothing is recorded. */
SW_API SW_MUST_USE sw_status sw_replay_save(sw_replay *replay, const char *path, sw_error *error);
/* Takes the file's steps in place of those recorded, and reserves the slot. Fails as sw_replay_recording_read does,
 * with SW_INCOMPATIBLE naming what differs if the file is stale, and with SW_UNSAFE_PLAN if its blocks overlap. The
 * recorded steps then stay as they were. */
SW_API SW_MUST_USE sw_status sw_replay_load(sw_replay *replay, const char *path, sw_error *error);

SW_END_DECLS

#endif
