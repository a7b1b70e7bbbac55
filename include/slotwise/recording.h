/* A recording: the allocations of some steps of a framework, and their places in one slot (library slotwise_replay).
 * slotwise/replay.h makes and serves them; this header reads one. docs/reference/replay.md describes the file.
 *
 * A recording is immutable, so any thread may read it. */
#ifndef SLOTWISE_RECORDING_H
#define SLOTWISE_RECORDING_H

#include "slotwise/pack.h"

SW_BEGIN_DECLS

typedef struct sw_replay_recording sw_replay_recording;

/* What the allocations depend on. A recording of another origin is stale. Each text is one line of printable UTF-8
 * with no space at either end, and NULL means "". */
typedef struct sw_replay_origin {
    const char *runtime;  /* the framework and its version */
    const char *model;    /* such as a hash of its file */
    const char *settings; /* anything else that changes what is allocated */
    uint32_t threads;
    uint32_t reserved0;
    uint64_t reserved[2];
} sw_replay_origin;

typedef struct sw_recorded_step {
    const char *name;
    const uint64_t *shape;
    /* In the order of their requests, each pinned at its offset in the slot. Time ticks at every request and free. */
    const sw_item *blocks;
    uint32_t rank;
    uint32_t block_count;
    int64_t end;         /* the `upper` of the blocks that outlive the step, and of no others */
    uint64_t peak_bytes; /* the most that is live at once */
    uint64_t reserved[2];
} sw_recorded_step;

typedef struct sw_replay_recording_info {
    sw_replay_origin origin;
    uint64_t alignment;
    uint64_t slot_bytes;
    uint64_t peak_bytes; /* the largest of the steps', and so a lower bound on the slot */
    const sw_recorded_step *steps;
    uint32_t step_count;
} sw_replay_recording_info;

/* Whether UTF-8 text starts as a recording does. */
SW_API bool sw_replay_recording_recognise(const void *data, size_t bytes);

/* Reads a recording's text, and keeps no reference to it. Blocks that overlap are accepted; sw_pack_verify finds them.
 * `allocator` may be NULL. A message names the line. Fails with SW_CORRUPT, SW_INCOMPATIBLE or SW_LIMIT_EXCEEDED. */
SW_API SW_MUST_USE sw_status sw_replay_recording_read(const void *data, size_t bytes, const sw_allocator *allocator,
                                                      sw_replay_recording **out_recording, sw_error *error);
/* Accepts NULL. */
SW_API void sw_replay_recording_release(sw_replay_recording *recording);
/* Lives as long as the recording. */
SW_API const sw_replay_recording_info *sw_replay_recording_get_info(const sw_replay_recording *recording);

SW_END_DECLS

#endif
