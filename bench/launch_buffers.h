/* Launches of many buffers in a slot of many bindings, for what checking their overlap costs. */
#ifndef SW_BENCH_LAUNCH_BUFFERS_H
#define SW_BENCH_LAUNCH_BUFFERS_H

#include "bench/slot_bench.h"

/* Where the buffers lie from one launch to the next. */
typedef enum bench_movement {
    BENCH_SAME,
    BENCH_SHUFFLED, /* anywhere in a pool of their own */
    BENCH_SCATTERED /* anywhere among the bindings */
} bench_movement;

typedef struct bench_buffer_case {
    uint32_t tensors;
    uint32_t bindings;
    bench_movement movement;
} bench_buffer_case;

typedef struct bench_buffers bench_buffers;

/* Free the result after closing the slot. */
bench_buffers *bench_buffers_open(bench_buffer_case chosen, bench_slot *out_bench);
void bench_buffers_launch(bench_buffers *buffers, const bench_slot *bench);

#endif
