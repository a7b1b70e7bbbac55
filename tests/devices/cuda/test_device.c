/* Drivers, GPUs and failures that only the double can provide. */
#include <stdio.h>

#include "tests/devices/cuda/loader.h"
#include "tests/support/allocator.h"

static sw_status create(sw_cuda_options options, sw_device **out_device) {
    options.struct_size = sizeof options;
    options.library = options.library != NULL ? options.library : TEST_CUDA_DOUBLE;
    return sw_cuda_create(&options, out_device, &test_error);
}

static cu_context current(void) {
    cu_context context;
    CU(loader.cu.cuCtxGetCurrent(&context));
    return context;
}

TEST(a_missing_driver_or_gpu_is_named) {
    loader_open_driver();
    sw_device *device = NULL;
    CHECK_REFUSED(create((sw_cuda_options){.library = test_scratch_path("libcuda.so.1")}, &device), SW_UNAVAILABLE,
                  "there is no CUDA driver");
    CHECK_REFUSED(create((sw_cuda_options){.library = "libm.so.6"}, &device), SW_UNAVAILABLE, "12.0 or later");
    CHECK_REFUSED(create((sw_cuda_options){.ordinal = 2}, &device), SW_UNAVAILABLE, "no GPU 2: the CUDA driver sees 2");
    CHECK_REFUSED(create((sw_cuda_options){.flags = 8}, &device), SW_UNSUPPORTED, "0x8");
    CHECK_REFUSED(create((sw_cuda_options){.context = loader.context, .ordinal = 1}, &device), SW_INVALID_ARGUMENT,
                  "both");
    loader.controls->arch = 70;
    CHECK_REFUSED(create((sw_cuda_options){0}, &device), SW_UNSUPPORTED, "sm_70, and Slotwise needs sm_75");
    CHECK(device == NULL);
    loader.controls->arch = 75;
    CHECK_OK(create((sw_cuda_options){0}, &loader.device));
    CHECK_TEXT(sw_device_get_info(loader.device)->arch, "sm_75");
    loader.controls->arch = 90;
    loader_close();
}

TEST(the_toolkits_stub_is_named) {
    loader_open_driver();
    loader.controls->is_stub = true;
    sw_status status = create((sw_cuda_options){0}, &loader.device);
    loader.controls->is_stub = false;
    CHECK_EQ(status, SW_UNAVAILABLE);
    CHECK_CONTAINS(test_error.message, "libcuda.so.1 is the CUDA toolkit's stub");
    CHECK_OK(create((sw_cuda_options){0}, &loader.device));
    loader_close();
}

TEST(ptx_for_one_gpu_or_family_is_incompatible_with_a_later_one) {
    static const struct {
        const char *target;
        sw_status status;
    } cases[] = {{"sm_90", SW_OK},   {"sm_90a", SW_INCOMPATIBLE},  {"sm_100f", SW_INCOMPATIBLE},
                 {"sm_120f", SW_OK}, {"sm_120a", SW_INCOMPATIBLE}, {"sm_121a", SW_OK}};
    loader_open_driver();
    loader.controls->arch = 121;
    CHECK_OK(create((sw_cuda_options){0}, &loader.device));
    for (size_t i = 0; i < SW_COUNT_OF(cases); i++) {
        char ptx[64];
        cu_module module;
        int length = snprintf(ptx, sizeof ptx, ".version 8.8\n.target %s, debug\n", cases[i].target);
        CHECK_REFUSED(sw_cuda_load_module(loader.device, ptx, (size_t)length, &module, &test_error), cases[i].status,
                      cases[i].status != SW_OK ? cases[i].target : "");
    }
    loader.controls->arch = 90;
    loader_close();
}

static sw_status add_event_node(void *event, const sw_kernel_call *call, sw_error *error) {
    return SW_CU(&loader.cu, error, cuEventRecordWithFlags, event, call->stream.handle, SW_CU_EVENT_RECORD_EXTERNAL);
}

TEST(tasks_that_a_body_cannot_hold_fail_the_launch_and_leave_the_slot_free) {
    loader_open(SW_CUDA_CONDITIONAL);
    cu_graph graphs[2] = {loader_capture(SW_CU_STREAM_CAPTURE_MODE_GLOBAL)};
    cu_event event;
    CU(loader.cu.cuEventCreate(&event, SW_CU_EVENT_DISABLE_TIMING));
    CHECK_OK(sw_slot_register_callback(loader.slot, loader.plan, add_event_node, event, &loader.callable, &test_error));
    CU(loader.cu.cuStreamBeginCapture(loader.stream, SW_CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK_REFUSED(loader_launch(), SW_DEVICE_ERROR, "only kernels, copies and memsets");
    CU(loader.cu.cuStreamEndCapture(loader.stream, &graphs[1]));
    for (int i = 1; i >= 0; i--) {
        cu_graph_exec exec = loader_instantiate(graphs[i]);
        CHECK_EQ(loader_computes(exec), i == 0);
        CU(loader.cu.cuGraphExecDestroy(exec));
        CU(loader.cu.cuGraphDestroy(graphs[i]));
    }
    CU(loader.cu.cuEventDestroy(event));
    loader_close();
}

/* Leaves a replay queued, of a capture that the caller then destroys. */
static sw_capture queue_replay(void) {
    sw_capture capture;
    sw_stream caller = sw_cuda_stream(loader.device, loader.stream);
    CHECK_OK(sw_capture_begin(caller, SW_CAPTURE_GLOBAL, &test_error));
    CHECK_OK(loader_launch());
    CHECK_OK(sw_capture_end(caller, &capture, &test_error));
    CHECK_OK(sw_capture_replay(capture, caller, &test_error));
    return capture;
}

TEST(a_slot_can_be_abandoned_after_each_error_that_ruins_the_context) {
    static const cu_result errors[] = {214, 220, 226, 700, 702, 710, 714, 715,
                                       716, 717, 718, 719, 721, 810, 911, SW_CUDA_ERROR_UNKNOWN};
    for (size_t i = 0; i < SW_COUNT_OF(errors); i++) {
        loader_open(0);
        double_controls *controls = loader.controls;
        sw_capture capture = queue_replay();
        controls->ruin = errors[i];
        controls->keep_failing = true;
        controls->calls_until_fault = 1;
        sw_status waited = sw_stream_synchronize(sw_cuda_stream(loader.device, loader.stream), &test_error);
        sw_capture_destroy(capture);
        sw_status abandoned = sw_slot_abandon(loader.slot, &test_error);
        controls->calls_until_fault = 0;
        controls->keep_failing = false;
        controls->ruin = SW_CUDA_ERROR_LAUNCH_FAILED;
        CHECK_EQ(waited, SW_DEVICE_ERROR);
        /* After any other error the replay may still run. */
        CHECK_EQ(abandoned, errors[i] != SW_CUDA_ERROR_UNKNOWN ? SW_OK : SW_BUSY);
        loader.slot = abandoned == SW_OK ? NULL : loader.slot;
        loader_close();
    }
}

TEST(an_uncorrectable_error_that_does_not_last_frees_nothing) {
    loader_open(0);
    sw_capture capture = queue_replay();
    loader.controls->fault = SW_CUDA_ERROR_ECC_UNCORRECTABLE;
    loader.controls->calls_until_fault = 1;
    sw_capture_destroy(capture);
    loader.controls->fault = SW_CUDA_ERROR_UNKNOWN;
    CHECK_EQ(loader.controls->calls_until_fault, 0);
    CHECK_REFUSED(sw_slot_abandon(loader.slot, &test_error), SW_BUSY, "replays finish");
    loader_close();
}

TEST(a_driver_for_cuda_12_0_runs_all_but_what_came_later) {
    loader_open_driver();
    double_controls *controls = loader.controls;
    loader_close();
    controls->version = SW_CUDA_12_0;
    loader_open_device(0);
    sw_device *device;
    CHECK_REFUSED(create((sw_cuda_options){.flags = SW_CUDA_CONDITIONAL}, &device), SW_UNSUPPORTED, "is for 12.0");
    sw_plan *plan = test_plan(loader_diamond);
    CHECK_REFUSED(sw_cuda_add_module(loader.device, loader.module, sw_plan_graph(plan), &test_error), SW_UNSUPPORTED,
                  "cannot tell its parameters");
    const sw_param pointer = {SW_PARAM_POINTER, 8};
    const sw_param count = {SW_PARAM_INTEGER, 4};
    sw_cuda_kernel kernels[] = {
        {sizeof kernels[0], 5, "stretch", .module = loader.module,
         .params = (sw_param[]){pointer, pointer, count, count, count}},
        {sizeof kernels[0], 3, "add", .module = loader.module, .params = (sw_param[]){pointer, pointer, pointer}}};
    CHECK_OK(sw_cuda_add_kernel(loader.device, &kernels[0], &test_error));
    CHECK_OK(sw_cuda_add_kernel(loader.device, &kernels[1], &test_error));
    CHECK_OK(loader_use(plan));
    cu_graph graph = loader_capture(SW_CU_STREAM_CAPTURE_MODE_GLOBAL);
    cu_graph_exec exec = loader_instantiate(graph);
    CHECK(loader_computes(exec));
    CU(loader.cu.cuGraphExecDestroy(exec));
    CU(loader.cu.cuGraphDestroy(graph));
    controls->version = 13000;
    loader_close();
}

TEST(it_works_in_the_chosen_context_and_leaves_the_threads_alone) {
    loader_open(0);
    CHECK(sw_cuda_context(loader.device) == loader.context);
    sw_device *devices[4];
    CHECK_OK(create((sw_cuda_options){.ordinal = 1}, &devices[0]));
    CHECK(current() == loader.context);
    cu_context second = sw_cuda_context(devices[0]);
    CU(loader.cu.cuCtxPushCurrent(second));
    CHECK_OK(create((sw_cuda_options){0}, &devices[1]));
    CHECK_OK(create((sw_cuda_options){.flags = SW_CUDA_PRIMARY_CONTEXT}, &devices[2]));
    CHECK_OK(create((sw_cuda_options){.context = loader.context}, &devices[3]));
    CHECK_OK(loader_launch());
    for (int i = 3; i >= 0; i--) {
        CHECK_TEXT(sw_device_get_info(devices[i])->name, i < 2 ? "test double 1" : "test double 0");
        sw_device_release(devices[i]);
        CHECK(current() == second);
    }
    CU(loader.cu.cuCtxPopCurrent(&second));
    CHECK_EQ(loader_status().admitted, 1);
    loader_close();
}

TEST(replays_that_no_event_orders_still_take_turns) {
    for (int conditional = 0; conditional < 2; conditional++) {
        loader_open(SW_CUDA_CALLER_ORDERS | (conditional ? SW_CUDA_CONDITIONAL : 0));
        long pauses = loader.controls->pauses;
        cu_graph graphs[2] = {loader_capture(SW_CU_STREAM_CAPTURE_MODE_GLOBAL)};
        void *y = loader.tensors[1].address;
        CHECK_OK(sw_device_allocate(loader.device, LOADER_BYTES, 8, 0, &loader.tensors[1].address, &test_error));
        loader.n.value.i32 += 100;
        graphs[1] = loader_capture(SW_CU_STREAM_CAPTURE_MODE_GLOBAL);
        loader.n.value.i32 -= 100;
        loader.tensors[1].address = y;
        cu_graph_exec execs[] = {loader_instantiate(graphs[0]), loader_instantiate(graphs[1])};
        cu_stream other;
        CU(loader.cu.cuStreamCreate(&other, SW_CU_STREAM_NON_BLOCKING));
        for (int round = 0; round < 200; round++) {
            CU(loader.cu.cuGraphLaunch(execs[1], other));
            CHECK(loader_computes(execs[0]));
        }
        CHECK_EQ(loader_status().admitted, 400);
        CHECK(loader.controls->pauses > pauses);
        for (int i = 0; i < 2; i++) {
            CU(loader.cu.cuGraphExecDestroy(execs[i]));
            CU(loader.cu.cuGraphDestroy(graphs[i]));
        }
        CU(loader.cu.cuStreamDestroy(other));
        loader_close();
    }
}

TEST(one_capture_may_hold_more_executables_than_it_can_list) {
    loader_open(0);
    sw_stream caller = sw_cuda_stream(loader.device, loader.stream);
    sw_layout layout = test_layout(&loader.plan, 1);
    sw_slot *full;
    sw_capture capture;
    CHECK_OK(sw_slot_prepare(loader.device, &layout, NULL, &full, &test_error));
    long allocations = loader.controls->allocations;
    CHECK_OK(sw_capture_begin(caller, SW_CAPTURE_GLOBAL, &test_error));
    for (uint32_t i = 0; i < SW_REGISTRY_CALLABLES; i++) {
        sw_callable callable;
        CHECK_OK(sw_slot_register(full, loader.plan, &callable, &test_error));
        CHECK_OK(sw_slot_launch(full, callable, &loader.args, caller, &test_error));
    }
    CHECK_OK(loader_launch());
    CHECK_OK(sw_capture_end(caller, &capture, &test_error));
    CHECK_EQ(loader.controls->allocations, allocations);
    CHECK_REFUSED(sw_slot_close(loader.slot, &test_error), SW_BUSY, "capture");
    CHECK_OK(sw_capture_replay(capture, caller, &test_error));
    CHECK_EQ(loader_status().admitted, 1);
    sw_capture_destroy(capture);
    CHECK_OK(sw_slot_close(full, &test_error));
    loader_close();
}

TEST(a_capture_is_ended_and_replayed_only_where_it_may_be) {
    loader_open(0);
    sw_stream caller;
    sw_capture capture;
    CHECK_OK(sw_stream_create(loader.device, SW_STREAM_CALLER, &caller, &test_error));
    CHECK_REFUSED(sw_capture_end(caller, &capture, &test_error), SW_INVALID_STATE, "began no capture");
    CHECK_OK(sw_capture_begin(caller, SW_CAPTURE_GLOBAL, &test_error));
    CHECK_OK(sw_capture_end(caller, &capture, &test_error));
    CHECK_OK(sw_capture_begin(caller, SW_CAPTURE_GLOBAL, &test_error));
    CHECK_REFUSED(sw_capture_replay(capture, caller, &test_error), SW_INVALID_STATE, "into another capture");
    sw_capture_destroy(capture);
    CHECK_OK(sw_slot_launch(loader.slot, loader.callable, &loader.args, caller, &test_error));
    sw_stream_destroy(caller);
    CHECK(loader_computes(NULL));
    loader_close();
}

/* A loader's whole life, stopping at its first failure. */
typedef struct life {
    sw_cuda_options options;
    sw_plan *plan;
    sw_device *device;
    sw_capture capture;
    cu_graph graph;
} life;

static sw_status capture_twice(life *run, sw_stream caller) {
    SW_TRY(sw_capture_begin(caller, SW_CAPTURE_GLOBAL, &test_error));
    sw_status status = sw_slot_launch(loader.slot, loader.callable, &loader.args, caller, &test_error);
    sw_status ended = sw_capture_end(caller, &run->capture, status == SW_OK ? &test_error : NULL);
    SW_TRY(status != SW_OK ? status : ended);
    SW_TRY(SW_CU(&loader.cu, &test_error, cuStreamBeginCapture, loader.stream, SW_CU_STREAM_CAPTURE_MODE_GLOBAL));
    status = sw_slot_launch(loader.slot, loader.callable, &loader.args, caller, &test_error);
    (void)loader.cu.cuStreamEndCapture(loader.stream, &run->graph);
    return status;
}

static sw_status live(life *run) {
    cu_module module;
    sw_layout layout = test_layout(&run->plan, 1);
    SW_TRY(create(run->options, &run->device));
    SW_TRY(sw_cuda_load_file(run->device, loader_ptx_path(), &module, &test_error));
    SW_TRY(sw_cuda_add_module(run->device, module, sw_plan_graph(run->plan), &test_error));
    SW_TRY(sw_slot_prepare(run->device, &layout, NULL, &loader.slot, &test_error));
    SW_TRY(sw_slot_register(loader.slot, run->plan, &loader.callable, &test_error));
    sw_stream caller = sw_cuda_stream(run->device, loader.stream);
    SW_TRY(sw_slot_launch(loader.slot, loader.callable, &loader.args, caller, &test_error));
    SW_TRY(capture_twice(run, caller));
    SW_TRY(sw_capture_replay(run->capture, caller, &test_error));
    SW_TRY(sw_stream_synchronize(caller, &test_error));
    return sw_slot_check(loader.slot, &test_error);
}

static bool fault_struck;

static sw_status live_and_clean_up(const sw_allocator *allocator, void *flags) {
    life run = {.options = {.flags = *(uint32_t *)flags, .allocator = allocator}, .plan = test_plan(loader_diamond)};
    sw_status status = live(&run);
    fault_struck = atomic_exchange(&loader.controls->calls_until_fault, 0) == 0;
    sw_error cause = test_error;
    sw_capture_destroy(run.capture);
    CU(run.graph != NULL ? loader.cu.cuGraphDestroy(run.graph) : 0);
    loader_close_slot();
    sw_device_release(run.device);
    sw_plan_release(run.plan);
    test_error = cause;
    return status;
}

TEST(whichever_driver_call_fails_it_is_reported_and_nothing_leaks) {
    for (uint32_t flags = 0; flags <= SW_CUDA_CONDITIONAL; flags++) {
        loader_open_device(0);
        for (long nth = 1;; nth++) {
            loader.controls->calls_until_fault = nth;
            sw_status status = live_and_clean_up(NULL, &flags);
            CHECK_EQ(status != SW_OK, fault_struck);
            if (!fault_struck) {
                CHECK(nth > 100);
                break;
            }
            CHECK_CONTAINS(test_error.message, "CUDA_ERROR_UNKNOWN");
        }
        loader_close();
    }
}

TEST(whichever_host_allocation_fails_nothing_leaks) {
    loader_open_device(0);
    test_every_allocation_failure(live_and_clean_up, &(uint32_t){SW_CUDA_CONDITIONAL});
    loader_close();
}
