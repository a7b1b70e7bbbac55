/* Decides which method runs when, and for how many steps. */
#ifndef SW_SIZING_PACK_PORTFOLIO_H
#define SW_SIZING_PACK_PORTFOLIO_H

#include "sizing/pack/problem.h"

/* In the problem's units. */
typedef struct sw_packing {
    uint64_t *offsets; /* of the free blocks */
    uint64_t height;
    uint64_t bound; /* no packing is lower */
} sw_packing;

/* The packing lives in the pool. It may be above the options' capacity. False when memory runs out. */
SW_MUST_USE bool sw_portfolio_run(sw_pool *pool, const sw_problem *problem, const sw_pack_options *options,
                                  sw_packing *out_packing);

#endif
