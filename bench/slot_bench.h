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
    sw_callable callable;    /* its kernel is a C function, called through libffi */
    sw_callable as_callback; /* the same graph with a callback kernel */
    sw_tensor tensors[BENCH_TENSORS];
} bench_slot;

extern sw_error bench_error;
/* Exits on failure. */
void bench_must(sw_status status);

uint32_t bench_chain(uint32_t task, uint32_t out_predecessors[BENCH_PREDECESSORS]);
void bench_empty(void);

/* Its buffers are inputs and outputs in turn. */
sw_plan *bench_plan(const sw_tensor *tensors, uint32_t tensor_count, uint32_t task_count, bench_shape *shape);

bench_slot bench_open(uint32_t workers, uint32_t task_count, bench_shape *shape);
void bench_close(bench_slot *bench);
/* With an input and an output, by name. */
void bench_launch(const bench_slot *bench, sw_callable callable);

double bench_nanoseconds(clockid_t clock);
/* The least, which other work on the machine has disturbed least. */
double bench_best(const double *values, size_t count);

#endif
