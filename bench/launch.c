/* The host's cost of a launch, beside the bare stream operations that it queues.
 *
 * The caller's stream is held at a gate while a burst is queued, so no thread is woken and no task competes for the
 * processor. Either would add the same to both sides, and hide the difference.
 *
 *     launch [ROW]     with a row of the second table, from 0, it runs only that one, so that a profiler can count it
 */
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench/launch_buffers.h"
#include "bench/slot_bench.h"

enum { ROUNDS = 31, WARM_UP = 20, BURST = 100, HAND_OVERS = 4, SMALL = 10, LARGE = 100000 };

typedef struct subject {
    const char *name;
    bench_slot bench;
    void (*enqueue)(const struct subject *self);
    sw_stream control; /* these three are for the bare operations */
    sw_stream compute;
    sw_event events[HAND_OVERS];
    bench_buffers *buffers; /* for a launch of many */
    double nanoseconds[ROUNDS];
} subject;

static void nothing(void *context) {
    (void)context;
}

static void hand_over(sw_event event, sw_stream from, sw_stream to) {
    bench_must(sw_event_record(event, from, &bench_error));
    bench_must(sw_stream_wait(to, event, &bench_error));
}

static void enqueue_bare(const subject *self) {
    hand_over(self->events[0], self->bench.caller, self->control);
    bench_must(sw_sim_enqueue(self->control, nothing, NULL, &bench_error));
    hand_over(self->events[1], self->control, self->compute);
    bench_must(sw_sim_enqueue(self->compute, nothing, NULL, &bench_error));
    hand_over(self->events[2], self->compute, self->control);
    hand_over(self->events[3], self->control, self->bench.caller);
}

static void enqueue_launch(const subject *self) {
    bench_launch(&self->bench, self->bench.callable);
}

static void enqueue_buffers(const subject *self) {
    bench_buffers_launch(self->buffers, &self->bench);
}

static void wait_at(void *gate) {
    while (sem_wait(gate) != 0) {
    }
}

static double time_burst(const subject *self) {
    sem_t gate;
    sem_init(&gate, 0, 0);
    bench_must(sw_sim_enqueue(self->bench.caller, wait_at, &gate, &bench_error));
    for (int i = 0; i < WARM_UP; i++) {
        self->enqueue(self);
    }
    /* Lets the streams' threads come to rest. */
    nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL);
    double start = bench_nanoseconds(CLOCK_THREAD_CPUTIME_ID);
    for (int i = 0; i < BURST; i++) {
        self->enqueue(self);
    }
    double elapsed = bench_nanoseconds(CLOCK_THREAD_CPUTIME_ID) - start;
    sem_post(&gate);
    bench_must(sw_stream_synchronize(self->bench.caller, &bench_error));
    sem_destroy(&gate);
    return elapsed / BURST;
}

static void make_bare(subject *bare) {
    sw_device *device = bare->bench.device;
    bench_must(sw_stream_create(device, SW_STREAM_CONTROL, &bare->control, &bench_error));
    bench_must(sw_stream_create(device, SW_STREAM_COMPUTE, &bare->compute, &bench_error));
    for (int i = 0; i < HAND_OVERS; i++) {
        bench_must(sw_event_create(device, &bare->events[i], &bench_error));
    }
}

static const bench_buffer_case buffer_cases[] = {
    {2, 0, BENCH_SAME},           {2, 100000, BENCH_SAME},     {2, 100000, BENCH_SHUFFLED}, {2, 1000, BENCH_SCATTERED},
    {2, 100000, BENCH_SCATTERED}, {16, 1000, BENCH_SAME},      {16, 1000, BENCH_SHUFFLED},  {16, 1000, BENCH_SCATTERED},
    {256, 1000, BENCH_SAME},      {256, 1000, BENCH_SHUFFLED}, {256, 1000, BENCH_SCATTERED}};
enum { BUFFER_CASES = sizeof buffer_cases / sizeof buffer_cases[0] };

static void time_buffers(bench_buffer_case chosen) {
    static const char *const moves[] = {"the same", "shuffled", "scattered"};
    subject self = {.enqueue = enqueue_buffers};
    self.buffers = bench_buffers_open(chosen, &self.bench);
    for (int round = 0; round < ROUNDS; round++) {
        self.nanoseconds[round] = time_burst(&self);
    }
    printf("| %u | %u | %s | %.0f |\n", chosen.tensors, chosen.bindings, moves[chosen.movement],
           bench_best(self.nanoseconds, ROUNDS));
    bench_close(&self.bench);
    free(self.buffers);
}

int main(int argc, char **argv) {
    if (argc > 1) {
        time_buffers(buffer_cases[strtoul(argv[1], NULL, 10) % BUFFER_CASES]);
        return 0;
    }
    subject subjects[] = {{"bare stream operations", bench_open(1, 0, bench_chain), enqueue_bare},
                          {"launch of 10 tasks", bench_open(1, SMALL, bench_chain), enqueue_launch},
                          {"launch of 100,000 tasks", bench_open(1, LARGE, bench_chain), enqueue_launch}};
    make_bare(&subjects[0]);
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < 3; i++) {
            subjects[i].nanoseconds[round] = time_burst(&subjects[i]);
        }
    }
    double costs[3];
    printf("| | host CPU, ns | over bare |\n|---|---|---|\n");
    for (int i = 0; i < 3; i++) {
        costs[i] = bench_best(subjects[i].nanoseconds, ROUNDS);
        printf("| %s | %.0f | %.2f |\n", subjects[i].name, costs[i], costs[i] / costs[0]);
        bench_close(&subjects[i].bench);
    }
    printf("\n| buffers | bindings | addresses | host CPU, ns |\n|---|---|---|---|\n");
    for (int i = 0; i < BUFFER_CASES; i++) {
        time_buffers(buffer_cases[i]);
    }
    return 0;
}
