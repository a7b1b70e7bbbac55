/* The few words in which a kernel differs between its GPU build and its host build, so that both have one source.
 * Kernels are written in the C that C++ accepts. A host build defines these itself before it includes a kernel.
 * The GPU build is clang's, which needs no toolkit and can write PTX as old as sm_75 itself. */
#ifndef SW_CUDA_KERNELS_DIALECT_H
#define SW_CUDA_KERNELS_DIALECT_H

#include "slotwise/api.h"

#ifdef __CUDA__
#define SW_GPU_KERNEL extern "C" __attribute__((global)) void
#define SW_GPU_FUNCTION static inline __attribute__((device, always_inline))
#define SW_GPU_EXTERNAL extern "C" __attribute__((device))
#define SW_GPU_SHARED __attribute__((shared))
#define SW_GPU_LANE (__nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() + __nvvm_read_ptx_sreg_tid_x())
#define SW_GPU_LANES (__nvvm_read_ptx_sreg_nctaid_x() * __nvvm_read_ptx_sreg_ntid_x())

/* These three are atomic, and return the former value. */
SW_GPU_FUNCTION uint64_t sw_gpu_add64(uint64_t *word, uint64_t value) {
    return (uint64_t)__nvvm_atom_add_gen_ll((long long *)word, (long long)value);
}

SW_GPU_FUNCTION uint32_t sw_gpu_add32(uint32_t *word, uint32_t value) {
    return (uint32_t)__nvvm_atom_add_gen_i((int *)word, (int)value);
}

SW_GPU_FUNCTION uint32_t sw_gpu_swap_if(uint32_t *word, uint32_t expected, uint32_t value) {
    return (uint32_t)__nvvm_atom_cas_gen_i((int *)word, (int)expected, (int)value);
}

SW_GPU_FUNCTION uint64_t sw_gpu_nanoseconds(void) {
    uint64_t now;
    __asm__ volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

SW_GPU_FUNCTION void sw_gpu_pause(void) {
    __asm__ volatile("nanosleep.u32 1000;");
}
#endif

#endif
