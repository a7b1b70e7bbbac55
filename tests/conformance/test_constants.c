/* One name may stand for different constants, and one constant may have several names. */
#include "slotwise/builder.h"
#include "slotwise/deployment.h"
#include "tests/conformance/rig.h"

static test_rig *rig;

static sw_buffer constant(const char *name, uint64_t identity) {
    return (sw_buffer){sizeof(sw_buffer), SW_BUFFER_FOLDED, name, RIG_BYTES, .identity = identity};
}

static sw_status make_copier(sw_buffer source, sw_arg_kind use, sw_graph **out_graph) {
    const sw_buffer output = {sizeof output, SW_BUFFER_OUTPUT, "y", RIG_BYTES};
    const sw_arg args[] = {sw_arg_whole(use, 0), sw_arg_whole(SW_ARG_OUT, 1)};
    sw_builder *builder;
    CHECK_OK(sw_builder_create(NULL, &builder, &test_error));
    CHECK_OK(sw_builder_add_buffer(builder, SW_TOP_LEVEL, &source, NULL, &test_error));
    CHECK_OK(sw_builder_add_buffer(builder, SW_TOP_LEVEL, &output, NULL, &test_error));
    CHECK_OK(sw_builder_add_task(builder, SW_TOP_LEVEL, &(sw_task){sizeof(sw_task), 2, "t", "copy", .args = args},
                                 &test_error));
    sw_status status = sw_builder_finish(builder, out_graph, &test_error);
    sw_builder_destroy(builder);
    return status;
}

/* Copies the constant to y. */
static sw_plan *copier(sw_buffer source) {
    sw_graph *graph = NULL;
    CHECK_OK(make_copier(source, SW_ARG_IN, &graph));
    return test_plan_of(graph, (sw_plan_options){0});
}

static sw_status add(sw_buffer source, sw_callable *out_callable) {
    sw_plan *plan = copier(source);
    sw_status status = sw_slot_register(rig->slot, plan, out_callable, &test_error);
    sw_plan_release(plan);
    return status;
}

static void *filled_block(int value) {
    void *block = rig_block(rig, RIG_BYTES, RIG_BYTES);
    rig_fill(rig, block, value);
    return block;
}

static int output_of(sw_callable callable) {
    const sw_launch_args args = {sizeof args, 1, &rig->tensors[1]};
    CHECK_OK(sw_slot_launch(rig->slot, callable, &args, rig->caller, &test_error));
    return rig_value(rig, rig->tensors[1].address);
}

TEST(one_bound_name_serves_one_constant) {
    rig = rig_open();
    sw_callable first;
    sw_callable other;
    CHECK_OK(sw_slot_bind(rig->slot, "len", filled_block(4), RIG_BYTES, &test_error));
    CHECK_OK(add(constant("len", 4), &first));
    CHECK_REFUSED(add(constant("len", 8), &other), SW_INVALID_ARGUMENT, "\"len\" is another constant");
    CHECK_OK(add(constant("len", 4), &other));
    CHECK_EQ(output_of(other), 4);

    /* The way out leaves the graphs that are registered as they were. */
    const sw_buffer eight = constant("len", 8);
    CHECK_OK(sw_slot_bind_buffer(rig->slot, &eight, filled_block(8), RIG_BYTES, &test_error));
    CHECK_OK(add(eight, &other));
    CHECK_EQ(output_of(other), 8);
    CHECK_EQ(output_of(first), 4);
    rig_close(rig);
}

TEST(without_an_identity_a_folded_constant_is_its_name_and_size) {
    rig = rig_open();
    sw_callable callable;
    sw_buffer shorter = constant("mask", 0);
    shorter.bytes /= 2;
    CHECK_OK(sw_slot_bind(rig->slot, "mask", filled_block(1), RIG_BYTES, &test_error));
    CHECK_OK(add(constant("mask", 0), &callable));
    CHECK_OK(add(constant("mask", 0), &callable));
    CHECK_REFUSED(add(shorter, &callable), SW_INVALID_ARGUMENT, "\"mask\" is another constant");
    CHECK_OK(sw_slot_bind_buffer(rig->slot, &shorter, filled_block(2), RIG_BYTES, &test_error));
    CHECK_OK(add(shorter, &callable));
    rig_close(rig);
}

TEST(a_deployments_allocations_serve_every_graph) {
    rig = rig_open();
    const sw_buffer sources[] = {constant("len", 4), constant("len", 8), constant("renamed", 4), constant("len", 8)};
    sw_plan *plans[SW_COUNT_OF(sources)];
    for (size_t i = 0; i < SW_COUNT_OF(sources); i++) {
        plans[i] = copier(sources[i]);
    }
    sw_deployment *deployment;
    CHECK_OK(sw_deployment_create(plans, SW_COUNT_OF(plans), NULL, &deployment, &test_error));
    const sw_deployment_info *info = sw_deployment_get_info(deployment);
    CHECK_EQ(info->total.folded_bytes, 2 * RIG_BYTES);
    for (const sw_allocation *block = info->allocations; block < info->allocations + info->allocation_count; block++) {
        if (block->kind == SW_BUFFER_FOLDED) {
            void *address = filled_block((int)block->buffer->identity);
            CHECK_OK(sw_slot_bind_buffer(rig->slot, block->buffer, address, block->bytes, &test_error));
        }
    }
    sw_deployment_release(deployment);
    for (size_t i = 0; i < SW_COUNT_OF(sources); i++) {
        sw_callable callable;
        CHECK_OK(sw_slot_register(rig->slot, plans[i], &callable, &test_error));
        CHECK_EQ(output_of(callable), sources[i].identity);
        sw_plan_release(plans[i]);
    }
    rig_close(rig);
}

TEST(a_weight_that_is_bound_as_state_follows_the_state) {
    rig = rig_open();
    const sw_buffer twin = constant("twin", 7);
    const sw_buffer state = {sizeof state, SW_BUFFER_STATE, "mean", RIG_BYTES};
    sw_callable callable;
    CHECK_OK(sw_slot_bind_buffer(rig->slot, &twin, filled_block(7), RIG_BYTES, &test_error));
    CHECK_OK(sw_slot_bind_buffer(rig->slot, &state, filled_block(9), RIG_BYTES, &test_error));
    CHECK_OK(add((sw_buffer){sizeof state, SW_BUFFER_WEIGHT, "mean", RIG_BYTES, .identity = 7}, &callable));
    CHECK_EQ(output_of(callable), 9);
    rig_close(rig);
}

TEST(no_task_writes_a_constant_that_has_an_identity) {
    sw_graph *graph = NULL;
    CHECK_REFUSED(make_copier(constant("c", 1), SW_ARG_INOUT, &graph), SW_INVALID_ARGUMENT, "writes \"c\"");
    CHECK_OK(make_copier(constant("c", 1), SW_ARG_IN, &graph));
    sw_graph_release(graph);
}
