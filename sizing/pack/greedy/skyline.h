/* The skyline placer: in a flat stretch with higher ground on both sides, place the best-ranked block that lies wholly
 * inside; if there is none, raise the stretch to its lower neighbour. It keeps only the outline of what it has placed,
 * so its cost does not grow with the number of blocks that are live together. It builds above the pins, never under. */
#ifndef SW_SIZING_PACK_GREEDY_SKYLINE_H
#define SW_SIZING_PACK_GREEDY_SKYLINE_H

#include "sizing/pack/problem/problem.h"

typedef struct sw_skyline {
    const sw_problem *problem;
    uint32_t leaves;
    uint32_t most_visits;
    struct sw_skyline_node *tree; /* over the unplaced blocks, by birth */
    uint32_t *born_before;        /* per section: how many blocks start earlier */
    uint64_t *ground;             /* per section: the top of its pins */
    struct sw_stretch *stretches;
    uint64_t steps; /* grows with the work done */
} sw_skyline;

/* False when memory runs out. */
SW_MUST_USE bool sw_skyline_init(sw_pool *pool, const sw_problem *problem, sw_skyline *out_skyline);

/* `order` lists the free blocks, best first. Answers the height, or UINT64_MAX as soon as it would pass `ceiling`. */
uint64_t sw_skyline_place(sw_skyline *skyline, const uint32_t *order, uint64_t ceiling, uint64_t *out_offsets);

#endif
