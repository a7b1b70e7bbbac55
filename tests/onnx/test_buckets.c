/* The constants of several graphs in one slot. */
#include "slotwise/deployment.h"
#include "slotwise/onnx_run.h"
#include "slotwise/sim.h"
#include "slotwise/slot.h"
#include "slotwise/workload.h"
#include "tests/support/allocator.h"
#include "tests/support/check.h"

#define FILES SOURCE_DIR "/tests/onnx/files/"

enum { BUCKETS = 2, LONGEST = 8, ALLOCATIONS = 4 };

static const uint64_t lengths[BUCKETS] = {4, LONGEST};

/* The model multiplies x by its own length, which is folded as "len". */
typedef struct buckets {
    sw_device *device;
    sw_onnx_model *model;
    sw_onnx_prepared *prepared[BUCKETS];
    sw_plan *plans[BUCKETS];
    sw_deployment *deployment;
    const sw_deployment_info *needs;
    sw_slot *slot;
    void *addresses[ALLOCATIONS];
} buckets;

static buckets open_buckets(void) {
    buckets all = {0};
    CHECK_OK(sw_sim_create(NULL, &all.device, &test_error));
    CHECK_OK(sw_onnx_add_kernels(all.device, &test_error));
    CHECK_OK(sw_onnx_open(FILES "constants_clash.onnx", NULL, &all.model, &test_error));
    for (size_t i = 0; i < BUCKETS; i++) {
        sw_bindings bindings = {sizeof bindings, 1, &(sw_dim){"seq", lengths[i]}};
        CHECK_OK(sw_onnx_prepare(all.model, &bindings, &all.prepared[i], &test_error));
        CHECK_OK(sw_plan_create(sw_onnx_prepared_graph(all.prepared[i]), NULL, &all.plans[i], &test_error));
    }
    CHECK_OK(sw_deployment_create(all.plans, BUCKETS, NULL, &all.deployment, &test_error));
    all.needs = sw_deployment_get_info(all.deployment);
    CHECK_EQ(all.needs->allocation_count, ALLOCATIONS);
    CHECK_OK(sw_slot_prepare(all.device, &all.needs->layout, NULL, &all.slot, &test_error));
    for (size_t i = 0; i < ALLOCATIONS; i++) {
        CHECK_OK(sw_device_allocate(all.device, all.needs->allocations[i].bytes, 8, 0, &all.addresses[i], &test_error));
    }
    return all;
}

static void close_buckets(buckets *all) {
    CHECK_OK(sw_slot_close(all->slot, &test_error));
    for (size_t i = 0; i < ALLOCATIONS; i++) {
        CHECK_OK(sw_device_free(all->device, all->addresses[i], &test_error));
    }
    sw_deployment_release(all->deployment);
    for (size_t i = 0; i < BUCKETS; i++) {
        sw_plan_release(all->plans[i]);
        sw_onnx_prepared_destroy(all->prepared[i]);
    }
    sw_onnx_close(all->model);
    sw_device_release(all->device);
}

TEST(each_bucket_gets_its_own_value_of_a_folded_constant) {
    static const float ones[LONGEST] = {1, 1, 1, 1, 1, 1, 1, 1};
    buckets all = open_buckets();
    const float *y = NULL;
    for (size_t i = 0; i < ALLOCATIONS; i++) {
        const sw_allocation *block = &all.needs->allocations[i];
        sw_onnx_prepared *owner = all.prepared[block->plan];
        uint32_t buffer = sw_graph_find_buffer(sw_onnx_prepared_graph(owner), block->buffer->name);
        const void *value;
        CHECK_OK(sw_onnx_prepared_value(owner, buffer, &value, &test_error));
        CHECK_OK(sw_device_copy(all.device, SW_COPY_TO_DEVICE, all.addresses[i], value != NULL ? value : ones,
                                block->bytes, &test_error));
        CHECK_OK(sw_slot_bind_buffer(all.slot, block->buffer, all.addresses[i], block->bytes, &test_error));
        y = block->kind == SW_BUFFER_OUTPUT ? all.addresses[i] : y;
    }
    sw_callable callables[BUCKETS];
    for (size_t i = 0; i < BUCKETS; i++) {
        CHECK_OK(sw_slot_register(all.slot, all.plans[i], &callables[i], &test_error));
    }
    sw_stream stream;
    CHECK_OK(sw_stream_create(all.device, SW_STREAM_CALLER, &stream, &test_error));
    for (size_t i = 0; i < BUCKETS; i++) {
        CHECK_OK(sw_slot_launch(all.slot, callables[i], NULL, stream, &test_error));
        CHECK_OK(sw_stream_synchronize(stream, &test_error));
        CHECK(y != NULL && y[lengths[i] - 1] == (float)lengths[i]);
    }
    sw_stream_destroy(stream);
    close_buckets(&all);
}

TEST(one_binding_by_name_cannot_serve_both) {
    buckets all = open_buckets();
    sw_callable callable;
    CHECK_OK(sw_slot_bind(all.slot, "len", all.addresses[0], sizeof(float), &test_error));
    CHECK_OK(sw_slot_register(all.slot, all.plans[0], &callable, &test_error));
    CHECK_EQ(sw_slot_register(all.slot, all.plans[1], &callable, &test_error), SW_INVALID_ARGUMENT);
    close_buckets(&all);
}

TEST(prepared_kernels_leave_no_workspace_undeclared) {
    sw_bindings bindings = {sizeof bindings, 1, &(sw_dim){"seq", 64}};
    sw_onnx_model *model;
    sw_graph *sized;
    sw_onnx_prepared *prepared;
    CHECK_OK(sw_onnx_open(FILES "attention.onnx", NULL, &model, &test_error));
    CHECK_OK(sw_onnx_graph(model, &bindings, &sized, &test_error));
    CHECK_OK(sw_onnx_prepare(model, &bindings, &prepared, &test_error));
    CHECK_EQ(sw_graph_task(sized, 0)->undeclared_workspace, sizeof(float) * 8 * 64 * 64);
    CHECK_EQ(sw_graph_task(sw_onnx_prepared_graph(prepared), 0)->undeclared_workspace, 0);
    sw_onnx_prepared_destroy(prepared);
    sw_graph_release(sized);
    sw_onnx_close(model);
}

/* Between them these files are compared, widened and checked for positions. */
static sw_status deploy_with(const sw_allocator *allocator, void *context) {
    (void)context;
    static const sw_workload_input files[] = {{.path = FILES "draft.onnx"},
                                              {.path = FILES "target.onnx"},
                                              {.path = FILES "quantised.onnx"},
                                              {.path = FILES "rotary_table.onnx"},
                                              {.path = FILES "constants_clash.onnx"}};
    sw_bindings bindings = {sizeof bindings, 2, (sw_dim[]){{"ctx", 16}, {"seq", 4}}, .flags = SW_BINDINGS_MUST_RUN};
    sw_workload_request request = {sizeof request, sizeof files / sizeof *files, files, .bindings = &bindings,
                                   .allocator = allocator};
    sw_workload *workload = NULL;
    sw_deployment *deployment = NULL;
    sw_status status = sw_workload_open(&request, &workload, &test_error);
    status = status == SW_OK ? sw_workload_deploy(workload, &deployment, &test_error) : status;
    if (status == SW_OK) {
        CHECK_EQ(sw_deployment_get_info(deployment)->total.weight_bytes, 2 * 16384 + (16 << 20) + 4 + 2 * 512);
    }
    sw_deployment_release(deployment);
    sw_workload_close(workload);
    return status;
}

TEST(every_allocation_may_fail) {
    test_every_allocation_failure(deploy_with, NULL);
}
