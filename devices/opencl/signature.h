/* What the driver tells of a kernel's parameters. */
#ifndef SW_DEVICES_OPENCL_SIGNATURE_H
#define SW_DEVICES_OPENCL_SIGNATURE_H

#include "devices/opencl/device.h"

typedef struct sw_opencl_signature {
    uint32_t count;       /* of the parameters that a task passes */
    uint32_t local_count; /* of the `local` ones */
    sw_param *params;     /* `count` of them; a value that the driver cannot describe is opaque, of 0 bytes */
    uint32_t *indices;    /* the driver's: first of those that a task passes, then of the `local` ones */
} sw_opencl_signature;

/* `kernel` is of `program`, which the device keeps, and its arguments may be changed. Needs the compiler's lock. */
SW_MUST_USE sw_status sw_opencl_read_signature(sw_opencl *opencl, ocl_program program, ocl_kernel kernel, sw_pool *pool,
                                               sw_opencl_signature *out_signature, sw_error *error);

#endif
