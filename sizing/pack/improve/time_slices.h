/* Packs a long, narrow problem from start to end, a slice of time at once. The exact search fits the next few blocks
 * under a target, around those that earlier slices left live; only the first part of a slice is kept, so the rest
 * serves to look ahead. Where a slice fails, the one before is undone, and if that does not help the target rises.
 *
 * Every other method reads the whole problem to mend one place. A chain has such places all along, so their cost grows
 * with the square of its length, and that of the slices in proportion. */
#ifndef SW_SIZING_PACK_IMPROVE_TIME_SLICES_H
#define SW_SIZING_PACK_IMPROVE_TIME_SLICES_H

#include "sizing/pack/exact/search.h"
#include "sizing/pack/problem/job.h"

/* Start from {.job = job}. The job's blocks must be sorted as the search needs its pieces, and none may be pinned. */
typedef struct sw_slicer {
    sw_job *job;
    sw_search search;
    bool too_wide; /* so many blocks are live together that slices are of no use */
    uint32_t tries;
    uint64_t least_target; /* after a pass that was too slow: a higher target is met sooner */
    uint64_t *offsets;
    /* For each place where a slice may start, the earlier blocks that are still live. */
    SW_VECTOR(uint32_t) survivors;
    uint32_t *first_survivor;
} sw_slicer;

/* Makes one pass, unless it finds the problem too wide. False when memory runs out. */
SW_MUST_USE bool sw_slice(sw_slicer *slicer);

#endif
