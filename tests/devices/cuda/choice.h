/* Which driver and form a test uses. SLOTWISE_TEST_DEVICE is "double" (the default here) or "gpu", either of which may
 * be followed by "_conditional". */
#ifndef SW_TESTS_CUDA_CHOICE_H
#define SW_TESTS_CUDA_CHOICE_H

#include <stdlib.h>
#include <string.h>

#include "slotwise/cuda.h"

#define TEST_CUDA_DOUBLE BUILD_DIR "/tests/cuda-double/libcuda.so.1"

static inline sw_cuda_options test_cuda_options(void) {
    const char *name = getenv("SLOTWISE_TEST_DEVICE");
    name = name != NULL ? name : "";
    return (sw_cuda_options){.struct_size = sizeof(sw_cuda_options),
                             .flags = strstr(name, "_conditional") != NULL ? SW_CUDA_CONDITIONAL : 0,
                             .library = strncmp(name, "gpu", 3) == 0 ? NULL : TEST_CUDA_DOUBLE};
}

#endif
