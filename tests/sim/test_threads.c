/* The simulator's threads, as their host sees them. */
#include <dirent.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "slotwise/sim.h"
#include "slotwise/slot.h"
#include "tests/support/check.h"
#include "tests/support/plans.h"

enum { WORKERS = 3, PATIENCE_MS = 20000 };

static sw_device *device;
static sw_stream caller;
static sw_plan *plan;
static sw_layout layout;

static void open_sim(void) {
    plan = test_plan("a; b; c");
    layout = test_layout(&plan, 1);
    CHECK_OK(sw_sim_create(&(sw_sim_options){sizeof(sw_sim_options), WORKERS}, &device, &test_error));
    CHECK_OK(sw_stream_create(device, SW_STREAM_CALLER, &caller, &test_error));
}

static void close_sim(void) {
    sw_stream_destroy(caller);
    sw_device_release(device);
    sw_plan_release(plan);
}

static atomic_int rightly_masked;

static void note_mask(void *context) {
    (void)context;
    sigset_t mask;
    pthread_sigmask(SIG_SETMASK, NULL, &mask);
    rightly_masked += sigismember(&mask, SIGINT) && sigismember(&mask, SIGTERM) && sigismember(&mask, SIGCHLD) &&
                      sigismember(&mask, SIGRTMAX) && !sigismember(&mask, SIGSEGV) && !sigismember(&mask, SIGBUS) &&
                      !sigismember(&mask, SIGFPE) && !sigismember(&mask, SIGILL);
}

/* The barrier puts each task on a worker of its own. */
static sw_status note_worker_mask(void *barrier, const sw_kernel_call *call, sw_error *error) {
    (void)call, (void)error;
    pthread_barrier_wait(barrier);
    note_mask(NULL);
    return SW_OK;
}

TEST(streams_and_workers_block_every_signal_but_their_own_faults) {
    open_sim();
    pthread_barrier_t barrier;
    sw_slot *slot;
    sw_callable callable;
    pthread_barrier_init(&barrier, NULL, WORKERS);
    CHECK_OK(sw_slot_prepare(device, &layout, NULL, &slot, &test_error));
    CHECK_OK(sw_slot_register_callback(slot, plan, note_worker_mask, &barrier, &callable, &test_error));
    CHECK_OK(sw_slot_launch(slot, callable, NULL, caller, &test_error));
    CHECK_OK(sw_sim_enqueue(caller, note_mask, NULL, &test_error));
    CHECK_OK(sw_stream_synchronize(caller, &test_error));
    note_mask(NULL); /* the host's own thread is as it was */
    CHECK_EQ(rightly_masked, WORKERS + 1);
    CHECK_OK(sw_slot_close(slot, &test_error));
    pthread_barrier_destroy(&barrier);
    close_sim();
}

static int count_threads(void) {
    DIR *folder = opendir("/proc/self/task");
    CHECK(folder != NULL);
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        count += entry->d_name[0] != '.';
    }
    closedir(folder);
    return count;
}

/* A thread is still listed for a moment after it has been joined. */
static bool falls_to(int count) {
    for (int waited = 0; waited < PATIENCE_MS && count_threads() > count; waited++) {
        usleep(1000);
    }
    return count_threads() <= count;
}

static void wait_at(void *gate) {
    while (sem_wait(gate) != 0) {
    }
}

TEST(closed_slots_and_destroyed_streams_give_their_threads_back) {
    enum { SLOTS = 10 };
    open_sim();
    int before = count_threads();
    sw_slot *slots[SLOTS];
    for (int i = 0; i < SLOTS; i++) {
        CHECK_OK(sw_slot_prepare(device, &layout, NULL, &slots[i], &test_error));
    }
    CHECK(count_threads() > before + SLOTS);
    for (int i = 0; i < SLOTS; i++) {
        CHECK_OK(sw_slot_close(slots[i], &test_error));
    }
    CHECK(falls_to(before));

    sem_t gate;
    sw_stream busy;
    int copied = 0;
    sw_event done;
    sem_init(&gate, 0, 0);
    CHECK_OK(sw_stream_create(device, SW_STREAM_CALLER, &busy, &test_error));
    CHECK_OK(sw_event_create(device, &done, &test_error));
    CHECK_OK(sw_sim_enqueue(busy, wait_at, &gate, &test_error));
    CHECK_OK(sw_stream_copy(busy, &copied, &before, sizeof copied, &test_error));
    CHECK_OK(sw_event_record(done, busy, &test_error));
    sw_stream_destroy(busy);
    sem_post(&gate);
    CHECK_OK(sw_stream_wait(caller, done, &test_error));
    CHECK_OK(sw_stream_synchronize(caller, &test_error));
    CHECK_EQ(copied, before);
    CHECK(falls_to(before));
    sw_event_destroy(done);
    close_sim();
}

static void nothing(void) {
}

TEST(unregistering_does_not_wait_for_the_replays_of_other_callables) {
    open_sim();
    sw_slot *slot;
    sw_callable callables[2];
    sw_capture captures[2];
    sem_t gate;
    sem_init(&gate, 0, 0);
    CHECK_OK(sw_sim_add_kernel(device, "kernel", nothing, "void()", &test_error));
    CHECK_OK(sw_slot_prepare(device, &layout, NULL, &slot, &test_error));
    for (int i = 0; i < 2; i++) {
        CHECK_OK(sw_slot_register(slot, plan, &callables[i], &test_error));
        CHECK_OK(sw_capture_begin(caller, SW_CAPTURE_GLOBAL, &test_error));
        CHECK_OK(sw_slot_launch(slot, callables[i], NULL, caller, &test_error));
        CHECK_OK(sw_capture_end(caller, &captures[i], &test_error));
    }
    CHECK_OK(sw_capture_replay(captures[0], caller, &test_error));
    CHECK_OK(sw_sim_enqueue(caller, wait_at, &gate, &test_error));
    CHECK_OK(sw_capture_replay(captures[1], caller, &test_error));
    CHECK_OK(sw_slot_unregister(slot, callables[0], &test_error));
    sem_post(&gate);
    CHECK_OK(sw_stream_synchronize(caller, &test_error));
    CHECK_OK(sw_slot_check(slot, &test_error));
    sw_capture_destroy(captures[0]);
    sw_capture_destroy(captures[1]);
    CHECK_OK(sw_slot_close(slot, &test_error));
    close_sim();
}

/* ThreadSanitizer allows no thread in the child of a process that has several. */
#ifndef __SANITIZE_THREAD__
static bool makes_its_own(void) {
    sw_device *own;
    return sw_sim_enqueue(caller, note_mask, NULL, NULL) == SW_INVALID_STATE &&
           sw_sim_check_guards(device, NULL, NULL) == SW_INVALID_STATE && sw_sim_create(NULL, &own, NULL) == SW_OK &&
           sw_sim_add_kernel(own, "kernel", nothing, "void()", NULL) == SW_OK &&
           sw_program_run(own, plan, NULL, NULL) == SW_OK;
}

TEST(a_forked_child_can_make_a_simulator_of_its_own) {
    open_sim();
    /* AddressSanitizer's own locks may be held while a thread is starting. */
    CHECK_OK(sw_sim_enqueue(caller, note_mask, NULL, &test_error));
    CHECK_OK(sw_stream_synchronize(caller, &test_error));
    pid_t child = fork();
    if (child == 0) {
        alarm(PATIENCE_MS / 1000);
        _exit(makes_its_own() ? 0 : 1);
    }
    int status = -1;
    CHECK_EQ(waitpid(child, &status, 0), child);
    CHECK_EQ(status, 0);
    close_sim();
}
#endif
