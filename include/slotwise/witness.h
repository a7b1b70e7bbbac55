/* Runs any plans with no real kernels, to show that they are safe (library slotwise_witness).
 *
 * Each task checks that its inputs still hold their producers' pattern, then writes its own.
 * docs/internals/methods.md says which bytes it looks at. */
#ifndef SLOTWISE_WITNESS_H
#define SLOTWISE_WITNESS_H

#include "slotwise/slot.h"

SW_BEGIN_DECLS

/* Queues the witness kernel on `stream`, with `parameter` by value as its one argument and any number of threads. */
typedef sw_status sw_witness_launcher(void *context, sw_stream stream, const void *parameter, size_t bytes,
                                      sw_error *error);

typedef struct sw_witness_options {
    uint32_t struct_size;
    uint32_t replays; /* each plan is captured, and they take turns this many times; 0 launches each once, uncaptured */
    const sw_allocator *allocator;
    sw_witness_launcher *launcher; /* may be NULL on a device with SW_DEVICE_HOST_MEMORY */
    void *launcher_context;
} sw_witness_options;

typedef struct sw_witness_result {
    uint64_t checksum; /* of outputs and state: one value for every safe plan of a graph, on every device */
    uint64_t launches; /* that ran, replays included */
    uint64_t reserved[2];
} sw_witness_result;

typedef struct sw_witness_report {
    uint64_t device_allocations; /* the slot's, not the caller's buffers */
    uint64_t allocated_bytes;
    uint64_t launch_allocations; /* made from the first launch on */
    uint64_t reserved[4];
} sw_witness_report;

/* Runs the plans in one slot, each launch from the same starting state, and waits for them. `options` may be NULL. The
 * report counts on the device having no other user meanwhile. Fails with SW_UNSAFE_PLAN, naming the task and the
 * buffer, if one finds its bytes overwritten; the report and the results so far are written then too. A plan made with
 * SW_PLAN_UNVERIFIED is also run in the order that is worst for it, so that a race does not pass by luck. */
SW_API SW_MUST_USE sw_status sw_witness_run(sw_device *device, sw_plan *const *plans, size_t plan_count,
                                            const sw_witness_options *options, sw_witness_result *out_results,
                                            sw_witness_report *out_report, sw_error *error);

SW_END_DECLS

#endif
