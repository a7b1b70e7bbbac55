/* Each method by itself, from the worst packing. Through sw_pack the fast placers would hide most faults. */
#include "base/error.h"
#include "sizing/pack/greedy/pin_gaps.h"
#include "sizing/pack/greedy/placer.h"
#include "sizing/pack/improve/grow.h"
#include "sizing/pack/improve/repair.h"
#include "sizing/pack/improve/time_slices.h"
#include "sizing/pack/problem/parts.h"
#include "tests/sizing/pack_cases.h"
#include "tests/support/allocator.h"
#include "tests/support/check.h"

enum { MOST_ITEMS = 300 };

static const unsigned feature_sets[] = {
    0, CASE_PINS, CASE_ALIGNMENTS, CASE_ONE_ALIGNMENT, CASE_PINS | CASE_ALIGNMENTS, CASE_PINS | CASE_ONE_ALIGNMENT};

typedef struct methods {
    sw_placer placer;
    sw_grower grower;
    sw_repairer repairer;
    sw_slicer slicer;
} methods;

typedef bool one_try(methods *m);

static bool prove(methods *m) {
    return sw_grow_proof(&m->grower);
}

static bool grow(methods *m) {
    return sw_grow_at_goal(&m->grower) && (!sw_job_is_open(m->grower.job) || sw_grow_between(&m->grower));
}

static bool repair(methods *m) {
    return sw_repair(&m->repairer);
}

static bool slice(methods *m) {
    return sw_slice(&m->slicer) && !m->slicer.too_wide;
}

static bool place(methods *m) {
    return sw_placer_try_next(&m->placer);
}

typedef struct outcome {
    uint64_t start; /* all in bytes */
    uint64_t heap;
    uint64_t bound;
} outcome;

static void check_offsets(const sw_item *items, size_t count, const sw_job *whole) {
    uint64_t offsets[MOST_ITEMS];
    for (size_t i = 0; i < count; i++) {
        offsets[i] = items[i].offset;
    }
    for (uint32_t i = 0; i < whole->problem->count; i++) {
        offsets[whole->problem->blocks[i].item] = whole->offsets[i] * whole->problem->unit;
    }
    CHECK_OK(sw_pack_verify(items, count, offsets, NULL, NULL, &test_error));
}

static outcome run_alone(one_try *method, const sw_item *items, size_t count, uint64_t steps) {
    sw_pool pool = sw_pool_make(NULL);
    sw_problem problem;
    CHECK_OK(sw_problem_make(&pool, items, (uint32_t)count, &(sw_pack_options){.alignment = 1}, &problem, &test_error));
    uint64_t stacked[MOST_ITEMS];
    sw_job whole = {
        &pool, &problem, stacked, problem.least_heap, SW_MAX(problem.peak, problem.least_heap), .last_step = steps};
    for (uint32_t i = 0; i < problem.count; i++) {
        stacked[i] = sw_round_up(whole.height, problem.blocks[i].alignment);
        whole.height = stacked[i] + problem.blocks[i].size;
    }
    uint64_t start = whole.height;
    sw_parts parts;
    CHECK(sw_parts_split(&whole, &parts));
    for (size_t i = 0; i < parts.list.count; i++) {
        sw_job job;
        CHECK(sw_part_open(&pool, &whole, &parts, &parts.list.items[i], &job));
        for (methods m = {{.job = &job}, {.job = &job}, {.job = &job}, {.job = &job}}; sw_job_is_open(&job);) {
            CHECK(method(&m));
        }
        sw_part_close(&whole, &parts, &parts.list.items[i], &job);
    }
    sw_job_offer(&whole, stacked);
    check_offsets(items, count, &whole);
    sw_pool_release(&pool);
    return (outcome){start * problem.unit, whole.height * problem.unit, whole.bound * problem.unit};
}

TEST(the_plain_search_finds_and_proves_the_optimum) {
    for (uint64_t seed = 0; seed < 3000; seed++) {
        sw_item items[8];
        size_t count = 4 + seed % 5;
        random_items(seed, feature_sets[seed % SW_COUNT_OF(feature_sets)], 3 + (uint32_t)(seed % 7), 7, items, count);
        outcome found = run_alone(prove, items, count, 1000000000);
        CHECK_EQ(found.heap, brute_force_heap(items, count));
        CHECK_EQ(found.bound, found.heap);
    }
}

/* Too large for brute force, and tight enough that the search must go back often. */
static size_t planted_items(uint64_t seed, sw_item *items) {
    size_t count = tiled_items(seed, 48, seed % 3 == 0 ? 0 : 8, items, 36);
    for (size_t i = 0; i < count; i++) {
        items[i].flags = seed % 4 == 1 && i % 9 == 0 ? SW_ITEM_PINNED : 0;
        items[i].alignment = seed % 4 == 2 && items[i].offset % 3 == 0 ? 3 : 0;
    }
    return count;
}

TEST(the_searches_never_rule_out_a_packing_that_exists) {
    uint32_t solved = 0;
    for (uint64_t seed = 0; seed < 300; seed++) {
        sw_item items[MOST_ITEMS];
        outcome found = run_alone(seed % 2 ? prove : grow, items, planted_items(seed / 2, items), 5000000);
        CHECK_EQ(found.bound, 48);
        solved += found.heap == 48;
    }
    CHECK(solved >= 270);
}

TEST(every_method_keeps_pins_and_alignments_and_gains) {
    one_try *const all[] = {place, grow, repair};
    for (uint64_t seed = 0; seed < 180; seed++) {
        sw_item items[40];
        random_items(seed, feature_sets[seed / 3 % SW_COUNT_OF(feature_sets)], 30, 20, items, SW_COUNT_OF(items));
        outcome found = run_alone(all[seed % 3], items, SW_COUNT_OF(items), 2000000);
        CHECK(found.heap < found.start);
        CHECK(found.heap < found.bound * 3 / 2);
    }
}

TEST(slices_keep_alignments_and_blocks_that_outlive_many_of_them) {
    const unsigned features[] = {0, CASE_ALIGNMENTS, CASE_ONE_ALIGNMENT};
    for (uint64_t seed = 0; seed < 30; seed++) {
        sw_item items[MOST_ITEMS];
        random_items(seed, features[seed % 3], 8, 20, items, MOST_ITEMS);
        for (int64_t i = 0; i < MOST_ITEMS; i++) {
            items[i].lower += i / 2;
            items[i].upper += i / 2 + (i % 70 == 0 ? 60 : 0);
        }
        outcome found = run_alone(slice, items, MOST_ITEMS, 10000000);
        CHECK(found.heap < found.bound * 5 / 4);
    }
}

static sw_status slice_with(const sw_allocator *allocator, void *problem) {
    uint64_t offsets[MOST_ITEMS];
    sw_pool pool = sw_pool_make(allocator);
    sw_job job = {&pool, problem, offsets, .height = 1000, .bound = 3, .last_step = 10000000};
    bool ok = sw_slice(&(sw_slicer){.job = &job});
    sw_pool_release(&pool);
    CHECK_EQ(job.height, ok ? 3 : 1000);
    return ok ? SW_OK : SW_OUT_OF_MEMORY;
}

TEST(any_allocation_of_the_slices_may_fail) {
    sw_item items[100];
    for (int64_t i = 0; i < 100; i++) {
        items[i] = (sw_item){i, i + 2, 1 + (uint64_t)i % 2};
    }
    sw_pool pool = sw_pool_make(NULL);
    sw_problem problem;
    CHECK_OK(sw_problem_make(&pool, items, 100, &(sw_pack_options){.alignment = 1}, &problem, &test_error));
    test_every_allocation_failure(slice_with, &problem);
    sw_pool_release(&pool);
}

static sw_status fill_pin_gaps_with(const sw_allocator *allocator, void *context) {
    const sw_item *items = context;
    uint64_t offsets[MOST_ITEMS];
    sw_pool pool = sw_pool_make(allocator);
    sw_problem problem;
    sw_job job = {&pool, &problem, offsets, .height = UINT64_MAX};
    sw_status status = sw_problem_make(&pool, items, 100, &(sw_pack_options){.alignment = 1}, &problem, &test_error);
    status = status == SW_OK && !sw_fill_pin_gaps(&job) ? SW_OUT_OF_MEMORY : status;
    if (status == SW_OK) {
        check_offsets(items, 100, &job);
        CHECK(job.height * problem.unit < 2 * problem.no_reuse_bytes);
    }
    sw_pool_release(&pool);
    return status;
}

TEST(filling_pin_gaps_keeps_pins_and_alignments_and_any_allocation_may_fail) {
    for (uint64_t seed = 0; seed < 20; seed++) {
        sw_item items[100];
        random_items(seed, CASE_PINS | CASE_ALIGNMENTS, 10, 40, items, 100);
        test_every_allocation_failure(fill_pin_gaps_with, items);
    }
}
