/* A height that no packing can be under. The closer it is, the sooner the planner can stop, and with alignments the
 * peak load alone is seldom within reach. */
#ifndef SW_SIZING_PACK_PROBLEM_LOWER_BOUND_H
#define SW_SIZING_PACK_PROBLEM_LOWER_BOUND_H

#include "sizing/pack/problem/problem.h"

/* At least the peak load, and more where pins or alignments force it. False when memory runs out. */
SW_MUST_USE bool sw_heap_lower_bound(const sw_allocator *allocator, const sw_problem *problem, uint64_t *out_bound);

#endif
