#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/error.h"
#include "slotwise/builder.h"
#include "slotwise/limits.h"
#include "slotwise/sim.h"
#include "slotwise/slot.h"
#include "tests/support/allocator.h"
#include "tests/support/check.h"
#include "tests/support/plans.h"

enum { WIDE = 10000, PATIENCE_SECONDS = 20 };

/* A first task, `width` that wait only for it, and a last that waits for them. Task N writes byte N of "bytes". */
static sw_plan *fan(uint32_t width) {
    sw_builder *builder;
    sw_graph *graph;
    CHECK_OK(sw_builder_create(NULL, &builder, &test_error));
    sw_buffer bytes = {sizeof bytes, SW_BUFFER_STATE, "bytes", width + 2};
    CHECK_OK(sw_builder_add_buffer(builder, SW_TOP_LEVEL, &bytes, NULL, &test_error));
    for (uint32_t i = 0; i < width + 2; i++) {
        char name[16];
        (void)snprintf(name, sizeof name, "%u", i);
        sw_arg args[] = {sw_arg_range(SW_ARG_OUT, 0, i, 1), sw_arg_range(SW_ARG_IN, 0, 0, i <= width ? 1 : i)};
        sw_task task = {sizeof task, 2, name, "k", NULL, args};
        CHECK_OK(sw_builder_add_task(builder, SW_TOP_LEVEL, &task, &test_error));
    }
    CHECK_OK(sw_builder_finish(builder, &graph, &test_error));
    sw_builder_destroy(builder);
    return test_plan_of(graph, (sw_plan_options){0});
}

static uint8_t bytes[WIDE + 2];

static void run(sw_plan *plan, uint32_t workers, uint64_t seed, sw_kernel_callback *callback, void *context) {
    sw_device *device;
    CHECK_OK(sw_sim_create(&(sw_sim_options){sizeof(sw_sim_options), workers, seed}, &device, &test_error));
    sw_kernel kernel = {sizeof kernel, SW_KERNEL_ANY_ARGUMENTS, .callback = callback, .context = context};
    CHECK_OK(sw_device_add_kernel(device, &kernel, &test_error));
    memset(bytes, 0, sizeof bytes);
    sw_launch_args args = {sizeof args, 1, &(sw_tensor){"bytes", bytes, sizeof bytes}};
    CHECK_OK(sw_program_run(device, plan, &args, &test_error));
    sw_device_release(device);
}

/* Adds 1 to its byte if all that it reads is 1. */
static sw_status count_once(void *context, const sw_kernel_call *call, sw_error *error) {
    (void)context, (void)error;
    const uint8_t *in = call->args[1].address;
    if (call->task == 0 || (in[0] == 1 && memcmp(in, in + 1, call->args[1].bytes - 1) == 0)) {
        ++*(uint8_t *)call->args[0].address;
    }
    return SW_OK;
}

TEST(ten_thousand_tasks_ready_at_once_each_run_once) {
    sw_plan *plan = fan(WIDE);
    for (uint32_t variant = 0; variant < 6; variant++) {
        run(plan, 1 + variant / 2 * 3, variant % 2, count_once, NULL);
        CHECK(bytes[0] == 1 && memcmp(bytes, bytes + 1, WIDE + 1) == 0);
    }
    sw_plan_release(plan);
}

static sw_status note_order(void *context, const sw_kernel_call *call, sw_error *error) {
    (void)error;
    *(uint64_t *)context = *(uint64_t *)context * 31 + call->task;
    return SW_OK;
}

TEST(with_one_worker_a_seed_fixes_the_order) {
    sw_plan *plan = fan(20);
    uint64_t orders[4] = {0};
    for (uint64_t i = 0; i < 4; i++) {
        run(plan, 1, i < 3 ? i : 1, note_order, &orders[i]);
    }
    CHECK(orders[0] != orders[1] && orders[1] != orders[2]);
    CHECK_EQ(orders[3], orders[1]);
    sw_plan_release(plan);
}

/* Tasks 1 to 3 each wait until all three are running. */
static sw_status meet(void *context, const sw_kernel_call *call, sw_error *error) {
    sem_t *doors = context;
    struct timespec deadline = {.tv_sec = time(NULL) + PATIENCE_SECONDS};
    if (call->task < 1 || call->task > 3) {
        return SW_OK;
    }
    sem_post(&doors[call->task % 3]);
    sem_post(&doors[(call->task + 1) % 3]);
    for (int i = 0; i < 2; i++) {
        if (sem_timedwait(&doors[call->task - 1], &deadline) != 0) {
            return sw_fail(error, SW_BUSY, "the others never came");
        }
    }
    return SW_OK;
}

TEST(independent_tasks_run_at_the_same_time) {
    sw_plan *plan = fan(3);
    sem_t doors[3];
    for (uint64_t seed = 0; seed < 2; seed++) {
        for (int i = 0; i < 3; i++) {
            sem_init(&doors[i], 0, 0);
        }
        run(plan, 3, seed, meet, doors);
    }
    sw_plan_release(plan);
}

static void wait_at(void *gate) {
    while (sem_wait(gate) != 0) {
    }
}

TEST(a_launch_waits_for_nothing_and_its_run_allocates_nothing) {
    enum { LAUNCHES = 6000, BEHIND_THE_GATE = 1000 };
    test_allocator host;
    test_allocator_init(&host);
    sw_plan *plan = fan(2);
    sw_layout layout = test_layout(&plan, 1);
    sw_device *device;
    sw_slot *slot;
    sw_stream caller;
    sw_callable callable;
    uint64_t noted = 0;
    sem_t gate;
    sem_init(&gate, 0, 0);
    CHECK_OK(sw_sim_create(&(sw_sim_options){sizeof(sw_sim_options), 1, .allocator = &host.allocator}, &device,
                           &test_error));
    CHECK_OK(sw_stream_create(device, SW_STREAM_CALLER, &caller, &test_error));
    CHECK_OK(sw_slot_prepare(device, &layout, NULL, &slot, &test_error));
    CHECK_OK(sw_slot_bind(slot, "bytes", bytes, sizeof bytes, &test_error));
    CHECK_OK(sw_slot_register_callback(slot, plan, note_order, &noted, &callable, &test_error));
    size_t calls = host.calls;
    CHECK_OK(sw_sim_enqueue(caller, wait_at, &gate, &test_error));
    for (int i = 0; i < LAUNCHES; i++) {
        CHECK_OK(sw_slot_launch(slot, callable, NULL, caller, &test_error));
        if (i == BEHIND_THE_GATE) {
            CHECK_EQ(noted, 0);
            sem_post(&gate);
        }
    }
    sw_slot_status status;
    CHECK_OK(sw_stream_synchronize(caller, &test_error));
    CHECK_OK(sw_slot_get_status(slot, &status, &test_error));
    CHECK_EQ(status.admitted, LAUNCHES);
    CHECK_EQ(host.calls, calls);
    CHECK_OK(sw_slot_close(slot, &test_error));
    sw_stream_destroy(caller);
    sw_device_release(device);
    sw_plan_release(plan);
}

static sw_status register_inputs(uint32_t count) {
    sw_builder *builder;
    sw_graph *graph;
    CHECK_OK(sw_builder_create(NULL, &builder, &test_error));
    for (uint32_t i = 0; i < count; i++) {
        char name[16];
        (void)snprintf(name, sizeof name, "x%u", i);
        sw_buffer input = {sizeof input, SW_BUFFER_INPUT, name, 1};
        CHECK_OK(sw_builder_add_buffer(builder, SW_TOP_LEVEL, &input, NULL, &test_error));
    }
    CHECK_OK(sw_builder_finish(builder, &graph, &test_error));
    sw_builder_destroy(builder);
    sw_plan *plan = test_plan_of(graph, (sw_plan_options){0});
    sw_layout layout = test_layout(&plan, 1);
    sw_device *device;
    sw_slot *slot;
    sw_callable callable;
    CHECK_OK(sw_sim_create(NULL, &device, &test_error));
    CHECK_OK(sw_slot_prepare(device, &layout, NULL, &slot, &test_error));
    sw_status status = sw_slot_register(slot, plan, &callable, &test_error);
    if (status == SW_OK) {
        static sw_tensor tensors[SW_MAX_PAYLOAD_VALUES];
        for (uint32_t i = 0; i < count; i++) {
            tensors[i] = (sw_tensor){NULL, bytes, 1};
        }
        sw_stream caller;
        CHECK_OK(sw_stream_create(device, SW_STREAM_CALLER, &caller, &test_error));
        CHECK_OK(sw_slot_launch(slot, callable, &(sw_launch_args){sizeof(sw_launch_args), count, tensors}, caller,
                                &test_error));
        CHECK_OK(sw_stream_synchronize(caller, &test_error));
        CHECK_OK(sw_slot_check(slot, &test_error));
        sw_stream_destroy(caller);
    }
    CHECK_OK(sw_slot_close(slot, NULL));
    sw_device_release(device);
    sw_plan_release(plan);
    return status;
}

TEST(the_payload_carries_256_buffers_and_no_more) {
    CHECK_OK(register_inputs(SW_MAX_PAYLOAD_VALUES));
    CHECK_REFUSED(register_inputs(SW_MAX_PAYLOAD_VALUES + 1), SW_LIMIT_EXCEEDED, "\"x256\"");
}
