#include "cli/syntax/devices.h"

#include <string.h>

#include "slotwise/cuda.h"
#include "slotwise/opencl.h"
#include "slotwise/sim.h"

#define OPENCL_PREFIX "opencl:"

static bool is_opencl(const char *name) {
    return strcmp(name, "opencl") == 0 || strncmp(name, OPENCL_PREFIX, strlen(OPENCL_PREFIX)) == 0;
}

bool cli_is_device(const char *name) {
    return strcmp(name, "sim") == 0 || strcmp(name, "cuda") == 0 || is_opencl(name);
}

static void release_device(void *device) {
    sw_device_release(device);
}

sw_status cli_open_device(cli_call *call, const char *name, uint64_t seed, sw_device **out_device,
                          sw_witness_launcher **out_launcher, sw_error *error) {
    sw_witness_launcher *launcher = NULL;
    if (is_opencl(name)) {
        const char *colon = strchr(name, ':');
        sw_opencl_options options = {.struct_size = sizeof options, .choice = colon != NULL ? colon + 1 : NULL};
        SW_TRY(sw_opencl_create(&options, out_device, error));
        launcher = sw_opencl_launch_witness;
    } else if (strcmp(name, "cuda") == 0) {
        SW_TRY(sw_cuda_create(NULL, out_device, error));
        launcher = sw_cuda_launch_witness;
    } else if (strcmp(name, "sim") == 0) {
        SW_TRY(
            sw_sim_create(&(sw_sim_options){.struct_size = sizeof(sw_sim_options), .seed = seed}, out_device, error));
    } else {
        return sw_fail(error, SW_INVALID_ARGUMENT, "--device %s: only opencl takes a choice after a colon", name);
    }
    if (out_launcher != NULL) {
        *out_launcher = launcher;
    }
    return cli_defer(call, release_device, *out_device, error);
}
