/* Plans from JSON graphs written in a test. Single quotes stand for double ones. A failure ends the test. */
#ifndef SW_TESTS_SUPPORT_PLANS_H
#define SW_TESTS_SUPPORT_PLANS_H

#include "slotwise/plan.h"

/* `members` are those of the graph's object, but for its version. The caller releases the plan. */
sw_plan *test_plan(const char *members);
sw_plan *test_plan_with(const char *members, sw_plan_options options);
/* Releases the graph. */
sw_plan *test_plan_of(sw_graph *graph, sw_plan_options options);

sw_layout test_layout(sw_plan *const *plans, size_t count);

#endif
