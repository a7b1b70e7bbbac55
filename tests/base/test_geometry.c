#include "base/geometry.h"
#include "tests/support/check.h"

static sw_geometry_fault fault;

static sw_status check(sw_geometry geometry, sw_launch_bounds bounds, uint32_t registers, sw_launch_limits limits) {
    return sw_check_geometry(&geometry, &bounds, registers, &limits, &fault, &test_error);
}

static sw_status on_sm(uint32_t sm, uint32_t threads, uint32_t registers) {
    return check((sw_geometry){{1, 1, 1}, {threads, 1, 1}}, (sw_launch_bounds){0}, registers,
                 sw_nvidia_launch_limits(sm));
}

TEST(registers_are_counted_as_the_hardware_allocates_them) {
    /* The largest blocks that the CUDA toolkit's cuda_occupancy.h allows. */
    static const uint32_t largest[][2] = {{65, 896},  {72, 896},  {73, 768},  {81, 640},  {97, 512},
                                          {128, 512}, {129, 384}, {168, 384}, {169, 256}, {255, 256}};
    CHECK_OK(on_sm(90, 1024, 64));
    for (size_t i = 0; i < sizeof largest / sizeof *largest; i++) {
        CHECK_OK(on_sm(90, largest[i][1], largest[i][0]));
        CHECK_REFUSED(on_sm(90, largest[i][1] + 1, largest[i][0]), SW_CAPACITY_EXCEEDED, "registers");
        CHECK(fault.required > 65536 && fault.allowed == 65536);
    }
    CHECK_OK(on_sm(53, 512, 64));
    CHECK_REFUSED(on_sm(53, 513, 64), SW_CAPACITY_EXCEEDED, "allows 32768");
}

TEST(no_extent_is_zero_and_no_product_wraps) {
    CHECK_REFUSED(on_sm(90, 0, 0), SW_INVALID_ARGUMENT, "block[0] is 0");
    sw_launch_bounds bounds = {.max_threads = 1024};
    CHECK_REFUSED(check((sw_geometry){{1, 0, 1}, {1, 1, 1}}, bounds, 0, (sw_launch_limits){0}), SW_INVALID_ARGUMENT,
                  "grid[1] is 0");
    CHECK_REFUSED(check((sw_geometry){{1, 1, 1}, {1U << 31, 1U << 31, 4}}, bounds, UINT32_MAX, (sw_launch_limits){0}),
                  SW_CAPACITY_EXCEEDED, "launch bounds");
}

TEST(clusters_need_sm_90) {
    sw_geometry geometry = {{2, 1, 1}, {32, 1, 1}};
    sw_launch_bounds bounds = {.cluster = {2, 1, 1}};
    CHECK_OK(check(geometry, bounds, 0, sw_nvidia_launch_limits(90)));
    CHECK_REFUSED(check(geometry, bounds, 0, sw_nvidia_launch_limits(89)), SW_CAPACITY_EXCEEDED,
                  "cluster has 2 blocks");
}
