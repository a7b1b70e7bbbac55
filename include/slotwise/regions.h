/* Reads the image and Definition regions, for whoever writes a device. docs/internals/regions.md has the byte layout.
 *
 *     sw_regions_open(image, image_bytes, definitions, definition_bytes, &regions, &error);
 *     sw_regions_task(&regions, position, &task);
 *     sw_regions_arg(&regions, &task, 0, &arg);
 *
 * Nothing here allocates or writes to a region, and any thread may call it. Tasks are numbered by their position in the
 * plan's order, so running them one after another from 0 is always safe.
 *
 * A device that runs tasks side by side follows the edges of the nodes. A node is a task, or a join, which runs nothing
 * and is done as soon as all that it waits for is. A task's own edges lead only to tasks: they are the same if the plan
 * has no join, and otherwise put the tasks in single file. */
#ifndef SLOTWISE_REGIONS_H
#define SLOTWISE_REGIONS_H

#include "slotwise/argument.h"
#include "slotwise/status.h"

SW_BEGIN_DECLS

typedef struct sw_regions {
    const uint8_t *image;
    const uint8_t *definitions;
    uint32_t task_count;
    uint32_t kernel_count;
    uint32_t external_count;
    uint32_t scalar_count;
    uint64_t heap_bytes;
    uint64_t reserved[4];
} sw_regions;

typedef struct sw_region_task {
    uint32_t id;     /* the graph's index of the task */
    uint32_t kernel; /* index into sw_graph_info.kernels */
    uint32_t fan_in; /* how many tasks it waits for, added edges included */
    uint32_t successor_count;
    const uint32_t *successors;  /* positions, ascending */
    const sw_geometry *geometry; /* may be NULL */
    uint32_t arg_count;
    uint32_t reserved;
    const void *private_[3];
} sw_region_task;

typedef struct sw_region_node {
    uint32_t position;          /* of its task, or SW_NONE for a join; the tasks keep their order */
    uint32_t fan_in;            /* how many nodes it waits for; never 0 for a join */
    const uint32_t *successors; /* later nodes, ascending */
    uint32_t successor_count;
    uint32_t reserved;
} sw_region_node;

typedef struct sw_region_arg {
    sw_arg_kind kind; /* never SW_ARG_PARAMETER */
    uint32_t index;   /* buffers: index into sw_graph_info.externals, or SW_NONE for the heap; SW_ARG_SCALAR: which */
    uint64_t offset;  /* buffers: from the start of that external buffer, or of the heap */
    uint64_t bytes;   /* of the range, the literal or the blob */
    const void *data; /* literals and blobs: their bytes, inside a region, aligned to 8 (4 for 32-bit literals) */
} sw_region_arg;

/* Checks every header, frame, index and range, in time linear in the expanded graph, so that the readers below need no
 * checks. Both blocks must be aligned to 8 and may be longer than their content. Fails with SW_CORRUPT. */
SW_API SW_MUST_USE sw_status sw_regions_open(const void *image, uint64_t image_bytes, const void *definitions,
                                             uint64_t definition_bytes, sw_regions *out_regions, sw_error *error);

/* The same view, in constant time, of a byte-for-byte copy of regions that have been opened. */
SW_API sw_regions sw_regions_relocate(const sw_regions *regions, const void *image, const void *definitions);

/* `position` must be below the task count, and `index` below the task's argument count. */
SW_API void sw_regions_task(const sw_regions *regions, uint32_t position, sw_region_task *out_task);
SW_API void sw_regions_arg(const sw_regions *regions, const sw_region_task *task, uint32_t index,
                           sw_region_arg *out_arg);

SW_API uint32_t sw_regions_node_count(const sw_regions *regions);
/* `node` must be below that count. */
SW_API void sw_regions_node(const sw_regions *regions, uint32_t node, sw_region_node *out_node);

SW_END_DECLS

#endif
