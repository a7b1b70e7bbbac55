#include "slotwise/builder.h"
#include "slotwise/deployment.h"
#include "tests/support/allocator.h"
#include "tests/support/check.h"
#include "tests/support/plans.h"

enum { MOST_BUFFERS = 4 };

/* One task that uses each of the buffers, which end at one with no name. */
static sw_plan *plan_using(const sw_buffer *buffers, const char *kernel, uint64_t workspace) {
    sw_builder *builder;
    sw_arg args[MOST_BUFFERS];
    sw_task task = {sizeof task, .name = "t", .kernel = kernel, .args = args, .undeclared_workspace = workspace};
    CHECK_OK(sw_builder_create(NULL, &builder, &test_error));
    for (; buffers[task.arg_count].name != NULL; task.arg_count++) {
        sw_buffer buffer = buffers[task.arg_count];
        buffer.struct_size = sizeof buffer;
        CHECK_OK(sw_builder_add_buffer(builder, SW_TOP_LEVEL, &buffer, NULL, &test_error));
        args[task.arg_count] = sw_arg_whole(SW_ARG_IN, task.arg_count);
    }
    CHECK_OK(sw_builder_add_task(builder, SW_TOP_LEVEL, &task, &test_error));
    sw_graph *graph;
    CHECK_OK(sw_builder_finish(builder, &graph, &test_error));
    sw_builder_destroy(builder);
    return test_plan_of(graph, (sw_plan_options){0});
}

#define WEIGHT(label, size, content)                                                                                   \
    { .kind = SW_BUFFER_WEIGHT, .name = (label), .bytes = (size), .identity = (content) }
#define USING(...) plan_using((sw_buffer[]){__VA_ARGS__, {0}}, "k", 0)

/* Releases the plans. */
static sw_deployment *deploy(sw_plan *first, sw_plan *second, uint64_t reserve_bytes) {
    sw_deployment *deployment;
    sw_deployment_options options = {.struct_size = sizeof options, .reserve_bytes = reserve_bytes};
    CHECK_OK(sw_deployment_create((sw_plan *[]){first, second}, 2, &options, &deployment, &test_error));
    sw_plan_release(first);
    sw_plan_release(second);
    return deployment;
}

static sw_total total_of(sw_plan *first, sw_plan *second) {
    sw_deployment *deployment = deploy(first, second, 0);
    sw_total total = sw_deployment_get_info(deployment)->total;
    sw_deployment_release(deployment);
    return total;
}

TEST(the_total_is_the_sum_of_its_parts) {
    sw_deployment *deployment = deploy(
        test_plan("graph prefill; x:input 100; w:weight 2000; c:folded 8; kv:state 30000; h 512; y:output 40;"
                  "t0 in x in w in c inout kv out h; t1 in h out y"),
        test_plan("graph decode; x:input 10; w:weight 2000; kv:state 30000; y:output 400; t0 in x in w inout kv out y"),
        7);
    const sw_deployment_info *info = sw_deployment_get_info(deployment);
    const uint64_t expected[] = {info->layout.total_bytes, 2000, 8, 30000, 100, 400, 7};
    uint64_t sum = 0;
    uint32_t part = 0;
    for (uint64_t bytes; sw_total_part(&info->total, part, &bytes) != NULL; sum += bytes) {
        CHECK_EQ(bytes, expected[part++]);
    }
    CHECK_EQ(part, 7);
    CHECK_EQ(info->total.bytes, sum);
    CHECK_EQ(info->layout.heap_bytes, 512);
    CHECK_EQ(info->allocation_count, 5);
    CHECK_TEXT(info->plans[1].label, "decode");
    CHECK_TEXT(info->allocations[info->plans[1].allocations[2]].buffer->name, "kv");
    sw_deployment_release(deployment);
}

TEST(a_weight_that_no_task_reads_does_not_count) {
    const char *graph = "read:weight 64; unread:weight 4096; y:output 4; t in read out y";
    CHECK_EQ(total_of(test_plan(graph), test_plan(graph)).weight_bytes, 64);
    CHECK_EQ(total_of(test_plan(graph), test_plan("unread:weight 4096; y:output 4; t in unread out y")).weight_bytes,
             4160);
}

TEST(a_name_of_two_kinds_counts_once) {
    sw_total piped = total_of(test_plan("h:input 64; y:output 4; t in h out y"), test_plan("h:output 64; t out h"));
    CHECK_EQ(piped.input_bytes, 0);
    CHECK_EQ(piped.output_bytes, 68);
    sw_total updated = total_of(test_plan("s:weight 64; y:output 4; t in s out y"), test_plan("s:state 64; t inout s"));
    CHECK_EQ(updated.weight_bytes, 0);
    CHECK_EQ(updated.state_bytes, 64);
}

TEST(a_folded_constant_of_another_size_is_another_constant) {
    const char *small = "mask:folded 16; y:output 4; t in mask out y";
    CHECK_EQ(total_of(test_plan(small), test_plan(small)).folded_bytes, 16);
    CHECK_EQ(total_of(test_plan(small), test_plan("mask:folded 64; y:output 4; t in mask out y")).folded_bytes, 80);
}

TEST(constants_share_by_identity_whatever_their_names) {
    CHECK_EQ(total_of(USING(WEIGHT("w", 100, 1)), USING(WEIGHT("w", 100, 1))).weight_bytes, 100);
    CHECK_EQ(total_of(USING(WEIGHT("w", 100, 1)), USING(WEIGHT("renamed", 100, 1))).weight_bytes, 100);
    CHECK_EQ(total_of(USING(WEIGHT("w", 100, 1)), USING(WEIGHT("w", 100, 2))).weight_bytes, 200);
    CHECK_EQ(total_of(USING(WEIGHT("w", 100, 1)), USING(WEIGHT("w", 100, 0))).weight_bytes, 200);
    CHECK_EQ(total_of(USING(WEIGHT("w", 100, 0)), USING(WEIGHT("w", 100, 0))).weight_bytes, 100);
}

TEST(a_weight_that_another_graph_updates_is_that_state) {
    sw_total total = total_of(USING(WEIGHT("mean", 64, 1)), test_plan("mean:state 64; t inout mean"));
    CHECK_EQ(total.weight_bytes, 0);
    CHECK_EQ(total.state_bytes, 64);
}

TEST(the_buffers_of_one_graph_share_nothing) {
    sw_deployment *deployment = deploy(USING(WEIGHT("a", 100, 1), WEIGHT("b", 100, 1)),
                                       USING(WEIGHT("c", 100, 1), WEIGHT("d", 100, 1), WEIGHT("e", 100, 1)), 0);
    const sw_deployment_info *info = sw_deployment_get_info(deployment);
    CHECK_EQ(info->total.weight_bytes, 300);
    for (uint32_t i = 0; i < 3; i++) {
        CHECK_EQ(info->plans[1].allocations[i], i);
    }
    sw_deployment_release(deployment);
}

TEST(only_a_constant_has_an_identity) {
    sw_builder *builder;
    sw_buffer buffer = {sizeof buffer, SW_BUFFER_FOLDED, "c", 4, .identity = 1};
    CHECK_OK(sw_builder_create(NULL, &builder, &test_error));
    CHECK_OK(sw_builder_add_buffer(builder, SW_TOP_LEVEL, &buffer, NULL, &test_error));
    buffer = (sw_buffer){sizeof buffer, SW_BUFFER_STATE, "s", 4, .identity = 1};
    CHECK_REFUSED(sw_builder_add_buffer(builder, SW_TOP_LEVEL, &buffer, NULL, &test_error), SW_INVALID_ARGUMENT,
                  "identity");
    sw_builder_destroy(builder);
}

TEST(large_undeclared_workspace_is_named_and_not_counted) {
    const sw_buffer none[] = {{0}};
    sw_plan *plans[] = {plan_using(none, "conv", 2 << 20), plan_using(none, "attention", 3 << 20),
                        plan_using(none, "attention", 9 << 20), plan_using(none, "small", (1 << 20) - 1)};
    sw_deployment *deployment;
    CHECK_OK(sw_deployment_create(plans, 4, NULL, &deployment, &test_error));
    const sw_deployment_info *info = sw_deployment_get_info(deployment);
    CHECK_EQ(info->total.bytes, info->layout.total_bytes);
    CHECK_EQ(info->workspace_count, 2);
    CHECK_TEXT(info->workspaces[0].kernel, "attention");
    CHECK_EQ(info->workspaces[0].bytes, 9 << 20);
    CHECK_EQ(info->workspaces[0].plan, 2);
    CHECK_TEXT(info->workspaces[1].kernel, "conv");
    sw_deployment_release(deployment);
    for (int i = 0; i < 4; i++) {
        sw_plan_release(plans[i]);
    }
}

TEST(a_total_that_overflows_is_refused) {
    sw_plan *plans[] = {USING(WEIGHT("a", 1ULL << 63, 0)), USING(WEIGHT("b", 1ULL << 63, 0))};
    sw_deployment *deployment;
    CHECK_OK(sw_deployment_create(plans, 1, NULL, &deployment, &test_error));
    sw_deployment_release(deployment);
    CHECK_REFUSED(sw_deployment_create(plans, 2, NULL, &deployment, &test_error), SW_CAPACITY_EXCEEDED, "overflows");
    sw_deployment_options options = {.struct_size = sizeof options, .reserve_bytes = 1ULL << 63};
    CHECK_REFUSED(sw_deployment_create(plans, 1, &options, &deployment, &test_error), SW_CAPACITY_EXCEEDED,
                  "overflows");
    CHECK_REFUSED(sw_deployment_create(plans, 0, NULL, &deployment, &test_error), SW_INVALID_ARGUMENT, "at least one");
    sw_plan_release(plans[0]);
    sw_plan_release(plans[1]);
}

static sw_status deploy_both(const sw_allocator *allocator, void *plans) {
    sw_deployment_options options = {sizeof options, .files = (const char *[]){"a", NULL}, .allocator = allocator};
    sw_deployment *deployment = NULL;
    sw_status status = sw_deployment_create(plans, 2, &options, &deployment, &test_error);
    sw_deployment_release(deployment);
    return status;
}

TEST(every_allocation_may_fail) {
    sw_plan *plans[] = {plan_using((sw_buffer[]){WEIGHT("a", 8, 1), WEIGHT("b", 8, 0), {0}}, "attention", 1 << 20),
                        test_plan("c:folded 8; y:output 4; t in c out y")};
    test_every_allocation_failure(deploy_both, plans);
    sw_plan_release(plans[0]);
    sw_plan_release(plans[1]);
}
