#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "slotwise/admission.h"
#include "slotwise/builder.h"
#include "tests/admission/fixture.h"
#include "tests/support/allocator.h"
#include "tests/support/check.h"

/* One task for each kernel, which reads a weight and a folded constant. Another constant is never read. */
static sw_plan *make_plan(const char *const *kernels, uint64_t weight_bytes, uint64_t folded_bytes) {
    sw_builder *builder;
    CHECK_OK(sw_builder_create(NULL, &builder, &test_error));
    const sw_buffer buffers[] = {{sizeof(sw_buffer), SW_BUFFER_WEIGHT, "w", weight_bytes},
                                 {sizeof(sw_buffer), SW_BUFFER_FOLDED, "f", folded_bytes},
                                 {sizeof(sw_buffer), SW_BUFFER_FOLDED, "unread", 1 << 30}};
    for (size_t i = 0; i < SW_COUNT_OF(buffers); i++) {
        CHECK_OK(sw_builder_add_buffer(builder, SW_TOP_LEVEL, &buffers[i], NULL, &test_error));
    }
    const sw_arg args[] = {sw_arg_whole(SW_ARG_IN, 0), sw_arg_whole(SW_ARG_IN, 1)};
    for (; *kernels != NULL; kernels++) {
        sw_task task = {.struct_size = sizeof task, .name = *kernels, .kernel = *kernels, .args = args, .arg_count = 2};
        CHECK_OK(sw_builder_add_task(builder, SW_TOP_LEVEL, &task, &test_error));
    }
    sw_graph *graph;
    sw_plan *plan;
    CHECK_OK(sw_builder_finish(builder, &graph, &test_error));
    CHECK_OK(sw_plan_create(graph, NULL, &plan, &test_error));
    sw_graph_release(graph);
    sw_builder_destroy(builder);
    return plan;
}

static const char *const suitable[] = {"_Z9transposeILi32EEvPKfPf", NULL};
static const char *const unsuitable[] = {"add_one", "transpose", NULL};

static sw_profile card(const char *name) {
    sw_profile profile;
    CHECK_OK(sw_profile_find(name, &profile, &test_error));
    return profile;
}

TEST(graphs_share_weights_by_name_and_constants_only_at_one_size) {
    sw_plan *plans[] = {make_plan(suitable, 100, 10), make_plan(suitable, 1 << 20, 10), make_plan(suitable, 100, 7)};
    sw_sizes sizes[3];
    for (size_t i = 0; i < 3; i++) {
        CHECK_OK(sw_plan_sizes(plans[i], &sizes[i]));
    }
    sw_layout layout;
    CHECK_OK(sw_layout_aggregate(sizes, 3, &layout, &test_error));
    sw_profile device = sw_profile_of_host();
    sw_admission_request request = {.struct_size = sizeof request, .device = &device, .plans = plans, .plan_count = 3};
    sw_admission *admission;
    CHECK_OK(sw_admit(&request, &admission, &test_error));
    CHECK_EQ(sw_admission_finding(admission, SW_AXIS_MEMORY)->required.number, layout.total_bytes + (1 << 20) + 17);
    CHECK_EQ(sw_admission_finding(admission, SW_AXIS_LARGEST_ALLOCATION)->required.number, 1 << 20);
    CHECK_EQ(sw_admission_finding(admission, SW_AXIS_HOST_MEMORY)->required.number,
             3 * sw_plan_get_info(plans[0])->sealed_bytes);
    sw_admission_release(admission);
    for (size_t i = 0; i < 3; i++) {
        sw_plan_release(plans[i]);
    }
}

TEST(an_admission_outlives_its_request) {
    sw_plan *plan = make_plan(unsuitable, 8, 8);
    fixture file = fixture_read(FIXTURE("no_sm75.so"), 1);
    sw_profile device = card("t4");
    sw_admission_request request = {.struct_size = sizeof request,
                                    .device = &device,
                                    .plans = &plan,
                                    .plan_count = 1,
                                    .code = file.data,
                                    .code_bytes = file.bytes};
    sw_admission *admission;
    CHECK_OK(sw_admit(&request, &admission, &test_error));
    sw_plan_release(plan);
    free(file.data);
    memset(&device, 0, sizeof device);

    CHECK(!sw_admission_get_info(admission)->admitted);
    const sw_finding *code = sw_admission_finding(admission, SW_AXIS_CODE);
    CHECK_EQ(code->verdict, SW_VERDICT_UNMET);
    CHECK_TEXT(code->required.text, "add_one, transpose for sm_75");
    CHECK_TEXT(code->offered.text, "sm_80, sm_90");
    CHECK_TEXT(sw_admission_finding(admission, SW_AXIS_ARCH)->offered.text, "sm_75");
    CHECK_CONTAINS(sw_admission_finding(admission, SW_AXIS_PARAMETERS)->detail, "argument 1 of task \"add_one\"");
    CHECK_EQ(sw_admission_get_info(admission)->obstacle_count, 3);
    CHECK_TEXT(sw_admission_obstacle(admission, 1)->kernel, "transpose");
    CHECK_CONTAINS(sw_admission_obstacle(admission, 1)->cause, suitable[0]);
    CHECK(sw_admission_obstacle(admission, 3) == NULL);
    CHECK(sw_admission_finding(admission, SW_AXIS_GEOMETRY + 1) == NULL);
    sw_admission_release(admission);
}

TEST(a_finding_says_whether_it_refuses) {
    sw_profile device = sw_profile_unknown();
    sw_admission_request request = {
        .struct_size = sizeof request, .device = &device, .code_path = FIXTURE("bounds.ptx")};
    sw_admission *admission;
    CHECK_OK(sw_admit(&request, &admission, &test_error));
    const sw_finding *code = sw_admission_finding(admission, SW_AXIS_CODE);
    CHECK(!sw_admission_get_info(admission)->admitted && code->verdict == SW_VERDICT_UNCHECKED && code->refuses);
    const sw_finding *runtime = sw_admission_finding(admission, SW_AXIS_RUNTIME);
    CHECK(runtime->verdict == SW_VERDICT_UNCHECKED && !runtime->refuses);
    sw_admission_release(admission);
}

TEST(mistaken_requests_are_refused) {
    sw_profile device = card("t4");
    sw_plan *plan = NULL;
    sw_admission *admission;
    sw_admission_request request = {.struct_size = sizeof request};
    CHECK_REFUSED(sw_admit(&request, &admission, &test_error), SW_INVALID_ARGUMENT, "profile");
    request.device = &device;
    CHECK_REFUSED(sw_admit(&request, &admission, &test_error), SW_INVALID_ARGUMENT, "nothing to admit");
    request.plans = &plan;
    request.plan_count = 1;
    CHECK_REFUSED(sw_admit(&request, &admission, &test_error), SW_INVALID_ARGUMENT, "plan 0");
    plan = make_plan(suitable, UINT64_MAX - 100, 8);
    CHECK_REFUSED(sw_admit(&request, &admission, &test_error), SW_CAPACITY_EXCEEDED, "overflows");
    sw_plan_release(plan);
    plan = make_plan(suitable, 8, 8);
    CHECK_OK(sw_admit(&request, &admission, &test_error));
    CHECK(sw_admission_get_info(admission)->admitted);
    sw_admission_release(admission);
    sw_plan_release(plan);
}

static sw_status admit_with(const sw_allocator *allocator, void *context) {
    sw_admission_request request = *(sw_admission_request *)context;
    request.allocator = allocator;
    sw_admission *admission = NULL;
    sw_status status = sw_admit(&request, &admission, NULL);
    sw_admission_release(admission);
    return status;
}

static sw_status load_profile_with(const sw_allocator *allocator, void *text) {
    sw_profile profile;
    return sw_profile_load_memory(text, strlen(text), allocator, &profile, NULL);
}

TEST(every_allocation_may_fail) {
    sw_plan *plans[] = {make_plan(suitable, 8, 8), make_plan(unsuitable, 8, 8)};
    sw_profile devices[] = {card("t4"), card("h100")};
    for (size_t i = 0; i < 6; i++) {
        sw_admission_request request = {.struct_size = sizeof request,
                                        .device = &devices[i % 2],
                                        .plans = plans,
                                        .plan_count = i / 2,
                                        .code_path = FIXTURE("lz4.fatbin")};
        test_every_allocation_failure(admit_with, &request);
    }
    sw_admission_request bounded = {
        .struct_size = sizeof bounded, .device = &devices[1], .code_path = FIXTURE("bounds.ptx")};
    test_every_allocation_failure(admit_with, &bounded);
    sw_plan_release(plans[0]);
    sw_plan_release(plans[1]);
    test_every_allocation_failure(load_profile_with, "{\"arch\": \"sm_90\", \"runtime\": [\"cuda\"]}");
}
