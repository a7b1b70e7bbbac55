/* Kernels from a shared library: that of the examples. */
#include <stdio.h>

#include "slotwise/sim.h"
#include "slotwise/slot.h"
#include "tests/support/check.h"
#include "tests/support/plans.h"

#define KERNELS BUILD_DIR "/examples/kernels.so"

TEST(the_graphs_kernels_are_added_with_declared_or_inferred_signatures) {
    /* The blob is the floats 0 and 6. */
    sw_plan *plan = test_plan("x:input 8; h 8; y:output 8; c kernel clamp in x out h blob 000000000000c040 i32 2;"
                              "b kernel blend in x in h out y f64 0.25 i64 2");
    sw_device *device;
    CHECK_OK(sw_sim_create(NULL, &device, &test_error));
    CHECK_REFUSED(sw_sim_add_library(device, KERNELS ".absent", sw_plan_graph(plan), NULL, &test_error), SW_IO_ERROR,
                  "kernels.so.absent");
    const char *pointer = test_scratch_path("kernels.so");
    FILE *file = fopen(pointer, "w");
    CHECK(file != NULL && fputs("version https://git-lfs.github.com/spec/v1\n", file) >= 0 && fclose(file) == 0);
    CHECK_REFUSED(sw_sim_add_library(device, pointer, sw_plan_graph(plan), NULL, &test_error), SW_IO_ERROR, "Git LFS");
    CHECK_OK(sw_sim_add_library(device, KERNELS, sw_plan_graph(plan), NULL, &test_error));
    CHECK(sw_device_find_kernel(device, "project") == NULL);
    float x[] = {-4, 10};
    float y[2] = {0};
    sw_launch_args args = {sizeof args, 2, (sw_tensor[]){{"x", x, sizeof x}, {"y", y, sizeof y}}};
    CHECK_OK(sw_program_run(device, plan, &args, &test_error));
    CHECK(y[0] == -1 && y[1] == 7);
    sw_device_release(device);
    sw_plan_release(plan);
}
