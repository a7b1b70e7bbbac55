/* The lifecycle, without capture. */
#include <stdio.h>

#include "tests/conformance/rig.h"

static const char picker[] =
    "graph picker; scalar at i32; table:state 512; y:output 256; pick kernel pick in table out y scalar at";

static const char storer[] = "graph storer; table:state 512; x:input 256; store kernel copy in x out table[256+]";

TEST(a_slot_is_two_allocations_of_exactly_its_layout_and_a_launch_makes_none) {
    test_rig *rig = rig_open_device();
    sw_device_counters before = sw_device_get_counters(rig->device);
    CHECK_OK(sw_slot_prepare(rig->device, &rig->layout, NULL, &rig->slot, &test_error));
    CHECK_OK(sw_slot_register(rig->slot, rig->plan, &rig->callable, &test_error));
    sw_device_counters ready = sw_device_get_counters(rig->device);
    size_t host_calls = rig->host.calls;
    for (int i = 0; i < 100; i++) {
        CHECK_OK(rig_launch(rig));
    }
    CHECK_EQ(rig->host.calls, host_calls);
    sw_device_counters after = sw_device_get_counters(rig->device);
    CHECK_EQ(after.allocations - before.allocations, 2);
    CHECK_EQ(after.allocated_bytes - before.allocated_bytes, rig->layout.total_bytes);
    CHECK_EQ(after.live_streams, ready.live_streams);
    CHECK_EQ(after.live_events, ready.live_events);
    CHECK_EQ(rig_value(rig, rig->tensors[1].address), 1);
    CHECK_EQ(rig_status(rig).admitted, 100);
    CHECK_OK(sw_slot_check(rig->slot, &test_error));
    rig_close(rig);
}

TEST(a_loader_may_lend_both_blocks_and_both_streams) {
    test_rig *rig = rig_open_device();
    const sw_layout *layout = &rig->layout;
    sw_slot_blocks good = {
        sizeof good, .heap = rig_block(rig, layout->heap_bytes, layout->alignment), .heap_bytes = layout->heap_bytes,
        .arena = rig_block(rig, layout->arena_bytes, layout->alignment), .arena_bytes = layout->arena_bytes};
    sw_slot_blocks bad[] = {good, good, good, good, good};
    bad[0].heap_bytes--;
    bad[1].arena_bytes--;
    bad[2].arena = (char *)good.arena + 8;
    bad[3].heap = good.arena;
    bad[4].heap = NULL;
    static const char *const causes[] = {"heap block has", "arena block has", "multiple of", "overlap", "heap block"};
    for (size_t i = 0; i < SW_COUNT_OF(bad); i++) {
        CHECK_REFUSED(sw_slot_prepare_in(rig->device, layout, NULL, &bad[i], &rig->slot, &test_error),
                      i < 2 ? SW_CAPACITY_EXCEEDED : SW_INVALID_ARGUMENT, causes[i]);
    }
    sw_streams streams = {0};
    CHECK_OK(sw_stream_create(rig->device, SW_STREAM_CONTROL, &streams.control, &test_error));
    CHECK_OK(sw_stream_create(rig->device, SW_STREAM_COMPUTE, &streams.compute, &test_error));
    sw_device_counters before = sw_device_get_counters(rig->device);
    CHECK_OK(sw_slot_prepare_in(rig->device, layout, &streams, &good, &rig->slot, &test_error));
    CHECK_OK(sw_slot_register(rig->slot, rig->plan, &rig->callable, &test_error));
    CHECK(rig_relays(rig, NULL));
    CHECK_REFUSED(sw_slot_bind(rig->slot, "w", good.heap, 1, &test_error), SW_INVALID_ARGUMENT, "slot's heap");
    CHECK_REFUSED(sw_slot_bind(rig->slot, "w", good.arena, 1, &test_error), SW_INVALID_ARGUMENT, "slot's arena");
    CHECK_REFUSED(sw_slot_launch(rig->slot, rig->callable, &rig->args, streams.control, &test_error),
                  SW_INVALID_ARGUMENT, "caller and control streams are the same");
    CHECK_REFUSED(sw_slot_launch(rig->slot, rig->callable, &rig->args, streams.compute, &test_error),
                  SW_INVALID_ARGUMENT, "caller and compute streams are the same");
    CHECK(rig_relays(rig, NULL));
    CHECK_EQ(sw_device_get_counters(rig->device).allocations, before.allocations);
    CHECK_EQ(sw_device_get_counters(rig->device).live_streams, before.live_streams);
    rig_close_slot(rig);
    sw_stream_destroy(streams.control);
    sw_stream_destroy(streams.compute);
    rig_close(rig);
}

TEST(each_region_one_byte_short_is_refused_by_name) {
    test_rig *rig = rig_open_device();
    static const char *const names[] = {"buffer \"", "image", "definition", "scheduler", NULL};
    for (size_t i = 0; i < SW_COUNT_OF(names); i++) {
        sw_sizes sizes;
        CHECK_OK(sw_plan_sizes(rig->plan, &sizes));
        uint64_t *regions[] = {&sizes.heap_bytes, &sizes.image_bytes, &sizes.definition_bytes, &sizes.scheduler_bytes};
        if (names[i] != NULL) {
            --*regions[i];
        }
        sw_layout layout;
        CHECK_OK(sw_layout_aggregate(&sizes, 1, &layout, &test_error));
        CHECK_OK(sw_slot_prepare(rig->device, &layout, NULL, &rig->slot, &test_error));
        if (names[i] != NULL) {
            CHECK_REFUSED(sw_slot_register(rig->slot, rig->plan, &rig->callable, &test_error), SW_CAPACITY_EXCEEDED,
                          names[i]);
            CHECK_CONTAINS(test_error.message, i == 0 ? "graph \"relay\": task \"first/" : "graph \"relay\"");
        } else {
            CHECK_OK(sw_slot_register(rig->slot, rig->plan, &rig->callable, &test_error));
            CHECK(rig_relays(rig, NULL));
        }
        rig_close_slot(rig);
    }
    rig_close(rig);
}

TEST(graphs_share_bound_state_and_scalars_travel_in_the_payload) {
    test_rig *rig = rig_open_device();
    sw_plan *plans[] = {test_plan(storer), test_plan(picker)};
    sw_layout layout = test_layout(plans, 2);
    CHECK_EQ(layout.heap_bytes, 0);
    CHECK_OK(sw_slot_prepare(rig->device, &layout, NULL, &rig->slot, &test_error));
    void *table = rig_block(rig, 512, 256);
    rig_fill(rig, table, 9);
    CHECK_OK(sw_slot_bind(rig->slot, "table", table, 512, &test_error));
    CHECK_OK(sw_slot_bind(rig->slot, "table", table, 512, &test_error));
    CHECK_REFUSED(sw_slot_bind(rig->slot, "table", table, 256, &test_error), SW_INVALID_STATE, "already bound");
    sw_callable callables[2];
    for (int i = 0; i < 2; i++) {
        CHECK_OK(sw_slot_register(rig->slot, plans[i], &callables[i], &test_error));
        sw_plan_release(plans[i]);
    }
    sw_launch_args store = {sizeof store, 1, &rig->tensors[0]};
    CHECK_OK(sw_slot_launch(rig->slot, callables[0], &store, rig->caller, &test_error));
    for (int32_t at = 0; at <= 256; at += 256) {
        sw_launch_args pick = {sizeof pick, 1, &rig->tensors[1], &(sw_scalar_value){"at", {.i32 = at}}, 1};
        CHECK_OK(sw_slot_launch(rig->slot, callables[1], &pick, rig->caller, &test_error));
        CHECK_EQ(rig_value(rig, rig->tensors[1].address), at == 0 ? 9 : 1);
    }
    rig_close(rig);
}

TEST(wrong_arguments_are_refused_and_change_nothing) {
    test_rig *rig = rig_open();
    sw_tensor x = rig->tensors[0];
    sw_tensor y = rig->tensors[1];
    const struct {
        sw_tensor tensors[3];
        uint32_t count;
        const char *cause;
    } cases[] = {{{x}, 1, "\"y\" is missing"},
                 {{x, x}, 2, "\"x\" is given twice"},
                 {{x, {"h", y.address, RIG_BYTES}}, 2, "no unbound buffer \"h\""},
                 {{x, y, {NULL, y.address, RIG_BYTES}}, 3, "at position 2"},
                 {{x, {"y", y.address, RIG_BYTES - 1}}, 2, "\"y\" needs 256 bytes"},
                 {{x, {"y", NULL, RIG_BYTES}}, 2, "cannot lie at"}};
    for (size_t i = 0; i < SW_COUNT_OF(cases); i++) {
        sw_launch_args args = {sizeof args, cases[i].count, cases[i].tensors};
        CHECK_REFUSED(sw_slot_launch(rig->slot, rig->callable, &args, rig->caller, &test_error), SW_INVALID_ARGUMENT,
                      cases[i].cause);
    }
    CHECK_EQ(rig_status(rig).admitted, 0);
    rig->tensors[0].name = rig->tensors[1].name = NULL;
    CHECK(rig_relays(rig, NULL));
    rig_close(rig);
}

TEST(an_id_is_used_again_under_a_new_generation) {
    test_rig *rig = rig_open();
    sw_callable old = rig->callable;
    CHECK_OK(rig_launch(rig));
    CHECK_OK(sw_slot_unregister(rig->slot, old, &test_error));
    CHECK_EQ(rig_value(rig, rig->tensors[1].address), 1);
    CHECK_REFUSED(rig_launch(rig), SW_STALE, "stale");
    CHECK_OK(sw_slot_register(rig->slot, rig->plan, &rig->callable, &test_error));
    CHECK_EQ(rig->callable.id, old.id);
    CHECK(rig->callable.generation != old.generation);
    CHECK_REFUSED(sw_slot_launch(rig->slot, old, &rig->args, rig->caller, &test_error), SW_STALE, "stale");
    CHECK_REFUSED(sw_slot_unregister(rig->slot, old, &test_error), SW_STALE, "stale");
    CHECK(rig_relays(rig, NULL));
    rig_close(rig);
}

TEST(the_registry_holds_256_callables) {
    test_rig *rig = rig_open();
    for (uint32_t i = 1; i < SW_REGISTRY_CALLABLES; i++) {
        CHECK_OK(sw_slot_register(rig->slot, rig->plan, &rig->callable, &test_error));
    }
    sw_callable extra;
    CHECK_REFUSED(sw_slot_register(rig->slot, rig->plan, &extra, &test_error), SW_LIMIT_EXCEEDED, "full");
    CHECK_EQ(rig->callable.id, 255);
    CHECK(rig_relays(rig, NULL));
    rig_close(rig);
}

TEST(kernels_are_found_and_checked_at_registration) {
    test_rig *rig = rig_open();
    static const struct {
        const char *task;
        sw_status status;
        const char *cause;
    } cases[] = {{"kernel cpoy", SW_NOT_FOUND, "no kernel \"cpoy\"; did you mean \"copy\"?"},
                 {"kernel copy out y", SW_INVALID_ARGUMENT, "task \"t\": it passes 1 arguments"},
                 {"kernel pick in y out y f32 0", SW_INVALID_ARGUMENT, "2 is a float"},
                 {"kernel pick in y out y i64 0", SW_INVALID_ARGUMENT, "of 8 bytes"},
                 {"kernel pick in y out y i32 0", SW_OK, ""}};
    for (size_t i = 0; i < SW_COUNT_OF(cases); i++) {
        char text[512];
        (void)snprintf(text, sizeof text, "y:state 8; t %s", cases[i].task);
        sw_plan *plan = test_plan(text);
        sw_callable callable;
        CHECK_REFUSED(sw_slot_register(rig->slot, plan, &callable, &test_error), cases[i].status, cases[i].cause);
        sw_plan_release(plan);
    }
    rig_close(rig);
}

TEST(a_binding_must_be_large_enough) {
    test_rig *rig = rig_open();
    CHECK_OK(sw_slot_bind(rig->slot, "x", rig->tensors[0].address, RIG_BYTES - 1, &test_error));
    sw_callable callable;
    CHECK_REFUSED(sw_slot_register(rig->slot, rig->plan, &callable, &test_error), SW_CAPACITY_EXCEEDED,
                  "\"x\" needs 256 bytes, but is bound to 255");
    CHECK(rig_relays(rig, NULL));
    rig_close(rig);
}

TEST(host_tensor_data_is_for_program_mode_only) {
    test_rig *rig = rig_open();
    char text[2048];
    (void)snprintf(text, sizeof text, "host_tensor_data; %s", rig_relay);
    sw_plan *plan = test_plan(text);
    sw_callable callable;
    CHECK_REFUSED(sw_slot_register(rig->slot, plan, &callable, &test_error), SW_UNSUPPORTED, "host_tensor_data");
    CHECK_REFUSED(sw_program_run(rig->device, plan, NULL, &test_error), SW_INVALID_ARGUMENT, "\"x\" is missing");
    CHECK_OK(sw_program_run(rig->device, plan, &rig->args, &test_error));
    CHECK_EQ(rig_value(rig, rig->tensors[1].address), 1);
    sw_plan_release(plan);
    rig_close(rig);
}
