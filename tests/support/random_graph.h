/* Seeded random graphs with every feature: ranges, views, in-place and overlapping kernels, scratch, state, scalars,
 * blobs, `after` and nested Definitions. No task reads a temp's unwritten bytes, and the graph has one i32 scalar. */
#ifndef SW_TESTS_SUPPORT_RANDOM_GRAPH_H
#define SW_TESTS_SUPPORT_RANDOM_GRAPH_H

#include "slotwise/builder.h"

/* `size` is about the number of top-level tasks. With `explicit_edges`, tasks race, as only `after` orders them. */
sw_status test_random_graph(uint64_t seed, uint32_t size, bool explicit_edges, const sw_allocator *allocator,
                            sw_graph **out_graph);

#endif
