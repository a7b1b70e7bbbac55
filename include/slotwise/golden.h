/* Golden checks: real kernels, against recorded outputs (library slotwise_workload). docs/guides/ci.md
 * describes the folders.
 *
 *     sw_golden_request request = {.struct_size = sizeof request, .folder = "tests/resnet"};
 *     sw_golden_create(&request, &golden, &error);
 *     sw_golden_run(golden, &error);
 *     bool passed = sw_golden_get_info(golden)->passed;
 *
 * One thread at a time may use a check. A kernel that crashes takes the process with it. */
#ifndef SLOTWISE_GOLDEN_H
#define SLOTWISE_GOLDEN_H

#include "slotwise/bindings.h"
#include "slotwise/device.h"
#include "slotwise/plan.h"

SW_BEGIN_DECLS

typedef struct sw_golden sw_golden;

enum {
    /* With either, a buffer that has no dtype is compared as 32-bit floats, and otherwise exactly. */
    SW_GOLDEN_HAS_RTOL = 1,         /* or else it is 1e-3 */
    SW_GOLDEN_HAS_ATOL = 2,         /* or else it is 1e-4 */
    SW_GOLDEN_RECORD = 4,           /* write the plan's outputs to the folder, and make up the inputs that it lacks */
    SW_GOLDEN_SHARE_HEAP = 8,       /* as SW_WORKLOAD_SHARE_HEAP, for the data sets */
    SW_GOLDEN_NO_DEFAULT_STATE = 16 /* as SW_BINDINGS_NO_DEFAULT_STATE */
};

typedef struct sw_golden_request {
    uint32_t struct_size;
    uint32_t flags;
    /* Without a plan, it holds model.onnx and test_data_set_N folders, which run with the built-in kernels. With one,
     * it holds the raw bytes of the plan's buffers. */
    const char *folder;
    sw_plan *plan;
    const char *kernels; /* with a plan: a shared library that exports them, or NULL for the built-in ones */
    const sw_plan_options *planning; /* without one; may be NULL */
    double rtol;                     /* a float matches if |actual - expected| <= atol + rtol * |expected| */
    double atol;
    uint64_t seed; /* shuffles the ready tasks, unless it is 0 */
    sw_speller speller;
    sw_warnings warnings;
    const sw_allocator *allocator;
    /* With a plan, in place of `kernels`: any device that has them already. The check keeps a reference. */
    sw_device *device;
    const char *plan_path;      /* with a plan: the file beside which its weight files may lie; may be NULL */
    const sw_state_pair *state; /* without one: as in sw_bindings */
    uint32_t state_count;
    uint32_t reserved;
} sw_golden_request;

/* The worst that one output did, over both modes and every data set. */
typedef struct sw_golden_output {
    const char *name;
    double max_abs_error;
    uint64_t checksum;    /* of the bytes that each run gave */
    const char *mismatch; /* describes the first; NULL if there is none */
    uint64_t reserved[2];
} sw_golden_output;

typedef struct sw_golden_info {
    bool passed;
    const char *failure; /* of a kernel; NULL if there is none */
    const sw_golden_output *outputs;
    size_t output_count;
    size_t recorded_file_count;
    uint64_t device_bytes; /* the most that the device had allocated at once */
} sw_golden_info;

/* Copies the request, and keeps a reference to its plan. Opens a simulator unless it has a device. */
SW_API SW_MUST_USE sw_status sw_golden_create(const sw_golden_request *request, sw_golden **out_golden,
                                              sw_error *error);
/* Accepts NULL. */
SW_API void sw_golden_destroy(sw_golden *golden);

/* Runs the data sets in one slot as captured launches, then in program mode, and compares after each. A mismatch or a
 * failed kernel is a result, not a failure. Fails with SW_INVALID_STATE if it is called twice. */
SW_API SW_MUST_USE sw_status sw_golden_run(sw_golden *golden, sw_error *error);

/* What has been found so far. It lives until the next call on the check. Allocates nothing. */
SW_API const sw_golden_info *sw_golden_get_info(sw_golden *golden);

/* For a program's handler of SIGSEGV: says in `out_error` which buffer an address lies in or near. False if no graph is
 * running, so that the crash was no kernel's. Allocates nothing and takes no lock. */
SW_API bool sw_golden_explain_crash(const sw_golden *golden, const void *address, sw_error *out_error);

SW_END_DECLS

#endif
