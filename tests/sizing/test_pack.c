#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/random.h"
#include "slotwise/limits.h"
#include "tests/sizing/pack_cases.h"
#include "tests/support/allocator.h"
#include "tests/support/check.h"

static const sw_pack_options defaults = {sizeof defaults};
static const sw_pack_options fast = {sizeof fast, SW_EFFORT_FAST};
static uint64_t offsets[1000];
static sw_pack_result result;

static sw_status pack(const sw_item *items, size_t count, sw_pack_options options) {
    options.struct_size = sizeof options;
    return sw_pack(items, count, &options, offsets, &result, &test_error);
}

static sw_pack_options within(uint64_t capacity) {
    return (sw_pack_options){.capacity = capacity, .flags = SW_PACK_HAS_CAPACITY};
}

TEST(a_chain_reuses_the_bytes_of_the_dead) {
    const sw_item items[] = {{INT64_MIN, 2, 100}, {1, 3, 60}, {2, 4, 100}, {3, INT64_MAX, 30}};
    CHECK_OK(sw_pack(items, 4, NULL, offsets, &result, NULL));
    CHECK_EQ(result.heap_bytes, 160);
    CHECK_EQ(result.lower_bound, 160);
    CHECK_EQ(result.no_reuse, 290);
    result = checked_pack(items, 4, (sw_pack_options){.alignment = 64}, NULL);
    CHECK_EQ(result.heap_bytes, 192);
    CHECK_EQ(result.lower_bound, 192);
    CHECK_EQ(result.no_reuse, 384);
}

TEST(empty_items_overlap_nothing_but_lie_within_the_heap) {
    CHECK_EQ(checked_pack(NULL, 0, defaults, NULL).heap_bytes, 0);
    const sw_item items[] = {{0, 9, 0, 16}, {0, 9, 10}, {4, 4, 25}};
    CHECK_EQ(checked_pack(items, 1, defaults, NULL).heap_bytes, 0);
    CHECK_EQ(checked_pack(items, 2, defaults, NULL).heap_bytes, 10);
    result = checked_pack(items, 3, defaults, NULL);
    CHECK_EQ(result.heap_bytes, 25);
    CHECK_EQ(result.lower_bound, 10);
}

TEST(both_alignments_hold_together) {
    const sw_item items[] = {{0, 1, 5, 3}, {0, 1, 5, 3}, {0, 1, 5, 3}};
    CHECK_EQ(checked_pack(items, 3, (sw_pack_options){.alignment = 4}, NULL).heap_bytes, 32);
}

static void record_progress(void *context, const sw_progress *progress) {
    sw_progress *last = context;
    CHECK(progress->lower_bound <= progress->heap_bytes);
    CHECK(last->steps == 0 || progress->heap_bytes <= last->heap_bytes);
    CHECK(last->steps < progress->steps && progress->steps <= progress->step_budget);
    *last = *progress;
}

TEST(small_instances_are_optimal_without_a_long_search) {
    uint32_t above_the_peak = 0;
    for (uint64_t seed = 0; seed < 1000; seed++) {
        sw_item items[8];
        sw_progress last = {0};
        random_items(seed, seed % 8, 6, seed % 3 ? 9 : 1000, items, 8);
        result = checked_pack(items, 8,
                              (sw_pack_options){.effort = SW_EFFORT_MAX, .progress = {record_progress, &last}}, NULL);
        CHECK_EQ(result.heap_bytes, brute_force_heap(items, 8));
        CHECK_EQ(last.steps, 0);
        above_the_peak += result.heap_bytes > result.lower_bound;
    }
    CHECK(above_the_peak > 250);
}

/* Not even the peak of the padded sizes can be reached, and only a window of it can show that quickly. */
static void aligned_chain(sw_item *items, int count) {
    for (int i = 0; i < count; i++) {
        items[i] = (sw_item){i, i + 2 + i % 3, 1000 + 37 * (uint64_t)(i % 11), 64};
    }
}

TEST(an_unreachable_peak_needs_no_long_search) {
    sw_item items[200];
    sw_progress last = {0};
    aligned_chain(items, 200);
    result = checked_pack(items, 200, (sw_pack_options){.progress = {record_progress, &last}}, NULL);
    CHECK(result.heap_bytes > result.lower_bound);
    CHECK_EQ(last.steps, 0);
}

TEST(dense_instances_reach_their_optimum) {
    for (uint64_t seed = 0; seed < 6; seed++) {
        sw_item items[120];
        size_t count = tiled_items(seed, 1024, seed % 2 ? 16 : 0, items, 120);
        CHECK(greedy_by_size_heap(items, count) > 1024);
        CHECK_EQ(checked_pack(items, count, defaults, NULL).heap_bytes, 1024);
    }
}

TEST(independent_stretches_over_a_common_base_are_each_solved) {
    enum { STRETCHES = 40, EACH = 60 };
    static sw_item items[STRETCHES * EACH + 2] = {{-5, 1000000, 77}, {0, 1000000, 100}};
    size_t count = 2;
    for (int64_t stretch = 0; stretch < STRETCHES; stretch++) {
        for (size_t end = count + tiled_items((uint64_t)stretch, 512, 0, items + count, EACH); count < end; count++) {
            items[count].lower += stretch * EACH;
            items[count].upper = stretch * EACH + (items[count].upper < EACH ? items[count].upper : EACH);
        }
    }
    CHECK_EQ(checked_pack(items, count, defaults, NULL).heap_bytes, 512 + 177);
}

TEST(a_dense_core_is_found_among_many_small_items) {
    enum { COUNT = 12000, ROOM = 1 << 20 };
    static sw_item items[COUNT] = {{-2, 200, 4096, 0, ROOM, SW_ITEM_PINNED}};
    size_t count = 1 + tiled_items(5, ROOM, 0, items + 1, 60);
    for (size_t i = 1; i < count; i++) {
        items[i].upper = items[i].upper < 100 ? items[i].upper : 100;
    }
    for (int64_t now = 100; count < COUNT; now++, count++) {
        items[count] = (sw_item){now, now + 2 + now % 300, 1 + (uint64_t)now % 97, 8};
    }
    CHECK_EQ(checked_pack(items, count, defaults, NULL).heap_bytes, ROOM + 4096);
}

TEST(no_effort_is_worse_than_greedy_by_size) {
    for (uint64_t seed = 0; seed < 100; seed++) {
        sw_item items[80];
        random_items(seed, 0, 40, seed % 2 ? 8 : 5000, items, 80);
        sw_pack_options options = within(greedy_by_size_heap(items, 80));
        options.effort = SW_EFFORT_FAST;
        CHECK(checked_pack(items, 80, options, NULL).heap_bytes <= options.capacity);
    }
}

static size_t effort_case(uint64_t seed, sw_item *items) {
    random_items(seed, seed % 4, 6, seed % 3 ? 50 : 1000, items, 20);
    return 20;
}

static void check_more_effort_is_no_worse(uint64_t seed, uint32_t *gains) {
    const sw_effort efforts[] = {SW_EFFORT_FAST, SW_EFFORT_DEFAULT, SW_EFFORT_MAX};
    sw_item items[20];
    size_t count = effort_case(seed, items);
    uint64_t heap = checked_pack(items, count, fast, NULL).heap_bytes;
    for (size_t i = 1; i < SW_COUNT_OF(efforts); i++) {
        sw_progress last = {0};
        sw_pack_options options = {.effort = efforts[i], .progress = {record_progress, &last}};
        uint64_t next = checked_pack(items, count, options, NULL).heap_bytes;
        CHECK(next <= heap);
        *gains += next < heap;
        heap = next;
    }
}

TEST(more_effort_never_gives_a_larger_heap) {
    /* On these the longer search, by itself, ends higher than the shorter. */
    const uint64_t unlucky[] = {198, 567};
    uint32_t gains = 0;
    for (size_t i = 0; i < SW_COUNT_OF(unlucky); i++) {
        check_more_effort_is_no_worse(unlucky[i], &gains);
    }
    for (uint64_t seed = 0; seed < 24; seed++) {
        check_more_effort_is_no_worse(seed, &gains);
    }
    CHECK(gains > 0);
}

TEST(a_long_search_reports_progress_and_repeats_exactly) {
    static sw_item items[1000];
    uint64_t again[1000];
    size_t count = tiled_items(1, 1 << 20, 6, items, 1000);
    result = checked_pack(items, count, fast, offsets);
    CHECK(result.heap_bytes > result.lower_bound);
    sw_progress last = {0};
    sw_pack_options watched = {.effort = SW_EFFORT_FAST, .progress = {record_progress, &last}};
    CHECK_EQ(checked_pack(items, count, watched, again).heap_bytes, result.heap_bytes);
    CHECK(memcmp(offsets, again, count * sizeof *again) == 0);
    CHECK(last.steps > 0 && last.heap_bytes >= result.heap_bytes && last.lower_bound == result.lower_bound);
}

TEST(a_capacity_is_met_or_refused_with_the_reason) {
    const sw_item items[] = {{0, 2, 5, 8}, {1, 3, 5, 8}};
    CHECK_OK(pack(items, 2, within(UINT64_MAX)));
    CHECK_OK(pack(items, 2, within(13)));
    offsets[0] = result.heap_bytes = 777;
    CHECK_REFUSED(pack(items, 2, within(12)), SW_DOES_NOT_FIT, "no heap of 12 bytes exists: the lower bound is 13");
    CHECK_REFUSED(pack(items, 2, within(0)), SW_DOES_NOT_FIT, "no heap of 0 bytes exists");
    CHECK(offsets[0] == 777 && result.heap_bytes == 777);

    static sw_item hard[1000];
    sw_pack_options options = within(1 << 20);
    options.effort = SW_EFFORT_FAST;
    CHECK_REFUSED(pack(hard, tiled_items(1, 1 << 20, 6, hard, 1000), options), SW_DOES_NOT_FIT, "found at this effort");
}

TEST(pins_that_collide_or_are_unaligned_are_refused_unless_trusted) {
    sw_item items[] = {{0, 4, 16}, {0, 2, 16, 0, 16, SW_ITEM_PINNED}, {1, 4, 16, 8, 32, SW_ITEM_PINNED}};
    const sw_pack_options trusting = {.alignment = 8, .flags = SW_PACK_TRUST_PINS};
    CHECK_EQ(checked_pack(items, 3, defaults, NULL).heap_bytes, 48);
    items[2].offset = 24;
    CHECK_REFUSED(pack(items, 3, defaults), SW_UNSAFE_PLAN, "pinned items 1 and 2");
    CHECK_OK(pack(items, 3, trusting));
    CHECK(offsets[0] == 0 && offsets[2] == 24 && result.heap_bytes == 40 && result.lower_bound <= 40);
    items[2].offset = 3;
    CHECK_REFUSED(pack(items, 3, defaults), SW_INVALID_ARGUMENT, "item 2 is pinned at 3, not a multiple of 8");
    CHECK_OK(pack(items, 3, trusting));
    CHECK(offsets[0] == 32 && offsets[2] == 3 && result.heap_bytes == 48);
}

TEST(pins_are_refused_exactly_when_two_meet) {
    uint32_t refused = 0;
    for (uint64_t seed = 0; seed < 500; seed++) {
        sw_item items[8];
        random_items(seed, 0, 10, 4, items, 8);
        for (uint64_t i = 0; i < 8; i++) {
            items[i].flags = SW_ITEM_PINNED;
            items[i].offset = offsets[i] = sw_mix64(8 * seed + i) % 80;
        }
        sw_status verdict = sw_pack_verify(items, 8, offsets, NULL, NULL, NULL);
        CHECK_EQ(pack(items, 8, defaults), verdict);
        refused += verdict == SW_UNSAFE_PLAN;
    }
    CHECK(refused > 100 && refused < 400);
}

TEST(free_items_avoid_trusted_pins_that_overlap) {
    for (uint64_t seed = 0; seed < 20; seed++) {
        sw_item items[16];
        random_items(seed, CASE_ALIGNMENTS, 10, 30, items, 16);
        for (uint64_t i = 0; i < 5; i++) {
            items[i].flags = SW_ITEM_PINNED;
            items[i].offset = 11 * i;
        }
        CHECK_OK(pack(items, 16, (sw_pack_options){.effort = SW_EFFORT_FAST, .flags = SW_PACK_TRUST_PINS}));
        for (size_t pair = 0; pair < 256; pair++) {
            size_t i = pair / 16, j = pair % 16;
            CHECK(i < 5 || j >= i || !items_meet(&items[i], offsets[i], &items[j], offsets[j]));
        }
    }
}

TEST(sums_that_overflow_are_refused) {
    const uint64_t half = 1ULL << 63;
    sw_item items[] = {{0, 2, half}, {1, 3, half - 2}};
    CHECK_EQ(checked_pack(items, 2, defaults, NULL).heap_bytes, UINT64_MAX - 1);
    CHECK_REFUSED(pack(items, 2, (sw_pack_options){.alignment = 4}), SW_CAPACITY_EXCEEDED,
                  "overflow 64 bits at item 1");
    items[1] = (sw_item){1, 3, half};
    CHECK_REFUSED(pack(items, 2, defaults), SW_CAPACITY_EXCEEDED, "overflow");
    items[1] = (sw_item){1, 3, 8, 0, UINT64_MAX - 4, SW_ITEM_PINNED};
    CHECK_REFUSED(pack(items + 1, 1, defaults), SW_CAPACITY_EXCEEDED, "overflow");
    items[1] = (sw_item){1, 3, 8, UINT64_MAX};
    CHECK_REFUSED(pack(items + 1, 1, (sw_pack_options){.alignment = 2}), SW_CAPACITY_EXCEEDED, "overflow");
}

TEST(huge_sizes_go_through_every_method) {
    for (int shift = 40; shift <= 52; shift += 4) {
        sw_item items[100];
        size_t count = tiled_items(3, 256, 5, items, 100);
        for (size_t i = 0; i < count; i++) {
            items[i].bytes = (items[i].bytes << shift) - i % 3;
        }
        result = checked_pack(items, count, fast, NULL);
        CHECK(result.heap_bytes <= greedy_by_size_heap(items, count));
    }
}

TEST(mistakes_in_the_call_are_named) {
    sw_item item = {1, 2, 8};
    CHECK_OK(pack(&item, 1, defaults));
    CHECK_REFUSED(pack(&item, 1, (sw_pack_options){.alignment = 24}), SW_INVALID_ARGUMENT, "24 is not a power of two");
    CHECK_REFUSED(pack(&item, 1, (sw_pack_options){.effort = 3}), SW_INVALID_ARGUMENT, "no effort 3");
    CHECK_REFUSED(pack(&item, 1, (sw_pack_options){.flags = 4}), SW_INVALID_ARGUMENT, "unknown flag");
    CHECK_REFUSED(pack(NULL, 1, defaults), SW_INVALID_ARGUMENT, "needs items");
    CHECK_REFUSED(pack(&item, SW_MAX_BUFFERS + 1, defaults), SW_LIMIT_EXCEEDED, "the limit is");
    CHECK_REFUSED(pack(&(sw_item){1, 2, 8, .flags = 2}, 1, defaults), SW_INVALID_ARGUMENT,
                  "item 0 has an unknown flag");
    CHECK_REFUSED(pack(&(sw_item){2, 1, 8}, 1, defaults), SW_INVALID_ARGUMENT, "item 0 has lower 2 above upper 1");
}

TEST(large_chains_nests_and_crowds_are_packed_at_the_bound) {
    enum { COUNT = 20000 };
    static sw_item items[COUNT];
    for (int shape = 0; shape < 3; shape++) {
        for (int64_t i = 0; i < COUNT; i++) {
            int64_t uppers[] = {i + 2, 2 * COUNT - i, COUNT + i};
            items[i] = (sw_item){i, uppers[shape], shape == 0 ? 64 : 1 + (uint64_t)i % 1000};
        }
        result = checked_pack(items, COUNT, fast, NULL);
        CHECK_EQ(result.heap_bytes, result.lower_bound);
    }
}

static void staircase(sw_item *items, int64_t count, int64_t width) {
    sw_random random = {1};
    for (int64_t i = 0; i < count; i++) {
        items[i] = (sw_item){i, i + width, 1 + sw_random_below(&random, 65536)};
    }
}

TEST(long_narrow_problems_reach_the_bound_in_steps_that_grow_with_their_length) {
    enum { COUNT = 30000 };
    static sw_item items[COUNT];
    for (int64_t width = 2; width <= 6; width += 4) {
        sw_progress last = {0};
        staircase(items, COUNT, width);
        result = checked_pack(items, COUNT, (sw_pack_options){.progress = {record_progress, &last}}, NULL);
        CHECK_EQ(result.heap_bytes, result.lower_bound);
        CHECK(last.steps < 4000 * (uint64_t)COUNT);
    }
}

TEST(a_crowd_too_large_for_best_fit_goes_between_its_pins) {
    enum { COUNT = 142000 };
    static sw_item items[COUNT];
    for (uint64_t i = 0; i < COUNT; i++) {
        items[i] = (sw_item){(int64_t)i, COUNT, 64, 0, 128 * i, i % 2 == 1 ? SW_ITEM_PINNED : 0};
    }
    CHECK_EQ(checked_pack(items, COUNT, fast, NULL).heap_bytes, 128 * (COUNT - 1) + 64);
}

typedef struct instance {
    sw_item items[98];
    size_t count;
} instance;

static sw_status pack_with(const sw_allocator *allocator, void *context) {
    const instance *given = context;
    return pack(given->items, given->count, (sw_pack_options){.effort = SW_EFFORT_FAST, .allocator = allocator});
}

TEST(any_allocation_may_fail) {
    instance given = {.count = 9};
    for (uint64_t seed = 0; seed < 3; seed++) {
        random_items(seed, CASE_PINS | CASE_ALIGNMENTS, 8, 9, given.items, given.count);
        test_every_allocation_failure(pack_with, &given);
    }
    given.count = SW_COUNT_OF(given.items);
    aligned_chain(given.items, 98);
    test_every_allocation_failure(pack_with, &given);
}
