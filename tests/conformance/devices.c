#include "tests/conformance/devices.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "slotwise/sim.h"
#include "tests/support/check.h"

static sw_status create_sim(const sw_allocator *allocator, sw_device **out_device, sw_witness_options *witness,
                            sw_error *error) {
    (void)witness;
    sw_sim_options options = {.struct_size = sizeof options, .workers = 3, .seed = 1, .allocator = allocator};
    return sw_sim_create(&options, out_device, error);
}

static const test_device devices[] = {
    {"sim", create_sim},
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
