/* Admission that skips a refused replay. It is a module of its own because a driver without conditional nodes cannot
 * resolve its one call. scripts/build-ptx compiles it. */
#include "devices/cuda/kernels/dialect.h"

#define SW_ABI_FUNCTION SW_GPU_FUNCTION
#include "devices/cuda/kernels/admission.h"

SW_GPU_EXTERNAL void cudaGraphSetConditional(unsigned long long handle, unsigned value);

SW_GPU_KERNEL sw_admit_or_skip(sw_cuda_admission admission) {
    SW_GPU_SHARED sw_packet packet;
    cudaGraphSetConditional(admission.condition, sw_judge(&admission, &packet, true) ? 1 : 0);
}
