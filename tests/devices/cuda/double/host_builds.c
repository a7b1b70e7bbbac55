/* The kernels' own sources, compiled for the host. */
#include <time.h>

#include "tests/devices/cuda/double/double.h"

/* devices/cuda/kernels/dialect.h for the host, where one thread runs at a time. */
#define SW_GPU_KERNEL static void
#define SW_GPU_FUNCTION static inline
#define SW_GPU_EXTERNAL
#define SW_GPU_SHARED
#define SW_GPU_LANE kernel_lane
#define SW_GPU_LANES kernel_lanes
#define sw_gpu_add64(word, value) __atomic_fetch_add(word, value, __ATOMIC_RELAXED)
#define sw_gpu_add32 sw_gpu_add64
#define sw_gpu_swap_if __sync_val_compare_and_swap
#define sw_gpu_pause kernel_pause

static uint64_t sw_gpu_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

#include "devices/cuda/kernels/conditional.cu"
#include "devices/cuda/kernels/slot.cu"
#include "tests/devices/cuda/kernels.cu"

/* The sizes come from the PTX, so this notices a parameter that has changed since it was built. */
static const void *argument(const kernel_args *args, size_t index, size_t bytes) {
    if (index >= args->count || args->sizes[index] != bytes) {
        fatal("parameter %zu differs between a kernel's PTX and its source: run scripts/build-ptx", index);
    }
    return args->values + args->offsets[index];
}

#define ARG(index, type) (*(type const *)argument(args, index, sizeof(type))) // NOLINT(bugprone-macro-parentheses)

#define HOST_BUILDS(X)                                                                                                 \
    X(sw_admit, ARG(0, sw_cuda_admission))                                                                             \
    X(sw_admit_or_skip, ARG(0, sw_cuda_admission))                                                                     \
    X(sw_release, ARG(0, sw_registry *))                                                                               \
    X(sw_witness, ARG(0, sw_witness_work))                                                                             \
    X(stretch, ARG(0, uint32_t *), ARG(1, uint32_t *), ARG(2, uint32_t), ARG(3, uint32_t), ARG(4, uint32_t))           \
    X(add, ARG(0, uint32_t *), ARG(1, uint32_t *), ARG(2, uint32_t *))                                                 \
    X(mixed, ARG(0, double *), ARG(1, int32_t), ARG(2, double), ARG(3, affine), ARG(4, float), ARG(5, int64_t))

#define DEFINE(name, ...)                                                                                              \
    static void call_##name(const kernel_args *args) {                                                                 \
        name(__VA_ARGS__);                                                                                             \
    }
HOST_BUILDS(DEFINE)

host_build *find_host_build(const char *name) {
#define MATCH(kernel, ...) strcmp(name, #kernel) == 0 ? call_##kernel:
    return HOST_BUILDS(MATCH) NULL;
}
