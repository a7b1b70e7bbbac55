/* Fails the Nth host allocation, device call or driver call, once and from then on, for N from 1 until a run meets no
 * fault. The failure must be reported, the device must work again afterwards, and nothing may leak. */
#include <stdio.h>
#include <string.h>

#include "tests/conformance/rig.h"

typedef enum source { HOST, DEVICE, DRIVER, SOURCE_COUNT } source;

static struct {
    source source;
    uint64_t nth;
    bool keeps_failing;
    bool armed;
    bool struck;
    double_controls *driver;
} fault;

static void arm(test_rig *rig) {
    fault.armed = true;
    if (fault.source == HOST) {
        rig->host.keep_failing = fault.keeps_failing;
        rig->host.fail_at = rig->host.calls + fault.nth;
    } else if (fault.source == DEVICE) {
        sw_device_inject_fault(rig->device, fault.nth, fault.keeps_failing);
    } else {
        fault.driver->faults = 0;
        fault.driver->keep_failing = fault.keeps_failing;
        fault.driver->calls_until_fault = (long)fault.nth;
    }
}

/* Ends the faults, and checks that `status` is success or reports one. */
static void disarm(test_rig *rig, sw_status status) {
    bool is_opencl = strcmp(sw_device_get_info(rig->device)->runtime, "opencl") == 0;
    /* clSVMAlloc gives no cause, so its failure is taken for a lack of memory. */
    bool no_room = is_opencl && strstr(test_error.message, "clSVMAlloc") != NULL;
    const char *causes[] = {"out of host memory", "injected fault",
                            no_room     ? "no room"
                            : is_opencl ? "CL_OUT_OF_RESOURCES"
                                        : "CUDA_ERROR_"};
    CHECK(fault.armed || status == SW_OK);
    if (!fault.armed) {
        return;
    }
    fault.armed = false;
    fault.struck = fault.source == HOST     ? rig->host.calls >= rig->host.fail_at
                   : fault.source == DEVICE ? sw_device_get_counters(rig->device).injected_faults > 0
                                            : fault.driver->faults > 0;
    rig->host.fail_at = 0;
    sw_device_inject_fault(rig->device, 0, false);
    if (fault.driver != NULL) {
        fault.driver->calls_until_fault = 0;
    }
    rig->may_keep_blocks = fault.struck && fault.keeps_failing && fault.source != HOST;
    if (status != SW_OK) {
        CHECK_CONTAINS(test_error.message, causes[fault.source]);
        CHECK_EQ(status, fault.source == HOST || no_room ? SW_OUT_OF_MEMORY : SW_DEVICE_ERROR);
        CHECK(fault.struck);
    }
}

/* `attempt` arms and disarms, and meets at least `least` chances to fail from each source. */
static void fail_everywhere(void (*attempt)(test_rig *rig), uint64_t least) {
    fault.driver = test_chosen_double();
    for (int variant = 0; variant < 2 * (fault.driver != NULL ? SOURCE_COUNT : DRIVER); variant++) {
        fault.source = (source)(variant / 2);
        fault.keeps_failing = variant % 2 == 1;
        fault.nth = 0;
        do {
            long objects = fault.driver != NULL ? fault.driver->live_objects : 0;
            test_rig *rig = rig_open_device();
            fault.nth++;
            attempt(rig);
            rig_close(rig);
            CHECK_EQ(fault.driver != NULL ? fault.driver->live_objects : 0, objects);
        } while (fault.struck);
        CHECK(fault.nth > least);
    }
}

static sw_capture capture;

static sw_status prepare(test_rig *rig) {
    return sw_slot_prepare(rig->device, &rig->layout, NULL, &rig->slot, &test_error);
}

/* Enough names to make the tables grow. */
static sw_status bind(test_rig *rig) {
    for (int i = 0; i < 40; i++) {
        char name[32];
        (void)snprintf(name, sizeof name, "spare%d", i);
        SW_TRY(sw_slot_bind(rig->slot, name, rig->tensors[0].address, RIG_BYTES, &test_error));
    }
    rig->args.tensor_count = 1;
    return sw_slot_bind(rig->slot, "y", rig->tensors[1].address, RIG_BYTES, &test_error);
}

static sw_status register_plan(test_rig *rig) {
    return sw_slot_register(rig->slot, rig->plan, &rig->callable, &test_error);
}

static sw_status wait_and_check(test_rig *rig) {
    SW_TRY(sw_stream_synchronize(rig->caller, &test_error));
    return sw_slot_check(rig->slot, &test_error);
}

static sw_status launch(test_rig *rig) {
    SW_TRY(rig_launch(rig));
    return wait_and_check(rig);
}

static sw_status capture_launch(test_rig *rig) {
    SW_TRY(sw_capture_begin(rig->caller, SW_CAPTURE_GLOBAL, &test_error));
    SW_TRY(rig_launch(rig));
    return sw_capture_end(rig->caller, &capture, &test_error);
}

static sw_status replay(test_rig *rig) {
    SW_TRY(sw_capture_replay(capture, rig->caller, &test_error));
    return wait_and_check(rig);
}

/* Answers whether the slot is still of use. */
static bool recover(test_rig *rig) {
    sw_capture unfinished;
    if (sw_capture_end(rig->caller, &unfinished, NULL) == SW_OK) {
        sw_capture_destroy(unfinished);
    }
    if (rig->slot == NULL) {
        return false;
    }
    if (rig_status(rig).poisoned) {
        rig_close_slot(rig);
        return false;
    }
    /* On the simulator the fault may have struck in a kernel, and have been seen by nobody yet. */
    sw_status earlier = sw_slot_check(rig->slot, &test_error);
    CHECK(earlier == SW_OK || earlier == SW_DEVICE_ERROR);
    return true;
}

static void load_and_serve(test_rig *rig) {
    static sw_status (*const steps[])(test_rig *) = {prepare, bind, register_plan, launch, capture_launch, replay};
    arm(rig);
    for (size_t step = 0; step < SW_COUNT_OF(steps);) {
        sw_status status = steps[step](rig);
        if (status == SW_OK) {
            step++;
        } else {
            disarm(rig, status);
            step = recover(rig) ? step : 0;
        }
    }
    disarm(rig, SW_OK);
    CHECK(rig_relays(rig, NULL) && rig_relays(rig, &capture));
    sw_capture_destroy(capture);
}

TEST(a_loader_may_repeat_the_step_that_failed) {
    fail_everywhere(load_and_serve, 15);
}

static void run_program(test_rig *rig) {
    arm(rig);
    sw_status status = sw_program_run(rig->device, rig->plan, &rig->args, &test_error);
    disarm(rig, status);
    CHECK_OK(status != SW_OK ? sw_program_run(rig->device, rig->plan, &rig->args, &test_error) : SW_OK);
    CHECK_EQ(rig_value(rig, rig->tensors[1].address), 1);
}

TEST(program_mode_cleans_up_after_itself) {
    fail_everywhere(run_program, 15);
}

static uint32_t replays;

static void run_witness(test_rig *rig) {
    static uint64_t checksum;
    sw_witness_result result;
    sw_witness_report report;
    rig->witness.allocator = &rig->host.allocator;
    rig->witness.replays = replays;
    arm(rig);
    sw_status status = sw_witness_run(rig->device, &rig->plan, 1, &rig->witness, &result, &report, &test_error);
    disarm(rig, status);
    if (status != SW_OK) {
        CHECK_OK(sw_witness_run(rig->device, &rig->plan, 1, &rig->witness, &result, &report, &test_error));
    }
    checksum = checksum != 0 ? checksum : result.checksum;
    CHECK_EQ(result.checksum, checksum);
}

TEST(the_witness_cleans_up_after_itself) {
    for (replays = 0; replays < 2; replays++) {
        fail_everywhere(run_witness, 30);
    }
}

static sw_status succeed(void *context, const sw_kernel_call *call, sw_error *error) {
    (void)context, (void)call, (void)error;
    return SW_OK;
}

static sw_status create_with_kernels(const sw_allocator *allocator, void *context) {
    (void)context;
    sw_device *device;
    SW_TRY(test_chosen_device()->create(allocator, &device, &(sw_witness_options){0}, &test_error));
    sw_status status = SW_OK;
    for (int i = 0; status == SW_OK && i < 40; i++) {
        char name[32];
        (void)snprintf(name, sizeof name, "kernel%d", i);
        sw_kernel kernel = {sizeof kernel, .name = name, .callback = succeed};
        status = sw_device_add_kernel(device, &kernel, &test_error);
        CHECK_EQ(sw_device_find_kernel(device, name) != NULL, status == SW_OK);
    }
    sw_device_release(device);
    return status;
}

TEST(making_a_device_and_adding_kernels_survive_every_allocation_failure) {
    rig_close(rig_open_device()); /* skips if there is no such device */
    test_every_allocation_failure(create_with_kernels, NULL);
}
