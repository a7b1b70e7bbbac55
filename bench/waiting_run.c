/* Runs a stored plan on the simulator with kernels that only wait, and prints the milliseconds of its fastest launch.
 * The workers sleep, so there may be more of them than processors.
 *
 *     waiting_run PLAN.swg WORKERS MICROSECONDS_A_TASK */
#include <stdio.h>
#include <stdlib.h>

#include "bench/slot_bench.h"

enum { ROUNDS = 3 };

static sw_status wait_a_while(void *duration, const sw_kernel_call *call, sw_error *error) {
    (void)call, (void)error;
    nanosleep(duration, NULL);
    return SW_OK;
}

static void bind_externals(const bench_slot *bench, const sw_graph *graph) {
    const sw_graph_info *info = sw_graph_get_info(graph);
    for (uint32_t i = 0; i < info->external_count; i++) {
        const sw_buffer *buffer = sw_graph_buffer(graph, info->externals[i]);
        void *address;
        bench_must(sw_device_allocate(bench->device, buffer->bytes + 1, 1024, 0, &address, &bench_error));
        bench_must(sw_slot_bind_buffer(bench->slot, buffer, address, buffer->bytes, &bench_error));
    }
}

int main(int argc, char **argv) {
    if (argc != 4) {
        (void)fprintf(stderr, "usage: %s PLAN.swg WORKERS MICROSECONDS_A_TASK\n", argv[0]);
        return 2;
    }
    const sw_sim_options options = {sizeof options, (uint32_t)strtoul(argv[2], NULL, 10)};
    long microseconds = strtol(argv[3], NULL, 10);
    struct timespec duration = {microseconds / 1000000, microseconds % 1000000 * 1000};
    sw_plan *plan;
    sw_sizes sizes;
    sw_layout layout;
    bench_slot bench = {0};
    bench_must(sw_plan_load(argv[1], &plan, &bench_error));
    bench_must(sw_plan_sizes(plan, &sizes));
    bench_must(sw_layout_aggregate(&sizes, 1, &layout, &bench_error));
    bench_must(sw_sim_create(&options, &bench.device, &bench_error));
    bench_must(sw_stream_create(bench.device, SW_STREAM_CALLER, &bench.caller, &bench_error));
    bench_must(sw_slot_prepare(bench.device, &layout, NULL, &bench.slot, &bench_error));
    bind_externals(&bench, sw_plan_graph(plan));
    bench_must(sw_slot_register_callback(bench.slot, plan, wait_a_while, &duration, &bench.callable, &bench_error));
    double times[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        double start = bench_nanoseconds(CLOCK_MONOTONIC);
        bench_must(sw_slot_launch(bench.slot, bench.callable, NULL, bench.caller, &bench_error));
        bench_must(sw_stream_synchronize(bench.caller, &bench_error));
        times[round] = bench_nanoseconds(CLOCK_MONOTONIC) - start;
    }
    printf("%.1f\n", bench_best(times, ROUNDS) / 1e6);
    bench_close(&bench);
    sw_plan_release(plan);
    return 0;
}
