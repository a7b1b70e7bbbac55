/* The fast placers: one pass over the blocks in some order (order.h), with no going back. A skyline (skyline.h) is the
 * cheapest at any size; first fit and best fit (occupancy.h) also fill holes, and go under pins. They give every
 * problem its first packing, and are all that the largest can afford. */
#ifndef SW_SIZING_PACK_GREEDY_PLACER_H
#define SW_SIZING_PACK_GREEDY_PLACER_H

#include "sizing/pack/greedy/occupancy.h"
#include "sizing/pack/greedy/order.h"
#include "sizing/pack/greedy/skyline.h"
#include "sizing/pack/problem/job.h"

typedef enum sw_method { SW_SKYLINE, SW_FIRST_FIT, SW_BEST_FIT } sw_method;

typedef struct sw_recipe {
    sw_method method;
    sw_order_rule rule;
} sw_recipe;

/* Start from {.job = job}. Each part is made in the job's pool when it is first needed. */
typedef struct sw_placer {
    sw_job *job;
    sw_orderer orderer;
    sw_skyline skyline;
    sw_occupancy occupancy;
    uint64_t *trial;
    uint32_t tried; /* how many recipes of the standard list */
    sw_recipe best_recipe;
    uint64_t best_height; /* of `best_recipe`; 0 while there is none */
    uint32_t *promoted;   /* an order in which blocks that ended too high keep moving up */
    sw_method promoted_method;
    uint32_t promotions_left;
} sw_placer;

/* The list's first recipes: two skylines, and the textbook's greedy by size with best fit. */
enum { SW_OPENING_RECIPES = 3 };

/* All answer false when memory runs out. */

/* Offers the job one more packing: from the standard list, and after it from random variations. The very first gives
 * a packing however few steps are left. */
SW_MUST_USE bool sw_placer_try_next(sw_placer *p);

/* Makes the orderer, and what the method needs. */
SW_MUST_USE bool sw_placer_prepare(sw_placer *p, sw_method method);

/* Places into `trial` and offers the job that. Gives up, with a height of UINT64_MAX, on passing `ceiling`; the fits
 * also when the job's steps run out. */
SW_MUST_USE bool sw_placer_place(sw_placer *p, sw_method method, const uint32_t *order, uint64_t ceiling,
                                 uint64_t *out_height);

#endif
