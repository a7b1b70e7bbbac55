#include "tests/devices/opencl/loader.h"

#include <stdio.h>
#include <stdlib.h>

const char *loader_kernels_path(void) {
    const char *path = getenv("SLOTWISE_TEST_CL");
    return path != NULL ? path : SOURCE_DIR "/tests/devices/opencl/kernels.cl";
}

static void write_words(test_loader *loader, int tensor, int32_t step) {
    int32_t words[LOADER_WORDS];
    for (int32_t i = 0; i < LOADER_WORDS; i++) {
        words[i] = i * step;
    }
    CHECK_OK(sw_device_copy(loader->device, SW_COPY_TO_DEVICE, loader->tensors[tensor].address, words, sizeof words,
                            &test_error));
}

test_loader *loader_open(const sw_opencl_options *options) {
    static const char *const names[] = {"add", "sum", "values", "shape", "reverse", "four", "meet"};
    static test_loader loader;
    sw_opencl_options usual = test_opencl_options();
    test_opencl_proxy()->reuses_programs = options == NULL || options->context == NULL;
    loader = (test_loader){opencl_load_calls(), test_opencl_proxy()->counts.live_objects,
                           .tensors = {{"x", NULL, LOADER_BYTES}, {"y", NULL, LOADER_BYTES}}};
    CHECK_OK(sw_opencl_create(options != NULL ? options : &usual, &loader.device, &test_error));
    CHECK_OK(sw_opencl_build_file(loader.device, loader_kernels_path(), NULL, &loader.program, &test_error));
    for (size_t i = 0; i < SW_COUNT_OF(names); i++) {
        sw_opencl_kernel kernel = {sizeof kernel, .name = names[i], .program = loader.program};
        CHECK_OK(sw_opencl_add_kernel(loader.device, &kernel, &test_error));
    }
    CHECK_OK(sw_stream_create(loader.device, SW_STREAM_CALLER, &loader.stream, &test_error));
    for (int i = 0; i < 2; i++) {
        CHECK_OK(sw_device_allocate(loader.device, LOADER_BYTES, 256, 0, &loader.tensors[i].address, &test_error));
        write_words(&loader, i, i == 0);
    }
    sw_plan *plan = test_plan("t");
    sw_sizes sizes;
    sw_layout layout;
    CHECK_OK(sw_plan_sizes(plan, &sizes));
    sw_plan_release(plan);
    sizes.heap_bytes = sizes.image_bytes = sizes.definition_bytes = sizes.scheduler_bytes = 1 << 16;
    CHECK_OK(sw_layout_aggregate(&sizes, 1, &layout, &test_error));
    CHECK_OK(sw_slot_prepare(loader.device, &layout, NULL, &loader.slot, &test_error));
    return &loader;
}

void loader_close(test_loader *loader) {
    CHECK_OK(sw_stream_synchronize(loader->stream, &test_error));
    CHECK_OK(sw_slot_close(loader->slot, &test_error));
    sw_stream_destroy(loader->stream);
    sw_device_release(loader->device);
    CHECK_EQ(test_opencl_proxy()->counts.live_objects, loader->objects_before);
}

sw_status loader_register(test_loader *loader, const char *sketch) {
    char text[4096];
    (void)snprintf(text, sizeof text, "graph g; x:input 256; y:output 256; %s", sketch);
    sw_plan *plan = test_plan_with(text, (sw_plan_options){.mode = SW_MODE_PARALLEL});
    sw_status status = sw_slot_register(loader->slot, plan, &loader->callable, &test_error);
    sw_plan_release(plan);
    return status;
}

sw_status loader_launch(test_loader *loader, sw_stream stream) {
    sw_launch_args args = {sizeof args, 2, loader->tensors};
    return sw_slot_launch(loader->slot, loader->callable, &args, stream, &test_error);
}

sw_capture loader_capture(test_loader *loader) {
    sw_capture capture = {0};
    CHECK_OK(sw_capture_begin(loader->stream, SW_CAPTURE_GLOBAL, &test_error));
    CHECK_OK(loader_launch(loader, loader->stream));
    CHECK_OK(sw_capture_end(loader->stream, &capture, &test_error));
    return capture;
}

const int32_t *loader_take_y(test_loader *loader) {
    CHECK_OK(sw_stream_synchronize(loader->stream, &test_error));
    CHECK_OK(sw_device_copy(loader->device, SW_COPY_TO_HOST, loader->y, loader->tensors[1].address, LOADER_BYTES,
                            &test_error));
    write_words(loader, 1, 0);
    return loader->y;
}

ocl_event loader_gate(test_loader *loader, sw_stream stream) {
    ocl_event gate = loader->cl.clCreateUserEvent(sw_opencl_context(loader->device), NULL);
    CHECK_EQ(loader->cl.clEnqueueBarrierWithWaitList(stream.handle, 1, &gate, NULL), SW_CL_SUCCESS);
    return gate;
}

void loader_open_gate(test_loader *loader, ocl_event gate) {
    CHECK_EQ(loader->cl.clSetUserEventStatus(gate, SW_CL_COMPLETE), SW_CL_SUCCESS);
    loader->cl.clReleaseEvent(gate);
}
