/* What a failed device call leaves of a slot, operation by operation. rig_close checks for leaks. */
#include "tests/conformance/rig.h"

static uint64_t faults_before;

static void arm(test_rig *rig, uint64_t nth, bool keep_failing) {
    faults_before = sw_device_get_counters(rig->device).injected_faults;
    sw_device_inject_fault(rig->device, nth, keep_failing);
}

/* Whether the fault struck, in which case the call must have reported it. */
static bool struck(test_rig *rig, sw_status status) {
    sw_device_inject_fault(rig->device, 0, false);
    bool did = sw_device_get_counters(rig->device).injected_faults > faults_before;
    CHECK_EQ(status, did ? SW_DEVICE_ERROR : SW_OK);
    CHECK_CONTAINS(test_error.message, did ? "injected fault" : "");
    return did;
}

TEST(a_failed_prepare_is_undone_and_may_be_retried) {
    test_rig *rig = rig_open_device();
    sw_device_counters before = sw_device_get_counters(rig->device);
    uint64_t nth = 1;
    for (;; nth++) {
        arm(rig, nth, false);
        if (!struck(rig, sw_slot_prepare(rig->device, &rig->layout, NULL, &rig->slot, &test_error))) {
            break;
        }
        sw_device_counters after = sw_device_get_counters(rig->device);
        CHECK(rig->slot == NULL);
        CHECK_EQ(after.live_allocations, before.live_allocations);
        CHECK_EQ(after.live_streams, before.live_streams);
        CHECK_EQ(after.live_events, before.live_events);
    }
    CHECK(nth > 9);
    rig_close(rig);
}

TEST(a_failed_registration_or_unregistration_changes_nothing) {
    test_rig *rig = rig_open();
    sw_callable callable = {.id = -1};
    for (uint64_t nth = 1;
         arm(rig, nth, true), struck(rig, sw_slot_register(rig->slot, rig->plan, &callable, &test_error)); nth++) {
        CHECK_EQ(callable.id, -1);
    }
    CHECK_EQ(callable.id, 1);
    for (uint64_t nth = 1; arm(rig, nth, true), struck(rig, sw_slot_unregister(rig->slot, rig->callable, &test_error));
         nth++) {
        CHECK(rig_relays(rig, NULL));
    }
    CHECK_REFUSED(rig_launch(rig), SW_STALE, "stale");
    rig_close(rig);
}

/* The first two calls only ask whether the streams are capturing. */
enum { CALLS_BEFORE_QUEUEING = 2 };

/* A kernel that called the device would take faults that are meant for the launch. */
static sw_status do_nothing(void *context, const sw_kernel_call *call, sw_error *error) {
    (void)context, (void)call, (void)error;
    return SW_OK;
}

static bool fail_launch(uint64_t nth, bool keep_failing, bool captured) {
    test_rig *rig = rig_open();
    sw_capture earlier = rig_capture(rig, rig->callable, &rig->args);
    sw_callable idle;
    CHECK_OK(sw_slot_register_callback(rig->slot, rig->plan, do_nothing, NULL, &idle, &test_error));
    CHECK_OK(captured ? sw_capture_begin(rig->caller, SW_CAPTURE_GLOBAL, &test_error) : SW_OK);
    arm(rig, nth, keep_failing);
    bool failed = struck(rig, sw_slot_launch(rig->slot, idle, &rig->args, rig->caller, &test_error));
    sw_capture capture = {0};
    if (captured && sw_capture_end(rig->caller, &capture, &test_error) != SW_OK) {
        CHECK(failed);
    }
    sw_capture_destroy(capture);
    bool poisoned = failed && nth > CALLS_BEFORE_QUEUEING;
    CHECK_EQ(rig_status(rig).poisoned, poisoned);
    if (poisoned) {
        CHECK_REFUSED(rig_launch(rig), SW_INVALID_STATE, "injected fault");
        CHECK_REFUSED(sw_slot_register(rig->slot, rig->plan, &rig->callable, &test_error), SW_INVALID_STATE,
                      "poisoned");
        /* Whatever was queued of the failed launch must not keep the slot from an earlier capture. */
        CHECK_OK(sw_capture_replay(earlier, rig->caller, &test_error));
    } else {
        CHECK(rig_relays(rig, NULL));
    }
    sw_capture_destroy(earlier);
    rig_close(rig);
    return failed;
}

TEST(a_failed_enqueue_poisons_the_slot_which_still_closes) {
    for (int variant = 0; variant < 4; variant++) {
        uint64_t nth = 1;
        while (fail_launch(nth, variant & 1, variant & 2)) {
            nth++;
        }
        CHECK(nth > CALLS_BEFORE_QUEUEING + 10);
    }
}

TEST(a_failed_close_may_be_retried) {
    for (uint64_t nth = 1;; nth++) {
        test_rig *rig = rig_open();
        CHECK(rig_relays(rig, NULL));
        arm(rig, nth, nth % 2);
        if (!struck(rig, sw_slot_close(rig->slot, &test_error))) {
            CHECK(nth > 4);
            rig->slot = NULL;
            rig_close(rig);
            return;
        }
        CHECK_REFUSED(rig_launch(rig), SW_INVALID_STATE, "close it again");
        rig_close(rig);
    }
}

TEST(a_slot_that_cannot_close_is_abandoned_but_not_under_a_capture) {
    test_rig *rig = rig_open();
    sw_capture capture = rig_capture(rig, rig->callable, &rig->args);
    CHECK_REFUSED(sw_slot_abandon(rig->slot, &test_error), SW_BUSY, "a capture of graph \"relay\"");
    CHECK(rig_relays(rig, &capture));
    sw_capture_destroy(capture);
    CHECK_OK(rig_launch(rig));
    arm(rig, 1, true);
    CHECK_REFUSED(sw_slot_close(rig->slot, &test_error), SW_DEVICE_ERROR, "injected fault");
    CHECK_OK(sw_slot_abandon(rig->slot, &test_error));
    sw_device_inject_fault(rig->device, 0, false);
    rig->slot = NULL;
    rig->may_keep_blocks = true;
    rig_close(rig);
    CHECK_OK(sw_slot_abandon(NULL, &test_error));
}
