/* Who is told of a kernel's failure. */
#include <pthread.h>
#include <semaphore.h>

#include "slotwise/sim.h"
#include "slotwise/slot.h"
#include "tests/support/allocator.h"
#include "tests/support/check.h"
#include "tests/support/plans.h"

enum { STREAMS = 8 };

static test_allocator host;
static sw_device *device;
static sw_slot *slot;
static sw_callable callable;
static sw_stream streams[STREAMS];

static int give(int32_t result) {
    return result;
}

static void open_slot(void) {
    test_allocator_init(&host);
    sw_plan *plan = test_plan("graph g; scalar result i32; t kernel give scalar result");
    sw_layout layout = test_layout(&plan, 1);
    CHECK_OK(
        sw_sim_create(&(sw_sim_options){sizeof(sw_sim_options), .allocator = &host.allocator}, &device, &test_error));
    CHECK_OK(sw_sim_add_kernel(device, "give", (sw_sim_function *)give, "int(i32)", &test_error));
    CHECK_OK(sw_slot_prepare(device, &layout, NULL, &slot, &test_error));
    CHECK_OK(sw_slot_register(slot, plan, &callable, &test_error));
    for (int i = 0; i < STREAMS; i++) {
        CHECK_OK(sw_stream_create(device, SW_STREAM_CALLER, &streams[i], &test_error));
    }
    sw_plan_release(plan);
}

static void close_slot(void) {
    CHECK_OK(sw_slot_close(slot, &test_error));
    for (int i = 0; i < STREAMS; i++) {
        sw_stream_destroy(streams[i]);
    }
    sw_device_release(device);
    CHECK_EQ(host.live, 0);
}

static sw_status launch(int stream, int32_t result) {
    sw_launch_args args = {sizeof args, .scalars = &(sw_scalar_value){"result", {.i32 = result}}, .scalar_count = 1};
    return sw_slot_launch(slot, callable, &args, streams[stream], NULL);
}

static sw_status run(int stream, int32_t result) {
    sw_status status = launch(stream, result);
    return status == SW_OK ? sw_stream_synchronize(streams[stream], NULL) : status;
}

/* A thread that takes one step at a time, while the test's own waits. */
typedef enum step { RUN_WELL, RUN_BADLY, REPLAY, WAIT, CHECK_SLOT, CHECK_THREAD, CHECK_STREAM, END } step;

typedef struct actor {
    pthread_t thread;
    sem_t asked;
    sem_t answered;
    int stream;
    step next;
    sw_capture capture;
    sw_status status;
} actor;

static sw_status take_step(const actor *self) {
    sw_stream stream = streams[self->stream];
    switch (self->next) {
    case RUN_WELL:
    case RUN_BADLY:
        return run(self->stream, self->next == RUN_BADLY ? 100 + self->stream : 0);
    case REPLAY:
        return sw_capture_replay(self->capture, stream, &test_error);
    case WAIT:
        return sw_stream_synchronize(stream, &test_error);
    case CHECK_SLOT:
        return sw_slot_check(slot, &test_error);
    case CHECK_THREAD:
        return sw_slot_check_thread(slot, &test_error);
    default:
        return sw_slot_check_stream(slot, stream, &test_error);
    }
}

static void *act(void *argument) {
    actor *self = argument;
    while (sem_wait(&self->asked) == 0 && self->next != END) {
        self->status = take_step(self);
        sem_post(&self->answered);
    }
    return NULL;
}

static void start(actor *self, int stream) {
    *self = (actor){.stream = stream};
    CHECK(sem_init(&self->asked, 0, 0) == 0 && sem_init(&self->answered, 0, 0) == 0);
    CHECK_EQ(pthread_create(&self->thread, NULL, act, self), 0);
}

static sw_status ask(actor *self, step next) {
    self->next = next;
    sem_post(&self->asked);
    CHECK_EQ(next == END ? pthread_join(self->thread, NULL) : sem_wait(&self->answered), 0);
    return next == END ? SW_OK : self->status;
}

static actor a;
static actor b;

static void open_with_actors(int stream_of_a, int stream_of_b) {
    open_slot();
    start(&a, stream_of_a);
    start(&b, stream_of_b);
}

static void close_with_actors(void) {
    CHECK_OK(ask(&a, END));
    CHECK_OK(ask(&b, END));
    close_slot();
}

#define CHECK_FAILED(call, part) CHECK_REFUSED(call, SW_DEVICE_ERROR, part)
#define OWN(result) "graph \"g\": task \"t\" failed in kernel \"give\": it returned " #result

TEST(another_threads_check_does_not_take_a_failure_away) {
    open_with_actors(0, 1);
    CHECK_OK(ask(&a, RUN_BADLY));
    CHECK_OK(ask(&b, RUN_WELL));
    CHECK_OK(ask(&b, CHECK_THREAD));
    CHECK_OK(ask(&b, CHECK_STREAM));
    CHECK_FAILED(ask(&b, CHECK_SLOT), OWN(100) " (another thread queued it)");
    CHECK_OK(ask(&b, CHECK_SLOT));
    CHECK_FAILED(ask(&a, CHECK_SLOT), "");
    CHECK_TEXT(test_error.message, OWN(100));
    CHECK_OK(ask(&a, CHECK_SLOT));
    for (step narrower = CHECK_THREAD; narrower <= CHECK_STREAM; narrower++) {
        CHECK_FAILED(ask(&a, narrower), OWN(100));
        CHECK_OK(ask(&a, narrower));
    }
    close_with_actors();
}

TEST(each_thread_hears_of_its_own_failures_and_of_none_that_their_owner_has_seen) {
    open_with_actors(0, 1);
    CHECK_OK(ask(&a, RUN_BADLY));
    CHECK_OK(ask(&b, RUN_BADLY));
    CHECK_OK(ask(&a, RUN_BADLY));
    CHECK_OK(ask(&b, RUN_WELL));
    CHECK_FAILED(ask(&b, CHECK_SLOT), OWN(101) "; and 2 more of other callers");
    CHECK_FAILED(ask(&a, CHECK_SLOT), "2 runs failed, the last in " OWN(100));
    CHECK_OK(sw_slot_check(slot, &test_error));
    close_with_actors();
}

TEST(threads_that_share_a_stream_can_tell_their_failures_apart) {
    open_with_actors(0, 0);
    CHECK_OK(ask(&a, RUN_BADLY));
    CHECK_OK(ask(&b, RUN_WELL));
    CHECK_OK(ask(&b, CHECK_THREAD));
    CHECK_FAILED(ask(&b, CHECK_STREAM), "another thread queued it on this stream");
    CHECK_FAILED(ask(&a, CHECK_STREAM), OWN(100));
    close_with_actors();
}

TEST(one_thread_can_tell_its_streams_apart) {
    open_slot();
    CHECK_OK(run(0, 1));
    CHECK_OK(run(1, 0));
    CHECK_OK(run(2, 3));
    CHECK_FAILED(sw_slot_check(slot, &test_error), "2 runs failed");
    CHECK_FAILED(sw_slot_check_stream(slot, streams[0], &test_error), OWN(1));
    CHECK_OK(sw_slot_check_stream(slot, streams[1], &test_error));
    sw_stream_destroy(streams[2]);
    CHECK_OK(sw_stream_create(device, SW_STREAM_CALLER, &streams[2], &test_error));
    CHECK_OK(sw_slot_check_stream(slot, streams[2], &test_error));
    CHECK_REFUSED(sw_slot_check_stream(slot, (sw_stream){0}, &test_error), SW_INVALID_ARGUMENT, "NULL");
    close_slot();
}

TEST(a_thread_that_waits_for_anothers_launch_is_told_even_after_that_one) {
    open_with_actors(0, 1);
    CHECK_OK(launch(0, 7));
    CHECK_OK(ask(&a, WAIT));
    CHECK_OK(run(2, 0));
    CHECK_FAILED(sw_slot_check(slot, &test_error), OWN(7));
    CHECK_OK(ask(&b, CHECK_SLOT));
    CHECK_FAILED(ask(&a, CHECK_SLOT), OWN(7));
    CHECK_OK(ask(&a, CHECK_SLOT));
    close_with_actors();
}

TEST(every_thread_that_was_waiting_is_told_but_not_one_that_comes_later) {
    open_with_actors(0, 0);
    CHECK_OK(launch(0, 7));
    CHECK_OK(ask(&a, WAIT));
    CHECK_OK(ask(&b, WAIT));
    CHECK_FAILED(ask(&a, CHECK_SLOT), OWN(7));
    CHECK_FAILED(ask(&b, CHECK_SLOT), OWN(7));
    CHECK_OK(ask(&a, CHECK_SLOT));
    CHECK_OK(ask(&b, END));
    start(&b, 0);
    CHECK_OK(ask(&b, WAIT));
    CHECK_OK(ask(&b, CHECK_SLOT));
    close_with_actors();
}

TEST(a_failed_replay_belongs_to_whoever_replayed_it) {
    open_with_actors(1, 2);
    CHECK_OK(sw_capture_begin(streams[0], SW_CAPTURE_GLOBAL, &test_error));
    CHECK_OK(launch(0, 7));
    CHECK_OK(sw_capture_end(streams[0], &a.capture, &test_error));
    CHECK_OK(ask(&a, REPLAY));
    CHECK_OK(sw_slot_unregister(slot, callable, &test_error));
    sw_capture_destroy(a.capture);
    CHECK_OK(sw_slot_check_thread(slot, &test_error));
    CHECK_OK(sw_slot_check_stream(slot, streams[0], &test_error));
    CHECK_FAILED(ask(&b, CHECK_SLOT), "another thread");
    CHECK_FAILED(ask(&a, CHECK_THREAD), OWN(7));
    close_with_actors();
}

TEST(a_failure_outlasts_any_number_of_later_ones) {
    open_slot();
    CHECK_OK(run(0, 7));
    for (int i = 0; i < 300; i++) {
        start(&a, 1);
        CHECK_OK(ask(&a, RUN_BADLY));
        CHECK_FAILED(ask(&a, CHECK_THREAD), OWN(101));
        CHECK_OK(ask(&a, END));
    }
    CHECK_FAILED(sw_slot_check(slot, &test_error), "");
    CHECK_TEXT(test_error.message, OWN(7));
    close_slot();
}

TEST(once_too_many_threads_have_unchecked_failures_every_check_reports_the_next) {
    enum { MOST_ACCOUNTS = 256 };
    open_with_actors(0, 1);
    CHECK_OK(ask(&b, RUN_WELL));
    for (int i = 0; i < MOST_ACCOUNTS; i++) {
        CHECK_OK(ask(&a, RUN_BADLY));
        CHECK_OK(ask(&a, END));
        start(&a, 0);
    }
    CHECK_OK(ask(&b, CHECK_THREAD));
    size_t calls = host.calls;
    CHECK_OK(ask(&a, RUN_BADLY));
    CHECK_EQ(host.calls, calls);
    CHECK_FAILED(ask(&b, CHECK_THREAD), OWN(100) " (it is not known");
    CHECK_FAILED(ask(&a, CHECK_THREAD), OWN(100));
    CHECK_OK(ask(&a, CHECK_THREAD));
    /* The wording depends on whether a stream of an earlier test lay at this one's address. */
    CHECK_FAILED(sw_slot_check(slot, &test_error), "256 ");
    close_with_actors();
}

TEST(closing_a_poisoned_slot_reports_earlier_failures_but_not_that_launchs) {
    enum { LAST_CALL_OF_A_LAUNCH = 12 };
    for (int earlier = 0; earlier < 2; earlier++) {
        open_slot();
        CHECK_OK(run(0, earlier));
        sw_device_inject_fault(device, LAST_CALL_OF_A_LAUNCH, false);
        CHECK_EQ(launch(0, 7), SW_DEVICE_ERROR);
        CHECK_REFUSED(sw_slot_close(slot, &test_error), earlier ? SW_DEVICE_ERROR : SW_OK, earlier ? "1 failed" : "");
        slot = earlier ? slot : NULL;
        close_slot();
    }
}

TEST(closing_reports_a_failure_that_no_check_has_and_gives_back_the_device_first) {
    open_slot();
    sw_slot_status status;
    CHECK_OK(run(0, 7));
    CHECK_OK(launch(1, 8));
    CHECK_OK(sw_slot_get_status(slot, &status, &test_error));
    CHECK_FAILED(sw_slot_close(slot, &test_error),
                 "2 failed and 0 refused runs; close the slot again to free it: " OWN(8));
    CHECK_EQ(sw_device_get_counters(device).live_allocations, 0);
    CHECK_EQ(sw_device_get_counters(device).live_streams, STREAMS);
    close_slot();
}

/* Counts the runs of which a check said the wrong thing. */
static void *run_and_check(void *argument) {
    int *lane = argument;
    int stream = *lane;
    int wrong = 0;
    for (int i = 0; i < 300; i++) {
        bool fails = (i + stream) % 3 == 0;
        wrong += run(stream, fails) != SW_OK;
        wrong += sw_slot_check(slot, NULL) == SW_OK && fails;
        wrong += (sw_slot_check_thread(slot, NULL) != SW_OK) != fails;
        wrong += (sw_slot_check_stream(slot, streams[stream], NULL) != SW_OK) != fails;
    }
    *lane = wrong;
    return NULL;
}

TEST(threads_that_run_and_check_at_once_are_each_told_the_truth) {
    open_slot();
    pthread_t threads[STREAMS];
    int lanes[STREAMS];
    for (int i = 0; i < STREAMS; i++) {
        lanes[i] = i;
        CHECK_EQ(pthread_create(&threads[i], NULL, run_and_check, &lanes[i]), 0);
    }
    int wrong = 0;
    for (int i = 0; i < STREAMS; i++) {
        pthread_join(threads[i], NULL);
        wrong += lanes[i];
    }
    CHECK_EQ(wrong, 0);
    close_slot();
}
