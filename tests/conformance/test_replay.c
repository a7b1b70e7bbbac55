/* Launches in captures. */
#include "tests/conformance/rig.h"

TEST(the_very_first_launch_may_be_captured_in_any_mode) {
    for (int mode = SW_CAPTURE_GLOBAL; mode <= SW_CAPTURE_RELAXED; mode++) {
        test_rig *rig = rig_open();
        sw_capture capture;
        uint64_t allocations = sw_device_get_counters(rig->device).allocations;
        CHECK_OK(sw_capture_begin(rig->caller, (sw_capture_mode)mode, &test_error));
        CHECK_OK(rig_launch(rig));
        CHECK_OK(rig_launch(rig));
        CHECK_OK(sw_capture_end(rig->caller, &capture, &test_error));
        CHECK_EQ(rig_value(rig, rig->tensors[1].address), 0);
        CHECK(rig_relays(rig, &capture));
        CHECK(rig_relays(rig, NULL));
        CHECK(rig_relays(rig, &capture));
        CHECK_EQ(rig_status(rig).admitted, 5);
        CHECK_EQ(sw_device_get_counters(rig->device).allocations, allocations);
        sw_capture_destroy(capture);
        rig_close(rig);
    }
}

TEST(other_calls_work_or_are_refused_and_leave_a_capture_valid) {
    test_rig *rig = rig_open();
    sw_stream other;
    sw_callable spare;
    sw_slot_status status;
    sw_capture capture;
    CHECK_OK(sw_stream_create(rig->device, SW_STREAM_CALLER, &other, &test_error));
    CHECK_OK(sw_capture_begin(rig->caller, SW_CAPTURE_GLOBAL, &test_error));
    CHECK_OK(sw_slot_register(rig->slot, rig->plan, &spare, &test_error));
    CHECK_OK(sw_slot_unregister(rig->slot, spare, &test_error));
    CHECK_OK(rig_launch(rig));
    CHECK_OK(sw_slot_register(rig->slot, rig->plan, &spare, &test_error));
    CHECK_OK(sw_slot_launch(rig->slot, spare, &rig->args, rig->caller, &test_error));
    CHECK_OK(sw_slot_get_status(rig->slot, &status, &test_error));
    CHECK_REFUSED(sw_slot_unregister(rig->slot, spare, &test_error), SW_BUSY, "capture");
    CHECK_REFUSED(sw_slot_launch(rig->slot, spare, &rig->args, other, &test_error), SW_BUSY, "capture");
    CHECK_REFUSED(sw_slot_launch(rig->slot, spare, NULL, rig->caller, &test_error), SW_INVALID_ARGUMENT, "missing");
    CHECK_REFUSED(sw_slot_close(rig->slot, &test_error), SW_BUSY, "capture");
    CHECK_OK(sw_capture_end(rig->caller, &capture, &test_error));
    CHECK(rig_relays(rig, &capture));
    CHECK_EQ(rig_status(rig).admitted, 2);
    CHECK_OK(sw_slot_launch(rig->slot, spare, &rig->args, other, &test_error));
    CHECK_OK(sw_stream_synchronize(other, &test_error));
    sw_stream_destroy(other);
    sw_capture_destroy(capture);
    rig_close(rig);
}

TEST(a_capture_keeps_its_slot_alive) {
    test_rig *rig = rig_open();
    sw_capture capture = rig_capture(rig, rig->callable, &rig->args);
    CHECK_REFUSED(sw_slot_close(rig->slot, &test_error), SW_BUSY, "relay");
    CHECK(rig_relays(rig, &capture));
    CHECK(rig_relays(rig, NULL));
    for (int i = 0; i < 50; i++) {
        CHECK_OK(sw_capture_replay(capture, rig->caller, &test_error));
    }
    sw_capture_destroy(capture);
    CHECK_EQ(rig_status(rig).admitted, 52);
    rig_close(rig);
}

TEST(no_replay_runs_a_stale_callable) {
    test_rig *rig = rig_open();
    sw_capture capture = rig_capture(rig, rig->callable, &rig->args);
    CHECK(rig_relays(rig, &capture));
    if (!rig_skips_refused(rig)) {
        CHECK_REFUSED(sw_slot_unregister(rig->slot, rig->callable, &test_error), SW_BUSY, "capture");
        CHECK(rig_relays(rig, &capture));
    } else {
        CHECK_OK(sw_slot_unregister(rig->slot, rig->callable, &test_error));
        CHECK(!rig_relays(rig, &capture));
        CHECK_OK(sw_slot_register(rig->slot, rig->plan, &rig->callable, &test_error));
        CHECK(!rig_relays(rig, &capture));
        CHECK_EQ(rig_value(rig, rig->tensors[1].address), 0);
        CHECK_EQ(rig_status(rig).refusals[SW_REFUSAL_STALE], 2);
        CHECK_REFUSED(sw_slot_check(rig->slot, &test_error), SW_STALE, "refused 2 launches");
        CHECK_OK(sw_slot_check(rig->slot, &test_error));
        CHECK_REFUSED(sw_slot_close(rig->slot, &test_error), SW_BUSY, "capture");
        CHECK(rig_relays(rig, NULL));
    }
    sw_capture_destroy(capture);
    rig_close(rig);
}

TEST(a_replay_that_is_queued_before_unregistering_runs) {
    enum { ROUNDS = 100, LANES = 2 };
    test_rig *rig = rig_open();
    sw_stream streams[LANES] = {rig->caller};
    CHECK_OK(sw_stream_create(rig->device, SW_STREAM_CALLER, &streams[1], &test_error));
    for (int round = 0; round < ROUNDS; round++) {
        sw_callable callable;
        CHECK_OK(sw_slot_register(rig->slot, rig->plan, &callable, &test_error));
        sw_capture capture = rig_capture(rig, callable, &rig->args);
        rig_fill(rig, rig->tensors[0].address, round + 1);
        for (int lane = 0; lane < LANES; lane++) {
            CHECK_OK(sw_capture_replay(capture, streams[lane], &test_error));
        }
        bool destroyed_first = round % 2 == 0;
        sw_capture_destroy(destroyed_first ? capture : (sw_capture){0});
        sw_status status = sw_slot_unregister(rig->slot, callable, &test_error);
        CHECK(status == SW_OK || (status == SW_BUSY && !rig_skips_refused(rig)));
        sw_slot_status at_once;
        CHECK_OK(sw_slot_get_status(rig->slot, &at_once, &test_error));
        CHECK(status != SW_OK || at_once.admitted == (uint64_t)(round + 1) * LANES);
        sw_capture_destroy(destroyed_first ? (sw_capture){0} : capture);
        CHECK_OK(sw_stream_synchronize(streams[1], &test_error));
        CHECK_EQ(rig_value(rig, rig->tensors[1].address), round + 1);
    }
    CHECK_EQ(rig_status(rig).refused, 0);
    sw_stream_destroy(streams[1]);
    rig_close(rig);
}

TEST(replays_and_launches_from_three_streams_never_race) {
    enum { LANES = 3, ROUNDS = 100, BURST = 4 };
    test_rig *rig = rig_open();
    sw_stream streams[LANES];
    sw_tensor tensors[LANES][2];
    sw_launch_args args[LANES];
    sw_capture captures[LANES] = {0};
    for (int lane = 0; lane < LANES; lane++) {
        CHECK_OK(sw_stream_create(rig->device, SW_STREAM_CALLER, &streams[lane], &test_error));
        tensors[lane][0] = (sw_tensor){"x", rig_block(rig, RIG_BYTES, RIG_BYTES), RIG_BYTES};
        tensors[lane][1] = (sw_tensor){"y", rig_block(rig, RIG_BYTES, RIG_BYTES), RIG_BYTES};
        args[lane] = (sw_launch_args){sizeof args[lane], 2, tensors[lane]};
        rig_fill(rig, tensors[lane][0].address, lane + 1);
        rig_fill(rig, tensors[lane][1].address, lane + 1);
        captures[lane] = lane > 0 ? rig_capture(rig, rig->callable, &args[lane]) : (sw_capture){0};
    }
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < BURST * LANES; i++) {
            int lane = i % LANES;
            CHECK_OK(lane > 0 ? sw_capture_replay(captures[lane], streams[lane], &test_error)
                              : sw_slot_launch(rig->slot, rig->callable, &args[0], streams[0], &test_error));
        }
        for (int lane = 0; lane < LANES; lane++) {
            CHECK_OK(sw_stream_synchronize(streams[lane], &test_error));
            CHECK_EQ(rig_value(rig, tensors[lane][1].address), lane + 1);
        }
    }
    sw_slot_status status = rig_status(rig);
    CHECK(status.admitted >= ROUNDS);
    CHECK_EQ(status.admitted + status.refusals[SW_REFUSAL_BUSY], ROUNDS * BURST * LANES);
    for (int lane = 0; lane < LANES; lane++) {
        sw_capture_destroy(captures[lane]);
        sw_stream_destroy(streams[lane]);
    }
    rig_close(rig);
}
