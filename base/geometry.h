/* Whether a GPU's driver takes a launch's geometry. Admission and CUDA registration both decide by this one check. */
#ifndef SW_BASE_GEOMETRY_H
#define SW_BASE_GEOMETRY_H

#include "slotwise/geometry.h"
#include "slotwise/status.h"

enum { SW_PORTABLE_CLUSTER_BLOCKS = 8, SW_OPT_IN_CLUSTER_BLOCKS = 16 };

/* The most that a device allows; 0 where there is no limit, or none is known. */
typedef struct sw_launch_limits {
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t axis_threads; /* grid times block, along one axis */
    uint32_t block_threads;
    uint32_t block_registers; /* allocated by NVIDIA's rule */
    uint32_t cluster_blocks;  /* 1 if it has no clusters */
} sw_launch_limits;

/* `sm` is 90 for sm_90. */
sw_launch_limits sw_nvidia_launch_limits(uint32_t sm);
sw_launch_limits sw_amd_launch_limits(void);

/* The product of three extents, at most INT64_MAX. */
uint64_t sw_extent_product(const uint32_t extent[3]);
/* The threads of each block that the launch would have. */
uint64_t sw_launch_threads(const sw_geometry *geometry, const sw_launch_bounds *bounds);
/* The registers that a block takes on an NVIDIA GPU, at most INT64_MAX. */
uint64_t sw_block_registers(uint64_t threads, uint32_t thread_registers);

/* The two figures that the broken rule compares. */
typedef struct sw_geometry_fault {
    uint64_t required;
    uint64_t allowed;
} sw_geometry_fault;

/* `bounds` may be NULL, and `thread_registers` is 0 if unknown. Fails with SW_CAPACITY_EXCEEDED where a limit is
 * passed, and with SW_INVALID_ARGUMENT where the kernel demands another shape. The message speaks of the task as "it".
 * Writes
 * `*out_fault` only on failure. */
SW_MUST_USE sw_status sw_check_geometry(const sw_geometry *geometry, const sw_launch_bounds *bounds,
                                        uint32_t thread_registers, const sw_launch_limits *limits,
                                        sw_geometry_fault *out_fault, sw_error *error);

#endif
