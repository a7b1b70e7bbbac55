/* The one thread's work that both admission kernels share. Include dialect.h first. */
#ifndef SW_CUDA_KERNELS_ADMISSION_H
#define SW_CUDA_KERNELS_ADMISSION_H

#include "devices/cuda/kernels/parameters.h"

/* Events order a slot's runs, so the busy word is nearly always free. The wait has an end because CUDA does not promise
 * that the run which has the slot makes progress meanwhile. */
SW_GPU_FUNCTION bool sw_take_slot(uint32_t *busy, uint64_t wait_nanoseconds) {
    uint64_t start = sw_gpu_nanoseconds();
    while (sw_gpu_swap_if(busy, 0, 1) != 0) {
        if (sw_gpu_nanoseconds() - start > wait_nanoseconds) {
            return false;
        }
        sw_gpu_pause();
    }
    return true;
}

/* `packet` is room for a copy in shared memory. Taking the address of the parameter's own would put it on the stack,
 * which the driver reserves for every thread that the GPU can hold. A run whose tasks cannot be skipped counts itself
 * in the busy word whatever its verdict, since they use the slot and sw_release follows them. */
SW_GPU_FUNCTION bool sw_judge(const sw_cuda_admission *admission, sw_packet *packet, bool can_skip) {
    sw_registry_status *status = &admission->registry->status;
    for (uint32_t i = 0; i * sizeof(uint64_t) < admission->packet_bytes; i++) {
        packet->words[i] = admission->packet.words[i];
    }
    sw_refusal refusal =
        sw_registry_admit(admission->registry, packet, admission->packet_bytes, admission->id, admission->generation);
    if ((refusal == SW_REFUSAL_NONE || !can_skip) && !sw_take_slot(&status->busy, admission->wait_nanoseconds)) {
        refusal = refusal == SW_REFUSAL_NONE ? SW_REFUSAL_BUSY : refusal;
        sw_gpu_add32(&status->busy, can_skip ? 0 : 1);
    }
    if (refusal == SW_REFUSAL_NONE) {
        sw_gpu_add64(&status->admitted, 1);
        return true;
    }
    status->last_refusal = refusal;
    status->refused_callable = (uint32_t)admission->id;
    sw_gpu_add64(&status->refused[refusal], 1);
    return false;
}

#endif
