/* Needs libslotwise_admission. Will it run there? Compares what graphs and their GPU code require with what a device
 * offers, on every axis at once, before anything is allocated on it.
 *
 *     sw_profile_find("t4", &device, &error);
 *     sw_admission_request request = {.struct_size = sizeof request, .device = &device, .plans = &plan,
 *                                     .plan_count = 1, .code_path = "libkernels.so"};
 *     sw_admit(&request, &admission, &error);
 *     bool admitted = sw_admission_get_info(admission)->admitted;
 *
 * What a graph requires and what the binary's code needs must be shown to be met, so an axis can refuse while it is
 * unchecked. An unchecked axis that nobody stated does not, and neither does an unknown driver version.
 *
 * An admission is immutable, so any thread may read it. The accessors allocate nothing, and what they return lives as
 * long as the admission. Its texts quote names from the inputs byte for byte. */
#ifndef SLOTWISE_ADMISSION_H
#define SLOTWISE_ADMISSION_H

#include "slotwise/code.h"
#include "slotwise/plan.h"
#include "slotwise/profile.h"

SW_BEGIN_DECLS

typedef struct sw_admission sw_admission;

/* Later releases may append axes. To visit them all, count up until sw_axis_name answers NULL. */
typedef enum sw_axis {
    SW_AXIS_MEMORY = 0, /* the total of deployment.h */
    SW_AXIS_LARGEST_ALLOCATION = 1,
    SW_AXIS_HOST_MEMORY = 2, /* the sealed copies */
    SW_AXIS_THREADS = 3,     /* of the host, and of each block */
    SW_AXIS_ARCH = 4,
    SW_AXIS_RUNTIME = 5, /* its name, the driver version that the code needs, and the graphs' capabilities */
    SW_AXIS_CODE = 6,
    SW_AXIS_SHARED_MEMORY = 7,
    SW_AXIS_PARAMETERS = 8,
    SW_AXIS_GEOMETRY = 9 /* each task's grid and block, against the device and the kernel's own bounds */
} sw_axis;

typedef enum sw_verdict { SW_VERDICT_UNCHECKED = 0, SW_VERDICT_MET = 1, SW_VERDICT_UNMET = 2 } sw_verdict;

/* A number, a text, or, where it is not known, neither. */
typedef struct sw_amount {
    uint64_t number;  /* or SW_UNKNOWN */
    const char *text; /* or NULL */
} sw_amount;

typedef struct sw_finding {
    sw_axis axis;
    sw_verdict verdict;
    sw_amount required;
    sw_amount offered;  /* by the device; for code and parameters, by the binary */
    const char *detail; /* for people: what the amounts refer to, or why the axis is unchecked; may be "" */
    bool refuses; /* it is unmet, or it is unchecked though it must be shown; `detail` then says what is missing */
} sw_finding;

/* A kernel that cannot run. */
typedef struct sw_obstacle {
    const char *kernel;
    sw_axis axis;
    const char *cause;
} sw_obstacle;

typedef struct sw_admission_info {
    bool admitted;           /* no finding refuses */
    uint32_t runnable_count; /* kernels that can run: of the graphs, or without a graph, of the binary */
    uint32_t obstacle_count;
    uint32_t unlisted_count; /* containers with nothing for the device, whose kernels are not among the obstacles */
    uint32_t gap_count;      /* parts of the binary that might suit the device but could not be read */
    uint32_t reason_count;
    const char *const *reasons; /* the place and cause of the first gaps */
} sw_admission_info;

enum {
    /* Code for other devices is unpacked only to name kernels that cannot run, and by default only 32 MiB of it. */
    SW_ADMISSION_LIST_ALL = 1,
    /* The graphs will run through sw_program_run, not in a slot, so they may require host tensor data. */
    SW_ADMISSION_PROGRAM_MODE = 2
};

typedef struct sw_admission_request {
    uint32_t struct_size;
    uint32_t flags;
    const sw_profile *device;
    sw_plan *const *plans; /* the graphs of one slot */
    size_t plan_count;
    /* The binary that holds their kernels, as a file or in memory; neither leaves its axes unchecked. Without a plan,
     * it is refused only if none of its kernels can run. */
    const char *code_path;
    const void *code;
    size_t code_bytes;
    const sw_code_options *code_options; /* may be NULL; only `flags` and `threads` are read */
    const sw_allocator *allocator;
    uint64_t reserve_bytes; /* headroom for the driver and libraries, which counts in the total */
} sw_admission_request;

/* A refusal is a result, not a failure. Needs a plan or a binary. Fails as sw_deployment_create and sw_code_load do,
 * and with SW_CAPACITY_EXCEEDED if the memory required overflows. The result keeps nothing of the request. Any thread.
 */
SW_API SW_MUST_USE sw_status sw_admit(const sw_admission_request *request, sw_admission **out_admission,
                                      sw_error *error);
/* Accepts NULL. */
SW_API void sw_admission_release(sw_admission *admission);

SW_API const sw_admission_info *sw_admission_get_info(const sw_admission *admission);
/* Both give NULL for a value out of range. */
SW_API const sw_finding *sw_admission_finding(const sw_admission *admission, sw_axis axis);
SW_API const sw_obstacle *sw_admission_obstacle(const sw_admission *admission, uint32_t index);

/* "memory", "largest_allocation" and so on; NULL for any other value. */
SW_API const char *sw_axis_name(sw_axis axis);

SW_END_DECLS

#endif
