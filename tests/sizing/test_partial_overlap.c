/* Outputs that may run into a dying input. test_properties.c has the random graphs. */
#include <stdio.h>

#include "base/checked.h"
#include "base/error.h"
#include "base/random.h"
#include "tests/sizing/oracle.h"
#include "tests/support/allocator.h"
#include "tests/support/check.h"
#include "tests/support/plans.h"
#include "tests/support/sketch.h"

#define PAIR "a 1024; b 1024; y:output 4; make out a; map in a out b^0-100; "

static const sw_plan_options by_16 = {sizeof by_16, .alignment = 16};

static uint64_t heap_of(const char *sketch, sw_plan_options options) {
    sw_plan *plan = test_plan_with(sketch, options);
    sw_sizes sizes;
    CHECK_OK(sw_plan_sizes(plan, &sizes));
    CHECK(sw_plan_get_info(plan)->heap_lower_bound <= sizes.heap_bytes);
    oracle_check_run(plan, 0);
    sw_plan_release(plan);
    return sizes.heap_bytes;
}

TEST(the_output_starts_the_rounded_distance_below_and_the_bound_follows) {
    sw_plan *plan = test_plan_with(PAIR "use in b out y", by_16);
    const sw_plan_info *info = sw_plan_get_info(plan);
    CHECK_EQ(info->placements[0].offset, 112);
    CHECK_EQ(info->placements[1].offset, 0);
    CHECK_EQ(info->heap_lower_bound, 1136);
    sw_plan_release(plan);
    CHECK_EQ(heap_of("a 256; b 1024; y:output 4; make out a; map in a out b^0-100; use in b out y", by_16), 1024);
}

TEST(nothing_overlaps_where_the_promise_does_not_reach) {
    CHECK_EQ(heap_of(PAIR "use in b out y", by_16), 1136);
    CHECK_EQ(heap_of(PAIR "use in a in b out y", by_16), 2048);
    CHECK_EQ(heap_of(PAIR "use in b out y", (sw_plan_options){.alias = SW_ALIAS_VIEWS}), 2048);
    CHECK_EQ(heap_of("a 1024; b 1024; make out a; map in a in a out b^0-100", by_16), 2048);
    CHECK_EQ(heap_of("a 1024; b 1024; make out a; map in a[0+512] out b^0-100", by_16), 2048);
    CHECK_EQ(heap_of("a 1024; b 1024; make out a; map in a out b^0-1024", by_16), 2048);
}

TEST(another_reader_of_the_input_is_ordered_first_unless_no_edge_may_be_added) {
    const char sketch[] = "a 1024; b 1024; y:output 4; make out a; peek in a out y; map in a out b^0-100";
    sw_plan *plan = test_plan_with(sketch, by_16);
    CHECK_EQ(sw_plan_get_info(plan)->added_edge_count, 1);
    CHECK_EQ(sw_plan_get_info(plan)->planned_depth, 3);
    sw_plan_release(plan);
    CHECK_EQ(heap_of(sketch, by_16), 1136);
    CHECK_EQ(heap_of(sketch, (sw_plan_options){.mode = SW_MODE_PARALLEL}), 2048);
    CHECK_EQ(heap_of(PAIR "use in b out y", (sw_plan_options){.mode = SW_MODE_PARALLEL, .alignment = 16}), 1136);
}

static sw_status pin(uint32_t input_at, uint32_t output_at, const char *rest) {
    char text[256];
    (void)snprintf(text, sizeof text, "a 1024 @%u; b 1024 @%u; make out a; map in a out b^0-100; %s", input_at,
                   output_at, rest);
    sw_plan *plan = NULL;
    sw_status status = test_sketch_plan(text, &(sw_plan_options){sizeof(sw_plan_options), .alignment = 1}, &plan);
    sw_plan_release(plan);
    return status;
}

TEST(the_verifier_holds_pins_to_the_distance) {
    CHECK_OK(pin(100, 0, ""));
    CHECK_OK(pin(0, 1024, ""));
    CHECK_REFUSED(pin(99, 0, ""), SW_UNSAFE_PLAN, "\"map\" uses both, and its output must start at least 100 bytes");
    CHECK_REFUSED(pin(0, 0, ""), SW_UNSAFE_PLAN, "at least 100 bytes");
    CHECK_REFUSED(pin(0, 1023, ""), SW_UNSAFE_PLAN, "at least 100 bytes");
    CHECK_REFUSED(pin(100, 0, "again in a"), SW_UNSAFE_PLAN, "\"again\"");
}

enum { CHAIN = 9 };

/* Of any two neighbours in a chain one lies lower, and the lowest offsets follow from those choices. */
static uint64_t best_for_chain(const uint32_t *bytes, const uint32_t *distances) {
    uint64_t best = UINT64_MAX;
    for (uint32_t falls = 0; falls < 1U << (CHAIN - 1); falls++) {
        uint64_t offsets[CHAIN] = {0};
        uint64_t heap = 0;
        for (uint32_t i = 1; i < CHAIN; i++) {
            offsets[i] = (falls >> (i - 1) & 1) == 0 ? offsets[i - 1] + bytes[i - 1] : 0;
        }
        for (uint32_t i = CHAIN; i-- > 0;) {
            if ((falls >> i & 1) != 0) {
                offsets[i] = SW_MAX(offsets[i], offsets[i + 1] + SW_MIN(distances[i + 1], bytes[i + 1]));
            }
            heap = SW_MAX(heap, offsets[i] + bytes[i]);
        }
        best = SW_MIN(best, heap);
    }
    return best;
}

TEST(a_random_chain_gets_the_smallest_heap_that_there_is) {
    for (uint64_t seed = 0; seed < oracle_seed_count(); seed++) {
        sw_random random = {seed};
        uint32_t bytes[CHAIN];
        uint32_t distances[CHAIN];
        char text[1024];
        int length = 0;
        for (uint32_t i = 0; i < CHAIN; i++) {
            bytes[i] = 16 * (20 + sw_random_below(&random, 40));
            distances[i] = 16 * sw_random_below(&random, 25);
            length += snprintf(text + length, sizeof text - (size_t)length, "b%u %u; ", i, bytes[i]);
        }
        length += snprintf(text + length, sizeof text - (size_t)length, "t0 out b0");
        for (uint32_t i = 1; i < CHAIN; i++) {
            length += snprintf(text + length, sizeof text - (size_t)length, "; t%u in b%u out b%u^0-%u", i, i - 1, i,
                               distances[i]);
        }
        CHECK_EQ(heap_of(text, by_16), best_for_chain(bytes, distances));
    }
}

TEST(a_stored_plan_keeps_the_distance) {
    sw_plan *plan = test_plan_with(PAIR "use in b out y", by_16);
    CHECK_OK(sw_plan_save(plan, test_scratch_path("plan.swg"), &test_error));
    sw_plan_release(plan);
    CHECK_OK(sw_plan_load(test_scratch_path("plan.swg"), &plan, &test_error));
    const sw_arg *output = &sw_graph_task(sw_plan_graph(plan), 1)->args[1];
    CHECK_EQ(output->sharing, SW_SHARING_OVERLAP);
    CHECK_EQ(output->distance, 100);
    CHECK_EQ(sw_plan_get_info(plan)->placements[0].offset, 112);
    sw_plan_release(plan);
}

/* No placement of this chain meets its bound, so the search runs. */
static sw_status plan_chain(const sw_allocator *allocator, void *graph) {
    sw_plan *plan = NULL;
    sw_plan_options options = {sizeof options, .alignment = 16, .flags = SW_PLAN_REORDER, .allocator = allocator};
    sw_status status = sw_plan_create(graph, &options, &plan, &test_error);
    sw_plan_release(plan);
    return status;
}

TEST(planning_survives_every_allocation_failure) {
    sw_graph *graph;
    CHECK_OK(test_sketch("a 512; b 512; c 512; t0 out a; t1 in a out b^0-64; t2 in b out c^0-64", &graph));
    test_every_allocation_failure(plan_chain, graph);
    sw_graph_release(graph);
}
