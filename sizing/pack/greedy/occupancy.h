/* Which addresses are taken when: a segment tree over sections whose nodes hold merged address ranges. A lifetime
 * touches O(log n) such lists, so finding room never looks at the blocks one by one. */
#ifndef SW_SIZING_PACK_GREEDY_OCCUPANCY_H
#define SW_SIZING_PACK_GREEDY_OCCUPANCY_H

#include "sizing/pack/problem/problem.h"

typedef struct sw_address_span {
    uint64_t low;
    uint64_t high;
} sw_address_span;

typedef struct sw_occupancy {
    sw_pool *pool;
    uint32_t leaves;
    uint32_t height;                  /* no lifetime covers a node above this level */
    uint8_t *covered;                 /* per node: some lifetime has it among its pieces */
    struct sw_span_list *lists;       /* two per node */
    SW_VECTOR(sw_address_span) spans; /* the room of all lists */
    uint64_t steps;                   /* grows with the work done */
} sw_occupancy;

/* Those that answer bool answer false when memory runs out. Only the problem's own blocks may be passed. */
SW_MUST_USE bool sw_occupancy_init(sw_pool *pool, const sw_problem *problem, sw_occupancy *out_occupancy);
void sw_occupancy_clear(sw_occupancy *occupancy);
SW_MUST_USE bool sw_occupancy_add(sw_occupancy *occupancy, const sw_block *block, uint64_t offset);

/* The lowest offset with room. */
uint64_t sw_occupancy_first_fit(sw_occupancy *occupancy, const sw_block *block);
/* The lowest offset in the smallest gap with room, or else on top. */
uint64_t sw_occupancy_best_fit(sw_occupancy *occupancy, const sw_block *block);

#endif
