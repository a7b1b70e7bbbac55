#include "onnx/extent.h"
#include "tests/support/check.h"

enum { REACH = 3 };

static bool holds(onnx_extent extent, int64_t value) {
    return extent.least <= value && value <= extent.most;
}

static void check_every_pair(onnx_extent a, onnx_extent b) {
    for (int64_t x = a.least; x <= a.most; x++) {
        for (int64_t y = b.least; y <= b.most; y++) {
            if (a.symbol != 0 && a.symbol == b.symbol && a.most - x != b.most - y) {
                continue;
            }
            onnx_extent results[] = {sw_extent_add(a, b),       sw_extent_sub(a, b),     sw_extent_mul(a, b),
                                     sw_extent_min(a, b),       sw_extent_max(a, b),     sw_extent_either(a, b),
                                     sw_extent_floor_div(a, 2), sw_extent_ceil_div(a, 2)};
            int64_t values[] = {
                x + y, x - y, x * y, x < y ? x : y, x > y ? x : y, y, (x - (x & 1)) / 2, (x + (x & 1)) / 2};
            for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
                CHECK(holds(results[i], values[i]));
                int64_t shortfall = results[i].symbol == a.symbol ? a.most - x : b.most - y;
                CHECK(results[i].symbol == 0 || results[i].most - values[i] == shortfall);
            }
        }
    }
}

TEST(every_true_result_lies_in_its_interval) {
    for (int64_t a = -REACH; a <= REACH; a++) {
        for (int64_t b = -REACH; b <= REACH; b++) {
            for (int64_t width = 0; width < REACH * REACH; width++) {
                onnx_extent left = {a, a + width / REACH, width / REACH > 0};
                for (uint64_t symbol = 1; symbol <= 2; symbol++) {
                    check_every_pair(left, (onnx_extent){b, b + width % REACH, width % REACH > 0 ? symbol : 0});
                }
            }
        }
    }
}

TEST(no_bound_stays_no_bound) {
    CHECK_EQ(plus(ONNX_ANY_LENGTH, -5).most, INT64_MAX);
    CHECK_EQ(sw_extent_floor_div(ONNX_ANY_LENGTH, 2).most, INT64_MAX);
    CHECK_EQ(sw_extent_sub(exactly(5), ONNX_ANY_LENGTH).least, INT64_MIN);
    CHECK_EQ(times(between(0, INT64_MAX / 2), 3).most, INT64_MAX);
    CHECK(is_exactly(times(ONNX_ANY_LENGTH, 0), 0));
}
