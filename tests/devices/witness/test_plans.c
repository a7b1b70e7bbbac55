/* Safe plans give one checksum, and unsafe ones are caught. SLOTWISE_SEEDS asks for more random graphs. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/pool.h"
#include "devices/witness/pattern.h"
#include "slotwise/sim.h"
#include "slotwise/witness.h"
#include "tests/support/allocator.h"
#include "tests/support/check.h"
#include "tests/support/plans.h"
#include "tests/support/random_graph.h"

static uint64_t checksum;

static uint64_t seed_count(void) {
    const char *text = getenv("SLOTWISE_SEEDS");
    return text != NULL ? strtoull(text, NULL, 10) : 8;
}

static sw_device *open_sim(uint64_t seed) {
    sw_device *device = NULL;
    sw_sim_options options = {sizeof options, .workers = 1 + (uint32_t)(seed % 3), .seed = seed};
    CHECK_OK(sw_sim_create(&options, &device, &test_error));
    return device;
}

static sw_status witness_on(sw_device *device, sw_plan *plan, sw_witness_options options) {
    sw_witness_result result = {0};
    sw_witness_report report;
    options.struct_size = sizeof options;
    sw_status status = sw_witness_run(device, &plan, 1, &options, &result, &report, &test_error);
    CHECK_EQ(sw_device_get_counters(device).live_allocations, 0);
    checksum = result.checksum;
    return status;
}

/* Releases the plan. */
static sw_status witness(sw_plan *plan, uint64_t seed, uint32_t replays) {
    sw_device *device = open_sim(seed);
    sw_status status = witness_on(device, plan, (sw_witness_options){.replays = replays});
    sw_device_release(device);
    sw_plan_release(plan);
    return status;
}

static sw_plan *random_plan(uint64_t seed, sw_plan_options options) {
    sw_graph *graph;
    CHECK_OK(test_random_graph(seed, 5 + (uint32_t)(seed * 7 % 60), seed % 4 == 3, NULL, &graph));
    return test_plan_of(graph, options);
}

TEST(a_random_graph_has_one_checksum_in_every_mode_under_many_seeds) {
    uint64_t previous = 0;
    for (uint64_t seed = 0; seed < seed_count(); seed++) {
        sw_plan_options apart = {.mode = SW_MODE_PARALLEL, .alias = SW_ALIAS_NONE, .effort = SW_EFFORT_FAST};
        CHECK_OK(witness(random_plan(seed, apart), 0, 0));
        uint64_t expected = checksum;
        CHECK(expected != previous);
        previous = expected;
        for (uint32_t variant = 0; variant < 18; variant++) {
            sw_plan_options options = {.mode = (sw_mode)(variant % 3),
                                       .alias = (sw_alias)(variant / 3 % 3),
                                       .effort = SW_EFFORT_FAST,
                                       .alignment = 1ULL << (variant + seed) % 10,
                                       .flags = variant < 9 ? 0 : SW_PLAN_REORDER};
            CHECK_OK(witness(random_plan(seed, options), seed * 100 + variant, 4));
            CHECK_EQ(checksum, expected);
        }
    }
}

static sw_plan *adopt(const sw_plan *plan, uint32_t dropped_edge, uint64_t bytes_short) {
    const sw_plan_info *info = sw_plan_get_info(plan);
    sw_pool pool = sw_pool_make(NULL);
    sw_edge *edges = sw_pool_copy(&pool, info->added_edges, info->added_edge_count * sizeof *edges);
    sw_sizes sizes;
    CHECK_OK(sw_plan_sizes(plan, &sizes));
    sw_proposal proposal = {sizeof proposal, info->added_edge_count, edges,
                            info->order,     info->placements,       sizes.heap_bytes - bytes_short};
    if (dropped_edge != SW_NONE) {
        edges[dropped_edge] = edges[--proposal.added_edge_count];
    }
    sw_plan_options options = {sizeof options, .alignment = info->alignment, .flags = SW_PLAN_UNVERIFIED};
    sw_plan *adopted = NULL;
    sw_status status = sw_plan_adopt(sw_plan_graph(plan), &options, &proposal, &adopted, &test_error);
    sw_pool_release(&pool);
    CHECK(status == SW_OK || bytes_short > 0);
    return adopted;
}

static const char two_branches[] =
    "a 1000; b 1000; y:output 8; make_a out a; use_a in a out y[0+4]; make_b out b; use_b in b out y[4+]";

TEST(a_dropped_reuse_edge_is_caught_under_every_seed) {
    sw_plan *plan = test_plan(two_branches);
    CHECK_EQ(sw_plan_get_info(plan)->added_edge_count, 1);
    for (uint64_t seed = 0; seed < 12; seed++) {
        CHECK_OK(witness(adopt(plan, SW_NONE, 0), seed, 0));
        CHECK_REFUSED(witness(adopt(plan, 0, 0), seed, 0), SW_UNSAFE_PLAN, "task \"use_");
        CHECK(strstr(test_error.message, "use_a\" found buffer \"a\"") ||
              strstr(test_error.message, "use_b\" found buffer \"b\""));
    }
    sw_plan_release(plan);
}

/* The rest are unordered writes that nothing reads, or reads of other bytes of the buffer. */
TEST(every_dropped_edge_of_a_random_plan_fails_and_most_by_what_a_task_reads) {
    uint32_t dropped = 0;
    uint32_t observed = 0;
    for (uint64_t seed = 0; seed < 3 * seed_count(); seed += 3) {
        sw_plan *plan = random_plan(seed, (sw_plan_options){.effort = SW_EFFORT_FAST});
        for (uint32_t edge = 0; edge < sw_plan_get_info(plan)->added_edge_count; edge += 5) {
            CHECK_REFUSED(witness(adopt(plan, edge, 0), seed, 0), SW_UNSAFE_PLAN, "task");
            dropped++;
            observed += strstr(test_error.message, "found buffer") != NULL;
        }
        sw_plan_release(plan);
    }
    CHECK(observed * 2 > dropped);
}

TEST(a_heap_one_byte_short_names_the_task_and_the_buffer) {
    sw_plan *plan = test_plan_with(two_branches, (sw_plan_options){.alignment = 1});
    sw_plan *short_plan = adopt(plan, SW_NONE, 1);
    CHECK(short_plan == NULL || witness(short_plan, 0, 0) == SW_CAPACITY_EXCEEDED);
    CHECK_CONTAINS(test_error.message, "\"a\"");
    CHECK_OK(witness(adopt(plan, SW_NONE, 0), 0, 0));
    sw_plan_release(plan);
}

static sw_status run_pinned(const char *edges, uint64_t offset) {
    char text[1024];
    (void)snprintf(text, sizeof text,
                   "%s a 5000001 @0; b 77 @%" PRIu64
                   "; make_a out a; make_b out b after make_a; use_a in a after make_b",
                   edges, offset);
    return witness(test_plan_with(text, (sw_plan_options){.alignment = 1, .flags = SW_PLAN_UNVERIFIED}), 1, 4);
}

TEST(a_pinned_overlap_is_caught_wherever_it_lies) {
    static const char *const edges[] = {"", "explicit;"};
    for (int i = 0; i < 2; i++) {
        CHECK_OK(run_pinned(edges[i], 5000001));
        CHECK_REFUSED(run_pinned(edges[i], 5000000), SW_UNSAFE_PLAN,
                      "task \"use_a\" found buffer \"a\" overwritten at byte 5000000");
        CHECK_REFUSED(run_pinned(edges[i], 1234567), SW_UNSAFE_PLAN, "overwritten at byte 123456");
    }
}

TEST(an_output_over_an_input_is_caught_unless_the_kernel_allows_it) {
    static const char *const promises[] = {"", "^0"};
    for (int allowed = 0; allowed < 2; allowed++) {
        char text[1024];
        (void)snprintf(text, sizeof text, "a 64 @0; b 64 @0; make out a; map in a out b%s", promises[allowed]);
        CHECK_REFUSED(witness(test_plan_with(text, (sw_plan_options){.flags = SW_PLAN_UNVERIFIED}), 0, 0),
                      allowed ? SW_OK : SW_UNSAFE_PLAN, allowed ? "" : "task \"map\" found buffer \"a\"");
    }
}

TEST(an_output_that_runs_into_an_input_is_caught_unless_it_keeps_the_distance) {
    static const char *const texts[] = {"a 256 @64; b 256 @0; make out a; map in a out b^0-64; use in b",
                                        "a 256 @64; b 256 @0; make out a; map in a out b^0-65; use in b",
                                        "a 256 @0; b 256 @64; make out a; map in a out b^0-0; use in b"};
    for (size_t i = 0; i < SW_COUNT_OF(texts); i++) {
        sw_plan *plan = test_plan_with(texts[i], (sw_plan_options){.alignment = 1, .flags = SW_PLAN_UNVERIFIED});
        CHECK_REFUSED(witness(plan, 0, 0), i == 0 ? SW_OK : SW_UNSAFE_PLAN,
                      i == 0 ? "" : "task \"map\" found buffer \"a\"");
    }
}

TEST(empty_and_huge_buffers_run) {
    CHECK_OK(witness(test_plan(""), 0, 2));
    CHECK_OK(witness(
        test_plan("none 0; z:output 0; s:state 9000000000; t out none out s[4294967299+]; u in none in s out z"), 1,
        2));
}

/* Each step writes one more slice of a cache, and then takes all of it by `access`. `others` is a sketch to add. */
static sw_plan *growing_cache(uint32_t steps, const char *access, const char *others) {
    size_t room = 128 * ((size_t)steps + 1) + strlen(others);
    char *text = malloc(room);
    CHECK(text != NULL);
    size_t length = (size_t)snprintf(text, room, "%sturn:state 1; cache:state %u", others, 2 * steps);
    for (uint32_t i = 0; i < steps; i++) {
        length += (size_t)snprintf(text + length, room - length,
                                   "; w%u inout turn out cache[%u+2]; r%u inout turn %s cache[0+%u]", i, 2 * i, i,
                                   access, 2 * (i + 1));
    }
    sw_plan *plan = test_plan(text);
    free(text);
    return plan;
}

static sw_status count_visits(void *context, sw_stream stream, const void *parameter, size_t bytes, sw_error *error) {
    (void)stream, (void)bytes, (void)error;
    const sw_witness_work *work = parameter;
    for (uint64_t i = 0; i < work->step_count; i++) {
        *(atomic_uint_fast64_t *)context += work->steps[i].cell_count;
    }
    return SW_OK;
}

/* Independent graphs add their checksums, so a small one shows whether a large one beside it changes what it writes. */
TEST(many_tasks_over_many_ranges_of_the_callers_cost_no_square_and_keep_their_checksum) {
    enum { STEPS = 2000 }; /* STEPS * STEPS / 2 visits, if each task took every cell */
    const char small[] = "s:state 900; y:output 64; t 64; a out s[100+700]; b inout s[300+90] out s[700+150] out t;"
                         "c in s in t out y; d out s[340+200]; e inout y[8+8];";
    CHECK_OK(witness(test_plan(small), 1, 0));
    uint64_t alone = checksum;
    for (int stores = 0; stores < 2; stores++) {
        const char *access = stores ? "inout" : "in";
        sw_plan *plan = growing_cache(STEPS, access, "");
        sw_device *device = open_sim(1);
        atomic_uint_fast64_t visits = 0;
        CHECK_OK(witness_on(device, plan, (sw_witness_options){.launcher = count_visits, .launcher_context = &visits}));
        CHECK(visits > STEPS && visits < 1100000);
        sw_device_release(device);
        CHECK_OK(witness(plan, 1, 0));
        uint64_t both = alone + checksum;
        CHECK_OK(witness(growing_cache(STEPS, access, small), 2, 0));
        CHECK_EQ(checksum, both);
    }
}

static uint64_t checksum_of(const char *sketch) {
    CHECK_OK(witness(test_plan(sketch), 1, 0));
    return checksum;
}

TEST(the_checksum_follows_the_producers_of_the_data_and_not_the_edges) {
    uint64_t plain = checksum_of("t 64; y:output 64; a out t[0+32]; b out t[32+32]; idle; c in t out y");
    CHECK_EQ(checksum_of("t 64; y:output 64; a out t[0+32]; b out t[32+32] after a; idle; c in t out y after idle"),
             plain);
    CHECK_EQ(checksum_of("t 64; y:output 64; old out t[8+40]; a out t[0+32]; b out t[32+32]; c in t out y"), plain);
    CHECK(checksum_of("t 64; y:output 64; b out t[0+32]; a out t[32+32]; c in t out y") != plain);
    CHECK(checksum_of("t 64; y:output 64; a out t[0+31]; b out t[31+33]; c in t out y") != plain);
    CHECK(checksum_of("t 64; y:output 64; a out t[0+32] i32 1; b out t[32+32]; c in t out y") != plain);
}

typedef struct subject {
    sw_device *device;
    sw_plan *unsafe;
} subject;

static sw_status catch_unsafe(const sw_allocator *allocator, void *context) {
    const subject *given = context;
    sw_status status =
        witness_on(given->device, given->unsafe, (sw_witness_options){.replays = 1, .allocator = allocator});
    return status == SW_UNSAFE_PLAN ? SW_OK : status == SW_OK ? SW_INVALID_STATE : status;
}

TEST(the_witness_survives_every_allocation_failure) {
    sw_plan *plan = test_plan(two_branches);
    subject given = {open_sim(0), adopt(plan, 0, 0)};
    test_every_allocation_failure(catch_unsafe, &given);
    sw_device_release(given.device);
    sw_plan_release(given.unsafe);
    sw_plan_release(plan);
}
