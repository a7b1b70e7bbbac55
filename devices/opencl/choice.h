/* The devices that the driver has, and which of them the options mean. */
#ifndef SW_DEVICES_OPENCL_CHOICE_H
#define SW_DEVICES_OPENCL_CHOICE_H

#include "devices/opencl/driver.h"

/* Fails unless the device can be used. It may leave blocks in `scratch`. */
SW_MUST_USE sw_status sw_opencl_choose(const sw_opencl_driver *driver, const sw_opencl_options *options,
                                       sw_pool *scratch, sw_opencl_listing *out_listing, sw_error *error);

#endif
