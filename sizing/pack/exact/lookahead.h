/* Looks one layer ahead. A valley's floor must be covered from wall to wall by pieces and gaps. A gap rises to the top
 * of its lower neighbour, so each of its sections needs that much slack. One pass from each side finds the pieces that
 * are part of some such cover. */
#ifndef SW_SIZING_PACK_EXACT_LOOKAHEAD_H
#define SW_SIZING_PACK_EXACT_LOOKAHEAD_H

#include "sizing/pack/exact/board.h"

/* Writes the valley's verdict, and which of its pieces are viable. False at a dead end, with the conflict set. */
bool sw_look_ahead(sw_search *s, sw_sections valley);

#endif
