/* A job made of some of another's blocks: a part, a core or a window. */
#ifndef SW_SIZING_PACK_PROBLEM_SUBSET_H
#define SW_SIZING_PACK_PROBLEM_SUBSET_H

#include "sizing/pack/problem/job.h"

/* The values of `members` are blocks of the whole, at least one; they are put in the new job's order, which is the one
 * that the search needs. The job lives in `pool`. It starts from the whole's packing, steps and generator, and counts
 * heights from `base`. False when memory runs out. */
SW_MUST_USE bool sw_subset_open(sw_pool *pool, const sw_job *whole, sw_keyed *members, uint32_t count, uint64_t base,
                                sw_job *out_job);

/* Takes back the steps, the generator and the bound: what is impossible for some blocks is so for all. */
void sw_subset_close(sw_job *whole, const sw_job *job, uint64_t base);

#endif
