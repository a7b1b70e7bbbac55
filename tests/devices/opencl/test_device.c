/* Choosing a device, working in the loader's context and queue, and what a driver's own asynchrony could break. */
#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "slotwise/sim.h"
#include "tests/devices/opencl/loader.h"

static const char adder[] =
    "h 256; a kernel add in x out h i32 1 block 64x1x1; b kernel add in h out y i32 2 block 64x1x1";

/* First, since the driver starts its threads once. */
TEST(the_drivers_threads_take_none_of_the_hosts_signals) {
    test_loader *loader = loader_open(NULL);
    DIR *threads = opendir("/proc/self/task");
    int others = 0;
    for (struct dirent *entry; threads != NULL && (entry = readdir(threads)) != NULL;) {
        char line[512];
        (void)snprintf(line, sizeof line, "/proc/self/task/%s/status", entry->d_name);
        long id = strtol(entry->d_name, NULL, 10);
        FILE *file = id != 0 && id != getpid() ? fopen(line, "re") : NULL;
        while (file != NULL && fgets(line, sizeof line, file) != NULL) {
            if (strncmp(line, "SigBlk:", strlen("SigBlk:")) == 0) {
                CHECK(strtoull(line + strlen("SigBlk:"), NULL, 16) >> (SIGINT - 1) & 1);
                others++;
            }
        }
        CHECK(file == NULL || fclose(file) == 0);
    }
    CHECK(threads != NULL && closedir(threads) == 0 && others > 0);
    sigset_t own;
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &own) == 0 && !sigismember(&own, SIGINT));
    loader_close(loader);
}

static sw_status create(const char *choice, char out_name[SW_OPENCL_TEXT_BYTES]) {
    sw_opencl_options options = {sizeof options, .choice = choice, .library = test_opencl_options().library};
    sw_device *device;
    SW_TRY(sw_opencl_create(&options, &device, &test_error));
    (void)snprintf(out_name, SW_OPENCL_TEXT_BYTES, "%s", sw_device_get_info(device)->name);
    sw_device_release(device);
    return SW_OK;
}

TEST(a_device_without_shared_virtual_memory_is_listed_passed_over_and_refused_by_name) {
    sw_opencl_options options = test_opencl_options();
    sw_opencl_listing old;
    sw_opencl_listing real;
    char name[SW_OPENCL_TEXT_BYTES];
    test_opencl_proxy()->reuses_programs = false;
    test_opencl_proxy()->has_old_gpu = true;
    CHECK_OK(sw_opencl_list(&options, 0, &old, &test_error));
    CHECK_OK(sw_opencl_list(&options, 1, &real, &test_error));
    CHECK_REFUSED(sw_opencl_list(&options, 1000, &real, &test_error), SW_NOT_FOUND, "there are only");
    CHECK_TEXT(old.name, "Old GPU");
    CHECK_TEXT(old.type, "gpu");
    CHECK_TEXT(old.obstacle, "it has no shared virtual memory");
    CHECK_REFUSED(create("0", name), SW_UNSUPPORTED, "\"Old GPU\"");
    CHECK_REFUSED(create("old gpu", name), SW_UNSUPPORTED, "cannot be used: it has no shared virtual memory");
    CHECK_REFUSED(create("1000", name), SW_UNAVAILABLE, "the devices are 0 \"Old GPU\", 1 \"");
    CHECK_REFUSED(create("", name), SW_UNAVAILABLE, "there is no OpenCL device \"\"");
    CHECK_OK(create(NULL, name));
    CHECK(strcmp(name, old.name) != 0);
    const char *choices[] = {"1", real.name + 1, real.platform};
    for (size_t i = 0; i < SW_COUNT_OF(choices) && real.obstacle == NULL; i++) {
        CHECK_OK(create(choices[i], name));
        CHECK_TEXT(name, real.name);
    }
    test_opencl_proxy()->has_old_gpu = false;
}

TEST(bad_options_and_other_devices_are_refused) {
    sw_device *device;
    ocl_program program;
    sw_opencl_options options = {sizeof options, .library = "libno-such-driver.so"};
    CHECK_REFUSED(sw_opencl_create(&options, &device, &test_error), SW_UNAVAILABLE, "apt install pocl-opencl-icd");
    options.library = "libc.so.6";
    CHECK_REFUSED(sw_opencl_create(&options, &device, &test_error), SW_UNAVAILABLE, "lacks clGetPlatformIDs");
    options = test_opencl_options();
    options.queues = SW_OPENCL_MAX_QUEUES + 1;
    CHECK_REFUSED(sw_opencl_create(&options, &device, &test_error), SW_INVALID_ARGUMENT, "queues is 9");
    options.queues--;
    CHECK_OK(sw_opencl_create(&options, &device, &test_error));
    sw_device_release(device);
    CHECK_OK(sw_sim_create(NULL, &device, &test_error));
    CHECK_REFUSED(sw_opencl_build(device, "", NULL, &program, &test_error), SW_INVALID_ARGUMENT,
                  "not an OpenCL device");
    CHECK(sw_opencl_context(device) == NULL && sw_opencl_id(device) == NULL);
    sw_device_release(device);
}

TEST(memory_is_aligned_and_never_more_than_the_device_has) {
    test_loader *loader = loader_open(NULL);
    sw_device *device = loader->device;
    const sw_device_info *info = sw_device_get_info(device);
    void *address;
    for (uint64_t alignment = 1; alignment <= 1 << 20; alignment *= 4) {
        CHECK_OK(sw_device_allocate(device, 0, alignment, 0, &address, &test_error));
        CHECK_EQ((uintptr_t)address % alignment, 0);
        CHECK_OK(sw_device_free(device, address, &test_error));
    }
    CHECK_REFUSED(sw_device_free(device, &address, &test_error), SW_INVALID_ARGUMENT, "no allocation");
    CHECK_REFUSED(sw_device_allocate(device, info->largest_allocation + 1, 1, 0, &address, &test_error),
                  SW_OUT_OF_MEMORY, "in one allocation");
    CHECK_REFUSED(sw_device_allocate(device, UINT64_MAX, 1024, 0, &address, &test_error), SW_OUT_OF_MEMORY,
                  "too large");
    loader_close(loader);
}

TEST(it_works_in_the_loaders_context_and_queue_and_on_its_buffers) {
    test_loader *outer = loader_open(NULL);
    opencl_calls cl = outer->cl;
    ocl_device id = sw_opencl_id(outer->device);
    ocl_queue foreign = cl.clCreateCommandQueueWithProperties(sw_opencl_context(outer->device), id, NULL, NULL);
    loader_close(outer);
    ocl_context context = cl.clCreateContext(NULL, 1, &id, NULL, NULL, NULL);
    ocl_queue queue = cl.clCreateCommandQueueWithProperties(context, id, NULL, NULL);
    const uint64_t properties[] = {SW_CL_QUEUE_PROPERTIES, SW_CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
    ocl_queue unordered = cl.clCreateCommandQueueWithProperties(context, id, properties, NULL);
    sw_opencl_options options = {sizeof options, .context = context, .library = test_opencl_options().library};
    test_loader *loader = loader_open(&options);
    CHECK(sw_opencl_context(loader->device) == context);
    CHECK_OK(loader_register(loader, adder));
    sw_stream own;
    CHECK_REFUSED(sw_opencl_stream(loader->device, foreign, SW_STREAM_CALLER, &own, &test_error), SW_INVALID_ARGUMENT,
                  "another OpenCL context");
    if (unordered != NULL) {
        sw_capture capture = loader_capture(loader);
        CHECK_REFUSED(sw_capture_replay(capture, (sw_stream){loader->device, unordered}, &test_error),
                      SW_INVALID_ARGUMENT, "out of order");
        sw_capture_destroy(capture);
        cl.clReleaseCommandQueue(unordered);
    }
    CHECK_OK(sw_opencl_stream(loader->device, queue, SW_STREAM_CALLER, &own, &test_error));

    ocl_buffer buffers[2];
    for (int i = 0; i < 2; i++) {
        buffers[i] = cl.clCreateBuffer(context, SW_CL_MEM_USE_HOST_PTR, LOADER_BYTES, loader->tensors[i].address, NULL);
    }
    int32_t in[LOADER_WORDS] = {40};
    int32_t out = 0;
    ocl_event gate = loader_gate(loader, own);
    CHECK_EQ(cl.clEnqueueWriteBuffer(queue, buffers[0], false, 0, sizeof in, in, 0, NULL, NULL), SW_CL_SUCCESS);
    CHECK_OK(loader_launch(loader, own));
    CHECK_EQ(cl.clEnqueueReadBuffer(queue, buffers[1], false, 0, sizeof out, &out, 0, NULL, NULL), SW_CL_SUCCESS);
    loader_open_gate(loader, gate);
    CHECK_EQ(cl.clFinish(queue), SW_CL_SUCCESS);
    CHECK_EQ(out, 43);
    cl.clReleaseMemObject(buffers[0]);
    cl.clReleaseMemObject(buffers[1]);
    loader_close(loader);
    CHECK_EQ(cl.clReleaseCommandQueue(foreign) | cl.clReleaseCommandQueue(queue) | cl.clReleaseContext(context), 0);
}

static uint64_t admitted(test_loader *loader) {
    sw_slot_status status = {0};
    CHECK_OK(sw_slot_get_status(loader->slot, &status, &test_error));
    return status.admitted;
}

TEST(launches_and_replays_wait_for_nothing_and_allocate_nothing_and_hold_their_slot) {
    test_loader *loader = loader_open(NULL);
    sw_stream other;
    CHECK_OK(sw_stream_create(loader->device, SW_STREAM_CALLER, &other, &test_error));
    CHECK_OK(loader_register(loader, adder));
    long allocations = test_opencl_proxy()->counts.allocations;
    sw_capture capture = loader_capture(loader);
    ocl_event gate = loader_gate(loader, other);
    CHECK_OK(sw_capture_replay(capture, other, &test_error));
    CHECK_OK(sw_capture_replay(capture, loader->stream, &test_error));
    CHECK_OK(loader_launch(loader, loader->stream));
    sw_capture_destroy(capture);
    sw_stream_destroy(other);
    /* The runs of the loader's stream are behind the other stream's. */
    usleep(20000);
    CHECK_EQ(admitted(loader), 0);
    CHECK_REFUSED(sw_slot_close(loader->slot, &test_error), SW_BUSY, "let its replays finish");
    loader_open_gate(loader, gate);
    CHECK_EQ(loader_take_y(loader)[7], 10);
    CHECK_EQ(admitted(loader), 3);
    CHECK_EQ(test_opencl_proxy()->counts.allocations, allocations);
    loader_close(loader);
}

static void *open_later(void *gate) {
    usleep(200000);
    opencl_calls cl = opencl_load_calls();
    cl.clSetUserEventStatus(gate, SW_CL_COMPLETE);
    cl.clReleaseEvent(gate);
    return NULL;
}

TEST(freeing_waits_for_a_destroyed_stream_whose_end_the_driver_did_not_mark) {
    test_loader *loader = loader_open(NULL);
    sw_stream other;
    void *block;
    pthread_t thread;
    int32_t words[LOADER_WORDS] = {[7] = 42};
    CHECK_OK(sw_stream_create(loader->device, SW_STREAM_CALLER, &other, &test_error));
    CHECK_OK(sw_device_allocate(loader->device, LOADER_BYTES, 256, 0, &block, &test_error));
    CHECK_OK(sw_device_copy(loader->device, SW_COPY_TO_DEVICE, block, words, LOADER_BYTES, &test_error));
    ocl_event gate = loader_gate(loader, other);
    CHECK_OK(sw_stream_copy(other, loader->tensors[1].address, block, LOADER_BYTES, &test_error));
    test_opencl_proxy()->counts.keep_failing = false;
    test_opencl_proxy()->counts.calls_until_fault = 1;
    sw_stream_destroy(other);
    CHECK_EQ(pthread_create(&thread, NULL, open_later, gate), 0);
    CHECK_OK(sw_device_free(loader->device, block, &test_error));
    CHECK_EQ(loader_take_y(loader)[7], 42);
    pthread_join(thread, NULL);
    loader_close(loader);
}

TEST(more_runs_than_a_slot_keeps_track_of_make_the_host_wait) {
    enum { REPLAYS = 1100 };
    test_loader *loader = loader_open(NULL);
    pthread_t thread;
    CHECK_OK(loader_register(loader, "t kernel add in y out y i32 1 block 64x1x1"));
    sw_capture capture = loader_capture(loader);
    CHECK_EQ(pthread_create(&thread, NULL, open_later, loader_gate(loader, loader->stream)), 0);
    for (int i = 0; i < REPLAYS; i++) {
        CHECK_OK(sw_capture_replay(capture, loader->stream, &test_error));
    }
    CHECK(admitted(loader) > 0);
    pthread_join(thread, NULL);
    CHECK_EQ(loader_take_y(loader)[0], REPLAYS);
    CHECK_EQ(admitted(loader), REPLAYS);
    sw_capture_destroy(capture);
    loader_close(loader);
}

TEST(a_run_that_the_driver_ends_abnormally_is_reported_to_its_owner) {
    test_loader *loader = loader_open(NULL);
    sw_stream other;
    CHECK_OK(sw_stream_create(loader->device, SW_STREAM_CALLER, &other, &test_error));
    CHECK_OK(loader_register(loader, adder));
    sw_capture capture = loader_capture(loader);
    test_opencl_proxy()->event_failure = SW_CL_OUT_OF_RESOURCES;
    CHECK_OK(sw_capture_replay(capture, other, &test_error));
    CHECK_OK(sw_stream_synchronize(other, &test_error));
    CHECK_OK(sw_slot_check_stream(loader->slot, loader->stream, &test_error));
    test_opencl_proxy()->event_failure = 0;
    CHECK_REFUSED(sw_slot_check_stream(loader->slot, other, &test_error), SW_DEVICE_ERROR,
                  "graph \"g\": a run failed: the driver ended it with CL_OUT_OF_RESOURCES (-5)");
    CHECK_OK(sw_slot_check(loader->slot, &test_error));

    /* No later stream is taken for that one. */
    void *blamed = other.handle;
    for (int i = 0; i < 20; i++) {
        sw_stream_destroy(other);
        CHECK_OK(sw_stream_create(loader->device, SW_STREAM_CALLER, &other, &test_error));
        CHECK(other.handle != blamed);
    }
    sw_stream_destroy(other);
    loader_take_y(loader);
    CHECK_OK(sw_capture_replay(capture, loader->stream, &test_error));
    CHECK_EQ(loader_take_y(loader)[0], 3);
    CHECK_OK(sw_slot_check(loader->slot, &test_error));
    sw_capture_destroy(capture);
    loader_close(loader);
}

static int calls;
static sw_status answer;

/* As a library would, it goes straight to the driver. */
static sw_status copy_directly(void *context, const sw_kernel_call *call, sw_error *error) {
    (void)error;
    calls++;
    ((test_loader *)context)
        ->cl.clEnqueueSVMMemcpy(call->stream.handle, false, call->args[1].address, call->args[0].address, LOADER_BYTES,
                                0, NULL, NULL);
    return answer;
}

static sw_status feed_back(void *context, sw_stream stream, sw_error *error) {
    const test_loader *loader = context;
    return sw_stream_copy(stream, loader->tensors[0].address, loader->tensors[1].address, LOADER_BYTES, error);
}

TEST(callbacks_and_the_loaders_own_commands_are_queued_again_at_each_replay) {
    test_loader *loader = loader_open(NULL);
    sw_kernel kernel = {sizeof kernel, SW_KERNEL_ANY_ARGUMENTS, "copy", .callback = copy_directly, .context = loader};
    CHECK_OK(sw_device_add_kernel(loader->device, &kernel, &test_error));
    CHECK_OK(loader_register(loader, "h 256; k 256; a kernel add in x out h i32 1 block 64x1x1;"
                                     "b kernel copy in x out k; c kernel sum in h in k out y block 64x1x1"));
    sw_stream other;
    sw_capture capture;
    CHECK_OK(sw_stream_create(loader->device, SW_STREAM_CALLER, &other, &test_error));
    CHECK_OK(sw_capture_begin(loader->stream, SW_CAPTURE_GLOBAL, &test_error));
    CHECK_OK(loader_launch(loader, loader->stream));
    CHECK_OK(sw_opencl_enqueue(loader->stream, feed_back, loader, &test_error));
    CHECK_OK(sw_capture_end(loader->stream, &capture, &test_error));
    CHECK_EQ(calls, 0);
    /* Each replay makes x into 2x + 1, whichever stream it is on. */
    ocl_event gate = loader_gate(loader, other);
    for (int i = 0; i < 10; i++) {
        CHECK_OK(sw_capture_replay(capture, i % 2 ? loader->stream : other, &test_error));
    }
    loader_open_gate(loader, gate);
    CHECK_EQ(loader_take_y(loader)[1], 2047);
    CHECK_EQ(calls, 10);

    answer = SW_UNSUPPORTED;
    CHECK_REFUSED(sw_capture_replay(capture, other, &test_error), SW_UNSUPPORTED, "task \"b\" (kernel \"copy\")");
    answer = SW_OK;
    CHECK_OK(sw_capture_replay(capture, loader->stream, &test_error));
    CHECK_EQ(loader_take_y(loader)[1], 4095);
    sw_capture_destroy(capture);
    sw_stream_destroy(other);
    loader_close(loader);
}

TEST(a_forked_child_cannot_make_a_device_on_its_parents_driver) {
    sw_opencl_options options = test_opencl_options();
    sw_device *device;
    int status = -1;
    CHECK_OK(sw_opencl_create(&options, &device, &test_error));
    sw_device_release(device);
    pid_t child = fork();
    if (child == 0) {
        _exit(sw_opencl_create(&options, &device, &test_error) != SW_UNAVAILABLE ||
              !strstr(test_error.message, "fork"));
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}
