/* How shallow a plan is for the heap that it has. */
#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"
#include "tests/sizing/oracle.h"
#include "tests/support/allocator.h"
#include "tests/support/check.h"
#include "tests/support/plans.h"
#include "tests/support/sketch.h"

static char text[1 << 20];
static size_t length;

static __attribute__((format(printf, 1, 2))) void add(const char *format, ...) {
    va_list args;
    va_start(args, format);
    length += (size_t)vsnprintf(text + length, sizeof text - length, format, args);
    va_end(args);
    CHECK(length < sizeof text);
}

static uint64_t heap_of(const sw_plan *plan) {
    sw_sizes sizes;
    CHECK_OK(sw_plan_sizes(plan, &sizes));
    return sizes.heap_bytes;
}

static sw_plan_options within(uint64_t limit) {
    return (sw_plan_options){sizeof(sw_plan_options), .flags = SW_PLAN_LIMIT_HEAP, .heap_limit = limit};
}

/* A chain that runs alone takes 2,048 bytes. Interleaved chains are declared a step of each at a time. */
static void write_chains(uint32_t count, uint32_t steps, bool interleaved) {
    length = 0;
    for (uint32_t i = 0; i < count * steps; i++) {
        uint32_t chain = interleaved ? i % count : i / steps;
        uint32_t step = interleaved ? i / count : i % steps;
        add("b%u_%u 1024; t%u_%u out b%u_%u", chain, step, chain, step, chain, step);
        add(step > 0 ? " in b%u_%u;" : ";", chain, step - 1);
    }
    length--;
    text[length] = '\0';
}

TEST(tiles_run_side_by_side_in_the_room_that_a_later_step_needs) {
    enum { TILES = 1000 };
    length = 0;
    add("y:state %u; big 1073741824;", TILES * 64);
    for (int tile = 0; tile < TILES; tile++) {
        add("t%d %d; w%d out t%d; r%d in t%d out y[%d+64];", tile, 4096 * (1 + tile % 7), tile, tile, tile, tile,
            tile * 64);
    }
    add("last in y out big");
    sw_plan *plan = test_plan(text);
    CHECK_EQ(heap_of(plan), 1 << 30);
    CHECK_EQ(sw_plan_get_info(plan)->planned_depth, 3);
    sw_plan_release(plan);
}

TEST(tight_mode_uses_room_that_is_enough_for_only_some_chains) {
    write_chains(12, 10, false);
    add("; big 8192; last out big after t11_9");
    sw_plan *plan = test_plan(text);
    CHECK_EQ(heap_of(plan), 8192);
    CHECK(sw_plan_get_info(plan)->planned_depth <= 3 * 10 + 1);
    for (uint64_t seed = 0; seed < 20; seed++) {
        oracle_check_run(plan, seed);
    }
    sw_plan_release(plan);
}

TEST(a_task_does_not_wait_to_work_in_place_where_there_is_room) {
    /* The branches at the end must share bytes, so no plan without edges is as small. */
    sw_plan *plan =
        test_plan("a 256; b 256; c 1024; d 1024; wa out a; s1 in a; s2 after s1; s3 after s2 in a;"
                  "over in a out b^0; r1 in b; r2 after r1; wc after s3 after r2 out c; wd after s3 after r2 out d");
    const sw_plan_info *info = sw_plan_get_info(plan);
    CHECK(heap_of(plan) == 1024 && info->planned_depth == 6 && info->placements[1].shares == SW_NONE);
    sw_plan_release(plan);
}

TEST(a_heap_for_some_chains_runs_that_many_at_once) {
    enum { STEPS = 12 };
    static const uint32_t cases[][2] = {{8, 1},  {8, 2},   {8, 3},    {8, 7},   {8, 8},
                                        {30, 4}, {30, 15}, {100, 50}, {100, 33}};
    for (size_t i = 0; i < 2 * SW_COUNT_OF(cases); i++) {
        uint32_t count = cases[i / 2][0];
        uint32_t at_once = cases[i / 2][1];
        write_chains(count, STEPS, i % 2 == 1);
        sw_plan *plan = test_plan_with(text, within(at_once * 2048ULL));
        CHECK(heap_of(plan) <= at_once * 2048ULL);
        CHECK(sw_plan_get_info(plan)->planned_depth <= (count + at_once - 1) / at_once * STEPS);
        for (uint64_t seed = 0; seed < 5 && count * STEPS <= ORACLE_TASKS; seed++) {
            oracle_check_run(plan, seed);
        }
        sw_plan_release(plan);
    }
}

TEST(a_limit_takes_no_more_heap_than_the_graphs_own_depth_needs) {
    write_chains(3, 4, false);
    sw_plan *plan = test_plan_with(text, within(UINT64_MAX));
    const sw_plan_info *info = sw_plan_get_info(plan);
    CHECK(heap_of(plan) == 3 * 2048 && info->planned_depth == 4 && info->heap_limit == UINT64_MAX);
    sw_plan_release(plan);
}

TEST(a_limit_that_nothing_meets_names_the_smallest_heap) {
    static const uint64_t least[] = {[SW_MODE_TIGHT] = 2048, [SW_MODE_BALANCED] = 6144, [SW_MODE_PARALLEL] = 6144};
    write_chains(3, 4, true);
    for (sw_mode mode = SW_MODE_TIGHT; mode <= SW_MODE_PARALLEL; mode++) {
        sw_plan *plan;
        sw_plan_options options = within(least[mode] - 1);
        options.mode = mode;
        CHECK_REFUSED(test_sketch_plan(text, &options, &plan), SW_DOES_NOT_FIT,
                      mode == SW_MODE_TIGHT ? "of 2047 bytes: the smallest takes 2048" : "the smallest takes 6144");
        options.heap_limit++;
        sw_plan_release(test_plan_with(text, options));
    }
}

TEST(a_limit_of_zero_is_a_limit_and_a_limit_needs_its_flag) {
    sw_plan *plan;
    sw_plan_options options = within(0);
    sw_plan_release(test_plan_with("y:output 4; t out y", options));
    CHECK_REFUSED(test_sketch_plan("h 4; t out h", &options, &plan), SW_DOES_NOT_FIT, "a heap of 0 bytes");
    options = (sw_plan_options){sizeof options, .heap_limit = 4096};
    CHECK_REFUSED(test_sketch_plan("h 4; t out h", &options, &plan), SW_INVALID_ARGUMENT, "SW_PLAN_LIMIT_HEAP");
}

TEST(pins_stay_put_while_the_rest_spreads_around_them) {
    write_chains(6, 5, false);
    add("; p 1024 @1024; wp out p; rp in p; unused 256 @8192");
    for (uint64_t limit = 8448; limit < 16384; limit += 2048) {
        sw_plan *plan = test_plan_with(text, within(limit));
        CHECK_EQ(sw_plan_get_info(plan)->placements[sw_graph_find_buffer(sw_plan_graph(plan), "p")].offset, 1024);
        CHECK(sw_plan_get_info(plan)->planned_depth <= 12);
        oracle_check_run(plan, limit);
        sw_plan_release(plan);
    }
}

/* Each row's chain is free of the others, so every layer can be live at once. */
TEST(the_parallel_bound_sees_buffers_that_very_many_tasks_end) {
    enum { LAYERS = 8, SIDE = 16, TILE = 256 };
    length = 0;
    add("y0:input %d", SIDE * SIDE * TILE);
    for (int layer = 1; layer <= LAYERS; layer++) {
        add("; y%d %d", layer, SIDE * SIDE * TILE);
        for (int tile = 0; tile < SIDE * SIDE; tile++) {
            add("; t%d_%d in y%d[%d+%d] out y%d[%d+%d] scratch 512", layer, tile, layer - 1, tile / SIDE * SIDE * TILE,
                SIDE * TILE, layer, tile * TILE, TILE);
        }
    }
    sw_plan *plan = test_plan_with(text, (sw_plan_options){.mode = SW_MODE_PARALLEL, .effort = SW_EFFORT_FAST});
    CHECK_EQ(sw_plan_get_info(plan)->heap_lower_bound, SIDE * SIDE * (LAYERS * TILE + 512));
    CHECK_EQ(heap_of(plan), sw_plan_get_info(plan)->heap_lower_bound);
    sw_plan_release(plan);
}

static sw_status plan_chains(const sw_allocator *allocator, void *graph) {
    sw_plan_options options = within(3 * 2048 + 1024);
    sw_plan *plan = NULL;
    options.allocator = allocator;
    options.effort = SW_EFFORT_FAST;
    sw_status status = sw_plan_create(graph, &options, &plan, &test_error);
    sw_plan_release(plan);
    sw_heap_curve curve;
    return status == SW_OK ? sw_graph_heap_curve(graph, &options, &curve, &test_error) : status;
}

TEST(the_search_within_a_heap_survives_every_allocation_failure) {
    sw_graph *graph;
    write_chains(7, 3, true);
    CHECK_OK(test_sketch(text, &graph));
    test_every_allocation_failure(plan_chains, graph);
    sw_graph_release(graph);
}
