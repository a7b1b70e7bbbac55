/* Partial overlap: an output that starts below a dying input, and runs into it. Its drafts have a problem of their own,
 * so the others are the same with and without such promises. Functions answer false when memory runs out. */
#ifndef SW_SIZING_PLANNER_OVERLAPS_H
#define SW_SIZING_PLANNER_OVERLAPS_H

#include "sizing/planner/draft.h"

/* The problem with its `overlaps` listed, or NULL if the graph and the options allow none. It lies in the same pool. */
SW_MUST_USE bool sw_allow_overlaps(const sw_planning *problem, sw_planning **out_overlapping);

/* Gives offsets and a depth to a draft whose times are positions. Its heap is UINT64_MAX if too much is live together
 * to try. */
SW_MUST_USE sw_status sw_place_overlapping(sw_draft *draft, sw_effort effort);

#endif
