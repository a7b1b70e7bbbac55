#include "bench/slot_bench.h"

#include <stdio.h>
#include <stdlib.h>

#include "slotwise/builder.h"

enum { NAME_BYTES = 16, TENSOR_BYTES = 256 };

sw_error bench_error;

void bench_must(sw_status status) {
    if (status != SW_OK) {
        (void)fprintf(stderr, "%s\n", bench_error.message);
        exit(2);
    }
}

uint32_t bench_chain(uint32_t task, uint32_t out_predecessors[BENCH_PREDECESSORS]) {
    out_predecessors[0] = task - 1;
    return task > 0;
}

void bench_empty(void) {
}

static sw_status empty_callback(void *context, const sw_kernel_call *call, sw_error *error) {
    (void)context, (void)call, (void)error;
    return SW_OK;
}

static void add_task(sw_builder *builder, uint32_t index, bench_shape *shape) {
    uint32_t tasks[1 + BENCH_PREDECESSORS] = {index};
    uint32_t count = shape(index, tasks + 1);
    char names[1 + BENCH_PREDECESSORS][NAME_BYTES];
    for (uint32_t i = 0; i <= count; i++) {
        (void)snprintf(names[i], NAME_BYTES, "%u", tasks[i]);
    }
    sw_task task = {sizeof task, .name = names[0], .kernel = "empty", .after = (const char *[]){names[1], names[2]},
                    .after_count = count};
    bench_must(sw_builder_add_task(builder, SW_TOP_LEVEL, &task, &bench_error));
}

sw_plan *bench_plan(const sw_tensor *tensors, uint32_t tensor_count, uint32_t task_count, bench_shape *shape) {
    sw_builder *builder;
    sw_graph *graph;
    sw_plan *plan;
    bench_must(sw_builder_create(NULL, &builder, &bench_error));
    for (uint32_t i = 0; i < tensor_count; i++) {
        sw_buffer buffer = {sizeof buffer, i % 2 == 0 ? SW_BUFFER_INPUT : SW_BUFFER_OUTPUT, tensors[i].name,
                            tensors[i].bytes};
        bench_must(sw_builder_add_buffer(builder, SW_TOP_LEVEL, &buffer, NULL, &bench_error));
    }
    for (uint32_t index = 0; index < task_count; index++) {
        add_task(builder, index, shape);
    }
    bench_must(sw_builder_finish(builder, &graph, &bench_error));
    bench_must(sw_plan_create(graph, NULL, &plan, &bench_error));
    sw_graph_release(graph);
    sw_builder_destroy(builder);
    return plan;
}

bench_slot bench_open(uint32_t workers, uint32_t task_count, bench_shape *shape) {
    bench_slot bench = {.tensors = {{"input", NULL, TENSOR_BYTES}, {"output", NULL, TENSOR_BYTES}}};
    sw_plan *plan = bench_plan(bench.tensors, BENCH_TENSORS, task_count, shape);
    sw_sizes sizes;
    sw_layout layout;
    bench_must(sw_plan_sizes(plan, &sizes));
    bench_must(sw_layout_aggregate(&sizes, 1, &layout, &bench_error));
    bench_must(sw_sim_create(&(sw_sim_options){sizeof(sw_sim_options), workers}, &bench.device, &bench_error));
    bench_must(sw_sim_add_kernel(bench.device, "empty", bench_empty, "void()", &bench_error));
    bench_must(sw_stream_create(bench.device, SW_STREAM_CALLER, &bench.caller, &bench_error));
    bench_must(sw_slot_prepare(bench.device, &layout, NULL, &bench.slot, &bench_error));
    bench_must(sw_slot_register(bench.slot, plan, &bench.callable, &bench_error));
    bench_must(sw_slot_register_callback(bench.slot, plan, empty_callback, NULL, &bench.as_callback, &bench_error));
    for (int i = 0; i < BENCH_TENSORS; i++) {
        bench_must(sw_device_allocate(bench.device, TENSOR_BYTES, 1, 0, &bench.tensors[i].address, &bench_error));
    }
    sw_plan_release(plan);
    return bench;
}

void bench_close(bench_slot *bench) {
    bench_must(sw_slot_check(bench->slot, &bench_error));
    bench_must(sw_slot_close(bench->slot, &bench_error));
    sw_stream_destroy(bench->caller);
    sw_device_release(bench->device);
}

void bench_launch(const bench_slot *bench, sw_callable callable) {
    sw_launch_args args = {sizeof args, BENCH_TENSORS, bench->tensors};
    bench_must(sw_slot_launch(bench->slot, callable, &args, bench->caller, &bench_error));
}

double bench_nanoseconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

double bench_best(const double *values, size_t count) {
    double best = values[0];
    for (size_t i = 1; i < count; i++) {
        best = values[i] < best ? values[i] : best;
    }
    return best;
}
