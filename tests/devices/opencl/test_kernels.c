/* Users' kernels: what reaches them, and what registration refuses. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/devices/opencl/loader.h"

static const int32_t *run(test_loader *loader, const char *sketch) {
    CHECK_OK(loader_register(loader, sketch));
    CHECK_OK(loader_launch(loader, loader->stream));
    return loader_take_y(loader);
}

#define SETTINGS "07000000000020400900000000000000"
#define VECTOR "01000000020000000300000000000000"

static const char *values_task(const char *settings, const char *vector, const char *real, const char *pair) {
    static char text[512];
    (void)snprintf(text, sizeof text,
                   "t kernel values out y i32 5 i64 25769803776 f32 1.5 f64 0.25 blob %s blob %s blob feff %s blob %s "
                   "grid 1x1x1",
                   settings, vector, real, pair);
    return text;
}

TEST(every_kind_of_value_arrives) {
    static const int32_t expected[] = {5, 6, 3, 1, 7, 5, 9, 1, 3, -2, 9, 11};
    test_loader *loader = loader_open(NULL);
    const int32_t *y = run(loader, values_task(SETTINGS, VECTOR, "f32 4.5", "0a0000000b000000"));
    for (size_t i = 0; i < SW_COUNT_OF(expected); i++) {
        CHECK_EQ(y[i], expected[i]);
    }
    loader_close(loader);
}

TEST(a_value_of_the_wrong_size_is_refused_even_if_only_the_source_knows_its_type) {
    test_loader *loader = loader_open(NULL);
    const char *pair = "0a0000000b000000";
    CHECK_REFUSED(loader_register(loader, values_task(pair, VECTOR, "f32 1", pair)), SW_INVALID_ARGUMENT,
                  "argument 5 is a struct of 8 bytes, but kernel \"values\" takes a value of 16 bytes");
    CHECK_REFUSED(loader_register(loader, values_task(SETTINGS, "010000000200000003000000", "f32 1", pair)),
                  SW_INVALID_ARGUMENT, "argument 6 is a struct of 12 bytes");
    CHECK_REFUSED(loader_register(loader, values_task(SETTINGS, VECTOR, "f64 1", pair)), SW_INVALID_ARGUMENT,
                  "argument 8 is a float of 8 bytes");
    CHECK_REFUSED(loader_register(loader, values_task(SETTINGS, VECTOR, "f32 1", "0a000000")), SW_INVALID_ARGUMENT,
                  "takes a struct of 8 bytes");
    CHECK_OK(loader_register(loader, values_task(SETTINGS, VECTOR, "f32 1", pair)));
    loader_close(loader);
}

TEST(the_geometry_counts_work_groups_and_sizes_each_local_parameter) {
    test_loader *loader = loader_open(NULL);
    const int32_t *y = run(loader, "t kernel shape out y grid 2x2x2 block 4x2x1");
    for (int i = 0; i < LOADER_WORDS; i++) {
        CHECK_EQ(y[i], i % 8 / 4 + 10 * (i / 8 % 4 / 2) + 100 * (i / 32) + 2000);
    }
    y = run(loader, "t kernel reverse in x out y grid 4x1x1 block 16x1x1 shared 64");
    for (int i = 0; i < LOADER_WORDS; i++) {
        CHECK_EQ(y[i], (i ^ 15) + 1000);
    }
    loader_close(loader);
}

TEST(each_launch_and_each_capture_keeps_its_own_scalars_and_addresses) {
    enum { RUNS = 8 };
    test_loader *loader = loader_open(NULL);
    CHECK_OK(loader_register(loader, "scalar n i32; h 4; a kernel add in x[4+4] out h scalar n grid 1x1x1;"
                                     "b kernel add in h out y[0+4] i32 100 grid 1x1x1"));
    char *block;
    sw_capture captures[RUNS] = {0};
    CHECK_OK(sw_device_allocate(loader->device, (uint64_t)RUNS * LOADER_BYTES, 256, 0, (void **)&block, &test_error));
    /* Nothing runs until all is queued, so no run can have taken its arguments early. */
    ocl_event gate = loader_gate(loader, loader->stream);
    for (int i = 0; i < RUNS; i++) {
        sw_tensor tensors[] = {loader->tensors[0], {"y", block + i * LOADER_BYTES, LOADER_BYTES}};
        sw_launch_args args = {sizeof args, 2, tensors, &(sw_scalar_value){"n", {.i32 = i}}, 1};
        CHECK_OK(i % 2 ? sw_capture_begin(loader->stream, SW_CAPTURE_GLOBAL, &test_error) : SW_OK);
        CHECK_OK(sw_slot_launch(loader->slot, loader->callable, &args, loader->stream, &test_error));
        CHECK_OK(i % 2 ? sw_capture_end(loader->stream, &captures[i], &test_error) : SW_OK);
    }
    for (int i = 1; i < RUNS; i += 2) {
        CHECK_OK(sw_capture_replay(captures[i], loader->stream, &test_error));
        sw_capture_destroy(captures[i]);
    }
    loader_open_gate(loader, gate);
    CHECK_OK(sw_stream_synchronize(loader->stream, &test_error));
    for (int i = 0; i < RUNS; i++) {
        int32_t word;
        CHECK_OK(sw_device_copy(loader->device, SW_COPY_TO_HOST, &word, block + i * LOADER_BYTES, 4, &test_error));
        CHECK_EQ(word, 101 + i);
    }
    loader_close(loader);
}

TEST(a_task_that_does_not_suit_its_kernel_is_refused_by_name) {
    static const struct {
        const char *task;
        sw_status status;
        const char *cause;
    } cases[] = {
        {"add in x out y i32 1", SW_INVALID_ARGUMENT, "task \"t\" (kernel \"add\"): it has no launch geometry"},
        {"add in x out y grid 1x1x1", SW_INVALID_ARGUMENT, "passes 2 arguments"},
        {"add in x out y f32 1 grid 1x1x1", SW_INVALID_ARGUMENT, "argument 2 is a float"},
        {"add in x out y i64 1 grid 1x1x1", SW_INVALID_ARGUMENT, "an integer of 8 bytes"},
        {"add u64 1 out y i32 1 grid 1x1x1", SW_INVALID_ARGUMENT, "takes a pointer"},
        {"add in x out y i32 1 block 1024x1024x1", SW_CAPACITY_EXCEEDED, "its block"},
        {"add in x out y i32 1 block 64x1x1", SW_OK, ""},
        {"four out y block 8x1x1", SW_INVALID_ARGUMENT, "the kernel requires 4x1x1"},
        {"four out y block 4x1x1", SW_OK, ""},
        {"reverse in x out y block 16x1x1", SW_INVALID_ARGUMENT, "no shared bytes"},
        {"reverse in x out y block 16x1x1 shared 1000000000", SW_CAPACITY_EXCEEDED, "2000000000 bytes of local memory"},
        {"reverse in x out y block 16x1x1 shared 64", SW_OK, ""},
        {"revers in x out y", SW_NOT_FOUND, "did you mean \"reverse\""}};
    test_loader *loader = loader_open(NULL);
    for (size_t i = 0; i < SW_COUNT_OF(cases); i++) {
        char text[256];
        (void)snprintf(text, sizeof text, "t kernel %s", cases[i].task);
        CHECK_REFUSED(loader_register(loader, text), cases[i].status, cases[i].cause);
    }
    loader_close(loader);
}

TEST(a_kernel_that_cannot_be_added_says_why) {
    static const sw_param right[] = {{SW_PARAM_POINTER, 8}, {SW_PARAM_OPAQUE, 8}, {SW_PARAM_INTEGER, 4}};
    static const sw_param kind[] = {{SW_PARAM_POINTER, 8}, {SW_PARAM_POINTER, 8}, {SW_PARAM_FLOAT, 4}};
    static const sw_param size[] = {{SW_PARAM_POINTER, 8}, {SW_PARAM_POINTER, 8}, {SW_PARAM_INTEGER, 8}};
    static const struct {
        sw_opencl_kernel kernel;
        sw_status status;
        const char *cause;
    } cases[] = {{{.name = "absent"}, SW_NOT_FOUND, "the program has no kernel \"absent\""},
                 {{.name = "paint"}, SW_UNSUPPORTED, "parameter 1, of type image2d_t"},
                 {{.name = "add"}, SW_INVALID_ARGUMENT, "already has"},
                 {{.symbol = "add"}, SW_INVALID_ARGUMENT, "needs a name"},
                 {{0, 2, "plus", .symbol = "add", right}, SW_INVALID_ARGUMENT, "it has 3 parameters"},
                 {{0, 3, "plus", .symbol = "add", kind}, SW_INVALID_ARGUMENT, "params[2] another kind"},
                 {{0, 3, "plus", .symbol = "add", size}, SW_INVALID_ARGUMENT, "params[2] another size"},
                 {{0, 3, "plus", .symbol = "add", right}, SW_OK, ""}};
    test_loader *loader = loader_open(NULL);
    for (size_t i = 0; i < SW_COUNT_OF(cases); i++) {
        sw_opencl_kernel kernel = cases[i].kernel;
        kernel.struct_size = sizeof kernel;
        kernel.program = loader->program;
        CHECK_REFUSED(sw_opencl_add_kernel(loader->device, &kernel, &test_error), cases[i].status, cases[i].cause);
    }
    CHECK_EQ(run(loader, "t kernel plus in x out y i32 3 block 64x1x1")[9], 12);
    loader_close(loader);
}

/* It is built without -cl-kernel-arg-info, so the driver may describe no parameter. */
TEST(the_loaders_own_kernel_object_is_enough) {
    test_loader *loader = loader_open(NULL);
    const opencl_calls *cl = &loader->cl;
    const char *source = "__kernel void twice(__global int *in, __local int *room, __global int *out, long n) {"
                         "    room[get_local_id(0)] = in[get_global_id(0)];"
                         "    out[get_global_id(0)] = 2 * room[get_local_id(0)] + n; }";
    ocl_program program = cl->clCreateProgramWithSource(sw_opencl_context(loader->device), 1, &source, NULL, NULL);
    CHECK_EQ(cl->clBuildProgram(program, 0, NULL, "-w", NULL, NULL), SW_CL_SUCCESS);
    sw_opencl_kernel kernel = {sizeof kernel, .name = "double", .kernel = cl->clCreateKernel(program, "twice", NULL)};
    CHECK_OK(sw_opencl_add_kernel(loader->device, &kernel, &test_error));
    cl->clReleaseKernel(kernel.kernel);
    cl->clReleaseProgram(program);
    CHECK_REFUSED(loader_register(loader, "t kernel double in x out y i32 1 block 64x1x1 shared 256"),
                  SW_INVALID_ARGUMENT, "argument 2");
    CHECK_REFUSED(loader_register(loader, "t kernel double in x out y in x block 64x1x1 shared 256"),
                  SW_INVALID_ARGUMENT, "is a pointer");
    CHECK_REFUSED(loader_register(loader, "t kernel double u64 8 out y i64 1 block 64x1x1 shared 256"),
                  SW_INVALID_ARGUMENT, "takes a pointer");
    CHECK_EQ(run(loader, "t kernel double in x out y i64 1 block 64x1x1 shared 256")[20], 41);
    loader_close(loader);
}

TEST(a_build_error_quotes_the_compilers_log) {
    test_loader *loader = loader_open(NULL);
    test_opencl_proxy()->reuses_programs = false;
    sw_opencl_options options = test_opencl_options();
    sw_device *device;
    ocl_program program;
    const char *source = "__kernel void k(__global int *y) {\n    *y = ANSWER;\n}\n";
    CHECK_OK(sw_opencl_create(&options, &device, &test_error));
    CHECK_REFUSED(sw_opencl_build(device, source, NULL, &program, &test_error), SW_INVALID_ARGUMENT, "ANSWER");
    CHECK_CONTAINS(test_error.message, "source:2:");
    CHECK_OK(sw_opencl_build(device, source, "-D ANSWER=42", &program, &test_error));
    CHECK_REFUSED(sw_opencl_add_kernel(loader->device,
                                       &(sw_opencl_kernel){sizeof(sw_opencl_kernel), 0, "k", NULL, program},
                                       &test_error),
                  SW_INVALID_ARGUMENT, "another OpenCL context");
    CHECK_OK(sw_opencl_add_program(device, program, NULL, &test_error));
    CHECK(sw_device_find_kernel(device, "k") != NULL);
    sw_device_release(device);
    loader_close(loader);
}

/* Gives how many of the two tasks saw the other's flag. */
static int meet(uint32_t queues, const char *patience) {
    sw_opencl_options options = test_opencl_options();
    options.queues = queues;
    test_loader *loader = loader_open(&options);
    uintptr_t y = (uintptr_t)loader->tensors[1].address;
    char text[512];
    (void)snprintf(text, sizeof text,
                   "a kernel meet inout y[0+4] u64 %ju out y[8+4] i64 %s grid 1x1x1;"
                   "b kernel meet inout y[4+4] u64 %ju out y[12+4] i64 %s grid 1x1x1",
                   (uintmax_t)y + 4, patience, (uintmax_t)y, patience);
    const int32_t *met = run(loader, text) + 2;
    int count = met[0] + met[1];
    loader_close(loader);
    return count;
}

__attribute__((constructor)) static void give_pocl_two_threads(void) {
    setenv("POCL_MAX_PTHREAD_COUNT", "2", 1);
}

/* No GPU promises that two kernels make progress together. PoCL does, with a thread for each. */
TEST(tasks_that_no_edge_orders_run_at_once) {
    CHECK_EQ(meet(1, "1000"), 1);
    if (test_opencl_options().id == NULL) {
        CHECK_EQ(meet(0, "5000000000"), 2);
    }
}
