/* For problems whose bound is out of reach: growth gives nothing until it has placed every block, while this lowers a
 * whole packing bit by bit.
 *
 * The blocks keep their order from bottom to top, but for a neighbourhood of a block on a chain that is too tall. What
 * lies under that neighbourhood is pushed down, what lies over it is pushed up against the target, and the exact search
 * packs it between the two. */
#ifndef SW_SIZING_PACK_IMPROVE_REPAIR_H
#define SW_SIZING_PACK_IMPROVE_REPAIR_H

#include "sizing/pack/exact/search.h"
#include "sizing/pack/problem/job.h"

/* Start from {.job = job}. The job's blocks must be sorted as the search needs its pieces, and no pins may overlap. */
typedef struct sw_repairer {
    sw_job *job;
    sw_search search;
    uint64_t height; /* of the packing here */
    uint64_t target;
    /* One for each block, pinned or not. */
    sw_keyed *order; /* from bottom to top */
    sw_keyed *keys;
    sw_keyed *spare;
    uint64_t *lowest;  /* its offset with everything pushed down */
    uint64_t *highest; /* and with everything pushed up against the target; 0 if that is impossible */
    uint8_t *relation; /* to the neighbourhood */
    uint32_t *members; /* the block of each piece */
    /* One for each section, and one more. */
    uint64_t *floor;
    uint64_t *ceiling;
    uint32_t *renamed;
    uint8_t *touched;
    uint64_t area; /* sw_problem_area */
} sw_repairer;

/* Tries one neighbourhood. False when memory runs out. */
SW_MUST_USE bool sw_repair(sw_repairer *repairer);

#endif
