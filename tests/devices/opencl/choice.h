/* Which driver a test uses. SLOTWISE_TEST_DEVICE is "opencl" (the default here), which is PoCL, or "opencl_gpu", which
 * is the GPU that `--device opencl` would take. Both are reached through the proxy. */
#ifndef SW_TESTS_OPENCL_CHOICE_H
#define SW_TESTS_OPENCL_CHOICE_H

#include "slotwise/opencl.h"
#include "tests/devices/opencl/proxy/controls.h"

/* Skips the program if it wants a GPU and there is none. */
sw_opencl_options test_opencl_options(void);
proxy_controls *test_opencl_proxy(void);

#endif
