/* Fails each driver call and each host allocation in turn, once and from then on, through a loader's whole life with
 * real kernels on several queues. The conformance suite does the same with callbacks and the witness. */
#include "tests/devices/opencl/loader.h"
#include "tests/support/allocator.h"

static const char diamond[] = "graph g; x:input 256; y:output 256; h 256; k 256; m 256; r 256; v 256;"
                              "a kernel add in x out h i32 1 block 64x1x1; b kernel add in h out k i32 2 block 64x1x1;"
                              "c kernel add in h out m i32 3 block 64x1x1; d kernel sum in k in m out y block 64x1x1;"
                              "e kernel reverse in x out r grid 4x1x1 block 16x1x1 shared 64;"
                              "f kernel values out v i32 0 i64 0 f32 0 f64 0 blob 07000000000020400900000000000000 "
                              "blob 07000000000020400900000000000000 blob 0000 f32 0 blob 0000000000000000 grid 1x1x1";

typedef struct life {
    sw_plan *plan;
    sw_opencl_options options;
    sw_device *device;
    sw_stream stream;
    sw_slot *slot;
    sw_capture capture;
    sw_tensor tensors[2];
} life;

static sw_status load(life *self, sw_callable *out_callable) {
    ocl_program program;
    sw_layout layout = test_layout(&self->plan, 1);
    SW_TRY(sw_opencl_list(&self->options, 0, &(sw_opencl_listing){0}, &test_error));
    SW_TRY(sw_opencl_create(&self->options, &self->device, &test_error));
    SW_TRY(sw_opencl_build_file(self->device, loader_kernels_path(), NULL, &program, &test_error));
    SW_TRY(sw_opencl_add_program(self->device, program, sw_plan_graph(self->plan), &test_error));
    SW_TRY(sw_stream_create(self->device, SW_STREAM_CALLER, &self->stream, &test_error));
    for (int i = 0; i < 2; i++) {
        self->tensors[i].bytes = LOADER_BYTES;
        SW_TRY(sw_device_allocate(self->device, LOADER_BYTES, 256, 0, &self->tensors[i].address, &test_error));
    }
    SW_TRY(sw_slot_prepare(self->device, &layout, NULL, &self->slot, &test_error));
    return sw_slot_register(self->slot, self->plan, out_callable, &test_error);
}

static sw_status serve(life *self) {
    sw_callable callable;
    int32_t words[LOADER_WORDS] = {10};
    sw_launch_args args = {sizeof args, 2, self->tensors};
    SW_TRY(load(self, &callable));
    SW_TRY(sw_device_copy(self->device, SW_COPY_TO_DEVICE, self->tensors[0].address, words, sizeof words, &test_error));
    SW_TRY(sw_slot_launch(self->slot, callable, &args, self->stream, &test_error));
    SW_TRY(sw_capture_begin(self->stream, SW_CAPTURE_GLOBAL, &test_error));
    SW_TRY(sw_stream_copy(self->stream, self->tensors[0].address, self->tensors[1].address, LOADER_BYTES, &test_error));
    SW_TRY(sw_slot_launch(self->slot, callable, &args, self->stream, &test_error));
    SW_TRY(sw_capture_end(self->stream, &self->capture, &test_error));
    for (int i = 0; i < 2; i++) {
        SW_TRY(sw_capture_replay(self->capture, self->stream, &test_error));
    }
    SW_TRY(sw_slot_unregister(self->slot, callable, &test_error));
    SW_TRY(sw_slot_check(self->slot, &test_error));
    SW_TRY(sw_device_copy(self->device, SW_COPY_TO_HOST, words, self->tensors[1].address, sizeof words, &test_error));
    /* Each run makes x into 2x + 7. */
    CHECK_EQ(words[0], 129);
    return SW_OK;
}

/* The faults go on meanwhile, except while the device goes: the real driver's work does not stop for them. */
static void end(life *self) {
    sw_capture_destroy(self->capture);
    if (self->stream.handle != NULL) {
        sw_capture unfinished = {0};
        sw_capture_destroy(sw_capture_end(self->stream, &unfinished, NULL) == SW_OK ? unfinished : (sw_capture){0});
        CHECK_EQ(opencl_load_calls().clFinish(self->stream.handle), SW_CL_SUCCESS);
    }
    sw_stream_destroy(self->stream);
    CHECK_OK(sw_slot_close(self->slot, NULL) == SW_OK ? SW_OK : sw_slot_abandon(self->slot, &test_error));
    test_opencl_proxy()->counts.calls_until_fault = 0;
    sw_device_release(self->device);
}

static sw_plan *plan_diamond(void) {
    test_opencl_proxy()->reuses_programs = true;
    return test_plan_with(diamond, (sw_plan_options){.mode = SW_MODE_PARALLEL});
}

TEST(every_driver_call_may_fail) {
    double_controls *driver = &test_opencl_proxy()->counts;
    sw_plan *plan = plan_diamond();
    sw_opencl_options options = test_opencl_options();
    for (int keeps_failing = 0; keeps_failing < 2; keeps_failing++) {
        long nth = 0;
        do {
            test_allocator host;
            test_allocator_init(&host);
            options.allocator = &host.allocator;
            life self = {plan, options};
            driver->faults = 0;
            driver->keep_failing = keeps_failing;
            driver->calls_until_fault = ++nth;
            if (serve(&self) != SW_OK) {
                CHECK(driver->faults > 0);
                CHECK(strstr(test_error.message, "CL_OUT_OF_RESOURCES") || strstr(test_error.message, "clSVMAlloc"));
            }
            end(&self);
            CHECK_EQ(driver->live_objects, 0);
            CHECK_EQ(host.live, 0);
        } while (driver->faults > 0);
        CHECK(nth > 300);
    }
    sw_plan_release(plan);
}

static sw_status live_with(const sw_allocator *allocator, void *plan) {
    life self = {plan, test_opencl_options()};
    self.options.allocator = allocator;
    sw_status status = serve(&self);
    end(&self);
    CHECK_EQ(test_opencl_proxy()->counts.live_objects, 0);
    return status;
}

TEST(every_host_allocation_may_fail) {
    sw_plan *plan = plan_diamond();
    test_every_allocation_failure(live_with, plan);
    sw_plan_release(plan);
}
