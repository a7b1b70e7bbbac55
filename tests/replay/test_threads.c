/* Real memory, filled and checked, so that an overlap between threads shows. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/replay/script.h"

enum { THREADS = 4, BLOCKS = 12, BLOCK_BYTES = 36 * KIB };

typedef struct worker {
    pthread_t thread;
    sw_replay *replay;
    atomic_bool *stop; /* NULL for a fixed number of steps */
    char mark;
    bool records;
    int faults;
} worker;

static bool release(sw_replay *replay, char *block, char mark) {
    bool intact = block[0] == mark && memcmp(block, block + 1, BLOCK_BYTES - 1) == 0;
    return sw_replay_free(replay, block) && intact;
}

/* A chain, whose last block is held through the next step. */
static int run_step(sw_replay *replay, uint32_t flags, char mark, char **output) {
    sw_replay_step *step;
    if (sw_replay_begin(replay, &(sw_step_options){sizeof(sw_step_options), flags}, &step, NULL) != SW_OK) {
        return 1;
    }
    int faults = 0;
    char *previous = NULL;
    for (int i = 0; i < BLOCKS; i++) {
        char *block = memset(sw_replay_allocate(replay, step, BLOCK_BYTES), mark, BLOCK_BYTES);
        faults += previous != NULL && !release(replay, previous, mark);
        previous = block;
    }
    faults += sw_replay_end(step, NULL) != SW_OK;
    faults += *output != NULL && !release(replay, *output, mark);
    *output = previous;
    return faults;
}

static void *work(void *argument) {
    worker *self = argument;
    char *output = NULL;
    for (int i = 0; self->stop != NULL ? !*self->stop || i == 0 : i < 60; i++) {
        self->faults += run_step(self->replay, self->records && i % 9 == 0 ? SW_STEP_RECORD : 0, self->mark, &output);
        (void)sched_yield();
    }
    self->faults += output == NULL || !release(self->replay, output, self->mark);
    return NULL;
}

static sw_replay *start(worker *workers, uint32_t flags, atomic_bool *stop) {
    sw_replay *replay;
    CHECK_OK(sw_replay_create(&(sw_replay_options){sizeof(sw_replay_options), flags}, &replay, &test_error));
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (worker){.replay = replay, .stop = stop, .mark = (char)(i + 1), .records = i == 0};
        CHECK_EQ(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    return replay;
}

static void join(worker *workers) {
    for (int i = 0; i < THREADS; i++) {
        CHECK_EQ(pthread_join(workers[i].thread, NULL), 0);
        CHECK_EQ(workers[i].faults, 0);
    }
}

TEST(concurrent_steps_have_a_slot_each_or_take_turns_in_a_strict_one) {
    for (uint32_t flags = 0; flags <= SW_REPLAY_STRICT; flags++) {
        worker workers[THREADS];
        sw_replay *replay = start(workers, flags, NULL);
        join(workers);
        sw_replay_stats stats = sw_replay_get_stats(replay);
        CHECK(stats.hits > 200 * BLOCKS && stats.moved + stats.misses == 0);
        CHECK(stats.slot_count <= (flags != 0 ? 1 : THREADS));
        sw_replay_destroy(replay);
    }
}

TEST(many_small_outputs_of_a_large_recording_do_not_stop_fork) {
    enum { KEPT = 2000, RECORDED_BYTES = 100 << 20 };
    static char *outputs[KEPT];
    sw_replay *replay;
    CHECK_OK(sw_replay_create(NULL, &replay, &test_error));
    for (int i = 0; i < KEPT; i++) {
        sw_replay_step *step;
        CHECK_OK(sw_replay_begin(replay, NULL, &step, &test_error));
        CHECK((outputs[i] = sw_replay_allocate(replay, step, i == 0 ? RECORDED_BYTES : 1)) != NULL);
        *outputs[i] = 1;
        CHECK_OK(sw_replay_end(step, &test_error));
    }
    pid_t child = fork();
    if (child == 0) {
        _exit(0);
    }
    CHECK(child > 0 && waitpid(child, NULL, 0) == child);
    sw_replay_destroy(replay);
    for (int i = 0; i < KEPT; i++) {
        CHECK(sw_replay_free(replay, outputs[i]));
    }
}

TEST(a_child_of_fork_runs_although_the_parents_threads_were_in_the_slot) {
    worker workers[THREADS];
    atomic_bool stop = false;
    sw_replay *replay = start(workers, SW_REPLAY_STRICT, &stop);
    char *output = NULL;
    CHECK_EQ(run_step(replay, 0, 9, &output), 0);
    int failed_children = 0;
    for (int i = 0; i < 10; i++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(60);
            _exit(run_step(replay, 0, 9, &output) + run_step(replay, 0, 9, &output));
        }
        int status = 1;
        failed_children += waitpid(child, &status, 0) != child || status != 0;
    }
    stop = true;
    join(workers);
    CHECK_EQ(failed_children, 0);
    CHECK(release(replay, output, 9));
    sw_replay_destroy(replay);
}
