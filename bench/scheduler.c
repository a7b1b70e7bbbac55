/* The simulator's cost for each empty task, beside OpenMP tasks with `depend` on the same graph and threads.
 *
 *     scheduler [THREADS] */
#include <stdio.h>
#include <stdlib.h>

#include "bench/slot_bench.h"

enum { TASKS = 100000, ROUNDS = 11, WIDTH = 64, DEFAULT_THREADS = 2 };
#define MOST_OVER_OPENMP 0.5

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

static bool compare(const char *name, bench_shape *shape, uint32_t threads) {
    bench_slot bench = bench_open(threads, TASKS, shape);
    double ours[ROUNDS];
    double theirs[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        /* OpenMP's threads spin for a while after a region. */
        nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
        double start = bench_nanoseconds(CLOCK_MONOTONIC);
        bench_launch(&bench);
        bench_must(sw_stream_synchronize(bench.caller, &bench_error));
        double middle = bench_nanoseconds(CLOCK_MONOTONIC);
        run_openmp(shape, threads);
        theirs[round] = (bench_nanoseconds(CLOCK_MONOTONIC) - middle) / TASKS;
        ours[round] = (middle - start) / TASKS;
    }
    bench_close(&bench);
    double our_cost = bench_median(ours, ROUNDS);
    double their_cost = bench_median(theirs, ROUNDS);
    printf("| %s | %.0f | %.0f | %.2f |\n", name, our_cost, their_cost, our_cost / their_cost);
    return our_cost <= their_cost * MOST_OVER_OPENMP;
}

int main(int argc, char **argv) {
    uint32_t threads = argc > 1 ? (uint32_t)strtoul(argv[1], NULL, 10) : DEFAULT_THREADS;
    if (threads == 0) {
        (void)fprintf(stderr, "usage: %s [THREADS]\n", argv[0]);
        return 2;
    }
    printf("| 100,000 tasks on %u threads | simulator, ns a task | OpenMP, ns a task | ratio |\n|---|---|---|---|\n",
           threads);
    bool met = compare("chain", bench_chain, threads);
    met &= compare("independent", independent, threads);
    met &= compare("stencil, 64 wide", stencil, threads);
    met &= compare("diamonds", diamonds, threads);
    met &= compare("binary tree", tree, threads);
    printf("\nat most half of OpenMP's: %s\n", met ? "met" : "MISSED");
    return met ? 0 : 1;
}
