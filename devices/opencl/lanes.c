#include "devices/opencl/lanes.h"

#include "base/checked.h"

/* For each lane, one past the position of its latest task that comes first; 0 if none does. */
typedef struct lane_clock {
    uint32_t ends[SW_OPENCL_MAX_QUEUES];
} lane_clock;

static void merge(lane_clock *into, const lane_clock *other) {
    for (uint32_t lane = 0; lane < SW_OPENCL_MAX_QUEUES; lane++) {
        into->ends[lane] = SW_MAX(into->ends[lane], other->ends[lane]);
    }
}

/* The first lane in which the task would wait for nothing but its ancestors, or else the one that was used longest ago.
 * `tips` has the clock of each lane's last task. Empty lanes come last, so none is opened without need. */
static uint32_t choose_lane(const lane_clock *needs, const lane_clock *tips, uint32_t lane_count) {
    uint32_t oldest = 0;
    for (uint32_t lane = 0; lane < lane_count; lane++) {
        if (needs->ends[lane] == tips[lane].ends[lane]) {
            return lane;
        }
        oldest = tips[lane].ends[lane] < tips[oldest].ends[oldest] ? lane : oldest;
    }
    return oldest;
}

/* `clocks` says, by position, what has run once each earlier task has, and gains this task's. */
static bool place(sw_lanes *lanes, sw_pool *pool, uint32_t position, uint32_t lane, lane_clock needs,
                  lane_clock *clocks, lane_clock *tip) {
    sw_lane_task *task = &lanes->tasks[position];
    *task = (sw_lane_task){.first_wait = lanes->waits.count, .lane = (uint8_t)lane};
    task->opens_lane = lane > 0 && tip->ends[lane] == 0;
    for (;;) {
        /* The latest first, since waiting for that may cover the others. */
        uint32_t end = 0;
        for (uint32_t other = 0; other < lanes->count; other++) {
            end = needs.ends[other] > tip->ends[other] ? SW_MAX(end, needs.ends[other]) : end;
        }
        if (end == 0) {
            break;
        }
        if (!SW_PUSH(pool, &lanes->waits, end - 1)) {
            return false;
        }
        task->wait_count++;
        task->opens_lane = false;
        lanes->tasks[end - 1].signals = true;
        merge(tip, &clocks[end - 1]);
    }
    tip->ends[lane] = position + 1;
    clocks[position] = *tip;
    lanes->count = SW_MAX(lanes->count, lane + 1);
    lanes->needs_start |= task->opens_lane;
    return true;
}

bool sw_lanes_assign(const sw_regions *regions, uint32_t most_lanes, sw_pool *pool, sw_lanes *out_lanes) {
    sw_lanes lanes = {.count = 1};
    lane_clock tips[SW_OPENCL_MAX_QUEUES] = {0};
    uint32_t node_count = sw_regions_node_count(regions);
    lane_clock *needs; /* by node */
    lane_clock *clocks;
    if (!SW_NEW(pool, lanes.tasks, regions->task_count) || !SW_NEW(pool, clocks, regions->task_count) ||
        !SW_NEW(pool, needs, node_count)) {
        return false;
    }
    for (uint32_t index = 0; index < node_count; index++) {
        sw_region_node node;
        sw_regions_node(regions, index, &node);
        /* A join takes no lane and no event. It only passes on what it needs. */
        if (node.position != SW_NONE) {
            uint32_t lane = choose_lane(&needs[index], tips, most_lanes);
            if (!place(&lanes, pool, node.position, lane, needs[index], clocks, &tips[lane])) {
                return false;
            }
        }
        for (uint32_t i = 0; i < node.successor_count; i++) {
            merge(&needs[node.successors[i]], node.position != SW_NONE ? &clocks[node.position] : &needs[index]);
        }
    }
    for (uint32_t lane = 1; lane < lanes.count; lane++) {
        lanes.unjoined |= (uint32_t)(tips[0].ends[lane] < tips[lane].ends[lane]) << lane;
    }
    sw_pool_free(pool, needs);
    sw_pool_free(pool, clocks);
    *out_lanes = lanes;
    return true;
}
