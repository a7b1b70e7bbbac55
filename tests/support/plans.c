#include "tests/support/plans.h"

#include <string.h>

#include "base/pool.h"
#include "slotwise/formats.h"
#include "tests/support/check.h"

enum { MOST_PLANS = 16 };

sw_plan *test_plan_of(sw_graph *graph, sw_plan_options options) {
    sw_plan *plan = NULL;
    options.struct_size = sizeof options;
    CHECK_OK(sw_plan_create(graph, &options, &plan, &test_error));
    sw_graph_release(graph);
    return plan;
}

sw_plan *test_plan_with(const char *members, sw_plan_options options) {
    sw_pool pool = sw_pool_make(NULL);
    char *text = sw_pool_format(&pool, "{'slotwise': 1, %s}", members);
    CHECK(text != NULL);
    for (char *quote = strchr(text, '\''); quote != NULL; quote = strchr(quote, '\'')) {
        *quote = '"';
    }
    sw_source *source = NULL;
    sw_graph *graph = NULL;
    CHECK_OK(sw_source_open_memory(text, strlen(text), NULL, NULL, &source, &test_error));
    CHECK_OK(sw_source_graph(source, NULL, &graph, &test_error));
    sw_source_close(source);
    sw_pool_release(&pool);
    return test_plan_of(graph, options);
}

sw_plan *test_plan(const char *members) {
    return test_plan_with(members, (sw_plan_options){0});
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
