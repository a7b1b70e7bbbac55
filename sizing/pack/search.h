/* Exact search for a packing under a ceiling. It finds the tight packings that no order of the placers gives, and alone
 * can prove that there is none. It affords only some hundreds of pieces, so the methods choose what to hand it.
 *
 * Each section has a floor, under which everything is decided. A valley is a flat stretch of floor with higher ground
 * on both sides. A step takes one section of a valley and places a piece that covers it on the floor; when that fails,
 * the piece is refused at that height. A valley with no piece left to try rises.
 *
 * pieces.c sets the board, search.c has the walk, board.c the moves and their undoing, and valley.c the look-ahead. */
#ifndef SW_SIZING_PACK_SEARCH_H
#define SW_SIZING_PACK_SEARCH_H

#include "base/random.h"
#include "sizing/pack/problem.h"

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
typedef struct sw_verdict {
    uint32_t end;
    uint32_t section; /* where to branch; SW_NONE if the valley must rise */
    uint64_t urgency;
} sw_verdict;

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
    sw_verdict *verdicts;
    struct sw_valley_cell *cells;
    uint32_t *candidates;
} sw_search;

typedef enum sw_style {
    SW_PLAIN,
    /* Prefers pieces that let the rest of their valley be covered with no gap. That pays where room is short, and
     * misleads on some small graphs with room to spare. */
    SW_SEALING,
    /* Also lets gaps start and end only where the load changes, so that elsewhere the pieces that are born take just
     * the addresses of those that die. Nearly full instances are then solved far sooner, but failure proves nothing. */
    SW_TIDY
} sw_style;

typedef enum sw_outcome { SW_FOUND, SW_GAVE_UP, SW_IMPOSSIBLE, SW_NO_MEMORY } sw_outcome;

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

/* One run from the caller's floors and unplaced pieces, with preferences drawn anew. Gives up after `failures` dead
 * ends, or when the field `steps` reaches `last_step`. */
sw_outcome sw_search_attempt(sw_search *search, sw_random *random, sw_style style, uint64_t failures,
                             uint64_t last_step);

static inline bool sw_search_is_unplaced(const sw_search *search, uint32_t piece) {
    return (search->unplaced[piece / 64] >> piece % 64 & 1) != 0;
}

static inline void sw_search_toggle(sw_search *search, uint32_t piece) {
    search->unplaced[piece / 64] ^= 1ULL << piece % 64;
}

#endif
