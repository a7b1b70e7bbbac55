/* For dense problems, where one early mistake dooms a search that can only go back move by move.
 *
 * Grows a partial packing under a target. Each try keeps the best dead end so far, takes out the blocks above some
 * height in some stretch of time with all that rest on them, and searches on from there. Slightly worse dead ends are
 * accepted too. After enough tries without gain the episode ends, and the next starts from nothing. */
#ifndef SW_SIZING_PACK_IMPROVE_GROW_H
#define SW_SIZING_PACK_IMPROVE_GROW_H

#include "sizing/pack/exact/search.h"
#include "sizing/pack/problem/job.h"

/* One line of episodes. */
typedef struct sw_growth {
    uint64_t target;
    sw_keyed *kept; /* blocks by offset */
    uint32_t kept_count;
    uint32_t stuck_at; /* a section */
    uint64_t score;
    uint64_t best_score;
    uint64_t episode;
    uint64_t patience;
    uint64_t tries_left; /* 0 between episodes */
    sw_style style;
} sw_growth;

/* Start from {.job = job}. The job's blocks must be sorted as the search needs its pieces. */
typedef struct sw_grower {
    sw_job *job;
    sw_search search;
    sw_growth at_goal;
    sw_growth between; /* aims somewhere else than the goal, and usually higher */
    sw_growth record;  /* the best tidy dead end at the goal, from which `between` often starts */
    uint32_t ambition; /* of `between`: the share of the way to the goal, in 256ths */
    uint64_t proofs_tried;
    bool often_balanced; /* the load often stays the same from one section to the next */
    sw_keyed *spare;
    uint8_t *loosened; /* per section */
} sw_grower;

/* Each makes one try, and answers false when memory runs out. */
SW_MUST_USE bool sw_grow_at_goal(sw_grower *grower);
/* Aims higher, so that a search which never reaches the goal still gains. */
SW_MUST_USE bool sw_grow_between(sw_grower *grower);
/* A plain search from nothing, ever longer, which lowers the height or raises the bound if it ends. */
SW_MUST_USE bool sw_grow_proof(sw_grower *grower);

#endif
