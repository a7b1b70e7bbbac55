/* Small graphs written as text, one statement for each `;`:
 *
 *     x:input 64            a buffer: name, kind (temp if left out), bytes; "@128" pins it and "%512" aligns it
 *     t1 in x out h^0       a task: arguments are in, out, inout, scratch N, i32 N; "h[16+32]" is a range; "^N" lets an
 *                           out overwrite argument N, and "=N" makes it a view of it; "after t0"; "call layer"
 *     def layer a b         starts a Definition with its parameters; "top" returns to the graph
 *     explicit              only `after` orders tasks */
#ifndef SW_TESTS_SUPPORT_SKETCH_H
#define SW_TESTS_SUPPORT_SKETCH_H

#include "slotwise/builder.h"
#include "slotwise/plan.h"

/* Failures go to test_error. */
sw_status test_sketch(const char *text, sw_graph **out_graph);
/* `options` may be NULL. */
sw_status test_sketch_plan(const char *text, const sw_plan_options *options, sw_plan **out_plan);

#endif
