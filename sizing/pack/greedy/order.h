/* The orders in which the fast placers take the blocks. No one order wins everywhere. */
#ifndef SW_SIZING_PACK_GREEDY_ORDER_H
#define SW_SIZING_PACK_GREEDY_ORDER_H

#include "sizing/pack/problem/problem.h"

/* Which blocks go before all others. */
typedef enum sw_lead {
    SW_LEAD_NONE,
    SW_LEAD_TIGHT_BY_TIME,   /* those live where the load is near its peak: section by section, latest death first */
    SW_LEAD_TIGHT_BY_LENGTH, /* the same blocks, longest first */
    SW_LEAD_LONG_BY_TIME,    /* the long-lived, by birth */
    SW_LEAD_LONG_BY_LENGTH,
    SW_LEAD_COUNT
} sw_lead;

typedef enum sw_rank { SW_RANK_SIZE, SW_RANK_AREA, SW_RANK_LOAD, SW_RANK_LENGTH, SW_RANK_COUNT } sw_rank;
typedef enum sw_tie_break { SW_TIE_LONGER, SW_TIE_LISTED, SW_TIE_EARLIER, SW_TIE_LATER, SW_TIE_COUNT } sw_tie_break;

typedef struct sw_order_rule {
    sw_rank rank; /* of the other blocks, highest first */
    sw_tie_break tie;
    sw_lead lead;
    uint32_t reach; /* in 65536ths: how far under the peak is still tight, or what share of all time is long */
    bool backwards; /* the lead reads time from its end */
} sw_order_rule;

typedef struct sw_orderer {
    const sw_problem *problem;
    uint32_t *order; /* the result */
    sw_keyed *keys;
    sw_keyed *spare;
    uint64_t *scratch; /* two for each section, and two more */
} sw_orderer;

/* False when memory runs out. */
SW_MUST_USE bool sw_orderer_init(sw_pool *pool, const sw_problem *problem, sw_orderer *out_orderer);

void sw_orderer_apply(sw_orderer *orderer, sw_order_rule rule);

/* Sorts `keys`, whose values are blocks, into `order`. */
void sw_orderer_sort(sw_orderer *orderer);

/* The highest load during a block's life. It may be asked after the first call, until the next rule is applied. */
void sw_orderer_index_loads(sw_orderer *orderer);
uint64_t sw_orderer_highest_load(const sw_orderer *orderer, const sw_block *block);

#endif
