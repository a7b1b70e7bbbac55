/* A loader on OpenCL, with the kernels of kernels.cl. */
#ifndef SW_TESTS_OPENCL_LOADER_H
#define SW_TESTS_OPENCL_LOADER_H

#include "base/error.h"
#include "slotwise/slot.h"
#include "tests/devices/opencl/choice.h"
#include "tests/devices/opencl/loader_api.h"
#include "tests/support/check.h"
#include "tests/support/plans.h"

enum { LOADER_WORDS = 64, LOADER_BYTES = LOADER_WORDS * sizeof(int32_t) };

typedef struct test_loader {
    opencl_calls cl;
    long objects_before;
    sw_device *device;
    ocl_program program;
    sw_stream stream;
    sw_slot *slot; /* with room for any small plan */
    sw_callable callable;
    sw_tensor tensors[2]; /* x, whose word N is N, and y, of zeros */
    int32_t y[LOADER_WORDS];
} test_loader;

const char *loader_kernels_path(void);

/* One at a time. `options` may be NULL. It has all the kernels but "paint". */
test_loader *loader_open(const sw_opencl_options *options);
/* Checks that every reference to an object of the driver has been given up. */
void loader_close(test_loader *loader);

/* Registers a graph with the input x, the output y, and the rest of the sketch. */
sw_status loader_register(test_loader *loader, const char *sketch);
sw_status loader_launch(test_loader *loader, sw_stream stream);
sw_capture loader_capture(test_loader *loader);
/* Waits for the loader's stream, reads y, and zeroes it on the device. */
const int32_t *loader_take_y(test_loader *loader);

/* Makes later work on the stream wait until the gate is opened, which frees it. */
ocl_event loader_gate(test_loader *loader, sw_stream stream);
void loader_open_gate(test_loader *loader, ocl_event gate);

#endif
