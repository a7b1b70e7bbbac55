/* The simulator's cost for each empty task, beside OpenMP tasks with `depend` on the same graph and threads.
 *
 *     scheduler [THREADS] */
#include <stdio.h>
#include <stdlib.h>

#include "bench/slot_bench.h"

enum { TASKS = 100000, ROUNDS = 11, WIDTH = 64, DEFAULT_THREADS = 2 };

static uint32_t independent(uint32_t task, uint32_t out_predecessors[BENCH_PREDECESSORS]) {
    (void)task, (void)out_predecessors;
    return 0;
}

static uint32_t stencil(uint32_t task, uint32_t out_predecessors[BENCH_PREDECESSORS]) {
    out_predecessors[0] = task - WIDTH;
    out_predecessors[1] = task - WIDTH - task % WIDTH + (task + 1) % WIDTH;
    return task < WIDTH ? 0 : 2;
}

/* One task forks into two, which the next joins. */
static uint32_t diamonds(uint32_t task, uint32_t out_predecessors[BENCH_PREDECESSORS]) {
    out_predecessors[0] = task - (task % 3 == 2 ? 2 : 1);
    out_predecessors[1] = task - 2;
    return task == 0 ? 0 : task % 3 == 0 ? 2 : 1;
}

static uint32_t tree(uint32_t task, uint32_t out_predecessors[BENCH_PREDECESSORS]) {
    out_predecessors[0] = (task - 1) / 2;
    return task > 0;
}

static void run_openmp(bench_shape *shape, uint32_t threads) {
    static char results[TASKS];
    (void)results;
#pragma omp parallel num_threads((int)threads)
#pragma omp single
    for (uint32_t task = 0; task < TASKS; task++) {
        uint32_t before[BENCH_PREDECESSORS];
        uint32_t count = shape(task, before);
        if (count == 0) { // NOLINT(bugprone-branch-clone): the pragmas differ
#pragma omp task depend(out : results[task])
            bench_empty();
        } else if (count == 1) {
#pragma omp task depend(in : results[before[0]]) depend(out : results[task])
            bench_empty();
        } else {
#pragma omp task depend(in : results[before[0]], results[before[1]]) depend(out : results[task])
            bench_empty();
        }
    }
}

static double time_launch(const bench_slot *bench, sw_callable callable) {
    double start = bench_nanoseconds(CLOCK_MONOTONIC);
    bench_launch(bench, callable);
    bench_must(sw_stream_synchronize(bench->caller, &bench_error));
    return (bench_nanoseconds(CLOCK_MONOTONIC) - start) / TASKS;
}

static void compare(const char *name, bench_shape *shape, uint32_t threads) {
    bench_slot bench = bench_open(threads, TASKS, shape);
    double ours[2][ROUNDS];
    double theirs[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        /* OpenMP's threads spin for a while after a region. */
        nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
        ours[0][round] = time_launch(&bench, bench.as_callback);
        ours[1][round] = time_launch(&bench, bench.callable);
        double start = bench_nanoseconds(CLOCK_MONOTONIC);
        run_openmp(shape, threads);
        theirs[round] = (bench_nanoseconds(CLOCK_MONOTONIC) - start) / TASKS;
    }
    bench_close(&bench);
    double their_cost = bench_best(theirs, ROUNDS);
    printf("| %s | %.0f |", name, their_cost);
    for (int i = 0; i < 2; i++) {
        double cost = bench_best(ours[i], ROUNDS);
        printf(" %.0f | %.2f |", cost, cost / their_cost);
    }
    printf("\n");
}

int main(int argc, char **argv) {
    uint32_t threads = argc > 1 ? (uint32_t)strtoul(argv[1], NULL, 10) : DEFAULT_THREADS;
    if (threads == 0) {
        (void)fprintf(stderr, "usage: %s [THREADS]\n", argv[0]);
        return 2;
    }
    printf("| ns a task on %u threads | OpenMP | callback | ratio | libffi | ratio |\n|---|--:|--:|--:|--:|--:|\n",
           threads);
    compare("chain", bench_chain, threads);
    compare("independent", independent, threads);
    compare("stencil, 64 wide", stencil, threads);
    compare("diamonds", diamonds, threads);
    compare("binary tree", tree, threads);
    return 0;
}
