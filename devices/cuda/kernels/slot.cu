/* What every CUDA device loads. scripts/build-ptx compiles it. */
#include "devices/cuda/kernels/dialect.h"

#define SW_ABI_FUNCTION SW_GPU_FUNCTION
#include "devices/cuda/kernels/admission.h"

#define SW_WITNESS_FUNCTION SW_GPU_FUNCTION
#define SW_WITNESS_LOAD(pointer) (*(volatile uint8_t *)(pointer))
#define SW_WITNESS_STORE(pointer, value) (*(volatile uint8_t *)(pointer) = (value))
#define SW_WITNESS_ADD(pointer, value) sw_gpu_add64(pointer, value)
#include "devices/witness/pattern.h"

SW_STATIC_ASSERT(sizeof(sw_witness_work) == SW_CUDA_WITNESS_BYTES);

SW_GPU_KERNEL sw_admit(sw_cuda_admission admission) {
    SW_GPU_SHARED sw_packet packet;
    sw_judge(&admission, &packet, false);
}

SW_GPU_KERNEL sw_release(sw_registry *registry) {
    sw_gpu_add32(&registry->status.busy, UINT32_MAX);
}

SW_GPU_KERNEL sw_witness(sw_witness_work work) {
    sw_witness_apply(&work, (uint32_t)SW_GPU_LANE, (uint32_t)SW_GPU_LANES);
}
