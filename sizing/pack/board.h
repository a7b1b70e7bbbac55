/* What the files of the exact search share. A function that answers false has met a dead end, and has set the
 * search's conflict. */
#ifndef SW_SIZING_PACK_BOARD_H
#define SW_SIZING_PACK_BOARD_H

#include "sizing/pack/search.h"

/* How a gap that covers a section can have come from one side. */
typedef struct sw_gap_state {
    uint64_t neighbour; /* the lowest neighbour on that side to whose top it can rise; SW_NO_HEIGHT if none */
    uint64_t room;      /* how far it can rise at most; 0 if there is no such gap */
} sw_gap_state;

/* The look-ahead's notes on a section of a valley, and on the edge before it. */
typedef struct sw_valley_cell {
    uint64_t edge;
    uint64_t room;
    sw_gap_state from_left;
    uint32_t cover_change;
    bool may_stay_empty;
    bool sealed_left;
    bool sealed_right;
} sw_valley_cell;

/* Visits the unplaced pieces that start in some sections: for (walk = sw_walk_begin(...); sw_walk_next(&walk);). */
typedef struct sw_walk {
    const uint64_t *words;
    uint64_t bits;
    uint32_t word;
    uint32_t end;
    uint32_t piece;
} sw_walk;

static inline sw_walk sw_walk_begin(const sw_search *s, uint32_t first, uint32_t end) {
    uint32_t from = s->born_before[first];
    return (sw_walk){s->unplaced, s->unplaced[from / 64] & UINT64_MAX << from % 64, from / 64, s->born_before[end], 0};
}

static inline bool sw_walk_next(sw_walk *walk) {
    while (walk->bits == 0) {
        if (++walk->word * 64 >= walk->end) {
            return false;
        }
        walk->bits = walk->words[walk->word];
    }
    walk->piece = walk->word * 64 + (uint32_t)__builtin_ctzll(walk->bits);
    walk->bits &= walk->bits - 1;
    return walk->piece < walk->end;
}

/* An edge that no unplaced piece crosses is a wall without a top. */
static inline uint64_t sw_left_wall(const sw_search *s, sw_sections valley) {
    return s->crossing[valley.first] > 0 ? s->floor[valley.first - 1] : SW_NO_HEIGHT;
}

static inline uint64_t sw_right_wall(const sw_search *s, sw_sections valley) {
    return s->crossing[valley.end] > 0 ? s->floor[valley.end] : SW_NO_HEIGHT;
}

static inline sw_sections sw_with_walls(const sw_search *s, sw_sections valley) {
    return (sw_sections){valley.first - (s->crossing[valley.first] > 0), valley.end + (s->crossing[valley.end] > 0)};
}

/* How much more of a section may be left empty. */
static inline uint64_t sw_slack(const sw_search *s, uint32_t section) {
    return s->limit[section] - s->floor[section] - s->pinned[section];
}

static inline bool sw_dead_end(sw_search *s, sw_sections conflict, uint32_t blamed_section) {
    s->conflict = conflict;
    s->conflict_section = blamed_section;
    return false;
}

/* Derives the rest of the board from the caller's floors and unplaced pieces. */
bool sw_board_start(sw_search *s);

/* The lowest offset from `floor` on that is aligned and meets no pin. */
uint64_t sw_board_rest(sw_search *s, sw_piece *piece, uint64_t floor);

/* These need room on the trail for a move and a mark for each piece. `part` is closed under crossing. */
bool sw_board_place(sw_search *s, uint32_t piece, sw_sections part);
bool sw_board_raise(sw_search *s, sw_sections valley, sw_sections part);
/* Refuses the placement that was just undone, because of the conflict. */
void sw_board_refuse(sw_search *s, const sw_move *placement);
void sw_board_undo(sw_search *s);

/* Writes the valley's verdict, and which of its pieces are viable. */
bool sw_valley_judge(sw_search *s, sw_sections valley);

#endif
