/* The witness gives the simulator's checksum, and catches an unsafe plan, on every device. */
#include <stdlib.h>

#include "slotwise/sim.h"
#include "tests/conformance/rig.h"
#include "tests/support/random_graph.h"
#include "tests/support/wide_sketch.h"

TEST(graphs_take_turns_in_one_slot_with_the_simulators_checksums) {
    enum { GRAPHS = 4, REPLAYS = 20 };
    test_rig *rig = rig_open_device();
    sw_plan *plans[GRAPHS];
    for (uint32_t i = 0; i < GRAPHS; i++) {
        sw_graph *graph;
        CHECK_OK(test_random_graph(i + 1, 20, i == 0, NULL, &graph));
        plans[i] = test_plan_of(graph, (sw_plan_options){.mode = (sw_mode)(i % 3)});
    }
    sw_witness_result results[GRAPHS];
    sw_witness_report report;
    rig->witness.replays = REPLAYS;
    CHECK_OK(sw_witness_run(rig->device, plans, GRAPHS, &rig->witness, results, &report, &test_error));
    CHECK_EQ(report.device_allocations, 2);
    CHECK_EQ(report.allocated_bytes, test_layout(plans, GRAPHS).total_bytes);
    CHECK_EQ(report.launch_allocations, 0);

    sw_device *sim;
    CHECK_OK(sw_sim_create(NULL, &sim, &test_error));
    rig->witness.replays = 0;
    for (int i = 0; i < GRAPHS; i++) {
        sw_witness_result alone[2];
        CHECK_OK(sw_witness_run(sim, &plans[i], 1, NULL, &alone[0], &report, &test_error));
        CHECK_OK(sw_witness_run(rig->device, &plans[i], 1, &rig->witness, &alone[1], &report, &test_error));
        CHECK_EQ(results[i].launches, REPLAYS);
        CHECK_EQ(results[i].checksum, alone[0].checksum);
        CHECK_EQ(alone[1].checksum, alone[0].checksum);
        sw_plan_release(plans[i]);
    }
    sw_device_release(sim);
    rig_close(rig);
}

TEST(plans_with_joins_give_one_checksum_in_every_mode) {
    test_rig *rig = rig_open_device();
    rig->witness.replays = 3;
    uint32_t joins[2] = {0};
    for (uint64_t seed = 0; seed < 3; seed++) {
        char *sketch = test_wide_sketch(seed, false);
        sw_witness_result results[SW_MODE_PARALLEL + 1];
        for (sw_mode mode = SW_MODE_TIGHT; mode <= SW_MODE_PARALLEL; mode++) {
            sw_plan *plan = test_plan_with(sketch, (sw_plan_options){.mode = mode, .effort = SW_EFFORT_FAST});
            const sw_graph_info *graph = sw_graph_get_info(sw_plan_graph(plan));
            sw_witness_report report;
            CHECK_OK(sw_witness_run(rig->device, &plan, 1, &rig->witness, &results[mode], &report, &test_error));
            CHECK_EQ(results[mode].checksum, results[0].checksum);
            joins[0] += graph->node_count - graph->task_count;
            joins[1] += sw_plan_get_info(plan)->added_join_count;
            sw_plan_release(plan);
        }
        free(sketch);
    }
    CHECK(joins[0] > 0 && joins[1] > 0);
    rig_close(rig);
}

TEST(a_plan_that_is_safe_only_in_list_order_is_caught) {
    test_rig *rig = rig_open_device();
    sw_plan *plan = test_plan_with("a 256 @0; b 256 @0; make_a out a; use_a in a; make_b out b after make_a",
                                   (sw_plan_options){.flags = SW_PLAN_UNVERIFIED});
    sw_witness_result result;
    sw_witness_report report;
    CHECK_REFUSED(sw_witness_run(rig->device, &plan, 1, &rig->witness, &result, &report, &test_error), SW_UNSAFE_PLAN,
                  "task \"use_a\" found buffer \"a\" overwritten");
    sw_plan_release(plan);
    rig_close(rig);
}
