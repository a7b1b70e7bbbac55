/* What a runtime asks of its loader, and what a graph may ask of a runtime. docs/reference/abi.md has the rules.
 *
 * These are plain values: nothing here allocates, any thread may call it, and each refusal names its field. */
#ifndef SLOTWISE_CONTRACT_H
#define SLOTWISE_CONTRACT_H

#include "slotwise/invocation.h"

SW_BEGIN_DECLS

#define SW_CONTRACT_RESOURCES 8U

typedef enum sw_resource_kind {
    SW_RESOURCE_UNSPECIFIED = 0, /* refused */
    SW_RESOURCE_HEAP = 1,
    SW_RESOURCE_SHARED_MEMORY = 2,
    SW_RESOURCE_IMAGE = 3,
    SW_RESOURCE_TASK_ARGUMENTS = 4,
    SW_RESOURCE_CONTROL_STREAM = 5,
    SW_RESOURCE_COMPUTE_STREAM = 6
} sw_resource_kind;

typedef enum sw_resource_class {
    SW_CLASS_PER_RUN = 0,        /* `pipeline_depth` copies */
    SW_CLASS_DEVICE_SCRATCH = 1, /* one copy */
    SW_CLASS_HANDLE = 2          /* one copy */
} sw_resource_class;

typedef struct sw_resource {
    uint32_t kind;
    uint32_t resource_class;
    uint64_t bytes_per_copy;
} sw_resource;

typedef struct sw_contract {
    uint32_t abi_version;
    uint32_t resource_count;
    uint32_t pipeline_depth;
    sw_resource resources[SW_CONTRACT_RESOURCES];
} sw_contract;

SW_STATIC_ASSERT(sizeof(sw_resource) == 16);
SW_STATIC_ASSERT(offsetof(sw_resource, resource_class) == 4);
SW_STATIC_ASSERT(offsetof(sw_resource, bytes_per_copy) == 8);
SW_STATIC_ASSERT(sizeof(sw_contract) == 144);
SW_STATIC_ASSERT(offsetof(sw_contract, resource_count) == 4);
SW_STATIC_ASSERT(offsetof(sw_contract, pipeline_depth) == 8);
SW_STATIC_ASSERT(offsetof(sw_contract, resources) == 16);

typedef enum sw_contract_shape { SW_SHAPE_GRAPH = 0, SW_SHAPE_RING = 1 } sw_contract_shape;

/* Checks structure, then topology, then in kernel mode that it has one of the two shapes. Fails with
 * SW_INVALID_ARGUMENT, or with SW_CAPACITY_EXCEEDED if a graph's heap and image together overflow. */
SW_API SW_MUST_USE sw_status sw_contract_validate(const sw_contract *contract, sw_run_mode mode, sw_error *error);

/* How many copies of that kind the loader provides; 0 if the contract does not list it. */
SW_API uint32_t sw_contract_copies(const sw_contract *contract, sw_resource_kind kind);

/* Program mode's contract: two runs in flight and no bytes, as the runtime owns its memory. */
SW_API sw_contract sw_contract_for_program(sw_contract_shape shape);

/* Kernel mode's contract for a slot, from its sw_layout. A heap of 0 bytes asks for 1024. */
SW_API SW_MUST_USE sw_status sw_contract_for_slot(uint64_t heap_bytes, uint64_t arena_bytes, sw_contract *out_contract,
                                                  sw_error *error);

#define SW_RING_COUNT 4

/* Which form of the ring runtime's contract. docs/reference/abi.md names simpler's revision of each. */
typedef enum sw_ring_revision {
    SW_RING_DRAFT = 0, /* depth 1, and task arguments without a size */
    SW_RING_MERGED = 1 /* depth 2, and sized task arguments */
} sw_ring_revision;

/* The ring runtime's configuration. A value of 0 selects the default. */
typedef struct sw_ring_config {
    uint32_t struct_size;
    uint32_t reserved;
    uint64_t task_window[SW_RING_COUNT];     /* a power of two from 4; the sum is below 2^31; default 16384 */
    uint64_t heap_bytes[SW_RING_COUNT];      /* from 1024; default 256 MiB */
    uint64_t dependency_pool[SW_RING_COUNT]; /* from 4 and below 2^31; default 16384 */
    uint32_t revision;                       /* sw_ring_revision */
    uint32_t reserved1;
} sw_ring_config;

/* Kernel mode's contract for the ring runtime. `config` may be NULL. Fails with SW_INVALID_ARGUMENT. */
SW_API SW_MUST_USE sw_status sw_contract_for_ring(const sw_ring_config *config, sw_contract *out_contract,
                                                  sw_error *error);

/* Whether a graph with these sw_graph_properties.capabilities may run in `mode`; NULL means that it came with no such
 * metadata. Kernel mode answers SW_UNSUPPORTED to host tensor data, unknown bits and missing metadata. */
SW_API SW_MUST_USE sw_status sw_capabilities_validate(const uint32_t *capabilities, sw_run_mode mode, sw_error *error);

SW_END_DECLS

#endif
