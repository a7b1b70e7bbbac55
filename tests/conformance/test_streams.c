/* The three roles, and the rules of capture. */
#include "tests/conformance/rig.h"

static sw_streams make_streams(test_rig *rig) {
    sw_streams streams = {.caller = rig->caller};
    CHECK_OK(sw_stream_create(rig->device, SW_STREAM_CONTROL, &streams.control, &test_error));
    CHECK_OK(sw_stream_create(rig->device, SW_STREAM_COMPUTE, &streams.compute, &test_error));
    return streams;
}

static sw_stream *in_role(sw_streams *streams, int role) {
    sw_stream *roles[] = {&streams->caller, &streams->control, &streams->compute};
    return roles[role];
}

static void check_refused(test_rig *rig, const sw_streams *streams, const char *cause) {
    sw_contract contracts[2];
    CHECK_OK(sw_contract_for_slot(1, 1, &contracts[0], &test_error));
    CHECK_OK(sw_contract_for_ring(&(sw_ring_config){sizeof(sw_ring_config), .revision = SW_RING_MERGED}, &contracts[1],
                                  &test_error));
    for (int i = 0; i < 2; i++) {
        CHECK_REFUSED(sw_streams_validate(&contracts[i], streams, &test_error), cause[0] ? SW_INVALID_ARGUMENT : SW_OK,
                      cause);
    }
    if (streams->caller.handle != NULL) {
        CHECK_REFUSED(sw_slot_prepare(rig->device, &rig->layout, streams, &rig->slot, &test_error),
                      cause[0] ? SW_INVALID_ARGUMENT : SW_OK, cause);
        rig_close_slot(rig);
    }
}

TEST(three_distinct_streams_of_one_device_each_in_its_role) {
    test_rig *rig = rig_open_device();
    sw_streams good = make_streams(rig);
    static const char *const nulls[] = {"caller stream is NULL", "control stream is NULL", "compute stream is NULL"};
    static const char *const pairs[] = {"caller and control", "control and compute", "caller and compute"};
    static const char *const roles[] = {"caller stream has", "control stream has", "compute stream has"};
    check_refused(rig, &good, "");
    for (int role = 0; role < 3; role++) {
        sw_streams bad[] = {good, good, good};
        *in_role(&bad[0], role) = (sw_stream){0};
        in_role(&bad[1], role)->handle = in_role(&good, (role + 1) % 3)->handle;
        in_role(&bad[2], role)->role = (sw_stream_role)((role + 1) % 3);
        check_refused(rig, &bad[0], nulls[role]);
        check_refused(rig, &bad[1], pairs[role]);
        check_refused(rig, &bad[2], roles[role]);
    }
    sw_streams foreign = good;
    sw_witness_options unused;
    CHECK_OK(test_chosen_device()->create(NULL, &foreign.compute.device, &unused, &test_error));
    check_refused(rig, &foreign, "compute stream belongs to another device");
    sw_device_release(foreign.compute.device);

    sw_contract program = sw_contract_for_program(SW_SHAPE_GRAPH);
    CHECK_REFUSED(sw_streams_validate(&program, &good, &test_error), SW_INVALID_ARGUMENT, "kernel mode");
    CHECK_REFUSED(sw_streams_validate(NULL, &good, &test_error), SW_INVALID_ARGUMENT, "NULL");
    sw_stream_destroy(good.control);
    sw_stream_destroy(good.compute);
    rig_close(rig);
}

typedef enum misdeed { NOTHING, ALLOCATE, SYNCHRONISE, QUERY, WAIT_ON_EARLIER, LEAVE_UNJOINED, MISDEEDS } misdeed;

static sw_status commit(test_rig *rig, misdeed deed, sw_event earlier, sw_event inside) {
    void *address;
    bool complete;
    switch (deed) {
    case ALLOCATE:
        return sw_device_allocate(rig->device, 1, 1, 0, &address, &test_error);
    case SYNCHRONISE:
        return sw_stream_synchronize(rig->caller, &test_error);
    case QUERY:
        return sw_event_query(inside, &complete, &test_error);
    case WAIT_ON_EARLIER:
        return sw_stream_wait(rig->caller, earlier, &test_error);
    default:
        return SW_OK;
    }
}

TEST(breaking_a_rule_invalidates_the_capture_and_frees_its_streams) {
    test_rig *rig = rig_open_device();
    sw_stream side;
    sw_event earlier;
    sw_event inside;
    CHECK_OK(sw_stream_create(rig->device, SW_STREAM_CALLER, &side, &test_error));
    CHECK_OK(sw_event_create(rig->device, &earlier, &test_error));
    CHECK_OK(sw_event_create(rig->device, &inside, &test_error));
    CHECK_OK(sw_event_record(earlier, side, &test_error));
    for (int deed = MISDEEDS - 1; deed >= NOTHING; deed--) {
        CHECK_OK(sw_capture_begin(rig->caller, SW_CAPTURE_GLOBAL, &test_error));
        CHECK_OK(sw_event_record(inside, rig->caller, &test_error));
        CHECK_OK(sw_stream_wait(side, inside, &test_error));
        CHECK_OK(sw_stream_copy(side, rig->tensors[1].address, rig->tensors[0].address, RIG_BYTES, &test_error));
        if (deed != LEAVE_UNJOINED) {
            CHECK_OK(sw_event_record(inside, side, &test_error));
            CHECK_OK(sw_stream_wait(rig->caller, inside, &test_error));
        }
        CHECK_EQ(commit(rig, (misdeed)deed, earlier, inside),
                 deed == NOTHING || deed == LEAVE_UNJOINED ? SW_OK : SW_INVALID_STATE);
        sw_capture capture = {0};
        CHECK_EQ(sw_capture_end(rig->caller, &capture, &test_error), deed == NOTHING ? SW_OK : SW_INVALID_STATE);
        CHECK_OK(sw_stream_synchronize(side, &test_error));
        CHECK_EQ(rig_value(rig, rig->tensors[1].address), 0);
        CHECK(deed == NOTHING ? rig_relays(rig, &capture) : capture.handle == NULL);
        sw_capture_destroy(capture);
    }
    sw_event_destroy(earlier);
    sw_event_destroy(inside);
    sw_stream_destroy(side);
    rig_close(rig);
}

TEST(an_event_orders_two_streams) {
    test_rig *rig = rig_open_device();
    sw_stream side;
    sw_event event;
    bool complete = false;
    void *middle = rig_block(rig, RIG_BYTES, 1);
    CHECK_OK(sw_stream_create(rig->device, SW_STREAM_CALLER, &side, &test_error));
    CHECK_OK(sw_event_create(rig->device, &event, &test_error));
    CHECK_OK(sw_event_query(event, &complete, &test_error));
    CHECK(complete);
    for (int value = 1; value < 100; value++) {
        rig_fill(rig, rig->tensors[0].address, value);
        CHECK_OK(sw_stream_copy(side, middle, rig->tensors[0].address, RIG_BYTES, &test_error));
        CHECK_OK(sw_event_record(event, side, &test_error));
        CHECK_OK(sw_stream_wait(rig->caller, event, &test_error));
        CHECK_OK(sw_stream_copy(rig->caller, rig->tensors[1].address, middle, RIG_BYTES, &test_error));
        CHECK_EQ(rig_value(rig, rig->tensors[1].address), value);
    }
    sw_event_destroy(event);
    sw_stream_destroy(side);
    rig_close(rig);
}
