/* The devices that the suite runs on. To add one, add a row to devices.c and its name to fixtures.cmake. */
#ifndef SW_TESTS_CONFORMANCE_DEVICES_H
#define SW_TESTS_CONFORMANCE_DEVICES_H

#include "slotwise/witness.h"
#include "tests/devices/cuda/double/controls.h"

typedef struct test_device {
    const char *name;
    /* SW_UNAVAILABLE from a GPU skips the program. Sets the witness's launcher if the device needs one. */
    sw_status (*create)(const sw_allocator *allocator, sw_device **out_device, sw_witness_options *witness,
                        sw_error *error);
} test_device;

/* The one that SLOTWISE_TEST_DEVICE names, or the simulator. */
const test_device *test_chosen_device(void);
/* NULL unless that device runs on the CUDA driver's double, or through the OpenCL driver's proxy. */
double_controls *test_chosen_double(void);

#endif
