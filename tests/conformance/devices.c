#include "tests/conformance/devices.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "slotwise/sim.h"
#include "tests/devices/cuda/choice.h"
#include "tests/devices/opencl/choice.h"
#include "tests/support/check.h"

static sw_status create_sim(const sw_allocator *allocator, sw_device **out_device, sw_witness_options *witness,
                            sw_error *error) {
    (void)witness;
    sw_sim_options options = {.struct_size = sizeof options, .workers = 3, .seed = 1, .allocator = allocator};
    return sw_sim_create(&options, out_device, error);
}

static sw_status create_cuda(const sw_allocator *allocator, sw_device **out_device, sw_witness_options *witness,
                             sw_error *error) {
    sw_cuda_options options = test_cuda_options();
    options.allocator = allocator;
    witness->launcher = sw_cuda_launch_witness;
    return sw_cuda_create(&options, out_device, error);
}

static sw_status create_opencl(const sw_allocator *allocator, sw_device **out_device, sw_witness_options *witness,
                               sw_error *error) {
    sw_opencl_options options = test_opencl_options();
    options.allocator = allocator;
    test_opencl_proxy()->reuses_programs = true;
    witness->launcher = sw_opencl_launch_witness;
    return sw_opencl_create(&options, out_device, error);
}

static const test_device devices[] = {
    {"sim", create_sim},           {"double", create_cuda},          {"double_conditional", create_cuda},
    {"gpu", create_cuda},          {"gpu_conditional", create_cuda}, {"opencl", create_opencl},
    {"opencl_gpu", create_opencl},
};

const test_device *test_chosen_device(void) {
    const char *name = getenv("SLOTWISE_TEST_DEVICE");
    for (size_t i = 0; i < SW_COUNT_OF(devices); i++) {
        if (name == NULL || strcmp(name, devices[i].name) == 0) {
            return &devices[i];
        }
    }
    test_failed(__FILE__, __LINE__, "SLOTWISE_TEST_DEVICE names no device: %s", name);
}

double_controls *test_chosen_double(void) {
    if (test_chosen_device()->create == create_opencl) {
        return &test_opencl_proxy()->counts;
    }
    if (strncmp(test_chosen_device()->name, "double", strlen("double")) != 0) {
        return NULL;
    }
    double_controls *controls = dlsym(dlopen(TEST_CUDA_DOUBLE, RTLD_NOW), "cuda_double_controls");
    CHECK(controls != NULL);
    return controls;
}
