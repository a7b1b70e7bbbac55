/* Start here to read this folder. The smallest heap is NP-hard to find and no one method wins everywhere, so cheap ones
 * go first, and everything stops at a height that cannot be beaten.
 *
 *   1. problem/  reduces the caller's items to blocks, and finds that lower bound.
 *   2. greedy/   makes the first packings. Most inference graphs end here.
 *   3. problem/parts.h splits what is still too high into independent parts, which share the effort's steps.
 *   4. improve/  lets several methods take turns on a part. Most of them run exact/ on blocks of their own choosing.
 *   5. If the heap is still over its bound, 3 and 4 run again at each lower effort.
 *
 * Includes point one way: problem <- { greedy, exact } <- improve <- this file.
 * docs/benchmarks/packing.md shows what is lost without each method. */
#ifndef SW_SIZING_PACK_PORTFOLIO_H
#define SW_SIZING_PACK_PORTFOLIO_H

#include "sizing/pack/problem/problem.h"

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
