/* Exact search for a packing under a ceiling. It finds the tight packings that no order of the placers gives, and alone
 * can prove that there is none. It affords only some hundreds of pieces, so the methods choose what to hand it.
 *
 * A step takes one section of a valley and places a piece that covers it on the floor; when that fails, the piece is
 * refused at that height. A valley with no piece left to try rises. */
#ifndef SW_SIZING_PACK_EXACT_SEARCH_H
#define SW_SIZING_PACK_EXACT_SEARCH_H

#include "base/random.h"
#include "sizing/pack/exact/setup.h"

typedef enum sw_style {
    SW_PLAIN,
    /* Prefers pieces that let the rest of their valley be covered with no gap. That pays where room is short, and
     * misleads on some small graphs with room to spare. */
    SW_SEALING,
    /* Also lets gaps start and end only where the load changes, so that elsewhere the pieces that are born take just
     * the addresses of those that die. Nearly full instances are then solved far sooner, but failure proves nothing. */
    SW_TIDY
} sw_style;

typedef enum sw_search_outcome { SW_FOUND, SW_GAVE_UP, SW_IMPOSSIBLE, SW_NO_MEMORY } sw_search_outcome;

/* One run from the caller's floors and unplaced pieces, with preferences drawn anew. Gives up after `failures` dead
 * ends, or when the field `steps` reaches `last_step`. */
sw_search_outcome sw_search_attempt(sw_search *search, sw_random *random, sw_style style, uint64_t failures,
                                    uint64_t last_step);

#endif
