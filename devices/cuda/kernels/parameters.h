/* What the host passes to Slotwise's own kernels. */
#ifndef SW_CUDA_KERNELS_PARAMETERS_H
#define SW_CUDA_KERNELS_PARAMETERS_H

#include "abi/registry.h"

enum { SW_CUDA_WITNESS_BYTES = 40 };

/* It is passed by value, so a capture freezes it and a replay reads no host memory. */
typedef struct sw_cuda_admission {
    sw_registry *registry;
    uint64_t condition; /* the conditional node's handle, if there is one */
    uint64_t wait_nanoseconds;
    uint64_t generation;
    int32_t id;
    uint32_t packet_bytes;
    sw_packet packet;
} sw_cuda_admission;

SW_STATIC_ASSERT(sizeof(sw_cuda_admission) <= 4096);

#endif
