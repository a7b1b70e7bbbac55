/* What a test may set and see in the double, through the symbol cuda_double_controls. */
#ifndef SW_TESTS_CUDA_DOUBLE_CONTROLS_H
#define SW_TESTS_CUDA_DOUBLE_CONTROLS_H

#include <stdatomic.h>

typedef struct double_controls {
    atomic_int version; /* 13000 */
    atomic_int arch;    /* 90 */
    /* Counts down to a call that fails before it does anything. Calls that give something up, or only touch the
     * thread's state, are not counted. */
    atomic_long calls_until_fault;
    /* That call then finds the context ruined, as by a kernel's fault, and so does each later one until the count is 0.
     */
    atomic_bool keep_failing;
    atomic_bool hold_destructors;

    atomic_long live_objects; /* blocks, streams, events, modules, graphs, executables, user objects and contexts */
    atomic_long allocations;
    atomic_long faults;
    atomic_long default_stream_uses;
    atomic_long pauses; /* of a kernel that waits for another */

    atomic_uint ruin;    /* the error of a ruined context: CUDA_ERROR_LAUNCH_FAILED */
    atomic_uint fault;   /* the error of a call that fails once: CUDA_ERROR_UNKNOWN */
    atomic_bool is_stub; /* it plays the toolkit's stub, which provides no call */
} double_controls;

#endif
