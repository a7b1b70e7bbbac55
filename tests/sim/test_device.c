/* Memory, and the rules of capture that the conformance suite does not ask of every device. */
#include <pthread.h>
#include <unistd.h>

#include "slotwise/sim.h"
#include "slotwise/slot.h"
#include "tests/support/check.h"
#include "tests/support/plans.h"

static sw_device *device;
static sw_stream streams[2];
static sw_event event;

static void open_sim(uint64_t memory_bytes) {
    CHECK_OK(
        sw_sim_create(&(sw_sim_options){sizeof(sw_sim_options), .memory_bytes = memory_bytes}, &device, &test_error));
    CHECK_OK(sw_stream_create(device, SW_STREAM_CALLER, &streams[0], &test_error));
    CHECK_OK(sw_stream_create(device, SW_STREAM_CALLER, &streams[1], &test_error));
    CHECK_OK(sw_event_create(device, &event, &test_error));
}

static void close_sim(void) {
    sw_event_destroy(event);
    sw_stream_destroy(streams[0]);
    sw_stream_destroy(streams[1]);
    sw_device_release(device);
}

/* A system call answers EFAULT where the program itself would crash. */
static bool is_readable(const char *address) {
    int ends[2];
    CHECK(pipe(ends) == 0);
    bool readable = write(ends[1], address, 1) == 1;
    close(ends[0]);
    close(ends[1]);
    return readable;
}

TEST(an_allocation_lies_between_guards) {
    open_sim(0);
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    void *exact;
    CHECK_OK(sw_device_allocate(device, page, 1, 0, &exact, &test_error));
    const char *bytes = exact;
    CHECK(!is_readable(bytes - 1) && is_readable(bytes) && is_readable(bytes + page - 1) && !is_readable(bytes + page));
    for (int offset = -1; offset <= 100; offset += 101) {
        void *padded;
        void *blamed = NULL;
        CHECK_OK(sw_device_allocate(device, 100, 256, 0, &padded, &test_error));
        CHECK_EQ((uintptr_t)padded % 256, 0);
        ((char *)padded)[0] = ((char *)padded)[99] = 1;
        CHECK_OK(sw_sim_check_guards(device, NULL, &test_error));
        ((char *)padded)[offset] = 1;
        CHECK_REFUSED(sw_sim_check_guards(device, &blamed, &test_error), SW_DEVICE_ERROR,
                      offset < 0 ? "offset -1 " : "offset 100 ");
        CHECK(blamed == padded);
        CHECK_OK(sw_device_free(device, padded, &test_error));
        CHECK_REFUSED(sw_device_free(device, padded, &test_error), SW_INVALID_ARGUMENT, "no allocation");
    }
    close_sim();
}

TEST(a_slot_beyond_the_memory_is_refused_but_sparse_memory_is_not_counted) {
    sw_plan *plan = test_plan("t scratch 4096");
    sw_layout layout = test_layout(&plan, 1);
    for (uint64_t short_by = 0; short_by < 2; short_by++) {
        open_sim(layout.total_bytes - short_by);
        sw_slot *slot = NULL;
        void *sparse;
        CHECK_OK(sw_device_allocate(device, 1ULL << 33, 1, SW_MEMORY_SPARSE, &sparse, &test_error));
        CHECK_REFUSED(sw_device_allocate(device, UINT64_MAX, 1, SW_MEMORY_SPARSE, &sparse, &test_error),
                      SW_OUT_OF_MEMORY, "cannot map");
        CHECK_REFUSED(sw_slot_prepare(device, &layout, NULL, &slot, &test_error), short_by ? SW_OUT_OF_MEMORY : SW_OK,
                      short_by ? "too large for the host" : "");
        CHECK_OK(sw_slot_close(slot, &test_error));
        CHECK_EQ(sw_device_get_counters(device).live_allocations, 1);
        close_sim();
    }
    sw_plan_release(plan);
}

static sw_status end_capture(int stream) {
    sw_capture capture = {0};
    sw_status status = sw_capture_end(streams[stream], &capture, &test_error);
    sw_capture_destroy(capture);
    return status;
}

static void *allocate(void *out_status) {
    void *address;
    *(sw_status *)out_status = sw_device_allocate(device, 1, 1, 0, &address, NULL);
    return NULL;
}

static void *end_first(void *out_status) {
    *(sw_status *)out_status = end_capture(0);
    return NULL;
}

static sw_status on_another_thread(void *(*function)(void *)) {
    pthread_t thread;
    sw_status status = SW_OK;
    CHECK(pthread_create(&thread, NULL, function, &status) == 0 && pthread_join(thread, NULL) == 0);
    return status;
}

TEST(the_mode_says_which_threads_may_allocate_and_end) {
    open_sim(0);
    for (int mode = SW_CAPTURE_GLOBAL; mode <= SW_CAPTURE_RELAXED; mode++) {
        sw_status for_others = mode == SW_CAPTURE_GLOBAL ? SW_INVALID_STATE : SW_OK;
        sw_status for_own = mode == SW_CAPTURE_RELAXED ? SW_OK : SW_INVALID_STATE;
        CHECK_OK(sw_capture_begin(streams[0], (sw_capture_mode)mode, &test_error));
        CHECK_EQ(on_another_thread(allocate), for_others);
        CHECK_EQ(end_capture(0), for_others);

        sw_status status;
        CHECK_OK(sw_capture_begin(streams[0], (sw_capture_mode)mode, &test_error));
        allocate(&status);
        CHECK_EQ(status, for_own);
        CHECK_EQ(end_capture(0), for_own);

        CHECK_OK(sw_capture_begin(streams[0], (sw_capture_mode)mode, &test_error));
        CHECK_EQ(on_another_thread(end_first), for_own);
        CHECK_EQ(end_capture(0), SW_INVALID_STATE);
    }
    close_sim();
}

static void fork_second(void) {
    CHECK_OK(sw_capture_begin(streams[0], SW_CAPTURE_GLOBAL, &test_error));
    CHECK_OK(sw_event_record(event, streams[0], &test_error));
    CHECK_OK(sw_stream_wait(streams[1], event, &test_error));
    CHECK_OK(sw_event_record(event, streams[1], &test_error));
    CHECK_OK(sw_stream_wait(streams[0], event, &test_error));
}

TEST(a_joined_stream_stays_in_the_capture_until_it_ends) {
    open_sim(0);
    char bytes[2];
    fork_second();
    CHECK_REFUSED(sw_capture_begin(streams[1], SW_CAPTURE_GLOBAL, &test_error), SW_INVALID_STATE, "already capturing");
    CHECK_OK(end_capture(0));
    CHECK_REFUSED(sw_stream_wait(streams[0], event, &test_error), SW_INVALID_STATE, "has ended");
    fork_second();
    CHECK_OK(sw_stream_copy(streams[1], bytes, bytes + 1, 1, &test_error));
    CHECK_REFUSED(end_capture(0), SW_INVALID_STATE, "unjoined");
    fork_second();
    CHECK_REFUSED(end_capture(1), SW_INVALID_STATE, "did not begin it");
    CHECK_REFUSED(sw_stream_copy(streams[0], bytes, bytes + 1, 1, &test_error), SW_INVALID_STATE, "invalidated");
    CHECK_REFUSED(end_capture(0), SW_INVALID_STATE, "invalidated");
    CHECK_REFUSED(end_capture(0), SW_INVALID_STATE, "not capturing");
    /* Destroying the streams ends a capture that is still open. */
    fork_second();
    close_sim();
}

TEST(captures_do_not_mix) {
    open_sim(0);
    sw_capture capture;
    bool complete;
    CHECK_OK(sw_capture_begin(streams[0], SW_CAPTURE_GLOBAL, &test_error));
    CHECK_REFUSED(sw_event_query(event, &complete, &test_error), SW_INVALID_STATE, "query an event");
    CHECK_REFUSED(end_capture(0), SW_INVALID_STATE, "query an event");
    CHECK_OK(sw_capture_begin(streams[0], SW_CAPTURE_GLOBAL, &test_error));
    CHECK_OK(sw_stream_wait(streams[0], event, &test_error));
    CHECK_OK(sw_capture_begin(streams[1], SW_CAPTURE_GLOBAL, &test_error));
    CHECK_OK(sw_event_record(event, streams[0], &test_error));
    CHECK_REFUSED(sw_stream_wait(streams[1], event, &test_error), SW_INVALID_STATE, "another capture");
    CHECK_EQ(end_capture(1), SW_INVALID_STATE);
    CHECK_OK(sw_capture_end(streams[0], &capture, &test_error));
    CHECK_OK(sw_capture_begin(streams[0], SW_CAPTURE_GLOBAL, &test_error));
    CHECK_REFUSED(sw_capture_replay(capture, streams[0], &test_error), SW_INVALID_STATE, "replay");
    CHECK_EQ(end_capture(0), SW_INVALID_STATE);
    CHECK_OK(sw_capture_replay(capture, streams[0], &test_error));
    sw_capture_destroy(capture);
    close_sim();
}
