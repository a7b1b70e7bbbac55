/* A deployment is the plans that share one slot, with all the device memory that they need: the total.
 *
 *     sw_deployment_create(plans, 2, NULL, &deployment, &error);
 *     const sw_deployment_info *info = sw_deployment_get_info(deployment);
 *     printf("%" PRIu64 "\n", info->total.bytes);
 *
 * workload.h makes one from files and bindings. docs/reference/total.md says what counts. A deployment is immutable, so
 * any thread may read it, and what it lends lives until it is released. */
#ifndef SLOTWISE_DEPLOYMENT_H
#define SLOTWISE_DEPLOYMENT_H

#include "slotwise/plan.h"

SW_BEGIN_DECLS

typedef struct sw_deployment sw_deployment;

/* `bytes` is the sum of the others. */
typedef struct sw_total {
    uint64_t bytes;
    uint64_t slot_bytes;
    uint64_t weight_bytes;
    uint64_t folded_bytes;
    uint64_t state_bytes;
    uint64_t input_bytes;
    uint64_t output_bytes;
    uint64_t reserve_bytes;
    uint64_t reserved[4];
} sw_total;

typedef struct sw_deployed_plan {
    sw_plan *plan;
    const char *label; /* for people: its name, and the dimensions in which the graphs differ: "llama seq=1" */
    const char *file;  /* or NULL */
    /* For each of the graph's externals, the index of the allocation that serves it. */
    const uint32_t *allocations;
    const char *note; /* for people: what the runtime that its file is meant for needs besides; or NULL */
    uint64_t reserved[1];
} sw_deployed_plan;

/* One block of device memory outside the slot, which serves a buffer of one or more graphs. */
typedef struct sw_allocation {
    const sw_buffer *buffer; /* in the first graph that has it as `kind` */
    uint64_t bytes;          /* the most that any of them needs */
    sw_buffer_kind kind;     /* the part of the total that it counts in */
    uint32_t plan;           /* that graph's */
    uint64_t reserved[2];
} sw_allocation;

/* A kernel that may take workspace which its tasks do not declare. That is not in the total. */
typedef struct sw_undeclared_workspace {
    const char *kernel;
    const char *task; /* the one that may take most */
    uint64_t bytes;   /* that task's */
    uint32_t plan;    /* that task's */
    uint32_t reserved0;
    uint64_t reserved[2];
} sw_undeclared_workspace;

typedef struct sw_deployment_info {
    sw_total total;
    sw_layout layout;
    const sw_deployed_plan *plans;
    const sw_allocation *allocations;          /* in order of first use */
    const sw_undeclared_workspace *workspaces; /* largest first; those under SW_LEAST_NAMED_WORKSPACE are left out */
    uint32_t plan_count;
    uint32_t allocation_count;
    uint32_t workspace_count;
    uint32_t reserved;
} sw_deployment_info;

#define SW_LEAST_NAMED_WORKSPACE (1U << 20)

typedef struct sw_deployment_options {
    uint32_t struct_size;
    uint32_t reserved;
    uint64_t reserve_bytes;   /* headroom for the driver and libraries */
    const char *const *files; /* NULL, or for each plan the file that it came from or NULL */
    const sw_allocator *allocator;
    const char *const *notes; /* NULL, or for each plan its note or NULL */
} sw_deployment_options;

/* Keeps a reference to each plan. `options` may be NULL. Fails with SW_INCOMPATIBLE, naming two graphs that cannot
 * share a slot, and with SW_CAPACITY_EXCEEDED if the total overflows. Any thread. */
SW_API SW_MUST_USE sw_status sw_deployment_create(sw_plan *const *plans, size_t count,
                                                  const sw_deployment_options *options, sw_deployment **out_deployment,
                                                  sw_error *error);
/* Accepts NULL. */
SW_API void sw_deployment_release(sw_deployment *deployment);

SW_API const sw_deployment_info *sw_deployment_get_info(const sw_deployment *deployment);

/* The total's parts in the struct's order: gives "slot", "weight", "folded", "state", "input", "output" or "reserve",
 * and writes its bytes. NULL past the last. */
SW_API const char *sw_total_part(const sw_total *total, uint32_t index, uint64_t *out_bytes);

SW_END_DECLS

#endif
