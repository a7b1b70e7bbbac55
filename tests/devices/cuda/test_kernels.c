/* A user's kernels: where they come from, what they are given, and what is refused. */
#include <stdio.h>

#include "slotwise/sim.h"
#include "tests/devices/cuda/loader.h"

static sw_status add(sw_cuda_kernel kernel) {
    kernel.struct_size = sizeof kernel;
    return sw_cuda_add_kernel(loader.device, &kernel, &test_error);
}

static sw_status queue_add(void *context, const sw_kernel_call *call, sw_error *error) {
    void *values[] = {(void *)&call->args[0].address, (void *)&call->args[1].address, (void *)&call->args[2].address};
    return SW_CU(&loader.cu, error, cuLaunchKernel, context, call->geometry->grid[0], 1, 1, call->geometry->block[0], 1,
                 1, 0, call->stream.handle, values, NULL);
}

static void check_launch_and_replay(void) {
    cu_graph graph = loader_capture(SW_CU_STREAM_CAPTURE_MODE_GLOBAL);
    cu_graph_exec exec = loader_instantiate(graph);
    CHECK(loader_computes(exec));
    CHECK(loader_computes(NULL));
    CU(loader.cu.cuGraphExecDestroy(exec));
    CU(loader.cu.cuGraphDestroy(graph));
}

TEST(kernels_come_from_a_module_a_function_or_a_callback) {
    for (int source = 0; source < 3; source++) {
        loader_open_device(0);
        cu_function function;
        CU(loader.cu.cuModuleGetFunction(&function, loader.module, "add"));
        if (source == 1) {
            CHECK_OK(add((sw_cuda_kernel){.name = "add", .function = function}));
        } else if (source == 2) {
            sw_kernel kernel = {sizeof kernel, SW_KERNEL_ANY_ARGUMENTS, "add", .callback = queue_add,
                                .context = function};
            CU(loader.cu.cuFuncLoad(function));
            CHECK_OK(sw_device_add_kernel(loader.device, &kernel, &test_error));
        }
        sw_plan *plan = test_plan(loader_diamond);
        CHECK_OK(sw_cuda_add_module(loader.device, loader.module, sw_plan_graph(plan), &test_error));
        CHECK_EQ(sw_device_find_kernel(loader.device, "add")->callback != NULL, source == 2);
        CHECK(sw_device_find_kernel(loader.device, "mixed") == NULL);
        CHECK_OK(loader_use(plan));
        check_launch_and_replay();
        loader_close();
    }
}

/* One task that calls `mixed` under another name. */
static sw_plan *mixed_plan(const char *small, const char *launch) {
    char text[1024];
    (void)snprintf(
        text, sizeof text,
        "y:output 256; only kernel renamed %s out y[8+40] %s f64 2.5 blob 06000000feff0100 f32 -0.25 i64 -5000000000",
        launch, small);
    return test_plan(text);
}

static void open_mixed(void) {
    loader_open_device(0);
    CHECK_OK(add((sw_cuda_kernel){.name = "renamed", .module = loader.module, .symbol = "mixed"}));
    loader.args = (sw_launch_args){sizeof loader.args, 1, &loader.tensors[1]};
}

TEST(a_kernel_gets_its_arguments_geometry_and_shared_memory) {
    open_mixed();
    /* More than the 48 KiB that a kernel has without asking. */
    CHECK_OK(loader_use(mixed_plan("i32 7", "grid 3x2x1 block 5x1x2 shared 60000")));
    CHECK_OK(loader_launch());
    CHECK_EQ(loader_status().admitted, 1);
    double y[6];
    CHECK_OK(sw_device_copy(loader.device, SW_COPY_TO_HOST, y, loader.tensors[1].address, sizeof y, &test_error));
    CHECK(y[1] == (7 * 6 - 2) / 2.0 && y[2] == 2.5 && y[3] == -0.25 && y[4] == -5e9 && y[5] == 3 * 5);
    loader_close();
}

TEST(a_task_that_cannot_run_is_refused_at_registration_by_name) {
    static const struct {
        const char *small;
        const char *launch;
        sw_status status;
        const char *cause;
    } cases[] = {{"i32 7", "grid 1x65535x1 block 1x1x64", SW_OK, ""},
                 {"i64 7", "grid 1x1x1 block 1x1x1", SW_INVALID_ARGUMENT, "argument 1"},
                 {"i32 7", "", SW_INVALID_ARGUMENT, "no launch geometry"},
                 {"i32 7", "grid 1x65536x1 block 1x1x1", SW_CAPACITY_EXCEEDED, "grid[1]"},
                 {"i32 7", "grid 1x1x1 block 1x1x65", SW_CAPACITY_EXCEEDED, "block[2]"},
                 {"i32 7", "grid 1x1x1 block 64x17x1", SW_CAPACITY_EXCEEDED, "1088 threads"},
                 {"i32 7", "grid 1x1x1 block 1x1x1 shared 4000000000", SW_CAPACITY_EXCEEDED, "shared memory"}};
    open_mixed();
    for (size_t i = 0; i < SW_COUNT_OF(cases); i++) {
        CHECK_REFUSED(loader_use(mixed_plan(cases[i].small, cases[i].launch)), cases[i].status, cases[i].cause);
        CHECK_CONTAINS(test_error.message, cases[i].status != SW_OK ? "task \"only\"" : "");
    }
    loader_close();
}

TEST(a_bad_kernel_or_module_is_refused) {
    loader_open_device(0);
    cu_module module = loader.module;
    sw_param params[] = {{SW_PARAM_POINTER, 8}, {SW_PARAM_POINTER, 8}, {SW_PARAM_INTEGER, 4}};
    sw_cuda_kernel typed = {.name = "add", .module = module, .params = params, .param_count = 2};
    CHECK_REFUSED(add(typed), SW_INVALID_ARGUMENT, "it has 3 parameters, not 2");
    typed.param_count = 3;
    CHECK_REFUSED(add(typed), SW_INVALID_ARGUMENT, "parameter 2 has 8 bytes, not 4");
    params[2] = params[0];
    CHECK_OK(add(typed));
    CHECK_REFUSED(add(typed), SW_INVALID_ARGUMENT, "already has");
    CHECK_REFUSED(add((sw_cuda_kernel){.name = "absent", .module = module}), SW_NOT_FOUND, "no symbol \"absent\"");
    CHECK_REFUSED(add((sw_cuda_kernel){.name = "stretch"}), SW_INVALID_ARGUMENT, "function or a module");
    CHECK_REFUSED(add((sw_cuda_kernel){.module = module}), SW_INVALID_ARGUMENT, "name");

    static const char future[] = ".version 99.0\n.target sm_75\n.address_size 64\n";
    CHECK_REFUSED(sw_cuda_load_module(loader.device, "no code", 7, &module, &test_error), SW_INVALID_ARGUMENT,
                  "cuModuleLoadDataEx");
    CHECK_REFUSED(sw_cuda_load_module(loader.device, future, sizeof future - 1, &module, &test_error), SW_INCOMPATIBLE,
                  "PTX_VERSION");
    CHECK_REFUSED(sw_cuda_load_module(loader.device, "", 0, &module, &test_error), SW_INVALID_ARGUMENT, "empty");
    CHECK_REFUSED(sw_cuda_load_file(loader.device, test_scratch_path("absent.ptx"), &module, &test_error), SW_IO_ERROR,
                  "absent.ptx");
    CHECK_REFUSED(sw_cuda_launch_witness(NULL, sw_cuda_stream(loader.device, loader.stream), "", 1, &test_error),
                  SW_INVALID_ARGUMENT, "40 bytes");

    sw_kernel foreign = {sizeof foreign, .name = "foreign", .context = module};
    CHECK_OK(sw_device_add_kernel(loader.device, &foreign, &test_error));
    CHECK_REFUSED(loader_use(test_plan("t kernel foreign")), SW_INVALID_ARGUMENT, "sw_cuda_add_kernel");

    sw_device *sim;
    CHECK_OK(sw_sim_create(NULL, &sim, &test_error));
    CHECK_REFUSED(sw_cuda_load_file(sim, loader_ptx_path(), &module, &test_error), SW_INVALID_ARGUMENT, "not a CUDA");
    CHECK(sw_cuda_context(sim) == NULL);
    sw_device_release(sim);
    loader_close();
}

static sw_status fail_last_task(void *context, const sw_kernel_call *call, sw_error *error) {
    (void)context;
    return call->task == 2 ? sw_fail(error, SW_UNSUPPORTED, "no such algorithm") : SW_OK;
}

TEST(a_failing_callback_fails_the_launch_and_gives_the_slot_up) {
    for (int captured = 0; captured < 2; captured++) {
        loader_open(0);
        cu_graph graphs[2] = {loader_capture(SW_CU_STREAM_CAPTURE_MODE_GLOBAL)};
        CHECK_OK(
            sw_slot_register_callback(loader.slot, loader.plan, fail_last_task, NULL, &loader.callable, &test_error));
        CU(captured ? loader.cu.cuStreamBeginCapture(loader.stream, SW_CU_STREAM_CAPTURE_MODE_GLOBAL) : 0);
        CHECK_REFUSED(loader_launch(), SW_UNSUPPORTED, "task \"join\" (kernel \"add\"): no such algorithm");
        CU(captured ? loader.cu.cuStreamEndCapture(loader.stream, &graphs[1]) : 0);
        for (int i = captured; i >= 0; i--) {
            cu_graph_exec exec = loader_instantiate(graphs[i]);
            CHECK_EQ(loader_computes(exec), i == 0);
            CU(loader.cu.cuGraphExecDestroy(exec));
            CU(loader.cu.cuGraphDestroy(graphs[i]));
        }
        CHECK_EQ(loader_status().refused, 0);
        loader_close();
    }
}

typedef enum misdeed { WAIT_FOR_STREAM, HIDE_THE_ERROR, LEAVE_UNJOINED, WAIT_FOR_CONTEXT, MISDEEDS } misdeed;

typedef struct culprit {
    misdeed deed;
    cu_stream side;
    cu_event event;
} culprit;

static sw_status break_capture(void *context, const sw_kernel_call *call, sw_error *error) {
    const culprit *self = context;
    if (call->task != 2) {
        return SW_OK;
    }
    if (self->deed == LEAVE_UNJOINED) {
        CU(loader.cu.cuEventRecordWithFlags(self->event, call->stream.handle, 0));
        CU(loader.cu.cuStreamWaitEvent(self->side, self->event, 0));
        return SW_CU(&loader.cu, error, cuMemcpyDtoDAsync, (uintptr_t)call->args[2].address,
                     (uintptr_t)call->args[0].address, 4, self->side);
    }
    cu_result result = self->deed == WAIT_FOR_CONTEXT ? loader.more.cuCtxSynchronize()
                                                      : loader.cu.cuStreamSynchronize(call->stream.handle);
    return self->deed == HIDE_THE_ERROR ? SW_OK : sw_cuda_status(&loader.cu, result, "waiting", error);
}

TEST(a_callback_that_breaks_the_capture_crashes_nothing_and_leaves_the_slot_free) {
    for (misdeed deed = 0; deed < MISDEEDS; deed++) {
        loader_open(0);
        culprit self = {deed};
        CU(loader.cu.cuStreamCreate(&self.side, SW_CU_STREAM_NON_BLOCKING));
        CU(loader.cu.cuEventCreate(&self.event, SW_CU_EVENT_DISABLE_TIMING));
        cu_graph graphs[2] = {loader_capture(SW_CU_STREAM_CAPTURE_MODE_GLOBAL)};
        CHECK_OK(
            sw_slot_register_callback(loader.slot, loader.plan, break_capture, &self, &loader.callable, &test_error));
        CU(loader.cu.cuStreamBeginCapture(loader.stream, SW_CU_STREAM_CAPTURE_MODE_GLOBAL));
        /* In the default form the branch is the caller's, who hears of it at the end. */
        CHECK_EQ(loader_launch(), deed == LEAVE_UNJOINED && !loader_is_conditional() ? SW_OK : SW_INVALID_STATE);
        bool survives = loader.cu.cuStreamEndCapture(loader.stream, &graphs[1]) == SW_CUDA_SUCCESS;
        /* A real driver may also invalidate the caller's capture. */
        CHECK(loader.controls == NULL || survives == (loader_is_conditional() && deed != WAIT_FOR_CONTEXT));
        for (int i = survives; i >= 0; i--) {
            cu_graph_exec exec = loader_instantiate(graphs[i]);
            CHECK_EQ(loader_computes(exec), i == 0);
            CU(loader.cu.cuGraphExecDestroy(exec));
            CU(loader.cu.cuGraphDestroy(graphs[i]));
        }
        CHECK_EQ(loader_status().refused, 0);
        CU(loader.cu.cuEventDestroy(self.event));
        CU(loader.cu.cuStreamDestroy(self.side));
        loader_close();
    }
}

static sw_status load_for(const char *target, const char *rest) {
    char ptx[256];
    cu_module module;
    int length = snprintf(ptx, sizeof ptx,
                          "// .target sm_999\n/* .target sm_998 */ .version 8.0\n.target %s\n.address_size 64\n%s",
                          target, rest);
    return sw_cuda_load_module(loader.device, ptx, (size_t)length, &module, &test_error);
}

TEST(ptx_for_another_gpu_is_incompatible_and_bad_ptx_is_invalid) {
    loader_open_device(0);
    const char *arch = sw_device_get_info(loader.device)->arch;
    CHECK_OK(load_for("sm_75", ""));
    CHECK_REFUSED(
        load_for("sm_75", ".visible .entry large() { .shared .b8 tile[65536]; st.shared.u8 [tile], 1; ret; }"),
        SW_INVALID_ARGUMENT, "INVALID_PTX");
    if (loader.controls != NULL) {
        CHECK_REFUSED(load_for("sm_100", ""), SW_INCOMPATIBLE, "the PTX is for sm_100, and the GPU is sm_90");
        CHECK_OK(load_for("sm_90a", ""));
    } else if (strcmp(arch, "sm_90") != 0) {
        CHECK_EQ(load_for("sm_90a", ""), SW_INCOMPATIBLE);
    }
    loader_close();
}

TEST(memory_is_aligned_and_a_refusal_gives_the_size) {
    loader_open_device(0);
    void *address;
    for (uint64_t alignment = 1; alignment <= 1 << 22; alignment *= 4) {
        CHECK_OK(sw_device_allocate(loader.device, 300, alignment, 0, &address, &test_error));
        CHECK_EQ((uintptr_t)address % alignment, 0);
        CHECK_OK(sw_device_copy(loader.device, SW_COPY_TO_DEVICE, (char *)address + 299, "", 1, &test_error));
        CHECK_OK(sw_device_free(loader.device, address, &test_error));
    }
    CHECK_REFUSED(sw_device_free(loader.device, address, &test_error), SW_INVALID_ARGUMENT, "no block");
    CHECK_REFUSED(sw_device_allocate(loader.device, 1ULL << 44, 1, 0, &address, &test_error), SW_OUT_OF_MEMORY,
                  "17592186044416 bytes");
    CHECK_REFUSED(sw_device_allocate(loader.device, UINT64_MAX, 1024, 0, &address, &test_error), SW_OUT_OF_MEMORY,
                  "no GPU has");
    loader_close();
}
