/* What the launch and scheduler benchmarks share: a slot with a graph of empty tasks, and a clock. */
#ifndef SW_BENCH_SLOT_BENCH_H
#define SW_BENCH_SLOT_BENCH_H

#include <time.h>

#include "slotwise/sim.h"
#include "slotwise/slot.h"

enum { BENCH_PREDECESSORS = 2, BENCH_TENSORS = 2 };

/* Gives the earlier tasks that `task` waits for, and answers how many. */
typedef uint32_t bench_shape(uint32_t task, uint32_t out_predecessors[BENCH_PREDECESSORS]);

typedef struct bench_slot {
    sw_device *device;
    sw_stream caller;
    sw_slot *slot;
    sw_callable callable;
    sw_tensor tensors[BENCH_TENSORS];
} bench_slot;

extern sw_error bench_error;
/* Exits on failure. */
void bench_must(sw_status status);

uint32_t bench_chain(uint32_t task, uint32_t out_predecessors[BENCH_PREDECESSORS]);
/* The kernel, which is called through libffi. */
void bench_empty(void);

bench_slot bench_open(uint32_t workers, uint32_t task_count, bench_shape *shape);
void bench_close(bench_slot *bench);
/* With an input and an output, by name. */
void bench_launch(const bench_slot *bench);

double bench_nanoseconds(clockid_t clock);
/* Sorts the values. */
double bench_median(double *values, size_t count);

#endif
