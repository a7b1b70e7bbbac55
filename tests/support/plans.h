/* Plans that a test needs in order to test something else. A failure ends the test. */
#ifndef SW_TESTS_SUPPORT_PLANS_H
#define SW_TESTS_SUPPORT_PLANS_H

#include "slotwise/plan.h"

/* sketch.h has the notation. The caller releases the plan. */
sw_plan *test_plan(const char *sketch);
sw_plan *test_plan_with(const char *sketch, sw_plan_options options);
/* Releases the graph. */
sw_plan *test_plan_of(sw_graph *graph, sw_plan_options options);

sw_layout test_layout(sw_plan *const *plans, size_t count);

#endif
