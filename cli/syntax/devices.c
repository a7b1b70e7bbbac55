#include "cli/syntax/devices.h"

static void release_device(void *device) {
    sw_device_release(device);
}

sw_status cli_open_device(cli_call *call, const char *name, uint64_t seed, sw_device **out_device,
                          sw_witness_launcher **out_launcher, sw_error *error) {
    const sw_chooser_options options = {sizeof options, .seed = seed};
    SW_TRY(sw_chooser_open(name, &options, out_device, out_launcher, error));
    return cli_defer(call, release_device, *out_device, error);
}
