#include <math.h>
#include <string.h>

#include "base/error.h"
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

TEST(every_allocation_of_preparing_may_fail) {
    test_every_allocation_failure(prepare_with, NULL);
}

typedef struct loader {
    sw_onnx_model *model;
    sw_onnx_prepared *prepared;
    sw_plan *plan;
    sw_device *device;
} loader;

/* On inputs of zeros, for which the model gives a third everywhere. */
static sw_status load_and_run(const sw_allocator *allocator, loader *held) {
    enum { EXTERNALS = 3, FLOATS = 24 };
    static float memory[EXTERNALS][FLOATS];
    sw_onnx_options options = {.struct_size = sizeof options, .allocator = allocator};
    sw_plan_options planning = {.struct_size = sizeof planning, .allocator = allocator};
    sw_sim_options simulating = {.struct_size = sizeof simulating, .allocator = allocator};
    SW_TRY(sw_onnx_open(SOURCE_DIR "/tests/fuzz/corpus/onnx_run/folded-weights", &options, &held->model, &test_error));
    SW_TRY(sw_onnx_prepare(held->model, NULL, &held->prepared, &test_error));
    sw_graph *graph = sw_onnx_prepared_graph(held->prepared);
    const sw_graph_info *info = sw_graph_get_info(graph);
    SW_TRY(sw_plan_create(graph, &planning, &held->plan, &test_error));
    SW_TRY(sw_sim_create(&simulating, &held->device, &test_error));
    SW_TRY(sw_onnx_add_kernels(held->device, &test_error));
    CHECK_EQ(info->external_count, EXTERNALS);
    sw_tensor tensors[EXTERNALS];
    const float *result = NULL;
    memset(memory, 0, sizeof memory);
    for (uint32_t i = 0; i < EXTERNALS; i++) {
        const sw_buffer *buffer = sw_graph_buffer(graph, info->externals[i]);
        const void *value;
        SW_TRY(sw_onnx_prepared_value(held->prepared, info->externals[i], &value, &test_error));
        tensors[i] = (sw_tensor){.address = memory[i], .bytes = buffer->bytes};
        if (value != NULL) {
            memcpy(memory[i], value, buffer->bytes);
        }
        result = buffer->kind == SW_BUFFER_OUTPUT ? memory[i] : result;
    }
    SW_TRY(sw_program_run(held->device, held->plan, &(sw_launch_args){sizeof(sw_launch_args), EXTERNALS, tensors},
                          &test_error));
    CHECK(result != NULL && result[FLOATS - 1] == 1.F / 3);
    return SW_OK;
}

static void unload(const loader *held) {
    sw_device_release(held->device);
    sw_plan_release(held->plan);
    sw_onnx_prepared_destroy(held->prepared);
    sw_onnx_close(held->model);
}

static sw_status run_with(const sw_allocator *allocator, void *context) {
    (void)context;
    loader held = {0};
    sw_status status = load_and_run(allocator, &held);
    unload(&held);
    return status;
}

TEST(every_allocation_of_folding_and_running_may_fail) {
    test_every_allocation_failure(run_with, NULL);
}

static sw_status refuse_with(const sw_allocator *allocator, void *context) {
    (void)context;
    sw_onnx_options options = {.struct_size = sizeof options, .allocator = allocator};
    loader held = {0};
    SW_TRY(sw_onnx_open(SOURCE_DIR "/tests/fuzz/corpus/onnx_run/task-without-a-kernel", &options, &held.model,
                        &test_error));
    sw_status status = sw_onnx_prepare(held.model, NULL, &held.prepared, &test_error);
    unload(&held);
    CHECK(status != SW_OK);
    return status == SW_UNSUPPORTED && strstr(test_error.message, "cannot run: NonZero;") != NULL ? SW_OK : status;
}

TEST(every_allocation_of_a_refusal_may_fail) {
    test_every_allocation_failure(refuse_with, NULL);
}

TEST(a_tensor_is_read_from_memory_that_it_then_does_not_need) {
    uint8_t file[] = {1 << 3, 2, 2 << 3, 2 /* uint8 */, 9 << 3 | 2, 2, 7, 8};
    sw_onnx_tensor *tensor;
    CHECK_REFUSED(sw_onnx_tensor_load_memory(NULL, 0, NULL, &tensor, &test_error), SW_INVALID_ARGUMENT, "needs data");
    CHECK_REFUSED(sw_onnx_tensor_load_memory(file, 4, NULL, &tensor, &test_error), SW_CORRUPT, "holds 0 bytes");
    CHECK_OK(sw_onnx_tensor_load_memory(file, sizeof file, NULL, &tensor, &test_error));
    memset(file, 0, sizeof file);
    CHECK_TEXT(tensor->dtype, "uint8");
    CHECK(tensor->rank == 1 && tensor->shape[0] == 2 && memcmp(tensor->data, "\7\10", 2) == 0);
    sw_onnx_tensor_destroy(tensor);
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
