#include "tests/devices/cuda/loader.h"

#include <dlfcn.h>
#include <time.h>

test_loader loader;

const char loader_diamond[] = "graph diamond; scalar n i32; x:input 256; a 256; b 256; y:output 256;"
                              "left kernel stretch grid 1x1x1 block 32x1x1 in x out a i32 64 i32 64 i32 1;"
                              "right kernel stretch grid 3x1x1 block 8x1x1 in x out b i32 64 i32 64 scalar n;"
                              "join kernel add grid 2x1x1 block 32x1x1 in a in b out y";

const char *loader_ptx_path(void) {
    const char *path = getenv("SLOTWISE_TEST_PTX");
    return path != NULL ? path : SOURCE_DIR "/tests/devices/cuda/kernels.ptx";
}

void loader_open_driver(void) {
    const char *library = test_cuda_options().library;
    loader = (test_loader){0};
    if (sw_cuda_driver_open(library, &loader.cu, &test_error) != SW_OK) {
        CHECK(library == NULL);
        test_skip_without_gpu();
    }
    CHECK_OK(loader_find_calls(&loader.cu, &loader.more, &test_error));
    if (library != NULL) {
        loader.controls = dlsym(dlopen(library, RTLD_NOW), "cuda_double_controls");
        CHECK(loader.controls != NULL);
        loader.objects_before = loader.controls->live_objects;
    }
    CU(loader.cu.cuDeviceGet(&loader.gpu, 0));
    CU(loader.cu.cuDevicePrimaryCtxRetain(&loader.context, loader.gpu));
    CU(loader.cu.cuCtxPushCurrent(loader.context));
    CU(loader.cu.cuStreamCreate(&loader.stream, 0));
}

void loader_open_device(uint32_t more_flags) {
    loader_open_driver();
    sw_cuda_options options = test_cuda_options();
    options.flags |= more_flags;
    options.wait_ms = LOADER_WAIT_MS;
    CHECK_OK(sw_cuda_create(&options, &loader.device, &test_error));
    CHECK_OK(sw_cuda_load_file(loader.device, loader_ptx_path(), &loader.module, &test_error));
    for (int i = 0; i < 2; i++) {
        loader.tensors[i] = (sw_tensor){i == 0 ? "x" : "y", NULL, LOADER_BYTES};
        CHECK_OK(sw_device_allocate(loader.device, LOADER_BYTES, 8, 0, &loader.tensors[i].address, &test_error));
    }
    loader.n = (sw_scalar_value){"n", {.i32 = 7}};
    loader.args = (sw_launch_args){sizeof loader.args, 2, loader.tensors, &loader.n, 1};
}

void loader_open(uint32_t more_flags) {
    loader_open_device(more_flags);
    sw_plan *plan = test_plan(loader_diamond);
    CHECK_OK(sw_cuda_add_module(loader.device, loader.module, sw_plan_graph(plan), &test_error));
    CHECK_OK(loader_use(plan));
}

bool loader_eventually(bool (*holds)(void)) {
    for (int attempt = 0; attempt < 10000; attempt++) {
        if (holds()) {
            return true;
        }
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    return false;
}

static bool slot_closes(void) {
    CU(loader.more.cuCtxSynchronize());
    return sw_slot_close(loader.slot, &test_error) == SW_OK;
}

void loader_close_slot(void) {
    CHECK(loader_eventually(slot_closes));
    sw_plan_release(loader.plan);
    loader.slot = NULL;
    loader.plan = NULL;
}

static bool nothing_is_left(void) {
    return loader.controls == NULL || loader.controls->live_objects == loader.objects_before;
}

void loader_close(void) {
    cu_context popped;
    loader_close_slot();
    sw_device_release(loader.device);
    CU(loader.cu.cuStreamDestroy(loader.stream));
    CU(loader.cu.cuCtxPopCurrent(&popped));
    CHECK(popped == loader.context);
    CU(loader.cu.cuDevicePrimaryCtxRelease(loader.gpu));
    CHECK(loader_eventually(nothing_is_left));
}

sw_status loader_use(sw_plan *plan) {
    loader_close_slot();
    loader.plan = plan;
    sw_layout layout = test_layout(&plan, 1);
    CHECK_OK(sw_slot_prepare(loader.device, &layout, NULL, &loader.slot, &test_error));
    return sw_slot_register(loader.slot, plan, &loader.callable, &test_error);
}

sw_status loader_launch(void) {
    return sw_slot_launch(loader.slot, loader.callable, &loader.args, sw_cuda_stream(loader.device, loader.stream),
                          &test_error);
}

cu_graph loader_capture(unsigned mode) {
    cu_graph graph;
    CU(loader.cu.cuStreamBeginCapture(loader.stream, mode));
    CHECK_OK(loader_launch());
    CU(loader.cu.cuStreamEndCapture(loader.stream, &graph));
    return graph;
}

cu_graph_exec loader_instantiate(cu_graph graph) {
    cu_graph_exec exec;
    CU(loader.cu.cuGraphInstantiateWithFlags(&exec, graph, 0));
    return exec;
}

bool loader_computes(cu_graph_exec exec) {
    static uint32_t fresh;
    uint32_t x[LOADER_WORDS];
    uint32_t y[LOADER_WORDS];
    for (int i = 0; i < LOADER_WORDS; i++) {
        x[i] = fresh++;
    }
    CU(loader.cu.cuMemcpyHtoDAsync((uintptr_t)loader.tensors[0].address, x, sizeof x, loader.stream));
    if (exec != NULL) {
        CU(loader.cu.cuGraphLaunch(exec, loader.stream));
    } else {
        CHECK_OK(loader_launch());
    }
    CU(loader.cu.cuMemcpyDtoHAsync(y, (uintptr_t)loader.tensors[1].address, sizeof y, loader.stream));
    CU(loader.cu.cuStreamSynchronize(loader.stream));
    bool right = true;
    for (int i = 0; i < LOADER_WORDS; i++) {
        right &= y[i] == 6 * x[i] + 1 + (uint32_t)loader.n.value.i32;
    }
    return right;
}

sw_slot_status loader_status(void) {
    sw_slot_status status;
    CU(loader.more.cuCtxSynchronize());
    CHECK_OK(sw_slot_get_status(loader.slot, &status, &test_error));
    return status;
}

bool loader_is_conditional(void) {
    return sw_device_get_info(loader.device)->capabilities & SW_DEVICE_SKIPS_REFUSED;
}
