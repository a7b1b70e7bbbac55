#include <math.h>

#include "slotwise/onnx_run.h"
#include "slotwise/sim.h"
#include "slotwise/slot.h"
#include "tests/support/allocator.h"
#include "tests/support/check.h"

#define RESNET SOURCE_DIR "/tests/onnx/golden/resnet"

enum { MOST_EXTERNALS = 256 };

static const sw_bindings bindings = {.struct_size = sizeof bindings, .inputs_directory = RESNET "/test_data_set_0"};

static sw_device *open_device(void) {
    sw_device *device;
    CHECK_OK(sw_sim_create(NULL, &device, &test_error));
    CHECK_OK(sw_onnx_add_kernels(device, &test_error));
    return device;
}

TEST(a_loader_runs_a_model_and_its_workspaces_are_in_the_plan) {
    sw_device *device = open_device();
    sw_onnx_model *model;
    sw_onnx_prepared *prepared;
    sw_onnx_tensor *expected;
    sw_plan *plan;
    CHECK_OK(sw_onnx_open(RESNET "/model.onnx", NULL, &model, &test_error));
    CHECK_OK(sw_onnx_prepare(model, &bindings, &prepared, &test_error));
    CHECK_OK(sw_onnx_tensor_load(RESNET "/test_data_set_0/output_0.pb", NULL, &expected, &test_error));
    sw_graph *graph = sw_onnx_prepared_graph(prepared);
    const sw_graph_info *info = sw_graph_get_info(graph);
    CHECK_OK(sw_plan_create(graph, NULL, &plan, &test_error));
    CHECK(sw_graph_buffer(graph, info->buffer_count - 1)->flags & SW_BUFFER_SCRATCH);
    CHECK(info->external_count <= MOST_EXTERNALS);

    uint32_t output_count;
    uint32_t output = *sw_onnx_prepared_outputs(prepared, &output_count);
    sw_tensor tensors[MOST_EXTERNALS] = {0};
    const float *result = NULL;
    for (uint32_t i = 0; i < info->external_count; i++) {
        const void *value;
        tensors[i].bytes = sw_graph_buffer(graph, info->externals[i])->bytes;
        CHECK_OK(sw_onnx_prepared_value(prepared, info->externals[i], &value, &test_error));
        CHECK_OK(sw_device_allocate(device, tensors[i].bytes, 8, 0, &tensors[i].address, &test_error));
        CHECK_EQ(value == NULL, info->externals[i] == output);
        if (value != NULL) {
            CHECK_OK(
                sw_device_copy(device, SW_COPY_TO_DEVICE, tensors[i].address, value, tensors[i].bytes, &test_error));
        }
        result = value == NULL ? tensors[i].address : result;
    }
    CHECK_OK(sw_program_run(device, plan, &(sw_launch_args){sizeof(sw_launch_args), info->external_count, tensors},
                            &test_error));
    CHECK(result != NULL && expected->bytes > 0);
    CHECK_EQ(expected->bytes, sw_graph_buffer(graph, output)->bytes);
    for (size_t k = 0; k < expected->bytes / sizeof(float); k++) {
        CHECK(fabsf(result[k] - ((const float *)expected->data)[k]) < 1e-4F);
    }
    for (uint32_t i = 0; i < info->external_count; i++) {
        CHECK_OK(sw_device_free(device, tensors[i].address, &test_error));
    }
    sw_onnx_tensor_destroy(expected);
    sw_plan_release(plan);
    sw_onnx_prepared_destroy(prepared);
    sw_onnx_close(model);
    sw_device_release(device);
}

static sw_status prepare_with(const sw_allocator *allocator, void *context) {
    (void)context;
    sw_onnx_options options = {.struct_size = sizeof options, .allocator = allocator};
    sw_onnx_model *model = NULL;
    sw_onnx_prepared *prepared = NULL;
    sw_onnx_tensor *tensor = NULL;
    sw_status status = sw_onnx_open(RESNET "/model.onnx", &options, &model, &test_error);
    status = status == SW_OK ? sw_onnx_prepare(model, &bindings, &prepared, &test_error) : status;
    for (uint32_t i = 0; status == SW_OK && i < sw_graph_get_info(sw_onnx_prepared_graph(prepared))->buffer_count;
         i++) {
        const void *value;
        status = sw_onnx_prepared_value(prepared, i, &value, &test_error);
    }
    if (status == SW_OK) {
        status = sw_onnx_tensor_load(RESNET "/test_data_set_0/output_0.pb", allocator, &tensor, &test_error);
    }
    sw_onnx_tensor_destroy(tensor);
    sw_onnx_prepared_destroy(prepared);
    sw_onnx_close(model);
    return status;
}

TEST(every_allocation_may_fail) {
    test_every_allocation_failure(prepare_with, NULL);
}

/* Neg of two floats. */
static sw_status negate(const sw_kernel *kernel, void *from, uint64_t from_bytes, size_t blob_bytes, float *to) {
    uint8_t blob[] = {0, 0, 13, 1, 1, 0, 2, 1, 1, 2, 1, 1, 2};
    sw_kernel_arg args[] = {{SW_ARG_IN, 0, from_bytes, from},
                            {SW_ARG_OUT, 0, 2 * sizeof(float), to},
                            {SW_ARG_BLOB, 0, blob_bytes != 0 ? blob_bytes : sizeof blob, blob}};
    return kernel->callback(kernel->context, &(sw_kernel_call){"Neg", 0, 3, args}, &test_error);
}

TEST(a_kernel_refuses_arguments_that_do_not_match_its_blob) {
    sw_device *device = open_device();
    const sw_kernel *kernel = sw_device_find_kernel(device, "Neg");
    float from[3] = {1, 2};
    float to[2] = {0};
    CHECK_REFUSED(negate(kernel, from, 4, 0, to), SW_INVALID_ARGUMENT, "not as sw_onnx_prepare makes them");
    CHECK_REFUSED(negate(kernel, (char *)from + 1, 8, 0, to), SW_INVALID_ARGUMENT, "not aligned");
    for (size_t cut = 1; cut < 13; cut++) {
        CHECK_EQ(negate(kernel, from, 8, cut, to), SW_INVALID_ARGUMENT);
    }
    CHECK(to[0] == 0);
    CHECK_OK(negate(kernel, from, 8, 0, to));
    CHECK(to[0] == -1 && to[1] == -2);
    sw_device_release(device);
}
