/* A graph's four sizes, and the slot that serves several graphs. These are plain values: the functions allocate
 * nothing, and any thread may call them. */
#ifndef SLOTWISE_LAYOUT_H
#define SLOTWISE_LAYOUT_H

#include "slotwise/graph.h"
#include "slotwise/status.h"

SW_BEGIN_DECLS

#define SW_LAYOUT_VERSION 1U
#define SW_REGION_ALIGNMENT 1024U
#define SW_REGISTRY_CALLABLES 256U
#define SW_REGISTRY_BYTES (512U + 64U * SW_REGISTRY_CALLABLES)

typedef struct sw_sizes {
    uint32_t layout_version;
    uint32_t reserved0;
    uint64_t heap_bytes;
    uint64_t image_bytes; /* never 0 for a built graph */
    uint64_t definition_bytes;
    uint64_t scheduler_bytes;
    uint64_t alignment;       /* that the heap's base needs: a power of two, or 0 for none */
    char arch[SW_ARCH_BYTES]; /* "" if the graph names no target; it then agrees with any */
    uint64_t reserved[4];
} sw_sizes;

/* The arena's regions, in their order. */
typedef enum sw_region_kind {
    SW_REGION_IMAGE = 0,
    SW_REGION_DEFINITION = 1,
    SW_REGION_SCHEDULER = 2,
    SW_REGION_REGISTRY = 3
} sw_region_kind;

#define SW_REGION_COUNT 4

typedef struct sw_region {
    uint64_t offset; /* from the start of the arena; 0 if the region is empty */
    uint64_t bytes;
} sw_region;

/* A slot is two allocations, the heap and the arena, each at a multiple of `alignment`. */
typedef struct sw_layout {
    uint32_t layout_version;
    uint32_t reserved0;
    uint64_t heap_bytes;
    uint64_t arena_bytes;
    uint64_t total_bytes;
    uint64_t alignment;
    sw_region regions[SW_REGION_COUNT];
    char arch[SW_ARCH_BYTES];
    uint64_t reserved[4];
} sw_layout;

/* "image", "definition", "scheduler" or "registry"; NULL for any other value. */
SW_API const char *sw_region_name(sw_region_kind kind);

/* The smallest slot that can run any one of the graphs: each region takes its maximum. Fails with SW_INCOMPATIBLE,
 * naming the graph by its index and the field, and with SW_CAPACITY_EXCEEDED on overflow. */
SW_API SW_MUST_USE sw_status sw_layout_aggregate(const sw_sizes *sizes, size_t count, sw_layout *out_layout,
                                                 sw_error *error);

/* SW_OK if the layout is one that sw_layout_aggregate could have made; otherwise names the field that is wrong. */
SW_API SW_MUST_USE sw_status sw_layout_validate(const sw_layout *layout, sw_error *error);

/* SW_OK if every region of the graph fits. Otherwise SW_CAPACITY_EXCEEDED naming the region, or SW_INCOMPATIBLE. */
SW_API SW_MUST_USE sw_status sw_layout_admits(const sw_layout *layout, const sw_sizes *sizes, sw_error *error);

/* Always SW_UNSUPPORTED: a graph's sizes follow from the built graph, never from a runtime's configuration. It is here
 * so that a loader which asks every runtime this question gets an answer that says so. */
SW_API SW_MUST_USE sw_status sw_sizes_from_configuration(const void *configuration, sw_sizes *out_sizes,
                                                         sw_error *error);

SW_END_DECLS

#endif
