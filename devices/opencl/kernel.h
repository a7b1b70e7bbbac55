/* The kernels of sw_opencl_add_kernel, as tasks use them. */
#ifndef SW_DEVICES_OPENCL_KERNEL_H
#define SW_DEVICES_OPENCL_KERNEL_H

#include "devices/opencl/device.h"

/* Checks the geometry, which may be NULL, and makes a kernel object whose `local` parameters are set. The caller
 * releases `*out_object` if it was written, even after a failure. */
SW_MUST_USE sw_status sw_opencl_instantiate(const sw_opencl *opencl, const sw_kernel *kernel,
                                            const sw_geometry *geometry, ocl_kernel *out_object, sw_error *error);

/* `index` counts the task's arguments. */
SW_MUST_USE sw_status sw_opencl_set_argument(const sw_opencl *opencl, const sw_kernel *kernel, ocl_kernel object,
                                             uint32_t index, const sw_kernel_arg *arg, sw_error *error);

#endif
