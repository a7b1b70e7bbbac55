/* Seeded random graphs that are wide on both sides of their buffers, so that they and their plans have joins. */
#ifndef SW_TESTS_SUPPORT_WIDE_SKETCH_H
#define SW_TESTS_SUPPORT_WIDE_SKETCH_H

#include "slotwise/api.h"

/* A sketch (sketch.h) of under 512 tasks: rounds of tile writers, of readers, and of wide calls that `after` orders.
 * Round N's tasks are named "rN_I", and its calls "cN". The caller frees it. */
char *test_wide_sketch(uint64_t seed, bool explicit_edges);

#endif
