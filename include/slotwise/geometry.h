/* The shape of a launch, and what a kernel's code demands of it. */
#ifndef SLOTWISE_GEOMETRY_H
#define SLOTWISE_GEOMETRY_H

#include "slotwise/api.h"

SW_BEGIN_DECLS

typedef struct sw_geometry {
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t shared_bytes;
    uint32_t reserved;
} sw_geometry;

enum {
    SW_BOUNDS_NEEDS_CLUSTER = 1,   /* .explicitcluster: it runs only with a cluster size, its own or the launch's */
    SW_BOUNDS_GRID_OF_CLUSTERS = 2 /* .blocksareclusters: the grid counts clusters, not blocks */
};

/* A field is 0 where the kernel states nothing. The comments give PTX's directives. */
typedef struct sw_launch_bounds {
    uint32_t max_threads;   /* in a block: the product of .maxntid */
    uint32_t block[3];      /* the only block that it takes: .reqntid */
    uint32_t cluster[3];    /* blocks in a cluster: .reqnctapercluster */
    uint32_t max_registers; /* for each thread, in PTX only: .maxnreg */
    uint32_t flags;
    uint32_t reserved[3];
} sw_launch_bounds;

SW_END_DECLS

#endif
