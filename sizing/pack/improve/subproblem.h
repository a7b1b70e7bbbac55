/* Two ways to pick a few blocks that hold a problem's difficulty, as a job that the search can afford.
 *
 * In a long trace most blocks are small beside the room that is free while they live. The others are its core. The rest
 * is fitted around the core's packing, and a block that ends up too high joins the core for the next try.
 *
 * A window is the blocks around the section where growth is stuck. If they cannot reach the goal, that is far easier to
 * prove of them alone, and the raised bound ends a search that would have spent all its steps. */
#ifndef SW_SIZING_PACK_IMPROVE_SUBPROBLEM_H
#define SW_SIZING_PACK_IMPROVE_SUBPROBLEM_H

#include "sizing/pack/greedy/placer.h"

/* Start from {.placer = placer}. */
typedef struct sw_subproblem {
    sw_placer *placer;
    sw_keyed *members;
    uint16_t *ease; /* per block: the logarithm of how many times it fits in the room that is left, or 0 */
    uint32_t tries;
    uint32_t windows_tried;
    sw_pool pool; /* of the open job; the caller releases it */
    sw_job job;
    uint32_t count;
} sw_subproblem;

/* All answer false when memory runs out. */

/* Makes `job` a core to be improved, unless every core is too much of the whole; `count` is then 0. */
SW_MUST_USE bool sw_subproblem_open_core(sw_subproblem *sub);
/* Makes `job` of the few blocks around a section, unless there are too many; `count` is then 0. */
SW_MUST_USE bool sw_subproblem_open_window(sw_subproblem *sub, uint32_t section);
/* After sw_subset_close, offers the whole job the core's packing with the rest fitted in. */
SW_MUST_USE bool sw_subproblem_fit_rest(sw_subproblem *sub);

#endif
