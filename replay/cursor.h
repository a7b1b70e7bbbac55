/* Tells which recorded block a request stands for, even after requests were inserted or left out.
 *
 * While requests agree with the recording, each is the next block. From the first that does not, the cursor keeps the
 * cost of the best alignment that ends at each nearby block, as in an edit distance, and answers the cheapest. It is
 * only a guess: whoever places the block checks that the place is free. */
#ifndef SW_REPLAY_CURSOR_H
#define SW_REPLAY_CURSOR_H

#include "replay/recording.h"

/* How many requests can be inserted or left out at one place. */
enum { SW_CURSOR_REACH = 128, SW_CURSOR_WINDOW = 2 * SW_CURSOR_REACH + 1 };

typedef struct sw_cursor {
    const sw_recorded_step *step;
    const sw_block_notes *notes;
    uint32_t next;       /* the block that is expected */
    bool sizes_differ;   /* the step has another shape, so sizes say little */
    uint32_t unsure_for; /* requests that must still agree before the search ends */
    uint32_t first;      /* costs[i] is for having passed first + i blocks */
    uint32_t costs[SW_CURSOR_WINDOW];
} sw_cursor;

void sw_cursor_start(sw_cursor *cursor, const sw_replay_recording *recording, uint32_t step);

/* The block, which may be too small; SW_NONE if the request seems to be inserted. */
uint32_t sw_cursor_match(sw_cursor *cursor, uint64_t bytes, sw_prelude prelude);

#endif
