#include <pthread.h>

#include "slotwise/plan.h"
#include "tests/support/allocator.h"
#include "tests/support/check.h"
#include "tests/support/random_graph.h"

enum { THREADS = 8, QUERIES = 2000 };

typedef struct asker {
    pthread_t thread;
    sw_plan *plan;
    sw_layout expected;
    uint32_t agreed;
} asker;

static void *ask(void *context) {
    asker *self = context;
    for (int i = 0; i < QUERIES; i++) {
        sw_sizes sizes;
        sw_layout layout;
        self->agreed += sw_plan_sizes(self->plan, &sizes) == SW_OK &&
                        sw_layout_aggregate(&sizes, 1, &layout, NULL) == SW_OK &&
                        sw_layout_admits(&self->expected, &sizes, NULL) == SW_OK &&
                        layout.total_bytes == self->expected.total_bytes &&
                        sw_plan_get_info(self->plan)->heap_lower_bound <= sizes.heap_bytes;
    }
    sw_plan_release(self->plan);
    return NULL;
}

TEST(eight_threads_query_one_plan_and_allocate_nothing) {
    test_allocator counter;
    test_allocator_init(&counter);
    sw_graph *graph;
    sw_plan *plan;
    sw_sizes sizes;
    sw_layout layout;
    CHECK_OK(test_random_graph(1, 50, false, &counter.allocator, &graph));
    CHECK_OK(sw_plan_create(graph, &(sw_plan_options){sizeof(sw_plan_options), .allocator = &counter.allocator}, &plan,
                            &test_error));
    sw_graph_release(graph);
    size_t calls = counter.calls;
    CHECK(calls > 0);
    CHECK_OK(sw_plan_sizes(plan, &sizes));
    CHECK_OK(sw_layout_aggregate(&sizes, 1, &layout, &test_error));
    asker askers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        askers[i] = (asker){.plan = plan, .expected = layout};
        sw_plan_retain(plan);
        CHECK(pthread_create(&askers[i].thread, NULL, ask, &askers[i]) == 0);
    }
    sw_plan_release(plan);
    for (int i = 0; i < THREADS; i++) {
        CHECK(pthread_join(askers[i].thread, NULL) == 0);
        CHECK_EQ(askers[i].agreed, QUERIES);
    }
    CHECK_EQ(counter.calls, calls);
    CHECK_EQ(counter.live, 0);
}
