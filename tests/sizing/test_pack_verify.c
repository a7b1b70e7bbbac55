#include "base/random.h"
#include "tests/sizing/pack_cases.h"
#include "tests/support/allocator.h"
#include "tests/support/check.h"

static sw_collision collision;

static sw_status verify(const sw_item *items, size_t count, const uint64_t *offsets) {
    return sw_pack_verify(items, count, offsets, NULL, &collision, &test_error);
}

TEST(touching_is_safe_and_one_shared_byte_is_not) {
    const sw_item items[] = {{-3, 2, 10}, {2, 5, 10}, {1, 3, 4}, {0, 9, 0}, {2, 2, 50}};
    CHECK_OK(verify(items, 5, (uint64_t[]){0, 0, 10, 5, 0}));
    CHECK_REFUSED(verify(items, 5, (uint64_t[]){0, 20, 9, 5, 0}), SW_UNSAFE_PLAN,
                  "items 0 and 2 are both live at 1 and share byte 9");
    CHECK(collision.first == 0 && collision.second == 2);
}

TEST(it_agrees_with_comparing_every_pair) {
    enum { COUNT = 12 };
    uint32_t unsafe = 0;
    for (uint64_t seed = 0; seed < 4000; seed++) {
        sw_item items[COUNT];
        uint64_t offsets[COUNT];
        sw_random random = {~seed};
        bool meets = false;
        random_items(seed, 0, 12, 4, items, COUNT);
        for (size_t i = 0; i < COUNT; i++) {
            offsets[i] = sw_random_below(&random, 200);
            for (size_t j = 0; j < i; j++) {
                meets |= items_meet(&items[i], offsets[i], &items[j], offsets[j]);
            }
        }
        CHECK_EQ(verify(items, COUNT, offsets), meets ? SW_UNSAFE_PLAN : SW_OK);
        CHECK(!meets || items_meet(&items[collision.first], offsets[collision.first], &items[collision.second],
                                   offsets[collision.second]));
        unsafe += meets;
    }
    CHECK(unsafe > 1000 && unsafe < 3000);
}

TEST(pins_alignments_and_overflow_are_checked) {
    const sw_item items[] = {{0, 1, 8, 0, 16, SW_ITEM_PINNED}, {1, 2, 8, 3}};
    CHECK_OK(verify(items, 2, (uint64_t[]){16, 9}));
    CHECK_REFUSED(verify(items, 2, (uint64_t[]){0, 9}), SW_INVALID_ARGUMENT, "item 0 lies at 0 but is pinned at 16");
    CHECK_REFUSED(verify(items, 2, (uint64_t[]){16, 8}), SW_INVALID_ARGUMENT, "off its alignment of 3");
    CHECK_REFUSED(verify(items, 2, (uint64_t[]){16, UINT64_MAX}), SW_CAPACITY_EXCEEDED, "overflow");
    CHECK_REFUSED(verify(&(sw_item){2, 1, 8}, 1, (uint64_t[]){0}), SW_INVALID_ARGUMENT, "before its birth");
    CHECK_REFUSED(verify(items, 2, NULL), SW_INVALID_ARGUMENT, "needs items and offsets");
}

static sw_status verify_with(const sw_allocator *allocator, void *context) {
    return sw_pack_verify(context, 1, (uint64_t[]){0}, allocator, NULL, &test_error);
}

TEST(any_allocation_may_fail) {
    test_every_allocation_failure(verify_with, &(sw_item){0, 1, 8});
}
