/* The lanes keep every edge of a plan, with few events. It needs no driver. */
#include <stdlib.h>

#include "base/error.h"
#include "devices/opencl/lanes.h"
#include "tests/support/check.h"
#include "tests/support/plans.h"
#include "tests/support/random_graph.h"
#include "tests/support/wide_sketch.h"

/* Which tasks are sure to end before each starts, by the lanes alone. */
static bool *order_of(const sw_lanes *lanes, uint32_t count, sw_pool *pool) {
    bool *before = sw_pool_array(pool, (size_t)count * count, 1);
    for (uint32_t task = 0; task < count; task++) {
        const sw_lane_task *own = &lanes->tasks[task];
        bool follows_start = own->lane == 0 || own->opens_lane;
        for (uint32_t earlier = 0; earlier < task; earlier++) {
            bool direct = lanes->tasks[earlier].lane == own->lane;
            for (uint32_t i = 0; i < own->wait_count; i++) {
                direct |= lanes->waits.items[own->first_wait + i] == earlier && lanes->tasks[earlier].signals;
            }
            for (uint32_t i = 0; direct && i <= earlier; i++) {
                before[task * count + i] |= i == earlier || before[earlier * count + i];
            }
            follows_start |= direct;
        }
        CHECK(follows_start && own->lane < lanes->count && own->wait_count < lanes->count);
        CHECK(!own->opens_lane || lanes->needs_start);
    }
    return before;
}

/* That the task comes before the node's successors, and before theirs if they are joins. */
static void check_successors(const sw_regions *regions, const bool *before, uint32_t task, const sw_region_node *node) {
    for (uint32_t i = 0; i < node->successor_count; i++) {
        sw_region_node next;
        sw_regions_node(regions, node->successors[i], &next);
        if (next.position == SW_NONE) {
            check_successors(regions, before, task, &next);
        } else if (!before[next.position * regions->task_count + task]) {
            test_failed(__FILE__, __LINE__, "task %u may start before task %u has ended", next.position, task);
        }
    }
}

static uint32_t joins_seen;

static void check_edges(const sw_regions *regions, const bool *before) {
    for (uint32_t index = 0; index < sw_regions_node_count(regions); index++) {
        sw_region_node node;
        sw_regions_node(regions, index, &node);
        if (node.position != SW_NONE) {
            check_successors(regions, before, node.position, &node);
        }
        joins_seen += node.position == SW_NONE;
    }
}

/* Releases the plan. Only the result's numbers are of use. */
static sw_lanes check_plan(sw_plan *plan, uint32_t most_lanes) {
    sw_pool pool = sw_pool_make(NULL);
    sw_sizes sizes;
    sw_regions regions;
    sw_lanes lanes;
    CHECK_OK(sw_plan_sizes(plan, &sizes));
    void *image = sw_pool_array(&pool, sizes.image_bytes, 1);
    void *definitions = sw_pool_array(&pool, sizes.definition_bytes, 1);
    CHECK_OK(sw_plan_write_regions(plan, image, sizes.image_bytes, definitions, sizes.definition_bytes, &test_error));
    CHECK_OK(sw_regions_open(image, sizes.image_bytes, definitions, sizes.definition_bytes, &regions, &test_error));
    CHECK(sw_lanes_assign(&regions, most_lanes, &pool, &lanes) && lanes.count <= most_lanes);
    uint32_t count = regions.task_count;
    const bool *before = order_of(&lanes, count, &pool);
    check_edges(&regions, before);
    uint32_t last = count - 1;
    while (lanes.tasks[last].lane != 0) {
        last--;
    }
    for (uint32_t task = 0; task < count; task++) {
        CHECK(task == last || before[last * count + task] || (lanes.unjoined >> lanes.tasks[task].lane & 1));
    }
    sw_pool_release(&pool);
    sw_plan_release(plan);
    return lanes;
}

TEST(every_edge_of_random_plans_is_kept) {
    for (uint32_t seed = 1; seed <= 240; seed++) {
        sw_graph *graph;
        CHECK_OK(test_random_graph(seed, 30, seed % 5 == 0, NULL, &graph));
        check_plan(test_plan_of(graph, (sw_plan_options){.mode = (sw_mode)(seed % 3), .effort = SW_EFFORT_FAST}),
                   1 + seed % SW_OPENCL_MAX_QUEUES);
    }
}

TEST(joins_order_their_tasks_and_leave_them_side_by_side) {
    joins_seen = 0;
    for (uint64_t seed = 0; seed < 3; seed++) {
        char *sketch = test_wide_sketch(seed, false);
        sw_plan_options options = {.mode = SW_MODE_PARALLEL, .effort = SW_EFFORT_FAST};
        CHECK_EQ(check_plan(test_plan_with(sketch, options), 4).count, 4);
        free(sketch);
    }
    CHECK(joins_seen > 0);
}

TEST(a_chain_needs_no_event_and_a_diamond_two) {
    sw_lanes chain = check_plan(test_plan("explicit; a; b after a; c after b"), 4);
    CHECK(chain.count == 1 && chain.waits.count == 0 && !chain.needs_start && chain.unjoined == 0);
    sw_lanes diamond = check_plan(test_plan("explicit; a; b after a; c after a; d after b after c"), 4);
    CHECK(diamond.count == 2 && diamond.waits.count == 2 && !diamond.needs_start && diamond.unjoined == 0);
    sw_lanes apart = check_plan(test_plan("explicit; a; b; c; d; e"), 4);
    CHECK(apart.count == 4 && apart.waits.count == 0 && apart.needs_start && apart.unjoined == 14);
}
