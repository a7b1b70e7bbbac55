#include "base/geometry.h"

#include "base/checked.h"
#include "base/error.h"

/* As in the CUDA toolkit's occupancy calculator: a warp gets registers in units of 256, and the hardware tests a block
 * as if it filled all four partitions of a multiprocessor alike. */
enum { WARP_THREADS = 32, REGISTER_UNIT = 256, PARTITIONS = 4, FIRST_SM_WITH_CLUSTERS = 90 };

sw_launch_limits sw_nvidia_launch_limits(uint32_t sm) {
    bool has_half_the_registers = sm == 32 || sm == 53 || sm == 62;
    return (sw_launch_limits){.grid = {INT32_MAX, 65535, 65535},
                              .block = {1024, 1024, 64},
                              .block_threads = 1024,
                              .block_registers = has_half_the_registers ? 32768 : 65536,
                              .cluster_blocks = sm >= FIRST_SM_WITH_CLUSTERS ? SW_PORTABLE_CLUSTER_BLOCKS : 1};
}

sw_launch_limits sw_amd_launch_limits(void) {
    return (sw_launch_limits){.block = {1024, 1024, 1024}, .axis_threads = UINT32_MAX, .block_threads = 1024};
}

static uint64_t capped_product(uint64_t a, uint64_t b) {
    uint64_t product;
    return sw_checked_mul(a, b, &product) && product < INT64_MAX ? product : INT64_MAX;
}

uint64_t sw_extent_product(const uint32_t extent[3]) {
    return capped_product((uint64_t)extent[0] * extent[1], extent[2]);
}

static uint64_t units_of(uint64_t amount, uint64_t unit) {
    return amount / unit + (amount % unit != 0);
}

uint64_t sw_block_registers(uint64_t threads, uint32_t thread_registers) {
    uint64_t warp_registers = units_of((uint64_t)thread_registers * WARP_THREADS, REGISTER_UNIT) * REGISTER_UNIT;
    return capped_product(warp_registers, units_of(units_of(threads, WARP_THREADS), PARTITIONS) * PARTITIONS);
}

static bool counts_clusters(const sw_launch_bounds *bounds) {
    return (bounds->flags & SW_BOUNDS_GRID_OF_CLUSTERS) != 0;
}

/* A kernel declared with __block_size__ is launched with a block of 1, which stands for its own. */
static const uint32_t *block_of(const sw_geometry *geometry, const sw_launch_bounds *bounds) {
    bool is_implied =
        bounds != NULL && counts_clusters(bounds) && bounds->block[0] != 0 && sw_extent_product(geometry->block) == 1;
    return is_implied ? bounds->block : geometry->block;
}

uint64_t sw_launch_threads(const sw_geometry *geometry, const sw_launch_bounds *bounds) {
    return sw_extent_product(block_of(geometry, bounds));
}

typedef struct launch {
    const uint32_t *grid;
    const uint32_t *block;
    const sw_launch_bounds *bounds;
    const sw_launch_limits *limits;
    sw_geometry_fault fault; /* the latest figures compared */
    sw_error *error;
} launch;

static bool exceeds(launch *at, uint64_t required, uint64_t limit) {
    at->fault = (sw_geometry_fault){required, limit};
    return limit != 0 && required > limit;
}

static sw_status check_axis(launch *at, int axis) {
    const sw_launch_limits *limits = at->limits;
    uint32_t cluster = SW_MAX(at->bounds->cluster[axis], 1);
    uint64_t blocks = (uint64_t)at->grid[axis] * (counts_clusters(at->bounds) ? cluster : 1);
    uint32_t block = at->block[axis];
    if (blocks == 0 || block == 0) {
        at->fault = (sw_geometry_fault){0, 1};
        return sw_fail(at->error, SW_INVALID_ARGUMENT, "its %s[%d] is 0", blocks == 0 ? "grid" : "block", axis);
    }
    if (exceeds(at, blocks, limits->grid[axis])) {
        return sw_fail(at->error, SW_CAPACITY_EXCEEDED, "its grid[%d] is %" PRIu64 " blocks, and the GPU allows %u",
                       axis, blocks, limits->grid[axis]);
    }
    if (exceeds(at, block, limits->block[axis])) {
        return sw_fail(at->error, SW_CAPACITY_EXCEEDED, "its block[%d] is %u, and the GPU allows %u", axis, block,
                       limits->block[axis]);
    }
    if (exceeds(at, capped_product(blocks, block), limits->axis_threads)) {
        return sw_fail(at->error, SW_CAPACITY_EXCEEDED,
                       "its grid[%d] times its block[%d] is %" PRIu64 " threads, and the GPU allows %u", axis, axis,
                       at->fault.required, limits->axis_threads);
    }
    const uint32_t *exact = at->bounds->block;
    if (exact[axis] != 0 && block != exact[axis]) {
        at->fault = (sw_geometry_fault){block, exact[axis]};
        return sw_fail(at->error, SW_INVALID_ARGUMENT, "its block is %ux%ux%u, and the kernel requires %ux%ux%u",
                       at->block[0], at->block[1], at->block[2], exact[0], exact[1], exact[2]);
    }
    if (blocks % cluster != 0) {
        at->fault = (sw_geometry_fault){blocks, cluster};
        return sw_fail(at->error, SW_INVALID_ARGUMENT,
                       "its grid[%d] is %u, which is no multiple of the kernel's cluster of %u", axis, at->grid[axis],
                       cluster);
    }
    return SW_OK;
}

/* Registers come before launch bounds, since the bound that a driver reports is the lower of the two. */
static sw_status check_block(launch *at, uint32_t thread_registers) {
    uint64_t threads = sw_extent_product(at->block);
    if (exceeds(at, threads, at->limits->block_threads)) {
        return sw_fail(at->error, SW_CAPACITY_EXCEEDED, "its block has %" PRIu64 " threads, and the GPU allows %u",
                       threads, at->limits->block_threads);
    }
    if (exceeds(at, sw_block_registers(threads, thread_registers), at->limits->block_registers)) {
        return sw_fail(at->error, SW_CAPACITY_EXCEEDED,
                       "its block of %" PRIu64 " threads, with %u registers each, is allocated %" PRIu64
                       " registers, and the GPU allows %u",
                       threads, thread_registers, at->fault.required, at->limits->block_registers);
    }
    if (exceeds(at, threads, at->bounds->max_threads)) {
        return sw_fail(at->error, SW_CAPACITY_EXCEEDED,
                       "its block has %" PRIu64 " threads, and the kernel's launch bounds allow %u", threads,
                       at->bounds->max_threads);
    }
    return SW_OK;
}

static sw_status check_cluster(launch *at) {
    uint64_t blocks = sw_extent_product(at->bounds->cluster);
    uint32_t limit = at->limits->cluster_blocks;
    if (exceeds(at, blocks, limit)) {
        return sw_fail(at->error, SW_CAPACITY_EXCEEDED,
                       "the kernel's cluster has %" PRIu64 " blocks, and the GPU allows %u%s", blocks, limit,
                       limit == SW_PORTABLE_CLUSTER_BLOCKS ? " unless the kernel opts in to non-portable sizes" : "");
    }
    if (blocks == 0 && (at->bounds->flags & SW_BOUNDS_NEEDS_CLUSTER) != 0) {
        at->fault = (sw_geometry_fault){1, 0};
        return sw_fail(at->error, SW_INVALID_ARGUMENT,
                       "the kernel needs a cluster size at launch, which a task cannot give; compile one into it");
    }
    return SW_OK;
}

static sw_status check_launch(launch *at, uint32_t thread_registers) {
    for (int axis = 0; axis < 3; axis++) {
        SW_TRY(check_axis(at, axis));
    }
    SW_TRY(check_block(at, thread_registers));
    return check_cluster(at);
}

sw_status sw_check_geometry(const sw_geometry *geometry, const sw_launch_bounds *bounds, uint32_t thread_registers,
                            const sw_launch_limits *limits, sw_geometry_fault *out_fault, sw_error *error) {
    static const sw_launch_bounds unbounded = {0};
    launch at = {geometry->grid, block_of(geometry, bounds), bounds != NULL ? bounds : &unbounded, limits,
                 .error = error};
    sw_status status = check_launch(&at, thread_registers);
    if (status != SW_OK) {
        *out_fault = at.fault;
    }
    return status;
}
