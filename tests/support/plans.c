#include "tests/support/plans.h"

#include "tests/support/check.h"
#include "tests/support/sketch.h"

enum { MOST_PLANS = 16 };

sw_plan *test_plan_of(sw_graph *graph, sw_plan_options options) {
    sw_plan *plan = NULL;
    options.struct_size = sizeof options;
    CHECK_OK(sw_plan_create(graph, &options, &plan, &test_error));
    sw_graph_release(graph);
    return plan;
}

sw_plan *test_plan_with(const char *sketch, sw_plan_options options) {
    sw_graph *graph = NULL;
    CHECK_OK(test_sketch(sketch, &graph));
    return test_plan_of(graph, options);
}

sw_plan *test_plan(const char *sketch) {
    return test_plan_with(sketch, (sw_plan_options){0});
}

sw_layout test_layout(sw_plan *const *plans, size_t count) {
    sw_sizes sizes[MOST_PLANS];
    sw_layout layout = {0};
    CHECK(count <= MOST_PLANS);
    for (size_t i = 0; i < count; i++) {
        CHECK_OK(sw_plan_sizes(plans[i], &sizes[i]));
    }
    CHECK_OK(sw_layout_aggregate(sizes, count, &layout, &test_error));
    return layout;
}
