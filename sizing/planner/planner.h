/* The planner's steps. Those that answer a bool answer false when memory runs out. */
#ifndef SW_SIZING_PLANNER_PLANNER_H
#define SW_SIZING_PLANNER_PLANNER_H

#include "base/sort.h"
#include "sizing/planner/draft.h"

/* The best draft for the problem's options. If they limit the heap and no draft is within that, it is the smallest. */
SW_MUST_USE sw_status sw_choose_draft(sw_planning *problem, sw_draft *best);

/* Limits on the heap, each with a depth that sw_choose_draft reaches or beats. They lie in the problem's pool. */
typedef SW_VECTOR(sw_keyed) sw_depth_samples;
SW_MUST_USE sw_status sw_sample_depths(sw_planning *problem, sw_depth_samples *samples);

static inline bool sw_is_shallower(const sw_draft *draft, const sw_draft *other) {
    return draft->depth != other->depth ? draft->depth < other->depth : draft->heap_bytes < other->heap_bytes;
}

/* These four start from a packed draft whose times are positions. */

/* The same order with offsets below `capacity`, which is at least the packing's heap, and as shallow as is found. */
SW_MUST_USE bool sw_spread(const sw_draft *packing, uint64_t capacity, sw_draft *out_draft);
/* Levels at which no more than `capacity` bytes are live, which is from the packing's peak to SW_MOST_THROTTLED. The
 * draft has their number for its depth, and no offsets yet. */
#define SW_MOST_THROTTLED (1ULL << 61)
SW_MUST_USE bool sw_throttle(const sw_draft *packing, uint64_t capacity, sw_draft *out_draft);
/* The shallowest draft found, in any order. A larger limit never gives a deeper one. It is within the limit if the
 * packing is. `effort` is for packing again. */
SW_MUST_USE sw_status sw_search_within(const sw_draft *packing, sw_effort effort, uint64_t limit, sw_draft *out_draft);

/* Adds the capacities up to `limit` that such a search tries first at the fast effort. */
SW_MUST_USE sw_status sw_sample_ladder(const sw_draft *packing, uint64_t limit, sw_depth_samples *samples);

/* Each task's position in the order with the lowest peak found. `trial` is left with its lifetimes. */
SW_MUST_USE bool sw_choose_positions(const sw_planning *problem, sw_effort effort, sw_liveness *trial,
                                     uint32_t *out_positions);

/* Each task's level, below the graph's depth, with the lowest peak found. `trial` is overwritten. */
void sw_choose_levels(const sw_planning *problem, sw_liveness *trial, uint32_t *out_levels);
/* Lowers the peak of the draft's times, which are levels, by moving single storages off it. Overwrites its lifetimes.
 */
SW_MUST_USE bool sw_improve_levels(sw_draft *draft, sw_effort effort);
void sw_latest_levels(const sw_dag *dag, uint32_t *out_levels);

/* For each entry of `pairs` (row to item), whether a path through at least one other node links them. The answers are
 * in the order of the items. */
SW_MUST_USE bool sw_find_detours(sw_pool *pool, const sw_dag *dag, const sw_lists *pairs, bool **out_detours);

/* Adds the edges that make the draft's reuse safe, each from an earlier time to a later one, and none that others
 * imply. Where many users hand over to many, the edges pass through joins. */
SW_MUST_USE sw_status sw_order_reuse(const sw_planning *problem, sw_draft *draft);

/* The problem without the permissions to overwrite that would need an edge, or NULL. It lies in the problem's pool. */
sw_planning *sw_keep_ordered_overwrites(const sw_planning *problem);

/* Bytes that the graph's own edges allow to be live at once. Stops at the first such sum that rules out `ceiling`. */
SW_MUST_USE bool sw_concurrent_peak(const sw_planning *problem, uint64_t ceiling, uint64_t *out_peak);

/* Fills in offsets that are safe with no edge added, and raises the bound. May give up once the heap is sure to pass
 * `ceiling`; it is then UINT64_MAX. */
SW_MUST_USE sw_status sw_place_in_parallel(sw_draft *draft, sw_effort effort, uint64_t ceiling);

#endif
