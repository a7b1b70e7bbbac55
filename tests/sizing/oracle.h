/* Brute force, for graphs of a few hundred tasks. */
#ifndef SW_TESTS_SIZING_ORACLE_H
#define SW_TESTS_SIZING_ORACLE_H

#include "slotwise/plan.h"

enum { ORACLE_TASKS = 512 };

/* How many random graphs a test makes. SLOTWISE_SEEDS asks for more. */
uint64_t oracle_seed_count(void);

/* Row B has bit A if task A happens before task B. */
typedef struct oracle_order {
    uint64_t rows[ORACLE_TASKS][ORACLE_TASKS / 64];
} oracle_order;

/* Adds an edge. All that lead to `from` have been added. */
void oracle_follow(oracle_order *order, uint32_t from, uint32_t to);

/* Whether two ranges overlap, and at least one is written. */
bool oracle_conflict(const sw_task *a, const sw_task *b);

/* From the graph's edges and the plan's added ones, less the one at `skipped_edge` (SW_NONE: all). */
void oracle_close(const sw_plan *plan, uint32_t skipped_edge, oracle_order *out_order);

static inline bool oracle_before(const oracle_order *order, uint32_t a, uint32_t b) {
    return (order->rows[b][a / 64] >> a % 64 & 1) != 0;
}

/* Whether every two tasks whose ranges overlap are ordered, unless both only read. */
bool oracle_orders_conflicts(const sw_plan *plan);

/* Whether every use of one buffer happens before every use of the other, either way round. */
bool oracle_buffers_ordered(const sw_graph *graph, const oracle_order *order, uint32_t a, uint32_t b);

/* Whether all temps that overlap in the heap are ordered, or else, with `trust_sharing`, have the same storage or keep
 * a promised distance. */
bool oracle_is_safe(const sw_plan *plan, bool trust_sharing);

/* Runs the plan's regions byte by byte in a random valid order, and checks that each task is given what it is given
 * when the graph runs in its declared order with every buffer apart. */
void oracle_check_run(const sw_plan *plan, uint64_t seed);

#endif
