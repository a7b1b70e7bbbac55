/* A recording's inside. */
#ifndef SW_REPLAY_RECORDING_H
#define SW_REPLAY_RECORDING_H

#include <stdatomic.h>
#include <stdio.h>

#include "base/error.h"
#include "base/pool.h"
#include "slotwise/recording.h"

#define SW_RECORDING_MAGIC "slotwise recording"
enum { SW_RECORDING_VERSION = 1 };

typedef struct sw_extent {
    uint64_t offset;
    uint64_t bytes;
} sw_extent;

/* The slot's offsets cover several parts, each a block of its own, so that an output which the caller keeps takes only
 * its part away. First come `loose_bytes` for small outputs, which have no part and are allocated at their exact size.
 * Then there is a part for each large output, which may hold temporaries until that output is made. The main part is
 * last. Steps share one division, unless their outputs differ so much that it would make the slot larger. */
typedef struct sw_division {
    uint64_t loose_bytes;
    SW_VECTOR(sw_extent) parts; /* ascending; only the main part may be empty */
} sw_division;

/* What happened between a request and the one before it. Unlike a size, it is the same for every shape. */
typedef struct sw_prelude {
    uint32_t frees;
    uint32_t youngest; /* how many requests ago the latest of the freed blocks was made; 0 if there is none */
} sw_prelude;

typedef struct sw_block_notes {
    uint32_t part; /* SW_NONE for a loose block */
    sw_prelude prelude;
} sw_block_notes;

struct sw_replay_recording {
    sw_replay_recording_info info;
    atomic_uint references;
    sw_pool pool;
    SW_VECTOR(sw_recorded_step) steps;
    SW_VECTOR(const sw_division *) divisions; /* for each step */
    sw_block_notes **notes;                   /* for each step and block */
};

static inline void sw_prelude_add_free(sw_prelude *prelude, uint32_t age) {
    prelude->youngest = prelude->frees++ == 0 || age < prelude->youngest ? age : prelude->youngest;
}

static inline bool sw_is_output(const sw_recorded_step *step, uint32_t block) {
    return step->blocks[block].upper == step->end;
}

/* Empty, with one reference; NULL when memory runs out. */
sw_replay_recording *sw_replay_recording_create(const sw_allocator *allocator);
sw_replay_recording *sw_replay_recording_retain(sw_replay_recording *recording);

/* The part that holds all of the block; SW_NONE if none does. */
uint32_t sw_division_find_part(const sw_division *division, const sw_item *block);
uint64_t sw_division_bytes(const sw_division *division);

/* Works out the notes and the info, once every block lies in a part or among the loose bytes. */
SW_MUST_USE sw_status sw_replay_recording_finish(sw_replay_recording *recording, sw_error *error);

/* Refuses a text that would not read back from a recording's file. `what` names it. */
SW_MUST_USE sw_status sw_check_recorded_text(const char *text, size_t bytes, const char *what, sw_error *error);
/* Checks the texts, and copies them into the pool. */
SW_MUST_USE sw_status sw_copy_origin(sw_pool *pool, const sw_replay_origin *origin, sw_replay_origin *out_origin,
                                     sw_error *error);

/* A new recording of `earlier`'s steps and one more, all planned anew. `earlier` may be NULL. */
SW_MUST_USE sw_status sw_replay_recording_extend(const sw_replay_recording *earlier, const sw_recorded_step *step,
                                                 const sw_replay_origin *origin, uint64_t alignment,
                                                 const sw_allocator *allocator, sw_replay_recording **out_recording,
                                                 sw_error *error);

/* Sets the divisions, and the offsets in `blocks`, which are the steps' own arrays. */
SW_MUST_USE sw_status sw_replay_recording_plan(sw_replay_recording *recording, sw_item *const *blocks, sw_error *error);

/* The step that should serve one of this name and shape. */
uint32_t sw_replay_recording_choose(const sw_replay_recording *recording, const char *name, const uint64_t *shape,
                                    uint32_t rank);

/* A sw_file_writer. */
sw_status sw_replay_recording_write(void *recording, FILE *stream, sw_error *error);

#endif
