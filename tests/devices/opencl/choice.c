#include "tests/devices/opencl/choice.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "tests/support/check.h"

static const char *proxy_path(void) {
    const char *path = getenv("SLOTWISE_TEST_OPENCL_PROXY");
    return path != NULL ? path : BUILD_DIR "/tests/libopencl_proxy.so";
}

static struct _cl_device_id *find_gpu(const sw_opencl_options *options) {
    sw_opencl_listing listing;
    for (uint32_t i = 0; sw_opencl_list(options, i, &listing, NULL) == SW_OK; i++) {
        if (listing.obstacle == NULL && strcmp(listing.type, "gpu") == 0) {
            return listing.id;
        }
    }
    test_skip("no GPU: no OpenCL device is a GPU with shared virtual memory");
}

sw_opencl_options test_opencl_options(void) {
    sw_opencl_options options = {.struct_size = sizeof options, .library = proxy_path()};
    const char *name = getenv("SLOTWISE_TEST_DEVICE");
    if (name != NULL && strcmp(name, "opencl_gpu") == 0) {
        options.id = find_gpu(&options);
    } else {
        options.choice = "Portable Computing Language";
    }
    return options;
}

proxy_controls *test_opencl_proxy(void) {
    proxy_controls *controls = dlsym(dlopen(proxy_path(), RTLD_NOW), "opencl_proxy_controls");
    CHECK(controls != NULL);
    return controls;
}
