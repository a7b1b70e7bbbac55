/* Small graphs written as text, one statement for each `;`:
 *
 *     x:input 64            a buffer: name, kind (temp if left out), bytes; "@128" pins it and "%512" aligns it
 *     t1 in x out h^0       a task: its name, then pairs of words
 *     def layer a b         starts a Definition with its parameters; "top" returns to the graph
 *     scalar n i32          one of the graph's scalars
 *     graph decode          the graph's name
 *     explicit              only `after` orders tasks
 *     host_tensor_data      the graph requires that capability
 *
 * The pairs of a task:
 *
 *     in x, out h, inout h  "h[16+32]" is a range, and "h[16+]" runs to the end; "^N" lets an out overwrite argument N,
 *                           "^N-32" lets it overlap that from 32 bytes below, and "=N" makes it a view of it
 *     scratch 64, i32 -1, i64 1, u64 1, f32 0.5, f64 0.5, blob 00ff, scalar n
 *     kernel copy           "kernel" if left out; or "call layer"
 *     after t0
 *     grid 8x1x1, block 32x1x1, shared 1024     any of them gives it a geometry, whose other lengths are 1 */
#ifndef SW_TESTS_SUPPORT_SKETCH_H
#define SW_TESTS_SUPPORT_SKETCH_H

#include "slotwise/builder.h"
#include "slotwise/plan.h"

/* Failures go to test_error. */
sw_status test_sketch(const char *text, sw_graph **out_graph);
/* `options` may be NULL. */
sw_status test_sketch_plan(const char *text, const sw_plan_options *options, sw_plan **out_plan);

#endif
