/* The whole of the witness kernel. It calls no library function, so a GPU kernel can compile it: that defines the four
 * macros below and calls sw_witness_apply with its thread's index.
 *
 * The ends of all ranges cut the heap, and each of the caller's buffers, into cells. Two ranges that overlap share a
 * whole cell, so touching only both ends of each cell finds every overlap, at a cost that does not grow with size. */
#ifndef SW_WITNESS_PATTERN_H
#define SW_WITNESS_PATTERN_H

#include "slotwise/api.h"

#ifndef SW_WITNESS_FUNCTION
#define SW_WITNESS_FUNCTION static inline
/* Tasks of an explicit graph may race, so even bytes are accessed atomically. */
#define SW_WITNESS_LOAD(pointer) __atomic_load_n(pointer, __ATOMIC_RELAXED)
#define SW_WITNESS_STORE(pointer, value) __atomic_store_n(pointer, value, __ATOMIC_RELAXED)
#define SW_WITNESS_ADD(pointer, value) __atomic_fetch_add(pointer, value, __ATOMIC_RELAXED)
#endif

/* The address space of device memory, in a language that has such things. */
#ifndef SW_WITNESS_MEMORY
#define SW_WITNESS_MEMORY
#endif

enum { SW_WITNESS_END_BYTES = 16 };

enum {
    SW_WITNESS_CHECK = 0,
    SW_WITNESS_WRITE = 1,
    SW_WITNESS_SUM = 2 /* adds what the cells hold to the checksum */
};

/* One operation on a run of cells. */
typedef struct sw_witness_step {
    uint64_t key;    /* of the pattern */
    uint64_t origin; /* a cell that starts at `cut` lies at the work's address + cut - origin */
    uint32_t first_cut;
    uint32_t cell_count;
    uint32_t operation;
    uint32_t in_heap; /* the pattern then changes with the epoch, so that an earlier launch's bytes do not pass */
} sw_witness_step;

/* The host writes it before each launch, and reads it afterwards. */
typedef struct sw_witness_state {
    uint64_t epoch;
    uint64_t checksum;
    uint64_t mismatches;
    /* Of the first mismatch: the step's address, and the byte's, counted as cuts are. */
    uint64_t failed_step;
    uint64_t failed_position;
} sw_witness_state;

/* The kernel's parameter, all device addresses. No step depends on another of the same work. */
typedef struct sw_witness_work {
    SW_WITNESS_MEMORY const sw_witness_step *steps;
    SW_WITNESS_MEMORY const uint64_t *cuts;
    SW_WITNESS_MEMORY sw_witness_state *state;
    SW_WITNESS_MEMORY uint8_t *address;
    uint64_t step_count;
} sw_witness_work;

SW_WITNESS_FUNCTION uint64_t sw_witness_mix(uint64_t key, uint64_t value) {
    value = (key ^ value) * 0x9e3779b97f4a7c15ULL;
    value = (value ^ (value >> 32)) * 0xd6e8feb86659fd93ULL;
    return value ^ (value >> 32);
}

SW_WITNESS_FUNCTION void sw_witness_touch(const sw_witness_work *work, SW_WITNESS_MEMORY const sw_witness_step *step,
                                          uint64_t key, uint64_t begin, uint64_t end) {
    SW_WITNESS_MEMORY sw_witness_state *state = work->state;
    uint64_t word = sw_witness_mix(key, begin / 8);
    uint64_t sum = 0;
    for (uint64_t at = begin; at < end; at++) {
        word = at % 8 == 0 ? sw_witness_mix(key, at / 8) : word;
        uint8_t expected = (uint8_t)(word >> (at % 8 * 8));
        SW_WITNESS_MEMORY uint8_t *byte = work->address + (at - step->origin);
        if (step->operation == SW_WITNESS_WRITE) {
            SW_WITNESS_STORE(byte, expected);
        } else if (step->operation == SW_WITNESS_SUM) {
            sum += sw_witness_mix(word + at, SW_WITNESS_LOAD(byte));
        } else if (SW_WITNESS_LOAD(byte) != expected) {
            if (SW_WITNESS_ADD(&state->mismatches, 1) == 0) {
                state->failed_step = (uint64_t)(uintptr_t)step;
                state->failed_position = at;
            }
            return;
        }
    }
    if (step->operation == SW_WITNESS_SUM) {
        (void)SW_WITNESS_ADD(&state->checksum, sum);
    }
}

/* The share of thread `lane` out of `lanes`. The result does not depend on their number or order. */
SW_WITNESS_FUNCTION void sw_witness_apply(const sw_witness_work *work, uint32_t lane, uint32_t lanes) {
    for (SW_WITNESS_MEMORY const sw_witness_step *step = work->steps; step < work->steps + work->step_count; step++) {
        uint64_t key = step->in_heap ? sw_witness_mix(step->key, work->state->epoch) : step->key;
        for (uint64_t cell = lane; cell < step->cell_count; cell += lanes) {
            uint64_t begin = work->cuts[step->first_cut + cell];
            uint64_t end = work->cuts[step->first_cut + cell + 1];
            if (end - begin > 2 * SW_WITNESS_END_BYTES) {
                sw_witness_touch(work, step, key, begin, begin + SW_WITNESS_END_BYTES);
                begin = end - SW_WITNESS_END_BYTES;
            }
            sw_witness_touch(work, step, key, begin, end);
        }
    }
}

#endif
