/* The moves of the exact search, their undoing, and the quick tests that show a dead end. A function that answers false
 * has met a dead end, and has set the search's conflict. */
#ifndef SW_SIZING_PACK_EXACT_MOVES_H
#define SW_SIZING_PACK_EXACT_MOVES_H

#include "sizing/pack/exact/board.h"

/* Derives the rest of the board from the caller's floors and unplaced pieces. */
bool sw_board_start(sw_search *s);

/* The lowest offset from `floor` on that is aligned and meets no pin. */
uint64_t sw_board_lowest_offset(sw_search *s, sw_piece *piece, uint64_t floor);

/* These need room on the trail for a move and a mark for each piece. `part` is closed under crossing. */
bool sw_board_place(sw_search *s, uint32_t piece, sw_sections part);
bool sw_board_raise(sw_search *s, sw_sections valley, sw_sections part);
/* Refuses the placement that was just undone, because of the conflict. */
void sw_board_refuse(sw_search *s, const sw_move *placement);
void sw_board_undo(sw_search *s);

#endif
