/* Spreads a plan's tasks over a few in-order queues, called lanes, so that tasks which no edge orders may run at once.
 * Only the edges between lanes need events. */
#ifndef SW_DEVICES_OPENCL_LANES_H
#define SW_DEVICES_OPENCL_LANES_H

#include "base/pool.h"
#include "slotwise/opencl.h"
#include "slotwise/regions.h"

typedef struct sw_lane_task {
    size_t first_wait; /* in sw_lanes.waits */
    uint8_t wait_count;
    uint8_t lane;
    bool opens_lane; /* nothing else puts it after the start of the run, which is on lane 0 */
    bool signals;    /* a task of another lane waits for it */
} sw_lane_task;

typedef struct sw_lanes {
    sw_lane_task *tasks;       /* by position */
    SW_VECTOR(uint32_t) waits; /* positions, at most one from each other lane for a task */
    uint32_t count;            /* of those in use, and at least 1 */
    uint32_t unjoined;         /* a bit for each lane whose last task lane 0 does not wait for */
    bool needs_start;          /* some task opens a lane */
} sw_lanes;

/* `most_lanes` is at most SW_OPENCL_MAX_QUEUES. The result lies in `pool`. False when memory runs out. */
SW_MUST_USE bool sw_lanes_assign(const sw_regions *regions, uint32_t most_lanes, sw_pool *pool, sw_lanes *out_lanes);

#endif
