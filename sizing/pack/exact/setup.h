/* What a method does before it runs the exact search: allocates a board, and puts pieces and pins on it. */
#ifndef SW_SIZING_PACK_EXACT_SETUP_H
#define SW_SIZING_PACK_EXACT_SETUP_H

#include "sizing/pack/exact/board.h"

/* Makes an empty board with room for all of the problem. False when memory runs out. */
SW_MUST_USE bool sw_search_init(sw_pool *pool, const sw_problem *problem, sw_search *out_search);

/* Appends a block as a piece or a pin, padded to the problem's grain. */
void sw_search_add(sw_search *search, const sw_problem *problem, uint32_t block, sw_sections life);

/* Takes in new pieces, and forgets what was learned of the last. */
void sw_search_load(sw_search *search);

/* Marks every piece unplaced. */
void sw_search_unplace_all(sw_search *search);

/* The same, with every floor at 0 and one ceiling over all sections. */
void sw_search_clear(sw_search *search, uint64_t ceiling);

#endif
