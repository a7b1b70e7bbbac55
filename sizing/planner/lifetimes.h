/* What is live when, once each task has a time: its position in an order, or a level that it shares with others. */
#ifndef SW_SIZING_PLANNER_LIFETIMES_H
#define SW_SIZING_PLANNER_LIFETIMES_H

#include "base/random.h"
#include "sizing/planner/problem.h"

/* Live over [lower, upper). */
typedef struct sw_life {
    uint32_t lower;
    uint32_t upper;
    uint32_t sole_first; /* the user that runs strictly before the others, or SW_NONE */
    uint32_t sole_last;
    uint32_t overwrite; /* the permission by which it is written in place, or SW_NONE */
    uint32_t heir;      /* the value that overwrites it, or SW_NONE */
} sw_life;

typedef struct sw_storage {
    uint32_t first; /* values */
    uint32_t last;
    uint32_t lower;
    uint32_t upper;
    uint64_t bytes;
    uint64_t alignment;
} sw_storage;

typedef struct sw_liveness {
    const uint32_t *times;
    sw_life *lives; /* for each value */
    sw_storage *storages;
    uint32_t storage_count;
    uint64_t *loads; /* live bytes at each time */
    uint64_t peak;
    uint32_t peak_count; /* of the times at which it is reached */
} sw_liveness;

/* False when memory runs out. */
SW_MUST_USE bool sw_lifetimes_init(sw_pool *pool, const sw_planning *problem, sw_liveness *lifetimes);

/* One value's times and sole users. */
sw_life sw_find_life(const sw_planning *problem, const uint32_t *times, uint32_t value);

/* Decides what works in place, and finds the peak. `times` is borrowed; each is below the node count, and above the
 * times of all tasks that the node waits for. Allocates nothing. */
void sw_lifetimes_measure(const sw_planning *problem, const uint32_t *times, sw_liveness *lifetimes);

/* Whether the overlap's task ends the input's storage, which an earlier one began, and begins the output's. */
bool sw_overlap_applies(const sw_overlap *overlap, const sw_life *lives);

/* Lists the storages and finds the peak again, after a change in what works in place. */
void sw_gather_storages(const sw_planning *problem, sw_liveness *lifetimes);

/* For a search that measures the lifetimes after each move. */
typedef struct sw_search_budget {
    uint64_t moves;
    uint32_t patience; /* moves in a row that may gain nothing */
} sw_search_budget;

sw_search_budget sw_budget_for_search(const sw_planning *problem, sw_effort effort);

/* What a search lowers: the peak, and then the number of times at which it is reached. */
typedef struct sw_peak {
    uint64_t bytes;
    uint32_t count;
} sw_peak;

/* Negative if the lifetimes are better than `*best`, positive if worse. Unless they are worse, they become the best. */
int sw_judge_peak(const sw_liveness *lifetimes, sw_peak *best);

/* Draws a time at which the peak, which is above 0, is reached, and a storage live then; a larger one is likelier. */
const sw_storage *sw_pick_at_peak(const sw_liveness *lifetimes, sw_random *random, uint32_t *out_time);

/* The storage as the packer takes it, live over [lower, upper). */
sw_item sw_storage_item(const sw_planning *problem, const sw_storage *storage, int64_t lower, int64_t upper);

/* Packs under the plan's options. The heap holds every pin. */
SW_MUST_USE sw_status sw_pack_items(const sw_planning *problem, sw_effort effort, const sw_item *items, size_t count,
                                    uint64_t *out_offsets, uint64_t *out_heap_bytes);

/* The ticks (dag.h) within which all uses of the storage lie. Storages whose ticks do not meet are ordered. */
sw_interval sw_storage_ticks(const sw_planning *problem, const sw_storage *storage);

#endif
