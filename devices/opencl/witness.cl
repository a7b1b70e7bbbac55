/* The witness kernel in OpenCL C 1.2. The build puts devices/witness/pattern.h in place of the line that includes it. */
typedef uchar uint8_t;
typedef uint uint32_t;
typedef ulong uint64_t;

/* Atomics of 64 bits are an extension. Each half of the former value is exact, which is all that the witness asks. */
static ulong add_in_halves(__global ulong *word, ulong value) {
    volatile __global uint *halves = (volatile __global uint *)word;
    uint low = atomic_add(&halves[0], (uint)value);
    uint carry = low + (uint)value < low;
    return upsample(atomic_add(&halves[1], (uint)(value >> 32) + carry), low);
}

#define SW_WITNESS_FUNCTION static
#define SW_WITNESS_MEMORY __global
#define SW_WITNESS_LOAD(pointer) (*(volatile __global uchar *)(pointer))
#define SW_WITNESS_STORE(pointer, value) (*(volatile __global uchar *)(pointer) = (value))
#define SW_WITNESS_ADD(pointer, value) add_in_halves(pointer, value)
#include "devices/witness/pattern.h"

__kernel void sw_witness(__global const sw_witness_step *steps, __global const ulong *cuts,
                         __global sw_witness_state *state, __global uchar *address, ulong step_count) {
    sw_witness_work work = {steps, cuts, state, address, step_count};
    sw_witness_apply(&work, (uint)get_global_id(0), (uint)get_global_size(0));
}
