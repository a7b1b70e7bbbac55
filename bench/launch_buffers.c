#include "bench/launch_buffers.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"
#include "slotwise/limits.h"

/* A cell has a binding in its first half, and room for a launch's buffer in its second. */
enum { BUFFER_BYTES = 256, CELL_BYTES = 2 * BUFFER_BYTES, POOL_CELLS = 1024, PLACINGS = 16, NAME_BYTES = 24 };

struct bench_buffers {
    uint32_t count;
    uint32_t turn;
    char names[SW_MAX_PAYLOAD_VALUES][NAME_BYTES];
    sw_tensor placings[PLACINGS][SW_MAX_PAYLOAD_VALUES];
};

static void place(bench_buffers *buffers, sw_tensor *tensors, char *cells, uint32_t cell_count, sw_random random) {
    for (uint32_t placed = 0; placed < buffers->count;) {
        char *address = cells + (size_t)sw_random_below(&random, cell_count) * CELL_BYTES + BUFFER_BYTES;
        uint32_t other = 0;
        while (other < placed && tensors[other].address != address) {
            other++;
        }
        if (other == placed) {
            tensors[placed] = (sw_tensor){buffers->names[placed], address, BUFFER_BYTES};
            placed++;
        }
    }
}

bench_buffers *bench_buffers_open(bench_buffer_case chosen, bench_slot *out_bench) {
    bench_buffers *buffers = calloc(1, sizeof *buffers);
    if (buffers == NULL) {
        exit(2);
    }
    buffers->count = chosen.tensors;
    for (uint32_t i = 0; i < chosen.tensors; i++) {
        (void)snprintf(buffers->names[i], NAME_BYTES, "tensor%u", i);
    }
    bench_slot bench = bench_open(1, 1, bench_chain);
    char *cells;
    uint64_t bytes = ((uint64_t)chosen.bindings + POOL_CELLS) * CELL_BYTES;
    bench_must(sw_device_allocate(bench.device, bytes, 1, SW_MEMORY_SPARSE, (void **)&cells, &bench_error));
    for (uint32_t i = 0; i < chosen.bindings; i++) {
        char name[NAME_BYTES];
        (void)snprintf(name, sizeof name, "w%u", i);
        bench_must(sw_slot_bind(bench.slot, name, cells + (size_t)i * CELL_BYTES, BUFFER_BYTES, &bench_error));
    }
    bool scattered = chosen.movement == BENCH_SCATTERED;
    for (uint32_t i = 0; i < PLACINGS; i++) {
        place(buffers, buffers->placings[i], scattered ? cells : cells + (size_t)chosen.bindings * CELL_BYTES,
              scattered ? chosen.bindings : POOL_CELLS, (sw_random){chosen.movement == BENCH_SAME ? 0 : sw_mix64(i)});
    }
    sw_plan *plan = bench_plan(buffers->placings[0], chosen.tensors, 0, bench_chain);
    bench_must(sw_slot_register(bench.slot, plan, &bench.callable, &bench_error));
    sw_plan_release(plan);
    *out_bench = bench;
    return buffers;
}

void bench_buffers_launch(bench_buffers *buffers, const bench_slot *bench) {
    sw_launch_args args = {sizeof args, buffers->count, buffers->placings[buffers->turn++ % PLACINGS]};
    bench_must(sw_slot_launch(bench->slot, bench->callable, &args, bench->caller, &bench_error));
}
