#include "slotwise/diff.h"
#include "slotwise/fit.h"
#include "slotwise/golden.h"
#include "tests/support/allocator.h"
#include "tests/support/check.h"
#include "tests/support/plans.h"
#include "tests/support/sketch.h"

#include <stdio.h>
#include <string.h>

#define MODEL SOURCE_DIR "/examples/model.onnx"

static const char ROWS[] = "id,lower,upper,size,offset\na,10,30,100,\nb,20,40,50,0\n";
static const sw_workload_input INPUTS[] = {{.path = MODEL}, {.data = ROWS, .bytes = sizeof ROWS - 1}};
static const sw_sweep BATCHES = {"batch", (const uint64_t[]){1, 3}, 2};

static sw_workload_request both_inputs(const sw_allocator *allocator) {
    return (sw_workload_request){sizeof(sw_workload_request), 2, INPUTS, .sweeps = &BATCHES, .sweep_count = 1,
                                 .allocator = allocator};
}

TEST(each_input_takes_the_names_that_it_has) {
    sw_workload_request request = both_inputs(NULL);
    sw_workload *workload;
    sw_deployment *deployment;
    CHECK_OK(sw_workload_open(&request, &workload, &test_error));
    CHECK_EQ(sw_workload_graph_count(workload), 3);
    CHECK_OK(sw_workload_deploy(workload, &deployment, &test_error));
    sw_graph *graph;
    CHECK_REFUSED(sw_workload_make_graph(workload, 3, &graph, &test_error), SW_INVALID_ARGUMENT, "no graph 3");
    sw_workload_close(workload);
    const sw_deployment_info *info = sw_deployment_get_info(deployment);
    CHECK_TEXT(info->plans[0].label, "model batch=1");
    CHECK_TEXT(info->plans[1].label, "model batch=3");
    CHECK_TEXT(info->plans[1].file, MODEL);
    CHECK(info->plans[2].file == NULL);
    CHECK_EQ(info->total.input_bytes, 3 * 12288);
    CHECK_EQ(info->total.weight_bytes, 10632);
    sw_deployment_release(deployment);
}

TEST(the_request_need_not_outlive_the_call) {
    char name[] = "image";
    uint64_t lengths[] = {2, 3, 32, 32};
    sw_bindings bindings = {sizeof bindings, .shapes = &(sw_input_shape){name, lengths, 4}, .shape_count = 1};
    sw_workload *workload;
    sw_graph *graph;
    CHECK_OK(sw_workload_open(&(sw_workload_request){sizeof(sw_workload_request), 1, INPUTS, .bindings = &bindings},
                              &workload, &test_error));
    memset(name, 'x', sizeof name - 1);
    lengths[0] = 9;
    CHECK_OK(sw_workload_make_graph(workload, 0, &graph, &test_error));
    CHECK_EQ(sw_graph_get_info(graph)->input_bytes, 2 * 12288);
    sw_graph_release(graph);
    sw_workload_close(workload);
}

TEST(messages_name_bindings_and_no_flag) {
    sw_workload_request request = {sizeof request, 1, INPUTS};
    sw_workload *workload;
    sw_deployment *deployment;
    CHECK_OK(sw_workload_open(&request, &workload, &test_error));
    CHECK_REFUSED(sw_workload_deploy(workload, &deployment, &test_error), SW_INVALID_ARGUMENT,
                  "model.onnx: dimension \"batch\" of input \"image\" is free; bind it with dims[\"batch\"]=N");
    sw_workload_close(workload);
    request.buckets = &(sw_bucket){&(sw_dim){"bach", 1}, 1};
    request.bucket_count = 1;
    CHECK_REFUSED(sw_workload_open(&request, &workload, &test_error), SW_INVALID_ARGUMENT,
                  "buckets: no model has a free dimension \"bach\"");
    CHECK_EQ(sw_workload_open(&request, &workload, NULL), SW_INVALID_ARGUMENT);
    request.buckets = NULL;
    CHECK_REFUSED(sw_workload_open(&request, &workload, &test_error), SW_INVALID_ARGUMENT, "a count without its array");
    request = (sw_workload_request){sizeof request, 1, &(sw_workload_input){0}};
    CHECK_REFUSED(sw_workload_open(&request, &workload, &test_error), SW_INVALID_ARGUMENT, "exactly one of");
}

static sw_plan *planned(sw_plan *stored, const sw_plan_options *planning, uint32_t keep) {
    sw_workload_request request = {sizeof request, 1, &(sw_workload_input){.plan = stored}, .planning = planning,
                                   .keep = keep};
    sw_workload *workload;
    sw_plan *plan;
    CHECK_OK(sw_workload_open(&request, &workload, &test_error));
    CHECK_OK(sw_workload_make_plan(workload, 0, &plan, &test_error));
    sw_workload_close(workload);
    return plan;
}

TEST(a_stored_plan_keeps_the_options_that_are_not_given) {
    sw_plan *stored = test_plan_with("h 10; t out h", (sw_plan_options){.mode = SW_MODE_PARALLEL, .alignment = 64});
    const sw_plan_options wider = {.struct_size = sizeof wider, .alignment = 128};
    sw_plan *plans[] = {planned(stored, NULL, 0), planned(stored, &wider, SW_KEEP_PLAN),
                        planned(stored, &wider, SW_KEEP_MODE), planned(stored, &wider, 0)};
    CHECK(plans[0] == stored && plans[1] == stored);
    CHECK_EQ(sw_plan_get_info(plans[2])->alignment, 128);
    CHECK_EQ(sw_plan_get_info(plans[2])->mode, SW_MODE_PARALLEL);
    CHECK_EQ(sw_plan_get_info(plans[3])->mode, SW_MODE_TIGHT);
    for (int i = 0; i < 4; i++) {
        sw_plan_release(plans[i]);
    }
    sw_plan_release(stored);
}

TEST(a_file_of_lifetimes_keeps_its_rows) {
    sw_workload_request request = both_inputs(NULL);
    sw_workload *workload;
    sw_heap_table *table;
    CHECK_OK(sw_workload_open(&request, &workload, &test_error));
    CHECK_REFUSED(sw_workload_make_table(workload, 2, 149, &table, &test_error), SW_DOES_NOT_FIT, "149");
    CHECK_OK(sw_workload_make_table(workload, 2, 150, &table, &test_error));
    CHECK(table->items[0].lower == 10 && table->offsets[0] == 50 && table->offsets[1] == 0);
    CHECK(table->heap_bytes == 150 && table->temp_count == 2 && table->stated_count == 1);
    sw_heap_table_destroy(table);
    sw_workload_close(workload);
}

static sw_status deploy_and_tabulate(const sw_allocator *allocator, void *context) {
    (void)context;
    sw_workload_request request = both_inputs(allocator);
    sw_workload *workload = NULL;
    sw_deployment *deployment = NULL;
    sw_status status = sw_workload_open(&request, &workload, &test_error);
    status = status == SW_OK ? sw_workload_deploy(workload, &deployment, &test_error) : status;
    for (uint32_t index = 1; status == SW_OK && index <= 2; index++) {
        sw_heap_table *table = NULL;
        status = sw_workload_make_table(workload, index, UINT64_MAX, &table, &test_error);
        sw_heap_table_destroy(table);
    }
    sw_deployment_release(deployment);
    sw_workload_close(workload);
    return status;
}

static sw_status compare(const sw_allocator *allocator, void *context) {
    (void)context;
    sw_workload_request request = both_inputs(allocator);
    sw_diff *diff = NULL;
    sw_status status = sw_diff_create(&request, 1, 0, &diff, &test_error);
    sw_diff_destroy(diff);
    return status;
}

static sw_status search(const sw_allocator *allocator, void *out_fit) {
    sw_workload_request request = {sizeof request, 1, INPUTS, .allocator = allocator};
    sw_fit_request wanted = {sizeof wanted, .budget_bytes = 300000, .vary = (const char *[]){"batch"}, .vary_count = 1,
                             .max = 3};
    sw_workload *workload = NULL;
    sw_deployment *deployment = NULL;
    sw_status status = sw_workload_open(&request, &workload, &test_error);
    status = status == SW_OK ? sw_workload_fit(workload, &wanted, out_fit, &deployment, &test_error) : status;
    sw_deployment_release(deployment);
    sw_workload_close(workload);
    return status;
}

TEST(every_allocation_may_fail) {
    test_every_allocation_failure(deploy_and_tabulate, NULL);
    test_every_allocation_failure(compare, NULL);
    sw_fit fit;
    test_every_allocation_failure(search, &fit);
    CHECK(fit.found && fit.value == 2 && fit.limited_by == SW_FIT_LIMIT_BUDGET && fit.next_bytes > 300000);
}

static sw_status open_cache(void *positions, uint64_t value, sw_workload **out_workload, sw_error *error) {
    if (value > *(const uint64_t *)positions) {
        *error = (sw_error){SW_INVALID_ARGUMENT, "past the table"};
        return error->status;
    }
    char sketch[80];
    (void)snprintf(sketch, sizeof sketch, "kv:state %llu; t inout kv", (unsigned long long)value);
    sw_workload_input input = {.plan = test_plan(sketch)};
    sw_status status =
        sw_workload_open(&(sw_workload_request){sizeof(sw_workload_request), 1, &input}, out_workload, error);
    sw_plan_release(input.plan);
    return status;
}

TEST(a_function_makes_the_graphs_of_a_search) {
    uint64_t positions = 777;
    sw_fit_request request = {sizeof request, .budget_bytes = 1 << 20, .context = &positions};
    sw_fit fit;
    CHECK_OK(sw_function_fit(open_cache, &request, NULL, &fit, NULL, NULL));
    CHECK(fit.found && fit.value == 777 && fit.total.state_bytes == 777 && fit.limited_by == SW_FIT_LIMIT_MODEL);
    CHECK_TEXT(fit.next_refusal.message, "past the table");
    request.budget_bytes = 1;
    sw_deployment *deployment;
    CHECK_OK(sw_function_fit(open_cache, &request, NULL, &fit, &deployment, &test_error));
    CHECK(!fit.found && fit.next_value == 1 && deployment == NULL);
}

TEST(a_golden_check_runs_once) {
    sw_golden_request request = {sizeof request, .folder = SOURCE_DIR "/tests/onnx/golden/resnet"};
    for (int exact = 0; exact <= 1; exact++) {
        request.flags = exact ? SW_GOLDEN_HAS_RTOL | SW_GOLDEN_HAS_ATOL : 0;
        sw_golden *golden;
        CHECK_OK(sw_golden_create(&request, &golden, &test_error));
        CHECK(!sw_golden_get_info(golden)->passed);
        CHECK_OK(sw_golden_run(golden, &test_error));
        const sw_golden_info *info = sw_golden_get_info(golden);
        CHECK_EQ(info->output_count, 1);
        CHECK_EQ(info->passed, !exact || info->outputs[0].max_abs_error == 0);
        CHECK_REFUSED(sw_golden_run(golden, &test_error), SW_INVALID_STATE, "already run");
        sw_golden_destroy(golden);
    }
}

static sw_status share_heap(const sw_allocator *allocator, void *graphs) {
    const sw_workload_input inputs[] = {{.graph = ((sw_graph **)graphs)[0]}, {.graph = ((sw_graph **)graphs)[1]}};
    const sw_workload_request request = {sizeof request, 2, inputs, .flags = SW_WORKLOAD_SHARE_HEAP,
                                         .allocator = allocator};
    sw_workload *workload = NULL;
    sw_plan *plan = NULL;
    sw_status status = sw_workload_open(&request, &workload, &test_error);
    status = status == SW_OK ? sw_workload_make_plan(workload, 0, &plan, &test_error) : status;
    CHECK(status != SW_OK || sw_plan_get_info(plan)->planned_depth == 2);
    sw_plan_release(plan);
    sw_workload_close(workload);
    return status;
}

TEST(one_graph_gets_the_heap_of_another_whichever_allocation_fails) {
    sw_graph *graphs[2];
    CHECK_OK(test_sketch("a 256; b 256; wa out a; ra in a; wb out b; rb in b", &graphs[0]));
    CHECK_OK(test_sketch("h 512; t out h", &graphs[1]));
    test_every_allocation_failure(share_heap, graphs);
    sw_graph_release(graphs[0]);
    sw_graph_release(graphs[1]);
}
