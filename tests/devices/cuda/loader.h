/* A loader that makes its own context, stream and graphs with the driver, as a framework does. */
#ifndef SW_TESTS_CUDA_LOADER_H
#define SW_TESTS_CUDA_LOADER_H

#include "slotwise/slot.h"
#include "tests/devices/cuda/choice.h"
#include "tests/devices/cuda/double/controls.h"
#include "tests/devices/cuda/loader_api.h"
#include "tests/support/check.h"
#include "tests/support/plans.h"

#define CU(call) CHECK_EQ(call, SW_CUDA_SUCCESS)

enum { LOADER_WORDS = 64, LOADER_BYTES = LOADER_WORDS * 4, LOADER_WAIT_MS = 500 };

/* y = (3 x + 1) + (3 x + n), by two independent tasks and one that joins them. */
extern const char loader_diamond[];

typedef struct test_loader {
    sw_cuda_driver cu;
    loader_calls more;
    double_controls *controls; /* NULL on a real driver */
    long objects_before;
    int gpu;
    cu_context context; /* current on the test's thread */
    cu_stream stream;

    sw_device *device;
    cu_module module; /* kernels.cu */
    sw_tensor tensors[2];
    sw_scalar_value n;
    sw_launch_args args;

    sw_plan *plan;
    sw_slot *slot;
    sw_callable callable;
} test_loader;

extern test_loader loader;

/* Each opens what the one before does, and the next group of fields. The first skips the program without a GPU. */
void loader_open_driver(void);
void loader_open_device(uint32_t more_flags);
void loader_open(uint32_t more_flags);
/* Checks on the double that nothing is left. */
void loader_close(void);

const char *loader_ptx_path(void);
/* Takes the plan, and gives it a slot in place of any earlier one. Answers as registering does. */
sw_status loader_use(sw_plan *plan);
/* Retries while the driver lets go of destroyed graphs. */
void loader_close_slot(void);
sw_status loader_launch(void);
cu_graph loader_capture(unsigned mode);
cu_graph_exec loader_instantiate(cu_graph graph);
/* Whether `exec`, or without one a launch, computes the diamond of a fresh input. */
bool loader_computes(cu_graph_exec exec);
sw_slot_status loader_status(void);
bool loader_is_conditional(void);
/* Polls for up to ten seconds. */
bool loader_eventually(bool (*holds)(void));

#endif
