/* The board: the state of the exact search, and the queries on it that its other files share.
 *
 * Each section has a floor, under which everything is decided. A valley is a flat stretch of floor with higher ground
 * on both sides. A piece is a free block as the search sees it. */
#ifndef SW_SIZING_PACK_EXACT_BOARD_H
#define SW_SIZING_PACK_EXACT_BOARD_H

#include "sizing/pack/problem/problem.h"

#define SW_NO_HEIGHT UINT64_MAX

/* Scores of partial packings count this much for all the pieces together. */
enum { SW_WHOLE_WORTH = 1 << 30 };

typedef struct sw_piece {
    /* Given by the caller. */
    uint32_t first;
    uint32_t end;
    uint64_t size;
    uint64_t alignment;
    uint64_t latest; /* the highest offset allowed; it need only be right if the board is `capped` */
    /* The result, while the piece is placed. */
    uint64_t offset;

    uint64_t refused_at;
    uint64_t clear_from; /* from any floor in [clear_from, clear_to], no pin is met at or above clear_offset */
    uint64_t clear_to;
    uint64_t clear_offset;
    uint32_t worth;
    uint32_t priority;
    bool viable;         /* some way to cover its valley uses it */
    uint8_t sealed_ends; /* on how many sides pieces can cover the rest of the valley with no gap */
} sw_piece;

typedef struct sw_pin {
    uint32_t first;
    uint32_t end;
    uint64_t low;
    uint64_t high;
} sw_pin;

/* An unplaced piece that could still lie low enough to leave its section room for all the others. */
typedef struct sw_opener {
    uint32_t first;
    uint32_t end;
    uint32_t piece;
} sw_opener;

/* What is known of the valley that starts at a section, until one of its sections goes stale. */
typedef struct sw_board_verdict {
    uint32_t end;
    uint32_t section; /* where to branch; SW_NONE if the valley must rise */
    uint64_t urgency;
} sw_board_verdict;

typedef enum sw_move_kind { SW_MOVE_PLACE, SW_MOVE_RAISE, SW_MOVE_REFUSE, SW_MOVE_MARK } sw_move_kind;

typedef struct sw_sections {
    uint32_t first;
    uint32_t end;
} sw_sections;

typedef struct sw_move {
    sw_move_kind kind;
    uint32_t piece;
    sw_sections changed;
    sw_sections context; /* for a placement, the part being solved; otherwise the sections that forced the move */
    uint64_t before;     /* the floor, or for a mark the piece's earlier refusal */
} sw_move;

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

typedef struct sw_search {
    /* Given by the caller before sw_search_load. */
    uint32_t count;
    uint32_t section_count;
    uint32_t pin_count;
    sw_piece *pieces; /* by first section, then end, then size */
    sw_pin *pins;     /* by address */
    uint64_t *ceiling;
    bool capped;       /* the sections' ceilings do not imply every piece's `latest` */
    bool pins_overlap; /* so their sizes cannot be summed */
    /* Given by the caller before each sw_search_attempt, with `unplaced`. */
    uint64_t *floor;
    uint64_t *unplaced; /* a bit for each piece */

    /* The best dead end of the latest run, if `roughness_cost` was not SW_NONE. Lower scores are better. */
    uint32_t roughness_cost;
    uint64_t best_score;
    uint64_t *best_offsets; /* SW_NO_HEIGHT for an unplaced piece */
    uint32_t best_section;  /* where it failed */

    uint64_t steps; /* grows with the work done */

    sw_pool *pool;
    bool irregular; /* there are pins or alignments */
    bool tidy;
    uint32_t flush_bonus, level_bonus, sealed_bonus;
    uint32_t left;
    uint64_t left_worth;
    sw_sections conflict; /* the latest failure depends on these sections alone */
    uint32_t conflict_section;
    SW_VECTOR(sw_move) trail;

    /* One for each section, and one more. */
    uint64_t *limit;  /* the ceiling less the unplaced pieces */
    uint64_t *pinned; /* how much pins take between floor and ceiling */
    uint64_t *load;
    uint32_t *crossing; /* unplaced pieces that cover both this section and the one before */
    uint32_t *starting; /* unplaced pieces that start here */
    uint32_t *born_before;
    uint32_t *failures;
    uint8_t *stale;
    uint8_t *gap_edge; /* a gap may start or end before this section */
    sw_opener *openers;
    sw_board_verdict *verdicts;
    sw_valley_cell *cells;
    uint32_t *candidates;
} sw_search;

static inline bool sw_search_is_unplaced(const sw_search *search, uint32_t piece) {
    return (search->unplaced[piece / 64] >> piece % 64 & 1) != 0;
}

static inline void sw_search_toggle(sw_search *search, uint32_t piece) {
    search->unplaced[piece / 64] ^= 1ULL << piece % 64;
}

/* Visits the unplaced pieces that start in some sections: for (walk = sw_walk_begin(...); sw_walk_next(&walk);). */
typedef struct sw_board_walk {
    const uint64_t *words;
    uint64_t bits;
    uint32_t word;
    uint32_t end;
    uint32_t piece;
} sw_board_walk;

static inline sw_board_walk sw_walk_begin(const sw_search *s, uint32_t first, uint32_t end) {
    uint32_t from = s->born_before[first];
    return (sw_board_walk){s->unplaced, s->unplaced[from / 64] & UINT64_MAX << from % 64, from / 64,
                           s->born_before[end], 0};
}

static inline bool sw_walk_next(sw_board_walk *walk) {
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

#endif
