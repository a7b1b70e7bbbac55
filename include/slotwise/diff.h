/* What grew between two versions of a deployment (library slotwise_workload).
 *
 *     sw_workload_input inputs[] = {{.path = "baseline.swg"}, {.path = "model.onnx"}};
 *     sw_workload_request request = {.struct_size = sizeof request, .inputs = inputs, .input_count = 2, ...};
 *     sw_diff_create(&request, 1, 2.5, &diff, &error);
 *     return diff->grew; */
#ifndef SLOTWISE_DIFF_H
#define SLOTWISE_DIFF_H

#include "slotwise/workload.h"

SW_BEGIN_DECLS

/* The buffers of one name and kind, whose bytes differ. A side that has none counts 0. */
typedef struct sw_change {
    const char *name;
    sw_buffer_kind kind;
    uint32_t reserved0;
    uint64_t old_bytes; /* of its allocations together; of a temp, the most in any graph */
    uint64_t new_bytes;
    uint64_t reserved[2];
} sw_change;

/* Immutable, so any thread may read it. */
typedef struct sw_diff {
    bool grew; /* the total, by more than the tolerance */
    const sw_deployment_info *before;
    const sw_deployment_info *after;
    /* From the greatest growth to the greatest fall. Temps share the heap, so theirs do not add up to the slot's. */
    const sw_change *changes;
    size_t change_count;
} sw_diff;

/* The first `old_input_count` of the request's inputs are the old deployment, and the rest the new. A binding applies
 * to whichever has its name. The caller destroys the result. Fails as sw_workload_open and sw_workload_deploy do. */
SW_API SW_MUST_USE sw_status sw_diff_create(const sw_workload_request *request, uint32_t old_input_count,
                                            double tolerance_percent, sw_diff **out_diff, sw_error *error);
/* Accepts NULL. */
SW_API void sw_diff_destroy(sw_diff *diff);

SW_END_DECLS

#endif
